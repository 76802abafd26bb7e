"""A fit in very high precision, from the model's own terms. It shares nothing with the plan or the templates."""

import decimal
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from numpy.typing import NDArray

from lsqsym.model import Model

_DIGITS = 150
_FUNCTIONS = {"log10": mpmath.log10, "log2": lambda value: mpmath.log(value, 2)}


@dataclass(frozen=True)
class Reference:
    coefficients: NDArray[np.float64]
    unit_errors: NDArray[np.float64]  # The standard errors for residuals of unit variance.
    residual: float
    response: float  # The norms of the response and of the terms.
    terms: NDArray[np.float64]
    fitted: NDArray[np.float64]
    design: NDArray[np.float64]  # The terms and the response, rounded.

    @property
    def scale(self) -> NDArray[np.float64]:
        """What the accuracy promise measures each coefficient's error against."""
        return np.maximum(np.abs(self.coefficients), 1e-3 * self.response / self.terms + 1e-300)


def precise_columns(model: Model, rows: Mapping[str, NDArray[np.float64]]) -> NDArray[Any]:
    """The terms, the response and the offset as Decimals, a row for each row of data."""
    parts = [*model.terms, model.response, model.offset]
    evaluate = sp.lambdify([*map(sp.Symbol, rows)], parts, [_FUNCTIONS, "mpmath"], dummify=True, docstring_limit=0)
    with mpmath.workdps(_DIGITS):
        points = zip(*(map(mpmath.mpf, column.tolist()) for column in np.broadcast_arrays(*rows.values())), strict=True)
        return np.array([[decimal.Decimal(str(value)) for value in evaluate(*point)] for point in points], object)


def reference_fit(model: Model, columns: NDArray[Any], weights: NDArray[np.float64] | None, ridge: float) -> Reference:
    with decimal.localcontext(decimal.Context(_DIGITS, traps=[])):
        data, size = columns[:, :-1], len(model.terms)
        weighted = data.T if weights is None else data.T * [*map(decimal.Decimal, weights.tolist())]
        gram = weighted.dot(data)
        system = gram + np.diag([*model.penalised, False]).astype(object) * decimal.Decimal(ridge)
        # A constraint is one more row of data, so heavy that it holds to 50 digits.
        for constraint in model.constraints:
            row = np.array([decimal.Decimal(number.p) / number.q for number in constraint])
            system += np.outer(row, row) * (gram.trace() * 10**50 / row[:-1].dot(row[:-1]))
        # Gauss-Jordan elimination on [A | b | I].
        work = np.hstack([system[:size], np.eye(size, dtype=object)])
        for k in range(size):
            pivot = work[k] / work[k, k]
            work -= np.outer(work[:, k], pivot)
            work[k] = pivot
        solution, norms = work[:, size], _roots(gram.diagonal())
        misfit = np.append(-solution, 1)
        return Reference(
            coefficients=solution.astype(float),
            unit_errors=_roots(work.diagonal(size + 1)),
            residual=_roots([misfit.dot(gram).dot(misfit)])[0],
            response=norms[-1],
            terms=norms[:-1],
            fitted=(data[:, :size].dot(solution) + columns[:, -1]).astype(float),
            design=data.astype(float),
        )


def _roots(values: Any) -> NDArray[np.float64]:
    return np.array([abs(value).sqrt() for value in values], float)
