"""What a message about the options of a fit says is true, and what it offers works."""

import re

import numpy as np
import pytest

import lsqsym
from lsqsym import LsqError

RANDOM = np.random.default_rng(5)
X = np.linspace(0, 10, 60)
DATA = {"x": X, "y": 20 + X + 3 * np.sin(X) + RANDOM.normal(size=60), "g": ["A", "B", "C"] * 20}


def test_fitted_is_not_taken_for_a_variable_inside_the_left_side():
    counts = {"t": range(6), "N": [1000, 610, 360, 230, 130, 85]}
    with pytest.raises(LsqError, match=r"fitted value of log\(N\)"):
        lsqsym.fit("ln(N) = a + b*t", counts, sigma={"N": "sqrt(fitted)"})
    assert lsqsym.fit("N = a*exp(b*t)", counts, sigma="sqrt(fitted)").coefficients["a"] == pytest.approx(1000, rel=0.02)


def test_a_negative_count_is_named():
    counts = {"t": range(6), "N": [9, 6, 3, 1, -2, -3]}
    with pytest.raises(LsqError, match=r"undefined for the value at row .*sqrt\(max\(fitted, 1\)\)"):
        lsqsym.fit("N = a + b*t", counts, sigma="sqrt(fitted)")
    assert lsqsym.fit("N = a + b*t", counts, sigma="sqrt(max(fitted, 1))").coefficients["b"] < 0


def test_serial_models_are_ranked_by_one_clock():
    data = DATA | {"day": np.datetime64("2020-01-01") + np.arange(1, 61) ** 2 // 7 + np.arange(60)}
    with pytest.raises(LsqError, match="different steps"):
        lsqsym.compare(data, "y = a", "y = a + b*day", errors="ar1")
    assert len(lsqsym.compare(data, "y = a", "y = a + b*day", errors="ar1:day").tests) == 1
    assert len(lsqsym.compare(data, "y = a", "y = a + b*x", errors="ar1").tests) == 1


@pytest.mark.parametrize(
    ("options", "kinds"),
    [
        ({}, ["hac", "ar1"]),
        ({"loss": "huber"}, []),
        ({"sigma": "sqrt(fitted)"}, ["hac"]),
        ({"sigma": {"x": 0.1, "y": 1}}, ["hac"]),
    ],
)
def test_the_errors_that_a_note_offers_are_allowed(options, kinds):
    (note,) = (each for each in lsqsym.fit("y = a + b*x", DATA, **options).notes if "autocorrelated" in each)
    assert re.findall("hac|ar1", note) == kinds
    for kind in kinds:
        assert lsqsym.fit("y = a + b*x", DATA, errors=kind, **options).errors.startswith(kind)


def test_levels_keep_clusters_apart():
    data = DATA | {"g": ["Clay", "clay", "loam"] * 20}
    with pytest.raises(LsqError, match="--levels g="):
        lsqsym.fit("y = a + b*x", data, errors="cluster:g")
    assert lsqsym.fit("y = a + b*x", data, errors="cluster:g", levels={"g": ["Clay", "clay", "loam"]}).clusters == 3


def test_a_comparison_shows_each_model_s_warnings():
    comparison = lsqsym.compare(DATA, "y = a + b*x", "y = a[g] + b*x", errors="cluster:g")
    assert "that lies within one cluster" in " ".join(comparison._repr_html_().split())


def test_a_constraint_on_the_reference_level():
    with pytest.raises(LsqError, match=r"a\[A\] is the reference level"):
        lsqsym.fit("y = c + a[g]", DATA, subject_to="a[A] + 5 <= a[B]")
    assert lsqsym.fit("y = c + a[g]", DATA, subject_to="0 + 5 <= a[B]").coefficients["a[B]"] == 5


def test_bounds_on_many_levels_are_told_briefly():
    data = {"g": np.arange(800) % 400, "y": RANDOM.normal(size=800)}
    assert len(lsqsym.fit("y = a[g]", data, subject_to="0 <= a[g] <= 1").summary()) < 5000
    with pytest.raises(LsqError, match="No coefficients can meet") as refusal:
        lsqsym.fit("y = a[g]", data, subject_to=["a[g] >= 1", "a[3] <= 0"])
    assert re.findall(r"a\[\d+\]", str(refusal.value)) == ["a[3]", "a[3]"]


def test_a_table_of_fits_says_where_a_bound_binds():
    data = DATA | {"y": np.tile([1, -1, 1], 20) * DATA["y"]}
    notes = lsqsym.fit_groups("y = a + b*x", data, by="g", subject_to="b >= 0")["notes"].to_list()
    assert notes == [None, "These bounds bind, so the errors are only a guide: b >= 0.", None]
