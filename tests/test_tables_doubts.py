"""Subtotals, dates written as numbers and markers are queried in every kind of file, and each mend gives the answer."""

import re

import numpy as np
import pandas as pd
import pytest

import lsqsym
from lsqsym import LsqError

LINE, TRUE = "y = a + b*x", pytest.approx({"a": 10, "b": 2})


@pytest.fixture(params=["csv", "parquet", "xlsx"])
def saved(request, tmp_path):
    def save(frame):
        path = tmp_path / f"data.{request.param}"
        getattr(frame, f"to_{request.param.replace('xlsx', 'excel')}")(path, index=False)
        return path

    return save


def blocks(sizes, how="sum", above=False):
    random, parts = np.random.default_rng(1), []
    for size in sizes:
        x = random.uniform(1, 30, size).round(2) if how == "mean" or size != 12 else np.arange(1.0, 13)
        rows = pd.DataFrame({"x": x, "y": 10 + 2 * x})
        total = rows.agg([how]).round(4).assign(site="小計")
        parts += [rows.assign(site="Total"), total][:: -1 if above else 1]
    return pd.concat(parts)[["site", "x", "y"]]


def queried(path, model=LINE, **options):
    with pytest.raises(LsqError, match="may be a total") as caught:
        lsqsym.fit(model, path, **options)
    return re.search(r"--skip (\S+) .* --keep \1 ", str(caught.value))[1]


@pytest.mark.parametrize(
    ("sizes", "options"),
    [([12] * 3, {}), ([5, 1, 8, 2, 6], {}), ([12] * 3, {"above": True}), ([7, 9, 6], {"how": "mean"}), ([30] * 40, {})],
)
def test_subtotals(saved, sizes, options):
    path = saved(blocks(sizes, **options))
    lines = queried(path)
    found = lsqsym.fit(LINE, path, skip=lines)
    assert (found.n, found.skipped, found.coefficients) == (sum(sizes), {"skip": len(sizes)}, TRUE)
    assert lsqsym.fit(LINE, path, keep=lines).n == sum(sizes) + len(sizes)
    assert lsqsym.fit(LINE, path, where="site != '小計'").coefficients == TRUE


def test_a_block_that_has_lost_a_row(saved):
    with pytest.raises(LsqError, match=r"Line 14|Row 1[34].* --where"):
        lsqsym.fit(LINE, path := saved(blocks([12] * 6)), skip=56)
    assert lsqsym.fit(LINE, path, skip=56, where="site != '小計'").coefficients == TRUE


def test_a_subtotal_beside_its_key(saved):
    frame = blocks([9, 7, 8]).assign(x=np.repeat([2021, 2022, 2023], [10, 8, 9]))
    assert lsqsym.fit(LINE, saved(frame), skip=queried(saved(frame))).n == 24


@pytest.mark.parametrize("sizes", [[20_000] * 3, [300] * 40])
@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_subtotals_in_a_stream(tmp_path, monkeypatch, sizes, kind):
    getattr(blocks(sizes), f"to_{kind}")(path := tmp_path / "data", index=False)
    lines = queried(path)
    monkeypatch.setattr("lsqsym.fitting.fit._STREAMED_FROM_BYTES", 0)
    monkeypatch.setattr("lsqsym.tables.text.BLOCK_BYTES", 150_000)
    monkeypatch.setattr("lsqsym.tables.files.PARQUET_ROWS", 7000)
    assert queried(path) == lines
    found = lsqsym.fit(LINE, path, skip=lines)
    assert (found.n, found.coefficients) == (sum(sizes), TRUE)


def test_too_many_subtotals_to_list(tmp_path):
    blocks([4] * 600).to_csv(path := tmp_path / "data.csv", index=False)
    with pytest.raises(LsqError, match=r"Line 6 .* --where .* --keep 6- "):
        lsqsym.fit(LINE, path)


@pytest.mark.parametrize(
    "x",
    [
        [1, 2, 3] * 20,
        [0, 1, 2, 3, 4, 5] * 5,
        [10, 20, 30, 60] * 6,
        [1, 1, 2, 3, 5, 8, 13, 21, 34],
        2.0 ** np.arange(20),
        100 / 2.0 ** np.arange(12),
        [-1, 1, -1, 1, 0] * 8,
        np.sin(np.arange(90) * np.pi / 6).round(6),
        np.random.default_rng(1).poisson(2, 3000),
        np.random.default_rng(1).normal(size=3000).round(1),
    ],
)
def test_ordinary_data_is_no_subtotal(tmp_path, x):
    x = np.array(x, float)
    for y in 10 + 2 * x, np.pi * x, (2 * x + np.random.default_rng(2).normal(0, 0.1, len(x))).round(1):
        pd.DataFrame({"x": x, "y": y}).to_parquet(path := tmp_path / "data.parquet")
        assert lsqsym.fit(LINE, path).n == len(x)


@pytest.mark.parametrize(("spelling", "order"), [("%Y%m%d", "ymd"), ("%Y%m%d%H%M", "ymd"), ("%d%m%Y", "dmy")])
def test_dates_written_as_numbers(saved, spelling, order):
    days = pd.date_range("2023-12-20", periods=30)
    frame = pd.DataFrame({"x": days.strftime(spelling).astype(int), "y": 10 + 2 * np.arange(30)})
    for data in saved(frame), frame, {"x": frame.x.to_numpy(float), "y": frame.y.to_numpy(float)}:
        with pytest.raises(LsqError, match=f"--date-order {order} if they are dates, or --date-order none"):
            lsqsym.fit(LINE, data)
        assert lsqsym.fit(LINE, data, date_order=order).coefficients == TRUE
        assert lsqsym.fit(LINE, data, date_order="none").coefficients["b"] == pytest.approx(
            np.polyfit(frame.x, frame.y, 1)[0]
        )


def test_months_written_as_numbers_and_numbers_that_are_no_dates():
    data = {"x": [202311, 202312, 202401, 202402], "y": [0, 30, 61, 92]}
    with pytest.raises(LsqError, match="could be a date"):
        lsqsym.fit(LINE, data)
    fit = lsqsym.fit(LINE, data, date_order="ymd")
    assert fit.coefficients["b"] == pytest.approx(1)
    with pytest.raises(LsqError, match="held dates"):
        fit.predict({"x": [20240304]})
    assert lsqsym.fit(LINE, {"x": [20240130, 20240131, 20240132], "y": [1, 2, 4]}).n == 3


@pytest.mark.parametrize("marker", [-9999, -9999.9, 9999999, -32768])
@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_markers(saved, marker, kind):
    x = np.arange(20.0)
    path = saved(pd.DataFrame({"x": x, "y": np.where(x == 7, marker, 10 + 2 * x).astype(kind)}))
    for options in {}, {"where": "y != 12"}:
        with pytest.raises(LsqError, match="like a marker") as caught:
            lsqsym.fit(LINE, path, **options)
    assert lsqsym.fit(LINE, path, missing=re.search(r"--missing (\S+)", str(caught.value))[1]).coefficients == TRUE
    assert lsqsym.fit(LINE, path, where="abs(y) < 100").coefficients == TRUE
    assert lsqsym.fit(LINE, path, missing="none").n == 20


@pytest.mark.parametrize("cell", ["$2", "2%", "-€1,200.50", "2,5 €", "(4.75)", "12 kg", "USD 3", "20°C"])
def test_a_dressed_number_is_no_category(cell):
    with pytest.raises(LsqError, match=r"is a number written with .* plain numbers"):
        lsqsym.fit(LINE, {"x": [1, 2, 3], "y": [cell] * 3})
    with pytest.raises(LsqError, match=r"c\[y\]"):
        lsqsym.fit(LINE, {"x": [1, 2, 3], "y": ["A1", "2b", "C3"]})


def test_subtotals_with_their_own_labels_and_a_grand_total(saved):
    frame = blocks([12] * 3)
    grand = frame[frame.site == "Total"][["x", "y"]].agg(["sum"]).assign(site="Grand total")
    path = saved(pd.concat([frame.replace("小計", "Subtotal"), grand]))
    assert lsqsym.fit(LINE, path, skip=queried(path)).coefficients == TRUE


@pytest.mark.parametrize(("mean", "deviation", "places"), [(15, 3, 1), (0, 0.5, 2), (0, 0.01, 4), (200, 30, 0)])
def test_one_noisy_column_is_no_subtotal(tmp_path, mean, deviation, places):
    random, days = np.random.default_rng(0), pd.date_range("2020-01-01", periods=1000)
    for _ in range(20):
        pd.DataFrame({"x": days, "y": random.normal(mean, deviation, 1000).round(places)}).to_csv(tmp_path / "days.csv")
        assert lsqsym.fit(LINE, tmp_path / "days.csv").n == 1000


@pytest.mark.parametrize("doses", [[0, 10, 20, 30], [30, 20, 10], [1, 2, 3, 4, 10]])
def test_repeated_runs_of_a_calibration_are_no_subtotals(tmp_path, doses):
    x = np.tile(doses, 3)
    pd.DataFrame({"x": x, "y": (0.0123 * x).round(3)}).to_csv(tmp_path / "runs.csv")
    assert lsqsym.fit(LINE, tmp_path / "runs.csv").n == len(x)
