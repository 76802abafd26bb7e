"""A circle of least distance, beside SciPy's `least_squares` from the linear form."""

from functools import partial

import numpy as np
from scipy.optimize import least_squares
from timing import against, best, shown, table

import lsqsym

CIRCLE = "(x - h)^2 + (y - k)^2 = r^2"


def by_scipy(x, y):
    a, b, c = np.linalg.lstsq(np.column_stack([x, y, np.ones(len(x))]), x * x + y * y)[0]
    start = a / 2, b / 2, np.sqrt(c + (a * a + b * b) / 4)
    return least_squares(lambda p: np.hypot(x - p[0], y - p[1]) - p[2], start, method="lm")


def arcs():
    random = np.random.default_rng(0)
    for degrees in 360, 30:
        for rows in 20, 2000, 1_000_000:
            angles = random.uniform(0, np.radians(degrees), rows)
            x, y = 5 * np.array([np.cos(angles), np.sin(angles)]) + random.normal([[3], [-2]], 0.02, (2, rows))
            peer = best(partial(by_scipy, x, y))
            yield [f"{degrees}°", rows, shown(peer), against(peer, best(partial(lsqsym.fit, CIRCLE, {"x": x, "y": y})))]


def main():
    table("Circles", ["Arc", "Rows", "SciPy", "`lsqsym.fit`"], arcs())
