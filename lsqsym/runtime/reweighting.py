"""One round of reweighting: weigh each row by its residual, and fit again."""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.robust import Bisquare, Huber, median_size, scale_of
from lsqsym.runtime.rows import FitError
from lsqsym.runtime.solution import TINY

# A residual under this share of a typical left side is within about 100 roundings of
# zero. So a perfect fit still has a scale, and its steps can come to an end.
RESIDUAL_ROUNDING_SHARE = 1e-14
# A row with a leverage this near 1 has a coefficient to itself.
LONE_LEVERAGE = 1 - 1e-10
# A row with this share of its weight matters only where no other row has a say.
TOKEN_SHARE = 1e-3
# What a fit says when the rows that have weight leave some coefficient open.
UNDETERMINED = ("dependent terms", "too few rows")


class WeightedFit(NamedTuple):
    """This is one least-squares fit, with its value at every row."""

    found: Any
    fitted: Array
    n_free: int


class WeightedFitter(Protocol):
    """Least squares on one set of rows."""

    def fit(
        self, left: Array, weights: Array | None, near: WeightedFit | None
    ) -> WeightedFit:
        """Fit these values. Weights may be zero. A search goes on from `near`."""
        ...

    def unit_variances(self, fit: WeightedFit, rows: Any) -> Array:
        """Return the variance of the fitted value at some rows, for unit noise."""
        ...

    def measured_inputs(self) -> list[Array]:
        """Return the inputs that are not categories."""
        ...


class Round(NamedTuple):
    """This is a fit, with what its residuals give."""

    fit: WeightedFit
    residuals: Array  # Times the roots of the rows' own weights.
    scale: float  # Their deviation, from their median size.
    shares: Array  # What the loss leaves of each row's own weight, from 0 to 1.


class Reweighting:
    """The rounds of one fit under a loss. `ordinary` is the fit without it.

    Where there is no such fit, one with some `shares` of the weights stands for it.
    """

    def __init__(
        self,
        fitter: WeightedFitter,
        ordinary: WeightedFit,
        left: Array,
        weights: Array | None,
        loss: Huber | Bisquare,
        shares: Array | float = 1,
    ) -> None:
        self.fitter = fitter
        self.ordinary = ordinary
        self.left = left
        self.weights = weights
        self.loss = loss
        self._roots = None if weights is None else np.sqrt(weights)
        typical_left = median_size(self.weighted(left)[left != 0])
        self._rounding = RESIDUAL_ROUNDING_SHARE * typical_left
        self.least_scale = max(self._rounding, TINY)

        # A lone row's residual is zero whatever its error, so it tells nothing of that.
        self.ordinary_leverages = shares * self.leverages(ordinary, slice(None))
        self.is_lone = self.ordinary_leverages > LONE_LEVERAGE
        self._telling = ~self.is_lone if self.is_lone.any() else slice(None)
        # Unlike a count of the other coefficients, this allows for a penalty.
        self.n_shared = round(np.nansum(self.ordinary_leverages[self._telling]))

    def weighted(self, values: Array) -> Array:
        """Multiply by the roots of the rows' own weights."""
        return values if self._roots is None else self._roots * values

    def leverages(self, fit: WeightedFit, rows: Any) -> Array:
        """Return the variance of the fitted value at some rows, over each row's own."""
        variances = self.fitter.unit_variances(fit, rows)
        return variances if self.weights is None else variances * self.weights[rows]

    def fit(self, left: Array, shares: Array, near: WeightedFit | None) -> WeightedFit:
        """Fit with these shares of the rows' own weights."""
        weights = shares if self.weights is None else shares * self.weights
        return self.fitter.fit(left, weights, near)

    def round_of(self, fit: WeightedFit, among: Any = None) -> Round:
        """Judge every row by a fit, on the scale of the rows `among`, or of all."""
        residuals = self.weighted(self.left - fit.fitted)
        telling = self._telling if among is None else among & ~self.is_lone
        scale = max(scale_of(residuals[telling], self.n_shared), self.least_scale)
        return Round(fit, residuals, scale, self.loss.weight(residuals / scale))

    def after(self, last: Round, near: WeightedFit) -> tuple[Round, float]:
        """Return the next round, and the size of the step to it."""
        try:
            fit = self.fit(self.left, last.shares, near)
        except FitError as error:
            if error.status not in UNDETERMINED:
                raise
            shares = np.maximum(last.shares, self.token_shares(last))
            return self.round_of(self.fit(self.left, shares, near)), np.inf
        following = self.round_of(fit)
        return following, self.distance(last, following)

    @np.errstate(over="ignore")
    def distance(self, last: Round, following: Round) -> float:
        """Return the norm of the fitted values' change, at the rows that had weight.

        At a rejected row far out, mere rounding would never let the steps end.
        """
        moves = self.weighted(following.fit.fitted - last.fit.fitted)
        moves /= last.scale  # The squares of tiny values would be lost.
        moves[last.shares == 0] = 0
        return last.scale * float(np.linalg.norm(moves))

    def token_shares(self, last: Round) -> Array:
        """Return shares for when the loss has rejected all the rows of some level.

        They fall as 1/u², so in a few rounds the level goes to its nearest rows, which
        lowers the loss. Of two that are equally near, the lower one wins.
        """
        u = last.residuals / last.scale
        nearness = self.loss.reach / np.maximum(np.abs(u), self.loss.reach)
        return np.asarray(TOKEN_SHARE * nearness**2 * np.where(u < 0, 1, 0.5))

    def negligible_step(self, scale: float, tolerance: float) -> float:
        """Return the norm of a step by `tolerance` scales at every row."""
        return float((tolerance * scale + self._rounding) * len(self.left) ** 0.5)
