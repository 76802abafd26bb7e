"""Constraints and ridge, from the derivation to the exact fit, against a minimum found without multipliers."""

import re
from fractions import Fraction

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import lsqsym
from lsqsym.algebra import solve_exactly

X, Y, W = [0, 1, 2, 3, 5, 6], [2, 7, 13, 27, 40, 61], [1, 2, 1, 3, 1, 2]
MODEL = "y = a0 + a1*x + a2*x^2"
A0, A1, A2 = A = sp.symbols("a:3")
# Each set of constraints, and the same thing as a substitution.
CONSTRAINTS = {
    (): {},
    ("a1 + a2 = 1",): {A1: 1 - A2},
    ("a0 = 2.5", "3*a1 = a2 - 1"): {A0: sp.Rational(5, 2), A2: 3 * A1 + 1},
}


def minimum(substitution, ridge, xs=X, ys=Y, ws=W):
    s_r = sum(w * (y - A0 - A1 * x - A2 * x**2) ** 2 for x, y, w in zip(xs, ys, ws, strict=True))
    objective = (s_r + sp.Rational(ridge) * (A1**2 + A2**2)).subs(substitution)
    free = [a for a in A if a not in substitution]
    found = sp.solve([objective.diff(a) for a in free], free)
    best = [a.subs(substitution).subs(found) for a in A]
    return best, s_r.subs(dict(zip(A, best, strict=True)))


def fractions(**columns):
    return {name: [*map(Fraction, values)] for name, values in columns.items()}


@pytest.mark.parametrize("ridge", [None, "0", "0.1"])
@pytest.mark.parametrize("texts", CONSTRAINTS)
def test_the_exact_fit_and_the_closed_form_are_the_restricted_minimum(texts, ridge):
    best, s_r = minimum(CONSTRAINTS[texts], ridge or 0)
    options = {"subject_to": texts, "ridge": ridge and float(ridge)}
    result = lsqsym.fit(MODEL, {"x": X, "y": Y, "w": W}, weights="w", exact=True, **options)
    assert [*result.exact.values()] == best and result.s_r == float(s_r)

    d = lsqsym.derive(result.model, weighted=True)
    fit = solve_exactly(d, fractions(x=X, y=Y), [*map(Fraction, W)], Fraction(ridge or 0))
    assert [*fit.solution] == best and fit.s_r == s_r
    values = fit.totals | dict.fromkeys(d.ridge.free_symbols, sp.Rational(ridge or 0))
    assert [each.xreplace(values) for each in d.closed_form().values()] == best


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.lists(st.tuples(*[st.integers(-9, 9)] * 2), min_size=1, max_size=4), st.sampled_from([*CONSTRAINTS]))
def test_a_ridge_settles_any_data(points, texts):
    xs, ys = zip(*points, strict=True)
    d = lsqsym.derive(lsqsym.Model(MODEL).restricted(texts, ridge=True))
    fit = solve_exactly(d, fractions(x=xs, y=ys), ridge=Fraction(3))
    assert ([*fit.solution], fit.s_r) == minimum(CONSTRAINTS[texts], 3, xs, ys, [1] * len(xs))


def test_the_gradient_and_the_equations_are_those_of_the_objective():
    d = lsqsym.derive(lsqsym.Model(MODEL).restricted("a1 + a2 = 1", ridge=True))
    for unknown, slope, equation in zip(d.unknowns, d.gradient, d.equations, strict=True):
        forms = d.objective.diff(unknown), slope, 2 * (equation.lhs - equation.rhs)
        assert len({sp.expand(each.subs(d.count, 2).doit()) for each in forms}) == 1


@pytest.mark.parametrize(("texts", "free"), [((), 1), (["a3 = 1"], 1), (["a2 = 0"], 0)])
def test_rounded_dependence_among_the_earlier_terms(texts, free):
    columns = fractions(u=[1, 2, 3, 5, 7], v=[1, 4, 9, 25, 49], y=[1, 3, 2, 5, 4])
    whole = lsqsym.Model("y = [1, log(u), log(v), u]").restricted(texts)
    fit = solve_exactly(lsqsym.derive(whole), columns)
    without = lsqsym.fit("y = a0 + a1*log(u) + a3*u", columns, subject_to=texts if free else None)
    a0, a1, a3 = without.coefficients.values()
    assert [*map(float, fit.solution)] == pytest.approx([a0, a1, 0, a3])
    assert [[*map(float, each)] for each in fit.null_space] == [pytest.approx([0, -2, 1, 0])] * free


@pytest.mark.parametrize("texts", CONSTRAINTS)
def test_the_lesson_prints_the_restricted_minimum(texts):
    best, s_r = minimum(CONSTRAINTS[texts], "0.1")
    text = lsqsym.explain(
        MODEL, {"x": X, "y": Y, "w": W}, weights="w", subject_to=texts, ridge=0.1, route="all"
    ).render()
    ends = re.findall(r"[=≈] (−?[\d.]+)\n", text.partition("Solve the system")[2])
    printed = [float(each.replace("−", "-")) for each in ends]
    assert all(pytest.approx(float(value), rel=5e-6) in printed for value in (*best, s_r))
    assert "λ = 0.1" in text and "does not hold" in text


@pytest.mark.parametrize(
    ("options", "singular"),
    [({"subject_to": "a = 0"}, False), ({"ridge": 1}, False), ({"subject_to": "b - c = 1"}, True)],
)
def test_singular_data_is_explained_only_where_it_stays_singular(options, singular):
    data = {"u": [1, 2, 4], "v": [4, 3, 1], "y": [1, 5, 2]}
    assert ("u + v = 5" in lsqsym.explain("y = a + b*u + c*v", data, **options).render()) == singular
