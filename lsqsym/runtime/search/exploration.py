"""Which parameters to draw, in what order, and for how long."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.search.arrangement import rearranged_values
from lsqsym.runtime.search.draws import Draws, residuals_before_draws
from lsqsym.runtime.search.minimum import Minimum, lowest_minimum, parameter_signals
from lsqsym.runtime.search.point import Point
from lsqsym.runtime.search.problem import SEARCH_SEED, SearchProblem
from lsqsym.runtime.search.scan import scan_draws, scan_points
from lsqsym.runtime.search.terms import groups_by_term, term_by_term, with_one_sign

# A round of fresh draws earns another if it brings the root of S_r below this share of
# what it was. Smaller gains could go on for ever, as a parameter runs away.
ROUND_PROGRESS = 0.999
# Residuals have a pattern if neighbours are correlated by more than this many standard
# errors, as noise is in one fit in 20.
PATTERN_ERRORS = 2
# So many of the least useful terms are moved together, since a pair may be cancelling.
MOVED_TERMS = 2


def explore(problem: SearchProblem) -> list[Minimum]:
    """Find minima from the starts and draws, then draw afresh while that helps.

    If every parameter has a start, the first minimum is the one below the starts.
    """
    random = np.random.default_rng(SEARCH_SEED)
    if np.isnan(problem.start).all():
        minima = term_by_term(problem, problem.start, random)
    else:
        minima = scan_draws(problem, Draws(problem, problem.start, random), np.inf)

    while True:
        target = residual_to_beat(lowest_minimum(minima).point)
        for group in problem.model.groups:
            minima += drawn_afresh(problem, lowest_minimum(minima), group, random)
        best = lowest_minimum(minima)
        if best.point.residual >= target and is_in_doubt(problem, best):
            for found in ways_out(problem, best, random):
                minima += found
                if lowest_minimum(minima).point.residual < target:
                    break
        if lowest_minimum(minima).point.residual >= target:
            return minima


def residual_to_beat(point: Point) -> float:
    """Give the root of S_r below which a round has made progress from this point."""
    rounding = point.rounding if np.isfinite(point.rounding) else 0
    return ROUND_PROGRESS * point.residual - rounding


def drawn_afresh(
    problem: SearchProblem, best: Minimum, group: Any, random: np.random.Generator
) -> list[Minimum]:
    """Draw one group of parameters, with the others held at their best values."""
    draws = Draws(problem, np.where(group, np.nan, best.point.values), random)
    # On long data, only a draw that already beats it puts a start's fit in doubt.
    is_trusted = best.settled and problem.is_long and problem.has_every_start
    ceiling = best.point.residual if is_trusted else np.inf
    return scan_draws(problem._replace(to_beat=best.height), draws, ceiling)


def is_in_doubt(problem: SearchProblem, best: Minimum) -> bool:
    """Say whether a lower minimum is likely, as when the residuals have a pattern."""
    point = best.point
    if len(point.values) == 1:
        return False  # The draws cover a line well, and there is no other move.
    if not point.rounding < point.residual < np.inf:
        return False  # The fit is exact, or there is none.
    if not best.settled and not problem.is_long:
        return True  # It would be refused, and on short data more moves cost little.
    order = np.argsort(problem.variables[0])
    residuals = residuals_before_draws(problem, point.values)[order] / point.residual
    correlation = residuals[1:].dot(residuals[:-1])
    return bool(abs(correlation) * problem.n**0.5 > PATTERN_ERRORS)


def ways_out(
    problem: SearchProblem, best: Minimum, random: np.random.Generator
) -> Iterator[list[Minimum]]:
    """Make the moves that lead out of a false minimum, one after another."""
    problem = problem._replace(to_beat=best.height)
    values = best.point.values
    signals = parameter_signals(problem, best.point)
    groups = sorted(groups_by_term(problem), key=lambda group: signals[group].min())

    if len(groups) > 1:
        is_moved = np.any(groups[:MOVED_TERMS], axis=0)
        yield term_by_term(problem, np.where(is_moved, np.nan, values), random)
        yield with_one_sign(problem, 1, random)
        yield with_one_sign(problem, -1, random)
        # Each of two unlike terms may have taken the other's place.
        pairs = combinations(range(len(values)), 2)
        points = np.array([rearranged_values(values, j, k) for j, k in pairs])
        yield scan_points(problem, problem.clipped(points), np.inf)

    # Some of a term's values may be right, as a wave's frequency is a fringe away.
    for part in parts_of_group(groups[0]):
        yield drawn_afresh(problem, best, part, random)


def parts_of_group(group: Array) -> Array:
    """List each parameter alone, and all of the group but each."""
    alone = np.eye(len(group), dtype=bool)[group]
    parts: Array = np.unique([*alone, *(group & ~alone)], axis=0)
    return parts[parts.any(axis=1)]
