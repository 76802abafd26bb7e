"""The special functions in generated code: which targets have them, and how much they round."""

from functools import lru_cache

import sympy as sp

from lsqsym.errors import LsqError
from lsqsym.model import Model
from lsqsym.model.special import SPECIAL_NODES, special_name, special_names

NEEDS_SCIPY = "It needs SciPy, as well as NumPy."

# One query serves three databases, and of those only PostgreSQL, from version 16, has erf and erfc.
_TARGETS = {
    "erf": ("numpy", "numba", "c"),
    "erfc": ("numpy", "numba", "c"),
    "besselj": ("numpy",),
    "voigt": ("numpy",),
}

# The most roundings by which SciPy and the C library were seen to differ from mpmath, with a margin.
_ROUNDINGS = {"erf": 4, "erfc": 8, "besselj": 1024, "voigt": 384}
_ROUNDINGS_OF_J0_AND_J1 = 16  # They have quicker and closer formulas of their own.
# All but erf round their argument again, in a square or a phase.
_ARGUMENT_ROUNDINGS = 4


@lru_cache(maxsize=64)  # Every fit asks.
def special_in(model: Model) -> list[str]:
    """The special functions that code for this model calls."""
    return special_names(model.left, model.offset, *model.terms)


def target_has(target: str, function: str) -> bool:
    return target in _TARGETS[function]


def lacking(language: str, function: str) -> LsqError:
    first, *others = _TARGETS[function]
    also = f" The targets {' and '.join(others)} have it too." if others else ""
    return LsqError(f"{language} has no {function}. Use --target {first}, or export a fit to a .py file.{also}")


def roundings_of(call: sp.Expr) -> int:
    if isinstance(call, sp.besselj) and call.order in (0, 1):
        return _ROUNDINGS_OF_J0_AND_J1
    return _ROUNDINGS[str(special_name(call))]


def most_roundings(model: Model) -> int:
    """Of any one special function that the model calls."""
    return max(map(roundings_of, model.right.atoms(*SPECIAL_NODES)), default=0)


def error_of_call(call: sp.Expr) -> sp.Expr:
    """How far the computed function is from the true one at the same arguments, in roundings."""
    if isinstance(call, sp.besselj):
        # The error does not vanish at a zero of the function, where the next order is at its largest.
        envelope = _size(call) + _size(call.func(call.order + 1, call.argument))
        return (roundings_of(call) + _ARGUMENT_ROUNDINGS * _size(call.argument)) * envelope
    own = roundings_of(call) * _size(call)
    if isinstance(call, sp.erf):
        return own
    return own + _ARGUMENT_ROUNDINGS * _size(call.args[0] * call.fdiff())


def _size(value: sp.Expr) -> sp.Expr:
    return sp.Abs(value, evaluate=False)
