"""Runs the core on pairs, with a fit in each lane."""

from typing import Any

import numpy as np

from lsqsym.runtime.batches.paired import Paired
from lsqsym.runtime.core import eliminate, substitute_back
from lsqsym.runtime.groups.loops import Array, each_fit, put
from lsqsym.runtime.pairs import negative


def with_operators(pairs: Array) -> Any:
    """Return a view of a matrix of pairs, whose entries the core can calculate with."""
    return Paired(pairs[0], pairs[1])


def orthogonalise(system: Array) -> Array:
    """Eliminate the normal equations in place, and return how to form the remainders.

    A column's remainder is what is left of it after the earlier columns. Row k of the
    result combines the columns into remainder k, and entry k of the system's diagonal
    becomes the square of that remainder's norm.
    """
    _, width, _, fits = system.shape  # A pair's part, the row, the column and the fit.
    matrix = with_operators(system)
    eliminate(width - 1, matrix, matrix, matrix)

    rows = np.zeros(system.shape)
    multipliers = [matrix[0, 0]] * width  # Placeholders, which give Numba the type.
    for k in range(width):
        # With column k as the response, fit it by the earlier ones. Take that away.
        substitute_back(k, matrix, multipliers)
        for j in range(k):
            multiplier = multipliers[j]
            for fit in each_fit(fits):
                pair = multiplier.high[fit], multiplier.low[fit]
                put(rows, (k, j, fit), negative(pair))
        for fit in each_fit(fits):
            put(rows, (k, k, fit), (1.0, 0.0))
    return rows
