"""A fitted right side as plain data. It needs neither the rows nor the code that fitted them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, reduce
from typing import Any, Self

import numpy as np
import sympy as sp

from lsqsym.algebra.cells import Cells
from lsqsym.algebra.evaluate import Array, Values, evaluate
from lsqsym.algebra.horner import Monomial, nested, steps_of
from lsqsym.algebra.matrices import MOST_DENSE, matrix_of
from lsqsym.algebra.slopes import slope
from lsqsym.errors import LsqError
from lsqsym.model.trees import from_tree, to_tree


@dataclass(frozen=True)
class Terms:
    """Products of powers of some factors. Each factor is measured from an origin, so that no digits cancel."""

    factors: tuple[sp.Expr, ...]
    powers: tuple[Monomial, ...]
    origin: tuple[float, ...]

    @classmethod
    def plain(cls, terms: Sequence[sp.Expr]) -> Self:
        """Each term is a factor of its own, with no origin."""
        factors = tuple(term for term in terms if term != 1)
        powers = tuple(tuple(int(term == factor) for factor in factors) for term in terms)
        return cls(factors, powers, (0.0,) * len(factors))

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, ([*map(to_tree, self.factors)], self.powers, self.origin)

    def factors_at(self, values: Values) -> list[Array]:
        return [evaluate(factor, values) - start for factor, start in zip(self.factors, self.origin, strict=True)]

    def at(self, values: Values) -> list[Any]:
        factors = self.factors_at(values)
        known: dict[Monomial, Any] = {(0,) * len(factors): 1.0}
        for step in steps_of(self.powers):
            known[step.product] = known[step.lower] * factors[step.factor] if any(step.lower) else factors[step.factor]
        return [known[monomial] for monomial in self.powers]


def _restored(trees: list[Any], powers: tuple[Monomial, ...], origin: tuple[float, ...]) -> Terms:
    return Terms(tuple(map(from_tree, trees)), powers, origin)


@dataclass(frozen=True, eq=False)
class Curve:
    """level + offset + Σ multiplier·term, and the part of any `cells`.

    The rows of `whitener` combine `band_terms`, the curve's slope along each of the `parameters`, and then each
    cell's terms and slopes, into functions that are orthonormal on the data.
    """

    terms: Terms
    multipliers: Array
    level: float
    offset: sp.Expr
    parameters: Mapping[str, float]
    band_terms: Terms
    whitener: Any  # Sparse, for a category of many levels.
    cells: Cells | None = None

    def __post_init__(self) -> None:
        # BLAS rounds by the layout, and a saved fit must give the same last digit.
        if isinstance(self.whitener, np.ndarray):
            object.__setattr__(self, "whitener", np.ascontiguousarray(self.whitener))

    @np.errstate(all="ignore")
    def at(self, inputs: Values) -> Array:
        values = self.with_parameters(inputs)
        factors = self.terms.factors_at(values)
        parts: list[Any] = nested(self.terms.powers, [*self.multipliers], lambda k, inner: factors[k] * _sum(inner))
        parts += [evaluate(self.cells.formula, values)] if self.cells else []
        return np.asarray(_sum([*parts, self.level + evaluate(self.offset, values)]))

    @np.errstate(all="ignore")
    def combined(self, matrix: Any, inputs: Values, count: int) -> Any:
        """A matrix like `whitener`, times what that combines. It has a column for each of so many points."""
        values = self.with_parameters(inputs)
        shared = [*self.band_terms.at(values), *(self.derivative(inputs, name) for name in self.parameters)]
        if self.cells is None:
            directions = np.empty((len(shared), count))
            for row, each in zip(directions, shared, strict=True):
                row[:] = each
            return matrix @ directions
        own = [evaluate(term, values) for term in self.cells.terms]
        own += [self.derivative(inputs, name) for name in self.cells.parameters]
        points = np.arange(count)
        first = len(shared) + self.cells.cell_of(inputs) * len(own)
        parts: list[tuple[Any, Any, Any]] = [(k, points, each) for k, each in enumerate(shared)]
        parts += [(first + k, points, each) for k, each in enumerate(own)]
        return matrix @ matrix_of(parts, (matrix.shape[1], count), sparse=matrix.shape[1] * count > 1 << 20)

    def orthonormal(self, inputs: Values, count: int) -> Array:
        if not isinstance(self.whitener, np.ndarray):
            raise LsqError(f"This takes up to {MOST_DENSE:,} coefficients, since it needs every pair of them.")
        return np.asarray(self.combined(self.whitener, inputs, count))

    def moved(self, change: Array) -> "Curve":
        """With these multiples of the orthonormal functions added. It must have no searched parameter."""
        shared, own = np.split(change @ self.whitener, [len(self.multipliers)])
        cells = self.cells and replace(
            self.cells, multipliers=self.cells.multipliers + own.reshape(self.cells.multipliers.shape)
        )
        return replace(self, multipliers=self.multipliers + shared, cells=cells)

    def derivative(self, inputs: Values, by: str, order: int = 1) -> Array:
        return evaluate(derivative_of(self.formula, by, order), self.with_numbers(inputs))

    def with_parameters(self, inputs: Values) -> Values:
        """All that the terms and the offset need at these points."""
        return {**self._in_cells(inputs), **self.parameters}

    def with_numbers(self, inputs: Values) -> Values:
        """All that `formula` needs at these points."""
        return {**self._in_cells(inputs), **self._numbers}

    def _in_cells(self, inputs: Values) -> Values:
        return {**inputs, **self.cells.numbers_in(self.cells.cell_of(inputs))} if self.cells else inputs

    @property
    def multipliers_with_level(self) -> list[float]:
        """Only a curve with a constant term has a level, and that term can take it."""
        pairs = zip(self.multipliers.tolist(), self.terms.powers, strict=True)
        return [each if any(monomial) else each + self.level for each, monomial in pairs]

    @cached_property
    def formula(self) -> sp.Expr:
        """With names for its numbers, or SymPy would multiply the origins out and lose the digits that they save."""
        return _formula(self.terms.factors, self.terms.powers, self.offset + (self.cells.formula if self.cells else 0))

    @cached_property
    def _numbers(self) -> dict[str, float]:
        origins = {_number("origin", k).name: start for k, start in enumerate(self.terms.origin)}
        multipliers = {_number("multiplier", k).name: each for k, each in enumerate([self.level, *self.multipliers])}
        return {**origins, **multipliers, **self.parameters}


def _sum(parts: list[Any]) -> Any:
    return reduce(np.add, parts)


def _number(kind: str, place: int) -> sp.Symbol:
    return sp.Symbol(f"`{kind} {place}")  # No variable's name has a backtick.


@lru_cache(maxsize=64)
def _formula(factors: tuple[sp.Expr, ...], powers: tuple[Monomial, ...], offset: sp.Expr) -> sp.Expr:
    about = [factor - _number("origin", k) for k, factor in enumerate(factors)]
    terms = [sp.S.One, *(sp.Mul(*map(sp.Pow, about, monomial)) for monomial in powers)]
    return sp.Add(offset, *(_number("multiplier", k) * term for k, term in enumerate(terms)))


@lru_cache(maxsize=256)
def derivative_of(expression: sp.Expr, by: str, order: int = 1) -> sp.Expr:
    return slope(derivative_of(expression, by, order - 1), sp.Symbol(by)) if order else expression
