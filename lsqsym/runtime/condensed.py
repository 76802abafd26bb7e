"""Rows condensed to a triangle of doubles, on which restricted fits are solved."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.passes import solve_by_sums
from lsqsym.runtime.restriction import (
    Combined,
    Restriction,
    Summary,
    inherited,
    moved_by,
    restricted_result,
    to_terms_of,
)
from lsqsym.runtime.result import Result, result_of
from lsqsym.runtime.rows import Rows, require_rows
from lsqsym.runtime.solution import Solution, magnified, rounding_of_sums
from lsqsym.runtime.triangles import (
    ZERO_NORM,
    solve_triangle,
    triangle_of,
    triangle_of_rows,
    triangle_of_solution,
)

# The relative error that a triangle from sums may have. A constraint can move a fit by
# √n standard errors, and the move has this error. Up to 10⁸ rows, that comes to under a
# millionth of a standard error.
MOST_DISTORTION = 1e-10


def condensed(rows: Rows) -> tuple[Summary, Array]:
    """The triangle, from the sums if they are precise enough, or else by QR."""
    rounding = rounding_of_sums(rows.n)
    found = solve_by_sums(rows, MOST_DISTORTION)
    if found is None:
        triangle = triangle_of_rows(rows)
        distortion = 0.0
        errors = rounding * np.hypot.reduce(triangle)
    else:
        solution, error = found
        triangle = triangle_of_solution(solution)
        distortion = rounding * magnified(solution.root, solution.norms) ** 2
        errors = np.append(np.zeros(len(solution.root)), error)
    summary = summary_of(rows, np.hypot.reduce(triangle))
    return summary._replace(distortion=distortion, errors=errors), triangle


def summary_of(rows: Rows, norms: Array) -> Summary:
    """For columns that have no error."""
    distances = list(map(abs, rows.origin))
    _, rounding = rows.model.bounds(norms.tolist(), distances, *rows.parts)
    return Summary(
        model=rows.model,
        n=rows.n,
        origin=rows.origin,
        rounds_factors=rows.rounds_factors,
        rounding=np.array(rounding, float),
        distortion=0.0,
        errors=np.zeros(len(norms)),
    )


class Triangle(NamedTuple):
    """A System in doubles."""

    summary: Summary
    matrix: Array
    rows: Rows

    @staticmethod
    def of(rows: Rows, fewest: int) -> Triangle:
        require_rows(rows.n, fewest)
        return Triangle(*condensed(rows), rows)

    @property
    def norms(self) -> Array:
        norms = np.hypot.reduce(self.matrix)
        return np.where(norms > 0, norms, ZERO_NORM)

    @property
    def spread(self) -> float:
        return solve_triangle(self.matrix, self.summary.model.constant).spread

    def number(self, value: Any) -> Any:
        return float(value)

    def norm_of(self, combination: Array) -> float:
        return math.hypot(*self.matrix.dot(combination))

    def solve(self, problem: Combined) -> tuple[Solution, float]:
        # A ridge is one more row for each coefficient, which pulls it towards zero.
        penalty = math.sqrt(problem.ridge) * problem.penalised
        triangle = triangle_of([self.matrix.dot(problem.combinations.T), penalty])
        solution = solve_triangle(triangle, None)
        return solution, self.error_of(solution, problem.sizes)

    def error_of(self, solution: Solution, sizes: Any) -> float:
        rounding = rounding_of_sums(len(self.matrix))
        errors = rounding * np.maximum(sizes, solution.norms)
        return moved_by(errors.tolist(), solution)

    def fit(self, restriction: Restriction) -> Result:
        if restriction.free or restriction.ridge or to_terms_of(self.summary.model):
            return restricted_result(self, restriction)
        # With nothing to restrict, the solve can stay about the origin.
        solution = solve_triangle(self.matrix, self.summary.model.constant)
        error = self.error_of(solution, 0) + inherited(self.summary, solution)
        return result_of(self.rows, solution, error)
