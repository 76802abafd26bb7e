"""The values of formulas in a derivation's Sums, on some data. Each distinct Sum is added up once."""

from collections.abc import Iterable, Mapping
from numbers import Rational
from typing import Any

import sympy as sp

from lsqsym.errors import LsqError
from lsqsym.model.declarations import plain_expression
from lsqsym.model.expansion import Levels

_WORKING_DIGITS = 100  # For sums that are not fractions. A closed form can cancel several times a double's digits.


class SumValues:
    def __init__(self, data: Mapping[Any, Any], count: sp.Symbol, levels: Levels) -> None:
        if not hasattr(data, "items"):
            raise LsqError('The data maps each name to its values, as in {"x": [1, 2, 3], "y": [2, 4, 7]}.')
        given = {getattr(key, "name", key): values for key, values in data.items()}
        self._columns = {name: [*values] for name, values in given.items() if _is_column(values)}
        self._numbers = {name: value for name, value in given.items() if name not in self._columns}
        self._count = count
        self._levels = levels
        self._totals: dict[sp.Sum, sp.Expr] = {}
        self._has_floats = False

    def of(self, formula: Any) -> Any:
        if not isinstance(formula, sp.Basic | sp.MatrixBase):
            raise LsqError(f"A formula is a SymPy expression, matrix or dict of them, not {type(formula).__name__}.")
        known = self._known_in(formula)
        # Exact arithmetic on such numbers as log(2) would give a formula as large as the one in symbols.
        is_rounded = self._has_floats or formula.has(sp.Determinant)
        if is_rounded:
            known = {key: _rounded(value) for key, value in known.items()}
        value = formula.xreplace(known)
        value = value.xreplace({each: _determinant(each) for each in value.atoms(sp.Determinant)})
        if value.has(sp.nan, sp.zoo):
            raise LsqError("This has no value on the data. A term is undefined in some row, or too few rows differ.")
        if not (self._has_floats or value.has(sp.Float)):
            return value
        return sp.Tuple(*(each.evalf() for each in value)) if isinstance(value, sp.Tuple) else value.evalf()

    def _known_in(self, formula: sp.Basic) -> dict[sp.Basic, sp.Expr]:
        known = {each: self._total(each) for each in formula.atoms(sp.Sum)}
        symbols = formula.atoms(sp.Symbol)
        if self._count in symbols:
            known[self._count] = sp.Integer(self._rows)
        return known | {
            each: self._exact(each.name, self._numbers[each.name]) for each in symbols if each.name in self._numbers
        }

    @property
    def _rows(self) -> int:
        lengths = {*map(len, self._columns.values())}
        if len(lengths) != 1:
            raise LsqError("The data needs a sequence of values for each variable, and they must be equally long.")
        return lengths.pop()

    def _total(self, total: sp.Sum) -> sp.Expr:
        if total not in self._totals:
            summand = total.function.xreplace(self._known_in(total.function))
            columns = {each: self._column(each.base.name) for each in summand.atoms(sp.Indexed)}
            rows = ({each: column[k] for each, column in columns.items()} for k in range(self._rows))
            self._totals[total] = sp.Add(*map(summand.xreplace, rows))
        return self._totals[total]

    def _column(self, name: str) -> list[sp.Expr]:
        if name not in self._columns:
            raise LsqError(f"The data needs a sequence of values for {name}, with one for each row.")
        if name not in self._levels:
            return [self._exact(name, value) for value in self._columns[name]]
        places = {label: sp.Integer(k) for k, label in enumerate(self._levels[name])}
        labels = [*map(str, self._columns[name])]
        if strangers := [label for label in labels if label not in places]:
            raise LsqError(f"{strangers[0]} is not a level of {name}. Its levels are {', '.join(places)}.")
        return [places[label] for label in labels]

    def _exact(self, name: str, value: Any) -> sp.Expr:
        """A float is taken as it is written."""
        if isinstance(value, Rational):
            return sp.Rational(int(value.numerator), int(value.denominator))
        if isinstance(value, sp.Expr) and not value.is_Float:
            return value
        self._has_floats = True
        try:
            return plain_expression(value)
        except LsqError:
            raise LsqError(f"The data has {value!r} for {name}, which is not a finite number.") from None


def _is_column(values: Any) -> bool:
    return isinstance(values, Iterable | sp.MatrixBase) and not isinstance(values, str)


def _rounded(value: sp.Expr) -> sp.Expr:
    return value if value.is_Rational else value.evalf(_WORKING_DIGITS)


def _determinant(determinant: sp.Determinant) -> sp.Expr:
    """One that still holds symbols stays as it is."""
    if determinant.free_symbols:
        return determinant
    matrix = determinant.arg.applyfunc(_rounded)
    if matrix.has(sp.nan, sp.zoo):
        return sp.nan
    exact = matrix.applyfunc(sp.Rational).to_DM()
    value = exact.domain.to_sympy(exact.det())
    return value.evalf(_WORKING_DIGITS) if matrix.has(sp.Float) else value
