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
from lsqsym.runtime.robust import reweighted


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


def fit_robustly(
    fit: Callable[..., Result],
    inputs: list[Any],
    left: ArrayLike,
    weights: Any,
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

    def as_step(found: Result) -> tuple[Result, Array, int]:
        # A model with no inputs predicts one number for all the rows.
        fitted = np.broadcast_to(found.predict(*columns), len(observed))
        n_free = len(found.solution.root)
        return found, fitted, n_free

    def fit_again(left: Array, weights: Array | None) -> tuple[Result, Array, int]:
        return as_step(fit(*columns, left, weights=weights))

    end = reweighted(fit_again, as_step(ordinary), observed, weights, loss)

    last = end.last_step
    whitener = np.reshape(last.solution.root, (-1, len(last.coefficients)))
    digits_at_limit = converged_digits(
        last.coefficients, last.root, whitener, end.response, end.error
    )
    robust_weights = np.zeros(len(is_counted))
    robust_weights[is_counted] = end.weights
    s_r = float(end.residuals @ end.residuals)
    return RobustResult(
        coefficients=end.fit.coefficients,
        standard_errors=end.fit.standard_errors,
        covariance=end.fit.covariance,
        s_r=s_r,
        s_t=ordinary.s_t,
        r2=1 - s_r / ordinary.s_t if ordinary.s_t else nan,
        n=ordinary.n,
        digits=min(end.fit.digits, digits_at_limit),
        robust_weights=robust_weights,
        scale=end.scale,
        predict=end.fit.predict,
    )
