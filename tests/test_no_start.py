"""Curves that are fitted with no start and no range, in any units."""

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import least_squares

import lsqsym
from lsqsym import LsqError, Model, fit
from lsqsym.codegen.search.kinds import kinds_of

# For x from 0 to X and y of about Y.
CURVES = {
    "y = a*b^x": lambda X, Y: {"a": Y, "b": np.exp(2 / X)},
    "y = a*exp(-E/x)": lambda X, Y: {"a": Y, "E": 0.4 * X},
    "y = a*(1 - exp(-(x/c)^n))": lambda X, Y: {"a": Y, "c": 0.4 * X, "n": 2.5},
    "y = a*exp(-b*exp(-c*x))": lambda X, Y: {"a": Y, "b": 5, "c": 6 / X},
    "y = a + b*log(x + c)": lambda X, Y: {"a": Y, "b": Y, "c": 0.05 * X},
    "y = a + b*tanh((x - m)/s)": lambda X, Y: {"a": Y, "b": Y, "m": 0.6 * X, "s": 0.1 * X},
    "y = a + b*abs(sin(w*x))": lambda X, Y: {"a": Y, "b": Y, "w": 17 / X},
    "y = a + b*x + d*max(x - c, 0)": lambda X, Y: {"a": Y, "b": Y / X, "d": -3 * Y / X, "c": 0.3 * X},
    "y = a*sin(w*(x - s))": lambda X, Y: {"a": Y, "w": 40 / X, "s": 0.02 * X},
    "y = 1/(a + b*x)": lambda X, Y: {"a": 1 / Y, "b": 4 / Y / X},
    "y = exp(a + b*x)": lambda X, Y: {"a": np.log(Y), "b": -3 / X},
    "y = 1/(1 + exp(-b*(x - a)))": lambda X, Y: {"a": 0.4 * X, "b": 20 / X},
}


@pytest.mark.parametrize("text", CURVES)
@settings(max_examples=4)
@given(st.integers(-9, 9), st.integers(-9, 9), st.integers(0, 1000))
def test_the_true_minimum_is_reached(text, x_unit, y_unit, seed):
    random, span = np.random.default_rng(seed), 10.0 ** (x_unit % 4 if "^x" in text else x_unit)
    truth = CURVES[text](span, 10.0**y_unit)
    curve, values = sp.lambdify(sp.symbols(["x", *truth]), Model(text).right), np.array([*truth.values()])
    x = span * random.uniform(0.01, 1, 80)
    y = curve(x, *values)
    y += 0.02 * y.std() * random.normal(size=80)
    nearest = least_squares(lambda shares: (curve(x, *shares * values) - y) / y.std(), np.ones(len(values)))
    assert fit(text, {"x": x, "y": y}).s_r <= 2 * nearest.cost * y.var() * (1 + 1e-7)


def test_the_symbols_say_what_each_parameter_is():
    model = Model("y = a*exp(-k*x)*sin(2*pi*x/T + p) + b*exp(-((x - m)/s)^2) + c*x^n + d/(1 + g*x)")
    kinds = "a rate, a period, a phase, a place, a width, a power, a scale"
    assert ", ".join(kinds_of(model).values()) == kinds


def test_a_search_needs_no_start_and_no_note():
    x = np.arange(10.0)
    found = fit("y = a*exp(b*x)", {"x": x, "y": 2 * np.exp(x / 4) + np.cos(9 * x) / 99})
    assert found.notes == []
    started = fit("y = a*exp(b*x)", {"x": x, "y": 2 * np.exp(x / 4) + np.cos(9 * x) / 99}, search={"a": 1, "b": 1})
    assert (started.coefficients, started.searched) == (pytest.approx(found.coefficients), ("b",))


@pytest.mark.parametrize("rows", [200, 50_000])
def test_a_start_does_not_end_in_a_poor_minimum(rows):
    random = np.random.default_rng(0)
    t = np.sort(random.uniform(0, 100, rows))
    data = {"t": t, "y": np.sin(1.35 * t) + random.normal(0, 0.2, rows)}
    assert fit("y = a + b*sin(w*t) + c*cos(w*t)", data, search={"w": 1}).coefficients["w"] == pytest.approx(1.35, 1e-2)


def test_uneven_rows_have_no_nyquist_limit():
    random = np.random.default_rng(0)
    x = np.sort(random.integers(0, 200, 120) + random.uniform(0, 0.3, 120))
    y = np.sin(2 * np.pi * x / 0.9) + random.normal(0, 0.05, 120)
    assert fit("y = a + b*sin(2*pi*x/P + p)", {"x": x, "y": y}).coefficients["P"] == pytest.approx(0.9, 1e-3)


@pytest.mark.parametrize("text", ["y = d + (a - d)/(1 + (x/c)^b)", "y = a + d/(1 + (c/x)^b)"])
@pytest.mark.parametrize("seed", range(4))
def test_a_dose_of_zero(text, seed):
    x = np.repeat([0, 0.1, 0.3, 1, 3, 10, 30, 100], 3)
    found = fit(text, {"x": x, "y": 100 - 98 / (1 + (x / 5) ** 1.2) + np.random.default_rng(seed).normal(size=24)})
    assert (found.coefficients["b"], found.coefficients["c"]) == pytest.approx((1.2, 5), rel=0.1)


def test_a_parameter_in_a_term_with_no_data():
    T = np.linspace(300, 400, 9)
    found = fit("ln(k) = ln(A) - B/T", {"T": T, "k": 1e10 * np.exp(-5000 / T)})
    assert found.coefficients == pytest.approx({"A": 1e10, "B": 5000})


def test_a_start_decides_between_aliases():
    t = np.arange(100.0)
    data, alias = {"t": t, "y": np.sin(1.3 * t) + np.random.default_rng(0).normal(0, 0.1, 100)}, 2 * np.pi + 1.3
    assert fit("y = a*sin(w*t) + b*cos(w*t)", data, search={"w": alias}).coefficients["w"] == pytest.approx(alias, 1e-3)
    assert fit("y = a*sin(w*t) + b*cos(w*t)", data).coefficients["w"] == pytest.approx(1.3, 1e-2)


def test_a_model_with_no_coefficient_has_the_usual_statistics():
    random = np.random.default_rng(1)
    x, weights = np.linspace(0, 10, 40), random.uniform(1, 2, 40)
    y = 1 / (1 + np.exp(4 - x)) + random.normal(0, 0.02, 40)
    found = fit("y = 1/(1 + exp(-b*(x - a)))", {"x": x, "y": y}, weights=weights)
    peer = least_squares(lambda p: (1 / (1 + np.exp(-p[0] * (x - p[1]))) - y) * weights**0.5, [1, 4], "cs", xtol=1e-15)
    assert [*found.coefficients.values()] == pytest.approx(peer.x, rel=1e-6)
    assert found.covariance == pytest.approx(np.linalg.inv(peer.jac.T @ peer.jac) * 2 * peer.cost / 38, rel=1e-5)
    assert found.r2 == pytest.approx(1 - 2 * peer.cost / (weights @ (y - np.average(y, weights=weights)) ** 2))
    assert found.r2_uncentred == pytest.approx(1 - 2 * peer.cost / (weights @ y**2))
    assert eval(found.equation.split("=")[1], {"x": x, "exp": np.exp}) == pytest.approx(found.predict(x))
    assert not any(len(word) > 25 for word in found.equation.split())


def test_a_parameter_that_may_be_a_missing_column_is_named():
    with pytest.raises(LsqError, match="Check z: no column has such a name"):
        fit("y = a + b*(x - z)", {"x": [1, 2, 3, 4, 5], "y": [2, 1, 4, 3, 6]})


def test_two_frequencies_in_one_angle_need_a_start():
    t, model = np.linspace(0, 20, 400), "y = a*sin(w*t + k*t^2) + b*cos(w*t + k*t^2)"
    data = {"t": t, "y": 2 * np.sin(5 * t + 0.6 * t * t)}
    with pytest.raises(LsqError, match=r"k, w are frequencies in one angle.*--search k=START"):
        fit(model, data)
    found = fit(model, data, search={"w": 5.1, "k": (0.5, 0.7)}).coefficients
    assert (found["w"], found["k"]) == pytest.approx((5, 0.6))


def test_a_start_outside_the_domain_gives_way_to_a_minimum_inside():
    t = np.linspace(1, 9, 40)
    found = lsqsym.fit("y = a + b*log(t - c)", {"t": t, "y": 1 + 2 * np.log(t - 0.5)}, search={"c": 3})
    assert found.coefficients["c"] == pytest.approx(0.5)


def test_a_search_names_an_infinite_input():
    t = np.append(np.arange(39.0), np.inf)
    with pytest.raises(lsqsym.LsqError, match=r"t is not finite \(inf\) at index 39"):
        lsqsym.load("y = a + b*sin(w*t) + c*cos(w*t)").fit(t, np.cos(np.arange(40)))


def test_a_search_of_a_huge_response_with_no_constant():
    t = np.linspace(0, 4, 30)
    found = lsqsym.load("y = a*exp(-k*t)").fit(t, 1e200 * np.exp(-t / 2 + np.cos(9 * t) / 1e6))
    assert found.coefficients == pytest.approx([1e200, 0.5], rel=1e-5)
