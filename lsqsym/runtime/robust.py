"""Least squares that outliers cannot pull far: each row is weighed again by its residual, until the fit converges."""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from lsqsym.runtime.iteration import MOST_STEPS, distance_to_limit
from lsqsym.runtime.model import Array
from lsqsym.runtime.rows import FitError

Fit = TypeVar("Fit")

MAD_OF_NORMAL = 0.6744897501960817


class Huber:
    """S_r counts a residual's square up to `reach` deviations, and grows in a straight line beyond."""

    reach = 1.345  # Here, as for the bisquare, the fit is 95% efficient on normal errors.

    def weight(self, u: Array) -> Array:
        return np.asarray(self.reach / np.maximum(np.abs(u), self.reach))

    def slope(self, u: Array) -> Array:  # Of the pull, u * weight(u).
        return np.abs(u) <= self.reach

    def loss(self, u: Array) -> Array:
        inside = np.minimum(np.abs(u), self.reach)
        return np.asarray(inside * (2 * np.abs(u) - inside))


class Bisquare:
    """A row's weight falls smoothly, to nothing at `reach` deviations."""

    reach = 4.685

    def _inside(self, u: Array) -> Array:
        return np.asarray(1 - np.square(np.minimum(np.abs(u) / self.reach, 1)))

    def weight(self, u: Array) -> Array:
        return np.square(self._inside(u))

    def slope(self, u: Array) -> Array:
        inside = self._inside(u)
        return np.asarray(inside * (5 * inside - 4))

    def loss(self, u: Array) -> Array:
        return np.asarray(self.reach**2 / 3 * (1 - self._inside(u) ** 3))


LOSSES: dict[str, Huber | Bisquare] = {"huber": Huber(), "bisquare": Bisquare()}


class Reweighted(NamedTuple, Generic[Fit]):
    fit: Fit
    last_step: Fit  # Its weights are those that the coefficients hang on.
    residuals: Array  # Times the roots of the rows' own weights.
    weights: Array  # What is left of each row's own weight, from 0 to 1.
    scale: float  # The residuals' deviation, from their median size.
    error: float  # How far the weighted fitted values may yet be from their limit, as a norm.
    response: float  # The weighted norm of the pseudo-observations.


def median_size(values: Array) -> float:
    """Several times quicker than np.median, which selects three places."""
    sizes, middle = np.abs(values) if len(values) else np.zeros(1), len(values) // 2
    sizes.partition(middle)
    return float(sizes[middle] if len(sizes) % 2 else (sizes[middle] + sizes[:middle].max()) / 2)


def reweighted(
    fit: Callable[[Array, Array | None], tuple[Fit, Array, int]],
    start: tuple[Fit, Array, int],
    left: Array,
    weights: Array | None,
    loss: Huber | Bisquare,
) -> Reweighted[Fit]:
    """`fit` takes the left side and weights, all positive or zero. It gives a fit, its values and its
    number of parameters, as it did for `start`.

    The last fit is to Bickel's pseudo-observations: the fitted values, with each row's pull for a residual. It has the
    same coefficients, and its ordinary standard errors are Huber's.
    """
    roots, (found, fitted, free) = 1.0 if weights is None else np.sqrt(weights), start
    rounding, moved, last = 1e-14 * median_size((roots * left)[left != 0]), np.inf, np.inf
    for _ in range(MOST_STEPS):
        residuals = left - fitted if weights is None else roots * (left - fitted)
        scale = max(median_size(residuals) / MAD_OF_NORMAL, rounding, 1e-300)
        kept = loss.weight(residuals / scale)
        if moved <= 1e-8 * scale + rounding:
            break
        before, (found, fitted, free) = fitted, fit(left, kept if weights is None else kept * weights)
        moved, last = float(np.linalg.norm(roots * (fitted - before))) / len(left) ** 0.5, moved
    else:
        raise FitError(f"Reweighting did not converge in {MOST_STEPS} steps.", status="no convergence")
    slopes = loss.slope(residuals / scale)
    if not slopes.mean() > 0:
        raise FitError("Most rows have lost their weight, so the fit has no errors.", status="no convergence")
    stretch = (1 + free / len(left) * slopes.var() / slopes.mean() ** 2) / slopes.mean()
    pseudo = fitted + stretch * kept * (left - fitted)
    response = float(np.linalg.norm(roots * pseudo))
    error = 2 * (distance_to_limit(moved, last) + rounding) * len(left) ** 0.5
    return Reweighted(fit(pseudo, weights)[0], found, residuals, kept, scale, error, response)
