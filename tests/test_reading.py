"""A subscript, a bracket, a bar or a hat has one stated meaning, or is refused with text that works."""

import ast
import json
import pickle
import re
import warnings
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from conftest import ROOT
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.optimize import curve_fit

import lsqsym
from lsqsym import LsqError, Model, ReadingWarning
from lsqsym.model import roles, shorthand

QUESTIONS = json.loads((ROOT / "tests/cases/questions.json").read_text("utf-8"))
MANUAL = (ROOT / "docs/models.md").read_text("utf-8")
pytestmark = pytest.mark.filterwarnings("ignore::lsqsym.ReadingWarning")


def table(names, rows=24):
    """Positive columns with no relation. g, i and plot are categories, and t counts the rows."""
    rng = np.random.default_rng(1)
    special = {"t": np.arange(1.0, rows + 1)} | dict.fromkeys(("g", "i", "plot"), np.repeat(["p", "q"], rows // 2))
    return {name: special.get(name, rng.uniform(1, 2, rows)) for name in names}


@pytest.mark.parametrize("rule", shorthand.RULES, ids=lambda rule: rule.name)
def test_each_rule_of_shorthand_does_what_the_manual_says(rule):
    headers = {"Column": ["sigma", "x1"], "Output": ["x", "y"]}.get(rule.name)
    assert str(Model(rule.written, headers=headers)) == rule.read
    assert str(Model(rule.read, headers=headers, variables="S" if "S" in rule.read else None)) == rule.read
    assert f"| {rule.name} | `{rule.written}` | `{rule.read}` | {rule.meaning} |" in MANUAL


@pytest.mark.parametrize("rules", [roles.DECLARED, roles.WITH_VARIABLES, roles.WITH_DATA, roles.WITHOUT_DATA])
def test_the_manual_prints_the_rules_for_roles_in_order(rules):
    assert "\n".join(f"| {rule.name} | {rule.role.value} | {rule.meaning} |" for rule in rules) in MANUAL


@pytest.mark.parametrize("case", [each for each in QUESTIONS["reading"] if "values" in each and "text" in each])
def test_questions_with_values(case):
    fit = lsqsym.fit(case["text"], case.get("points") or case["data"], exact=True)
    assert fit.exact == {name: Fraction(value) for name, value in case["values"].items()}
    assert fit.n == case.get("n", 5)


@pytest.mark.parametrize(
    ("text", "columns", "meant", "unknowns"),
    [
        (r"Y_t = \alpha + \beta X_t + u_t", None, "Y = α + β*X", "α β"),
        (r"y_t = \beta_1y_{t-1} + \beta_2 y_{t - 2} + e_t", None, "y = β_1*lag(y, 1) + β_2*lag(y, 2)", "β_1 β_2"),
        (r"y_t = \phi y_{t-1} + e_t", "y_t", "y_t = φ*lag(y_t, 1)", "φ"),
        ("yₜ = a + φyₜ₋₁ + εₜ", None, "y = a + φ*lag(y, 1)", "a φ"),
        ("y[t] = a*y[t-1] + b*u[t]", None, "y = a*lag(y, 1) + b*u", "a b"),
        ("y(k) = a*y(k-1) + b*u(k-2)", "u y", "y = a*lag(y, 1) + b*lag(u, 2)", "a b"),
        ("x_{n+1} = a + r*x_n", None, "x = a + r*lag(x, 1)", "a r"),
        ("Yt = a + bXt + ut", None, "Y = a + b*X", "a b"),
        ("C_t = a + bY_t + u_t", None, "C = a + b*Y", "a b"),
        ("Y_t = C_t*b", "C Y", "Y = b*C", "b"),
        ("y_i = x_i*b", None, "y = b*x", "b"),
        ("y_t = a + k_t*x", None, "y = a + k_t*x", "a k_t"),
        ("F_k = mu_k*N", None, "F_k = mu_k*N", "mu_k"),
        ("x_f = x_i + v*t", "t x_f", "x_f = x_i + v*t", "x_i v"),
        ("I_d = k*(V_g - V_t)^2", "V V_g I_d", "I_d = k*(V_g - V_t)^2", "k V_t"),
        ("y_t = b*x_t + e_t", "x y E", "y = b*x", "b"),
        ("y_{t+1} = a + b*x_t", "x_t y", "y = a + b*lag(x_t, 1)", "a b"),
        ("y_{t+1} = a + b*y_t", "y_t", "y_t = a + b*lag(y_t, 1)", "a b"),
        (r"\pi_t = a + b\pi_{t-1}", None, "`π` = a + b*lag(`π`, 1)", "a b"),
        ("y = [f(x), g(x)]", None, "y = a0*f(x) + a1*g(x)", "a0 a1"),
        ("A = l1; B = l2; A + B = l3", None, "l1 = A; l2 = B; l3 = A + B", "A B"),
        ("u = a + cos(t)*x; v = b + sin(t)*y", "x y u v", "u = a + x*cos(t); v = b + y*sin(t)", "a b t"),
        ("y = a + b*x_t + e_t", "x y", "y = a + b*x", "a b"),
        ("y_ij = alpha_i + beta*x_ij + e_ij", "i x y", "y = alpha[i] + beta*x", "alpha beta"),
        (r"y_{ij} = \mu + \alpha_i + \beta_j + \epsilon_{ij}", None, "y = μ + α[i] + β[j]", "μ α β"),
        ("v_t = v_0 + a*t", None, "v_t = v_0 + a*t", "v_0 a"),
        ("T_in = a + b*V_in", None, "T_in = a + b*V_in", "a b"),
        ("v_t = k_t*x", "x v_t", "v_t = k_t*x", "k_t"),
        ("y = A*exp(-(x - x_i)^2)", None, "y = A*exp(-(x - x_i)^2)", "A x_i"),
        ("y = a*P0(x) + b*P1(x)", None, "y = a*P0(x) + b*P1(x)", "a b"),
        (r"y = a f\left(x\right)^2 + b \phi_1(x, z)", None, "y = a*f(x)^2 + b*φ_1(x, z)", "a b"),
        ("y = a*x(1 - x)", None, "y = a*x*(1 - x)", "a"),
        ("y = a + b*(x - xbar)", None, "y = a + b*(x - mean(x))", "a b"),
        ("y = a + b*(x - xbar)", "x xbar y", "y = a + b*(x - xbar)", "a b"),
        (r"y_i = a + b(x_i - \bar{x}) + e_i", None, "y = a + b*(x - mean(x))", "a b"),
        (r"y = a + b(\ln x - \overline{\ln x})", None, "y = a + b*(log(x) - mean(log(x)))", "a b"),
        ("E = a*hbar", None, "E = a*hbar", "a"),
        (r"\hat{y} = \hat\beta_0 + \hat{\beta}_1 x", None, "y = β_0 + β_1*x", "β_0 β_1"),
        ("y - y0 = m*(x - x0)", None, "y - y0 = m*(x - x0)", "m"),
        ("y - y0 = A*exp(-k*t)", "t y", "y = A*exp(-k*t) + y0", "A y0 k"),
        ("pv^γ = k", "p v", "p = k*v^(-γ)", "k γ"),
        ("log(y - c) = a + b*x", "x y", "y = c + exp(a + b*x)", "c a b"),
        ("a + b*x = y", None, "y = a + b*x", "a b"),
        ("y = X*beta + e", "X y", "y = beta*X", "beta"),
        ("y = Ax", None, "y = A*x", "A"),
        ("e^x = a + b*x", None, "exp(x) = a + b*x", "a b"),
        ("y = ifelse(x < k, a + b*x, a + b*k)", None, "y = a + b*where(k > x, x, k)", "a b k"),
        ("y = (x < k)*(a + b*x) + (x >= k)*(a + b*k)", None, "y = a + b*where(k <= x, k, x)", "a b k"),
        ("y = a*Math.sin(b*t) + c*Math.PI*np.e*t", None, "y = a*sin(b*t) + c*exp(1)*pi*t", "a c b"),
        ("y = a +\n  b*x;", None, "y = a + b*x", "a b"),
        ("u = a + px +\n qy\nv = b - qx + py", None, "u = a + p*x + q*y; v = b - q*x + p*y", "a p q b"),
        (r"\begin{aligned} u &= a + b x \\ v &= c + b y \end{aligned}", None, "u = a + b*x; v = c + b*y", "a b c"),
        ("X = a*x + b*y + e; Y = c*x + d*y + f", None, "X = a*x + b*y + e; Y = c*x + d*y + f", "a b e c d f"),
        ("u = x + a; v = y + b", None, "u = a + x; v = b + y", "a b"),
        ("u = [1, x]; v = [1, y]", None, "u = a0 + a1*x; v = b0 + b1*y", "a0 a1 b0 b1"),
        ("AB = 5, BC = 3, AB + BC = 8.1", None, "AB = 5; BC = 3; AB + BC = 8.1", "AB BC"),
        ("x + 2y = 3; 3x + y = 5", None, "x + 2*y = 3; 3*x + y = 5", "x y"),
        ("b1 = x + y; b2 = x - y; b3 = x", None, "b1 = x + y; b2 = x - y; b3 = x", "x y"),
        ("Y1 = θ + e1; Y2 = 2θ + e2", None, "Y1 = θ; Y2 = 2*θ", "θ"),
        ("R^2 = (E - a)^2 + (b - N)^2", "E N", "(E - a)^2 + (N - b)^2 = R^2", "R a b"),
        ("sqrt((x - h)^2 + y^2) = 5", None, "(x - h)^2 + y^2 = 25", "h"),
    ],
)
def test_readings(text, columns, meant, unknowns):
    model = Model(text, headers=columns and columns.split())
    assert str(model) == meant
    assert [*model.coefficients, *model.searched] == unknowns.split()
    assert pickle.loads(pickle.dumps(model)) == model


def test_a_column_is_no_coefficient_where_that_cannot_be_fitted():
    text = "c = D*ka/(V*(ka-ke))*(exp(-ke*t) - exp(-ka*t))"
    assert {*Model(text, headers=["t", "c", "D"]).searched} == {"V", "ka", "ke"}
    with pytest.raises(LsqError, match="--coefficients D or --variables D,t,c"):
        Model("c = D*exp(-k*t)", headers=["t", "c", "D"])


def test_an_isolated_variable_is_what_is_fitted():
    data = {"V": [1, 2, 4, 8], "P": [8, 3, 1.1, 0.4]}
    (size, power), _ = curve_fit(lambda v, c, k: c * v**-k, data["V"], data["P"], [8, 1.4], xtol=1e-14, ftol=1e-14)
    fit = lsqsym.fit("P*V^k = C", data)
    assert fit.coefficients == pytest.approx({"C": size, "k": power}, rel=1e-6)
    assert "solved for P, as P = C/V^k" in " ".join(fit.summary().split())
    by_points = lsqsym.fit("pv^γ = k", "(1,8),(2,3),(4,1.1),(8,0.4)", variables="v,p")
    assert by_points.coefficients == pytest.approx({"k": size, "γ": power}, rel=1e-6)


@given(st.lists(st.sampled_from(["{} + 2", "3*({})", "x/({})", "log({})", "exp({})", "({})^3", "2^({})"]), max_size=3))
def test_isolation_keeps_the_equation_true(steps):
    left = "log(y - d)"
    for step in steps:
        left = step.format(left)
    model = Model(f"{left} = p*sin(x)", headers=["x", "y"])
    point = dict(zip(sp.symbols("x y d"), [sp.Rational(6, 5), 4, sp.Rational(1, 10)], strict=True))
    value = lsqsym.model.parse_formula(f"({left})/sin(x)").xreplace(point).evalf(30)
    assume(value.is_positive and value < 1e6)
    assert abs((model.right - model.left).xreplace(point | {sp.Symbol("p"): value}).evalf(30)) < 1e-15


@pytest.mark.parametrize(
    ("text", "columns", "cause"),
    [
        ("y_t = a*y_{t+1}", None, "later row"),
        ("y = a*x_{i+j}", None, "A subscript is"),
        ("y_t = a*y_{t-1} + b*e_{t-1} + e_t", None, "earlier residual"),
        (r"y_ij = a_i + b*(x_ij - \bar{x}_i)", None, "mean within a group"),
        ("y = a + b*(x - mean(z))", None, "z is not one"),
        ("y = a*lag(log(y), 1)", None, "log(lag(y, 2, firm))"),
        ("logit(p) = a + b*x", "p x", "logit is not a function"),
        ("g(y) = a + b*x", None, "g is not a function"),
        ("y - k = a*(x - h)^2", None, "--variables x,y"),
        ("ln y = ln a + b*x", None, "Is a to be fitted?"),
        ("y = a*x + b*y", "x y", "fit itself"),
        ("Δy = a + b*lag(y, 1)", "y", "(y - lag(y, 1))"),
        ("(x - x̄)^2 + (y - k)^2 = r^2", "x y", "cannot have a mean"),
        ("y = a + b*x; a + b = 1", None, '--subject-to "a + b = 1"'),
        ("u = a; a = 1", "u", '--subject-to "a = 1"'),
        ("w1 = 4 +- 0.1; w2 = 6 ± 0.2; w1 + w2 = 11 +/- 0.1", None, "--sigma 0.1,0.2,0.1"),
        ("w1 = 4 kg; w2 = 6 kg; w1 + w2 = 11 kg", None, "Leave out any units"),
        ("y = a*lag(y, 0)", None, "number of rows"),
        ("y = a*f(x) + b*g(x)", "x y", "only a derivation"),
        ("pv^γ = k", None, "--variables"),
        ("ax + by = c", None, "--variables"),
        ("ax + by = c", "x y", "--const b=VALUE"),
        ("y - y0 = m*(x - x0)", "x y", "m, x0, y0"),
        ("(x-h)^2/a^2 + (y-k)^2/b^2 = 1", "x y", "shrink"),
        ("0 = a*x + b*y; 0 = c*x + b*y", "x y", "fits any data"),
        ("y = [spline(time, 5)]", "x y", "no column time"),
        ("y = a*foo(x, 2)", None, "The functions are abs"),
        ("u = a[g]*x; v = b*x", None, "one equation"),
        ("u = [poly(x, 100)]; v = [poly(x, 100)]", None, "202 coefficients"),
        ("u = a*x; " * 1200, None, "the limit is 10,000"),
    ],
)
def test_refusals(text, columns, cause):
    with pytest.raises(LsqError, match=re.escape(cause)):
        Model(text, headers=columns and columns.split())


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("y = 2x + 1; y = -x + 4; y = 0.5x + 2", {"x": 1, "y": Fraction(17, 6)}),
        ("hA = 100; hB = hA + 1.2; hB = hA + 1.4", {"hA": 100, "hB": Fraction(1013, 10)}),
        ("a = 1; b = 4; a = b", {"a": 2, "b": 3}),
    ],
)
def test_observations_may_have_unknowns_on_both_sides(text, values):
    assert lsqsym.fit(text).exact == values


def test_an_unknown_may_stand_behind_a_constant():
    assert Model("Y1 = k*a; Y2 = a + b; Y3 = b", constants={"k": None}).coefficients == ("a", "b")
    assert Model("y = a*x + k*z", constants={"k": None}).coefficients == ("a",)


def test_a_constant_settles_what_the_data_cannot():
    data = {"x": [1, 2, 3], "y": [3, 5, 8]}
    fit = lsqsym.fit("y - y0 = m*(x - x0)", data, constants={"x0": 1, "y0": 3}, exact=True)
    assert fit.exact == {"m": Fraction(12, 5)}
    assert lsqsym.fit("ax + by = c", data, constants={"b": 1}).coefficients == pytest.approx({"a": -2.5, "c": 1 / 3})


def offered_by(error):
    _, _, models = str(error).replace(" one of:", ":").rpartition(" Write:")
    return [line.strip() for line in models.strip().splitlines()] if " Write" in str(error) else []


def fits(text, data):
    """Whether it is fitted, at once or by following each further offer."""
    try:
        fit = lsqsym.fit(text, data) if data else lsqsym.derive(text)
    except LsqError as error:
        assert offered_by(error), error
        return all(fits(offer, data) for offer in offered_by(error))
    return fit is not None


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("y = x + z", "x y z"),
        ("1 = x + y", "x y"),
        ("u = x; v = y", "x y u v"),
        ("y ~ x + I(x^2)", "x y"),
        ("y = ax2 + bx + c", None),
        ("y = a e^2x", "x y"),
        ("y = a e^-t/2", "t y"),
        ("y = c + asin(x/3)", "x y"),
        ("y_t = a + b*x_t-1", "x y"),
        ("y = a*y(t-1) + b*x(t)", "t x y"),
        ("y(x + 1) = a + b*x", "x y"),
        ("y = f(x) + a", None),
        ("y = a + b*ŷ", None),
        ("y_ij = a_i + b*x_ij + e_ij", "plot x y"),
        ("y_it = a_i + b*y_{i,t-1}", "plot y"),
        ("(x + h)^2 + (y + k)^2 = r^2", None),
        ("(x - h)^2 + (y - k)^2 = (d/2)^2", "x y"),
        ("(x - h)^2 + (y - k)^2 = r^2", "x y h"),
        ("w1 = 4 ± 0.1; w2 = 6 ± 0.2; w1 + w2 = 11 ± 0.1", None),
        ("Ax = b", "x z b"),
        ("y = X*beta + e", None),
    ],
)
def test_every_model_that_is_offered_for_a_slip_works(text, columns):
    data = columns and table(columns.split())
    with pytest.raises(LsqError) as refusal:
        Model(text, headers=data and [*data])
    offers = offered_by(refusal.value)
    assert offers
    assert all(fits(offer, data) for offer in offers)


def examples_in_messages():
    model = r"(?:y|1|u) = (?:(?! or |\. |\.$|, or |, as |, not )[^\"{}])+"
    for path in sorted((ROOT / "lsqsym").rglob("*.py")):
        tree = ast.parse(path.read_text("utf-8"))
        docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        for node in ast.walk(tree):
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
                yield from re.findall(rf"(?:[Aa]s in|[Ss]uch as| or) \"?({model})", node.value)


@pytest.mark.parametrize("text", sorted({*examples_in_messages()}))
def test_every_model_that_a_message_gives_as_an_example_works(text):
    assert lsqsym.fit(text, table(Model(text).columns)).digits > 5


def test_a_python_caller_is_told_each_reading():
    text, data = "y = a*x + e", table(["g", "x", "y"])
    accumulator = lsqsym.Accumulator(text)
    accumulator.update(data)
    calls = [
        lambda: lsqsym.load(text),
        lambda: lsqsym.generate(text, check=False),
        lambda: lsqsym.derive(text),
        lambda: lsqsym.exercise(text, seed=1),
        lambda: lsqsym.fit(text, data),
        lambda: lsqsym.fit_groups(text, data, "g"),
        lambda: lsqsym.fit_rolling(text, data, 5),
        lambda: lsqsym.compare(data, text, "y = a + b*x"),
        accumulator.result,
    ]
    for call in calls:
        with pytest.warns(ReadingWarning, match=r"read as y = a\*x: e is the residual") as told:
            call()
        assert [each.filename for each in told if each.category is ReadingWarning] == [__file__]
    with warnings.catch_warnings(action="error"):
        lsqsym.fit("y = a*x", data)


def test_the_command_says_it_once(command):
    done = command("fit", "y = a*x + e", "(1, 2), (2, 3)")
    assert (done.stdout + done.stderr).count("e is the residual") == 1


@pytest.mark.parametrize("at_zero", [0, sp.S.Half, 1])
def test_a_step_keeps_its_value_at_zero(at_zero):
    model = Model.from_basis([1, sp.Heaviside(sp.Symbol("x"), at_zero)])
    fit = lsqsym.fit(model, {"x": [-1, 0, 1], "y": [0, float(at_zero), 1]}, exact=True)
    assert (fit.exact, fit.s_r) == ({"a0": 0, "a1": 1}, 0)


def test_sympy_symbols_keep_their_assumptions():
    x, y, w = sp.symbols("x y w", positive=True)
    model = Model.from_basis([x, sp.sin(w * x)], y, constants={"w": None})
    assert (model.left, model.terms) == (y, (x, sp.sin(w * x)))
    assert pickle.loads(pickle.dumps(model)).terms == model.terms
    derivation = lsqsym.derive(model)
    assert {x, y, w} <= sp.Tuple(*derivation.sums.values()).free_symbols
    assert w in derivation.s_r.free_symbols
    assert {base.label for base in derivation.equations.atoms(sp.IndexedBase)} == {x, y}
    line = Model.from_basis([1, x], y)
    assert lsqsym.fit(line, {"x": [1, 2], "y": [3, 5]}).coefficients == pytest.approx({"a0": 1, "a1": 2})
    assert "normal equations" in lsqsym.explain(line).render()


def test_sympy_expressions_that_would_change_their_meaning_are_refused():
    x = sp.Symbol("x")
    for term in sp.Symbol("x", positive=True) * x, sp.Symbol("q", imaginary=True), sp.Piecewise((x, x > 0)):
        with pytest.raises(LsqError):
            Model.from_basis([1, term])
    long = sp.Float("0.123456789012345678901234567", 30)
    assert Model.from_basis([long * x]).terms == (sp.Rational("0.123456789012345678901234567") * x,)


@pytest.mark.parametrize(
    ("text", "columns", "offered"),
    [
        ("y = a + [spline(x,[0,2,5])]", None, "y = a + spline(x,[0,2,5])"),
        ("y = [poly(x,2)] + b*z", None, "y = a0 + a1*x + a2*x^2 + b*z"),
        ("y = c + [poly(x,2)]", "xy", "y = c + a0*x + a1*x^2"),
        ("y = [1, spline(x, 5)] + a0*z", None, "y = a_0 + spline(x, 5) + a0*z"),
        ("y = [1, x] + [1, x]*z", "xyz", "y = a0 + a1*x + (a_0 + a_1*x)*z"),
        ("y = a*[1 - exp(-k*x)]", None, "y = a*(1 - exp(-k*x))"),
        ("v = V*[S]/(K + [S])", "Sv", "v = V*S/(K + S)"),
    ],
)
def test_square_brackets_inside_a_formula_are_refused_with_the_model_to_write(text, columns, offered):
    with pytest.raises(LsqError, match="must be the whole right side") as refusal:
        Model(text, headers=columns and [*columns])
    assert str(refusal.value).endswith(f"Write: {offered}")


def test_no_model_is_offered_whose_new_coefficients_would_be_read_as_data():
    with pytest.raises(LsqError, match="Put every term inside them"):
        Model("y = c*[poly(x, 2)]")


def test_a_message_shows_a_spline_as_it_was_typed():
    with pytest.raises(LsqError, match=re.escape("y = spline(x,[0,2,5]) + ?")):
        Model("y = spline(x,[0,2,5]) + ?")
    with pytest.raises(LsqError, match="Only a spline takes a list"):
        Model("y = a*max(x, [0, 2])")
