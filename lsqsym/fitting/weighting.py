"""Weights and error bars as formulas of the columns, so that a new point has its own."""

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

FITTED = sp.Symbol("(fitted)")
_FORMULA = re.compile(r"[*/^²+`]|\w\(|^\s*[\d.]+(e-?\d+)?\s*$")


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
    def columns(self) -> list[str]:
        """The names in the formulas."""
        return sorted(
            {symbol.name for _, formula in (*self.formulas, *self.of_inputs) for symbol in formula.free_symbols}
        )

    @cached_property
    def names(self) -> list[str]:
        """What the left side's deviation depends on."""
        parts = sp.Tuple(*self._slopes, *(formula for _, formula in self.formulas))
        return sorted(symbol.name for symbol in parts.free_symbols)

    @property
    def follows_fit(self) -> bool:
        """Whether a formula holds the fitted value."""
        return FITTED.name in self.columns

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

    def on_rows(
        self, values: Values, count: int, locate: Callable[[int], str]
    ) -> tuple[Array | None, dict[str, Array]]:
        """The left side's weights, and each input's error bars."""
        bars = {of.name: np.broadcast_to(evaluate(formula, values), count) for of, formula in self.of_inputs}
        for name, each in bars.items():
            if count and not each.min() >= 0:
                raise LsqError(
                    f"The error bar of {quoted(name)} must be zero or more at {locate(int(np.argmin(each >= 0)))}."
                )
        return self._weights(values, count, locate) if self.formulas else None, bars

    def _weights(self, values: Values, count: int, locate: Callable[[int], str]) -> Array:
        if not self.absolute:
            weights = np.ascontiguousarray(np.broadcast_to(self.given(values)[0], count))
            if not self.formulas[0][1].is_Symbol and not np.isfinite(weights).all():
                row = int(np.isfinite(weights).argmin())
                mend = "Leave such rows out with --where, or use a formula that is finite there."
                raise LsqError(f"The weight {self} is not finite at {locate(row)}. {mend}")
            return weights
        for bars in self.given(values) if self.is_propagated else ():
            _require_positive(np.broadcast_to(bars, count), "An error bar", locate)
        bars = np.broadcast_to(self.deviation(values), count)
        _require_positive(
            bars, f"The error bar of {to_text(self.left)}" if self.is_propagated else "An error bar", locate
        )
        return 1 / (bars * bars)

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


def _text(formula: sp.Expr) -> str:
    return (
        f"1/{to_text(1 / formula)}"
        if formula.is_Pow and formula.exp.is_Integer and formula.exp < -1
        else to_text(formula)
    )


def _require_positive(bars: Array, subject: str, locate: Callable[[int], str]) -> None:
    if len(bars) and not 1e-150 < bars.min() <= bars.max() < 1e150:
        row = int(np.argmin((bars > 1e-150) & (bars < 1e150)))
        raise LsqError(f"{subject} must be positive, but it is {bars[row]:g} at {locate(row)}.")


def read_weighting(
    model: Model, weights: Any, sigma: Any, headers: Sequence[str]
) -> tuple[Weighting | None, dict[str, Any]]:
    """With the arrays among what was given, by the names that they have in the formulas."""
    if weights is None and sigma is None:
        return None, {}
    arrays, formulas = {}, dict[sp.Expr, sp.Expr]()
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
            name = "(weights)" if sigma is None else "(sigma)" if of == model.left else f"(sigma of {of})"
            arrays[name], formulas[of] = given, sp.Symbol(name)
    return weighting_of(model, formulas, absolute=sigma is not None), arrays


def weighting_of(model: Model, formulas: Mapping[sp.Expr, sp.Expr], *, absolute: bool) -> Weighting:
    inputs = {of: each for of, each in formulas.items() if of != model.left and of.name in model.inputs}
    return Weighting(
        absolute, model.left, tuple(each for each in formulas.items() if each[0] not in inputs), tuple(inputs.items())
    )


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
    elif isinstance(sigma, str):
        keyed = re.fullmatch(r"((?:`[^`]*`|[^=`])+)=(.+)", sigma)
        yield (keyed[1].strip(), keyed[2].strip()) if keyed and not find_name(sigma, headers) else (None, sigma)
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
        left, own, bars = to_text(model.left), quoted(measured[0]), given if isinstance(given, str) else "…"
        raise LsqError(
            f"The left side is {left}, so say what the error bars belong to. For those of {own}, give "
            f'--sigma "{own}={bars}", and for those of {left}, --sigma "{left}={bars}". '
            f'In Python, write sigma={{"{own}": …}} or sigma={{"{left}": …}}.'
        )
    name = find_name(key, model.variables)
    of = sp.Symbol(name) if name else _formula(key, model, ())
    if of == model.left or (of.is_Symbol and of.name in model.variables and of.name not in model.categories):
        return of
    raise LsqError(f"{key} is neither the left side nor a variable with a value.{suggestion(key, model.variables)}")


def _formula(text: str, model: Model, headers: Sequence[str]) -> sp.Expr:
    """A header is a column, whatever it looks like."""
    is_formula = _FORMULA.search(text) and not find_name(text, headers)
    formula = parse_formula(text, dict(model.values)) if is_formula else sp.Symbol(text)
    own = {each: sp.Symbol(find_name(each.name, model.variables) or each.name) for each in formula.free_symbols}
    return formula.xreplace({each: name for each, name in own.items() if each.name not in headers})
