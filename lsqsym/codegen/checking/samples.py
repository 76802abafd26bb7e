"""The rows that generated code is checked on: some of the user's, or made-up ones inside the model's domain."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations
from math import prod
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from lsqsym.algebra import numeric
from lsqsym.algebra.evaluate import evaluate
from lsqsym.errors import LsqError
from lsqsym.model import Model
from lsqsym.model.expansion import ordinary
from lsqsym.model.markers import Level, breaks_of

Rows = dict[str, NDArray[np.float64]]

TINY = 1e-300  # Keeps a divisor from being zero.
SPARE_ROWS = 21  # So that even the smallest model has residuals to speak of.

_CONSTANT = 1.3  # For a symbolic constant. Unlike 0 or 1, it shows wherever it is left out.
# Tried in turn, for terms that have a value, or differ from each other, only on some of them.
_RANGES = [(-1, 1), (0.5, 4), (1, 100), (-100, -1), (1e3, 1e4), (1e-3, 1e-2), (1e5, 1e7)]
_WELL_CONDITIONED = 1e4  # Good enough to stop looking for a better range.
_DRAWN_PER_ROW = 30  # Most of a draw may fall outside the domain.
_LARGEST_TERM = 1e100  # Its square, and any sum of those, is far from overflow.
_OVERHANG = 0.02  # How far rows reach past a spline's piece, as a part of its width.
_BISECTIONS = 50  # From a quarter of a decade, enough for all of a double's digits.
_FAR = 1e6  # A step over which only a straight line keeps its slope.


@dataclass(frozen=True)
class Sample:
    name: str
    rows: Rows
    weights: NDArray[np.float64] | None = None
    repeats: int = 1  # Copies of the rows have the same fit, and take the code's path for long inputs.
    spares: Iterable[Rows] = ()  # Tried in turn, if the code refuses the rows.

    @property
    def count(self) -> int:
        shape = np.broadcast_shapes(*map(np.shape, self.rows.values()))
        return prod(shape) * self.repeats


def some_of(data: Sample, most: int | None) -> Sample:
    """The user's data itself if it is short enough, or else a random part of it."""
    if most is None or data.count <= most:
        return data
    chosen = np.sort(np.random.default_rng(0).choice(data.count, most, replace=False))
    return Sample(f"a sample of {data.name}", rows_at(data.rows, chosen))


def rows_at(rows: Rows, chosen: NDArray[Any]) -> Rows:
    """A constant is one number for all the rows, and stays so."""
    return {name: column[chosen] if column.ndim else column for name, column in rows.items()}


def as_held(rows: Rows, real: type[np.floating]) -> Rows:
    """The values that code in this type sees."""
    with np.errstate(over="ignore"):
        return {name: column.astype(real).astype(float) for name, column in rows.items()}


def short_count(model: Model) -> int:
    return 2 * len(model.terms) + SPARE_ROWS


def sample_weights(random: np.random.Generator, count: int) -> NDArray[np.float64]:
    return random.uniform(0.5, 2, count)


def design_of(model: Model, rows: Rows) -> NDArray[np.float64]:
    """The terms and then the response, in doubles, a row for each row of data."""
    count = len(rows[model.variables[0]])
    columns = (evaluate(part, rows) for part in (*ordinary(model).terms, model.response))
    return np.column_stack([np.broadcast_to(column, count) for column in columns])


def condition(terms: NDArray[np.float64]) -> float:
    if not terms.size:
        return 1.0
    largest = np.abs(terms).max(axis=0)
    return float(np.linalg.cond(terms / largest)) if largest.all() else np.inf


def sample_rows(model: Model, count: int, seed: int = 0) -> Rows:
    """The best conditioned of a few draws, with only rows on which every term is finite."""
    found: list[tuple[float, Rows]] = []
    random = np.random.default_rng(seed)
    for draw in _draws(model, random, _DRAWN_PER_ROW * count):
        rows = {name: draw(name) for name in model.variables} | {name: np.array(_CONSTANT) for name in model.constants}
        _spread_over_cells(model, rows, random)
        design = design_of(model, rows)
        usable = np.flatnonzero((np.abs(design) < _LARGEST_TERM).all(axis=1))[:count]
        if len(usable) == count:
            conditioning = condition(design[usable, :-1])
            found.append((conditioning, rows_at(rows, usable)))
            if conditioning < _WELL_CONDITIONED:
                break
    if not found:
        raise LsqError("No made-up rows fall inside this model's domain. Give real ones with --check-on DATA.")
    return min(found, key=lambda each: each[0])[1]


def _spread_over_cells(model: Model, rows: Rows, random: np.random.Generator) -> None:
    """Give each level, and each piece of each spline, its turn. A few rows lie just beyond the ends."""
    count = len(rows[model.variables[0]])

    def in_turn(size: int) -> NDArray[np.int64]:
        return random.permuted(np.tile(np.arange(size), (count // size + 1, 1)), axis=1).ravel()[:count]

    markers = sp.Tuple(*model.terms).atoms(Level)
    for name in model.categories:
        rows[name] = in_turn(1 + max(int(each.args[1]) for each in markers if each.args[0].name == name)).astype(float)
    sharing: dict[str, list[sp.Expr]] = {}
    for family in model.splines:
        for name in [name for name in model.variables if family.has(sp.Symbol(name))][:1]:
            sharing.setdefault(name, []).append(family)
    for name, families in sharing.items():
        for k, family in enumerate(families):
            breaks = np.array(breaks_of(family), float)
            own = slice(k, None, len(families))
            pieces = in_turn(len(breaks) - 1)
            wanted = breaks[pieces] + np.diff(breaks)[pieces] * random.uniform(-_OVERHANG, 1 + _OVERHANG, count)
            rows[name][own] = _solved(family.args[0], name, rows, wanted.repeat(len(families))[:count])[own]


def _solved(argument: sp.Expr, name: str, rows: Rows, wanted: NDArray[np.float64]) -> NDArray[np.float64]:
    """Values of one variable at which a spline's argument is as wanted, by bisection. NaN where none is found."""
    if argument.is_Symbol:
        return wanted

    def side(values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(np.sign(evaluate(argument, rows | {name: values}) - wanted))

    sizes = np.geomspace(1e-15, 1e20, 141)
    trials = np.append(sizes[::-1], -sizes)
    sides = side(trials[:, None])
    crossed = sides[:-1] * sides[1:] <= 0
    first, second = trials[crossed.argmax(axis=0)], trials[crossed.argmax(axis=0) + 1]
    for _ in range(_BISECTIONS):
        middle = (first + second) / 2
        is_short = side(middle) == side(first)
        first, second = np.where(is_short, middle, first), np.where(is_short, second, middle)
    return np.where(crossed.any(axis=0), first, np.nan)


def _draws(model: Model, random: np.random.Generator, count: int) -> Iterator[Callable[[str], NDArray[np.float64]]]:
    places = _places_of_interest(model)

    def near_places(name: str, low: float, high: float) -> NDArray[np.float64]:
        if name not in places:
            return random.uniform(low, high, count)
        centre, width = np.array(places[name])[random.integers(len(places[name]), size=count)].T
        return np.asarray(centre + width * random.uniform(-3, 3, count))

    for low, high in _RANGES:
        if places:
            yield lambda name, low=low, high=high: near_places(name, low, high)  # type: ignore[misc]
        yield lambda _, low=low, high=high: random.uniform(low, high, count)  # type: ignore[misc]


def _places_of_interest(model: Model) -> dict[str, list[tuple[float, float]]]:
    """Where, and over what width, something happens: 100 for max(x - 100, 0), and a day for sin(2*pi*t/86400)."""
    places: dict[str, set[tuple[float, float]]] = {}
    parts = sp.Tuple(*model.terms, model.response).xreplace({sp.Symbol(name): _CONSTANT for name in model.constants})
    for node in parts.atoms(sp.Function, sp.Pow, sp.Rel, sp.Min, sp.Max):
        compared = isinstance(node, sp.Rel | sp.Min | sp.Max)
        for inner in [left - right for left, right in combinations(node.args, 2)] if compared else node.args:
            if isinstance(inner, sp.Expr) and len(inner.free_symbols) == 1 and not inner.is_Symbol:
                (symbol,) = inner.free_symbols
                at = numeric(inner, [symbol])([0.0, _FAR, 2 * _FAR])
                slope = (at[1] - at[0]) / _FAR if np.isfinite(at).all() else 0
                if slope and np.isclose(at[2] - at[0], 2 * _FAR * slope):
                    places.setdefault(symbol.name, set()).add((-at[0] / slope, 1 / abs(slope)))
    for node in parts.atoms(sp.exp):  # Beside peaks that lie elsewhere, exp(-x^2) is one at zero.
        for power in node.atoms(sp.Pow):
            if power.base.is_Symbol and power.base.name in places:
                places[power.base.name].add((0.0, 1.0))
    return {name: sorted(found) for name, found in places.items()}
