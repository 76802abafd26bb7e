"""Linear observation equations in fractions, by Dixon's method.

Elimination in fractions takes minutes for a network of 200 unknowns, because every entry grows to thousands of digits.
Here the matrix is inverted once, modulo a prime. Each step then gives one more digit of the solution in that base,
from small numbers, and enough digits determine the fractions.
"""

import math
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from lsqsym.runtime.active_set import Entries
from lsqsym.runtime.rows import FitError

# A thousand products of two numbers below 2^26 add up within 64 bits. Only a singular matrix is singular for them all.
_PRIMES = 67_108_859, 67_108_837, 67_108_819


def solve_in_fractions(
    rows: Sequence[Entries], weights: Sequence[Fraction], equalities: Sequence[Entries], size: int
) -> list[Fraction]:
    """A row or an equality has its multipliers by their places, and its value in the place `size`."""
    system = _normal_equations(rows, weights, equalities, size)
    for prime in _PRIMES:
        if (inverse := _inverse((system[:, :-1] % prime).astype(np.int64), prime)) is not None:
            return _lifted(system, inverse, prime)[:size]
    raise FitError("The equations are dependent.", status="dependent terms")


def _normal_equations(
    rows: Sequence[Entries], weights: Sequence[Fraction], equalities: Sequence[Entries], size: int
) -> Any:
    """In whole numbers, with the right side last. Each equality's Lagrange multiplier is one more unknown."""
    count = size + len(equalities)
    sums: list[Any] = [Counter() for _ in range(count)]
    for row, weight in zip(rows, weights, strict=True):
        for j in row.keys() - {size}:
            sums[j].update({k if k < size else count: weight * row[j] * number for k, number in row.items()})
    for place, equality in enumerate(equalities, size):
        sums[place].update({k if k < size else count: number for k, number in equality.items()})
        for j in equality.keys() - {size}:
            sums[j][place] = equality[j]
    system = np.zeros((count, count + 1), object)
    for line, entries in zip(system, sums, strict=True):
        scale = math.lcm(*(number.denominator for number in entries.values()))
        for k, number in entries.items():
            line[k] = int(number * scale)
    return system


def _inverse(matrix: Any, prime: int) -> Any:
    """By Gauss and Jordan. None if there is none."""
    size = len(matrix)
    both = np.hstack([matrix, np.eye(size, dtype=np.int64)])
    for k in range(size):
        pivot = k + int(both[k:, k].argmax())
        if not both[pivot, k]:
            return None
        both[[k, pivot]] = both[[pivot, k]]
        scaled = both[k] * pow(int(both[k, k]), -1, prime) % prime
        changed = np.flatnonzero(both[:, k])
        both[changed] = (both[changed] - np.outer(both[changed, k], scaled)) % prime
        both[k] = scaled
    return both[:, size:]


def _lifted(system: Any, inverse: Any, prime: int) -> list[Fraction]:
    # By Hadamard's inequality, no determinant of Cramer's rule is larger.
    bound = math.isqrt(math.prod(line.dot(line) for line in system)) + 1
    enough = 2 * bound**2
    rows, columns = np.nonzero(system[:, :-1])
    entries, starts = system[rows, columns], np.searchsorted(rows, np.arange(len(system)))
    left = system[:, -1]
    solution = np.zeros(len(system), object)
    modulus = 1
    while modulus <= enough:
        digits = (inverse @ (left % prime).astype(np.int64) % prime).astype(object)
        left = (left - np.add.reduceat(entries * digits[columns], starts)) // prime
        solution += digits * modulus
        modulus *= prime

    # Most have the denominators of the earlier ones, and are then found in a step or two.
    fractions = []
    common = 1
    for residue in solution:
        multiple = _fraction_for(residue * common % modulus, modulus, bound)
        fractions.append(multiple / common)
        common *= multiple.denominator
    return fractions


def _fraction_for(residue: int, modulus: int, bound: int) -> Fraction:
    """The one with both parts within the bound that has this residue, by Euclid's algorithm."""
    earlier, latest = (modulus, 0), (residue, 1)
    while latest[0] > bound:
        times = earlier[0] // latest[0]
        earlier, latest = latest, (earlier[0] - times * latest[0], earlier[1] - times * latest[1])
    return Fraction(*latest)
