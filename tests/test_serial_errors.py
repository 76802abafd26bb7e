"""AR(1) errors, against a restricted likelihood that is worked out with whole correlation matrices."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import minimize_scalar

import lsqsym
from lsqsym import LsqError

LINE = "y = a + b*t"
SPACINGS = {
    "even": lambda random, rows: np.ones(rows),
    "gaps": lambda random, rows: np.where(np.arange(rows) % 2, 1.0, random.geometric(0.6, rows)),
    "uneven": lambda random, rows: random.exponential(size=rows),
}


def series(random, rows, rho, spacing="even"):
    """Times whose median gap is 1, and errors of unit variance."""
    gaps = SPACINGS[spacing](random, rows)
    gaps /= np.median(gaps[1:])
    errors = random.normal(size=rows)
    for k, link in enumerate(rho ** gaps[1:], 1):
        errors[k] = link * errors[k - 1] + np.sqrt(1 - link**2) * errors[k]
    return gaps.cumsum(), errors


class Dense(NamedTuple):
    log_likelihood: float
    coefficients: np.ndarray
    variance: float
    inverse: np.ndarray


def dense(design, y, t, rho, weights=1.0):
    correlations = rho ** np.abs(t - t[:, None]) / np.sqrt(np.outer(weights, weights))
    whitened = np.linalg.solve(correlations, design)
    inverse = np.linalg.inv(design.T @ whitened)
    coefficients = inverse @ whitened.T @ y
    residuals = y - design @ coefficients
    dof = len(y) - design.shape[1]
    variance = residuals @ np.linalg.solve(correlations, residuals) / dof
    twice = np.linalg.slogdet(inverse)[1] - np.linalg.slogdet(correlations)[1] - dof * np.log(variance)
    return Dense(twice / 2, coefficients, variance, inverse)


def averaged(design, y, t, centre, weights=1.0, *, even=True, variance=None):
    """The covariance by the midpoint rule. The prior is flat in asin ρ or, on uneven times, in atan √(−1/log ρ)."""
    span, middles = np.ptp(t), (np.arange(600) + 0.5) / 600
    if even:
        rhos = np.sin(np.arcsin(np.exp(-1 / span)) * (2 * middles - 1))
    else:
        low, high = np.arctan(np.sqrt([np.diff(t).min() / 37, span]))
        rhos = np.exp(-1 / np.tan(low + (high - low) * middles) ** 2)
    fits = [dense(design, y, t, rho, weights) for rho in rhos]
    heights = np.array([fit.log_likelihood for fit in fits])
    shifts = [fit.coefficients - centre for fit in fits]
    each = [(variance or fit.variance) * fit.inverse + np.outer(by, by) for fit, by in zip(fits, shifts, strict=True)]
    return np.average(each, axis=0, weights=np.exp(heights - heights.max()))


def values(named):
    return np.array([*named.values()])


def text_of(fit):
    return " ".join(fit.summary().split())


@settings(max_examples=25)
@given(
    st.integers(0, 2**32), st.sampled_from([12, 25, 60]), st.sampled_from([0, 0.5, 0.9]), st.sampled_from([*SPACINGS])
)
def test_rho_is_at_the_highest_maximum_and_errors_are_averaged(seed, rows, rho, spacing):
    t, y = series(np.random.default_rng(seed), rows, rho, spacing)
    design, even = sm.add_constant(t), spacing != "uneven"
    fit = lsqsym.fit(LINE, {"t": t, "y": y}, errors="ar1:t")
    longest = np.exp(-1 / np.ptp(t))
    tried = np.linspace(-longest, longest, 200) if even else longest ** np.geomspace(1, 500 * np.ptp(t), 200)
    if even or fit.rho:  # Times can be so close that they are correlated where ρ rounds to 0.
        there = dense(design, y, t, fit.rho)
        assert there.log_likelihood >= max(dense(design, y, t, each).log_likelihood for each in tried) - 1e-9
        assert_allclose(values(fit.coefficients), there.coefficients, rtol=1e-7)
        assert fit.residual_sd**2 == pytest.approx(there.variance)
    covariance = averaged(design, y, t, values(fit.coefficients), even=even)
    assert_allclose(values(fit.standard_errors), np.sqrt(covariance.diagonal()), rtol=2e-3)


def test_the_highest_of_several_maxima_is_found():
    """A slow wave suggests a long memory. Two rows at nearly the same time suggest a short one, as they part."""
    random = np.random.default_rng(1)
    t = np.cumsum(random.uniform(0.5, 1.5, 30))
    t[-1] = t[-2] + 0.01
    t /= np.median(np.diff(t))
    y = np.sin(8 * t / t[-1]) + 0.3 * random.normal(size=30)
    ones, winners = np.ones((30, 1)), set()
    for difference in np.linspace(0.3, 0.7, 20):
        y[-1] = y[-2] + difference
        rhos = np.exp(-np.geomspace(1 / np.ptp(t), 500, 150))
        heights = np.array([dense(ones, y, t, rho).log_likelihood for rho in rhos])
        peaks = 1 + np.flatnonzero((heights[1:-1] > heights[:-2]) & (heights[1:-1] > heights[2:]))
        if len(peaks) > 1:
            winners.add(int(heights[peaks].argmax()))
            rho = lsqsym.fit("y = a", {"t": t, "y": y}, errors="ar1:t").rho
            assert dense(ones, y, t, rho).log_likelihood >= heights.max()
    assert winners >= {0, 1}


@pytest.mark.parametrize("gaps", ["absent", "missing", "dated"])
@pytest.mark.parametrize("model", [LINE, "y = a + b*t + c*sin(w*t)", "y = [spline(t, 5)]"])
def test_weights_gaps_searches_and_splines(gaps, model):
    t, y = series(np.random.default_rng(5), 90, 0.6)
    t, kept, w = t - 1, ~np.isin(t, [7, 50, 51, 52, 80]), 1 + t / 100
    y += 3 * np.sin(0.3 * t) * ("sin" in model)
    times = pd.Timestamp("2020") + pd.to_timedelta(t, "D") if gaps == "dated" else t
    frame = pd.DataFrame({"t": times, "y": y, "v": w})
    frame = frame.assign(y=frame.y.where(kept)) if gaps == "missing" else frame[kept]
    fit = lsqsym.fit(model, frame, errors="ar1", weights="v")

    t, y, w, found = t[kept], y[kept], w[kept], fit.coefficients
    design = sm.add_constant(t)
    if "sin" in model:
        design = np.column_stack([design, np.sin(found["w"] * t), found["c"] * t * np.cos(found["w"] * t)])
    if "spline" in model:
        design = np.column_stack([np.vander(t / 45 - 1, 4), np.maximum(t - fit.knots["t"][1], 0) ** 3 / 45**3])
    best = minimize_scalar(lambda rho: -dense(design, y, t, rho, w).log_likelihood, bounds=(0, 0.95))
    assert fit.rho == pytest.approx(best.x, abs=1e-5)
    theirs = sm.GLS(y, design, fit.rho ** np.abs(t - t[:, None]) / np.sqrt(np.outer(w, w))).fit()
    assert_allclose(fit.predict(t), theirs.fittedvalues, atol=1e-6)
    assert fit.log_likelihood == pytest.approx(theirs.llf)
    assert fit.s_r == pytest.approx(w @ theirs.resid**2)
    errors = np.sqrt(np.diag(design @ averaged(design, y, t, theirs.params, w) @ design.T))
    lower, upper = fit.interval(t, "confidence")
    assert_allclose((upper - lower) / 2, stats.t.ppf(0.975, fit.dof) * errors, rtol=3e-3)
    assert "with 3 gaps" in text_of(fit)


def test_error_bars_set_the_scale():
    t, y = series(np.random.default_rng(1), 40, 0.5)
    fit = lsqsym.fit(LINE, {"t": t, "y": y}, errors="ar1", sigma=2)
    covariance = averaged(sm.add_constant(t), y, t, values(fit.coefficients), variance=4)
    assert_allclose(fit.covariance, covariance, rtol=5e-3)


@pytest.mark.parametrize("rho", [-0.5, 0.8])
@pytest.mark.parametrize("spacing", ["even", "gaps"])
def test_a_series_of_several_blocks_is_statsmodels_arima(rho, spacing):
    t, y = series(np.random.default_rng(2), 20_000, rho, spacing)
    fit = lsqsym.fit("y = a", {"t": t, "y": y}, errors="ar1:t")
    on_grid = pd.Series(y, t.astype(int)).reindex(range(int(t[0]), int(t[-1]) + 1)).to_numpy()
    theirs = sm.tsa.ARIMA(on_grid, order=(1, 0, 0))
    new_variance = fit.residual_sd**2 * fit.dof / fit.n * (1 - fit.rho**2)
    assert fit.log_likelihood == pytest.approx(theirs.loglike(np.array([fit.coefficients["a"], fit.rho, new_variance])))
    assert fit.rho == pytest.approx(rho, abs=0.015)


def test_long_uneven_times_agree_with_differenced_rows():
    t, y = series(np.random.default_rng(2), 20_000, 0.7, "uneven")
    fit = lsqsym.fit(LINE, {"t": t, "y": y}, errors="ar1:t")
    links = np.append(0, fit.rho ** np.diff(t))
    columns = np.array([t**0, t, y])
    *terms, left = (columns - links * np.roll(columns, 1, axis=1)) / np.sqrt(1 - links**2)
    theirs = sm.OLS(left, np.transpose(terms)).fit()
    assert_allclose(values(fit.coefficients), theirs.params, rtol=1e-8)
    assert_allclose(values(fit.standard_errors), theirs.bse, rtol=2e-3)
    assert fit.rho == pytest.approx(0.7, abs=0.015)
    assert fit.digits > 7


@pytest.mark.parametrize("spacing", [*SPACINGS])
@pytest.mark.parametrize(
    ("rows", "rho", "least", "most"), [(20, 0.8, 0.88, 1), (50, 0.8, 0.92, 1), (200, 0, 0.92, 0.98)]
)
def test_intervals_cover(rows, rho, least, most, spacing):
    random, covered = np.random.default_rng(11), []
    for _ in range(800):
        t, y = series(random, rows, rho, spacing)
        line, mean = (lsqsym.fit(model, {"t": t, "y": y}, errors="ar1:t") for model in (LINE, "y = a"))
        covered.append([low < 0 < high for low, high in (line.bounds("b"), mean.bounds("a"))])
    shares = np.mean(covered, axis=0)
    assert least <= shares.min() <= shares.max() <= most


def test_uneven_dates_are_no_random_walk(tmp_path):
    fit = lsqsym.fit("y = a + b*date", Path(__file__).parent / "cases/wrong/ar1_uneven.csv", errors="ar1")
    step = fit.solved.autoregression.typical_step
    assert fit.rho ** (15.5 / step) == pytest.approx(0.8, abs=0.12)
    assert fit.p["b"] > 0.05
    assert "uneven: ρ is for the median" in text_of(fit)
    fit.save(tmp_path / "fit.json")
    assert lsqsym.read_fit(tmp_path / "fit.json").summary() == fit.summary()


@pytest.mark.parametrize("frequency", ["MS", "QS", "YS", "B"])
def test_calendar_steps_are_whole_and_rho_may_be_negative(frequency):
    dates = pd.date_range("2001-01-01", periods=120, freq=frequency)
    steps = (dates - dates[0]).days.to_numpy() if frequency == "B" else np.arange(120)
    y = series(np.random.default_rng(3), 200, -0.6)[1][steps]
    kept = (steps < 30) | (steps > 54)
    dated = lsqsym.fit("y = a", {"t": dates[kept], "y": y[kept]}, errors="ar1:t")
    assert dated.rho == lsqsym.fit("y = a", {"t": steps[kept], "y": y[kept]}, errors="ar1:t").rho < -0.3


def test_a_random_walk_is_fitted_with_a_warning():
    t = np.arange(100.0)
    y = np.random.default_rng(0).normal(size=100).cumsum().cumsum()
    fit = lsqsym.fit(LINE, {"t": t, "y": y}, errors="ar1")
    assert fit.rho == pytest.approx(np.exp(-1 / 99))
    assert "like a random walk" in text_of(fit)


@pytest.mark.parametrize("unit", [1e-120, 1e120])
def test_units_do_not_matter(unit):
    t, y = series(np.random.default_rng(4), 30, 0.5, "uneven")
    plain, scaled = (lsqsym.fit(LINE, {"t": t, "y": y * each}, errors="ar1:t") for each in (1, unit))
    assert_allclose(values(scaled.standard_errors) / unit, values(plain.standard_errors))


def test_compare_tests_by_the_larger_fits_errors():
    t, y = series(np.random.default_rng(6), 40, 0.6)
    ranking = lsqsym.compare({"t": t, "y": y}, "y = a", LINE, errors="ar1")
    assert ranking.tests[0]["p"] == pytest.approx(ranking.fits[1].p["b"])


def test_the_lesson_states_the_fits_numbers():
    t, y = series(np.random.default_rng(7), 12, 0.7, "uneven")
    data = {"t": pd.Timestamp("2020") + pd.to_timedelta(np.ceil(20 * t) + np.arange(12), "D"), "y": y.round(2)}
    fit = lsqsym.fit(LINE, data, errors="ar1")
    text = " ".join(str(lsqsym.explain(LINE, data, errors="ar1")).split())
    assert "These times are uneven" in text
    for number in fit.rho, *fit.coefficients.values(), *fit.standard_errors.values():
        assert f"{abs(number):.8f}"[:6] in text


def test_a_searched_jump_is_refused_for_what_it_is():
    t, y = series(np.random.default_rng(8), 40, 0.3)
    with pytest.raises(LsqError, match="a jump has none"):
        lsqsym.fit("y = a + b*step(t - c)", {"t": t, "y": y + 9 * (t > 20)}, errors="ar1")


def test_an_estimate_that_does_not_settle_is_an_error(monkeypatch):
    t, y = series(np.random.default_rng(8), 40, 0.6)
    monkeypatch.setattr("lsqsym.runtime.iteration.MOST_STEPS", 2)
    with pytest.raises(LsqError, match="did not converge"):
        lsqsym.fit(LINE, {"t": t, "y": y}, errors="ar1")
