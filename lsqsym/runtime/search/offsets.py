"""For a searched model that has no constant, or a part with no coefficient."""

from __future__ import annotations

from math import nan

import numpy as np

from lsqsym.runtime.calls import norm
from lsqsym.runtime.exact import refuse_bad_values
from lsqsym.runtime.model import EPSILON, Array
from lsqsym.runtime.rows import Rows
from lsqsym.runtime.search.fit import SearchResult
from lsqsym.runtime.search.problem import Problem
from lsqsym.runtime.solution import Result


def fit_without_terms(rows: Rows) -> Result:
    """With no coefficient at all, the response is the residual."""
    factors, weights = refuse_bad_values(rows)
    s_r, none, square = (
        norm(factors[-1] * np.sqrt(weights)) ** 2,
        np.empty(0),
        np.empty((0, 0)),
    )
    digits = -np.log10(EPSILON)
    return Result(
        none,
        none,
        square,
        s_r,
        nan,
        nan,
        rows.n,
        digits,
        rows.model,
        rows.origin,
        none,
        square,
        square,
    )


def about_mean(result: Result, response: Array, weights: Array | None) -> Result:
    """With S_t and r², which the sums of a model without a constant do not hold."""
    s_t = (
        norm(
            (response - np.average(response, weights=weights))
            * (1 if weights is None else np.sqrt(weights))
        )
        ** 2
    )
    return result._replace(s_t=s_t, r2=1 - result.s_r / s_t if s_t else nan)


def with_total(problem: Problem, result: SearchResult) -> SearchResult:
    """What a search has found is part of the fit, so S_t is not taken after subtracting it."""
    model, count = problem.model, len(problem.origin)
    columns = model.design(
        problem.origin, *problem.data[:count], *result.minimum.values
    )
    response = columns[model.n_free] + columns[model.n_free + 1 + len(model.slope_of)]
    whole = SearchResult(
        *about_mean(
            result,
            response,
            problem.data[-1] ** 2 if len(problem.data) > count else None,
        )
    )
    vars(whole).update(vars(result))
    return whole
