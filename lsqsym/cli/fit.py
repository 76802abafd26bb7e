"""lsqsym fit"""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from lsqsym.cli.options import AsJson, ModelText, NoCheck, Output, Precision, fits_data
from lsqsym.cli.output import check_extension, check_outputs, format_of, note, write
from lsqsym.errors import LsqError

# How values are written holds for a file of new points too. The layout of the data's file does not.
_SPELLING = ("missing", "decimal", "encoding", "date_order")


@fits_data
def fit(
    model: ModelText,
    data: Annotated[list[str], Argument(metavar="DATA...", help="Files, - for input, or points: (1,9), (2,7).")],
    as_json: AsJson = False,
    predict: Annotated[str | None, Option(metavar="FILE", help="New points. With -o FILE.csv, a table alone.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the fit: .png, .svg or .pdf.")] = None,
    residuals: Annotated[Path | None, Option(metavar="FILE", help="Write each row's residual and leverage.")] = None,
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
    from lsqsym.render import report_files
    from lsqsym.render.progress import progress_bar

    check_outputs([output, plot, residuals, export], [*data, predict])
    check_extension(residuals, "CSV", ".csv")
    if precision != "double" and not export:
        raise LsqError("--precision is for the function that --export writes. The fit itself is always precise.")
    if by or rolling is not None:
        for name, given in ("predict", predict), ("plot", plot), ("residuals", residuals), ("export", export):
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
    kind = format_of(output, "A report with --predict" if predict else "A report", as_json=as_json)
    picture = plot and format_of(plot, "A plot")
    new = predict and _new_points(predict, options)
    with progress_bar("Fitting") as progress:
        result = fits.fit(model, data, progress=progress, **options)
    # Everything is made before anything is written, so that an error or Ctrl-C leaves no file.
    files: dict[Path | None, str | bytes] = {}
    predictions = report_files.predictions_of(result, new) if new else None
    if picture:
        from lsqsym.render import figures, fit_plots

        files[plot] = figures.saved(lambda: fit_plots.figure(result), picture)
    if residuals:
        files[residuals] = report_files.residuals_csv(result)
    if export:
        files[export] = code.export(result, export.name, precision=precision, check=not no_check)
    files[output] = report_files.report(result, kind, predictions, console=output is None)
    return write(files)


def _new_points(path: str, reading: dict[str, Any]) -> Any:
    from lsqsym.tables import ReadOptions, open_table
    from lsqsym.tables.layout import NoHeaderError

    if "=" in path and not Path(path).exists():
        raise LsqError(f"--predict takes a file of points, with a column for each variable. There is no file {path}.")
    try:
        return open_table(path, ReadOptions(**{key: reading[key] for key in _SPELLING if key in reading}))
    except NoHeaderError:
        raise LsqError(f"{path} needs a header that names the model's variables. Add it above the points.") from None
