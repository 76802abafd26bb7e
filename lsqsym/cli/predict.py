"""lsqsym predict"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from lsqsym.cli.options import AsJson, Output, Replicates, reads_data
from lsqsym.cli.output import check_outputs, format_of, note, write
from lsqsym.errors import LsqError

# How values are written holds for a file of new points too. The layout of the data's file does not.
_SPELLING = ("missing", "decimal", "encoding", "date_order")


@reads_data
def predict(
    saved: Annotated[Path, Argument(metavar="FIT", help="A file that fit --save wrote.")],
    new: Annotated[str | None, Argument(metavar="[NEW]", help="A file of new points, or - for input.")] = None,
    replicates: Replicates = None,
    as_json: AsJson = False,
    output: Output = None,
    **reading: Any,
) -> None:
    """Report a saved fit, and solve it for the variable that new points lack.

    \b
    Example:
      lsqsym predict calibration.json samples.csv -o answers.csv
    """
    from lsqsym.api import read_fit
    from lsqsym.render.predictions import predictions_of
    from lsqsym.render.report_files import report_file

    check_outputs([output], [saved, new])
    kind = format_of(output, "A report", as_json=as_json)
    if reading.keys() & {"time_unit", "time_origin"}:
        raise LsqError("A saved fit keeps its own time axes. Leave out --time-unit and --time-origin.")
    if not new and (reading or replicates is not None):
        raise LsqError("These options are for new points. Name their file after the saved fit.")
    fit = read_fit(saved)
    points = new and _opened(new, {**reading, "sought": fit.model.variables})
    predictions = predictions_of(fit, points, replicates) if points else None
    for line in predictions.notes if predictions and kind in ("csv", "json") else ():
        note(line)
    write({output: report_file(fit, kind, predictions, console=output is None)})


def new_points(path: str, options: dict[str, Any]) -> Any:
    """For `fit`, whose options are those of its data."""
    return _opened(path, {key: options[key] for key in _SPELLING if key in options})


def _opened(path: str, reading: dict[str, Any]) -> Any:
    from lsqsym.tables import ReadOptions, open_table
    from lsqsym.tables.layout import NoHeaderError

    if "=" in path and not Path(path).exists():
        raise LsqError(f"New points come in a file, with a column for each variable. There is no file {path}.")
    try:
        return open_table(path, ReadOptions(**reading))
    except NoHeaderError:
        raise LsqError(f"{path} needs a header that names the model's variables. Add it above the points.") from None
