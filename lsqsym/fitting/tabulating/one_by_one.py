"""The columns of a table of fits, from one ordinary fit after another."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import polars as pl

from lsqsym.errors import LsqError
from lsqsym.fitting.fit import solve_rows
from lsqsym.fitting.levels_and_knots import with_levels_and_knots
from lsqsym.fitting.problem import Problem
from lsqsym.fitting.result import fraction_text
from lsqsym.fitting.rows import BadRowError, Rows
from lsqsym.fitting.tabulating.batches import NOT_FULL, STATUSES
from lsqsym.fitting.tabulating.columns import NOTES, STATISTICS, STATUS, Fits, Key, keys_of
from lsqsym.fitting.tabulating.keys import Indices
from lsqsym.runtime.rows import FitError

_RECORDS_AT_ONCE = 1000  # A record is many times the size of its row in the table.
_TEXTS = "_exact", "status", "notes"


def fit_each(problem: Problem, rows: Rows, spans: Iterable[Indices | None]) -> Fits:
    """A span has the places of one fit's rows. None is a window that is not full."""
    records = (_record(problem, rows, span) for span in spans)
    keys = keys_of(with_levels_and_knots(problem, rows))
    columns = {key: pl.Series([], dtype=pl.String if key[1] in _TEXTS else pl.Float64) for key in keys}
    while some := [*islice(records, _RECORDS_AT_ONCE)]:
        for key, column in columns.items():
            column.append(pl.Series([record.get(key) for record in some], dtype=column.dtype))
    return columns


def _record(problem: Problem, all_rows: Rows, span: Indices | None) -> dict[Key, Any]:
    if span is None:
        return {STATUS: STATUSES[NOT_FULL]}
    rows = all_rows.take(span)
    try:
        fit = solve_rows(with_levels_and_knots(problem, rows), rows)
    except BadRowError:
        raise
    except LsqError as error:
        status = error.status if isinstance(error, FitError) and error.status != "bad input" else "failed"
        return {STATUS: status, NOTES: str(error)}
    knots = (f"The spline of {name} breaks at {', '.join(map(repr, each))}." for name, each in fit.knots.items())
    notes = [*fit.search_notes, *knots]
    if fit.binding:
        notes.append(f"These bounds bind, so the errors are only a guide: {', '.join(fit.binding)}.")
    record: dict[Key, Any] = {STATUS: "ok", NOTES: " ".join(notes) or None}
    record |= {key: getattr(fit, key[1]) for key in STATISTICS}
    record |= {(name, ""): value for name, value in fit.means.items()}
    record |= {(name, "_exact"): fraction_text(value) for name, value in (fit.exact or {}).items()}
    for name in (*fit.names, *fit.formulas):
        record[name, ""], record[name, "_se"] = fit.estimate(name)
        if problem.spec.level and (bounds := fit.bounds(name)):
            record[name, "_lower"], record[name, "_upper"] = bounds
    return record
