"""Intervals from the profile of S_r, which is its least value while some quantity is held.

An interval holds the values at which the profile has risen by less than (t·s)². To hold a quantity, one more
observation says that it has the value in question. Whatever value that pull brings it to, the fit is on the profile.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from lsqsym.algebra.evaluate import Array, evaluator
from lsqsym.algebra.matrices import dense, lengths
from lsqsym.algebra.slopes import slope
from lsqsym.fitting.curves.descent import Descent, Position, Pull
from lsqsym.fitting.curves.root import Root
from lsqsym.runtime.model import EPSILON
from lsqsym.runtime.search.triangles import plain_triangle

# To fall short by a whole step would cost this many deviations, so the pull all but holds the quantity.
_PULL = 100
# It is slack enough to fall short by about this many roundings of the quantity.
_SHORTFALL_ROUNDINGS = 100
# A descent stops this many deviations from the profile. S_r is then off by the square of that.
_GOAL = 2e-3
# The last step to an end goes by the profile's slope, once it is shorter than this share of the way.
_LAST_STEP = 2e-3
# A step goes at most this many times as far from the estimate as the last, so that the other unknowns can follow.
_GROWTH = 3
# A step below this share of its distance is too short to have left the valley.
_SHORT_STEP = 0.05
# A nearer distance counts as this one, or no step from the estimate itself would ever be short.
_LEAST_DISTANCE = 1e-3
# On a logarithmic scale, a descent can follow a step of this ratio.
_LARGEST_RATIO = 30
_MOST_STEPS = 80
# An interval is unbounded if, this many standard errors away, as far again would close only this share of the gap.
_FAR = 100
_LEVEL_SHARE = 1e-2
# The quantity has met a bound or the edge of the model's domain if it follows less than this share of a step.
_STALLED_SHARE = 1e-3
# Where rounding moves the curve by more than this many deviations, it hides the shape of the profile.
_MOST_ROUNDING = 1e-4
# On data of more rows, a sample of this size is asked first whether the curve is as good as linear in its unknowns.
_LONG_ROWS = 2048
_SAMPLE_ROWS = 512
# It is, if over any interval its bend is below this share of its movement. The ends then move by about as much.
_LEAST_BEND = 0.01
# Among more levels, those that a quantity does not name know the shared unknowns well, and their S_r is a parabola.
_FEW_LEVELS = 12


class _Point(NamedTuple):
    """On the profile."""

    distance: float  # Of the quantity from its estimate, in standard errors.
    rise: float  # The root of the rise of S_r, in deviations. For a linear model it is the distance.
    slope: float  # Of the rise along the distance.
    values: Array

    def end_at(self, reach: float) -> float:
        """The distance at which the tangent here has risen so far."""
        return self.distance + (reach - self.rise) / self.slope if self.slope > 0 else math.inf


@dataclass(frozen=True, eq=False)
class Profile:
    descent: Descent
    values: Array  # At the minimum.
    deviation: float
    reach: float  # The rise at an interval's ends, which is t.

    @cached_property
    def _minimum(self) -> Position:
        return self.descent.at(self.values)

    def is_parabola(self, root: Any) -> bool:
        """Whether it is known to add nothing to the standard errors. `root` has a row for each unknown."""
        surface = self.descent.surface
        if surface.n > _LONG_ROWS and not surface.unknowns.own and self._is_straight(dense(root)):
            return True
        return not self.descent.rounding(self._minimum).max() < _MOST_ROUNDING * self.deviation

    def _is_straight(self, root: Array) -> bool:
        whole = self.descent.surface
        sample = whole.sample(_SAMPLE_ROWS)
        table = sample.table(self.values)
        rows = root[root.any(axis=1)]
        to_ends = (rows / lengths(rows)[:, None]) @ root.T * self.reach * self.deviation
        expected = self.reach * self.deviation * math.sqrt(sample.n / whole.n)
        for change in (*to_ends, *-to_ends):
            movement = sample.along(table, change)
            bend = table[-1] - sample.table(self.values + change)[-1] - movement
            size = np.linalg.norm(movement)
            # A sample that has missed a narrow feature moves too little to speak for it.
            if not (np.linalg.norm(bend) < _LEAST_BEND * size and size > expected / 2):
                return False
        return not (self.descent.limits.clipped(self.values + to_ends) != self.values + to_ends).any()

    def interval(self, formula: sp.Expr, error: float) -> tuple[float, float]:
        """Of a formula of the unknowns, whose standard error gives the scale. An end may be infinite."""
        profile = self._narrowed_to(formula)
        estimate, _ = _Quantity(formula, profile.descent).at(profile.values)
        low, high = (profile._end(formula, _Scale(estimate, unit)) for unit in (-error, error))
        return float(low), float(high)

    def _end(self, formula: sp.Expr, even: "_Scale") -> float:
        quantity = _Quantity(formula, self.descent)
        distance, is_reached = self._walk(quantity, even)
        if not is_reached and even.estimate:
            # A factor such as a in a*exp(k*year) is uncertain by powers of ten, which even steps cannot follow.
            by_ratios = _LogScale(even.estimate, even.unit)
            log_distance, is_reached = self._walk(quantity, by_ratios)
            if is_reached and math.isfinite(log_distance):
                return by_ratios.value_at(log_distance)
        return even.value_at(distance)

    def _walk(self, quantity: "_Quantity", scale: "_Scale") -> tuple[float, bool]:
        """The distance of an end, by Newton's method from the last point that is known to be inside.

        With it comes whether the walk got there. If not, the distance is only where the last tangent points.
        """
        inner = _Point(0.0, 0.0, 1.0, self.values)
        outer = math.inf  # The nearest distance that was found outside.
        aim = self.reach
        for _ in range(_MOST_STEPS):
            aim = min(aim, inner.distance + scale.longest_step)
            point = self._towards(quantity, scale, aim, inner)
            gap = self.reach - point.rise
            newton = point.end_at(self.reach)
            if abs(gap) < _LAST_STEP * self.reach and abs(newton - point.distance) < _LAST_STEP * point.distance:
                return newton, True
            if gap > 0 and point.distance > _FAR and abs(point.slope) * point.distance < _LEVEL_SHARE * gap:
                return math.inf, True

            step = aim - inner.distance
            is_short = step < _SHORT_STEP * max(aim, _LEAST_DISTANCE)
            if point.slope <= 0 < inner.slope and not is_short:
                # The profile may have turned. More often the step has leapt a pole, into another valley.
                aim = inner.distance + step / _GROWTH
                continue
            if gap > 0 and point.distance - inner.distance < _STALLED_SHARE * step:
                return max(point.distance, inner.distance), True
            if gap <= 0 and is_short and point.slope <= 0:
                break  # S_r has no cliffs, so the descent has lost the profile, as when another unknown runs away.

            if gap <= 0:
                outer = aim
            else:
                inner = point
                outer = math.inf if aim == outer else outer
            # A descent from afar may have stopped short of the profile. If the slope says so, try again from near.
            is_in_doubt = gap > 0 and newton > outer and outer - inner.distance < _SHORT_STEP * outer
            aim = outer if is_in_doubt else _next_aim(inner.distance, newton, outer)
        return inner.end_at(self.reach), False

    def _towards(self, quantity: "_Quantity", scale: "_Scale", aim: float, start: _Point) -> _Point:
        # What the pull falls short by gives the profile's slope, so the quantity's rounding must not hide that.
        rounding = quantity.rounding(start.values) / abs(scale.unit_at(start.distance))
        stiffness = 1 / math.hypot((aim - start.distance) / _PULL, math.sqrt(_SHORTFALL_ROUNDINGS * rounding))
        weight = stiffness * self.deviation / scale.unit_at(aim)

        def pull(values: Array) -> tuple[Array, Array]:
            value, gradient = quantity.at(values)
            return np.array([weight * (scale.value_at(aim) - value)]), weight * gradient[None]

        descent = replace(self.descent, pulls=(pull, *self.descent.pulls))
        end = descent.downhill(descent.at(start.values), _GOAL)
        missed = end.misses[0] / (stiffness * self.deviation)
        height = math.hypot(end.residual, *end.misses[1:])
        lowest = math.hypot(self._minimum.residual, *self._minimum.misses)
        rise = math.sqrt(max(height - lowest, 0)) * math.sqrt(height + lowest) / self.deviation
        # At a minimum, the profile pushes back as hard as the pull.
        return _Point(aim - missed, rise, stiffness**2 * missed / rise if rise else 0.0, end.values)

    def _narrowed_to(self, formula: sp.Expr) -> "Profile":
        """With only the levels that a formula names, so that an interval's cost does not grow with the others."""
        unknowns, limits = self.descent.unknowns, self.descent.limits
        places = (unknowns.place_of[symbol.name] for symbol in formula.free_symbols)
        chosen = sorted({int(unknowns.level_of[place]) for place in places if place < unknowns.first_shared})
        if len(unknowns.labels) <= _FEW_LEVELS or limits.has_relations or not chosen:
            return self
        kept = np.append(unknowns.table[chosen, : len(unknowns.own)], unknowns.table[0, len(unknowns.own) :])
        none = np.empty((0, len(kept) + 1))
        limits = limits._replace(low=limits.low[kept], high=limits.high[kept], equalities=none, bounds=none)
        descent = Descent(self.descent.surface.of_levels(chosen), limits, (self._other_levels(chosen, len(kept)),))
        return replace(self, descent=descent, values=self.values[kept])

    def _other_levels(self, chosen: list[int], width: int) -> Pull:
        """What they say of the shared unknowns."""
        others = np.delete(self._left_over, chosen, axis=0)
        triangle = plain_triangle(others.reshape(-1, others.shape[2]))[:-1]
        first = width - len(triangle)
        gradients = np.hstack([np.zeros((len(triangle), first)), triangle[:, :-1]])
        shared = self.values[self.descent.unknowns.first_shared :]
        return lambda values: (triangle[:, -1] - triangle[:, :-1] @ (values[first:] - shared), gradients)

    @cached_property
    def _left_over(self) -> Array:
        return Root.of(self.descent.unknowns, self._minimum.triangles, self.descent.movable(self._minimum)).left_over


def _next_aim(inner: float, newton: float, outer: float) -> float:
    furthest = min(_GROWTH * inner or math.inf, outer)
    return newton if inner < newton < furthest else min(furthest, (inner + outer) / 2)


@dataclass(frozen=True)
class _Scale:
    """The values of a quantity on one side of its estimate, by their distance in standard errors."""

    estimate: float
    unit: float  # The standard error, with the sign of that side.

    @property
    def longest_step(self) -> float:
        return math.inf

    def value_at(self, distance: float) -> float:
        return self.estimate + distance * self.unit

    def unit_at(self, distance: float) -> float:
        """The slope of `value_at`."""
        return self.unit


class _LogScale(_Scale):
    """Equal distances are equal ratios, so it never reaches zero."""

    @property
    def longest_step(self) -> float:
        return math.log(_LARGEST_RATIO) * abs(self.estimate / self.unit)

    def value_at(self, distance: float) -> float:
        return float(self.estimate * np.exp(distance * self.unit / self.estimate))

    def unit_at(self, distance: float) -> float:
        return self.value_at(distance) * (self.unit / self.estimate)


class _Quantity:
    def __init__(self, formula: sp.Expr, descent: Descent) -> None:
        self._names, self._evaluated = _with_slopes(formula)
        self._places = [descent.unknowns.place_of[name] for name in self._names]

    def at(self, values: Array) -> tuple[float, Array]:
        """Its value and its gradient."""
        value, *slopes = self._evaluated(dict(zip(self._names, values[self._places], strict=True)))
        gradient = np.zeros(len(values))
        gradient[self._places] = slopes
        return float(value), gradient

    def rounding(self, values: Array) -> float:
        """How far it moves when each unknown changes in its last place."""
        _, gradient = self.at(values)
        return float(EPSILON * np.abs(gradient) @ np.abs(values))


@lru_cache(maxsize=256)
def _with_slopes(formula: sp.Expr) -> tuple[list[str], Any]:
    symbols = sorted(formula.free_symbols, key=str)
    return [symbol.name for symbol in symbols], evaluator([formula, *(slope(formula, each) for each in symbols)])
