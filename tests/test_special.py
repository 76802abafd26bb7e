"""erf, erfc, besselj and voigt, held to mpmath."""

import json
import pickle
import runpy
import shutil
import subprocess
import sys

import mpmath
import numpy as np
import pytest
import sympy as sp
from conftest import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special
from scipy.optimize import least_squares

import lsqsym
from lsqsym import LsqError
from lsqsym.algebra.curve import derivative_of
from lsqsym.algebra.evaluate import evaluate
from lsqsym.codegen import rounding
from lsqsym.codegen.python.printing import PythonPrinter
from lsqsym.fitting import engines
from lsqsym.model import parse_formula
from lsqsym.model.special import precise_voigt

PEAK = "y = b + A*voigt(x - c, s, g)"
UNDERFLOW = 1e-288  # SciPy gives zero for a Bessel function that is smaller.
X = np.linspace(0, 6, 61)
NOISE = np.random.default_rng(0).normal(size=len(X))


def true_voigt(x, sigma, gamma):
    if sigma == 0:
        return gamma / (mpmath.pi * (x**2 + gamma**2))
    if gamma == 0:
        return mpmath.npdf(x, 0, sigma)
    z = mpmath.mpc(x, gamma) / (sigma * mpmath.sqrt(2))
    return (mpmath.exp(-z * z) * mpmath.erfc(-1j * z)).real / (sigma * mpmath.sqrt(2 * mpmath.pi))


TRUE = {"erf": mpmath.erf, "erfc": mpmath.erfc, "besselj": mpmath.besselj, "voigt": true_voigt}
IN_DOUBLES = {"erf": special.erf, "erfc": special.erfc, "besselj": special.jv, "voigt": special.voigt_profile}


@pytest.fixture(autouse=True)
def many_digits():
    with mpmath.workdps(60):
        yield


def precisely(text, **values):
    return eval(text, TRUE | {name: mpmath.mpf(value) for name, value in values.items()})


def in_doubles(text, **values):
    return eval(text, IN_DOUBLES | values)


def assert_within_rounding(text, **values):
    """Both the library's own value and that of generated code."""
    call = parse_formula(text)
    with mpmath.workdps(60):
        truth = precisely(text, **values)
        bound = 2.0**-53 * evaluate(rounding.from_evaluation(call), values) + UNDERFLOW
        code = PythonPrinter(values).plain(call)
        for found in evaluate(call, values), eval(code, {"np": np, "scipy": sys.modules["scipy"], **values}):
            assert abs(float(found) - truth) <= bound
    return float(bound / abs(truth)) if truth else 0


@pytest.mark.parametrize(
    ("text", "x"),
    [
        ("erf(x)", 1e-200),
        ("erfc(x)", 25.0),
        ("erfc(-x)", -25.0),
        ("erfc(3 - x)", -17.0),
        ("besselj(1, 3 - x)", 3.0),
        ("besselj(-3, -x)", 2.0),
        ("besselj(2.5, x)", 0.01),
        ("voigt(x, 1, 0.5)", 1e7),
        ("voigt(x, 1, 0)", 30.0),
        ("voigt(x, 0, 2)", 1e5),
    ],
)
def test_tails_keep_their_digits(text, x):
    assert assert_within_rounding(text, x=x) < 1e-11


def sizes(low, high):
    return st.floats(low, high).map(lambda power: 10.0**power)


@settings(max_examples=150, derandomize=True)
@given(sizes(-3, 3), sizes(-2, 2), sizes(-6, 3), st.sampled_from([0, 1, 2, 7, 40, 100, 0.5, -0.5, 2.25]))
def test_the_bound_on_rounding_holds(x, s, g, order):
    for text in "erf(x)", "erfc(x)", "erfc(-x)", f"besselj({order}, x)", "voigt(x, s, g)":
        assert_within_rounding(text, x=x, s=s, g=g)


@pytest.mark.parametrize(("x", "s", "g"), [(0.3, 1, 0.5), (-4, 0.5, 2), (40, 2, 0.01)])
def test_the_precise_profile_is_the_convolution(x, s, g):
    x, s, g = map(mpmath.mpf, (x, s, g))
    cuts = sorted([-mpmath.inf, -10 * s, 0, 10 * s, x - 1, x, x + 1, mpmath.inf])
    blurred = mpmath.quad(lambda t: mpmath.npdf(t, 0, s) * true_voigt(x - t, 0, g), cuts)
    assert abs(precise_voigt(x, s, g) / blurred - 1) < 1e-25


@pytest.mark.parametrize("x", [0.3, -5, 8.9, 9.1, 25, 1e6])
@pytest.mark.parametrize(("s", "g"), [(1, 0.5), (1, 0), (0, 1), (1e-4, 1), (1, 7)])
def test_the_slopes_of_a_profile(x, s, g):
    point = {"x": x, "s": s, "g": g}
    for by in point:
        slope = derivative_of(parse_formula("voigt(x, s, g)"), by)
        with mpmath.workdps(400):  # The Gaussian's tail is as small as 10⁻¹³⁵.
            step = mpmath.mpf(10) ** -160
            moved = precisely("voigt(x, s, g)", **point | {by: point[by] + step}) if s or by != "s" else None
            truth = float((moved - precisely("voigt(x, s, g)", **point)) / step) if moved is not None else 0
        assert evaluate(slope, point) == pytest.approx(truth, rel=1e-9, abs=1e-300)
        exact = slope.xreplace({sp.Symbol(name): sp.Rational(value) for name, value in point.items()})
        assert float(exact) == pytest.approx(truth, rel=1e-14, abs=1e-300)


LINEAR = {
    "erf": ["1", "erf(x - 2)", "erfc(3 - x)"],
    "besselj": ["besselj(1, x - 3)", "besselj(2.5, x)", "besselj(0, 200*x)"],
    "voigt": ["1", "voigt(x - 3, 0.5, 0.2)", "voigt(x - 1, 0.1, 0.1*x)"],
}


def linear_case(name):
    terms = LINEAR[name]
    y = sum(in_doubles(term, x=X) for term in terms) + 0.01 * NOISE
    return f"y = [{', '.join(terms)}]", {"x": X, "y": y, "run": np.zeros(len(X))}


@pytest.mark.parametrize("name", LINEAR)
def test_a_linear_fit_has_the_digits_that_it_claims(name):
    model, data = linear_case(name)
    design = mpmath.matrix([[precisely(term, x=x) for term in LINEAR[name]] for x in X])
    truth = np.array(mpmath.lu_solve(design, mpmath.matrix(data["y"])).tolist(), float).ravel()
    result = lsqsym.fit(model, data)
    assert result.digits > 9
    assert [*result.coefficients.values()] == pytest.approx(truth, rel=10**-result.digits, abs=0)
    for table in lsqsym.fit_groups(model, data, by="run"), lsqsym.fit_rolling(model, data, window=len(X)):
        row = table.row(-1, named=True)
        assert [row[each] for each in result.names] == pytest.approx(truth, rel=10 ** -row["digits"], abs=0)
    with pytest.raises(LsqError, match="not a fraction"):
        lsqsym.fit(model, data, exact=True)


@pytest.mark.parametrize("name", LINEAR)
def test_a_fit_can_be_taken_elsewhere(name, tmp_path):
    model, data = linear_case(name)
    result = lsqsym.fit(model, data)
    result.save(tmp_path / "fit.json")
    for other in lsqsym.read_fit(tmp_path / "fit.json"), pickle.loads(pickle.dumps(result)):
        assert np.array_equal(other.interval(data), result.interval(data))
    assert in_doubles(result.equation.partition("= ")[2], x=X) == pytest.approx(result.fitted)
    assert lsqsym.Model(str(result.model)).terms == result.model.terms

    for source in lsqsym.export(result, "curve.py"), lsqsym.generate(model):
        assert "needs SciPy" in source.split('"""')[1]
    (tmp_path / "curve.py").write_text(lsqsym.export(result, "curve.py"), "utf-8")
    assert runpy.run_path(str(tmp_path / "curve.py"))["curve"](X) == pytest.approx(result.fitted)


def test_answers_from_a_fit():
    data = {"x": X, "y": 2 * special.erf((X - 3) / 1.5) + 0.01 * NOISE}
    result = lsqsym.fit("y = A*erf((x - c)/s)", data, weights="1 + besselj(0, x)", report="tail = erfc(c/s)")
    found = {name: mpmath.mpf(value) for name, value in result.coefficients.items()}

    def curve(x):
        return precisely("A*erf((x - c)/s)", x=x, **found)

    assert result.derived["tail"]["value"] == pytest.approx(float(precisely("erfc(c/s)", **found)))
    assert result.derivative([2.0], order=2) == pytest.approx([float(mpmath.diff(curve, 2, 2))])
    assert result.solve({"y": [float(curve(3.5))]}, weights=[1]).value == pytest.approx([3.5])


def draw(kind, random):
    """A model's right side, its rows and its true values, in units of any size."""
    span = 10 ** random.uniform(-2, 3)
    start = span * random.choice([0, -0.5, 3])
    x = start + span * np.sort(random.random(120))
    width = span * random.uniform(0.02, 0.06)
    values = {"A": random.choice([-1, 1]) * random.uniform(1, 9), "c": start + span * random.uniform(0.2, 0.4)}
    peak = values | {"s": width, "g": width * 10 ** random.uniform(-1, 0.3)}
    second = {"B": values["A"] / 2, "d": start + 0.7 * span, "u": 0.03 * span, "h": 0.02 * span}
    return x, *{
        "erf": ("A*erf((x - c)/s)", values | {"s": width}),
        "erfc": ("b + A*erfc((x - c)/s)", values | {"s": width, "b": 3}),
        "besselj": ("A*besselj(0, k*x)", {"A": values["A"], "k": random.uniform(3, 60) / span}),
        "voigt": ("b + A*voigt(x - c, s, g)", peak | {"b": 1 / width}),
        "two peaks": ("A*voigt(x - c, s, g) + B*voigt(x - d, u, h)", peak | second),
    }[kind]


@pytest.mark.parametrize(
    ("kind", "draws"), [("erf", 20), ("erfc", 20), ("besselj", 20), ("voigt", 10), ("two peaks", 2)]
)
def test_a_search_needs_no_start(kind, draws):
    for random in map(np.random.default_rng, range(draws)):
        x, right, values = draw(kind, random)
        curve = in_doubles(right, x=x, **values)
        y = curve + 0.005 * np.ptp(curve) * random.normal(size=len(x))
        result = lsqsym.fit(f"y = {right}", {"x": x, "y": y})
        assert result.s_r <= np.sum((y - curve) ** 2)
        assert all(result.coefficients[name] >= 0 for name in values.keys() & set("sguhk"))


# Tails that are heavier than a Lorentzian's, and lighter than a Gaussian's.
PAST_THE_ENDS = {"s": 1 / (1 + (X - 3) ** 2) + 0.1 / (1 + 20 * (X - 3) ** 2), "g": np.exp(-(np.abs(X - 3) ** 2.5))}


@pytest.mark.parametrize("width", PAST_THE_ENDS)
def test_a_width_stops_at_zero(width):
    data = {"x": X, "y": 1 + PAST_THE_ENDS[width] + 0.002 * NOISE}
    result = lsqsym.fit(PEAK, data)

    def misfit(values):
        return in_doubles(PEAK[4:], x=X, **dict(zip("bAcsg", values, strict=True))) - data["y"]

    bounded = least_squares(misfit, [1, 2, 3, 0.5, 0.5], bounds=(0, np.inf), xtol=1e-14, ftol=1e-14, gtol=1e-14)
    assert result.coefficients[width] == 0
    assert result.s_r == pytest.approx(2 * bounded.cost, rel=1e-6)
    assert any(f"The width {width} is zero" in note for note in result.notes)
    assert result.standard_errors[width] > 0
    assert lsqsym.fit(PEAK, data, errors="hc1").standard_errors[width] > 0
    assert lsqsym.fit(PEAK, data, sigma="sqrt(fitted)").coefficients[width] == 0
    with pytest.raises(LsqError, match=f"--const {width}=0"):
        lsqsym.explain(PEAK, data)
    assert "Gauss–Newton" in str(lsqsym.explain(PEAK, data, constants={width: 0}))


def test_the_interval_of_a_zero_width_ends_where_s_r_has_risen():
    data = {"x": X, "y": in_doubles(PEAK[4:], x=X, b=1, A=2, c=3, s=0, g=0.6) + 0.002 * NOISE}
    free = lsqsym.fit(PEAK, data)
    held = lsqsym.fit(PEAK, data, constants={"s": 1.96 * free.standard_errors["s"]})
    assert free.coefficients["s"] == 0
    assert 3.5 < (held.s_r - free.s_r) / free.residual_sd**2 < 12


@pytest.mark.parametrize(("s", "g"), [(0.4, 0.3), (0, 0.5), (0.5, 0)])
def test_a_searching_module_stands_alone_and_passes_its_check(s, g, tmp_path):
    y = in_doubles(PEAK[4:], x=X, b=1, A=2, c=3, s=s, g=g)
    (tmp_path / "peak.py").write_text(lsqsym.generate(PEAK, check_on={"x": X, "y": y}), "utf-8")
    found = runpy.run_path(str(tmp_path / "peak.py"))["fit"](X, y)
    assert found.coefficients == pytest.approx([1, 2, 3, s, g], abs=1e-10)


def test_a_start_at_zero_does_not_hold_a_width_there():
    data = {"x": X, "y": in_doubles(PEAK[4:], x=X, b=1, A=2, c=3, s=0.4, g=0.3)}
    found = lsqsym.fit(PEAK, data, search={"c": 3, "s": 0, "g": -1}).coefficients
    assert (found["s"], found["g"]) == pytest.approx((0.4, 0.3))


def test_sympy_s_own_functions_are_taken():
    x, n = sp.symbols("x n")
    model = lsqsym.Model.from_basis([sp.erf(x), sp.erfc(x), sp.besselj(n, x)], constants={"n": 2})
    assert model.terms == lsqsym.Model("y = [erf(x), erfc(x), besselj(2, x)]").terms
    assert pickle.loads(pickle.dumps(model)) == model
    with pytest.raises(LsqError, match="order of besselj"):
        lsqsym.Model.from_basis([sp.besselj(n, x)])


def test_a_lesson_keeps_the_order_of_the_arguments():
    model = "y = a*besselj(0, x) + b*voigt(x, 1, 2) + c*erfc(-x)"
    assert "y = a besselj(0, x) + b voigt(x, 1, 2) + c erfc(−x) + e" in str(lsqsym.explain(model))
    printed = lsqsym.Model("y = a besselj(0, x) + b voigt(x, 1, 2) + c erfc(−x)")
    assert printed.terms == lsqsym.Model(model).terms
    assert "∂f/∂s = A s voigt_xx(x − c, s, g)" in str(lsqsym.explain(PEAK))


@pytest.mark.parametrize("precision", ["double", "float"])
@pytest.mark.skipif(not shutil.which("gcc"), reason="there is no gcc")
def test_c_has_the_error_functions(precision):
    source = lsqsym.generate(linear_case("erf")[0], "c", precision=precision)
    assert ("erfcf(" if precision == "float" else "erfc(") in source


def test_numba_has_the_error_functions_without_scipy():
    pytest.importorskip("numba")
    model, data = linear_case("erf")
    assert "scipy" not in lsqsym.generate(model, "numba", check=False).lower()
    compiled = lsqsym.fit(model, data, engine="numba")
    assert compiled.coefficients == pytest.approx(lsqsym.fit(model, data).coefficients, rel=1e-12)


@pytest.mark.parametrize(
    ("name", "target"),
    [("erf", "js"), ("erf", "sql"), *((name, each) for name in ("besselj", "voigt") for each in ("numba", "c", "js"))],
)
def test_a_target_that_lacks_a_function_says_so(name, target):
    with pytest.raises(LsqError, match=f"has no {name}.*--target numpy"):
        lsqsym.generate(linear_case(name)[0], target, **({"table": "t"} if target == "sql" else {}))


def test_exports_and_templates_say_so_too(tmp_path):
    model, data = linear_case("besselj")
    with pytest.raises(LsqError, match=r"C has no besselj.*\.py"):
        lsqsym.export(lsqsym.fit(model, data), "curve.h")
    template = tmp_path / "factors.jinja"
    template.write_text('{% for step in factors %}{{ step.value | code("octave") }}{% endfor %}')
    assert "besselj(0, 200*x)" in lsqsym.generate(model, template=template)
    with pytest.raises(LsqError, match="cannot write voigt in octave"):
        lsqsym.generate(linear_case("voigt")[0], template=template)


def test_the_default_engine_is_one_that_has_the_function(monkeypatch):
    monkeypatch.setattr(engines, "choose_engine", lambda *_: "numba")
    model, data = linear_case("voigt")
    assert lsqsym.fit(model, data).n == len(X)
    with pytest.raises(LsqError, match=r"Numba has no voigt\. Use --engine numpy"):
        lsqsym.fit(model, data, engine="numba")


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("y = a*besselj(n, x)", {}, "order of besselj is a number"),
        ("y = a*voigt(x, 1)", {}, r"voigt\(x, sigma, gamma\)"),
        ("y = a*voigt(x, -1, 1)", {}, "cannot be negative"),
        ("y = a*voigt(x, 1, 1 - x)", {}, "not finite"),
        (PEAK, {"search": {"s": (-2, -1)}}, "s is a width"),
    ],
)
def test_mistakes(model, options, message):
    with pytest.raises(LsqError, match=message):
        lsqsym.fit(model, {"x": X, "y": NOISE}, **options)


def test_only_these_functions_need_scipy():
    code = """
import json, sys
sys.modules["scipy"] = None
import bridge
table = {"names": ["x", "y"], "rows": [["1", "2"], ["2", "3"], ["3", "5"], ["4", "4"]]}
for model in "y = a + b*sin(x)", "y = a + b*erf(x)", "y = A*voigt(x, s, 1)":
    print(json.dumps(json.loads(bridge.answer("fit", json.dumps({"model": model, "table": table}))).get("mistake")))
"""
    paths = f"import sys; sys.path[:0] = {[str(ROOT), str(ROOT / 'playground/python')]}"
    output = subprocess.check_output([sys.executable, "-c", paths + code], text=True)
    ordinary, *others = map(json.loads, output.splitlines())
    assert ordinary is None
    assert ["This needs SciPy" in each for each in others] == [True, True]
