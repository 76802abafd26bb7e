"""The straight line with the least orthogonal distance, out of all lines.

The best intercept for a slope b has a closed form, so the distance S is a function of b alone. It can have several
minima. But with any multipliers λ that cancel the intercept, Cauchy and Schwarz give, for every b at once,

    S(b) ≥ (Σ λ·(y − b·x))² / Σ λ²·(σy² + b²·σx²).

With the weighted residuals of one slope for λ, the two sides touch at that slope. So each slope that is tried rules
out an interval around it, and the search ends when no slope is left.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import sympy as sp

from lsqsym.algebra.curve import derivative_of
from lsqsym.algebra.evaluate import Array
from lsqsym.model import Model
from lsqsym.model.markers import BSpline, Level
from lsqsym.runtime.iteration import converged
from lsqsym.runtime.model import EPSILON
from lsqsym.runtime.rows import FitError

_TIED = 1e-11  # Distances that differ by this share are equal, as far as their rounding lets one tell.
_MOST_TRIALS = 5000  # Only a distance that is level to 6 digits over most directions needs more.
_STRIDE = 1.9  # Near a minimum, a trial rules out the slopes up to half of the way back to it.
_ROUNDINGS = 8  # In a residual and its sums.
_NO_SLOPE = "Lines of all directions lie equally near to these points, so they determine no slope."


class Limit(NamedTuple):
    """on_shift·shift + on_slope·slope ≥ least."""

    on_shift: float
    on_slope: float
    least: float


class Lines(NamedTuple):
    """The lines that a model can make. Any slope is paired with a shift, which moves the line up and down."""

    intercept: tuple[float, float, float]  # Its constant part, and its parts for each unit of slope and of shift.
    penalised: list[tuple[float, float, float]]  # The same for each coefficient under a ridge.
    limits: list[Limit]


@lru_cache(maxsize=64)
def lines_of(model: Model) -> Lines | None:
    """None unless the model is a straight line in its only input, with a slope to be fitted."""
    if len(model.inputs) != 1 or model.searched or model.right.has(Level, BSpline):
        return None
    x = sp.Symbol(model.inputs[0])
    parts = [*model.terms, model.offset]
    if model.left.has(x) or not all(part.is_polynomial(x) for part in parts):
        return None
    *slopes, known_slope = (sp.expand(derivative_of(part, x.name)) for part in parts)
    if any(each.has(x) for each in (*slopes, known_slope)) or not any(slopes) or len(slopes) > 2:
        return None

    # One coefficient is set by the slope, and any other is the shift.
    slope, shift = sp.Dummy(), sp.Dummy()
    sloping = next(k for k, each in enumerate(slopes) if each)
    coefficients = [shift] * len(slopes)
    coefficients[sloping] = (slope - known_slope - shift * (sum(slopes) - slopes[sloping])) / slopes[sloping]

    def in_parts(multipliers: list[sp.Expr], constant: sp.Expr) -> tuple[float, float, float]:
        total = sp.Add(constant, *map(sp.Mul, multipliers, coefficients))
        return float(total.subs({slope: 0, shift: 0})), float(total.diff(slope)), float(total.diff(shift))

    limits = []
    opposites = ([-each for each in row] for row in model.constraints)
    for *multipliers, least in (*model.bounds, *model.constraints, *opposites):
        excess, on_slope, on_shift = in_parts(multipliers, -least)
        limits.append(Limit(on_shift, on_slope, -excess))
    units = sp.eye(len(slopes)).tolist()
    penalised = [in_parts(unit, sp.S.Zero) for unit, counts in zip(units, model.penalised, strict=True) if counts]
    *heights, known_height = (part.subs(x, 0) for part in parts)
    return Lines(in_parts(heights, known_height), penalised, limits)


class Trial(NamedTuple):
    """The best line of one slope."""

    slope: float
    distance: float
    pulls: Array  # Each row's weighted residual, λ.
    moment: float  # Σ λ·x, about the point on which the line turns.
    x_spread: float  # Σ λ²·σx²
    y_spread: float  # Σ λ²·σy²
    curvature: float  # Σ w·x² about that point, which is half of the distance's second derivative in a close fit.
    rounding: float  # Of the residuals, as a weighted norm.

    @property
    def downhill(self) -> float:
        """Minus half of the distance's derivative."""
        return self.moment + self.slope * self.x_spread

    def ruled_out(self, target: float) -> tuple[float, float]:
        """The slopes around this one whose distance is surely above the target."""
        # The bound is (height − b·moment)² / (y_spread + b²·x_spread), so it meets the target at a quadratic's roots.
        height = self.distance + self.slope * self.moment
        leading = self.moment**2 - target * self.x_spread
        constant = height**2 - target * self.y_spread
        # In this form the discriminant is a sum, in which nothing cancels.
        slack = (self.distance - target) * self.x_spread * self.y_spread
        root = math.sqrt(target * (self.distance * self.downhill**2 + slack))
        larger = np.float64(height * self.moment + math.copysign(root, height * self.moment))
        below, above = sorted([float(larger / leading), float(constant / larger)])
        if leading >= 0:  # The bound stays above the target all the way to the vertical, on one side.
            below, above = (-math.inf, below) if self.moment > 0 else (above, math.inf)
        rounding = _ROUNDINGS * math.ulp(self.slope)
        return min(self.slope - rounding, below), max(self.slope + rounding, above)


@dataclass(frozen=True)
class Scatter:
    """Rows whose residuals are y − slope·x − shift·z, with variances of y_variances + slope²·x_variances."""

    y: Array
    x: Array
    z: Array
    y_variances: Array
    x_variances: Array
    limits: list[Limit]
    unit: float  # The model's slope for a slope of 1 here. It keeps the squares of slopes in range.

    @classmethod
    def of(cls, lines: Lines, x: Array, y: Array, x_bars: Array, y_variances: Array, ridge: float | None) -> "Scatter":
        """A ridge adds a row for each coefficient that it pulls to zero."""
        height = float(np.ptp(y)) or 1.0
        width = float(np.ptp(x)) or 1.0
        unit = math.ldexp(1, math.frexp(height / width)[1])  # A power of two rounds nothing.
        # Even without error bars y has been rounded, so a level line has a finite distance.
        y_variances = np.maximum(y_variances, (EPSILON * height) ** 2)
        constant, per_slope, per_shift = lines.intercept
        z = np.full(len(x), per_shift)
        columns = [y - constant, (x + per_slope) * unit, z, y_variances, np.square(x_bars * unit)]
        if ridge:
            for constant, per_slope, per_shift in lines.penalised:
                columns = [*map(np.append, columns, (-constant, per_slope * unit, per_shift, 1 / ridge, 0.0))]
        y, x, z, y_variances, x_variances = columns
        limits = [each._replace(on_slope=each.on_slope * unit) for each in lines.limits]
        return cls(y, x, z, y_variances, x_variances, limits, unit)

    @cached_property
    def _shared_z(self) -> Array | float:
        """One number, which is quicker, unless a ridge has added rows that differ."""
        return self.z if np.ptp(self.z) else float(self.z[0])

    def at(self, slope: float) -> Trial:
        weights = 1 / (self.y_variances + slope * slope * self.x_variances)
        y, x = self._about_pivot(slope, weights)
        residuals = y - slope * x
        pulls = weights * residuals
        curvature = float((weights * x) @ x)
        distance = float(pulls @ residuals)
        rounding = _ROUNDINGS * EPSILON * (math.sqrt(distance) + abs(slope) * math.sqrt(curvature))
        squares = np.square(pulls)
        spreads = float(squares @ self.x_variances), float(squares @ self.y_variances)
        return Trial(slope, distance, pulls, float(pulls @ x), *spreads, curvature, rounding)

    def _about_pivot(self, slope: float, weights: Array) -> tuple[Array, Array]:
        """y and x, less the best shift's part. That is the weighted mean, unless a limit holds the shift."""
        z = self._shared_z
        weighted = weights * z
        masses = weighted * z
        if not (mass := masses.sum()):
            return self.y, self.x
        heaviest = masses.argmax()

        def centred(values: Array) -> tuple[Array, float]:
            # The heaviest row comes out first, since its weight would magnify the rounding of a mean.
            origin = values[heaviest] / self.z[heaviest]
            values = values - origin * z
            mean = weighted @ values / mass
            values -= mean * z
            return values, origin + mean

        y, y_mean = centred(self.y)
        x, x_mean = centred(self.x)
        shift = y_mean - slope * x_mean
        for on_shift, on_slope, least in self.limits:
            if on_shift and on_shift * shift + on_slope * slope < least:
                shift = (least - on_slope * slope) / on_shift
                y = self.y - least / on_shift * self.z
                x = self.x - on_slope / on_shift * self.z
        return y, x

    def allowed_slopes(self) -> tuple[float, float]:
        """Those for which some shift keeps all the limits."""
        floors = [each for each in self.limits if each.on_shift > 0]
        ceilings = [each for each in self.limits if each.on_shift < 0]
        of_slope = [(each.on_slope, each.least) for each in self.limits if not each.on_shift]
        for floor in floors:
            for ceiling in ceilings:
                on_slope = ceiling.on_shift * floor.on_slope - floor.on_shift * ceiling.on_slope
                least = ceiling.on_shift * floor.least - floor.on_shift * ceiling.least
                of_slope.append((-on_slope, -least))
        low = max((least / on_slope for on_slope, least in of_slope if on_slope > 0), default=-math.inf)
        high = min((least / on_slope for on_slope, least in of_slope if on_slope < 0), default=math.inf)
        return low, high

    def vertical_slope(self) -> float:
        """Beside a slope this steep, all of y is lost in rounding."""
        narrowest = self.x_variances.min(where=self.x_variances > 0, initial=math.inf)
        height = np.ptp(self.y) + math.sqrt(self.y_variances.max())
        return float(height / math.sqrt(narrowest) / EPSILON) or math.inf


@np.errstate(all="ignore")
def lowest_line(scatter: Scatter) -> tuple[float, Array]:
    """Its slope, and each row's weighted residual."""
    vertical = scatter.vertical_slope()
    low, high = scatter.allowed_slopes()
    low, high = max(low, -vertical), min(high, vertical)

    level = scatter.at(min(max(0.0, low), high))
    if level.curvature:
        start = level.slope + level.moment / level.curvature
    elif level.distance and math.isfinite(vertical):
        start = max(low, high, key=abs)  # Every row has the same x, so a steeper line is nearer.
    else:
        raise FitError(_NO_SLOPE, status="dependent terms")
    best = _nearest_minimum(scatter, scatter.at(min(max(start, low), high)), low, high)
    best = _lowest_of_all(scatter, best, low, high)
    for slope in low, high:
        is_vertical = abs(slope) == vertical < math.inf
        if is_vertical and scatter.at(slope).distance <= best.distance * (1 + _TIED):
            cause = "The line that lies nearest to these points is vertical, so it has no slope."
            raise FitError(f"{cause} Swap the two variables, or bound the slope.", status="vertical line")
    return best.slope * scatter.unit, best.pulls


def _lowest_of_all(scatter: Scatter, best: Trial, low: float, high: float) -> Trial:
    trial, open_slopes = best, [(low, high)]
    for _ in range(_MOST_TRIALS):
        if math.sqrt(best.distance) <= best.rounding:
            return best
        below, above = trial.ruled_out(best.distance * (1 - _TIED))
        pieces = (((start, min(end, below)), (max(start, above), end)) for start, end in open_slopes)
        open_slopes = [(start, end) for pair in pieces for start, end in pair if start < end]
        if not open_slopes:
            return best
        trial = scatter.at(_next_slope(best.slope, *open_slopes[0]))
        if trial.distance < best.distance:
            best = trial = min(trial, _nearest_minimum(scatter, trial, low, high), key=lambda each: each.distance)
    raise FitError(_NO_SLOPE, status="dependent terms")


def _next_slope(best: float, start: float, end: float) -> float:
    """Inside an open interval, and no further from its near end than will probably rule that out."""
    middle = start / 2 + end / 2
    if best <= start:
        return min(best + _STRIDE * (start - best), middle)
    return max(best + _STRIDE * (end - best), middle) if best >= end else middle


def _nearest_minimum(scatter: Scatter, start: Trial, low: float, high: float) -> Trial:
    """By the secant method on the derivative, with steps that are shortened until they go downhill."""

    def advance(state: tuple[Trial, float]) -> tuple[tuple[Trial, float], float, float]:
        here, curvature = state
        if abs(here.downhill) <= here.rounding * math.sqrt(here.curvature):
            return state, 0.0, 0.0
        highest = (math.sqrt(here.distance) + here.rounding) ** 2
        there = scatter.at(min(max(here.slope + here.downhill / curvature, low), high))
        while there.distance > highest:
            there = scatter.at(here.slope + (there.slope - here.slope) / 4)
        step = there.slope - here.slope
        secant = (here.downhill - there.downhill) / step if step else 0.0
        return (there, secant if secant > 0 else curvature / 4), abs(step), _ROUNDINGS * EPSILON * abs(here.slope)

    if not start.curvature:  # Every row has the same x.
        return start
    (end, _), _ = converged(advance, (start, start.curvature), "The search for the line's slope")
    return end
