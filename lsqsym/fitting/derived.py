"""Quantities made from the coefficients, with errors from their symbolic gradients."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import sympy as sp

from lsqsym.algebra import ExactRows, numeric
from lsqsym.fitting.estimates import Estimates, defined, lengths
from lsqsym.fitting.problem import Array


@lru_cache(maxsize=256)
def slope_of(
    expression: sp.Expr, symbols: tuple[sp.Symbol, ...], by: sp.Symbol, order: int = 1
) -> Callable[..., Array]:
    """A derivative as a function of the symbols. They are real, so that abs, min and max have their usual slopes."""
    real = {symbol: sp.Dummy(real=True) for symbol in symbols}
    slope = expression.xreplace(real)
    for _ in range(order):
        slope = slope.diff(real[by])
    return numeric(slope, [*real.values()])


def quantity(fit: Estimates, formula: sp.Expr) -> dict[str, float | None]:
    symbols, values = tuple(map(sp.Symbol, fit.names)), fit.coefficients.values()
    value = defined(float(numeric(formula, symbols)(*values)))
    if value is None:
        return {"value": None, "standard_error": None}
    if fit.exact is not None:
        value = float(ExactRows({name: [each] for name, each in fit.exact.items()})[formula][0])
    gradient = np.array([slope_of(formula, symbols, symbol)(*values) for symbol in symbols])
    with np.errstate(all="ignore"):
        return {"value": value, "standard_error": defined(float(lengths(gradient @ fit.solved.root @ fit.spread)))}
