"""S_r and its derivatives for any model of a given size.

The terms stay opaque here: SymPy would otherwise expand them, which is slow, and unsafe for exp(x - 1000).
"""

from dataclasses import dataclass
from functools import cache

import sympy as sp

ROW = sp.Symbol("i", integer=True)
COUNT = sp.Symbol("n", integer=True, positive=True)


@dataclass(frozen=True)
class Calculus:
    """The derivation for y = Σ aⱼzⱼ. The symbols z, y and w stand for their values in one row."""

    a: tuple[sp.Symbol, ...]
    z: tuple[sp.Symbol, ...]
    y: sp.Symbol
    w: sp.Expr
    s_r: sp.Sum
    gradient: tuple[sp.Sum, ...]
    # Normal equation j is Σₖ aₖ·Σ matrix[j][k] = Σ rhs[j].
    matrix: tuple[tuple[sp.Expr, ...], ...]
    rhs: tuple[sp.Expr, ...]


@cache
def differentiate(size: int, weighted: bool) -> Calculus:
    a, z = sp.symbols(f"a:{size}", cls=sp.Dummy), sp.symbols(f"z:{size}", cls=sp.Dummy)
    y, w = sp.Dummy("y"), sp.Dummy("w") if weighted else sp.S.One
    residual = y - sp.Add(*(a_j * z_j for a_j, z_j in zip(a, z, strict=True)))
    s_r = sp.Sum(w * residual**2, (ROW, 1, COUNT))
    gradient = tuple(s_r.diff(a_j, simplify=False) for a_j in a)
    rows = [_summands(derivative, frozenset(a)) for derivative in gradient]
    matrix = tuple(tuple(row[a_k] for a_k in a) for row in rows)
    return Calculus(a, z, y, w, s_r, gradient, matrix, tuple(-row[sp.S.One] for row in rows))


def _summands(derivative: sp.Sum, coefficients: frozenset[sp.Symbol]) -> dict[sp.Expr, sp.Expr]:
    """Halve the derivative, split its sum, and take each coefficient out of its part."""
    outside, (residual,) = sp.sift(sp.Mul.make_args(derivative.function / 2), lambda part: not part.is_Add, binary=True)
    summands = {}
    for part in residual.args:
        unknown, known = sp.sift(sp.Mul.make_args(part), coefficients.__contains__, binary=True)
        summands[sp.Mul(*unknown)] = sp.Mul(*outside, *known)
    return summands
