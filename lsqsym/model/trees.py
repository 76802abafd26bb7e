"""Expressions as nested lists, for JSON. Unlike text, a tree means the same to every version of the grammar."""

from typing import Any

import sympy as sp
from sympy.codegen.cfunctions import log2, log10
from sympy.functions.elementary.piecewise import ExprCondPair

from lsqsym.model.functions import TRIGONOMETRIC
from lsqsym.model.markers import BSpline, Level

_KINDS: dict[str, Any] = {
    **{prefix + name: getattr(sp, prefix + name) for name in TRIGONOMETRIC for prefix in ("", "a")},
    **{"+": sp.Add, "*": sp.Mul, "^": sp.Pow, "cot": sp.cot, "atan2": sp.atan2, "exp": sp.exp, "log": sp.log},
    **{"log10": log10, "log2": log2, "abs": sp.Abs, "min": sp.Min, "max": sp.Max, "step": sp.Heaviside},
    **{"level": Level, "bspline": BSpline},
    **{"cases": sp.Piecewise, "case": ExprCondPair, "and": sp.And, "or": sp.Or},
    **{"<": sp.Lt, "<=": sp.Le, ">": sp.Gt, ">=": sp.Ge, "==": sp.Eq, "!=": sp.Ne},
}
_CONSTANTS = {"pi": sp.pi, "e": sp.E, "true": sp.true}
_WORDS = {kind: word for word, kind in (_KINDS | _CONSTANTS).items()}


def to_tree(node: sp.Basic) -> Any:
    """A name is a string. Anything else is a list of a word and its arguments."""
    if node.is_Symbol:
        return node.name
    if node.is_Rational:
        return ["number", str(node)]
    return [_WORDS[node.func if node.args else node], *map(to_tree, node.args)]


def from_tree(tree: Any) -> sp.Basic:
    """Exactly as it was: SymPy would simplify abs(3 - x), and a fit's numbers belong to the terms as written."""
    if isinstance(tree, str):
        return sp.Symbol(tree)
    word, *parts = tree
    if word == "number":
        return sp.Rational(*map(int, parts[0].split("/")))
    if not parts:
        return _CONSTANTS[word]
    as_written = {"evaluate": False} if issubclass(_KINDS[word], sp.Expr) else {}
    return _KINDS[word](*map(from_tree, parts), **as_written)
