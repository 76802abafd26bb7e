"""What a model needs if its factors are more than plain variables."""

from __future__ import annotations

from typing import Any

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.rows import BLOCK, FitError, Rows, adjusted, real_numbers

SAFE_SQUARES = 1e280  # A sum between this and its inverse has lost nothing to range.


def finite_constant(name: str, value: Any) -> Any:
    array = real_numbers(name, value)
    if array.ndim or not np.isfinite(array):
        raise FitError(f"The constant {name} must be one finite number.")
    return np.float64(array)


def norm(values: Array) -> float:
    """Safe from overflow. What is not finite, like a vertical slope, counts as zero."""
    squares = float(values.dot(values))
    if 1 / SAFE_SQUARES < squares < SAFE_SQUARES:
        return float(squares**0.5)
    return float(np.hypot.reduce(values[np.isfinite(values)], initial=0))


def measure_parts(rows: Rows) -> None:
    """Set `rows.parts`. Every row counts, since a few may hold all of the rounding."""
    norms = []
    for start in range(0, rows.count, BLOCK):
        where = slice(start, start + BLOCK)
        variables = [each[where].astype(float, copy=False) for each in rows.variables]
        weights = None if rows.weights is None else rows.weights[where].astype(float)
        parts = rows.model.rounded_parts(rows.origin, *variables)
        norms.append([norm(part) for part in adjusted(parts, weights, ())])
    rows.parts = np.hypot.reduce(norms, initial=0).tolist()
