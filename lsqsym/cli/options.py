"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

ModelText = Annotated[str, Argument(metavar="MODEL", help='Such as "y = a + b*x" or "y = [poly(x, 3)]".')]
Coefficients = Annotated[
    str | None, Option("--coefficients", metavar="a,b", help="The names to fit, where the text leaves it open.")
]
Const = Annotated[
    list[str] | None, Option("--const", metavar="NAME[=VALUE]", help="Fix a name's value, or keep it as a symbol.")
]
Output = Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write here, not to standard output.")]


def constants_of(given: list[str] | None) -> dict[str, str | None]:
    parts = (each.partition("=") for each in given or [])
    return {name.strip(): value if equals else None for name, equals, value in parts}
