"""What `derive` returns, against normal equations that are built here from the rows and solved in fractions."""

import pickle
import random
import re
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import lsqsym
from lsqsym import LsqError, Model

pytestmark = pytest.mark.filterwarnings("ignore::lsqsym.ReadingWarning")

N = 12
SIGMA = sp.Rational(3, 2)
RIDGE = sp.Rational(7, 10)
a, b, c, g, h, k, t, u, v, w, x, y = sp.symbols("a b c g h k t u v w x y")
LEVELS = {"g": ["A", "B", "C"], "h": ["P", "Q"]}


def table(seed):
    """A category holds the place of each row's level."""
    draw = random.Random(seed)
    columns = {name: [sp.Rational(each, 4) for each in draw.sample(range(1, 60), N)] for name in "tuvwxy"}
    return columns | {name: [sp.Integer(row % len(levels)) for row in range(N)] for name, levels in LEVELS.items()}


def column(formula, data):
    rows = ({sp.Symbol(name): values[row] for name, values in data.items()} for row in range(N))
    return sp.Matrix([sp.S(formula).xreplace(row) for row in rows])


def truth(equations, data, *, weight=1, constraints=(), penalty=None):
    """The estimates and their covariance. An equation is its terms and its response, and a constraint is a row."""
    design = sp.Matrix.vstack(*(sp.Matrix.hstack(*(column(z, data) for z in terms)) for terms, _ in equations))
    response = sp.Matrix.vstack(*(column(left, data) for _, left in equations))
    weights = sp.diag(*[*column(weight, data)] * len(equations))
    size = design.cols
    held = sp.Matrix(len(constraints), size + 1, sp.flatten(constraints))
    normal = design.T * weights * design + sp.diag(*(penalty or [0] * size))
    bordered = normal.row_join(held[:, :-1].T).col_join(held[:, :-1].row_join(sp.zeros(held.rows)))
    inverse = bordered.to_DM().to_field().inv().to_Matrix()[:size, :]
    of_responses = inverse[:, :size] * design.T * weights
    estimates = of_responses * response + inverse[:, size:] * held[:, -1]
    return [*estimates], SIGMA**2 * of_responses * weights.inv() * of_responses.T


def on_data(formula, d, data, numbers=()):
    """By SymPy alone."""
    arrays = {base: sp.Array([0, *data[base.name]]) for base in formula.atoms(sp.IndexedBase)}
    known = {d.count: N, d.sigma: SIGMA, **dict.fromkeys(d.ridge.free_symbols, RIDGE), **dict(numbers)}
    totals = {each: each.xreplace(arrays | known).doit() for each in formula.atoms(sp.Sum)}
    return formula.xreplace(totals | known).doit()


def found(d, data, numbers=()):
    return [on_data(each, d, data, numbers) for each in d.solution.values()], on_data(d.covariance, d, data, numbers)


def is_level(category, place):
    return sp.KroneckerDelta(category, place)


def test_the_line_is_the_textbooks():
    d = lsqsym.derive("y = a + b*x")
    xs, ys, n = sp.IndexedBase("x")[d.row], sp.IndexedBase("y")[d.row], sp.Symbol("n")
    sum_x, sum_y, sum_x2, sum_xy = (sp.Sum(each, (d.row, 1, n)) for each in (xs, ys, xs**2, xs * ys))
    assert d.solution[b] == (sum_xy - sum_x * sum_y / n) / (sum_x2 - sum_x**2 / n)
    assert d.solution[a] == sum_y / n - d.solution[b] * sum_x / n
    assert d.covariance[1, 1] == sp.Symbol("sigma") ** 2 / (sum_x2 - sum_x**2 / n)
    assert d.closed_form()["b"].subs(d.sums) == (n * sum_xy - sum_x * sum_y) / (n * sum_x2 - sum_x**2)
    assert pickle.loads(pickle.dumps(d.solution)) == d.solution


@pytest.mark.parametrize(
    ("model", "weights", "printed"),
    [
        ("y = b*x", "1/x", "Sum(y[i], (i, 1, n))/Sum(x[i], (i, 1, n))"),
        ("y = b*x", 1 / x, "Sum(y[i], (i, 1, n))/Sum(x[i], (i, 1, n))"),
        ("s = 1/2 g t^2", None, "2*Sum(s[i]*t[i]**2, (i, 1, n))/Sum(t[i]**4, (i, 1, n))"),
    ],
)
def test_common_factors_cancel(model, weights, printed):
    assert [*map(str, lsqsym.derive(model, weights=weights).solution.values())] == [printed]


TERMS = [1, x, x**2, x**3 / 2, 1 / x, t, x * t, x - 3, 2 * u + t, 1 / (1 + t), sp.Abs(x - 7), sp.Max(t, 5)]


@settings(max_examples=15)
@given(
    st.lists(st.sampled_from(TERMS), min_size=1, max_size=4, unique=True).filter(lambda z: not {x, x - 3} <= {*z}),
    st.sampled_from([1, w, 1 / x, 3 / t**2]),
    st.booleans(),
    st.booleans(),
    st.integers(0, 1000),
)
def test_random_bases_on_random_data(terms, weight, constrained, ridge, seed):
    data = table(seed)
    draw = random.Random(seed)
    constraints = [[draw.randint(1, 5) for _ in range(len(terms) + 1)]] if constrained and len(terms) > 1 else []
    texts = [" + ".join(f"{each}*a{j}" for j, each in enumerate(row[:-1])) + f" = {row[-1]}" for row in constraints]
    ridge = ridge and terms != [1]
    d = lsqsym.derive(Model.from_basis(terms).restricted(texts, ridge=ridge), weights=None if weight == 1 else weight)
    penalty = [RIDGE if ridge and term != 1 else 0 for term in terms]
    assert found(d, data) == truth([(terms, y)], data, weight=weight, constraints=constraints, penalty=penalty)


G = [is_level(g, place) for place in range(3)]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("model", "equations"),
    [
        ("y = a", [([1], y)]),
        ("1/y = a + b*x + x^2", [([1, x], 1 / y - x**2)]),
        ("y = a + b*where(x > 7, x, 0)", [([1, sp.Piecewise((x, x > 7), (0, True))], y)]),
        ("y = a[g] + b*x", [([*G, x], y)]),
        ("y = a + b[g]*x", [([1, *(x * each for each in G)], y)]),
        ("y = a[g] + b[g]*x", [([*G, *(x * each for each in G)], y)]),
        ("y = a + b[g] + c*x", [([1, *G[1:], x], y)]),
        ("y = a[g] + b[h] + c*x", [([*G, is_level(h, 1), x], y)]),
        ("u = a + p*x + q*y; v = b - q*x + p*y", [([1, x, y, 0], u), ([0, y, -x, 1], v)]),
        ("u = a + b*x; v = a + c*t", [([1, x, 0], u), ([1, 0, t], v)]),
        ("u = a + b*x; v = c*t", [([1, x, 0], u), ([0, 0, t], v)]),
        ("y = [poly(x, 8)]", [([x**power for power in range(9)], y)]),
    ],
)
def test_each_kind_of_linear_model(model, equations, weighted):
    levels = {name: each for name, each in LEVELS.items() if f"[{name}]" in model}
    d = lsqsym.derive(model, weighted=weighted, levels=levels)
    data = table(1)
    estimates, covariance = truth(equations, data, weight=w if weighted else 1)
    labelled = data | {name: [each[place] for place in data[name]] for name, each in LEVELS.items()}
    assert [*d.evaluate(d.solution, labelled).values()] == estimates
    assert d.evaluate(d.covariance, labelled | {d.sigma: SIGMA}) == covariance
    assert on_data([*d.solution.values()][-1], d, data) == estimates[-1]


@pytest.mark.parametrize("weighted", [False, True])
def test_a_mean_is_a_sum_too(weighted):
    data = table(2)
    weight = w if weighted else 1
    centred = x - sum(column(weight * x, data)) / sum(column(weight, data))
    d = lsqsym.derive("y = a + b*(x - xbar) + c*(x - xbar)^2", weighted=weighted)
    expected = truth([([1, centred, centred**2], y)], data, weight=weight)
    assert found(d, data) == expected
    assert [on_data(each.subs(d.sums), d, data) for each in d.closed_form().values()] == expected[0]
    assert [*d.evaluate(d.solution, data).values()] == expected[0]


@pytest.mark.parametrize(("model", "terms"), [("y = a + b*x + c*x^2", [1, x, x**2]), ("y = a[g] + b*x", [*G, x])])
def test_the_sums_can_be_written_out_before_the_data_goes_in(model, terms):
    d = lsqsym.derive(model, levels={"g": LEVELS["g"]} if "[g]" in model else None)
    data = table(3)
    values = {sp.IndexedBase(name)[row]: each for name in data for row, each in enumerate(data[name], 1)}
    estimates = [each.subs(d.count, N).doit().xreplace(values) for each in d.solution.values()]
    assert estimates == truth([(terms, y)], data)[0]


def test_observation_equations_need_no_sums():
    d = lsqsym.derive("w1 = 4; w2 = 6; w1 + w2 = 11")
    assert [*d.solution.values()] == [sp.Rational(13, 3), sp.Rational(19, 3)]
    assert d.covariance == d.sigma**2 * sp.Matrix([[2, -1], [-1, 2]]) / 3

    d = lsqsym.derive(Model("y1 = a; y2 = b; y3 = c").restricted("a + b + c = 180"), weighted=True)
    known = {"y1": 59, "y2": 61, "y3": 63, "w1": 1, "w2": 2, "w3": 2}
    assert [each.subs(known) for each in d.solution.values()] == [Fraction(115, 2), Fraction(241, 4), Fraction(249, 4)]
    assert (8 * d.covariance / d.sigma**2).subs(known) == sp.Matrix([[4, -2, -2], [-2, 3, -1], [-2, -1, 3]])


@pytest.mark.parametrize(
    ("model", "fitted"), [("y = a*x/(k + x)", a * x / (k + x)), ("y = a + b/(k + x) + x^2", a + b / (k + x) + x**2)]
)
def test_a_curved_model_has_an_equation_for_each_parameter(model, fitted):
    d = lsqsym.derive(model, weighted=True)
    assert {*d.unknowns} == fitted.free_symbols - {x}
    data, point = table(4), {a: sp.Rational(5, 3), b: sp.Integer(2), k: sp.Rational(1, 2)}
    for unknown, slope, equation in zip(d.unknowns, d.gradient, d.equations, strict=True):
        true = sum(column((w * (y - fitted) ** 2).diff(unknown).xreplace(point), data))
        assert on_data(slope, d, data, point) == true == 2 * on_data(equation.lhs - equation.rhs, d, data, point)
    slopes = [fitted.diff(unknown).xreplace(point) for unknown in d.unknowns]
    assert on_data(d.covariance, d, data, point) == truth([(slopes, y)], data, weight=w)[1]
    with pytest.raises(LsqError, match="not linear in k"):
        _ = d.solution
    assert {*lsqsym.derive(model, constants={"k": None}).solution} == {*d.unknowns} - {k}


def test_an_equation_keeps_the_users_symbols():
    slope, height = sp.symbols("m c", real=True)
    time, speed, rate = sp.symbols("tau v omega", positive=True)
    d = lsqsym.derive(sp.Eq(speed, height + slope * time / rate), variables=[time, speed], constants={rate: None})
    assert [*d.solution] == [height, slope]
    assert {base.label for base in d.solution[slope].atoms(sp.IndexedBase)} == {time, speed}
    assert rate in d.solution[slope].free_symbols
    data = table(5)
    assert found(d, {"tau": data["x"], "v": data["y"]}, {rate: 3}) == truth([([1, x / 3], y)], data)


def test_the_roles_in_an_equation():
    text = lsqsym.derive("y = a + b*x")
    i = sp.Symbol("i", integer=True)
    xs, ys = sp.IndexedBase("x"), sp.IndexedBase("y")
    assert lsqsym.derive(sp.Eq(y, a + b * x)).solution == text.solution
    assert lsqsym.derive(sp.Eq(ys[i], a + b * xs[i])).solution == text.solution
    assert [*lsqsym.derive(sp.Eq(v, a + b * u), coefficients=[a, b]).solution] == [a, b]
    assert [*lsqsym.derive([sp.Eq(u, a + b * x), sp.Eq(v, c + b * x)]).solution] == [a, b, c]
    assert lsqsym.derive(sp.Eq(y, a * sp.exp(b * x))).unknowns == (a, b)


def test_the_derivations_own_symbols_give_way_to_the_users():
    d = lsqsym.derive("i = sigma*n + j", variables=["i", "n"])
    assert not {each.name for each in (d.count, d.row, d.sigma)} & {"i", "j", "n", "sigma"}
    data = table(6)
    assert found(d, {"n": data["x"], "i": data["y"]}) == truth([([x, 1], y)], data)


def test_rows_from_zero_suit_lambdify():
    d = lsqsym.derive("y = a + b*x", first_row=0)
    slope = sp.lambdify([sp.IndexedBase("x"), sp.IndexedBase("y"), d.count], d.solution[b])
    assert slope(np.array([1, 2, 4]), np.array([2, 3, 7]), 3) == pytest.approx(12 / 7)


def test_floats_keep_their_digits_where_the_formula_would_cancel_them():
    d = lsqsym.derive("y = a + b*x + c*log(x)")
    data = {"x": [1e6 + step for step in (0.5, 1, 2, 4, 7)], "y": [1.5, 2, 3.25, 5, 9]}
    estimates = [*map(float, d.evaluate(d.solution, data).values())]
    design = sp.Matrix([[1, each, sp.log(each).evalf(80)] for each in map(sp.Rational, data["x"])])
    true = (design.T * design).LUsolve(design.T * sp.Matrix([*map(sp.Rational, data["y"])]))
    assert estimates == pytest.approx([*map(float, true)], rel=1e-14)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (a + b * x, {}, "an Eq such as"),
        (sp.Eq(v, a + b * u), {}, "coefficients="),
        (sp.Eq(y, a * sp.IndexedBase("x")[1]), {}, "the only index"),
        ("y = a[g] + b*x", {}, "levels of g"),
        ("y = a + b*x", {"levels": {"g": ["A"]}}, "g"),
        ("y = a + b*x", {"weights": [1, 2]}, "formula of the data"),
        ("y = a + b*x", {"first_row": 2}, "first_row"),
        ("y = [poly(x, 21)]", {}, "up to 20 unknowns"),
    ],
)
def test_what_derive_refuses(model, options, message):
    with pytest.raises(LsqError, match=message):
        _ = lsqsym.derive(model, **options).solution


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"x": [1, 2]}, "values for y"),
        ({"x": [1, 2], "y": [1]}, "equally long"),
        ({"x": [2, 2], "y": [1, 3]}, "no value on the data"),
        ({"x": [1, float("nan")], "y": [1, 3]}, "not a finite number"),
        ({"x": [1, None], "y": [1, 3]}, "not a finite number"),
        ([(1, 2), (2, 3)], "maps each name"),
    ],
)
def test_what_evaluate_refuses(data, message):
    d = lsqsym.derive("y = a + b*x")
    with pytest.raises(LsqError, match=message):
        d.evaluate(d.solution, data)


WAVES = "y = a*sin(t) + b*sin(2*t) + c*cos(2*t) + d"


def test_the_name_of_a_sum_says_what_is_summed():
    summands = {symbol.name: summand for symbol, summand in lsqsym.derive(WAVES).summands.items()}
    assert summands["sum_cos_2t"] == sp.cos(2 * t)
    assert summands["sum_sin_2t_sin_t"] == sp.sin(t) * sp.sin(2 * t)
    assert summands["sum_sin_t_pow2"] == sp.sin(t) ** 2
    summands = {symbol.name: summand for symbol, summand in lsqsym.derive("y = a*x + b*x2").summands.items()}
    assert (summands["sum_x_pow2"], summands["sum_x2_pow2"]) == (x**2, sp.Symbol("x2") ** 2)


@pytest.mark.parametrize("options", [{}, {"target": "js"}, {"target": "sql", "table": "readings"}])
def test_generated_code_has_those_names(options):
    names = {*re.findall(r"\bsum_\w+", lsqsym.generate(WAVES, **options))}
    assert {"sum_cos_2t", "sum_sin_2t_sin_t"} <= names
    assert not {"sum_cos_t", "sum_sin_t_sin_t"} & names
