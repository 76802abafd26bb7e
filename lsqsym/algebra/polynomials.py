"""Terms as polynomials in atoms: the variables, and each call such as log(R) that is not a polynomial."""

from collections.abc import Sequence
from math import prod

import sympy as sp
from sympy.polys.matrices import DomainMatrix

_MOST_MONOMIALS = 2_000


def powers_of(term: sp.Expr) -> tuple[sp.Rational, dict[sp.Expr, int]]:
    """term = number · Π factor^exponent, where each factor is an atom or a sum."""
    number, rest = term.as_coeff_Mul()
    powers = {}
    for part in sp.Mul.make_args(rest):
        if part.is_Pow and part.exp.is_Integer:
            powers[part.base if part.exp > 0 else 1 / part.base] = abs(int(part.exp))
        elif part != 1:
            powers[part] = 1
    return number, powers


def atoms_of(term: sp.Expr) -> list[sp.Expr]:
    atoms = []
    for factor in powers_of(term)[1]:
        atoms += [atom for part in factor.args for atom in atoms_of(part)] if factor.is_Add else [factor]
    return list(dict.fromkeys(atoms))


def holds_call(term: sp.Expr) -> bool:
    """Whether it is more than a polynomial in the variables, so that even wide arithmetic rounds it."""
    return not all(atom.is_Symbol for atom in atoms_of(term))


class _TooLargeError(Exception):
    pass


def expand(terms: Sequence[sp.Expr]) -> tuple[list[dict[sp.Expr, int]], DomainMatrix] | None:
    """The distinct monomials, and the matrix that gives the terms from them. None if there are thousands."""
    atoms = list(dict.fromkeys(atom for term in terms for atom in atoms_of(term)))
    ring, *generators = sp.ring([sp.Dummy() for _ in atoms], sp.QQ)
    generator = dict(zip(atoms, generators, strict=True))

    def polynomial(term: sp.Expr) -> sp.polys.rings.PolyElement:
        number, powers = powers_of(term)
        product = ring(number)
        for factor, exponent in powers.items():
            if not factor.is_Add:
                product *= generator[factor] ** exponent
                continue
            inner = sum(map(polynomial, factor.args), ring.zero)
            for _ in range(exponent):
                if prod(map(len, (product, inner))) > _MOST_MONOMIALS:
                    raise _TooLargeError
                product *= inner
        return product

    try:
        expanded = [polynomial(term) for term in terms]
    except _TooLargeError:
        return None
    monomials = dict.fromkeys(monomial for each in expanded for monomial in sorted(each, key=sum))
    place = {monomial: k for k, monomial in enumerate(monomials)}
    entries = {
        j: {place[monomial]: number for monomial, number in each.items()} for j, each in enumerate(expanded) if each
    }
    powers = [{atom: times for atom, times in zip(atoms, monomial, strict=True) if times} for monomial in monomials]
    return powers, DomainMatrix(entries, (len(terms), len(place)), sp.QQ)
