"""From the columns about an origin to the model's own terms, as expressions."""

from collections.abc import Sequence
from typing import NamedTuple

import sympy as sp

from lsqsym.algebra.horner import Monomial, steps_of
from lsqsym.algebra.names import label
from lsqsym.codegen.plan import Plan
from lsqsym.codegen.statements import Statement
from lsqsym.naming import Names


class Shift(NamedTuple):
    powers: list[Statement]  # The products of origins that the matrix holds.
    matrix: sp.SparseMatrix  # Row k is column k about zero, as a combination of the columns about the origin.


def shift_of(plan: Plan, origin: Sequence[sp.Symbol], names: Names) -> Shift:
    def monomial_of(entry: sp.Expr) -> Monomial:
        powers = entry.as_powers_dict()
        return tuple(int(powers.get(plan.origin[k], 0)) for k in range(len(origin)))

    monomials = {place: monomial_of(entry) for place, entry in plan.shift.items()}
    named: dict[Monomial, sp.Symbol] = {}
    powers = []
    for product, lower, k in steps_of(tuple(dict.fromkeys(monomials.values()))):
        named[product] = origin[k]
        if any(lower):
            named[product] = sp.Symbol(names.new(label(sp.Mul(*map(sp.Pow, origin, product)))))
            powers.append(Statement(named[product], sp.Mul(named[lower], origin[k], evaluate=False)))
    below = {place: entry.as_coeff_Mul()[0] * named[monomials[place]] for place, entry in plan.shift.items()}
    width = plan.size + 1
    return Shift(powers, sp.SparseMatrix(width, width, below | {(k, k): 1 for k in range(width)}))


def unshifted(plan: Plan, shift: Shift, multipliers: Sequence[sp.Symbol]) -> list[sp.Expr]:
    """The model's coefficients. To multiply out x - x0 is to shift by -x0, so the odd powers change their sign."""
    degrees = [*map(sum, plan.monomials)]
    of_columns = [*multipliers, -1]  # The response is on the other side.
    parts: list[list[sp.Expr]] = [[] for _ in of_columns]
    for (row, column), entry in shift.matrix.todok().items():
        parts[column].append((-1) ** (degrees[row] - degrees[column]) * entry * of_columns[row])
    about_zero = [sp.Add(*each) for each in parts]
    if not plan.from_terms:
        return about_zero[:-1]
    width = plan.size + 1
    return list(sp.SparseMatrix(width, width, plan.from_terms).T * sp.SparseMatrix(about_zero))[:-1]


def term_norms(plan: Plan, shift: Shift, norms: Sequence[sp.Symbol]) -> list[sp.Expr]:
    """By the triangle inequality, the most that each term and the response can measure."""
    about_zero = shift.matrix * sp.SparseMatrix(norms)
    if not plan.to_terms:
        return list(about_zero)
    width = plan.size + 1
    return list(sp.SparseMatrix(width, width, plan.to_terms).applyfunc(abs) * about_zero)
