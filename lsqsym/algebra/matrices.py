"""Matrices that are dense, or sparse for a category of many levels."""

from typing import Any

import numpy as np

from lsqsym.algebra.evaluate import Array

MOST_DENSE = 1000  # A matrix with more rows is kept sparse.


def matrix_of(parts: list[tuple[Any, Any, Any]], shape: tuple[int, int], *, sparse: bool) -> Any:
    """From rows, columns and values that broadcast together. An entry with a negative place is left out."""
    flat = [[each.ravel() for each in np.broadcast_arrays(*part)] for part in parts]
    rows, columns, values = map(np.concatenate, zip(*flat, strict=True))
    used = (rows >= 0) & (columns >= 0) & (values != 0)
    if sparse:
        from scipy.sparse import csr_array

        return csr_array((values[used], (rows[used], columns[used])), shape)
    matrix = np.zeros(shape)
    matrix[rows[used], columns[used]] = values[used]
    return matrix


def lengths(rows: Any) -> Array:
    """Of each row. Unless the matrix is sparse, that is safe from overflow."""
    if isinstance(rows, np.ndarray):
        return np.asarray(np.hypot.reduce(np.abs(rows), axis=-1))
    return np.asarray(np.sqrt(rows.power(2).sum(axis=1)))


def column_squares(matrix: Any) -> Array:
    return np.asarray(
        np.einsum("ij,ij->j", matrix, matrix) if isinstance(matrix, np.ndarray) else matrix.power(2).sum(axis=0)
    )


def dense(matrix: Any) -> Array:
    return matrix if isinstance(matrix, np.ndarray) else np.asarray(matrix.toarray())


def used_columns(matrix: Any) -> Array:
    """A few rows of a matrix, as a dense one. If it is sparse, its columns of zeros are left out."""
    return matrix if isinstance(matrix, np.ndarray) else dense(matrix[:, np.unique(matrix.indices)])
