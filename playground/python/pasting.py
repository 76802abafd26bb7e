"""A pasted or opened table, as cells that mean the same with no dialect."""

import re
from collections.abc import Sequence
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from page_table import PageTable, numbered_name, widened
from page_words import note

from lsqsym import LsqError
from lsqsym.naming import folded
from lsqsym.tables import DataError, ReadOptions, SkippedLines
from lsqsym.tables.cells import is_value
from lsqsym.tables.files import file_source
from lsqsym.tables.names import NoHeaderError
from lsqsym.tables.numerals import possible_marks
from lsqsym.tables.reader import ColumnReader
from lsqsym.tables.source import Source

MOST_ROWS = 20_000
_POINT = rb"\(([^()]+)\)[\s,;]*"


def table_in(content: bytes, present: PageTable, options: ReadOptions) -> PageTable:
    """Totals and doubtful values stay. The fit asks about those, since only it knows which columns matter."""
    if re.fullmatch(rb"\s*(?:%b)+" % _POINT, content):  # (1, 2), (2, 3), …
        content = b"\n".join(re.findall(_POINT, content))
    guide = options.sought if _has_line_with(options.sought, content) else ()
    try:
        found = _read(content, replace(options, sought=guide))
    except NoHeaderError as error:
        found = _without_header(content, _names_for(error.width, present.headers, options.sought), options)
    return found.weighted_like(present)


def _has_line_with(names: Sequence[str], content: bytes) -> bool:
    """If not, the model's names are no guide to the header: the table is for another model, or runs across."""
    lines = map(folded, content.decode(errors="replace").splitlines())
    wanted = [*map(folded, names)]
    return any(all(name in line for name in wanted) for line in lines)


def _names_for(width: int, present: Sequence[str], of_model: Sequence[str]) -> list[str]:
    """For a table with no header: the present names if they suit it, or else the model's, and then numbered ones."""
    known = present if len(present) == width and all(present) else of_model or ("x", "y")
    return widened(known[:width], width)


def _without_header(content: bytes, names: list[str], options: ReadOptions) -> PageTable:
    found = _read(content, replace(options, sought=(), columns=[f"c{k}" for k in range(len(names))]))
    runs_across = 0 < len(found.rows) < len(names) and not any(is_value(row[0]) for row in found.rows)
    if runs_across:  # As in a textbook.
        first, *others = map(list, zip(*found.rows, strict=True))
        return replace(found, names=first, rows=others)
    remark = f"Your text has no header, so its columns were named {', '.join(names)}."
    return replace(found, names=names, notes=[*found.notes, remark])


def _read(content: bytes, options: ReadOptions) -> PageTable:
    with TemporaryDirectory() as folder, chdir(folder):
        Path("table.csv").write_bytes(content)
        source = file_source("table.csv", options)
        as_text = {place: lambda: None for place in range(len(source.names))}  # No decimal mark to parse them by.
        blocks = [*source.blocks(as_text)]
        refuse_too_many(sum(len(block.lines) for block in blocks))
        names, columns = [], []
        for place, name in enumerate(source.names):
            cells = [" ".join(str(cell or "").splitlines()).strip() for block in blocks for cell in block.cells[place]]
            if name or any(cells):
                names.append(name or numbered_name(place))
                columns.append(with_points(source, place, cells, options))
    account = sum((block.account for block in blocks), SkippedLines())
    return PageTable(names, [*map(list, zip(*columns, strict=True))], notes=[*map(note, account.notes)])


def refuse_too_many(rows: int) -> None:
    if rows > MOST_ROWS:
        raise LsqError(f"This page takes up to {MOST_ROWS:,} rows. For more, install lsqsym.")


def with_points(source: Source, place: int, cells: list[str], options: ReadOptions) -> list[str]:
    """Only its source tells whether a column's 2.000 is two thousand, so that is settled here.

    A column that no one decimal mark suits stays as it is written, and the fit asks about its commas.
    """
    reader = ColumnReader(source, place, options)
    written = []
    for cell in cells:
        try:
            written.append(reader.plain(cell) if re.search("[.,]", cell) and possible_marks(cell) else cell)
        except DataError as doubt:
            if options.decimal:
                return cells
            cause = f"In column {source.names[place] or place + 1}, {cell!r} {doubt.cause}"
            raise DataError(cause, mends=doubt.mends) from None
        except ValueError:
            return cells
    return written
