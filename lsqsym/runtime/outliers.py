"""A generated module's fit under a robust loss."""

from __future__ import annotations

from collections.abc import Callable
from math import nan
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lsqsym.runtime.iteration import converged_digits
from lsqsym.runtime.model import Array
from lsqsym.runtime.result import Result
from lsqsym.runtime.reweighting import Reweighting, WeightedFit
from lsqsym.runtime.robust_errors import huber_errors
from lsqsym.runtime.settling import Limit


class RobustResult(NamedTuple):
    """This is a fit under a robust loss, with the weight that each row kept."""

    coefficients: Array
    standard_errors: Array  # Huber's.
    covariance: Array
    s_r: float  # The sum of squared residuals, with the outliers counted in full.
    s_t: float  # The sum of squares about the mean.
    r2: float
    n: int  # Rows that were given a positive weight.
    digits: float  # It allows for where the reweighting stopped.
    robust_weights: Array  # What is left of each row's own weight, from 0 to 1.
    scale: float  # The residuals' deviation, from their median size.
    predict: Callable[..., Any]


class ModuleFitter(NamedTuple):
    """A module's least squares, which takes the inputs and then the left side."""

    least_squares: Callable[..., Result]
    inputs: list[Any]
    categories: list[int]  # Their places among the inputs.
    n_rows: int

    def fit(
        self, left: Array, weights: Array | None, near: WeightedFit | None
    ) -> WeightedFit:
        return self.at_rows(self.least_squares(*self.inputs, left, weights=weights))

    def at_rows(self, found: Result) -> WeightedFit:
        # A model with no inputs predicts one number for all the rows.
        fitted = np.broadcast_to(found.predict(*self.inputs), self.n_rows)
        return WeightedFit(found, fitted, len(found.solution.root))

    def unit_variances(self, fit: WeightedFit, rows: Any) -> Array:
        """Each column of the root combines the terms into an orthonormal function."""
        found = fit.found
        inputs = [each[rows] for each in self.inputs]

        def predicted(multipliers: Array) -> Any:
            return found.model.predict(list(multipliers), found.origin, *inputs)

        # A prediction has a known part. Large multiples keep their digits beside it.
        known = predicted(np.zeros(len(found.solution.multipliers)))
        size = np.abs(known).max(initial=1)
        variances = np.zeros(len(fit.fitted[rows]))
        for column in np.array(found.solution.root):
            variances += np.square((predicted(size * column) - known) / size)
        return variances

    def measured_inputs(self) -> list[Array]:
        places = (k for k in range(len(self.inputs)) if k not in self.categories)
        return [self.inputs[k].astype(float) for k in places]


def fit_robustly(
    fit: Callable[..., Result],
    inputs: list[Any],
    categories: list[int],
    left: ArrayLike,
    weights: Any,
    find_limit: Callable[[Reweighting], Limit],
    loss: Any,
) -> RobustResult:
    """Reweight the least-squares `fit`, which takes the inputs and then `left`."""
    ordinary = fit(*inputs, left, weights=weights)  # It refuses bad rows.

    # A row of zero weight may hold anything, and must not count in the median.
    if weights is None:
        is_counted = np.full(np.size(left), True)
    else:
        is_counted = np.ravel(weights) != 0
        weights = np.ravel(weights)[is_counted].astype(float)
    columns = [np.asarray(each).ravel()[is_counted] for each in inputs]
    observed = np.asarray(left).ravel()[is_counted].astype(float)

    fitter = ModuleFitter(fit, columns, categories, len(observed))
    reweighting = Reweighting(fitter, fitter.at_rows(ordinary), observed, weights, loss)
    limit = find_limit(reweighting)
    errors = huber_errors(reweighting, limit)

    last = limit.last.fit.found
    whitener = np.reshape(last.solution.root, (-1, len(last.coefficients)))
    digits_at_limit = converged_digits(
        last.coefficients, last.root, whitener, errors.response, errors.error
    )
    robust_weights = np.zeros(len(is_counted))
    robust_weights[is_counted] = limit.last.shares
    s_r = float(limit.last.residuals @ limit.last.residuals)
    answer = errors.fit.found
    return RobustResult(
        coefficients=answer.coefficients,
        standard_errors=errors.stretch * answer.standard_errors,
        covariance=errors.stretch**2 * answer.covariance,
        s_r=s_r,
        s_t=ordinary.s_t,
        r2=1 - s_r / ordinary.s_t if ordinary.s_t else nan,
        n=ordinary.n,
        digits=min(answer.digits, digits_at_limit),
        robust_weights=robust_weights,
        scale=limit.last.scale,
        predict=answer.predict,
    )
