"""lsqsym predict"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from lsqsym.cli.answers import Answers, new_points
from lsqsym.cli.options import AsJson, Export, Log, NoCheck, Output, Plot, Precision, Replicates, Solve, reads_data
from lsqsym.cli.output import check_outputs, format_of, write
from lsqsym.errors import LsqError


@reads_data
def predict(
    saved: Annotated[Path, Argument(metavar="FIT", help="A file that fit --save wrote.")],
    new: Annotated[str | None, Argument(metavar="[NEW]", help="A file of new points, or - for input.")] = None,
    solve: Solve = None,
    replicates: Replicates = None,
    as_json: AsJson = False,
    plot: Plot = None,
    log: Log = None,
    export: Export = None,
    precision: Precision = "double",
    no_check: NoCheck = False,
    output: Output = None,
    **reading: Any,
) -> None:
    """Report a saved fit, and solve it for the variable that new points lack.

    \b
    Example:
      lsqsym predict calibration.json samples.csv -o answers.csv
    """
    from lsqsym.api import read_fit

    check_outputs([output, plot, export], [saved, new])
    kind = format_of(output, "A report", as_json=as_json)
    answers = Answers(new, solve, replicates, plot, log, export, precision, no_check, output)
    if reading.keys() & {"time_unit", "time_origin"}:
        raise LsqError("A saved fit keeps its own time axes. Leave out --time-unit and --time-origin.")
    if reading and not new:
        raise LsqError("The options for reading data are for new points. Name their file after the saved fit.")
    fit = read_fit(saved)
    write(answers.files(fit, new_points(new, fit, reading), kind))
