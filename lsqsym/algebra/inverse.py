"""Solves expression = 0 for one variable, over the reals, by undoing one operation after another.

SymPy's `solve` can run for minutes, and answers a cubic through complex numbers. This gives up at once instead, and
leaves the roots of a polynomial to its caller.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import sympy as sp

ROOT = sp.Symbol("`root")
_HIGHEST_DEGREE = 8
_LARGEST_TO_EXPAND = 150

# For each function, its inverses at a value v, and where they hold. Periodic ones have too many.
_INVERSES: dict[str, Callable[[sp.Expr], tuple[list[sp.Expr], sp.Basic]]] = {
    "exp": lambda v: ([sp.log(v)], sp.true),
    "log": lambda v: ([sp.exp(v)], sp.true),
    "log10": lambda v: ([10**v], sp.true),
    "log2": lambda v: ([2**v], sp.true),
    "sinh": lambda v: ([sp.asinh(v)], sp.true),
    "cosh": lambda v: ([sp.acosh(v), -sp.acosh(v)], sp.true),
    "tanh": lambda v: ([sp.atanh(v)], sp.true),
    "asinh": lambda v: ([sp.sinh(v)], sp.true),
    "acosh": lambda v: ([sp.cosh(v)], v >= 0),
    "atanh": lambda v: ([sp.tanh(v)], sp.true),
    "asin": lambda v: ([sp.sin(v)], (v >= -sp.pi / 2) & (v <= sp.pi / 2)),
    "acos": lambda v: ([sp.cos(v)], (v >= 0) & (v <= sp.pi)),
    "atan": lambda v: ([sp.tan(v)], (v > -sp.pi / 2) & (v < sp.pi / 2)),
    "Abs": lambda v: ([v, -v], v >= 0),
}


class Branch(NamedTuple):
    """A solution wherever it is defined and `holds`. With a `polynomial`, highest power first, ROOT is any root."""

    value: sp.Expr
    holds: sp.Basic = sp.true
    polynomial: tuple[sp.Expr, ...] = ()

    @property
    def guarded(self) -> sp.Expr:
        return sp.Piecewise((self.value, self.holds))


class Inverse(NamedTuple):
    branches: list[Branch]
    known: dict[sp.Symbol, sp.Expr]  # What the branches' symbols stand for.


class _NoInverseError(Exception):
    pass


@lru_cache(maxsize=64)
def inverse_of(expression: sp.Expr, unknown: sp.Symbol) -> Inverse | None:
    stand_ins: dict[sp.Expr, sp.Symbol] = {}
    if any(each.has(unknown) for each in expression.atoms(sp.Piecewise)):
        return None
    try:
        branches = [*_undone(_folded(expression, unknown, stand_ins), unknown, Branch(sp.S.Zero))]
    except _NoInverseError:
        return None
    return Inverse(branches, {symbol: meaning for meaning, symbol in stand_ins.items()})


def _folded(node: sp.Expr, unknown: sp.Symbol, stand_ins: dict[sp.Expr, sp.Symbol]) -> sp.Expr:
    """With one symbol for each part that lacks the unknown, so that no algebra can multiply it out."""
    if node == unknown or node.is_number:
        return node
    if not node.has(unknown):
        return stand_ins.setdefault(node, sp.Symbol(f"`known {len(stand_ins)}"))
    if node.is_Add or node.is_Mul:
        known, rest = node.as_independent(unknown, as_Add=node.is_Add)
        return node.func(*(_folded(part, unknown, stand_ins) for part in (known, *node.func.make_args(rest))))
    return node.func(*(_folded(part, unknown, stand_ins) for part in node.args), evaluate=node.is_Pow)


def _undone(node: sp.Expr, unknown: sp.Symbol, equals: Branch) -> Iterator[Branch]:
    if node == unknown:
        yield equals
        return
    inside = [part for part in node.args if part.has(unknown)]
    if len(inside) > 1:
        yield from _as_polynomial(node, unknown, equals)
        return
    for value, holds in _one_step(node, inside[0], equals.value):
        yield from _undone(inside[0], unknown, equals._replace(value=value, holds=equals.holds & holds))


def _one_step(node: sp.Expr, inner: sp.Expr, value: sp.Expr) -> list[tuple[sp.Expr, sp.Basic]]:
    if node.is_Add or node.is_Mul:
        rest = node.func(*(part for part in node.args if part != inner))
        return [(value - rest if node.is_Add else value / rest, sp.true)]
    if value == 0:  # With no other side, there is no curve to cross.
        raise _NoInverseError
    if node.is_Pow and inner == node.exp:
        return [(sp.log(value) / sp.log(node.base), sp.true)]
    if node.is_Pow:
        root = value ** (1 / node.exp)
        if node.exp == -1:
            return [(root, sp.true)]
        negative = [(-root, sp.true)] if node.exp.is_even else [(-((-value) ** (1 / node.exp)), value < 0)]
        return [(root, value >= 0), *(negative if node.exp.is_Integer else [])]
    if (kind := type(node).__name__) not in _INVERSES:
        raise _NoInverseError
    inverses, holds = _INVERSES[kind](value)
    return [(each, holds) for each in inverses]


def _as_polynomial(node: sp.Expr, unknown: sp.Symbol, equals: Branch) -> Iterator[Branch]:
    """For a node that is a ratio of polynomials in one inner part, such as x - 20 or log(x)."""
    if equals.polynomial or sp.count_ops(node) > _LARGEST_TO_EXPAND:
        raise _NoInverseError
    value = sp.Dummy()
    for inner in (part for part in sp.preorder_traversal(node) if part != node and part.has(unknown)):
        outer = node.xreplace({inner: ROOT})
        if not outer.has(unknown) and outer.is_rational_function(ROOT):
            cleared = sp.Poly(sp.together(outer - value).as_numer_denom()[0], ROOT)
            if not 1 <= cleared.degree() <= _HIGHEST_DEGREE:
                break
            numbers = tuple(each.xreplace({value: equals.value}) for each in cleared.all_coeffs())
            solved = (-numbers[1] / numbers[0], equals.holds) if len(numbers) == 2 else (ROOT, equals.holds, numbers)
            return _undone(inner, unknown, Branch(*solved))
    raise _NoInverseError
