"""Which minimum is the answer, and which are its rivals."""

from __future__ import annotations

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.search.minimum import Minimum, lowest_minimum
from lsqsym.runtime.search.problem import SearchProblem

# A sketch of a curve only has to tell it from others, so this many rows will do.
SKETCH_ROWS = 256
# To show its slopes, rows move by this share of their span. That is far above rounding,
# and far below a cycle of any but the very quickest waves.
SKETCH_NUDGE = 1e-6
# Minima that tie are one curve if their sketches agree to this share. Descents to one
# curve agree far better than that, and aliases hardly at all.
SAME_SKETCH_SHARE = 0.05


class Sketch:
    """A minimum's residuals in a sample, and their changes when its rows move a little.

    Aliases agree at the rows but not between them, so the changes tell them apart.
    """

    def __init__(self, sample: SearchProblem, minimum: Minimum) -> None:
        moved = [column + SKETCH_NUDGE * np.ptp(column) for column in sample.data]
        self.minimum = minimum
        self.residuals = self._residuals(sample)
        changes = self._residuals(sample._replace(data=moved)) - self.residuals
        self.changes = np.nan_to_num(changes)
        self.roughness: float = np.hypot.reduce(self.changes)

    def is_like(self, other: Sketch) -> bool:
        """Say whether the two minima are on one curve."""
        point = self.minimum.point
        rounding = point.rounding + other.minimum.point.rounding
        at_rows = np.hypot.reduce(self.residuals - other.residuals)
        between_rows = np.hypot.reduce(self.changes - other.changes)
        return bool(
            point.ties(other.minimum.point)
            and at_rows <= SAME_SKETCH_SHARE * point.residual + rounding
            and between_rows <= SAME_SKETCH_SHARE * self.roughness
        )

    def _residuals(self, rows: SearchProblem) -> Array:
        point = self.minimum.point
        table = next(rows.tables(point.values[None]))[0]
        residuals: Array = table @ np.append(point.multipliers[: rows.model.n_free], -1)
        return residuals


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

    def rank(curve: Sketch) -> float:
        """Of aliases, which fit equally well, take the start's or the smoothest."""
        if not curve.minimum.point.ties(best.point):
            return np.inf
        if problem.has_every_start and curve.minimum is minima[0]:
            return 0
        return curve.roughness

    return [curve.minimum for curve in sorted(curves, key=rank)]


def distinct_curves(problem: SearchProblem, minima: list[Minimum]) -> list[Sketch]:
    """Keep the first of the minima on each curve."""
    sample = problem.sample(SKETCH_ROWS)
    curves: list[Sketch] = []
    for minimum in minima:
        curve = Sketch(sample, minimum)
        if not any(curve.is_like(other) for other in curves):
            curves.append(curve)
    return curves
