"""A fit about the origin, and how far rounding may have moved it.

These functions use only arithmetic, `abs`, `&` and `|`. So they serve one fit, a batch
of arrays, and Numba alike. docs/numerics.md derives them.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lsqsym.runtime.model import EPSILON, Numbers
from lsqsym.runtime.rows import BLOCK

VARIANCE_TOLERANCE = 1e-5  # The relative errors that are allowed.
S_R_TOLERANCE = 1e-8
MOST_LOSS = 100  # The sums may lose two digits more than QR would.
# Zero has no digits, so a small coefficient is measured against the value at which its
# term would be this share of y.
SMALL_TERM_SHARE = 1e-3
FAR_BELOW = 0.01  # An error of this share of a standard error changes no conclusion.
CLOSE_SHARE = 1e-12  # Fitted values with such an error are as good as doubles allow.
# A term is dependent if rounding is this share of its part orthogonal to the others.
DEPENDENT_SHARE = 0.25
LEAST_NORM, MOST_NORM = 1e-70, 1e70  # A solve can multiply four such norms together.
TINY = 1e-300  # It keeps a divisor from being zero.
LEAST_DOUBLE = math.ulp(0)
# A sum gains about one rounding for so many rows, and one for so many blocks. These are
# measured, with a margin. BLAS adds in many lanes, and so gains them slowly. Without it
# there is one lane, where each 1 of this test is rounded away.
ROWS_PER_ROUNDING = 200 if np.ones(256).dot([2.0**53] + [1] * 255) > 2**53 else 4
BLOCKS_PER_ROUNDING = 32


class Solution(NamedTuple):
    """A fit of the columns, which are about the origin."""

    multipliers: Numbers  # The columns' coefficients, b.
    root: Sequence[Numbers]  # The columns of V, where V Vᵀ inverts the matrix of sums.
    norms: Numbers  # Of the columns as vectors, with the response's last.
    residual: float  # √S_r
    spread: float  # √S_t, where S_t is the response's sum of squares about its mean.


def rounding_of_sums(n: int) -> float:
    """A sum's relative error. Four roundings cover its products and the solve."""
    growth = min(n, BLOCK) / ROWS_PER_ROUNDING + n / BLOCK / BLOCKS_PER_ROUNDING
    return EPSILON * (4 + growth)


def magnified(root: Sequence[Numbers], norms: Numbers) -> Any:
    """‖diag(norms) V‖. With the columns' own norms, that is their condition number."""
    total = 0.0
    for column in root:
        for k, entry in enumerate(column):
            scaled = entry * norms[k]
            total = total + scaled * scaled
    return total**0.5


def size_of(multipliers: Numbers, norms: Numbers) -> Any:
    """‖y‖ + Σ |b| ‖column‖: the size of what cancels in the residuals."""
    size = norms[-1]
    for k, multiplier in enumerate(multipliers):
        size = size + abs(multiplier) * norms[k]
    return size


def effects_of(errors: Numbers, solution: Solution) -> tuple[Any, Any]:
    """What errors of these norms in the columns can do.

    They turn the span of the terms by an angle, and they move the fitted values.
    """
    angle = magnified(solution.root, errors)
    return angle, size_of(solution.multipliers, errors) + angle * solution.residual


def may_be_long_integers(origin: Numbers) -> Any:
    """Whether the data is so large that it may have been 64-bit integers, rounded."""
    found: Any = False
    for start in origin:
        found = found | ((abs(start) > 2.0**52) & (abs(start) <= 2.0**64))
    return found


def appraise(
    solution: Solution,
    step: Solution,
    rounding: float,
    tolerance: float = VARIANCE_TOLERANCE,
    most_loss: float = MOST_LOSS,
    is_flat: Any = False,
) -> tuple[Any, Any, Any]:
    """Whether sums can do, whether to refine, and the error in the fitted values.

    `step` is the latest solve, which may have been for the residuals of an earlier one.
    `is_flat` says that the response's column is all zeros, and not merely underflowed.
    """
    condition = magnified(solution.root, solution.norms)
    size = size_of(solution.multipliers, solution.norms)
    # The normal equations square the condition number. QR does not, but is slower.
    is_sound = rounding * condition * condition < tolerance
    is_sound = is_sound & (size < MOST_NORM) & ((size > LEAST_NORM) | is_flat)
    for norm in solution.norms[:-1]:
        is_sound = is_sound & (norm > LEAST_NORM) & (norm < MOST_NORM)

    # The error from the sums shrinks with the step, down to that of QR. No method in
    # doubles avoids the rounding of the rows, in the columns and in the residuals.
    step_size = size_of(step.multipliers, step.norms)
    from_sums = rounding * condition * step_size
    from_rows = EPSILON * size
    by_qr = from_rows + rounding * condition * step.residual
    loses_digits = from_sums > most_loss * by_qr

    # S_r is a difference of sums, whose error is rounding * step_size².
    allowed = S_R_TOLERANCE**0.5 * step.residual + from_rows
    loses_s_r = rounding**0.5 * step_size > allowed
    return is_sound, loses_digits | loses_s_r, from_sums + 2 * from_rows


def relative_error(
    error: float, coefficients: Numbers, unit_errors: Numbers, term_norms: Numbers
) -> Any:
    """What an error in the fitted values can do to the coefficients, all together.

    It moves each as noise of that deviation would: by so many of its `unit_errors`.
    """
    total = 0.0
    for k, coefficient in enumerate(coefficients):
        # The norm of y is only an upper bound, so the floor is halved for safety.
        floor = SMALL_TERM_SHARE / 2 * term_norms[-1] / term_norms[k]
        moved = error * unit_errors[k]
        least = abs(coefficient) - moved  # Of the true coefficient, if it is positive.
        scale = (least * (least > 0) + floor) / 2  # At most the larger of the two.
        share = moved / (scale + LEAST_DOUBLE)  # Never by zero.
        total = total + share * share
    return total**0.5 + 3 * EPSILON  # The results themselves are rounded, too.


def is_worth_giving(
    relative: float, error: float, deviation: float, response_norm: float, angle: float
) -> Any:
    """A fit needs a correct digit, or else an error that makes no difference.

    A coefficient near zero, of a term far from zero, has no digits even by QR.
    """
    is_harmless = (error < FAR_BELOW * deviation) | (
        error < CLOSE_SHARE * response_norm
    )
    is_precise = (relative <= 1 / 10) | is_harmless
    return is_precise & (relative < math.inf) & (EPSILON * angle < DEPENDENT_SHARE)
