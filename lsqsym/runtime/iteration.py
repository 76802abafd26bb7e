"""How long an iteration may run, and how far from its limit it may be when it stops."""

from __future__ import annotations

from math import log10

import numpy as np

from lsqsym.runtime.model import Array

MOST_STEPS = 500


def distance_to_limit(step: float, previous: float) -> float:
    """The sum of a geometric series of steps that shrink as the last two did."""
    return step / max(1 - step / previous, 0.01) if step else 0.0


def converged_digits(coefficients: Array, unit_errors: Array, s_t: float, error: float) -> float:
    """The coefficients' correct digits, if the weighted fitted values are `error` from their limit."""
    sizes = np.maximum(np.abs(coefficients), 1e-3 * s_t**0.5 * unit_errors + 1e-300)
    return -log10(float(np.max(error * unit_errors / sizes)) + 1e-16)
