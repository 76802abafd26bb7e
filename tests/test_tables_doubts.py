"""Dates written as numbers and markers are queried in every kind of file, and each mend gives the answer."""

import re

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT

import lsqsym
from lsqsym import LsqError

LINE, TRUE = "y = a + b*x", pytest.approx({"a": 10, "b": 2})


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


def test_a_flag_of_minus_one():
    path = ROOT / "tests/cases/wrong/calorimeter_flags.txt"
    with pytest.raises(LsqError, match="--missing -1 "):
        lsqsym.fit("T = a + b*t", path, columns="t,T,q")
    found = lsqsym.fit("T = a + b*t", path, columns="t,T,q", missing=-1)
    assert (found.n, found.coefficients["b"]) == (12, pytest.approx(1.998252))


@pytest.mark.parametrize(
    "times",
    [
        [0, 1, 2, -1, 4, 5, 6],
        [-1, -1, 0.5, 1, 1.5, 2, 2.5],
        [*range(1, 200), -1],
        [-1, *range(10, 100)],
        [*range(5, 60), -1, *range(5, 60)],
        [1, 1, 2, -1, 2, 3, 3],
        [0, 1, 2, -1, 3, 4, 0, 1, 2, 3, 4],
    ],
)
def test_flags_among_other_times(saved, times):
    x = np.array(times, float)
    path = saved(pd.DataFrame({"x": x, "y": np.where(x < 0, 55, 10 + 2 * x)}))
    with pytest.raises(LsqError, match="--missing -1 "):
        lsqsym.fit(LINE, path)
    assert lsqsym.fit(LINE, path, missing=-1).coefficients == TRUE


@pytest.mark.parametrize("x", [[*range(-1, 30)], [*range(-1, 9)] * 3, [-1, -1, 0, 0, 1, 1, 2, 2], [-1, 0, 1] * 9])
def test_minus_one_in_a_design(saved, x):
    assert lsqsym.fit(LINE, saved(pd.DataFrame({"x": x, "y": 10 + 2 * np.array(x)}))).n == len(x)


@pytest.mark.parametrize("x", [[-1, 0, 1, 2, 3], [-1, 1, -1, 1, 1], [-1, 2, 3, 5, 8], [-1, 0.5, 0.6, 0.7, 1]])
def test_minus_one_is_also_a_number(saved, x):
    assert lsqsym.fit(LINE, saved(pd.DataFrame({"x": x, "y": [3.1, 7.7, 1.2, 9.5, 4.4]}))).n == 5
