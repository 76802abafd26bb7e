"""Levels and B-splines as piecewise polynomials, in numbers and in symbols."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from lsqsym.model.markers import ORDER, BSpline, Level


class Pieces(NamedTuple):
    """rest times a polynomial in the distance from each piece's first break point."""

    argument: sp.Expr
    rest: sp.Expr
    breaks: list[float]
    numbers: NDArray[Any]


def polynomials(breaks: NDArray[Any], origins: NDArray[Any]) -> NDArray[Any]:
    """Entry [i, m, k] multiplies (x - origins[i])^k in member i + m, on piece i. By the recursion of Cox and de Boor.

    The numbers may be floats or fractions.
    """
    knots, pieces = np.concatenate([breaks[[0] * (ORDER - 1)], breaks, breaks[[-1] * (ORDER - 1)]]), len(origins)
    members = np.zeros((pieces, 1, ORDER), breaks.dtype)
    members[:, 0, 0] = 1
    for order in range(1, ORDER):
        first = np.arange(pieces)[:, None] + np.arange(ORDER - order, ORDER)
        low, high = ((knots[places] - origins[:, None])[..., None] for places in (first, first + order))
        rising = (np.roll(members, 1, axis=2) - low * members) / (high - low)
        zero = 0 * members[:, :1]
        members = np.hstack([zero, rising]) + np.hstack([members - rising, zero])
    return members


def in_branches(expression: sp.Expr) -> sp.Expr:
    """With every level and B-spline as a `where`, which all the targets can write."""
    return expression.xreplace({each: _branches(each) for each in expression.atoms(Level, BSpline)})


def piecewise(argument: sp.Expr, breaks: Sequence[sp.Rational], pieces: Sequence[Sequence[Any]]) -> sp.Expr:
    """Each piece is a polynomial in the distance from its first break point. The outer ones go on for ever."""
    branches: list[tuple[sp.Expr, Any]] = []
    for start, end, numbers in zip(breaks, breaks[1:], pieces, strict=False):
        # Unevaluated, or SymPy would multiply the break point out, and dates would lose their digits.
        powers = [(number, (argument - start) ** k) for k, number in enumerate(numbers) if number]
        parts = [sp.Mul(number, power, evaluate=number == 1 or not power.is_Add) for number, power in powers]
        value = sp.Add(*parts, evaluate=not any(part.is_Add for part in parts))
        branches = branches[:-1] if branches and branches[-1][0] == value else branches
        branches.append((value, sp.true if end == breaks[-1] else sp.Lt(argument, end, evaluate=False)))
    return sp.Piecewise(*branches, evaluate=False) if len(branches) > 1 else branches[0][0]


@lru_cache(maxsize=1024)
def _branches(marker: sp.Expr) -> sp.Expr:
    if isinstance(marker, Level):
        return sp.Piecewise((1, sp.Eq(*marker.args, evaluate=False)), (0, True), evaluate=False)
    return piecewise(marker.args[1], marker.args[2:], pieces_of(marker))


def pieces_of(member: sp.Expr) -> list[Sequence[sp.Rational]]:
    """A B-spline's polynomial on each piece, which is empty where it is zero."""
    j, table = member.args[0], _exact_polynomials(member.args[2:])
    return [[*row[j - i]] if 0 <= j - i < ORDER else [] for i, row in enumerate(table)]


@lru_cache(maxsize=16)
def _exact_polynomials(breaks: tuple[sp.Rational, ...]) -> NDArray[Any]:
    exact = np.array(breaks, object)
    return polynomials(exact, exact[:-1])
