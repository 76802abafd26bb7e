"""A null is missing in every type of column and every kind of frame, and no library's own error escapes."""

import dask.array as da
import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import lsqsym
from lsqsym import LsqError
from lsqsym.tables import ReadOptions, open_table

LINE, Y = "y = a + b*x", [1.0, 3, 5, 7, 100]
COUNTS = pa.array([0, 1, 2, 3, None])
NUMBERS = [pa.int8(), pa.uint64(), pa.int64(), pa.float32(), pa.float64(), pa.decimal128(25, 2), pa.string()]
# With the unit that makes each count one.
COLUMNS = {str(kind): (COUNTS.cast(kind), None) for kind in NUMBERS} | {
    "binary": (COUNTS.cast(pa.string()).cast(pa.binary()), None),
    "date": (COUNTS.cast(pa.int32()).cast(pa.date32()), "d"),
    "timestamp": (COUNTS.cast(pa.timestamp("ms")), "ms"),
    "zoned": (COUNTS.cast(pa.timestamp("ms", "Europe/Paris")), "ms"),
    "duration": (COUNTS.cast(pa.duration("ms")), "ms"),
    "time in us": (COUNTS.cast(pa.time64("us")), "us"),
    "time in ns": (COUNTS.cast(pa.time64("ns")), "ns"),
}
ENCODINGS = {
    "plain": lambda column: column,
    "dictionary": lambda column: column.dictionary_encode(),
    "null in the dictionary": lambda column: column.dictionary_encode(null_encoding="encode"),
}


def frames_of(column, path):
    table = pa.table({"x": column, "y": Y})
    yield from ({"x": column, "y": Y}, table, pa.concat_tables([table[:2], table[2:]]), table.to_batches()[0])
    yield table.to_pandas(types_mapper=pd.ArrowDtype)
    if pa.types.is_run_end_encoded(column.type):
        return  # The other libraries have no such type.
    yield pl.from_arrow(table)
    if "duration" in str(column.type):
        return  # DuckDB makes months and days of those, and Parquet makes numbers of a dictionary of them.
    yield duckdb.from_arrow(table)
    if not getattr(column, "dictionary", pa.array([])).null_count:  # Parquet cannot hold that.
        pq.write_table(table, path)
        yield path


def assert_null_is_missing(column, unit, path):
    for frame in frames_of(column, path):
        numbers = open_table(frame, ReadOptions(time_unit=unit)).read("xy")
        assert (numbers.values["x"].tolist(), numbers.dropped) == ([0, 1, 2, 3], 1), type(frame)
        levels = open_table(frame).read("y", categories={"x": None}, keys="x")
        assert (len(levels.levels["x"]), levels.dropped) == (4, 1), type(frame)
        keys = levels.keys["x"]
        assert (keys.fill_nan(None) if keys.dtype.is_float() else keys).is_null().to_list() == [False] * 4 + [True]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("kind", COLUMNS)
def test_a_null_is_missing(tmp_path, kind, encoding):
    column, unit = COLUMNS[kind]
    assert_null_is_missing(ENCODINGS[encoding](column), unit, tmp_path / "a.parquet")


def test_a_null_in_a_run():
    assert_null_is_missing(pc.run_end_encode(COUNTS), None, None)


@pytest.mark.parametrize(
    "column",
    [
        pa.Table.from_pandas(pd.DataFrame({"x": pd.Categorical([0, 1, 2, 3, None])}))["x"],
        pa.chunked_array([pa.array([False, True, None, None, None]).dictionary_encode()]),
        pl.Series(["0", "1", "2", "3", None], dtype=pl.Categorical),
        pd.array([0, 1, 2, 3, None], "Int64"),
        da.ma.masked_equal(da.arange(5), 4),
    ],
)
def test_nulls_of_other_columns(column):
    assert lsqsym.fit(LINE, {"x": column, "y": Y}).coefficients == pytest.approx({"a": 1, "b": 2})


def test_unused_names_may_repeat():
    table = pa.table([COUNTS, pa.array(Y), COUNTS, COUNTS], names=["x", "y", "u", "u"])
    relation = duckdb.sql("select x, y, 1 as u, 2 as u from (values (0, 1), (1, 3), (2, 5)) t(x, y)")
    for frame in table, relation, table.to_pandas(), dd.from_pandas(table.to_pandas(), 2):
        assert lsqsym.fit(LINE, frame).coefficients == pytest.approx({"a": 1, "b": 2})


@pytest.mark.parametrize("cells", [[[1], [2, 3], [], [4], None], [["a"]] * 5, [{"a": 1}] * 5])
@pytest.mark.parametrize("model", [LINE, "y = a[x]"])
def test_a_column_of_lists_is_refused_by_name(tmp_path, cells, model):
    for frame in *frames_of(pa.array(cells), tmp_path / "a.parquet"), pd.DataFrame({"x": cells, "y": Y}):
        with pytest.raises(LsqError, match=r"olumn x"):
            lsqsym.fit(model, frame)
        assert lsqsym.fit("y = a", frame).n == 5


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (da.ones((4, 2)), "from_dask_array"),
        (dd.from_pandas(pd.Series(Y), 2), "Dask Series"),
        (pl.LazyFrame({"x": ["a"], "y": [1]}).with_columns(pl.col("x").cast(int)), "Cannot read the data: conversion"),
        (duckdb.sql("select cast(s as int) x, 1 y from (values ('a')) t(s)"), "Cannot read the data"),
    ],
    ids=["array", "series", "lazy", "relation"],
)
def test_what_cannot_be_a_frame(data, message):
    with pytest.raises(LsqError, match=message):
        lsqsym.fit(LINE, data)


def test_the_frame_that_is_advised_for_a_dask_array():
    frame = dd.from_dask_array(da.from_array(np.c_[:4, Y[:4]]), columns=["x", "y"])
    assert lsqsym.fit(LINE, frame).coefficients == pytest.approx({"a": 1, "b": 2})
