"""Lessons on categories, splines, bounds, losses, serial errors and errors in x. Each ends at the fit's own answer."""

import re
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from exact_reading import flattened
from reading import N, displayed, lines, sides, step, value
from scipy.interpolate import BSpline

import lsqsym
from lsqsym.lesson import maths as m
from lsqsym.lesson.document import Plot, Table
from lsqsym.lesson.notation import name_of
from lsqsym.runtime.robust import LOSSES

X, Y = np.arange(N) + 1.0, np.array([1.2, 2.9, 5.4, 7.9, 9.6, 18, 12.6, 14.1, 16.4])
SX, SY = np.array([1, 2, 1, 3, 2, 1, 2, 3, 1]) / 10, np.array([3, 3, 4, 2, 3, 5, 3, 4, 3]) / 10
G = np.array(["oak", "ash", "elm"] * 3)
DATA = {"x": X, "y": Y, "g": G, "sx": SX, "sy": SY, "w": [1, 2, 0, 1, 3, 1, 2, 1, 1], "t": [*range(6), 8, 9, 10]}
LINE, BARS, ROW = "y = a + b*x", {"x": "sx", "y": "sy"}, m.Name("i")
CASES = [
    ("y = a[g] + b*x", {}),
    ("y = a[g]", {"weights": "w"}),
    ("y = a + c[g] + b[g]*x", {"levels": "g=oak,elm,ash"}),
    ("y = a[g] + b*x", {"subject_to": "a[elm] <= 1", "loss": "huber"}),
    ("y = a[g] + b*x", {"sigma": BARS}),
    ("y = a[g] + b*x", {"errors": "ar1", "ridge": None}),
    ("y = [spline(x, 6)]", {}),
    ("y = [1, spline(log(x), 5)]", {"ridge": 0.5}),
    ("y = c[g] + spline(x, [0, 4, 10])", {"weights": "1/x^2"}),
    ("y = [spline(x, 4)]", {"sigma": BARS}),
    (LINE, {"subject_to": ["a >= 0", "b <= 5"]}),
    (LINE, {"subject_to": "0 <= b <= 5"}),
    (LINE, {"subject_to": ["a + b >= 5", "a >= 2", "b >= 3"]}),
    (LINE, {"subject_to": "a >= 1", "ridge": 2}),
    ("y = [poly(x, 2)]", {"subject_to": ["a0 = 1", "a1 <= 1"]}),
    (LINE, {"loss": "huber"}),
    (LINE, {"loss": "bisquare", "weights": "w"}),
    (LINE, {"loss": "huber", "sigma": "sy"}),
    (LINE, {"errors": "ar1"}),
    ("y = a + b*t", {"errors": "ar1", "sigma": "sy"}),
    ("log(y) = a + b*x + x^2/100", {"errors": "ar1", "weights": "w", "subject_to": "a >= 1"}),
    (LINE, {"sigma": BARS}),
    (LINE, {"sigma": {"x": "sx"}}),
    ("log(y) = a + b*log(x) + c*t", {"sigma": BARS | {"t": 0.1}}),
    ("y = a + b*x + c*x^2", {"sigma": BARS, "subject_to": "c >= 0"}),
    ("log(y) = a + b*x", {"sigma": "y=sy"}),
    (LINE, {"sigma": 0.5}),
]


def ends(lesson, title):
    """The last number that is given for each left side."""
    chains = ([part for _, part in flattened(line)] for line in lines(lesson, title))
    return {chain[0]: chain[-1] for chain in chains}


def rows(**columns):
    return {replace(name := name_of(text), sub=(*name.sub, ROW)): each for text, each in columns.items()}


def coefficient(name):
    stem, _, label = name.removesuffix("]").partition("[")
    return replace(name_of(stem), sub=(m.word(label),)) if label else name_of(stem)


@pytest.mark.parametrize(("model", "options"), CASES, ids=str)
def test_the_answer_is_that_of_the_fit(model, options):
    fit = lsqsym.fit(model, DATA, **options)
    at = {name: {"g": "elm"}.get(name, 2.5) for name in fit.model.inputs}
    lesson = lsqsym.explain(model, DATA, at=at, route="all", **options)
    solution, errors = ends(lesson, "Solve the system"), ends(lesson, "Work out the standard errors")
    for name, expected in fit.coefficients.items():
        assert value(solution[coefficient(name)], {}) == pytest.approx(expected, rel=1e-5, abs=1e-9)
        if not options.get("ridge"):
            error = value(errors[m.Call(m.word("se"), coefficient(name))], {})
            assert error == pytest.approx(fit.standard_errors[name], rel=1e-5, abs=1e-9)
    used = ends(lesson, "Use the fitted model")
    assert value(next(iter(used.values())), {}) == pytest.approx(fit.predict({k: [v] for k, v in at.items()}), rel=1e-5)
    assert not re.search(r"where\(|level\(|bspline", lesson.render())


@pytest.mark.parametrize(("model", "options"), [case for case in CASES if "weights" not in case[1]], ids=str)
def test_there_is_a_lesson_without_data(model, options):
    levels = {"levels": "g=ash,elm,oak"} if "[g]" in model else {}
    lesson = lsqsym.explain(model, route="all", **levels | options)
    assert all(lesson.render(format) for format in ("text", "markdown", "latex"))


def test_an_example_stands_in_for_unknown_levels_and_break_points():
    text = " ".join(lsqsym.explain("y = c[g] + spline(x, 6)").render().split())
    assert "let g have the levels A, B, C" in text and "A is the reference level" in text
    assert "let the break points be 0, 1, 2, 3" in text


def filled(node, values):
    """With a name for each indicator and B-spline, which the reader of mathematics then looks up."""
    if node in values:
        return m.word(repr(node))
    if isinstance(node, m.Call) and isinstance(node.function, m.Power):
        return m.Power(filled(m.Call(node.function.base, node.argument), values), node.function.exponent)
    if isinstance(node, tuple):
        return tuple(filled(each, values) for each in node)
    is_math = isinstance(node, m.Math)
    return replace(node, **{key: filled(each, values) for key, each in vars(node).items()}) if is_math else node


KNOTS = [0] * 4 + [3, 5, 6] + [10] * 4
(G_I,), (X_I,) = rows(g=0), rows(x=0)
INDICATORS = {m.Fenced(m.equal(G_I, m.word(each)), "[]"): 1.0 * (each == G) for each in ("ash", "elm", "oak")}
MEMBERS = {m.Call(name_of(f"B{j}"), X_I): BSpline(KNOTS, np.eye(7)[j], 3)(X) for j in range(7)}


@pytest.mark.parametrize(
    ("model", "columns"),
    [
        ("y = a[g] + b[g]*x", [*INDICATORS.values(), *(X * each for each in INDICATORS.values())]),
        ("y = [spline(x, [0, 3, 5, 6, 10])]", [*MEMBERS.values()]),
    ],
)
def test_the_sums_that_are_left_out_are_zero(model, columns):
    names, z = lsqsym.fit(model, DATA).coefficients, np.array(columns).T
    a, markers = np.random.default_rng(0).normal(size=len(names)), INDICATORS | MEMBERS
    known = rows(x=X, y=Y) | dict(zip(map(coefficient, names), a, strict=True))
    known |= {m.word(repr(node)): each for node, each in markers.items()}
    blocks = displayed(step(lsqsym.explain(model, DATA), "Set each derivative"))
    for block, slope in zip(blocks, -2 * z.T @ (Y - z @ a), strict=True):
        gaps = [
            value(left, known) - value(right, known) for left, right in map(sides, filled(block.lines[1:], markers))
        ]
        assert gaps == pytest.approx([slope, slope / 2, slope / 2])


def test_the_pieces_are_the_b_splines():
    *pieces, _ = displayed(step(lsqsym.explain("y = [spline(x, [0, 3, 5, 6, 10])]"), "B-splines"))
    for start, block in zip([0, 3, 5, 6], pieces, strict=True):
        for name, cubic in map(sides, block.lines):
            expected = BSpline(KNOTS, np.eye(7)[int(name.function.sub[0].text)], 3)(start + 0.7)
            assert value(cubic, {m.Name("t"): 0.7}) == pytest.approx(expected, abs=1e-5)


def test_the_answer_meets_the_conditions_as_they_are_written():
    lesson = lsqsym.explain(LINE, DATA, subject_to=["b <= 5", "a >= 1"])
    found = ends(lesson, "Solve the system")
    known = {name: value(found[name], {}) for name in map(name_of, ("a", "b", "mu1"))}
    known |= rows(x=X, y=Y) | {m.Name("n"): N, name_of("mu2"): 0}
    _, *normal, first, second = lines(lesson, "Add the bounds")
    for left, right in map(sides, normal):
        assert value(left, known) == pytest.approx(value(right, known), rel=1e-5)
    for gap, multiplier, product in ([value(sides(each)[0], known) for each in sides(x)] for x in (first, second)):
        assert gap <= 0 <= multiplier and product == 0
    assert known[name_of("mu1")] > 0 and "what binds is a ≥ 1." in " ".join(lesson.render().split())


@pytest.mark.parametrize("name", LOSSES)
def test_the_loss_and_its_weight_are_those_of_the_fit(name):
    loss, pieces = LOSSES[name], lines(lsqsym.explain(LINE, loss=name), "Replace the squares")[1:3]
    for line, u in zip(pieces, (-0.6 * loss.reach, -1.7 * loss.reach), strict=True):
        rho, weight = (value(sides(each)[1], {m.Name("u"): u, m.Name("k"): loss.reach}) for each in sides(line))
        assert (2 * rho, weight) == pytest.approx((float(loss.loss(u)), float(loss.weight(u))))


def table(lesson, title):
    (found,) = (block for block in step(lesson, title) if isinstance(block, Table))
    columns = zip(found.header[1:], [*zip(*found.rows, strict=True)][1:], strict=True)
    return {name: np.array([value(cell, {}) for cell in cells]) for name, cells in columns}


def test_the_new_rows_are_the_differences_that_are_written():
    lesson, rho = lsqsym.explain(LINE, DATA, errors="ar1"), lsqsym.fit(LINE, DATA, errors="ar1").rho
    before = {m.Name(name, (m.less(ROW, m.ONE),)): each[:-1] for name, each in (("x", X), ("y", Y))}
    known, new = rows(x=X[1:], y=Y[1:]) | before | {m.Name("ρ"): rho}, table(lesson, "Tabulate")
    for name, formula in map(sides, lines(lesson, "serial errors")[1:4]):
        assert new[name][1:] == pytest.approx(value(formula, known), abs=1e-4)


def test_the_nearest_points_and_weights_obey_their_equations():
    model = "y = a + b*x + c*x^2"
    lesson, fit = lsqsym.explain(model, DATA, sigma=BARS), lsqsym.fit(model, DATA, sigma=BARS)
    known = table(lesson, "errors in the inputs") | rows(x=X, y=Y, sx=SX, sy=SY)
    known |= {name_of(name): each for name, each in fit.coefficients.items()}
    for name, formula in map(sides, lines(lesson, "errors in the inputs")):
        assert known.setdefault(name, value(formula, known)) == pytest.approx(value(formula, known), abs=1e-3)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (LINE, {"subject_to": "a >= 0", "grid": "x=-2:2"}, "--grid cannot go with a bound"),
        ("exp(x) = a + b*x", {"subject_to": "a >= 0", "over": "x=0:1"}, "--over cannot go with a bound"),
        ("y = a*exp(b*x)", {"subject_to": "a >= 0"}, "only for a linear model"),
        ("y = a*exp(b*x)", {"loss": "huber"}, "--loss has a lesson only in a linear model"),
        ("y = [spline(x, 5)]", {"grid": "x=0:9"}, "a category or a spline"),
        (LINE, {"errors": "ar1", "grid": "x=0:9"}, "--errors ar1 goes with a model and its rows"),
        (LINE, {"errors": "hac"}, "derives --errors ar1"),
        (LINE, {"sigma": BARS, "loss": "huber"}, "leave out --loss"),
        (LINE, {"sigma": 0}, "must be positive"),
        (LINE, {"sigma": SY, "data": DATA}, "in the data"),
        (LINE, {"sigma": "w", "data": DATA}, "must be positive, but it is 0"),
        (LINE, {"levels": "g=A,B"}, "no coefficient such as"),
        ("y = a[g]", {"data": DATA, "at": {"g": "fir"}}, "fir is not a level"),
    ],
)
def test_refusals(model, options, message):
    with pytest.raises(lsqsym.LsqError, match=message):
        lsqsym.explain(model, **options)


@pytest.mark.parametrize("model", ["y = a[g]", "y = [spline(x, [0, 1, 2])]", lsqsym.Model(LINE).restricted("a >= 0")])
def test_an_exercise_refuses_them(model):
    with pytest.raises(lsqsym.LsqError, match=r"a category or a spline|bounds"):
        lsqsym.exercise(model)


def test_generated_grid_weights_refuse_a_bound():
    with pytest.raises(lsqsym.LsqError, match="an inequality"):
        lsqsym.generate(LINE, grid="x=-2:2", subject_to="a >= 0")


def test_labels_stay_text(tmp_path):
    labels = ["<b>&$x$", r"\bad{%_#", "[a] ^~"]
    lesson = lsqsym.explain("y = a[g] + b*x", DATA | {"g": labels * 3}, at={"g": labels[1], "x": 1}, route="all")
    assert all(f"a_`{label}`" in lesson.render() for label in labels) and "<b>" not in lesson.render("html")
    if not shutil.which("pdflatex"):
        pytest.skip("there is no pdflatex")
    (tmp_path / "lesson.tex").write_text(lesson.render("latex"), "utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "lesson.tex"], cwd=tmp_path, check=True, capture_output=True)


def test_no_heavy_library_is_loaded():
    script = """
import sys, lsqsym
data = {"x": [1, 2, 3, 4, 5, 6, 7, 8], "y": [1, 3, 2, 5, 9, 6, 8, 8], "g": ["a", "b"] * 4}
for options in {"loss": "huber"}, {"errors": "ar1"}, {"sigma": {"x": 0.1, "y": 1}}, {"subject_to": "b >= 2"}:
    lsqsym.explain("y = a[g] + b*x", data, **options).render()
lsqsym.explain("y = [spline(x, 5)]", data).render()
assert not {"scipy", "matplotlib", "polars"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("model", ["y = a + c[g] + b[g]*x", "y = c[g] + spline(x, 4)", "log(y) = a[g] + b/x + x"])
def test_the_plot_has_a_line_for_each_level(model):
    fit, steps = lsqsym.fit(model, DATA), lsqsym.explain(model, DATA).document.blocks[-1].blocks
    (plot,) = (block for step in steps for block in step.blocks if isinstance(block, Plot))
    lines = dict(zip(fit.levels["g"], plot.series[:-1], strict=True))
    for label, line in lines.items():
        assert line.y == pytest.approx(fit.predict({"x": line.x, "g": [label] * len(line.x)}))
    assert ", ".join(sorted(lines, key=lambda label: -lines[label].y[-1])) in plot.caption


@pytest.mark.parametrize("model", [LINE, "y = a*exp(b*x)"])
def test_a_plot_says_when_it_leaves_out_points(model):
    x = np.arange(1001) / 500
    lesson = lsqsym.explain(
        model, {"x": x, "y": np.round(np.exp(x), 1)}, route=None if model == LINE else "gauss-newton"
    )
    assert "One point in 2 is drawn." in lesson.render("markdown")
