"""A minimum at a corner of S_r, as abs(sin(w*t)) makes, where no slope is zero."""

from __future__ import annotations

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.search.descent import descend
from lsqsym.runtime.search.minimum import Minimum, judge_minimum
from lsqsym.runtime.search.point import Point
from lsqsym.runtime.search.problem import SearchProblem
from lsqsym.runtime.search.triangles import column_norms

# At a corner of S_r, the slopes on one side still point to a step. The corner can be a
# minimum only if that step is within this many standard errors.
MOST_CORNER_OFFSET = 1
# S_r is probed this many standard errors from a corner. That is enough for a rise to
# show, and too little for a minimum within it to be another answer.
CORNER_PROBE = 1e-3


def descend_to_corner(problem: SearchProblem, start: Array) -> Minimum:
    """Descend, and accept a point with a slope if S_r rises all round it."""
    minimum = descend(problem, start)
    point = minimum.point
    if minimum.settled:
        return minimum
    is_close = point.offset <= MOST_CORNER_OFFSET * point.deviation
    if is_close and rises_all_round(problem, minimum):
        return judge_minimum(problem, point, MOST_CORNER_OFFSET)
    return minimum


def rises_all_round(problem: SearchProblem, minimum: Minimum) -> bool:
    """Probe both ways along each parameter, and along the ways they vary together."""
    point = minimum.point
    size = problem.model.n_free
    together = CORNER_PROBE * point.deviation * minimum.root[size:, size:].T
    alone = np.diag(column_norms(together))
    moves = np.vstack([together, alone, -together, -alone])
    probes = problem.clipped(point.values + moves)
    return all(Point(problem, probe).residual >= point.residual for probe in probes)
