"""How a text file's lines split into cells, learnt from its opening lines."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain

from lsqsym.tables.cells import Row, is_comment, is_value, is_word
from lsqsym.tables.layout import Layout, find_layout
from lsqsym.tables.numerals import possible_marks
from lsqsym.tables.options import ReadOptions

SPACES, WIDE_SPACES = " ", "  "
_CELLS = {
    SPACES: re.compile(r'"([^"]*)"(?!\S)|((?:#|^%)\s*\S+|[^ \t\r\n]+)'),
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


def find_dialect(lines: Sequence[str], options: ReadOptions) -> tuple[str, Layout, str | None]:
    """The separator whose header has most of the model's names and fits the rows, with its likely decimal mark.

    The lines start at the header's, if the options give that.
    """
    text = "".join(lines)
    separators = [each for each in ("\t", ";", "|", ",", SPACES, WIDE_SPACES) if each in text or each == SPACES]
    if "," not in text:  # One column, whose cells may hold spaces.
        separators.append(",")
    if options.separator:
        separators = [SPACES, WIDE_SPACES] if options.separator == SPACES else [options.separator]
    layouts = {separator: _layout(lines, separator, options) for separator in separators}
    separator = max(layouts, key=lambda each: _merit(each, layouts[each], options))
    return separator, layouts[separator], _likely_mark(separator, layouts[separator].sample)


def _layout(lines: Sequence[str], separator: str, options: ReadOptions) -> Layout:
    rows, first_line = [], options.header_line or 1
    with suppress(csv.Error):  # Reading the data reports it, with its line.
        for row, _ in split_lines(lines, separator, first_line):
            rows.append(row)
    if separator == SPACES:  # Names may hold single spaces.
        wide = dict(row for row, _ in split_lines(lines, WIDE_SPACES, first_line))
        usual = len(rows[-1][1]) if rows else 0
        rows = [
            (k, wide[k] if len(wide[k]) == usual and not any(map(is_value, wide[k])) else cells) for k, cells in rows
        ]
    layout = find_layout(rows, options, separator in _CELLS)
    # R quotes its row names, and gives their column no name.
    texts = [lines[line - first_line].strip() for line, _ in [*layout.heading[:1], *layout.sample]]
    distinct = len({cells[0] for _, cells in layout.sample}) == len(layout.sample)
    from_r = (
        distinct and all(text.startswith('"') for text in texts) and not all(t.endswith(separator) for t in texts[1:])
    )
    if from_r and layout.heading and len(layout.heading[0][1]) == layout.shape.length - 1 and not options.column_names:
        top = layout.heading[0][0]
        layout = find_layout(
            [(k, ["", *cells] if k == top else cells) for k, cells in rows], options, separator in _CELLS
        )
    return layout


def _merit(separator: str, layout: Layout, options: ReadOptions) -> tuple[float, ...]:
    names, rows = layout.names, [cells for _, cells in layout.sample if not is_comment(cells)]
    fits = (
        len(names) >= layout.shape.width
        if separator not in _CELLS and not options.column_names
        else len(names) == layout.shape.width
    )
    if layout.shape.width == 1 and len(names) == 1 and not options.column_names:
        fits = not re.search(r"[,;|\t]", names[0])
    values, words = (sum(map(test, chain(*rows))) for test in (is_value, is_word))
    # Splitting on spaces would also split on tabs, and lose the empty cells between them.
    tabbed = (
        separator == "\t"
        and fits
        and layout.shape.width > 1
        and (bool(layout.heading) or all(len(cells) > 1 for cells in rows))
    )
    return (
        layout.matches,
        bool(layout.shape.value_columns),
        fits,
        tabbed,
        values / (values + words or 1),
        len(rows),
        layout.shape.width > 1,
    )


def _likely_mark(separator: str, rows: Sequence[Row]) -> str | None:
    if separator == ",":
        return "."
    shown = {marks[0] for _, cells in rows for marks in map(possible_marks, cells) if len(marks) == 1}
    if not shown:
        return None if separator == ";" else "."
    return shown.pop() if len(shown) == 1 else None
