"""An exact fit under constraints or a ridge, and its covariance, in fractions."""

from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

import sympy as sp
from sympy.polys.matrices import DomainMatrix

from lsqsym.algebra import ExactFit
from lsqsym.model import Model


def _bordered_inverse(matrix: sp.Matrix, model: Model) -> sp.Matrix:
    """The coefficients' rows of the inverse of the system that has a Lagrange multiplier for each constraint."""
    size, count = len(model.terms), len(model.constraints)
    borders = sp.Matrix(count, size + 1, [each for row in model.constraints for each in row])[:, :size]
    system = sp.Matrix(matrix).row_join(borders.T).col_join(borders.row_join(sp.zeros(count)))
    return DomainMatrix.from_Matrix(system).to_field().inv().to_Matrix()[:size, :]


def unscaled_covariance(fit: ExactFit, model: Model) -> sp.Matrix:
    return _bordered_inverse(fit.matrix, model)[:, : len(model.terms)]


def restricted(fit: ExactFit, model: Model, ridge: float | None) -> ExactFit:
    """From the fit without the model's constraints and penalty, to the one with them."""
    if not model.constraints and not ridge:
        return fit
    penalty = sp.diag(*map(int, model.penalised)) * sp.Rational(repr(float(ridge or 0)))
    sides = sp.Matrix([*fit.rhs, *(row[-1] for row in model.constraints)])
    solution = _bordered_inverse(fit.matrix + penalty, model) * sides
    moved = solution - sp.Matrix(fit.solution)
    return replace(fit, solution=tuple(solution), s_r=fit.s_r + moved.dot(fit.matrix * moved))


def fraction_text(value: Fraction) -> str:
    """Such as 603/43, at any length: str() refuses an integer of more than 4,300 digits."""
    return f"{Decimal(value.numerator)}/{Decimal(value.denominator)}".removesuffix("/1")
