"""Bounds, outliers, serial errors and errors in the inputs."""

import numpy as np
import odrpack
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import least_squares, lsq_linear, minimize, nnls
from scipy.signal import lfilter

import lsqsym
from lsqsym import LsqError

LINE, SEEDS = "y = a + b*x", st.integers(0, 10**6)
FIVE = "y = a0*x0 + a1*x1 + a2*x2 + a3*x3 + a4*x4"


def values(named):
    return np.array([*named.values()])


def five(seed, rows=40, closeness=1.0):
    random = np.random.default_rng(seed)
    design = random.normal(size=(rows, 1)) + closeness * random.normal(size=(rows, 5))
    y = design @ random.normal(size=5) + random.normal(size=rows)
    return design, y, {f"x{k}": column for k, column in enumerate(design.T)} | {"y": y}


@given(SEEDS, st.sampled_from([1, 1e-3, 1e-6]), st.sampled_from([8, 40, 3000]))
def test_non_negative_is_nnls(seed, closeness, rows):
    design, y, data = five(seed, rows, closeness)
    fit = lsqsym.fit(FIVE, data, subject_to=[f"a{k} >= 0" for k in range(5)])
    theirs, residual = nnls(design, y)
    assert_allclose(values(fit.coefficients), theirs, rtol=1e-11 / closeness**1.5, atol=1e-12)
    assert fit.s_r == pytest.approx(residual**2)
    assert fit.binding == [f"a{k} >= 0" for k in np.flatnonzero(theirs == 0)]
    assert fit.dof == rows - np.count_nonzero(theirs)


@given(SEEDS)
def test_boxes_are_lsq_linear(seed):
    design, y, data = five(seed)
    bounds = [f"-0.5 <= a{k} < 0.25" for k in range(5)]
    theirs = lsq_linear(design, y, (-0.5, 0.25), "bvls", tol=1e-15).x
    total = lsqsym.Accumulator(FIVE, subject_to=bounds)
    total.update(data)
    for fit in lsqsym.fit(FIVE, data, subject_to=bounds), total.result():
        assert_allclose(values(fit.coefficients), theirs, atol=1e-11)
        assert "correct digits" in fit.summary()


@given(SEEDS)
def test_any_inequalities_beside_an_equality(seed):
    design, y, data = five(seed)
    rows = np.array([[1, -1, 0, 0, 0], [0, 1, -1, 0, 0], [0, 0, 1, 2, 0], [1, 0, -1, 0, 0]])
    fit = lsqsym.fit(FIVE, data, subject_to=["a0 >= a1 >= a2", "a2 + 2*a3 >= 0", "a0 >= a2", "a0 + a4 = 1"])
    limits = [{"type": "ineq", "fun": lambda a: rows @ a}, {"type": "eq", "fun": lambda a: a[0] + a[4] - 1}]
    theirs = minimize(lambda a: np.mean((design @ a - y) ** 2), np.zeros(5), constraints=limits, tol=1e-14)
    assert_allclose(values(fit.coefficients), theirs.x, atol=1e-5)


def test_bounds_with_a_search_and_exactly():
    x = np.linspace(0, 5, 30)
    y = 3 * np.exp(-x) - 0.2 + np.cos(7 * x) / 50
    fit = lsqsym.fit("y = c + a*exp(-k*x)", {"x": x, "y": y}, subject_to=["c >= 0", "a <= 9"])
    theirs = least_squares(
        lambda p: p[0] + p[1] * np.exp(-p[2] * x) - y, [1, 1, 1], bounds=(0, 9), xtol=1e-15, ftol=1e-15
    )
    assert_allclose(values(fit.coefficients), theirs.x, atol=1e-6)
    assert fit.binding == ["c >= 0"]
    exact = lsqsym.fit(LINE, [(1, 1), (2, 3), (3, 4)], subject_to=["a >= 0"], exact=True)
    assert {name: str(each) for name, each in exact.exact.items()} == {"a": "0", "b": "19/14"}


@pytest.mark.parametrize(
    "bounds", [["a >= 1", "a <= 0"], ["a + b <= -1", "a >= 0", "b >= 0"], ["a = 1", "a > 2"], ["a - a >= 1"]]
)
def test_contradictions_are_refused(bounds):
    with pytest.raises(LsqError, match="No coefficients can meet"):
        lsqsym.fit(LINE, [(1, 1), (2, 3), (3, 4)], subject_to=bounds)


@given(SEEDS, st.sampled_from(["huber", "bisquare"]), st.booleans())
def test_losses_are_statsmodels(seed, loss, weighted):
    design, y, data = five(seed, 150)
    y[:8] += 15
    roots = np.linspace(1, 2, 150) if weighted else np.ones(150)
    fit = lsqsym.fit(FIVE, data, loss=loss, weights=roots**2 if weighted else None)
    norm = sm.robust.norms.HuberT() if loss == "huber" else sm.robust.norms.TukeyBiweight()
    theirs = sm.RLM(y * roots, design * roots[:, None], norm).fit(conv="coefs", tol=1e-13, maxiter=500)
    assert_allclose(values(fit.coefficients), theirs.params, atol=10**-fit.digits * np.abs(theirs.params).max())
    assert_allclose([values(fit.coefficients), values(fit.standard_errors)], [theirs.params, theirs.bse], atol=1e-6)
    assert_allclose(fit.robust_weights, theirs.weights, atol=1e-6)
    assert {each["row"] for each in fit.outliers[:8]} == {f"row {k + 1} (index {k})" for k in range(8)}


@pytest.mark.parametrize(
    ("model", "truth"),
    [
        ("y = a*exp(b*x)", [2, 0.3]),
        ("ln(y) = a + b*x", [np.log(2), 0.3]),
        ("ln(y) = a[g] + b*x", [np.log(2)] * 2 + [0.3]),
    ],
)
def test_an_outlier_does_not_pull(model, truth):
    x = np.linspace(0, 5, 40)
    y = 2 * np.exp(0.3 * x) + np.cos(9 * x) / 100
    y[30] *= 2
    fit = lsqsym.fit(model, {"x": x, "y": y, "g": np.arange(40) % 2}, loss="bisquare")
    assert_allclose(values(fit.coefficients), truth, rtol=3e-3)
    assert fit.outliers[0] == {"row": "row 31 (index 30)", "weight": 0}


@pytest.mark.parametrize("loss", ["huber", "bisquare"])
def test_an_overflow_is_one_more_outlier(loss):
    x = np.arange(20.0)
    near, far = (
        lsqsym.fit(LINE, {"x": x, "y": np.where(x == 9, wild, 1 + 2 * x + np.sin(7 * x))}, loss=loss)
        for wild in (1e3, 9.9e37)
    )
    assert_allclose(values(far.coefficients), values(near.coefficients), rtol=10 ** -min(near.digits, far.digits))


def test_a_collapsed_scale_is_said():
    assert "no scale" in lsqsym.fit("y = a", {"y": [5, 5, 4, 5, 5, 7, 5, 5, 6, 5]}, loss="huber").notes[0]


@pytest.mark.parametrize("text", ["a >= 0 and b >= 0", "a >= 0, b >= 0", "a>=0 & b>=0"])
def test_a_list_of_bounds(text):
    assert lsqsym.fit(LINE, [(1, -3), (2, -5), (3, -8)], subject_to=text).binding == ["a >= 0", "b >= 0"]


def test_ar1_needs_the_rows_in_time():
    t, y = serial(random := np.random.default_rng(8), 400)
    frame = pd.DataFrame({"t": 1900 + t / 12, "y": y, "x": np.cos(t), "g": t % 2})
    for model, data in (
        ("y = a + b*t", frame.sample(frac=1, random_state=1)),
        ("y = a[g] + b*t", frame.assign(t=t // 2)),
    ):
        with pytest.raises(LsqError, match="Sort the rows by t"):
            lsqsym.fit(model, data, errors="ar1")
        assert "order of the rows" in " ".join(lsqsym.fit(model, data, errors="ar1:rows").summary().split())
    kept = random.random(400) < 0.55
    for model, errors in ("y = a + b*t", "ar1"), ("y = a + b*x", "ar1:t"):
        absent, missing = (
            lsqsym.fit(model, data, errors=errors) for data in (frame[kept], frame.assign(y=frame.y.where(kept)))
        )
        assert (
            absent.rho
            == missing.rho
            == pytest.approx(lsqsym.fit(model, frame.assign(y=frame.y.where(kept)), errors="ar1:rows").rho)
        )


def test_a_perfect_line_with_one_outlier():
    fit = lsqsym.fit(LINE, {"x": range(10), "y": [*range(0, 18, 2), 50]}, loss="bisquare")
    assert_allclose(values(fit.coefficients), [0, 2], atol=1e-12)


def test_a_loop_that_does_not_settle_is_an_error(monkeypatch):
    _, _, data = five(1)
    for module, options in (
        ("runtime.iteration", {"loss": "huber"}),
        ("runtime.iteration", {"sigma": {"x0": 0.3, "y": 1}}),
    ):
        monkeypatch.setattr(f"lsqsym.{module}.MOST_STEPS", 2)
        with pytest.raises(LsqError, match="did not converge"):
            lsqsym.fit(FIVE, data, **options)


def serial(random, rows, rho=0.6):
    t = np.arange(rows + 0.0)
    return t, 1 + 0.01 * t + lfilter([1], [1, -rho], random.normal(size=rows + 50))[50:]


def test_sea_level_is_noaas(shared):
    model = "1000*Monthly_MSL = a + b*(Year + (Month - 0.5)/12)"
    fit = lsqsym.fit(model, shared / "reference/real/8418150_meantrend.csv", errors="ar1")
    lower, upper = fit.confidence_intervals["b"]
    assert (round(fit.coefficients["b"], 2), round((upper - lower) / 2, 2)) == (1.89, 0.14)


def test_york_on_pearsons_data():
    """The weights and the answer are those of York and others (2004)."""
    x, y = [0, 0.9, 1.8, 2.6, 3.3, 4.4, 5.2, 6.1, 6.5, 7.4], [5.9, 5.4, 4.4, 4.6, 3.5, 3.7, 2.8, 2.8, 2.4, 1.5]
    data = {
        "x": x,
        "y": y,
        "wx": [1000, 1000, 500, 800, 200, 80, 60, 20, 1.8, 1],
        "wy": [1, 1.8, 4, 8, 20, 20, 70, 70, 100, 500],
    }
    fit = lsqsym.fit(LINE, data, sigma=["x=1/sqrt(wx)", "y=1/sqrt(wy)"])
    assert_allclose(
        [values(fit.coefficients), values(fit.standard_errors)], [[5.4799, -0.4805], [0.2950, 0.0580]], atol=5e-5
    )
    assert fit.chi2_per_dof == pytest.approx(1.4833, abs=1e-4)


@given(SEEDS, st.booleans())
def test_a_curve_is_orthogonal_distance(seed, searched):
    model, curve, truth = (
        ("y = a*exp(b*x)", lambda x, p: p[0] * np.exp(p[1] * x), [2, 0.4])
        if searched
        else ("y = [poly(x, 2)]", lambda x, p: p[0] + p[1] * x + p[2] * x * x, [1, -2, 0.5])
    )
    random = np.random.default_rng(seed)
    sx, sy, x = random.uniform(0.02, 0.15, 40), random.uniform(0.05, 0.3, 40), np.linspace(0, 5, 40)
    x, y = x + sx * random.normal(size=40), curve(x, truth) + sy * random.normal(size=40)
    fit = lsqsym.fit(model, {"x": x, "y": y}, sigma={"x": sx, "y": sy})
    theirs = odrpack.odr_fit(
        curve,
        x,
        y,
        np.array(truth, float),
        weight_x=sx**-2,
        weight_y=sy**-2,
        sstol=1e-15,
        partol=1e-15,
        diff_scheme="central",
        maxit=500,
    )
    assert_allclose(values(fit.coefficients), theirs.beta, rtol=1e-6)
    assert_allclose(fit.covariance, theirs.cov_beta, rtol=1e-4)
    assert fit.s_r == pytest.approx(theirs.sum_square)


@pytest.mark.parametrize("kind", ["huber", "bisquare", "ar1", "york", "levels", "spline"])
def test_intervals_cover(kind):
    """In 4,000 trials, 1.3% is nearly four standard errors."""
    random, x, covered = np.random.default_rng(7), np.linspace(0, 10, 1000 if kind == "ar1" else 100), 0
    model = {"levels": "y = a[g] + b[g]*x", "spline": "y = [spline(x, [0, 3, 6, 10])]"}.get(kind, LINE)
    options = {
        "ar1": {"errors": "ar1"},
        "york": {"sigma": {"x": 0.3, "y": 1}},
        "huber": {"loss": kind},
        "bisquare": {"loss": kind},
    }
    for _ in range(4000):
        noise = random.standard_t(3, 100) if kind in ("huber", "bisquare") else random.normal(size=len(x))
        data = {"x": x + 0.3 * random.normal(size=100) if kind == "york" else x, "g": np.arange(len(x)) % 3}
        data["y"] = 1 + 2 * x + (lfilter([1], [1, -0.5], noise) if kind == "ar1" else noise)
        lower, upper = lsqsym.fit(model, data, **options.get(kind, {})).interval({"x": 9, "g": 1}, "confidence")
        covered += int(lower[0] < 19 < upper[0])
    assert covered / 4000 == pytest.approx(0.95, abs=0.013)


@pytest.mark.parametrize("options", [{"loss": "huber"}, {"errors": "ar1"}, {"sigma": {"x": 0.1, "y": 1}}])
def test_compare_finds_the_curve(options):
    x, y = serial(np.random.default_rng(3), 300, 0.3)
    ranking = lsqsym.compare({"x": x, "y": y + (x / 100) ** 2}, LINE, "y = [poly(x, 2)]", "y = [poly(x, 3)]", **options)
    assert ranking.best["bic"] == 2
    assert lsqsym.compare({"x": x, "y": y}, "y = a", LINE, **options).best["aic"] == 2
    assert ranking.tests[0]["p"] < 1e-6 < ranking.tests[1]["p"]
    assert ranking.tests[1]["f"] == pytest.approx(ranking.fits[2].term_tests[-1]["f"], rel=0.3, abs=0.1)


@pytest.mark.parametrize(
    ("options", "moved", "by"),
    [({"errors": "ar1"}, "y", 2**20), ({"loss": "huber"}, "y", 2**20), ({"sigma": {"x": 0.1, "y": 1e-3}}, "x", 1.7e9)],
)
def test_digits_allow_for_the_rounding_of_residuals(options, moved, by):
    k = np.arange(20.0)
    data = {"x": k, "y": np.round(np.sin(k * k) * 1024) / 2**20 + k / 1024}
    near, far = (lsqsym.fit("y = a + b*x", rows, **options) for rows in (data, data | {moved: data[moved] + by}))
    scale = max(near.coefficients["b"], 1e-3 * by / 11 * (moved == "y"))
    assert abs(far.coefficients["b"] - near.coefficients["b"]) <= (10**-far.digits + 10**-near.digits) * scale


@pytest.mark.parametrize("start", [0, 1.7e9, 2_460_000.5])
def test_a_perfect_fit_has_no_serial_errors(start):
    steps = np.arange(12.0)
    with pytest.raises(lsqsym.LsqError, match="only rounding"):
        lsqsym.fit("y = a + b*t", {"t": start + steps, "y": 3 + 0.1 * steps}, errors="ar1")
