"""An exact fit's covariance, and its fractions as text."""

from decimal import Decimal
from fractions import Fraction

import sympy as sp
from sympy.polys.matrices import DomainMatrix

from lsqsym.algebra import ExactFit
from lsqsym.model import Model


def unscaled_covariance(fit: ExactFit, model: Model) -> sp.Matrix:
    """The coefficients' corner of the inverse of the system that has a Lagrange multiplier for each constraint."""
    size, count = len(model.terms), len(model.constraints)
    borders = sp.Matrix(count, size + 1, [each for row in model.constraints for each in row])[:, :size]
    system = sp.Matrix(fit.matrix).row_join(borders.T).col_join(borders.row_join(sp.zeros(count)))
    return DomainMatrix.from_Matrix(system).to_field().inv().to_Matrix()[:size, :size]


def fraction_text(value: Fraction) -> str:
    """Such as 603/43, at any length: str() refuses an integer of more than 4,300 digits."""
    return f"{Decimal(value.numerator)}/{Decimal(value.denominator)}".removesuffix("/1")
