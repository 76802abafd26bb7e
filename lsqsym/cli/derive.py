"""lsqsym derive."""

from typing import Annotated, Any

from typer import Argument, Option

from lsqsym.cli.options import (
    Coefficients,
    Const,
    Format,
    Levels,
    Loss,
    Output,
    SubjectTo,
    Variables,
    constants_of,
    takes,
)
from lsqsym.cli.output import check_outputs, format_of, write

_LESSON = {
    "route": Annotated[
        str | None,
        Option(
            "--route",
            metavar="ROUTE",
            help="calculus (the default), matrix, projection or all. For a curved model, linearise or gauss-newton.",
        ),
    ],
    "family": Annotated[str | None, Option(metavar="multiple|polynomial|general", help="For general m.")],
    "constant": Annotated[bool | None, Option(help="Whether the family has a constant. By default it has.")],
    "weighted": Annotated[bool | None, Option("--weighted", help="Give each squared residual a weight.")],
    "weights": Annotated[
        list[str] | None, Option(metavar="[LEFT=]FORMULA", help="A column of weights, or such as 1/x^2.")
    ],
    "sigma": Annotated[list[str] | None, Option(metavar="[VARIABLE=]FORMULA", help="Error bars, on y or an input.")],
    "loss": Loss,
    "errors": Annotated[str | None, Option(metavar="ar1", help="Allow for errors that are like their neighbours.")],
    "levels": Levels,
    "round": Annotated[int | None, Option(metavar="PLACES", help="Round as a textbook does.")],
    "figures": Annotated[int | None, Option(metavar="N", help="Round to significant figures instead.")],
    "notation": Annotated[
        str | None, Option(metavar="engineering|statistics", help="Which letters to use: engineering by default.")
    ],
    "subject_to": SubjectTo,
    "ridge": Annotated[str | None, Option(metavar="VALUE", help="Derive with a penalty on the coefficients.")],
    "grid": Annotated[list[str] | None, Option(metavar="x=-3:3", help="Give each coefficient as weights on y.")],
    "over": Annotated[str | None, Option(metavar="x=0:1", help="Approximate the left side on this interval.")],
    "search": Annotated[list[str] | None, Option(metavar="b=START", help="Where the Gauss–Newton method starts.")],
    "properties": Annotated[
        bool | None, Option("--properties", help="Derive the estimates' expectations, variances and covariances.")
    ],
    "title": Annotated[str | None, Option(metavar="TEXT", help="The lesson's title.")],
    "steps": Annotated[str | None, Option(metavar="2-4,7", help="Show only these steps.")],
    "coefficients": Coefficients,
    "variables": Variables,
    "const": Const,
}


@takes(_LESSON)
def derive(
    model: Annotated[str | None, Argument(metavar="MODEL", help='Such as "y = a + b*x".')] = None,
    data: Annotated[str | None, Argument(metavar="DATA", help='A small table, or points: "(1,9), (2,7)".')] = None,
    at: Annotated[list[str] | None, Option(metavar="x=3.5", help="Evaluate the fit and its derivatives.")] = None,
    format: Format = None,
    fragment: Annotated[bool, Option("--fragment", help="LaTeX or Markdown to paste into your own notes.")] = False,
    output: Output = None,
    **options: Any,
) -> None:
    """Derive a model's normal equations, as a worked lesson.

    \b
    Example:
      lsqsym derive "y = a0 + a1*x + a2*x^2" examples/quadratic.csv --at x=3.5 -o lesson.html
    """
    from lsqsym.api.lessons import explain
    from lsqsym.render import render

    check_outputs([output], [data])
    format = format or ("latex" if fragment and not output else format_of(output, "A lesson"))
    point = {name.strip("`"): value or name for name, value in constants_of(at).items()}
    lesson = explain(model, data, at=point or None, **options)
    write({output: render(lesson.document, format, console=output is None, fragment=fragment).encode()})
