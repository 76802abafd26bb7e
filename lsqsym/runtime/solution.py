"""A fit about the origin, and how far rounding may have moved it.

These functions use only arithmetic, `abs`, `&` and `|`. So they serve one fit, a batch
of arrays, and Numba alike. docs/numerics.md derives them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lsqsym.runtime.model import EPSILON, Numbers
from lsqsym.runtime.rows import BLOCK

# The relative errors that are allowed.
VARIANCE_TOLERANCE = 1e-5
S_R_TOLERANCE = 1e-8
COEFFICIENT_TOLERANCE = 1e-6  # As a share of its standard error.
MOST_LOSS = 100.0  # A fit may keep two digits fewer than QR would.
# A coefficient counts as zero if its term adds less than this share of the response.
NEGLIGIBLE = 5e-4
# The solve multiplies up to four lengths, so within these nothing overflows.
SHORTEST, LONGEST = 1e-70, 1e70
TINY = 1e-300  # It keeps a division from being by zero.
# A dot product gains a rounding every so many rows. BLAS adds in many lanes, which
# this sum reveals: in one lane, each 1 would be rounded away.
HAS_LANES = np.ones(256).dot([2.0**53] + [1.0] * 255) > 2.0**53
ROWS_PER_ROUNDING = 200 if HAS_LANES else 4
BLOCKS_PER_ROUNDING = 32
MOST_REFINEMENTS = 3  # Each gains five digits or more.


class Solution(NamedTuple):
    """A fit about the origin. A column's length is the root of its sum of squares."""

    multipliers: Numbers  # Of the columns.
    root: Sequence[Numbers]  # The columns of R, where R Rᵀ inverts the matrix of sums.
    lengths: Numbers  # Of the columns, with the response last.
    residual: float  # The root of S_r.
    spread: float  # The root of S_t.


def rounding_of_sums(n: int) -> float:
    """A sum's relative error. Four roundings cover its products and the solve."""
    along_block = min(n, BLOCK) / ROWS_PER_ROUNDING
    across_blocks = n / BLOCK / BLOCKS_PER_ROUNDING
    return EPSILON * (4 + along_block + across_blocks)


def magnified(root: Sequence[Numbers], errors: Numbers) -> Any:
    """Errors in the terms, as a share of what is left of each after the others."""
    total = 0.0
    for column in root:
        for k, entry in enumerate(column):
            share = entry * errors[k]
            total += share * share
    return total**0.5


def size_of(multipliers: Numbers, lengths: Numbers) -> Any:
    """The lengths that cancel in the residuals: the response's, and each term's."""
    size = lengths[-1]
    for k, multiplier in enumerate(multipliers):
        size = size + abs(multiplier) * lengths[k]
    return size


class Doubt(NamedTuple):
    """What the error of a solve from sums depends on."""

    rounding: float  # Of each sum.
    magnification: float  # How much near dependence among the terms enlarges that.
    size: float  # Of the whole fit.
    step: float  # The size of the latest solve, which may have been for residuals.
    residual: float


def doubt_of(solution: Solution, rounding: float) -> Doubt:
    magnification = magnified(solution.root, solution.lengths)
    size = size_of(solution.multipliers, solution.lengths)
    return Doubt(rounding, magnification, size, size, solution.residual)


def doubt_after(doubt: Doubt, step: Solution) -> Doubt:
    """Once a fit of the residuals has been added."""
    step_size = size_of(step.multipliers, step.lengths)
    rounding, magnification, size, _, _ = doubt
    return Doubt(rounding, magnification, size, step_size, step.residual)


def is_sound(doubt: Doubt, lengths: Numbers, variance_tolerance: float) -> Any:
    """Whether sums will do. They square the magnification, and QR does not."""
    rounding, magnification, size, _, _ = doubt
    sound = rounding * magnification * magnification < variance_tolerance
    sound = sound & (size < LONGEST) & ((size > SHORTEST) | (size == 0))
    for length in lengths[:-1]:
        sound = sound & (length > SHORTEST) & (length < LONGEST)
    return sound


def error_of(doubt: Doubt) -> Any:
    """How far the fitted values may be from the exact ones, as a length."""
    from_sums = doubt.rounding * doubt.magnification * doubt.step
    from_columns = 2 * EPSILON * doubt.size
    return from_sums + from_columns


def needs_refinement(doubt: Doubt, n: float, most_loss: float) -> Any:
    """Whether to fit the residuals, which wins back what the sums have cancelled."""
    rounding, magnification, size, step, residual = doubt
    error = rounding * magnification * step
    of_qr = EPSILON * size + rounding * magnification * residual
    is_behind = error > most_loss * of_qr
    is_coarse = error > 2 * of_qr + COEFFICIENT_TOLERANCE * residual / n**0.5
    # The S_r of a close fit is a small difference of large sums.
    is_close = rounding**0.5 * step > S_R_TOLERANCE**0.5 * residual + EPSILON * size
    return is_behind | is_coarse | is_close


def effects_of(rounding: Numbers, solution: Solution) -> tuple[Any, Any]:
    """How far errors in the columns can turn the terms, and move the fitted values."""
    turned = magnified(solution.root, rounding)
    moved = size_of(solution.multipliers, rounding) + turned * solution.residual
    return turned, moved


def relative_error(
    error: float, coefficients: Numbers, unit_errors: Numbers, term_lengths: Numbers
) -> Any:
    """What an error in the fitted values can do to the coefficients."""
    least = NEGLIGIBLE * term_lengths[-1]
    total = 0.0
    for k, coefficient in enumerate(coefficients):
        scale = abs(coefficient) + least / term_lengths[k] + TINY
        share = error * (unit_errors[k] / scale)
        total += share * share
    # The scale is at most twice the larger of its parts. Last, a result is rounded.
    return 2 * total**0.5 + 3 * EPSILON
