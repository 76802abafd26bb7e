"""How far apart in time the rows are, for AR(1) errors."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lsqsym.algebra.evaluate import Array, evaluate
from lsqsym.algebra.polynomials import powers_of
from lsqsym.errors import LsqError
from lsqsym.fitting.problem import Problem
from lsqsym.fitting.rows import Rows
from lsqsym.model import quoted, to_text

_SAMPLE = 1 << 15


class Steps(NamedTuple):
    lengths: Array  # From the row before, for each row of positive weight. The first is infinite.
    clock: str


class _Clock(NamedTuple):
    name: str
    times: Array
    is_sure: bool  # Dates are, and so is a column that was named.


def steps_of(problem: Problem, rows: Rows) -> Steps:
    """By a clock that runs one way, or else by the order of the rows, unless a clock shows that to be wrong."""
    doubtful = []
    for name, times, is_sure in _clocks(problem, rows):
        times = times[rows.counted]
        if len(times) < 3 or not (is_sure or _may_be_on_a_grid(times)):
            continue
        gaps = np.diff(times) * np.sign(times[-1] - times[0])
        is_ordered = bool((gaps > 0).all())
        gaps = gaps if is_ordered else np.diff(np.unique(times))
        gaps /= np.quantile(gaps[:: len(gaps) // 1000 + 1], 0.25, method="lower") if len(gaps) else 1
        gaps /= np.mean(gaps[gaps < 1.15]) if len(gaps) else 1  # Months differ in length.
        if is_sure or (len(gaps) > 1 and np.mean(np.abs(gaps - np.rint(gaps)) < 0.15) > 0.9):
            if is_ordered:
                return Steps(np.append(np.inf, np.maximum(np.rint(gaps), 1)), name)
            if is_sure or len(gaps) + 1 == len(times) or (problem.model.categories and len(gaps) >= 10):
                doubtful.append(name)
    if doubtful:
        raise LsqError(
            f"AR(1) errors need one row for each time, in order. Sort the rows by {doubtful[0]}, or fit each series "
            "with --by. If that is not the time, give --errors ar1:COLUMN, or ar1:rows for the order of the rows."
        )
    places = np.arange(len(rows.variables[0])) if rows.columns.kept is None else np.flatnonzero(rows.columns.kept)
    return Steps(np.append(np.inf, np.diff(places[rows.counted])), "the order of the rows")


def _clocks(problem: Problem, rows: Rows) -> Iterator[_Clock]:
    model, named = problem.model, problem.spec.error_column
    if named:
        if rows.times is not None:
            yield _Clock(quoted(named), rows.times, True)
        return
    values = dict(zip(model.variables, rows.variables, strict=True))
    dated = [name for name in model.inputs if name in rows.columns.time_axes]
    for name in dated or model.numeric_inputs:
        yield _Clock(quoted(name), values[name], bool(dated))
    if dated:
        return
    for factor in (factor for term in model.terms for factor in powers_of(term)[1] if factor.is_Add):
        if factor.is_polynomial() and {each.name for each in factor.free_symbols} <= values.keys():
            yield _Clock(to_text(factor), evaluate(factor, values), False)  # Such as year + month/12.


def _may_be_on_a_grid(times: Array) -> bool:
    """Spares sorting a long column of measurements, among which some always lie very close."""
    gaps = np.diff(np.unique(times[:: len(times) // _SAMPLE + 1]))
    return bool(len(gaps) and gaps.min() * 20 * len(times) > gaps.sum())
