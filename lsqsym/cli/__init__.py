"""Arguments in, one library call, output. Commands import the library only when they run."""

import gc
import os
import sys
import warnings
from contextlib import suppress
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand

from lsqsym.cli import compare, derive, exercise, fit, generate, predict
from lsqsym.cli.output import note, open_closed_streams
from lsqsym.errors import LsqError, ReadingWarning
from lsqsym.version import VERSION

app = typer.Typer(
    help="A least-squares compiler: from a model to its normal equations to fast, checked fitting code.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """The parser would keep only the last of an option's values."""
        given = self.make_parser(ctx).parse_args([*args])[2]
        for option in given:
            if given.count(option) > 1 and not option.multiple:
                raise LsqError(f"{option.opts[0]} is given twice, and takes one value. Leave one out.")
        return super().parse_args(ctx, args)


for command in (derive.derive, exercise.exercise, generate.generate, fit.fit, predict.predict, compare.compare):
    app.command(cls=_Command, no_args_is_help=True)(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"lsqsym {VERSION}", flush=True)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def main() -> None:
    # Imports make many objects and little garbage. Looking for it, and again at exit, is a fifth of a short run.
    gc.set_threshold(200_000, 20, 20)
    open_closed_streams()
    warnings.simplefilter("ignore", ReadingWarning)  # Every report has a line of roles.
    # Plots only go to files. A notebook passes on its own backend, which Matplotlib may refuse at import.
    os.environ.pop("MPLBACKEND", None)
    try:
        app(prog_name="lsqsym")
    except LsqError as error:
        _stop(str(error))
    except OSError as error:
        _stop(f"{error}. Check the output, and that there is room in the temporary folder (TMPDIR).")
    finally:
        gc.freeze()


def _stop(message: str) -> NoReturn:
    with suppress(OSError):
        note(f"Error: {message}")
    with suppress(OSError):
        sys.stdout.close()  # Or Python tries once more to write what is left.
    sys.exit(2)
