"""A table of fits: by group, along a window, or along a window within each group.

The kernels of `groups` and `rolling` serve a plain spec. Any other goes through one ordinary fit after another.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from lsqsym.errors import LsqError
from lsqsym.fitting.fit import solve_rows
from lsqsym.fitting.levels_and_knots import with_levels_and_knots
from lsqsym.fitting.needs import INTERVALS, refuse_clashes
from lsqsym.fitting.problem import Problem
from lsqsym.fitting.result import fraction_text
from lsqsym.fitting.rows import BadRowError, Rows
from lsqsym.fitting.tabulating.groups import solve_groups
from lsqsym.fitting.tabulating.keys import Indices, grouped
from lsqsym.fitting.tabulating.rolling import solve_rolling
from lsqsym.forking import require_polars
from lsqsym.naming import Names
from lsqsym.runtime.rows import FitError

# A column: the name of a quantity and an ending, or no name and a word for the whole fit.
Key = tuple[str, str]

_STATISTICS = ("", "s_r"), ("", "r2"), ("", "digits")
_STATUS, _NOTES = ("", "status"), ("", "notes")
_NOT_FULL = "window not full"
_RECORDS_AT_ONCE = 1000  # A record is many times the size of its row in the table.
_LONGEST_WINDOW = 1 << 60  # No data fills it, and it is safe in 64-bit arithmetic.


def tabulate(problem: Problem, by: Sequence[str], window: int | None) -> pl.DataFrame:
    require_polars("A table of fits")
    spec, model = problem.spec, problem.model
    if spec.level:
        refuse_clashes([INTERVALS, *problem.methods])
    if window is not None:
        fewest = 1 if spec.ridge else len(model.terms) - len(model.constraints) + len(spec.searched)
        if not isinstance(window, Integral) or window < fewest:
            raise LsqError(f"The window is a whole number of rows, at least {fewest} for this model, not {window}.")
        window = min(int(window), _LONGEST_WINDOW)
    rows = problem.read(by).picked()
    # The levels are those of all the rows, so that the fits have the same columns. Each places its own knots.
    problem = replace(problem, levels=with_levels_and_knots(problem, rows).levels)
    if window is None:
        return solve_groups(problem, rows) if problem.is_plain else _groups(problem, rows)
    return _windows(problem, rows, window) if by or not problem.is_plain else solve_rolling(problem, rows, window)


def _groups(problem: Problem, rows: Rows) -> pl.DataFrame:
    keys, rows, _, sizes = _in_groups(rows)
    ends = np.cumsum(sizes)
    numbers, verdicts = _fit_each(problem, rows, map(np.arange, ends - sizes, ends))
    counts = _count(_counting(rows), ends - sizes, ends)
    dropped = sizes * 0 if rows.columns.kept is None else _count(~rows.columns.kept, ends - sizes, ends)
    table = _table([*keys, *numbers, pl.Series("n", counts), pl.Series("dropped", dropped), *verdicts])
    return table.sort(table.columns[: len(keys)], nulls_last=True)


def _windows(problem: Problem, rows: Rows, window: int) -> pl.DataFrame:
    """One row for each row of the data, in its order."""
    keys, rows, order, sizes = _in_groups(rows)
    group = np.repeat(np.arange(len(sizes)), sizes)
    ends = np.arange(1, len(group) + 1)
    starts = np.maximum(ends - window, (np.cumsum(sizes) - sizes)[group])
    full = ends - starts == window
    if problem.is_plain:
        # With the groups end to end, one run serves all. A window that spans two of them is thrown away.
        *numbers, _, status = solve_rolling(problem, rows, window).get_columns()
        unfilled = np.flatnonzero(~full)
        numbers, verdicts = [each.scatter(unfilled, None) for each in numbers], [status.scatter(unfilled, _NOT_FULL)]
    else:
        spans = (np.arange(end - window, end) if filled else None for end, filled in zip(ends, full, strict=True))
        numbers, verdicts = _fit_each(problem, rows, spans)
    named = [key.gather(group) for key in keys]
    table = _table([*named, *numbers, pl.Series("n", _count(_counting(rows), starts, ends)), *verdicts])
    return table if order is None else table[np.argsort(order)]


def _in_groups(rows: Rows) -> tuple[list[pl.Series], Rows, Indices | None, Indices]:
    """As `grouped`, with the rows in that order. Without keys, they are all one group."""
    if not rows.columns.keys:
        return [], rows, None, np.array([len(rows.variables[0]) + rows.columns.dropped])
    keys, order, sizes = grouped(rows.columns.keys)
    named = [key.alias(name) for key, name in zip(keys, rows.columns.keys, strict=True)]
    return named, rows if order is None else rows.take(order), order, sizes


def _counting(rows: Rows) -> Any:
    """Whether each row as given is complete and has weight."""
    counting = np.ones(len(rows.variables[0]), bool) if rows.columns.kept is None else rows.columns.kept.copy()
    if rows.weights is not None:
        counting[np.flatnonzero(counting)] = rows.weights > 0
    return counting


def _count(marked: Any, starts: Indices, ends: Indices) -> Indices:
    before = np.concatenate([[0], np.cumsum(marked)])
    return np.asarray(before[ends] - before[starts], np.int64)


def _fit_each(problem: Problem, rows: Rows, spans: Iterable[Indices | None]) -> tuple[list[pl.Series], list[pl.Series]]:
    """The columns of numbers, and those of status and notes. None is a window that is not full."""
    records = ({_STATUS: _NOT_FULL} if span is None else _record(problem, rows.take(span)) for span in spans)
    keys, texts = [*_layout(with_levels_and_knots(problem, rows)), _STATUS, _NOTES], ("_exact", "status", "notes")
    columns = [pl.Series("".join(key), [], pl.String if key[1] in texts else pl.Float64) for key in keys]
    while some := [*islice(records, _RECORDS_AT_ONCE)]:
        for key, column in zip(keys, columns, strict=True):
            column.append(pl.Series([record.get(key) for record in some], dtype=column.dtype))
    return columns[:-2], columns[-2:]


def _layout(problem: Problem) -> list[Key]:
    spec = problem.spec
    quantities = [*problem.parameters, *problem.formulas]
    layout = [(name, ending) for ending in ("", "_se") for name in quantities]
    if spec.level:
        layout += [(name, ending) for name in quantities for ending in ("_lower", "_upper")]
    if spec.exact:
        layout += [(name, "_exact") for name in problem.model.coefficients]
    return [*layout, *_STATISTICS]


def _record(problem: Problem, rows: Rows) -> dict[Key, Any]:
    try:
        fit = solve_rows(with_levels_and_knots(problem, rows), rows)
    except BadRowError:
        raise
    except LsqError as error:
        status = error.status if isinstance(error, FitError) and error.status != "bad input" else "failed"
        return {_STATUS: status, _NOTES: str(error)}
    knots = (f"The spline of {name} breaks at {', '.join(map(repr, each))}." for name, each in fit.knots.items())
    record: dict[Key, Any] = {_STATUS: "ok", _NOTES: " ".join([*fit.search_notes, *knots]) or None}
    record |= {key: getattr(fit, key[1]) for key in _STATISTICS}
    record |= {(name, "_exact"): fraction_text(value) for name, value in (fit.exact or {}).items()}
    for name in (*fit.names, *fit.formulas):
        record[name, ""], record[name, "_se"] = fit.estimate(name)
        if problem.spec.level and (bounds := fit.bounds(name)):
            record[name, "_lower"], record[name, "_upper"] = bounds
    return record


def _table(columns: Iterable[pl.Series]) -> pl.DataFrame:
    names = Names()
    return pl.DataFrame([column.alias(names.new(column.name)) for column in columns])
