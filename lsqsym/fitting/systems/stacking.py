"""Several equations as one, whose rows are those of each equation in turn.

Each equation's terms are multiplied by its indicator, a column that is 1 in its own rows and 0 in the others. A
polynomial then stays a polynomial, which the fit can shift and sum exactly, as it could not a choice between branches.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from lsqsym.algebra.curve import Curve, Terms
from lsqsym.algebra.evaluate import Array
from lsqsym.algebra.horner import Monomial
from lsqsym.fitting.rows import Rows
from lsqsym.fitting.systems.parts import Part
from lsqsym.model import Model
from lsqsym.model.systems import terms_by_coefficient
from lsqsym.tables import Columns

LEFT = "(left side)"  # The brackets keep it apart from a column, as they do the indicators.


def _indicators(part: Part) -> list[sp.Symbol]:
    return [sp.Symbol(f"(equation {k + 1})") for k in range(len(part.equations))]


def model_over(part: Part, left: sp.Expr, terms: Sequence[sp.Expr], offset: sp.Expr, names: Sequence[str]) -> Model:
    """One equation in a part's unknowns, under its constraints. Its variables are those of `names` that it uses."""
    right = sp.Tuple(*terms, offset).free_symbols
    inputs = [name for name in names if sp.Symbol(name) in right]
    measured = [name for name in names if sp.Symbol(name) in left.free_symbols - right]
    return Model.from_fields(
        left=left,
        coefficients=part.coefficients,
        terms=tuple(terms),
        offset=offset,
        variables=(*inputs, *measured),
        constants=part.searched,
        values=(),
        undecided=None,
        constraints=part.constraints,
        bounds=part.bounds,
        searched=part.searched,
    )


@lru_cache(maxsize=64)
def stacked_model(part: Part) -> Model:
    equations, indicators = part.equations, _indicators(part)

    def stacked(pieces: Sequence[sp.Expr]) -> sp.Expr:
        if len({*pieces}) == 1:
            return pieces[0]
        return sp.Add(*(indicator * piece for indicator, piece in zip(indicators, pieces, strict=True)))

    lefts = [equation.left for equation in equations]
    left = sp.Symbol(LEFT) if len(lefts) > 1 and all(each.is_Symbol for each in lefts) else stacked(lefts)
    terms = [*map(stacked, terms_by_coefficient(equations, part.coefficients))]
    offset = stacked([equation.offset for equation in equations])
    variables = dict.fromkeys(name for equation in equations for name in equation.variables)
    return model_over(part, left, terms, offset, [*(each.name for each in indicators), *variables, LEFT])


def stacked_rows(part: Part, each: Sequence[Rows]) -> Rows:
    """From the rows of each of the part's equations."""
    first = each[0]
    count = len(first.variables[0])
    columns = Columns({}, lambda row: first.columns.locate(row % count))
    variables = _stacked_columns(part, [rows.variables for rows in each], 1.0)
    weights = [rows.weights for rows in each if rows.weights is not None]
    fractions = None
    if exact := [rows.fractions for rows in each if rows.fractions is not None]:
        exact_weights = [np.concatenate([own[-1] for own in exact])] if weights else []
        fractions = np.array([*_stacked_columns(part, exact, Fraction(1)), *exact_weights], object)
    return Rows(columns, variables, np.concatenate(weights) if weights else None, fractions)


def _stacked_columns(part: Part, each: Sequence[Any], one: float | Fraction) -> list[Any]:
    """`each` has the variables of each equation, in the kind of number that `one` is."""
    given: dict[str, Any] = {}
    for equation, columns in zip(part.equations, each, strict=True):
        given |= dict(zip(equation.variables, columns, strict=False))
    size, count = len(each), len(each[0][0])
    places = {indicator.name: k for k, indicator in enumerate(_indicators(part))}

    def stacked(name: str) -> Any:
        if name == LEFT:
            return np.concatenate([given[equation.left.name] for equation in part.equations])
        if name in places:
            return np.repeat([one * (k == places[name]) for k in range(size)], count)
        return np.concatenate([given[name]] * size)

    return [*map(stacked, stacked_model(part).variables)]


def curves_of(part: Part, curve: Curve) -> list[Curve]:
    """Each equation's own, from the stacked one. Their bands still have the doubt of the whole part."""
    if len(part.equations) == 1:
        return [curve]
    curves = []
    for place, equation in enumerate(part.equations):
        terms, to_terms = _within(part, place, curve.terms)
        is_same = curve.band_terms is curve.terms
        band_terms, to_band_terms = (terms, to_terms) if is_same else _within(part, place, curve.band_terms)
        count = len(to_band_terms)
        slopes = [count + part.searched.index(name) for name in equation.searched]
        whitener = np.hstack([curve.whitener[:, :count] @ to_band_terms, curve.whitener[:, slopes]])
        parameters = {name: curve.parameters[name] for name in equation.searched}
        multipliers = curve.multipliers @ to_terms
        curves.append(Curve(terms, multipliers, curve.level, equation.offset, parameters, band_terms, whitener))
    return curves


def _within(part: Part, place: int, terms: Terms) -> tuple[Terms, Array]:
    """The terms that remain in one equation's rows, and the matrix that gives the stacked ones from them.

    With I for that equation's indicator, (I - 1/2)·x becomes 1/2 times the remaining term x.
    """
    factors = _factors_within(part, place, terms.factors)
    about_origin = {k: number - terms.origin[k] for k, number in factors.constant.items()}
    # This equation does not depend on a foreign factor, so its curve is the same at any value of one. At the origin,
    # every term that holds it drops out.
    about_origin |= dict.fromkeys(factors.foreign, 0.0)

    columns: dict[Monomial, int] = {}
    matrix = np.zeros((len(terms.powers),) * 2)
    for row, monomial in enumerate(terms.powers):
        if multiple := prod(number ** monomial[k] for k, number in about_origin.items()):
            remaining = tuple(monomial[k] for k in factors.varying)
            matrix[row, columns.setdefault(remaining, len(columns))] = multiple
    origin = tuple(terms.origin[k] for k in factors.varying)
    return Terms(tuple(factors.varying.values()), tuple(columns), origin), matrix[:, : len(columns)]


class _Factors(NamedTuple):
    """What the stacked model's factors are in one equation's rows, by their places."""

    varying: dict[int, sp.Expr]
    constant: dict[int, float]  # Such as the indicators.
    foreign: list[int]  # Those of a variable or a parameter that only other equations have.


@lru_cache(maxsize=256)
def _factors_within(part: Part, place: int, factors: tuple[sp.Expr, ...]) -> _Factors:
    equation = part.equations[place]
    indicators = {each: sp.Integer(int(k == place)) for k, each in enumerate(_indicators(part))}
    known = {*map(sp.Symbol, (*equation.inputs, *equation.searched))}
    found = _Factors({}, {}, [])
    for k, stacked in enumerate(factors):
        factor = stacked.xreplace(indicators)
        if factor.is_number:
            found.constant[k] = float(factor)
        elif factor.free_symbols <= known:
            found.varying[k] = factor
        else:
            found.foreign.append(k)
    return found
