"""Linear algebra with one matrix of pairs for each fit."""

import numpy as np

from lsqsym.runtime.groups.loops import (
    Array,
    each,
    each_fit,
    get,
    increase,
    is_zero,
    put,
)
from lsqsym.runtime.pairs import divide, multiply, negative


def add_to(totals: Array, more: Array) -> None:
    """Add the vectors `more` to the vectors `totals`, in place."""
    _, count, fits = totals.shape
    for k in each(0, count):
        for fit in each_fit(fits):
            increase(totals, (k, fit), get(more, (k, fit)))


def transposed(matrix: Array) -> Array:
    """Return a copy with the rows and columns exchanged."""
    _, rows, columns, fits = matrix.shape
    result = np.empty((2, columns, rows, fits))
    for i in range(rows):
        for j in each(0, columns):
            for fit in each_fit(fits):
                put(result, (j, i, fit), get(matrix, (i, j, fit)))
    return result


def times(left: Array, right: Array) -> Array:
    """Return left @ right.

    Most of these matrices are triangular or sparse. So it passes over the zeros of
    `right`, and those at the top of each column of `left`.
    """
    _, rows, inner, fits = left.shape
    columns = right.shape[2]
    product = np.zeros((2, rows, columns, fits))
    for k in range(inner):
        first_row = 0
        while first_row < rows and is_zero(left[0, first_row, k]):
            first_row += 1
        for j in range(columns):
            if is_zero(right[0, k, j]):
                continue
            for i in each(first_row, rows):
                for fit in each_fit(fits):
                    part = multiply(get(left, (i, k, fit)), get(right, (k, j, fit)))
                    increase(product, (i, j, fit), part)
    return product


def sizes_times(matrix: Array, vector: Array) -> Array:
    """Return |matrix| @ vector, all in doubles."""
    rows, columns, fits = matrix.shape
    product = np.zeros((rows, fits))
    for j in range(columns):
        for i in each(0, rows):
            for fit in each_fit(fits):
                product[i, fit] += np.abs(matrix[i, j, fit]) * vector[j, fit]
    return product


def eliminate(system: Array) -> Array:
    """Run Gaussian elimination on the upper half of the normal equations, in place.

    A column's remainder is what is left of it after the earlier columns. Row k of the
    result combines the columns into remainder k, and entry k of the system's diagonal
    becomes the square of that remainder's norm.
    """
    _, size, _, fits = system.shape
    rows = np.zeros(system.shape)
    for k in range(size):
        for fit in each_fit(fits):
            rows[0, k, k, fit] = 1
        for i in range(k + 1, size):
            # Find the multiple of row k that clears column k of row i.
            for fit in each_fit(fits):
                ratio = divide(get(system, (k, i, fit)), get(system, (k, k, fit)))
                put(rows, (i, k, fit), negative(ratio))
            # Add it to row i, first in the system and then in the result.
            for j in each(i, size):
                for fit in each_fit(fits):
                    change = multiply(get(rows, (i, k, fit)), get(system, (k, j, fit)))
                    increase(system, (i, j, fit), change)
            for j in each(0, k):
                for fit in each_fit(fits):
                    change = multiply(get(rows, (i, k, fit)), get(rows, (k, j, fit)))
                    increase(rows, (i, j, fit), change)
    return rows
