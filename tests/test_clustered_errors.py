"""Clustered errors against statsmodels, and robust errors for any number of levels."""

import pickle
import tracemalloc

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import lsqsym
from lsqsym import LsqError

LINE = "y = a + b*x"
LEVELS = "y = a[firm] + b*x"
BY_FIRM = "cluster:firm"


def panel(seed=0, firms=12, years=6):
    """Both x and the errors have a part that each firm keeps."""
    random, rows = np.random.default_rng(seed), firms * years
    firm, year = np.divmod(random.permutation(rows), years)
    x = random.normal(size=firms)[firm] + random.normal(size=rows)
    y = 1 + 2 * x + random.normal(size=firms)[firm] + random.normal(size=rows)
    return pd.DataFrame({"firm": firm, "year": year, "x": x, "y": y, "w": random.uniform(0.5, 2, rows)})


def reference(formula, frame, by="firm", weights=1.0):
    groups = {"groups": pd.factorize(frame[by])[0]}
    return smf.wls(formula, frame, weights=weights).fit(cov_type="cluster", cov_kwds=groups, use_t=True)


def values(named):
    return np.array([*named.values()], float)


def assert_same(fit, theirs):
    assert_allclose(values(fit.standard_errors), theirs.bse, rtol=1e-7)
    assert_allclose(values(fit.p), theirs.pvalues, rtol=1e-6)
    assert_allclose(values(fit.confidence_intervals), theirs.conf_int(), rtol=1e-6)


@settings(max_examples=20)
@given(st.integers(0, 2**32), st.integers(2, 30), st.sampled_from([None, "weights", "sigma"]))
def test_errors_tests_and_bands_are_statsmodels(seed, firms, weighting):
    frame = panel(seed, firms)
    options = {"weights": {"weights": "w"}, "sigma": {"sigma": "1/sqrt(w)"}}.get(weighting, {})
    fit = lsqsym.fit(LINE, frame, errors=BY_FIRM, report="twice = 2*b", **options)
    theirs = reference("y ~ x", frame, weights=frame.w if weighting else 1.0)
    assert_same(fit, theirs)
    assert_allclose(fit.covariance, theirs.cov_params(), rtol=1e-7)
    assert_allclose(fit.bounds("twice"), 2 * theirs.conf_int().loc["x"], rtol=1e-6)
    assert fit.term_tests[0]["dof"] == (1, firms - 1)
    assert fit.term_tests[0]["p"] == pytest.approx(theirs.pvalues["x"])
    reach = np.ptp(theirs.conf_int().loc["x"]) / 2 / theirs.bse["x"]
    lower, upper = fit.interval(frame, "confidence")
    assert_allclose((upper - lower) / 2, reach * theirs.get_prediction().se_mean, rtol=1e-6)
    assert (fit.errors, fit.clusters, fit.f) == (BY_FIRM, firms, None)


@pytest.mark.parametrize("kind", ["text", "decimal", "date"])
@pytest.mark.parametrize("source", ["memory", "file", "dask"])
def test_any_labels_from_any_source_and_a_row_without_one_is_dropped(kind, source, tmp_path):
    frame = panel()
    labels = {
        "text": "firm " + frame.firm.astype(str),
        "decimal": frame.firm / 4 - 1,
        "date": pd.Timestamp("2020") + pd.to_timedelta(frame.firm, "D"),
    }
    data = frame = frame.assign(firm=labels[kind].where(frame.index >= 3))
    if source == "file":
        frame.to_csv(data := tmp_path / "panel.csv", index=False)
    if source == "dask":
        data = dd.from_pandas(frame, npartitions=3)
    fit = lsqsym.fit(LINE, data, errors=BY_FIRM)
    assert_same(fit, reference("y ~ x", frame.dropna()))
    assert fit.dropped == 3
    assert "clustered by firm, in 12 clusters" in " ".join(fit.summary().split())


def test_other_options():
    frame = panel().round(3)
    assert_same(lsqsym.fit(LINE, frame, errors=BY_FIRM, exact=True), reference("y ~ x", frame))
    assert_same(lsqsym.fit("y = a + b*firm", frame, errors=BY_FIRM), reference("y ~ firm", frame))
    without = lsqsym.fit(LINE, frame, errors=BY_FIRM, weights=1.0 * (frame.firm != 3))
    assert_same(without, reference("y ~ x", frame[frame.firm != 3]))
    tied = lsqsym.fit("y = a + b*x + c*w", frame, errors=BY_FIRM, subject_to="b = c")
    assert_allclose(values(tied.standard_errors)[:2], reference("y ~ I(x + w)", frame).bse)

    frame["y"] += 5 * np.exp(0.5 * frame.x)
    searched = lsqsym.fit("y = a + b*exp(k*x)", frame, errors=BY_FIRM)
    _, b, k = searched.coefficients.values()
    slopes = frame.assign(u=np.exp(k * frame.x), v=b * frame.x * np.exp(k * frame.x))
    assert_allclose(values(searched.standard_errors), reference("y ~ u + v", slopes).bse, rtol=1e-6)


def test_groups_and_windows():
    frame = panel().assign(half=lambda frame: frame.firm // 6)
    groups = lsqsym.fit_groups(LINE, frame, by="half", errors=BY_FIRM)
    assert_allclose(groups["b_se"], [reference("y ~ x", part).bse["x"] for _, part in frame.groupby("half")])
    windows = lsqsym.fit_rolling(LINE, frame, window=30, errors=BY_FIRM)
    assert windows["b_se"][-1] == pytest.approx(reference("y ~ x", frame[-30:]).bse["x"])
    assert set(lsqsym.fit_groups(LINE, frame, by="firm", errors=BY_FIRM)["status"]) == {"too few rows"}


def test_compare_and_term_tests_go_by_the_clusters():
    frame = panel()
    ranking = lsqsym.compare(frame, LINE, "y = a[year] + b*x", LEVELS, errors=BY_FIRM)
    theirs = reference("y ~ C(year) + x", frame).f_test(np.eye(7)[1:6])
    years, firms = ranking.tests
    for test in years, ranking.fits[1].term_tests[0]:
        assert (test["f"], test["p"]) == pytest.approx((theirs.fvalue, theirs.pvalue))
        assert test["dof"] == (5, 11)
    assert firms["p"] is None
    assert "5, 11" in ranking._repr_html_()
    few = lsqsym.fit("y = a[year] + b*x", panel(firms=4), errors=BY_FIRM)
    assert [test["term"] for test in few.term_tests] == ["x"]


def test_a_level_within_one_cluster_is_not_certain():
    frame = panel()
    means = lsqsym.fit("y = a[firm]", frame, errors=BY_FIRM, report="gap = a[1] - a[0]")
    assert {*means.standard_errors.values(), *means.p.values(), *means.confidence_intervals.values()} == {None}
    assert means.derived["gap"]["standard_error"] is means.derived["gap"]["lower"] is None
    assert np.isnan(means.interval({"firm": 1}, "confidence")).all()
    assert np.isnan(means.covariance).all()
    assert "no clustered error for a[0]" in " ".join(means.summary().split())
    sloped = lsqsym.fit(LEVELS, frame, errors=BY_FIRM)
    assert_same(sloped, reference("y ~ 0 + C(firm) + x", frame))
    assert "errors and bands are too small" in " ".join(sloped.notes)
    assert [test["term"] for test in sloped.term_tests] == ["x"]
    assert not lsqsym.fit(LEVELS, frame, errors="cluster:year").notes


def test_mistakes():
    frame = panel()
    with pytest.raises(LsqError, match="at least 2 clusters"):
        lsqsym.fit(LINE, frame.assign(firm="one"), errors=BY_FIRM)
    with pytest.raises(LsqError, match="frm"):
        lsqsym.fit(LINE, frame, errors="cluster:frm")
    with pytest.raises(LsqError, match="did not keep the column firm"):
        lsqsym.fit(LINE, frame).stating(errors=BY_FIRM)


def test_errors_can_be_restated_by_a_column_that_was_read():
    frame = panel()
    assert_same(lsqsym.fit(LEVELS, frame).stating(errors=BY_FIRM), reference("y ~ 0 + C(firm) + x", frame))
    back = lsqsym.fit(LINE, frame, errors=BY_FIRM).stating(errors="hc1").stating(errors=BY_FIRM)
    assert_same(back, reference("y ~ x", frame))


@pytest.mark.parametrize("errors", [BY_FIRM, "cluster:year", "cluster:block", "hc0", "hc1", "hc3"])
def test_sparse_levels_are_statsmodels(errors):
    frame = panel(firms=1010, years=3).assign(block=lambda frame: frame.index % 700)
    fit = lsqsym.fit("y = a[firm] + b*x + c*w", frame, errors=errors, weights="w", report="d = a[5] - b")
    formula = "y ~ 0 + C(firm) + x + w"
    if fit.clusters:
        theirs = reference(formula, frame, errors.partition(":")[2], frame.w)
    else:
        theirs = smf.wls(formula, frame, weights=frame.w).fit(cov_type=errors.upper(), use_t=True)
    assert_allclose(values(fit.standard_errors), theirs.bse, rtol=1e-6)
    assert fit.derived["d"]["standard_error"] == pytest.approx(theirs.t_test("C(firm)[5] - x").sd.item())
    assert [test["p"] for test in fit.term_tests] == pytest.approx([*theirs.pvalues[-2:]])
    lower, upper = fit.interval(frame, "confidence")
    assert_allclose((upper - lower) / 2, fit.reach() * theirs.get_prediction().se_mean, rtol=1e-6)


def test_sparse_levels_under_a_constraint():
    frame = panel(firms=1010, years=3)
    tied = lsqsym.fit("y = a[firm] + b*x + c*w", frame, errors=BY_FIRM, subject_to="b = c")
    joined = lsqsym.fit("y = a[firm] + b*(x + w)", frame, errors=BY_FIRM)
    assert_allclose(values(tied.standard_errors)[:-1], values(joined.standard_errors), rtol=1e-7)
    assert tied.term_tests[0]["f"] == pytest.approx(joined.term_tests[0]["f"])


@pytest.mark.parametrize("firms", [12, 1010])
def test_saved_and_pickled(firms, tmp_path):
    frame = panel(firms=firms)
    fit = lsqsym.fit(LEVELS, frame, errors=BY_FIRM)
    fit.save(tmp_path / "fit.json")
    for copy in lsqsym.read_fit(tmp_path / "fit.json"), pickle.loads(pickle.dumps(fit)):
        assert copy.summary() == fit.summary()
        assert_allclose(copy.interval(frame), fit.interval(frame), rtol=1e-12)


@pytest.mark.parametrize("by", ["firm", "year"])
def test_100000_levels_take_little_memory(by):
    frame = panel(firms=100_000, years=4)
    tracemalloc.start()
    fit = lsqsym.fit(LEVELS, frame, errors=f"cluster:{by}")
    fit.summary()
    fit.interval(frame[:20_000])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500 * len(frame)
    within = frame.assign(**(frame[["x", "y"]] - frame.groupby("firm")[["x", "y"]].transform("mean")))
    absorbed = np.sqrt((fit.n - 1) / fit.dof)
    assert fit.standard_errors["b"] == pytest.approx(reference("y ~ 0 + x", within, by).bse["x"] * absorbed)


def test_clusters_may_outnumber_the_levels_that_a_category_can_have(monkeypatch):
    monkeypatch.setattr("lsqsym.fitting.problem._MOST_LEVELS", 10)
    assert lsqsym.fit(LINE, panel(), errors=BY_FIRM).clusters == 12
    with pytest.raises(LsqError, match="up to 10 levels"):
        lsqsym.fit(LEVELS, panel())


def test_intervals_cover_a_panel():
    """In 1,000 trials, 2.5% is over three standard errors."""
    covered = []
    for seed in range(1000):
        fit = lsqsym.fit(LINE, panel(seed, firms=50, years=10), errors=BY_FIRM)
        covered.append([low < 2 < high for low, high in (fit.bounds("b"), fit.stating(errors="classical").bounds("b"))])
    clustered, classical = np.mean(covered, axis=0)
    assert clustered == pytest.approx(0.95, abs=0.025)
    assert classical < 0.8
