"""A file of new points, with the answers beside its own columns."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lsqsym.errors import LsqError
from lsqsym.fitting import Result
from lsqsym.fitting.answers.measurements import Measurement, UnknownNoiseError
from lsqsym.fitting.answers.predictions import Points
from lsqsym.fitting.answers.solutions import (
    MISSING,
    OUTSIDE,
    STATUSES,
    UNBOUNDED,
    interval_of,
    lacking_in,
    outside,
    points_lacking_one,
    solution_of,
)
from lsqsym.forking import require_polars
from lsqsym.lesson.document import Block, Prose, Table
from lsqsym.model import quoted, to_text
from lsqsym.naming import Names, find_name
from lsqsym.render.numbers import bound, number, percent
from lsqsym.tables import Table as Data

if TYPE_CHECKING:
    import polars as pl

_MOST_SHOWN = 1000
_MINUTES = len("2024-03-04T05:06")
_MARKS = dict(zip(STATUSES[1:], ("outside", "unbounded", "several", "none", "missing"), strict=True))


class Predictions(NamedTuple):
    table: "pl.DataFrame"
    own: list[str]  # The file's columns.
    shown: dict[str, str]  # The answers that a report shows, with their headings.
    caption: str
    notes: list[str]
    by_minute: bool  # Whether that is fine enough to show an answer that is a time.


class _Answers(NamedTuple):
    columns: dict[str, Any]
    codes: Any
    shown: dict[str, str]
    caption: str
    notes: list[str]


def predictions_of(fit: Result, new: Data, replicates: int | None = None, unknown: str | None = None) -> Predictions:
    """With every input, the left side and its variable. Otherwise, the input that is lacking, or the one named."""
    count = 1 if replicates is None else replicates
    if unknown or lacking_in(new, fit, fit.model.inputs):
        points, unknown = points_lacking_one(fit, new, unknown)
        answers = _solved(points, unknown, count)
    else:
        answers = _predicted(points := Points(fit, new), count)
        if fit.model.measured and find_name(fit.model.measured, new.names):
            gapped = [quoted(name) for name, column in points.values.items() if np.isnan(column).any()]
            answers.notes.extend(
                f"Some rows lack {name}. To find it in every row, give --solve {name}." for name in gapped
            )
    headers = {name: str(find_name(name, new.names)) for name in points.values}
    answers.notes.extend(
        f"The column {quoted(each)} is read as {quoted(name)}." for name, each in headers.items() if each != name
    )
    table = beside_own_columns(
        new,
        [name for name in points.values if name not in fit.levels],
        {**answers.columns, "status": STATUSES[answers.codes].tolist()},
    )
    notes = [*new.account.notes, *answers.notes]
    if beyond := int(np.count_nonzero(answers.codes == OUTSIDE)):
        notes.append(f"Outside the fitted range, where the model may not hold: {beyond:,} of {len(table):,} rows.")
    own = table.columns[: -len(answers.columns) - 1]
    shown = answers.shown | ({"status": "note"} if answers.codes.any() else {})
    return Predictions(
        table, own, shown, answers.caption, notes, all(axis.seconds >= 3600 for axis in fit.time_axes.values())
    )


def _solved(points: Points, unknown: str, replicates: int) -> _Answers:
    fit = points.fit
    names, caption, notes = [unknown], f"Solved for {quoted(unknown)}", []
    try:
        measurement = Measurement.of(points, "prediction", replicates=replicates)
        if not fit.ridge:
            reading = "a reading" if replicates == 1 else f"the mean of {replicates} readings"
            names += [f"{unknown}_lower", f"{unknown}_upper"]
            caption += f", with {percent(fit.level)} intervals that allow for the noise of {reading}"
    except UnknownNoiseError as error:
        measurement, notes = Measurement.of(points, "confidence"), [error.cause]
    solution = solution_of(points, unknown, measurement, None)
    shown = dict(zip(names, (unknown, "from", "to"), strict=False))
    notes += solution.troubles(unknown) if len(names) > 1 or solution.codes.max(initial=0) > UNBOUNDED else []
    return _Answers(dict(zip(names, solution, strict=False)), solution.codes, shown, f"{caption}.", notes)


def _predicted(points: Points, replicates: int) -> _Answers:
    fit, undone = points.fit, points.fit.model.undone
    columns, notes = {"fitted": points.fitted()}, []
    codes = np.where(points.missing, MISSING, OUTSIDE * outside(fit, points.values, points.count))
    measurements = {"confidence": Measurement.of(points, "confidence")}
    if not fit.ridge:
        columns["standard_error"] = points.standard_error()
        try:
            for kind in ("confidence", "prediction"):
                measurement = Measurement.of(points, kind, replicates=replicates)
                columns[f"{kind}_lower"], columns[f"{kind}_upper"] = interval_of(points, measurement, None)
                measurements[kind] = measurement
        except UnknownNoiseError as error:
            notes.append(error.cause)
    shown = {"fitted": "fitted", "standard_error": "std error"} if not undone else {undone: undone}
    for kind, measurement in measurements.items():
        prefix = (f"{undone}_confidence" if kind == "confidence" else undone) if undone else kind
        ends = f"{prefix}_lower", f"{prefix}_upper"
        shown |= zip(ends, ("curve from" if kind == "confidence" else "new from", "to"), strict=True)
        if undone:
            solution = solution_of(points, undone, measurement, None)
            columns |= zip((undone, *ends), solution, strict=True)
            codes, troubles = solution.codes, [*solution.troubles(undone)]
    caption = f"Values of {quoted(undone) if undone else to_text(fit.model.left)}"
    if not fit.ridge:
        caption += f", with {percent(fit.level)} intervals for the curve"
        caption += " and for a new measurement" * ("prediction" in measurements)
    shown = {name: heading for name, heading in shown.items() if name in columns}
    return _Answers(columns, codes, shown, f"{caption}.", [*notes, *troubles] if undone else notes)


def beside_own_columns(data: Data, read: Sequence[str], answers: Mapping[str, Any]) -> "pl.DataFrame":
    """The answers keep their names. An empty column that has one of those makes way, and any other is renamed."""
    require_polars("This table")
    import polars as pl

    own, names = data.frame(read).select(~(pl.selectors.nested() | pl.selectors.binary())), Names(answers)
    kept = [each for each in own if each.count() or not find_name(each.name, [*answers])]
    columns = [each.alias(names.new(f"{each.name} (input)" if each.name in answers else each.name)) for each in kept]
    columns += [pl.Series(name, values) for name, values in answers.items()]
    if len({*map(len, columns)}) > 1:
        raise LsqError("The data has changed since it was read. Try again, or use a copy.")
    return pl.DataFrame([*map(_written, columns)])


def _written(column: "pl.Series") -> "pl.Series":
    """Times as text, to the precision that they have."""
    import polars as pl

    if column.dtype.is_float():
        return column.fill_nan(None)
    if not isinstance(column.dtype, pl.Datetime):
        return column.dt.to_string() if column.dtype.is_temporal() else column
    whole_days = (column == column.dt.truncate("1d")).all()
    return column.dt.to_string("%Y-%m-%d" if whole_days else "%Y-%m-%dT%H:%M:%S%.f")


def prediction_blocks(predictions: Predictions) -> Iterator[Block]:
    table, own, shown = predictions.table, predictions.own, predictions.shown
    answers = [name for name in shown if table[name].dtype.is_float()]

    def cells(row: dict[str, Any]) -> Iterator[str]:
        # As many figures as tell the answer from its bounds.
        gaps = [abs(row[name] - row[answers[0]]) for name in answers[1:] if None not in (row[name], row[answers[0]])]
        error = row.get("standard_error") if "standard_error" in shown else min(gaps, default=None)
        for name in (*own, *shown):
            if name == "status":
                yield _MARKS.get(row[name], "")
            elif isinstance(row[name], float):
                yield number(row[name], 15) if name in own else bound(row[name], beside=error)
            else:
                yield (
                    ""
                    if row[name] is None
                    else str(row[name])[: _MINUTES if name in shown and predictions.by_minute else None]
                )

    yield Table(
        (*own, *shown.values()), tuple(tuple(cells(row)) for row in table.head(_MOST_SHOWN).iter_rows(named=True))
    )
    rest = f"There are {len(table) - _MOST_SHOWN:,} more rows: write them all with -o FILE.csv."
    for text in (predictions.caption, *predictions.notes, *([rest] if len(table) > _MOST_SHOWN else [])):
        yield Prose((text,))
