"""Factors that are polynomials in the data, such as x - 2000. Doubles round them, so the last pass uses Decimals."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from lsqsym.runtime.exact import decimals, refuse_bad_values
from lsqsym.runtime.model import EPSILON, Array
from lsqsym.runtime.policy import Outcome, refine
from lsqsym.runtime.rows import Rows


def refine_polynomials(rows: Rows, accept: Callable[..., Outcome | None]) -> Outcome:
    """As `refine`, for a model that also has `exact_factors` and the `factor_rounding` of their doubles."""
    model: Any = rows.model

    def accept_rounded(rows: Rows, gram: Array, inverse: Array, error: Any) -> Outcome | None:
        if gram.dtype != object:
            rounding = model.factor_rounding(rows, np.sqrt(gram.diagonal()).tolist())
            moved = (EPSILON * np.abs(inverse.T).dot(rounding)).tolist()
            error = error[0] + sum(moved[:-1]), error[1] + sum(moved)
        return accept(rows, gram, inverse, error)

    def decimal_sums(rows: Rows) -> Array:
        refuse_bad_values(rows)
        gram = decimals(np.zeros((len(model.terms) + 1,) * 2))
        for variables, weights in map(rows.take, rows.blocks):
            columns = model.columns(model.exact_factors(variables), decimals(rows.origin))
            gram += (
                model.normal_equations(*columns) if weights is None else (columns * decimals(weights)).dot(columns.T)
            )
        return np.asarray(gram)

    return refine(rows, accept_rounded, decimal_sums)
