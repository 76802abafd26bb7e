"""Telling kinds of file apart by their first bytes, and the two binary kinds."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from typing import Any

from lsqsym.errors import LsqError, suggestion
from lsqsym.tables.layout import find_layout, is_value
from lsqsym.tables.options import ReadOptions
from lsqsym.tables.source import Block, Place, Source, Wanted
from lsqsym.tables.streams import Stream, open_stream
from lsqsym.tables.text import TextSource

PARQUET_ROWS = 1 << 18
_HEAD_ROWS = 300


def file_source(name: str, options: ReadOptions) -> Source:
    stream = open_stream(name)
    start = stream.sample()[:4]
    if start == b"PAR1":
        return ParquetSource(stream)
    if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return SheetSource(stream, options)
    return TextSource(stream, options)


class ParquetSource(Source):
    def __init__(self, stream: Stream) -> None:
        import polars as pl

        self._stream, self.label, self.size = stream, stream.label, stream.size
        with self._scan() as scan:
            self._stored_names = scan.collect_schema().names()
            self._rows = scan.select(pl.len()).collect().item()
        self.names = [name.strip() for name in self._stored_names]

    @contextmanager
    def _scan(self) -> Iterator[Any]:
        import polars as pl

        try:
            yield pl.scan_parquet(self._stream.path, glob=False)
        except (pl.exceptions.PolarsError, OSError) as problem:
            raise LsqError(f"Cannot read {self.label} as Parquet: {problem}") from None

    def blocks(self, wanted: Wanted) -> Iterator[Block]:
        import polars as pl

        with self._scan() as scan:
            scan = scan.select(pl.nth(list(wanted)))
            start = 0
            for frame in scan.collect_batches(chunk_size=PARQUET_ROWS) if self._rows else [scan.collect()]:
                cells = dict(zip(wanted, frame.get_columns(), strict=True))
                end = start + frame.height
                yield Block(cells, self._place(start), end / self._rows if self._rows else 1.0)
                start = end

    def _place(self, start: int) -> Place:
        return lambda row: f"row {start + row + 1} of {self.label}"


class SheetSource(Source):
    is_text = True

    def __init__(self, stream: Stream, options: ReadOptions) -> None:
        from python_calamine import CalamineError, CalamineWorkbook

        self.size = stream.size
        try:
            with stream.open() as (file, _):
                book = CalamineWorkbook.from_filelike(file)
                candidates = _sheet_names(book, options.sheet, stream.label)
                sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in candidates)
                grids = ((sheet.name, sheet.to_python(skip_empty_area=False)) for sheet in sheets)
                title, grid = next((pair for pair in grids if _has_numbers(pair[1])), (None, []))
        except CalamineError as problem:
            raise LsqError(f"Cannot read {stream.label} as a workbook: {problem}.") from None
        if title is None:
            raise LsqError(f"There are no numbers in sheet {' or '.join(candidates)} of {stream.label}.")
        self.label = f"sheet {title} of {stream.label}"
        opening = grid[: _HEAD_ROWS + (options.header_line or 0)]
        layout = find_layout([(line, list(map(_text, row))) for line, row in enumerate(opening, 1)], options)
        self.names = layout.names(options, self.label)
        self._rows = {
            line: row
            for line, row in enumerate(grid, 1)
            if line >= layout.first_line and any(map(_text, row)) and not layout.is_comment([_text(row[0]), *row[1:]])  # type: ignore[list-item]
        }
        closing = (list(map(_text, row)) for row in reversed(self._rows.values()))
        self.footer = list(takewhile(layout.is_footer, closing))
        for _ in self.footer:
            self._rows.popitem()
        if layout.header and not options.columns:
            self.header_note = f" They are read from row {layout.header[0]} (see --header-line and --sheet)."

    def blocks(self, wanted: Wanted) -> Iterator[Block]:
        lines = list(self._rows)
        cells = {position: [_cell(row[position]) for row in self._rows.values()] for position in wanted}
        yield Block(cells, lambda row: f"row {lines[row]} of {self.label}")


def _has_numbers(grid: list[list[Any]]) -> bool:
    return any(is_value(_text(cell)) for row in grid for cell in row)


def _cell(cell: Any) -> Any:
    """A workbook stores every number as a float, even a key or a header such as 2024."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return None if cell == "" else cell


def _text(cell: Any) -> str:
    return "" if cell == "" else str(_cell(cell)).strip()


def _sheet_names(book: Any, given: str | int | None, label: str) -> list[str]:
    names: list[str] = book.sheet_names
    if given is None:
        return [sheet.name for sheet in book.sheets_metadata if str(sheet.visible).endswith(".Visible")]
    wanted = str(given).strip().casefold()
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    if found := (by_number | {name.strip().casefold(): name for name in names}).get(wanted):
        return [found]
    raise LsqError(f"{label} has no sheet {given}.{suggestion(wanted, names)} --sheet is one of: {', '.join(names)}.")
