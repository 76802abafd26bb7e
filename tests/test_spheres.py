"""Circles and spheres: the least distance, the lesson, and the code of the linear form."""

import json
import math
import pickle
import re
import shutil
import subprocess
from fractions import Fraction

import bridge
import mpmath
import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy.optimize import least_squares
from test_c_header import STRICT
from test_js import TSC

import lsqsym
from lsqsym.api.code import generated
from lsqsym.codegen import Options, plan_of
from lsqsym.codegen.checking.harness import CheckError
from lsqsym.codegen.checking.spheres import check_sphere
from lsqsym.codegen.spheres import SphereCode
from lsqsym.codegen.targets import target_named
from lsqsym.fitting.saved.saving import checksum
from lsqsym.model.sphere_models import forms_of

CIRCLE = "(x - h)^2 + (y - k)^2 = r^2"
SPHERE = "(x - x0)^2 + (y - y0)^2 + (z - z0)^2 = r^2"
NEEDS = {"c": "cc", "js": "node"}


def arc(count=20, span=2.0, noise=0.01, centre=(3, -2), radius=5.0, seed=0):
    random = np.random.default_rng(seed)
    angles = random.uniform(0, span, count) + random.uniform(0, 7)
    points = radius * (np.array([np.cos(angles), np.sin(angles)]) + random.normal(0, noise, (2, count)))
    return {"x": centre[0] + points[0], "y": centre[1] + points[1], "w": random.uniform(0.5, 2, count)}


def ball(count=30):
    random = np.random.default_rng(0)
    directions = random.normal(size=(3, count))
    points = directions / np.hypot.reduce(directions) * random.normal(40, 0.3, count) + [[10], [-20], [5]]
    return dict(zip("xyz", points, strict=True))


def precisely(fit, data, weights=None):
    """The minimum near a fit, and its covariance for unit noise, by Gauss-Newton steps in 60 digits."""
    sphere, unknowns = fit.model.sphere, [*map(sp.Symbol, fit.names)]
    row = [sphere.residual, *map(sphere.residual.diff, unknowns)]
    at = sp.lambdify([*unknowns, *map(sp.Symbol, sphere.coordinates)], row, "mpmath")
    points = [*zip(*(data[name].tolist() for name in sphere.coordinates), strict=True)]
    with mpmath.workdps(60):
        roots = mpmath.diag([mpmath.sqrt(each) for each in (np.ones(len(points)) if weights is None else weights)])
        values = mpmath.matrix([*fit.coefficients.values()])
        for _ in range(12):
            table = roots * mpmath.matrix([at(*values, *map(mpmath.mpf, point)) for point in points])
            residuals, slopes = table[:, 0], table[:, 1:]
            inverse = (slopes.T * slopes) ** -1
            values -= inverse * slopes.T * residuals
        errors = [float(found - right) for found, right in zip(fit.coefficients.values(), values, strict=True)]
        return np.array(errors), np.array(inverse.tolist(), float), float(mpmath.norm(residuals) ** 2)


def assert_is_precise(fit, data, weights=None, digits=9):
    errors, inverse, s_r = precisely(fit, data, weights)
    scales = np.fmax(np.abs([*fit.coefficients.values()]), fit.radius / 1000)
    assert fit.digits >= digits and np.max(np.abs(errors) / scales) <= 10**-fit.digits
    assert fit.s_r == pytest.approx(s_r, rel=1e-8)
    covariance = inverse * (1 if fit.absolute else s_r / fit.dof)
    assert fit.covariance == pytest.approx(covariance, rel=1e-6, abs=1e-7 * covariance.max())


def test_the_arc_that_the_linear_form_shrinks(shared):
    case = next(
        each
        for cases in json.loads((shared / "cases/wrong.json").read_text("utf-8")).values()
        for each in cases
        if isinstance(each, dict) and each.get("file") == "arc.csv"
    )
    fit = lsqsym.fit(case["model"], shared / "cases/wrong/arc.csv")
    assert fit.coefficients == pytest.approx(case["values"], rel=1e-6) and [*fit.coefficients] == ["h", "k", "r"]


@pytest.mark.parametrize(
    "model",
    [
        CIRCLE,
        "(x - h)^2 + (y - k)^2 = 26",
        "(x - h)^2 + (y + 2)^2 = r^2",
        "(x - 3)^2 + (y - k)^2 = 25",
        "(x - 3)^2 + (y + 2)^2 = r^2",
    ],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_any_part_may_be_known(model, weighted):
    data = arc()
    fit = lsqsym.fit(model, data, weights="w" if weighted else None)
    assert_is_precise(fit, data, data["w"] if weighted else None)
    distances = np.hypot(data["x"] - fit.centre[0], data["y"] - fit.centre[1]) - fit.radius
    assert fit.residuals == pytest.approx(distances, abs=1e-12) and fit.predict(data) == pytest.approx(distances)


def test_a_sphere_with_error_bars():
    fit = lsqsym.fit(SPHERE, ball(), sigma=0.3)
    assert [*fit.coefficients] == ["x0", "y0", "z0", "r"]
    assert_is_precise(fit, ball(), np.full(30, 0.3**-2))


@settings(max_examples=25, deadline=None)
@given(st.integers(0, 10**6), st.integers(-8, 8), st.integers(0, 9), st.floats(0.5, 6.2), st.integers(2, 5))
def test_digits_are_honest_wherever_the_circle_lies(seed, size, distance, span, clean):
    radius = 10.0**size
    data = arc(9, span, span**2 * 10.0**-clean / 10, radius * 10.0**distance * np.array([1, -0.3]), radius, seed)
    fit = lsqsym.fit(CIRCLE, data)
    errors, _, _ = precisely(fit, data)
    scales = np.fmax(np.abs([*fit.coefficients.values()]), fit.radius / 1000)
    assert fit.digits >= 6 and np.max(np.abs(errors) / scales) <= 10**-fit.digits


def lowest_by_brute_force(x, y):
    x, y = x - x.mean(), y - y.mean()

    def residuals(centre):
        distances = np.hypot(x - centre[0], y - centre[1])
        return distances - distances.mean()

    starts = np.outer([0.3, 1, 4, 100], np.exp(1j * np.arange(6))).ravel() * np.hypot(x, y).std()
    return min(2 * least_squares(residuals, [at.real, at.imag], method="lm", ftol=1e-12).cost for at in starts)


@pytest.mark.parametrize("seed", range(40))
def test_a_short_noisy_arc_reaches_the_lowest_minimum(seed):
    data = arc(5 + seed % 3, span=0.3, noise=0.04, seed=seed)
    assert lsqsym.fit(CIRCLE, data).s_r <= lowest_by_brute_force(data["x"], data["y"]) * (1 + 1e-7)


def test_long_data_on_a_shallow_arc():
    data = arc(30_000, span=0.2, noise=0.01)
    fit = lsqsym.fit(CIRCLE, data)

    def residuals(values):
        return np.hypot(data["x"] - values[0], data["y"] - values[1]) - values[2]

    assert fit.s_r <= 2 * least_squares(residuals, [3, -2, 5], ftol=1e-14, xtol=1e-14).cost * (1 + 1e-10)


def test_intervals_cover():
    fits = [lsqsym.fit(CIRCLE, arc(8, seed=seed)).confidence_intervals for seed in range(400)]
    for name, right in {"h": 3, "k": -2, "r": 5}.items():
        assert 0.92 < np.mean([each[name][0] < right < each[name][1] for each in fits]) < 0.98


def test_points_on_the_circle():
    exact = {"x": [4, 1, -2, 1], "y": [0, 3, 0, -3]}
    for options in {}, {"loss": "huber"}:
        fit = lsqsym.fit(CIRCLE, exact, **options)
        assert fit.coefficients == pytest.approx({"h": 1, "k": 0, "r": 3}, abs=1e-12)
    angles = np.linspace(0, 2, 50)
    assert not lsqsym.fit(CIRCLE, {"x": np.cos(angles), "y": np.sin(angles)}).notes


def test_what_the_errors_do_not_show_is_noted():
    shallow = arc(span=0.2, noise=0.01)
    assert any("far larger" in note for note in lsqsym.fit(CIRCLE, shallow).notes)
    assert any("rival centre" in note for note in lsqsym.fit(CIRCLE, shallow, constants={"r": 500}).notes)


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        ([1, 2], [3, 1], "Too few points: 2, and this circle needs 3"),
        ([1, 2, 3, 5], [2, 4, 6, 10], "lie on one straight line"),
        (1e8 + np.arange(9) / 7, 1e8 + np.arange(9) / 23, "lie on one straight line"),
        ([-2, -1, 0, 1, 2], [-0.1, 0.2, 0, -0.2, 0.1], "a straight line fits them as well"),
        ([1e200, 0, -1e200], [0, 1e200, 0], "Use other units"),
    ],
)
def test_points_that_have_no_circle(x, y, cause):
    with pytest.raises(lsqsym.LsqError, match=cause):
        lsqsym.fit(CIRCLE, {"x": x, "y": y})


@pytest.mark.parametrize("loss", ["huber", "bisquare"])
@pytest.mark.parametrize("centre", [(3, -2), (3e7, -2e7)])
def test_a_loss_is_the_fit_under_its_own_weights(loss, centre):
    data = arc(40, span=4, centre=centre)
    data["x"][:4] += 2
    fit = lsqsym.fit(CIRCLE, data, loss=loss)
    errors, _, _ = precisely(fit, data, fit.robust_weights)
    assert np.abs(errors).max() < 1e-5 and abs(fit.radius - 5) < 0.05
    assert fit.residuals == pytest.approx(fit.predict(data))


def test_groups_picked_rows_and_derived_quantities():
    data = arc(30) | {"g": np.arange(30) % 2}
    table = lsqsym.fit_groups(CIRCLE, data, by="g", report="D = 2*r")
    alone = lsqsym.fit(CIRCLE, data, where="g == 1", report="D = 2*r")
    assert table.columns[:5] == ["g", "h", "k", "r", "D"]
    assert table.row(1)[1:4] == pytest.approx([*alone.coefficients.values()])
    assert table["D_se"][1] == pytest.approx(2 * alone.standard_errors["r"])


def test_a_report_has_only_what_means_something():
    fit = lsqsym.fit(CIRCLE, arc())
    report = " ".join(fit.summary().split())
    assert report.startswith(CIRCLE) and "least sum of squared distances" in report and fit.equation in report
    assert not re.search(r"r²|S_t|\bF\b|\bt\b|search|zero|undefined", report)
    left, right = (
        eval(side, {"x": fit.centre[0], "y": fit.centre[1] + fit.radius}) for side in fit.equation.split("=")
    )
    assert left == pytest.approx(right, rel=1e-10)
    assert fit.r2 is fit.f is fit.p["r"] is None


@pytest.mark.parametrize("model", [CIRCLE, "(x - h)^2 + (y + 2)^2 = 26"])
def test_saving_and_pickling(model, tmp_path):
    fit, path = lsqsym.fit(model, arc(), errors="hc3", report="a = 2*h"), tmp_path / "fit.json"
    fit.save(path)
    for copy in lsqsym.read_fit(path), pickle.loads(pickle.dumps(fit)):
        assert copy.to_dict() == fit.to_dict() and copy.summary() == fit.summary()
        assert copy.predict({"x": 3, "y": 8}) == pytest.approx(fit.predict({"x": 3, "y": 8}))
    saved = json.loads(path.read_text("utf-8"))
    saved["fit"]["model"]["sphere"]["centre"].reverse()
    saved["fit"]["model"]["sphere"]["coordinates"].pop()
    path.write_text(json.dumps(saved | {"checksum": checksum(saved["fit"])}), "utf-8")
    with pytest.raises(lsqsym.LsqError, match="damaged"):
        lsqsym.read_fit(path)


def test_plots():
    fit = lsqsym.fit(CIRCLE, arc())
    axes = fit.plot(Figure().add_subplot())
    points, circle, centre = (line.get_xydata() for line in axes.lines)
    assert axes.get_aspect() == 1 and points[:, 0] == pytest.approx(arc()["x"])
    assert np.hypot.reduce(circle - centre, axis=1) == pytest.approx(fit.radius)
    round_fit = lsqsym.fit(SPHERE, ball())
    assert round_fit.plot(Figure().add_subplot()).lines[0].get_ydata() == pytest.approx(round_fit.residuals)


def test_the_command(command, tmp_path):
    np.savetxt(tmp_path / "ball.csv", np.transpose([*ball().values()]), delimiter=",", header="x,y,z", comments="")
    files = "--predict", "ball.csv", "--residuals", "rows.csv", "-o", "report.html"
    done = command("fit", SPHERE, "ball.csv", *files)
    assert done.returncode == 0, done.stderr
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "distance outside" in page and "Distances from the fitted surface" in page
    assert (tmp_path / "rows.csv").read_text("utf-8").startswith("x,y,z,residual,")


def test_the_playground_shows_distances():
    table = {"names": ["x", "y"], "rows": [["4", "0"], ["1", "3.5"], ["", "1"], ["-2", "0"], ["1", "-3"]]}
    found = json.loads(bridge.answer("fit", json.dumps({"model": CIRCLE, "table": table})))
    h, k, r = found["numbers"]["coefficients"]
    x, y = found["scene"]["x"], found["scene"]["y"]
    drawn = math.hypot(x["at"][0] - x["fitted"][0], y["at"][0] - y["fitted"][0])
    assert drawn == pytest.approx(abs(math.hypot(4 - h, k) - r)) and found["script"] is None
    assert found["scene"]["rows"] == [0, 1, 3, 4]
    assert "source" in json.loads(bridge.answer("code", json.dumps({"model": CIRCLE, "table": table, "target": "js"})))


@pytest.mark.parametrize(
    "use",
    [
        lambda model: lsqsym.fit(model, arc(), exact=True),
        lambda model: lsqsym.fit(model, arc(), ridge=1),
        lambda model: lsqsym.fit(model, arc(), errors="ar1"),
        lambda model: lsqsym.explain(model, arc(6), loss="huber"),
        lambda model: lsqsym.generate(model, "sql", table="points", check=False),
        lambda model: lsqsym.generate(model, extras="batch", check=False),
        lambda model: lsqsym.load(model, loss="huber"),
    ],
)
def test_the_linear_form_takes_what_a_circle_does_not(use):
    with pytest.raises(lsqsym.LsqError, match="A circle does not go with") as refusal:
        use(CIRCLE)
    assert use(re.search('"(.+)"', str(refusal.value))[1])


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        (lambda: lsqsym.fit(CIRCLE, arc(), sigma={"x": 0.1, "y": 0.1}), "belong to each point's distance"),
        (lambda: lsqsym.fit(CIRCLE, arc(), subject_to="r = 5"), "write its value in the model"),
        (lambda: lsqsym.fit(CIRCLE, arc()).interval(arc()), "no left side"),
        (lambda: lsqsym.fit(CIRCLE, arc()).solve({"x": 3}), "no left side"),
        (lambda: lsqsym.export(lsqsym.fit(CIRCLE, arc()), "circle.py"), "no left side"),
        (lambda: lsqsym.exercise(CIRCLE), "an exercise"),
        (lambda: lsqsym.generate(CIRCLE, grid="x=1:3"), "--grid"),
        (lambda: lsqsym.generate(CIRCLE, constants={"r": None}), "radius fixed at r"),
        (lambda: lsqsym.derive("(x - h)^2 + (y - k)^2 = 25"), "radius fixed at 5"),
        (lambda: lsqsym.explain("(x - h)^2 + (y - k)^2 = 25"), "radius fixed at 5"),
    ],
)
def test_refusals(use, cause):
    with pytest.raises(lsqsym.LsqError, match=cause):
        use()


def test_the_lesson_in_symbols():
    lesson = " ".join(lsqsym.explain(CIRCLE).render().split())
    for line in "x² − 2hx + h² + y² − 2ky + k² = r²", "x² + y² = ax + by + c", "h = a/2 k = b/2 r² = c + h² + k²":
        assert line in lesson
    assert str(lsqsym.derive(SPHERE).model) == "x^2 + y^2 + z^2 = a*x + b*y + c*z + d"
    assert str(lsqsym.derive("(x - a)^2 + (y - b)^2 = r^2").model) == "x^2 + y^2 = A*x + B*y + C"


def test_the_lesson_sets_the_two_fits_side_by_side():
    data = {name: column.round(2) for name, column in arc(6, span=1, noise=0.03).items()}
    lesson = lsqsym.explain(CIRCLE, data)
    row = re.search(r"(?m)^ +r +([\d.]+) +([\d.]+)$", lesson.render())
    expected = linear_form_exactly(data)[-1], lsqsym.fit(CIRCLE, data).radius
    assert [*map(float, row.groups())] == pytest.approx(expected, rel=1e-5)
    assert "biased" in lesson.render("latex") and "<svg" in lesson.render("html")


def linear_form_exactly(data):
    x, y = ([sp.Rational(Fraction(each)) for each in data[name].tolist()] for name in "xy")
    design = sp.Matrix([x, y, [1] * len(x)])
    a, b, c = (design * design.T).solve(design * sp.Matrix([u**2 + v**2 for u, v in zip(x, y, strict=True)]))
    return [float(a / 2), float(b / 2), math.sqrt(c + (a**2 + b**2) / 4)]


def runner(model, target):
    if target in NEEDS and not shutil.which(NEEDS[target]):
        pytest.skip(f"there is no {NEEDS[target]}")
    code = SphereCode(forms_of(lsqsym.Model(model)))
    source = lsqsym.generate(model, target, check=False)
    return target_named(target).runner(plan_of(code.linear), source, Options(sphere=code))


@pytest.mark.parametrize("target", ["numpy", "numba", "c", "js"])
def test_code_keeps_its_digits_far_from_the_origin(target):
    run, data = runner(CIRCLE, target), arc(centre=(1e9, -3e8), radius=0.5)
    found = run(data, None)
    assert found.coefficients == pytest.approx(linear_form_exactly(data), rel=1e-13) and found.digits > 11
    # With so little noise, the linear form's errors are those of the least distance.
    assert found.standard_errors == pytest.approx([*lsqsym.fit(CIRCLE, data).standard_errors.values()], rel=0.02)
    with pytest.raises(lsqsym.LsqError, match=r"straight line|dependent"):
        run({"x": 1e8 + np.arange(9) / 7, "y": 1e8 + np.arange(9) / 23}, None)


@pytest.mark.parametrize("target", ["numpy", "c", "js"])
@pytest.mark.parametrize(
    ("model", "options"),
    [(SPHERE, {"variables": "z,x,y"}), (CIRCLE, {"constants": {"h": None}}), ("x^2 + (y + 2)^2 = r^2", {})],
)
def test_code_passes_its_check_and_says_what_it_solves(target, model, options, tmp_path):
    if target in NEEDS and not shutil.which(NEEDS[target]):
        pytest.skip(f"there is no {NEEDS[target]}")
    precision = {"precision": "float"} if target == "c" else {}
    made = generated(model, target, **options, **precision)
    assert len(made.agreements) == 3 and "linear form" in made.notes[0] and "linear form" in made.source[:400]
    if target == "c":
        (tmp_path / "fit.h").write_text(made.source, "utf-8")
        (tmp_path / "main.c").write_text('#include "fit.h"\n')
        subprocess.run(["cc", "-std=c99", *STRICT, "-c", "main.c"], cwd=tmp_path, check=True)


@pytest.mark.skipif(not TSC.exists(), reason="needs TypeScript, which `make test` installs")
def test_typescript_passes_strict(tmp_path):
    lsqsym.generate(SPHERE, "js", output=tmp_path / "fit.ts", check=False)
    done = subprocess.run([TSC, "--strict", "--target", "es2022", "fit.ts"], cwd=tmp_path, capture_output=True)
    assert not done.returncode, done.stdout


def test_a_loaded_module_gives_the_centre_and_the_radius():
    found = lsqsym.load(SPHERE).fit(*ball().values())
    assert found.coefficients == pytest.approx([10, -20, 5, 40], abs=0.3)
    assert found.predict(*found.centre) == -found.radius


@pytest.mark.parametrize("field", ["coefficients", "standard_errors", "s_r", "fitted"])
def test_the_check_sees_a_fault(field):
    run = runner(CIRCLE, "numpy")

    def faulty(rows, weights):
        found = run(rows, weights)
        return type(found)(**vars(found) | {field: getattr(found, field) * 1.001})

    with pytest.raises(CheckError):
        check_sphere(forms_of(lsqsym.Model(CIRCLE)), faulty, None, in_doubles=True)
