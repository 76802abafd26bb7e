"""The core's loops on a whole matrix of sums, in any kind of number."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from lsqsym.runtime.core import Matrix, eliminate, invert, substitute_back
from lsqsym.runtime.solution import Solution


def every_sum(dot: Callable[..., Any], columns: Sequence[Any]) -> Matrix:
    """The lower half of the matrix of sums."""
    places = ((i, j) for i in range(len(columns)) for j in range(i + 1))
    return {(i, j): dot(columns[i], columns[j]) for i, j in places}


def solve_in_loops(
    size: int, sums: Matrix, constant: int | None, sqrt: Callable[[Any], Any]
) -> Solution:
    remainders: Matrix = {}
    multiples: Matrix = {}
    eliminate(size, sums, remainders, multiples)

    multipliers: list[Any] = [0] * size
    substitute_back(size, multiples, multipliers)

    root: Matrix = {}
    invert(size, multiples, [sqrt(abs(remainders[k, k])) for k in range(size)], root)
    columns = [[root.get((j, k), 0) for j in range(size)] for k in range(size)]

    norms = [sqrt(abs(sums[k, k])) for k in range(size + 1)]
    residual = sqrt(abs(remainders[size, size]))
    spread = sqrt(abs(s_t_in(size, sums, constant)))
    return Solution(multipliers, columns, norms, residual, spread)


def s_t_in(size: int, sums: Matrix, constant: int | None) -> Any:
    """What is left of the response's sum of squares after any constant."""
    if constant is None:
        return sums[size, size]
    mean = sums[size, constant] / sums[constant, constant]
    return sums[size, size] - mean * sums[size, constant]
