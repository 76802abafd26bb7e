"""A fit in fractions, from the decimals as they were written."""

from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from lsqsym.algebra import ExactFit, derive, relation_text, solve_exactly
from lsqsym.errors import LsqError
from lsqsym.model import Model, to_text


def fit_exactly(model: Model, columns: NDArray[np.object_], ridge: float | None) -> ExactFit:
    """`columns` holds the variables, and then any weights."""
    variables = dict(zip(model.variables, columns.tolist(), strict=False))
    weights = columns[-1].tolist() if len(columns) > len(variables) else None
    found = solve_exactly(derive(model, weighted=weights is not None), variables, weights, Fraction(repr(ridge or 0)))
    if found.rows.rounded:
        raise LsqError(f"{to_text(found.rows.rounded[0])} is not a fraction on this data, so leave out --exact.")
    if found.null_space:
        relation = relation_text(model.terms, found.null_space[0])
        raise LsqError(f"The terms are dependent on this data: {relation} in every row. Remove a term.")
    return found
