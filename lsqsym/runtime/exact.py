"""Sums without rounding, and their elimination in Decimals."""

from __future__ import annotations

from decimal import Decimal, getcontext
from typing import Any

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.rows import FitError, Rows

decimals: Any = np.frompyfunc(Decimal, 1, 1)


def refuse_bad_values(rows: Rows) -> tuple[list[Array], Array]:
    (variables, weights), names = rows.take(slice(None)), (*rows.model.variables, *rows.model.factor_names)
    factors, weights = rows.model.factors(variables), np.ones(rows.n) if weights is None else weights
    places = range(rows.n) if rows.weights is None else np.flatnonzero(rows.weights)
    for name, values in zip(("The weight", *names), (weights, *variables, *factors), strict=True):
        if not np.isfinite(values[k := np.isfinite(values).argmin()]):
            raise FitError(f"{name} is not finite ({'NaN' if np.isnan(values[k]) else values[k]})", int(places[k]))
    if weights.min() < 0:
        raise FitError("The weight is negative", int(places[np.argmax(weights < 0)]))
    return factors, weights


def exact_sums(rows: Rows) -> Any:
    """The weights, and each factor with its origin, become whole numbers that count one power of two."""
    model, (factors, weights) = rows.model, refuse_bad_values(rows)
    fractions, exponents = np.frexp(np.column_stack([[*factors, weights], [*rows.origin, 1]]))
    lowest = exponents.min(axis=1, keepdims=True)
    whole = np.ldexp(fractions, 53).astype(np.int64).astype(object) << (exponents - lowest).astype(object)
    columns, units = model.columns(whole[:, :-1], whole[:, -1]), Decimal(2) ** (lowest - 53).astype(object)
    scales, weighted = Decimal(1) * model.columns(units, 0 * whole[:, -1]), rows.weights is not None
    sums = (columns * whole[-1, :-1]).dot(columns.T) * units[-1] if weighted else model.normal_equations(*columns)
    return sums * scales * scales.T


def exact_inverse(gram: Array) -> Array:
    """The inverse Cholesky factor. A pivot of zero becomes a trace, so that the relation behind it can be read."""
    work = np.hstack([gram, np.eye(len(gram), dtype=object)])
    for k in range(len(gram)):
        work[k, k:] /= (max(work[k, k], gram[k, k].scaleb(20 - getcontext().prec)) or Decimal("1e-300")).sqrt()
        work[k + 1 :, k:] -= np.outer(work[k, k + 1 : len(gram)], work[k, k:])
    return work[:, len(gram) :].T
