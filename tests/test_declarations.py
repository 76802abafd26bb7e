"""A declared name means the model's own, however it is spelled, or is refused."""

import inspect

import pytest

import lsqsym
from lsqsym import LsqError, Model

# As the model has it, as it is declared, and the name itself.
SPELLINGS = [
    ("`x²`", "x²", "x²"),
    ("`x²`", "`x²`", "x²"),
    ("`x₁`", "x₁", "x₁"),
    ("`x₁`", "`x₁`", "x₁"),
    ("`u−v`", "u−v", "u−v"),
    ("`u~v`", "u~v", "u~v"),
    ("x₁", "x₁", "x1"),
    ("x1", "x₁", "x1"),
    ("x_{1}", "x_{1}", "x_1"),
    (r"\omega", r"\omega", "ω"),
    ("xᵢ", "xᵢ", "x_i"),
]


@pytest.mark.parametrize(("written", "declared", "name"), SPELLINGS)
def test_a_variable_is_one_argument(written, declared, name):
    source = lsqsym.generate(f"y = a + b*{written}", variables=f"y,{declared}", check=False)
    exec(source, namespace := {})
    parameters = inspect.signature(namespace["fit"]).parameters.values()
    assert len([each for each in parameters if each.default is each.empty]) == 2
    assert namespace["fit"]([1, 3, 5], [0, 1, 2]).coefficients == pytest.approx([1, 2])
    points = lsqsym.fit(f"y = a + b*{written}", [(1, 0), (3, 1), (5, 2)], variables=f"y,{declared}")
    assert (points.model.inputs, points.predict(3)) == ((name,), pytest.approx(7))


@pytest.mark.parametrize(("written", "declared", "name"), SPELLINGS)
def test_coefficients_and_constants(written, declared, name):
    text = f"y = a + {written}*t"
    assert Model(text, coefficients=["a", declared]).coefficients == ("a", name)
    assert Model(text, constants={declared: None}).constants == (name,)
    assert str(Model(text, constants={declared: 2}).offset) == "2*t"


def test_a_basis_takes_names_in_backticks():
    assert Model("y = [1, x]", coefficients="`at rest`,b").coefficients == ("at rest", "b")


def test_a_basis_coefficient_cannot_respell_a_variable():
    with pytest.raises(LsqError, match="distinct, new names"):
        Model("y = [1, x₁]", coefficients="a,x₁")


def test_rival_models_share_a_respelled_constant():
    data = {"x": [0, 1, 2, 3], "y": [1, 3, 5, 7.5]}
    fits = lsqsym.compare(data, "y = a + k₁*x", "y = a + b*x", constants={"k₁": 2}).fits
    assert [fit.model.coefficients for fit in fits] == [("a",), ("a", "b")]


@pytest.mark.parametrize("text", ["y = a + b*x²", "y = a + b*x2 + c*x²"])
@pytest.mark.parametrize("declared", [{"variables": "x²,y"}, {"coefficients": "a,x²"}, {"constants": {"x²": 1}}])
def test_a_power_is_no_name(text, declared):
    with pytest.raises(LsqError, match=r"reads x² as x\^2. If it is one name, write `x²`"):
        Model(text, **declared)


def test_one_constant_in_two_spellings_is_refused():
    with pytest.raises(LsqError, match="k1 is given twice"):
        Model("y = a + k₁*x", constants={"k1": 1, "k₁": 2})
