"""lsqsym exercise."""

from pathlib import Path
from typing import Annotated

from typer import Option

from lsqsym.cli.options import Coefficients, Const, ModelText, Output, Variables, constants_of
from lsqsym.cli.output import check_outputs, format_of, note, write
from lsqsym.errors import LsqError
from lsqsym.writing import check_extension


def exercise(
    model: ModelText,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same sheet.")] = 0,
    count: Annotated[int, Option(metavar="N", help="How many different sheets, each on a page of its own.")] = 1,
    rows: Annotated[int | None, Option(metavar="N", help="How many rows of data: usually 6.")] = None,
    title: Annotated[str | None, Option(metavar="TEXT", help="The heading of each sheet.")] = None,
    notation: Annotated[str, Option(metavar="engineering|statistics", help="Which letters to use.")] = "engineering",
    weighted: Annotated[bool, Option("--weighted", help="Give the data a column of weights.")] = False,
    positive: Annotated[bool, Option("--positive", help="Keep the answers positive.")] = False,
    key: Annotated[Path | None, Option(metavar="FILE", help="Write the worked key here.")] = None,
    data: Annotated[Path | None, Option(metavar="FILE", help="Write the data here, as CSV.")] = None,
    format: Annotated[
        str | None,
        Option(
            "--format",
            metavar="FORMAT",
            help="text, markdown, latex, beamer, html or gift. By default, the file's extension.",
        ),
    ] = None,
    coefficients: Coefficients = None,
    variables: Variables = None,
    const: Const = None,
    output: Output = None,
) -> None:
    """Make exercise sheets, with small whole numbers for answers where the model allows.

    \b
    Example:
      lsqsym exercise "y = [poly(x, 2)]" --seed 7 -o sheet.tex --key key.tex --data sheet.csv
      lsqsym exercise "y = a + b*x" --count 30 -o quiz.gift
    """
    from lsqsym.api import exercises
    from lsqsym.render import FORMATS, render

    check_outputs([output, key, data])
    check_extension(data, "CSV", ".csv")
    if format not in (None, *FORMATS, "gift"):
        raise LsqError(f"There is no format {format}. Choose one of {', '.join(FORMATS)}, gift.")
    sheet_format = format or format_of(output, "An exercise")
    key_format = format if format in FORMATS else format_of(key, "A key")
    made = exercises.exercise(
        model,
        seed,
        count=count,
        rows=rows,
        title=title,
        notation=notation,
        weighted=weighted,
        positive=positive,
        coefficients=coefficients,
        constants=constants_of(const),
        variables=variables,
    )
    if sheet_format == "gift":
        files = {output: made.to_gift().encode()}
    else:
        files = {output: render(made.sheet.document, sheet_format, console=output is None).encode()}
    if key:
        files[key] = made.key.render(key_format).encode()
    if data:
        files[data] = made.to_csv().encode()
    write(files)
    if not made.tidy:
        note("No table with tidy answers was found for this model, so the data are rounded and the sheet says so.")
