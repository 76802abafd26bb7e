"""A pasted or opened table, as cells that mean the same with no dialect."""

import re
from collections.abc import Sequence
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from lsqsym import LsqError
from lsqsym.naming import folded
from lsqsym.tables import DataError, ReadOptions, SkippedLines
from lsqsym.tables.cells import is_value, is_word
from lsqsym.tables.faults import Mend
from lsqsym.tables.files import file_source
from lsqsym.tables.names import NoHeaderError
from lsqsym.tables.numerals import possible_marks
from lsqsym.tables.reader import ColumnReader

MOST_ROWS = 20_000
_POINT = rb"\(([^()]+)\)[\s,;]*"


class Pasted(NamedTuple):
    names: Sequence[str]
    rows: Sequence[Sequence[str]]
    has_header: bool
    notes: Sequence[str] = ()  # On the lines that were skipped.


def table_in(content: bytes, options: ReadOptions) -> Pasted:
    """Totals and doubtful values stay. The fit asks about those, since only it knows which columns matter."""
    if re.fullmatch(rb"\s*(?:%b)+" % _POINT, content):  # (1, 2), (2, 3), …
        content = b"\n".join(re.findall(_POINT, content))
    try:
        return _read(content, options if _has_line_with(options.sought, content) else replace(options, sought=()))
    except NoHeaderError as error:
        width = error.width
    usual = ["x", "y"] if width == 2 else [*(f"x{k}" for k in range(1, width)), "y"]
    found = _read(content, replace(options, columns=usual))
    runs_across = len(found.rows) < width and not any(is_value(row[0]) for row in found.rows)  # As in a textbook.
    if runs_across:
        names, *rows = zip(*found.rows, strict=True)
        return found._replace(names=names, rows=rows)
    return found._replace(has_header=False)


def _has_line_with(names: Sequence[str], content: bytes) -> bool:
    """If not, the model's names are no guide to the header: the table is for another model, or runs across."""
    lines = map(folded, content.decode(errors="replace").splitlines())
    wanted = [*map(folded, names)]
    return any(all(name in line for name in wanted) for line in lines)


def block_in(text: str, options: ReadOptions) -> Pasted:
    """What was pasted into a cell. It may be one column, in which an empty line is a cell too."""
    lines = [line.strip(" ") for line in text.rstrip().splitlines()]
    may_be_pairs = all(line.count(",") == 1 for line in lines)
    has_two_names = may_be_pairs and not is_value(lines[0])
    if has_two_names or options.separator == "," or not all(map(_may_be_one_cell, lines)):
        return table_in(f"{text}\n".encode(), options)
    if may_be_pairs and options.separator is None:
        mends = Mend({"separator": "tab"}, "of numbers with commas"), Mend({"separator": ","})
        raise DataError(f"Is {lines[0]!r} one number, or two?", mends=mends)
    _refuse_too_many(len(lines))
    first, *rest = lines
    if is_word(first) and any(map(is_value, rest)):
        return Pasted([first], [[line] for line in rest], has_header=True)
    return Pasted(["y"], [[line] for line in lines], has_header=False)


def _may_be_one_cell(line: str) -> bool:
    """Commas and spaces can part cells, but they also stand in numbers, dates and labels."""
    if re.search("[\t;]", line):
        return False
    parts = re.split("[, ]+", line)
    return is_value(line) or len(parts) == 1 or not is_value(parts[-1]) or ("," not in line and is_word(parts[0]))


def _read(content: bytes, options: ReadOptions) -> Pasted:
    with TemporaryDirectory() as folder, chdir(folder):
        Path("table.csv").write_bytes(content)
        source = file_source("table.csv", options)
        places = [place for place, name in enumerate(source.names) if name]
        blocks = [*source.blocks({place: lambda: None for place in places})]
        _refuse_too_many(sum(len(block.lines) for block in blocks))
        columns = []
        for place in places:
            cells = [" ".join(str(cell or "").splitlines()).strip() for block in blocks for cell in block.cells[place]]
            columns.append(_with_points(ColumnReader(source, place, options), source.names[place], cells, options))
    account = sum((block.account for block in blocks), SkippedLines())
    names = [source.names[place] for place in places]
    return Pasted(names, [*zip(*columns, strict=True)], has_header=True, notes=account.notes)


def _refuse_too_many(rows: int) -> None:
    if rows > MOST_ROWS:
        raise LsqError(f"This page takes up to {MOST_ROWS:,} rows. For more, install lsqsym.")


def _with_points(reader: ColumnReader, name: str, cells: list[str], options: ReadOptions) -> list[str]:
    """Only the file tells whether 2.000 is two thousand, so that is settled here.

    A column that no one decimal mark suits stays as it is written, and the fit asks about its commas.
    """
    written = []
    for cell in cells:
        try:
            written.append(reader.plain(cell) if re.search("[.,]", cell) and possible_marks(cell) else cell)
        except DataError as doubt:
            if options.decimal:
                return cells
            raise DataError(f"In column {name}, {cell!r} {doubt.cause}", mends=doubt.mends) from None
        except ValueError:
            return cells
    return written
