"""The sums and the solve of a model with many terms, by BLAS and LAPACK."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.solution import TINY, Solution
from lsqsym.runtime.triangles import solve_triangle

TILE_ROWS = 256  # With up to TILE_COLUMNS, a tile stays in the fastest cache.
TILE_COLUMNS = 64


def matrix_of_sums(columns: Sequence[Array]) -> Array:
    """The sum of the products of every two columns."""
    table = np.array(columns)
    width, length = table.shape
    if length % TILE_ROWS or width > TILE_COLUMNS:
        return np.asarray(table.dot(table.T))
    tiles = table.reshape(width, -1, TILE_ROWS).swapaxes(0, 1)
    return np.asarray((tiles @ tiles.swapaxes(1, 2)).sum(axis=0))


def solve_by_cholesky(sums: Array, constant: int | None) -> Solution:
    """Raises LinAlgError if the terms are dependent."""
    sum_y2 = sums[-1, -1]
    # The last pivot is S_r, which rounding can make negative. So pad it for now.
    padded = sums.copy()
    padded[-1, -1] = 2 * sum_y2 + TINY
    triangle = np.linalg.cholesky(padded).T
    explained = triangle[:-1, -1].dot(triangle[:-1, -1])
    triangle[-1, -1] = abs(sum_y2 - explained) ** 0.5
    return solve_triangle(triangle, constant)
