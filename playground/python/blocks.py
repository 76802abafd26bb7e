"""Text that is pasted into a cell. As in a spreadsheet, each line is a row, so that no value slides against another."""

import csv
import io
import re
from dataclasses import replace

from page_table import HEADER, Cells, PageTable, widened
from pasting import refuse_too_many, table_in, with_points

from lsqsym.naming import find_name
from lsqsym.tables import DataError, Mend, ReadOptions
from lsqsym.tables.cells import is_value, is_word

Grid = list[list[str]]


class _Block(Cells):
    likely_mark = None  # It is part of a table, whose other parts may have shown either decimal mark.


def pasted(table: PageTable, text: str, row: int, column: int, options: ReadOptions) -> PageTable:
    """From the top, a block replaces whole columns. Lower down, or if it is one row, it covers only its own cells.

    The `options` hold the user's answers, in the terms of a file: its separator, its header's line, or a line to keep.
    """
    grid = _split(text, options.separator or _separator(text))
    refuse_too_many(len(grid) - 1)
    is_whole_columns = row <= 0 and len(grid) > 1
    is_at_corner = is_whole_columns and column == 0 and len(grid[0]) > 1
    if is_at_corner and not (all(map(_may_be_name, grid[0])) or all(map(is_value, grid[0]))):
        return table_in(f"{text.rstrip()}\n".encode(), table, options)  # It may have a title, or run across.
    names = grid.pop(0) if row <= 0 and _has_names(grid, table, row, options) else []
    rows = _with_points(grid, options)
    if is_at_corner and names:
        return PageTable(names, rows).weighted_like(table)
    if is_whole_columns:  # No old cell may be fitted beside the new.
        rows += [[""] * len(rows[0])] * (len(table.rows) - len(rows))
    return _covered(table, names, rows, max(row, 0), column)


def _separator(text: str) -> str:
    """A spreadsheet parts cells by tabs. Other marks also stand in numbers and labels, so they are seldom sure."""
    filled = [line.strip() for line in text.splitlines() if line.strip()]
    if "\t" in text or not filled:
        return "\t"
    data = filled[1:] or filled  # The first line may be a header.
    for mark in ";, ":
        if all(mark in line for line in filled):
            cells = (cell.strip() for line in data for cell in line.split(mark) if cell)
            if all(map(is_value, cells)) and not all(map(is_value, data)):
                return mark
            if mark != " ":
                mends = Mend({"separator": "tab"}), Mend({"separator": mark})
                raise DataError(f"Is {data[0]!r} one cell, or several?", mends=mends)
    return "\t"


def _split(text: str, separator: str) -> Grid:
    """Every row has as many cells."""
    lines = io.StringIO(text, newline=None)
    rows = [*(map(str.split, lines) if separator == " " else csv.reader(lines, delimiter=separator))]
    width = max(1, *map(len, rows))
    return [[" ".join(cell.split()) for cell in cells] + [""] * (width - len(cells)) for cells in rows]


def _may_be_name(cell: str) -> bool:
    """It has a letter, and is no spreadsheet's error such as #DIV/0!."""
    return is_word(cell) and bool(re.match(r"(?!#).*[^\W\d]", cell))


def _has_names(grid: Grid, table: PageTable, row: int, options: ReadOptions) -> bool:
    """Above numbers, a word may be a name, or a marker such as ND. Taking it for a name moves the numbers up a row."""
    first, *rest = grid
    if row == HEADER:
        return any(first) and not any(map(is_value, first))
    if not all(map(_may_be_name, first)):
        return False
    if options.header_line or any(find_name(cell, [*table.headers, *options.sought]) for cell in first):
        return True
    if options.keep is None and any(is_value(cell) for cells in rest for cell in cells):
        mends = Mend({"header_line": "1"}), Mend({"keep": "1"}, "as a row of cells")
        raise DataError(f"Is {first[0]!r} the name of a column, or one of its cells?", mends=mends)
    return False


def _with_points(grid: Grid, options: ReadOptions) -> Grid:
    columns = [*map(list, zip(*grid, strict=True))]
    source = _Block([f"{k + 1} of your text" for k in range(len(columns))], grid)
    settled = (with_points(source, place, cells, options) for place, cells in enumerate(columns))
    return [*map(list, zip(*settled, strict=True))]


def _covered(table: PageTable, names: list[str], block: Grid, top: int, left: int) -> PageTable:
    """The table grows to hold the block, and loses any rows at its end that are left empty."""
    right = left + len(names or block[0])
    wide = widened(table.names, right)
    wide[left : left + len(names)] = names
    rows = [*table.rows, *[[]] * (top + len(block) - len(table.rows))]
    rows = [[*cells, *[""] * (len(wide) - len(cells))] for cells in rows]
    covers_old_cells = any(any(cells[left:right]) for cells in rows[top : top + len(block)])
    for place, cells in enumerate(block, top):
        rows[place][left:right] = cells
    while rows and not any(rows[-1]):
        rows.pop()
    reading = () if covers_old_cells else table.reading  # The user's answers may have been about those.
    return replace(table, names=wide, rows=rows, reading=reading, weighting=None).weighted_like(table)
