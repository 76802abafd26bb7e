"""Statistics, intervals and derived quantities against statsmodels, mpmath and exact arithmetic."""

import datetime
import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from oracle import exact, reference
from scipy import special

import lsqsym
from lsqsym.fitting.inference import distributions
from lsqsym.tables import Table

MODEL = "y = a + b*x + c*z"


def sample(rows=60, seed=1):
    random = np.random.default_rng(seed)
    x, z, noise = random.normal(size=(3, rows))
    y = 1 + 0.3 * x + 0.1 * z + np.convolve(noise, [1, 0.3], "same") * (1 + abs(x))
    return {"x": x, "z": z, "y": y, "w": random.uniform(0.2, 3, rows)}


def peer(data, weighted=True, **options):
    design = sm.add_constant(np.column_stack([data["x"], data["z"]]))
    return sm.WLS(data["y"], design, data["w"] if weighted else 1.0).fit(**options)


def values(mapping):
    return np.array(list(mapping.values()))


@given(st.floats(1e-6, 1e4), st.integers(1, 200), st.sampled_from([1, 2, 7, 48, 1000, 10**6]))
def test_f_tail(f, top, bottom):
    """Against the closed forms that it has where either number of degrees of freedom is 2."""
    expected = math.exp(-bottom / 2 * math.log1p(2 * f / bottom)), -math.expm1(-top / 2 * math.log1p(2 / (top * f)))
    found = distributions.f_tail(f, 2, bottom), distributions.f_tail(f, top, 2)
    assert_allclose(found, expected, rtol=1e-8, atol=1e-250)


@pytest.mark.parametrize("dof", [1, 2, 5, 30, 10**4, 10**6, math.inf])
@pytest.mark.parametrize("level", [0.1, 0.6827, 0.95, 0.999999])
def test_critical_value(dof, level):
    assert_allclose(distributions.t_tails(distributions.critical_value(level, dof), dof), 1 - level, rtol=1e-8)


@pytest.mark.parametrize(("rows", "weighted"), [(60, False), (60, True), (60_000, True)])
def test_against_statsmodels(rows, weighted):
    data = sample(rows)
    fit, truth = lsqsym.fit(MODEL, data, weights="w" if weighted else None, level=0.9), peer(data, weighted)
    pairs = [
        (values(fit.t), truth.tvalues),
        (values(fit.p), truth.pvalues),
        (values(fit.confidence_intervals), truth.conf_int(0.1)),
        (fit.covariance, truth.cov_params()),
        ([fit.adjusted_r2, fit.f, fit.f_p], [truth.rsquared_adj, truth.fvalue, truth.f_pvalue]),
        ([fit.log_likelihood, fit.aic, fit.bic], [truth.llf, truth.aic + 2, truth.bic + math.log(rows)]),
        (fit.durbin_watson, sm.stats.durbin_watson(truth.wresid)),
        (fit.r2_uncentred, 1 - truth.ssr / truth.uncentered_tss),
        (fit.fitted + 10, truth.fittedvalues + 10),
        (fit.residuals + 100, truth.resid + 100),
        (fit.leverage, (np.linalg.qr(truth.model.wexog)[0] ** 2).sum(axis=1)),
    ]
    bounds = truth.get_prediction(truth.model.exog, weights=truth.model.weights)
    pairs += [(np.transpose(fit.interval(data)), bounds.conf_int(obs=True, alpha=0.1))]
    pairs += [(np.transpose(fit.interval(data, "confidence", 0.5)) + 10, bounds.conf_int(alpha=0.5) + 10)]
    for ours, theirs in pairs:
        assert_allclose(ours, theirs, rtol=1e-8, atol=1e-300)


@pytest.mark.parametrize("errors", ["hc0", "hc1", "hc2", "hc3", "hac:0", "hac:7", "hac"])
@pytest.mark.parametrize("rows", [60, 17_000])
def test_robust_errors(errors, rows):
    data = sample(rows)
    fit = lsqsym.fit(MODEL, data, weights="w", errors=errors)
    kind, _, lags = fit.errors.upper().partition(":")
    classical = peer(data)
    whitened = sm.OLS(classical.model.wendog, classical.model.wexog)
    truth = whitened.fit(cov_type=kind, cov_kwds={"maxlags": int(lags)} if lags else None, use_t=True)
    assert_allclose(fit.covariance, truth.cov_params(), rtol=1e-8)
    assert_allclose(values(fit.p), truth.pvalues, rtol=1e-7, atol=1e-300)


def test_error_bars_are_absolute():
    data = sample()
    sigma = data["w"] ** -0.5
    fit, truth = lsqsym.fit(MODEL, data, sigma=sigma), peer(data, cov_type="fixed scale")
    assert_allclose(values(fit.confidence_intervals), truth.conf_int(), rtol=1e-10)
    assert_allclose(values(fit.p), truth.pvalues, rtol=1e-9)
    assert_allclose(fit.chi2_per_dof, truth.ssr / 57)
    assert_allclose(fit.chi2_p, float(mpmath.gammainc(57 / 2, truth.ssr / 2, regularized=True)))
    assert_allclose(fit.aic, truth.ssr + np.log(2 * np.pi * sigma**2).sum() + 6)
    origin = {"x": 0, "z": 0}
    with pytest.raises(lsqsym.LsqError, match="give sigma="):
        fit.interval(origin)
    assert_allclose(np.ptp(fit.interval(origin, sigma=2)), 2 * special.ndtri(0.975) * math.hypot(2, truth.bse[0]))


@pytest.mark.parametrize("exactly", [False, True])
def test_constraints_count_only_the_free_coefficients(exactly):
    data = sample()
    fit = lsqsym.fit(MODEL, data, subject_to=["c = 0"], exact=exactly).to_dict()
    smaller = lsqsym.fit("y = a + b*x", data).to_dict()
    for key in ("dof", "s_r", "f", "f_p", "aic", "bic", "adjusted_r2"):
        assert fit[key] == pytest.approx(smaller[key], rel=1e-10)
    assert fit["standard_errors"] == pytest.approx(smaller["standard_errors"] | {"c": 0}, rel=1e-10, abs=0)
    assert fit["t"]["c"] is fit["p"]["c"] is None

    tied = lsqsym.fit(MODEL, data, subject_to=["b + c = 1"], report="total = b + c", exact=exactly)
    truth = sm.OLS(data["y"] - data["z"], sm.add_constant(data["x"] - data["z"])).fit()
    assert_allclose(values(tied.standard_errors), truth.bse[[0, 1, 1]], rtol=1e-10)
    assert tied.derived["total"] == pytest.approx({"value": 1, "standard_error": 0, "lower": 1, "upper": 1}, abs=1e-15)
    assert tied.f_p is None


def test_ridge_reports_only_what_holds():
    data = {"x": [0, 1, 2, 3], "y": [1, 2, 2, 4]}
    fit = lsqsym.fit("y = a + b*x", data, ridge=0.1, exact=True, report="twice = 2*b")
    assert fit.exact["b"] == Fraction(45, 51)
    assert_allclose(fit.s_r, (fit.residuals**2).sum())
    found = fit.to_dict()
    assert {found[key] for key in ("covariance", "dof", "aic", "f", "adjusted_r2", "residual_sd")} == {None}
    assert found["derived"] == {"twice": {"value": 90 / 51, "standard_error": None, "lower": None, "upper": None}}
    for refused in (lambda: fit.interval(data), lambda: fit.stating(errors="hc3")):
        with pytest.raises(lsqsym.LsqError, match="ridge penalty"):
            refused()
    assert lsqsym.fit("y = a + b*x", data, ridge=0).aic == pytest.approx(lsqsym.fit("y = a + b*x", data).aic)


@pytest.mark.parametrize("ridge", [None, 3.0])
def test_leave_one_out_is_refitting_without_each_row(ridge):
    data = sample(12)
    errors = []
    for row in range(12):
        others = lsqsym.fit(MODEL, {k: np.delete(v, row) for k, v in data.items()}, weights="w", ridge=ridge)
        errors.append(data["y"][row] - others.predict(data)[row])
    found = lsqsym.fit(MODEL, data, weights="w", ridge=ridge).loo_rmse
    assert_allclose(found, np.average(np.square(errors), weights=data["w"]) ** 0.5)


@given(st.integers(0, 2**31), st.integers(0, 100))
def test_the_origin_of_x_changes_nothing(start, seed):
    x, y = np.arange(30.0), sample(30, seed)["y"]
    near, far = (lsqsym.fit("y = [poly(x, 3)]", {"x": x + shift, "y": y}, errors="hac:2") for shift in (0, start))
    for name in ("leverage", "residuals", "loo_rmse", "aic", "f", "autocorrelation"):
        assert_allclose(getattr(far, name), getattr(near, name), rtol=1e-8, atol=1e-11)
    assert_allclose(far.t["a3"], near.t["a3"], rtol=1e-8)
    assert_allclose(far.interval({"x": x + start}), near.interval({"x": x}), rtol=1e-8)
    slopes = np.polyval(np.polyder(np.polyfit(x, y, 3)), x)
    assert_allclose(far.derivative({"x": x + start}), slopes, rtol=1e-7, atol=1e-11)


def test_exact_statistics_come_from_the_decimals():
    x, y = ["1700000000.1", "1700000000.2", "1700000000.4", "1700000000.7"], ["0.1", "0.2", "0.4", "0.8"]
    fit, truth = lsqsym.fit("y = a + b*x", {"x": x, "y": y}, exact=True), reference([1, exact(x)], exact(y))
    assert_allclose(values(fit.standard_errors), truth.standard_errors, rtol=1e-15)
    assert fit.r2 == float(1 - truth.s_r / truth.s_t)
    a, b = truth.coefficients
    assert fit.residuals.tolist() == [float(each) for each in exact(y) - a - b * exact(x)]


def test_derived_quantities():
    data = sample()
    report = ["r = sqrt(b^2 + c^2)", "phase = atan2(c, b)", "back = r*cos(phase)", "size = abs(a)", "bad = log(-b)"]
    found, truth = lsqsym.fit(MODEL, data, report=report).derived, peer(data, weighted=False)
    _, b, c = truth.params
    r = math.hypot(b, c)
    for name, value, gradient in [
        ("r", r, [0, b / r, c / r]),
        ("phase", math.atan2(c, b), [0, -c / r**2, b / r**2]),
        ("back", b, [0, 1, 0]),
        ("size", truth.params[0], [1, 0, 0]),
    ]:
        assert_allclose(values(found[name])[:2], [value, math.sqrt(gradient @ truth.cov_params() @ gradient)])
    assert found["bad"] == dict.fromkeys(("value", "standard_error", "lower", "upper"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"report": "a/b"}, "a name and a formula"),
        ({"report": "a = b"}, "is taken"),
        ({"report": "q = x*b"}, "x is not a coefficient"),
        ({"errors": "hc9"}, "hac:LAGS"),
        ({"errors": "hac:60"}, "fewer lags"),
        ({"level": 95}, "such as 0.95"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(lsqsym.LsqError, match=message):
        lsqsym.fit(MODEL, sample(), **options)


def test_new_points_may_be_scalars_dates_or_missing(faults):
    fit = lsqsym.fit("y = a + b*x", faults["dates"]["data"])
    for day in ("2024-03-08", datetime.date(2024, 3, 8), np.datetime64("2024-03-08T00:00"), 10, np.array(10.0)):
        assert_allclose(fit.predict({"x": day}), [30])
        assert_allclose(fit.derivative({"x": day}), [2])
    plane = lsqsym.fit(MODEL, sample())
    a, b, c = plane.coefficients.values()
    assert_allclose(plane.predict({"x": [1, None], "z": 2}), [a + b + 2 * c, np.nan])
    assert np.isnan(plane.interval({"x": [1, None], "z": 2})).tolist() == [[False, True]] * 2


def test_rows_of_zero_weight_count_for_nothing():
    data = sample()
    data["w"][:5], data["x"][:5] = 0, -9
    model = "y = a + b*log(x + 8)"
    fit, rest = (lsqsym.fit(model, {k: v[skip:] for k, v in data.items()}, weights="w") for skip in (0, 5))
    assert_allclose(fit.leverage, [*[np.nan] * 5, *rest.leverage])
    assert_allclose([fit.aic, fit.durbin_watson], [rest.aic, rest.durbin_watson])
    assert fit.equation == rest.equation


@pytest.mark.parametrize("scale", [1e-200, 1e150])
def test_extreme_units(scale):
    data = sample()
    fit, scaled = lsqsym.fit(MODEL, data), lsqsym.fit(MODEL, data | {"y": data["y"] * scale})
    assert scaled.to_dict()["p"] == pytest.approx(fit.p)
    assert scaled.to_dict()["f"] == pytest.approx(fit.f)


def test_arrays_changed_after_the_fit():
    small, large = sample(), sample(70_000)
    expected = peer(small, weighted=False).resid
    fits = [lsqsym.fit(MODEL, data) for data in (small, large)]
    for data in (small, large):
        data["y"][[3, 4]] = data["y"][[4, 3]]
    assert_allclose(fits[0].residuals, expected)
    assert fits[1].to_dict()["durbin_watson"] is None
    with pytest.raises(lsqsym.LsqError, match="changed since the fit"):
        _ = fits[1].residuals


def test_an_accumulator_says_what_needs_the_rows():
    state = lsqsym.Accumulator(MODEL)
    state.update(sample())
    assert state.result().to_dict()["p"] == pytest.approx(lsqsym.fit(MODEL, sample()).p)
    with pytest.raises(lsqsym.LsqError, match="second pass"):
        _ = state.result().leverage


def test_a_streamed_file_is_read_once(tmp_path, monkeypatch):
    data, path, read, chunks = sample(3000), tmp_path / "large.csv", [], Table.chunks

    def save(shift):
        np.savetxt(path, values(data | {"y": data["y"] + shift}).T, delimiter=",", header="x,z,y,w", comments="")

    save(0)
    monkeypatch.setattr("lsqsym.fitting.fit._STREAMED_FROM_BYTES", 0)
    monkeypatch.setattr("lsqsym.tables.table.CHUNK_ROWS", 1000)
    monkeypatch.setattr("lsqsym.fitting.inference.lack_of_fit._MOST_ROWS", 1000)
    monkeypatch.setattr(
        Table, "chunks", lambda *a, **k: (read.append(len(each.values["y"])) or each for each in chunks(*a, **k))
    )
    streamed, whole = lsqsym.fit(MODEL, path, weights="w"), lsqsym.fit(MODEL, data, weights="w")
    found = streamed.to_dict()
    assert sum(read) == 3000 + 1000
    assert "first 1,000 rows" in found["notes"][0]
    assert_allclose([found["aic"], found["r2_uncentred"]], [whole.aic, whole.r2_uncentred])
    assert_allclose(streamed.stating(errors="hac:5").covariance, whole.stating(errors="hac:5").covariance)
    save(0.5)
    with pytest.raises(lsqsym.LsqError, match="changed since the fit"):
        _ = streamed.residuals
