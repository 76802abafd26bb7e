"""A table → the terminal, CSV, JSON or Parquet."""

from collections.abc import Iterator
from io import BytesIO

import polars as pl

_MOST_SHOWN = 60
_CELLS_AT_ONCE = 1 << 19
_NUMBER = r"^[-+][\d.,]+([eE][-+]?\d+)?$"
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def for_terminal(table: pl.DataFrame) -> str:
    numbers = pl.selectors.float().map_elements("{:.6g}".format, return_dtype=pl.String)
    shown = (
        table if len(table) <= _MOST_SHOWN else pl.concat([table.head(_MOST_SHOWN // 2), table.tail(_MOST_SHOWN // 2)])
    )
    cells = shown.with_columns(numbers).rows()
    rows = [[*map(_printable, row)] for row in [table.columns, *cells]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)) for row in rows]
    if len(table) > len(shown):
        lines.insert(_MOST_SHOWN // 2 + 1, f"… {len(table) - len(shown):,} more rows: write them all with -o fits.csv")
    return "\n".join(lines) + "\n"


def _printable(cell: object) -> str:
    return "–" if cell is None else "".join(each if each.isprintable() else " " for each in str(cell))


def for_file(table: pl.DataFrame, format: str) -> Iterator[bytes]:
    """In pieces, because a table's text is several times its size."""
    if format == "parquet":
        table.write_parquet(file := BytesIO())
        yield file.getvalue()
        return
    step = max(1, _CELLS_AT_ONCE // table.width)
    for start in range(0, max(1, len(table)), step):
        piece = table.slice(start, step)
        if format == "json":
            opening, closing = "," if start else "[", "]" if start + step >= len(table) else ""
            text = opening + piece.write_json()[1:-1] + closing
        else:
            text = _as_text(piece).write_csv(separator="\t" if format == "tsv" else ",", include_header=not start)
        yield text.encode()


def _as_text(table: pl.DataFrame) -> pl.DataFrame:
    """A spreadsheet would run a cell that starts like a formula. An apostrophe keeps it text."""
    text = pl.selectors.string(include_categorical=True) | pl.selectors.enum()
    cells = text.cast(pl.String)
    safe = pl.when(cells.str.contains(_NUMBER)).then(cells).otherwise(cells.str.replace(_FORMULA, "'$1"))
    table = table.with_columns(safe, pl.selectors.duration().dt.to_string())
    table.columns = pl.Series(table.columns).str.replace(_FORMULA, "'$1").to_list()
    return table
