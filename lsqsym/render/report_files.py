"""What the commands write of a fit: its report in any format, its predictions and its residuals."""

import csv
import io
import json
import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from lsqsym.fitting import Result
from lsqsym.fitting.comparison import Comparison
from lsqsym.fitting.diagnostics import by_row
from lsqsym.fitting.predictions import Points
from lsqsym.fitting.result import plain
from lsqsym.render import render
from lsqsym.render.reports import Columns, document_of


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
    page = render(replace(document, title=title), format)
    if isinstance(subject, Comparison) or subject.chunks is None:
        return page
    from lsqsym.render import figures, fit_plots

    # The document model's plots have no bands, error bars or dates, so this one joins the finished page.
    before, mark, after = page.partition('<div class="table">')
    return f"{before}<figure>{figures.svg(lambda: fit_plots.figure(subject))}</figure>\n{mark}{after}"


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
