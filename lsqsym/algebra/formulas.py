"""The estimates and their covariances as whole formulas. Determinants that would be slow to multiply out stay whole."""

from collections.abc import Callable, Sequence
from itertools import combinations_with_replacement

import sympy as sp

from lsqsym.algebra.blocks import LARGEST_CLOSED_FORM, quotients_of, solution_of
from lsqsym.algebra.estimators import combinations_of, variances_of_means
from lsqsym.algebra.short_form import ShortForm
from lsqsym.errors import LsqError

LARGEST_DETERMINANT = 20  # The inverse holds about size⁴/2 entries, and SymPy visits each at every step.


def estimates_of(form: ShortForm) -> dict[sp.Symbol, sp.Expr]:
    """The short form, read backwards: the slopes, the constants from those, and what the constraints fix from both."""
    found = dict(zip(form.slopes, solved(form.system), strict=True)) if form.slopes else {}
    for place in form.constants:
        found |= {a: formula.xreplace(found) for a, formula in form.solved_constants(place).items()}
    return found | {a: formula.xreplace(found) for a, formula in form.substituted.items()}


def covariance_of(form: ShortForm) -> sp.Matrix:
    """For errors whose variance is one over their weight. The levels' means and the slopes are uncorrelated."""
    combinations = combinations_of(form)
    rows = [combinations[sp.Symbol(name)] for name in form.model.coefficients]
    of_levels = sp.Matrix.vstack(*(row.of_levels for row in rows))
    of_slopes = sp.Matrix.vstack(*(row.of_slopes for row in rows))
    means = sp.diag(*variances_of_means(form))
    slopes = covariance_from(form.system[:, :-1], form.penalty, form.slopes)
    return of_levels * means * of_levels.T + of_slopes * slopes * of_slopes.T


def covariance_from(matrix: sp.Matrix, penalty: sp.Expr, unknowns: Sequence[sp.Symbol]) -> sp.Matrix:
    """From a normal matrix that includes the penalty's part P. With C for its inverse, that is C − C·P·C."""
    inverse = _inverse(matrix)
    if not penalty.has(*unknowns):
        return inverse
    return inverse - inverse * (sp.hessian(penalty, unknowns) / 2) * inverse


def solved(system: sp.Matrix) -> list[sp.Expr]:
    """The system is symmetric, but for its last column, which is its right side."""
    return solution_of(system, _solution_in_determinants)


def _inverse(matrix: sp.Matrix) -> sp.Matrix:
    if all(entry.is_Rational for entry in matrix.values()):
        return matrix.to_DM().to_field().inv().to_Matrix()
    inverse = sp.zeros(matrix.rows)
    for places in matrix.connected_components():
        block = matrix[places, places]
        invert = _inverse_in_quotients if block.rows <= LARGEST_CLOSED_FORM else _inverse_in_determinants
        entry_at = invert(block)
        for (j, row), (k, column) in combinations_with_replacement(enumerate(places), 2):
            inverse[row, column] = inverse[column, row] = entry_at(j, k)
    return inverse


def _inverse_in_quotients(matrix: sp.Matrix) -> Callable[[int, int], sp.Expr]:
    entries = quotients_of(matrix.row_join(sp.eye(matrix.rows)))
    return lambda j, k: entries[j * matrix.rows + k]


def _solution_in_determinants(system: sp.Matrix) -> list[sp.Expr]:
    below = _determinant(system[:, :-1])
    places = range(system.rows)
    replaced = (system[:, [-1 if j == k else j for j in places]] for k in places)
    return [_determinant(each) / below for each in replaced]


def _inverse_in_determinants(matrix: sp.Matrix) -> Callable[[int, int], sp.Expr]:
    below = _determinant(matrix)
    return lambda j, k: (-1) ** (j + k) * _determinant(matrix.minor_submatrix(j, k)) / below


def _determinant(matrix: sp.Matrix) -> sp.Expr:
    if matrix.rows > LARGEST_DETERMINANT:
        raise LsqError(
            f"Formulas are offered for up to {LARGEST_DETERMINANT} unknowns that depend on each other, and this model "
            f"has {matrix.rows}. Use the derivation's equations, or lsqsym.fit with exact=True, which takes any size."
        )
    return sp.Determinant(sp.ImmutableMatrix(matrix))
