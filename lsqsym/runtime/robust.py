"""Least squares that outliers cannot pull far.

Each row is weighed again by its residual, until the fit converges. A loss works on u,
the residual in units of the scale. A row's pull on the fit is u times its weight.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from lsqsym.runtime.iteration import MOST_STEPS, distance_to_limit
from lsqsym.runtime.model import Array
from lsqsym.runtime.rows import FitError
from lsqsym.runtime.solution import TINY

WeightedFit = TypeVar("WeightedFit")

# The median size of normal errors whose standard deviation is 1.
MAD_OF_NORMAL = 0.6744897501960817
# Reweighting stops when a step moves the fitted values by this share of the scale,
# which is far less than their standard errors.
REWEIGHTING_TOLERANCE = 1e-8
# A residual under this share of a typical left side is within about 100 roundings of
# zero. So a perfect fit still has a scale, and its steps can come to an end.
RESIDUAL_ROUNDING_SHARE = 1e-14
# The distance to the limit is extrapolated from only two steps, so it gets a margin.
REWEIGHTING_MARGIN = 2


class Huber:
    """A residual counts by its square up to `reach` scales, and linearly beyond."""

    reach = 1.345  # This makes the fit 95% efficient on normal errors.

    def weight(self, u: Array) -> Array:
        """Return the share of its weight that each row keeps."""
        return np.asarray(self.reach / np.maximum(np.abs(u), self.reach))

    def slope(self, u: Array) -> Array:
        """Return the derivative of each row's pull."""
        return np.where(np.abs(u) <= self.reach, 1.0, 0.0)

    def loss(self, u: Array) -> Array:
        """Return what each row counts for, in place of u²."""
        size = np.abs(u)
        clipped = np.minimum(size, self.reach)
        return np.asarray(clipped * (2 * size - clipped))


class Bisquare:
    """A row's weight falls smoothly, and is zero beyond `reach` scales."""

    reach = 4.685  # This makes the fit 95% efficient on normal errors.

    def weight(self, u: Array) -> Array:
        """Return the share of its weight that each row keeps."""
        return np.square(self._parabola(u))

    def slope(self, u: Array) -> Array:
        """Return the derivative of each row's pull."""
        parabola = self._parabola(u)
        return np.asarray(parabola * (5 * parabola - 4))

    def loss(self, u: Array) -> Array:
        """Return what each row counts for, in place of u²."""
        return np.asarray(self.reach**2 / 3 * (1 - self._parabola(u) ** 3))

    def _parabola(self, u: Array) -> Array:
        """Return 1 - (u/reach)² within the reach, and zero beyond it."""
        share_of_reach = np.minimum(np.abs(u) / self.reach, 1)
        return np.asarray(1 - np.square(share_of_reach))


LOSSES: dict[str, Huber | Bisquare] = {"huber": Huber(), "bisquare": Bisquare()}


class Reweighted(NamedTuple, Generic[WeightedFit]):
    """This is where reweighting came to rest."""

    fit: WeightedFit  # To the pseudo-observations. Its standard errors are Huber's.
    last_step: WeightedFit  # Its weights are those that the coefficients hang on.
    residuals: Array  # Times the roots of the rows' own weights.
    weights: Array  # What is left of each row's own weight, from 0 to 1.
    scale: float  # The residuals' deviation, from their median size.
    error: float  # The norm of how far the weighted fitted values may yet move.
    response: float  # The weighted norm of the pseudo-observations.


def reweighted(
    fit: Callable[[Array, Array | None], tuple[WeightedFit, Array, int]],
    start: tuple[WeightedFit, Array, int],
    left: Array,
    weights: Array | None,
    loss: Huber | Bisquare,
) -> Reweighted[WeightedFit]:
    """Weigh the rows by their residuals and fit again, until the fit stops moving.

    `fit` takes values of the left side, and weights that may be zero. It returns a
    least-squares fit, its fitted values and its number of free coefficients. `start`
    is what it returns for `left` and `weights`.
    """
    found, fitted, n_free = start
    root_n = len(left) ** 0.5
    root_weights = None if weights is None else np.sqrt(weights)

    def weighted(values: Array) -> Array:
        return values if root_weights is None else root_weights * values

    rounding = RESIDUAL_ROUNDING_SHARE * median_size(weighted(left)[left != 0])
    least_scale = max(rounding, TINY)

    # A step is the root mean square of the change in the weighted fitted values.
    step = previous_step = np.inf
    for _ in range(MOST_STEPS):
        residuals = weighted(left - fitted)
        scale = max(median_size(residuals) / MAD_OF_NORMAL, least_scale)
        kept = loss.weight(residuals / scale)
        if step <= REWEIGHTING_TOLERANCE * scale + rounding:
            break
        previous_fitted = fitted
        previous_step = step
        found, fitted, n_free = fit(left, kept if weights is None else kept * weights)
        step = float(np.linalg.norm(weighted(fitted - previous_fitted))) / root_n
    else:
        cause = f"Reweighting did not converge in {MOST_STEPS} steps."
        raise FitError(cause, status="no convergence")

    # Bickel's pseudo-observations have each row's pull in place of its residual. Their
    # ordinary fit has the same coefficients, and its standard errors are Huber's.
    stretch = huber_stretch(loss.slope(residuals / scale), n_free)
    pseudo_observations = fitted + stretch * kept * (left - fitted)
    pseudo_fit, _, _ = fit(pseudo_observations, weights)

    distance = distance_to_limit(step, previous_step) + rounding
    return Reweighted(
        fit=pseudo_fit,
        last_step=found,
        residuals=residuals,
        weights=kept,
        scale=scale,
        error=REWEIGHTING_MARGIN * distance * root_n,
        response=float(np.linalg.norm(weighted(pseudo_observations))),
    )


def huber_stretch(slopes: Array, n_free: int) -> float:
    """Return the factor that makes the pulls as wide as Huber's standard errors need.

    It is one over the pulls' mean slope, with his correction for a small sample.
    """
    mean_slope = slopes.mean()
    if not mean_slope > 0:
        cause = "Most rows have lost their weight, so the fit has no errors."
        raise FitError(cause, status="no convergence")
    correction = 1 + n_free / len(slopes) * slopes.var() / mean_slope**2
    return float(correction / mean_slope)


def median_size(values: Array) -> float:
    """Return the median of the absolute values, or zero if there are none.

    One partition is several times quicker than np.median, which selects three places.
    """
    if len(values) == 0:
        return 0.0
    sizes = np.abs(values)
    middle = len(sizes) // 2
    sizes.partition(middle)
    if len(sizes) % 2 == 1:
        return float(sizes[middle])
    below_middle = sizes[:middle].max()
    return float((sizes[middle] + below_middle) / 2)
