"""Text that is pasted into a cell. As in a spreadsheet, each line is a row, so that no value slides against another."""

import csv
import re
from dataclasses import replace

from page_table import HEADER, Cells, PageTable
from pasting import refuse_too_many, table_in, with_points

from lsqsym.naming import find_name
from lsqsym.tables import DataError, Mend, ReadOptions
from lsqsym.tables.cells import is_value, is_word

Grid = list[list[str]]


def pasted(table: PageTable, text: str, row: int, column: int, options: ReadOptions) -> PageTable:
    """From the top, a block replaces whole columns. Lower down, or if it is one row, it covers only its own cells."""
    text = text.rstrip("\r\n")
    lines = text.splitlines()
    refuse_too_many(len(lines) - 1)
    separator = options.separator or _separator(lines)
    grid = _split(lines, separator)
    if row <= 0 and column == 0 and len(grid) > 1 and len(grid[0]) > 1:  # At the corner, it is a table of its own.
        return table_in(f"{text}\n".encode(), table, options)
    names = grid.pop(0) if row <= 0 and _has_names(grid, table, row, options) else []
    rows = _with_points(grid, options)
    if row <= 0 and len(lines) > 1:
        rows += [[""] * len(rows[0])] * (len(table.rows) - len(rows))  # No old cell may be fitted beside the new.
    return _covered(table, names, rows, max(row, 0), column)


def _separator(lines: list[str]) -> str:
    """A spreadsheet parts cells by tabs. Commas and spaces may part them too, but also stand in numbers and labels."""
    for separator in "\t;":
        if any(separator in line for line in lines):
            return separator
    filled = [line.strip() for line in lines if line.strip()]
    first = filled[0]  # It may be a header.
    rest = filled[1:] or filled
    if all("," in line for line in filled):
        if all(map(is_value, rest)) and (is_value(first) or ", " in first):
            mends = Mend({"separator": "tab"}), Mend({"separator": ","})
            raise DataError(f"Is {rest[0]!r} one number, or two?", mends=mends)
        return ","
    are_numbers_apart = all(not is_value(line) and all(map(is_value, line.split())) for line in rest)
    return " " if are_numbers_apart else "\t"


def _split(lines: list[str], separator: str) -> Grid:
    """Every row has as many cells."""
    rows = [*(map(str.split, lines) if separator == " " else csv.reader(lines, delimiter=separator))]
    width = max(map(len, rows))
    return [[*map(str.strip, cells), *[""] * (width - len(cells))] for cells in rows]


def _has_names(grid: Grid, table: PageTable, row: int, options: ReadOptions) -> bool:
    """Above numbers, a word may be a name, or a marker such as ND. Taking it for a name moves the numbers up a row."""
    first, *rest = grid
    if not all(is_word(cell) and re.match(r"[^\W\d]", cell) for cell in first):
        return False
    if (
        row == HEADER
        or options.header_line
        or all(find_name(cell, [*table.headers, *options.sought]) for cell in first)
    ):
        return True
    if options.keep is None and any(is_value(cell) for cells in rest for cell in cells):
        mends = Mend({"header_line": "1"}), Mend({"keep": "1"}, "as a row of cells")
        raise DataError(f"Is {first[0]!r} the name of a column, or one of its cells?", mends=mends)
    return False


def _with_points(grid: Grid, options: ReadOptions) -> Grid:
    """A block is part of a table, whose other parts may have had either decimal mark. So neither is assumed."""
    source = Cells([f"{k + 1} of your text" for k in range(len(grid[0]) if grid else 0)], grid)
    source.likely_mark = None
    columns = (with_points(source, place, [*cells], options) for place, cells in enumerate(zip(*grid, strict=True)))
    return [[*cells] for cells in zip(*columns, strict=True)]


def _covered(table: PageTable, names: list[str], block: Grid, top: int, left: int) -> PageTable:
    """The table grows to hold the block, and loses any rows at its end that are left empty."""
    right = left + len(names or block[0])
    wide = [*table.names, *(f"column{k + 1}" for k in range(len(table.names), right))]
    wide[left : left + len(names)] = names
    rows = [*table.rows, *[[]] * (top + len(block) - len(table.rows))]
    rows = [[*cells, *[""] * (len(wide) - len(cells))] for cells in rows]
    for place, cells in enumerate(block, top):
        rows[place][left:right] = cells
    while rows and not any(rows[-1]):
        rows.pop()
    return replace(table, names=wide).with_rows(rows)
