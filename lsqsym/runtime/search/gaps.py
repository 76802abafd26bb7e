"""The gaps between rows in which a break point can lie, and S_r in each of them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.rows import BLOCK
from lsqsym.runtime.search.problem import SearchProblem
from lsqsym.runtime.search.triangles import (
    plain_triangle,
    residuals_of_triangles,
    triangle_above_rounding,
)

# A survey tries this many gaps each time the distance grows by a factor of e. So it
# tries all of the nearest, and only dozens in all.
GAPS_PER_E_FOLD = 5
# Interpolation evaluates the columns four times and factors three of them together, so
# it saves nothing on fewer gaps than this.
FEWEST_INTERPOLATED_GAPS = 12
# It also saves little if this share of the rows change sides, and must be left out.
MOST_CROSSED_SHARE = 0.5
# Columns are interpolated from the break point at these shares of its way, and the
# result is checked at one more.
GAP_NODES = (0, 0.5, 1)
GAP_CHECK_NODE = 0.25
# That check may miss by this share of a column, or 1,000 roundings, and no more.
GAP_INTERPOLATION_ERROR = 1e-13
# The nodes' columns are factored in this many tiles of a block, each too small for
# BLAS to wake its threads.
GAP_TILES = 16


class GapSurvey(NamedTuple):
    """Some gaps around a break point, in order."""

    away: Array  # How many gaps each lies from the break point's own, with a sign.
    points: Array  # The searched values, with the break point in the middle of each.
    heights: Array  # The root of S_r there.


def gap_edges(problem: SearchProblem, k: int) -> Array:
    """Give the ends of the gaps into which the rows cut the range of break point k."""
    low = problem.low[k]
    high = problem.high[k]
    crossings = problem.model.crossings(*problem.variables)[k]
    values = np.hstack([low, high, *crossings])
    is_inside = np.isfinite(values) & (low <= values) & (values <= high)
    edges = np.unique(values[is_inside])
    if len(edges) < 2:
        return np.resize(edges, 2)  # One gap, of no width.
    return edges


def gap_holding(edges: Array, value: float) -> int:
    """Find the gap that holds a value, or else the nearest. Gap g starts at edge g."""
    return int(np.searchsorted(edges[1:-1], value))


def survey_gaps(
    problem: SearchProblem, values: Array, k: int, edges: Array, reach: int
) -> GapSurvey:
    """Take S_r in gaps up to `reach` away from break point k, ever more thinly."""
    own_gap = gap_holding(edges, values[k])
    last_gap = len(edges) - 2
    count = int(GAPS_PER_E_FOLD * np.log(reach + 1))
    distances = np.geomspace(1, reach, count).astype(int)
    either_side = own_gap + np.concatenate([-distances, [0], distances])
    gaps = np.unique(either_side.clip(0, last_gap))

    points = np.tile(values, (len(gaps), 1))
    points[:, k] = (edges[gaps] + edges[gaps + 1]) / 2
    triangles = None
    if problem.n > BLOCK and len(points) >= FEWEST_INTERPOLATED_GAPS:
        triangles = triangles_across_gaps(problem, points, k)
    if triangles is None:
        triangles = problem.triangles(points)
    return GapSurvey(gaps - own_gap, points, residuals_of_triangles(triangles))


def triangles_across_gaps(
    problem: SearchProblem, points: Array, k: int
) -> Array | None:
    """Find `problem.triangles(points)` in one pass over most rows, if that can be done.

    The points differ only in break point k, and are in its order. Only the rows that
    it crosses are evaluated at every point.
    """
    first = points[0, k]
    last = points[-1, k]
    is_crossed = np.zeros(problem.n, bool)
    for crossings in problem.model.crossings(*problem.variables)[k]:
        is_crossed |= (first <= crossings) & (crossings <= last)
    if not 0 < is_crossed.sum() < MOST_CROSSED_SHARE * problem.n:
        return None

    uncrossed = interpolated_rows(problem.on_rows(~is_crossed), points, k)
    if uncrossed is None:
        return None
    crossed = problem.on_rows(is_crossed).triangles(points)
    return triangle_above_rounding(np.concatenate([uncrossed, crossed], axis=1))


def interpolated_rows(problem: SearchProblem, points: Array, k: int) -> Array | None:
    """For each point, give a few rows with the same sums of products as the problem's.

    In rows that keep their side, the columns are usually at most quadratic in the break
    point. Three values of it then stand for all. If they do not, the answer is None.
    """
    first = points[0, k]
    length = points[-1, k] - first
    node_shares = np.array([*GAP_NODES, GAP_CHECK_NODE])
    nodes = np.tile(points[0], (len(node_shares), 1))
    nodes[:, k] = first + length * node_shares
    check_weights = gap_node_weights(np.array([GAP_CHECK_NODE]))[0]

    parts: list[Array] = []
    for table in problem.tables(nodes):
        at_nodes = table[:-1]
        at_check = table[-1]
        interpolated = np.einsum("n,nrc->rc", check_weights, at_nodes)
        misses = np.abs(interpolated - at_check).max(axis=0)
        sizes = np.abs(table).max(axis=(0, 1))
        if not (misses <= GAP_INTERPOLATION_ERROR * sizes).all():
            return None
        # One factorisation of the nodes' columns, side by side, serves any mix of them.
        for tile in np.array_split(np.hstack(list(at_nodes)), GAP_TILES):
            parts.append(plain_triangle(tile))

    side_by_side = plain_triangle(np.vstack(parts))
    by_node = side_by_side.reshape(len(side_by_side), len(GAP_NODES), -1)
    weights = gap_node_weights((points[:, k] - first) / length)
    rows: Array = np.einsum("pn,rnc->prc", weights, by_node)
    return rows


def gap_node_weights(shares: Array) -> Array:
    """Give Lagrange's weights of the nodes, in a row for each share of the way."""
    to_powers = np.linalg.inv(np.vander(GAP_NODES))
    weights: Array = np.vander(shares, len(GAP_NODES)) @ to_powers
    return weights
