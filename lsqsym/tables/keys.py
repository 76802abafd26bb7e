"""A column that is kept as it was written, such as the keys of groups, as a Polars series."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from lsqsym.tables.faults import library_errors
from lsqsym.tables.memory import decoded, is_pandas, is_polars, is_series, plain_cells
from lsqsym.tables.spellings import UNDECODED, refuse_two_encodings

if TYPE_CHECKING:
    import polars as pl

_MISREAD = f"[{UNDECODED}Â-ô]"  # UTF-8 starts a letter with one of these, as Windows-1252 shows it.


def key_series(name: str, pieces: Sequence[Any], from_text: bool) -> pl.Series:
    """One key column from its pieces. Text becomes numbers only where that keeps every spelling, so 007 stays 007."""
    import polars as pl

    with library_errors(f"column {name}".strip(), name):
        series = pl.concat([_key_piece(piece) for piece in pieces], how="vertical_relaxed").to_series().alias(name)
    if from_text and series.dtype == pl.String:
        series = series.str.strip_chars().str.normalize("NFC").replace("", None)
        if series.str.contains(_MISREAD).any():
            refuse_two_encodings(name, series.unique().drop_nulls().to_list())
        for kind in (pl.Int64, pl.Float64):
            numbers = series.cast(kind, strict=False)
            if numbers.cast(pl.String).equals(series):
                return numbers
    return series


def _key_piece(column: Any) -> pl.DataFrame:
    import polars as pl

    is_arrow = is_series(column) and not (is_polars(column) or is_pandas(column))
    column = decoded(column) if is_arrow else column
    native = is_polars(column) or (is_arrow and not getattr(column.type, "tz", None))
    cells = column if native else plain_cells(column)
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "Mm" and np.datetime_data(cells.dtype)[0] in "YMWhms":
        cells = cells.astype(f"{cells.dtype.kind}8[ms]")
    if isinstance(cells, np.ndarray) and (cells.dtype.kind in "OT" or np.ma.isMaskedArray(cells)):
        cells = cells.tolist()
    if isinstance(cells, list):
        cells = [*map(_python_cell, cells)]
    series = pl.Series("key", cells, strict=False)
    if isinstance(cells, list) and (series.dtype == pl.Object or series.null_count() > cells.count(None)):
        series = pl.Series("key", [None if cell is None else str(cell) for cell in cells])
    if zone := str(getattr(getattr(column, "dtype", getattr(column, "type", None)), "tz", None) or ""):
        series = series.dt.replace_time_zone("UTC").dt.convert_time_zone("UTC" if ":" in zone else zone)
    return series.to_frame()


def _python_cell(cell: Any) -> Any:
    if isinstance(cell, np.ndarray):
        return cell.tolist()
    if cell != cell:
        return None
    return cell.item() if isinstance(cell, np.generic) else cell
