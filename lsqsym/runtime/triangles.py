"""Householder's QR. Its triangle has the same sums of products as all of the rows."""

from __future__ import annotations

import math

import numpy as np

from lsqsym.runtime.model import EPSILON, Array
from lsqsym.runtime.rows import FitError, Rows, refuse_bad_values
from lsqsym.runtime.solution import Solution, magnified, rounding_of_sums, size_of

# A term is dependent if rounding could explain this share of what is left of it.
DEPENDENT_SHARE = 0.25
ZERO_LENGTH = 1e-125  # It stands for a column of zeros, and leaves room to divide by.
LEAST_LENGTH = 1e-290  # Below this, a column's values have lost digits to underflow.
LEAST_DOUBLE = math.ulp(0)
NO_DIGITS = (
    "Rounding leaves no correct digit, or a term is outside the range of floating "
    "point. Centre or rescale the variables, or use fewer terms."
)


def solve_by_qr(rows: Rows) -> tuple[Solution, float]:
    solution = solve_triangle(triangle_of_rows(rows), rows.model.constant)
    return solution, error_of_qr(solution, rounding_of_sums(rows.n))


def error_of_qr(solution: Solution, rounding: float) -> float:
    """How far the fitted values may be from the exact ones, as a length."""
    magnification = magnified(solution.root, solution.lengths)
    if not rounding * magnification < DEPENDENT_SHARE:
        return math.inf
    from_sums = rounding * size_of(solution.multipliers, solution.lengths)
    # Rounding each value turns the terms a little towards the residuals.
    from_turning = 2 * EPSILON * magnification * solution.residual
    from_underflow = LEAST_DOUBLE * (1 + sum(solution.lengths))
    return float(from_sums + from_turning + from_underflow)


def triangle_of_rows(rows: Rows) -> Array:
    tables = (np.transpose(rows.columns(block)) for block in rows.blocks())
    triangle = triangle_of([np.linalg.qr(table, "r") for table in tables])
    lengths = np.hypot.reduce(triangle)
    has_underflowed = (lengths[:-1] > 0) & (lengths[:-1] < LEAST_LENGTH)
    if has_underflowed.any() or not np.isfinite(lengths).all():
        refuse_bad_values(rows)
        raise FitError(NO_DIGITS, status="no correct digits")
    return triangle


def triangle_of(tables: list[Array]) -> Array:
    """The triangle of some tables' rows. It is square, however few they are."""
    width = tables[0].shape[1]
    return np.asarray(np.linalg.qr(np.vstack([*tables, np.zeros((width, width))]), "r"))


def solve_triangle(triangle: Array, constant: int | None) -> Solution:
    lengths = np.hypot.reduce(triangle)
    lengths[:-1][lengths[:-1] == 0] = ZERO_LENGTH
    terms = triangle[:-1, :-1].copy()
    # A pivot of zero becomes a trace, so that the relation behind it can be read.
    trace = EPSILON * lengths[:-1]
    pivots = terms.diagonal()
    np.fill_diagonal(terms, np.where(abs(pivots) > trace, pivots, trace))
    return Solution(
        multipliers=np.linalg.solve(terms, triangle[:-1, -1]).tolist(),
        root=np.linalg.inv(terms).T.tolist(),
        lengths=lengths.tolist(),
        residual=abs(triangle.item(-1, -1)),
        spread=spread_in(triangle, constant),
    )


def spread_in(triangle: Array, constant: int | None) -> float:
    """The length of what is left of the response after any constant."""
    response = triangle[:, -1]
    if constant is not None:
        unit = triangle[:, constant] / math.hypot(*triangle[:, constant])
        response = response - unit.dot(response) * unit
    return math.hypot(*response)


def triangle_from(solution: Solution) -> Array:
    """The triangle that has this solution."""
    size = len(solution.multipliers)
    triangle = np.zeros((size + 1, size + 1))
    triangle[:-1, :-1] = np.linalg.inv(np.transpose(solution.root))
    triangle[:-1, -1] = triangle[:-1, :-1].dot(solution.multipliers)
    triangle[-1, -1] = solution.residual
    return triangle
