import json
from fractions import Fraction

import pytest
import sympy as sp
from conftest import ROOT
from hypothesis import given
from hypothesis import strategies as st
from oracle import exact, reference

import lsqsym
from lsqsym import LsqError
from lsqsym.algebra import solve_exactly

TEXTBOOK = json.loads((ROOT / "tests/cases/textbook.json").read_text())


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "text", ["y = [poly(x, 2)]", "V = E - R*I", "log(y) = a*sin(t) + b*exp(t - 1000) + t^2", "n = i*w"]
)
def test_the_equations_are_the_derivatives_of_s_r(text, weighted):
    found = lsqsym.derive(text, weighted=weighted)

    def written_out(expression):
        return expression.subs(found.count, 2).doit()

    assert isinstance(found.s_r, sp.Sum)
    for name, derivative, equation in zip(found.model.coefficients, found.gradient, found.equations, strict=True):
        true = written_out(found.s_r).diff(sp.Symbol(name))
        assert sp.expand(true - written_out(derivative)) == 0
        assert sp.expand(true - 2 * written_out(equation.lhs - equation.rhs)) == 0


def test_each_distinct_sum_is_named_once():
    x, y = sp.symbols("x y")
    sums = lsqsym.derive("y = [poly(x, 3)]").summands
    assert sorted(sums.values(), key=str) == sorted([*(x**k for k in range(7)), *(x**k * y for k in range(4))], key=str)


@pytest.mark.parametrize("degree", range(6))
def test_the_closed_form_solves_the_system(degree):
    found = lsqsym.derive(f"y = [poly(x, {degree})]")
    xs, ys = range(8), [3, 1, 4, 1, 5, 9, 2, 6]
    totals = {
        name: sum(summand.subs({"x": a, "y": b}) for a, b in zip(xs, ys, strict=True))
        for name, summand in found.summands.items()
    }
    truth = reference([exact(xs) ** k for k in range(degree + 1)], ys)
    assert [value.xreplace(totals) for value in found.closed_form().values()] == truth.coefficients


def test_no_closed_form_past_six():
    with pytest.raises(LsqError, match="up to 6 coefficients"):
        lsqsym.derive("y = [poly(x, 6)]").closed_form()


@pytest.mark.parametrize(
    ("text", "relation"),
    [("y = [1, sin(x)^2, cos(x)^2]", "sin(x)^2 + cos(x)^2 = 1"), ("y = [1, x, x^2, (x - 1)^2]", "= 1/2")],
)
def test_identities_are_refused(text, relation):
    with pytest.raises(LsqError) as error:
        lsqsym.derive(text)
    assert relation in str(error.value)


def test_terms_that_only_look_dependent_on_a_sample_pass():
    assert lsqsym.derive("y = [1, max(x - 100, 0), max(x - 200, 0), exp(x), exp(1.0000000000001*x)]").matrix.rows == 5


@pytest.mark.parametrize("case", TEXTBOOK, ids=lambda case: case["name"])
def test_textbook(case):
    columns = {name: [*map(Fraction, column)] for name, column in case["data"].items()}
    found = solve_exactly(lsqsym.derive(case["model"]), columns)
    assert found.matrix == sp.Matrix(case["A"])
    assert (str(found.s_r), str(found.s_t)) == (case["S_r"], case["S_t"])
    if case["unique"]:
        assert lsqsym.fit(case["model"], case["data"], exact=True).to_dict()["exact"] == case["exact"]
    else:
        with pytest.raises(LsqError) as error:
            lsqsym.fit(case["model"], case["data"])
        assert case["relation"] in str(error.value)


@given(st.lists(st.tuples(*[st.fractions(-9, 9, max_denominator=7)] * 2, st.integers(1, 5)), min_size=3, max_size=8))
def test_the_exact_solve_agrees_with_plain_fractions(rows):
    xs, ys, weights = map(list, zip(*rows, strict=True))
    derivation = lsqsym.derive("y = a + b*x + c*x^2", weighted=True)
    found = solve_exactly(derivation, {"x": xs, "y": ys}, [*map(Fraction, weights)])
    truth = reference([1, xs, [x * x for x in xs]], ys, weights)
    assert bool(found.null_space) == (truth is None)
    if truth:
        assert (list(found.solution), found.s_r, found.s_t) == (truth.coefficients, truth.s_r, truth.s_t)


def test_a_rounded_constraint_is_not_called_exact():
    data = {"x": [0, 1, 2], "y": [3, 4, 6]}
    assert lsqsym.fit("y = a + b*x", data, subject_to="a = pi").coefficients["a"] == float(sp.pi)
    with pytest.raises(LsqError, match="pi is not a fraction"):
        lsqsym.fit("y = a + b*x", data, subject_to="a = pi", exact=True)
