"""Lessons on several equations, observation equations, Ax = b and unknown functions.

Each displayed line is read back in fractions, and must hold at a solution that is found here from the stacked rows.
"""

import pickle
import random
import re
import shutil
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from exact_reading import Reader, checked, fractions, written
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st
from reading import lines
from test_render import check_latex

import lsqsym

N = 6
HELMERT = "u = a + p*x + q*y; v = b - q*x + p*y"
AFFINE = "u = a + b*x + c*y; v = d + f*y + g*x"
WEIGHINGS = "w1 = 4; w2 = 6; w2 - w1 = 1; w1 + w2 = 11"
TRIANGLE = "A = 41.5; B = 60.2; C = 78.9"
SYMBOLIC = "Y1 = θ; Y2 = 2*θ + ξ; Y3 = θ - 2*ξ"
POINTS = "(0,0,1,2),(1,0,2,1),(0,1,2,4),(2,2,6,2),(3,1,4,4)"
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is absent")


def formula(text):
    names = {name: sp.Symbol(name) for name in re.findall(r"[^\W\d]\w*\b(?!\()", text)}
    return sp.sympify(text, names, rational=True)


def table(seed, names=("x", "y", "u", "v", "z", "w1", "w2")):
    draw = random.Random(seed)
    return {name: [Fraction(draw.randint(1, 40), 2) for _ in range(N)] for name in names}


class Truth:
    """Least squares on the stacked rows. The multipliers are named mu1, mu2 and so on."""

    def __init__(self, model, data, weights=None, constraint=None):
        self.data = data
        self.size = len(next(iter(data.values()))) if data else 1
        sides = [[*map(formula, each.split("="))] for each in model.split(";")]
        sides = [pair[::-1] if pair[1].is_number else pair for pair in sides]
        self.gaps = [left - right for left, right in sides]
        self.weights = [*map(formula, weights or "1" * len(sides))]
        self.unknowns = sorted(
            {each for gap in self.gaps for each in gap.free_symbols if each.name not in data}, key=str
        )
        pairs = zip(self.weights, self.gaps, strict=True)
        self.s_r = sp.Add(*(value for w, gap in pairs for value in self.column(w * gap**2)))
        self.objective, wanted = self.s_r, [*self.unknowns]
        if constraint:
            wanted.append(sp.Symbol("μ"))
            self.objective += 2 * wanted[-1] * formula(constraint.replace("=", "-(") + ")")
        matrix, rhs = sp.linear_eq_to_matrix([sp.expand(self.objective.diff(a) / 2) for a in wanted], wanted)
        self.inverse = matrix.inv()
        self.solution = dict(zip(wanted, self.inverse * rhs, strict=True))

    def column(self, expression):
        rows = ({sp.Symbol(name): sp.Rational(each[k]) for name, each in self.data.items()} for k in range(self.size))
        return [expression.xreplace(row) for row in rows]

    def values(self, expression, point=None):
        return np.array([Fraction(each.xreplace(point or self.solution)) for each in self.column(expression)])


def subscripted(name):
    return re.sub(r"(?<=^\w)\d+$", lambda digits: digits[0].translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")), name)


def at_the_solution(truth, groups, *, absolute=False):
    """What each name means. `groups` has the places of the equations of each fit, and its count of free unknowns."""
    known = {subscripted(name): np.array(values) for name, values in truth.data.items()}
    known |= {subscripted(a.name): Fraction(value) for a, value in truth.solution.items()}
    known |= {f"∂{of}/∂{subscripted(a.name)}": 0 for a in truth.solution for of in ("S_r", "L")}
    known |= {"n": truth.size, "S_r": Fraction(truth.s_r.xreplace(truth.solution))}
    for places, free in groups:
        squares = sum(truth.values(truth.weights[k] * truth.gaps[k] ** 2).sum() for k in places)
        variance = 1 if absolute else squares / (len(places) * truth.size - free)
        for j, a in enumerate(truth.unknowns):
            if any(truth.gaps[k].has(a) for k in places):
                known[f"se({subscripted(a.name)})"] = float(variance * truth.inverse[j, j]) ** 0.5
    return known


BOTH = [((0, 1), 4)]
SYSTEMS = [
    (HELMERT, {}, BOTH),
    (HELMERT, {"weights": "w1"}, BOTH),
    (HELMERT, {"weights": ["u=w1", "v=w2"]}, BOTH),
    (HELMERT, {"sigma": {"u": "w1", "v": "w2"}}, BOTH),
    (HELMERT, {"sigma": {"u": 0.5, "v": 0.25}}, BOTH),
    (HELMERT, {"weights": "1/x^2"}, BOTH),
    (HELMERT, {"subject_to": "p + 2*q = 1"}, [((0, 1), 3)]),
    (HELMERT, {"subject_to": "a - b = 3"}, [((0, 1), 3)]),
    (AFFINE, {}, [((0,), 3), ((1,), 3)]),
    (AFFINE, {"weights": ["u=w1", "v=w2"]}, [((0,), 3), ((1,), 3)]),
    (AFFINE, {"subject_to": "b - f = 0"}, [((0, 1), 5)]),
    ("u = a*x - b*y; v = a*y + b*x", {}, [((0, 1), 2)]),
    ("u = a + b*x; v = a + b*y", {}, [((0, 1), 2)]),
    ("u = a + b*x; v = c + d*y", {"subject_to": "c + d = 1"}, [((0,), 2), ((1,), 1)]),
    ("u = a; v = b + c*x", {}, [((0,), 1), ((1,), 2)]),
    ("u = a; v = a + b", {}, [((0, 1), 2)]),
    ("u = a + c + p*x; v = c + p*y", {}, [((0, 1), 3)]),
    ("u = 2*a + p*(x + y - 1) + 3*y - 4; v = -b + c*x^2 - p*x/2", {}, BOTH),
    ("u = a + p*x + q*y + c*x^2; v = b - q*x + p*y + c*y", {}, [((0, 1), 5)]),
    ("u = a + p*x; v = b + p*y; z = c + d*x", {}, [((0, 1), 3), ((2,), 2)]),
    ("u = a + p*x; v = b + p*y; z = c + d*x", {"weights": ["u=w1", "v=w1", "z=w2"]}, [((0, 1), 3), ((2,), 2)]),
]


def weights_in(options, count):
    given = options.get("weights") or options.get("sigma") or "1"
    each = [given] * count if isinstance(given, str) else [*given.values()] if isinstance(given, dict) else given
    return [f"({str(text).split('=')[-1]})**{-2 if 'sigma' in options else 1}" for text in each]


@pytest.mark.parametrize(("model", "options", "groups"), SYSTEMS)
def test_every_line_on_several_equations_holds(model, options, groups):
    data, weights = table(len(model)), weights_in(options, model.count("="))
    truth = Truth(model, data, weights, options.get("subject_to"))
    known = at_the_solution(truth, groups, absolute="sigma" in options)
    for label, gap in zip("uvz", truth.gaps, strict=False):
        known[f"e_{label}"] = known[f"ε_{label}"] = truth.values(gap)
    columns = {name: [*map(float, values)] for name, values in data.items()}
    lesson = lsqsym.explain(model, columns, **options)

    # The block form of a constrained system has only letters.
    skipped = "Use the fitted model", "Find the standard errors"
    assert checked(lesson, Reader(known), *skipped, ignored=lambda line: "ᵀ" in line) > 25

    fitted = lsqsym.fit(model, columns, **options)
    assert fitted.standard_errors == pytest.approx({a.name: known[f"se({a})"] for a in truth.unknowns})


@pytest.mark.parametrize("model", [HELMERT, "u = 2*a + p*(x + y - 1) + 3*y - 4; v = -b + c*x^2 - p*x/2"])
def test_the_steps_of_a_derivative_hold_away_from_the_solution(model):
    data = table(1)
    truth = Truth(model, data, ["w1", "w2"])
    point = {a: sp.Integer(k + 2) for k, a in enumerate(truth.unknowns)}
    read = Reader(
        {subscripted(name): np.array(each) for name, each in data.items()} | {str(a): Fraction(point[a]) for a in point}
    )
    found = lines(lsqsym.explain(model, weights=["u=w1", "v=w2"]), "Set each derivative")
    assert len(found) == 4 * len(point)
    for k in range(0, len(found), 4):
        slope = truth.s_r.diff(sp.Symbol(written(found[k])[6])).xreplace(point)
        gaps = [read(line.parts[0][1]) - read(line.parts[1][1]) for line in found[k + 1 : k + 4]]
        assert gaps == [slope, slope / 2, slope / 2]


def test_the_stacked_rows_give_each_residual():
    data = {name: values[:1] for name, values in table(8).items()}
    model = "u = a + p*x + q*y + 3*x*y; v = b - q*x + p*y"
    point = {sp.Symbol(name): sp.Integer(k + 2) for k, name in enumerate("abpq")}
    read = Reader({name: each[0] for name, each in data.items()} | {a.name: Fraction(point[a]) for a in point})
    design, vectors = lines(lsqsym.explain(model, route="matrix"), "Stack")
    matrix, ys, unknowns = (read(line.parts[1][1]) for line in (design, *(part for _, part in vectors.parts)))
    values = point | {sp.Symbol(name): sp.Rational(each[0]) for name, each in data.items()}
    assert [*(ys - matrix @ unknowns)[:, 0]] == [gap.xreplace(values) for gap in Truth(model, table(8)).gaps]


def test_a_transformation_is_solved_about_the_means():
    found = [*map(written, lines(lsqsym.explain(HELMERT), "closed form"))]
    assert {"p = (S_xu + S_yv)/(S_xx + S_yy)", "q = (S_yu − S_xv)/(S_xx + S_yy)"} <= {*found}


@pytest.mark.parametrize(("model", "constraint"), [(HELMERT, None), (AFFINE, None), (HELMERT, "p + 2*q = 1")])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_derivation_sums_over_the_equations(model, constraint, weighted):
    data = table(2, "xyuvw")
    truth = Truth(model, data, "ww" if weighted else None, constraint)
    d = lsqsym.derive(lsqsym.Model(model).restricted(constraint), weighted=weighted)
    totals = {name: sum(truth.column(summand)) for name, summand in d.summands.items()}
    assert {name: each.xreplace(totals) for name, each in d.closed_form().items()} == {
        a.name: truth.solution[a] for a in truth.unknowns
    }

    def on_data(expression):
        def added(total):
            return sum(truth.column(total.function.replace(sp.Indexed, lambda base, _: sp.Symbol(base.name))))

        summed = expression.xreplace({each: added(each) for each in expression.atoms(sp.Sum)})
        return sp.expand(summed.xreplace({d.count: N, **dict.fromkeys(d.multipliers, sp.Symbol("μ"))}))

    assert on_data(d.objective) == sp.expand(truth.objective)
    for a, slope, equation in zip(d.unknowns, d.gradient, d.equations, strict=True):
        assert on_data(slope) == sp.expand(truth.objective.diff(on_data(a))) == 2 * on_data(equation.lhs - equation.rhs)


def test_the_fitted_model_gives_every_left_side():
    data = table(3)
    truth, point = Truth(HELMERT, data), {sp.Symbol("x"): 2, sp.Symbol("y"): 5}
    lesson = lsqsym.explain(HELMERT, {name: [*map(float, each)] for name, each in data.items()}, at={"x": 2, "y": 5})
    lefts = {name: formula(name) - gap for name, gap in zip("uv", truth.gaps, strict=True)}
    reader = Reader(
        {"x": 2, "y": 5} | {name: Fraction(each.subs(truth.solution | point)) for name, each in lefts.items()}
    )
    found = lines(lesson, "Use the fitted model")
    assert len(found) == 4
    for line in found:
        reader.check(line)


def test_fits_that_share_a_matrix_say_so_and_eliminate_once():
    lesson = lsqsym.explain(AFFINE, POINTS)
    text = " ".join(lesson.render().split())
    assert "share one matrix, which is summed and factored once" in text and "keeps its own errors" in text
    assert (
        text.count("Eliminate") == 2 and len([line for line in lines(lesson, "Work out") if "⁻¹" in written(line)]) == 1
    )


def test_dependence_on_the_data_is_shown():
    text = lsqsym.explain(HELMERT, "(1,2,3,4),(1,2,5,4),(1,2,3,9)").render()
    assert "singular" in text and "no standard errors" in text


def check_observations(model, options, groups, data=None):
    count = model.count("=")
    numbers = options.get("sigma") or options.get("weights") or "1"
    power = -2 if "sigma" in options else 1
    weights = [f"({each})**{power}" for each in (numbers.split(",") * count)[:count]]
    if options.get("weighted"):
        weights = [f"w{k + 1}" for k in range(count)]
    truth = Truth(model, data or {}, weights, options.get("subject_to"))
    known = at_the_solution(truth, groups, absolute="sigma" in options)
    known |= {subscripted(name): values[0] for name, values in (data or {}).items()}
    known |= {subscripted(f"e{k + 1}"): truth.values(gap)[0] for k, gap in enumerate(truth.gaps)}
    lesson = lsqsym.explain(model, **options)
    order = lsqsym.Model(model).coefficients
    vector = "c" if "x" in order else "x"
    known[vector] = fractions([[truth.solution[sp.Symbol(name)]] for name in order])
    known["W"] = np.diag([truth.values(each)[0] for each in truth.weights])
    if constraint := options.get("subject_to"):
        left, right = map(formula, constraint.split("="))
        known["G" if "C" in order else "C"] = fractions([[left.coeff(name) for name in map(sp.Symbol, order)]])
        known["d"] = Fraction(right)
        known["μ"] = fractions([[known["μ"]]])
    stated = lines(lesson, "State")[:count]
    reader = Reader(known, 1)
    for line, gap in zip(stated, truth.gaps, strict=True):
        assert abs(reader(line.parts[0][1]) - reader(line.parts[1][1])) == abs(truth.values(gap)[0])
    assert checked(lesson, reader, ignored={*map(written, stated)}.__contains__) > 8
    assert "r²" not in lesson.render()
    return truth


@pytest.mark.parametrize(
    ("model", "options", "groups"),
    [
        (WEIGHINGS, {}, [(range(4), 2)]),
        (WEIGHINGS, {"weights": "1,2,0.5,3"}, [(range(4), 2)]),
        (WEIGHINGS, {"sigma": "0.2"}, [(range(4), 2)]),
        (TRIANGLE, {"subject_to": "A + B + C = 180"}, [(range(3), 2)]),
        (TRIANGLE, {"subject_to": "A + B + C = 180", "sigma": "0.1,0.1,0.2"}, [(range(3), 2)]),
        ("x + 2*y = 3; 3*x + y = 5; 2*x - y = 1", {}, [(range(3), 2)]),
        ("h2 - h1 = 1; h3 - h2 = 2; h3 - h1 = 3.1", {"subject_to": "h1 = 10"}, [(range(3), 2)]),
        ("p = 1; q = 5; p + 1 = 2.5; q/2 = 3", {}, [((0, 2), 1), ((1, 3), 1)]),
    ],
)
def test_every_line_on_observations_holds(model, options, groups):
    truth = check_observations(model, options, groups)
    restricted = lsqsym.Model(model).restricted(options.get("subject_to"))
    if options.keys() <= {"subject_to"}:
        assert lsqsym.derive(restricted).closed_form() == {a.name: truth.solution[a] for a in truth.unknowns}
    errors = at_the_solution(truth, groups, absolute="sigma" in options)
    wanted = {a.name: errors[f"se({subscripted(a.name)})"] for a in truth.unknowns}
    assert lsqsym.fit(model, **options).standard_errors == pytest.approx(wanted)


@pytest.mark.parametrize(
    "options", [{}, {"weighted": True}, {"sigma": "1,2,0.5"}, {"subject_to": "θ + ξ = 1"}], ids=str
)
def test_observations_in_symbols_give_formulas(options):
    data = {name: values[:1] for name, values in table(5, ["Y1", "Y2", "Y3", "w1", "w2", "w3"]).items()}
    check_observations(SYMBOLIC, options, [(range(3), 1 if "subject_to" in options else 2)], data)


def test_a_known_part_is_subtracted_in_the_open():
    text = lsqsym.explain("A = 41.5; B = 60.2; 180 - A - B = 78.9").render()
    assert "b₃ = 78.9 − 180 = −101.1" in text
    assert "Hx ≈ b" in text


def test_the_textbook_formulas():
    assert lsqsym.derive(SYMBOLIC).closed_form() == {"θ": formula("(Y1 + 2*Y2 + Y3)/6"), "ξ": formula("(Y2 - 2*Y3)/5")}
    assert written(lines(lsqsym.explain(SYMBOLIC), "Solve")[0]) == "θ = (Y₁ + 2Y₂ + Y₃)/6"
    assert "S_r = e₁² + e₂² + e₃² + e₄² = 2/3" in lsqsym.explain(WEIGHINGS).render()
    weighted = lsqsym.derive("Y1 = θ; Y2 = 2*θ", weighted=True).closed_form()["θ"]
    assert sp.cancel(weighted - formula("(w1*Y1 + 2*w2*Y2)/(w1 + 4*w2)")) == 0


@settings(max_examples=12, derandomize=True, deadline=None, phases=[Phase.generate])
@given(st.lists(st.lists(st.integers(1, 9) | st.integers(-9, -1), min_size=4, max_size=4), min_size=4, max_size=6))
def test_random_observations(rows):
    assume(sp.Matrix(rows)[:, :3].rank() == 3)
    model = "; ".join(f"{j}*p + {k}*q + {i}*r = {y}".replace("+ -", "- ") for j, k, i, y in rows)
    check_observations(model, {}, [(range(len(rows)), 3)])


def test_irrational_observations_are_rounded():
    model = "a*sqrt(2) + b = 3; a - b = pi; a + b = 1"
    solution = np.linalg.lstsq([[2**0.5, 1], [1, -1], [1, 1]], [3, np.pi, 1])[0]
    assert re.search(f"a ≈ .*{solution[0]:.6g}", lsqsym.explain(model).render())
    assert [*map(float, lsqsym.derive(model).closed_form().values())] == pytest.approx(solution)


def levelling(count):
    draw = random.Random(0)
    links = [(k, k + step) for step in (1, 2, 7) for k in range(1, count + 1 - step)]
    return "; ".join(["h1 = 0", *(f"h{k} - h{j} = {draw.randint(1, 99) / 10}" for j, k in links)])


def test_a_large_set_is_abridged():
    model = lsqsym.Model(levelling(100))
    text = lsqsym.explain(model).render()
    assert len(text.splitlines()) < 220
    fitted = lsqsym.fit(model)
    assert f"h₁₀₀ ≈ {fitted.coefficients['h100']:.6g}" in text and f"≈ {fitted.standard_errors['h100']:.6g}\n" in text


@pytest.mark.parametrize(("text", "letters"), [("Ax = b", "Axb"), ("y = Xβ + e", "Xβy"), ("y = X*beta + e", "Xβy")])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_general_matrix_derivation_holds(text, letters, weighted):
    matrix, unknowns, observed = letters
    columns = fractions([*table(6).values()]).T
    design, ys, step = columns[:, :3], columns[:, 3:4], columns[:3, 4:5]
    weights = columns[:, 5] if weighted else np.full(N, 1)
    normal = design.T * weights @ design
    best = fractions(sp.Matrix(normal).inv().tolist()) @ (design.T * weights @ ys)

    def s_r(x):
        return (weights * (ys - design @ x)[:, 0] ** 2).sum()

    known = {matrix: design, observed: ys, f"{unknowns}\u0302": best, "v": step, "W": np.diag(weights)}
    lesson = lsqsym.explain(text, weighted=weighted)
    assert checked(lesson, Reader(known | {"S_r": s_r}), "State", "Multiply", "Set each") == 5
    anywhere = Reader(known | {unknowns: step, "S_r": s_r(step)})
    assert checked(lesson, anywhere, "State", "Set each", "See ") == 3
    _, gradient, opened, equations = lines(lesson, "Set each")
    slopes = [[(s_r(step + unit[:, None]) - s_r(step - unit[:, None])) / 2] for unit in np.eye(3, dtype=int)]
    assert anywhere(gradient.parts[1][1]).tolist() == anywhere(opened.parts[0][1]).tolist() == slopes
    Reader(known | {unknowns: best}).check(equations)


@pytest.mark.parametrize(("model", "names"), [("y = a*f(x) + b*g(x)", "fg"), ("y = a*P0(x) + b*P1(x)", ("P0", "P1"))])
def test_unknown_functions_are_derived_as_they_stand(model, names):
    data = table(7, "xy")
    truth = Truth("y = a*(x**2 + 1) + b/x", data)
    functions = dict(zip(names, (lambda x: x**2 + 1, lambda x: 1 / x), strict=True))
    known = at_the_solution(truth, [((0,), 2)]) | {subscripted(name): each for name, each in functions.items()}
    lesson = lsqsym.explain(model, route="all")
    skipped = "State", "Stack", "matrix form", "Compare", "nearest"
    assert checked(lesson, Reader(known), *skipped, ignored=lambda line: "ᵀ" in line) > 10

    d = lsqsym.derive(model)
    x = sp.IndexedBase("x")[d.row]
    assert d.s_r.has(sp.Function(names[0])(x)) and d.equations[1].has(sp.Function(names[1])(x))
    totals = {}
    for name, summand in d.summands.items():
        assert all(function in name.name for function in names if summand.has(sp.Function(function)))
        for function, meaning in functions.items():
            summand = summand.replace(sp.Function(function), meaning)
        totals[name] = sum(truth.column(summand))
    assert [each.xreplace(totals) for each in d.closed_form().values()] == [*truth.solution.values()]


def test_unknown_functions_on_an_interval_give_integrals():
    text = lsqsym.explain("y = a*f(x) + b*g(x)", over="x=0:1").render()
    assert "a ∫₀¹ f(x)² dx + b ∫₀¹ f(x) g(x) dx = ∫₀¹ f(x) y dx" in text and "Σ" not in text


@pytest.mark.parametrize(
    ("model", "data", "options", "message"),
    [
        ("u = a*exp(k*x); v = b*exp(k*x)", None, {}, "not linear in k"),
        (HELMERT, POINTS, {"loss": "huber"}, "does not take --loss"),
        (HELMERT, POINTS, {"errors": "ar1"}, "does not take --errors"),
        (HELMERT, None, {"ridge": 1}, "does not take --ridge"),
        (HELMERT, None, {"grid": "x=1:3"}, "does not take --grid"),
        (HELMERT, None, {"over": "x=0:1"}, "does not take --over"),
        (HELMERT, None, {"route": "linearise"}, "choose a --route"),
        (HELMERT, None, {"subject_to": "p >= 0"}, "A bound"),
        (HELMERT, None, {"round": 2}, "need data"),
        (HELMERT, None, {"weights": "1/fitted"}, "fitted"),
        (HELMERT, None, {"sigma": {"u": 1, "v": 1, "x": 1}}, "error bars on an input"),
        (HELMERT, POINTS, {"weights": "x"}, "must be positive"),
        (HELMERT, POINTS, {"weighted": True}, "name the column"),
        ("u = a + b; v = 2*a + 2*b + c*x", None, {}, "cannot determine a, b"),
        ("u = a*sin(x)^2 + b*cos(x)^2 + c; v = d*x", None, {}, "cannot determine a, b, c"),
        ("h2 - h1 = 1; h1 - h2 = 2", None, {}, "--subject-to"),
        ("a + sqrt(2)*b = 1; sqrt(2)*a + 2*b = 3", None, {}, "cannot determine a, b"),
        ("hB - hA = 1; hC - hB = 2", None, {}, 'cannot determine hB, hA, hC: .* "hB = 0"'),
        (HELMERT, POINTS, {"levels": {"x": ["a"]}}, "does not take --levels"),
        (HELMERT, None, {"search": "p=1"}, "does not take --search"),
        (WEIGHINGS, None, {"levels": {"x": ["a"]}}, "does not take --levels"),
        (WEIGHINGS, None, {"search": "w1=1"}, "does not take --search"),
        (WEIGHINGS, None, {"at": {"x": 1}}, "does not take --at"),
        (WEIGHINGS, None, {"sigma": "1,2"}, "one for each"),
        (WEIGHINGS, None, {"weights": [1, 0, 1, 1]}, "weight of zero"),
        (SYMBOLIC, None, {"round": 2}, "numbers"),
        ("Ax = b", None, {"ridge": 1}, "does not take --ridge"),
        ("Ax = b", None, {"variables": ["x"]}, "does not take --variables"),
        ("y = a*f(x) + b*g(x)", None, {"grid": "x=1:3"}, "f is an unknown function"),
        ("y = a*f(x) + b*g(x)", None, {"sigma": {"x": 1, "y": 1}}, "unknown function"),
    ],
)
def test_refusals_name_their_cause(model, data, options, message):
    with pytest.raises(lsqsym.LsqError, match=message):
        lsqsym.explain(model, data, **options)


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (HELMERT, "several equations"),
        (WEIGHINGS, "observation equations"),
        ("(x - h)^2 + (y - k)^2 = r^2", "A circle does not go with an exercise"),
        ("y = a + b*lag(y, 1)", "a lag"),
        ("y = a + b*(x - mean(x))", "a mean"),
        ("y = a*f(x) + b*g(x)", "unknown function"),
    ],
)
def test_an_exercise_refuses_by_name(model, kind):
    with pytest.raises(lsqsym.LsqError, match=kind):
        lsqsym.exercise(model)


@pytest.mark.parametrize("model", [HELMERT, WEIGHINGS, SYMBOLIC, "y = a*f(x) + b*g(x)"])
def test_a_notebook_shows_them(model):
    stated, derived = lsqsym.Model(model)._repr_html_(), lsqsym.derive(model, weighted=True)._repr_html_()
    assert "<math" in stated and "<mtable>" in derived and "where" not in stated


def test_the_command_takes_a_weight_for_each_equation():
    command = [sys.executable, "-m", "lsqsym", "derive", HELMERT, "--weights", "u=w1", "--weights", "v=w2"]
    assert "S_r = Σw₁ᵢ e_uᵢ² + Σw₂ᵢ e_vᵢ²" in subprocess.run(command, capture_output=True, encoding="utf-8").stdout


@needs_latex
@pytest.mark.parametrize(
    ("model", "data", "options"),
    [
        (HELMERT, POINTS, {"route": "all", "sigma": {"u": "1 + x", "v": 0.5}}),
        (AFFINE, POINTS, {"at": {"x": 1, "y": 2}}),
        (TRIANGLE, None, {"route": "all", "subject_to": "A + B + C = 180"}),
        (SYMBOLIC, None, {"route": "all", "weighted": True}),
        (levelling(30), None, {}),
        ("y = Xβ + e", None, {"route": "all"}),
        ("y = a*P0(x) + b*P1(x)", None, {"route": "all"}),
    ],
    ids=range(7),
)
def test_latex_compiles_inside_the_margins(model, data, options, tmp_path):
    lesson = lsqsym.explain(model, data, **options)
    check_latex(lesson, tmp_path)
    assert "<math" in lesson.render("html") and "$" in lesson.render("markdown")


@pytest.mark.parametrize("model", [HELMERT, SYMBOLIC, "y = a*f(x) + b*g(x)"])
def test_a_derivation_survives_pickling(model):
    derivation = lsqsym.derive(model)
    assert pickle.loads(pickle.dumps(derivation)).closed_form() == derivation.closed_form()


def test_a_notebook_shows_symbols_with_assumptions_as_it_shows_plain_ones():
    x, y = sp.symbols("x y", positive=True)
    own, plain = lsqsym.Model.from_basis([1, x], y), lsqsym.Model("y = a0 + a1*x")
    assert (own._repr_html_(), lsqsym.derive(own)._repr_html_()) == (
        plain._repr_html_(),
        lsqsym.derive(plain)._repr_html_(),
    )
