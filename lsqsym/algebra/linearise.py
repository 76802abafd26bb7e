"""An equation that is linear in the searched parameters themselves, to give a search its start."""

from collections.abc import Iterator
from typing import NamedTuple

import sympy as sp

from lsqsym.model import Model
from lsqsym.model.linear import NotLinearError, linear_parts


class Linearised(NamedTuple):
    """left = Σ unknown·term. Each searched parameter is an unknown, and the terms may hold the model's left side."""

    left: sp.Expr
    terms: dict[sp.Expr, sp.Expr]


def linearised(model: Model) -> Linearised | None:
    searched = [*map(sp.Symbol, model.searched)]
    for equation, others in _equations(model):
        try:
            parts = linear_parts(equation, frozenset([*searched, *others]))
        except NotLinearError:
            continue
        if (left := -parts.pop(sp.S.One, sp.S.Zero)) != 0 and all(each in parts for each in searched):
            return Linearised(left, {each: parts[each] for each in (*searched, *others) if each in parts})
    return None


def _equations(model: Model) -> Iterator[tuple[sp.Expr, list[sp.Symbol]]]:
    """Expressions that are zero on the curve, with their unknowns besides the searched ones."""
    coefficients = [*map(sp.Symbol, model.coefficients)]
    above, below = sp.fraction(sp.together(model.right))
    yield above - below * model.left, coefficients
    if not model.right.is_Add:
        logs = {sp.log(each): sp.Dummy() for each in coefficients}
        sign = -1 if model.right.could_extract_minus_sign() else 1
        opened = sp.expand_log(sp.log(sign * model.right), force=True).xreplace(logs)
        if not (equation := opened - sp.log(sign * model.left)).has(sp.I):
            yield equation, [*coefficients, *logs.values()]
