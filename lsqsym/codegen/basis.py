"""Chooses the working basis: monomials in a few factors that span the same functions as the model's terms."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp
from sympy.polys.matrices import DomainMatrix

from lsqsym.algebra.horner import Monomial, lowered
from lsqsym.algebra.polynomials import expand, powers_of

Entries = dict[tuple[int, int], sp.Expr]


@dataclass(frozen=True)
class WorkingBasis:
    """terms = to_terms · monomials, and monomials = from_terms · terms. A factor is an atom or a sum."""

    factors: tuple[sp.Expr, ...]
    monomials: tuple[Monomial, ...]
    to_terms: Entries
    from_terms: Entries

    def can_shift(self, factor: int) -> bool:
        """Whether the span is the same about any origin of this factor. It is for {1, x, x²}, but not for {1, x²}."""
        present = set(self.monomials)
        return all(lowered(monomial, factor) in present for monomial in present if monomial[factor])


def written_basis(terms: Sequence[sp.Expr]) -> WorkingBasis:
    """Each term is a multiple of one monomial."""
    if not terms:
        return WorkingBasis((), (), {}, {})
    numbers, powers = zip(*map(powers_of, terms), strict=True)
    return _basis(powers, DomainMatrix.diag([sp.QQ(number.p, number.q) for number in numbers], sp.QQ))


def working_basis(terms: Sequence[sp.Expr]) -> WorkingBasis:
    """The terms as written, or multiplied out if that needs fewer factors, as for Chebyshev polynomials."""
    written = written_basis(terms)
    expansion = expand(terms) if any(factor.is_Add for factor in written.factors) else None
    if expansion is None or not expansion[1].is_square:
        return written
    return min(
        written,
        _basis(*expansion),
        key=lambda basis: (len(basis.factors), sum(factor.is_Add for factor in basis.factors) > 1),
    )


def _basis(powers: Sequence[dict[sp.Expr, int]], to_terms: DomainMatrix) -> WorkingBasis:
    factors = tuple(dict.fromkeys(factor for monomial in powers for factor in monomial))
    monomials = tuple(tuple(monomial.get(factor, 0) for factor in factors) for monomial in powers)
    return WorkingBasis(factors, monomials, _entries(to_terms), _entries(to_terms.to_sparse().inv()))


def _entries(matrix: DomainMatrix) -> Entries:
    return {place: sp.QQ.to_sympy(number) for place, number in sorted(matrix.to_dok().items())}
