"""Where a model's searched parameters place corners and jumps."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp

from lsqsym.algebra.slopes import slope, switches
from lsqsym.errors import LsqError
from lsqsym.model import Model, to_text


@dataclass(frozen=True)
class Corners:
    """Where S_r is not smooth. Parameters are known by their place in the search."""

    # For each break point, its values at which a row changes sides.
    breaks: dict[int, list[sp.Expr]]
    # The break points at which the curve itself jumps.
    jumps: list[int]
    # Whether there are corners that no one break point places, as in abs(sin(w*t)).
    kinked: bool


def corners_of(model: Model, names: Sequence[str]) -> Corners:
    searched = [*map(sp.Symbol, names)]
    breaks, jumps, kinked = dict[int, set[sp.Expr]](), set[int](), False
    for node, inner in switches(model.right):
        if not (used := [symbol for symbol in searched if inner.has(symbol)]):
            continue
        roots = [(symbol, root) for symbol in used if (root := _root(inner, symbol, searched)) is not None]
        if roots:
            symbol, root = roots[0]
            breaks.setdefault(searched.index(symbol), set()).add(root)
            if _jumps(model.right, node, symbol, root):
                jumps.add(searched.index(symbol))
        elif isinstance(node, sp.Heaviside | sp.Rel):
            raise LsqError(
                f"The search cannot follow the switch at {to_text(inner)} = 0. "
                "Compare the data with one searched name at a time, as in step(x - c) or where(x < c, …)."
            )
        else:
            kinked = True
    return Corners({k: sorted(breaks[k], key=str) for k in sorted(breaks)}, sorted(jumps), kinked)


def _root(inner: sp.Expr, symbol: sp.Symbol, searched: Sequence[sp.Symbol]) -> sp.Expr | None:
    """The value of the symbol that makes `inner` zero, if it is linear and the data alone decides that."""
    gradient = slope(inner, symbol)
    if gradient == 0 or gradient.has(symbol) or not inner.is_polynomial(symbol):
        return None
    root = sp.cancel(-inner.xreplace({symbol: 0}) / gradient)
    return None if root.has(*searched) or root.is_number else root


def _jumps(right: sp.Expr, node: sp.Basic, symbol: sp.Symbol, root: sp.Expr) -> bool:
    if not isinstance(node, sp.Heaviside | sp.Rel):
        return False
    on, off = (sp.true, sp.false) if isinstance(node, sp.Rel) else (sp.S.One, sp.S.Zero)
    # The same switch may be written both ways round, as in step(c - x) and step(x - c). Each counts by itself.
    return bool(sp.expand((right.xreplace({node: on}) - right.xreplace({node: off})).xreplace({symbol: root})) != 0)
