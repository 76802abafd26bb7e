"""Evaluates a model's own expressions: in doubles, or exactly."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import reduce
from importlib import import_module
from math import prod
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from lsqsym.errors import LsqError
from lsqsym.model import to_text
from lsqsym.model.markers import BSpline, Level
from lsqsym.model.piecewise import pieces_of

Array = NDArray[np.float64]
Values = Mapping[str, Any]  # Arrays or numbers that broadcast together, by name.

_DIGITS = 40


def _from_scipy(name: str) -> Callable[..., Any]:
    """SciPy is slow to import, and few models need it."""
    return lambda *arguments: getattr(import_module("scipy.special"), name)(*arguments)


def _voigt(x: Array, sigma: Array, gamma: Array) -> Array:
    """SciPy's gives a number of no meaning for a negative width."""
    return np.where((sigma >= 0) & (gamma >= 0), _from_scipy("voigt_profile")(x, sigma, gamma), np.nan)


def _voigt_slope(*arguments: Any) -> Array:
    from lsqsym.runtime.voigt import voigt_slope

    return voigt_slope(*arguments)


_RELATIONS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal, "==": np.equal}
_OPERATIONS: dict[str, Callable[..., Any]] = {
    "Add": lambda *parts: reduce(np.add, parts),
    "Mul": lambda *parts: reduce(np.multiply, parts),
    "Max": lambda *parts: reduce(np.maximum, parts),
    "Min": lambda *parts: reduce(np.minimum, parts),
    "And": lambda *parts: reduce(np.logical_and, parts),
    "Or": lambda *parts: reduce(np.logical_or, parts),
    "Piecewise": lambda *pairs: reduce(
        lambda rest, pair: np.where(pair[1], pair[0], rest), pairs[::-1], np.array(np.nan)
    ),
    "ExprCondPair": lambda *pair: pair,
    "BooleanTrue": lambda: True,
    "BooleanFalse": lambda: False,
    "ComplexInfinity": lambda: np.nan,
    "ImaginaryUnit": lambda: np.nan,  # In the slope of (-3)^b.
    "Pow": np.power,
    "Abs": np.abs,
    "Heaviside": np.heaviside,
    "DiracDelta": lambda argument, *_: np.zeros_like(argument),
    "cot": lambda argument: 1 / np.tan(argument),
    "erf": _from_scipy("erf"),
    "erfc": _from_scipy("erfc"),
    "besselj": _from_scipy("jv"),
    "voigt": _voigt,
    "voigt_slope": _voigt_slope,
    "re": np.real,
    "im": np.imag,
}


def evaluate(expression: sp.Basic, values: Values) -> Array:
    """At arrays that are given by name. It gives NaN, silently, outside its domain."""

    def value(node: sp.Basic) -> Any:
        if node.is_Symbol:
            return np.asarray(values[node.name], float)
        if node.is_Number or node.is_NumberSymbol:
            return np.float64(node)
        name = type(node).__name__
        relation = _RELATIONS.get(node.rel_op, np.not_equal) if node.is_Relational else None
        return (relation or _OPERATIONS.get(name) or getattr(np, name))(*map(value, node.args))

    with np.errstate(all="ignore"):
        return np.asarray(value(expression), float)


def numeric(expression: sp.Expr, symbols: Sequence[sp.Symbol]) -> Callable[..., NDArray[np.float64]]:
    """The expression as a function of arrays."""
    names = [symbol.name for symbol in symbols]
    return lambda *columns: evaluate(expression, dict(zip(names, columns, strict=True)))


class ExactRows:
    """Rows of fractions. A value that is no fraction, such as log(2), is rounded to 40 digits and noted."""

    def __init__(self, columns: Mapping[str, Sequence[Fraction]]) -> None:
        self.size = len(next(iter(columns.values())))
        self.rounded: list[sp.Expr] = []
        self._known: dict[sp.Expr, Sequence[Fraction]] = {sp.Symbol(name): rows for name, rows in columns.items()}

    def __getitem__(self, expression: sp.Expr) -> Sequence[Fraction]:
        if expression not in self._known:
            self._known[expression] = self._column(expression)
        return self._known[expression]

    def _column(self, expression: sp.Expr) -> list[Fraction]:
        if expression.is_Symbol:
            raise LsqError(f"The constant {expression} needs a value here: give --const {expression}=VALUE.")
        if expression.is_Rational:
            return [Fraction(expression.p, expression.q)] * self.size
        if isinstance(expression, Level):
            return [Fraction(code == int(expression.args[1])) for code in self[expression.args[0]]]
        if isinstance(expression, BSpline):
            return self._member(expression)
        if expression.is_Add or expression.is_Mul:
            combine: Callable[..., Any] = sum if expression.is_Add else prod
            return [combine(row) for row in zip(*(self[part] for part in expression.args), strict=True)]
        if expression.is_Pow and expression.exp.is_Integer and (expression.exp > 0 or all(self[expression.base])):
            return [value ** int(expression.exp) for value in self[expression.base]]
        columns = {symbol: self[symbol] for symbol in expression.free_symbols}
        return [
            self._value(expression, {symbol: sp.Rational(rows[row]) for symbol, rows in columns.items()})
            for row in range(self.size)
        ]

    def _member(self, member: sp.Expr) -> list[Fraction]:
        breaks = [*map(Fraction, member.args[2:])]
        pieces = [[*map(Fraction, numbers)] for numbers in pieces_of(member)]
        places = ((x, bisect_right(breaks, x, 1, len(pieces)) - 1) for x in self[member.args[1]])
        return [sum((c * (x - breaks[i]) ** k for k, c in enumerate(pieces[i])), Fraction(0)) for x, i in places]

    def _value(self, expression: sp.Expr, point: Mapping[sp.Symbol, sp.Rational]) -> Fraction:
        symbols = list(point)
        if not np.isfinite(numeric(expression, symbols)(*(float(point[symbol]) for symbol in symbols))):
            where = ", ".join(sorted(f"{to_text(symbol)} = {to_text(value)}" for symbol, value in point.items()))
            raise LsqError(f"The term {to_text(expression)} is not finite at {where}.")
        # SymPy would take a high root exactly, which never ends.
        slow = any(not (power.exp.is_Rational and power.exp.q <= 100) for power in expression.atoms(sp.Pow))
        numbers = {symbol: sp.Float(at, _DIGITS) if slow else at for symbol, at in point.items()}
        value = expression.xreplace(numbers)
        if not value.is_Rational:
            if (cause := _cause(expression, numbers)) not in self.rounded:
                self.rounded.append(cause)
            value = sp.Rational(value.evalf(_DIGITS))
        return Fraction(value.p, value.q)


def _cause(expression: sp.Expr, point: Mapping[sp.Symbol, sp.Expr]) -> sp.Expr:
    """What to name as no fraction. A spline's where() runs to many lines, so it is the call in its chosen branch."""
    if not expression.is_Piecewise:
        return expression
    branch = next(value for value, condition in expression.args if condition.xreplace(point))
    calls = (each for each in sp.postorder_traversal(branch) if each.is_Function or each.is_Pow)
    return next((each for each in calls if isinstance(each, sp.Expr) and not each.xreplace(point).is_Rational), branch)
