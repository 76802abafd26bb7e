"""Generated C and JavaScript for several equations, against exact fits of the stacked rows."""

import re
import shutil
from functools import cache

import emulators
import numpy as np
import pytest
from emulators import ATMEGA328P, CORTEX_M4, ONE_AXIS, TOUCH, touches
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import assert_promise, exact, reference, residuals_moved, root
from test_c_header import STRICT, compiled
from test_chips import needs
from test_js import TSC, attempt, run_typescript

import lsqsym
from lsqsym.codegen import Options
from lsqsym.codegen.c.running import Program
from lsqsym.codegen.systems.plan import system_plan_of
from lsqsym.codegen.targets import target_named
from lsqsym.runtime import core

needs_c = pytest.mark.skipif(not shutil.which("gcc"), reason="there is no C compiler")
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
either_precision = pytest.mark.parametrize("precision", ["double", "float"])

HELMERT = "u = a + p*x + q*y; v = b - q*x + p*y"
# What each coefficient multiplies in the equation for u, and in that for v.
TERMS = {
    TOUCH: lambda x, y: [{"a": 1, "b": x, "c": y}, {"d": 1, "f": x, "g": y}],
    HELMERT: lambda x, y: [{"a": 1, "p": x, "q": y}, {"b": 1, "q": -x, "p": y}],
    "u = a + b*x + c*x^2; v = d*x + f*y/3": lambda x, y: [{"a": 1, "b": x, "c": x * x}, {"d": x, "f": y / 3}],
    "u = a + b*x + c*x^2; v = d + b*x + c*x^2": lambda x, y: [
        {"a": 1, "b": x, "c": x * x},
        {"d": 1, "b": x, "c": x * x},
    ],
    "u = a*x + b*x; v = a*y - 1000*b*y": lambda x, y: [{"a": x, "b": x}, {"a": y, "b": -1000 * y}],
    "u = a + b*x; v = a + c*y": lambda x, y: [{"a": 1, "b": x}, {"a": 1, "c": y}],
}
# Calls, constants, offsets, a response that is an input, names that the code uses itself, and sets of every kind.
AWKWARD = [
    ("u = a + b*x; 3 = a*x - b*u", {"variables": ["x", "u"]}),
    ("log(u) = a + b*sin(w*x) + c*cos(w*x); v = a + d*sin(2*w*x) - b*u + x^2", {"constants": {"w": None}}),
    (
        "fitted = a + b*states; weights = c + d*states; equation = f*states + g*columns; weightsEach = f*columns",
        {"variables": ["states", "columns", "fitted", "weights", "equation", "weightsEach"]},
    ),
    (
        "u = a + p*x + q*y - r*z + h*x*y; v = b - q*x + p*y + s*z + k*x*y; w = c + r*x - s*y + p*z",
        {"variables": [*"xyzuvw"]},
    ),
]


def model_of(text):
    return lsqsym.Model(text, variables=[name for name in "xyuv" if name in text])


@cache
def source(text, target, precision="double"):
    return lsqsym.generate(model_of(text), target, precision=precision, check=False)


@cache
def runner(text, target, precision="double"):
    plan = system_plan_of(model_of(text))
    return target_named(target).system_runner(plan, source(text, target, precision), Options(precision=precision))


def floats(values):
    return np.asarray(values, np.float32).astype(float)


def true_sets(text, rows, weights=None):
    """For each set of linked equations: their places, their coefficients' places, the fit, and each one's S_r."""
    count, names = len(rows["x"]), model_of(text).coefficients
    terms, lefts = TERMS[text](exact(rows["x"]), exact(rows["y"])), [exact(rows["u"]), exact(rows["v"])]
    weights = np.broadcast_to(1.0 if weights is None else weights, (2, count))
    for equations in [[0, 1]] if terms[0].keys() & terms[1].keys() else [[0], [1]]:
        own = [name for name in names if any(name in terms[e] for e in equations)]
        columns = [np.concatenate([0 * lefts[e] + terms[e].get(name, 0) for e in equations]) for name in own]
        response, stacked = np.concatenate([lefts[e] for e in equations]), weights[equations].ravel()
        truth = reference(columns, response, stacked)
        squares = exact(stacked) * (response - np.dot(truth.coefficients, columns)) ** 2
        yield equations, [*map(names.index, own)], truth, squares.reshape(-1, count).sum(axis=1)


def draw(text, seed, largest_offset, held=np.asarray):
    random = np.random.default_rng(seed)
    count, scale = random.choice([7, 40, 300], p=[0.5, 0.45, 0.05]), 10 ** random.uniform(-1, 2)
    offsets = random.choice([0, 1, -1], 2) * largest_offset ** random.uniform(size=2)
    x, y = held(scale * (offsets[:, None] + random.normal(size=(2, count))))
    terms = TERMS[text](x, y)
    largest = {name: np.abs(term).max() for each in terms for name, term in each.items()}
    values = {name: random.normal() / size for name, size in largest.items()}
    noises = random.choice([1, 1e-5, 1e-12], (2, 1)) * random.normal(size=(2, count))
    u, v = held(noises + [sum(values[name] * term for name, term in each.items()) for each in terms])
    own = held(10 ** random.uniform(-2, 2, (2, count)) * 10 ** random.uniform(-3, 3, (2, 1)))
    own[1, 0] = 0
    return {"x": x, "y": y, "u": u, "v": v}, [None, own[0], tuple(own)][random.integers(3)]


def hold_to_promise(found, text, rows, weights=None):
    for equations, places, truth, shares in true_sets(text, rows, weights):
        s_r = found.s_r_each[equations]
        assert_promise(found.coefficients[places], found.standard_errors[places], s_r.sum(), truth, found.digits, False)
        leeway = 1e-8 * root(truth.s_r) + residuals_moved(truth, exact=False)
        assert s_r == pytest.approx(shares.astype(float), rel=0, abs=leeway * (2 * root(truth.s_r) + leeway))


@pytest.mark.parametrize("target", [pytest.param("c", marks=needs_c), pytest.param("js", marks=needs_node)])
class TestInDoubles:
    @settings(max_examples=50)
    @given(text=st.sampled_from(list(TERMS)), seed=st.integers(0, 2**32))
    def test_drawn_problems(self, target, text, seed):
        rows, weights = draw(text, seed, 1e4)
        hold_to_promise(runner(text, target)(rows, weights), text, rows, weights)

    @pytest.mark.parametrize("count", [2, 9])
    def test_helmert_on_map_coordinates(self, target, count):
        random = np.random.default_rng(count)
        x, y = np.array([[500_000], [5_400_000]]) + random.uniform(0, 30, (2, count))
        noise = random.normal(0, 0.002, (2, count))
        rows = {"x": x, "y": y, "u": 120 + 0.8 * x + 0.6 * y + noise[0], "v": -75 - 0.6 * x + 0.8 * y + noise[1]}
        found = runner(HELMERT, target)(rows, None)
        ((_, _, truth, _),) = true_sets(HELMERT, rows)
        assert 8 <= found.digits <= truth.digits(found.coefficients)
        assert found.standard_errors == pytest.approx(truth.standard_errors, rel=1e-6, nan_ok=True)
        a, p, q, b = truth.coefficients
        fitted = [a + p * exact(x) + q * exact(y), b - q * exact(x) + p * exact(y)]
        assert found.fitted == pytest.approx(np.array(fitted, float), rel=1e-15)

    @pytest.mark.parametrize("weights", [None, (np.arange(12.0), np.arange(12.0)[::-1])], ids=["alike", "own"])
    def test_nearly_dependent_terms(self, target, weights):
        x, wobble, u, v = np.random.default_rng(0).normal(size=(4, 12))
        rows = {"x": x, "y": x + 1e-8 * wobble, "u": u, "v": v}
        hold_to_promise(runner(TOUCH, target)(rows, weights), TOUCH, rows, weights)

    def test_an_equation_that_has_no_weight_at_all(self, target):
        text = "u = a*x + b*y; v = a*y - b*x"
        rows = dict(zip("xyuv", np.random.default_rng(0).normal(size=(4, 6)), strict=True))
        found = runner(text, target)(rows, (np.zeros(6), np.ones(6)))
        truth = reference([exact(rows["y"]), -exact(rows["x"])], exact(rows["v"]))
        assert_promise(found.coefficients, found.standard_errors, found.s_r, truth, found.digits, False)
        assert found.s_r_each[0] == 0

    @pytest.mark.parametrize(
        ("text", "x", "cause"),
        [
            (HELMERT, [1], "few"),
            (TOUCH, [1, 2], "few"),
            (HELMERT, [1, 1, 1], "dependent"),
            (TOUCH, [1, 2, 3], "dependent"),
        ],
    )
    def test_refusals(self, target, text, x, cause):
        x = np.array(x, float)
        with pytest.raises(ValueError, match=cause):
            runner(text, target)({"x": x, "y": 2 * x, "u": x**2, "v": x**3}, None)

    @pytest.mark.parametrize("noise", [1, 1e-9])
    def test_many_shared_terms(self, target, noise):
        text = "; ".join(f"{left} = " + " + ".join(f"{left}{k}*x^{k}" for k in range(1, 10)) for left in "uv")
        random = np.random.default_rng(0)
        x = random.uniform(-1, 1, 40)
        u, v = random.normal([x + x**9, x**2 - x**5], noise)
        found = runner(text, target)({"x": x, "u": u, "v": v}, None)
        for e, left in enumerate([u, v]):
            truth, own = reference([exact(x) ** k for k in range(1, 10)], exact(left)), slice(9 * e, 9 * e + 9)
            errors = found.standard_errors[own]
            assert_promise(found.coefficients[own], errors, found.s_r_each[e], truth, found.digits, False)

    def test_the_limit_counts_every_equation(self, target):
        text = "; ".join(f"y{k} = " + " + ".join(f"a{k}{j}*x^{j}" for j in range(1, 10)) for k in range(1, 9))
        with pytest.raises(lsqsym.LsqError, match="at most 64 coefficients, not 72"):
            lsqsym.generate(text, target, variables=["x", *(f"y{k}" for k in range(1, 9))])


def test_eliminating_row_by_row_is_the_cores_elimination():
    table = exact(np.random.default_rng(0).integers(-9, 9, 28)).reshape(7, 4)
    whole, by_rows = table.T @ table, table.T @ table
    core.eliminate(3, whole, whole, whole)
    for row in range(4):
        core.eliminate_last(row, by_rows, by_rows, by_rows)
    assert (whole == by_rows).all()


@needs_c
class TestHeader:
    @settings(max_examples=120)
    @given(text=st.sampled_from(list(TERMS)), seed=st.integers(0, 2**32))
    def test_digits_are_honest_in_floats(self, text, seed):
        rows, weights = draw(text, seed, 100, floats)
        found = runner(text, "c", "float")(rows, weights)
        for _, places, truth, _ in true_sets(text, rows, weights):
            assert 3 <= found.digits <= truth.digits(found.coefficients[places])

    @pytest.mark.parametrize(
        ("text", "options", "precision"),
        [(TOUCH, {}, "float"), *((*each, "float") for each in AWKWARD), (*AWKWARD[1], "double")],
    )
    def test_it_passes_its_check_and_compiles_cleanly(self, text, options, precision, tmp_path):
        header = lsqsym.generate(text, "c", precision=precision, name="a_very_long_prefix_of_32_letters", **options)
        assert compiled(["gcc", "-std=c99", "-Wvla", *STRICT], header, tmp_path).stderr == ""
        if shutil.which("g++"):
            assert compiled(["g++", "-fsyntax-only", *STRICT], header, tmp_path).stderr == ""
        assert not re.search(r"^#.*\\$", header, re.MULTILINE)

    @pytest.mark.skipif(not shutil.which("clang"), reason="there is no Clang")
    @pytest.mark.parametrize(("text", "options"), [(TOUCH, {}), *AWKWARD])
    def test_nothing_is_read_before_it_is_set(self, text, options, monkeypatch):
        monkeypatch.setenv("CC", "clang -ftrivial-auto-var-init=pattern")  # Every local number starts as NaN.
        assert "fit_solve_each" in lsqsym.generate(text, "c", precision="float", **options)

    def run(self, text, precision, statements):
        main = f"""
        #include <assert.h>
        #include "generated.h"
        #define NEAR(value, wanted) assert(fabs((value) - (wanted)) < 1e-5)
        int main(void) {{
            static fit_state state, before, states[2];
            fit_result result;
            {precision} fitted[2];
            {statements}
            return 0;
        }}"""
        assert Program(source(text, "c", precision), main).run(b"") == b""

    @either_precision
    def test_the_life_cycle(self, precision):
        """On the corners of a square, u misses a plane by 1 at each, and v by 2."""
        statements = """
        fit_init(&state);
        assert(fit_solve(&state, &result) == FIT_TOO_FEW && isnan(result.s_r_each[1]) && isnan(result.deviations[0]));
        fit_predict(&result, 0, 0, fitted);
        assert(isnan(fitted[0]) && isnan(fitted[1]));
        for (int x = -1; x < 2; x += 2) {
            for (int y = -1; y < 2; y += 2) assert(!fit_add(&state, x, y, 5 + x + x * y, 7 - 3 * y + 2 * x * y));
        }
        before = state;
        assert(fit_add(&state, 1, 1, 1, NAN) == FIT_BAD_SAMPLE && !memcmp(&before, &state, sizeof state));
        assert(!fit_solve(&state, &result) && result.n == 4 && result.s_r == 20 && result.s_r_each[0] == 4);
        assert(result.deviations[0] == 2 && result.deviations[1] == 4 && result.covariance[1][4] == 0);
        NEAR(result.covariance[1][1], 1);
        NEAR(result.covariance[4][4], 4);
        fit_predict(&result, 10, 20, fitted);
        assert(fitted[0] == 15 && fitted[1] == -53);

        for (int i = 0; i < 2000; i++) { /* One side comes to rest at zero, and the inputs drift. */
            const int x = i + i % 3, y = i % 5;
            assert(!fit_forget(&state, 0.75f) && !fit_add(&state, x, y, 0, 1 + x + 2 * y));
        }
        assert(!fit_solve(&state, &result));
        fit_predict(&result, 2000, 1, fitted);
        NEAR(fitted[0], 0);
        NEAR(fitted[1], 2003);
        """
        self.run(TOUCH, precision, statements)

    @either_precision
    def test_weights_of_its_own(self, precision):
        """The weights are so far apart that only one state is scaled down."""
        statements = f"""
        const {precision} heavy = {"1e34f" if precision == "float" else "1e299"}, weights[] = {{heavy, heavy / 1e9f}};
        const {precision} negative[] = {{1, -1}};
        fit_init(&states[0]), fit_init(&states[1]);
        assert(fit_add_each(states, 1, 1, 1, 1, negative) == FIT_BAD_SAMPLE && states[0].n == 0);
        assert(fit_solve_each(states, &result) == FIT_TOO_FEW && isnan(result.coefficients[0]));
        for (int i = 0; i < 9; i++) {{
            const int x = 100 + i / 3, y = i % 3;
            assert(!fit_add_each(states, x, y, 1 + 2 * x + 3 * y, 4 - 3 * x + 2 * y, weights));
        }}
        assert(states[0].scale < states[1].scale && !fit_solve_each(states, &result) && result.n == 9);
        for (int k = 0; k < 4; k++) NEAR(result.coefficients[k], k + 1);
        assert(fit_add_each(states, 1, 1, heavy, 1, weights) == FIT_OUT_OF_RANGE);
        assert(fit_solve_each(states, &result) == FIT_OUT_OF_RANGE);
        """
        self.run(HELMERT, precision, statements)


def test_a_touch_screen_takes_little_more_flash_than_one_equation():
    needs(CORTEX_M4)
    one = emulators.flash(CORTEX_M4, emulators.header(ONE_AXIS), rows=touches()[:3])
    assert emulators.flash(CORTEX_M4, source(TOUCH, "c", "float"), rows=touches()) <= 1.3 * one


def test_a_touch_screen_runs_in_the_memory_of_an_avr():
    needs(ATMEGA328P)
    found = emulators.run(ATMEGA328P, source(TOUCH, "c", "float"), touches())
    assert found["status"] == 0
    assert found["spare"].min() > 0
    for _, places, truth, _ in true_sets(TOUCH, dict(zip("xyuv", touches(), strict=True))):
        assert truth.digits(found["coefficient"][places]) >= 7


def run_everything(header):
    """Every function works, within the stack that the header states."""
    needs(CORTEX_M4)
    found = emulators.run(CORTEX_M4, header, touches(), "-DEVERYTHING")
    assert found["status"] == 0
    allowed = int(re.search(r"STACK_BYTES (\d+)", header)[1])
    assert max(values.max() for name, values in found.items() if name.startswith("stack")) <= allowed
    return found


@pytest.mark.parametrize(
    "text", ["u = a + b*log(x) + c*sin(y); v = d + b*x^(1/3)", "u = a*x; v = b + c*log(y) + d*x^2"]
)
def test_the_stated_stack_is_enough(text):
    run_everything(source(text, "c", "float"))


@pytest.mark.parametrize("text", [TOUCH, HELMERT])
def test_a_fit_on_the_chip_is_right(text):
    found = run_everything(source(text, "c", "float"))
    rows = dict(zip("xyuv", touches(), strict=True))
    values = {}
    for _, places, truth, _ in true_sets(text, rows):
        assert 7 <= found["digits"][0] <= truth.digits(found["coefficient"][places])
        values |= {model_of(text).coefficients[k]: each for k, each in zip(places, truth.coefficients, strict=True)}
    terms = TERMS[text](rows["x"][0], rows["y"][0])
    fitted = [sum(values[name] * term for name, term in each.items()) for each in terms]
    assert found["prediction"] == pytest.approx(fitted, rel=2e-7)


@needs_node
class TestModule:
    SQUARE = "[-1, -1, 1, 1], [-1, 1, -1, 1], [5, 3, 5, 7], [12, 2, 8, 6]"  # As in the header's life cycle.

    def test_the_result(self):
        fit = f"module.fit({self.SQUARE})"
        found, one, many = attempt(source(TOUCH, "js"), f"[{fit}, {fit}.predict(10, 20), {fit}.predict([0, 1, 2], 1)]")
        assert (found["sR"], found["sREach"], found["deviations"], found["n"]) == (20, [4, 16], [2, 4], 4)
        assert found["covariance"] == np.diag([1, 1, 1, 4, 4, 4]).tolist()
        assert (one, many) == ([15, -53], [[5, 6, 7], [4, 4, 4]])

    def test_a_value_of_no_weight_may_be_missing(self):
        call = "module.fit([0, 1, 0, 5], [0, 0, 1, 5], [1, null, 4, NaN], [4, 1, 6, 'x'], { weightsEach: given })"
        found = attempt(source(HELMERT, "js"), call, [[1, 0, 1, 0], [2, 2, 2, 0]])
        assert found["coefficients"] == pytest.approx([1, 2, 3, 4])
        assert found["n"] == 3

    def test_one_number_weighs_a_whole_equation(self):
        found = attempt(source(HELMERT, "js"), f"module.fit({self.SQUARE}, {{ weightsEach: [4, 0.5] }})")
        rows = dict(zip("xyuv", attempt("", f"[{self.SQUARE}]"), strict=True))
        ((_, _, truth, shares),) = true_sets(HELMERT, rows, [[4], [0.5]])
        assert found["standardErrors"] == pytest.approx(truth.standard_errors)
        assert found["deviations"] == pytest.approx(np.sqrt(shares.astype(float) / 2))  # Each has half the freedom.

    @pytest.mark.parametrize(
        ("arguments", "message"),
        [
            (f"{SQUARE}, {{ weightsEach: [1, 1, 1, 1] }}", "each of the 2 equations"),
            (f"{SQUARE}, {{ weightsEach: [1, 1], weights: [1, 1, 1, 1] }}", "not both"),
            (f"{SQUARE}, {{ weightsEach: [1, -1] }}", "negative at index 0"),
            (f"{SQUARE}, {{ weightsEach: [1, [1, 2]] }}", "weights has 2 values, not 4"),
            (f"{SQUARE}, {{ weightsEach: [1, '2'] }}", "weights has 1 values, not 4"),
            (f"{SQUARE}, {{ weightsEach: [1, 0] }}", "Too few rows: 0"),
            ("[1, 2, 3], [1, 4, 9], [1, 2, 3], [1, NaN, 3], { weightsEach: [1, 1] }", "v is not finite at index 1"),
            ("[1, 2, 3], [1, 4, 9], [1, 2, 3], [1, 2], { weightsEach: [1, 1] }", "v has 2 values, not 3"),
            ("null, [1], [1], [1], { weightsEach: [1, 1] }", "x must be an array"),
            ("[1, 2, 3], [1, 4, 9], [1, 2, 3]", "v must be an array"),
        ],
    )
    def test_bad_input(self, arguments, message):
        found = attempt(source(TOUCH, "js"), f"module.fit({arguments})")
        assert found["name"] == "FitError"
        assert message in found["message"]

    def test_a_call_must_be_finite_only_where_its_equation_has_weight(self):
        text = source("u = a + b*log(x); v = c + b*x", "js")
        rows = "[0, 1, 2, 4], [0, 1, 2, 3], [1, 2, 3, 5]"
        assert attempt(text, f"module.fit({rows})")["message"] == "log(x) is not finite at index 0."
        assert attempt(text, f"module.fit({rows}, {{ weightsEach: [[0, 1, 1, 1], 1] }})")["digits"] > 12

    @pytest.mark.parametrize(("text", "options"), AWKWARD)
    def test_it_passes_its_check(self, text, options):
        module = lsqsym.generate(text, "js", **options)
        assert max(map(len, module.splitlines())) <= 120

    @pytest.mark.skipif(not TSC.exists(), reason="needs TypeScript, which `make test` installs")
    def test_typescript_passes_strict_and_types_its_callers(self, tmp_path):
        for k, (text, options) in enumerate([(TOUCH, {}), *AWKWARD]):
            lsqsym.generate(text, "js", output=tmp_path / f"fit{k}.ts", check=False, **options)
        (tmp_path / "caller.ts").write_text(
            f"""import {{ fit }} from "./fit0.js";
            const result = fit({self.SQUARE}, {{ weightsEach: [1, new Float64Array([1, 1, 1, 1])] }});
            const one: number[] = result.predict(10, 20);
            const many: number[][] = result.predict([0], 1);
            console.log(result.sREach[1], one[0], many[1][0]);
            // @ts-expect-error
            result.r2;"""
        )
        assert run_typescript(tmp_path) == "16 15 4\n"
