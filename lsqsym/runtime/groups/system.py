"""The normal equations, and the transforms that restrict them.

Each comes with norms for its columns. An entry's rounding is relative to the product of two.
"""

import numpy as np

from lsqsym.runtime.groups.loops import Array, each, each_fit, get, increase, put
from lsqsym.runtime.groups.matrices import sizes_times, times, transposed


def summed(sums: Array, layout: Array, size: int) -> tuple[Array, Array]:
    """The system of the first `size` columns."""
    fits = sums.shape[2]
    system, norms = np.empty((2, size, size, fits)), np.empty((size, fits))
    for i in range(size):
        for j in range(size):
            place = layout[i, j]
            for fit in each_fit(fits):
                put(system, (i, j, fit), get(sums, (place, fit)))
        for fit in each_fit(fits):
            norms[i, fit] = np.sqrt(system[0, i, i, fit])
    return system, norms


def constrained(system: Array, norms: Array, free: Array) -> tuple[Array, Array]:
    """The system of the `free` combinations of the columns."""
    return times(times(free, system), transposed(free)), sizes_times(free[0], norms)


def penalised(system: Array, norms: Array, penalty: Array) -> tuple[Array, Array]:
    """A ridge is one more row of data for each term, with the sums `penalty`. This changes `system` in place."""
    size, fits = norms.shape
    larger = np.empty((size, fits))
    for i in range(size):
        for j in each(0, size):
            for fit in each_fit(fits):
                increase(system, (i, j, fit), get(penalty, (i, j, fit)))
        for fit in each_fit(fits):
            larger[i, fit] = np.sqrt(norms[i, fit] ** 2 + penalty[0, i, i, fit])
    return system, larger
