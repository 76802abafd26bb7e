"""lsqsym fit"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from lsqsym.cli.answers import Answers, new_points
from lsqsym.cli.options import (
    AsJson,
    Export,
    Log,
    ModelText,
    NoCheck,
    Output,
    Plot,
    Precision,
    Replicates,
    Solve,
    fits_data,
)
from lsqsym.cli.output import check_outputs, format_of, note, write
from lsqsym.errors import LsqError
from lsqsym.writing import check_extension

# How values are written holds for a file of new points too. The layout of the data's file does not.
_SPELLING = ("missing", "decimal", "encoding", "date_order", "clock")


@fits_data
def fit(
    model: ModelText,
    data: Annotated[
        list[str] | None, Argument(metavar="[DATA...]", help="Files, - for input, or points: (1,9), (2,7).")
    ] = None,
    as_json: AsJson = False,
    predict: Annotated[str | None, Option(metavar="FILE", help="New points, which may lack any one variable.")] = None,
    solve: Solve = None,
    replicates: Replicates = None,
    save: Annotated[Path | None, Option(metavar="FILE", help="Keep the fit as .json, for lsqsym predict.")] = None,
    plot: Plot = None,
    log: Log = None,
    residuals: Annotated[
        Path | None, Option(metavar="FILE", help="Write the rows, with their residuals and influence.")
    ] = None,
    export: Export = None,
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
      lsqsym fit "w1 = 4; w2 = 6; w1 + w2 = 11"
    """
    from lsqsym.api import fits
    from lsqsym.fitting.saved.saving import fit_text
    from lsqsym.fitting.systems.joint import JointResult
    from lsqsym.render.progress import progress_bar
    from lsqsym.render.report_files import residuals_csv
    from lsqsym.render.system_files import system_residuals

    check_outputs([output, plot, residuals, export, save], [*(data or ()), predict])
    check_extension(residuals, "CSV", ".csv")
    check_extension(save, "JSON", ".json")
    answers = Answers(predict, solve, replicates, plot, log, export, precision, no_check, output)
    if by or rolling is not None:
        if not data:
            raise LsqError("--by and --rolling need data. Give a file after the model, or leave them out.")
        for_one = {"predict": predict, "plot": plot, "residuals": residuals, "export": export, "save": save}
        for name, given in for_one.items():
            if given:
                raise LsqError(
                    f"--{name} is for one curve, and --by and --rolling give a table of many. Leave one out."
                )
        from lsqsym.render import frames

        kind = format_of(output, "A table of fits", as_json=as_json)
        table, read, notes, account = fits.fit_many(model, data, by or [], rolling, **options)
        for line in (read.roles, *notes, *account.notes):
            note(line)
        on_screen = output is None and not as_json and sys.stdout.isatty()
        return write({output: frames.for_terminal(table) if on_screen else frames.for_file(table, kind)})
    kind = format_of(output, "A report", as_json=as_json)
    rows = fits.opened(model, data, **options) if residuals and data else None
    with progress_bar("Fitting") as progress:
        result = fits.fit(model, data if "scheduler" in options else rows or data or None, progress=progress, **options)
    with _mends_for_new_points():
        new = new_points(predict, result, {key: options[key] for key in _SPELLING if key in options})
        files = answers.files(result, new, kind)
    # Everything is made before anything is written, so that an error or Ctrl-C leaves no file.
    if residuals and isinstance(result, JointResult):
        files[residuals] = system_residuals(result, rows)
    elif rows:
        files[residuals] = residuals_csv(result, rows)
    if save:
        files[save] = fit_text(result)
    return write(files)


@contextmanager
def _mends_for_new_points() -> Iterator[None]:
    """Here the options for a layout are the data's, so they mend nothing in the new points."""
    from lsqsym.tables import DataError
    from lsqsym.tables.faults import as_command_options
    from lsqsym.tables.names import NoHeaderError

    try:
        yield
    except NoHeaderError as error:
        cause = f"{error.spot.source} needs a header that names the model's variables. Add it above the points."
        raise DataError(cause, error.spot) from None
    except DataError as error:
        for_layout = [mend for mend in error.mends if not mend.options.keys() <= {*_SPELLING}]
        if not for_layout:
            raise
        here = error.without(*(name for mend in for_layout for name in mend.options))
        ways = ", or ".join(f"{as_command_options(mend.options)} {mend.purpose}".strip() for mend in for_layout)
        raise LsqError(f"{here} After --save, lsqsym predict {'also ' if here.mends else ''}takes {ways}.") from None
