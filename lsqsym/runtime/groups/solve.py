"""Turns sums into coefficients, with an estimate of their error."""

from typing import NamedTuple

import numpy as np

from lsqsym.runtime.groups.accuracy import (
    COEFFICIENT_PROMISE,
    SQUARES_PROMISE,
    Effects,
    Remainders,
    cancelled_norms,
    column_errors,
    is_in_range,
    judge_residual,
    judge_terms,
)
from lsqsym.runtime.groups.elimination import orthogonalise
from lsqsym.runtime.groups.loops import Array, each_fit, get, increase, put, zero_unless
from lsqsym.runtime.groups.matrices import sizes_times, times
from lsqsym.runtime.groups.system import constrained, penalised, summed
from lsqsym.runtime.model import EPSILON
from lsqsym.runtime.pairs import divide, multiply, subtract
from lsqsym.runtime.solution import SMALL_TERM_SHARE, TINY


class Given(NamedTuple):
    """This is what a solve needs besides the sums."""

    layout: Array  # The sum at each place of the normal equations.
    one: int  # The column of ones.
    gamma: float  # The sums' relative error.
    ridges: Array  # Each coefficient's penalty.

    # The rest differ from fit to fit.
    response_origin: Array
    to_errors: Array  # It takes the columns' norms to those of our errors in them,
    to_rounding: Array  # this to how far the rounding of the inputs moves them,
    to_norms: Array  # and this to the norms of the model's own terms.
    as_terms: Array  # The columns that are fitted, over the model's terms, in pairs.


class Solution(NamedTuple):
    """These are the solved fits. The last two axes are the step and the fit."""

    coefficients: Array
    unit_errors: Array  # The standard errors for noise of size one.
    trial: Array  # The multipliers of the terms in the residual, in pairs.
    s_r: Array
    s_r_error: Array
    s_t: Array
    response_norm: Array  # About zero.
    error: Array  # The worst among the coefficients, on the promise's scale.
    data_error: Array  # What the rounding of the data adds to it.
    precise: Array  # Whether everything but S_r keeps the promise.
    dependent: Array


def solve(
    found: Solution,
    all_sums: Array,
    all_calls: Array,
    given: Given,
    free: Array | None,
    penalty: Array | None,
) -> None:
    """Solve the fits of each step, and fill in `found`, which starts as zeros.

    `free` has the combinations of the columns that constraints leave, and `penalty` the
    sums of a ridge. They are not in `given` because Numba drops the code for a None
    only if that is an argument.
    """
    gamma = given.gamma
    for step in range(len(all_sums)):
        sums = all_sums[step]
        calls = all_calls[step]
        system, norms = summed(sums, given.layout, len(calls))
        term_norms = sizes_times(given.to_norms, norms)

        system_norms = norms
        if free is not None:
            system, system_norms = constrained(system, system_norms, free)
        if penalty is not None:
            system, system_norms = penalised(system, system_norms, penalty)

        # Row k of each of these makes up remainder k. The last is the residual.
        over_system = orthogonalise(system)
        over_columns = over_system if free is None else times(over_system, free)
        over_terms = times(over_system, given.as_terms)

        # The errors of the columns pass into the remainders by the same combinations.
        moved, rounding = column_errors(
            norms, calls, given.to_errors, given.to_rounding
        )
        in_sums = sizes_times(over_columns[0], norms)
        in_system = sizes_times(over_system[0], system_norms)
        remainders = Remainders(
            cancelled=cancelled_norms(in_sums, in_system, gamma),
            moved=sizes_times(over_columns[0], moved),
            rounding=sizes_times(over_columns[0], rounding),
        )

        pivots = system[0]
        s_r = pivots[-1, -1]
        precise = is_in_range(sums, norms, term_norms)
        terms = judge_terms(pivots, remainders, gamma, precise, found.dependent[step])
        effects = judge_residual(s_r, remainders, terms, gamma, found.s_r_error[step])
        for fit in each_fit(len(s_r)):
            found.s_r[step, fit] = s_r[fit]
            found.precise[step, fit] = precise[fit]

        _record_spread(found, step, sums, given)
        _record_coefficients(found, step, pivots, over_terms[0], over_columns)
        _record_errors(found, step, term_norms, effects)
        if penalty is not None:
            _take_out_penalty(found, step, system, over_terms, effects, given.ridges)


def _record_spread(found: Solution, step: int, sums: Array, given: Given) -> None:
    """Fill in S_t, and the norm of the response about zero."""
    response = len(given.ridges)  # It follows the terms, which have a ridge each.
    place_of_squares = given.layout[response, response]
    for fit in each_fit(len(given.response_origin)):
        weight = get(sums, (given.one, fit))
        total = get(sums, (response, fit))
        squares = get(sums, (place_of_squares, fit))
        mean = divide(total, weight)
        s_t = subtract(squares, multiply(mean, total))[0]
        found.s_t[step, fit] = s_t

        mean_about_zero = given.response_origin[fit] + mean[0]
        found.response_norm[step, fit] = np.sqrt(s_t + weight[0] * mean_about_zero**2)

        # Four sums enter squares - total * total / weight, and each brings its error.
        s_t_error = 4 * given.gamma * squares[0]
        found.precise[step, fit] &= s_t_error <= SQUARES_PROMISE * s_t


def _record_coefficients(
    found: Solution, step: int, pivots: Array, over_terms: Array, over_columns: Array
) -> None:
    """Read the coefficients, their unit errors and the trial off the elimination."""
    residual = len(pivots) - 1
    fits = pivots.shape[2]
    for j in range(len(found.coefficients)):
        variances = np.zeros(fits)
        for k in range(residual):
            for fit in each_fit(fits):
                variances[fit] += over_terms[k, j, fit] ** 2 / pivots[k, k, fit]
        for fit in each_fit(fits):
            found.unit_errors[j, step, fit] = np.sqrt(variances[fit])
            # The residual is the response less each term times its coefficient.
            found.coefficients[j, step, fit] = -over_terms[residual, j, fit]
        for fit in each_fit(fits):
            put(found.trial, (j, step, fit), get(over_columns, (residual, j, fit)))


def _record_errors(
    found: Solution, step: int, term_norms: Array, effects: Effects
) -> None:
    """Fill in the coefficients' errors, and zero any that is within its own of zero."""
    fits = term_norms.shape[1]
    sensitivity = np.zeros(fits)  # The largest unit error, on the promise's scale.
    for j in range(len(found.coefficients)):
        for fit in each_fit(fits):
            coefficient = found.coefficients[j, step, fit]
            unit_error = found.unit_errors[j, step, fit]
            small_term = SMALL_TERM_SHARE * found.response_norm[step, fit]
            least_scale = small_term / term_norms[j, fit] + TINY
            scale = np.maximum(np.abs(coefficient), least_scale)
            sensitivity[fit] = np.maximum(sensitivity[fit], unit_error / scale)

            stands_out = np.abs(coefficient) > unit_error * effects.of_arithmetic[fit]
            found.coefficients[j, step, fit] = zero_unless(stands_out, coefficient)

    for fit in each_fit(fits):
        # Zeroing a coefficient can double its error, and making it a double rounds it.
        error = 2 * sensitivity[fit] * effects.of_arithmetic[fit] + EPSILON
        found.error[step, fit] = error
        found.data_error[step, fit] = sensitivity[fit] * effects.of_data[fit]
        found.precise[step, fit] &= error <= COEFFICIENT_PROMISE


def _take_out_penalty(
    found: Solution,
    step: int,
    system: Array,
    over_terms: Array,
    effects: Effects,
    ridges: Array,
) -> None:
    """Correct S_r under a ridge, where the last pivot is S_r plus the penalty."""
    _, size, _, fits = system.shape
    residual = size - 1
    penalty = np.zeros((2, fits))
    for j in range(len(ridges)):
        for fit in each_fit(fits):
            multiplier = get(over_terms, (residual, j, fit))
            scaled = multiply(multiplier, (ridges[j], 0.0))
            increase(penalty, (fit,), multiply(scaled, multiplier))
    for fit in each_fit(fits):
        pivot = get(system, (residual, residual, fit))
        found.s_r[step, fit] = subtract(pivot, get(penalty, (fit,)))[0]
        penalty_error = 2 * np.sqrt(penalty[0, fit]) * effects.of_arithmetic[fit]
        found.s_r_error[step, fit] += penalty_error
