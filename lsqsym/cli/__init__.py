"""Arguments in, one library call, output. Commands import the library only when they run."""

import gc
import sys
from typing import Annotated

import typer

from lsqsym.cli import compare, derive, exercise, fit, generate
from lsqsym.errors import LsqError
from lsqsym.version import VERSION

app = typer.Typer(
    help="A least-squares compiler: from a model to its normal equations to fast, checked fitting code.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (derive.derive, exercise.exercise, generate.generate, fit.fit, compare.compare):
    app.command(no_args_is_help=True)(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"lsqsym {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def main() -> None:
    # Imports make many objects and little garbage. Looking for it, and again at exit, is a fifth of a short run.
    gc.set_threshold(200_000, 20, 20)
    try:
        app(prog_name="lsqsym")
    except LsqError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()
