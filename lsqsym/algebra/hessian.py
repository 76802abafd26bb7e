"""The second derivatives of S_r in a short form, and the determinants that show it to have a minimum."""

from collections.abc import Sequence
from typing import NamedTuple

import sympy as sp

from lsqsym.algebra.short_form import ShortForm


class Hessian(NamedTuple):
    """Half of it, by the `unknowns` in their order, and the determinants of its top left corners."""

    unknowns: Sequence[sp.Symbol]
    matrix: sp.Matrix
    minors: Sequence[sp.Expr]


def hessian_of(form: ShortForm) -> Hessian:
    """The constants come first. Eliminating them changes no determinant, and leaves the sums about the means."""
    constants = [a for each in form.constants.values() for a in each.coefficients]
    unknowns = [*constants, *form.slopes]
    of_constants = sp.diag(
        *(
            each.design.T * sp.diag(*(form.total_weight(place, level) for level in each.levels)) * each.design
            for place, each in form.constants.items()
        )
    )
    matrix = sp.zeros(len(unknowns))
    for place, equation in enumerate(form.equations):
        for a, term in equation.terms.items():
            for b, other in equation.terms.items():
                matrix[unknowns.index(a), unknowns.index(b)] += form.plain_product(place, term, other)
    minors = leading_minors(of_constants)
    eliminated = minors[-1] if minors else sp.S.One
    return Hessian(unknowns, matrix, [*minors, *(eliminated * each for each in leading_minors(form.system[:, :-1]))])


def leading_minors(matrix: sp.Matrix) -> list[sp.Expr]:
    return [sp.expand_mul(matrix[:k, :k].det(method="berkowitz")) for k in range(1, matrix.rows + 1)]
