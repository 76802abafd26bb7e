"""Observation equations with searched parameters, as one equation and a table of their numbers.

A search takes its scale from the data. So sqrt((x - 100)^2 + (y - 20)^2) becomes sqrt((x + c)^2 + (y + d)^2), and all
the equations of that shape are rows of the columns c and d.
"""

from collections.abc import Sequence

import numpy as np
import sympy as sp

from lsqsym.algebra.evaluate import Array
from lsqsym.fitting.systems.parts import Part
from lsqsym.fitting.systems.stacking import LEFT, model_over
from lsqsym.model import Model
from lsqsym.model.systems import EQUATION, stacked, terms_in


def tabulated(part: Part) -> tuple[Model, dict[str, Array]]:
    """The model, and a column for each of its variables."""
    shapes: dict[tuple[sp.Expr, ...], int] = {}
    rows: list[dict[str, float]] = []
    for equation in part.equations:
        row = {LEFT: float(equation.left)}
        pieces = (*terms_in(equation, part.coefficients), equation.offset)
        shape = tuple(_without_numbers(piece, row) for piece in pieces)
        row[EQUATION.name] = shapes.setdefault(shape, len(shapes))
        rows.append(row)
    columns = {name: _column(name, rows) for name in dict.fromkeys(name for row in rows for name in row)}
    # A column that never changes has no scale to give, so its number goes back in.
    alike = {sp.Symbol(name): sp.Rational(each[0]) for name, each in columns.items() if (each == each[0]).all()}
    *terms, offset = (stacked([piece.xreplace(alike) for piece in pieces]) for pieces in zip(*shapes, strict=True))
    model = model_over(part, sp.Symbol(LEFT), terms, offset, [*columns])
    return model, {name: columns[name] for name in model.variables}


def _without_numbers(node: sp.Basic, row: dict[str, float]) -> sp.Basic:
    """Each number in a sum or a product becomes a variable, and goes into `row`."""
    if node.is_number or not node.args:
        return node
    if not (node.is_Add or node.is_Mul):
        return node.func(*(_without_numbers(argument, row) for argument in node.args))
    number, rest = node.as_independent(*node.free_symbols, as_Add=node.is_Add)
    others = [_without_numbers(argument, row) for argument in node.func.make_args(rest)]
    if number == node.identity or (node.is_Mul and number == -1):
        return node.func(number, *others)
    # It is named by what it stands beside, so that equations of other shapes fill the same column.
    name = f"({'plus' if node.is_Add else 'times'} {' '.join(sorted(map(str, rest.free_symbols)))})"
    while row.setdefault(name, float(number)) != float(number):
        name += "'"
    return node.func(sp.Symbol(name), *others)


def _column(name: str, rows: Sequence[dict[str, float]]) -> Array:
    """A row that has no use for it takes another's value, which leaves the column's range alone."""
    spare = next(row[name] for row in rows if name in row)
    return np.array([row.get(name, spare) for row in rows], float)
