"""Which minimum a search ends in: inside open ranges, among equal solutions, and where S_r has many."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import least_squares

from lsqsym import LsqError, fit
from lsqsym.codegen import Options
from lsqsym.codegen.python.loading import imported
from lsqsym.codegen.search import Search, generate_search, load_search, model_and_search
from lsqsym.runtime.search.arrangement import by_rules, preference
from lsqsym.runtime.search.triangles import inverse_or_nan

CASES = Path(__file__).parent / "cases/wrong"
INF = np.inf
X = np.linspace(0, 10, 80)
NOISE = np.random.default_rng(0).normal(0, 0.02, len(X))
WAVE = "y = a + b*sin(w*x) + c*cos(w*x)"
PERIOD = "y = a + b*sin(2*pi*x/T) + c*cos(2*pi*x/T)"


def module_of(text):
    return load_search(*model_and_search(text, None))


@pytest.mark.parametrize(
    ("text", "curve", "name", "ends", "value"),
    [
        ("y = a + b*exp(-x/tau)", np.exp(-X / 2), "tau", (0, INF), 2),
        ("y = a + b*exp(-x/tau)", np.exp(X / 4), "tau", (-INF, 0), -4),
        ("y = a*x/(K + x)", 5 * X / (2 + X), "K", (0, INF), 2),
        (WAVE, np.sin(3 * X), "w", (0, INF), 3),
        (WAVE, np.sin(3 * X), "w", (1, INF), 3),
        (WAVE, np.sin(3 * X), "w", (-INF, 0), -3),
        (WAVE, np.sin(3 * X), "w", (-INF, 1), -3),
        (WAVE, np.sin(40 * X), "w", (30, INF), 40),
        (PERIOD, np.sin(np.pi * X), "T", (0, INF), 2),
        (PERIOD, np.sin(np.pi * X), "T", (1, INF), 2),
        (PERIOD, np.sin(np.pi * X), "T", (0, 5), 2),
        ("y = a + b*max(x - c, 0)", np.maximum(X - 6, 0), "c", (2, INF), 6),
        ("y = a + b*step(x - c)", 1.0 * (X > 6), "c", (-INF, 8), 6),
    ],
)
def test_a_range_may_be_open_at_one_end(text, curve, name, ends, value):
    found = module_of(text).fit(X, curve + NOISE, **{name: ends})
    assert found.coefficients[-1] == pytest.approx(value, rel=0.03)
    assert not any("edge" in note for note in found.notes)


@pytest.mark.parametrize(
    ("text", "curve", "ends"),
    [
        ("y = a + b*exp(-x/c)", np.exp(-X / 2), (3, INF)),
        ("y = a + b*step(x - c)", 1.0 * (X > 6), (7, INF)),
        ("y = a + b*step(x - c)", 1.0 * (X > 6), (-INF, 5)),
    ],
)
def test_the_one_end_of_an_open_range_gets_its_note(text, curve, ends):
    assert "edge of its range" in module_of(text).fit(X, curve + NOISE, c=ends).notes[0]


@pytest.mark.parametrize("ends", [(0.0, INF), (-INF, 1.0), (-INF, 0.0)])
def test_a_module_has_an_open_range_for_its_default(ends):
    model, _ = model_and_search("y = a + b*exp(k*x)", None)
    module = imported(generate_search(model, Search(("k",), (ends,)), Options()).source)
    rate = 0.3 if ends[1] > 0 else -0.3
    assert module.fit(X, np.exp(rate * X)).coefficients[-1] == pytest.approx(rate)


def lorentzians(count):
    return "y = a + b*x + " + " + ".join(f"h{k}/(1 + ((x - c{k})/w{k})^2)" for k in range(count))


def arranged(text, values, start=(), **ranges):
    """`by_rules`, with everything by name."""
    model = module_of(text).Model
    starts = np.array([dict(start).get(name, np.nan) for name in model.searched])
    low, high = np.transpose([ranges.get(name, (-INF, INF)) for name in model.searched])
    found = by_rules(model, np.array([values[name] for name in model.searched], float), starts, low, high)
    return dict(zip(model.searched, found, strict=True))


SYMMETRIC = [
    lorentzians(3),
    "y = a*exp(-k*x)*sin(w*x - p) + b*exp(-m*x)*sin(v*x - q)",
    "y = a*sin(w*(x - s)) + b*sin(v*(x - r))",
    "y = a*cos(2*pi*(x - s)/T) + b*cos(4*pi*(x - s)/T)",
    "y = a/(1 + F^2*sin(w*x + p)^2)",
    "y = a*tanh((x - m)/s) + b*tanh((x - r)/c)",
    "y = (a + b*x)*exp(-k*x) + (c + d*x)*exp(-m*x)",
    "y = a/(s^2 + (x - m)^2) + b/(s^2 + (x - n)^2)",
    "y = a*sin(w*x + p)*sin(v*x + q) + sin(w*x)",
    "y = exp(-k*x) + exp(-m*x) + a*sin(w*x + p*pi/180)",
]


@pytest.mark.parametrize("text", SYMMETRIC)
@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_the_rules_keep_the_fit_and_give_one_form(text, seed):
    random, module, x = np.random.default_rng(seed), module_of(text), X / 10
    values = dict(zip(module.Model.searched, random.uniform(-9, 9, 9), strict=False))
    standard = arranged(text, values)
    before, after = (module.fit_at(x, NOISE, **each).predict(x) for each in (values, standard))
    assert after == pytest.approx(before, rel=1e-6, abs=1e-8)
    assert arranged(text, standard) == pytest.approx(standard)


@pytest.mark.parametrize(
    ("text", "values", "start", "ranges", "wanted"),
    [
        (
            SYMMETRIC[1],
            {"k": 1, "w": -5, "p": 7, "m": 2, "v": 3, "q": 1},
            {},
            {},
            {"k": 2, "w": 3, "p": 1, "m": 1, "v": 5, "q": 2 * np.pi - 7},
        ),
        (SYMMETRIC[2], {"w": np.pi, "s": 2.5, "v": -1, "r": 1}, {}, {}, {"w": 1, "s": 1, "v": np.pi, "r": 0.5}),
        (SYMMETRIC[3], {"s": 30, "T": -24}, {}, {}, {"s": 6, "T": 24}),
        (SYMMETRIC[3], {"s": 30, "T": 24}, {"s": 50}, {}, {"s": 54, "T": 24}),
        (SYMMETRIC[3], {"s": 47, "T": 24}, {}, {"s": (0, 50)}, {"s": 23, "T": 24}),
        (SYMMETRIC[4], {"F": -2, "w": 1, "p": 3}, {}, {}, {"F": 2, "w": 1, "p": 3 - np.pi}),
        (SYMMETRIC[5], {"m": 7, "s": -1, "r": 3, "c": 2}, {}, {}, {"m": 3, "s": 2, "r": 7, "c": 1}),
        (SYMMETRIC[5], {"m": 3, "s": 1, "r": 7, "c": 2}, {"r": 4, "s": -1}, {}, {"m": 7, "s": -2, "r": 3, "c": 1}),
        (
            SYMMETRIC[5],
            {"m": 7, "s": -1, "r": 3, "c": 2},
            {},
            {"m": (5, 9), "s": (-3, 0)},
            {"m": 7, "s": -1, "r": 3, "c": 2},
        ),
        (SYMMETRIC[6], {"k": 2, "m": -1}, {}, {}, {"k": -1, "m": 2}),
        (SYMMETRIC[7], {"m": 7, "n": 3, "s": -1}, {}, {}, {"m": 3, "n": 7, "s": 1}),
        (SYMMETRIC[9], {"k": 2, "m": 1, "w": 1, "p": 400}, {}, {}, {"k": 1, "m": 2, "w": 1, "p": 40}),
    ],
)
def test_the_rules(text, values, start, ranges, wanted):
    assert arranged(text, values, start, **ranges) == pytest.approx(wanted)


def test_peaks_follow_their_starts():
    starts = {"c0": 1377, "c1": 1238, "c2": 1107, "c3": 1716, "c4": 1526}
    found = fit(lorentzians(5), CASES / "peaks5.csv", search=starts)
    assert {name: found.coefficients[name] for name in starts} == pytest.approx(starts, abs=2)


def test_peaks_ascend_and_have_positive_widths():
    peaks = " + ".join(f"h{k}*exp(-((x - c{k})/w{k})^2/2)" for k in range(3))
    found = fit(f"y = a + b*x + {peaks}", CASES / "negwidth.csv")
    assert [found.coefficients[f"c{k}"] for k in range(3)] == pytest.approx([1106.8, 1388.4, 1676.3], abs=0.1)
    assert [found.coefficients[f"w{k}"] for k in range(3)] == pytest.approx([10.68, 26.54, 28.12], abs=0.01)
    assert found.search_notes == ()


@pytest.mark.parametrize("phase", [-3, -2, -0.5, 1, 2.5])
def test_an_amplitude_is_positive_unless_a_start_says_otherwise(phase):
    text, data = "y = c + A*sin(w*x + p)", {"x": X, "y": 2 * np.sin(3 * X + phase) + NOISE}
    found = fit(text, data)
    assert found.coefficients == pytest.approx({"c": 0, "A": 2, "w": 3, "p": phase}, abs=0.02)
    assert found.search_notes == ()
    started = fit(text, data, search={"p": phase + 3})
    assert started.coefficients == pytest.approx({"c": 0, "A": -2, "w": 3, "p": phase + np.pi}, abs=0.02)


def test_a_constraint_that_tells_terms_apart_keeps_them_in_place():
    data = {"x": X, "y": 2 * np.exp(-3 * X) + np.exp(-X / 3)}
    found = fit("y = a*exp(-k*x) + b*exp(-m*x)", data, subject_to="a = 2*b")
    assert found.coefficients == pytest.approx({"a": 2, "b": 1, "k": 3, "m": 1 / 3})


def test_an_equal_solution_is_named_and_a_start_chooses_it():
    text = "conc = Dose*ka/(V*(ka - ke))*(exp(-ke*t) - exp(-ka*t))"
    (note,) = fit(text, CASES / "absorption.csv").search_notes
    assert all(part in note for part in ("equal solution", "ka = 1.50552", "V = 0.43186", "ke = 0.077309"))
    found = fit(text, CASES / "absorption.csv", search={"ka": 1})
    assert found.coefficients == pytest.approx({"ka": 1.505525, "V": 0.4318651, "ke": 0.07730926})
    assert "ka = 0.077309" in found.search_notes[0]
    assert fit(text, CASES / "absorption.csv", search={"ka": (1, 9)}).search_notes == ()


@pytest.mark.parametrize("rows", [30, 5000])
@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
@pytest.mark.parametrize("slope", [-2, 2])
def test_every_logistic_takes_the_same_branch(rows, unit, slope):
    x = unit * np.geomspace(0.01, 100, rows)
    y = 1 + 4 / (1 + (x / unit) ** slope) + np.random.default_rng(0).normal(0, 0.01, rows)
    module = module_of("y = c + (d - c)/(1 + (x/K)^b)")
    found = module.fit(x, y)
    c, d, *searched = found.coefficients
    assert dict(zip(module.Model.searched, searched, strict=True)) == pytest.approx({"K": unit, "b": 2}, rel=0.03)
    (other,) = found.equal_solutions
    assert sorted(other[2:] / searched) == pytest.approx([-1, 1])
    named = dict(re.findall(r"(\w) = ([^,\s]*\d)", found.notes[0]))
    assert (float(named["c"]), float(named["d"])) == pytest.approx((d, c))


def test_rounding_does_not_decide_a_preference():
    none = np.full(3, np.nan)
    assert preference(np.array([1 + 1e-9, 2, 3]), none) < preference(np.array([1.0, 3, 2]), none)
    assert preference(np.array([1.0, 3, 2]), none) < preference(np.array([1.0, -2, 3]), none)


@pytest.mark.parametrize(
    ("file", "text", "values"),
    [
        ("peaks3", lorentzians(3), {"s_r": 1338.662}),
        ("airy", "y = a/(1 + F*sin(w*x + p)^2)", {"s_r": 0.4260345, "F": 9.249576, "w": 1.701987}),
        ("slit", "y = a*cos(w*(x - m))^2*exp(-((x - m)/s)^2)", {"m": 1, "w": 1.5}),
        ("catenary", "y = a*cosh((x - m)/a) + d", {"a": 1.150933, "m": 0.01315078, "d": 4.020553}),
        (
            "zero_dose",
            "y = c + (d - c)/(1 + exp(b*(log(dose) - log(e))))",
            {"c": 7.182859, "d": 80.1725, "b": 1.407905, "e": 3.805224},
        ),
    ],
)
def test_minima_that_are_hard_to_reach(file, text, values):
    result = fit(text, CASES / f"{file}.csv")
    found = result.coefficients | {"s_r": result.s_r}
    assert {name: found[name] for name in values} == pytest.approx(values, rel=1e-5)
    assert np.isfinite([*result.standard_errors.values()]).all()


@pytest.mark.parametrize(("count", "seed"), [(3, 0), (3, 1), (3, 2), (8, 0)])
def test_every_peak_is_found(count, seed):
    random, x = np.random.default_rng(seed), np.linspace(0, 100, 400)
    centres = (np.arange(count) + random.uniform(0.2, 0.8, count)) * 100 / count
    truth = np.concatenate([[10, 0.1], random.uniform(20, 90, count), centres, random.uniform(1, 3, count)])

    def curve(values):
        heights, centres, widths = values[2:].reshape(3, -1, 1)
        return values[0] + values[1] * x + np.sum(heights / (1 + ((x - centres) / widths) ** 2), axis=0)

    y = curve(truth) + random.normal(0, 2, len(x))
    peer = least_squares(lambda values: curve(values) - y, truth, ftol=1e-14, xtol=1e-14)
    found = fit(lorentzians(count), {"x": x, "y": y}).coefficients
    names = [f"{letter}{k}" for letter in "hcw" for k in range(count)]
    assert [found[name] for name in names] == pytest.approx(peer.x[2:], rel=1e-5)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_a_wave_that_is_added_last_may_have_any_unit(unit):
    found = fit("y = a*exp(-k*x) + b*sin(w*x + p)", {"x": X * unit, "y": 3 * np.exp(-X / 2) + np.sin(4 * X + 1)})
    assert found.coefficients == pytest.approx(
        {"a": 3, "b": 1, "k": 0.5 / unit, "w": 4 / unit, "p": 1}, abs=0, rel=1e-6
    )


def test_a_slope_of_zero_times_infinity_is_zero():
    found = fit("y = a*exp(-E/x)", {"x": X, "y": np.append(0, 3 * np.exp(-2 / X[1:]))})
    assert found.coefficients == pytest.approx({"a": 3, "E": 2})


@pytest.mark.parametrize(
    ("text", "data", "cause"),
    [
        ("y = a*tanh(x/a)", CASES / "catenary.csv", "a runs off to infinity"),
        ("y = a/(1 + exp(-k*(x - 5.01)))", {"x": X, "y": 1.0 * (X > 5.01)}, "k runs off to infinity"),
        ("y = a*exp(b - k*x)", {"x": X, "y": np.exp(-X) + NOISE}, "did not converge to one value of b"),
    ],
)
def test_a_refusal_says_if_a_parameter_runs_off(text, data, cause):
    with pytest.raises(LsqError, match=cause):
        fit(text, data)


@settings(max_examples=25)
@given(st.integers(0, 1000), st.integers(-12, -1), st.integers(5, 40))
def test_two_decays_on_a_straight_line_fit_it_or_are_refused(seed, noise, rows):
    x = np.linspace(0, 10, rows)
    y = 5 - 0.1 * x + np.random.default_rng(seed).normal(0, 10.0**noise, rows)
    with suppress(LsqError):
        found = fit("y = a*exp(-b*x) + c*exp(-d*x)", {"x": x, "y": y})
        assert found.s_r <= np.sum((y - 5 + 0.1 * x) ** 2) + 1e-18


def test_terms_that_underflow_are_refused():
    x = np.linspace(1, 10, 6)
    with pytest.raises(LsqError, match="outside the range of floating point"):
        fit("y = a*exp(-b*x) + c*exp(-d*x)", {"x": x, "y": 5 + x}, search={"b": (724, 730), "d": (724, 730)})


def test_a_singular_triangle_gives_nan():
    assert np.isnan(inverse_or_nan(np.array([[1.0, 1], [0, 0]]))).all()


def test_an_outlier_that_defeats_the_ordinary_search():
    text, file = "y = c + (d - c)/(1 + (x/e)^b)", CASES / "robust_sigmoid.csv"
    found = fit(text, file, loss="bisquare")
    assert found.coefficients == pytest.approx({"c": 4.781473, "d": 97.74743, "e": 0.5743138, "b": 1.289612})
    y = np.loadtxt(file, delimiter=",", skiprows=1)[:, 1]
    assert (found.n, found.r2) == (len(y), pytest.approx(1 - found.s_r / (len(y) * y.var())))
