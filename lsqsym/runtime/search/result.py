"""What a search returns, and how it works out the errors, the digits and the notes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from lsqsym.runtime.iteration import FAR_FROM_ZERO
from lsqsym.runtime.model import EPSILON, Array
from lsqsym.runtime.result import Result
from lsqsym.runtime.search.minimum import Minimum
from lsqsym.runtime.search.point import Point
from lsqsym.runtime.search.problem import SearchProblem
from lsqsym.runtime.search.solutions import standard_values
from lsqsym.runtime.search.triangles import column_norms
from lsqsym.runtime.solution import SMALL_TERM_SHARE

# Gauss-Newton steps can fall short of the minimum, so `digits` allows for this many.
STEPS_LEFT_TO_MINIMUM = 10
# A search notes that it has fewer digits than this, since a reader would quote as many.
FEW_SEARCH_DIGITS = 3
# Another minimum within this many standard errors is inside the 95% intervals, so it
# needs no note.
COVERED_RIVAL_ERRORS = 2
# A wave can have many aliases. This many notes on other minima are warning enough.
MOST_RIVAL_NOTES = 3


class SearchResult(NamedTuple):
    """The searched values follow the coefficients, and all errors allow for them."""

    coefficients: Array
    standard_errors: Array  # What the data leaves undefined is NaN.
    covariance: Array
    s_r: float  # The sum of squared residuals.
    s_t: float  # The sum of squares about the mean.
    r2: float
    n: int  # Rows of positive weight.
    digits: float  # At most the number of correct digits in the coefficients.
    notes: list[str]  # Such as a rival minimum, or a minimum at the edge of a range.
    predict: Callable[..., Any]  # From the inputs, the fitted curve.
    linear: Result  # The fit of the coefficients, with the searched values as known.
    root: Array  # root @ root.T is the covariance for noise of unit variance.
    whitener: Array  # Each row combines the terms and slopes into an orthonormal one.
    minimum: Point
    equal_solutions: list[Array]  # Other `coefficients` that give the same curve.


def root_for_coefficients(problem: SearchProblem, best: Minimum) -> tuple[Array, Array]:
    """Turn the minimum's root from the working terms to the model's own.

    With it come the norms of those terms, and then of the slopes.
    """
    size = problem.model.n_free
    coefficient_rows, term_norms = problem.model.to_coefficients(
        problem.origin, best.root[:size], best.point.norms
    )
    # The row of a coefficient that the constraints fix is a lone zero.
    root = np.array(np.broadcast_arrays(*coefficient_rows, *best.root[size:]))
    return root, np.append(term_norms, column_norms(best.point.slopes))


def digits_of_search(
    problem: SearchProblem, best: Minimum, coefficients: Array
) -> float:
    """Count the digits that the distance left to the minimum cannot change."""
    root, norms = root_for_coefficients(problem, best)
    distance = STEPS_LEFT_TO_MINIMUM * best.point.offset + best.error
    errors = column_norms(root.T) * distance
    response = best.point.norms[problem.model.n_free]
    scales = np.fmax(np.abs(coefficients), SMALL_TERM_SHARE * response / norms)
    return float(-np.log10(max(errors / scales) + EPSILON))


def search_notes(
    problem: SearchProblem, result: SearchResult, rivals: list[Minimum]
) -> list[str]:
    """Warn of whatever the standard errors do not show."""
    values = result.minimum.values
    notes = rival_notes(problem, result, rivals)
    for k in np.flatnonzero((values == problem.low) | (values == problem.high)):
        notes.append(edge_of_range_note(problem.model.searched[k], values[k]))
    if result.digits < FEW_SEARCH_DIGITS:
        notes.append(
            "Some coefficients hang on the searched values, and have few digits. "
            f"{FAR_FROM_ZERO}"
        )
    return notes


def rival_notes(
    problem: SearchProblem, result: SearchResult, rivals: list[Minimum]
) -> list[str]:
    """Name the first few rival minima that lie outside the result's intervals."""
    values = result.minimum.values
    reach = COVERED_RIVAL_ERRORS * result.standard_errors[-len(values) :]
    notes: list[str] = []
    for rival in rivals:
        rival_values = standard_values(problem, rival.point.values)
        is_covered = all(np.abs(rival_values - values) <= reach)
        if not is_covered:
            label = named_values(problem.model.searched, rival_values)
            notes.append(
                f"A rival minimum at {label} has "
                f"S_r = {rival.point.residual**2:.6g}, against {result.s_r:.6g} here. "
                "The standard errors do not allow for it."
            )
    return notes[:MOST_RIVAL_NOTES]


def equal_solution_note(names: Iterable[str], values: Array) -> str:
    """Name another solution, with its coefficients."""
    return (
        f"An equal solution gives the same curve: {named_values(names, values)}. No "
        "data can tell the two apart. A start or --subject-to chooses between them."
    )


def edge_of_range_note(name: str, value: float) -> str:
    """Warn that S_r may be lower beyond the range."""
    return (
        f"{name} = {value:.10g} is at the edge of its range, so the standard errors "
        "are only a guide. Widen the range."
    )


def named_values(names: Iterable[str], values: Array) -> str:
    """Write values with their names, as in "k = 0.5, w = 3"."""
    named = zip(names, values, strict=True)
    return ", ".join(f"{name} = {value:.10g}" for name, value in named)
