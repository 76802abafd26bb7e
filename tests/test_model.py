import pickle

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import lsqsym
from lsqsym import LsqError, Model

x, y, t, x1, x2, R = sp.symbols("x y t x1 x2 R")


@pytest.mark.parametrize(
    ("text", "coefficients", "terms", "variables"),
    [
        ("y = a0 + a1*x + a2*x^2", "a0 a1 a2", [1, x, x**2], "x y"),
        ("y = c*x**2 + b*x + a", "c b a", [x**2, x, 1], "x y"),
        ("y = a₀ + a₁x₁ − a₂·x²", "a0 a1 a2", [1, x1, -(x**2)], "x1 x y"),
        ("y = a0 + a1 x1 + a2 x2", "a0 a1 a2", [1, x1, x2], "x1 x2 y"),
        ("V = E - R*I", "E R", [1, -sp.Symbol("I")], "I V"),
        ("N = lambda + beta*gamma", "lambda beta", [1, sp.Symbol("gamma")], "gamma N"),
        ("y = [1, x, ln(x)]", "a0 a1 a2", [1, x, sp.log(x)], "x y"),
        ("y = [poly(x1, x2, 2)]", "a0 a1 a2 a3 a4 a5", [1, x1, x2, x1**2, x1 * x2, x2**2], "x1 x2 y"),
        ("y = [poly(x, 1), poly(t, 1)]", "a0 a1 a2", [1, x, t], "x t y"),
        ("y = [harmonics(2πt, 1)]", "a0 a1", [sp.sin(2 * sp.pi * t), sp.cos(2 * sp.pi * t)], "t y"),
        ("y = [chebyshev(x, 2)]", "a0 a1 a2", [1, x, 2 * x**2 - 1], "x y"),
        ("y = [legendre(x, 2)]", "a0 a1 a2", [1, x, (3 * x**2 - 1) / 2], "x y"),
        ("1/T = A + B*log(R)^3", "A B", [1, sp.log(R) ** 3], "R T"),
        ("x^2 + y^2 = a + b*y + c*x", "a b c", [1, y, x], "y x"),
        ("y = a*0.1*x + b(x - 1)^2 + 1/2 c t", "a b c", [x / 10, (x - 1) ** 2, t / 2], "x t y"),
        ("y = (a + b*x)/2 + a*t", "a b", [t + sp.S.Half, x / 2], "x t y"),
        ("y = a*2^-x + b*-x^2", "a b", [2**-x, -(x**2)], "x y"),
        ("y = min + step*max(x, 1)", "min step", [1, sp.Max(x, 1)], "x y"),
    ],
)
def test_the_language(text, coefficients, terms, variables):
    model = Model(text)
    assert (model.coefficients, model.variables) == (tuple(coefficients.split()), tuple(variables.split()))
    assert list(model.terms) == terms
    assert Model(str(model), coefficients=model.coefficients).terms == model.terms
    assert pickle.loads(pickle.dumps(model)) == model


def test_a_term_without_a_coefficient_is_subtracted():
    assert Model("y = a + b*x + 9.81*x^2").response == y - sp.Rational(981, 100) * x**2


def test_constants_are_fixed_or_kept():
    text = "y = a*sin(w*t)"
    assert Model(text, constants={"w": "2*pi/12"}).terms == (sp.sin(sp.pi * t / 6),)
    assert Model(text, constants={"w": 0.1}).terms == (sp.sin(t / 10),)
    kept = Model(text, constants={"w": None})
    assert (kept.constants, kept.variables) == (("w",), ("t", "y"))


def test_from_basis():
    positive = sp.Symbol("x", positive=True)
    model = Model.from_basis([1, 0.5 * positive, sp.log(positive)])
    assert (model.terms, model.variables) == ((1, positive / 2, sp.log(positive)), ("x", "y"))
    for term in sp.gamma(x), "x", sp.I * x:
        with pytest.raises(LsqError):
            Model.from_basis([term])


@pytest.mark.parametrize(
    ("text", "headers", "coefficients"),
    [
        ("y = a + x*b", ["x", "y"], ("a", "b")),
        ("y = a + x*b", ["X", " Y"], ("a", "b")),
        ("y = a*x + b", ["x", "y", "B"], ("a", "b")),
        ("y = a + b*x + 2*z", ["x", "y", "z"], ("a", "b")),
        ("y = a + x*b + c*x^2", ["x", "y"], ("a", "b", "c")),
    ],
)
def test_the_data_decides_roles(text, headers, coefficients):
    assert Model(text).for_headers(headers).coefficients == coefficients


@pytest.mark.parametrize(
    ("text", "headers", "message"),
    [
        ("y = a + b*x", ["x", "y", "a"], "--coefficients a,b or --coefficients b"),
        ("y = a + b*tmp", ["temp", "y"], "no column tmp. Did you mean temp?"),
        ("y = a + b*log(w)", ["t", "y"], "no column w"),
        ("T = a + b*t", ["T"], "no column t"),
        ("yy = a + b*x", ["x", "y"], "no column yy. Did you mean y?"),
    ],
)
def test_roles_that_cannot_be_read(text, headers, message):
    with pytest.raises(LsqError) as error:
        Model(text, headers=headers)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y = a + *x", "character 9:\n    y = a + *x\n            ^"),
        ("y = a + (b*x", "closing ')'"),
        ("a + b*x", "is an equation"),
        ("y = a + b*sinn(x)", "Did you mean sin?"),
        ("y(x + 1) = a + b*x", "Write: y*(x + 1) = a + b*x"),
        ("y = a*sin x/2", "sin(x)"),
        ("y = a*sin^-1(x)", "sin(x)^2"),
        ("y = a*t/2π", "under the division"),
        ("y = poly(x, 3)", "y = [poly(x, 3)]"),
        ("y = a*where(x, 1, 0)", "where(x > 0, x, 0)"),
        ("y = a/0", "divides by zero"),
        ("y = a*sqrt(-1)", "not a real"),
        ("y = a*9^9^9", "at most 100"),
        ("y = a*(x^100)^100", "at most 100"),
        ("y = a*exp(1e9*log(9))", "at most 100"),
        ("y = a*exp(exp(exp(99)))", "outside the range"),
        ("y = a*(1e200*(x + 1e200))", "outside the range"),
        ("y = a*1e999999999", "too many digits"),
        ("y = " + "(" * 51 + "a" + ")" * 51, "50 levels"),
        ("y = a*" + "x^" * 3000 + "x", "50 levels"),
        ("y = a" + " " * 10_000, "limit is 10,000"),
        ("y = [poly(x, t, 100)]", "200 coefficients"),
        ("y = " + "+".join(f"a{k}*x{k}" for k in range(201)), "201 coefficients"),
        ("y = __import__('os').system('true')", "Unexpected"),
        ("1 = a*x + b", "left side has no variable"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(LsqError) as error:
        Model(text)
    assert message in str(error.value)


def test_a_declared_coefficient_that_is_not_linear_is_searched():
    model = Model("y = A*x + exp(k*x)", coefficients=["A", "k"])
    assert (model.coefficients, model.searched) == (("A",), ("k",))


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        (["a + b = 1", "2a + 2b = 3"], "contradicts a + b = 1"),
        (["a*b = 1"], "not linear"),
        (["a + x = 1"], "x is not a coefficient"),
        (["a != 1"], "is not one such as"),
        (["a = 1", "b = 1", "c = a"], "fix every coefficient"),
    ],
)
def test_bad_constraints(constraints, message):
    with pytest.raises(LsqError) as error:
        Model("y = a + b*x + c*x^2").restricted(constraints)
    assert message in str(error.value)


WORDS = "a b x y 0 1 2 .5 1e9 99 pi + - * / ^ ² ( ) ) , [ ] = < > ` sin( exp( log( sqrt( abs( max( where( step( poly("


@settings(max_examples=400)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=12).map(" ".join) | st.text(max_size=12))
def test_any_text_gives_a_derivation_or_a_refusal(tail):
    try:
        derivation = lsqsym.derive(f"y = c*{tail}")
    except LsqError as error:
        assert str(error)
    else:
        assert derivation.matrix.is_symmetric()
