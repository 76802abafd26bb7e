"""The linear fit at one set of values of the searched parameters, and its slopes."""

from __future__ import annotations

import numpy as np

from lsqsym.runtime.model import EPSILON, Array
from lsqsym.runtime.search.problem import SearchProblem
from lsqsym.runtime.search.triangles import (
    COLUMN_ROUNDINGS,
    column_norms,
    ridged_triangle,
    solve_or_nan,
)

# A term that needs a multiplier this many times the response is close to underflow.
# Its lost digits could make a false minimum, so the search keeps away from it.
MOST_MULTIPLIER = 1e270
# What the terms leave of a slope is only rounding if it is below this share of it,
# about 100 roundings. A ridge of that size keeps a step from following it.
SLOPE_RIDGE = 1e-14
# Roots of S_r tie if they differ by less than this share, beyond their rounding. No
# data could prefer one of them, and descents to one minimum end closer than this.
RESIDUAL_TIE = 1e-10


class Point:
    """The best coefficients at some values of the searched parameters.

    A vector over the rows, such as a slope, is held in the same few coordinates as the
    triangle's columns. Its first `n_free` entries are the part that the terms can fit,
    and the others are what they leave.
    """

    values: Array
    origin: Array
    triangle: Array
    norms: Array  # Of the columns.
    multipliers: Array  # Of the columns.
    slopes: Array  # Of the fitted curve: a column for each searched parameter.
    residual: float  # The root of S_r, or infinity where the model cannot be computed.
    deviation: float  # Of the noise in one row, as S_r estimates it.
    term_rounding: float  # How far rounding the terms and their sum moves the curve.
    rounding: float  # The same, with the rounding of the arguments of calls.
    step_system: Array  # The triangle that gives the Gauss-Newton step.
    offset: float  # How far that step would move the curve.

    def __init__(self, problem: SearchProblem, values: Array) -> None:
        size = problem.model.n_free
        self.values = values
        self.origin = problem.origin
        self.triangle, precision = problem.condensed(values)
        self.norms = column_norms(self.triangle)
        self.multipliers = self._best_multipliers(size)
        self.slopes = self._slopes_of_curve(problem)

        is_computable = self._is_computable(size)
        self.residual = abs(self.triangle[size, size]) if is_computable else np.inf
        degrees_of_freedom = max(problem.n - size - len(values), 1)
        self.deviation = self.residual / degrees_of_freedom**0.5

        # A residual is a sum of the terms and the response, each with its own rounding.
        parts = np.abs(self.multipliers[: size + 1]).dot(self.norms[: size + 1])
        self.term_rounding = COLUMN_ROUNDINGS * precision * parts
        # To round an argument such as k*t is to change k in its last place.
        slope_norms = column_norms(self.slopes)
        arguments = np.abs(values).dot(slope_norms)
        self.rounding = self.term_rounding + COLUMN_ROUNDINGS * EPSILON * arguments

        self.step_system = self._gauss_newton_system(problem, slope_norms)
        self.offset = np.hypot.reduce(self.step_system[:-1, -1], initial=0)

    def ties(self, other: Point) -> bool:
        """Say whether the two values of S_r are too close to tell apart."""
        margin = RESIDUAL_TIE * other.residual + self.rounding + other.rounding
        return bool(abs(self.residual - other.residual) < margin)

    def beats(self, other: Point) -> bool:
        """Say whether S_r is lower here, by more than a tie."""
        return self.residual < other.residual and not self.ties(other)

    def _best_multipliers(self, size: int) -> Array:
        """Fit the terms. Any other part of the right side has a multiplier of 1."""
        terms = self.triangle[:size, :size]
        response = self.triangle[:size, size]
        multipliers = np.ones(len(self.triangle))
        multipliers[:size] = solve_or_nan(terms, response)
        return multipliers

    def _slopes_of_curve(self, problem: SearchProblem) -> Array:
        """Add up each parameter's derivatives, each times its column's multiplier."""
        model = problem.model
        first = model.n_free + 1
        derivatives = self.triangle[:, first : first + len(model.slope_of)]
        to_parameters = np.eye(len(self.values))[model.slope_along]
        to_parameters[:, problem.is_held] = 0
        slopes: Array = (derivatives * self.multipliers[model.slope_of]) @ to_parameters
        return slopes

    def _is_computable(self, size: int) -> bool:
        """Say whether the point is in the model's domain, and clear of underflow."""
        if not np.isfinite(self.slopes).all():
            return False
        response = self.norms[size]
        return all(np.abs(self.multipliers[:size]) / MOST_MULTIPLIER < response)

    def _gauss_newton_system(self, problem: SearchProblem, slope_norms: Array) -> Array:
        """Factor what the terms leave of the slopes, and then of the response."""
        size = problem.model.n_free
        slopes = self.slopes[size:]
        residuals = self.triangle[size:, size]

        # The residuals have only their first entry, which thus says where S_r falls.
        falls_upward = slopes[0] * np.sign(residuals[0]) > 0
        can_rise = self.values < problem.high
        can_sink = self.values > problem.low
        can_move = np.where(falls_upward, can_rise, can_sink)

        system = np.column_stack([np.where(can_move, slopes, 0), residuals])
        return ridged_triangle(system, np.append(SLOPE_RIDGE * slope_norms, 0))
