"""The one loop to a fixed point, and how far from its limit it may be when it stops."""

from __future__ import annotations

from collections.abc import Callable
from math import inf, log10
from typing import TypeVar

import numpy as np

from lsqsym.runtime.model import EPSILON, Array
from lsqsym.runtime.rows import FitError
from lsqsym.runtime.solution import SMALL_TERM_SHARE, TINY

State = TypeVar("State")

# This is enough to gain 8 digits with steps that shrink by only 4% each.
MOST_STEPS = 500
# Steps that are only rounding may not shrink at all, and their series would have no
# sum. They are taken to shrink by this share, which allows for 100 more of them.
LEAST_STEP_SHRINKAGE = 0.01
# A residual comes from several operations, so it is allowed this many roundings.
ROUNDINGS_IN_RESIDUAL = 8
# The singular values of unit rows have errors of about 1e-16. One that inflates a norm
# more than this is too near that to be trusted.
MOST_NORM_INFLATION = 1e13

FAR_FROM_ZERO = (
    "If a variable lies far from zero, as dates do, "
    "subtract a nearby value from it in the model."
)


def converged(
    advance: Callable[[State], tuple[State, float, float]], state: State, subject: str
) -> tuple[State, float]:
    """Take steps until one is negligible.

    `advance` returns the next state, the size of its step, and the size that is
    negligible. This returns the last state, and how far it may be from the limit.
    `subject` names the work, for the error if it does not converge.
    """
    previous = inf
    for _ in range(MOST_STEPS):
        state, step, negligible = advance(state)
        if step <= negligible:
            return state, distance_to_limit(step, previous)
        previous = step
    cause = f"{subject} did not converge in {MOST_STEPS} steps."
    raise FitError(cause, status="no convergence")


def distance_to_limit(step: float, previous: float) -> float:
    """Sum the geometric series of steps that go on shrinking as the last two did."""
    if step == 0:
        return 0.0
    shrinkage = 1 - step / previous
    return step / max(shrinkage, LEAST_STEP_SHRINKAGE)


def measured_terms(root: Array) -> tuple[Array, Array]:
    """Measure some terms by a matrix whose columns make them orthonormal.

    This returns their coefficients' errors for unit noise, and the terms' norms, whose
    squares are the diagonal of the inverse of root @ root.T. A norm that doubles cannot
    tell is infinite.
    """
    # Rows of unit length keep the terms' units out of the singular values.
    unit_errors = np.hypot.reduce(np.abs(root), axis=1)
    lengths = unit_errors + TINY
    unit_rows = root / lengths[:, None]
    directions, singular_values, _ = np.linalg.svd(unit_rows, full_matrices=False)
    inflations = np.hypot.reduce(np.abs(directions / singular_values), axis=1)
    norms = np.where(inflations < MOST_NORM_INFLATION, inflations / lengths, np.inf)
    return unit_errors, norms


@np.errstate(all="ignore")
def converged_digits(
    coefficients: Array,
    root: Array,
    whitener: Array,
    response: float,
    error: float,
    measured: Callable[[Array], tuple[Array, Array]] = measured_terms,
) -> float:
    """Count the digits that are right in every coefficient when an iteration stops.

    `root` and `whitener` are those of its last fit, and if they are sparse, `measured`
    must take such a matrix. `error` is the norm of how far the weighted fitted values
    may be from their limit, and `response` is the weighted norm of the left side.
    Raises FitError if no digit is right.
    """
    # Each step went by rounded residuals, whose rounding grows as the terms cancel.
    _, column_norms = measured(whitener.T)
    cancellation = np.hypot.reduce(abs(whitener) @ column_norms)
    rounding = ROUNDINGS_IN_RESIDUAL * EPSILON * cancellation * response

    unit_errors, term_norms = measured(root)
    errors = (error + rounding) * unit_errors

    # A coefficient that constraints fix has no error, and the root tells no norm of it.
    term_norms = np.where(errors > 0, term_norms, 1)
    scales = np.fmax(np.abs(coefficients), SMALL_TERM_SHARE * response / term_norms)

    worst = float(np.max(errors / (scales + TINY)))
    digits = -log10(worst + EPSILON)
    if not digits >= 1:
        cause = f"Rounding leaves some coefficient no correct digit. {FAR_FROM_ZERO}"
        raise FitError(cause, status="no correct digits")
    return digits
