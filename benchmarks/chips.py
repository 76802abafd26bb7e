"""Flash, stack and instructions of the C header on emulated chips, beside a plain routine in doubles."""

import sys
from pathlib import Path

import numpy as np
from timing import table

import lsqsym

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))


def measured(chip, name, source, rows, *flags):
    from emulators import flash, run

    found = run(chip, source, rows, *flags)
    memory = [found["state"][0], found["stack_add"].max(), found["stack_solve"][0]]
    costs = [np.median(found["cost_add"]), found["cost_solve"][0]]
    return [name, flash(chip, source, *flags, rows=rows), *map(int, [*memory, *costs])]


def main():
    from emulators import (
        ATMEGA328P,
        CORTEX_M4,
        NINE,
        ONE_AXIS,
        QUADRATIC,
        SOURCES,
        THERMISTOR,
        TOUCH,
        header,
        samples,
        touches,
    )

    quadratic = header(QUADRATIC), samples(QUADRATIC)
    thermistor = header(THERMISTOR), samples(THERMISTOR)
    plain = (SOURCES / "plain_doubles.h").read_text(), samples(QUADRATIC)
    cases = {
        (CORTEX_M4, "A Cortex-M4F, in floats at -Os: bytes, then instructions"): [
            ("A quadratic", *quadratic),
            ("The same with `-O2`", *quadratic, "-O2"),
            ("Plain sums in software doubles: coefficients only", *plain),
            ("A thermistor", *thermistor),
            ("Nine coefficients", header(NINE), samples(NINE)),
            ("One axis of a touch screen", header(ONE_AXIS), touches()[:3]),
            ("Both axes", lsqsym.generate(TOUCH, "c", precision="float", check=False), touches()),
        ],
        (ATMEGA328P, "An ATmega328P, in floats at -Os: bytes, then cycles"): [
            ("A quadratic", *quadratic),
            ("A thermistor", *thermistor),
        ],
    }
    columns = ["Fit", "Flash", "State", "Stack of `add`", "Stack of `solve`", "`add`", "`solve`"]
    for (chip, title), fits in cases.items():
        if chip.is_installed:
            table(title, columns, (measured(chip, *fit) for fit in fits))
        else:
            print(f"There is no compiler or no emulator for the {chip.name}.", file=sys.stderr)


if __name__ == "__main__":
    main()
