"""The sums of a model whose columns share few products."""

from __future__ import annotations

from typing import Any

import numpy as np

from lsqsym.runtime.model import Array


def wide_products(rows: tuple[Array, ...]) -> Any:
    """A matrix product, in tiles that stay in the cache."""
    columns = np.array(rows)
    if columns.dtype == object:  # Exact products are slow, so only half are taken.
        upper = np.array([[*[0] * k, *columns[k:].dot(row)] for k, row in enumerate(columns)], object)
        return upper + np.triu(upper, 1).T
    if columns.shape[1] % 256 or len(columns) > 64:
        return columns.dot(columns.T)
    tiles = columns.reshape(len(columns), -1, 256).swapaxes(0, 1)
    return (tiles @ tiles.swapaxes(1, 2)).sum(axis=0)
