"""Writes results: whole files or none, and never over an input."""

import errno
import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from lsqsym.errors import LsqError
from lsqsym.writing import Content, check_extension, pieces_of, write_files

# What each kind of output can be: the format that goes with each extension, or with none.
_DOCUMENTS = {"": "text", ".txt": "text", ".md": "markdown", ".markdown": "markdown", ".tex": "latex"}
_DOCUMENTS |= {".html": "html", ".htm": "html"}
_FORMATS = {
    "A lesson": _DOCUMENTS,
    "An exercise": _DOCUMENTS | {".gift": "gift"},
    "A key": _DOCUMENTS,
    "A report": _DOCUMENTS | {".json": "json", ".csv": "csv"},
    "A comparison": _DOCUMENTS | {".json": "json"},
    "A plot": {".png": "png", ".svg": "svg", ".pdf": "pdf"},
    "A table of fits": {".csv": "csv", ".tsv": "tsv", ".json": "json", ".parquet": "parquet"},
}
_OTHER_DOCUMENTS = (
    " Any other name needs --format. For a PDF, write a .tex file and run pdflatex on it."
    " For Word, write an .html file and run: pandoc lesson.html -M title= -o lesson.docx"
)
_HINTS = {"A lesson": _OTHER_DOCUMENTS, "An exercise": _OTHER_DOCUMENTS}


def format_of(path: Path | None, content: str, *, as_json: bool = False) -> str:
    """The format that a file's name asks for. Standard output gets the content's first."""
    if as_json:
        check_extension(path, "JSON", ".json")
        return "json"
    formats = _FORMATS[content]
    suffix = path.suffix.lower() if path else next(iter(formats))
    if suffix not in formats:
        known, hint = ", ".join(filter(None, formats)), _HINTS.get(content, "")
        raise LsqError(f"{content} is written as {known}, not as {suffix or 'a name without an extension'}.{hint}")
    return formats[suffix]


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[str | Path | None] = ()) -> None:
    """Call before any work, so that a refusal is quick and nothing is half done."""
    # 0 is standard input, which the shell may have opened on a file.
    named = [0 if str(path) == "-" else os.path.expanduser(path) for path in inputs if path]  # noqa: PTH111
    sources = [*map(os.stat, filter(os.path.exists, named))]
    targets = [path for path in outputs if path is not None]
    for path in targets:
        if path.is_file() and any(os.path.samestat(path.stat(), source) for source in sources):
            raise LsqError(f"{path} is an input. Choose another name for the output.")
        if path.is_dir() or not path.parent.is_dir():
            raise LsqError(f"Cannot write {path}: " + ("it is a folder." if path.is_dir() else "no such folder."))
        if path.exists() and not os.access(path, os.W_OK):
            raise LsqError(f"Cannot write {path}: it is read-only. Choose another name for the output.")
    if len({path.resolve() for path in targets}) < len(targets):
        raise LsqError("Two outputs have the same name. Give each its own.")


def write(outputs: Mapping[Path | None, Content]) -> None:
    """None stands for standard output. The files appear only once all of them are complete."""
    write_files({path: content for path, content in outputs.items() if path is not None})
    if (shown := outputs.get(None)) is not None:
        _show(pieces_of(shown, sys.stdout.encoding))


def _show(pieces: Iterable[bytes]) -> None:
    try:
        for piece in pieces:
            sys.stdout.buffer.write(piece)
        sys.stdout.buffer.flush()
    except BrokenPipeError:  # The reader has had enough, as `head` does. Typer ends quietly.
        raise
    except OSError as error:
        cause = "it is closed" if error.errno == errno.EBADF else error.strerror
        raise LsqError(f"Cannot write standard output: {cause}. Send it elsewhere, or give -o FILE.") from None


def open_closed_streams() -> None:
    """Python has None for a closed stream. In its place input is empty, output fails, and notes are dropped."""
    sys.stdin = sys.stdin or os.fdopen(os.open(os.devnull, os.O_RDONLY))
    sys.stdout = sys.stdout or os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    sys.stderr = sys.stderr or os.fdopen(os.open(os.devnull, os.O_WRONLY), "w", errors="replace")


def note(message: str) -> None:
    print(message, file=sys.stderr)
