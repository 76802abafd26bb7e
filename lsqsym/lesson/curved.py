"""What the two lessons on a curved model share: its statement and its values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from lsqsym.algebra import numeric
from lsqsym.errors import LsqError
from lsqsym.lesson import calculus, numbers
from lsqsym.lesson.document import Block, equations, prose
from lsqsym.lesson.maths import Math, added, equal, joined
from lsqsym.lesson.problem import S_R, Problem

Array = NDArray[np.float64]
Values = Mapping[sp.Symbol, float]


@dataclass(frozen=True)
class Curved:
    """A curved model on some rows. `best` is the minimum that a search has found."""

    p: Problem
    columns: Mapping[str, Sequence[Fraction]]
    weights: Sequence[Fraction] | None
    best: Values
    remarks: Sequence[Block] = ()

    @cached_property
    def rows(self) -> dict[sp.Symbol, Array]:
        return {sp.Symbol(name): np.array(self.columns[name], float) for name in self.p.model.variables}

    @cached_property
    def scale(self) -> Array:
        """The square roots of the weights."""
        return np.array(self.weights or np.ones_like(next(iter(self.rows.values()))), np.float64) ** 0.5

    def at(self, expression: sp.Expr, values: Values, rows: Mapping[sp.Symbol, Array] | None = None) -> Array:
        given, first = {**(rows or self.rows), **values}, next(iter((rows or self.rows).values()))
        return np.broadcast_to(numeric(expression, [*given])(*given.values()), len(first))

    def s_r(self, residual: sp.Expr, values: Values) -> float:
        with np.errstate(all="ignore"):
            return float(np.sum((self.scale * self.at(residual, values)) ** 2))


def unknowns(p: Problem) -> list[sp.Symbol]:
    return [*map(sp.Symbol, sorted([*p.model.coefficients, *p.model.searched]))]


def statement(p: Problem) -> Iterator[Block]:
    yield from calculus.roles(p)
    yield equations(p.statement())
    names = joined(",", (p.write(sp.Symbol(name)) for name in p.model.searched))
    yield prose(
        "The model is not linear in {names}. The best values still make this as small as it can be:", names=names
    )
    yield equations(equal(S_R, p.s_r()))
    if p.weight != 1:
        yield prose("Here {w} is the weight of point {i}.", w=p.write(p.weight, p.i), i=p.i)


def fitted(data: Curved, values: Values, at: Mapping[str, Fraction]) -> Iterator[Block]:
    p = data.p
    decimals = {symbol: sp.Dummy() for symbol in values}
    signed = {symbol: decimals[symbol] * (-1 if value < 0 else 1) for symbol, value in values.items()}
    writer = p.write.naming({decimals[symbol]: numbers.decimal(abs(value)) for symbol, value in values.items()})
    terms = [*(name * term for name, term in zip(p.coefficients, p.terms, strict=True)), p.offset]
    yield prose("With these values, the model is:")
    right = added(each for term in terms for each in writer.terms(term.xreplace(signed)))
    yield equations(joined("≈", (p.write(p.left), right)))
    if at:
        point = {sp.Symbol(name): np.array([float(value)]) for name, value in at.items()}
        if not np.isfinite(value := data.at(p.model.right, values, point)[0]):
            raise LsqError("The fitted model has no value at the point that --at gives.")
        where = joined(",", (equal(p.write(x), numbers.shown(at[x.name])[0]) for x in point))
        yield prose("At {where}, {value}.", where=where, value=joined("≈", (p.write(p.left), numbers.decimal(value))))


def cell(value: float) -> str | Math:
    return numbers.decimal(value) if np.isfinite(value) else "undefined"
