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
from lsqsym.runtime.pairs import multiply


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
