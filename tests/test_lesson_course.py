"""The hand calculation, curved models, intervals and class sets, against SciPy and line by line."""

import re
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from reading import N, displayed, lines, sides, step, value
from scipy.optimize import curve_fit

import lsqsym
from lsqsym import LsqError
from lsqsym.lesson import maths as m
from lsqsym.lesson.document import Plot, Table
from lsqsym.lesson.notation import name_of

X = np.arange(1.0, N + 1)
NOISE = np.random.default_rng(3).uniform(0.97, 1.03, N)


def named(values):
    return {name_of(name): each for name, each in values.items()}


def last_numbers(found):
    return [value(sides(line)[-1], {}) for line in found]


def rows_of(lesson, title):
    return next(block for block in step(lesson, title) if isinstance(block, Table)).rows


def assert_holds(line, known, rel):
    """A name that is new here takes its value from the line."""
    first, *rest = sides(line)
    if isinstance(first, m.Chain) and first.parts[-1][0] == "=":
        first, *rest = *sides(first), *rest
    if isinstance(first, m.Name):
        known.setdefault(first, value(rest[-1], known))
    is_system = isinstance(first, m.Product) and isinstance(first.factors[0], m.Grid)
    left = np.dot(*(value(each, known) for each in first.factors)) if is_system else value(first, known)
    for side in rest:
        assert value(side, known) == pytest.approx(left, rel=rel, abs=rel), line


@given(st.integers(2, 4), st.lists(st.integers(-50, 50), min_size=N, max_size=N), st.sampled_from([None, "a0 = 1"]))
def test_every_line_of_the_elimination_holds_at_the_solution(degree, ys, constraint):
    model, data = f"y = [poly(x, {degree - bool(constraint) or 1})]", {"x": X - 4, "y": ys}
    lesson = lsqsym.explain(model, data, subject_to=constraint)
    known, found = named(lsqsym.fit(model, data, subject_to=constraint).coefficients), lines(lesson, "Solve the system")
    if constraint:
        known[m.Name("μ")] = last_numbers([line for line in found if sides(line)[0] == m.Name("μ")])[0]
    assert "Back substitution" in lesson.render()
    for line in found:
        assert_holds(line, known, 2e-3)


def test_each_row_operation_gives_the_next_row():
    lesson = lsqsym.explain("y = [poly(x, 3)]", {"x": X, "y": np.round(X**2 * NOISE, 1)})
    system, *later = displayed(step(lesson, "Solve the system"))
    left, right = sides(system.lines[0])
    rows, names = np.hstack([value(left.factors[0], {}), value(right, {})]), [name_of(f"a{k}") for k in range(4)]
    for k, (multipliers, results) in enumerate(zip(later[1:7:2], later[2:7:2], strict=True)):
        for j, (times, row) in enumerate(zip(last_numbers(multipliers.lines), results.lines, strict=True), k + 1):
            rows[j] -= times * rows[k]
            shown = [value(sides(row)[0], dict(zip(names, unit, strict=True))) for unit in np.eye(4)]
            assert [*shown, *last_numbers([row])] == pytest.approx(rows[j], rel=1e-3, abs=0.02)


def test_the_matrices_and_the_errors_in_numbers():
    y, z = np.round(X**2 * NOISE, 1), np.vander(X, 3, increasing=True)
    lesson = lsqsym.explain("y = [poly(x, 2)]", {"x": X, "y": y}, route="matrix")
    shown = [next(displayed([each])).lines[0] for each in step(lesson, "Multiply") if hasattr(each, "options")]
    for found, expected in zip(last_numbers(shown), (z, y, z.T, z.T @ z, z.T @ y), strict=True):
        assert np.squeeze(found) == pytest.approx(expected)
    errors = np.sqrt(np.diag(np.polyfit(X, y, 2, cov=True)[1]))[::-1]
    assert last_numbers(lines(lesson, "Work out the standard errors")[-3:]) == pytest.approx(errors, rel=1e-5)


def test_a_sinusoid_on_equal_steps_is_solved_by_division():
    t = np.arange(10)
    data = {"t": t, "y": np.round(1.7 + 2 * np.sin(np.pi * t / 5 + 2.5), 9)}
    lesson = lsqsym.explain("y = a + b*cos(pi*t/5) + c*sin(pi*t/5)", data)
    assert "orthogonal" in lesson.render() and "Eliminate" not in lesson.render()
    assert last_numbers(lines(lesson, "amplitude")[-2:]) == pytest.approx([2, 2.5], rel=1e-5)


CURVES = {
    "y = a*exp(b*x)": {"a": 2, "b": 0.3},
    "y = -a*exp(b*x)": {"a": 2, "b": 0.3},
    "y = a*x^b": {"a": 2, "b": 1.5},
    "y = a*x/(b + x)": {"a": 5, "b": 3},
    "y = a*exp(-b/(8.314*x))": {"a": 5, "b": 20},
    "y = a*sqrt(x + b)": {"a": -2, "b": 1},
    "y = 1 - exp(-(x/a)^b)": {"a": 8, "b": 1.5},
    "y = 1/(1 + a*exp(-b*x))": {"a": 9, "b": 0.3},
    "y = a*exp(-(x - b)^2/(2*c^2))": {"a": 3, "b": 4, "c": 2},
    "y = a*sin(x + b)": {"a": 3, "b": 2.5},
    "y = a*log(b*x)": {"a": 2, "b": 3},
}


def curve_of(text, truth):
    return sp.lambdify(sp.symbols(["x", *truth]), sp.sympify(text[3:]))


@pytest.mark.parametrize(("text", "truth"), CURVES.items())
def test_each_line_of_a_transformation_holds_on_the_curve(text, truth):
    y = curve_of(text, truth)(X, *truth.values())
    lesson, known = lsqsym.explain(text, {"x": X, "y": y}), named({"x": X, "y": y, "ε": 0, "η": 0, **truth})
    for line in lines(lesson, "Make it linear")[:-1]:
        for each in sides(line) if line.parts[1][0] == "," else [line]:
            assert_holds(each, known, 1e-9)
    for line in lines(lesson, "Transform back"):
        assert_holds(line, known, 1e-5)
    assert last_numbers(lines(lesson, "Transform back")) == pytest.approx([*truth.values()], rel=1e-5)


def test_the_transformed_fit_stands_beside_the_direct_one():
    y = 2 * np.exp(0.3 * X) * NOISE
    lesson = lsqsym.explain("y = a*exp(b*x)", {"x": X, "y": y})
    table = np.array([[value(cell, {}) for cell in row[1:]] for row in rows_of(lesson, "Compare")])
    slope, intercept = np.polyfit(X, np.log(y), 1)
    assert table[:2, 0] == pytest.approx([np.exp(intercept), slope], rel=1e-5)
    assert table[:2, 1] == pytest.approx(curve_fit(lambda x, a, b: a * np.exp(b * x), X, y, [2, 0.3])[0], rel=1e-5)
    assert table[2, 0] < table[2, 1] and table[3, 1] < table[3, 0]
    assert sum(isinstance(each, Plot) for title in ("Plot the", "Use the") for each in step(lesson, title)) == 2


def test_data_outside_a_transformation_gets_the_other_route():
    data = {"x": [1, 2, 3, 4], "y": [0, 2, 5, 9]}
    assert "Jacobian" in lsqsym.explain("y = a*exp(b*x)", data).render()
    with pytest.raises(LsqError, match="gauss-newton"):
        lsqsym.explain("y = a*exp(b*x)", data, route="linearise")


@pytest.mark.parametrize("weights", [None, "w"])
def test_each_iteration_is_a_gauss_newton_step(weights):
    def curve(x, a, b):
        return a * (1 - np.exp(-b * x))

    y, scale = curve(X, 3, 0.4) * NOISE, X**0.5 if weights else X**0
    data = {"x": X, "y": y, "w": X}
    lesson = lsqsym.explain("y = a*(1 - exp(-b*x))", data, search={"a": 2.7, "b": 0.3}, weights=weights)
    rows = np.array([[value(cell, {}) for cell in row[1:]] for row in rows_of(lesson, "Iterate")])
    for (a, b, s_r), following in pairwise(rows):
        jacobian = np.array([1 - np.exp(-b * X), a * X * np.exp(-b * X)])
        residuals = (y - curve(X, a, b)) * scale
        assert s_r == pytest.approx(residuals @ residuals, rel=1e-3)
        assert following[:2] == pytest.approx([a, b] + np.linalg.lstsq((jacobian * scale).T, residuals)[0], rel=1e-4)
    best, covariance = curve_fit(curve, X, y, [3, 0.4], sigma=1 / scale)
    assert rows[-1, :2] == pytest.approx(best, rel=1e-5) and "a = 2.7, b = 0.3." in lesson.render()
    assert last_numbers(lines(lesson, "Iterate")[1:3]) == pytest.approx(np.diag(covariance) ** 0.5, rel=1e-3)
    slopes = [value(sides(line)[1], named({"x": X, "a": a, "b": b})) for line in lines(lesson, "Jacobian")[:2]]
    assert np.array(slopes) == pytest.approx(jacobian)


def test_a_transformed_left_side_is_turned_back():
    lesson = lsqsym.explain("log(y) = a + b*x", {"x": X, "y": 2 * np.exp(0.3 * X)}, at={"x": 2.5})
    assert last_numbers(lines(lesson, "Use the fitted")[-1:]) == pytest.approx([2 * np.exp(0.75)], rel=1e-5)


def test_a_rounding_that_erases_the_data_is_refused():
    data = {"x": X, "y": 1e-6 * X * NOISE}
    with pytest.raises(LsqError, match="--figures"):
        lsqsym.explain("y = a + b*x", data, round=4)
    rounded = sides(lines(lsqsym.explain("y = a + b*x", data, figures=3), "Solve the system")[-1])
    assert last_numbers(rounded) == pytest.approx(
        [float(f"{each:.3g}") for each in np.polyfit(X, data["y"], 1)[::-1]], abs=0
    )


@pytest.mark.parametrize(("steps", "shown"), [("2-3", "23"), ("1, 4-", "145"), ([4, 2], "24"), (3, "3")])
def test_steps_keep_their_numbers(steps, shown):
    assert re.findall(r"(?m)^(\d+)\. ", lsqsym.explain("y = a + b*x", steps=steps).render()) == [*shown]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("y = a + b*x", {"steps": "4-2"}, "--steps takes"),
        ("y = a + b*x", {"steps": "40"}, "steps 1 to 5"),
        ("y = a + b*x", {"route": "gauss-newton"}, "is linear"),
        ("y = a + b*x", {"over": "x=0:1"}, "y has no value"),
        ("log(x) = a + b*x", {"over": "x=-1:1"}, "not a real, finite number"),
        ("y = a*sin(b*x)", {"route": "linearise"}, "No transformation"),
        ("y = a + b*x", {"step": 2}, "steps"),
    ],
)
def test_refusals_name_the_cause(model, options, message):
    with pytest.raises(LsqError, match=message):
        lsqsym.explain(model, **options)


def test_only_a_family_is_set_among_other_kinds_of_model():
    assert "Recognise" in lsqsym.explain(family="polynomial").render()
    assert "Recognise" not in lsqsym.explain("y = a + b*x + c*x^2").render()


@pytest.mark.parametrize("model", ["y = a + b*x", "y = a*x^b*z^c", "y = a*x/(b + x)", "y = a*exp(-(x - b)^2/(2*c^2))"])
def test_a_class_set_has_different_sheets_that_their_seeds_give_again(model):
    made = lsqsym.exercise(model, 5, count=12, rows=7, title="Quiz & co")
    numbers = np.array(made.data["exercise"])
    sheets = {int(k): [y for y, n in zip(made.data["y"], numbers, strict=True) if n == k] for k in numbers}
    assert len({tuple(ys) for ys in sheets.values()}) == 12 and all(len(ys) == 7 for ys in sheets.values())
    assert lsqsym.exercise(model, 9, rows=7).data["y"] == sheets[9]
    assert made.sheet.render("latex").count(r"Quiz \& co") == 12
    answers = np.array([[value(cell, {}) for cell in row[1:]] for row in made.key.document.blocks[0].blocks[0].rows])
    assert len(np.unique(answers, axis=0)) == 12 and ("+ b*x" in model or (answers > 0).all())


def test_the_command_writes_a_class_set_and_a_fragment(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "lsqsym", *arguments]
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, encoding="utf-8").stdout

    run("exercise", "y = a + b*x", "--count", "3", "-o", "sheets.md", "--key", "keys.md")
    assert (tmp_path / "keys.md").read_text("utf-8").count("The closed form needs") == 3
    fragment = run("derive", "y = a + b*x", "--steps", "2", "--fragment")
    assert r"\label{eq:" in fragment and r"\documentclass" not in fragment


@pytest.mark.parametrize("seed", [1.5, "7", None])
def test_a_seed_is_a_whole_number(seed):
    with pytest.raises(lsqsym.LsqError, match="--seed is a whole number"):
        lsqsym.exercise("y = a + b*x", seed)


@pytest.mark.parametrize("model", ["y = a + b*step(x - c)", "y = where(x < c, a, b)"])
def test_the_place_of_a_jump_has_no_gauss_newton_lesson(model):
    data = {"x": [1, 2, 3, 4, 5, 6], "y": [2, 2.5, 2, 7, 7.5, 7]}
    with pytest.raises(lsqsym.LsqError, match=r"place of a jump.*--const c=3\.5"):
        lsqsym.explain(model, data)
    assert "Solve the system" in lsqsym.explain(model, data, constants={"c": 3.5}).render()
