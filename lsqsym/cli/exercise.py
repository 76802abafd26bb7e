"""lsqsym exercise."""

from pathlib import Path
from typing import Annotated

from typer import Option

from lsqsym.cli.derive import Format
from lsqsym.cli.options import Coefficients, Const, ModelText, Output, constants_of
from lsqsym.cli.output import check_outputs, note, write


def exercise(
    model: ModelText,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same sheet.")] = 0,
    key: Annotated[Path | None, Option(metavar="FILE", help="Write the worked key here.")] = None,
    data: Annotated[Path | None, Option(metavar="FILE", help="Write the data here, as CSV.")] = None,
    format: Format = None,
    coefficients: Coefficients = None,
    const: Const = None,
    output: Output = None,
) -> None:
    """Make an exercise sheet whose answers are small whole numbers.

    Example: lsqsym exercise "y = [poly(x, 2)]" --seed 7 -o sheet.tex --key key.tex --data sheet.csv
    """
    from lsqsym.api import lessons
    from lsqsym.render import format_for, render

    check_outputs([output, key, data])
    sheet_format, key_format = format_for(output, format), format_for(key, format)
    made = lessons.exercise(model, seed, coefficients=coefficients, constants=constants_of(const))
    write(render(made.sheet.document, sheet_format, console=output is None).encode(), output)
    if key:
        write(made.key.render(key_format), key)
    if data:
        write(made.to_csv(), data)
    if not made.tidy:
        note("No table with tidy answers was found for this model, so the data are rounded and the sheet says so.")
