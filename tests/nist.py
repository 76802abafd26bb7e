"""NIST's certified linear problems, read in place."""

import re
from typing import NamedTuple

import numpy as np

MODELS = {
    "Norris": "y = [poly(x, 1)]",
    "Pontius": "y = [poly(x, 2)]",
    "NoInt1": "y = [x]",
    "NoInt2": "y = [x]",
    "Filip": "y = [poly(x, 10)]",
    "Longley": "y = [1, x1, x2, x3, x4, x5, x6]",
    **{f"Wampler{k}": "y = [poly(x, 5)]" for k in range(1, 6)},
}


class Certified(NamedTuple):
    model: str
    variables: list  # In the order of the generated fit's arguments.
    coefficients: np.ndarray
    standard_errors: np.ndarray

    def digits(self, coefficients):
        return min(15.0, max(0.0, -np.log10(np.abs(coefficients / self.coefficients - 1).max() + 1e-17)))


def certified(shared, name):
    lines = (shared / "reference/nist-linear" / f"{name}.dat").read_text().splitlines()
    estimates = np.array([line.split()[1:3] for line in lines[:60] if re.match(r"\s+B\d+\s", line)], float)
    y, *inputs = np.loadtxt(lines[60:], unpack=True)
    return Certified(MODELS[name], [*inputs, y], *estimates.T)
