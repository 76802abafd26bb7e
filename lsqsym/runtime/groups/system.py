"""The normal equations, and the transforms that restrict them.

Each function returns a system and a norm for each of its columns. The rounding of an
entry is relative to the product of the two norms.
"""

import numpy as np

from lsqsym.runtime.groups.loops import Array, each, each_fit, get, increase, put
from lsqsym.runtime.groups.matrices import sizes_times, times, transposed


def summed(sums: Array, layout: Array, size: int) -> tuple[Array, Array]:
    """Lay the distinct sums out as the system of the first `size` columns."""
    fits = sums.shape[2]
    system = np.empty((2, size, size, fits))
    norms = np.empty((size, fits))
    for i in range(size):
        for j in range(size):
            place = layout[i, j]
            for fit in each_fit(fits):
                put(system, (i, j, fit), get(sums, (place, fit)))
        for fit in each_fit(fits):
            norms[i, fit] = np.sqrt(system[0, i, i, fit])
    return system, norms


def constrained(system: Array, norms: Array, free: Array) -> tuple[Array, Array]:
    """Return the system of the `free` combinations of the columns."""
    free_system = times(times(free, system), transposed(free))
    free_norms = sizes_times(free[0], norms)
    return free_system, free_norms


def penalised(system: Array, norms: Array, penalty: Array) -> tuple[Array, Array]:
    """Add a ridge to the system, in place.

    A ridge is one more row of data for each term, and `penalty` has those rows' sums.
    """
    size, fits = norms.shape
    larger_norms = np.empty((size, fits))
    for i in range(size):
        for j in each(0, size):
            for fit in each_fit(fits):
                increase(system, (i, j, fit), get(penalty, (i, j, fit)))
        for fit in each_fit(fits):
            larger_norms[i, fit] = np.sqrt(norms[i, fit] ** 2 + penalty[0, i, i, fit])
    return system, larger_norms
