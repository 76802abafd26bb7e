"""From sums to coefficients, with the error estimate that docs/numerics.md derives."""

from typing import NamedTuple

import numpy as np

from lsqsym.runtime.groups.loops import Array, each_fit, get, increase, put
from lsqsym.runtime.groups.matrices import eliminate, sizes_times, times
from lsqsym.runtime.groups.pairs import PAIR_EPSILON, add, divide, multiply, negative
from lsqsym.runtime.groups.system import constrained, penalised, summed
from lsqsym.runtime.model import EPSILON

PROMISE, SQUARES_PROMISE, FLOOR, NEGLIGIBLE = 1e-12, 1e-8, 1e-3, 1e-20
_SMALLEST, _LARGEST = (
    1e-130,
    1e145,
)  # Norms whose squares leave room for both parts of a pair.


class Given(NamedTuple):
    """What a solve needs besides the sums. All but the first four are for each fit."""

    layout: Array  # The sum at each place of the normal equations.
    one: int  # The column of ones.
    gamma: float  # The sums' relative error.
    ridges: Array  # Each coefficient's penalty.
    response_origin: Array
    # These take the norms of the columns to their own errors, to their rounding, and to the norms of the terms.
    to_errors: Array
    to_rounding: Array
    to_norms: Array
    as_terms: Array  # The columns that are fitted, over the model's terms, in pairs.


class Solution(NamedTuple):
    """The last two axes are the step and the fit."""

    coefficients: Array
    unit_errors: Array  # The standard errors for noise of size one.
    trial: Array  # The fit as multipliers of the columns, in pairs.
    s_r: Array
    s_r_error: Array
    s_t: Array
    response_norm: Array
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
    """Fill in `found`, which starts as zeros. `free` are the combinations of the columns that constraints leave."""
    for step in range(len(all_sums)):
        sums, calls = all_sums[step], all_calls[step]
        system, norms = summed(sums, given.layout, len(calls))
        errors, rounding = _column_errors(
            norms, calls, given.to_errors, given.to_rounding
        )
        term_norms = sizes_times(given.to_norms, norms)

        restricted_norms = norms
        if free is not None:
            system, restricted_norms = constrained(system, restricted_norms, free)
        if penalty is not None:
            system, restricted_norms = penalised(system, restricted_norms, penalty)
        rows = eliminate(system)
        over_columns = rows if free is None else times(rows, free)
        over_terms = times(rows, given.as_terms)

        parts = _parts(
            sizes_times(over_columns[0], norms),
            sizes_times(rows[0], restricted_norms),
            given.gamma,
        )
        moved, rounded = (
            sizes_times(over_columns[0], errors),
            sizes_times(over_columns[0], rounding),
        )
        in_range = _in_range(sums, norms, term_norms)
        effects = _remainders(
            found, step, system[0], parts, moved, rounded, in_range, given.gamma
        )
        _spread(found, step, sums, given)
        _coefficients(
            found, step, system[0], over_terms[0], over_columns, term_norms, effects
        )
        if penalty is not None:
            _take_out_penalty(found, step, system, over_terms, effects, given.ridges)


def _column_errors(
    norms: Array, calls: Array, to_errors: Array, to_rounding: Array
) -> tuple[Array, Array]:
    """The norm of our own error in each column, and of how far one rounding of each input and call moves it."""
    size, fits = norms.shape
    operands, rounding = np.empty((size, fits)), sizes_times(to_rounding, norms)
    for k in range(size):
        for fit in each_fit(fits):
            operands[k, fit] = norms[k, fit] + calls[k, fit]
            rounding[k, fit] = EPSILON * (rounding[k, fit] + calls[k, fit])
    return sizes_times(to_errors, operands), rounding


def _parts(of_sums: Array, of_system: Array, gamma: float) -> Array:
    """The norms that cancel in each remainder. Those of the system count less, as it is rounded only a few times."""
    size, fits = of_sums.shape
    share = PAIR_EPSILON * (1 + size / 4) / gamma
    for k in range(size):
        for fit in each_fit(fits):
            of_sums[k, fit] = np.sqrt(
                of_sums[k, fit] ** 2 + share * of_system[k, fit] ** 2
            )
    return of_sums


def _in_range(sums: Array, norms: Array, term_norms: Array) -> Array:
    """A column may be all zeros, but not so small that it only looks so."""
    size, fits = norms.shape
    within = np.ones(fits, np.bool_)
    for k in range(size):
        for fit in each_fit(fits):
            zero = (norms[k, fit] == 0) & (sums[0, k, fit] == 0)
            small = np.maximum(norms[k, fit], term_norms[k, fit]) < _LARGEST
            within[fit] &= small & (zero | (norms[k, fit] > _SMALLEST))
    return within


def _remainders(
    found: Solution,
    step: int,
    matrix: Array,
    parts: Array,
    moved: Array,
    rounding: Array,
    sound: Array,
    gamma: float,
) -> Array:
    """Judge what is left of each column after the earlier ones. Our errors have `moved` it, as has the `rounding`.

    Gives how far each of those two causes can move a coefficient, in units of its unit error.
    """
    last, fits = len(parts) - 1, len(sound)
    squares, effects = np.zeros((3, fits)), np.empty((2, fits))
    for k in range(last):
        for fit in each_fit(fits):
            remainder = np.sqrt(np.abs(matrix[k, k, fit]))
            growth, moved_by = parts[k, fit] / remainder, moved[k, fit] / remainder
            squares[0, fit] += growth**2
            squares[1, fit] += moved_by**2
            squares[2, fit] += (rounding[k, fit] / remainder) ** 2
            explained = remainder <= 4 * rounding[k, fit]
            # A restriction can cancel so much that the pairs no longer resolve the rounding.
            resolved = EPSILON * parts[k, fit] <= 4 * rounding[k, fit]
            found.dependent[step, fit] |= sound[fit] & explained & resolved
            sound[fit] &= ~explained & (
                gamma * growth**2 + 2 * moved_by < SQUARES_PROMISE
            )
    for fit in each_fit(fits):
        s_r, cancelled, moved_last = (
            matrix[last, last, fit],
            parts[last, fit],
            moved[last, fit],
        )
        residual = np.sqrt(np.abs(s_r))
        from_sums = gamma * np.sqrt(squares[0, fit]) * cancelled
        effects[0, fit] = from_sums + residual * np.sqrt(squares[1, fit]) + moved_last
        effects[1, fit] = residual * np.sqrt(squares[2, fit]) + rounding[last, fit]
        found.s_r[step, fit], found.precise[step, fit] = s_r, sound[fit]
        found.s_r_error[step, fit] = (
            gamma * cancelled**2 + (2 * residual + moved_last) * moved_last
        )
    return effects


def _spread(found: Solution, step: int, sums: Array, given: Given) -> None:
    """S_t, and the norm of the response about zero."""
    response, one, origin, gamma = (
        len(given.ridges),
        given.one,
        given.response_origin,
        given.gamma,
    )
    place = given.layout[response, response]
    for fit in each_fit(len(origin)):
        weight, total, squares = (
            get(sums, (one, fit)),
            get(sums, (response, fit)),
            get(sums, (place, fit)),
        )
        mean = divide(total, weight)
        s_t = add(squares, negative(multiply(mean, total)))[0]
        found.s_t[step, fit] = s_t
        found.response_norm[step, fit] = np.sqrt(
            s_t + weight[0] * (origin[fit] + mean[0]) ** 2
        )
        found.precise[step, fit] &= 4 * gamma * squares[0] <= SQUARES_PROMISE * s_t


def _coefficients(
    found: Solution,
    step: int,
    matrix: Array,
    over_terms: Array,
    over_columns: Array,
    term_norms: Array,
    effects: Array,
) -> None:
    """`over_terms` and `over_columns` are the rows of the elimination. The last is the residual."""
    unit_errors, last, fits = found.unit_errors, len(matrix) - 1, effects.shape[1]
    sensitivity = np.zeros(fits)
    for j in range(len(unit_errors)):
        for k in range(last):
            for fit in each_fit(fits):
                unit_errors[j, step, fit] += (
                    over_terms[k, j, fit] ** 2 / matrix[k, k, fit]
                )
        for fit in each_fit(fits):
            coefficient, unit_error = (
                -over_terms[last, j, fit],
                np.sqrt(unit_errors[j, step, fit]),
            )
            floor = FLOOR * found.response_norm[step, fit] / term_norms[j, fit] + 1e-300
            sensitivity[fit] = np.maximum(
                sensitivity[fit], unit_error / np.maximum(np.abs(coefficient), floor)
            )
            # Within its error of zero, a coefficient is zero, and not -0.0. That can double the error.
            significant = np.abs(coefficient) > unit_error * effects[0, fit]
            found.coefficients[j, step, fit] = coefficient * significant + 0.0
            unit_errors[j, step, fit] = unit_error
        for fit in each_fit(fits):
            put(found.trial, (j, step, fit), get(over_columns, (last, j, fit)))
    for fit in each_fit(fits):
        error = 2 * sensitivity[fit] * effects[0, fit] + EPSILON
        found.error[step, fit], found.data_error[step, fit] = (
            error,
            sensitivity[fit] * effects[1, fit],
        )
        found.precise[step, fit] &= error <= PROMISE


def _take_out_penalty(
    found: Solution,
    step: int,
    system: Array,
    over_terms: Array,
    effects: Array,
    ridges: Array,
) -> None:
    """What a ridge makes least is S_r plus the penalty."""
    last, fits = system.shape[1] - 1, effects.shape[1]
    penalty = np.zeros((2, fits))
    for j in range(len(ridges)):
        for fit in each_fit(fits):
            coefficient = get(over_terms, (last, j, fit))
            increase(
                penalty,
                (fit,),
                multiply(multiply(coefficient, (ridges[j], 0.0)), coefficient),
            )
    for fit in each_fit(fits):
        found.s_r[step, fit] = add(
            get(system, (last, last, fit)), negative(get(penalty, (fit,)))
        )[0]
        found.s_r_error[step, fit] += 2 * np.sqrt(penalty[0, fit]) * effects[0, fit]
