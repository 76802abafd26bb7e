"""The least and the greatest value of a formula over the coefficients' confidence region.

In standardised coordinates the region is a ball. Its extremes are exact for any monotonic function of one coefficient,
and are Fieller's interval for a ratio.
"""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
import sympy as sp

from lsqsym.algebra.curve import derivative_of
from lsqsym.algebra.evaluate import Array, evaluate

_MOST_STEPS = 400
_LENGTHS = np.append(1e9, 2.0 ** np.arange(2, -56, -0.5))  # Tried together, along the steepest ascent.
_MOST_PAIRED = 8
_POLE = 1e10  # No bounded formula rises this many times faster than it has risen so far.


class Ball(NamedTuple):
    """The formula at centre + axes @ z, for each row z of length up to 1."""

    formula: sp.Expr
    names: list[str]
    centre: Array
    axes: Array

    def at(self, points: Array, formula: sp.Expr | None = None) -> Array:
        values = dict(zip(self.names, (self.centre + points @ self.axes.T).T, strict=True))
        return np.broadcast_to(evaluate(self.formula if formula is None else formula, values), points.shape[:-1])

    def gradient(self, point: Array) -> Array:
        return np.array([self.at(point, derivative_of(self.formula, name)) for name in self.names]) @ self.axes


@np.errstate(all="ignore")
def extremes(formula: sp.Expr, centre: Mapping[str, float], axes: Array) -> tuple[float, float]:
    """The region is centre + axes @ z, for z of length up to 1. Where the formula is undefined, it does not count."""
    formula = formula.xreplace({angle: _unwrapped(angle, centre) for angle in formula.atoms(sp.atan2)})
    names, middle, axes = [*centre], np.array([*centre.values()]), np.linalg.qr(axes.T).R.T
    ends = [_greatest(Ball(sign * formula, names, middle, axes)) for sign in (-1, 1)]
    return (-np.inf, np.inf) if None in ends else (0.0 - float(ends[0] or 0), float(ends[1] or 0))


def _unwrapped(angle: sp.Expr, centre: Mapping[str, float]) -> sp.Expr:
    """Measured from its estimate, so that it does not jump at ±π."""
    (y, x), turn = angle.args, float(evaluate(angle, centre))
    return turn + sp.atan2(y * np.cos(turn) - x * np.sin(turn), x * np.cos(turn) + y * np.sin(turn), evaluate=False)


def _greatest(ball: Ball) -> float | None:
    """None at a pole that runs off in both directions."""
    unit = np.eye(ball.axes.shape[1])
    pairs = [a + sign * b for a, b in combinations(unit[:_MOST_PAIRED], 2) for sign in (1, -1)]
    starts = _inside(np.array([*unit, *pairs]))
    middle = float(ball.at(0 * unit[0]))
    point, best = _best(ball, np.vstack([share * starts for share in (0, 1, -1, 0.5, -0.5)]))
    for _ in range(_MOST_STEPS):
        gradient = ball.gradient(point)
        uphill = gradient / np.hypot.reduce(np.abs(gradient))
        higher, value = _best(ball, _inside(point + np.outer(_LENGTHS, uphill)))
        if not value - best > 1e-15 * (best - middle):
            break
        point, best = higher, value
    rise, steepness = best - middle, np.hypot.reduce(np.abs(gradient))
    at_pole = rise == np.inf or (rise > 0 and np.isfinite(steepness) and steepness > _POLE * rise)
    if not at_pole:
        return 0.0 if abs(best) < 1e-7 * rise else best
    around = ball.at(_inside(point + 1e-9 * np.vstack([unit, -unit])))
    return None if np.nanmin(around) - middle < -1e-3 * (np.nanmax(around) - middle) else np.inf


def _best(ball: Ball, points: Array) -> tuple[Array, float]:
    values = ball.at(points)
    values = np.where(np.isnan(values), -np.inf, values)
    return points[values.argmax()], float(values.max())


def _inside(points: Array) -> Array:
    return np.asarray(points / np.maximum(np.linalg.norm(points, axis=-1, keepdims=True), 1))
