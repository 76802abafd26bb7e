"""Approximation on an interval: every printed integral and coefficient, against quadrature to 30 digits."""

import re
from itertools import pairwise

import mpmath
import pytest
import sympy as sp
from exact_reading import flattened, written
from reading import lines
from test_lesson_systems import needs_latex
from test_render import check_latex

import lsqsym
from lsqsym import LsqError
from lsqsym.lesson import maths as m

X = sp.Symbol("x")
CALLS = {"exp": sp.exp, "sin": sp.sin, "cos": sp.cos, "ln": sp.log}
CHEBYSHEV = "1/sqrt(1 - x^2)"
EXACT, ROUNDED = 1e-13, 1e-4


def expression(node, known):
    def of(part):
        return expression(part, known)

    match node:
        case m.Name():
            return known[written(node)]
        case m.Number(text):
            return sp.Rational(text)
        case m.Chain([(_, left), ("×", right)]):
            return of(left) * of(right)
        case m.Chain(parts):
            return sp.Add(*(-of(part) if sign == "−" else of(part) for sign, part in parts))
        case m.Product((m.Grid() as matrix, column)):
            return of(matrix) * of(column)
        case m.Product(factors):
            return sp.Mul(*map(of, factors))
        case m.Power(base, exponent):
            return of(base) ** of(exponent)
        case m.Ratio(top, bottom):
            return of(top) / of(bottom)
        case m.Root(inner):
            return sp.sqrt(of(inner))
        case m.Fenced(inner, fence):
            return abs(of(inner)) if fence == "||" else of(inner)
        case m.Call(m.Power(function, exponent), argument):
            return of(m.Call(function, argument)) ** of(exponent)
        case m.Call(function, argument):
            return CALLS[function.text](of(argument))
        case m.Total(summand):
            return known["∫"](of(summand))
        case m.Grid(rows):
            return sp.Matrix([[*map(of, row)] for row in rows])
    raise AssertionError(node)


@pytest.mark.parametrize(
    ("left", "terms", "over", "weight", "shown"),
    [
        ("exp(x)", ["1", "x"], "0:1", None, "a₀ = 4e − 10 ≈ 0.873127"),
        ("abs(x)", ["1", "x"], "-1:2", None, "13/27"),
        ("exp(sin(x))", ["1", "x"], "0:2", None, "numerically"),
        ("sin(x)", ["1", "x", "x^2"], "0:pi", None, "12/π − 120/π³"),
        ("x", ["sin(x)", "sin(2*x)", "cos(3*x)"], "-pi:pi", None, "orthogonal"),
        ("exp(-x)*sin(2*x)", ["1", "x", "x^2"], "0:pi", None, "π"),
        ("x^2", ["sin(x)", "cos(2*x + 1)"], "0:2", "cos(x)^2", "≈"),
        ("exp(x)", ["1", "x", "2*x^2 - 1"], "-1:1", CHEBYSHEV, "a₂ ≈ 0.426464/1.5708 ≈ 0.271495"),
        ("abs(x)", ["1", "2*x^2 - 1"], "-1:1", CHEBYSHEV, "0.424413"),
        ("x^3", ["1", "x"], "-1:1", "sqrt(1 - x^2)", "a₁ = 1/2"),
        ("x^2", ["1", "x"], "2:5", "(x - 2)^(1/2)*(5 - x)^(3/2)", "π"),
        ("x^2", ["1", "x"], "0:1", "x", "−3/10"),
        ("x^2", ["x", "x^3"], "0:1", "1/x", "4/15"),
        ("exp(x)", ["1", "x"], "0:1", "exp(-2*x)", "≈"),
        ("exp(x)", ["x"], "0:2", "3", "Divide"),
        ("x^3", ["1", "x", "x^2"], "0:oo", "exp(-x)", "6 − 18x + 9x²"),
        ("x^2", ["1", "x"], "-oo:1", "sqrt(1 - x)*exp(2*x)", "π"),
        ("x^4", ["1", "x", "x^2"], "-oo:oo", "exp(-(x - 1)^2/2)", "π"),
        ("cos(x)", ["1", "x^2"], "-oo:oo", "exp(-x^2)", "numerically"),
    ],
)
def test_every_number_holds(left, terms, over, weight, shown):
    right = " + ".join(f"a{k}*({term})" for k, term in enumerate(terms))
    lesson = lsqsym.explain(f"{left} = {right}", over=f"x={over}", weights=weight)
    function, w, *basis = map(sp.sympify, [left, weight or "1", *terms])
    low, high = map(sp.sympify, over.split(":"))

    def integral(integrand):
        with mpmath.workdps(32):
            points = [
                mpmath.mpf(each.evalf(32) if each.is_finite else float(each))
                for each in (low, *([sp.S.Zero] if low < 0 < high else []), high)
            ]
            return sp.Float(mpmath.quad(sp.lambdify(X, integrand, "mpmath"), points), 30)

    gram = sp.Matrix([[integral(w * f * g) for g in basis] for f in basis])
    best = gram.LUsolve(sp.Matrix([integral(w * f * function) for f in basis]))
    known = {"x": X, "w": w, "e": sp.E, "π": sp.pi, "∫": integral}
    known |= {f"a{'₀₁₂'[k]}": each for k, each in enumerate(best)}

    stated = [*lines(lesson, "Evaluate the"), *lines(lesson, "Solve the system")]
    assert {f"a{'₀₁₂'[k]}" for k in range(len(terms))} <= {written(next(flattened(line))[1]) for line in stated}
    for line in stated:
        sides = [*flattened(line)][written(line).startswith("m") :]  # A multiplier is defined by its line.
        for (_, first), (sign, second) in pairwise(sides):
            a, b = (sp.Matrix([expression(each, known)]).evalf(30) for each in (first, second))
            assert (a - b).norm() <= (ROUNDED if sign == "≈" else EXACT) * (1 + a.norm()), written(line)

    page = lesson.render()
    left_over = integral(w * (function - best.dot(basis)) ** 2)
    assert float(re.search(r"What is left is S_r ≈ ([\d.]+\d|\d)", page)[1]) == pytest.approx(left_over, rel=1e-5)
    assert shown in page and "Σ" not in page and "total" not in page


def test_a_solution_in_formulas_is_printed_once_and_with_no_decimal_before_it():
    lesson = lsqsym.explain("exp(x) = a + b*x", over="x=0:1")
    *working, a, b = map(written, [*lines(lesson, "Evaluate the"), *lines(lesson, "Solve the system")])
    assert not any("." in line for line in working)
    assert (a, b) == ("a = 4e − 10 ≈ 0.873127", "b = 18 − 6e ≈ 1.69031")


def test_a_formula_with_long_numbers_gives_way_to_decimals():
    assert "kept exact" not in lsqsym.explain("exp(x/1000000) = [poly(x, 3)]", over="x=0:1").render()


def test_the_coefficients_of_chebyshev_are_bessel_functions():
    lesson = lsqsym.explain("exp(x) = [chebyshev(x, 3)]", over="x=-1:1", weights=CHEBYSHEV)
    found = [expression(line.parts[-1][1], {}) for line in lines(lesson, "Solve the system")[-4:]]
    assert found == pytest.approx([(2 - (k == 0)) * mpmath.besseli(k, 1) for k in range(4)], rel=5e-6)


@pytest.mark.parametrize(
    ("over", "weight", "message"),
    [
        ("-1:1", "x", "negative at x"),
        ("-2:2", CHEBYSHEV, "not a real number"),
        ("0:1", "step(x - 2)", "zero all over"),
        ("0:1", "1/x", "does not settle"),
        ("0:inf", None, "does not settle"),
        ("0:1", "k*x", "k has no value"),
    ],
)
def test_refusals_name_the_cause(over, weight, message):
    with pytest.raises(LsqError, match=message):
        lsqsym.explain("x^2 = a + b*x", over=f"x={over}", weights=weight)


@needs_latex
def test_the_page_is_typeset(tmp_path):
    check_latex(lsqsym.explain("x^4 = a + b*x + c*x^2", over="x=-inf:inf", weights="exp(-x^2)"), tmp_path)
