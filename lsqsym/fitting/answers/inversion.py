"""Solves a fitted equation for one variable. Its interval reaches to where the band around the curve crosses."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from lsqsym.algebra.curve import derivative_of
from lsqsym.algebra.evaluate import Array, Values, evaluate
from lsqsym.algebra.inverse import ROOT, Inverse, inverse_of
from lsqsym.fitting.answers.roots import NEIGHBOURING, bracketed, polynomial_roots
from lsqsym.fitting.inference.statistics import Statistics

Places = NDArray[np.intp]
Noise = Callable[[Values], Any]  # The standard deviation of a measured left side.

AT_AN_END = 1e-9  # A value within this share of the data's range from an end may be past it only by rounding.
_GRID = 257  # Points at which every row's gap is taken.
_FINE_GRID = 32_769  # Points at which a few rows' are, to find where the curve turns.
_TURNING_ROWS = 8  # Those few, where the curve differs from row to row.
_FLAT = 1e-14  # A rise of this share of the gap is only rounding.
_CONTINUOUS = 1e-3  # If more than this share of a bracket's rise is left at its root, it holds a pole or a jump.
_MOST_CROSSINGS = 64  # With so many changes of sign, a row plainly has several solutions.
_ZERO_SHARE = 1e-15  # Of the root. It is as near as a search gets to a domain that ends at zero.
_OVERSHOOT = 1.1  # The first step goes a little past a straight band's crossing, to bracket it at once.
_EVEN_STOPS = 65  # About as many as the sampled rows. Between few rows, a band may leave a reading and come back.
_FURTHEST = 1e12  # Times the first estimate of an interval's reach. A band that has not crossed by then never will.


class Roots(NamedTuple):
    values: Array  # NaN unless there is just one.
    counts: Places


@dataclass(frozen=True)
class Equation:
    """curve = left side, for some rows in which every other variable is known."""

    fit: Statistics
    unknown: str
    known: dict[str, Array]
    count: int

    def rows(self, places: Any) -> "Equation":
        if isinstance(places, slice):
            return self
        return replace(self, known={name: each[places] for name, each in self.known.items()}, count=len(places))

    def at(self, values: Any) -> Values:
        return {**self.known, self.unknown: values}

    def gap(self, values: Any) -> Array:
        point = self.at(values)
        return self.fit.curve.at(point) - evaluate(self.fit.model.left, point)

    def slope(self, values: Any) -> Array:
        point = self.at(values)
        left = evaluate(derivative_of(self.fit.model.left, self.unknown), point)
        return self.fit.curve.derivative(point, self.unknown) - left


@np.errstate(all="ignore")
def roots_of(equation: Equation) -> Roots:
    """Those in the data's range, or else those that the curve reaches by going on as it was at either end."""
    fit = equation.fit
    count = equation.count
    low, high = fit.ranges[equation.unknown]
    unknown = sp.Symbol(equation.unknown)
    is_piecewise = fit.curve.cells and fit.curve.cells.selector.has(unknown)
    inverse = None if is_piecewise else inverse_of(fit.curve.formula - fit.model.left, unknown)
    places, roots = _by_formula(equation, inverse) if inverse else _by_scanning(equation, low, high)
    inside = (roots >= low) & (roots <= high)
    counts = np.bincount(places[inside], minlength=count)
    values = np.full(count, np.nan)
    values[places[inside]] = roots[inside]
    if (beyond := counts[places] == 0).any():
        places, roots = places[beyond], roots[beyond]
        for end, outward in (low, -1), (high, 1):
            on_this_side = outward * (roots - end) > 0
            nearest = np.full(count, np.inf)
            np.minimum.at(nearest, places[on_this_side], outward * roots[on_this_side])
            near = np.abs(outward * nearest - end) <= AT_AN_END * (high - low)  # Rounding decides the gap's sign.
            closing = outward * np.sign(equation.gap(end)) * np.sign(equation.slope(end)) < 0
            reached = np.isfinite(nearest) & (closing | near)
            values[reached] = outward * nearest[reached]
            counts = counts + reached
    return Roots(np.where(counts == 1, values, np.nan), counts)


def undoing(fit: Statistics, variable: str, points: Values, fitted: sp.Symbol) -> sp.Expr | None:
    """A variable of the left side from that side's value, if one formula gives its solution at all these points."""
    inverse = inverse_of(fitted - fit.model.left, sp.Symbol(variable))
    if inverse is None:
        return None
    wanted = roots_of(Equation(fit, variable, dict(points), max(map(len, points.values()), default=1))).values
    for branch in inverse.branches:
        if not branch.polynomial:
            formula = branch.guarded.xreplace(inverse.known)
            found = evaluate(formula, {**points, fitted.name: fit.curve.at(points)})
            if np.isfinite(wanted).any() and (np.isclose(found, wanted, 1e-6, 0) | np.isnan(wanted)).all():
                return formula
    return None


def _by_formula(equation: Equation, inverse: Inverse) -> tuple[Places, Array]:
    given = equation.fit.curve.with_numbers(equation.at(0.0))
    known = {symbol.name: evaluate(meaning, given) for symbol, meaning in inverse.known.items()}
    found = []
    for branch in inverse.branches:
        numbers = [np.broadcast_to(evaluate(each, known), equation.count) for each in branch.polynomial]
        for root in polynomial_roots(numbers) if numbers else [np.nan]:
            found.append(np.broadcast_to(evaluate(branch.guarded, known | {ROOT.name: root}), equation.count))
    roots = np.sort(found, axis=0) if len(found) > 2 else np.array(found)
    real = np.isfinite(roots)
    real[1:] &= roots[1:] != roots[:-1]
    return np.nonzero(real)[1], roots[real]


def _by_scanning(equation: Equation, low: float, high: float) -> tuple[Places, Array]:
    margin = 1e-10 * (high - low)
    grid = np.union1d(_grid(low, high, _GRID), [low - margin, *_turning_points(equation, low, high), high + margin])
    places, a, b = map(np.concatenate, zip(*_brackets(equation, grid), strict=True))
    crossing = equation.rows(places)
    fa, fb = crossing.gap(a), crossing.gap(b)
    size = np.nan_to_num(np.abs(fb - fa), posinf=1)
    roots, left_over = bracketed(lambda at, some: crossing.rows(some).gap(at) / size[some], a, b, fa / size, fb / size)
    continuous = np.abs(left_over) < _CONTINUOUS
    return places[continuous], roots[continuous]


@lru_cache(maxsize=4)  # Each block of rows asks for the same two.
def _grid(low: float, high: float, count: int) -> Array:
    return np.union1d(np.linspace(low, high, count), np.geomspace(low, high, count) if low > 0 else [])


def _turning_points(equation: Equation, low: float, high: float) -> Array:
    """Of a few rows' curves. Between two of them, a row has one solution at most."""
    differ = set(equation.known) & set(equation.fit.model.inputs)
    usable = np.flatnonzero(np.isfinite([np.zeros(equation.count), *equation.known.values()]).all(axis=0))
    n_rows = _TURNING_ROWS if differ else 1
    rows = equation.rows(usable[:: len(usable) // n_rows + 1])
    fine = _grid(low, high, _FINE_GRID)
    gaps = rows.gap(fine[:, None])
    rises = np.diff(gaps, axis=0)
    signs = np.sign(rises) * (np.abs(rises) > _FLAT * np.abs(gaps[1:]))
    turns = (signs[1:] != signs[:-1]) & np.isfinite(gaps[1:-1])
    return np.asarray(fine[1:-1][turns.any(axis=1)])


def _brackets(equation: Equation, grid: Array) -> Iterator[tuple[Places, Array, Array]]:
    """The rows and the ends of the changes of sign, a stretch at a time, until a row plainly has several solutions."""
    counts = np.zeros(equation.count, int)
    for stretch in (grid[start : start + 2 * _GRID + 1] for start in range(0, len(grid) - 1, 2 * _GRID)):
        point = equation.at(stretch[:, None])
        right = equation.fit.curve.at(point)
        left = evaluate(equation.fit.model.left, point)
        shape = len(stretch), equation.count
        above = np.broadcast_to(right > left, shape)
        below = np.broadcast_to(right <= left, shape)  # Outside the model's domain, neither holds.
        changes = ((above[1:] & below[:-1]) | (below[1:] & above[:-1])) & (counts < _MOST_CROSSINGS)
        cells, places = np.divmod(np.flatnonzero(changes), equation.count)
        counts += np.bincount(places, minlength=equation.count)
        yield places, stretch[cells], stretch[cells + 1]


@np.errstate(all="ignore")
def bounds_of(equation: Equation, roots: Array, noise: Noise, reach: float) -> tuple[Array, Array]:
    """On either side of each root, the nearest value at which the gap is `reach` standard errors."""
    fit = equation.fit
    on_right = equation.unknown in fit.model.inputs

    def half_width(rows: Equation, values: Array) -> Array:
        point = rows.at(values)
        return reach * fit.standard_error_at(point, rows.count, noise(point))

    at_root = half_width(equation, roots)
    low, high = fit.ranges[equation.unknown]
    longest = (high - low or np.inf) + np.abs(roots - roots.clip(low, high))
    first = np.fmin(at_root / np.abs(equation.slope(roots)), longest / 4)
    first = np.fmax(first, NEIGHBOURING * np.abs(roots) + 1e-300)
    places = np.flatnonzero(np.isfinite(roots) & (at_root > 0))
    open_rows = equation.rows(places)
    widths = at_root[places]

    def excess(values: Array, some: Any) -> Array:
        rows = open_rows.rows(some)
        ratio = np.abs(rows.gap(values)) / (half_width(rows, values) if on_right else widths[some])
        return np.where(np.isnan(ratio), np.inf, ratio - 1)  # An interval ends where the model's domain does.

    lower = np.where(at_root == 0, roots, np.nan)
    upper = lower.copy()
    # The band is narrowest among the rows, so no step may leap over them.
    stops = np.union1d(np.linspace(low, high, _EVEN_STOPS), fit.points.get(equation.unknown, ()))
    for bounds, side in (lower, -1), (upper, 1):
        bounds[places] = _first_crossing(excess, roots[places], first[places], side, stops)
        bounds[np.abs(bounds) < _ZERO_SHARE * np.abs(roots)] = 0
    return lower, upper


def _first_crossing(excess: Callable[[Array, Any], Array], start: Array, step: Array, side: int, stops: Array) -> Array:
    """Where `excess`, which is -1 at the start, first turns positive along steps that double, or end at a stop."""
    ahead = np.append(np.sort(side * stops), np.inf)

    def towards(wanted: Array, here: Array) -> Array:
        next_stop = ahead[ahead.searchsorted(side * here, "right")]
        return np.asarray(side * np.minimum(side * wanted, next_stop))

    inner = start.copy()
    at_inner = np.full(len(start), -1.0)
    outer = towards(start + _OVERSHOOT * side * step, start)
    at_outer = excess(outer, slice(None))
    while len(short := np.flatnonzero((at_outer <= 0) & (np.abs(outer - start) < _FURTHEST * step))):
        inner[short] = outer[short]
        at_inner[short] = at_outer[short]
        # After a stop just beside the start, doubling would take many steps to get back to the estimate.
        distance = np.maximum(2 * np.abs(outer[short] - start[short]), _OVERSHOOT * step[short])
        outer[short] = towards(start[short] + side * distance, outer[short])
        at_outer[short] = excess(outer[short], short)
    if (at_outer > 0).all():
        return bracketed(excess, inner, outer, at_inner, at_outer)[0]
    found = np.full(len(start), side * np.inf)
    crossed = np.flatnonzero(at_outer > 0)
    ends = (each[crossed] for each in (inner, outer, at_inner, at_outer))
    found[crossed] = bracketed(lambda at, some: excess(at, crossed[some]), *ends)[0]
    return found
