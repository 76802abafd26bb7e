"""How long an iteration may run, and how far from its limit it may be when it stops."""

from __future__ import annotations

from math import log10

import numpy as np

from lsqsym.runtime.model import EPSILON, Array
from lsqsym.runtime.rows import FitError

MOST_STEPS = 500
FAR_FROM_ZERO = "If a variable lies far from zero, as dates do, subtract a nearby value from it in the model."


def distance_to_limit(step: float, previous: float) -> float:
    """The sum of a geometric series of steps that shrink as the last two did."""
    return step / max(1 - step / previous, 0.01) if step else 0.0


@np.errstate(all="ignore")
def converged_digits(coefficients: Array, root: Array, whitener: Array, response: float, error: float) -> float:
    """The coefficients' correct digits, if the weighted fitted values are `error` from their limit.

    Each step also went by rounded residuals. `response` is the weighted norm that they were rounded against.
    """
    inflation = np.hypot.reduce(np.abs(whitener) @ _norms_of_terms(whitener.T))
    errors = (error + 8 * EPSILON * inflation * response) * np.hypot.reduce(np.abs(root), axis=1)
    scales = np.fmax(np.abs(coefficients), 1e-3 * response / np.where(errors > 0, _norms_of_terms(root), 1))
    digits = -log10(float(np.max(errors / (scales + 1e-300))) + EPSILON)
    if not digits >= 1:
        raise FitError(
            f"Rounding leaves some coefficient no correct digit. {FAR_FROM_ZERO}", status="no correct digits"
        )
    return digits


def _norms_of_terms(root: Array) -> Array:
    """From a matrix whose columns combine the terms into orthonormal ones. Infinite where doubles cannot tell."""
    lengths = np.hypot.reduce(np.abs(root), axis=1) + 1e-300
    directions, sizes, _ = np.linalg.svd(root / lengths[:, None], full_matrices=False)
    inflations = np.hypot.reduce(np.abs(directions / sizes), axis=1)
    return np.where(inflations < 1e13, inflations / lengths, np.inf)
