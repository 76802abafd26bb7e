"""Fits observation equations that hold their own numbers. Each equation is one row."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import sympy as sp

from lsqsym.algebra.curve import Curve
from lsqsym.algebra.evaluate import Array, Values
from lsqsym.algebra.identities import undetermined
from lsqsym.algebra.matrices import lengths
from lsqsym.errors import LsqError
from lsqsym.fitting.elimination.fit import fit_by_blocks
from lsqsym.fitting.elimination.layout import layout_of
from lsqsym.fitting.fit import solve_rows
from lsqsym.fitting.needs import refuse_clashes
from lsqsym.fitting.posing import read_model, with_names_known
from lsqsym.fitting.restrictions import binding
from lsqsym.fitting.rows import Rows
from lsqsym.fitting.spec import FitSpec
from lsqsym.fitting.systems.adjustment import Adjusted, Adjustment, no_data
from lsqsym.fitting.systems.dependence import open_unknowns
from lsqsym.fitting.systems.exact import solve_in_fractions
from lsqsym.fitting.systems.parts import Exact, FittedPart, Part, parts_of
from lsqsym.fitting.systems.problem import SystemProblem
from lsqsym.fitting.systems.shapes import tabulated
from lsqsym.fitting.systems.stacking import LEFT, model_over
from lsqsym.fitting.systems.weights import weights_of_observations
from lsqsym.model import Model, to_text
from lsqsym.model.columns import listed
from lsqsym.model.constraints import independent, nonzero_entries
from lsqsym.runtime.active_set import Entries
from lsqsym.runtime.model import EPSILON
from lsqsym.runtime.rows import FitError
from lsqsym.tables import Columns, ReadOptions, open_table
from lsqsym.wording import counted

_DIGITS = 40  # Of a number that is no fraction. Doubles can tell terms apart only if they cancel far fewer.
_DIGITS_OF_A_DOUBLE = -math.log10(2 * EPSILON)
_LEAST, _MOST = 1e-70, 1e70  # A weight times the square of a number must be a double.


class _Found(NamedTuple):
    fitted: FittedPart
    residuals: Array
    unit_errors: Array  # Of the adjusted values, for a deviation of 1.


def fit_observations(spec: FitSpec) -> Adjustment:
    problem = _posed(spec)
    model = problem.model
    weights = weights_of_observations(model, spec.weights, spec.sigma)
    numbers = [*weights, *model.rounded, *(each for equation in model.equations for each in _numbers_in(equation))]
    _require_in_range(numbers)
    rounded = [number for number in numbers if not number.is_Rational]
    if spec.exact and rounded:
        raise LsqError(f"{to_text(rounded[0])} is not a fraction, so leave out --exact.")

    parts = []
    adjusted = {}
    for part in parts_of(model):
        own = [_fraction(weights[place]) for place in part.places]
        found = _searched(problem, part, own) if part.searched else _linear(model, weights, part, own)
        parts.append(found.fitted._replace(exact=None) if rounded else found.fitted)
        for k, place in enumerate(part.places):
            adjusted[place] = Adjusted(float(own[k]), found.residuals.item(k), found.unit_errors.item(k))
    in_order = tuple(adjusted[place] for place in range(len(adjusted)))
    count = sum(map(bool, weights))
    return Adjustment.of_parts(problem, parts, no_data(), count, adjusted=in_order, has_error_bars=problem.absolute)


def _posed(spec: FitSpec) -> SystemProblem:
    model, search = read_model(spec, None)
    if model.variables:
        raise LsqError(
            f"This model needs data, with {listed(model.columns)}. Give a file, a table or points after the model."
        )
    if spec.reading != ReadOptions() or spec.levels:
        raise LsqError("These equations take no data, so leave out --where and the options for reading it.")
    problem = SystemProblem(replace(spec, search=search), model, open_table({}), {}, None, {})
    refuse_clashes(problem.methods)
    known = with_names_known(problem)
    assert isinstance(known, SystemProblem)
    return known


def _numbers_in(equation: Model) -> list[sp.Expr]:
    return [each for each in (equation.left, equation.offset, *equation.terms) if each.is_number]


def _require_in_range(numbers: Sequence[sp.Expr]) -> None:
    for number in dict.fromkeys(numbers):
        if number and not _LEAST < abs(float(number)) < _MOST:
            raise LsqError(f"The numbers and weights must lie between {_LEAST} and {_MOST} in size. Use other units.")


def _fraction(number: sp.Expr) -> Fraction:
    rational = number if number.is_Rational else sp.Rational(number.evalf(_DIGITS))
    return Fraction(rational.p, rational.q)


def _rows(names: Sequence[str], equations: Sequence[Model]) -> list[Entries]:
    """Of the design matrix, with the response after the coefficients."""
    places = {name: k for k, name in enumerate(names)}
    rows = []
    for equation in equations:
        pairs = zip(equation.coefficients, equation.terms, strict=True)
        row: Entries = {places[name]: _fraction(term) for name, term in pairs}
        row[len(names)] = _fraction(equation.response)
        rows.append(row)
    return rows


def _in_doubles(rows: Sequence[Entries], width: int) -> Array:
    matrix = np.zeros((len(rows), width))
    for row, entries in zip(matrix, rows, strict=True):
        row[[*entries]] = [*map(float, entries.values())]
    return matrix


def _linear(system: Model, all_weights: Sequence[sp.Expr], part: Part, weights: Sequence[Fraction]) -> _Found:
    """Doubles give the root, and say which bounds bind. The values and the residuals are then found in fractions."""
    size = len(part.coefficients)
    rows = _rows(part.coefficients, part.equations)
    names = [*(f"(term {k})" for k in range(size)), LEFT]
    model = model_over(part, sp.Symbol(LEFT), [*map(sp.Symbol, names[:-1])], sp.S.Zero, names)
    columns = np.ascontiguousarray(_in_doubles(rows, size + 1).T)
    try:
        solved, curve, *_ = fit_by_blocks(layout_of(model, {}), [*columns], np.array(weights, float), 0)
        held = independent([*model.constraints, *binding(model, {}, solved)])
        solution = solve_in_fractions(rows, weights, [*map(nonzero_entries, held)], size)
    except FitError as error:
        if error.status not in ("too few rows", "dependent terms"):
            raise
        raise _underdetermined(system, all_weights) from None

    point = [*solution, Fraction(-1)]
    residuals = [-sum(number * point[k] for k, number in row.items()) for row in rows]
    s_r = Fraction(sum(weight * residual**2 for weight, residual in zip(weights, residuals, strict=True)))
    dof = solved.n - solved.root.shape[1]
    solved = solved._replace(
        coefficients=np.array(solution, float),
        s_r=float(s_r),
        deviation=math.sqrt(s_r / dof) if dof else math.nan,
        digits=solved.digits if part.bounds else _DIGITS_OF_A_DOUBLE,
    )
    errors = _unit_errors(curve, dict(zip(names, columns, strict=True)))
    return _Found(FittedPart(part, solved, Exact(solution, s_r)), np.array(residuals, float), errors)


def _underdetermined(model: Model, weights: Sequence[sp.Expr]) -> FitError:
    linear = [each for each, weight in zip(model.equations, weights, strict=True) if weight and not each.searched]
    design = _in_doubles(_rows(model.coefficients, linear), len(model.coefficients) + 1)[:, :-1]
    return undetermined(model, open_unknowns(model.coefficients, design, model.constraints))


def _searched(problem: SystemProblem, part: Part, weights: Sequence[Fraction]) -> _Found:
    free = len(part.names) - len(part.constraints)
    if (count := sum(map(bool, weights))) < free:
        cause = f"The equations cannot determine {listed(part.names)}: there are {free} to find from"
        raise FitError(f"{cause} {counted(count, 'observation')}. Add more.", status="too few rows")
    model, values = tabulated(part)
    places = Columns({}, lambda row: f"the equation {part.equations[row]}")
    fit = solve_rows(problem.for_part(model), Rows(places, [*values.values()], np.array(weights, float)))
    residuals = values[LEFT] - fit.curve.at(values)
    return _Found(FittedPart(part, fit.solved, searched=fit), residuals, _unit_errors(fit.curve, values))


def _unit_errors(curve: Curve, values: Values) -> Array:
    return lengths(curve.combined(curve.whitener, values, len(values[LEFT])).T)
