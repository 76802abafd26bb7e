"""Scans S_r on grids, and descends from each dip."""

from __future__ import annotations

from functools import partial

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.rows import BLOCK
from lsqsym.runtime.search.descent import Point
from lsqsym.runtime.search.problem import Problem

# Of minima that tie, one that settles the parameters comes first.
lowest = partial(min, key=lambda point: point.residual - (2 * point.rounding if point.settled else 0))


def scan(problem: Problem, axes: list[Array]) -> list[Point]:
    """The minima below the 40 deepest dips of a grid. A height is the root of S_r, or infinite outside the domain."""
    points, batch = np.stack(np.meshgrid(*axes, indexing="ij"), -1), 4 * BLOCK // problem.n + 1
    batches = np.split(points.reshape(-1, len(axes)), range(batch, points[..., 0].size, batch))
    corners = np.concatenate([problem.triangles(each, problem.model.n_free + 1)[:, -1, -1] for each in batches])
    height = np.fmin(np.abs(corners), np.inf).reshape(points.shape[:-1])
    dips = height <= max(1.5 * height.min(), 0.8 * height.max(where=height < np.inf, initial=0))
    for k in range(len(axes)):
        rises = np.diff(height, axis=k, prepend=np.inf, append=np.inf)
        dips &= (np.delete(rises, -1, k) < 0) & (np.delete(rises, 0, k) >= 0)
    return [problem.descend(problem, start) for start in points[dips][np.argsort(height[dips])[:40]]]


def explore(problem: Problem) -> tuple[list[Point], bool]:
    """The minima that the ranges and the starts lead to, and whether the ranges' joint grid had to be thinned."""
    start, ranged, thinned = problem.start, problem.low > -np.inf, False
    # Steps along one parameter depend on the others, as a peak's centre does on its width.
    anchors = np.where(ranged, np.linspace(problem.low, problem.high, 101)[[1, 10, 50, 99]], start)
    axes = [problem.grid(problem, anchors, k) if ranged[k] else start[[k]] for k in range(len(start))]
    while sum(ranged) > 1 and np.prod(sizes := [*map(len, axes)], dtype=float) > min(1e5, 1e9 / problem.n):
        axes[np.argmax(sizes)], thinned = axes[np.argmax(sizes)][1::2], True
    minima = (scan(problem, axes) if any(ranged) else []) or [problem.descend(problem, start)]
    # Then one parameter at a time, through the lowest point. While there is no minimum, look far from each start.
    for k in [*range(len(start))] * (3 if thinned else 0 if all(ranged) else 1):
        at = best.values if (best := lowest(minima)).settled else np.where(ranged, best.values, start)
        axis = problem.grid(problem, at[None], k)
        if not (best.settled or ranged[k]):
            axis = np.append(axis, np.outer([-1, 1], np.geomspace(1e-4, 1e4, 161)) * (start[k] or 1))
        if len(axis):
            minima += scan(problem, [np.union1d(axis, value) if j == k else value for j, value in enumerate(at)])
    return minima, thinned
