"""lsqsym exercise."""

from pathlib import Path
from typing import Annotated

from typer import Option

from lsqsym.cli.options import Coefficients, Const, Format, ModelText, Output, Variables, constants_of
from lsqsym.cli.output import check_extension, check_outputs, format_of, note, write


def exercise(
    model: ModelText,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same sheet.")] = 0,
    count: Annotated[int, Option(metavar="N", help="How many different sheets, each on a page of its own.")] = 1,
    rows: Annotated[int | None, Option(metavar="N", help="How many rows of data: usually 6.")] = None,
    title: Annotated[str | None, Option(metavar="TEXT", help="The heading of each sheet.")] = None,
    key: Annotated[Path | None, Option(metavar="FILE", help="Write the worked key here.")] = None,
    data: Annotated[Path | None, Option(metavar="FILE", help="Write the data here, as CSV.")] = None,
    format: Format = None,
    coefficients: Coefficients = None,
    variables: Variables = None,
    const: Const = None,
    output: Output = None,
) -> None:
    """Make exercise sheets, with small whole numbers for answers where the model allows.

    \b
    Example:
      lsqsym exercise "y = [poly(x, 2)]" --seed 7 -o sheet.tex --key key.tex --data sheet.csv
    """
    from lsqsym.api import exercises
    from lsqsym.render import render

    check_outputs([output, key, data])
    check_extension(data, "CSV", ".csv")
    sheet_format, key_format = (format or format_of(path, "A lesson") for path in (output, key))
    made = exercises.exercise(
        model,
        seed,
        count=count,
        rows=rows,
        title=title,
        coefficients=coefficients,
        constants=constants_of(const),
        variables=variables,
    )
    files = {output: render(made.sheet.document, sheet_format, console=output is None).encode()}
    if key:
        files[key] = made.key.render(key_format).encode()
    if data:
        files[data] = made.to_csv().encode()
    write(files)
    if not made.tidy:
        note("No table with tidy answers was found for this model, so the data are rounded and the sheet says so.")
