"""About which origins the span of equations that are fitted together stays the same."""

from collections.abc import Iterable
from functools import cached_property

import sympy as sp
from sympy.polys.matrices import DomainMatrix

from lsqsym.algebra.polynomials import powers_of
from lsqsym.model import Model
from lsqsym.model.systems import coefficients_in, terms_in

Product = frozenset[tuple[sp.Expr, int]]  # Each factor with its power.
Place = tuple[int, Product]  # A product in one equation.
Vector = dict[Place, sp.Rational]  # A term in all the equations at once.
ONE: Product = frozenset()


class Span:
    """The terms of one connected set as written: in each equation, a number times a product of factors."""

    def __init__(self, model: Model, equations: tuple[int, ...]) -> None:
        self.equations = equations
        self.coefficients = coefficients_in(model, equations)
        self.vectors: list[Vector] = [{} for _ in self.coefficients]
        self.factors: list[sp.Expr] = []
        for e in equations:
            for vector, term in zip(self.vectors, terms_in(model.equations[e], self.coefficients), strict=True):
                if term != 0:
                    number, powers = powers_of(term)
                    vector[e, frozenset(powers.items())] = number
                    self.factors += [factor for factor in powers if factor not in self.factors]

    @cached_property
    def shiftable(self) -> set[sp.Expr]:
        """By Taylor's series, any origin of a factor will do if the span holds each term's derivative by it."""
        return {factor for factor in self.factors if self._holds(_derivative(each, factor) for each in self.vectors)}

    def has_own_constant(self, equation: int) -> bool:
        """Whether a coefficient can take up the origin of this equation's response, and change nothing else."""
        return any([*vector] == [(equation, ONE)] for vector in self.vectors)

    def _holds(self, others: Iterable[Vector]) -> bool:
        vectors = [*self.vectors, *others]
        places = {place: k for k, place in enumerate(dict.fromkeys(place for each in vectors for place in each))}
        rows = {
            j: {places[place]: sp.QQ(n.p, n.q) for place, n in each.items()} for j, each in enumerate(vectors) if each
        }
        return bool(DomainMatrix(rows, (len(vectors), len(places)), sp.QQ).rank() == len(self.vectors))


def _derivative(vector: Vector, factor: sp.Expr) -> Vector:
    derivative = {}
    for (equation, product), number in vector.items():
        powers = dict(product)
        if times := powers.pop(factor, 0):
            if times > 1:
                powers[factor] = times - 1
            derivative[equation, frozenset(powers.items())] = number * times
    return derivative
