"""A pasted or opened table, as cells that mean the same with no dialect."""

import re
from contextlib import chdir, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lsqsym import LsqError
from lsqsym.tables import DataError, ReadOptions, Table
from lsqsym.tables.cells import is_value
from lsqsym.tables.files import file_source
from lsqsym.tables.names import NoHeaderError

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
        options = ReadOptions(columns=names)
        source = file_source("table.csv", options)
        wanted = {place: lambda: None for place, name in enumerate(source.names) if name}
        blocks, table = [*source.blocks(wanted)], Table([source], options)
        columns = [[str(cell or "").strip() for block in blocks for cell in block.cells[place]] for place in wanted]
        if max(map(len, columns), default=0) > MOST_ROWS:
            raise LsqError(f"This page takes up to {MOST_ROWS:,} rows. For more, run: lsqsym fit MODEL FILE")
        columns = [_with_points(table, *each) for each in zip(table.names, columns, strict=True)]
    # A closing row of totals is known by its arithmetic, so only the columns of numbers have lost it.
    return [*table.names], [cells[: min(map(len, columns))] for cells in columns]


def _with_points(table: Table, name: str, cells: list[str]) -> list[str]:
    """Only the file tells whether 2.000 is two thousand, so the numbers are settled here."""
    try:
        values = table.read_with_gaps([name], {})[name].tolist()
    except DataError as error:
        doubts_mark = any("decimal" in mend.options for mend in error.mends)
        if doubts_mark and "," not in "".join(cells):  # The fit will question a comma, but not a point.
            raise
        return cells  # Text and dates stay as they are.
    return [*map(_written, cells, values)]


def _written(cell: str, value: float) -> str:
    with suppress(ValueError):
        if float(cell) == value:
            return cell
    return repr(value).removesuffix(".0").replace("nan", "")
