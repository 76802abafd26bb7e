"""Linear equalities among a model's coefficients."""

from collections.abc import Mapping, Sequence

import sympy as sp

from lsqsym.errors import LsqError, suggestion
from lsqsym.model import syntax
from lsqsym.model.expressions import Reader
from lsqsym.model.linear import NotLinearError, linear_parts

# Σ multiplier·coefficient = value, as the multipliers and then the value.
Constraint = tuple[sp.Rational, ...]


def read_constraints(
    texts: Sequence[str], coefficients: Sequence[str], values: Mapping[str, sp.Expr]
) -> tuple[tuple[Constraint, ...], tuple[sp.Expr, ...]]:
    """The independent ones among some equations, and the numbers in them, such as pi, that had to be rounded."""
    kept: list[Constraint] = []
    rounded: list[sp.Expr] = []
    for count, text in enumerate(texts):
        numbers = _read(text, coefficients, values)
        rounded += [number for number in numbers if not number.is_Rational]
        rows = sp.Matrix([*kept, [each if each.is_Rational else sp.Rational(str(each.evalf(30))) for each in numbers]])
        if rows[:, :-1].rank() > len(kept):
            kept.append(tuple(rows[-1, :]))
        elif rows.rank() > len(kept):
            others = f"contradicts {' and '.join(texts[:count])}" if any(rows[-1, :-1]) else "can never hold"
            raise LsqError(f"The constraint {text} {others}.")
    if len(kept) == len(coefficients):
        raise LsqError("The constraints fix every coefficient. Write those numbers into the model instead.")
    return tuple(kept), tuple(rounded)


def _read(text: str, coefficients: Sequence[str], values: Mapping[str, sp.Expr]) -> list[sp.Expr]:
    if not isinstance(text, str) or "=" not in text or "<" in text or ">" in text or "[" in text.split("`")[-1]:
        raise LsqError(f'The constraint {text} is not an equality such as "a + b = 1".')
    left, right = map(Reader(text, values).expression, syntax.parse(text, "equation").children)
    for name in sorted(symbol.name for symbol in (left - right).free_symbols):
        if name not in coefficients:
            raise LsqError(f"In the constraint {text}, {name} is not a coefficient.{suggestion(name, coefficients)}")
    symbols = [*map(sp.Symbol, coefficients)]
    try:
        parts = linear_parts(right - left, frozenset(symbols))
    except NotLinearError:
        raise LsqError(f"The constraint {text} is not linear in the coefficients.") from None
    return [*(-parts.get(symbol, sp.S.Zero) for symbol in symbols), parts.get(sp.S.One, sp.S.Zero)]
