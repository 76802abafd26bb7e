"""A fitted right side as plain data. It needs neither the rows nor the code that fitted them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from lsqsym.algebra.evaluate import evaluate
from lsqsym.algebra.horner import Monomial, nested, steps_of
from lsqsym.algebra.slopes import slope
from lsqsym.model.trees import from_tree, to_tree

Array = NDArray[np.float64]
Values = Mapping[str, Any]  # Arrays or numbers that broadcast together, by name.


@dataclass(frozen=True)
class Terms:
    """Products of powers of some factors. Each factor is measured from an origin, so that no digits cancel."""

    factors: tuple[sp.Expr, ...]
    powers: tuple[Monomial, ...]
    origin: tuple[float, ...]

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
    """level + offset + Σ multiplier·term.

    The rows of `whitener` combine `band_terms`, and then the curve's slope along each searched parameter, into
    functions that are orthonormal on the data.
    """

    terms: Terms
    multipliers: Array
    level: float
    offset: sp.Expr
    parameters: Mapping[str, float]
    band_terms: Terms
    whitener: Array

    @np.errstate(all="ignore")
    def at(self, inputs: Values) -> Array:
        values = {**inputs, **self.parameters}
        factors = self.terms.factors_at(values)
        parts: list[Any] = nested(self.terms.powers, [*self.multipliers], lambda k, inner: factors[k] * _sum(inner))
        return np.asarray(_sum([*parts, self.level + evaluate(self.offset, values)]))

    @np.errstate(all="ignore")
    def directions(self, inputs: Values, count: int) -> Array:
        """What `whitener` combines, with a column for each of so many points."""
        slopes = [self.derivative(inputs, name) for name in self.parameters]
        directions = np.empty((self.whitener.shape[1], count))
        for row, values in zip(directions, [*self.band_terms.at({**inputs, **self.parameters}), *slopes], strict=True):
            row[:] = values
        return directions

    def derivative(self, inputs: Values, by: str, order: int = 1) -> Array:
        return evaluate(derivative_of(self.formula, by, order), {**inputs, **self.numbers})

    @property
    def multipliers_with_level(self) -> list[float]:
        """Only a curve with a constant term has a level, and that term can take it."""
        pairs = zip(self.multipliers.tolist(), self.terms.powers, strict=True)
        return [each if any(monomial) else each + self.level for each, monomial in pairs]

    @cached_property
    def formula(self) -> sp.Expr:
        """With names for its `numbers`, or SymPy would multiply the origins out and lose the digits that they save."""
        return _formula(self.terms.factors, self.terms.powers, self.offset)

    @cached_property
    def numbers(self) -> dict[str, float]:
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
