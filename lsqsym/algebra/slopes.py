"""Derivatives of real expressions, and where they have none."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations

import sympy as sp


def slope(node: sp.Expr, symbol: sp.Symbol) -> sp.Expr:
    """The derivative, away from corners and jumps. SymPy's own would allow for complex values and impulses."""
    if not node.has(symbol) or isinstance(node, sp.Heaviside) or (node.is_Pow and node.base == 0):
        return sp.S.Zero
    if node == symbol:
        return sp.S.One
    if isinstance(node, sp.Piecewise):
        return sp.Piecewise(*((slope(branch, symbol), condition) for branch, condition in node.args))
    if isinstance(node, sp.Abs):
        return slope(node.args[0], symbol) * sp.Piecewise((1, _holds(sp.Ge, node.args[0], sp.S.Zero)), (-1, True))
    if isinstance(node, sp.Min | sp.Max):
        *first, last = node.args
        leads = sp.Ge if isinstance(node, sp.Max) else sp.Le
        cases = [
            (slope(part, symbol), sp.And(*(_holds(leads, part, other) for other in node.args[k + 1 :])))
            for k, part in enumerate(first)
        ]
        return sp.Piecewise(*cases, (slope(last, symbol), True))
    if node.is_Pow and node.exp.has(symbol) and not node.base.is_number:
        # At a base of zero the usual form is 0·∞, and the slope is zero.
        base, exponent = node.args
        usual = node * (sp.log(base) * slope(exponent, symbol) + exponent * slope(base, symbol) / base)
        return sp.Piecewise((usual, _holds(sp.Gt, base, sp.S.Zero)), (0, True))
    opaque = {part: sp.Dummy() for part in node.args if part.has(symbol)}
    outer, back = node.func(*(opaque.get(part, part) for part in node.args)), {d: p for p, d in opaque.items()}
    return sp.Add(*(outer.diff(dummy).xreplace(back) * slope(part, symbol) for part, dummy in opaque.items()))


def _holds(relation: type[sp.Rel], left: sp.Expr, right: sp.Expr) -> sp.Basic:
    """A condition in the model language. Of a where() inside one, SymPy would make an ITE, which nothing here knows."""
    sides = sp.Tuple(left, right)
    choice = next((each for each in sp.preorder_traversal(sides) if isinstance(each, sp.Piecewise)), None)
    if choice is None:
        return relation(left, right)
    found = sp.false
    for branch, condition in reversed(choice.args):
        try:
            own = _holds(relation, *sides.xreplace({choice: branch}))
        except (TypeError, ValueError):  # This branch is not a real number.
            own = sp.false
        found = sp.to_nnf((condition & own) | (~condition & found), simplify=False)
    return found


def switches(right: sp.Expr) -> Iterator[tuple[sp.Basic, sp.Expr]]:
    """Each node that changes its form, and the expression whose sign decides."""
    for node in right.atoms(sp.Heaviside, sp.Abs, sp.Rel, sp.Min, sp.Max):
        if isinstance(node, sp.Heaviside | sp.Abs):
            yield node, node.args[0]
        else:
            yield from ((node, first - second) for first, second in combinations(node.args, 2))


@lru_cache(maxsize=64)
def has_corners(formula: sp.Expr) -> bool:
    return any(switches(formula))
