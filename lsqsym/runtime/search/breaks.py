"""Corners and jumps. S_r is smooth along a break point only while no row changes sides."""

from __future__ import annotations

from typing import Any

import numpy as np

from lsqsym.runtime.model import EPSILON, Array
from lsqsym.runtime.rows import BLOCK
from lsqsym.runtime.search.descent import Point, descend
from lsqsym.runtime.search.problem import Problem, column_norms, triangle


def descend_to_corner(problem: Problem, start: Array) -> Point:
    """At a corner of S_r, as abs(sin(w*t)) makes, the slope is never zero. It is a minimum if S_r rises all round."""
    point = descend(problem, start)
    if point.settled or not point.offset <= point.deviation:
        return point
    moves = (
        1e-3
        * point.deviation
        * point.root[problem.model.n_free :, problem.model.n_free :].T
    )
    moves = np.vstack([moves, np.diag(column_norms(moves))])
    sides = np.clip(
        point.values + np.vstack([moves, -moves]), problem.low, problem.high
    )
    rises = all(Point(problem, side).residual >= point.residual for side in sides)
    return point.judge(problem, tolerance=1) if rises else point


def gap_edges(problem: Problem, k: int) -> Array:
    """The ends of the gaps that the rows cut a break point's range into."""
    low, high, crossings = (
        problem.low[k],
        problem.high[k],
        problem.model.crossings(*problem.data[: len(problem.origin)]),
    )
    values = np.hstack([low, high, *crossings[k]])
    edges = np.unique(values[np.isfinite(values) & (low <= values) & (values <= high)])
    return edges if len(edges) > 1 else np.resize(edges, 2)


def nearby_gaps(
    problem: Problem, values: Array, k: int, edges: Array, reach: int
) -> tuple[Array, Array, Array]:
    """Gaps up to `reach` away from break point k, ever more thinly: their distances, middles and roots of S_r."""
    gap, away = (
        np.searchsorted(edges[1:-1], values[k]),
        np.geomspace(1, reach, int(5 * np.log(reach + 1))).astype(int),
    )
    near = np.unique(np.clip(gap + np.hstack([-away, 0, away]), 0, len(edges) - 2))
    points = np.tile(values, (len(near), 1))
    points[:, k] = (edges[near] + edges[near + 1]) / 2
    rows = (
        across_gaps(problem, points, k)
        if problem.n > BLOCK
        else problem.triangles(points, problem.model.n_free + 1)
    )
    return near - gap, points, np.fmin(np.abs(rows[:, -1, -1]), np.inf)


def across_gaps(problem: Problem, points: Array, k: int) -> Any:
    """As `triangles`, for points that differ in break point k alone, in order.

    A row that keeps its side has columns that are usually a quadratic in the break point at most. Three values of it
    then stand for all, which one more confirms.
    """
    width, (low, high) = problem.model.n_free + 1, points[[0, -1], k]
    crossings = problem.model.crossings(*problem.data[: len(problem.origin)])[k]
    moving = np.any(
        [
            np.broadcast_to((low <= each) & (each <= high), problem.n)
            for each in crossings
        ],
        axis=0,
    )
    if len(points) < 12 or not 0 < moving.sum() < problem.n / 2:
        return problem.triangles(points, width)
    near, far = (
        problem._replace(data=[each[side] for each in problem.data], n=side.sum())
        for side in (moving, ~moving)
    )
    nodes, shares = (
        points[[0] * 4],
        np.append((points[:, k] - low) / (high - low), 0.25),
    )
    nodes[:, k] = low + (high - low) * np.array([0, 0.5, 1, 0.25])
    lagrange = np.vander(shares, 3) @ np.linalg.inv(np.vander([0, 0.5, 1]))
    parts: list[Any] = []
    for table in far.tables(nodes, width):
        missed = np.abs(np.einsum("n,nrc->rc", lagrange[-1], table[:3]) - table[3]).max(
            axis=0
        )
        if not (missed <= 1e-13 * np.abs(table).max(axis=(0, 1))).all():
            return problem.triangles(points, width)
        # In tiles, so that BLAS leaves its threads asleep.
        parts += [
            np.linalg.qr(tile, mode="r")
            for tile in np.array_split(np.hstack([*table[:3]]), 16)
        ]
    condensed = np.reshape(np.linalg.qr(np.vstack(parts), mode="r"), (-1, 3, width))
    rows = np.hstack(
        [
            np.einsum("pn,rnc->prc", lagrange[:-1], condensed),
            near.triangles(points, width),
        ]
    )
    return triangle(rows, 8 * EPSILON * column_norms(rows))


def held(problem: Problem, values: Array) -> Problem:
    """No slope leads across a jump, so each stays where it is."""
    jumps = np.isin(np.arange(len(values)), problem.model.jumps)
    return problem._replace(
        low=np.where(jumps, values, problem.low),
        high=np.where(jumps, values, problem.high),
    )


def descend_in_gaps(problem: Problem, values: Array, edges: dict[int, Array]) -> Point:
    """The minimum with no row changing sides. A jump stays in the middle of its gap, unless the model says more."""
    start, low, high = values.copy(), problem.low.copy(), problem.high.copy()
    for k in edges:
        first, last = edges[k][np.searchsorted(edges[k][1:-1], values[k]) :][:2]
        # Just inside the gap, so that each row's side is beyond doubt.
        inset = min(
            max(1e-11 * (last - first), 16 * EPSILON * max(abs(first), abs(last))),
            (last - first) / 2,
        )
        start[k], low[k], high[k] = (
            (first + last) / 2,
            first + inset * (first > low[k]),
            last - inset * (last < high[k]),
        )
    problem = problem._replace(low=low, high=high)
    point = descend_to_corner(held(problem, start), start)
    if (
        problem.model.jumps
        and Point(problem, point.values).offset
        > 0.01 * point.deviation + point.rounding
    ):
        moved = descend(problem, point.values)
        if moved.residual < point.residual and not moved.ties(point):
            return descend_to_corner(held(problem, moved.values), moved.values)
    return point


def descend_across_gaps(problem: Problem, start: Array) -> Point:
    """Move each break point to the best of the gaps around it, until none moves."""
    edges = {k: gap_edges(problem, k) for k in problem.model.breaks}
    best = descend_in_gaps(problem, descend(held(problem, start), start).values, edges)
    for _ in range(50):
        before = best
        for k in edges:
            away, points, height = nearby_gaps(
                problem, best.values, k, edges[k], 4 + len(edges[k]) // 40
            )
            # Inside a gap S_r may be lower than at its middle. So once no middle is better, try the best few.
            promising = (height <= np.sort(height)[:3][-1]) | (abs(away) == 1)
            if min(height) < best.residual * (1 - 1e-10) - 2 * best.rounding:
                promising = np.arange(len(away)) == height.argmin()
            for values in points[promising & (away != 0)]:
                point = descend_in_gaps(problem, values, edges)
                best = (
                    point
                    if point.residual < best.residual and not point.ties(best)
                    else best
                )
        if best is before:
            return best
    best.settled = False
    return best
