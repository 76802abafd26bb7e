"""The C header's results, against exact fits."""

import platform
import shutil
from fractions import Fraction
from functools import cache

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nist import MODELS, certified
from oracle import exact, reference, root

import lsqsym
from lsqsym.codegen import Options, generate, plan_of
from lsqsym.codegen.c.running import run_on_rows
from lsqsym.codegen.targets import RIDGE, c

pytestmark = pytest.mark.skipif(not shutil.which("gcc"), reason="there is no C compiler")

THERMISTOR = "1/T = A + B*log(R) + C*log(R)^3"
QUADRATIC = "y = a + b*x + c*x^2"
# Each model's terms, for exact columns.
TERMS = {
    "y = [poly(x, 3)]": lambda x, z: [1, x, x**2, x**3],
    "y = [1, x, z, x*z]": lambda x, z: [1, x, z, x * z],
    "y = [x, z]": lambda x, z: [x, z],
    "y = [1]": lambda x, z: [1],
    "y = [1, x]": lambda x, z: [1, x],
    "y = [1, x^2]": lambda x, z: [1, x**2],
    "y = [z, x*z]": lambda x, z: [z, x * z],
    "y = [1, x - 5, (x + z)^2]": lambda x, z: [1, x - 5, (x + z) ** 2],
    "y = [1, x, abs(z)]": lambda x, z: [1, x, abs(z)],
}


@cache
def runner(model, precision="double", flags=()):
    plan, options = plan_of(lsqsym.Model(model) if isinstance(model, str) else model), Options(precision=precision)
    return c.runner(plan, c.source(plan, options), options, flags)


def floats(values):
    return np.asarray(values, np.float32).astype(float)


def draw(model, seed, largest_offset, held=np.asarray):
    random = np.random.default_rng(seed)
    count, scale = random.choice([9, 40, 1200], p=[0.45, 0.45, 0.1]), 10 ** random.uniform(-1, 2)
    offsets = random.choice([0, 1, -1], 2) * largest_offset ** random.uniform(size=2)
    x, z = held(scale * (offsets[:, None] + random.normal(size=(2, count))))
    columns = np.array(np.broadcast_arrays(x, *TERMS[model](x, z))[1:])
    y = random.normal(size=len(columns)) / np.abs(columns).max(axis=1) @ columns
    y = held(y + random.choice([1, 1e-5, 1e-12, 0]) * random.normal(size=count))
    weights = held(10 ** random.uniform(-3, 3, count)) if random.integers(2) else None
    return {"x": x, "z": z, "y": y}, weights, reference(TERMS[model](exact(x), exact(z)), exact(y), weights)


@settings(max_examples=150)
@given(st.sampled_from(list(TERMS)), st.integers(0, 2**32))
def test_digits_are_honest_in_floats(model, seed):
    rows, weights, truth = draw(model, seed, 100, floats)
    found = runner(model, "float")(rows, weights)
    assert 3 <= found.digits <= truth.digits(found.coefficients)


def call(function, values):
    """The true values of a call, to far more digits than a double has."""
    with mpmath.workdps(40):
        return np.array([Fraction(str(function(float(value)))) for value in values], object)


# Models whose terms are hard on the error bound, each with a constraint on its first three coefficients.
HARD = {
    "y = [1, x, z]": (lambda x, z: [1, x, z], (0, 1, 1)),
    "y = [x, z, x*z]": (lambda x, z: [x, z, x * z], (1, -3, 0)),
    "y = [poly(x, 2)]": (lambda x, z: [1, x, x**2], (1, 2000, 2000**2)),
    "y = [poly(x, 5)]": (lambda x, z: [x**k for k in range(6)], (1, 0, 0)),
    "y = [chebyshev(x, 3)]": (lambda x, z: [1, x, 2 * x * x - 1, 4 * x**3 - 3 * x], (1, 1, 1)),
    "y = [1, (x - 3)^2, x*z/3]": (lambda x, z: [1, (x - 3) ** 2, x * z / 3], (0, 0, 1)),
    "y = [1, log(x), log(x)^3]": (lambda x, z: [1, call(mpmath.log, x), call(mpmath.log, x) ** 3], (1, 7, 0)),
    "y = [1, sin(3*x), sqrt(x), 1/z]": (
        lambda x, z: [1, call(lambda v: mpmath.sin(3 * mpmath.mpf(v)), x), call(mpmath.sqrt, x), 1 / z],
        (0, 1, 0),
    ),
}
RESTRICTIONS = ("", "constraint", "ridge", "constraint and ridge")


@cache
def hard_model(text, restriction):
    model = lsqsym.Model(text)
    left = " + ".join(f"({number})*{name}" for number, name in zip(HARD[text][1], model.coefficients, strict=False))
    return model.restricted([f"{left} = 1"] if "constraint" in restriction else [], ridge="ridge" in restriction)


def draw_hard(text, seed, precision):
    """Offsets, extreme scales, near dependence, lopsided weights, and a wild first row, which is the origin."""
    random, held = np.random.default_rng(seed), floats if precision == "float" else np.asarray

    def either(*choices):
        return choices[random.integers(len(choices))]

    count, far = either(6, 9, 30, 30, 200), 1e3 if precision == "float" else 1e12
    x = either(random.uniform(0, 1, count), np.arange(1.0, count + 1), random.integers(1, 9, count))
    x = (x + either(0.0, 0.0, 3.0, 2e3, 1e6)) * either(1, 1, 1, 0.1, 1 / far, far)
    x[0] *= either(1, 1, 1, 1e3, 1e-3)
    near = x * (1 + either(1e-3, 1e-6, 1e-12) * random.normal(size=count))
    x, z = held([x, either(random.normal(size=count), random.normal(1e6, 1, count), near) * either(1, 1, far**-4)])
    terms = np.array(np.broadcast_arrays(exact(x), *HARD[text][0](exact(x), exact(z)))[1:])
    design = terms.astype(float) - either(0, terms.astype(float).mean(axis=1, keepdims=True))
    y = (
        random.normal(size=len(terms))
        * (random.random(len(terms)) < 0.7)
        / (np.abs(design).max(axis=1) + 1e-99)
        @ design
    )
    y = (y + either(1, 1e-4, 1e-9, 0) * random.normal(size=count) + either(0, 0, 1e4)) * either(1, 1, far**-5, far**4)
    y[0] *= either(1, 1, 1, 1e6)
    weights = either(None, held(10 ** random.uniform(-6, 6, count)))
    return {"x": x, "z": z, "y": held(y), RIDGE: 2.0 ** either(-20, 0, 20)}, weights, terms


def right_digits(model, rows, weights, terms, coefficients):
    """By exact fractions. The penalty is a row for each coefficient, and a constraint is one overwhelming row."""
    y, weights = exact(rows["y"]), exact(np.ones(len(rows["y"])) if weights is None else weights)
    extra = [(np.arange(len(terms) + 1) == j, rows[RIDGE]) for j in np.flatnonzero(model.penalised)]
    extra += [([Fraction(each.p, each.q) for each in constraint], 2**1000) for constraint in model.constraints]
    table = np.column_stack([np.vstack([terms, y]), *(exact(row) for row, _ in extra)])
    truth = reference(table[:-1], table[-1], [*weights, *(Fraction(weight) for _, weight in extra)])
    least = [1e-3 * root(weights.dot(y * y) / weights.dot(term * term)) for term in terms]
    scales = np.maximum(np.abs(np.array(truth.coefficients, float)), least) + 1e-300
    return -np.log10(max((truth.errors(coefficients) / scales).max(), 1e-17))


@pytest.mark.parametrize("precision", ["double", "float"])
@pytest.mark.parametrize("text", HARD)
def test_digits_are_never_more_than_are_right(text, precision):
    fitted = 0
    for seed in range(60):
        model = hard_model(text, RESTRICTIONS[seed % 4])
        rows, weights, terms = draw_hard(text, seed, precision)
        try:
            found = runner(model, precision)(rows, weights)
        except lsqsym.LsqError as error:
            assert "refused" in str(error)
            continue
        fitted += 1
        assert found.digits <= right_digits(model, rows, weights, terms, found.coefficients), seed
    assert fitted >= 15


@pytest.mark.parametrize("name", MODELS)
def test_nist(shared, name):
    problem = certified(shared, name)
    rows = dict(zip(lsqsym.Model(problem.model).variables, problem.variables, strict=True))
    assert problem.digits(runner(problem.model)(rows, None).coefficients) >= 13


@pytest.mark.parametrize("name", ["cramer_float32", "c_fractions", "piecewise_guard", "step_on_a_sample", "names_E_I"])
def test_known_faults(faults, name):
    case = faults[name]
    found = runner(case["model"], case["options"].get("c_type", "double"))(case["data"], None)
    expected = case["expected"]
    np.testing.assert_allclose(found.coefficients, [*expected["coefficients"].values()], rtol=expected["rtol"])


def thermistor_error(kelvin, ohms):
    rows = {"R": ohms, "T": kelvin}
    wanted = lsqsym.load(THERMISTOR).fit(ohms, kelvin).predict(ohms)
    return np.abs(1 / runner(THERMISTOR, "float")(rows, None).fitted - 1 / wanted).max()


@pytest.mark.parametrize("unit", [1, 1000])
def test_a_real_thermistor_in_floats(shared, unit):
    celsius, _, kilohms, _ = np.loadtxt(shared / "reference/real/ntc_10k.csv", delimiter=",", unpack=True)
    used = (celsius >= 30) & (celsius <= 45)
    assert thermistor_error(celsius[used] + 273.15, kilohms[used] * unit) < 2e-4


def test_a_made_up_thermistor_in_floats():
    kelvin = np.arange(30, 45.1, 0.5) + 273.15
    assert thermistor_error(kelvin, np.round(1e4 * np.exp(3950 * (1 / kelvin - 1 / 298.15)))) < 2e-4


def test_the_logarithm_of_floats_is_good_to_ten_digits():
    model = lsqsym.Model("y = a*log(x)")
    x = floats(np.exp(np.random.default_rng(0).normal(size=20000) * np.repeat([0.01, 0.3, 3, 15], 5000)))
    statement = "fit_wide log = fit_wide_log(fit_widen(in[0])); out[0] = log.high; out[1] = log.middle;"
    found = run_on_rows(c.source(plan_of(model), Options(precision="float")), "float", statement, x[:, None], 2)
    np.testing.assert_allclose(found.sum(axis=1), np.log(x), rtol=1e-10)


@pytest.mark.parametrize("flags", [(), ("-march=native", "-ffp-contract=fast")])
def test_a_wide_operation_is_within_its_epsilon(flags, monkeypatch):
    """The bound on `digits` rests on this. Half the totals nearly cancel their product."""
    monkeypatch.setenv("CC", " ".join(["gcc", *flags]))
    random, count = np.random.default_rng(0), 4000
    a, b, total = (exact(random.normal(size=count)) / 3 for _ in range(3))
    total[::2] = -(a * b * (1 + total / exact(2.0 ** random.integers(0, 70, count))))[::2]
    parts = []
    for rest in total, a, b:
        for _ in range(3):
            parts.append(floats(rest.astype(float)))
            rest = rest - exact(parts[-1])
    statement = """fit_wide given[3], found[2];
    memcpy(given, in, sizeof given);
    found[0] = given[0];
    fit_add_product(&found[0], &given[1], &given[2]);
    fit_divide(&found[1], &given[1], &given[2]);
    memcpy(out, found, sizeof found);"""
    source = c.source(plan_of(lsqsym.Model("y = a")), Options(precision="float"))
    found = run_on_rows(source, "float", statement, np.column_stack(parts), 6).T
    total, a, b, added, quotient = (sum(map(exact, each)) for each in np.vstack([parts, found]).reshape(5, 3, -1))
    assert (abs(added - total - a * b) <= (abs(total) + abs(a * b)) / 2**68).all()
    assert (abs(quotient - a / b) <= abs(a / b) / 2**68).all()
    np.testing.assert_allclose(found[0], added.astype(float), rtol=2**-23)


def test_a_distant_circle_in_floats():
    random = np.random.default_rng(0)
    points = 20000 - 15000j + random.normal(300, 0.5, 500) * np.exp(1j * random.uniform(0, 2 * np.pi, 500))
    x, y = floats(points.real), floats(points.imag)
    found = runner("x^2 + y^2 = a + b*x + c*y", "float")({"x": x, "y": y}, None)
    truth = reference([1, exact(x), exact(y)], exact(x) ** 2 + exact(y) ** 2)
    assert 7 <= found.digits <= truth.digits(found.coefficients)
    a, b, c = found.coefficients
    np.testing.assert_allclose([b / 2, c / 2, np.sqrt(a + b**2 / 4 + c**2 / 4)], [20000, -15000, 300], atol=0.2)


@pytest.mark.parametrize("frequency", ["2*pi*0.4321", None])
def test_a_long_sine_record_in_floats(frequency):
    model = lsqsym.Model("y = a + b*sin(w*t) + c*cos(w*t)", constants={"w": frequency})
    t, w = np.arange(2.0**20), 2 * np.pi * 0.4321 if frequency else float(np.float32(2.7))
    design = np.column_stack([t**0, np.sin(w * t), np.cos(w * t)])
    y = floats(design @ [2048, 1200, -900] + np.random.default_rng(0).normal(size=len(t)))
    found = runner(model, "float")({"t": t, "y": y, "w": w}, None)
    wanted, (s_r,), *_ = np.linalg.lstsq(design, y)
    assert 5 <= found.digits <= -np.log10(np.abs(found.coefficients / wanted - 1).max())
    assert found.s_r == pytest.approx(s_r, rel=1e-4)


@pytest.mark.parametrize(("start", "digits"), [(1e4, 5), (1e9, 5), (1e13, 4), (1e17, 1)])
def test_huge_angles_in_floats(start, digits):
    random = np.random.default_rng(0)
    x = floats(start * random.uniform(1, 2, 20))
    wave = call(lambda value: mpmath.sin(3 * mpmath.mpf(value)), x)
    y = floats(wave.astype(float) + random.normal(0, 0.1, 20))
    found = runner("y = a*sin(3*x)", "float")({"x": x, "y": y}, None)
    assert digits <= found.digits <= reference([wave], exact(y)).digits(found.coefficients)


def test_a_wave_sampled_at_its_zeros_is_dependent():
    t = np.arange(5000.0)
    for precision in "double", "float":
        with pytest.raises(lsqsym.LsqError, match="dependent"):
            runner("y = a + b*sin(pi*t)", precision)({"t": t, "y": np.cos(t)}, None)


@pytest.mark.parametrize(("precision", "centre", "digits"), [("double", 1e9, 15), ("float", 1e4, 6)])
@pytest.mark.parametrize("weight", [None, 1e-25])
def test_a_far_off_first_row(precision, centre, digits, weight):
    random = np.random.default_rng(0)
    x, y = np.append(0, centre + np.arange(60.0)), floats(random.normal(size=61))
    weights = weight and floats(np.append(weight, np.ones(60)))
    found = runner(QUADRATIC, precision)({"x": x, "y": y}, weights)
    truth = reference([1, exact(x), exact(x) ** 2], exact(y), weights)
    assert digits <= found.digits <= truth.digits(found.coefficients)


@pytest.mark.parametrize("precision", ["double", "float"])
@pytest.mark.parametrize(
    "flags",
    [
        "-O0",
        "-O3 -ffp-contract=fast",
        "-O3 -march=native -ffp-contract=fast",
        "-O3 -march=native -ffp-contract=fast -U__FP_FAST_FMA -U__FP_FAST_FMAF",
    ],
)
def test_fused_multiplies_change_nothing(precision, flags):
    """Only exact products give a response that is exactly quadratic an S_r this small."""
    x = floats(np.random.default_rng(0).integers(-(2**11), 2**11, 50) / 2**11)
    weights = floats(np.random.default_rng(1).uniform(1, 2, 50))
    found = runner(QUADRATIC, precision, tuple(flags.split()))({"x": x, "y": x * x - 0.5}, weights)
    assert found.coefficients.tolist() == [-0.5, 0, 1]
    assert found.s_r == 0


@pytest.mark.parametrize("precision", ["double", "float"])
def test_a_constraint_with_a_ridge(precision):
    x, y = np.array([1.0, 2, 4, 7, 8]), np.array([3.0, 1, 4, 1, 5])
    model = lsqsym.Model(QUADRATIC).restricted("a + b = 1", ridge=True)
    found = runner(model, precision)({"x": x, "y": y, RIDGE: 4}, None)
    # Put a = 1 - b, and write the penalty as two more rows.
    b, c = reference([exact([*(x - 1), 2, 0]), exact([*x**2, 0, 2])], exact([*(y - 1), 0, 0])).coefficients
    np.testing.assert_allclose(found.coefficients, np.array([1 - b, b, c], float), rtol=10**-found.digits)
    assert found.digits > 6
    assert np.isnan(found.standard_errors).all()


@pytest.mark.parametrize(("x_scale", "y_scale"), [(1e-12, 1), (1, 1e-30), (1e12, 1), (1, 1e25)])
def test_floats_out_of_range_are_refused(x_scale, y_scale):
    x = np.arange(8.0)
    with pytest.raises(lsqsym.LsqError, match="overflow or underflow"):
        runner(QUADRATIC, "float")({"x": x * x_scale, "y": np.cos(x) * y_scale}, None)


def test_a_bad_sample_in_floats_is_named():
    with pytest.raises(lsqsym.LsqError, match=r"refused x = -1\.0, y = 2\.0\. A value or a term is not finite"):
        runner("y = a*log(x)", "float")({"x": np.array([3.0, -1]), "y": np.array([1.0, 2])}, None)


def test_digits_count_the_rounding_inside_a_hinge():
    x, y = np.array([10000.47394815, 10001.34797818]), np.array([1.0, 2])
    found = runner("y = a + b*max(x - 0.7, 0)")({"x": x, "y": y}, None)
    assert found.digits < 13  # Each difference is off by up to 1e-12.


def test_the_error_on_data_counts_its_rounding_to_floats():
    x = 1.7e9 + 100 * np.arange(50.0)
    data = {"x": x, "y": (x - x[0]) / 100}
    (agreement,) = generate(lsqsym.Model("y = a + b*x"), "c", Options(precision="float"), data).agreements
    assert agreement.precise > 6
    assert 0.3 < agreement.largest_error < 1  # Floats there are 128 apart.


@pytest.mark.parametrize("order", ["y = [poly(x, 3)]", "y = d*x^3 + c*x^2 + b*x + a"])
def test_a_cubic_in_raw_24_bit_counts(order):
    random = np.random.default_rng(0)
    x = random.integers(0, 2**24, 2000).astype(float)
    y = floats(np.polyval([3, -2, 1, 5], x / 2**24) + random.normal(0, 1e-3, len(x)))
    found = runner(order, "float")({"x": x, "y": y}, None)
    truth = reference([exact(x) ** k for k in range(4)][:: 1 if "poly" in order else -1], exact(y))
    assert 7 <= found.digits <= truth.digits(found.coefficients)
    np.testing.assert_allclose(found.standard_errors, truth.standard_errors, rtol=1e-6)


def scaled_cubic(x_scale, y_scale, noise, count):
    """A fit in floats, and the exact one."""
    random = np.random.default_rng(0)
    place = random.integers(0, 128, count) / 128
    x = floats(x_scale * place)
    y = floats(y_scale * (np.polyval([3, -2, 1, 5], place) + noise * random.integers(-2, 3, count)))
    found, truth = runner("y = [poly(x, 3)]", "float")({"x": x, "y": y}, None), grouped_reference(x, y, 3)
    assert 4 <= found.digits <= truth.digits(found.coefficients)
    return found, truth


@pytest.mark.parametrize("case", [(2**24, 1e-6, 1e-5, 10**6), (1e-5, 1, 1e-3, 1000), (1e-4, 1, 1e-6, 1000)])
def test_s_r_is_right_where_one_column_nears_underflow(case):
    found, truth = scaled_cubic(*case)
    assert found.s_r == pytest.approx(float(truth.s_r), rel=1e-5, abs=0)


@pytest.mark.parametrize("case", [(2**24, 1e-9, 1e-3, 10**6), (1, 1e-16, 1e-4, 1000)])
def test_an_s_r_that_underflow_hides_is_not_given_as_zero(case):
    found, _ = scaled_cubic(*case)
    assert np.isnan([found.s_r, *found.standard_errors]).all()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the mode is set through SSE")
def test_digits_are_honest_when_the_chip_flushes_to_zero(tmp_path):
    (tmp_path / "flush.h").write_text(
        "#include <xmmintrin.h>\n"
        "__attribute__((constructor)) static void flush(void) { _mm_setcsr(_mm_getcsr() | 0x8040); }\n"
    )
    run, random = runner(QUADRATIC, "float", ("-include", str(tmp_path / "flush.h"))), np.random.default_rng(0)
    for y_scale in np.repeat([1e-16, 1e-15, 1e-14, 1e-13], 5):  # The last coefficient is near 1e-32.
        x, y = floats(1e8 * random.normal(30, 1, 12)), floats(y_scale * random.normal(size=12))
        found = run({"x": x, "y": y}, None)
        assert found.digits <= reference([1, exact(x), exact(x) ** 2], exact(y)).digits(found.coefficients)


@pytest.mark.parametrize("degree", [10, 11])
def test_a_clean_fit_of_high_degree_passes_the_check_in_floats(degree):
    assert generate(lsqsym.Model(f"y = [poly(x, {degree})]"), "c", Options(precision="float")).agreements


@pytest.mark.parametrize("restriction", RESTRICTIONS)
@pytest.mark.parametrize("text", ["y = a*x^2 + b*x + c", "y = a*x*z + b*z", "y = a*(x - 3)^2 + b*x + c"])
def test_terms_in_any_order(text, restriction):
    constraints = ["a + 2*b = 1"] if "constraint" in restriction else []
    model = lsqsym.Model(text).restricted(constraints, ridge="ridge" in restriction)
    assert generate(model, "c", Options()).agreements


@pytest.mark.parametrize(("precision", "count", "digits"), [("float", 10_000_000, 7), ("double", 100_000, 15)])
def test_forgetting_follows_a_drifting_x(precision, count, digits):
    statement = f"""
    static fit_state state;
    fit_result result;
    fit_init(&state);
    for (int i = 0; i < {count}; i++) {{
        if (fit_forget(&state, 0.96875f) || fit_add(&state, i, i % 1000 * (i % 1000) + i % 7)) return 1;
    }}
    if (fit_solve(&state, &result) || result.n != {count}) return 1;
    memcpy(out, result.coefficients, sizeof result.coefficients);
    out[3] = result.digits, out[4] = result.s_r, out[5] = result.standard_errors[2];
    out[6] = fit_predict(&result, {count});"""
    source = c.source(plan_of(lsqsym.Model(QUADRATIC)), Options(precision=precision))
    *coefficients, claimed, s_r, error, ahead = run_on_rows(source, precision, statement, np.zeros((1, 1)), 7)[0]
    i = np.arange(count - 2500, count)  # Earlier samples weigh under 1e-34.
    weights = [Fraction(31, 32) ** int(age) for age in count - 1 - i]
    truth = reference([1, exact(i), exact(i) ** 2], exact((i % 1000) ** 2 + i % 7), weights)
    assert digits <= claimed <= truth.digits(coefficients)
    assert s_r == pytest.approx(float(truth.s_r), rel=1e-6)
    assert error == pytest.approx(root(truth.inverse[2][2] * truth.s_r / (32 - 3)), rel=1e-5)  # 32 samples' worth.
    assert ahead == pytest.approx(float(sum(a * count**k for k, a in enumerate(truth.coefficients))), rel=2e-7)


def fit_with_forgetting(model, precision, rows, factor):
    """For each row, a status, `digits` and the coefficients, from a solve just after it."""
    source, size = c.source(plan_of(model), Options(precision=precision)), len(model.terms)
    sample = ", ".join(f"in[{k}]" for k in range(len(model.variables)))
    statement = f"""
    static fit_state state;
    static int started;
    fit_result result;
    if (!started++) fit_init(&state);
    if (fit_forget(&state, {factor!r}) || fit_add(&state, {sample})) return 1;
    out[0] = fit_solve(&state, &result), out[1] = result.digits;
    memcpy(out + 2, result.coefficients, sizeof result.coefficients);"""
    table = np.column_stack([rows[name] for name in model.variables])
    return run_on_rows(source, precision, statement, table, size + 2)


def draw_drifting(text, seed, precision):
    """x drifts, wanders or jumps, and y may have a spike."""
    random, held, count = np.random.default_rng(seed), floats if precision == "float" else np.asarray, 150
    steps = [np.ones(count), random.normal(size=count), 1 + 1e3 * (random.random(count) < 0.02)][seed % 3]
    x, z = held([np.abs(steps.cumsum()) + random.uniform(1, 2, count), random.normal(size=count).cumsum()])
    y = held(np.sin(x / 20) + z + random.normal(0, 0.01, count) + 1e5 * (random.random(count) < 0.005))
    terms = np.array(np.broadcast_arrays(exact(x), *HARD[text][0](exact(x), exact(z)))[1:])
    return {"x": x, "z": z, "y": y, RIDGE: 0}, terms


@pytest.mark.parametrize("precision", ["double", "float"])
@pytest.mark.parametrize("text", HARD)
def test_digits_are_honest_under_forgetting(text, precision):
    fitted = 0
    for seed in range(4):
        model, factor = hard_model(text, RESTRICTIONS[seed % 2]), (0.75, 0.9375)[seed // 2 % 2]
        rows, terms = draw_drifting(text, seed, precision)
        status, digits, *coefficients = fit_with_forgetting(model, precision, rows, factor)[-1]
        weights = [Fraction(factor) ** age for age in reversed(range(len(rows["y"])))]
        if not status:
            fitted += 1
            assert digits <= right_digits(model, rows, weights, terms, coefficients), seed
    assert fitted


@pytest.mark.parametrize(
    ("x_scale", "y_scale", "weight"), [(1, 1, 1e-30), (1, 1e-3, 1e38), (3e10, 1e-6, 1), (1e-7, 1e12, 1)]
)
def test_digits_are_honest_at_the_ends_of_the_range(x_scale, y_scale, weight):
    random = np.random.default_rng(0)
    x, y = floats(x_scale * random.uniform(9, 11, 30)), floats(y_scale * random.normal(size=30))
    weights = floats(weight * random.uniform(1, 2, 30))
    found = runner(QUADRATIC, "float")({"x": x, "y": y}, weights)
    assert found.digits <= reference([1, exact(x), exact(x) ** 2], exact(y), weights).digits(found.coefficients)


def grouped_reference(x, y, degree):
    """The exact fit of a long record whose rows repeat: each distinct row once, weighted by its count."""
    rows, counts = np.unique(x + 1j * y, return_counts=True)
    return reference([exact(rows.real) ** k for k in range(degree + 1)], exact(rows.imag), counts)


@pytest.mark.parametrize(
    ("degree", "start", "span", "count", "first", "digits"),
    [
        (3, 1000, 100, 1000, None, 7.2),
        (3, 1000, 100, 10**6, None, 7.2),
        (5, 0, 10, 10**6, None, 7.1),
        (2, 20, 5, 1000, -999, 7.2),
        (1, 0, 1, 1000, 65535, 7.2),
        (2, 0, 100, 10**5, None, 7.2),
        (2, 0, 100, 3 * 10**6, None, 7.2),
    ],
)
def test_long_and_lopsided_records_in_floats(degree, start, span, count, first, digits):
    random = np.random.default_rng(0)
    place = random.integers(0, 128, count) / 127
    x = floats(start + span * place)
    y = floats(np.polyval(np.arange(1, degree + 2), place) + random.integers(-3, 4, count) / 10)
    x[0] = first or x[0]
    found, truth = runner(f"y = [poly(x, {degree})]", "float")({"x": x, "y": y}, None), grouped_reference(x, y, degree)
    assert digits <= round(found.digits, 1) <= truth.digits(found.coefficients)
    assert found.s_r == pytest.approx(float(truth.s_r), rel=2e-7)


@pytest.mark.parametrize("restriction", RESTRICTIONS)
@pytest.mark.parametrize("text", ["y = [poly(x, 3)]", "y = [1, x, x^2, x^3, sqrt(x)]"])
def test_scaled_states_merge(text, restriction):
    """Each third of the rows is a state of its own, with a scale of its own."""
    random = np.random.default_rng(0)
    x, weights = np.sort(random.integers(0, 2**24, 90)).astype(float), floats(10 ** random.uniform(-3, 3, 90))
    y = floats(np.polyval([3, -2, 1, 5], x / 2**24) + random.normal(0, 1e-3, len(x)))
    model = lsqsym.Model(text).restricted(["a0 = 5"] * ("constraint" in restriction), ridge="ridge" in restriction)
    terms = np.array([*(exact(x) ** k for k in range(4)), call(mpmath.sqrt, x)][: len(model.terms)])
    rows = {"x": x, "y": y, RIDGE: 2.0**40}
    found = runner(model, "float")(rows, weights)
    assert 2 <= found.digits <= right_digits(model, rows, weights, terms, found.coefficients)


def test_a_model_too_wide_for_floats_is_sent_to_doubles():
    with pytest.raises(lsqsym.LsqError, match=r"within rounding\. Floats may not be enough .* --precision double"):
        lsqsym.generate("y = [poly(x, 13)]", "c", precision="float")
    assert "double" in lsqsym.generate("y = [poly(x, 13)]", "c")
