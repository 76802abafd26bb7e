"""The solution and the inverse of a symmetric system in symbols, as formulas that are quick to write at any size."""

from collections.abc import Callable
from itertools import combinations_with_replacement

import sympy as sp

from lsqsym.algebra.blocks import LARGEST_CLOSED_FORM, blocks_of, cramer, is_rational, solution_of
from lsqsym.errors import LsqError

LARGEST_DETERMINANT = 20  # The inverse holds about size⁴/2 entries, and SymPy visits each at every step.


def solution_formulas(system: sp.Matrix) -> list[sp.Expr]:
    """The system's last column is its right side."""
    if is_rational(system):
        return solution_of(system)
    found: dict[int, sp.Expr] = {}
    for places in blocks_of(system):
        block = system[places, [*places, -1]]
        solve = _quotients if _is_small(block) else _solution_in_determinants
        found.update(zip(places, solve(block), strict=True))
    return [found[place] for place in range(system.rows)]


def inverse_formulas(matrix: sp.Matrix) -> sp.Matrix:
    if all(entry.is_Rational for entry in matrix.values()):
        return matrix.to_DM().to_field().inv().to_Matrix()
    inverse = sp.zeros(matrix.rows)
    for places in matrix.connected_components():
        block = matrix[places, places]
        entry_at = _inverse_in_quotients(block) if _is_small(block) else _inverse_in_determinants(block)
        for (j, row), (k, column) in combinations_with_replacement(enumerate(places), 2):
            inverse[row, column] = inverse[column, row] = entry_at(j, k)
    return inverse


def _is_small(block: sp.Matrix) -> bool:
    """Whether its determinants can be multiplied out."""
    if block.rows > LARGEST_DETERMINANT:
        raise LsqError(
            f"Formulas are offered for up to {LARGEST_DETERMINANT} unknowns that depend on each other, and this model "
            f"has {block.rows}. Use the derivation's equations, or lsqsym.fit with exact=True, which takes any size."
        )
    return bool(block.rows <= LARGEST_CLOSED_FORM)


def _quotients(system: sp.Matrix) -> list[sp.Expr]:
    """Numbers and symbols that all the terms share stand outside, where they cancel."""
    numerators, denominator, entries = cramer(system)
    below = _with_common_factor_out(denominator.xreplace(entries))
    if below == 0:
        raise LsqError("These equations do not settle every unknown. Add an equation, or a constraint.")
    above = {top: _with_common_factor_out(top.xreplace(entries)) for top in {*numerators}}
    return [above[top] / below for top in numerators]


def _with_common_factor_out(polynomial: sp.Expr) -> sp.Expr:
    terms = [term.as_powers_dict() for term in sp.Add.make_args(polynomial)]
    common = sp.S.One
    for base in terms[0]:
        powers = [sp.S(term.get(base, 0)) for term in terms]
        if not base.is_Rational and all(power.is_Rational and power for power in powers):
            common *= base ** min(powers)
    number, rest = sp.Add(*(term / common for term in sp.Add.make_args(polynomial))).primitive()
    # Unevaluated, or SymPy would multiply the number back in.
    return sp.Mul(number * common, rest, evaluate=False) if rest.is_Add and number != 1 else number * common * rest


def _inverse_in_quotients(matrix: sp.Matrix) -> Callable[[int, int], sp.Expr]:
    entries = _quotients(matrix.row_join(sp.eye(matrix.rows)))
    return lambda j, k: entries[j * matrix.rows + k]


def _solution_in_determinants(system: sp.Matrix) -> list[sp.Expr]:
    places = range(system.rows)
    replaced = (system[:, [-1 if j == k else j for j in places]] for k in places)
    return [_determinant(each) / _determinant(system[:, :-1]) for each in replaced]


def _inverse_in_determinants(matrix: sp.Matrix) -> Callable[[int, int], sp.Expr]:
    below = _determinant(matrix)
    return lambda j, k: (-1) ** (j + k) * _determinant(matrix.minor_submatrix(j, k)) / below


def _determinant(matrix: sp.Matrix) -> sp.Expr:
    return sp.Determinant(sp.ImmutableMatrix(matrix))
