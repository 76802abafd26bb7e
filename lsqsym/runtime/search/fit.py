"""From a caller's arguments to a search, and from its minimum to a fit."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lsqsym.runtime.iteration import FAR_FROM_ZERO
from lsqsym.runtime.model import Array
from lsqsym.runtime.result import Result
from lsqsym.runtime.rows import (
    FitError,
    Rows,
    real_numbers,
    refuse_bad_values,
    require_rows,
)
from lsqsym.runtime.search.arrangement import is_in_ranges
from lsqsym.runtime.search.choice import contenders
from lsqsym.runtime.search.descent import descend
from lsqsym.runtime.search.minimum import Minimum
from lsqsym.runtime.search.model import SearchModel as Model
from lsqsym.runtime.search.point import Point
from lsqsym.runtime.search.problem import SearchProblem
from lsqsym.runtime.search.result import (
    MOST_RIVAL_NOTES,
    SearchResult,
    digits_of_search,
    equal_solution_note,
    named_values,
    root_for_coefficients,
    search_notes,
)
from lsqsym.runtime.search.samples import search_by_samples
from lsqsym.runtime.search.solutions import equal_solutions
from lsqsym.runtime.search.triangles import ZERO_COLUMN_NORM, column_norms

# A value has run off to infinity if this many times it fits as well.
RUNAWAY_FACTOR = 10.0
# It may have gone so far that it must be divided by these powers of that to fit worse.
RUNAWAY_POWERS = (1, 2, 4, 8, 16, 32, 64, 128, 256)


def pose_search(
    model_at: Callable[..., Model],
    variables: list[ArrayLike],
    weights: ArrayLike | None,
    *requests: Any,
) -> SearchProblem:
    """Check the arguments. Each searched parameter has a start, a range or None.

    `model_at` makes the model from values of those parameters.
    """
    start, low, high = np.transpose([start_and_range(each) for each in requests])
    # The search passes its own values to the model's methods, so any will do here.
    model = model_at(*np.ones(len(requests)))
    unknowns = model.n_free + len(requests)
    columns, kept_weights = rows_to_search(model, variables, weights, unknowns)

    n = len(columns[0])
    origin = np.array([column.mean() for column in columns])
    data = columns if kept_weights is None else [*columns, np.sqrt(kept_weights)]
    return SearchProblem(
        model, data, n, origin, start, low, high, descend=descend, spectrum_rows=n
    )


def start_and_range(request: Any) -> tuple[float, float, float]:
    """Read what the caller asked of one parameter, as a start, a low and a high."""
    if request is None:
        return np.nan, -np.inf, np.inf
    given = real_numbers("A search", request).astype(float)
    if given.shape == () and np.isfinite(given):
        return float(given), -np.inf, np.inf
    if given.shape == (2,) and given[0] < given[1]:
        return np.nan, given[0], given[1]
    raise FitError(
        "A search takes a finite start, or a range (low, high) with low < high, "
        f"not {request}."
    )


def rows_to_search(
    model: Any, variables: list[ArrayLike], weights: ArrayLike | None, fewest: int
) -> tuple[list[Array], Array | None]:
    """Check the data, and give the variables and weights of the rows that count."""
    rows = Rows(model, variables, weights)
    require_rows(rows.n, fewest)
    columns, _, kept_weights = rows.block(slice(None))
    if not np.isfinite(sum(column.sum() for column in columns)):
        refuse_bad_values(rows)
    return list(columns), kept_weights


def fit_search(problem: SearchProblem, fit_at: Callable[..., Result]) -> SearchResult:
    """Find the minimum, and fit the coefficients there. Not to converge is an error."""
    minima = search_by_samples(problem)
    best, *rivals = contenders(problem, minima)

    term_norms = best.point.norms[: problem.model.n_free]
    if best.point.residual == np.inf or any(term_norms < ZERO_COLUMN_NORM):
        # The linear fit's refusal names a value that is not finite, or a zero term.
        fit_at(*best.point.values)
    if not best.settled:
        raise unsettled_search_error(problem, best)

    best, *others = equal_solutions(problem, best, minima)
    result = result_of_search(problem, best, fit_at(*best.point.values))
    searched = [other.point.values for other in others[:MOST_RIVAL_NOTES]]
    solutions = [np.append(fit_at(*each).coefficients, each) for each in searched]
    names = problem.model.coefficients + problem.model.searched
    notes = search_notes(problem, result, rivals)
    notes += [equal_solution_note(names, each) for each in solutions]
    return result._replace(notes=notes, equal_solutions=solutions)


def unsettled_search_error(problem: SearchProblem, best: Minimum) -> FitError:
    """Name the parameters that the data leaves open or, if none is known, them all."""
    searched = problem.model.searched
    for k, name in enumerate(searched):
        if runs_off(problem, best, k):
            limit = "infinity" if best.point.values[k] > 0 else "minus infinity"
            return FitError(
                f"The search did not converge: {name} runs off to {limit}. Give it a "
                "range, or fit the simpler curve that the model then tends to."
            )

    flat = [searched[k] for k in np.flatnonzero(best.flat)]
    names = ", ".join(flat or searched)
    place = named_values(searched, best.point.values)
    return FitError(
        f"The search did not converge to one value of {names}. Near {place}, S_r is "
        "still falling or other values fit as well. Try another range or start. "
        f"{FAR_FROM_ZERO}"
    )


def runs_off(problem: SearchProblem, best: Minimum, k: int) -> bool:
    """Say whether S_r is no higher far beyond value k, but is higher nearer to zero."""

    def scaled(factor: float) -> Point:
        values = best.point.values.copy()
        values[k] *= factor
        return Point(problem, values)

    beyond = scaled(RUNAWAY_FACTOR)
    is_free_to_go = is_in_ranges(beyond.values, problem.low, problem.high)
    if not is_free_to_go or best.point.beats(beyond):
        return False
    nearer = (scaled(RUNAWAY_FACTOR**-power) for power in RUNAWAY_POWERS)
    return any(best.point.beats(each) and each.residual < np.inf for each in nearer)


def result_of_search(
    problem: SearchProblem, best: Minimum, linear: Result
) -> SearchResult:
    """Join the searched values to the linear fit there, with errors for them all."""
    coefficients = np.append(linear.coefficients, best.point.values)
    digits = min(linear.digits, digits_of_search(problem, best, coefficients))
    if digits < 1:
        raise FitError(
            "The coefficients hang so finely on the searched values that no digit is "
            f"sure. {FAR_FROM_ZERO}"
        )

    degrees_of_freedom = problem.n - len(best.root)
    variance = linear.s_r / degrees_of_freedom if degrees_of_freedom > 0 else np.nan
    root, _ = root_for_coefficients(problem, best)
    scaled_root = root * variance**0.5
    return SearchResult(
        coefficients=coefficients,
        standard_errors=column_norms(scaled_root.T),
        covariance=scaled_root @ scaled_root.T,
        s_r=linear.s_r,
        s_t=linear.s_t,
        r2=linear.r2,
        n=linear.n,
        digits=float(digits),
        notes=[],
        predict=linear.predict,
        linear=linear,
        root=root,
        whitener=best.root.T,
        minimum=best.point,
        equal_solutions=[],
    )
