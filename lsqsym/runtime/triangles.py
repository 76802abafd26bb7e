"""The solve for nearly dependent terms, by QR."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lsqsym.runtime.model import EPSILON, Array, Numbers
from lsqsym.runtime.rows import FitError, Rows, refuse_bad_values
from lsqsym.runtime.solution import (
    DEPENDENT_SHARE,
    LEAST_DOUBLE,
    Solution,
    magnified,
    size_of,
)

ZERO_NORM = 1e-125  # It stands for a column of zeros, and leaves room to divide by.


def triangle_of_rows(rows: Rows, trial: Numbers = ()) -> Array:
    """Householder's QR. The triangle has the same sums of products as the rows."""
    tables = (np.transpose(rows.columns(block, trial)) for block in rows.blocks())
    triangle = triangle_of([np.linalg.qr(table, "r") for table in tables])
    if not np.isfinite(triangle).all():
        refuse_bad_values(rows)
        raise no_digits()
    if not trial and not triangle[:, -1].any():  # Tiny weights can make y underflow.
        unweighted = (
            (variables, factors, None) for variables, factors, _ in rows.blocks()
        )
        if any(rows.columns(block)[-1].any() for block in unweighted):
            raise no_digits()
    return triangle


def triangle_of(tables: list[Any]) -> Array:
    """The triangle of some tables' rows. Rows of zeros make sure that it is square."""
    zeros = np.zeros((tables[0].shape[1],) * 2)
    return np.asarray(np.linalg.qr(np.vstack([*tables, zeros]), "r"))


def triangle_of_solution(solution: Solution) -> Array:
    """The triangle that QR would have given. The root is its terms' inverse."""
    terms = np.linalg.inv(np.transpose(solution.root))
    last_row = [*np.zeros(len(terms)), solution.residual]
    return np.vstack([np.column_stack([terms, terms @ solution.multipliers]), last_row])


def solve_triangle(triangle: Array, constant: int | None) -> Solution:
    norms = np.hypot.reduce(triangle)
    norms[:-1][EPSILON * norms[:-1] == 0] = ZERO_NORM  # Zero, or lost to underflow.
    # A pivot of zero is raised a little, so that the relation behind it can be read.
    terms = triangle[:-1, :-1]
    least = EPSILON * norms[:-1]
    terms = terms + np.diag(np.where(abs(terms.diagonal()) < least, 2 * least, 0))
    about_mean = response = triangle[:, -1]
    if constant is not None:
        unit = triangle[:, constant] / norms[constant]
        about_mean = response - unit.dot(response) * unit
    return Solution(
        multipliers=np.linalg.solve(terms, response[:-1]).tolist(),
        root=np.linalg.inv(terms).T.tolist(),
        norms=norms.tolist(),
        residual=abs(response.item(-1)),
        spread=math.hypot(*about_mean),
    )


def error_of_qr(solution: Solution, rounding: float) -> float:
    """The error in the fitted values. It is infinite for dependent terms."""
    multipliers, root, norms, residual, _ = solution
    condition = magnified(root, norms)
    if not rounding * condition < DEPENDENT_SHARE:
        return math.inf
    # Rounding each value turns the terms a little towards the residuals.
    from_turning = 2 * EPSILON * condition * residual
    size = size_of(multipliers, norms)
    # A multiplier that is too small for a double is lost, with its part of the fit.
    from_underflow = min(LEAST_DOUBLE * (1 + sum(norms)), size)
    return float(rounding * size + from_turning + from_underflow)


def no_digits() -> FitError:
    cause = (
        "Rounding leaves no correct digit, or a term is outside the range of floating "
        "point. Centre or rescale the variables, or use fewer terms."
    )
    return FitError(cause, status="no correct digits")
