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
from lsqsym.runtime.groups.pairs import divide, multiply, negative


def add_to(totals: Array, more: Array) -> None:
    """For vectors."""
    _, count, fits = totals.shape
    for k in each(0, count):
        for fit in each_fit(fits):
            increase(totals, (k, fit), get(more, (k, fit)))


def transposed(matrix: Array) -> Array:
    _, rows, columns, fits = matrix.shape
    result = np.empty((2, columns, rows, fits))
    for i in range(rows):
        for j in each(0, columns):
            for fit in each_fit(fits):
                put(result, (j, i, fit), get(matrix, (i, j, fit)))
    return result


def times(left: Array, right: Array) -> Array:
    """left @ right. Most of these matrices are triangular or sparse, so zeros are passed over."""
    _, rows, inner, fits = left.shape
    product = np.zeros((2, rows, right.shape[2], fits))
    for k in range(inner):
        first = 0
        while first < rows and is_zero(left[0, first, k]):
            first += 1
        for j in range(right.shape[2]):
            for i in each(rows if is_zero(right[0, k, j]) else first, rows):
                for fit in each_fit(fits):
                    increase(
                        product,
                        (i, j, fit),
                        multiply(get(left, (i, k, fit)), get(right, (k, j, fit))),
                    )
    return product


def sizes_times(matrix: Array, vector: Array) -> Array:
    """|matrix| @ vector, all in doubles."""
    rows, columns, fits = matrix.shape
    product = np.zeros((rows, fits))
    for j in range(columns):
        for i in each(0, rows):
            for fit in each_fit(fits):
                product[i, fit] += np.abs(matrix[i, j, fit]) * vector[j, fit]
    return product


def eliminate(system: Array) -> Array:
    """Gaussian elimination of a symmetric system, whose diagonal becomes the squares of the remainders.

    Row k of the result takes the earlier columns out of column k.
    """
    _, size, _, fits = system.shape
    rows = np.zeros(system.shape)
    for k in range(size):
        for fit in each_fit(fits):
            rows[0, k, k, fit] = 1
        for i in range(k + 1, size):
            for fit in each_fit(fits):
                put(
                    rows,
                    (i, k, fit),
                    negative(
                        divide(get(system, (k, i, fit)), get(system, (k, k, fit)))
                    ),
                )
            for j in each(i, size):
                for fit in each_fit(fits):
                    increase(
                        system,
                        (i, j, fit),
                        multiply(get(rows, (i, k, fit)), get(system, (k, j, fit))),
                    )
            for j in each(0, k):
                for fit in each_fit(fits):
                    increase(
                        rows,
                        (i, j, fit),
                        multiply(get(rows, (i, k, fit)), get(rows, (k, j, fit))),
                    )
    return rows
