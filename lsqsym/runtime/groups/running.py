"""Turns rows into running sums. A step takes one row for each fit."""

from typing import NamedTuple

import numpy as np

from lsqsym.runtime.groups.loops import Array, each, each_fit, get, increase, put
from lsqsym.runtime.pairs import add, multiply


class Recipe(NamedTuple):
    """This says how a row's factors become sums.

    A slot holds a factor or a product, and the first slots are the columns. The first
    sums are those of the columns themselves.
    """

    slots: int
    columns: int
    one: int  # The column of ones.
    factors: Array  # The slot of each factor.
    products: Array  # Each row has the slots of a product and of its two operands.
    left: Array  # The first of the two columns in each distinct sum.
    right: Array  # The second.


def gather(values: Array, firsts: Array, offsets: Array, lasts: Array) -> Array:
    """Take the value at each offset from each fit's first row, or else at its last."""
    taken = np.empty((len(offsets), len(firsts)))
    for fit in each_fit(len(firsts)):
        first = firsts[fit]
        last = lasts[fit]
        for step in range(len(offsets)):
            row = np.minimum(first + offsets[step], last)
            taken[step, fit] = values[row]
    return taken


def add_rows(
    sums: Array,
    factors: Array,
    calls: Array,
    weights: Array,
    origin: Array,
    trial: Array,
    recipe: Recipe,
) -> None:
    """Add a row to each fit at each step, and leave the totals in the next of `sums`.

    `sums` is a ring: after its last entry comes its first. `calls` says how far
    rounding moves the columns that have calls. `weights` and `trial` may be empty.

    The stages of a step share one function, since Numba takes half as long again to
    compile them as separate ones.
    """
    _, trial_terms, fits = trial.shape
    is_weighted = len(weights) > 0
    slots = np.zeros((2, recipe.slots, fits))
    weighted = np.zeros(slots.shape) if is_weighted else slots
    for fit in each_fit(fits):
        slots[0, recipe.one, fit] = 1

    for step in range(len(factors)):
        row = factors[step]
        before = sums[step % len(sums)]
        after = sums[(step + 1) % len(sums)]

        # Measure the factors from the origin.
        for k in range(len(origin)):
            slot = recipe.factors[k]
            for fit in each_fit(fits):
                shifted = add(get(row, (k, fit)), (-origin[k, fit], 0.0))
                put(slots, (slot, fit), shifted)

        # Multiply them into the columns.
        for k in range(len(recipe.products)):
            slot = recipe.products[k, 0]
            left = recipe.products[k, 1]
            right = recipe.products[k, 2]
            for fit in each_fit(fits):
                product = multiply(get(slots, (left, fit)), get(slots, (right, fit)))
                put(slots, (slot, fit), product)

        # A trial fit turns the response, which follows its terms, into its residual.
        response = trial_terms
        for k in range(trial_terms):
            for fit in each_fit(fits):
                term = multiply(get(trial, (k, fit)), get(slots, (k, fit)))
                increase(slots, (response, fit), term)

        # Weigh each column, and add it to its own sum.
        for k in each(0, recipe.columns):
            if is_weighted:
                for fit in each_fit(fits):
                    weight = (weights[step, fit], 0.0)
                    put(weighted, (k, fit), multiply(get(slots, (k, fit)), weight))
            for fit in each_fit(fits):
                total = add(get(before, (k, fit)), get(weighted, (k, fit)))
                put(after, (k, fit), total)

        # Add the products of two columns to the other distinct sums.
        for k in each(recipe.columns, len(recipe.left)):
            left = recipe.left[k]
            right = recipe.right[k]
            for fit in each_fit(fits):
                product = multiply(get(weighted, (left, fit)), get(slots, (right, fit)))
                put(after, (k, fit), add(get(before, (k, fit)), product))

        # The sums for the calls only serve the error estimate, so doubles are enough.
        for k in range(calls.shape[1]):
            place = len(recipe.left) + k
            for fit in each_fit(fits):
                square = calls[step, k, fit] ** 2 * weighted[0, recipe.one, fit]
                put(after, (place, fit), (before[0, place, fit] + square, 0.0))


def join_windows(entering: Array, leaving: Array, shared: Array) -> None:
    """Make each step of `entering` the sums of a whole window, in place.

    It gains the rows that have yet to leave, and those that all the windows share.
    """
    steps = len(entering) - 1
    _, count, fits = shared.shape
    for step in range(steps):
        window = entering[step]
        staying = leaving[steps - step]  # The rows that leave were summed backwards.
        for k in each(0, count):
            for fit in each_fit(fits):
                others = add(get(staying, (k, fit)), get(shared, (k, fit)))
                increase(window, (k, fit), others)
