"""Parameters inside the terms, against brute force, high precision and simulation."""

import mpmath
import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import least_squares

from lsqsym import LsqError, Model, fit, generate
from lsqsym.codegen.search import Search

WAVE = "y = a + b*sin(w*t) + c*cos(w*t)"
DECAY = "y = a + b*exp(-k*t)"


def noisy(t, curve, deviation=0.1, seed=0):
    return {"t": t, "y": curve + np.random.default_rng(seed).normal(0, deviation, len(t))}


def squares(columns, y):
    design = np.column_stack(np.broadcast_arrays(*columns))
    return np.sum((y - design @ np.linalg.lstsq(design, y)[0]) ** 2)


def test_requests():
    assert Search.of(["w=0.2:12", "k = 2*pi/8"]) == Search.of({"w": [0.2, "12"], "k": np.pi / 4})
    assert hash(Search.of("w=3")) == hash(Search.of({"w": 3}))


@pytest.mark.parametrize(
    ("model", "search", "options", "cause"),
    [
        (WAVE, "w", {}, "NAME=LOW:HIGH"),
        (WAVE, "w=3:1", {}, "low to high"),
        (WAVE, "w=1:2:3", {}, "two numbers"),
        (WAVE, "w=x", {}, "two numbers"),
        (WAVE, {"w": (0, np.nan)}, {}, "two numbers"),
        (WAVE, "w=inf", {}, "two numbers"),
        (WAVE, "w=inf:inf", {}, "low to high"),
        (WAVE, {"w": None}, {}, "two numbers"),
        (WAVE, ["w=1", "w=2"], {}, "twice"),
        (WAVE, "W=1", {}, "W is not a free name of the model. Did you mean w"),
        (WAVE, ["w=1", "b=1:2"], {}, "linear in b"),
        (WAVE, "t=1", {}, "column"),
        (WAVE, "w=1", {"constants": {"w": 2}}, "both fixed and searched"),
        (WAVE, "w=1", {"exact": True}, "must have an answer in fractions"),
        (WAVE, "w=1", {"ridge": 0.1}, "ridge"),
        (WAVE, "w=1", {"subject_to": ["w*b = 2"]}, "not linear"),
        (WAVE, "w=1:1e9", {}, "Narrow the range"),
        (WAVE, "w=1", {"weights": -np.ones(40)}, "weight is negative"),
        ("y^p + y = a + b*t*sin(t)", "p=1", {}, "No variable can be isolated"),
        ("y = a + b*step(sin(w*t))", "w=1", {}, "cannot follow the switch"),
        ("y = a*exp(b - k*t)", ["b=1", "k=1"], {}, "did not converge to one value of b"),
        ("y = a*log(t - c)", "c=20:30", {}, "not finite"),
    ],
)
def test_refusals(model, search, options, cause):
    t = np.linspace(0, 10, 40)
    with pytest.raises(LsqError, match=cause):
        fit(model, noisy(t, np.exp(-t)), search=search, **options)


@pytest.mark.parametrize(
    ("model", "search", "curve"),
    [
        (DECAY, "k=1", lambda t: t),
        (DECAY, "k=0:5", lambda t: t),
        (DECAY, "k=1", lambda t: 1.0 * (t == 0)),
        (WAVE, "w=1:3", np.ones_like),
        ("y = a/(1 + exp(-k*(t - 5.01)))", "k=1", lambda t: 1.0 * (t > 5.01)),
        ("y = a + b*step(t - c)", "c=5", np.ones_like),
    ],
)
def test_no_minimum_is_no_result(model, search, curve):
    t = np.linspace(0, 10, 40)
    with pytest.raises(LsqError, match=r"did not converge|no jump"):
        fit(model, {"t": t, "y": curve(t)}, search=search)


@settings(max_examples=15)
@given(st.floats(0.3, 11.5), st.floats(0, 2), st.integers(0, 1000))
def test_no_minimum_is_stepped_over(w, deviation, seed):
    t = np.random.default_rng(seed).uniform(0, 20, 30)
    data = noisy(t, np.sin(w * t + seed), deviation, seed + 1)
    lowest = min(squares([1, np.sin(v * t), np.cos(v * t)], data["y"]) for v in np.linspace(0.2, 12, 1200))
    assert fit(WAVE, data, search={"w": (0.2, 12)}).s_r <= lowest * (1 + 1e-9) + 1e-20


@pytest.mark.parametrize("search", ["T=0.3:3", "T=0.9", "T=0.94", "T=1.1"])
def test_period_of_co2(shared, search):
    t, y = np.loadtxt(shared / "reference/real/co2_mm_mlo.txt", usecols=(2, 3)).T
    result = fit("y = a + b*t + c*t^2 + d*sin(2*pi*t/T) + e*cos(2*pi*t/T)", {"t": t, "y": y}, search=search)
    assert result.coefficients["T"] == pytest.approx(1, abs=1e-3)
    assert result.search_notes == ()


@pytest.mark.parametrize(("rows", "origin"), [(60, 0), (60, 1.7e9), (1500, 0)])
def test_weighted_fit_against_high_precision(rows, origin):
    random = np.random.default_rng(1)
    t, weights = origin + random.uniform(0, 1e6, rows), random.uniform(0.1, 3, rows) * (np.arange(rows) > 2)
    data = noisy(t, 1e-6 * t + np.sin(7e-5 * t))
    result = fit(WAVE + " + d*t", data, search={"w": (1e-5, 2e-4)}, weights=weights)
    with mpmath.workdps(60):
        a, b, c, d, w = map(mpmath.mpf, result.coefficients.values())
        table = []
        for x, y, weight in zip(t.tolist(), data["y"].tolist(), weights.tolist(), strict=True):
            sin, cos = mpmath.sin(w * x), mpmath.cos(w * x)
            row = [1, sin, cos, x, x * (b * cos - c * sin), y - a - b * sin - c * cos - d * x]
            table.append([mpmath.sqrt(weight) * each for each in row])
        table = np.array(table)
        gram = mpmath.matrix(table.T.dot(table).tolist())
        inverse = gram[:5, :5] ** -1
        step = np.array([*inverse * gram[:5, 5]], float)
        covariance = np.array((inverse * gram[5, 5] / (rows - 8)).tolist(), float)
        leverage = [float(row[:5].dot(inverse.tolist()).dot(row[:5])) for row in table[3:9]]
    assert (result.n, result.dof) == (rows - 3, rows - 8)
    assert result.covariance == pytest.approx(covariance, rel=1e-6, abs=0)
    assert result.leverage[3:9] == pytest.approx(leverage, rel=1e-6)
    assert (np.abs(step) <= 1e-5 * np.sqrt(covariance.diagonal())).all()
    assert (np.abs(step / [*result.coefficients.values()]) <= 10**-result.digits).all()


@pytest.mark.parametrize(
    ("model", "search", "truth", "curve"),
    [
        (WAVE, "w=0.2:6", {"a": 0, "b": 1, "c": 0, "w": 2}, lambda t: np.sin(2 * t)),
        (DECAY, "k=1", {"a": 1, "b": 3, "k": 0.5}, lambda t: 1 + 3 * np.exp(-t / 2)),
    ],
)
def test_intervals_cover(model, search, truth, curve):
    t, hits = np.linspace(0, 10, 40), []
    for y in np.random.default_rng(0).normal(curve(t), 0.1, (500, len(t))):
        result = fit(model, {"t": t, "y": y}, search=search)
        bounds = [*result.confidence_intervals.values(), np.ravel(result.interval({"t": [11.0]}, "confidence"))]
        hits.append([low <= at <= high for at, (low, high) in zip([*truth.values(), curve(11.0)], bounds, strict=True)])
    # Three standard deviations of the count.
    assert np.mean(hits, axis=0) == pytest.approx(0.95, abs=0.029)


def test_rivals_aliases_and_edges():
    t = np.arange(100.0)
    aliased = fit(WAVE, noisy(t, np.sin(1.3 * t)), search="w=0.2:6")
    assert aliased.coefficients["w"] == pytest.approx(1.3, abs=0.003)
    assert "rival minimum at w = 4.98" in aliased.notes[0]
    assert (
        "rival minimum at w = 2.0" in fit(WAVE, noisy(t, np.sin(t) + 0.95 * np.sin(2 * t)), search="w=0.2:3").notes[0]
    )
    edge = fit(WAVE, noisy(t, np.sin(1.3 * t)), search="w=1:1.29")
    assert edge.coefficients["w"] == 1.29
    assert "edge of its range" in edge.notes[0]
    for term in "step(t - c)", "max(t - c, 0)":
        assert "edge of its range" in fit(f"y = a + b*{term}", {"t": t, "y": 1.0 * (t > 60)}, search="c=10:30").notes[0]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("term", "column"), [("max(t - c, 0)", lambda u: np.maximum(u, 0)), ("step(t - c)", lambda u: 1.0 * (u >= 0))]
)
def test_break_points_against_brute_force(term, column, seed):
    t = np.random.default_rng(seed).uniform(0, 10, 50)
    data = noisy(t, column(t - 4), 0.4, seed + 9)
    lowest = min(squares([1, t, column(t - c)], data["y"]) for c in [*np.linspace(1, 9, 800), *t[abs(t - 5) < 4]])
    result = fit(f"y = a + b*t + d*{term}", data, search="c=1:9")
    assert result.s_r <= lowest * (1 + 1e-9)
    assert result.s_r == pytest.approx(squares([1, t, column(t - result.coefficients["c"])], data["y"]))


def test_interval_of_a_jump_covers():
    t = np.linspace(0, 10, 60)
    results = (fit("y = a + b*step(t - c)", noisy(t, t > 4, 0.5, seed), search="c=1:9") for seed in range(60))
    assert np.mean([low <= 4 <= high for low, high in (each.confidence_intervals["c"] for each in results)]) >= 0.9


def test_what_a_sample_of_the_rows_would_miss():
    t = np.sort(np.random.default_rng(5).uniform(0, 100, 20_000))
    weak = fit(WAVE, noisy(t, 0.1 * np.sin(5 * t), 1), search="w=1:8")
    assert weak.coefficients["w"] == pytest.approx(5, abs=0.02)
    assert weak.search_notes == ()
    narrow = 5 * np.exp(-(((t - 30) / 0.05) ** 2)) + 0.02 * (abs(t - 70) < 5)
    found = fit("y = a + b*exp(-((t - m)/0.05)^2)", noisy(t, narrow), search="m=20:80")
    assert found.coefficients["m"] == pytest.approx(30, abs=0.01)


def test_a_parameter_can_be_zero():
    t = np.linspace(-3, 3, 21)
    result = fit("y = a*exp(-(t - m)^2)", {"t": t, "y": 2 * np.exp(-(t**2))}, search="m=-1:2")
    assert result.coefficients == pytest.approx({"a": 2, "m": 0}, abs=1e-13)


def test_several_ranges():
    t = np.linspace(0, 10, 150)
    decays = {"t": t, "y": np.exp(-0.2 * t) + 2 * np.exp(-2 * t)}
    result = fit("y = a*exp(-k*t) + b*exp(-m*t)", decays, search=["k=0.01:10", "m=0.01:10"])
    assert result.coefficients == pytest.approx({"a": 1, "b": 2, "k": 0.2, "m": 2}, rel=1e-10)
    assert result.search_notes == ()
    peaks = {"t": t, "y": np.exp(-(((t - 3) / 0.3) ** 2)) + 2 * np.exp(-((t - 6) ** 2))}
    ranges = {"m": (0, 10), "n": (0, 10), "s": (0.05, 5), "u": (0.05, 5)}
    result = fit("y = a*exp(-((t - m)/s)^2) + b*exp(-((t - n)/u)^2)", peaks, search=ranges)
    assert sorted(result.coefficients[name] for name in ranges) == pytest.approx([0.3, 1, 3, 6], rel=1e-10)


@pytest.mark.parametrize("make", [str, Model, lambda text: Model(text, coefficients=["a", "b", "d"])])
def test_the_result_is_a_fit_of_the_found_model(make):
    t = 1.7e9 + np.linspace(0, 100, 50)
    data = {"t": t, "y": 0.1 * (t - 1.7e9) + 3 / 8 * np.exp(-(((t - 1.7e9 - 40) / 8) ** 2))}
    result = fit(make("y = a + d*t + b/s*exp(-((t - m)/s)^2)"), data, search={"m": 1.7e9 + 45, "s": 5})
    assert (result.searched, result.model.variables) == (("m", "s"), ("t", "y"))
    assert result.coefficients["b"] == pytest.approx(3, rel=1e-6)
    assert eval(result.equation.split("=")[1], {"t": t, "exp": np.exp}) == pytest.approx(data["y"], abs=1e-6)
    assert result.derivative({"t": [1.7e9 + 48]}) == pytest.approx(0.1 - 3 / 32 / np.e, rel=1e-5)


def test_a_range_with_a_dash_is_not_a_subtraction():
    with pytest.raises(LsqError, match="with a colon"):
        Search.of(["w=1-3"])


ALONG = np.linspace(0, 10, 80)
PEAK_AND_DIP = 3 * np.exp(-((ALONG - 2) ** 2)) - 5 * np.exp(-((ALONG - 7) ** 2))
TWO_DECAYS = 3 * np.exp(-2 * ALONG) + 5 * np.exp(-ALONG / 4)


@pytest.mark.parametrize(
    ("model", "curve", "bounds", "start"),
    [
        ("y = c + A*sin(w*t + p)", 1 + 2 * np.sin(3 * ALONG + 1), {"A": (0, np.inf)}, [1, 2, 3, 1]),
        ("y = c + A*sin(w*t + p)", 1 + 2 * np.sin(3 * ALONG + 1), {"A": (-np.inf, 0)}, [1, -2, 3, -2]),
        ("y = c + A*sin(w*t + p)", 1 + 2 * np.sin(3 * ALONG + 1), {"A": (-np.inf, 0), "c": (2, 9)}, [3, -2, 3, -2]),
        ("y = c + a*exp(-(t - m)^2/s^2)", PEAK_AND_DIP, {"a": (0, np.inf)}, [0, 3, 2, 1]),
        ("y = c + a*exp(-(t - m)^2/s^2)", PEAK_AND_DIP + 100, {"a": (1, np.inf), "c": (90, 110)}, [100, 3, 2, 1]),
        ("y = a*exp(-k*t) + b*exp(-m*t)", TWO_DECAYS, {"a": (4, np.inf)}, [5, 3, 0.25, 2]),
        ("y = a*exp(-k*t) + b*exp(-m*t)", TWO_DECAYS, {"b": (4, np.inf)}, [3, 5, 2, 0.25]),
        ("y = a*exp(-k*t)", 3 * np.exp(-ALONG / 2), {"a": (4, np.inf)}, [5, 1]),
    ],
)
def test_bounds_choose_the_lowest_minimum_that_meets_them(model, curve, bounds, start):
    y = curve + np.random.default_rng(0).normal(0, 0.05, len(ALONG))
    texts = [f"{name} >= {low}" for name, (low, _) in bounds.items() if low > -np.inf]
    texts += [f"{name} <= {high}" for name, (_, high) in bounds.items() if high < np.inf]
    found = fit(model, {"t": ALONG, "y": y}, subject_to=texts)

    right = sp.lambdify(["t", *found.names], found.model.right)
    box = np.transpose([bounds.get(name, (-np.inf, np.inf)) for name in found.names])
    best = least_squares(lambda values: right(ALONG, *values) - y, start, bounds=box, ftol=1e-14, xtol=1e-14)
    assert found.s_r == pytest.approx(2 * best.cost, rel=1e-8)
    assert [found.coefficients[name] for name in bounds] == pytest.approx(
        [best.x[found.names.index(name)] for name in bounds], rel=1e-5
    )
    assert len(found.binding) == np.count_nonzero(best.active_mask)


@pytest.mark.parametrize(("rows", "options"), [(5000, {}), (80, {"loss": "huber"})])
def test_a_bound_picks_a_sign_in_a_sample_and_under_a_loss(rows, options):
    t = np.linspace(0, 10, rows)
    data = {"t": t, "y": 2 * np.sin(3 * t + 1) + np.random.default_rng(0).normal(0, 0.05, rows)}
    found = [fit("y = c + A*sin(w*t + p)", data, subject_to=bound, **options) for bound in ("A > 0", "A < 0")]
    assert [each.coefficients["A"] for each in found] == pytest.approx([2, -2], abs=0.03)


@pytest.mark.parametrize("constraint", ["a < 0", "a = 0"])
def test_a_term_that_is_held_at_zero_leaves_its_parameter_open(constraint):
    with pytest.raises(LsqError, match="no term with k"):
        fit(
            "y = a*exp(-k*t) + b*sin(t)", {"t": ALONG, "y": np.exp(-ALONG / 2)}, search="k=0.2:1", subject_to=constraint
        )


@pytest.mark.parametrize(("search", "sign"), [("b=0:inf", 1), ("b=-inf:0", -1), ({"b": (-np.inf, -0.5)}, -1)])
def test_a_range_may_be_open_at_one_end(search, sign):
    model, x = "y = c + (d - c)/(1 + (x/e)^b)", np.geomspace(0.01, 100, 20)
    result = fit(model, {"x": x, "y": 20 + 80 / (1 + x**1.2)}, search=search)
    assert result.coefficients["b"] == pytest.approx(1.2 * sign)
    assert not result.search_notes
    assert "np.inf" in generate(model, search=search)


def test_an_open_range_is_not_narrow_enough_for_two_frequencies_in_one_angle():
    x = np.arange(40.0)
    with pytest.raises(LsqError, match="narrow range"):
        fit("y = a*sin(w*x + k*x^2)", {"x": x, "y": np.sin(x)}, search=["w=0:inf", "k=0:inf"])
