"""What the commands write of a fit: its report in any format, and its residuals."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from lsqsym.fitting import Result
from lsqsym.fitting.borrowing.lags import with_lags
from lsqsym.fitting.comparison import Comparison
from lsqsym.fitting.inference.diagnostics import by_row
from lsqsym.fitting.result import plain
from lsqsym.render import comparisons, render, reports
from lsqsym.render.own_columns import beside_own_columns
from lsqsym.render.predictions import Predictions
from lsqsym.tables import Table
from lsqsym.writing import Content

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BY_ROW = {"observed": "observed", "fitted": "fitted", "residual": "residuals", "leverage": "leverage"}
BY_ROW |= {"studentised_residual": "studentised_residuals", "cooks_distance": "cooks_distance"}


def report_file(
    subject: Result, format: str, predictions: Predictions | None, *, console: bool, log: str | None = None
) -> Content:
    """CSV holds one table: the predictions, or else the coefficients."""
    if format != "csv":
        return report(subject, format, predictions, console=console, log=log)
    from lsqsym.render.frames import for_file

    return for_file(predictions.table if predictions else subject.table(), "csv")


def report(
    subject: Result | Comparison,
    format: str,
    predictions: Predictions | None = None,
    *,
    console: bool = False,
    log: str | None = None,
) -> str:
    if format == "json":
        extra = {"predictions": plain(predictions.table.to_dict(as_series=False))} if predictions else {}
        return json.dumps(subject.to_dict() | extra, indent=2) + "\n"
    if isinstance(subject, Result):
        title, document = "Least-squares fit", reports.document_of(subject, predictions, typeset=format != "text")
    else:
        title, document = "Comparison of models", comparisons.document_of(subject)
    if format != "html":
        return render(document, format, console=console)
    page = render(replace(document, title=title), format)
    if isinstance(subject, Comparison) or subject.chunks is None:
        return page
    from lsqsym.render import fit_plots

    return with_figure(page, lambda: fit_plots.figure(subject, log))


def with_figure(page: str, draw: "Callable[[], Figure]") -> str:
    """The document model's plots have no bands, error bars or dates, so this one joins the finished page."""
    from lsqsym.render import figures

    before, mark, after = page.partition('<div class="table">')
    return f"{before}<figure>{figures.svg(draw)}</figure>\n{mark}{after}"


def residuals_csv(fit: Result, data: Table) -> Iterator[bytes]:
    """Each row of the data, with empty cells for the fit where it was left out."""
    from lsqsym.render.frames import for_file

    wanted = BY_ROW | ({"robust_weight": "robust_weights"} if fit.solved.loss else {})
    if fit.model.sphere:  # It has no left side.
        del wanted["observed"], wanted["fitted"]
    found = dict(zip(wanted, by_row(fit, *wanted.values()), strict=True))
    numbers = [name for name in fit.model.variables if name not in fit.levels]
    return for_file(beside_own_columns(with_lags(data, [fit.model]), numbers, found), "csv")
