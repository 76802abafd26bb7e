"""Quantities made from the coefficients."""

from collections.abc import Sequence

import sympy as sp

from lsqsym.errors import LsqError, suggestion
from lsqsym.model import Model, parse_formula
from lsqsym.model.markers import with_levels_quoted


def read_formulas(texts: Sequence[str], model: Model, names: Sequence[str]) -> dict[str, sp.Expr]:
    """Each "name = formula", in the parameters alone. A formula may use the model's constants and earlier names."""
    formulas = dict[str, sp.Expr]()
    values = {name: value for name, value in model.values if name not in names}
    for text in texts:
        name, equals, right = (part.strip() for part in text.partition("="))
        name = name.strip("`")
        if not (name and equals and right):
            raise LsqError(f'A derived quantity needs a name and a formula, such as "ratio = a/b", not "{text}".')
        if name in (*names, *values, *formulas):
            raise LsqError(f"The name {name} is taken. Give the derived quantity another.")
        formulas[name] = parse_formula(with_levels_quoted(right), values | formulas)
        if unknown := min({symbol.name for symbol in formulas[name].free_symbols} - set(names), default=None):
            raise LsqError(f"In the formula of {name}, {unknown} is not a coefficient.{suggestion(unknown, names)}")
    return formulas
