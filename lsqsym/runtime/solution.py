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
DEPENDENT_SHARE = (
    0.25  # Of what is left of a term. If rounding explains it, it is lost.
)
SHORTEST, LONGEST = 1e-70, 1e70  # A solve can multiply four such lengths together.
TINY = 1e-300  # It keeps a divisor from being zero.
# A dot product gains a rounding every so many rows: few if BLAS adds in many lanes.
# This sum tells, because in one lane each 1 would be rounded away.
ROWS_PER_ROUNDING = 200 if np.ones(256).dot([2.0**53] + [1] * 255) > 2**53 else 4
BLOCKS_PER_ROUNDING = 32


class Solution(NamedTuple):
    multipliers: Numbers  # The coefficients of the columns.
    root: Sequence[Numbers]  # The columns of R, where R Rᵀ inverts the matrix of sums.
    lengths: Numbers  # Of the columns as vectors, with the response last.
    residual: float  # √S_r
    spread: float  # √S_t


def rounding_of_sums(n: int) -> float:
    """A sum's relative error. Four roundings cover its products and the solve."""
    growth = min(n, BLOCK) / ROWS_PER_ROUNDING + n / BLOCK / BLOCKS_PER_ROUNDING
    return EPSILON * (4 + growth)


def magnified(root: Sequence[Numbers], errors: Numbers) -> Any:
    """Errors in the terms, as a share of what is left of each after the others."""
    total = 0.0
    for column in root:
        for k, entry in enumerate(column):
            share = entry * errors[k]
            total = total + share * share
    return total**0.5


def size_of(multipliers: Numbers, lengths: Numbers) -> Any:
    """The lengths that cancel in the residuals: the response's, and each term's."""
    size = lengths[-1]
    for k, multiplier in enumerate(multipliers):
        size = size + abs(multiplier) * lengths[k]
    return size


def effects_of(errors: Numbers, solution: Solution) -> tuple[Any, Any]:
    """How far errors in the columns can turn the terms, and move the fitted values."""
    turned = magnified(solution.root, errors)
    return turned, size_of(solution.multipliers, errors) + turned * solution.residual


def may_be_rounded(origin: Numbers) -> Any:
    """Whether the data lies where a double may stand for a 64-bit integer."""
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
) -> tuple[Any, Any, Any]:
    """Whether sums will do, whether to refine, and the length of the fit's error.

    `step` is the latest solve, which may have been for some residuals.
    """
    magnification = magnified(solution.root, solution.lengths)
    size = size_of(solution.multipliers, solution.lengths)
    # The normal equations square the magnification. QR does not, but is slower.
    is_sound = rounding * magnification * magnification < tolerance
    is_sound = is_sound & (size < LONGEST) & ((size > SHORTEST) | (size == 0))
    for length in solution.lengths[:-1]:
        is_sound = is_sound & (length > SHORTEST) & (length < LONGEST)

    cancelled = size_of(step.multipliers, step.lengths)
    from_sums = rounding * magnification * cancelled
    from_rows = EPSILON * size  # No method in doubles avoids this.
    by_qr = from_rows + rounding * magnification * step.residual
    # The S_r of a close fit is a small difference of large sums.
    in_s_r = rounding**0.5 * cancelled
    is_close = in_s_r > S_R_TOLERANCE**0.5 * step.residual + from_rows
    is_rough = is_close | (from_sums > most_loss * by_qr)
    return is_sound, is_rough, from_sums + 2 * from_rows


def relative_error(
    error: float, coefficients: Numbers, unit_errors: Numbers, term_lengths: Numbers
) -> Any:
    """What an error of this length in the fitted values can do to the coefficients."""
    total = 0.0
    for k, coefficient in enumerate(coefficients):
        # Half, because the response may be shorter than its bound.
        least = SMALL_TERM_SHARE / 2 * term_lengths[-1] / term_lengths[k]
        share = error * unit_errors[k] / (abs(coefficient) + least + TINY)
        total = total + share * share
    # That sum is up to twice the larger of its parts. Last, the results are rounded.
    return 2 * total**0.5 + 3 * EPSILON


def is_worth_giving(worst: float, error: float, deviation: float, turned: float) -> Any:
    """A fit needs a correct digit, or else an error far below its standard errors."""
    is_precise = (worst <= 1 / 10) | (error < FAR_BELOW * deviation)
    is_precise = is_precise & (worst < math.inf)
    return is_precise & (EPSILON * turned < DEPENDENT_SHARE)
