"""Text is read as its writer meant it, or refused with the text to paste."""

import json
import re

import numpy as np
import pytest
import sympy as sp
from conftest import ROOT
from hypothesis import given
from hypothesis import strategies as st

import lsqsym
from lsqsym import LsqError, Model

CASES = json.loads((ROOT / "tests/cases/typed.json").read_text("utf-8"))
# What the cases say in words: the model as it is printed, its coefficients and its parameters.
IN_WORDS = {
    "y = a*x^4 + b*x^3 + c*x^2 + d*x + e": (None, "a b c d e", ""),
    "y = offset + slope*t": (None, "offset slope", ""),
    "x = x0 + vx*t": (None, "x0 vx", ""),
    "y = a + b*bx": (None, "a b", ""),
    "f(x) = a*x + b": ("y = a*x + b", "a b", ""),
    "y=a*e^{b*x}": ("y = a*exp(b*x)", "a", "b"),
    "y = ae^(bx)": ("y = a*exp(b*x)", "a", "b"),
    "y = a*exp(b*x)": (None, "a", "b"),
    "y = a*x^b": (None, "a", "b"),
    "y = a*x/(b + x)": (None, "a", "b"),
    "y = a + b sin(ω t) + c cos(ω t)": ("y = a + b*sin(t*ω) + c*cos(t*ω)", "a b c", "ω"),
    "1/T = A + B*log(R) + C*log(R)^3": (None, "A B C", ""),
    "z = a + b*exp(x*y)": (None, "a b", ""),
    "y = 1/(1 + exp(-b*(x - a)))": (None, "", "b a"),
    "Leaf.Length = a + b*Leaf.Width": ("`Leaf.Length` = a + b*`Leaf.Width`", "a b", ""),
    "1 = a*x^2 + b*y^2 + c*z^2": (None, "a b c", ""),
}
MENDS = {
    "y = b*x + ofset": "Did you mean offset?",
    "y = x + z": "y = a + b*x + c*z",
    "y ~ x + I(x^2)": "y = [1, x, x^2]",
    "y = ax2 + bx + c": "a*x^2",
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["text"])
def test_the_cases(case):
    text, columns = case["text"], case.get("columns")
    if "refused" in case:
        with pytest.raises(LsqError, match=re.escape(MENDS[text])):
            Model(text, headers=columns)
    elif text in IN_WORDS:
        model, (printed, coefficients, searched) = Model(text, headers=columns), IN_WORDS[text]
        assert str(model) == (printed or text)
        assert (model.coefficients, model.searched) == (tuple(coefficients.split()), tuple(searched.split()))
    else:
        assert (str(model := Model(text, headers=columns)), model.searched) == (case["means"], ())


@pytest.mark.parametrize(
    ("text", "columns", "meant"),
    [
        (r"$y = \beta_0 + \beta_1x_{i1} + \beta_2 x_{i2} + \varepsilon_i$", None, "y = β_0 + β_1*x_1 + β_2*x_2"),
        (r"\hat{y}_i = \beta_1x_{i1} + \beta_2x_{i2}", "x1 x2 y", "y = β_1*x1 + β_2*x2"),
        (r"y = A\,\mathrm{e}^{-kt} + C", None, "y = A*exp(-k*t) + C"),
        (r"s = ut + \frac{1}{2}at^2", None, "s = u*t + a*t^2/2"),
        (r"y = \frac{a}{1 + \frac{b}{x}}", None, "y = a/(b/x + 1)"),
        (r"y = a \sin\left(\omega t\right) + b \cos \omega t", None, "y = a*sin(t*ω) + b*cos(t*ω)"),
        (r"y = a\ln x + b\sqrt{x} z + c\log_{10} x", None, "y = a*log(x) + b*sqrt(x)*z + c*log10(x)"),
        ("y = ab^x", "x y", "y = a*b^x"),
        ("y = mx", "X Y", "y = m*x"),
        ("s = ut + ½at².", "t s", "s = u*t + a*t^2/2"),
        ("y = a + b*log10x", None, "y = a + b*log10(x)"),
        ("T = Ts + A*exp(-k*t)", "t T s", "T = Ts + A*exp(-k*t)"),
        ("u = fx*X/Z + cx", None, "u = fx*X/Z + cx"),
        ("F = kx x + ky y", None, "F = kx*x + ky*y"),
        ("y = mu + b*u", "u y", "y = mu + b*u"),
        ("y = a*x^2 + bx + c", None, "y = a*x^2 + b*x + c"),
        ("y = a*exp(b*x) + cx", None, "y = a*exp(b*x) + c*x"),
        ("Yi = β0 + β1Xi + εi", None, "Y = β0 + β1*X"),
        (r"\ln y = b0 + b1educ + u", "y educ", "log(y) = b0 + b1*educ"),
        ("y = a sin 2x + c cos bx", None, "y = a*sin(2*x) + c*cos(b*x)"),
        (r"\sigma = a + b \Delta T", "sigma ΔT", "sigma = a + b*ΔT"),
        ("ax + by = 1", None, "1 = a*x + b*y"),
        ("y = axe^-bx", None, "y = a*x*exp(-b*x)"),
        ("y = asinx + bcosx", None, "y = a*sin(x) + b*cos(x)"),
        ("y = a + b*cost", None, "y = a + b*cost"),
        ("y = ax*cos(t) + ay*sin(t)", None, "y = ax*cos(t) + ay*sin(t)"),
        ("v = k_i*c", None, "v = k_i*c"),
        ("x^2 + y^2 = ax + by + c", "x y", "x^2 + y^2 = a*x + b*y + c"),
        ("Y = A + BX", "x y", "Y = A + B*X"),
        ("y = a + b*x_i + c*e", "x_i e y", "y = a + b*x_i + c*e"),
        ("y = a + bx + cx² + dx³ + e", None, "y = a + b*x + c*x^2 + d*x^3"),
    ],
)
def test_more_shorthand(text, columns, meant):
    assert str(Model(text, headers=columns and columns.split())) == meant


@pytest.mark.parametrize(
    ("text", "mend"),
    [
        ("y = a e^2x", "y = a exp(2x)"),
        ("y = a e^-t/2", "y = a exp(-t/2)"),
        ("F = ma", "Write m*a"),
        ("y = asin(bx) + c", "a*sin"),
        ("y ~ a*exp(b*x)", "Write: y = a*exp(b*x)"),
        ("V = E - RI", "write R*I"),
        ("y = a*sin(x) + bcos(x)", "b*cos"),
        ("y ~ x*z + log(`a w`) - 1", "y = [x, z, x*z, log(`a w`)]"),
        ("0 = a*x + b*y", "1 = a*x + b*y"),
    ],
)
def test_what_is_unclear_is_refused_with_its_mend(text, mend):
    with pytest.raises(LsqError, match=re.escape(mend)):
        Model(text)


def test_unclear_roles_are_asked_for():
    with pytest.raises(LsqError, match=r"Write Vmax\*S"):
        Model("v = VmaxS/(Km + S)", headers=["S", "v"])
    with pytest.raises(LsqError, match="a parameter, or the column K"):
        Model("y = A*exp(-k*t)", headers=["t", "y", "K"])
    for text in "v = Vmax*S/(Km + S)", "W = a*L^b":
        with pytest.raises(LsqError, match="--variables"):
            lsqsym.generate(text)


def test_declared_names_keep_their_old_reading():
    assert Model("y = mx", coefficients=["mx"], headers=["x", "y"]).terms == (1,)
    assert Model("y = a*x + e", coefficients=["a", "e"]).coefficients == ("a", "e")
    assert Model("y = a*exp(b*x)", variables="b,x,y").variables == ("b", "x", "y")
    assert Model("v = V*S/(K + S)", variables="S").searched == Model("v(S) = V*S/(K + S)").searched == ("K",)
    assert Model("y = a*exp(b*x)").for_headers(["b", "x", "y"]).searched == ()


def test_the_roles_line_says_how_the_text_was_read():
    assert Model("y = mx + e").roles == "Coefficients: m. Variables: x, y. Reading: mx is m*x; e is the residual."


TERMS = "x x^2 1/x log(R) log(R)^3 sqrt(x) abs(x) sin(2*pi*t) cos(t)^2 exp(-x) x*z I u^2 x1 x1*x2 log10(x) x^1.5 R*I"


@given(
    st.lists(st.sampled_from(["1", *TERMS.split()]), min_size=1, max_size=5, unique=True),
    st.sampled_from(["a b c d f", "a0 a1 a2 a3 a4", "β0 β1 β2 β3 β4"]),
    st.sampled_from(["y", "log(y)", "1/T"]),
    st.sampled_from(["text", "markdown"]),
)
def test_what_a_lesson_prints_can_be_pasted_back(terms, names, left, format):
    model = Model(f"{left} = " + " + ".join(map("{}*{}".format, names.split(), terms)))
    lesson = lsqsym.explain(model).render(format)
    printed = re.search(r"Variables: .*?\n\n(.*?)\n\nThe residual", lesson, re.DOTALL)[1]
    again = Model(re.sub(r"```(math)?|\\(begin|end)\{aligned\}|&|\\\\", " ", printed))
    plain = {sp.Symbol(name): sp.Symbol(name.replace("_", "")) for name in (*again.coefficients, *again.variables)}
    assert (again.left, again.right.xreplace(plain), again.searched) == (model.left, model.right, ())


def test_points(command):
    for points in "(1, 9), (2, 7), (3, 4)", [(1, 9), (2, 7), (3, 4)], np.array([[1, 9], [2, 7], [3, 4]]):
        assert lsqsym.fit("y = mx + c", points).coefficients == pytest.approx({"m": -2.5, "c": 35 / 3})
    assert lsqsym.fit("y = mx", [(4, 2, 1), (9, 3, 0)], variables="y,x", weights="w").coefficients == {"m": 2}
    assert lsqsym.fit("y = mx", "(1,5; 3) (2; 4)").coefficients == {"m": 2}
    assert json.loads(command("fit", "y = mx", "(1,0.1), (2,0.2)", "--exact", "--json").stdout)["exact"] == {
        "m": "1/10"
    }
    assert "35/3" in command("derive", "y = mx + c", "(1,9), (2,7), (3,4)").stdout
    assert lsqsym.compare("(1,9), (2,7), (3,4), (4,3)", "y = mx", "y = mx + c").best["aic"] == 2
    with pytest.raises(LsqError, match=r"Point 2 has 3 values, but the model takes 2: \(x, y\)"):
        lsqsym.fit("y = mx", "(1,2), (3,4,5)")


@pytest.mark.parametrize("target", ["numpy", "numba"])
def test_a_constant_left_side(target):
    x, y = np.cos(np.arange(9)) / 2, np.sin(np.arange(9)) / 3
    found = lsqsym.fit("1 = a*x^2 + b*y^2", {"x": x, "y": y}, engine=target)
    assert (found.coefficients, found.r2) == (pytest.approx({"a": 4, "b": 9}), None)
    assert found.residuals == pytest.approx(np.zeros(9), abs=1e-14)


def test_no_lesson_or_code_takes_a_parameter_for_data():
    assert "bᵢ" not in lsqsym.explain("y = a*exp(b*x)").render()
    assert lsqsym.load("y = a*exp(b*x)").fit([0, 1, 2], [3, 6, 12]).coefficients == pytest.approx([3, np.log(2)])
    with pytest.raises(LsqError, match="--const b"):
        lsqsym.generate("y = a*exp(b*x)", "c")
    with pytest.raises(LsqError, match="a search for b"):
        lsqsym.Accumulator("y = a*exp(b*x)").update({"x": [1], "y": [2]})
