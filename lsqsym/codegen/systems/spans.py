"""About which origins the span of equations that are fitted together stays the same."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import sympy as sp
from sympy.polys.matrices import DomainMatrix

from lsqsym.algebra.polynomials import expand, powers_of
from lsqsym.errors import LsqError
from lsqsym.model import Model

Product = frozenset[tuple[sp.Expr, int]]  # Each factor with its power.
Place = tuple[int, Product]  # A product in one equation.
Vector = dict[Place, sp.Rational]  # A term in all the equations at once.
ONE: Product = frozenset()


def coefficients_in(model: Model, equations: Iterable[int]) -> tuple[str, ...]:
    """In the model's order."""
    used = {name for e in equations for name in model.equations[e].coefficients}
    return tuple(name for name in model.coefficients if name in used)


def terms_in(equation: Model, coefficients: Sequence[str]) -> list[sp.Expr]:
    """What each coefficient multiplies in one equation, which is zero for those that it lacks."""
    own = dict(zip(equation.coefficients, equation.terms, strict=True))
    return [own.get(name, sp.S.Zero) for name in coefficients]


def marked_terms(model: Model, equations: Sequence[int], marks: Sequence[sp.Symbol]) -> list[sp.Expr]:
    """Each coefficient's term in stacked rows, where an equation's mark is 1 in its own rows and 0 in the others."""
    names = coefficients_in(model, equations)
    table = sp.Matrix([terms_in(model.equations[e], names) for e in equations])
    return list(sp.Matrix([marks]) * table)


class Span:
    """The terms of one connected set as written: in each equation, a number times a product of factors."""

    def __init__(self, model: Model, equations: tuple[int, ...]) -> None:
        self.equations = equations
        self.coefficients = coefficients_in(model, equations)
        _refuse_identities(model, equations)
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


def _refuse_identities(model: Model, equations: Sequence[int]) -> None:
    expansion = expand(marked_terms(model, equations, [sp.Dummy() for _ in equations]))
    if expansion is None:
        return
    relations = expansion[1].transpose().nullspace().to_Matrix()
    if relations.rows:
        pairs = zip(coefficients_in(model, equations), relations.row(0), strict=True)
        names = ", ".join(name for name, number in pairs if number)
        raise LsqError(
            f"The terms of {names} are dependent in all the equations together, so no data can determine them. "
            "Remove one of those terms, or name the roles with --coefficients."
        )
