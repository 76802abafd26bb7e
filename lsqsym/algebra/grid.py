"""Where the inputs are always the same, each coefficient is a fixed, weighted sum of the measured values."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from math import prod
from typing import NamedTuple

import sympy as sp
from sympy.polys.matrices import DomainMatrix

from lsqsym.algebra.derivation import derive
from lsqsym.algebra.evaluate import ExactRows
from lsqsym.algebra.identities import relation_text
from lsqsym.errors import LsqError, suggestion
from lsqsym.model import Model, parse_formula, to_text

MOST_POINTS = 4_096
MOST_TERMS = 30
# Terms such as sin(x) are rounded to 40 digits. A variance inflated this much is that rounding and nothing else.
_MOST_INFLATION = 10**36
_INVERSE_DIGITS = 80  # Twice those of a rounded term, so that cutting the inverse to these costs nothing.
_WEIGHT_DIGITS = 25  # More than a double needs, and clear of the rounding of the terms.
_RELATION_DIGITS = 10  # Enough for a message.
_FORMS = "Write x=-3:3, x=0:1:0.25 (with a step) or x=1,2,5."


@dataclass(frozen=True)
class Grid:
    """Every combination of each variable's values. The last variable changes fastest."""

    axes: dict[str, tuple[Fraction, ...]]

    @property
    def size(self) -> int:
        return prod(map(len, self.axes.values()))

    @property
    def columns(self) -> dict[str, tuple[Fraction, ...]]:
        return dict(zip(self.axes, zip(*product(*self.axes.values()), strict=True), strict=True))


@dataclass(frozen=True)
class GridWeights:
    """Coefficient k is Σ weights[k][i] · (the left side at point i) + constants[k].

    The constants come from terms without a coefficient and from constraints. The numbers are exact unless `rounded`
    lists a term, such as sin(x); they are then good to about 20 digits.

    With `carries`, the rows are orthogonal, and so do not cancel each other. Before it gains its constant, coefficient
    k then loses carries[k][j] times each later one.
    """

    model: Model
    grid: Grid
    terms: tuple[Sequence[Fraction], ...]  # Each term's values at the points.
    inverse: DomainMatrix  # Of the normal equations, under the constraints.
    weights: tuple[tuple[sp.Rational, ...], ...]
    gains: tuple[sp.Rational, ...]  # What each coefficient gains when every value gains 1.
    constants: tuple[sp.Rational, ...]
    rounded: tuple[sp.Expr, ...]
    carries: tuple[tuple[sp.Rational, ...], ...] = ()

    def over_denominator(self, k: int) -> tuple[tuple[int, ...], int]:
        """Coefficient k's weights as whole numbers and their common denominator: (-3, …, 3) and 28."""
        denominator = int(sp.ilcm(1, *(weight.q for weight in self.weights[k])))
        return tuple(int(weight * denominator) for weight in self.weights[k]), denominator


class Steps(NamedTuple):
    """Evenly spaced values, of which some part is a symbol."""

    first: sp.Expr
    step: sp.Expr
    count: sp.Expr


Axis = tuple[Fraction, ...] | Steps


def parse_axes(texts: Sequence[str], constants: Mapping[str, sp.Expr] | None = None) -> dict[str, Axis]:
    axes: dict[str, Axis] = {}
    for text in texts:
        name, _, values = text.rpartition("=")
        name = name.strip(" `")
        if not name or values.count(":") > 2 or (":" in values and "," in values):
            raise LsqError(f"{text} is not a grid. {_FORMS}")
        if name in axes:
            raise LsqError(f"The grid gives {name} twice.")
        parts = [parse_formula(each, constants) if each.strip() else sp.nan for each in re.split("[:,]", values)]
        if ":" in values and any(each.free_symbols for each in parts):
            axes[name] = _steps(text, *parts)
        else:
            numbers = [_number(each, text) for each in parts]
            axes[name] = _range(text, *numbers) if ":" in values else tuple(numbers)
        _require_size(prod(len(axis) for axis in axes.values() if not isinstance(axis, Steps)))
    if not axes:
        raise LsqError(f"The grid has no variable. {_FORMS}")
    return axes


def parse_grid(texts: Sequence[str], constants: Mapping[str, sp.Expr] | None = None) -> Grid:
    axes = parse_axes(texts, constants)
    if symbols := sorted(symbols_of(axes)):
        raise LsqError(f"Only a derivation takes a grid with {symbols[0]} in it. Write a number in its place.")
    return Grid({name: tuple(axis) for name, axis in axes.items()})


def symbols_of(axes: Mapping[str, Axis]) -> set[str]:
    parts = (part for axis in axes.values() if isinstance(axis, Steps) for part in axis)
    return {symbol.name for part in parts for symbol in part.free_symbols}


def _number(value: sp.Expr, whole: str) -> Fraction:
    if not value.is_Rational:
        raise LsqError(f"In the grid {whole}, each value must be a decimal or a fraction. {_FORMS}")
    return Fraction(value.p, value.q)


def _steps(text: str, first: sp.Expr, last: sp.Expr, step: sp.Expr = sp.S.One) -> Steps:
    """The count must be a whole number whenever its symbols are, and must grow with them."""
    parts = first, last, step
    if not step or not all(each.is_rational_function() and not each.has(sp.nan, sp.NumberSymbol) for each in parts):
        raise LsqError(f"{text} is not a grid. {_FORMS}")
    count = sp.expand(sp.cancel((last - first) / step)) + 1
    factors = count.as_coefficients_dict()
    is_whole = all(k.is_Integer and (term == 1 or term.is_Symbol) for term, k in factors.items())
    if not is_whole or max(factors[each] for each in count.free_symbols or [sp.S.One]) <= 0:
        raise LsqError(
            f"In the grid {text}, steps of {to_text(step)} do not lead from {to_text(first)} to {to_text(last)}. "
            "Write x=1:n, x=-m:m or x=0:n*h:h."
        )
    return Steps(first, step, count)


def _range(text: str, first: Fraction, last: Fraction, step: Fraction = Fraction(1)) -> tuple[Fraction, ...]:
    if not step or (steps := (last - first) / step) < 0 or steps.denominator != 1:
        raise LsqError(f"In the grid {text}, steps of {step} do not lead from {first} to {last}. {_FORMS}")
    _require_size(int(steps) + 1)
    return tuple(first + k * step for k in range(int(steps) + 1))


def _require_size(points: int) -> None:
    if points > MOST_POINTS:
        raise LsqError(f"A grid can have at most {MOST_POINTS:,} points. For more, fit without a grid.")


def grid_weights(model: Model, grid: Grid) -> GridWeights:
    """Solve the normal equations with one right side for each point's value, and one for all that is known."""
    _require_suitable(model, grid)
    derivation = derive(model)
    rows = ExactRows(grid.columns)
    size = len(model.terms)
    sums = {symbol: sp.Rational(sum(rows[derivation.summands[symbol]])) for symbol in derivation.matrix.free_symbols}
    system = derivation.system[:, :-1].xreplace(sums)
    terms = tuple(rows[term] for term in model.terms)
    known = [-sum(rows[term * model.offset]) for term in model.terms]
    known += derivation.system[size:, -1]

    square = exact_matrix(system.tolist())
    if (relations := square.nullspace()).shape[0]:
        raise dependence(model, relations.to_Matrix().tolist()[0][:size])
    whole_inverse = square.inv()
    inverse = whole_inverse[:size, :size]
    constants = [*(whole_inverse[:size, :] * exact_matrix([[each] for each in known])).to_Matrix()]
    if rows.rounded:
        _refuse_rounded_dependence(model, system[:size, :size], inverse.to_Matrix())
        constants = [_tidied([each])[0] for each in constants]

    # A gain is the sum of a row of weights. Beside them, one that is only rounding becomes an exact zero.
    solved = weights_of(inverse, [[*values, sum(values)] for values in terms], bool(rows.rounded))
    weights = tuple(row[:-1] for row in solved)
    gains = tuple(row[-1] for row in solved)
    return GridWeights(model, grid, terms, inverse, weights, gains, tuple(constants), tuple(rows.rounded))


def weights_of(
    inverse: DomainMatrix, sides: Sequence[Sequence[Fraction | int]], is_rounded: bool
) -> tuple[tuple[sp.Rational, ...], ...]:
    """The product of the two matrices: exact, or cut to the digits that rounded terms leave."""
    if is_rounded:
        # Its denominators have thousands of digits, and nearly all are noise.
        entries = inverse.to_Matrix().tolist()
        inverse = exact_matrix([[sp.Rational(entry.evalf(_INVERSE_DIGITS)) for entry in row] for row in entries])
    rows = (inverse * exact_matrix(sides)).to_Matrix().tolist()
    return tuple(tuple(_tidied(row) if is_rounded else row) for row in rows)


def exact_matrix(rows: Sequence[Sequence[Fraction | sp.Rational | int]]) -> DomainMatrix:
    entries = [[sp.QQ(entry.numerator, entry.denominator) for entry in row] for row in rows]
    return DomainMatrix(entries, (len(rows), len(rows[0])), sp.QQ)


def _tidied(numbers: Sequence[sp.Rational], digits: int = _WEIGHT_DIGITS) -> list[sp.Rational]:
    """Without the digits, and the specks in place of zeros, that only rounding put there."""
    least = max(map(abs, numbers)) / 10**digits
    return [sp.Rational(str(number.evalf(digits))) if abs(number) > least else sp.S.Zero for number in numbers]


def _require_suitable(model: Model, grid: Grid) -> None:
    require_axes(model, [*grid.axes])
    model.require_numeric_constraints("A grid in numbers")
    if grid.size < (free := len(model.terms) - len(model.constraints)):
        raise LsqError(f"Too few points: the grid has {grid.size}, and the model needs {free}.")


def require_axes(model: Model, axes: Sequence[str]) -> None:
    if model.bounds:
        raise LsqError("--grid cannot go with a bound, since the weights would depend on the data. Leave one out.")
    if model.ridge:
        raise LsqError("Under a ridge penalty the weights change with λ, so they are not fixed. Leave out the ridge.")
    if len(model.terms) > MOST_TERMS:
        raise LsqError(f"A grid takes at most {MOST_TERMS} coefficients, and this model has {len(model.terms)}.")
    if model.inputs == model.variables:
        raise LsqError("Every variable is on the right side, so a grid would leave nothing to measure.")
    for name in axes:
        if model.inputs and name not in model.inputs:
            raise LsqError(f"{name} is not a variable of the right side.{suggestion(name, model.inputs)}")
    for name in model.inputs:
        if name not in axes:
            raise LsqError(f"The grid needs values for {name} too: add --grid {name}=FIRST:LAST.")


def _refuse_rounded_dependence(model: Model, matrix: sp.Matrix, inverse: sp.Matrix) -> None:
    for k in range(matrix.rows):
        if abs(inverse[k, k]) * matrix[k, k] > _MOST_INFLATION:
            relation = [inverse[k, j] / inverse[k, k] for j in range(matrix.rows)]
            raise dependence(model, _tidied(relation, _RELATION_DIGITS))


def dependence(model: Model, relation: Sequence[sp.Rational]) -> LsqError:
    names = ", ".join(to_text(sp.Symbol(name)) for name, used in zip(model.coefficients, relation, strict=True) if used)
    return LsqError(
        f"The terms are dependent on this grid: {relation_text(model.terms, relation)} at every point, "
        f"so it cannot determine {names}. Remove a term, or change the grid."
    )
