"""The widths of a Voigt profile, which cannot be negative and may well be zero.

The profile depends on the square of its Gaussian width, so S_r is level in that width
at zero, minimum or not. In the square, the variance, zero is an ordinary bound.
"""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.rows import FitError
from lsqsym.runtime.search.minimum import VAGUE_SHARE, Minimum, judge_minimum
from lsqsym.runtime.search.point import Point
from lsqsym.runtime.search.problem import SearchProblem
from lsqsym.runtime.search.result import SearchResult, edge_of_range_note
from lsqsym.runtime.search.triangles import column_norms

# This stands for a Gaussian width of zero, where the slope in the variance is 0/0. No
# profile can tell the two apart, and the slope is still far from underflow.
LEAST_GAUSSIAN_WIDTH = 1e-100
# A normal 95% interval reaches this many standard errors.
WIDTH_INTERVAL_ERRORS = 1.96


def with_widths(problem: SearchProblem) -> SearchProblem:
    """Make every descent keep the widths from going below zero."""
    for k in problem.model.widths:
        if problem.high[k] <= 0:
            raise FitError(
                f"{problem.model.searched[k]} is a width, which cannot be negative. "
                "Give it a range above zero."
            )
    return problem._replace(descend=partial(descend_in_widths, problem.descend))


def descend_in_widths(
    descent: Callable[[SearchProblem, Array], Minimum],
    problem: SearchProblem,
    start: Array,
) -> Minimum:
    """Descend in the variances, and then give that minimum in the widths."""
    low = problem.low.copy()
    widths = list(problem.model.widths)
    low[widths] = np.maximum(low[widths], 0)
    problem = problem._replace(low=low)

    found = descent(in_variances(problem), squared(problem, problem.clipped(start)))
    values = found.point.values.copy()
    values[is_gaussian_width(problem)] **= 0.5
    if not found.settled:
        return found._replace(point=Point(problem, values))

    # Rounding leaves a variance of zero slightly above it. A width of zero has no slope
    # to settle it, so it is held.
    doubts = column_norms(found.root.T)[problem.model.n_free :] * found.error
    is_vague = doubts >= VAGUE_SHARE * found.point.values
    is_zero = is_gaussian_width(problem) & (low == 0) & is_vague
    held = problem._replace(high=np.where(is_zero, 0, problem.high))
    return descent(held, held.clipped(values))


def is_gaussian_width(problem: SearchProblem) -> Array:
    return np.isin(np.arange(len(problem.start)), problem.model.gaussian_widths)


def squared(problem: SearchProblem, values: Array) -> Array:
    """Square the Gaussian widths among some values of the searched parameters."""
    return np.where(is_gaussian_width(problem), np.maximum(values, 0) ** 2, values)


def in_variances(problem: SearchProblem) -> SearchProblem:
    """Pose the same search, with the square of each Gaussian width in its place."""
    model = copy(problem.model)

    def design(origin: Array, *arguments: Any) -> list[Any]:
        variables = arguments[: len(origin)]
        values = list(arguments[len(origin) :])
        for k in model.gaussian_widths:
            values[k] = np.maximum(np.sqrt(values[k]), LEAST_GAUSSIAN_WIDTH)
        columns = problem.model.design(origin, *variables, *values)
        for column, k in enumerate(model.slope_along, model.n_free + 1):
            if k in model.gaussian_widths:
                columns[column] = columns[column] / (2 * values[k])
        return columns

    model.design = design
    low = squared(problem, problem.low)
    high = squared(problem, problem.high)
    return problem._replace(model=model, low=low, high=high)


def with_zero_widths(problem: SearchProblem, result: SearchResult) -> SearchResult:
    """Note each width that is zero, and give a Gaussian one a standard error."""
    for k in problem.model.widths:
        if result.minimum.values[k] > 0:
            continue
        name = problem.model.searched[k]
        if k in problem.model.gaussian_widths:
            result = with_error_of_zero_width(problem, result, k)
            caveat = (
                "Its standard error is half the reach of its 95% interval, and the "
                "others take it as known."
            )
        else:
            caveat = "So the standard errors are only a guide."
        # A range that starts at zero cannot be widened.
        notes = [note for note in result.notes if note != edge_of_range_note(name, 0)]
        notes.append(f"The width {name} is zero, the least that it can be. {caveat}")
        result = result._replace(notes=notes)
    return result


def with_error_of_zero_width(
    problem: SearchProblem, result: SearchResult, k: int
) -> SearchResult:
    """Gaussian width k was held, so its error is zero until this adds one."""
    best = result.minimum
    errors = np.zeros(len(result.coefficients))
    place = k - len(best.values)  # From the end, where the searched values are.
    errors[place] = reach_of_zero_width(problem, best, k) / WIDTH_INTERVAL_ERRORS
    root = result.root.copy()
    root[place, place] = errors[place] / best.deviation
    return result._replace(
        standard_errors=result.standard_errors + errors,
        covariance=result.covariance + np.diag(errors**2),
        root=root,
    )


def reach_of_zero_width(problem: SearchProblem, best: Point, k: int) -> float:
    """Find where the 95% interval of Gaussian width k ends, from its variance's."""
    variances = in_variances(problem)
    root = judge_minimum(
        variances, Point(variances, squared(problem, best.values))
    ).root
    error = column_norms(root.T)[problem.model.n_free + k] * best.deviation
    return float(np.sqrt(WIDTH_INTERVAL_ERRORS * error))
