"""Writes results: whole files or none, and never over an input."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from lsqsym.errors import LsqError


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[str | Path | None] = ()) -> None:
    """Call before any work, so that a refusal is quick and nothing is half done."""
    sources = [Path(path) for path in inputs if path is not None and Path(path).exists()]
    targets = [path for path in outputs if path is not None]
    for path in targets:
        if path.exists() and any(path.samefile(source) for source in sources):
            raise LsqError(f"{path} is an input. Choose another name for the output.")
        if path.is_dir() or not path.parent.is_dir():
            raise LsqError(f"Cannot write {path}: " + ("it is a folder." if path.is_dir() else "no such folder."))
    if len({path.resolve() for path in targets}) < len(targets):
        raise LsqError("Two outputs have the same name. Give each its own.")


def write(content: str | bytes, path: Path | None = None) -> None:
    """To a file, which appears only once it is complete, or else to standard output."""
    if path is None:
        if isinstance(content, str):
            content = content.encode(sys.stdout.encoding, "backslashreplace")
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
        return
    data = content.encode() if isinstance(content, str) else content
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
            path.write_bytes(data)
        else:
            draft.write_bytes(data)
            draft.replace(target)
    except OSError as error:
        raise LsqError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        if draft.exists():
            draft.unlink()


def note(message: str) -> None:
    print(message, file=sys.stderr)
