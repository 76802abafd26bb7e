"""Text files, read in blocks of whole lines: by Polars where a block is regular, and line by line where not."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from importlib.util import find_spec
from itertools import chain, islice
from typing import IO, Any

import numpy as np

from lsqsym.forking import polars_works
from lsqsym.tables.account import SkippedLines, unsure
from lsqsym.tables.cells import Row
from lsqsym.tables.dialect import SPACES, WIDE_SPACES, find_dialect, split_lines
from lsqsym.tables.elsewhere import OtherTable, lines_that_may_name
from lsqsym.tables.faults import DataError, Mend, Spot
from lsqsym.tables.grid import CLOSING_LINES, HEAD_LINES, GridSource
from lsqsym.tables.labels import labels_in
from lsqsym.tables.options import GRID_OPTIONS, ReadOptions
from lsqsym.tables.source import Block, Wanted
from lsqsym.tables.streams import Stream

BLOCK_BYTES = 1 << 23
POLARS_BYTES = 1 << 17
"""A smaller file is read before Polars could be imported."""
_HEAD_BYTES = 1 << 16
_MOST_TRIED = 200  # Of lines that may be another table's header. Each takes milliseconds.
# A tag must be closed, since <DATE> alone may be a column's name.
_XML = re.compile(r"\s*<(\?xml|!doctype|[a-z].*?</[a-z])", re.IGNORECASE | re.DOTALL)
_JSON_OPENING = re.compile(r'\s*(\{\s*"|\[\s*[\[{])')


class TextSource(GridSource):
    takes = (*GRID_OPTIONS, "separator", "encoding")

    def __init__(self, stream: Stream, options: ReadOptions) -> None:
        self.label, self.size = stream.label, stream.size
        self._original, self._encoding = stream, options.encoding
        with self._stream.open() as (file, _):
            lines_above = (options.header_line or 1) - 1
            bytes_above = sum(map(len, islice(file, lines_above)))
            head = _head(file)
        lines = [_decode(line) for line in head]
        lines[:1] = [line.lstrip("\ufeff") for line in lines[:1]]
        if _is_json("".join(lines)):
            mend = "Export it as CSV, or in Python, load it and give its columns."
            raise DataError(f"{self.label} is JSON, not a table. {mend}", Spot(self.label))
        self._separator, layout, self.likely_mark = find_dialect(lines, options)
        if not (layout.matches or options.given("columns", "header_line")) and _XML.match("".join(lines)):
            raise DataError(f"{self.label} is XML or HTML, not a table. Export it as CSV.", Spot(self.label))
        self.spaced = self._separator in (SPACES, WIDE_SPACES)
        self.lay_out(layout, options)
        marks = 3 if head and head[0].startswith(b"\xef\xbb\xbf") else 0
        self._start = bytes_above + max(marks, sum(map(len, head[: self.first_line - 1 - lines_above])))
        self._units = layout.heading[-1][0] + 1 - self.first_line if layout.heading else 0

    @cached_property
    def _stream(self) -> Stream:
        return self._original.as_utf8(self._encoding)

    def __getstate__(self) -> dict[str, Any]:
        """A copy in UTF-8 is a temporary file of this process. Another makes its own."""
        return {name: value for name, value in vars(self).items() if name != "_stream"}

    def rows_at(self, lines: range) -> list[Row]:
        rows = []
        with self._stream.open() as (file, _), suppress(csv.Error):
            texts = (_decode(line).lstrip("\ufeff") for line in islice(file, lines.start - 1, lines.stop - 1))
            for row, _end in split_lines(texts, self._separator, lines.start):
                rows.append(row)
        return rows

    def other_tables(self, names: Sequence[str]) -> Iterator[OtherTable]:
        with self._stream.open() as (file, _):
            for line, texts in islice(lines_that_may_name(names, file), _MOST_TRIED):
                if not self.options.skips(line):
                    layout = find_dialect(texts, replace(self.options, header_line=line))[1]
                    yield OtherTable(self.place(line), layout, {"header_line": str(line)})

    def blocks(self, wanted: Wanted) -> Iterator[Block]:
        """The last lines of each block are held back, since they may turn out to close the table."""
        with self._stream.open() as (file, progress):
            file.read(self._start)
            units = b"".join(file.readline() for _ in range(self._units))
            account = SkippedLines()
            _, line = self._rows(units, file, self.first_line, account)
            held = b""
            while file.peek(1):
                data = b"".join([held, file.read(BLOCK_BYTES), file.readline()])
                cut = _start_of_closing(data)
                rest = io.BytesIO(data[cut:])
                if cut:
                    share = min(progress(), 0.999)
                    block, line = self._read(data[:cut], chain(rest, file), wanted, line, account, share)
                    yield block
                    account = SkippedLines()
                held = rest.read()
            rows, end = self._rows(held, iter(()), line, account)
        rows = self.without_notes(rows, account)
        last, cells = rows[-1] if rows and not held.endswith(b"\n") else (0, [])
        if last == end - 1 and 0 < len(cells) < self.layout.shape.length and not self.options.keeps(last):
            raise unsure(last, self.label, "is the last, and seems to be cut short")
        yield self.block(rows, wanted, account)

    def _read(
        self, data: bytes, more: Iterator[bytes], wanted: Wanted, line: int, account: SkippedLines, share: float
    ) -> tuple[Block, int]:
        """With the next line's number."""
        if (
            len(data) > POLARS_BYTES
            and polars_works()
            and find_spec("polars")  # A browser has none.
            and not self.options.names_lines(line, lambda: line + data.count(b"\n"))
        ):
            from lsqsym.tables.regular import lines_that_may_hold_labels, read_regular

            if regular := read_regular(data, self._separator, self.names, wanted, line, self.layout.heading):
                cells, lines, blank = regular
                if blank:
                    account.add("blank", self.place(line + blank[0]), len(blank))
                places, texts = lines_that_may_hold_labels(data, self._separator)
                rows_of_places = np.searchsorted(lines, places + line).tolist() if blank else places.tolist()
                split = (row[1] for row, _ in split_lines(texts, self._separator))
                labels = labels_in(zip(rows_of_places, split, strict=True))
                return self.block_at(lines, cells, share, account, labels), line + len(lines) + len(blank)
        rows, line = self._rows(data, more, line, account)
        return self.block(rows, wanted, account, share), line

    def _rows(self, data: bytes, more: Iterator[bytes], first: int, account: SkippedLines) -> tuple[list[Row], int]:
        """The definition of how lines are read. `read_regular` must agree with it, or decline."""
        texts, rows, line = io.StringIO(_decode(data), newline="\n").readlines(), [], first

        def supply() -> Iterator[str]:
            yield from texts
            yield from map(_decode, more)  # Only a quoted cell that runs past the block gets here.
            raise csv.Error

        try:
            for row, end in split_lines(supply(), self._separator, first) if texts else ():
                if end > line:
                    self._refuse_swallowed_rows(row)
                rows.append(row)
                if (line := end + 1) >= first + len(texts):
                    break
        except csv.Error:
            cause = f"In {self.place(line)}, a quotation mark is never closed."
            raise DataError(cause, Spot(self.label, line)) from None
        quoted = (number for number, text in enumerate(texts, first) if text.startswith('"#'))
        return self.kept(rows, account, quoted), line

    def _refuse_swallowed_rows(self, row: Row) -> None:
        """Two ditto marks would make one cell of the rows between them."""
        inner = ([*map(str.strip, text.split(self._separator))] for cell in row[1] for text in cell.split("\n"))
        rows = (
            cells for cells in inner if len(cells) >= max(self.layout.shape.width, 2) and self.layout.has_value(cells)
        )
        if any(rows) and not self.options.keeps(row[0]):
            cause = (
                f"A quotation mark in {self.place(row[0])} holds whole rows in one cell. "
                "Remove the marks that do not quote a cell."
            )
            raise DataError(cause, Spot(self.label, row[0]), [Mend({"keep": str(row[0])}, "if it is one cell")])


def _decode(data: bytes) -> str:
    return data.decode("utf-8", "replace")


def _is_json(head: str) -> bool:
    """One value, or one to a line. An instrument's settings in JSON may also stand above a table."""
    if not _JSON_OPENING.match(head):
        return False
    head = head.strip()
    try:
        _, end = json.JSONDecoder().raw_decode(head)
    except (ValueError, RecursionError):
        return True  # The value goes on past the head.
    return end == len(head) or bool(_JSON_OPENING.match(head, end))


def _start_of_closing(data: bytes) -> int:
    """Empty rows, of which a spreadsheet may leave thousands, do not count."""
    tail = data[-(1 << 20) :]
    end = len(data) - (len(tail) - len(tail.rstrip(b' \t\r\n,;|"')))
    for _ in range(CLOSING_LINES):
        end = max(data.rfind(b"\n", 0, end), 0)
    return end + 1 if end else 0


def _head(file: IO[bytes]) -> list[bytes]:
    """Enough opening lines to see past any comments and titles."""
    head: list[bytes] = []
    count = size = 0
    for line in file:
        head.append(line)
        if line.strip() and not (line.startswith(b"#") and len(head) < 10_000):
            count, size = count + 1, size + len(line)
        if count >= HEAD_LINES or (size > _HEAD_BYTES and count > 40):
            break
    return head
