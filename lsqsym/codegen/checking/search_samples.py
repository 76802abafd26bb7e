"""The made-up sample for a search: rows near the curve of some planted parameters."""

from collections.abc import Iterator

import numpy as np
import sympy as sp

from lsqsym.algebra.evaluate import evaluate
from lsqsym.codegen.checking.samples import SPARE_ROWS, TINY, Rows, Sample, design_of, sample_rows
from lsqsym.codegen.search.design import unconstrained
from lsqsym.codegen.search.request import Search
from lsqsym.codegen.targets import Array
from lsqsym.model import Model
from lsqsym.model.functions import power

_ROWS_PER_UNKNOWN = 8  # Enough to show the shape of a peak or a wave.
_NOISE = 1e-5  # Beside terms of size 1, so that the planted minimum is plainly the lowest.
_STRETCHES = (1, 30, 1 / 30, 1000)  # Of the inputs' spread, until it suits the planted parameters.

# The planted values are not round, so that no start or scan hits one by chance.
_OFF_SHARE = 0.0317
_OFF_START = 1.0137
_BLIND_RANGE = 3  # With no start or range, a value lies between zero and this.

_TABLE = np.outer(np.geomspace(1e-6, 1e6, 121), [1, -1]).reshape(-1, 1)  # Ten to a decade, of each sign.
_NEWTON_STEPS = 8  # From the table, enough to come well within the noise.
_DIFFERENCE = 1e-6  # As a part of the value, for Newton's slope.


def search_samples(model: Model, search: Search) -> Iterator[Sample]:
    """Made-up rows may say nothing about a parameter. The code is then right to refuse them, so there are spares."""
    draws = _draws(model, search)
    yield Sample("noisy sample", next(draws), spares=draws)


def _draws(model: Model, search: Search) -> Iterator[Rows]:
    """The first is not stretched, so it is always inside the model's domain."""
    random = np.random.default_rng(1)
    count = _ROWS_PER_UNKNOWN * (len(model.terms) + len(search.names)) + SPARE_ROWS
    known = _with_values(unconstrained(model), _planted(search))
    drawn = sample_rows(known, count)
    for stretch in _STRETCHES:
        rows = drawn | {name: drawn[name] + (stretch - 1) * (drawn[name] - drawn[name].min()) for name in known.inputs}
        terms = design_of(known, rows)[:, :-1]
        if np.isfinite(terms).all():
            coefficients = random.uniform(1, 2, len(known.terms)) / (np.abs(terms).max(axis=0) + TINY)
            yield _with_response(known, rows, terms @ coefficients + _NOISE * random.normal(size=count))


def _planted(search: Search) -> dict[str, float]:
    """Values well inside the ranges, or near the starts. Each has its own share of a range, so that none are equal."""
    shares = np.linspace(0.2, 0.8, len(search.names) + 2)[1:-1] - _OFF_SHARE
    planted = {}
    for name, wanted, share in zip(search.names, search.wanted, shares, strict=True):
        if isinstance(wanted, tuple):
            low, high = _closed(*wanted)
            planted[name] = low + (high - low) * share
        else:
            planted[name] = _OFF_START * (wanted or _BLIND_RANGE * share)
    return planted


def _closed(low: float, high: float) -> tuple[float, float]:
    """The part of a range to plant a value in. An open one gets the part nearest to the blind range."""
    if high == np.inf:
        low = max(low, 0)
        return low, low + max(low, _BLIND_RANGE)
    if low == -np.inf and high > 0:
        return 0, min(high, _BLIND_RANGE)
    if low == -np.inf:
        return high - max(-high, _BLIND_RANGE), high
    return low, high


def _with_values(model: Model, values: dict[str, float]) -> Model:
    """The linear model that these values of the searched parameters give."""
    numbers = {sp.Symbol(name): sp.Rational(repr(float(value))) for name, value in values.items()}

    def filled(node: sp.Basic) -> sp.Basic:
        if node in numbers or node.free_symbols.isdisjoint(numbers):
            return numbers.get(node, node)
        parts = [*map(filled, node.args)]
        if isinstance(node, sp.Function | sp.Min | sp.Max) and not all(part.is_number for part in parts):
            return node.func(*parts, evaluate=False)
        return power(*parts) if node.is_Pow else node.func(*parts)

    constants = tuple(name for name in model.constants if name not in values)
    terms = tuple(map(filled, model.terms))
    return model.replace(terms=terms, offset=filled(model.offset), constants=constants, undecided=None)


def _with_response(model: Model, rows: Rows, wanted: Array) -> Rows:
    """Move a variable of the left side to where the response is as wanted, by a table and then Newton's method."""
    # Best is one that the right side lacks.
    name = max(model.variables, key=lambda each: (each not in model.inputs, model.left.has(sp.Symbol(each))))

    def miss(values: Array) -> Array:
        return np.asarray(evaluate(model.response, rows | {name: values}) - wanted)

    nearest = np.nan_to_num(np.abs(miss(_TABLE)), nan=np.inf).argmin(axis=0)
    values = _TABLE[nearest, 0]
    with np.errstate(all="ignore"):
        for _ in range(_NEWTON_STEPS):
            missed = miss(values)
            change = miss(values * (1 + _DIFFERENCE)) - missed
            moved = values * (1 - _DIFFERENCE * missed / change)
            values = np.where(np.abs(miss(moved)) < np.abs(missed), moved, values)
    return rows | {name: values}
