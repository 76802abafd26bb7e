import subprocess
import sys
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from lsqsym.errors import LsqError
from lsqsym.tables import ReadOptions, open_table


def read(data, names="x", **options):
    return open_table(data, ReadOptions(**options)).read(names)


@pytest.mark.parametrize(
    "column",
    [
        [1, None, 3],
        (1.0, float("nan"), 3.0),
        [Fraction(1), None, Decimal("3.0")],
        ["1", "NA", " 3e0 "],
        [1, pd.NA, np.float32(3)],
        np.array(["1", "", "3"]),
        np.array([b"1", b"", b"3"]),
        np.array([[1], [np.nan], [3]], np.float32),
        np.ma.masked_equal([1, -9999, 3], -9999),
        np.ma.masked_invalid([1, np.inf, 3]),
        pd.Series([1, None, 3], dtype="Int64"),
        pd.Series([1, None, 3], dtype="double[pyarrow]"),
        pd.Series(["1", None, "3"]),
        pl.Series([1, None, 3]),
        pl.Series(["1", None, "3"]),
        pl.Series([Decimal(1), None, Decimal(3)]),
        pa.array([1, None, 3]),
    ],
    ids=lambda column: type(column).__name__,
)
def test_every_container_drops_its_missing_value(column):
    table = open_table({"x": column, "y": range(3), "unused": object()})
    columns = table.read("xy")
    assert {name: values.tolist() for name, values in columns.values.items()} == {"x": [1, 3], "y": [0, 2]}
    assert (columns.dropped, columns.kept.tolist(), columns.locate(1)) == (1, [True, False, True], "row 3 (index 2)")
    assert table.read_exact("xy") == {"x": [1, 3], "y": [0, 2]}


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_frames_are_not_copied(frame):
    data = frame({" X ": np.array([1.0, 1e300]), "note": ["a", "b"]})
    table = open_table(data)
    assert (table.names, table.size) == (["X", "note"], None)
    assert table.read("x").values["x"].tolist() == [1, 1e300]
    assert np.shares_memory(table.read("x").values["x"], table.read("x").values["x"])
    assert open_table(table) is table


def test_arrays_and_small_files_do_not_import_polars(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n3,4\n")
    script = (
        "import sys; from lsqsym.tables import open_table as o;"
        "o({'x': [1.0]}).read('x'); o('a.csv').read('xy'); print('polars' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "False\n"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"x": [1, "two"]}, "row 2 .*column x: 'two' is not a number"),
        ({"x": np.array([1, np.inf])}, "row 2 .*infinite"),
        ({"x": [1, 10**400]}, "too large"),
        ({"x": [1j]}, "not a real number"),
        ({"x": np.ones((2, 2))}, "one value for each row"),
        ({"x": [[1], [2, 3]]}, "one value for each row"),
        ({"x": pl.Series(np.ones((2, 2)))}, "not a real number"),
        ({"x": 3}, "one value for each row"),
        ({"x": [date(2024, 1, 1), 3]}, "not a date"),
        ({"x": [datetime(2024, 1, 1), datetime(2024, 1, 2, tzinfo=UTC)]}, "time zone"),
        ({"xx": [1]}, "Did you mean xx"),
        ({"X": [1], " X": [2]}, "ambiguous"),
        ([1, 2], "cannot be a list"),
    ],
)
def test_refusals(data, message):
    with pytest.raises(LsqError, match=message):
        read(data)


def test_rows_must_pair_up(faults):
    with pytest.raises(LsqError, match="x has 2, y has 3"):
        read({"x": np.ones(2), "y": np.ones(3)}, "xy")
    case = faults["series_index"]
    with pytest.raises(LsqError, match="different indexes"):
        read({name: pd.Series(case["data"][name], case["options"]["index"][name]) for name in "xy"}, "xy")


def test_fault_cases(faults):
    columns = read(faults["missing_value"]["data"], "xy")
    assert np.flatnonzero(~columns.kept).tolist() == faults["missing_value"]["expected"]["dropped_rows"]
    assert read(faults["column_vector"]["data"]).values["x"].tolist() == [0, 1, 2, 3]
    for dtype in ("int64", "int32", "uint16"):
        assert read({"x": np.array(faults["integer_power"]["data"]["x"], dtype)}).values["x"][-1] ** 4 == 60000**4


@pytest.mark.parametrize("dtype", [np.float64, np.float32, str])
def test_a_marker_is_matched_by_value(dtype):
    assert read({"x": np.array([1, -9.99], dtype)}, missing="-9.990").values["x"].tolist() == [1]


def test_exact_values():
    data = {"x": [0.1, "0.30000000000000000001", Fraction(1, 3), 2**70 + 1], "y": np.full(4, 0.1, np.float32)}
    assert open_table(data).read_exact("xy") == {
        "x": [Fraction(1, 10), Fraction(3, 10) + Fraction(1, 10**20), Fraction(1, 3), 2**70 + 1],
        "y": [Fraction(1, 10)] * 4,
    }
    assert open_table({"x": [2**63 + 1, 1]}).read_exact("x") == {"x": [2**63 + 1, 1]}
    assert open_table({"x": pl.Series([2**60 + 1, None])}).read_exact("x") == {"x": [2**60 + 1]}


@pytest.mark.parametrize("unit", ["D", "s", "us", "ns"])
def test_dates_count_days_in_any_storage_unit(faults, unit):
    columns = read({"x": np.array(faults["dates"]["data"]["x"], f"datetime64[{unit}]")})
    axis = columns.time_axes["x"]
    assert (columns.values["x"].tolist(), axis.describe()) == ([0, 1, 3, 6], "days since 2024-02-27")
    assert open_table({"x": ["2024-03-08"]}).read("x", time_axes=columns.time_axes).values["x"].tolist() == [10]
    assert axis.to_dates([1.5])[0] == np.datetime64("2024-02-28T12:00")
    with pytest.raises(LsqError, match="did not in the fitted data"):
        open_table({"x": ["2024-03-08"]}).read("x", time_axes={})


def test_zones_do_not_change_elapsed_time():
    times = pd.Series(pd.date_range("2024-03-31", periods=4, freq="h", tz="Europe/Berlin"))  # The clocks go forward.
    plain = [time.to_pydatetime().astimezone(timezone(timedelta(hours=row))) for row, time in enumerate(times)]
    arrow = times.astype(pd.ArrowDtype(pa.timestamp("us", "Europe/Berlin")))
    for column in (times, list(times), plain, pl.Series(times), pa.array(times), arrow, [str(time) for time in times]):
        assert read({"x": column}, time_unit="hours").values["x"].tolist() == [0, 1, 2, 3]


def test_origin_unit_and_durations():
    dates = {"x": [date(2024, 1, 8), None, date(2024, 1, 1)]}
    assert read(dates).values["x"].tolist() == [7, 0]
    assert read(dates, time_origin="2023-12-25", time_unit="week").values["x"].tolist() == [2, 1]
    far = read({"x": np.array(["2024-01-01"], "M8[ns]")}, time_origin="1000-01-01")
    assert far.values["x"][0] == (date(2024, 1, 1) - date(1000, 1, 1)).days
    assert open_table({"x": [timedelta(hours=8)]}).read_exact("x") == {"x": [Fraction(1, 3)]}


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        (["a", "b", None], ["a", "b", None]),
        ([1, "b", 2.5], ["1", "b", "2.5"]),
        (np.array([3, 2, 1]), [3, 2, 1]),
        (pd.Series(["a", "b", None], dtype="category"), ["a", "b", None]),
        (pd.Series([1, 2, None], dtype="Int64"), [1, 2, None]),
        (np.array(["2024-01-01"] * 3, "M8[D]"), [date(2024, 1, 1)] * 3),
        (np.array(["2024-01-01"] * 3, "M8[s]"), [datetime(2024, 1, 1)] * 3),
    ],
)
def test_keys_keep_their_type_and_every_row(key, expected):
    assert open_table({"x": [1, None, 3], "k": key}).read("x", keys="k").keys["k"].to_list() == expected


def test_chunks_of_an_array(monkeypatch):
    monkeypatch.setattr("lsqsym.tables.table.CHUNK_ROWS", 2)
    chunks = list(open_table({"x": [0, None, 2, 3]}).chunks("x"))
    assert [(chunk.values["x"].tolist(), chunk.dropped, chunk.progress) for chunk in chunks] == [
        ([0], 1, 0.5),
        ([2, 3], 0, 1),
    ]
    assert chunks[1].locate(1) == "row 4 (index 3)"


@pytest.mark.parametrize("option", ["decimal", "date_order", "time_unit", "time_origin", "separator", "encoding"])
def test_a_bad_option_is_named(option):
    with pytest.raises(LsqError, match=f"--{option.replace('_', '-')}"):
        ReadOptions(**{option: "nonsense"})
