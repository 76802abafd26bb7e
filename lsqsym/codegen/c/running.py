"""Compiles a generated header with a small program, and runs that on arrays."""

import os
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from lsqsym.codegen.c.printing import REALS
from lsqsym.codegen.programs import failure_of
from lsqsym.codegen.rendering import render
from lsqsym.codegen.targets import Array
from lsqsym.errors import LsqError

_FLAGS = ("-std=c99", "-O1")


def compiler() -> list[str]:
    chosen = os.environ.get("CC", "").strip()
    for command in [[chosen], _words(chosen)] if chosen else [["cc"], ["gcc"], ["clang"]]:
        if shutil.which(command[0]):
            return command
    missing = f"CC names {chosen}, which was not found" if chosen else "none of cc, gcc and clang was found"
    raise LsqError(f"The check needs a C compiler, but {missing}. Install one, set CC, or give --no-check.")


def _words(command: str) -> list[str]:
    """As a shell splits them, except that a backslash is part of a path."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""
    try:
        return list(lexer)
    except ValueError:
        raise LsqError(f"CC is {command}, where a quotation mark is never closed. Close it.") from None


class Program:
    """`main` includes the header as generated.h. It reads the file `given`, and writes the file `found`.

    Standard streams would not do: on Windows they are text, and change the bytes that end a line.
    """

    def __init__(self, header: str, main: str, flags: Sequence[str] = ()) -> None:
        command = compiler()
        self._folder = TemporaryDirectory(prefix="lsqsym-")
        folder = Path(self._folder.name)
        (folder / "generated.h").write_text(header, "utf-8")
        (folder / "main.c").write_text(main, "utf-8")
        self._program = str(folder / "main")
        _call([*command, *_FLAGS, *flags, str(folder / "main.c"), "-o", self._program, "-lm"], "compile")

    def run(self, given: bytes) -> bytes:
        with TemporaryDirectory(dir=self._folder.name) as folder:
            Path(folder, "given").write_bytes(given)
            Path(folder, "found").touch()
            _call([self._program], "run", folder)
            return Path(folder, "found").read_bytes()


def _call(command: Sequence[str], action: str, folder: str | None = None) -> None:
    if (cause := failure_of(command, folder, "error")) is not None:
        raise LsqError(
            f"The check could not {action} the C code ({cause}). Set CC to a native compiler, or give --no-check."
        )


def run_on_rows(header: str, precision: str, statement: str, rows: Array, width: int) -> Array:
    """For each row as the array `in`, the `width` numbers that a C statement leaves in `out`."""
    main = render("c/function.c.jinja", real=precision, statement=statement, given=rows.shape[1], found=width)
    with np.errstate(over="ignore"):
        given = rows.astype(REALS[precision]).tobytes()
    return np.frombuffer(Program(header, main).run(given), REALS[precision]).reshape(-1, width).astype(float)
