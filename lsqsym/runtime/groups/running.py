"""Turns rows into running sums."""

from typing import NamedTuple

import numpy as np

from lsqsym.runtime.groups.loops import Array, each, each_fit, get, increase, put
from lsqsym.runtime.groups.pairs import add, multiply


class Recipe(NamedTuple):
    """How a row's factors become sums. A slot holds a factor or a product, and the first slots are the columns."""

    slots: int
    columns: int
    one: int  # The column of ones.
    factors: Array  # The slot of each factor.
    products: Array  # Rows of (result, left, right).
    left: Array  # The two columns of each distinct sum. The first sums are those of the columns themselves.
    right: Array


def gather(values: Array, firsts: Array, offsets: Array, lasts: Array) -> Array:
    """A row for each offset from each fit's first row. Past its last, that is repeated."""
    taken = np.empty((len(offsets), len(firsts)))
    for fit in each_fit(len(firsts)):
        first, last = firsts[fit], lasts[fit]
        for step in range(len(offsets)):
            taken[step, fit] = values[np.minimum(first + offsets[step], last)]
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
    """Each step adds one row to each fit, and leaves the running sums in the next of `sums`, which is a ring.

    The squares of `calls` are summed last. `weights` may be empty. With a `trial` fit, its residual takes the place of
    the response.
    """
    _, response, fits = trial.shape
    slots = np.zeros((2, recipe.slots, fits))
    weighted = np.zeros(slots.shape) if len(weights) else slots
    for fit in each_fit(fits):
        slots[0, recipe.one, fit] = 1
    for step in range(len(factors)):
        given, before, after = (
            factors[step],
            sums[step % len(sums)],
            sums[(step + 1) % len(sums)],
        )
        for k in range(len(origin)):
            slot = recipe.factors[k]
            for fit in each_fit(fits):
                put(
                    slots,
                    (slot, fit),
                    add(get(given, (k, fit)), (-origin[k, fit], 0.0)),
                )
        for k in range(len(recipe.products)):
            slot, left, right = (
                recipe.products[k, 0],
                recipe.products[k, 1],
                recipe.products[k, 2],
            )
            for fit in each_fit(fits):
                put(
                    slots,
                    (slot, fit),
                    multiply(get(slots, (left, fit)), get(slots, (right, fit))),
                )
        for k in range(response):
            for fit in each_fit(fits):
                increase(
                    slots,
                    (response, fit),
                    multiply(get(trial, (k, fit)), get(slots, (k, fit))),
                )
        for k in each(0, recipe.columns):
            if len(weights):
                for fit in each_fit(fits):
                    put(
                        weighted,
                        (k, fit),
                        multiply(get(slots, (k, fit)), (weights[step, fit], 0.0)),
                    )
            for fit in each_fit(fits):
                put(
                    after, (k, fit), add(get(before, (k, fit)), get(weighted, (k, fit)))
                )
        for k in each(recipe.columns, len(recipe.left)):
            left, right = recipe.left[k], recipe.right[k]
            for fit in each_fit(fits):
                product = multiply(get(weighted, (left, fit)), get(slots, (right, fit)))
                put(after, (k, fit), add(get(before, (k, fit)), product))
        for k in range(calls.shape[1]):
            place = len(recipe.left) + k
            for fit in each_fit(fits):
                square = calls[step, k, fit] ** 2 * weighted[0, recipe.one, fit]
                put(after, (place, fit), (before[0, place, fit] + square, 0.0))


def join_windows(entering: Array, leaving: Array, shared: Array) -> None:
    """Make each step of `entering` a whole window: add the rows that have yet to leave, and those that all share."""
    steps, (_, count, fits) = len(entering) - 1, shared.shape
    for step in range(steps):
        window, staying = entering[step], leaving[steps - step]
        for k in each(0, count):
            for fit in each_fit(fits):
                increase(
                    window, (k, fit), add(get(staying, (k, fit)), get(shared, (k, fit)))
                )
