"""Coefficients as weights on a fixed grid."""

import re
import shutil
import subprocess
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
import sympy as sp
from hypothesis import assume, given
from hypothesis import strategies as st
from linting import assert_passes_linters
from oracle import exact, reference
from scipy.signal import savgol_coeffs
from scipy.special import factorial

import lsqsym
from lsqsym import LsqError, Model
from lsqsym.algebra.grid import grid_weights, parse_grid
from lsqsym.codegen import Options
from lsqsym.codegen.c.running import Program, run_on_rows
from lsqsym.codegen.checking.harness import CheckError
from lsqsym.codegen.grid import generate_grid
from lsqsym.codegen.grid.orthogonal import orthogonalised
from lsqsym.codegen.targets import target_named

LINE = Model("y = a + b*t")
QUADRATIC = Model("y = a + b*x + c*x^2")
FAR = "x=1700000000:1700000006"
NEEDS_C = pytest.mark.skipif(not shutil.which("gcc"), reason="there is no C compiler")
# Each with an offset at which it can only just hold whole numbers.
WRITERS = [
    pytest.param("numpy", "double", -8e15),
    pytest.param("c", "double", 8e15, marks=NEEDS_C),
    pytest.param("c", "float", 1e7, marks=NEEDS_C),
]


def fit_function(model, *grid):
    exec(generate_grid(model, parse_grid(grid), "numpy", Options()).source, namespace := {})
    return namespace["fit"]


def test_the_slope_of_a_quadratic():
    found = grid_weights(QUADRATIC, parse_grid(["x=-3:3"]))
    assert found.over_denominator(1) == ((-3, -2, -1, 0, 1, 2, 3), 28)
    assert not found.rounded


@pytest.mark.parametrize(("half", "degree", "step"), [(2, 2, 1), (5, 3, 0.25), (10, 4, 0.5)])
def test_savitzky_golay(half, degree, step):
    fit = fit_function(Model(f"y = [poly(x, {degree})]"), f"x={-half * step}:{half * step}:{step}")
    for k, weights in enumerate(fit(np.eye(2 * half + 1)).coefficients):
        wanted = savgol_coeffs(2 * half + 1, degree, deriv=k, delta=step, use="dot")
        np.testing.assert_allclose(weights * factorial(k), wanted, atol=1e-11)


@given(st.lists(st.integers(-50, 50), min_size=3, max_size=6, unique=True), st.randoms())
def test_a_product_grid_with_an_offset_and_a_constraint(xs, random):
    model = Model("y = a + b*x + c*x*z + d*z + x^2/3").restricted("a + 2*b = 5")
    found = grid_weights(model, parse_grid([f"x={','.join(map(str, xs))}", "z=1:0:-1/2"]))
    x, z = exact(np.repeat(xs, 3)), exact(np.tile([1, 0.5, 0], len(xs)))
    y = exact([random.randint(-9, 9) for _ in x])
    b, c, d = reference([x - 2, x * z, z], y - 5 - x**2 / 3).coefficients
    assert [np.dot(row, y) + constant for row, constant in zip(found.weights, found.constants, strict=True)] == [
        5 - 2 * b,
        b,
        c,
        d,
    ]


def test_waves_give_rounded_weights():
    found = grid_weights(Model("y = a + b*sin(pi*t/4) + c*cos(pi*t/4)"), parse_grid(["t=0:7"]))
    assert found.rounded
    np.testing.assert_allclose(np.array(found.weights[1], float), np.sin(np.pi * np.arange(8) / 4) / 4, atol=1e-16)
    assert found.weights[0] == (Fraction(1, 8),) * 8


@pytest.mark.parametrize(
    ("model", "grid", "message"),
    [
        ("y = a + b*x + c*x^3", ["x=-1:1"], r"x - x\^3 = 0 at every point"),
        ("y = a*log(x) + b*log(x + 1) + c*log(x^2 + x)", ["x=1:9"], "dependent on this grid"),
        ("y = a + b*log(x)", ["x=0:3"], "not finite at x = 0"),
        ("y = a + b*x", ["x=1"], "Too few points"),
        ("y = a + b*x", ["x=0:1:0.3"], "do not lead from 0 to 1"),
        ("y = a + b*x", ["x=0:1:0"], "do not lead"),
        ("y = a + b*x", ["x=0:1e30"], "at most 4,096"),
        ("y = a + b*x*z", ["x=1:99", "z=1:99"], "at most 4,096"),
        ("y = a + b*x*z", ["x=1:9"], "needs values for z"),
        ("y = a + b*x", ["X=1:9"], "Did you mean x"),
        ("y = a + b*x", ["x=1:9", "x=1:3"], "twice"),
        ("y = a + b*x", ["x=0:pi"], "decimal or a fraction"),
        ("y = a + b*x", ["1:9"], "is not a grid"),
        ("x^2 + y^2 = a + b*x + c*y", ["x=1:3", "y=1:3"], "nothing to measure"),
        (QUADRATIC.restricted(ridge=True), ["x=1:9"], "ridge"),
    ],
)
def test_refusals(model, grid, message):
    with pytest.raises(LsqError, match=message):
        grid_weights(Model(model) if isinstance(model, str) else model, parse_grid(grid))


def test_numpy_code_takes_many_series_and_refuses_bad_ones():
    fit, x = fit_function(Model("y = a + b*x + x^2"), "x=0:1:0.1"), np.linspace(0, 1, 11)
    np.testing.assert_allclose(fit(1 + 2 * x + x**2).coefficients, [1, 2])
    np.testing.assert_allclose(fit(np.column_stack([1 + 2 * x + x**2, 3 - x + x**2])).coefficients, [[1, 3], [2, -1]])
    for bad in x[1:], np.where(x > 0.5, np.nan, x), np.ma.masked_less(x, 0.5):
        with pytest.raises(ValueError, match=r"11 rows|missing or not finite"):
            fit(bad)


@NEEDS_C
@pytest.mark.parametrize("precision", ["double", "float"])
def test_c_code(precision):
    model, x = Model("y0 = a + b*x + c*sin(x) + x^2"), np.arange(40.0) / 8
    source = generate_grid(model, parse_grid(["x=0:39/8:1/8"]), "c", Options("smooth", precision)).source
    strict = ["-Wall", "-Wextra", "-pedantic", "-Wdouble-promotion", "-Werror"]
    Program(source, '#include "generated.h"\nint main(void) { return 0; }\n', strict)
    rows = np.array([1 + 2 * x - np.sin(x) + x**2, np.where(x > 1, np.nan, x)])
    good, bad = run_on_rows(source, precision, "out[3] = smooth_coefficients(in, out);", rows, 4)
    np.testing.assert_allclose(good, [1, 2, -1, 0], rtol=1e-5 if precision == "float" else 1e-13)
    assert bad[3] == 1


def test_far_from_zero():
    fit, steps = fit_function(QUADRATIC, FAR), np.arange(7.0)
    assert fit(np.full(7, 5.1)).coefficients.tolist() == [5.1, 0, 0]
    assert fit(5 + 2 * steps).coefficients.tolist() == [5 - 3.4e9, 2, 0]
    noise, x = np.random.default_rng(1).normal(size=7), exact(1.7e9 + steps)
    wanted = np.array(reference([1, x, x**2], exact(noise)).coefficients, float)
    np.testing.assert_allclose(fit(np.column_stack([noise, -noise])).coefficients.T, [wanted, -wanted], rtol=1e-13)


@NEEDS_C
@pytest.mark.parametrize(("precision", "grid"), [("double", FAR), ("float", "x=100:106")])
@pytest.mark.parametrize("offset", [0, 1])
def test_c_code_far_from_zero(precision, grid, offset):
    model = Model(f"later = a + b*x + c*x^2 + {offset}*x")
    source = generate_grid(model, parse_grid([grid]), "c", Options("smooth", precision)).source
    strict = ["-Wall", "-Wextra", "-pedantic", "-Wdouble-promotion", "-Werror"]
    Program(source, '#include "generated.h"\nint main(void) { return 0; }\n', strict)
    rows = np.array([[5.0] * 7, [5.0] * 6 + [np.nan]])
    good, bad = run_on_rows(source, precision, "out[3] = smooth_coefficients(in, out);", rows, 4)
    assert (good.tolist(), bad[3]) == ([5, -offset, 0, 0], 1)


@pytest.mark.parametrize(
    ("model", "grid", "precision", "message"),
    [
        ("y = [poly(x, 3)]", FAR, "double", "no correct digit.* count x from 1700000003, with --grid x=-3:3.$"),
        ("y = [poly(x, 2)]", FAR, "float", "--grid x=-3:3, or give --precision double"),
        ("y = [poly(x, 16)]", "x=0:1:0.02", "double", "only 4 of the 5 digits.* --grid x=-1/2:1/2:1/50"),
        ("y = [poly(x, 2), log(x)]", "x=100000:100006", "double", "remove a term"),
        ("y = a + b*x^40", FAR, "double", "outside the range"),
    ],
)
def test_too_few_digits_are_refused(model, grid, precision, message):
    with pytest.raises(LsqError, match=message):
        generate_grid(Model(model), parse_grid([grid]), "c", Options("smooth", precision), checked=False)


def test_orthogonal_rows_keep_what_the_usual_ones_cancel():
    steps = np.array([1.0, 0, 1, 0, 1, 0, 1])
    assert fit_function(LINE, "t=1700000000:1700000006")(steps).coefficients.tolist() == [4 / 7, 0]


def coefficients_of(target, precision, model, grid, values):
    options = Options(precision=precision)
    source = generate_grid(model, parse_grid([grid]), target, options).source
    return target_named(target).grid_coefficients(source, options, np.array([values], float), len(model.terms))[0]


@pytest.mark.parametrize(("target", "precision", "offset"), WRITERS)
@pytest.mark.parametrize(
    ("text", "grid", "rest"),
    [
        ("y = b*t + a", "t=-2:2", [1]),
        ("y = b*t + a", "t=1000:1004", [1]),
        ("y = b*t", "t=-2:2", [1]),
        ("y = b*t + c*t^2 + a/3", "t=0:4", [1, 0]),
        ("y = b*t + p*sin(t)^2 + q*cos(t)^2", "t=-2:2", [1]),
        ("y = b*t + p*step(t) + q*(1 - step(t))", "t=-2:2", [1]),
    ],
)
def test_an_offset_costs_the_slope_nothing(target, precision, offset, text, grid, rest):
    found = coefficients_of(target, precision, Model(text), grid, offset + np.arange(5))
    np.testing.assert_allclose(found[: len(rest)], rest, rtol=0, atol=1e-6 if precision == "float" else 1e-14)


@pytest.mark.parametrize(("target", "precision", "offset"), WRITERS)
def test_small_values_lose_nothing_to_a_large_first_one(target, precision, offset):
    model = Model("y = p*(1 - step(t)) + q*step(t)")
    found = coefficients_of(target, precision, model, "t=-1,1,2", [offset, 2**-10, 2**-10])
    assert found.tolist() == [offset, 2**-10]


@pytest.fixture(scope="module")
def quadratic_fit():
    return fit_function(QUADRATIC, "x=-2:2")


@given(st.sampled_from([np.int8, np.uint8, np.int32, np.int64, np.uint64]), st.data())
def test_integers_of_any_size_keep_their_differences(quadratic_fit, kind, data):
    limits = np.iinfo(kind)
    least = data.draw(st.integers(limits.min, limits.max - 255))
    readings = [least + step for step in data.draw(st.lists(st.integers(0, 255), min_size=5, max_size=5))]
    x = exact(np.arange(-2.0, 3))
    wanted = reference([1, x, x**2], np.array([*map(Fraction, readings)])).coefficients
    found = quadratic_fit(np.array(readings, kind)).coefficients
    np.testing.assert_allclose(found, np.array(wanted, float), rtol=1e-15, atol=1e-13)


@pytest.mark.parametrize("offset", [2**63 - 3, 2**64 - 3, 10**30, -(10**30)])
@pytest.mark.parametrize("holder", [list, tuple, partial(np.array, dtype=object)])
def test_python_integers_past_64_bits_keep_their_differences(quadratic_fit, offset, holder):
    readings = [offset + 3 * x + x * x for x in range(-2, 3)]
    assert quadratic_fit(holder(readings)).coefficients.tolist() == [float(offset), 3, 1]
    both = quadratic_fit(holder([[each, np.int8(7)] for each in readings])).coefficients
    assert both.dtype == float
    assert both.tolist() == [[float(offset), 7], [3, 0], [1, 0]]


@given(st.lists(st.lists(st.integers(-1, 1), min_size=4, max_size=4), max_size=3))
def test_orthogonal_rows_give_the_same_fit_under_any_constraints(rows):
    assume(sp.Matrix(rows).rank() == len(rows))
    constraints = tuple(tuple(map(sp.Integer, [*row, 1])) for row in rows)
    usual = grid_weights(Model("y = [poly(x, 3)]").replace(constraints=constraints), parse_grid(["x=10:15"]))
    found = orthogonalised(usual)
    weights, carries = sp.Matrix(found.weights), sp.Matrix(found.carries)
    assert (weights * weights.T).is_diagonal()
    assert carries.is_upper and carries.diagonal().is_zero_matrix
    assert (sp.eye(4) + carries) * sp.Matrix(usual.weights) == weights


@pytest.mark.parametrize(
    ("target", "precision"), [pytest.param(*each.values[:2], marks=each.marks) for each in WRITERS]
)
def test_the_check_sees_code_that_multiplies_raw_values(monkeypatch, target, precision):
    writer = target_named(target)
    write = writer.grid_source
    no_origin = {"c": "origin = 0;", "numpy": "origin = 0 * values[0]"}[target]
    monkeypatch.setattr(writer, "grid_source", lambda **context: re.sub("origin = .*", no_origin, write(**context)))
    with pytest.raises(CheckError, match="offset sample"):
        generate_grid(QUADRATIC, parse_grid(["x=-3:3"]), target, Options(precision=precision))


def test_numpy_code_passes_the_linters(tmp_path):
    cases = {
        "line": (Model("I = a + b*t"), ["t=-2:2"]),
        "mean": (Model("GAINS = a*t", variables="t,GAINS"), ["t=1:3"]),
        "far": (Model("values = [poly(x, 5), sin(x)]").restricted("a0 + a1 = 2"), ["x=10:40"]),
    }
    for name, (model, grid) in cases.items():
        source = generate_grid(model, parse_grid(grid), "numpy", Options()).source
        (tmp_path / f"{name}.py").write_text(source, "utf-8")
    assert_passes_linters(tmp_path)


@pytest.mark.skipif(not shutil.which("avr-gcc"), reason="there is no compiler for an AVR")
@pytest.mark.parametrize("precision", ["double", "float"])
@pytest.mark.parametrize("kind", ["grid", "export"])
def test_a_32_bit_double_stops_the_build(kind, precision):
    if kind == "grid":
        source = lsqsym.generate(LINE, "c", grid="t=-2:2", precision=precision)
    else:
        source = lsqsym.export(lsqsym.fit(LINE, {"t": [0, 1, 2], "y": [1, 3, 4]}), "curve.h", precision=precision)
    command = ["avr-gcc", "-mmcu=atmega328p", "-std=c99", "-fsyntax-only", "-x", "c", "-"]
    done = subprocess.run(command, input=source, capture_output=True, encoding="utf-8")
    if precision == "float":
        assert done.returncode == 0, done.stderr
    else:
        assert done.returncode and "Generate it with --precision float" in done.stderr
