"""The error estimate that docs/numerics.md derives, for sums in pairs of doubles.

A column's remainder is what is left of it after the earlier columns. The last remainder
is the residual. Errors have two causes: our own arithmetic, and the rounding that the
inputs and the calls already carry.
"""

from typing import NamedTuple

import numpy as np

from lsqsym.runtime.groups.loops import Array, each_fit
from lsqsym.runtime.groups.matrices import sizes_times
from lsqsym.runtime.model import EPSILON
from lsqsym.runtime.pairs import PAIR_EPSILON

# The accuracy promise allows these relative errors.
COEFFICIENT_PROMISE = 1e-12
SQUARES_PROMISE = 1e-8  # Of S_r, S_t and the variances.
# It counts residuals under this share of y as none.
NEGLIGIBLE_RESIDUAL = 1e-20

# A term is dependent if this many roundings of its factors could explain its remainder.
_ROUNDINGS_OF_DEPENDENCE = 4
# Below this norm, the low part of a square comes too near to underflow.
_SMALLEST_NORM = 1e-130
# Above this one, splitting a square for an exact product comes too near to overflow.
_LARGEST_NORM = 1e145

# The roundings of a sum are estimated with a margin, which the stress draws test. It is
# not a worst case: rows seldom round the same way, so each counts for a part of one.
_FIXED_ROUNDINGS = 8  # These do not grow with the number of rows.
_ROUNDINGS_PER_ADDITION = 1 / 4  # That goes for a step of the elimination too.
_MOST_ADDITIONS = 96  # A row meets the others of its run, and then a tree of totals.
_ROUNDINGS_PER_ROW = 1 / 512  # The runs of a long lane are added one after another.


class Remainders(NamedTuple):
    """Each of these has a norm for each remainder and each fit."""

    cancelled: Array  # Of the parts that cancel to leave it.
    moved: Array  # Of how far our arithmetic on the rows has moved it.
    rounding: Array  # Of how far one rounding of each input and call moves it.


class TermErrors(NamedTuple):
    """Each sums over the terms the square of (a norm in `Remainders` / remainder)."""

    cancelled: Array
    moved: Array
    rounding: Array


class Effects(NamedTuple):
    """Each cause can move a coefficient by this many times its unit error."""

    of_arithmetic: Array
    of_data: Array


def error_of_sums(rows: int) -> float:
    """Estimate γ, the relative error of a sum over this many rows."""
    along_run = min(rows, _MOST_ADDITIONS) * _ROUNDINGS_PER_ADDITION
    across_runs = rows * _ROUNDINGS_PER_ROW
    return PAIR_EPSILON * (_FIXED_ROUNDINGS + along_run + across_runs)


def column_errors(
    norms: Array, calls: Array, to_errors: Array, to_rounding: Array
) -> tuple[Array, Array]:
    """Return the norms of how far our arithmetic, and rounding, move each column."""
    size, fits = norms.shape
    operands = np.empty((size, fits))
    rounding = sizes_times(to_rounding, norms)
    for k in range(size):
        for fit in each_fit(fits):
            operands[k, fit] = norms[k, fit] + calls[k, fit]
            rounding[k, fit] = EPSILON * (rounding[k, fit] + calls[k, fit])
    return sizes_times(to_errors, operands), rounding


def cancelled_norms(in_sums: Array, in_system: Array, gamma: float) -> Array:
    """Combine the norms that cancel among the sums and in the restricted system.

    Those of the system count for less, since it is rounded only a few times.
    """
    size, fits = in_sums.shape
    error_of_system = PAIR_EPSILON * (1 + size * _ROUNDINGS_PER_ADDITION)
    share = error_of_system / gamma
    cancelled = np.empty((size, fits))
    for k in range(size):
        for fit in each_fit(fits):
            square = in_sums[k, fit] ** 2 + share * in_system[k, fit] ** 2
            cancelled[k, fit] = np.sqrt(square)
    return cancelled


def is_in_range(sums: Array, norms: Array, term_norms: Array) -> Array:
    """Tell for each fit whether pairs can hold the squares of all its columns."""
    size, fits = norms.shape
    in_range = np.ones(fits, np.bool_)
    for k in range(size):
        for fit in each_fit(fits):
            norm = norms[k, fit]
            # Squares that underflow also give a norm of zero, but not a sum of zero.
            is_all_zeros = (norm == 0) & (sums[0, k, fit] == 0)
            is_large_enough = is_all_zeros | (norm > _SMALLEST_NORM)
            is_small_enough = np.maximum(norm, term_norms[k, fit]) < _LARGEST_NORM
            in_range[fit] &= is_large_enough & is_small_enough
    return in_range


def judge_terms(
    pivots: Array,
    remainders: Remainders,
    gamma: float,
    precise: Array,
    dependent: Array,
) -> TermErrors:
    """Judge each term by its remainder, and update `precise` and `dependent` in place.

    `pivots` is the eliminated system, in doubles. After a term that is not precise, the
    later remainders mean nothing, so they cannot show dependence.
    """
    terms = len(pivots) - 1
    fits = len(precise)
    cancelled_squares = np.zeros(fits)
    moved_squares = np.zeros(fits)
    rounding_squares = np.zeros(fits)
    for k in range(terms):
        for fit in each_fit(fits):
            remainder = np.sqrt(np.abs(pivots[k, k, fit]))
            cancelled = remainders.cancelled[k, fit]
            rounding = remainders.rounding[k, fit]
            cancelled_share = cancelled / remainder
            moved_share = remainders.moved[k, fit] / remainder
            cancelled_squares[fit] += cancelled_share**2
            moved_squares[fit] += moved_share**2
            rounding_squares[fit] += (rounding / remainder) ** 2

            explicable = _ROUNDINGS_OF_DEPENDENCE * rounding
            is_explained = remainder <= explicable
            # A restriction can cancel so much that pairs cannot resolve the rounding.
            is_resolved = EPSILON * cancelled <= explicable
            dependent[fit] |= precise[fit] & is_explained & is_resolved

            pivot_error = gamma * cancelled_share**2 + 2 * moved_share
            precise[fit] &= ~is_explained & (pivot_error < SQUARES_PROMISE)
    return TermErrors(cancelled_squares, moved_squares, rounding_squares)


def judge_residual(
    s_r: Array, remainders: Remainders, terms: TermErrors, gamma: float, error: Array
) -> Effects:
    """Find how far the coefficients may have moved, and fill in the `error` of S_r."""
    last = len(remainders.cancelled) - 1
    fits = len(s_r)
    of_arithmetic = np.zeros(fits)
    of_data = np.zeros(fits)
    for fit in each_fit(fits):
        residual = np.sqrt(np.abs(s_r[fit]))
        cancelled = remainders.cancelled[last, fit]
        moved = remainders.moved[last, fit]
        rounding = remainders.rounding[last, fit]
        error[fit] = gamma * cancelled**2 + (2 * residual + moved) * moved

        # A change in the response moves the fit directly. A change in a term also turns
        # that term towards the residual.
        of_sums = gamma * np.sqrt(terms.cancelled[fit]) * cancelled
        of_arithmetic[fit] = of_sums + residual * np.sqrt(terms.moved[fit]) + moved
        of_data[fit] = residual * np.sqrt(terms.rounding[fit]) + rounding
    return Effects(of_arithmetic, of_data)
