"""NIST's separable nonlinear problems, with no start, and from those of the nonlinear parameters."""

import re

import numpy as np
import pytest

from lsqsym import fit

WAVES = "b1 + b2*cos(2*pi*x/12) + b3*sin(2*pi*x/12) + b5*cos(2*pi*x/b4) + b6*sin(2*pi*x/b4)"
# Each problem's model, and the parameters in which it is not linear.
NIST = {
    "BoxBOD": ("y = b1*(1 - exp(-b2*x))", ["b2"]),
    "DanWood": ("y = b1*x^b2", ["b2"]),
    "ENSO": (f"y = {WAVES} + b8*cos(2*pi*x/b7) + b9*sin(2*pi*x/b7)", ["b4", "b7"]),
    "Eckerle4": ("y = b1/b2*exp(-0.5*((x - b3)/b2)^2)", ["b2", "b3"]),
    "Gauss1": (
        "y = b1*exp(-b2*x) + b3*exp(-(x - b4)^2/b5^2) + b6*exp(-(x - b7)^2/b8^2)",
        ["b2", "b4", "b5", "b7", "b8"],
    ),
    "Kirby2": ("y = (b1 + b2*x + b3*x^2)/(1 + b4*x + b5*x^2)", ["b4", "b5"]),
    "Lanczos3": ("y = b1*exp(-b2*x) + b3*exp(-b4*x) + b5*exp(-b6*x)", ["b2", "b4", "b6"]),
    "MGH17": ("y = b1 + b2*exp(-x*b4) + b3*exp(-x*b5)", ["b4", "b5"]),
    "Misra1a": ("y = b1*(1 - exp(-b2*x))", ["b2"]),
    "Rat42": ("y = b1/(1 + exp(b2 - b3*x))", ["b2", "b3"]),
    "Roszman1": ("y = b1 - b2*x - atan(b3/(x - b4))/pi", ["b3", "b4"]),
    "Thurber": ("y = (b1 + b2*x + b3*x^2 + b4*x^3)/(1 + b5*x + b6*x^2 + b7*x^3)", ["b5", "b6", "b7"]),
}


def read_nist(path):
    """The columns, each parameter's two starts, certified value and deviation, and the certified S_r."""
    text = path.read_text()
    table = {name: [*map(float, rest.split())] for name, rest in re.findall(r"(?m)^ +(b\d) =((?: +\S+){4})", text)}
    y, x = np.loadtxt(text.splitlines()[60:]).T
    return {"x": x, "y": y}, table, float(re.search(r"Residual Sum of Squares: +(\S+)", text)[1])


@pytest.mark.parametrize("name", NIST)
def test_the_certified_minimum_with_no_start(shared, name):
    data, _, s_r = read_nist(shared / "reference/nist-separable" / f"{name}.dat")
    assert fit(NIST[name][0], data).s_r == pytest.approx(s_r, rel=1e-8, abs=0)


@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize("name", NIST)
def test_certified_values(shared, name, start):
    text, searched = NIST[name]
    data, table, s_r = read_nist(shared / "reference/nist-separable" / f"{name}.dat")
    result = fit(text, data, search={each: table[each][start] for each in searched})
    found, errors = ([values[each] for each in table] for values in (result.coefficients, result.standard_errors))
    certified, deviations = np.array([row[2:] for row in table.values()]).T
    assert found == pytest.approx(certified, rel=1e-7, abs=0)
    assert errors == pytest.approx(deviations, rel=1e-6, abs=0)
    assert result.s_r == pytest.approx(s_r, rel=1e-8, abs=0)
    # The certified values have 11 digits.
    assert found == pytest.approx(certified, rel=max(10**-result.digits, 1e-10), abs=0)
    assert result.digits >= 7
