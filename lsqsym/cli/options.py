"""Arguments and options that several commands share."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from lsqsym.errors import LsqError

Command = Callable[..., None]

ModelText = Annotated[str, Argument(metavar="MODEL", help='Such as "y = a + b*x" or "y = [poly(x, 3)]".')]
Coefficients = Annotated[
    str | None, Option("--coefficients", metavar="a,b", help="The names to fit, where the text leaves it open.")
]
Variables = Annotated[
    str | None, Option(metavar="x,y", help="The names that are data, in the order of arguments and of points.")
]
Const = Annotated[
    list[str] | None, Option("--const", metavar="NAME[=VALUE]", help="Fix a name's value, or keep it as a symbol.")
]
Output = Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write here, not to standard output.")]

Format = Annotated[
    str | None,
    Option(
        "--format", metavar="FORMAT", help="text, markdown, latex, beamer or html. By default, the file's extension."
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Precision = Annotated[str, Option(metavar="double|float", help="For C: float uses no doubles.")]
NoCheck = Annotated[bool, Option("--no-check", help="Do not run the code first, as when there is no C compiler.")]
SubjectTo = Annotated[list[str] | None, Option(metavar='"a + b = 1"', help="A linear equality or inequality.")]
Replicates = Annotated[int | None, Option(metavar="N", help="Each new reading is the mean of so many.")]
Solve = Annotated[str | None, Option(metavar="VARIABLE", help="Find this one, though the new points have its column.")]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Draw the fit: .png, .svg or .pdf.")]
Log = Annotated[str | None, Option(metavar="x|y|xy|none", help="The plot's logarithmic axes.")]
Export = Annotated[Path | None, Option(metavar="FILE", help="Write the fit as .py, .h, .js or .sql.")]
Loss = Annotated[str | None, Option(metavar="huber|bisquare", help="Take weight from outliers.")]
Levels = Annotated[list[str] | None, Option(metavar="COLUMN=A,B,C", help="A category's levels, in order.")]
Search = Annotated[list[str] | None, Option(metavar="w=LOW:HIGH|w=START", help="Narrow the search for a parameter.")]


def constants_of(given: list[str] | None) -> dict[str, str | None]:
    """From NAME=VALUE or NAME, each alone or several with commas between."""
    constants: dict[str, str | None] = {}
    for each in (part for text in given or [] for part in (text.split(",") if text.count("=") > 1 else [text])):
        name, equals, value = map(str.strip, each.partition("="))
        if name in constants:
            raise LsqError(f"{name} is given twice. Give it one value.")
        constants[name] = value if equals else None
    return constants


def weights_of(given: list[str]) -> str | list[str]:
    """One formula, or one for each of several equations."""
    if len(given) > 1 and not all("=" in each for each in given):
        raise LsqError("--weights is given twice. Leave one out, or for several equations write each as LEFT=FORMULA.")
    return given if len(given) > 1 else given[0]


_FITTING = {
    "weights": Annotated[
        list[str] | None,
        Option(metavar="[LEFT=]FORMULA", help="Multiplies squared residuals: a column, 1/x^2 or 1/fitted^2."),
    ],
    "sigma": Annotated[
        list[str] | None,
        Option(
            metavar="[VARIABLE=]FORMULA", help="Absolute error bars: a column or a formula. For counts, sqrt(fitted)."
        ),
    ],
    "where": Annotated[str | None, Option(metavar='"flag == 0"', help="Fit only the rows that meet this condition.")],
    "coefficients": Coefficients,
    "variables": Variables,
    "const": Const,
    "search": Search,
    "subject_to": SubjectTo,
    "loss": Loss,
    "levels": Levels,
    "ridge": Annotated[float | None, Option(metavar="VALUE", help="Penalise the squares of the coefficients.")],
    "exact": Annotated[bool | None, Option("--exact", help="Also solve in fractions, from the decimals as written.")],
    "errors": Annotated[
        str | None,
        Option(
            metavar="KIND",
            help="classical (the default), robust, hc0 to hc3, cluster:COLUMN for groups of related rows, "
            "or for autocorrelation hac[:LAGS] or ar1[:COLUMN].",
        ),
    ],
    "level": Annotated[float | None, Option(metavar="P", help="The level of the intervals: 0.95 by default.")],
    "report": Annotated[list[str] | None, Option(metavar='"A = a/b"', help="A derived quantity, with its error.")],
    "engine": Annotated[str | None, Option(metavar="numpy|numba", help="By default, the quicker one.")],
    "scheduler": Annotated[str | None, Option(metavar="ADDRESS", help="Read and fit the files on this Dask cluster.")],
}


def _reading(flag: str, metavar: str, explanation: str) -> Any:
    return Option(flag, metavar=metavar, help=explanation, rich_help_panel="Reading data")


_READING = {
    "sheet": Annotated[str | None, _reading("--sheet", "NAME", "The sheet of a workbook.")],
    "columns": Annotated[str | None, _reading("--columns", "t,y", "Name the columns of a file without a header.")],
    "missing": Annotated[list[str] | None, _reading("--missing", "VALUE", "One more marker of a missing value.")],
    "decimal": Annotated[str | None, _reading("--decimal", "point|comma", "The decimal mark, if it is ambiguous.")],
    "separator": Annotated[str | None, _reading("--separator", "CHARACTER", "What separates the columns.")],
    "header_line": Annotated[int | None, _reading("--header-line", "N", "The line that holds the header.")],
    "encoding": Annotated[str | None, _reading("--encoding", "NAME", "The text's encoding, such as cp1252.")],
    "skip": Annotated[list[str] | None, _reading("--skip", "LINES", "Leave out these lines, such as 8 or 8-12.")],
    "keep": Annotated[list[str] | None, _reading("--keep", "LINES", "These lines are data, whatever they look like.")],
    "clock": Annotated[str | None, _reading("--clock", "elapsed|daily", "What clock times do at midnight.")],
    "date_order": Annotated[
        str | None,
        _reading("--date-order", "dmy|mdy|ymd|none", "How to read 03/04/2024. With none, 20240304 is a number."),
    ],
    "time_unit": Annotated[str | None, _reading("--time-unit", "UNIT", "What dates count in: day by default.")],
    "time_origin": Annotated[
        str | None, _reading("--time-origin", "DATE", "The zero of time: the first date by default.")
    ],
}


def takes(options: dict[str, Any]) -> Callable[[Command], Command]:
    """Give a command that ends in `**keywords` these options before its own, and those for reading data after.

    It receives the ones that were given, as the library's keywords. So their defaults are the library's.
    """

    def declared(table: dict[str, Any]) -> list[Parameter]:
        return [Parameter(key, Parameter.KEYWORD_ONLY, default=None, annotation=kind) for key, kind in table.items()]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_options(**values: Any) -> None:
            given = {name: value for name, value in values.items() if value is not None}
            if "const" in options:
                given["constants"] = constants_of(given.pop("const", None))
            if isinstance(given.get("weights"), list):
                given["weights"] = weights_of(given["weights"])
            command(**given)

        *own, _ = (each.replace(kind=Parameter.KEYWORD_ONLY) for each in signature(command).parameters.values())
        parameters = [*declared(options), *own, *declared(_READING)]
        vars(with_options)["__signature__"] = Signature(parameters)
        with_options.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_options

    return decorate


reads_data, fits_data = takes({}), takes(_FITTING)
