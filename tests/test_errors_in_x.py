"""Error bars on the inputs, against brute force."""

import tracemalloc
from pathlib import Path

import numpy as np
import odrpack
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from orthogonal_oracle import (
    FAMILIES,
    curve_distance,
    draw_curve,
    draw_line,
    line_distance,
    lowest_curve_distance,
    lowest_line_distance,
)
from scipy.optimize import least_squares, minimize

import lsqsym
from lsqsym import LsqError

CASES = Path(__file__).parent / "cases" / "wrong"
LINE, BARS = "y = a + b*x", {"x": "sx", "y": "sy"}
SEEDS = st.integers(0, 2**32)


def values(named):
    return np.array([*named.values()])


@pytest.mark.parametrize(
    ("name", "right"),
    [("x_errors_higher_minimum", [-65.67613, 4.154414]), ("x_errors_called_constant", [-26.66232, 2.909338])],
)
def test_lines_with_a_second_minimum(name, right):
    assert_allclose(values(lsqsym.fit(LINE, CASES / f"{name}.csv", sigma=BARS).coefficients), right, rtol=2e-7)


@pytest.mark.parametrize(
    ("model", "subject_to", "limits"),
    [
        (LINE, None, {}),
        ("y = p*(1 - x) + q*x - x/2", None, {}),
        ("y = b*x", None, {"intercepts": (0, 0)}),
        (LINE, "a = 2", {"intercepts": (2, 2)}),
        (LINE, "0 <= a <= 1", {"intercepts": (0, 1)}),
        (LINE, "-1 <= b <= 3", {"slopes": (-1, 3)}),
    ],
)
@settings(max_examples=25)
@given(SEEDS)
def test_a_line_is_the_lowest_of_all(model, subject_to, limits, seed):
    data = draw_line(seed)
    fit = lsqsym.fit(model, data, sigma=BARS, subject_to=subject_to)
    assert fit.s_r <= lowest_line_distance(*data.values(), **limits) * (1 + 1e-7) + 1e-12
    slope = fit.derivative([0])[0]
    low, high = limits.get("slopes", (-np.inf, np.inf))
    assert low - 1e-9 <= slope <= high + 1e-9
    own = line_distance(slope, *data.values(), limits.get("intercepts", (-np.inf, np.inf)))
    assert fit.s_r == pytest.approx(own, rel=1e-6, abs=1e-9)


def test_a_line_through_a_given_point_and_in_epoch_times():
    data = pd.read_csv(CASES / "x_errors_higher_minimum.csv")
    late = lsqsym.fit(LINE, data.assign(x=data.x + 1.7e9), sigma=BARS)
    assert late.coefficients["b"] == pytest.approx(4.154414, rel=1e-6)
    held = lsqsym.fit(LINE, data, sigma=BARS, subject_to="a + 30*b = 65")
    assert held.s_r == pytest.approx(lowest_line_distance(data.x - 30, data.y, data.sx, data.sy, intercepts=(65, 65)))


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_a_line_in_any_units(unit):
    data = pd.read_csv(CASES / "x_errors_higher_minimum.csv") * [1 / unit, unit, 1 / unit, unit]
    assert lsqsym.fit(LINE, data, sigma=BARS).coefficients["b"] / unit**2 == pytest.approx(4.154414)


def test_bars_on_one_side_only_are_an_ordinary_fit():
    x, y = np.array([1, 2, 3.5, 4]), np.array([2.1, 3.9, 6.2, 8.8])
    slope, intercept = np.polyfit(y, x, 1)
    across = lsqsym.fit(LINE, {"x": x, "y": y}, sigma={"x": 0.1})
    assert_allclose(values(across.coefficients), [-intercept / slope, 1 / slope], rtol=1e-10)
    upright = lsqsym.fit(LINE, {"x": x, "y": y}, sigma={"x": 0, "y": 1})
    assert_allclose(values(upright.coefficients), np.polyfit(x, y, 1)[::-1], rtol=1e-10)


@pytest.mark.parametrize("model", [LINE, "y = a + b*x + c*x^2"])
def test_a_ridge_adds_to_the_distance(model):
    data = draw_curve("growth", 1)
    fit = lsqsym.fit(model, data, sigma=BARS, ridge=30)

    def penalised(p):
        return curve_distance(lambda x, p: np.polyval(p[::-1], x), p, *data.values()) + 30 * p[1:] @ p[1:]

    found = values(fit.coefficients)
    for move in 1e-4 * np.eye(len(found)):
        assert penalised(found - move) > penalised(found) < penalised(found + move)


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        ([2, 2, 2], [1, 2, 4], "is vertical"),
        ([-1, 1, -1, 1], [-3, -3, 3, 3], "is vertical"),
        ([-1, 1, -1, 1], [-1, -1, 1, 1], "all directions"),
        ([2, 2, 2], [1, 1, 1], "determine no slope"),
        ([2], [1], "Too few"),
    ],
)
def test_a_line_with_no_slope_says_why(x, y, cause):
    with pytest.raises(LsqError, match=cause):
        lsqsym.fit(LINE, {"x": x, "y": y}, sigma={"x": 1, "y": 1})


def test_a_nearly_vertical_line_is_fitted():
    data = {"x": np.array([-1, 1, -1, 1.0001]), "y": np.array([-3, -3, 3, 3]), "sx": np.ones(4), "sy": np.ones(4)}
    fit = lsqsym.fit(LINE, data, sigma=BARS)
    direction = np.linalg.eigh(np.cov(data["x"], data["y"])).eigenvectors[:, 1]
    assert fit.coefficients["b"] == pytest.approx(direction[1] / direction[0], rel=1e-5)
    assert fit.s_r == pytest.approx(line_distance(fit.coefficients["b"], *data.values()))


def hold_to_brute_force(model, curve, data):
    fit = lsqsym.fit(model, data, sigma=BARS)
    found, rows = values(fit.coefficients), [np.array(data[name]) for name in ("x", "y", "sx", "sy")]
    assert fit.s_r == pytest.approx(curve_distance(curve, found, *rows), rel=1e-7)
    assert fit.s_r <= lowest_curve_distance(curve, found, values(fit.standard_errors) / 20, *rows) + 1e-6


def test_the_corner_that_did_not_converge():
    hold_to_brute_force(*FAMILIES["vee"][:2], pd.read_csv(CASES / "xerr_corner.csv").assign(sy=0.1))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("seed", [0, 1])
def test_a_curve_has_the_least_distance(family, seed):
    hold_to_brute_force(*FAMILIES[family][:2], draw_curve(family, seed))


def test_a_nearest_point_at_a_searched_corner_does_not_hold_it():
    data = draw_curve("searched vee", 3)
    data["x"][12], data["y"][12], data["sx"][12] = 0.35, 0.6, 0.3
    hold_to_brute_force(*FAMILIES["searched vee"][:2], data)


def test_a_nearest_point_at_the_end_of_the_domain():
    x = np.linspace(0, 4, 15)
    y = 1 + 2 * np.sqrt(x) + 0.1 * np.sin(7 * x) - 0.5 * (x == 0)
    data = {"x": x, "y": y, "sx": np.full(15, 0.1), "sy": np.full(15, 0.1)}
    hold_to_brute_force("y = a + b*sqrt(x)", lambda x, p: p[0] + p[1] * np.sqrt(x), data)


def test_a_nearest_point_slides_along_an_edge():
    """The distance to a roof is the least of those to its two halves, each a projection with one bound."""
    random = np.random.default_rng(2)
    x, z = random.uniform(-1, 1, (2, 30))
    rows = np.array([x, z, 1 + 2 * np.abs(x - z) + z]) + 0.2 * random.normal(size=(3, 30))
    fit = lsqsym.fit("y = a + b*abs(x - z) + c*z", dict(zip("xzy", rows, strict=True)), sigma=dict.fromkeys("xzy", 0.2))

    def distance(p):
        edge = np.array([1, 1, p[2]]) / np.sqrt(2 + p[2] ** 2)
        points = rows.T - [0, 0, p[0]]
        points -= np.outer(points @ edge, edge)
        halves = []
        for side in 1, -1:
            outward = np.array([side, 0, p[1]]) - edge * (np.array([side, 0, p[1]]) @ edge)
            along = (points @ outward / (outward @ outward)).clip(0)
            halves.append(np.square(points - np.outer(along, outward)).sum(axis=1))
        return np.min(halves, axis=0).sum() / 0.2**2

    found = values(fit.coefficients)
    assert fit.s_r == pytest.approx(distance(found), rel=1e-8)
    assert fit.s_r <= minimize(distance, found, method="Nelder-Mead", options={"fatol": 1e-10}).fun + 1e-7


@settings(max_examples=10)
@given(SEEDS)
def test_a_circle_is_the_geometric_fit(seed):
    random = np.random.default_rng(seed)
    angles = random.uniform(0, 5, 20)
    x, y = np.array([3 + 2 * np.cos(angles), 2 * np.sin(angles)]) + 0.3 * random.normal(size=(2, 20))
    fit = lsqsym.fit("x^2 + y^2 = a + b*x + c*y", {"x": x, "y": y}, sigma={"x": 0.3, "y": 0.3})
    best = least_squares(lambda p: (np.hypot(x - p[0], y - p[1]) - p[2]) / 0.3, [3, 0, 2], ftol=1e-14, xtol=1e-14)
    assert fit.s_r == pytest.approx(2 * best.cost, rel=1e-9)


def test_two_inputs_agree_with_odrpack():
    random = np.random.default_rng(4)
    inputs = random.uniform(0, 3, (2, 40))

    def surface(x, p):
        return p[0] + p[1] * x[0] * x[1] + p[2] * x[1] ** 2

    y = surface(inputs, [1, 2, -1]) + 0.1 * random.normal(size=40)
    inputs += 0.1 * random.normal(size=(2, 40))
    fit = lsqsym.fit("y = a + b*x*z + c*z^2", {"x": inputs[0], "z": inputs[1], "y": y}, sigma=dict.fromkeys("xzy", 0.1))
    close = {"sstol": 1e-15, "partol": 1e-15, "diff_scheme": "central", "maxit": 500}
    theirs = odrpack.odr_fit(surface, inputs, y, np.array([1.0, 2, -1]), weight_x=100.0, weight_y=100.0, **close)
    assert_allclose(values(fit.coefficients), theirs.beta, rtol=1e-6)


def test_thousands_of_levels():
    """With equal bars, the slope is that of the principal axis of the rows about their levels' means."""
    random = np.random.default_rng(5)
    g, x = np.arange(12_000) % 3000, random.uniform(0, 5, 12_000)
    frame = pd.DataFrame({"g": g, "x": x, "y": np.sin(g) + 2 * x})
    frame[["x", "y"]] += 0.3 * random.normal(size=(12_000, 2))
    lsqsym.fit("y = a[g] + b*x", frame, sigma="0.3")  # Its imports do not count.
    tracemalloc.start()
    fit = lsqsym.fit("y = a[g] + b*x", frame, sigma={"x": 0.3, "y": 0.3})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    within = frame[["x", "y"]] - frame.groupby("g").transform("mean")
    direction = np.linalg.eigh(within.cov()).eigenvectors[:, 1]
    assert fit.coefficients["b"] == pytest.approx(direction[1] / direction[0], rel=1e-9)
    assert peak < 30e6


def test_a_row_that_the_curve_cannot_reach_is_named():
    with pytest.raises(LsqError, match=r"needs an error bar of its own.* row 1"):
        lsqsym.fit("y = a + b*max(x, 0)", {"x": [-5, -4, 1, 2], "y": [0, 0.2, 1, 2]}, sigma={"x": 0.1})


@pytest.mark.parametrize("model", ["y = a + b*x", "y = a + b*x + c*x^2"])
def test_rows_act_from_their_nearest_points(model):
    """From their measured x, the scores would not sum to zero, and clustered errors would grow with the clusters."""
    random = np.random.default_rng(4)
    x = random.uniform(0, 4, 20_000)
    y = 1 + 2 * x + random.normal(0, 0.3, len(x))
    data = {"x": x + random.normal(0, 0.3, len(x)), "y": y, "g": np.arange(len(x)) % 40}
    plain = lsqsym.fit(model, data, sigma={"x": 0.3, "y": 0.3})
    clustered = lsqsym.fit(model, data, sigma={"x": 0.3, "y": 0.3}, errors="cluster:g")
    assert plain.leverage.sum() == pytest.approx(len(plain.coefficients))
    assert clustered.standard_errors == pytest.approx(plain.standard_errors, rel=0.35)
