"""A fitted equation, solved for any of its variables."""

import csv
import json

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import brentq
from scipy.stats import t as student

import lsqsym
from lsqsym import LsqError

X = np.repeat(np.linspace(1, 10, 8), 2)
NOISE = np.random.default_rng(1).normal(size=len(X))
LINE, QUADRATIC = "y = a + b*x", "y = a + b*x + c*x^2"


def fitted(model, y, noise=0.01, **options):
    return lsqsym.fit(model, {"x": X, "y": y * (1 + noise * NOISE)}, **options)


@given(st.integers(0, 10**6), st.sampled_from([1, 2, 3]), st.integers(1, 5), st.booleans())
def test_the_interval_is_where_statsmodels_band_crosses(seed, degree, replicates, weighted):
    random = np.random.default_rng(seed)
    y = 3 + 5 * X - 0.1 * X**2 * (degree > 1) + random.normal(0, 0.1, len(X))
    theirs = sm.WLS(y, np.vander(X, degree + 1), 1 / X**2 if weighted else 1.0).fit()
    reading = random.uniform(15, 30)

    def gap(x, side):
        at = theirs.get_prediction(np.vander([x], degree + 1), weights=replicates / x**2 if weighted else replicates)
        return [*at.predicted_mean, *at.conf_int(obs=True)[0][::-1]][side] - reading

    fit = lsqsym.fit(f"y = [poly(x, {degree})]", {"x": X, "y": y}, weights="1/x^2" if weighted else None)
    found = fit.solve({"y": reading}, replicates=replicates)
    assert_allclose(np.ravel(found), [brentq(gap, 1, 10, side) for side in range(3)], rtol=1e-9)


@pytest.mark.parametrize(
    ("model", "curve"),
    [
        ("y = a*exp(b*x)", lambda x: 2 * np.exp(0.3 * x)),
        ("y = a*x^b", lambda x: 2 * x**1.5),
        ("y = V*x/(K + x)", lambda x: 7 * x / (2 + x)),
        ("y = A + (B - A)/(1 + (x/C)^D)", lambda x: 9 - 8 / (1 + (x / 4) ** 2)),
        ("y = a + b*x + c/x", lambda x: 1 + x - 1 / x),
        ("y = a + b*sqrt(x)", lambda x: 1 + np.sqrt(x)),
        ("y = a + b*x + c*sin(x)", lambda x: 1 + x + np.sin(x) / 2),
        ("y = a*x + b*max(x - 5, 0)", lambda x: x + np.maximum(x - 5, 0)),
        ("1/y = a + b*ln(x) + c*ln(x)^3", lambda x: 1 / (1 + np.log(x) + 0.1 * np.log(x) ** 3)),
        ("log(y/(1 - y)) = a + b*x", lambda x: 1 / (1 + np.exp(2 - x / 3))),
        ("x/y = a + b*x", lambda x: x / (2 + x)),
        ("y^2 = a + b*x", lambda x: -np.sqrt(1 + x)),
        ("y + exp(y) = a + b*x", lambda x: np.log(x) / 9 + x / 9),
        ("1 = a*x^2 + b*y^2", lambda x: np.sqrt(200 - x * x)),
    ],
)
def test_either_variable_comes_back(model, curve):
    fit, x = fitted(model, curve(X), 1e-3), np.array([3.0, 5.5, 8.0])
    y, lower, upper = fit.solve({"x": x})
    assert_allclose(y, curve(x), rtol=0.1)
    assert_allclose(fit.solve({"y": y})[0], x, rtol=1e-9)
    assert ((lower < y) & (y < upper)).all()
    # A reading at the edge of the band has that x at the edge of its own interval.
    ends = fit.solve({"y": upper})[1:]
    assert np.abs(ends - x).min(axis=0).max() < 1e-7


def test_undoing_maps_the_band():
    fit = fitted("ln(y) = a + b/x", np.exp(3 - 2 / X))
    for kind in "prediction", "confidence":
        assert_allclose(fit.solve({"x": [2, 50]}, kind)[1:], np.exp(fit.interval([2, 50], kind)), rtol=1e-10)


def test_epoch_seconds_keep_their_digits():
    t = 1.7e9 + 60 * X
    fit = lsqsym.fit("y = [poly(t, 3)]", {"t": t, "y": X + X**3 / 50 + 1e-6 * NOISE})
    assert fit.solve({"y": 5 + 125 / 50}).value == pytest.approx(1.7e9 + 300, abs=1e-3)


def test_dates_are_answered_in_dates():
    days = np.datetime64("2024-01-01") + np.arange(20)
    fit = lsqsym.fit("level = a + b*day", {"day": days, "level": 100 - np.arange(20) + 0.01 * np.cos(np.arange(20))})
    day, lower, upper = solution = fit.solve({"level": 49.5})
    assert day.astype("M8[D]") == np.datetime64("2024-02-20")
    assert lower < day < upper
    assert solution.status == ["outside the fitted range"]


@pytest.mark.parametrize(
    ("model", "y", "reading", "status", "warning"),
    [
        (QUADRATIC, 30 - (X - 5) ** 2, 25, "more than one solution", "more than one"),
        (QUADRATIC, 30 - (X - 5) ** 2, -100, "more than one solution", "more than one"),
        (QUADRATIC, 30 - (X - 5) ** 2, 40, "no solution", "no solution"),
        ("y = V*x/(K + x)", 7 * X / (2 + X), 8, "no solution", "no solution"),
        ("y = a + b*sqrt(x)", 5 + np.sqrt(X), 3, "no solution", "no solution"),
        ("y = a + b*sin(x)", 3 + np.sin(X), 3.5, "more than one solution", "more than one"),
        ("y = a + b*x + c*step(x - 5)", X + 10 * (X >= 5), 10, "no solution", "no solution"),
        (LINE, 5 + 0 * X, 5, "unbounded interval", "unbounded"),
    ],
)
def test_trouble_is_said(model, y, reading, status, warning):
    with pytest.warns(UserWarning, match=warning):
        solution = fitted(model, y).solve({"y": [reading, None]})
    assert solution.status == [status, "missing value"]
    assert not np.isfinite([solution.lower[0], solution.upper[0]]).all()
    assert np.isnan(solution.value[0]) == (status != "unbounded interval")


def test_beyond_the_data_the_curve_goes_on_as_it_was():
    fit = fitted(QUADRATIC, 30 * X - X * X, 0)
    assert_allclose(fit.solve({"y": [216, 14.75, 29, 200]}).value, [12, 0.5, 1, 10])


def test_one_of_several_inputs():
    z = np.tile([0.0, 1], 8)
    fit = lsqsym.fit("y = a + b*x + c*z + d*x*z", {"x": X, "z": z, "y": 1 + X + 2 * z + X * z})
    assert_allclose(fit.solve({"y": 9, "z": [0, 1]}).value, [8, 3])
    for new, cause in ({"y": 1}, "lack x, z"), ({"x": 1, "y": 1, "z": 1}, "nothing to solve for"), ([1], "by name"):
        with pytest.raises(LsqError, match=cause):
            fit.solve(new)


@pytest.mark.parametrize("weights", [None, "1/x^2"])
def test_intervals_cover(weights):
    """In 8,000 trials, 1% is four standard errors."""
    random, covered, truth = np.random.default_rng(2), np.zeros(4), np.array([2, 5, -0.1])
    scale = (lambda x: 0.05 * x) if weights else (lambda x: 0.3 + 0 * x)
    for _ in range(8000):
        y = np.polyval(truth[::-1], X) + scale(X) * random.normal(size=len(X))
        fit = lsqsym.fit(QUADRATIC, {"x": X, "y": y}, weights=weights, report=["q = a/b"])
        one, two = np.polyval(truth[::-1], 6) + scale(6) * random.normal(size=2)
        inverse = fit.solve({"y": [one, (one + two) / 2]}, replicates=[1, 2])
        lower, upper = np.column_stack([inverse[1:], np.ravel(fit.interval(6)), fit.bounds("q")])
        covered += (lower <= [6, 6, one, 0.4]) & (upper >= [6, 6, one, 0.4])
    assert_allclose(covered / 8000, 0.95, atol=0.01)


def derived(formula, y):
    fit = lsqsym.fit(LINE, {"x": X, "y": y}, report=[f"q = {formula}"])
    return fit, (fit.derived["q"]["lower"], fit.derived["q"]["upper"])


@pytest.mark.parametrize(
    ("formula", "function"), [("exp(a)", np.exp), ("-a^3", lambda a: -(a**3)), ("1/(a + 9)", lambda a: 1 / (a + 9))]
)
def test_a_function_of_one_coefficient_maps_its_interval(formula, function):
    fit, bounds = derived(formula, X + 3 * NOISE)
    assert_allclose(bounds, np.sort(function(np.array(fit.confidence_intervals["a"]))), rtol=1e-10)


@given(st.floats(0.01, 3), st.floats(-20, 20))
def test_a_ratio_has_fiellers_interval(slope, intercept):
    fit, bounds = derived("a/b", intercept + slope * X + NOISE)
    (a, b), ((vaa, vab), (_, vbb)) = fit.coefficients.values(), fit.covariance * student.ppf(0.975, fit.dof) ** 2
    if b * b > vbb:
        assert_allclose(bounds, np.sort(np.roots([b * b - vbb, -2 * (a * b - vab), a * a - vaa])), rtol=1e-7, atol=1e-9)
    else:
        assert bounds == (-np.inf, np.inf)
        assert "interval of q is unbounded" in fit.notes[0]


@pytest.mark.parametrize(
    ("formula", "lower"), [("b^2", 0), ("sqrt(b^2 + (a - 5)^2)", 0), ("log(abs(b))", -np.inf), ("sqrt(b + 0.02)", 0)]
)
def test_extremes_inside_the_region(formula, lower):
    residuals = NOISE - np.polyval(np.polyfit(X, NOISE, 1), X)
    _, bounds = derived(formula, 5.01 + 0.01 * X + residuals)
    assert bounds[0] == pytest.approx(lower, abs=1e-6)
    assert np.isfinite(bounds[1])


def test_the_command_solves_by_the_files_columns(command, tmp_path):
    np.savetxt(
        tmp_path / "d.csv", np.column_stack([X, 1 / (1 + X + 0.01 * NOISE)]), delimiter=",", header="R,T", comments=""
    )
    (tmp_path / "ohms.csv").write_text("probe;R;offset\n=A1;3,0;-1,50\n007;30;2\n")
    (tmp_path / "kelvin.csv").write_text("id,R,T\nfirst,,0.25\n")
    fit = "fit", "1/T = a + b*R", "d.csv", "--predict"
    assert command(*fit, "ohms.csv", "-o", "out.csv").returncode == 0
    near, far = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert (near["probe"], far["probe"], near["offset"]) == ("'=A1", "007", "-1,50")
    assert (near["status"], far["status"]) == ("ok", "outside the fitted range")
    assert [float(near[key]) for key in ("fitted", "T")] == pytest.approx([4, 0.25], rel=0.01)
    assert float(near["T_lower"]) < float(near["T_confidence_lower"]) < float(near["T"]) < float(near["T_upper"])
    found = json.loads(command(*fit, "kelvin.csv", "--json", "--replicates", 3).stdout)["predictions"]
    assert [*found] == ["id", "T", "R", "R_lower", "R_upper", "status"]
    assert found["R"] == pytest.approx([3], rel=0.01)


@pytest.mark.parametrize(
    ("left", "y"), [("1/y", 1 / X), ("ln(y)", np.exp(X)), ("y^2", -np.sqrt(X)), ("x/y", X / (1 + X))]
)
def test_an_export_undoes_the_left_side(left, y):
    fit = fitted(f"{left} = a + b*x", y)
    exec(lsqsym.export(fit, "curve.py"), functions := {})
    assert_allclose(functions["curve"](X), fit.predict(X), rtol=1e-12)
    assert_allclose(functions["curve_y"](X), fit.solve({"x": X}).value, rtol=1e-12)
    assert "curve_y" in lsqsym.export(fit, "curve.sql")


def test_no_new_point_vanishes(command, tmp_path):
    fitted(LINE, X).save(tmp_path / "f.json")
    (tmp_path / "flags.csv").write_text("sample,y\na,<LOD\nb,OVER\nc,2\nd,3\n")
    (tmp_path / "units.csv").write_text("sample,y\n,mV\nc,2\nd,3\n")
    assert "line 2 of flags.csv" in command("predict", "f.json", "flags.csv").stderr
    done = command("predict", "f.json", "flags.csv", "--missing", "<LOD", "--missing", "OVER", "--json")
    assert json.loads(done.stdout)["predictions"]["status"] == ["missing value"] * 2 + ["ok"] * 2
    assert "--skip 2" in command("predict", "f.json", "units.csv", "--json").stderr


def test_controls_beside_unknowns(command, tmp_path):
    fitted(LINE, X, weights=np.ones(len(X))).save(tmp_path / "f.json")
    (tmp_path / "run.csv").write_text("y,X\n2,2.1\n3,\n")
    assert "--solve x" in command("predict", "f.json", "run.csv").stdout
    done = command("predict", "f.json", "run.csv", "--solve", "x", "--json", "--export", "f.py", "--plot", "f.png")
    found = json.loads(done.stdout)["predictions"]
    assert (found["X"], found["x"]) == ([2.1, None], pytest.approx([2, 3], rel=0.02))
    assert "own weight" in done.stderr
    assert all((tmp_path / name).exists() for name in ("f.py", "f.png"))


def test_a_far_solution_has_its_own_bounds():
    fit = fitted("y = a + b*ln(x)", 1 + np.log(X), 1e-4)
    value, lower, upper = fit.solve({"y": 50})
    assert_allclose(fit.interval(np.append(upper, lower))[0][0], 50)
    assert 0 < lower < value < upper < np.inf


def test_a_phase_does_not_jump_at_pi():
    fit = lsqsym.fit("y = b*sin(x) + c*cos(x)", {"x": X, "y": 0.1 * NOISE - 2 * np.cos(X)}, report=["q = atan2(b, c)"])
    value, error, lower, upper = fit.derived["q"].values()
    assert_allclose([value - lower, upper - value], fit.reach() * error, rtol=0.02)
    assert max(abs(lower), abs(upper)) > np.pi


@pytest.mark.parametrize(
    ("term", "function", "reading"),
    [
        ("sin(2*pi*x)", lambda x: np.sin(2 * np.pi * x), 5.03),
        ("exp(-((x - 100.5)/0.1)^2)", lambda x: np.exp(-(((x - 100.5) / 0.1) ** 2)), 7.5),
    ],
)
def test_a_scan_finds_solutions_that_lie_close_together(term, function, reading):
    x = np.arange(0, 256.01, 0.125)
    fit = lsqsym.fit(f"y = a + b*x + c*{term}", {"x": x, "y": x / 50 + 8 * function(x)})
    with pytest.warns(UserWarning, match="more than one solution"):
        assert fit.solve({"y": [reading]}).status == ["more than one solution"]
