"""lsqsym derive."""

from typing import Annotated, Any

from typer import Argument, Option

from lsqsym.cli.options import Coefficients, Const, Output, constants_of, reads_data
from lsqsym.cli.output import check_outputs, write

Format = Annotated[str | None, Option(metavar="text|markdown|latex|html", help="By default, the file's extension.")]


@reads_data
def derive(
    model: Annotated[str | None, Argument(metavar="MODEL", help='Such as "y = a + b*x".')] = None,
    data: Annotated[str | None, Argument(metavar="DATA", help="A small table to work the lesson on.")] = None,
    route: Annotated[str, Option(metavar="calculus|matrix|projection|all", help="How to derive it.")] = "calculus",
    family: Annotated[str | None, Option(metavar="multiple|polynomial|general", help="For general m.")] = None,
    constant: Annotated[bool, Option(help="Whether the family has a constant.")] = True,
    weighted: Annotated[bool, Option("--weighted", help="Give each squared residual a weight.")] = False,
    weights: Annotated[str | None, Option(metavar="COLUMN", help="The data's column of weights.")] = None,
    at: Annotated[list[str] | None, Option(metavar="x=3.5", help="Evaluate the fit and its derivatives.")] = None,
    round: Annotated[int | None, Option(metavar="PLACES", help="Round as a textbook does.")] = None,
    notation: Annotated[str, Option(metavar="engineering|statistics", help="Which letters to use.")] = "engineering",
    subject_to: Annotated[
        list[str] | None, Option(metavar='"a + b = 1"', help="Derive with a Lagrange multiplier.")
    ] = None,
    ridge: Annotated[str | None, Option(metavar="VALUE", help="Derive with a penalty on the coefficients.")] = None,
    grid: Annotated[list[str] | None, Option(metavar="x=-3:3", help="Give each coefficient as weights on y.")] = None,
    format: Format = None,
    coefficients: Coefficients = None,
    const: Const = None,
    output: Output = None,
    **reading: Any,
) -> None:
    """Derive a model's normal equations, as a worked lesson.

    \b
    Example:
      lsqsym derive "y = a0 + a1*x + a2*x^2" examples/quadratic.csv --at x=3.5 -o lesson.html
    """
    from lsqsym.api.lessons import explain
    from lsqsym.render import format_for, render

    check_outputs([output], [data])
    format = format_for(output, format)
    lesson = explain(
        model,
        data,
        route=route,
        family=family,
        constant=constant,
        weighted=weighted,
        weights=weights,
        at={name.strip("`"): value or name for name, value in constants_of(at).items()},
        round=round,
        notation=notation,
        subject_to=subject_to,
        ridge=ridge,
        grid=grid,
        coefficients=coefficients,
        constants=constants_of(const),
        **reading,
    )
    write({output: render(lesson.document, format, console=output is None).encode()})
