"""The C header on emulated small chips, and under Clang."""

import re
import shutil
import subprocess

import emulators
import mpmath
import numpy as np
import pytest
from emulators import ATMEGA328P, CORTEX_M4, NINE, QUADRATIC, THERMISTOR
from oracle import exact, reference
from test_c import call
from test_c_header import MODELS, STRICT, header

import lsqsym
from lsqsym.codegen import Options, generate


def needs(chip):
    if not chip.is_installed:
        pytest.skip(f"there is no compiler or no emulator for the {chip.name}")


def run_everything(chip, model):
    """Every function works, within the stack that the header states."""
    needs(chip)
    source, rows = emulators.header(model), emulators.samples(model)
    found = emulators.run(chip, source, rows, "-DEVERYTHING")
    assert found["status"] == 0
    assert found["spare"].min() > 0
    allowed = int(re.search(r"STACK_BYTES (\d+)", source)[1])
    for name in "add", "solve", "predict", "forget", "merge", "add_weighted":
        assert found[f"stack_{name}"].max() <= allowed, name
    return rows, found


@pytest.mark.parametrize("chip", [CORTEX_M4, ATMEGA328P], ids=lambda chip: chip.name)
@pytest.mark.parametrize(("model", "digits"), [(QUADRATIC, 7), (THERMISTOR, 4)])
def test_a_fit_on_the_chip_is_right(chip, model, digits):
    (x, y), found = run_everything(chip, model)
    logs = call(mpmath.log, x)
    terms, response = (
        ([1, exact(x), exact(x) ** 2], exact(y)) if model == QUADRATIC else ([1, logs, logs**3], 1 / exact(y))
    )
    truth = reference(terms, response)
    assert digits <= round(found["digits"][0], 1) <= truth.digits(found["coefficient"])
    fitted = sum(a * np.atleast_1d(term)[0] for a, term in zip(truth.coefficients, terms, strict=True))
    assert found["prediction"][0] == pytest.approx(float(fitted), rel=2e-7)


@pytest.mark.parametrize(
    "model",
    [
        "y = a + b*sin(1000*x) + c*cos(1000*x) + d*x^(1/3)",
        "y = [chebyshev(x, 5)]",
        lsqsym.Model("y = [chebyshev(x, 5)]").restricted("a0 + a1 = 1"),
    ],
    ids=["calls", "multiplied out", "constrained"],
)
def test_the_stated_stack_is_enough(model):
    run_everything(CORTEX_M4, model)


def test_nine_coefficients_take_under_2000_bytes_of_stack():
    _, found = run_everything(CORTEX_M4, NINE)
    assert max(values.max() for name, values in found.items() if name.startswith("stack")) < 2000


def test_a_quadratic_stays_small():
    needs(CORTEX_M4)
    source = emulators.header(QUADRATIC)
    assert emulators.run(CORTEX_M4, source, emulators.samples(QUADRATIC))["stack_solve"] <= 500
    assert emulators.flash(CORTEX_M4, source) <= 1.1 * 2900  # The shared core may cost a tenth over a solve by hand.


@pytest.mark.parametrize(
    ("flags", "is_inline"),
    [
        ("-mcpu=cortex-m3 -mfloat-abi=soft", False),
        ("-mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=soft", False),
        ("-mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=soft -D__ARM_FP=4", False),
        ("-mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=softfp", True),
        ("-mcpu=cortex-m7 -mfpu=fpv5-d16 -mfloat-abi=hard", True),
        ("-mcpu=cortex-r5 -mfpu=vfpv3xd -mfloat-abi=hard", True),
    ],
)
def test_the_square_root_is_an_instruction_only_where_the_fpu_is_used(flags, is_inline, tmp_path):
    needs(CORTEX_M4)
    (tmp_path / "main.c").write_text(f"{emulators.header(QUADRATIC)}float f(float x) {{ return fit_root(x); }}\n")
    subprocess.run(
        [f"{CORTEX_M4.tools}gcc", "-mthumb", "-Os", *flags.split(), "-c", "main.c"], cwd=tmp_path, check=True
    )
    listing = subprocess.check_output([f"{CORTEX_M4.tools}nm", "main.o"], cwd=tmp_path, text=True)
    assert ("sqrtf" not in listing) == is_inline


@pytest.mark.skipif(not shutil.which("clang"), reason="there is no Clang")
@pytest.mark.parametrize("precision", ["double", "float"])
def test_clang_compiles_it_cleanly_and_passes_the_check(precision, tmp_path, monkeypatch):
    (tmp_path / "main.c").write_text("".join(f'#include "{k}.h"\n' for k in range(len(MODELS))))
    for k, model in enumerate(MODELS):
        (tmp_path / f"{k}.h").write_text(header(model, precision, f"model{k}"), "utf-8")
    for language in ["-std=c99"], ["-xc++", "-std=c++11"]:
        command = ["clang", *language, *STRICT, "-fsyntax-only", "main.c"]
        assert subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr == ""
    monkeypatch.setenv("CC", "clang -march=native -ffp-contract=fast")
    assert generate(lsqsym.Model(THERMISTOR), "c", Options(precision=precision)).agreements
