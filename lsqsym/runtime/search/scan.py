"""Takes S_r at many trial values, and descends from the lowest in each valley."""

from __future__ import annotations

from functools import partial

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.rows import BLOCK
from lsqsym.runtime.search.descent import Point
from lsqsym.runtime.search.draws import Draws
from lsqsym.runtime.search.problem import Problem

# Rounding counts against a minimum. Of those that tie, one that settles the parameters is taken.
lowest = partial(
    min, key=lambda point: point.residual + point.rounding * (1 if point.settled else 4)
)


def heights(problem: Problem, points: Array) -> Array:
    """The root of S_r, or infinity outside the model's domain."""
    batches = np.array_split(
        points, min(len(points) * problem.n // (4 * BLOCK) + 1, len(points))
    )
    corners = np.concatenate(
        [
            problem.triangles(each, problem.model.n_free + 1)[:, -1, -1]
            for each in batches
        ]
    )
    return np.asarray(np.fmin(np.abs(corners), np.inf))


def scan(problem: Problem, draws: Draws, ceiling: float = np.inf) -> list[Point]:
    """The minima below the best draws that are under the ceiling."""
    points = np.transpose(problem.model.guesses(draws, *draws.pairs))
    height, minima = heights(problem, points), list[Point]()
    left = np.argsort(height)[: min(48, np.count_nonzero(height <= ceiling))]
    while len(left) and len(minima) < 8:
        minima.append(found := problem.descend(problem, points[left[0]]))
        # A draw is in another valley only if S_r rises on the way to this minimum.
        left = left[1:][
            heights(problem, (points[left] + found.values) / 2)[1:] > height[left[1:]]
        ]
    return minima


def explore(problem: Problem) -> list[Point]:
    """The minima that the starts and draws lead to. Then each term is drawn afresh, for as long as that helps."""
    random, to_beat = np.random.default_rng(0), np.nan
    best = lowest(minima := scan(problem, Draws(problem, problem.start, random)))
    while not best.residual >= to_beat:
        to_beat = 0.999 * best.residual - np.nan_to_num(best.rounding, posinf=0)
        for group in problem.model.groups:
            # On long data, a start's minimum is put in doubt only by a draw that already beats it.
            trusted = (
                best.settled and problem.n > 1000 and not np.isnan(problem.start).any()
            )
            draws = Draws(problem, np.where(group, np.nan, best.values), random)
            best = lowest(
                minima := minima
                + scan(problem, draws, best.residual if trusted else np.inf)
            )
    return minima
