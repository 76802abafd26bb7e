"""lsqsym fit"""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from lsqsym.cli.options import AsJson, ModelText, NoCheck, Output, Precision, Replicates, fits_data
from lsqsym.cli.output import check_extension, check_outputs, format_of, note, write
from lsqsym.cli.predict import new_points
from lsqsym.errors import LsqError
from lsqsym.writing import Content


@fits_data
def fit(
    model: ModelText,
    data: Annotated[list[str], Argument(metavar="DATA...", help="Files, - for input, or points: (1,9), (2,7).")],
    as_json: AsJson = False,
    predict: Annotated[str | None, Option(metavar="FILE", help="New points, which may lack any one variable.")] = None,
    replicates: Replicates = None,
    save: Annotated[Path | None, Option(metavar="FILE", help="Keep the fit as .json, for lsqsym predict.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the fit: .png, .svg or .pdf.")] = None,
    log: Annotated[str | None, Option(metavar="x|y|xy|none", help="The plot's logarithmic axes.")] = None,
    residuals: Annotated[
        Path | None, Option(metavar="FILE", help="Write the rows, with their residuals and influence.")
    ] = None,
    export: Annotated[Path | None, Option(metavar="FILE", help="Write the fit as .py, .h, .js or .sql.")] = None,
    precision: Precision = "double",
    no_check: NoCheck = False,
    by: Annotated[list[str] | None, Option(metavar="COLUMN", help="A table, with one fit for each key.")] = None,
    rolling: Annotated[
        int | None, Option(metavar="ROWS", help="A table, with one fit for each window, within each key of --by.")
    ] = None,
    output: Output = None,
    **options: Any,
) -> None:
    """Fit a model to data, with the code that generate writes.

    \b
    Examples:
      lsqsym fit "y = a + b*x + c*x^2" examples/quadratic.csv --plot fit.png
      lsqsym fit '`Level (m)` = a + b*sin(w*date) + c*cos(w*date)' well.xlsx
    """
    from lsqsym.api import code, fits
    from lsqsym.fitting.saving import fit_text
    from lsqsym.render import report_files
    from lsqsym.render.predictions import predictions_of
    from lsqsym.render.progress import progress_bar

    check_outputs([output, plot, residuals, export, save], [*data, predict])
    check_extension(residuals, "CSV", ".csv")
    check_extension(save, "JSON", ".json")
    if replicates is not None and not predict:
        raise LsqError("--replicates is for the new readings of --predict. Leave it out.")
    if log is not None and not (plot or (output and output.suffix.lower() in (".html", ".htm"))):
        raise LsqError("--log is for --plot, or for the plot in an HTML report. Leave it out.")
    if precision != "double" and not export:
        raise LsqError("--precision is for the function that --export writes. The fit itself is always precise.")
    if by or rolling is not None:
        for name, given in {
            "predict": predict,
            "plot": plot,
            "residuals": residuals,
            "export": export,
            "save": save,
        }.items():
            if given:
                raise LsqError(
                    f"--{name} is for one curve, and --by and --rolling give a table of many. Leave one out."
                )
        from lsqsym.render import frames

        kind = format_of(output, "A table of fits", as_json=as_json)
        table, notes, account = fits.fit_many(model, data, by or [], rolling, **options)
        for line in (*notes, *account.notes):
            note(line)
        on_screen = output is None and not as_json and sys.stdout.isatty()
        return write({output: frames.for_terminal(table) if on_screen else frames.for_file(table, kind)})
    kind = format_of(output, "A report", as_json=as_json)
    picture = plot and format_of(plot, "A plot")
    new = predict and new_points(predict, options)
    rows = fits.opened(model, data, **options) if residuals else None
    with progress_bar("Fitting") as progress:
        result = fits.fit(model, data if "scheduler" in options else rows or data, progress=progress, **options)
    # Everything is made before anything is written, so that an error or Ctrl-C leaves no file.
    files: dict[Path | None, Content] = {}
    predictions = predictions_of(result, new, replicates) if new else None
    if picture:
        from lsqsym.render import figures, fit_plots

        files[plot] = figures.saved(lambda: fit_plots.figure(result, log), picture)
    if rows:
        files[residuals] = report_files.residuals_csv(result, rows)
    if save:
        files[save] = fit_text(result)
    if export:
        files[export] = code.export(result, export.name, precision=precision, check=not no_check)
    files[output] = report_files.report_file(result, kind, predictions, console=output is None, log=log)
    for line in predictions.notes if predictions and kind in ("csv", "json") else ():
        note(line)
    return write(files)
