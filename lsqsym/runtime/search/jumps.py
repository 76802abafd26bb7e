"""The uncertainty of a jump, which has no slope to give it."""

from __future__ import annotations

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.rows import FitError
from lsqsym.runtime.search.gaps import gap_edges, gap_holding, survey_gaps
from lsqsym.runtime.search.point import RESIDUAL_TIE, Point
from lsqsym.runtime.search.problem import SearchProblem
from lsqsym.runtime.search.result import SearchResult, edge_of_range_note

# A jump's 95% interval holds the gaps where S_r is within this many variances of its
# lowest. At the true place, that rise is below x with a chance of (1 - exp(-x/2))².
JUMP_INTERVAL_VARIANCES = 7.35
# A normal 95% interval reaches this many standard errors, and so a jump's is made to.
JUMP_INTERVAL_ERRORS = 1.96


def with_jumps(problem: SearchProblem, result: SearchResult) -> SearchResult:
    """Give each jump a standard error, and a note on what that means."""
    best = result.minimum
    standard_errors = result.standard_errors.copy()
    covariance = result.covariance.copy()
    root = result.root.copy()
    notes = result.notes.copy()

    for k in problem.model.jumps:
        edges = gap_edges(problem, k)
        error = reach_of_jump(problem, best, k, edges) / JUMP_INTERVAL_ERRORS
        place = k - len(best.values)  # From the end, where the searched values are.
        standard_errors[place] = error
        covariance[place, place] = error**2
        root[place, place] = error / best.deviation
        notes += jump_notes(problem, best, k, edges)

    return result._replace(
        standard_errors=standard_errors, covariance=covariance, root=root, notes=notes
    )


def reach_of_jump(problem: SearchProblem, best: Point, k: int, edges: Array) -> float:
    """Measure from jump k to the further end of its 95% interval."""
    away, _, heights = survey_gaps(problem, best.values, k, edges, reach=len(edges))
    all_tie = np.ptp(heights) <= RESIDUAL_TIE * best.residual + best.rounding
    if len(heights) > 1 and all_tie:
        raise FitError(
            f"The data has no jump for {problem.model.searched[k]} to place: "
            "every value fits equally well."
        )

    own_height = heights[away == 0]
    rise = JUMP_INTERVAL_VARIANCES**0.5 * best.deviation
    is_within = heights <= np.hypot(own_height, rise) + best.rounding
    value = best.values[k]
    gaps = gap_holding(edges, value) + away[is_within]
    lower_end = edges[gaps[0]]
    upper_end = edges[gaps[-1] + 1]
    reach: float = max(value - lower_end, upper_end - value)
    return reach


def jump_notes(problem: SearchProblem, best: Point, k: int, edges: Array) -> list[str]:
    """Explain jump k's error, and warn if it lies in an outer gap of its range."""
    name = problem.model.searched[k]
    value = best.values[k]
    gap = gap_holding(edges, value)
    is_at_low = gap == 0 and problem.low[k] > -np.inf
    is_at_high = gap == len(edges) - 2 and problem.high[k] < np.inf
    notes: list[str] = []
    if is_at_low or is_at_high:
        notes.append(edge_of_range_note(name, value))
    notes.append(
        f"The curve jumps at {name}, which the data can place only between two rows. "
        "Its standard error is half the reach of its 95% interval, and intervals for "
        "the curve do not hold inside that reach."
    )
    return notes
