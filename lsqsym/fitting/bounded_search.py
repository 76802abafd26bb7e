"""A search whose coefficients have bounds."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from lsqsym.codegen.search import Search
from lsqsym.fitting.found import Found
from lsqsym.fitting.least_squares import LeastSquares
from lsqsym.fitting.restrictions import binding
from lsqsym.runtime.rows import FitError


def searched_within_bounds(plain: LeastSquares, search: Search, refitted: Callable[[LeastSquares], Found]) -> Found:
    """If the lowest minimum breaks a bound, the best fit may lie on that bound, or else at another minimum.

    `refitted` repeats a fit, and holds the bounds that it breaks.
    """
    model = plain.problem.model
    ranking = plain.searching(replace(search, bounds=model.bounds))
    try:
        from_lowest = refitted(plain)
    except FitError:
        with suppress(FitError):
            return refitted(ranking)
        raise
    if binding(model, plain.problem.levels, from_lowest.solved):
        with suppress(FitError):
            return min(from_lowest, refitted(ranking), key=_misfit)
    return from_lowest


def _misfit(found: Found) -> float:
    """Under a loss, S_r would mostly measure the outliers."""
    return found.solved.loss.scale if found.solved.loss else found.solved.s_r
