"""Quantities made from the coefficients."""

from collections.abc import Sequence

import sympy as sp

from lsqsym.errors import LsqError, suggestion
from lsqsym.model import Model, parse_formula
from lsqsym.model.expansion import Levels
from lsqsym.model.markers import with_levels_quoted
from lsqsym.model.text import Verbatim, to_text


def read_formulas(texts: Sequence[str], model: Model, names: Sequence[str], levels: Levels) -> dict[str, sp.Expr]:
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
            _refuse_whole_category(name, formulas[name], {*names}, levels)
            raise LsqError(f"In the formula of {name}, {unknown} is not a coefficient.{suggestion(unknown, names)}")
    return formulas


def _refuse_whole_category(name: str, formula: sp.Expr, names: set[str], levels: Levels) -> None:
    """K[enzyme], or a bare K, stands for all the levels, and a quantity is one number."""
    strangers = [symbol for symbol in formula.free_symbols if symbol.name not in names]
    for category, labels in levels.items():
        stems = {symbol: symbol.name.removesuffix(f"[{category}]") for symbol in strangers}
        for label in labels:
            of_level = {symbol: Verbatim(f"{stem}[{label}]") for symbol, stem in stems.items()}
            if all(each.name in names for each in of_level.values()):  # A reference level has no coefficient.
                raise LsqError(
                    f"{name} would have a value for each level of {category}. Give a --report for each level that you "
                    f'want, as in --report "{name}_{label} = {to_text(formula.xreplace(of_level))}".'
                )
