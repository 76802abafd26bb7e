"""The answers for a file of new points: its predictions, or the variable that it lacks."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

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
from lsqsym.fitting.borrowing.lags import with_new_lags
from lsqsym.fitting.spheres.result import SphereResult
from lsqsym.model import quoted, to_text
from lsqsym.naming import find_name
from lsqsym.render.numbers import percent
from lsqsym.render.own_columns import beside_own_columns
from lsqsym.tables import Table as Data

if TYPE_CHECKING:
    import polars as pl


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


def predictions_of(
    fit: Result, new: Data, replicates: int | None = None, unknown: str | None = None, *, can_solve: bool = True
) -> Predictions:
    """With every input, the left side and its variable. Otherwise, the input that is lacking, or the one named."""
    new = with_new_lags(new, fit.model)
    count = 1 if replicates is None else replicates
    if isinstance(fit, SphereResult):
        if unknown or replicates or lacking_in(new, fit, fit.model.inputs):
            fit.refuse("solving for a variable")
        points = Points(fit, new)
        answers = _distances(points)
    elif unknown or lacking_in(new, fit, fit.model.inputs):
        points, unknown = points_lacking_one(fit, new, unknown)
        answers = _solved(points, unknown, count)
    else:
        points = Points(fit, new)
        answers = _predicted(points, count)
        if can_solve and fit.model.measured and find_name(fit.model.measured, new.names):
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
    by_minute = all(axis.seconds >= 3600 for axis in fit.time_axes.values())
    return Predictions(table, own, shown, answers.caption, notes, by_minute)


def _distances(points: Points) -> _Answers:
    columns = {"distance": -points.fitted(), "standard_error": points.standard_error()}
    shown = {"distance": "distance", "standard_error": "std error"}
    caption = "Distances from the fitted surface, positive outside it. Each error is that of the surface there."
    return _Answers(columns, np.where(points.missing, MISSING, 0), shown, caption, [])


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
    if len(names) > 1 or solution.codes.max(initial=0) > UNBOUNDED:
        notes += solution.troubles(unknown)
    return _Answers(dict(zip(names, solution, strict=False)), solution.codes, shown, f"{caption}.", notes)


def _predicted(points: Points, replicates: int) -> _Answers:
    fit, undone = points.fit, points.fit.model.left_variable
    columns, notes, troubles = {"fitted": points.fitted()}, [], []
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
    if "prediction" in measurements:
        caption += " and for a new measurement"
    shown = {name: heading for name, heading in shown.items() if name in columns}
    return _Answers(columns, codes, shown, f"{caption}.", [*notes, *troubles])
