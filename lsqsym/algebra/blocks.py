"""A symmetric system in symbols, solved one block at a time. A block is unknowns that no entry ties to the others."""

from collections.abc import Callable
from typing import NamedTuple

import sympy as sp
from sympy.polys.matrices import DomainMatrix

from lsqsym.errors import LsqError

LARGEST_CLOSED_FORM = 6
_LARGEST_CANCELLED = 4  # The common factor of larger determinants can take minutes to find.


class Quotients(NamedTuple):
    """Each unknown of a block is its numerator over the denominator. The symbols in them stand for the `entries`."""

    numerators: list[sp.Expr]
    denominator: sp.Expr
    entries: dict[sp.Symbol, sp.Expr]


def blocks_of(system: sp.Matrix) -> list[list[int]]:
    """The places of each block's unknowns. The system's last column is its right side."""
    return sorted(map(sorted, system[:, :-1].connected_components()))


def factored(entry: sp.Expr) -> tuple[sp.Rational, sp.Expr]:
    """A number and what it multiplies. The number takes a sign only if every term of the entry has it."""
    if not entry.is_Add:
        number, rest = entry.as_coeff_Mul()
        return number, rest
    number, rest = entry.primitive()
    return (-number, -rest) if all(term.could_extract_minus_sign() for term in rest.args) else (number, rest)


def cramer(system: sp.Matrix) -> Quotients:
    """Each distinct entry stays whole, so the size of the answer does not depend on how long the entries are.

    With several right sides, the numerators come row by row.
    """
    stand_ins = {sp.S.One: sp.S.One}

    def named(entry: sp.Expr) -> sp.Expr:
        number, rest = factored(entry)
        if -rest in stand_ins:
            return -number * stand_ins[-rest]
        return number * stand_ins.setdefault(rest, sp.Dummy())

    rows = [[*map(named, row)] for row in system.tolist()]
    entries = {symbol: entry for entry, symbol in stand_ins.items() if entry != 1}
    ring = sp.QQ[tuple(entries)]
    matrix = DomainMatrix([[*map(ring.from_sympy, row)] for row in rows], system.shape, ring)
    adjugate, determinant = matrix[:, : system.rows].adj_det()
    parts = [determinant, *(adjugate * matrix[:, system.rows :]).to_list_flat()]
    if entries and system.rows <= _LARGEST_CANCELLED:
        common = determinant
        for part in parts[1:]:
            common = common.gcd(part)
        parts = [part.exquo(common) for part in parts]
    sign = -1 if parts[0].LC < 0 else 1
    denominator, *numerators = (ring.to_sympy(sign * part) for part in parts)
    return Quotients(numerators, denominator, entries)


def quotients_of(system: sp.Matrix) -> list[sp.Expr]:
    """By Cramer's rule, in the entries themselves."""
    numerators, denominator, entries = cramer(system)
    below = denominator.xreplace(entries)
    if below.is_number and below.equals(0):
        raise LsqError("These equations do not settle every unknown. Add an equation, or a constraint.")
    divisor, below = factored(below)
    tops = (factored(top.xreplace(entries)) for top in numerators)
    return [number / divisor * (above / below) for number, above in tops]


def is_rational(system: sp.Matrix) -> bool:
    """Whether all but its right side is fractions."""
    return all(entry.is_Rational for entry in system[:, :-1].values())


def _refuse(block: sp.Matrix) -> list[sp.Expr]:
    raise LsqError(
        f"A closed form is offered for up to {LARGEST_CLOSED_FORM} unknowns that depend on each other, and "
        f"these equations have {block.rows}. With numbers, `lsqsym derive` solves any size in fractions."
    )


def solution_of(system: sp.Matrix, solve_large: Callable[[sp.Matrix], list[sp.Expr]] = _refuse) -> list[sp.Expr]:
    """Each unknown as a formula of the entries. `solve_large` takes a block that is too large to multiply out."""
    if is_rational(system):
        return _eliminated(system)
    found: dict[int, sp.Expr] = {}
    for places in blocks_of(system):
        solve = quotients_of if len(places) <= LARGEST_CLOSED_FORM else solve_large
        found.update(zip(places, solve(system[places, [*places, -1]]), strict=True))
    return [found[place] for place in range(system.rows)]


def _eliminated(system: sp.Matrix) -> list[sp.Expr]:
    """Fractions can be eliminated at any size. Each symbol of the right side has a column of its own."""
    sides = [entry.as_coefficients_dict() for entry in system[:, -1]]
    symbols = [*dict.fromkeys(symbol for side in sides for symbol in side)]
    known = sp.Matrix([[side.get(symbol, 0) for symbol in symbols] for side in sides])
    reduced, _ = DomainMatrix.from_Matrix(system[:, :-1].row_join(known)).to_field().rref()
    rows = reduced[:, system.rows :].to_Matrix().tolist()
    return [sp.Add(*(number * symbol for number, symbol in zip(row, symbols, strict=True))) for row in rows]
