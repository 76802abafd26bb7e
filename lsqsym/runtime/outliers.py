"""A generated module's fit under a robust loss."""

from __future__ import annotations

from collections.abc import Callable
from math import nan
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lsqsym.runtime.iteration import converged_digits
from lsqsym.runtime.model import Array
from lsqsym.runtime.robust import reweighted
from lsqsym.runtime.solution import Result


class RobustResult(NamedTuple):
    coefficients: Array
    standard_errors: Array  # Huber's.
    covariance: Array
    s_r: float  # The sum of squared residuals, with the outliers counted in full.
    s_t: float
    r2: float
    n: int
    digits: float  # It allows for where the reweighting stopped.
    robust_weights: Array  # What is left of each row's own weight, from 0 to 1.
    scale: float  # The residuals' deviation, from their median size.
    predict: Callable[..., Any]


def fit_robustly(
    fit: Callable[..., Result], inputs: list[Any], left: ArrayLike, weights: Any, loss: Any
) -> RobustResult:
    """`fit` is least squares on the inputs and then the left side."""
    start = fit(*inputs, left, weights=weights)  # It refuses bad rows.
    counted = np.full(np.size(left), True) if weights is None else np.ravel(weights) != 0
    *columns, values = (np.asarray(each).ravel()[counted] for each in (*inputs, left))
    weights = None if weights is None else np.ravel(weights)[counted].astype(float)

    def with_values(found: Result) -> tuple[Result, Array, int]:
        return found, np.broadcast_to(found.predict(*columns), len(values)), len(found.root.T)

    def step(left: Array, weights: Array | None) -> tuple[Result, Array, int]:
        return with_values(fit(*columns, left, weights=weights))

    end = reweighted(step, with_values(start), values.astype(float), weights, loss)
    found, s_r, kept = end.fit, float(end.residuals @ end.residuals), np.zeros(len(counted))
    kept[counted] = end.weights
    last = end.last_step
    digits = min(found.digits, converged_digits(last.coefficients, last.root, last.whitener, end.response, end.error))
    statistics = found.standard_errors, found.covariance, s_r, start.s_t, 1 - s_r / start.s_t if start.s_t else nan
    return RobustResult(found.coefficients, *statistics, start.n, digits, kept, end.scale, found.predict)
