"""Bytes that can be read more than once, from a path, a pipe or a compressed file."""

import gzip
import io
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from lsqsym.errors import LsqError, suggestion
from lsqsym.tables.faults import DataError, Mend, Spot

_SAMPLE_BYTES = 1 << 16


class Stream:
    def __init__(self, path: Path, label: str, size: int | None) -> None:
        self.path, self.label, self.size = path, label, size

    @contextmanager
    def open(self) -> Iterator[tuple[io.BufferedReader, Callable[[], float]]]:
        """The uncompressed bytes, and a way to ask what share of them has been read."""
        try:
            with self.path.open("rb") as raw:
                size = max(1, self.path.stat().st_size)
                file: Any = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
                yield file, lambda: raw.tell() / size
        except (OSError, EOFError, zlib.error) as problem:
            raise LsqError(f"Cannot read {self.label}: {getattr(problem, 'strerror', None) or problem}.") from None

    def sample(self) -> bytes:
        with self.open() as (file, _):
            return file.read(_SAMPLE_BYTES)

    def as_utf8(self, encoding: str | None) -> "Stream":
        """The same text in UTF-8, with lines that end in a line feed."""
        sample = self.sample()
        encoding = encoding or self._encoding(sample)
        if encoding == "utf_8" and b"\r" not in sample.replace(b"\r\n", b"")[:-1]:
            return self
        with self.open() as (file, _), _spool(self.label, self.size) as (copy, target):
            text = io.TextIOWrapper(file, encoding, "replace")
            while piece := text.read(1 << 20):
                target.write(piece.encode())
        return copy

    def _encoding(self, sample: bytes) -> str:
        from charset_normalizer import from_bytes

        if len(sample) == _SAMPLE_BYTES and (end := sample.rfind(b"\n")) > 0:
            sample = sample[: end + end % 2]  # Never half a character.
        matches = from_bytes(sample, cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"], threshold=100)
        best = min(matches, key=lambda match: match.encoding == "cp1252", default=None)  # Nearly anything is cp1252.
        if best is None or 20 * str(best).count("\0") > len(str(best)):
            likeliest = "utf-16-le" if b"\0" in sample else "latin-1"
            mend = Mend({"encoding": likeliest}, "or the name of another encoding, if it is text after all")
            raise DataError(f"{self.label} is not text, Excel or Parquet.", Spot(self.label), [mend])
        return best.encoding


@contextmanager
def _spool(label: str, size: int | None) -> Iterator[tuple[Stream, IO[bytes]]]:
    """A temporary file that lasts as long as its stream."""
    with tempfile.NamedTemporaryFile(prefix="lsqsym-", delete=False) as target:
        stream = Stream(Path(target.name), label, size)
        weakref.finalize(stream, stream.path.unlink, missing_ok=True)
        yield stream, target


def open_stream(name: str) -> Stream:
    if name == "-":
        return _copy_of(sys.stdin.buffer, "standard input")
    path = Path(name).expanduser()
    try:
        if path.is_file():
            return Stream(path.absolute(), name, _size(path))
        with path.open("rb") as pipe:
            return _copy_of(pipe, name)
    except FileNotFoundError:
        siblings = (str(sibling) for sibling in path.parent.glob(f"*{''.join(filter(str.isalnum, path.suffix))}"))
        misplaced = " This argument names a file. Put each model in quotes, and check the order of the arguments."
        hint = suggestion(name, siblings) if path.suffix[1:].isalpha() or "=" not in name else misplaced
        raise LsqError(f"There is no file {name}.{hint}") from None
    except (OSError, ValueError) as problem:
        raise LsqError(f"Cannot read {name[:200]}: {getattr(problem, 'strerror', problem)}.") from None


def _size(path: Path) -> int:
    """Gzip ends with its content's size, modulo 4 GB. So a large archive counts as large whatever that says."""
    with path.open("rb") as file:
        zipped, size = file.read(2) == b"\x1f\x8b", file.seek(0, io.SEEK_END)
        file.seek(max(size - 4, 0))
        return max(int.from_bytes(file.read(), "little"), size * (10 if size > 1 << 21 else 1)) if zipped else size


def _copy_of(pipe: IO[bytes], label: str) -> Stream:
    with _spool(label, None) as (stream, target):
        shutil.copyfileobj(pipe, target)
    stream.size = _size(stream.path)
    return stream
