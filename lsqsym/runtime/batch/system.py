"""The normal equations with bounds on their errors, and the transforms that restrict them."""

from typing import NamedTuple

import numpy as np

from lsqsym.runtime.batch.loops import Array, each, each_fit, get, increase, put
from lsqsym.runtime.batch.matrices import sizes_times, times, transposed


class System(NamedTuple):
    """A sum's error is at most gamma times the `norms` of its two columns. A column's own has the norm `errors`."""

    matrix: Array
    norms: Array
    errors: Array


def summed(sums: Array, layout: Array, calls: Array, to_errors: Array) -> System:
    """The system of the terms and the response. `calls` is how far rounding moves the calls in each."""
    size, fits = calls.shape
    matrix, norms, sizes = np.empty((2, size, size, fits)), np.empty((size, fits)), np.empty((size, fits))
    for i in range(size):
        for j in range(size):
            place = layout[i, j]
            for fit in each_fit(fits):
                put(matrix, (i, j, fit), get(sums, (place, fit)))
        for fit in each_fit(fits):
            norms[i, fit] = np.sqrt(matrix[0, i, i, fit])
            sizes[i, fit] = norms[i, fit] + calls[i, fit]
    return System(matrix, norms, sizes_times(to_errors, sizes))


def constrained(system: System, free: Array) -> System:
    """The system of the `free` combinations of the columns."""
    matrix = times(times(free, system.matrix), transposed(free))
    return System(matrix, sizes_times(free[0], system.norms), sizes_times(free[0], system.errors))


def penalised(system: System, penalty: Array) -> System:
    """A ridge is one more row of data for each term, with the sums `penalty`. This changes the matrix in place."""
    size, fits = system.norms.shape
    matrix, norms = system.matrix, np.empty((size, fits))
    for i in range(size):
        for j in each(0, size):
            for fit in each_fit(fits):
                increase(matrix, (i, j, fit), get(penalty, (i, j, fit)))
        for fit in each_fit(fits):
            norms[i, fit] = np.sqrt(system.norms[i, fit] ** 2 + penalty[0, i, i, fit])
    return System(matrix, norms, system.errors)
