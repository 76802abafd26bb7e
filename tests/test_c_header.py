"""The C header as its user meets it: compilers, names and calls."""

import re
import shutil
import subprocess

import pytest

import lsqsym
from lsqsym.codegen import Options, plan_of
from lsqsym.codegen.c.running import Program
from lsqsym.codegen.targets import c

pytestmark = pytest.mark.skipif(not shutil.which("gcc"), reason="there is no C compiler")

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Wdouble-promotion", "-Wconversion", "-Wshadow", "-Werror"]
CORTEX_M4 = ["arm-none-eabi-gcc", "-std=c99", "-mcpu=cortex-m4", "-mthumb", "-Os"]
LINE = lsqsym.Model("y = a + b*x")
WAVE = lsqsym.Model("y = a + b*sin(w*t) + c*log(t) + d*t^2", constants={"w": None})
MODELS = [
    lsqsym.Model("y = a"),
    lsqsym.Model("y = a*z + b*x*z + u^2"),
    lsqsym.Model("y0 = a + b*I + c*int + d*`x */ #error ??/` + e*ADC + f*state + g*class + h*sin + i*fit_add"),
    lsqsym.Model("log(y) = a*where(x > 2, sqrt(x - 2), 0) + b*step(x - 1) + c*max(x, 3) + d/tan(x) + e*x^(1/3)"),
    lsqsym.Model("y = [chebyshev(x, 3)]").restricted("a0 + a1 = 1/3", ridge=True),
    WAVE,
]


def header(model, precision="double", name=None):
    return c.source(plan_of(model), Options(name, precision))


def compiled(command, source, folder):
    """Every function is compiled, called or not."""
    (folder / "fit.h").write_text(source, "utf-8")
    (folder / "main.c").write_text('#define ADC (*)\n#include "fit.h"\n')
    command = [*command, "-fkeep-inline-functions", "-c", "main.c"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("model", MODELS, ids=range(len(MODELS)))
@pytest.mark.parametrize(("precision", "name"), [("double", None), ("float", "a_very_long_prefix_of_32_letters")])
def test_it_passes_its_check_and_compiles_cleanly(model, precision, name, tmp_path):
    source = lsqsym.generate(model, "c", name=name, precision=precision)
    assert compiled(["gcc", "-std=c99", "-Wvla", "-include", "complex.h", *STRICT], source, tmp_path).stderr == ""
    if shutil.which("g++"):
        assert compiled(["g++", "-fsyntax-only", *STRICT], source, tmp_path).stderr == ""


@pytest.mark.parametrize("model", MODELS, ids=range(len(MODELS)))
def test_no_function_is_over_60_lines(model):
    functions = re.findall(r"^static [^;]*?^\{.*?^\}", header(model, "float"), re.DOTALL | re.MULTILINE)
    assert max(len(function.splitlines()) for function in functions) <= 60


@pytest.mark.parametrize("model", MODELS, ids=range(len(MODELS)))
@pytest.mark.parametrize("precision", ["double", "float"])
def test_no_directive_is_wrapped(model, precision):
    assert not re.search(r"^#.*\\$", header(model, precision, "a_very_long_prefix_of_32_letters"), re.MULTILINE)


@pytest.mark.parametrize("flag", ["-ffast-math", "-Ofast", "-ffinite-math-only"])
def test_unsafe_flags_are_refused(flag, tmp_path):
    assert "#error" in compiled(["gcc", flag], header(LINE), tmp_path).stderr


@pytest.mark.skipif(not shutil.which(CORTEX_M4[0]), reason="there is no ARM compiler")
@pytest.mark.parametrize("unit", [["-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"], ["-mfloat-abi=soft"]])
@pytest.mark.parametrize("model", MODELS[3:], ids=range(3))
def test_floats_on_a_cortex_m4_need_no_doubles_heap_or_globals(model, unit, tmp_path):
    assert compiled([*CORTEX_M4, *unit, *STRICT], header(model, "float"), tmp_path).stderr == ""
    listing = subprocess.check_output(["arm-none-eabi-nm", "main.o"], cwd=tmp_path, text=True)
    symbols = {line.split()[-1]: line.split()[-2] for line in listing.splitlines()}
    assert "fit_solve" in symbols
    assert set(symbols.values()) <= {"t", "r", "U"}
    for name in (name for name, kind in symbols.items() if kind == "U"):
        assert name.startswith(("__aeabi_f", "mem")) or name.endswith("f"), name
        assert not name.startswith("__aeabi_d") and not name.endswith("2d"), name


def run_statements(model, precision, statements):
    main = f"""
    #include <assert.h>
    #include "generated.h"
    #define REFUSED(call, status) before = state; assert(call == status && !memcmp(&before, &state, sizeof state))
    int main(void) {{ static fit_state state, other, before; fit_result result; {statements} return 0; }}
    """
    assert Program(header(model, precision), main).run(b"") == b""


@pytest.mark.parametrize(("precision", "huge"), [("double", "1e200"), ("float", "1e25f")])
def test_a_bad_sample_leaves_the_state_whole(precision, huge):
    statements = f"""
    assert(fit_init(&state, NAN) == FIT_BAD_ARGUMENT && fit_init(&state, 2) == FIT_OK);
    for (int t = 1; t < 9; t++) {{
        REFUSED(fit_add(&state, NAN, 1), FIT_BAD_SAMPLE);
        REFUSED(fit_add(&state, 1, -INFINITY), FIT_BAD_SAMPLE);
        REFUSED(fit_add(&state, 0, 1), FIT_BAD_SAMPLE);
        REFUSED(fit_add(&state, {huge}, NAN), FIT_BAD_SAMPLE);
        for (int k = 0; k < 2; k++) {{ /* A reading out of range leaves a mark for solve, and nothing else. */
            other = state;
            assert(fit_add(&other, k ? {huge} : 1, k ? 1 : {huge}) == FIT_OUT_OF_RANGE);
            assert(fit_solve(&other, &result) == FIT_OUT_OF_RANGE);
            other.refused = 0;
            assert(!memcmp(&other, &state, sizeof state));
        }}
        REFUSED(fit_add_weighted(&state, 1, 1, -1), FIT_BAD_SAMPLE);
        REFUSED(fit_add_weighted(&state, 1, 1, NAN), FIT_BAD_SAMPLE);
        REFUSED(fit_add_weighted(&state, 1, NAN, 0), FIT_OK);
        assert(fit_add(&state, t, 3 + t * t) == FIT_OK);
    }}
    fit_init(&other, 3);
    REFUSED(fit_merge(&state, &other), FIT_BAD_ARGUMENT);
    assert(fit_solve(&state, &result) == FIT_OK && result.n == 8 && fabs(fit_predict(&result, 10) - 103) < 1e-4);
    """
    run_statements(WAVE, precision, statements)


@pytest.mark.parametrize("precision", ["double", "float"])
def test_merging_and_failed_solves(precision):
    statements = """
    fit_init(&state), fit_init(&other);
    assert(fit_merge(&state, &other) == FIT_OK && fit_solve(&state, &result) == FIT_TOO_FEW);
    fit_add(&other, 1, 0), fit_add(&other, 1, 2);
    assert(fit_merge(&state, &other) == FIT_OK && fit_solve(&state, &result) == FIT_DEPENDENT);
    assert(isnan(result.coefficients[0]) && isnan(fit_predict(&result, 1)));
    fit_init(&other), fit_add(&other, 3, 5);
    assert(fit_merge(&state, &other) == FIT_OK && fit_merge(&state, &state) == FIT_OK);
    assert(fit_solve(&state, &result) == FIT_OK && result.n == 6 && result.s_r == 4);
    assert(result.coefficients[0] == -1 && result.coefficients[1] == 2 && fabs(result.r2 - 8 / 9.5) < 1e-7);
    assert(fabs(result.covariance[0][1] + 10.0 / 32) < 1e-6 && fabs(result.covariance[1][1] - 6.0 / 32) < 1e-6);
    """
    run_statements(LINE, precision, statements)


@pytest.mark.parametrize("precision", ["double", "float"])
def test_forgetting_all_or_nothing(precision):
    statements = """
    fit_init(&state);
    assert(fit_forget(&state, 0.5f) == FIT_OK && fit_add(&state, 50, 9) == FIT_OK && fit_add(&state, 60, 1) == FIT_OK);
    REFUSED(fit_forget(&state, -1), FIT_BAD_ARGUMENT);
    REFUSED(fit_forget(&state, 2), FIT_BAD_ARGUMENT);
    REFUSED(fit_forget(&state, NAN), FIT_BAD_ARGUMENT);
    assert(fit_forget(&state, 1) == FIT_OK && fit_solve(&state, &result) == FIT_OK && fit_predict(&result, 55) == 5);
    assert(fit_forget(&state, 0) == FIT_OK && fit_solve(&state, &result) == FIT_TOO_FEW);
    fit_add(&state, 0, 1), fit_add(&state, 1, 3);
    assert(fit_solve(&state, &result) == FIT_OK && result.coefficients[0] == 1 && result.coefficients[1] == 2);
    for (int level = 7; level >= 0; level -= 7) { /* A signal that rests, until its past underflows. */
        for (int i = 0; i < 9000; i++) {
            assert(fit_forget(&state, 0.75f) == FIT_OK && fit_add(&state, i % 10, level) == FIT_OK);
            assert(fit_solve(&state, &result) == FIT_OK);
        }
        assert(fabs(fit_predict(&result, 3) - level) < 1e-30);
    }
    """
    run_statements(LINE, precision, statements)


def test_the_layout_number_tells_states_apart():
    def layout(*arguments):
        return re.search(r"_LAYOUT (0x[0-9A-F]{8})", header(*arguments))[1]

    assert layout(LINE) == layout(LINE, "double", "other")
    assert len({layout(LINE), layout(LINE, "float"), layout(lsqsym.Model("y = a + b*log(x)"))}) == 3


def test_solve_does_not_fit_the_rest_when_a_reading_was_out_of_range():
    statements = """
    fit_init(&state), fit_init(&other);
    for (int x = 0; x < 9; x++) assert(fit_add(&state, x, x % 2) == FIT_OK);
    assert(fit_add(&other, 0, 0) == FIT_OK && fit_add(&other, 1 << 24, 1) == FIT_OUT_OF_RANGE);
    assert(fit_solve(&state, &result) == FIT_OK && fit_merge(&state, &other) == FIT_OK);
    assert(fit_solve(&state, &result) == FIT_OUT_OF_RANGE && result.n == 10 && isnan(fit_predict(&result, 0)));
    for (int i = 0; i < 500; i++) assert(!fit_forget(&state, 0.9f) && !fit_add(&state, i % 9, i % 2));
    assert(fit_solve(&state, &result) == FIT_OK); /* The reading would have been forgotten by now. */
    assert(fit_add_weighted(&state, 1, 5e18f, 1e9f) == FIT_OUT_OF_RANGE);
    assert(fit_solve(&state, &result) == FIT_OUT_OF_RANGE);
    fit_init(&other);
    assert(fit_forget(&state, 0) == FIT_OK && !memcmp(&state, &other, sizeof state));
    """
    run_statements(lsqsym.Model("y = [poly(x, 4)]"), "float", statements)


def test_a_forgotten_spike_leaves_no_trace():
    """The spike scales the sums down so far that the later samples would underflow."""
    statements = """
    fit_result wanted;
    fit_init(&state), fit_init(&other);
    for (int i = 0; i < 5000; i++) {
        const float x = i % 17 * 1e-4f, y = 1 + x + i % 3 * 1e-5f;
        assert(!fit_forget(&state, 0.9f) && !fit_add(&state, i == 50 ? 9e7f : x, y));
        assert(!fit_forget(&other, 0.9f) && !fit_add(&other, x, y));
    }
    assert(fit_solve(&state, &result) == FIT_OK && fit_solve(&other, &wanted) == FIT_OK);
    assert(result.digits >= 7 && fabs(result.s_r / wanted.s_r - 1) < 1e-6);
    for (int k = 0; k < 4; k++) assert(fabs(result.coefficients[k] / wanted.coefficients[k] - 1) < 1e-6);
    """
    run_statements(lsqsym.Model("y = [poly(x, 3)]"), "float", statements)


def test_the_size_is_reported():
    options = Options("line", "float")
    source = c.source(plan_of(LINE), options)
    sizes, stack = c.notes(plan_of(LINE), source, options)
    # n, a wide count, two origins, the scale, the refusal, two floats for each of three columns, six sums; padded.
    assert sizes.startswith("line_state takes 136 bytes")
    assert f"allow {re.search(r'STACK_BYTES ([0-9]+)', source)[1]} bytes of stack" in stack


@pytest.mark.parametrize("name", ["", "2x", "a b", "a;", "_a", "é", "a" * 33])
def test_bad_names_are_refused(name):
    with pytest.raises(lsqsym.LsqError, match="cannot begin names in C"):
        header(LINE, name=name)


@pytest.mark.parametrize("command", ["lsqsym-no-such-compiler", "false"])
def test_without_a_working_compiler(command, monkeypatch):
    monkeypatch.setenv("CC", command)
    with pytest.raises(lsqsym.LsqError, match="--no-check"):
        lsqsym.generate(LINE, "c")
    assert lsqsym.generate(LINE, "c", check=False).partition("#ifndef")[2] == header(LINE).partition("#ifndef")[2] != ""
