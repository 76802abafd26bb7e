"""Quantities made from the coefficients, with errors from their symbolic gradients."""

from collections.abc import Callable, Sequence

import numpy as np
import sympy as sp

from lsqsym.algebra import ExactRows, numeric
from lsqsym.errors import LsqError, suggestion
from lsqsym.fitting.estimates import Estimates, defined, lengths
from lsqsym.fitting.problem import Array
from lsqsym.model import Model, parse_formula


def read_formulas(texts: Sequence[str] | str, model: Model, searched: Sequence[str] = ()) -> dict[str, sp.Expr]:
    """Each "name = formula", in the parameters alone. A formula may use the model's constants and earlier names."""
    names, formulas = [*model.coefficients, *searched], dict[str, sp.Expr]()
    values = {name: value for name, value in model.values if name not in names}
    for text in [texts] if isinstance(texts, str) else texts:
        name, equals, right = (part.strip() for part in text.partition("="))
        name = name.strip("`")
        if not (name and equals and right):
            raise LsqError(f'A derived quantity needs a name and a formula, such as "ratio = a/b", not "{text}".')
        if name in (*names, *values, *formulas):
            raise LsqError(f"The name {name} is taken. Give the derived quantity another.")
        formulas[name] = parse_formula(right, values | formulas)
        for unknown in sorted({symbol.name for symbol in formulas[name].free_symbols} - set(names)):
            raise LsqError(f"In the formula of {name}, {unknown} is not a coefficient.{suggestion(unknown, names)}")
    return formulas


def slope_of(expression: sp.Expr, symbols: Sequence[sp.Symbol], by: sp.Symbol, order: int = 1) -> Callable[..., Array]:
    """A derivative as a function of the symbols. They are real, so that abs, min and max have their usual slopes."""
    real = {symbol: sp.Dummy(real=True) for symbol in symbols}
    slope = expression.xreplace(real)
    for _ in range(order):
        slope = slope.diff(real[by])
    return numeric(slope, [*real.values()])


def quantity(fit: Estimates, formula: sp.Expr) -> dict[str, float | None]:
    symbols, values = [*map(sp.Symbol, fit.names)], fit.coefficients.values()
    value = defined(float(numeric(formula, symbols)(*values)))
    if value is None:
        return {"value": None, "standard_error": None}
    if fit.exact is not None:
        value = float(ExactRows({name: [each] for name, each in fit.exact.items()})[formula][0])
    gradient = np.array([slope_of(formula, symbols, symbol)(*values) for symbol in symbols])
    with np.errstate(all="ignore"):
        return {"value": value, "standard_error": defined(float(lengths(gradient @ fit.solved.root @ fit.spread)))}
