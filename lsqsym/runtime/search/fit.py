"""From a caller's arguments to a search, and from its minimum to a fit."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lsqsym.runtime.iteration import FAR_FROM_ZERO
from lsqsym.runtime.model import EPSILON
from lsqsym.runtime.rows import FitError, Rows, real_numbers
from lsqsym.runtime.search.choice import as_requested, contenders, search_samples
from lsqsym.runtime.search.descent import Point, descend
from lsqsym.runtime.search.model import SearchModel as Model
from lsqsym.runtime.search.problem import Problem, column_norms
from lsqsym.runtime.solution import Result

AT_EDGE = "{} = {:.10g} is at the edge of its range, so the standard errors are only a guide. Widen the range."


class SearchResult(Result):
    """The searched parameters follow the coefficients, and all the errors allow for their uncertainty."""

    notes: list[str]  # Such as a rival minimum, or a minimum at the edge of a range.
    minimum: Point


def pose_search(
    at: Callable[..., Model], variables: list[ArrayLike], weights: Any, *wanted: Any
) -> Problem:
    """`at` makes the model from values of the searched parameters. Each has a start, a range or None."""
    bounds: list[Any] = []
    for each in wanted:
        given = real_numbers("A search", np.nan if each is None else each).astype(float)
        if not (
            each is None
            or (
                np.isfinite(given).all()
                and (given.ndim == 0 or [*np.sign(np.diff(given))] == [1])
            )
        ):
            raise FitError(
                f"A search takes a finite start, or a range (low, high) with low < high, not {each}."
            )
        bounds.append([np.nan, *given] if given.ndim else [given, -np.inf, np.inf])
    start, low, high = np.transpose(bounds)
    rows = Rows(
        model := at(*np.ones(len(start))), variables, weights, model.n_free + len(start)
    )
    data, mass = rows.take(slice(None))
    origin, data = (
        np.array([*map(np.mean, data)]),
        data if mass is None else [*data, np.sqrt(mass)],
    )
    return Problem(model, data, rows.n, origin, start, low, high, descend, rows.n)


def fit_search(problem: Problem, fit_at: Callable[..., Result]) -> SearchResult:
    """Find the minimum, and fit the coefficients there. A search that does not converge is an error."""
    best, *others = contenders(problem, search_samples(problem))
    if best.residual == np.inf or any(best.norms[: problem.model.n_free] < 1e-290):
        fit_at(
            *best.values
        )  # It names a value that is not finite, or a term that is always zero.
    if not best.settled:
        names = ", ".join(
            np.compress(best.flat | ~best.flat.any(), problem.model.searched)
        )
        cause = f"Near {best.label}, S_r is still falling or other values fit as well. Try another range or start."
        raise FitError(
            f"The search did not converge to one value of {names}. {cause} {FAR_FROM_ZERO}"
        )
    best = as_requested(problem, best)
    result = with_errors(problem, best, fit_at(*best.values))
    errors = result.standard_errors[-len(best.values) :]
    for rival in [
        each
        for each in others
        if not all(np.abs(each.values - best.values) <= 2 * errors)
    ][:3]:
        fits = f"has S_r = {rival.residual**2:.6g}, against {result.s_r:.6g} here"
        result.notes.append(
            f"A rival minimum at {rival.label} {fits}. The standard errors do not allow for it."
        )
    for k in np.flatnonzero(
        (best.values == problem.low) | (best.values == problem.high)
    ):
        result.notes.append(AT_EDGE.format(problem.model.searched[k], best.values[k]))
    if result.digits < 3:
        result.notes.append(
            f"Some coefficients hang on the searched values, and have few digits. {FAR_FROM_ZERO}"
        )
    return result


def with_errors(problem: Problem, best: Point, linear: Result) -> SearchResult:
    model, size, found = (
        problem.model,
        problem.model.n_free,
        np.append(linear.coefficients, best.values),
    )
    upper, norms = model.to_coefficients(problem.origin, best.root[:size], best.norms)
    root = np.vstack([*upper, best.root[size:]])
    # Gauss-Newton steps can fall short of the minimum, so `digits` allows for ten of them.
    error = column_norms(root.T) * (10 * best.offset + best.error)
    scale = np.fmax(
        np.abs(found),
        1e-3 * best.norms[size] / np.append(norms, column_norms(best.slopes)),
    )
    digits = min(linear.digits, -np.log10(max(error / scale) + EPSILON))
    if not digits >= 1:
        raise FitError(
            f"The coefficients hang so finely on the searched values that no digit is sure. {FAR_FROM_ZERO}"
        )
    scaled = (
        root * (linear.s_r / (problem.n - len(best.root))) ** 0.5
        if problem.n > len(best.root)
        else root * np.nan
    )
    result = SearchResult(found, column_norms(scaled.T), scaled @ scaled.T, *linear[3:])
    result = result._replace(digits=float(digits), root=root, whitener=best.root.T)
    result.notes, result.minimum = [], best
    return result
