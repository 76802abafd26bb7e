"""A table of fits: by group, along a window, or along a window within each group.

The kernels of `groups` and `rolling` make the fits that they can. The rest are made one by one.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from lsqsym.algebra.evaluate import Array
from lsqsym.errors import LsqError
from lsqsym.fitting.borrowing.lagged_table import LaggedTable
from lsqsym.fitting.borrowing.means import means_by_group, with_mean_columns
from lsqsym.fitting.inference.distributions import critical_value
from lsqsym.fitting.levels_and_knots import with_levels_and_knots
from lsqsym.fitting.needs import INTERVALS, refuse_clashes
from lsqsym.fitting.problem import Problem
from lsqsym.fitting.rows import Rows
from lsqsym.fitting.tabulating.batches import NOT_FULL, OK, Batch
from lsqsym.fitting.tabulating.columns import DIGITS, NOTES, Fits, table_of
from lsqsym.fitting.tabulating.groups import solve_groups
from lsqsym.fitting.tabulating.keys import Indices, grouped
from lsqsym.fitting.tabulating.one_by_one import fit_each
from lsqsym.fitting.tabulating.rolling import solve_rolling
from lsqsym.forking import require_polars
from lsqsym.runtime.active_set import MOST_BOUNDED_DIGITS

_LONGEST_WINDOW = 1 << 60  # No data fills it, and it is safe in 64-bit arithmetic.

_Span = Callable[[int], Indices | None]  # From a fit's place in the table, the places of its rows.


def tabulate(problem: Problem, by: Sequence[str], window: int | None) -> pl.DataFrame:
    require_polars("A table of fits")
    spec, model = problem.spec, problem.model
    if spec.level:
        refuse_clashes([INTERVALS, *problem.methods])
    if window is not None:
        fewest = 1 if spec.ridge else len(model.terms) - len(model.constraints) + len(spec.searched)
        fewest = math.ceil(fewest / (len(model.equations) or 1))  # A row counts once in each equation.
        if not isinstance(window, Integral) or window < fewest:
            raise LsqError(f"The window is a whole number of rows, at least {fewest} for this model, not {window}.")
        window = min(int(window), _LONGEST_WINDOW)
    every_row = problem.read(by)
    rows = every_row.picked()
    # The levels are those of all the rows, so that the fits have the same columns. Each places its own knots.
    whole = with_levels_and_knots(problem, rows)
    problem = replace(problem, levels=whole.levels)
    if window is None:
        keys, fits, counts = _groups(problem, rows, _lacking_lags(problem, every_row))
        table = table_of(whole, keys, fits, counts)
        return table.sort(table.columns[: len(keys)], nulls_last=True)
    if not by:
        return table_of(whole, [], *_windows(problem, rows, window, None))

    # With the groups end to end, one run of windows serves all.
    keys, order, sizes = _keys_and_groups(rows)
    fits, counts = _windows(problem, rows if order is None else rows.take(order), window, sizes)
    group = np.repeat(np.arange(len(sizes)), sizes)
    table = table_of(whole, (key.gather(group) for key in keys), fits, counts)
    return table if order is None else table[np.argsort(order)]


def _keys_and_groups(rows: Rows) -> tuple[list[pl.Series], Indices | None, Indices]:
    keys, order, sizes = grouped(rows.columns.keys)
    return [key.alias(name) for key, name in zip(keys, rows.columns.keys, strict=True)], order, sizes


def _lacking_lags(problem: Problem, rows: Rows) -> Any:
    """Whether each picked row is left out for want of a lag. None for a model that has no lags."""
    if not isinstance(problem.table, LaggedTable):
        return None
    picked = rows.columns.picked
    return problem.table.lacks_lag if picked is None else problem.table.lacks_lag[picked]


def _groups(problem: Problem, rows: Rows, lacks_lag: Any) -> tuple[list[pl.Series], Fits, list[pl.Series]]:
    keys, order, sizes = _keys_and_groups(rows)
    ends = np.cumsum(sizes)
    starts = ends - sizes

    def span(group: int) -> Indices:
        return np.arange(starts[group], ends[group]) if order is None else order[starts[group] : ends[group]]

    def count(marked: Any) -> Indices:
        return _count(marked if order is None else marked[order], starts, ends)

    if problem.suits_kernels:
        columns, means = _means_of_groups(problem, rows, order, sizes)
        batch = solve_groups(*with_mean_columns(_without_bounds(problem), rows, columns), order, sizes)
        fits, counts = _completed(problem, rows, batch, span, means), batch.counts
    else:
        fits, counts = fit_each(problem, rows, map(span, range(len(sizes)))), count(_counting(rows))
    dropped = np.zeros_like(sizes) if rows.columns.kept is None else count(~rows.columns.kept)
    if lacks_lag is None:
        return keys, fits, [pl.Series("n", counts), pl.Series("dropped", dropped)]
    no_lag = count(lacks_lag)
    return keys, fits, [pl.Series("n", counts), pl.Series("dropped", dropped - no_lag), pl.Series("no_lag", no_lag)]


def _means_of_groups(
    problem: Problem, rows: Rows, order: Indices | None, sizes: Indices
) -> tuple[dict[str, Array], dict[str, Array]]:
    """The means for each complete row, and for each group."""
    if not problem.model.open_means:
        return {}, {}
    groups = np.repeat(np.arange(len(sizes)), sizes)
    if order is not None:
        groups = groups[np.argsort(order)]
    if rows.columns.kept is not None:
        groups = groups[rows.columns.kept]
    columns = means_by_group(problem.model, rows, groups)
    means = {name: np.full(len(sizes), np.nan) for name in columns}
    for name, column in columns.items():
        means[name][groups] = column
    return columns, means


def _windows(problem: Problem, rows: Rows, window: int, sizes: Indices | None) -> tuple[Fits, list[pl.Series]]:
    """One fit for each row. With the `sizes` of groups, a window is not full until it lies within one."""

    def rows_before() -> Indices:
        """For each row, how many come before it in its group."""
        places = np.arange(len(rows.variables[0]) + rows.columns.dropped)
        return places if sizes is None else places - np.repeat(np.cumsum(sizes) - sizes, sizes)

    def span(last: int) -> Indices:
        return np.arange(last + 1 - window, last + 1)

    def counts() -> Indices:
        lengths = np.minimum(rows_before() + 1, window)
        ends = np.arange(1, len(lengths) + 1)
        return _count(_counting(rows), ends - lengths, ends)

    # A row lies in many windows, each with its own means, so no one column can hold them.
    if not problem.suits_kernels or problem.model.open_means:
        spans = (span(last) if before + 1 >= window else None for last, before in enumerate(rows_before()))
        return fit_each(problem, rows, spans), [pl.Series("n", counts())]
    batch = solve_rolling(_without_bounds(problem), rows, window)
    if sizes is not None:
        batch.status[rows_before() + 1 < window] = NOT_FULL
    return _completed(problem, rows, batch, span, {}), [pl.Series("n", batch.counts if sizes is None else counts())]


def _without_bounds(problem: Problem) -> Problem:
    return replace(problem, model=problem.model.replace(bounds=())) if problem.model.bounds else problem


def _completed(problem: Problem, rows: Rows, batch: Batch, span: _Span, means: Mapping[str, Array]) -> Fits:
    """The kernels' fits, with any intervals. One that breaks a bound is made again, and so is one that needs a note."""
    model, level = problem.model, problem.spec.level
    fits = batch.fits()
    for name, values in means.items():
        fits[name, ""] = pl.Series(np.where(batch.status == OK, values, np.nan), nan_to_null=True)
    if not (level or model.bounds):
        return fits
    if level:
        fits |= _intervals(problem, batch, fits, level)
    is_unsettled = (batch.status != OK) & (batch.status != NOT_FULL)
    if model.bounds:
        bounds = np.array(model.bounds, float)
        is_unsettled |= (bounds[:, :-1] @ batch.coefficients < bounds[:, -1:]).any(axis=0)
        fits[DIGITS] = fits[DIGITS].clip(upper_bound=MOST_BOUNDED_DIGITS)
    fits[NOTES] = pl.Series(dtype=pl.String).extend_constant(None, len(is_unsettled))
    if len(places := np.flatnonzero(is_unsettled)):
        for key, column in fit_each(problem, rows, map(span, places.tolist())).items():
            fits[key] = fits[key].scatter(places, column)
    return fits


def _intervals(problem: Problem, batch: Batch, fits: Fits, level: float) -> Fits:
    counts, each_count = np.unique(batch.counts, return_inverse=True)
    freedom = np.full(len(counts), np.inf) if problem.absolute else counts - batch.job.design.free
    reaches = np.array([critical_value(level, each) for each in freedom.tolist()], float)
    reach = pl.Series(reaches[each_count], nan_to_null=True)
    intervals = {}
    for name in problem.model.coefficients:
        half_width = reach * fits[name, "_se"]
        intervals[name, "_lower"] = fits[name, ""] - half_width
        intervals[name, "_upper"] = fits[name, ""] + half_width
    return intervals


def _counting(rows: Rows) -> Any:
    """Whether each row as given is complete and has weight."""
    counting = np.ones(len(rows.variables[0]), bool) if rows.columns.kept is None else rows.columns.kept.copy()
    if rows.weights is not None:
        counting[np.flatnonzero(counting)] = rows.weights > 0
    return counting


def _count(marked: Any, starts: Indices, ends: Indices) -> Indices:
    before = np.concatenate([[0], np.cumsum(marked)])
    return np.asarray(before[ends] - before[starts], np.int64)
