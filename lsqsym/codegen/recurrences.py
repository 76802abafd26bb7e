"""Finds Chebyshev's and Legendre's polynomials among the factors, and their recurrences.

Written in powers, the one of degree 20 cancels seven digits. From the two before it, it cancels none.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import sympy as sp

from lsqsym.algebra.polynomials import atoms_of
from lsqsym.codegen import rounding
from lsqsym.codegen.plan import Factor

_X = sp.Symbol("x")


class _Member(NamedTuple):
    factor: Factor
    atom: sp.Expr
    polynomial: sp.Poly


class Recurrence(NamedTuple):
    """own = line · last − gamma · before."""

    own: _Member
    line: sp.Poly
    last: Factor
    gamma: sp.Rational
    before: Factor

    def value(self, atoms: Mapping[sp.Expr, sp.Symbol]) -> sp.Expr:
        return self.line.as_expr(atoms[self.own.atom]) * self.last.symbol - self.gamma * self.before.symbol

    @property
    def error(self) -> sp.Expr:
        """In one row, in units of one rounding.

        Between -1 and 1 these polynomials are at most 1, and their slopes at most the square of the degree. The
        line's constant is what cancels in their argument.
        """
        constant = self.line.coeff_monomial(1)
        growth = self.own.polynomial.degree() ** 2 * (2 + abs(constant))
        return growth + growth * rounding.size(self.own.factor.expression)


def recurrences_in(factors: Sequence[Factor]) -> dict[Factor, Recurrence]:
    found = {}
    members: dict[tuple[sp.Expr, int], _Member] = {}
    for factor in factors:
        atom, *others = atoms_of(factor.expression) or [None]
        if atom is None or others or not factor.expression.xreplace({atom: _X}).is_polynomial(_X):
            continue
        own = _Member(factor, atom, sp.Poly(factor.expression.xreplace({atom: _X}), _X))
        degree = own.polynomial.degree()
        last, before = members.get((atom, degree - 1)), members.get((atom, degree - 2))
        if last and before and (recurrence := _recurrence(own, last, before)):
            found[factor] = recurrence
        members[atom, degree] = own
    return found


def _recurrence(own: _Member, last: _Member, before: _Member) -> Recurrence | None:
    degree = own.polynomial.degree()
    line, remainder = sp.div(own.polynomial, last.polynomial)
    for gamma in sp.S.One, sp.Rational(degree - 1, degree):  # Chebyshev's, and Legendre's.
        if (remainder + gamma * before.polynomial).is_zero:
            return Recurrence(own, line, last.factor, gamma, before.factor)
    return None
