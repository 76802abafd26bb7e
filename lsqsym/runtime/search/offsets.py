"""For a searched model that has no constant, or a part with no coefficient."""

from __future__ import annotations

import numpy as np

from lsqsym.runtime.calls import norm
from lsqsym.runtime.exact import refuse_bad_values
from lsqsym.runtime.model import EPSILON, Array
from lsqsym.runtime.rows import Rows
from lsqsym.runtime.search.problem import SearchProblem
from lsqsym.runtime.search.result import SearchResult
from lsqsym.runtime.solution import Result


def fit_without_terms(rows: Rows) -> Result:
    """With no coefficient at all, the response is the residual."""
    factors, weights = refuse_bad_values(rows)
    response = factors[-1]
    return Result(
        coefficients=np.empty(0),
        standard_errors=np.empty(0),
        covariance=np.empty((0, 0)),
        s_r=weighted_sum_of_squares(response, weights),
        s_t=np.nan,
        r2=np.nan,
        n=rows.n,
        digits=-np.log10(EPSILON),
        model=rows.model,
        origin=rows.origin,
        multipliers=np.empty(0),
        root=np.empty((0, 0)),
        whitener=np.empty((0, 0)),
    )


def about_mean(result: Result, response: Array, weights: Array | None) -> Result:
    """Add S_t and r², which the sums of a model without a constant do not hold."""
    s_t, r2 = s_t_and_r2(result.s_r, response, weights)
    return result._replace(s_t=s_t, r2=r2)


def with_total(problem: SearchProblem, result: SearchResult) -> SearchResult:
    """Take S_t and r² with the searched part that has no coefficient put back.

    The linear fit subtracts that part from the response, as if it were known.
    """
    model = problem.model
    columns = model.design(problem.origin, *problem.variables, *result.minimum.values)
    remainder = columns[model.n_free]
    searched_part = columns[model.n_free + 1 + len(model.slope_of)]
    root_weights = problem.root_weights
    weights = None if root_weights is None else root_weights**2
    s_t, r2 = s_t_and_r2(result.s_r, remainder + searched_part, weights)
    return result._replace(s_t=s_t, r2=r2)


def s_t_and_r2(
    s_r: float, response: Array, weights: Array | None
) -> tuple[float, float]:
    """Give the sum of squares about the mean, and the share that the fit explains."""
    mean = np.average(response, weights=weights)
    s_t = weighted_sum_of_squares(response - mean, weights)
    r2 = 1 - s_r / s_t if s_t else np.nan
    return s_t, r2


def weighted_sum_of_squares(values: Array, weights: Array | None) -> float:
    """Sum the squares, each times its weight if there are any."""
    if weights is not None:
        values = values * np.sqrt(weights)
    return norm(values) ** 2
