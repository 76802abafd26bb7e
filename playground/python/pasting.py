"""A pasted or opened table, as cells that mean the same with no dialect."""

import re
from contextlib import chdir, suppress
from itertools import compress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lsqsym import LsqError
from lsqsym.tables import DataError, ReadOptions, Table
from lsqsym.tables.cells import is_value
from lsqsym.tables.faults import spot_of
from lsqsym.tables.files import file_source
from lsqsym.tables.names import NoHeaderError
from lsqsym.tables.source import Source

MOST_ROWS = 20_000
_POINT = rb"\(([^()]+)\)[\s,;]*"


def cells_in(content: bytes, present: list[str]) -> dict[str, Any]:
    """A table with no header takes the `present` names, if they are as many as its columns."""
    if re.fullmatch(rb"\s*(?:%b)+" % _POINT, content):  # (1, 2), (2, 3), …
        content = b"\n".join(re.findall(_POINT, content))
    try:
        names, columns = _read(content, None)
    except NoHeaderError as error:
        width = error.width
        usual = ["x", "y"] if width == 2 else [*(f"x{k}" for k in range(1, width)), "y"]
        columns = _read(content, usual)[1]
        if len(columns[0]) >= width or any(map(is_value, columns[0])):
            return {"names": present if len(present) == width else usual, "rows": _rows(columns), "hasHeader": False}
        return {"names": columns[0], "rows": columns[1:], "hasHeader": True}  # It runs across, as in a textbook.
    return {"names": names, "rows": _rows(columns), "hasHeader": True}


def _rows(columns: list[list[str]]) -> list[tuple[str, ...]]:
    return [*zip(*columns, strict=True)]


def _read(content: bytes, names: list[str] | None) -> tuple[list[str], list[list[str]]]:
    with TemporaryDirectory() as folder, chdir(folder):
        Path("table.csv").write_bytes(content)
        source = file_source("table.csv", ReadOptions(columns=names))
        wanted = {place: lambda: None for place, name in enumerate(source.names) if name}
        blocks = [*source.blocks(wanted)]
        lines = [line for block in blocks for line in block.lines]
        if len(lines) > MOST_ROWS:
            raise LsqError(f"This page takes up to {MOST_ROWS:,} rows. For more, run: lsqsym fit MODEL FILE")
        every_row = Table([source], ReadOptions(keep="1-"))
        columns, numeric = [], []
        for place, name in zip(wanted, every_row.names, strict=True):
            cells = [str(cell or "").strip() for block in blocks for cell in block.cells[place]]
            if numbers := _with_points(every_row, name, cells):
                numeric.append(name)
            columns.append(numbers or cells)
        data = _lines_of_data(source, numeric) if numeric else {*lines}
    return every_row.names, [[*compress(cells, (line in data for line in lines))] for cells in columns]


def _lines_of_data(source: Source, numeric: list[str]) -> set[int | None]:
    """Those that are no summaries. The page may fit any column of numbers, so a summary must add up in them all."""
    columns = Table([source], ReadOptions(date_order="none")).read(numeric)
    count = len(columns.values[numeric[0]]) + columns.dropped
    return {spot_of(columns.place(row)).line for row in range(count)}


def _with_points(table: Table, name: str, cells: list[str]) -> list[str] | None:
    """Only the file tells whether 2.000 is two thousand, so the numbers are settled here. None for text and dates."""
    try:
        values = table.read_with_gaps([name], {})[name].tolist()
    except DataError as error:
        doubts_mark = any("decimal" in mend.options for mend in error.mends)
        if doubts_mark and "," not in "".join(cells):  # The fit will question a comma, but not a point.
            raise
        return None
    return [*map(_written, cells, values)]


def _written(cell: str, value: float) -> str:
    with suppress(ValueError):
        if float(cell) == value:
            return cell
    return repr(value).removesuffix(".0").replace("nan", "")
