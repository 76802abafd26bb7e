"""Workbooks."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from typing import IO, Any
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

from lsqsym.errors import suggestion
from lsqsym.naming import find_name
from lsqsym.tables.account import HIDDEN, SkippedLines
from lsqsym.tables.cells import Row, is_value
from lsqsym.tables.elsewhere import TRIED_LINES, OtherTable
from lsqsym.tables.faults import DataError, Located, Mend, Spot
from lsqsym.tables.grid import CLOSING_LINES, HEAD_LINES, GridSource
from lsqsym.tables.labels import labels_in
from lsqsym.tables.layout import find_layout
from lsqsym.tables.options import GRID_OPTIONS, ReadOptions
from lsqsym.tables.source import Block, Wanted
from lsqsym.tables.streams import Stream

_DAY = 86_400_000_000  # In microseconds.


class SheetSource(GridSource):
    unit, takes = "row", (*GRID_OPTIONS, "sheet")

    def __init__(self, stream: Stream, options: ReadOptions) -> None:
        from python_calamine import CalamineError, CalamineWorkbook

        self._stream, self.size = stream, stream.size
        with stream.open() as (file, _):
            try:
                book = CalamineWorkbook.from_filelike(file)
                candidates = _sheet_names(book, options.sheet, stream.label)
                sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in candidates)
                grids = ((sheet.name, sheet.to_python(skip_empty_area=False)) for sheet in sheets)
                title, grid = next((pair for pair in grids if _has_numbers(pair[1])), (None, []))
            except CalamineError as problem:
                raise DataError(f"Cannot read {stream.label} as a workbook: {problem}.", Spot(stream.label)) from None
            if title is None:
                cause = f"There are no numbers in sheet {' or '.join(candidates)} of {stream.label}."
                raise DataError(cause, Spot(stream.label))
            markup = _markup(file, title)
        self._title = title
        self.label = f"sheet {title} of {stream.label}"
        self._hidden = {*map(int, re.findall(rb'<row (?=[^>]*hidden="(?:1|true)")[^>]*?\br="(\d+)"', markup))}
        self._grid: list[list[Any]] = grid
        _restore_microseconds(self._grid, markup)
        self._rows = _as_rows(self._grid)
        self.lay_out(find_layout(self._rows[: HEAD_LINES + (options.header_line or 0)], options), options)

    def rows_at(self, lines: range) -> list[Row]:
        return self._rows[lines.start - 1 : lines.stop - 1]

    def other_tables(self, names: Sequence[str]) -> Iterator[OtherTable]:
        for title, rows in self._every_sheet():
            label = f"sheet {title} of {self._stream.label}"
            is_this_sheet = title == self._title
            for line, cells in rows:
                may_be_header = not any(map(is_value, cells)) and any(find_name(name, cells) for name in names)
                if may_be_header and not (is_this_sheet and self.options.skips(line)):
                    options = replace(self.options, header_line=line, skip=None)
                    layout = find_layout(rows[line - 1 : line + TRIED_LINES], options)
                    mend = {"header_line": str(line)} if is_this_sheet else {"sheet": title, "header_line": str(line)}
                    yield OtherTable(Located.at(Spot(label, line), f"row {line} of {label}"), layout, mend)

    def _every_sheet(self) -> Iterator[tuple[str, list[Row]]]:
        """This one first, and then the others that are visible."""
        from python_calamine import CalamineError, CalamineWorkbook

        yield self._title, self._rows
        with self._stream.open() as (file, _), suppress(CalamineError):
            book = CalamineWorkbook.from_filelike(file)
            for title in _sheet_names(book, None, self._stream.label):
                if title != self._title:
                    yield title, _as_rows(book.get_sheet_by_name(title).to_python(skip_empty_area=False))

    def blocks(self, wanted: Wanted) -> Iterator[Block]:
        account = SkippedLines()
        rows = self.kept(self._rows[self.first_line - 1 :], account)
        rows[-CLOSING_LINES:] = self.without_notes(rows[-CLOSING_LINES:], account)
        yield self._stored(rows, wanted, account)

    def _stored(self, rows: list[Row], wanted: Wanted, account: SkippedLines) -> Block:
        lines = [line for line, _ in rows]
        for line in sorted(self._hidden.intersection(lines)):
            account.add(HIDDEN, self.place(line))
        cells = {position: [_cell(self._grid[line - 1][position]) for line in lines] for position in wanted}
        return self.block_at(lines, cells, 1.0, account, labels_in(enumerate(row for _, row in rows)))


def _markup(file: IO[bytes], title: str) -> bytes:
    """A sheet's XML in an .xlsx file, for what Calamine does not pass on."""
    if not is_zipfile(file) or "xl/workbook.xml" not in (archive := ZipFile(file)).namelist():
        return b""
    book, links = (
        ElementTree.fromstring(archive.read(f"xl/{name}")) for name in ("workbook.xml", "_rels/workbook.xml.rels")
    )
    sheet = next(each for each in book.iterfind(".//{*}sheet") if each.get("name") == title)
    link = next(value for key, value in sheet.attrib.items() if key.endswith("}id"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    return archive.read(target[1:] if target.startswith("/") else f"xl/{target}")


def _restore_microseconds(grid: list[list[Any]], markup: bytes) -> None:
    """Calamine rounds times to milliseconds. The stored count of days may have more digits."""
    timed = {k for row in grid[:HEAD_LINES] for k, cell in enumerate(row) if isinstance(cell, date | time | timedelta)}
    for column in timed:
        letters = _column_letters(column).encode()
        for line, days, places in re.findall(rb'<c r="%b(\d+)"[^>]*><v>(\d+\.(\d+))</v>' % letters, markup):
            row, rest = grid[int(line) - 1], (round(float(days) % 1 * _DAY) + 500) % 1000 - 500
            cell, resolution = row[column], _DAY / 10 ** len(places)
            if abs(rest) > resolution / 2 + 0.5 and isinstance(cell, date | time | timedelta):
                whole = datetime.combine(date.min, cell) - datetime.min if isinstance(cell, time) else cell
                whole = datetime.combine(whole, time()) if type(whole) is date else whole
                row[column] = whole + timedelta(microseconds=rest)


def _column_letters(column: int) -> str:
    """A to Z, then AA to ZZ, then AAA."""
    return "" if column < 0 else _column_letters(column // 26 - 1) + chr(ord("A") + column % 26)


def _as_rows(grid: list[list[Any]]) -> list[Row]:
    return [(line, [*map(_text, row)]) for line, row in enumerate(grid, 1)]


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
    cause = f"{label} has no sheet {given}.{suggestion(wanted, names)}"
    raise DataError(cause, Spot(label), [Mend({"sheet": name}) for name in names])
