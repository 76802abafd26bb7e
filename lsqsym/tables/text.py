"""Text files, read in blocks of whole lines: by Polars where a block is regular, and line by line where not."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import IO, Any

import numpy as np

from lsqsym.errors import LsqError
from lsqsym.tables.dialect import SPACES, WIDE_SPACES, find_dialect, split_lines
from lsqsym.tables.layout import trimmed
from lsqsym.tables.options import ReadOptions
from lsqsym.tables.source import Block, Source, Wanted
from lsqsym.tables.streams import Stream

BLOCK_BYTES = 1 << 23
POLARS_BYTES = 1 << 17
"""A smaller file is read before Polars could be imported."""
_HEAD_LINES, _HEAD_BYTES = 300, 1 << 16
_NEWLINE, _SPACE = b"\n "

_Cells = dict[int, Any]


class TextSource(Source):
    is_text = True

    def __init__(self, stream: Stream, options: ReadOptions) -> None:
        self.label, self.size = stream.label, stream.size
        self._stream = stream.as_utf8(options.encoding)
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

    def blocks(self, wanted: Wanted) -> Iterator[Block]:
        line = self._layout.first_line
        with self._stream.open() as (file, progress):
            file.read(self._start)
            while True:
                data = file.read(BLOCK_BYTES)
                data += file.readline()
                quick = self._read_regular(data, wanted, line) if len(data) > POLARS_BYTES else None
                cells, lines, line = quick or self._read_lines(data, file, wanted, line)
                yield Block(cells, self._place(lines), progress())
                if len(data) < BLOCK_BYTES:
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
        """Polars' reading, if it can be shown to have one row for each line and no cell out of place."""
        if self._separator == WIDE_SPACES or (b"#" in data and (data.startswith(b"#") or b"\n#" in data)):
            return None
        spaced = self._separator == SPACES
        data = _single_spaced(data) if spaced else data
        codes = np.frombuffer(data, np.uint8)
        count = int(np.count_nonzero(codes == _NEWLINE)) + (not data.endswith(b"\n"))
        frame = self._parse(data, wanted)
        if frame is None or frame.height != count:
            return None
        width = len(self.names)
        if any(frame[name].null_count() < count for name in frame.columns if int(name) >= width):
            return None
        lines: Any = range(line, line + count)
        if all(frame[str(position)].has_nulls() for position in wanted):
            import polars as pl

            # A blank line is not a row with missing values.
            empty = frame.select(pl.all_horizontal(pl.all().is_null())).to_series().arg_true().to_list()
            texts = data.split(b"\n") if empty else []
            blank = [row for row in empty if not texts[row].strip(f' \t\r"{self._separator}'.encode())]
            if blank:
                rows = np.delete(np.arange(count), blank)
                frame, lines = frame[rows], rows + line
        if spaced and frame[str(width - 1)].has_nulls():
            return None
        cells = {position: frame[str(position)] for position in wanted}
        header = self._header or []
        for position, column in cells.items():
            if column.dtype.is_float() or position >= len(header):
                continue
            if (column == header[position]).any() or (b'"' in data and column.str.contains('"', literal=True).any()):
                return None
        return cells, lines, line + count

    def _parse(self, data: bytes, wanted: Wanted) -> Any:
        import polars as pl

        width = len(self.names)
        with suppress(csv.Error):
            (_, first), _ = next(split_lines([_decode(data[: data.find(b"\n")])], self._separator))
            width = max(width, len(first))
        # Polars looks for surplus cells only if it reads the last column.
        used = sorted({*wanted, *range(len(self.names) - 1, width)})
        floats = {position for position, takes_floats in wanted.items() if takes_floats()}
        for typed in (floats, set()) if floats else (floats,):
            with suppress(pl.exceptions.PolarsError):
                return pl.read_csv(
                    data,
                    has_header=False,
                    separator=self._separator,
                    schema={str(column): pl.Float64 if column in typed else pl.String for column in range(width)},
                    columns=used,
                    truncate_ragged_lines=False,
                    missing_columns="insert",
                    encoding="utf8-lossy",
                )
        return None


def _decode(data: bytes) -> str:
    return data.decode("utf-8", "replace")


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


def _single_spaced(data: bytes) -> bytes:
    """Aligned columns with one space between cells, and none at either end of a line."""
    codes = np.frombuffer(data.translate(bytes.maketrans(b"\t\r", b"  ")), np.uint8)
    codes = codes[(codes != _SPACE) | np.append(False, codes[:-1] > _SPACE)]
    return codes[(codes != _SPACE) | np.append(codes[1:] != _NEWLINE, False)].tobytes()
