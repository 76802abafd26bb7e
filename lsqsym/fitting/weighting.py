"""Weights and error bars as formulas of the columns or of the fitted value, so that a new point has its own."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, reduce
from numbers import Real
from typing import Any

import numpy as np
import sympy as sp

from lsqsym.algebra import ExactRows
from lsqsym.algebra.curve import derivative_of
from lsqsym.algebra.evaluate import Array, Values, evaluate
from lsqsym.errors import LsqError, suggestion
from lsqsym.model import Model, parse_formula, quoted, to_text
from lsqsym.naming import find_name

Locate = Callable[[int], str]

FITTED = sp.Symbol("(fitted)")  # The left side's fitted value. The brackets keep it apart from a column.
FOR_COUNTS = 'For counts, use --sigma "sqrt(fitted)", which takes zeros and gives the Poisson maximum likelihood.'

_FITTED_AS_WRITTEN = sp.Symbol("fitted")
_FORMULA = re.compile(r"[*/^²+`]|\w\(|^\s*[\d.]+(e-?\d+)?\s*$")
_KEYED = re.compile(r"((?:`[^`]*`|[^=`])+)=(.+)")
_NARROWEST, _WIDEST = 1e-150, 1e150  # An error bar's square must be a double.
_LARGE_COUNT = 1e8  # Here the usual guards against a zero, as in sqrt(N + 1) or 1 + sqrt(N), make no difference.


@dataclass(frozen=True)
class Weighting:
    """One formula of weights, or error bars: those of the left side, or of each of some variables in it."""

    absolute: bool
    left: sp.Expr
    formulas: tuple[tuple[sp.Expr, sp.Expr], ...]  # What each belongs to, and the formula.
    of_inputs: tuple[tuple[sp.Symbol, sp.Expr], ...] = ()

    @cached_property
    def _slopes(self) -> list[sp.Expr]:
        return [sp.S.One if of == self.left else derivative_of(self.left, of.name) for of, _ in self.formulas]

    @cached_property
    def _symbols(self) -> set[sp.Symbol]:
        return {symbol for _, formula in (*self.formulas, *self.of_inputs) for symbol in formula.free_symbols}

    @cached_property
    def columns(self) -> list[str]:
        """The names that the formulas take from the data."""
        return sorted(symbol.name for symbol in self._symbols - {FITTED})

    @cached_property
    def names(self) -> list[str]:
        """What the left side's deviation depends on, besides the fitted value."""
        parts = sp.Tuple(*self._slopes, *(formula for _, formula in self.formulas))
        return sorted(symbol.name for symbol in parts.free_symbols - {FITTED})

    @property
    def follows_fit(self) -> bool:
        """Whether a formula holds the fitted value."""
        return FITTED in self._symbols

    @property
    def is_poisson(self) -> bool:
        """Whether the left side's variance is its fitted value."""
        return self.absolute and self.follows_fit and bool(self.variance == FITTED)

    @cached_property
    def is_from_counts(self) -> bool:
        """Whether each row's variance is its own observed value, as that of a count is often taken to be."""
        if self.follows_fit or self.of_inputs or self.names != [str(self.left)]:
            return False
        deviation = float(self.deviation({self.names[0]: _LARGE_COUNT}))
        return math.isclose(deviation, math.sqrt(_LARGE_COUNT), rel_tol=0.01)

    @property
    def variance(self) -> sp.Expr:
        """Of the left side, from its own error bars."""
        return sp.Add(*((slope * bar) ** 2 for slope, (_, bar) in zip(self._slopes, self.formulas, strict=True)))

    @property
    def weight(self) -> sp.Expr:
        """Of the left side, as a formula."""
        if not self.formulas:
            return sp.S.One
        return 1 / self.variance if self.absolute else self.formulas[0][1]

    @property
    def is_propagated(self) -> bool:
        return all(of != self.left for of, _ in self.formulas)

    def given(self, values: Values) -> list[Array]:
        """The weights, or each variable's error bars."""
        return [evaluate(formula, values) for _, formula in self.formulas]

    @np.errstate(all="ignore")
    def deviation(self, values: Values) -> Array:
        """Of the left side, to first order. From weights, it is in units of the residuals' deviation."""
        given = self.given(values)
        if not self.absolute:
            return 1 / np.sqrt(given[0])
        if not self.is_propagated:
            return given[0]
        parts = (np.abs(evaluate(slope, values)) * bars for slope, bars in zip(self._slopes, given, strict=True))
        return np.asarray(reduce(np.hypot, parts, np.zeros(())))

    def on_rows(self, values: Values, count: int, locate: Locate) -> tuple[Array | None, dict[str, Array]]:
        """The left side's weights, unless they must wait for the fit, and each input's error bars."""
        input_bars = {}
        for of, formula in self.of_inputs:
            bars = input_bars[of.name] = np.broadcast_to(evaluate(formula, values), count)
            if count and not bars.min() >= 0:
                row = int(np.argmin(bars >= 0))
                raise LsqError(f"The error bar of {quoted(of.name)} must be zero or more at {locate(row)}.")
        if self.follows_fit or not self.formulas:
            return None, input_bars
        weights_of = self._from_error_bars if self.absolute else self._from_formula
        return weights_of(values, count, locate), input_bars

    def _from_formula(self, values: Values, count: int, locate: Locate) -> Array:
        weights = np.ascontiguousarray(np.broadcast_to(self.given(values)[0], count))
        if not self.weight.is_Symbol and not np.isfinite(weights).all():
            row = int(np.isfinite(weights).argmin())
            mend = "Leave such rows out with --where, or use a formula that is finite there."
            raise LsqError(f"The weight {self} is not finite at {locate(row)}. {self._for_counts(values) or mend}")
        return weights

    def _from_error_bars(self, values: Values, count: int, locate: Locate) -> Array:
        def positive(given: Array, subject: str) -> Array:
            bars = np.broadcast_to(given, count)
            if count and not _NARROWEST < bars.min() <= bars.max() < _WIDEST:
                row = int(np.argmin((bars > _NARROWEST) & (bars < _WIDEST)))
                cause = f"{subject} must be positive, but it is {bars[row]:g} at {locate(row)}."
                raise LsqError(f"{cause} {self._for_counts(values)}".strip())
            return bars

        subject = "An error bar"
        if self.is_propagated:
            for given in self.given(values):
                positive(given, subject)
            subject = f"The error bar of {to_text(self.left)}"
        return 1 / np.square(positive(self.deviation(values), subject))

    def _for_counts(self, values: Values) -> str:
        return FOR_COUNTS if self.is_from_counts and are_counts(values[self.names[0]]) else ""

    def exact_weights(self, columns: Mapping[str, Sequence[Fraction]]) -> Sequence[Fraction]:
        rows = ExactRows(columns)
        weights = rows[self.weight]
        if rows.rounded:
            raise LsqError(f"{to_text(rows.rounded[0])} is not a fraction on this data, so leave out --exact.")
        return weights

    def __str__(self) -> str:
        pairs = (*self.formulas, *self.of_inputs)
        if self.is_propagated or self.of_inputs:
            return " and ".join(f"{_text(formula)} for {to_text(of)}" for of, formula in pairs)
        return " and ".join(_text(formula) for _, formula in pairs)


def are_counts(values: Array) -> bool:
    return bool((values >= 0).all() and (values == np.floor(values)).all())


def _text(formula: sp.Expr) -> str:
    formula = formula.xreplace({FITTED: _FITTED_AS_WRITTEN})
    if formula.is_Pow and formula.exp.is_Integer and formula.exp < -1:
        return f"1/{to_text(1 / formula)}"
    return to_text(formula)


def read_weighting(
    model: Model, weights: Any, sigma: Any, headers: Sequence[str]
) -> tuple[Weighting | None, dict[str, Any]]:
    """With the arrays among what was given, by the names that they have in the formulas."""
    if weights is None and sigma is None:
        return None, {}
    arrays = {}
    formulas: dict[sp.Expr, sp.Expr] = {}
    for key, given in _entries(weights, sigma, headers):
        of = model.left if sigma is None else _subject(model, key, given)
        measured = [each for each in (of, *formulas) if str(each) not in model.inputs]
        if of in formulas or (len(measured) > 1 and model.left in measured):
            raise LsqError(f"The error bars of {to_text(of)} are given twice. Leave one out.")
        if isinstance(given, str):
            formulas[of] = _formula(given, model, headers)
        elif isinstance(given, Real) and np.isfinite(float(given)):
            formulas[of] = sp.Rational(repr(float(given)))
        else:
            bars_name = "(sigma)" if of == model.left else f"(sigma of {of})"
            name = "(weights)" if sigma is None else bars_name
            arrays[name] = given
            formulas[of] = sp.Symbol(name)
    weighting = weighting_of(model, formulas, absolute=sigma is not None)
    if any(of != model.left and formula.has(FITTED) for of, formula in weighting.formulas):
        left = to_text(model.left)
        raise LsqError(
            f"`fitted` is the fitted value of {left}, so it can give only the error bars of that, as in "
            f'--sigma "{left}=…". For counts, put the count alone on the left, and give --sigma "sqrt(fitted)".'
        )
    return weighting, arrays


def weighting_of(model: Model, formulas: Mapping[sp.Expr, sp.Expr], *, absolute: bool) -> Weighting:
    of_inputs = {of: each for of, each in formulas.items() if of != model.left and of.name in model.inputs}
    of_left = {of: each for of, each in formulas.items() if of not in of_inputs}
    return Weighting(absolute, model.left, tuple(of_left.items()), tuple(of_inputs.items()))


def holds_arrays(weights: Any, sigma: Any) -> bool:
    return not all(isinstance(given, str | Real | None) for _, given in _entries(weights, sigma, ()))


def is_bare(sigma: Any) -> bool:
    """Whether these are error bars that do not say what they belong to."""
    return sigma is not None and all(key is None for key, _ in sigma_entries(sigma, ()))


def _entries(weights: Any, sigma: Any, headers: Sequence[str]) -> list[tuple[str | None, Any]]:
    return [(None, weights)] if sigma is None else [*sigma_entries(sigma, headers)]


def sigma_entries(sigma: Any, headers: Sequence[str]) -> Iterator[tuple[str | None, Any]]:
    """What each of the error bars belongs to, and how it was given."""
    if isinstance(sigma, Mapping) and sigma:
        yield from ((str(key), given) for key, given in sigma.items())
    elif isinstance(sigma, str) and (keyed := _KEYED.fullmatch(sigma)) and not find_name(sigma, headers):
        yield keyed[1].strip(), keyed[2].strip()
    elif isinstance(sigma, list | tuple) and sigma and all(isinstance(each, str) for each in sigma):
        yield from (entry for each in sigma for entry in sigma_entries(each, headers))
    else:
        yield None, sigma


def _subject(model: Model, key: str | None, given: Any) -> sp.Expr:
    """What some error bars belong to: the left side, or a variable."""
    measured = [name for name in model.variables if name not in model.inputs]
    if key is None:
        if model.left.is_Symbol or not measured:
            return model.left
        left = to_text(model.left)
        own = quoted(measured[0])
        bars = given if isinstance(given, str) else "…"
        raise LsqError(
            f"The left side is {left}, so say what the error bars belong to. For those of {own}, give "
            f'--sigma "{own}={bars}", and for those of {left}, --sigma "{left}={bars}". '
            f'In Python, write sigma={{"{own}": …}} or sigma={{"{left}": …}}.'
        )
    name = find_name(key, model.variables)
    of = sp.Symbol(name) if name else _formula(key, model, ())
    if of == model.left or (of.is_Symbol and of.name in model.variables and of.name not in model.categories):
        return of
    if name in model.categories:
        raise LsqError(f"{key} is a category, so it has no error bars.")
    raise LsqError(f"{key} is neither the left side nor a variable with a value.{suggestion(key, model.variables)}")


def _formula(text: str, model: Model, headers: Sequence[str]) -> sp.Expr:
    """A header is a column, whatever it looks like."""

    def meant(symbol: sp.Symbol) -> sp.Symbol:
        if symbol.name in headers:
            return symbol
        if variable := find_name(symbol.name, model.variables):
            return sp.Symbol(variable)
        return FITTED if symbol == _FITTED_AS_WRITTEN and not find_name(symbol.name, headers) else symbol

    is_formula = (_FORMULA.search(text) or text in dict(model.values)) and not find_name(text, headers)
    formula = parse_formula(text, dict(model.values)) if is_formula else sp.Symbol(text)
    return formula.xreplace({symbol: meant(symbol) for symbol in formula.free_symbols})
