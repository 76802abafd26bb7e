"""Finds which linear inequalities bind, so that they can be solved as equalities.

A bound is a row of numbers: a multiplier for each coefficient, and then the least that
their sum may be. A bound is held when it is solved as an equality.
"""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from lsqsym.runtime.model import EPSILON, Array
from lsqsym.runtime.rows import FitError

# A bound is met if it falls short by no more than this share of the sizes in it. That
# leaves room for the errors of the coefficients.
BOUND_TOLERANCE = 1e-9
# Choosing among bounds in doubles can square the condition number of their directions.
# Below this one, that still leaves four digits.
DISTINCT_BOUNDS_CONDITION = 1e6
# What is left of a sum counts as zero below this share of its parts, which is about
# 100 roundings.
ACTIVE_SET_ROUNDING = 1e-14
SLACK_ROUNDINGS = 4  # Of a coefficient, a bound's number, their product and the sum.
# Doubles choose the bounds to hold, so even an exact solve claims no more digits.
MOST_BOUNDED_DIGITS = 12.0
# Lawson and Hanson's method takes about one step for each unknown. Many more than that
# mean that rounding has sent it round in a circle.
NON_NEGATIVE_STEPS_PER_UNKNOWN = 10
FEW_COLUMNS = 12  # Up to so many, it is quick enough from a start of zero.
GUESSES = 20  # Block pivoting mostly ends in a few rounds, but it can cycle.

# The nonzero numbers of a row, by their places.
Entries = dict[int, int | Fraction]

BOUNDS_UNDECIDED = (
    "The search for the bounds that bind did not converge. "
    "The terms may be nearly dependent."
)


def held_bounds(
    bounds: Array,
    solve_holding: Callable[[frozenset[int]], tuple[Array, Array]],
    is_linear: bool = True,
) -> frozenset[int]:
    """Return the places of the bounds that hold the best fit back.

    `solve_holding` takes the places of the bounds to hold, which may be none, and
    returns the coefficients and their root. It is asked again, so it should be cached.
    Doubles choose the bounds to hold, and its precise solves bear the choice out.
    """
    held: frozenset[int] = frozenset()
    tested: set[int] = set()  # No bound is tested twice, so the loop cannot cycle.
    while True:
        coefficients, root = solve_holding(held)
        to_hold = set(binding_bounds(bounds, coefficients, root).tolist()) - held
        to_test = held - tested
        if to_hold:
            # In a linear fit, a first choice among distinct bounds needs no test.
            is_first = is_linear and not held
            if is_first and are_distinct_bounds(bounds[sorted(to_hold)], root):
                tested = set(to_hold)
            held = held | to_hold
        elif to_test:
            # A bound is let go if the fit without it meets it anyway.
            place = min(to_test)
            tested.add(place)
            without, _ = solve_holding(held - {place})
            if not broken_bounds(bounds, without, tolerance=0)[place]:
                held = held - {place}
        elif broken_bounds(bounds, coefficients).any():
            raise FitError(BOUNDS_UNDECIDED)
        else:
            return held


def bounded_digits(digits: float, unbounded_digits: float) -> float:
    """The bounds were chosen from the fit without them, so its digits count too."""
    return min(digits, unbounded_digits, MOST_BOUNDED_DIGITS)


def broken_bounds(
    bounds: Array, coefficients: Array, tolerance: float = BOUND_TOLERANCE
) -> Array:
    """Tell for each bound whether the coefficients fall short of it."""
    point = np.append(coefficients, -1)  # The -1 subtracts each bound's least value.
    slacks = bounds @ point
    sizes = np.abs(bounds) @ np.abs(point)
    return np.asarray(slacks < -tolerance * sizes)


def are_distinct_bounds(bounds: Array, root: Array) -> bool:
    """Tell whether the bounds push a fit in directions that doubles can tell apart."""
    slopes = bounds[:, :-1] @ root
    directions = slopes / np.hypot.reduce(slopes, axis=1)[:, None]
    return are_distinct(directions @ directions.T)


def are_distinct(products: Array) -> bool:
    """Tell from their inner products whether unit vectors are far from dependent."""
    squares = np.linalg.eigvalsh(products)
    return bool(squares.max() < squares.min() * DISTINCT_BOUNDS_CONDITION**2)


def binding_bounds(bounds: Array, coefficients: Array, root: Array) -> Array:
    """Return the places of the bounds that bind once the fit is moved to meet them all.

    Moving the coefficients by root @ z adds |z|² to S_r, so the shortest z that meets
    the bounds is wanted. Its dual is a least-squares problem with an unknown of zero or
    more for each bound. Those that are positive bind (Lawson and Hanson, chapter 23).
    """
    # In terms of z, the bounds are slopes @ z ≥ shortfalls.
    slopes = bounds[:, :-1] @ root
    shortfalls = bounds[:, -1] - bounds[:, :-1] @ coefficients
    steepness = steepness_of(bounds, root)
    movable = np.flatnonzero(steepness)

    distances = shortfalls[movable] / steepness[movable]
    if not (distances > 0).any():
        return np.empty(0, np.intp)

    # The dual has a column for each bound: its direction, and then its distance.
    directions = slopes[movable].T / steepness[movable]
    dual = np.vstack([directions, distances / distances.max()])
    dual /= np.hypot.reduce(dual, axis=0)
    target = np.zeros(len(dual))
    target[-1] = 1
    binds = non_negative(dual, target) > 0
    return np.asarray(movable[binds])


def steepness_of(bounds: Array, root: Array) -> Array:
    """Return each bound's change as the fitted values move by a norm of 1.

    It is zero where equalities fix the bound's sum, so that only rounding is left.
    """
    multipliers = bounds[:, :-1]
    steepness = np.hypot.reduce(multipliers @ root, axis=1)
    unit_errors = np.hypot.reduce(root, axis=1)
    rounding = ACTIVE_SET_ROUNDING * np.abs(multipliers) @ unit_errors
    return np.where(steepness > rounding, steepness, 0)


def doubt_of_choice(bounds: Array, coefficients: Array, root: Array) -> float:
    """Return how far the fitted values may be off, as a norm, for a wrong choice.

    A fit that is within rounding of a bound may be on either side of it.
    """
    point = np.append(coefficients, -1)
    rounding = SLACK_ROUNDINGS * EPSILON * (np.abs(bounds) @ np.abs(point))
    steepness = steepness_of(bounds, root)
    is_undecided = (np.abs(bounds @ point) < rounding) & (steepness > 0)
    return float(np.sum(rounding[is_undecided] / steepness[is_undecided]))


def non_negative(matrix: Array, target: Array) -> Array:
    """Find the x ≥ 0 that brings matrix @ x nearest to the target.

    This is Lawson and Hanson's method: columns come in one at a time, the steepest
    first. The target and the columns should be of about unit length.
    """
    x = guess_non_negative(matrix, target)
    if x.any():
        x, _ = descend_non_negative(matrix, target, x, x > 0)
    for _ in range(NON_NEGATIVE_STEPS_PER_UNKNOWN * (len(x) + 1)):
        is_used = x > 0
        residual = part_outside_span(matrix[:, is_used], target)
        distance = np.hypot.reduce(residual)
        if distance < ACTIVE_SET_ROUNDING:
            return x
        slopes = np.where(is_used, 0, residual @ matrix)
        if slopes.max() <= ACTIVE_SET_ROUNDING * distance:
            return x

        is_used[slopes.argmax()] = True
        x, is_stuck = descend_non_negative(matrix, target, x, is_used)
        if is_stuck:
            return x
    raise FitError(BOUNDS_UNDECIDED)


def guess_non_negative(matrix: Array, target: Array) -> Array:
    """Return a start for many columns, by exchanging all the wrong ones at once.

    This is block pivoting, on sums. The start is zero where those cannot be trusted.
    """
    x = np.zeros(matrix.shape[1])
    if len(x) <= FEW_COLUMNS:
        return x
    products = matrix.T @ matrix
    pulls = target @ matrix
    is_used = pulls > 0
    for _ in range(GUESSES):
        x = np.zeros(len(x))
        try:
            x[is_used] = np.linalg.solve(products[is_used][:, is_used], pulls[is_used])
        except np.linalg.LinAlgError:
            return x
        was_used = is_used
        is_used = np.where(was_used, x > 0, pulls > products @ x)
        if (is_used == was_used).all():
            break
    solved_for = x != 0
    if solved_for.any() and are_distinct(products[solved_for][:, solved_for]):
        return x.clip(0)
    return np.zeros(len(x))


def part_outside_span(columns: Array, vector: Array) -> Array:
    """Return what is left of the vector after its projection onto the columns."""
    basis, _ = np.linalg.qr(columns)
    rest = vector - basis @ (basis.T @ vector)
    # Projecting again makes even a tiny rest point the right way.
    return np.asarray(rest - basis @ (basis.T @ rest))


def descend_non_negative(
    matrix: Array, target: Array, x: Array, is_used: Array
) -> tuple[Array, bool]:
    """Move x to the best fit of the used columns, dropping any that reaches zero.

    Returns the new x, and whether it is stuck. It is stuck if the column that has just
    come in would leave at once, which shows that its slope was only rounding.
    """
    is_used = is_used.copy()
    while True:
        best = np.zeros(len(x))
        best[is_used] = np.linalg.lstsq(matrix[:, is_used], target, rcond=None)[0]
        blocking = np.flatnonzero(is_used & (best <= 0))
        if len(blocking) == 0:
            return best, False
        if (x[blocking] == 0).any():
            return x, True

        # Go only as far as the first unknown that reaches zero.
        shares_of_way = x[blocking] / (x[blocking] - best[blocking])
        leaving = blocking[shares_of_way.argmin()]
        x = x + shares_of_way.min() * (best - x)
        x[leaving] = 0
        is_used[leaving] = False


def null_space(constraints: list[Entries], basis: list[Entries]) -> list[Entries]:
    """Return the combinations of a basis that equalities leave free, in fractions.

    The basis ends with the response, whose place in a constraint holds its value. The
    last combination is the response less the part of the fit that the equalities fix.
    """
    free = [dict(each) for each in basis]
    for constraint in constraints:
        values = {
            place: sum(constraint[k] * combination.get(k, 0) for k in constraint)
            for place, combination in enumerate(free)
            if not constraint.keys().isdisjoint(combination)
        }
        # The response stays last, so it is never a pivot.
        changed = [place for place, value in values.items() if value]
        if not changed or changed[0] == len(free) - 1:
            continue  # The earlier constraints already fix this sum.

        # One combination is spent on making the constraint zero for all the others.
        spent, *others = changed
        for place in others:
            ratio = Fraction(values[place]) / values[spent]
            for k, multiplier in free[spent].items():
                free[place][k] = free[place].get(k, 0) - ratio * multiplier
        del free[spent]
    return free
