"""Writes the examples in this folder again: `make generated`."""

from pathlib import Path

import lsqsym

QUADRATIC = "y = a0 + a1*x + a2*x^2"
EXAMPLES = {
    "line.py": ("y = a + b*x", {}),
    "quadratic.py": (QUADRATIC, {}),
    "cubic.py": ("y = a0 + a1*x + a2*x^2 + a3*x^3", {}),
    "plane_no_constant.py": ("y = a1*x1 + a2*x2", {}),
    "sinusoid.py": ("y = a0 + a1*sin(w*t) + a2*cos(w*t)", {"constants": {"w": None}}),
    "helmert.py": ("u = a + p*x + q*y; v = b - q*x + p*y", {}),
    "quadratic_numba.py": (QUADRATIC, {"target": "numba"}),
    "thermistor.h": (
        "1/T = A + B*log(R) + C*log(R)^3",
        {"target": "c", "name": "thermistor", "precision": "float"},
    ),
    "cubic.mjs": ("y = a0 + a1*x + a2*x^2 + a3*x^3", {"target": "js"}),
    "quadratic.sql": (
        QUADRATIC,
        {"target": "sql", "table": "readings", "by": "sensor"},
    ),
}


def source_of(name):
    model, options = EXAMPLES[name]
    return lsqsym.generate(model, **options)


if __name__ == "__main__":
    for name in EXAMPLES:
        Path(__file__).with_name(name).write_text(source_of(name), "utf-8")
