"""The solve of the normal equations, in plain loops over any kind of number.

Run on symbols, these loops write the straight-line solve of a module or a query, and
each docstring becomes a comment there. They are printed as loops for C and JavaScript.
As they stand, they solve in Decimals, in pairs, and under Numba.

Column `size` is the response. `multiples` are those of one equation that are taken from
another, and `multipliers` are the solution. `root` is V, a square root of the inverse.
The sums and remainders lie on and below the diagonal, and the multiples above it, so
one matrix can hold all three.
"""

from __future__ import annotations

from typing import Any

# Both are indexed like NumPy arrays. A dict will do.
Matrix = Any
Vector = Any


def eliminate(size: int, sums: Matrix, remainders: Matrix, multiples: Matrix) -> None:
    """Eliminate each term from the equations after it, as in an L D Lᵀ factorisation.

    A multiple, m, of one equation is taken from another. That leaves a remainder, s, of
    each sum. The remainder of the response's squares is S_r.
    """
    for j in range(size + 1):
        for i in range(j, size + 1):
            remainder = sums[i, j]
            for k in range(j):
                remainder = remainder - multiples[k, i] * remainders[j, k]
            remainders[i, j] = remainder
        for i in range(j + 1, size + 1):
            multiples[j, i] = remainders[i, j] / remainders[j, j]


def eliminate_last(
    size: int, sums: Matrix, remainders: Matrix, multiples: Matrix
) -> None:
    """Eliminate the terms from row `size` alone, after the rows before it.

    So a further response costs no second factorisation.
    """
    s_r = sums[size, size]
    for j in range(size):
        remainder = sums[size, j]
        for k in range(j):
            remainder = remainder - multiples[k, size] * remainders[j, k]
        remainders[size, j] = remainder
        multiples[j, size] = remainder / remainders[j, j]
        s_r = s_r - multiples[j, size] * remainder
    remainders[size, size] = s_r


def substitute_back(size: int, multiples: Matrix, multipliers: Vector) -> None:
    """Substitute back, from the last equation to the first."""
    for j in range(size - 1, -1, -1):
        multiplier = multiples[j, size]
        for k in range(j + 1, size):
            multiplier = multiplier - multiples[j, k] * multipliers[k]
        multipliers[j] = multiplier


def invert(size: int, multiples: Matrix, pivot_roots: Vector, root: Matrix) -> None:
    """For the standard errors, find a triangle V such that V Vᵀ inverts the matrix."""
    for k in range(size):
        root[k, k] = 1 / pivot_roots[k]
        for j in range(k - 1, -1, -1):
            entry = -multiples[j, k] * root[k, k]
            for i in range(j + 1, k):
                entry = entry - multiples[j, i] * root[i, k]
            root[j, k] = entry
