"""lsqsym fit"""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from lsqsym.cli.options import (
    Coefficients,
    Const,
    ModelText,
    NoCheck,
    Output,
    Precision,
    Search,
    SubjectTo,
    constants_of,
    reads_data,
)
from lsqsym.cli.output import check_extension, check_outputs, note, write
from lsqsym.errors import LsqError

AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Weights = Annotated[str | None, Option(metavar="COLUMN", help="Weights, which multiply squared residuals.")]
Sigma = Annotated[str | None, Option(metavar="COLUMN", help="Absolute error bars.")]

# How values are written holds for a file of new points too. The layout of the data's file does not.
_SPELLING = ("missing", "decimal", "encoding", "date_order")


@reads_data
def fit(
    model: ModelText,
    data: Annotated[list[str], Argument(metavar="DATA...", help="CSV, text, Excel or Parquet files, or - for input.")],
    as_json: AsJson = False,
    exact: Annotated[bool, Option("--exact", help="Also solve in fractions, from the decimals as written.")] = False,
    weights: Weights = None,
    sigma: Sigma = None,
    errors: Annotated[
        str, Option(metavar="KIND", help="classical, robust, hc0 to hc3, or for autocorrelation hac or hac:LAGS.")
    ] = "classical",
    level: Annotated[float, Option(metavar="P", help="The level of the intervals.")] = 0.95,
    search: Search = None,
    subject_to: SubjectTo = None,
    ridge: Annotated[float | None, Option(metavar="VALUE", help="Penalise the squares of the coefficients.")] = None,
    report: Annotated[list[str] | None, Option(metavar='"A = a/b"', help="A derived quantity, with its error.")] = None,
    predict: Annotated[str | None, Option(metavar="FILE", help="New points. With -o FILE.csv, a table alone.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the fit: .png, .svg or .pdf.")] = None,
    residuals: Annotated[Path | None, Option(metavar="FILE", help="Write each row's residual and leverage.")] = None,
    export: Annotated[Path | None, Option(metavar="FILE", help="Write the fit as a function: .py or .h.")] = None,
    precision: Precision = "double",
    no_check: NoCheck = False,
    by: Annotated[list[str] | None, Option(metavar="COLUMN", help="A table, with one fit for each key.")] = None,
    rolling: Annotated[int | None, Option(metavar="ROWS", help="A table, with one fit for each window.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Sum each file on this Dask cluster.")] = None,
    engine: Annotated[str | None, Option(metavar="numpy|numba", help="By default, the quicker one.")] = None,
    coefficients: Coefficients = None,
    const: Const = None,
    output: Output = None,
    **reading: Any,
) -> None:
    """Fit a model to data, with the code that generate writes.

    \b
    Examples:
      lsqsym fit "y = a + b*x + c*x^2" examples/quadratic.csv --plot fit.png
      lsqsym fit '`Level (m)` = a + b*sin(w*date) + c*cos(w*date)' well.xlsx --search w=0.01:1
    """
    from lsqsym.api import code, fits
    from lsqsym.render import report_files
    from lsqsym.render.progress import progress_bar

    check_outputs([output, plot, residuals, export], [*data, predict])
    check_extension(residuals, "CSV", ".csv")
    check_extension(output if as_json else None, "JSON", ".json")
    if precision != "double" and not export:
        raise LsqError("--precision is for the function that --export writes. The fit itself is always precise.")
    options: dict[str, Any] = reading | {
        "weights": weights,
        "sigma": sigma,
        "engine": engine,
        "subject_to": subject_to,
        "ridge": ridge,
    }
    options |= {"coefficients": coefficients, "constants": constants_of(const)}
    if by or rolling is not None:
        single: dict[str, Any] = {
            "exact": exact,
            "errors": errors != "classical",
            "level": level != 0.95,
            "search": search,
        }
        single |= {"report": report, "predict": predict, "plot": plot, "residuals": residuals, "export": export}
        if given := next((name for name, value in (single | {"scheduler": scheduler}).items() if value), None):
            raise LsqError(f"--{given} is for one fit, but --by and --rolling make a table of many.")
        return _fit_many(model, data, by, rolling, as_json, output, options)
    kind = report_files.report_format(output, as_json, predicting=predict is not None)
    picture = plot and report_files.plot_format(plot)
    new = predict and _new_points(predict, reading)
    with progress_bar("Fitting") as progress:
        options |= {"exact": exact, "search": search, "scheduler": scheduler, "progress": progress}
        result = fits.fit(model, data, errors=errors, level=level, report=report, **options)
    # Everything is made before anything is written, so that an error or Ctrl-C leaves no file.
    files: dict[Path | None, str | bytes] = {}
    predictions = report_files.predictions_of(result, new) if new else None
    if picture:
        from lsqsym.render import fit_plots

        files[plot] = fit_plots.plot(result, picture)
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


def _fit_many(
    model: str,
    data: list[str],
    by: list[str] | None,
    rolling: int | None,
    as_json: bool,
    output: Path | None,
    options: Any,
) -> None:
    from lsqsym.fitting import pose
    from lsqsym.fitting.groups import solve_groups
    from lsqsym.fitting.rolling import solve_rolling
    from lsqsym.render import frames

    if by and rolling is not None:
        raise LsqError("Give --by or --rolling, not both: a window does not know where one group ends.")
    frames.check_suffix(suffix := ".json" if as_json else output.suffix if output else ".csv")
    engine = options.pop("engine")
    problem = pose(model, data, **options)
    note(problem.model.roles)
    table = solve_groups(problem, by, engine) if by else solve_rolling(problem, rolling or 0, engine)
    for name, axis in problem.table.time_axes.items():
        note(f"{name} is in {axis.describe()}.")
    for line in problem.table.notes:
        note(line)
    on_screen = output is None and not as_json and sys.stdout.isatty()
    write({output: frames.for_terminal(table) if on_screen else frames.for_file(table, suffix)})
