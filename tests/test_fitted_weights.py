"""Weights that are a formula of `fitted`, against statsmodels and the likelihood itself."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import minimize
from scipy.special import xlogy

import lsqsym
from lsqsym import LsqError
from lsqsym.render.plotted_rows import plotted_rows

HIST = Path(__file__).parent / "cases" / "wrong" / "hist.csv"
PEAK, LINE, COUNTS = "N = a + h*exp(-(E - 10)^2/2)", "y = a + b*x", {"sigma": "sqrt(fitted)"}
X = np.linspace(0, 20, 40)
SEEDS = st.integers(0, 2**32)


def values(named):
    return np.array([*named.values()])


def glm(y, *columns, family=sm.families.Poisson, link=sm.families.links.Identity, weights=None, **options):
    with warnings.catch_warnings(action="ignore"):  # It warns of the identity link.
        model = sm.GLM(y, np.column_stack(np.broadcast_arrays(*columns, y)[:-1]), family(link()), var_weights=weights)
        return model.fit(tol=1e-13, tol_criterion="params", maxiter=1000, **options)


def counts(means, seed=0):
    return {"x": X, "y": np.random.default_rng(seed).poisson(means), "g": np.arange(40) % 4}


def agree(fit, theirs):
    assert_allclose([values(fit.coefficients), values(fit.standard_errors)], [theirs.params, theirs.bse], rtol=1e-7)


def test_a_histogram():
    fit = lsqsym.fit(PEAK, HIST, **COUNTS)
    found = [values(fit.coefficients), values(fit.standard_errors)]
    assert_allclose(found, [[2.39976, 30.521], [0.2815373, 2.704585]], rtol=3e-7)
    assert "error bars from sqrt(fitted)" in str(fit.summary())


@given(SEEDS)
def test_counts_are_a_poisson_glm(seed):
    data = counts(3 + X / 2, seed)
    fit, theirs = lsqsym.fit(LINE, data, **COUNTS), glm(data["y"], 1, X)
    agree(fit, theirs)
    assert_allclose([fit.log_likelihood, fit.aic, fit.chi2], [theirs.llf, theirs.aic, theirs.pearson_chi2])
    assert_allclose(fit.leverage, theirs.get_influence(observed=False).hat_matrix_diag, rtol=1e-6)


@given(SEEDS)
def test_relative_errors_are_a_gamma_glm_with_no_likelihood(seed):
    x = np.geomspace(0.01, 100, 30)
    y = (0.02 + 3 * x) * np.random.default_rng(seed).gamma(20, 1 / 20, 30)
    fit = lsqsym.fit(LINE, {"x": x, "y": y}, weights="1/fitted^2")
    agree(fit, glm(y, 1, x, family=sm.families.Gamma))
    assert fit.log_likelihood is fit.aic is fit.bic is None


def test_a_formula_with_columns_goes_with_groups_and_windows():
    frame = pd.DataFrame(counts((5 + X) * (t := 1 + np.arange(40) % 3))).assign(t=t)
    frame["y"] /= t
    frame.loc[3, "t"] = np.nan
    tables = (
        lsqsym.fit_groups(LINE, frame, by="g", sigma="sqrt(fitted/t)")[3],
        lsqsym.fit_rolling(LINE, frame, window=15, sigma="sqrt(fitted/t)")[16],
    )
    for row, part in zip(tables, (frame[frame.g == 3].dropna(), frame[2:17].dropna()), strict=True):
        theirs = glm(part.y.to_numpy(), 1, part.x, weights=part.t)
        assert_allclose(row["a", "b", "a_se", "b_se"].row(0), [*theirs.params, *theirs.bse], rtol=1e-7)


def test_levels_constraints_bounds_and_robust_errors():
    data = counts(4 + np.arange(40) % 4 + X / 2)
    y, levels = data["y"], np.eye(4)[data["g"]].T
    agree(lsqsym.fit("y = a[g] + b*x", data, **COUNTS), glm(y, *levels, X))
    tied = lsqsym.fit(LINE, data, subject_to="a = 10*b", **COUNTS)
    assert tied.coefficients["b"] == pytest.approx(y.sum() / (10 + X).sum())
    assert lsqsym.fit(LINE, data, subject_to="b <= 0", **COUNTS).coefficients["a"] == pytest.approx(y.mean())
    # statsmodels' own sandwich has the observed information for bread, and this has the expected.
    means = glm(y, 1, X).mu
    agree(lsqsym.fit(LINE, data, errors="hc0", **COUNTS), sm.WLS(y, sm.add_constant(X), 1 / means).fit(cov_type="HC0"))


def test_a_search_is_the_log_link():
    data = counts(20 * np.exp(-X / 4))
    fit = lsqsym.fit("y = a*exp(b*x)", data, **COUNTS)
    theirs = glm(data["y"], 1, X, link=sm.families.links.Log)
    assert_allclose(values(fit.coefficients), [np.exp(theirs.params[0]), theirs.params[1]], rtol=1e-7)
    assert fit.standard_errors["b"] == pytest.approx(theirs.bse[1])


def test_a_search_within_bounds_keeps_the_weights_of_its_own_curve():
    data = counts(2 + 20 * np.exp(-X / 4))
    fit = lsqsym.fit("y = c + a*exp(b*x)", data, subject_to=["c >= 3", "a <= 100"], **COUNTS)
    assert fit.coefficients["c"] == pytest.approx(3)
    assert_allclose(plotted_rows(fit).bars, np.sqrt(fit.fitted), rtol=1e-7)


def test_thousands_of_levels_are_their_means():
    g = np.arange(9000) % 3000
    y = np.random.default_rng(1).poisson(1, 9000)
    fit = lsqsym.fit("y = a[g]", {"g": g, "y": y}, **COUNTS)
    assert_allclose(values(fit.coefficients), np.bincount(g, y) / 3, atol=1e-9)


@settings(max_examples=25)
@given(SEEDS)
def test_low_counts_reach_the_greatest_likelihood(seed):
    data, design = counts(0.1 + (X - 10) ** 2 / 50, seed), np.vander(X / 10, 3)
    fit = lsqsym.fit("y = a + b*x + c*x^2", data, **COUNTS)

    def misfit(p):
        return (design @ p - xlogy(data["y"], (design @ p).clip(1e-300))).sum()

    positive = {"type": "ineq", "fun": design.dot}
    best = minimize(misfit, [0, 0, 1], method="SLSQP", constraints=positive, options={"ftol": 1e-13})
    assert fit.fitted.min() > -1e-9
    assert fit.log_likelihood >= stats.poisson.logpmf(data["y"], (design @ best.x).clip(1e-300)).sum() - 1e-7


def test_a_maximum_at_a_fitted_value_of_zero():
    data = {"x": np.arange(8), "y": [0, 0, 0, 1, 0, 3, 2, 6]}
    fit = lsqsym.fit(LINE, data, **COUNTS)
    assert_allclose(values(fit.coefficients), [0, 12 / 28], atol=10**-fit.digits * 12 / 28)
    assert fit.digits > 5
    assert "no variance at 1 row" in fit.notes[0]
    lower, upper = fit.interval([0])
    assert_allclose([lower, upper], 0, atol=1e-4)
    through_zero = lsqsym.fit("y = b*x", data, **COUNTS)
    assert through_zero.coefficients["b"] == pytest.approx(12 / 28)
    assert not through_zero.notes


@pytest.mark.parametrize(("model", "y"), [("y = b*x", [1, 2, 4]), (LINE, [0, 0, 0])])
def test_a_refusal_has_a_mend_that_works(model, y):
    data = {"x": [0, 1, 2], "y": y}
    with pytest.raises(LsqError, match=r"row 1.*sqrt\(max\(fitted, 1\)\)"):
        lsqsym.fit(model, data, **COUNTS)
    assert lsqsym.fit(model, data, sigma="sqrt(max(fitted, 1))").n == 3


def test_a_column_called_fitted_wins():
    data = counts(3 + X) | {"fitted": 1 + X}
    agree(lsqsym.fit(LINE, data, weights="1/fitted"), sm.WLS(data["y"], sm.add_constant(X), 1 / (1 + X)).fit())


def test_new_points_have_the_noise_of_their_fitted_value(tmp_path):
    data = counts(30 + 5 * X)
    original, theirs = lsqsym.fit(LINE, data, **COUNTS), glm(data["y"], 1, X)
    original.save(tmp_path / "fit.json")
    saved = lsqsym.read_fit(tmp_path / "fit.json")
    assert saved.to_dict() == original.to_dict()

    def band(x):
        mean = theirs.params @ [1, x]
        half = stats.norm.ppf(0.975) * np.sqrt(mean + [1, x] @ theirs.cov_params() @ [1, x])
        return mean - half, mean + half

    for fit in original, saved:
        assert_allclose(np.ravel(fit.interval([7])), band(7))
        _, lower, upper = fit.solve({"y": 80})
        assert_allclose([band(lower[0])[1], band(upper[0])[0]], 80)


@pytest.mark.parametrize(
    ("options", "family"),
    [(COUNTS, sm.families.Poisson), ({"weights": "1/fitted^2"}, sm.families.Gamma)],
)
def test_compare_goes_by_the_deviance(options, family):
    data = counts(12 + X + X**2 / 8)
    comparison = lsqsym.compare(data, "y = a + b*x + c*x^2", LINE, **options)
    large, small = glm(data["y"], 1, X, X**2, family=family), glm(data["y"], 1, X, family=family)
    fall, (best, other) = small.deviance - large.deviance, comparison.models
    assert comparison.tests[0]["f"] == pytest.approx(fall / (large.pearson_chi2 / 37))
    assert other["aic"] - best["aic"] == pytest.approx(fall / large.scale - 2)
    assert comparison.best["adjusted_r2"] is comparison.best["loo_rmse"] is None
    assert "fall in deviance" in comparison._repr_html_()


def test_error_bars_from_the_counts_point_here():
    for options in {"sigma": "sqrt(N)"}, {"weights": "1/N"}:
        with pytest.raises(LsqError, match=r"line 4.*sqrt\(fitted\)"):
            lsqsym.fit(PEAK, HIST, **options)
    for formula, points in ("sqrt(max(N, 1))", True), ("sqrt(N + 1)", True), ("1 + N/10", False), ("sqrt(E)", False):
        assert any("sqrt(fitted)" in note for note in lsqsym.fit(PEAK, HIST, sigma=formula).notes) == points


def test_what_does_not_go_with_it_is_refused():
    data = counts(3 + X)
    for options in {"loss": "huber"}, {"exact": True}, {"errors": "ar1"}, {"sigma": {"x": 1, "y": "sqrt(fitted)"}}:
        with pytest.raises(LsqError, match="do not go together"):
            lsqsym.fit(LINE, data, **COUNTS | options)
    with pytest.raises(LsqError, match="keeps only sums"):
        lsqsym.Accumulator(LINE, **COUNTS).update(data)
    with pytest.raises(LsqError, match="no lesson on weights that are a formula of fitted"):
        lsqsym.explain(LINE, data, **COUNTS)


def test_intervals_cover_a_low_background():
    """In 1,000 trials, 2.5% is over three standard errors."""
    truth, covered = {"a": 2, "h": 30}, np.zeros(2)
    for seed in range(1000):
        data = counts(2 + 30 * np.exp(-((X - 10) ** 2) / 2), seed)
        intervals = lsqsym.fit("y = a + h*exp(-(x - 10)^2/2)", data, **COUNTS).confidence_intervals
        covered += [low < truth[name] < high for name, (low, high) in intervals.items()]
    assert_allclose(covered / 1000, 0.95, atol=0.025)
