"""Inverse prediction with intervals, beside a loop over SciPy's brentq on plain floats."""

import math

import numpy as np
from scipy.optimize import brentq
from timing import against, best, once, shown, table

import lsqsym

CURVES = {
    "Quadratic": ("y = a + b*x + c*x^2", lambda x: (1.0, x, x * x)),
    "Cubic": ("y = [poly(x, 3)]", lambda x: (1.0, x, x * x, x * x * x)),
    "No formula": ("y = a + b*x + c*sin(x/40)", lambda x: (1.0, x, math.sin(x / 40))),
}


def loop(fit, terms, readings):
    """Each reading takes three roots: the curve's, and one for either edge of its band."""
    numbers, covariance = [*fit.coefficients.values()], fit.covariance.tolist()
    variance, reach = fit.residual_sd**2, fit.reach()

    def gap(x, y, side):
        row = terms(x)
        value = sum(map(float.__mul__, numbers, row)) - y
        if not side:
            return value
        spread = sum(left * sum(map(float.__mul__, line, row)) for left, line in zip(row, covariance, strict=True))
        return value + side * reach * math.sqrt(variance + spread)

    return np.array([[brentq(gap, -5.0, 105.0, (y, side)) for side in (0, 1, -1)] for y in readings.tolist()]).T


def rows():
    random = np.random.default_rng(5)
    x = np.repeat(np.linspace(0, 100, 8), 3)
    data = {"x": x, "y": 20 + 50 * x - 0.1 * x * x + random.normal(0, 15, len(x))}
    for name, (model, terms) in CURVES.items():
        fit = lsqsym.fit(model, data)
        for count in 20, 2_000, 100_000:
            readings = random.uniform(100, 3900, count)
            np.testing.assert_allclose(fit.solve({"y": readings[:20]}), loop(fit, terms, readings[:20]), 1e-8)
            peer = (once if count > 2_000 else best)(lambda: loop(fit, terms, readings))  # noqa: B023
            yield name, count, shown(peer), against(peer, best(lambda: fit.solve({"y": readings})))  # noqa: B023


def main():
    table("Solving a calibration, with intervals", ["Curve", "Readings", "`brentq` loop", "`solve`"], rows())
