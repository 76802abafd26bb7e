"""Takes S_r at many trial values, and descends from the lowest in each valley."""

from __future__ import annotations

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.rows import BLOCK
from lsqsym.runtime.search.draws import Draws
from lsqsym.runtime.search.minimum import Minimum
from lsqsym.runtime.search.problem import SearchProblem

# A scan evaluates draws together, up to this many blocks of rows in all. That shares
# out the cost of calling NumPy, and keeps the tables small.
SCAN_BATCH_BLOCKS = 4
# A scan follows up only this many of its lowest draws, since each of them has to be
# evaluated again after every descent.
MOST_SHORTLISTED_DRAWS = 48
# A descent costs as much as hundreds of draws, so a scan makes no more than this many.
MOST_VALLEYS = 8


def scan_draws(problem: SearchProblem, draws: Draws, ceiling: float) -> list[Minimum]:
    """Descend from the lowest draw in each valley, among those under the ceiling."""
    points = np.transpose(problem.model.guesses(draws, *draws.pairs))
    return scan_points(problem, points, ceiling)


def scan_points(problem: SearchProblem, points: Array, ceiling: float) -> list[Minimum]:
    """Do the same for any trial values, with a row of `points` for each trial."""
    heights = residuals_at_points(problem, points)
    shortlist = np.argsort(heights)[:MOST_SHORTLISTED_DRAWS]
    shortlist = shortlist[heights[shortlist] <= ceiling]

    minima: list[Minimum] = []
    while len(shortlist) > 0 and len(minima) < MOST_VALLEYS:
        minimum = problem.descend(problem, points[shortlist[0]])
        minima.append(minimum)
        problem = problem._replace(to_beat=min(problem.to_beat, minimum.height))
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
