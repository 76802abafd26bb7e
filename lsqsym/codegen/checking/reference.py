"""A fit in very high precision, from the model's own terms. It shares nothing with the plan or the templates."""

import decimal
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from operator import eq, ge, gt, le, lt, ne
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from numpy.typing import NDArray

from lsqsym.errors import LsqError
from lsqsym.model import Model
from lsqsym.model.constraints import Constraint
from lsqsym.model.expansion import ordinary
from lsqsym.model.special import precise_voigt

DIGITS = 150
# A coefficient that adds less than this share of the response is measured against that share, and not itself.
NEGLIGIBLE_SHARE = 1e-3
_TINY = 1e-300  # The scale where the response is all zeros.

# More than these would take longer than a user should wait.
_MOST_ROWS = 20_000
_MOST_PRODUCTS = 10_000_000

_HEAVY = 10**50  # A constraint is one more row of data, so heavy that it holds to 50 digits.
_RESOLUTION = 10**90  # A bound falls short by more than one part in this. The heavy rows cost the other digits.
_BOLD_STEPS = 10  # Changing every wrong bound at once can cycle, so it is given only so many tries.
_STEPS_PER_BOUND = 20  # Far more than are ever needed, unless the bounds contradict each other.

_CONTEXT = decimal.Context(DIGITS, traps=[])
_RELATIONS = {"<": lt, "<=": le, ">": gt, ">=": ge, "==": eq, "!=": ne}
_OPERATIONS: dict[str, Any] = {
    "Add": lambda *parts: mpmath.fsum(parts),
    "Mul": lambda *parts: mpmath.fprod(parts),
    "Pow": lambda base, exponent: mpmath.inf if base == 0 and exponent < 0 else base**exponent,
    "Max": lambda *parts: mpmath.nan if any(map(mpmath.isnan, parts)) else max(parts),
    "Min": lambda *parts: mpmath.nan if any(map(mpmath.isnan, parts)) else min(parts),
    "And": lambda *parts: all(parts),
    "Or": lambda *parts: any(parts),
    "Piecewise": lambda *pairs: next((branch for branch, holds in pairs if holds), mpmath.nan),
    "ExprCondPair": lambda *pair: pair,
    "Abs": abs,
    "Heaviside": lambda value, at_zero: at_zero if value == 0 else (1 + mpmath.sign(value)) / 2,
    "log2": lambda value: mpmath.log(value, 2),
    "voigt": precise_voigt,
}


@dataclass(frozen=True)
class Reference:
    coefficients: NDArray[np.float64]
    remainders: NDArray[np.float64]  # What rounding has left out of the coefficients.
    unit_errors: NDArray[np.float64]  # The standard errors for residuals of unit variance.
    residual: float
    response: float  # The norms of the response and of the terms.
    terms: NDArray[np.float64]
    fitted: NDArray[np.float64]
    design: NDArray[np.float64]  # The terms and the response, rounded.
    fixed: int  # How many coefficients the constraints and the bounds that bind take away.
    binding: tuple[Constraint, ...]
    inverse: NDArray[Any]  # The covariance for residuals of unit variance, in Decimals.

    def unit_variances(self, columns: NDArray[Any]) -> NDArray[np.float64]:
        """Of the fitted values at some rows of `precise_columns`."""
        terms = columns[:, :-2]
        with decimal.localcontext(_CONTEXT):
            return np.asarray((terms.dot(self.inverse) * terms).sum(axis=1), float)

    def as_equalities(self, model: Model) -> Model:
        return model.replace(constraints=(*model.constraints, *self.binding), bounds=())

    @property
    def scale(self) -> NDArray[np.float64]:
        """What the accuracy promise measures each coefficient's error against."""
        return np.maximum(np.abs(self.coefficients), NEGLIGIBLE_SHARE * self.response / self.terms + _TINY)


class Solver:
    """A model's reference fits. Samples share rows, so each set of rows is evaluated and solved only once."""

    def __init__(self, model: Model, ridge: float = 0) -> None:
        self.model = model
        self.ridge = ridge
        self._columns: dict[Hashable, NDArray[Any]] = {}
        self._fits: dict[Hashable, Reference] = {}

    def _evaluated(self, rows: Mapping[str, NDArray[np.float64]]) -> Hashable:
        """The key of these rows' columns."""
        rows_key = tuple((name, np.asarray(column, float).tobytes()) for name, column in rows.items())
        if rows_key not in self._columns:
            self._columns[rows_key] = precise_columns(self.model, rows)
        return rows_key

    def residuals(self, rows: Mapping[str, NDArray[np.float64]], fit: Reference) -> NDArray[np.float64]:
        """Each is rounded only once, however close the fit."""
        columns = self._columns[self._evaluated(rows)]
        with decimal.localcontext(_CONTEXT):
            parts = np.array([[*map(decimal.Decimal, each)] for each in (fit.coefficients, fit.remainders)])
            return np.asarray(columns[:, -2] - columns[:, :-2].dot(parts.sum(axis=0)), float)

    def fit(self, rows: Mapping[str, NDArray[np.float64]], weights: NDArray[np.float64] | None = None) -> Reference:
        rows_key = self._evaluated(rows)
        key = rows_key, None if weights is None else weights.tobytes()
        if key not in self._fits:
            self._fits[key] = reference_fit(self.model, self._columns[rows_key], weights, self.ridge)
        return self._fits[key]


def most_rows(model: Model) -> int:
    """How many rows a reference fit can take."""
    return min(_MOST_ROWS, _MOST_PRODUCTS // len(model.terms) ** 2)


def precise_columns(model: Model, rows: Mapping[str, NDArray[np.float64]]) -> NDArray[Any]:
    """The terms, the response and the offset as Decimals, a row for each row of data."""
    given = np.broadcast_arrays(*rows.values())
    known = {sp.Symbol(name): [*map(mpmath.mpf, column.tolist())] for name, column in zip(rows, given, strict=True)}

    def values(node: sp.Basic) -> list[Any]:
        if node in known:
            return known[node]
        if node.is_Atom:
            known[node] = [True if node is sp.true else _real(node.evalf(DIGITS))] * len(given[0])
        else:
            name = type(node).__name__
            operation = (
                _RELATIONS[node.rel_op] if node.is_Relational else _OPERATIONS.get(name) or getattr(mpmath, name)
            )
            found = map(operation, *map(values, node.args))
            # As in floating point, a value outside the domain is NaN, and counts only if its branch is chosen.
            known[node] = [mpmath.nan if isinstance(value, mpmath.mpc) else value for value in found]
        return known[node]

    with mpmath.workdps(DIGITS):
        columns = map(values, [*ordinary(model).terms, model.response, model.offset])
        return np.array([[*map(_decimal, column)] for column in columns], object).T


def _decimal(value: Any) -> decimal.Decimal:
    if not mpmath.isfinite(value):
        return decimal.Decimal(float(value))
    negative, whole, exponent, _ = mpmath.mpf(value)._mpf_
    return _CONTEXT.multiply(-int(whole) if negative else int(whole), _CONTEXT.power(2, exponent))


def _real(number: sp.Expr) -> Any:
    return mpmath.mpf(number) if number.is_real else mpmath.nan


def reference_fit(model: Model, columns: NDArray[Any], weights: NDArray[np.float64] | None, ridge: float) -> Reference:
    with decimal.localcontext(_CONTEXT):
        data = columns[:, :-1]
        size = len(model.terms)
        weighted = data.T if weights is None else data.T * [*map(decimal.Decimal, weights.tolist())]
        gram = np.zeros((size + 1, size + 1), object)
        for k, row in enumerate(weighted):
            gram[k, k:] = gram[k:, k] = row.dot(data[:, k:])
        system = gram + np.diag([*model.penalised, False]).astype(object) * decimal.Decimal(ridge)
        heavy = gram.trace() * _HEAVY
        system += sum(np.outer(row, row) * heavy for row in map(_unit_row, model.constraints))
        work, held = _within_bounds(system, [*map(_unit_row, model.bounds)], heavy)
        binding = tuple(model.bounds[k] for k in sorted(held))
        fixing = np.array([_unit_row(row)[:-1] for row in (*model.constraints, *binding)], float)
        solution = work[:, size]
        norms = _roots(gram.diagonal())
        misfit = np.append(-solution, 1)
        return Reference(
            coefficients=solution.astype(float),
            remainders=(solution - [*map(decimal.Decimal, solution.astype(float))]).astype(float),
            unit_errors=_roots(-work.diagonal()),
            residual=_roots([misfit.dot(gram).dot(misfit)])[0],
            response=norms[-1],
            terms=norms[:-1],
            fitted=(data[:, :size].dot(solution) + columns[:, -1]).astype(float),
            design=data.astype(float),
            fixed=int(np.linalg.matrix_rank(fixing)) if binding else len(model.constraints),
            binding=binding,
            inverse=-(np.triu(work[:, :size]) + np.triu(work[:, :size], 1).T),
        )


def _unit_row(constraint: Constraint) -> NDArray[Any]:
    row = np.array([decimal.Decimal(number.p) / number.q for number in constraint])
    return np.asarray(row / (row[:-1].dot(row[:-1]).sqrt() or 1))


def _within_bounds(system: NDArray[Any], bounds: list[NDArray[Any]], heavy: Any) -> tuple[NDArray[Any], set[int]]:
    """The eliminated system, and the bounds that it holds as constraints, once the KKT conditions are met.

    A held bound gives way by its multiplier over its weight. So the conditions are that the held bounds, and no others,
    fall short. Changing only the first that is wrong always ends (Murty), but changing all is usually quicker.
    """
    held = set[int]()
    for step in range(_STEPS_PER_BOUND * (len(bounds) + 1)):
        work = _eliminated(system + sum(np.outer(bounds[k], bounds[k]) * heavy for k in held))
        point = np.append(work[:, len(work)], -1)
        short = {k for k, row in enumerate(bounds) if row.dot(point) * _RESOLUTION < -abs(row).dot(abs(point))}
        if short == held:
            return work, held
        held = short if step < _BOLD_STEPS else held ^ {min(short ^ held)}
    raise LsqError("The check's own solve found no bounds that meet the KKT conditions. Use --check-on DATA.")


def _eliminated(system: NDArray[Any]) -> NDArray[Any]:
    """[-A⁻¹ | A⁻¹b] from [A | b], by Goodnight's sweep, which keeps the matrix symmetric and so halves the work."""
    work = system.copy()
    for k in range(len(work) - 1):
        pivot = np.append(work[:k, k], work[k, k:])
        multiples = pivot / pivot[k]
        for row in range(len(work) - 1):
            work[row, row:] -= multiples[row] * pivot[row:]
        work[:k, k], work[k, k:] = multiples[:k], multiples[k:]
        work[k, k] = -1 / pivot[k]
    return np.asarray(work[:-1])


def _roots(values: Any) -> NDArray[np.float64]:
    return np.array([abs(value).sqrt() for value in values], float)
