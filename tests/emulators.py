"""Builds a header in floats for a small chip, and runs it on an emulator. The C side is in chips/."""

import re
import shutil
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import lsqsym
from lsqsym.codegen import Options, plan_of
from lsqsym.codegen.targets import c

SOURCES = Path(__file__).with_name("chips")
QUADRATIC, THERMISTOR, NINE = "y = a + b*x + c*x^2", "1/T = A + B*log(R) + C*log(R)^3", "y = [poly(x, 8)]"
ONE_AXIS = "u = a + b*x + c*y"
TOUCH = f"{ONE_AXIS}; v = d + f*x + g*y"


@dataclass(frozen=True)
class Chip:
    name: str
    tools: str  # What the names of the compiler and its tools start with.
    flags: str
    emulator: str

    @property
    def is_installed(self):
        return bool(shutil.which(f"{self.tools}gcc") and shutil.which(self.emulator.split()[0]))


CORTEX_M4 = Chip(
    "cortex_m4",
    "arm-none-eabi-",
    "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -nostartfiles --specs=nano.specs"
    " -Wl,--section-start=.vectors=0,-Ttext=0x100,-Tdata=0x20000000,--entry=reset,--undefined=vectors",
    "qemu-system-arm -M mps2-an386 -display none -monitor none -serial none -semihosting -icount shift=6 -kernel",
)
ATMEGA328P = Chip("atmega328p", "avr-", "-mmcu=atmega328p", "simavr -m atmega328p -f 16000000")


def header(model):
    return c.source(plan_of(lsqsym.Model(model) if isinstance(model, str) else model), Options(precision="float"))


def samples(model):
    """Twenty rows of the input and the response."""
    random = np.random.default_rng(0)
    if model == THERMISTOR:
        kelvin = np.linspace(280, 330, 20)
        rows = [np.round(1e4 * np.exp(3950 * (1 / kelvin - 1 / 298.15))), kelvin]
    else:
        x = random.uniform(100, 130, 20) if model == QUADRATIC else random.uniform(0.1, 2, 20)
        rows = [x, 3 + x * (2 - x / 50) + random.normal(0, 0.1, 20)]
    return np.array(rows, np.float32).astype(float)


def touches():
    random = np.random.default_rng(0)
    x, y = random.integers(200, 3900, (2, 9))
    u, v = np.round(random.normal([x / 12 + y / 300 - 15, y / 16 - x / 400 + 8]))
    return np.array([x, y, u, v], float)


def _build(chip, folder, source, rows, flags):
    table = ", ".join("{" + ", ".join(f"{value!r}f" for value in row) + "}" for row in rows.T.tolist())
    arguments = [f"samples[i][{k}]" for k in range(len(rows))]
    equations = re.search(r"FIT_EQUATIONS (\d+)", source)
    inputs = arguments[: -int(equations[1]) if equations else -1]
    Path(folder, "fit.h").write_text(source, "utf-8")
    Path(folder, "samples.h").write_text(
        f"static const float samples[][{len(rows)}] = {{{table}}};\n"
        f"#define SAMPLE(i) {', '.join(arguments)}\n"
        f"#define INPUTS(i) {', '.join(inputs)}\n"
    )
    common = ["-std=gnu99", "-Os", "-ffunction-sections", "-Wl,--gc-sections", "-I.", f'-DBOARD="{chip.name}.h"']
    command = [f"{chip.tools}gcc", *common, *chip.flags.split(), *flags, SOURCES / "main.c", "-o", "main.elf", "-lm"]
    subprocess.run(command, cwd=folder, check=True)


def flash(chip, source, *flags, rows=None):
    """The bytes that init, add and solve bring to a linked program, with what they need from libraries."""
    rows = samples(QUADRATIC) if rows is None else rows
    sizes = []
    with TemporaryDirectory() as folder:
        for more in [], ["-DEMPTY"]:
            _build(chip, folder, source, rows, [*flags, *more])
            listing = subprocess.check_output([f"{chip.tools}size", "main.elf"], cwd=folder, text=True)
            sizes.append(sum(map(int, listing.splitlines()[1].split()[:2])))
    return sizes[0] - sizes[1]


def run(chip, source, rows, *flags):
    """Every value that chips/main.c printed, as an array under its name."""
    with TemporaryDirectory() as folder:
        _build(chip, folder, source, rows, flags)
        command = [*chip.emulator.split(), "main.elf"]
        done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
    printed = defaultdict(list)
    text = re.sub(r"\x1b\[\d+m", "", (done.stdout + done.stderr).decode(errors="replace"))
    for name, value in re.findall(r"(\w+)=([0-9a-f]{8})", text):
        printed[name].append(int(value, 16))
    assert "status" in printed, text
    found = {name: np.array(values, np.uint32) for name, values in printed.items()}
    floats = found.keys() & {"coefficient", "digits", "prediction"}
    return found | {name: found[name].view(np.float32).astype(float) for name in floats}
