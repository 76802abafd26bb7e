"""A report in the format that a file's name asks for."""

import csv
import io
import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from lsqsym.errors import LsqError
from lsqsym.fitting import Result
from lsqsym.fitting.comparison import Comparison
from lsqsym.fitting.diagnostics import by_row
from lsqsym.fitting.predictions import Points
from lsqsym.fitting.result import plain
from lsqsym.render import format_for, render
from lsqsym.render.reports import Columns, document_of

_PLOTS = ("png", "svg", "pdf")


def report_format(path: Path | None, as_json: bool, *, predicting: bool = False) -> str:
    suffix = path.suffix.lower() if path else ""
    if as_json or suffix == ".json":
        return "json"
    if suffix == ".csv" and predicting:
        return "csv"
    try:
        return format_for(path)
    except LsqError:
        raise LsqError(
            f"No report has the extension {suffix}. Use .txt, .md, .tex, .html or .json, or .csv with --predict."
        ) from None


def plot_format(path: Path) -> str:
    if (kind := path.suffix.lower().removeprefix(".")) not in _PLOTS:
        raise LsqError(f"A plot is a .png, .svg or .pdf file, not {path.name}.")
    return kind


def report(
    subject: Result | Comparison, format: str, predictions: Columns | None = None, *, console: bool = False
) -> str:
    if format == "json":
        extra = {"predictions": plain(dict(predictions))} if predictions else {}
        return json.dumps(subject.to_dict() | extra, indent=2) + "\n"
    if format == "csv" and predictions:
        return _csv(predictions, zip(*predictions.values(), strict=True))
    document = document_of(subject, predictions)
    if format != "html":
        return render(document, format, console=console)
    title = "Least-squares fit" if isinstance(subject, Result) else "Comparison of models"
    page = render(type(document)(title, document.blocks), format)
    if isinstance(subject, Comparison) or subject.chunks is None:
        return page
    from lsqsym.render.fit_plots import plot

    # The document model's plots have no bands, error bars or dates, so this one joins the finished page.
    before, mark, after = page.partition('<div class="table">')
    drawing = "<svg" + plot(subject, "svg").decode().partition("<svg")[2]
    return f"{before}<figure>{drawing}</figure>\n{mark}{after}"


def predictions_of(fit: Result, new: Any) -> Columns:
    """The inputs, the fitted values and as many intervals as are defined."""
    points = Points(fit, new)
    found = {"fitted": points.fitted()}
    if not fit.ridge:
        found["standard_error"] = points.standard_error()
        for kind, noise in (("confidence", 0.0), ("prediction", points.noise())):
            if noise is not None:
                found[f"{kind}_lower"], found[f"{kind}_upper"] = points.interval(noise, None)
    inputs = {}
    for name, column in zip(fit.model.inputs, map(points.spaced, points.inputs), strict=True):
        inputs[f"{name} (input)" if name in found else name] = cells = column.tolist()
        if (axis := fit.time_axes.get(name)) and axis.origin is not None:
            dates = np.datetime_as_string(axis.to_dates(np.nan_to_num(column)), unit="auto")
            cells[:] = [cell if math.isnan(cell) else str(date) for cell, date in zip(cells, dates, strict=True)]
    return inputs | {key: values.tolist() for key, values in found.items()}


def residuals_csv(fit: Result) -> str:
    """One line for each row of the data, with empty cells for a row that was left out."""
    names = ("observed", "fitted", "residuals", "leverage")
    return _csv([name.removesuffix("s") for name in names], (row.tolist() for row in by_row(fit, *names).T))


def _csv(header: Iterable[str], rows: Iterable[Iterable[Any]]) -> str:
    target = io.StringIO()
    writer = csv.writer(target, lineterminator="\n")
    # A spreadsheet would run a name that starts like a formula.
    writer.writerow("'" * name.startswith(("=", "+", "-", "@")) + name for name in header)
    writer.writerows([cell if cell == cell else "" for cell in row] for row in rows)
    return target.getvalue()
