"""Sums without rounding, and their elimination in Decimals."""

from __future__ import annotations

from decimal import Decimal, getcontext

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.rows import FitError, Rows

decimals = np.frompyfunc(Decimal, 1, 1)


def refuse_bad_values(rows: Rows) -> None:
    variables, weights = rows.take(slice(None))
    factors = rows.model.factors(variables)
    places = range(rows.n) if rows.weights is None else np.flatnonzero(rows.weights)
    names = "The weight", *rows.model.variables, *rows.model.factor_names
    for name, values in zip(names, [np.ones(1) if weights is None else weights, *variables, *factors], strict=True):
        if len(bad := np.flatnonzero(~np.isfinite(values))):
            raise FitError(f"{name} is not finite ({values[bad[0]]})".replace("(nan)", "(NaN)"), int(places[bad[0]]))
    if weights is not None and weights.min() < 0:
        raise FitError("The weight is negative", int(places[np.argmax(weights < 0)]))


def exact_sums(rows: Rows) -> Array:
    """Each factor, with its origin, becomes whole numbers that count one power of two."""
    refuse_bad_values(rows)
    variables, weights = rows.take(slice(None))
    factors = rows.model.factors(variables)
    table = np.column_stack([[*factors, np.ones(rows.n) if weights is None else weights], [*rows.origin, 1]])
    fractions, exponents = np.frexp(table)
    lowest = exponents.min(axis=1, keepdims=True)
    whole = np.ldexp(fractions, 53).astype(np.int64).astype(object) << (exponents - lowest).astype(object)
    units = Decimal(2) ** (lowest - 53).astype(object)
    columns, scales = (
        rows.model.columns(whole[:, :-1], whole[:, -1]),
        decimals(rows.model.columns(units, 0 * whole[:, -1])),
    )
    if weights is None:
        return rows.model.normal_equations(*columns) * scales * scales.T
    return (columns * whole[-1, :-1]).dot(columns.T) * units[-1] * scales * scales.T


def exact_inverse(gram: Array) -> Array:
    """The inverse Cholesky factor. A pivot of zero becomes a trace, so that the relation behind it can be read."""
    work = np.hstack([gram, np.eye(len(gram), dtype=object)])
    for k in range(len(gram)):
        work[k, k:] /= (max(work[k, k], gram[k, k].scaleb(20 - getcontext().prec)) or Decimal("1e-300")).sqrt()
        work[k + 1 :, k:] -= np.outer(work[k, k + 1 : len(gram)], work[k, k:])
    return work[:, len(gram) :].T
