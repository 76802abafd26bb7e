"""The core's loops on arrays: for many terms, and for nearly dependent ones."""

from __future__ import annotations

from typing import Any

import numpy as np

from lsqsym.runtime.compiled.model import CONSTANT, TERM_ZEROS, row_columns
from lsqsym.runtime.compiled.tools import add_product, jit, with_item
from lsqsym.runtime.core import eliminate, invert, substitute_back
from lsqsym.runtime.solution import Solution


@jit
def solve_matrix(sums: Any) -> Any:
    width = len(sums)
    remainders = np.empty((width, width))
    multiples = np.empty((width, width))
    eliminate(width - 1, sums, remainders, multiples)
    norms = np.empty(width)
    pivot_roots = np.empty(width)
    for k in range(width):
        norms[k] = sums[k, k] ** 0.5
        pivot_roots[k] = abs(remainders[k, k]) ** 0.5
    s_t = sums[-1, -1]
    if CONSTANT >= 0:
        s_t -= sums[-1, CONSTANT] / sums[CONSTANT, CONSTANT] * sums[-1, CONSTANT]
    return solution_from(multiples, pivot_roots, norms, abs(s_t) ** 0.5)


@jit
def solve_by_gram_schmidt(
    variables: Any, weights: Any, constants: Any, origin: Any, spread: float
) -> Any:
    """QR, by taking each column out of the later ones. Done twice, it is stable."""
    width = len(TERM_ZEROS) + 1
    table = np.empty((width, len(variables[0])))
    for row in range(len(variables[0])):
        columns = row_columns(variables, weights, constants, origin, None, row)
        for k in range(width):
            table[k, row] = columns[k]

    multiples = np.zeros((width, width))
    norms = np.empty(width)
    pivot_roots = np.empty(width)
    for k in range(width):
        norms[k] = dot_of_columns(table, k, k) ** 0.5
        for _ in range(2):
            for j in range(k):
                multiple = dot_of_columns(table, k, j) / pivot_roots[j] ** 2
                multiples[j, k] += multiple
                for row in range(len(variables[0])):
                    table[k, row] -= multiple * table[j, row]
        pivot_roots[k] = dot_of_columns(table, k, k) ** 0.5
    return solution_from(multiples, pivot_roots, norms, spread)


@jit
def dot_of_columns(table: Any, j: int, k: int) -> float:
    total = 0.0
    for row in range(table.shape[1]):
        total = add_product(total, table[j, row], table[k, row])
    return total


@jit
def solution_from(multiples: Any, pivot_roots: Any, norms: Any, spread: float) -> Any:
    size = len(TERM_ZEROS)
    found = np.empty(size)
    substitute_back(size, multiples, found)
    multipliers = TERM_ZEROS
    for k in range(size):
        multipliers = with_item(multipliers, k, found[k])
    root: Any = np.zeros((size, size))
    invert(size, multiples, pivot_roots, root.T)
    return Solution(multipliers, root, norms, pivot_roots[size], spread)
