"""How far apart in time the rows are, for AR(1) errors."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lsqsym.algebra.evaluate import Array, evaluate
from lsqsym.algebra.polynomials import powers_of
from lsqsym.errors import LsqError
from lsqsym.fitting.problem import Problem
from lsqsym.fitting.rows import Rows
from lsqsym.fitting.serial.correlations import EvenSteps, Steps, UnevenSteps
from lsqsym.model import quoted, to_text

_ROW_ORDER = "the order of the rows"
# A gap may miss a whole number of steps by this much: February is a tenth shorter than January.
_SLACK = 0.11
# The step is itself an estimate, whose error adds up over a long gap.
_SLACK_PER_STEP = 0.01
# A column of plain numbers is taken for the time if more than this share of its gaps are whole steps.
_SHARE_ON_GRID = 0.9
# With fewer distinct values, a column that repeats from level to level is more likely a dose than a time.
_FEWEST_PANEL_TIMES = 11
# Samples of these sizes spare sorting a long column.
_SAMPLED_GAPS = 1000
_SAMPLED_TIMES = 1 << 15
# A grid with more places than this for each row is only the rounding of measurements.
_MOST_PLACES_PER_ROW = 20


class _Clock(NamedTuple):
    name: str
    times: Array
    is_sure: bool  # Dates are, and so is a column that was named.


def steps_of(problem: Problem, rows: Rows) -> Steps:
    """By a clock that runs one way, or else by the order of the rows, unless a clock shows that to be wrong."""
    disordered = []
    for clock in _clocks(problem, rows):
        times = clock.times[rows.counted]
        if not (clock.is_sure or _may_be_on_a_grid(times)):
            continue
        gaps = np.diff(times) if times[-1] > times[0] else -np.diff(times)
        if gaps.min() > 0:
            whole, share_on_grid = _on_grid(gaps)
            if share_on_grid == 1:
                return EvenSteps(whole, clock.name)
            if clock.is_sure or share_on_grid > _SHARE_ON_GRID:
                typical = float(np.median(gaps))
                return UnevenSteps(gaps / typical, clock.name, typical)
        elif clock.is_sure or _looks_like_time(times, has_levels=bool(problem.model.categories)):
            disordered.append(clock.name)
    if disordered:
        raise LsqError(
            f"AR(1) errors need one row for each time, in order. Sort the rows by {disordered[0]}, or fit each series "
            "with --by. If that is not the time, give --errors ar1:COLUMN, or ar1:rows for the order of the rows."
        )
    kept = rows.columns.kept
    places = np.arange(len(rows.variables[0])) if kept is None else np.flatnonzero(kept)
    return EvenSteps(np.diff(places[rows.counted]).astype(float), _ROW_ORDER)


def _clocks(problem: Problem, rows: Rows) -> Iterator[_Clock]:
    """What may be the time, with the likeliest first."""
    model = problem.model
    if named := problem.spec.error_column:
        if rows.times is not None:
            yield _Clock(quoted(named), rows.times, is_sure=True)
        return
    values = dict(zip(model.variables, rows.variables, strict=True))
    if dated := [name for name in model.inputs if name in rows.columns.time_axes]:
        yield from (_Clock(quoted(name), values[name], is_sure=True) for name in dated)
        return
    yield from (_Clock(quoted(name), values[name], is_sure=False) for name in model.numeric_inputs)
    sums = (factor for term in model.terms for factor in powers_of(term)[1] if factor.is_Add)
    for factor in sums:  # Such as year + month/12.
        if factor.is_polynomial() and {each.name for each in factor.free_symbols} <= values.keys():
            yield _Clock(to_text(factor), evaluate(factor, values), is_sure=False)


def _on_grid(gaps: Array) -> tuple[Array, float]:
    """Each gap as a whole number of steps, and the share of the gaps that are near enough to that."""
    if np.ptp(gaps) <= _SLACK * gaps.min():  # The usual case, which needs no more passes over a long column.
        return np.ones(len(gaps)), 1.0
    sample = np.sort(gaps[:: len(gaps) // _SAMPLED_GAPS + 1])
    lower_quartile = sample[(len(sample) - 1) // 4]
    step = sample[np.abs(sample - lower_quartile) <= _SLACK * lower_quartile].mean()
    lengths = gaps / step
    whole = np.rint(lengths).clip(1)
    is_near = np.abs(lengths - whole) <= _SLACK + _SLACK_PER_STEP * whole
    return whole, np.count_nonzero(is_near) / len(gaps)


def _looks_like_time(values: Array, *, has_levels: bool) -> bool:
    """Whether values that are out of order are a shuffled series, or a series for each level."""
    distinct = np.unique(values)
    is_panel = has_levels and len(distinct) >= _FEWEST_PANEL_TIMES
    if len(distinct) < len(values) and not is_panel:
        return False
    _, share_on_grid = _on_grid(np.diff(distinct))
    return share_on_grid > _SHARE_ON_GRID


def _may_be_on_a_grid(times: Array) -> bool:
    """Spares sorting a long column of measurements, among which some always lie very close."""
    gaps = np.diff(np.unique(times[:: len(times) // _SAMPLED_TIMES + 1]))
    return bool(len(gaps) and gaps.sum() / gaps.min() < _MOST_PLACES_PER_ROW * len(times))
