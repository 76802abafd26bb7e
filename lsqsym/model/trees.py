"""Expressions as nested lists, for JSON. Unlike text, a tree means the same to every version of the grammar."""

from collections.abc import Collection
from fractions import Fraction
from functools import lru_cache
from typing import Any

import sympy as sp
from sympy.codegen.cfunctions import log2, log10
from sympy.core.function import AppliedUndef
from sympy.functions.elementary.piecewise import ExprCondPair

from lsqsym.errors import LsqError
from lsqsym.model import limits
from lsqsym.model.functions import TRIGONOMETRIC, checked
from lsqsym.model.markers import BSpline, Level, size_of, spline
from lsqsym.model.special import SPECIAL_FUNCTIONS, SPECIAL_KINDS

_KINDS: dict[str, Any] = {
    **{prefix + name: getattr(sp, prefix + name) for name in TRIGONOMETRIC for prefix in ("", "a")},
    **{"+": sp.Add, "*": sp.Mul, "^": sp.Pow, "cot": sp.cot, "atan2": sp.atan2, "exp": sp.exp, "log": sp.log},
    **{"log10": log10, "log2": log2, "abs": sp.Abs, "min": sp.Min, "max": sp.Max, "step": sp.Heaviside},
    **SPECIAL_KINDS,
    **{"level": Level, "bspline": BSpline},
    **{"cases": sp.Piecewise, "case": ExprCondPair, "and": sp.And, "or": sp.Or},
    **{"<": sp.Lt, "<=": sp.Le, ">": sp.Gt, ">=": sp.Ge, "==": sp.Eq, "!=": sp.Ne},
}
_CONSTANTS = {"pi": sp.pi, "e": sp.E, "true": sp.true}
_WORDS = {kind: word for word, kind in (_KINDS | _CONSTANTS).items()}
_CONDITIONS = ("true", "and", "or", "<", "<=", ">", ">=", "==", "!=")
_DEEPEST = 4 * limits.NESTING  # A bracket can hold a sum of products of powers of calls.


def to_tree(node: sp.Basic) -> Any:
    """A name is a string. Anything else is a list of a word and its arguments."""
    if node.is_Symbol:
        return node.name
    if node.is_Rational:
        return ["number", str(node)]
    if isinstance(node, AppliedUndef):  # Only a pickle holds one, since no fit can.
        return ["unknown", node.name, *map(to_tree, node.args)]
    return [_WORDS[node.func if node.args else node], *map(to_tree, node.args)]


def from_tree(tree: Any) -> sp.Basic:
    """Exactly as it was: SymPy would simplify abs(3 - x), and a fit's numbers belong to the terms as written."""
    if isinstance(tree, str):
        return sp.Symbol(tree)
    word, *parts = tree
    if word == "unknown":
        return sp.Function(parts[0])(*map(from_tree, parts[1:]))
    return _number(*parts) if word == "number" else _node(word, [*map(from_tree, parts)])


def read_tree(tree: Any, names: Collection[str] | None) -> sp.Expr:
    """A value from a file, within the limits of the language. It may use these names, or any if they are None."""
    try:
        return _read(tree, names, "value", _DEEPEST)
    except LsqError as error:
        raise LsqError(f"an expression is outside the model language ({str(error).removesuffix('.')})") from None


def _read(tree: Any, names: Collection[str] | None, role: str, depth: int) -> sp.Basic:
    if isinstance(tree, str) and role == "value":
        if not tree or (names is not None and tree not in names):
            raise LsqError(f"It cannot use the name {tree!r}.")
        return sp.Symbol(tree)
    word, *parts = tree if isinstance(tree, list) and tree else [None]
    if not depth:
        raise LsqError("It is nested too deeply.")
    if word == "number" and role == "value":
        return _number(*parts)
    own = "condition" if word in _CONDITIONS else "case" if word == "case" else "value"
    if own != role or not isinstance(word, str) or word not in (_KINDS if parts else _CONSTANTS):
        raise LsqError(f"A {role} is missing.")
    inner = {"cases": "case", "and": "condition", "or": "condition"}.get(word, "value")
    roles = ["value", "condition"] if word == "case" else [inner] * len(parts)
    arguments = [_read(part, names, each, depth - 1) for part, each in zip(parts, roles, strict=True)]
    node = _node(word, arguments)
    if word == "bspline" and not (len(parts) > 3 and arguments[0] in range(size_of(_spline(*arguments[1:])))):
        raise LsqError("A B-spline needs its number and its break points.")
    if word in SPECIAL_FUNCTIONS:
        SPECIAL_FUNCTIONS[word](*arguments)  # It refuses an order or a width that a model cannot have.
    if word == "level" and not (len(parts) < 3 and arguments[0].is_Symbol):
        raise LsqError("A level needs its category.")
    # Only powers and calls can explode. A fraction may be past the limits where SymPy has multiplied two together.
    return checked(node, limits.POWER) if role == "value" and word not in ("*", "cases") else node


def _node(word: str, arguments: list[sp.Basic]) -> sp.Basic:
    if not arguments:
        return _CONSTANTS[word]
    return _KINDS[word](*arguments, **({"evaluate": False} if issubclass(_KINDS[word], sp.Expr) else {}))


@lru_cache(maxsize=1024)  # Every member of a spline repeats its break points.
def _number(text: str) -> sp.Rational:
    return sp.Rational(Fraction(*map(int, text.split("/"))))


_spline = lru_cache(maxsize=16)(spline)
