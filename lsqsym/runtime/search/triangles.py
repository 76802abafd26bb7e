"""The triangle R of a QR factorisation, which stands for any number of rows.

Its columns have the same sums of products as theirs, so it gives the same fit. If the
response follows the terms, its entry on the diagonal is the root of S_r, up to sign.
"""

from __future__ import annotations

import numpy as np

from lsqsym.runtime.model import EPSILON, Array
from lsqsym.runtime.solution import TINY

# The search takes a computed column to be wrong by this many roundings, which allows
# for its calls, its weights and the factorisation.
COLUMN_ROUNDINGS = 8
# A column of zeros has a norm near TINY in a triangle, well below this.
ZERO_COLUMN_NORM = 1e-290


def column_norms(matrices: Array) -> Array:
    """Measure each column of each matrix, with no squares that could overflow."""
    norms: Array = np.hypot.reduce(matrices, axis=-2)
    return norms


def plain_triangle(matrices: Array) -> Array:
    """Factor each matrix, and keep only R."""
    return np.asarray(np.linalg.qr(matrices, mode="r"))


def ridged_triangle(matrices: Array, ridge: Array) -> Array:
    """Factor each matrix, with a ridge on each column that keeps R invertible."""
    ridge_rows = (ridge[..., None] + TINY) * np.eye(ridge.shape[-1])
    return plain_triangle(np.concatenate([matrices, ridge_rows], axis=-2))


def triangle_above_rounding(matrices: Array) -> Array:
    """Factor each matrix so that a column's rounding cannot help to fit the others."""
    rounding = COLUMN_ROUNDINGS * EPSILON * column_norms(matrices)
    return ridged_triangle(matrices, rounding)


def solve_or_nan(triangles: Array, right_side: Array) -> Array:
    """Solve by each triangle. If overflow has left one singular, the answer is NaN."""
    try:
        return np.linalg.solve(triangles, right_side)
    except np.linalg.LinAlgError:
        return np.full(right_side.shape, np.nan)


def inverse_or_nan(triangles: Array) -> Array:
    identities = np.broadcast_to(np.eye(triangles.shape[-1]), triangles.shape)
    return solve_or_nan(triangles, identities)


def residuals_of_triangles(triangles: Array) -> Array:
    """Read the root of S_r from each. It is infinite outside the model's domain."""
    residuals = np.abs(triangles[:, -1, -1])
    return np.where(np.isnan(residuals), np.inf, residuals)
