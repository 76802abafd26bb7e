"""Which minimum is the answer, and which are its rivals."""

from __future__ import annotations

from itertools import combinations_with_replacement

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.search.minimum import Minimum, lowest_minimum
from lsqsym.runtime.search.point import Point
from lsqsym.runtime.search.problem import SearchProblem

# A curve's roughness only has to tell it from its aliases, so this many rows will do.
ROUGHNESS_ROWS = 256
# To measure roughness, rows move by this share of their span. That is far above
# rounding, and far below a cycle of any but the very quickest waves.
ROUGHNESS_NUDGE = 1e-6
# Minima that tie are one curve if their roughness agrees to this share. Descents to one
# curve agree far better than that, and aliases seldom do.
SAME_ROUGHNESS_SHARE = 1e-3
# In an exact fit S_r is only rounding, so the same curve with other signs or in another
# order may seem higher by a few times the rounding error. This many are allowed.
REARRANGED_ERRORS = 3


def contenders(
    problem: SearchProblem, minima: list[Minimum], slack: float = 1
) -> list[Minimum]:
    """List the best minimum, and then each other curve that fits nearly as well.

    `slack` multiplies the root of S_r up to which a curve is listed.
    """
    best = lowest_minimum(minima)
    ceiling = best.rival_ceiling * slack
    close = [
        each
        for each in minima
        if each.settled and each.point.residual - each.point.rounding <= ceiling
    ]
    if len(close) < 2 or not best.settled:
        return [best]

    # The first may be the start's own, so it stands for any others on the same curve.
    first, *later = close
    later.sort(key=lambda each: each.point.residual)
    curves = distinct_curves(problem, [first, *later])

    def preference(curve: tuple[Minimum, float]) -> float:
        """Of aliases, which fit equally well, take the start's or the smoothest."""
        minimum, roughness = curve
        if not minimum.point.ties(best.point):
            return np.inf
        if problem.has_every_start and minimum is minima[0]:
            return 0
        return roughness

    return [minimum for minimum, _ in sorted(curves, key=preference)]


def distinct_curves(
    problem: SearchProblem, minima: list[Minimum]
) -> list[tuple[Minimum, float]]:
    """Keep the first of the minima on each curve, with that curve's roughness."""
    sample = problem.sample(ROUGHNESS_ROWS)
    moved = [column + ROUGHNESS_NUDGE * np.ptp(column) for column in sample.data]
    nudged = sample._replace(data=moved)

    curves: list[tuple[Minimum, float]] = []
    for minimum in minima:
        roughness = curve_roughness(minimum.point, sample, nudged)
        is_repeat = any(
            minimum.point.ties(other.point)
            and abs(roughness - known) <= SAME_ROUGHNESS_SHARE * known
            for other, known in curves
        )
        if not is_repeat:
            curves.append((minimum, roughness))
    return curves


def curve_roughness(
    point: Point, sample: SearchProblem, nudged: SearchProblem
) -> float:
    """Measure how much the residuals change when the rows move a little.

    Aliases agree at the rows but not between them, so this tells them apart.
    """
    before = next(sample.tables(point.values[None]))[0]
    after = next(nudged.tables(point.values[None]))[0]
    to_residuals = np.append(point.multipliers[: sample.model.n_free], -1)
    changes = np.nan_to_num((after - before) @ to_residuals)
    roughness: float = np.hypot.reduce(changes)
    return roughness


def arranged_as_requested(problem: SearchProblem, best: Minimum) -> Minimum:
    """Try each change of sign, and each exchange of two values.

    Some give the same curve, as for a width or two rates. Then the values follow the
    starts, or else are positive and ascend.
    """
    count = len(problem.start)
    ascending = np.arange(1, count + 1)
    wanted = np.where(np.isnan(problem.start), ascending, problem.start)

    for j, k in combinations_with_replacement(range(count), 2):
        values = problem.clipped(rearranged_values(best.point.values, j, k))
        ceiling = best.rival_ceiling + REARRANGED_ERRORS * best.error
        if Point(problem, values).residual < ceiling:
            other = problem.descend(problem, values)
            best = preferred_arrangement(best, other, wanted)
    return best


def rearranged_values(values: Array, j: int, k: int) -> Array:
    """Exchange values j and k or, if they are the same one, change its sign."""
    rearranged = values.copy()
    if j == k:
        rearranged[k] = -values[k]
    else:
        rearranged[j] = values[k]
        rearranged[k] = values[j]
    return rearranged


def preferred_arrangement(best: Minimum, other: Minimum, wanted: Array) -> Minimum:
    """Take the lower minimum or, in a tie, the one that is more like `wanted`."""
    if other.settled and other.point.ties(best.point):
        return max(best, other, key=lambda each: each.point.values.dot(wanted))
    return lowest_minimum([best, other])
