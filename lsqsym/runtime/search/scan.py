"""Takes S_r at many trial values, and descends from the lowest in each valley."""

from __future__ import annotations

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.rows import BLOCK
from lsqsym.runtime.search.draws import Draws
from lsqsym.runtime.search.minimum import Minimum, lowest_minimum
from lsqsym.runtime.search.point import Point
from lsqsym.runtime.search.problem import SEARCH_SEED, SearchProblem

# A scan evaluates draws together, up to this many blocks of rows in all. That shares
# out the cost of calling NumPy, and keeps the tables small.
SCAN_BATCH_BLOCKS = 4
# A scan follows up only this many of its lowest draws, since each of them has to be
# evaluated again after every descent.
MOST_SHORTLISTED_DRAWS = 48
# A descent costs as much as hundreds of draws, so a scan makes no more than this many.
MOST_VALLEYS = 8
# A round of fresh draws earns another if it brings the root of S_r below this share of
# what it was. Smaller gains could go on for ever, as a parameter runs away.
ROUND_PROGRESS = 0.999


def explore(problem: SearchProblem) -> list[Minimum]:
    """Find minima from the starts and draws, then draw afresh while that helps.

    If every parameter has a start, the first minimum is the one below the starts.
    """
    random = np.random.default_rng(SEARCH_SEED)
    minima = scan_draws(problem, Draws(problem, problem.start, random), np.inf)
    best = lowest_minimum(minima)
    while True:
        target = residual_to_beat(best.point)
        for group in problem.model.groups:
            held = np.where(group, np.nan, best.point.values)
            draws = Draws(problem, held, random)
            minima += scan_draws(problem, draws, ceiling_for_draws(problem, best))
            best = lowest_minimum(minima)
        if best.point.residual >= target:
            return minima


def residual_to_beat(point: Point) -> float:
    """Give the root of S_r below which a round has made progress from this point."""
    rounding = point.rounding if np.isfinite(point.rounding) else 0
    return ROUND_PROGRESS * point.residual - rounding


def ceiling_for_draws(problem: SearchProblem, best: Minimum) -> float:
    """On long data, only a draw that already beats it puts a start's fit in doubt."""
    is_trusted = best.settled and problem.is_long and problem.has_every_start
    return best.point.residual if is_trusted else np.inf


def scan_draws(problem: SearchProblem, draws: Draws, ceiling: float) -> list[Minimum]:
    """Descend from the lowest draw in each valley, among those under the ceiling."""
    points = np.transpose(problem.model.guesses(draws, *draws.pairs))
    heights = residuals_at_points(problem, points)
    shortlist = np.argsort(heights)[:MOST_SHORTLISTED_DRAWS]
    shortlist = shortlist[heights[shortlist] <= ceiling]

    minima: list[Minimum] = []
    while len(shortlist) > 0 and len(minima) < MOST_VALLEYS:
        minimum = problem.descend(problem, points[shortlist[0]])
        minima.append(minimum)
        shortlist = shortlist[1:]
        # A draw is in another valley only if S_r rises on the way to this minimum.
        halfway = (points[shortlist] + minimum.point.values) / 2
        is_elsewhere = residuals_at_points(problem, halfway) > heights[shortlist]
        shortlist = shortlist[is_elsewhere]
    return minima


def residuals_at_points(problem: SearchProblem, points: Array) -> Array:
    """Give the root of S_r at each point, or infinity outside the model's domain."""
    if len(points) == 0:
        return np.empty(0)
    full_batches = len(points) * problem.n // (SCAN_BATCH_BLOCKS * BLOCK)
    batches = np.array_split(points, min(full_batches + 1, len(points)))
    triangles = [problem.triangles(batch) for batch in batches]
    return problem.heights(np.concatenate(triangles))
