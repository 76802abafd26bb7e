"""Groups and rolling windows."""

import csv
import datetime as dt

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import assert_promise, exact, reference

import lsqsym
from lsqsym import LsqError

QUADRATIC = "y = a + b*x + c*x^2"
engines = pytest.mark.parametrize("engine", ["numpy", "numba"])


def draw(seed, rows=70):
    """Timestamps, any noise, a spike, a gap and weights that may be zero."""
    random = np.random.default_rng(seed)
    steps = np.cumsum(random.integers(0, 3, rows))
    y = np.polyval(random.normal(size=3), steps / 7) + random.choice([1, 1e-7, 0]) * random.normal(size=rows)
    y[random.integers(rows)], y[random.integers(rows)] = 1e18, np.nan
    x = steps * 10.0 + random.choice([0, 1.7e9])
    return {"x": x, "y": y, "w": random.integers(0, 5, rows), "key": random.integers(0, 12, rows)}


def assert_row(row, data, chosen):
    chosen = chosen[~np.isnan(data["y"][chosen]) & (data["w"][chosen] > 0)]
    x = exact(data["x"][chosen])
    truth = reference([1, x, x * x], data["y"][chosen].tolist(), data["w"][chosen]) if len(x) else None
    assert row["n"] == len(x)
    if truth is None:
        assert (row["status"], row["a"]) == ("too few rows" if len(x) < 3 else "dependent terms", None)
    else:
        errors = np.array([row[f"{name}_se"] for name in "abc"], float)
        assert_promise([row[name] for name in "abc"], errors, row["s_r"], truth, row["digits"])


@engines
@given(st.integers(0, 2**32))
def test_groups_keep_the_promise(engine, seed):
    data = draw(seed)
    table = lsqsym.fit_groups(QUADRATIC, data, by="key", weights="w", engine=engine)
    assert table["key"].to_list() == sorted(set(data["key"]))
    assert table["dropped"].sum() == 1
    for row in table.iter_rows(named=True):
        assert_row(row, data, np.flatnonzero(data["key"] == row["key"]))


@engines
@given(st.integers(0, 2**32), st.sampled_from([3, 4, 9, 33, 70, 99]))
def test_windows_keep_the_promise(engine, seed, window):
    data = draw(seed)
    table = lsqsym.fit_rolling(QUADRATIC, data, window, weights="w", engine=engine)
    assert len(table) == 70
    for end, row in enumerate(table.iter_rows(named=True), 1):
        if end < window:
            assert (row["status"], row["a"]) == ("window not full", None)
        else:
            assert_row(row, data, np.arange(end - window, end))


@engines
@pytest.mark.parametrize("size", [700, 9000])
def test_long_windows_and_large_groups(engine, size):
    data = draw(1, 20_000)
    data["key"] = np.arange(20_000) // size
    windows = lsqsym.fit_rolling(QUADRATIC, data, size, weights="w", engine=engine)
    for end in size, size + 1, 2 * size, 20_000:
        assert_row(windows.row(end - 1, named=True), data, np.arange(end - size, end))
    groups = lsqsym.fit_groups(QUADRATIC, data, "key", weights="w", engine=engine)
    assert_row(groups.row(1, named=True), data, np.arange(size, 2 * size))


def test_a_spike_leaves_with_its_window(faults):
    case = faults["rolling_spike"]
    table = lsqsym.fit_rolling(case["model"], case["data"], case["options"]["window"])[6:]
    np.testing.assert_allclose(table["a", "b"].to_numpy(), [[0.1, 0.3]] * 6, rtol=1e-10)


@engines
@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("log(y) = a + b*sin(x) + c*step(x - 3)", {"sigma": "y=s"}),
        ("y = b*x", {}),
        ("y = [chebyshev(x, 2)]", {"subject_to": ["a0 + a1 = 1"]}),
        (QUADRATIC, {"ridge": 2}),
        (QUADRATIC, {"ridge": 2, "subject_to": ["b = 2*c"], "weights": "s"}),
        ("y = x/3 + a*(x - s)^2 + b*x*s", {}),
    ],
)
def test_each_fit_is_that_of_its_rows(engine, model, options):
    random = np.random.default_rng(0)
    frame = pl.DataFrame({name: random.uniform(1, 6, 60) for name in "xys"}).with_columns(key=np.arange(60) // 20)
    alone = lsqsym.fit(model, frame[40:], **options)
    options = options | {"engine": engine}
    for table in lsqsym.fit_groups(model, frame, "key", **options), lsqsym.fit_rolling(model, frame, 20, **options):
        row = table.row(-1, named=True)
        assert {name: row[name] for name in alone.coefficients} == pytest.approx(alone.coefficients, rel=1e-11)
        assert {name: row[f"{name}_se"] for name in alone.coefficients} == pytest.approx(alone.standard_errors)
        assert row["r2"] == pytest.approx(alone.r2)


def test_keys_of_any_type():
    days = [dt.date(2024, 1, 2), dt.date(2024, 1, 1)]
    data = {"site": ["b", None, "b", None, "a"], "n": [*days, *days, days[0]], "y": [1, 2, 3, 6, None]}
    table = lsqsym.fit_groups("y = a", data, by=["site", "n"])
    assert table["site", "n", "a", "n_2", "status"].rows() == [
        ("a", days[0], None, 0, "too few rows"),
        ("b", days[0], 2, 2, "ok"),
        (None, days[1], 4, 2, "ok"),
    ]


def test_no_rows_give_an_empty_table():
    data = {"y": np.empty(0), "key": np.empty(0, int)}
    assert len(lsqsym.fit_groups("y = a", data, "key")) == len(lsqsym.fit_rolling("y = a", data, 2)) == 0


def test_bad_rows_are_named():
    data = {"x": [1, 2, 0, 3], "y": [1, 2, 3, 4], "w": [1, 1, 1, -1], "key": [2, 1, 2, 1]}
    with pytest.raises(LsqError, match=r"log\(x\) is not finite .* row 3"):
        lsqsym.fit_groups("y = a*log(x)", data, "key")
    with pytest.raises(LsqError, match="negative at row 4"):
        lsqsym.fit_rolling("y = a*x", data, 2, weights="w")
    with pytest.raises(LsqError, match="at least 2"):
        lsqsym.fit_rolling("y = a + b*x", data, 1)


def test_the_command_writes_tables_whose_keys_stay_text(command, tmp_path):
    (tmp_path / "data.csv").write_text("@id,y\n=SUM(A1),1\n=SUM(A1),3\nplain,-5\n")
    assert command("fit", "y = a", "data.csv", "--by", "@id", "-o", "fits.csv").returncode == 0
    rows = list(csv.reader((tmp_path / "fits.csv").read_text().splitlines()))
    assert [row[:2] for row in rows] == [["'@id", "a"], ["'=SUM(A1)", "2.0"], ["plain", "-5.0"]]
    assert command("fit", "y = a", "data.csv", "--rolling", "2", "-o", "fits.parquet").returncode == 0
    assert pl.read_parquet(tmp_path / "fits.parquet")["a"].to_list() == [None, 2, -1]
    assert ",'-1/3," in command("fit", "y = a", "data.csv", "--rolling", "3", "--exact").stdout


@engines
def test_windows_on_two_exact_curves_each_keep_their_tiny_s_r(engine):
    x = np.arange(48) / 10
    data = {"x": x, "y": np.where(np.arange(48) < 26, 1e9 * x / 7, x / 3e9), "w": 10.0 ** (np.arange(48) % 5)}
    table = lsqsym.fit_rolling(QUADRATIC, data, 8, weights="w", engine=engine)
    for end in range(8, 49):
        assert_row(table.row(end - 1, named=True), data, np.arange(end - 8, end))


@engines
@pytest.mark.parametrize("weight", [0, 1e-200])
def test_a_far_row_that_does_not_count_is_no_cause_of_dependence(engine, weight):
    data = {"x": np.arange(16.0), "y": np.cos(np.arange(16)), "w": np.ones(16), "key": np.arange(16) // 6}
    # Row 11 starts a block of windows, and row 12 a group.
    data["x"][12], data["w"][11], data["w"][12] = 1e18, 0, weight or 1
    windows = lsqsym.fit_rolling(QUADRATIC, data, 6, weights="w", engine=engine)
    assert_row(windows.row(11, named=True), data, np.arange(6, 12))
    if weight:
        assert_row(windows.row(13, named=True), data, np.arange(8, 14))
        groups = lsqsym.fit_groups(QUADRATIC, data, "key", weights="w", engine=engine)
        assert_row(groups.row(2, named=True), data, np.arange(12, 16))
