"""What the commands write of a fit of several equations: its report, its predictions and its residuals."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from lsqsym.errors import LsqError
from lsqsym.fitting import needs
from lsqsym.fitting.answers.solutions import lacking_in
from lsqsym.fitting.inference.diagnostics import by_row
from lsqsym.fitting.result import plain
from lsqsym.fitting.systems.adjustment import refuse_to_predict
from lsqsym.fitting.systems.joint import JointResult
from lsqsym.fitting.systems.result import FittedSystem
from lsqsym.model.columns import listed
from lsqsym.render import render, system_reports
from lsqsym.render.own_columns import beside_own_columns
from lsqsym.render.predictions import Predictions, predictions_of
from lsqsym.render.report_files import BY_ROW, with_figure
from lsqsym.tables import Table
from lsqsym.writing import Content

if TYPE_CHECKING:
    import polars as pl


class SystemPredictions(NamedTuple):
    each: dict[str, Predictions]
    table: "pl.DataFrame"  # The file's columns, and then each left side's answers, as in u_fitted.

    @property
    def notes(self) -> list[str]:
        return [*dict.fromkeys(note for own in self.each.values() for note in own.notes)]


def system_predictions(fit: JointResult, new: Table, replicates: int | None, unknown: str | None) -> SystemPredictions:
    if not isinstance(fit, FittedSystem):
        refuse_to_predict()
    if unknown:
        needs.refuse_with_several_equations(needs.SOLVING)
    if lacking := lacking_in(new, fit, fit.model.inputs):
        raise LsqError(
            f"The new points lack {listed(lacking)}. Several equations cannot be solved for an input, so give all of "
            f"{listed(fit.model.inputs)}. To go the other way, fit the equations that have the inputs on the left."
        )
    each = {}
    answers: dict[str, Any] = {}
    for left, equation in fit.by_left.items():
        each[left] = own = predictions_of(equation, new, replicates, can_solve=False)
        answers |= {f"{left}_{name}": own.table[name] for name in own.table.columns[len(own.own) :]}
    return SystemPredictions(each, beside_own_columns(new, fit.model.inputs, answers))


def system_report(
    fit: JointResult,
    format: str,
    predictions: SystemPredictions | None = None,
    *,
    console: bool = False,
    log: str | None = None,
) -> Content:
    """CSV holds one table: the predictions, or else the coefficients."""
    if format == "csv":
        from lsqsym.render.frames import for_file

        return for_file(predictions.table if predictions else fit.table(), "csv")
    if format == "json":
        extra = {"predictions": plain(predictions.table.to_dict(as_series=False))} if predictions else {}
        return json.dumps(fit.to_dict() | extra, indent=2) + "\n"
    document = system_reports.document_of(fit, predictions.each if predictions else None, typeset=format != "text")
    if format != "html":
        return render(document, format, console=console)
    page = render(replace(document, title="Least-squares fit"), format)
    if not fit.has_residuals:
        return page
    from lsqsym.render import system_plots

    return with_figure(page, lambda: system_plots.figure(fit, log))


def system_residuals(fit: JointResult, data: Table | None) -> Iterator[bytes]:
    """Each row of the data with every equation's answers, or a row for each observation."""
    import polars as pl

    from lsqsym.render.frames import for_file

    if not (isinstance(fit, FittedSystem) and data):
        return for_file(pl.DataFrame(fit.equations, infer_schema_length=None), "csv")
    found: dict[str, Any] = {}
    for left, equation in fit.by_left.items():
        names = (f"{left}_{name}" for name in BY_ROW)
        found |= dict(zip(names, by_row(equation, *BY_ROW.values()), strict=True))
    return for_file(beside_own_columns(data, fit.model.variables, found), "csv")
