"""The descent for break points. S_r is smooth only while no row changes sides."""

from __future__ import annotations

import numpy as np

from lsqsym.runtime.model import EPSILON, Array
from lsqsym.runtime.search.corners import descend_to_corner
from lsqsym.runtime.search.descent import descend
from lsqsym.runtime.search.gaps import GapSurvey, gap_edges, gap_holding, survey_gaps
from lsqsym.runtime.search.minimum import Minimum
from lsqsym.runtime.search.point import RESIDUAL_TIE, Point
from lsqsym.runtime.search.problem import SearchProblem

# In one move, a break point can cross a few gaps, and one in so many of them all. That
# takes it over the dips that noise makes in S_r. Longer moves are left to the draws.
LEAST_GAP_REACH = 4
GAPS_PER_EXTRA_REACH = 40
# This many rounds of moves can cross all the gaps. More means that none is the best.
MOST_GAP_ROUNDS = 50
# S_r may be lower inside a gap than at its middle. So when no middle is better than the
# minimum, this many of the lowest gaps are still tried.
PROMISING_GAPS = 3
# A break point stays inside its gap, so that each row's side is beyond doubt. It keeps
# off the ends by this share of the gap, which is far below its standard error.
GAP_INSET_SHARE = 1e-11
# It keeps off them by at least this many roundings, more than a crossing's own error.
GAP_INSET_ROUNDINGS = 16
# A jump leaves the middle of its gap only for a step of this many standard errors. If
# the coefficients can make up for its place, the step is no more than rounding.
LEAST_JUMP_OFFSET = 0.01


def descend_across_gaps(problem: SearchProblem, start: Array) -> Minimum:
    """Move each break point to the best of the gaps around it, until none moves."""
    edges = {k: gap_edges(problem, k) for k in problem.model.breaks}
    rough = descend(with_jumps_held(problem, start), start)
    best = descend_in_gaps(problem, rough.point.values, edges)
    for _ in range(MOST_GAP_ROUNDS):
        before = best
        for k in edges:
            best = move_break_point(problem, best, k, edges)
        if best is before:
            return best
    return best._replace(settled=False)


def move_break_point(
    problem: SearchProblem, best: Minimum, k: int, edges: dict[int, Array]
) -> Minimum:
    """Try break point k in the gaps nearby. If none is better, `best` is returned."""
    reach = LEAST_GAP_REACH + len(edges[k]) // GAPS_PER_EXTRA_REACH
    survey = survey_gaps(problem, best.point.values, k, edges[k], reach)
    for place in promising_gaps(survey, best.point):
        if survey.away[place] == 0:
            continue  # Its own gap has been searched.
        minimum = descend_in_gaps(problem, survey.points[place], edges)
        if minimum.point.beats(best.point):
            best = minimum
    return best


def promising_gaps(survey: GapSurvey, best: Point) -> Array:
    """Pick the lowest gap if it beats `best`, or else the low and the adjacent ones."""
    # The survey's heights are rounded about as much as the best's own.
    least_tie = best.residual * (1 - RESIDUAL_TIE) - 2 * best.rounding
    if survey.heights.min() < least_tie:
        return np.array([survey.heights.argmin()])
    lowest = np.sort(survey.heights)[:PROMISING_GAPS]
    is_low = survey.heights <= lowest.max()
    is_adjacent = np.abs(survey.away) == 1
    return np.flatnonzero(is_low | is_adjacent)


def descend_in_gaps(
    problem: SearchProblem, values: Array, edges: dict[int, Array]
) -> Minimum:
    """Find the minimum with no row changing sides.

    A jump stays in the middle of its gap, unless the rest of the model places it.
    """
    confined, middles = confined_to_gaps(problem, values, edges)
    minimum = descend_to_corner(with_jumps_held(confined, middles), middles)
    point = minimum.point
    if problem.model.jumps and has_slope_at_jump(confined, point):
        moved = descend(confined, point.values).point
        if moved.beats(point):
            held = with_jumps_held(confined, moved.values)
            return descend_to_corner(held, moved.values)
    return minimum


def confined_to_gaps(
    problem: SearchProblem, values: Array, edges: dict[int, Array]
) -> tuple[SearchProblem, Array]:
    """Narrow each break point's range to its gap, and move it to the middle."""
    middles = values.copy()
    low = problem.low.copy()
    high = problem.high.copy()
    for k, own_edges in edges.items():
        gap = gap_holding(own_edges, values[k])
        left = own_edges[gap]
        right = own_edges[gap + 1]
        middles[k] = (left + right) / 2
        # An end of the caller's range stays as it is, so a minimum there gets its note.
        inset = gap_inset(left, right)
        low[k] = left + inset if left > problem.low[k] else left
        high[k] = right - inset if right < problem.high[k] else right
    return problem._replace(low=low, high=high), middles


def gap_inset(left: float, right: float) -> float:
    """Say how far a break point keeps from the rows at the ends of its gap."""
    width = right - left
    rounding = GAP_INSET_ROUNDINGS * EPSILON * max(abs(left), abs(right))
    inset = max(GAP_INSET_SHARE * width, rounding)
    return min(inset, width / 2)


def with_jumps_held(problem: SearchProblem, values: Array) -> SearchProblem:
    """Hold each jump where it is, since no slope leads across one."""
    is_jump = np.isin(np.arange(len(values)), problem.model.jumps)
    low = np.where(is_jump, values, problem.low)
    high = np.where(is_jump, values, problem.high)
    return problem._replace(low=low, high=high)


def has_slope_at_jump(problem: SearchProblem, held: Point) -> bool:
    """Say whether S_r would fall if the jumps were free to move inside their gaps."""
    free = Point(problem, held.values)
    return free.offset > LEAST_JUMP_OFFSET * held.deviation + held.rounding
