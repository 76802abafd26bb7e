"""The solve of the normal equations, in plain loops over any kind of number.

Run on symbols, these loops write the straight-line solve of a generated module, and
each docstring becomes a comment there. As they stand, they solve in Decimals, for wide
batches, and under Numba. Column `size` is the response.
"""

from __future__ import annotations

from typing import Any

# Both are indexed like NumPy arrays. A dict will do.
Matrix = Any
Vector = Any


def eliminate(size: int, sums: Matrix, remainders: Matrix, multiples: Matrix) -> None:
    """Eliminate each term from the equations after it, as in an L D Lᵀ factorisation.

    Each m is the multiple of one equation that is taken from another, and each s is
    what remains of a sum. What remains of the response's squares is S_r.
    """
    for j in range(size + 1):
        for i in range(j, size + 1):
            remainder = sums[i, j]
            for k in range(j):
                remainder = remainder - multiples[i, k] * remainders[j, k]
            remainders[i, j] = remainder
        for i in range(j + 1, size + 1):
            multiples[i, j] = remainders[i, j] / remainders[j, j]


def substitute_back(size: int, multiples: Matrix, multipliers: Vector) -> None:
    """Substitute back, from the last equation to the first."""
    for j in range(size - 1, -1, -1):
        multiplier = multiples[size, j]
        for k in range(j + 1, size):
            multiplier = multiplier - multiples[k, j] * multipliers[k]
        multipliers[j] = multiplier


def invert(size: int, multiples: Matrix, pivot_roots: Vector, root: Matrix) -> None:
    """For the standard errors, find a triangle V such that V Vᵀ inverts the matrix."""
    for k in range(size):
        root[k, k] = 1 / pivot_roots[k]
        for j in range(k - 1, -1, -1):
            entry = -multiples[k, j] * root[k, k]
            for i in range(j + 1, k):
                entry = entry - multiples[i, j] * root[i, k]
            root[j, k] = entry
