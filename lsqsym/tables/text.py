"""Text files, read in blocks of whole lines: by Polars where a block is regular, and line by line where not."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import IO, Any

from lsqsym.errors import LsqError
from lsqsym.forking import polars_works
from lsqsym.tables.dialect import SPACES, WIDE_SPACES, find_dialect, split_lines
from lsqsym.tables.layout import trimmed
from lsqsym.tables.options import ReadOptions
from lsqsym.tables.source import Block, Source, Wanted
from lsqsym.tables.streams import Stream

BLOCK_BYTES = 1 << 23
POLARS_BYTES = 1 << 17
"""A smaller file is read before Polars could be imported."""
_HEAD_LINES, _HEAD_BYTES = 300, 1 << 16

_Cells = dict[int, Any]


class TextSource(Source):
    is_text = True

    def __init__(self, stream: Stream, options: ReadOptions) -> None:
        self.label, self.size = stream.label, stream.size
        self._original, self._encoding = stream, options.encoding
        with self._stream.open() as (file, _):
            head = _head(file, options.header_line or 0)
        lines = [_decode(line) for line in head]
        lines[:1] = [line.lstrip("\ufeff") for line in lines[:1]]
        dialect = find_dialect(lines, options)
        self._separator, self._layout, self.likely_mark = dialect.separator, dialect.layout, dialect.likely_mark
        self.names = self._layout.names(options, self.label)
        self._header = trimmed(self._layout.header[1]) if self._layout.header else None
        if self._layout.header and not options.columns:
            self.header_note = f" They are read from line {self._layout.header[0]} (see --header-line and --columns)."
        marks = 3 if head and head[0].startswith(b"\xef\xbb\xbf") else 0
        self._start = max(marks, sum(map(len, head[: self._layout.first_line - 1])))

    @cached_property
    def _stream(self) -> Stream:
        return self._original.as_utf8(self._encoding)

    def __getstate__(self) -> dict[str, Any]:
        """A copy in UTF-8 is a temporary file of this process. Another makes its own."""
        return {name: value for name, value in vars(self).items() if name != "_stream"}

    def blocks(self, wanted: Wanted) -> Iterator[Block]:
        line = self._layout.first_line
        with self._stream.open() as (file, progress):
            file.read(self._start)
            while True:
                data = _read_block(file)
                last = not file.peek(1)
                data = self._without_footer(data) if last else data
                quick = self._read_regular(data, wanted, line)
                cells, lines, line = quick or self._read_lines(data, file, wanted, line)
                yield Block(cells, self._place(lines), 1.0 if last else min(progress(), 0.999))
                if last:
                    return

    def _place(self, lines: Sequence[int]) -> Callable[[int], str]:
        return lambda row: f"line {lines[row]} of {self.label}"

    def _read_lines(self, data: bytes, file: IO[bytes], wanted: Wanted, line: int) -> tuple[_Cells, Sequence[int], int]:
        """The definition of how lines are read. `_read_regular` must agree with it, or decline."""
        texts = io.StringIO(_decode(data), newline="\n").readlines()
        last_line, width = line + len(texts) - 1, len(self.names)

        def supply() -> Iterator[str]:
            yield from texts
            yield from map(_decode, file)  # Only a quoted cell that runs past the block gets here.
            raise csv.Error

        rows, lines = [], []
        try:
            for (start, cells), end in split_lines(supply(), self._separator, line) if texts else ():
                if any(cells) and not self._layout.is_comment(cells) and cells != self._header:
                    rows.append(cells if len(cells) == width else self._fit_to_width(cells, start))
                    lines.append(start)
                line = end + 1
                if end >= last_line:
                    break
        except csv.Error:
            raise LsqError(f"In line {line} of {self.label}, a quotation mark is never closed.") from None
        return {position: [cells[position] for cells in rows] for position in wanted}, lines, line

    def _fit_to_width(self, cells: list[str], line: int) -> list[str]:
        width, cells = len(self.names), trimmed(cells)
        if len(cells) > width and cells[width].startswith("#"):
            return cells[:width]
        spaced = self._separator in (SPACES, WIDE_SPACES)
        if len(cells) > width or spaced:
            mend = "Write NA for a missing value" if len(cells) < width else "Quote any cell that holds the separator"
            raise LsqError(f"There are {len(cells)} cells in line {line} of {self.label}, not {width}. {mend}.")
        return cells + [""] * (width - len(cells))

    def _read_regular(self, data: bytes, wanted: Wanted, line: int) -> tuple[_Cells, Sequence[int], int] | None:
        if len(data) <= POLARS_BYTES or not polars_works():
            return None
        from lsqsym.tables.regular import read_regular

        return read_regular(data, self._separator, self.names, wanted, line)

    def _without_footer(self, data: bytes) -> bytes:
        """The file's last block, less the totals and notes that a spreadsheet puts under its data."""
        end, footer = len(data), []
        while end:
            start = data.rfind(b"\n", 0, end - 1) + 1
            cells = [cell.strip('" \t\r\n') for cell in _decode(data[start:end]).split(self._separator)]
            if any(cells) and not self._layout.is_footer(cells):
                break
            footer.append(cells)
            end = start
        self.footer = footer
        return data[:end]


def _decode(data: bytes) -> str:
    return data.decode("utf-8", "replace")


def _read_block(file: IO[bytes]) -> bytes:
    if not isinstance(file, io.BufferedReader):
        return file.read(BLOCK_BYTES) + file.readline()
    # Finding the end first saves a copy.
    start = file.tell()
    file.seek(BLOCK_BYTES, io.SEEK_CUR)
    size = BLOCK_BYTES + len(file.readline())
    file.seek(start)
    return file.read(size)


def _head(file: IO[bytes], skipped: int) -> list[bytes]:
    """Enough opening lines to see past any comments and titles."""
    head: list[bytes] = []
    count = size = 0
    for line in file:
        head.append(line)
        if len(head) > skipped and line.strip() and not line.startswith(b"# "):
            count, size = count + 1, size + len(line)
        if count >= _HEAD_LINES or (size > _HEAD_BYTES and count > 40):
            break
    return head
