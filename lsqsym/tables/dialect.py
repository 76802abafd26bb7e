"""How a text file's lines split into cells, learnt from its opening lines."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from lsqsym.tables.layout import Layout, Row, find_layout, trimmed
from lsqsym.tables.numerals import possible_marks
from lsqsym.tables.options import ReadOptions

SPACES, WIDE_SPACES = " ", "  "
_CELLS = {
    SPACES: re.compile(r'"([^"]*)"(?!\S)|(#\s*\S+|[^ \t\r\n]+)'),
    WIDE_SPACES: re.compile(r'"([^"]*)"(?!\S)|((?:#\s*)?\S+(?: \S+)*)'),
}


def split_lines(lines: Iterable[str], separator: str, first_line: int = 1) -> Iterator[tuple[Row, int]]:
    """Each row with the line on which it starts, and the last line that it takes up."""
    if separator in _CELLS:
        for number, line in enumerate(lines, first_line):
            yield (number, [quoted or bare for quoted, bare in _CELLS[separator].findall(line)]), number
        return
    # A quotation mark in a comment opens nothing.
    lines = (line.replace(f'{separator}"', separator) if line.startswith("# ") else line for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = first_line
    for cells in reader:
        end = first_line + reader.line_num - 1
        yield (start, [cell.strip() for cell in cells]), end
        start = end + 1


@dataclass(frozen=True)
class Dialect:
    separator: str
    layout: Layout
    likely_mark: str | None


def find_dialect(lines: Sequence[str], options: ReadOptions) -> Dialect:
    """Try each separator. The best one gives a header that fits, and the most cells that are numbers or dates."""
    text = "".join(lines)
    separators = [each for each in ("\t", ";", "|", ",", SPACES, WIDE_SPACES) if each in text or each == SPACES]
    separators += [","] * ("," not in text)  # One column, whose cells may hold spaces.
    if options.separator:
        separators = [SPACES, WIDE_SPACES] if options.separator == SPACES else [options.separator]
    trials = [_try(lines, separator, options) for separator in separators]
    separator, layout, rows = max(trials, key=lambda trial: _merit(trial[0], trial[1], options))
    if separator == SPACES and layout.header and len(layout.header[1]) != layout.width:
        # Names may hold single spaces. A line that splits neither way into one name for each column is a title.
        (header, _), *_ = split_lines([lines[layout.header[0] - 1]], WIDE_SPACES, layout.header[0])
        fitting = header if len(header[1]) == layout.width else None
        layout = replace(layout, header=fitting)
    return Dialect(separator, layout, _likely_mark(separator, layout, rows))


def _try(lines: Sequence[str], separator: str, options: ReadOptions) -> tuple[str, Layout, list[Row]]:
    rows = []
    with suppress(csv.Error):  # Reading the data reports it, with its line.
        for row, _ in split_lines(lines, separator):
            rows.append(row)
    return separator, find_layout(rows, options), rows


def _merit(separator: str, layout: Layout, options: ReadOptions) -> tuple[bool, bool, bool, float, bool]:
    names = options.column_names or (trimmed(layout.header[1]) if layout.header else [])
    fits = len(names) >= layout.width if separator not in _CELLS and not options.columns else len(names) == layout.width
    if layout.width == 1 and len(names) == 1 and not options.columns:
        fits = not re.search(r"[,;|\t]", names[0])
    # Splitting on spaces would also split on tabs, and lose the empty cells between them.
    tabbed = separator == "\t" and fits and layout.width > 1
    return bool(layout.value_columns), fits, tabbed, layout.value_share, layout.width > 1


def _likely_mark(separator: str, layout: Layout, rows: Sequence[Row]) -> str | None:
    if separator == ",":
        return "."
    shown = set()
    for line, cells in rows:
        if line >= layout.first_line:
            shown |= {marks[0] for marks in map(possible_marks, cells) if len(marks) == 1}
    if not shown:
        return None if separator == ";" else "."
    return shown.pop() if len(shown) == 1 else None
