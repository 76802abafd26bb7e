"""Mappings, data frames and their columns."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from importlib import import_module
from numbers import Real
from typing import Any

import numpy as np

from lsqsym.errors import LsqError
from lsqsym.forking import polars_works
from lsqsym.naming import matching
from lsqsym.tables.dates import looks_like_time
from lsqsym.tables.faults import DataError, Located, Spot, library_errors
from lsqsym.tables.source import Block, Source, Wanted


def row_number(row: int) -> str:
    return Located.at(Spot(line=int(row) + 1), f"row {row + 1} (index {row})")


def not_one_value(name: str, found: str = "") -> DataError:
    return DataError(f"Column {name} must hold one value for each row{found}.", Spot(column=name))


class MemorySource(Source):
    def __init__(self, names: Sequence[Any], columns: Sequence[Any]) -> None:
        self.names = [str(name).strip() for name in names]
        self.columns = columns

    def blocks(self, wanted: Wanted) -> Iterator[Block]:
        cells = {position: self._column(position) for position in wanted}
        if len({len(column) for column in cells.values()}) > 1:
            lengths = ", ".join(f"{self.names[position]} has {len(column)}" for position, column in cells.items())
            raise LsqError(f"The columns have different lengths: {lengths}.")
        indexed = [(self.names[position], column.index) for position, column in cells.items() if is_pandas(column)]
        for name, index in indexed[1:]:
            if not index.equals(indexed[0][1]):
                raise LsqError(
                    f"The Series {indexed[0][0]} and {name} have different indexes. Put them in one DataFrame to "
                    "pair their rows by label, or pass .to_numpy() of each to pair them by position."
                )
        yield Block(cells, row_number)

    def _column(self, position: int) -> Any:
        column = self.columns[position]
        if isinstance(column, Iterator):
            raise LsqError(f"Column {self.names[position]} can be read only once. Pass a list or an array.")
        if hasattr(type(column), "__dask_graph__"):  # NumPy would drop its mask.
            column = column.compute()
        if is_series(column):
            return column
        if isinstance(column, list | tuple) and column and not isinstance(column[0], list | tuple | np.ndarray):
            # NumPy would turn mixed cells into text and round long integers.
            kinds = set(map(type, column))
            plain = kinds == {float} or (kinds == {int} and max(map(abs, column)) < 2**63)
            return np.array(column) if plain else np.fromiter(column, object, len(column))
        try:
            array = np.asanyarray(column)
        except ValueError:
            raise not_one_value(self.names[position]) from None
        if array.ndim == 2 and array.shape[1] == 1:
            array = (np.asarray(array) if isinstance(array, np.matrix) else array)[:, 0]
        if array.ndim != 1:
            raise not_one_value(self.names[position], f", not shape {array.shape}")
        return array


class _FrameColumns:
    """Fetches a frame's column only when it is used."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame

    def __getitem__(self, position: int) -> Any:
        return self.frame[:, position].to_native()


def memory_source(data: Any) -> MemorySource:
    if isinstance(data, Mapping):
        return MemorySource(list(data), list(data.values()))
    if isinstance(data, np.ndarray) and data.dtype.names:
        return MemorySource(data.dtype.names, [data[name] for name in data.dtype.names])
    with library_errors("the data"):
        return _frame_source(data)


def _frame_source(data: Any) -> MemorySource:
    """Narwhals refuses repeated names, even unused ones. So it gets no frame that can have them."""
    if _is_instance(data, "pandas", "DataFrame"):
        index = index_columns(data)
        return MemorySource([*index, *data.columns], [*index.values(), *(column for _, column in data.items())])
    if _is_instance(data, "duckdb", "DuckDBPyRelation"):
        data = import_module("pyarrow").table(data)
    if _is_instance(data, "pyarrow", "Table") or _is_instance(data, "pyarrow", "RecordBatch"):
        return MemorySource(data.schema.names, data.columns)
    import narwhals as nw

    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        raise LsqError(
            f"Data cannot be a {type(data).__name__}. Pass a mapping such as {{'x': x, 'y': y}}, "
            "a pandas, Polars or Arrow table, or a path."
        )
    columns: Any = _FrameColumns(frame)
    return MemorySource(frame.columns, columns)


def index_columns(data: Any) -> dict[str, Any]:
    """The named levels of a pandas frame's index, such as its dates, unless a column has the name."""
    if not _is_instance(data, "pandas", "DataFrame"):
        return {}
    headers = [*map(str, data.columns)]
    named = {level: name for level, name in enumerate(data.index.names) if name and not matching(str(name), headers)}
    return {name: data.index.get_level_values(level).to_series(index=data.index) for level, name in named.items()}


def is_column(data: Any) -> bool:
    """Whether this is the values of one variable, rather than a table or some paths."""
    if isinstance(data, list | tuple):
        return all(cell is None or is_column(cell) for cell in data[:1])
    if isinstance(data, str):
        return looks_like_time(data)
    if isinstance(data, np.ndarray):
        return not data.dtype.names
    return (
        isinstance(data, Real | range | date | np.datetime64)
        or is_series(data)
        or _is_instance(data, "pandas", "Index")
    )


def _is_instance(value: object, library: str, kind: str) -> bool:
    # Another thread may be halfway through importing the library.
    return isinstance(value, getattr(sys.modules.get(library), kind, ()))


def is_pandas(column: object) -> bool:
    return _is_instance(column, "pandas", "Series")


def is_polars(column: object) -> bool:
    return _is_instance(column, "polars", "Series")


def is_series(column: object) -> bool:
    arrow = _is_instance(column, "pyarrow", "ChunkedArray") or _is_instance(column, "pyarrow", "Array")
    return arrow or is_pandas(column) or is_polars(column)


def plain_cells(column: Any) -> Any:
    """A column as a list, a NumPy array (perhaps masked) or a Polars series of text."""
    if is_pandas(column):
        return _pandas_cells(column)
    if not is_polars(column):
        return _arrow_cells(column) if is_series(column) else column
    if str(column.dtype) == "String":
        return column
    if str(column.dtype) == "Time":  # Python's own times would lose nanoseconds.
        return column.dt.to_string("%H:%M:%S%.f")
    return column.to_list() if "Int128" in str(column.dtype) else column.to_numpy()


def _pandas_cells(column: Any) -> Any:
    if column.dtype.name.startswith("Sparse"):
        return _pandas_cells(column.sparse.to_dense())
    if column.dtype.name.startswith("period"):
        return column.dt.to_timestamp().to_numpy()
    if column.dtype.kind == "M":
        return (column.dt.tz_convert(None) if getattr(column.dtype, "tz", None) else column).to_numpy(na_value=None)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return column.to_numpy()
    if column.dtype.kind in "iufb":
        kind = column.dtype.numpy_dtype
        return np.ma.masked_array(column.fillna(kind.type(0)).to_numpy(kind), column.isna().to_numpy())
    if holds_arrow(column):
        return _arrow_cells(column.array.__arrow_array__())
    return column.to_numpy(object, na_value=None)


def holds_arrow(column: Any) -> bool:
    """Whether a pandas column has one of Arrow's types, many of which pandas cannot work on."""
    return hasattr(column.dtype, "pyarrow_dtype")


def decoded(column: Any) -> Any:
    """An Arrow column with a value in each row. NumPy would get a value for each null of a dictionary."""
    kind = str(column.type)
    if kind.startswith("run_end_encoded"):
        return import_module("pyarrow.compute").run_end_decode(column)
    # Polars reads a dictionary of text as it is.
    return column.cast(column.type.value_type) if kind.startswith("dictionary") and not _is_text(kind) else column


def _is_text(kind: str) -> bool:
    return kind.removeprefix("dictionary<values=").startswith(("string", "large_string"))


def _arrow_cells(column: Any) -> Any:
    """Only text goes through Polars, which takes neither Arrow's fixed time zones nor its longest decimals."""
    column = decoded(column)
    if str(column.type) == "time64[ns]":  # Python's own times have no nanoseconds.
        return [text and text.removesuffix(".000000000") for text in column.cast("string").to_pylist()]
    chunks = getattr(column, "chunks", [column])
    if str(column.type) in ("double", "float", "int64", "int32") and not column.null_count and len(chunks) == 1:
        return np.from_dlpack(chunks[0])  # Unlike to_numpy, this does not import pandas.
    if not _is_text(str(column.type)):
        return column.to_numpy(zero_copy_only=False)
    return import_module("polars").Series(column).cast(str) if polars_works() else column.to_pylist()


def as_list(cells: Any) -> list[Any]:
    """From what `plain_cells` gives."""
    listed: list[Any] = (
        cells.to_list() if is_polars(cells) else cells.tolist() if isinstance(cells, np.ndarray) else cells
    )
    return listed
