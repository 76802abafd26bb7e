"""A robust covariance, as a square root. For a category of many levels it is sparse, and is never multiplied out."""

from typing import Any, NamedTuple

import numpy as np

from lsqsym.algebra.evaluate import Array
from lsqsym.algebra.matrices import dense, lengths

# A product is formed in pieces of about this many numbers.
_PIECE = 1 << 20


class Clusters(NamedTuple):
    number: int
    confined: tuple[str, ...]  # The categories that have a level whose rows all lie in one cluster.


class Sandwich(NamedTuple):
    """spread @ spread.T is the covariance of the multipliers of the orthonormal terms.

    Each row of a method's `rows` is a combination of those multipliers.
    """

    name: str
    spread: Any
    clusters: Clusters | None = None

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.spread, np.ndarray)

    def root(self, rows: Any) -> Array:
        """Of the covariance of a few combinations."""
        if self.is_sparse:
            return narrow_root(rows, self.spread)
        return np.asarray(np.ascontiguousarray(rows) @ np.ascontiguousarray(self.spread))

    def standard_errors(self, rows: Any) -> Array:
        """Of any number of combinations."""
        return _product_lengths(rows, self.spread) if self.is_sparse else lengths(self.root(rows))


def narrow_root(left: Any, right: Any) -> Array:
    """A matrix with the same product with its transpose as left @ right has, and no more columns than rows."""
    height = left.shape[0]
    width = max(height, _PIECE // height)
    columns = right.tocsc()
    triangle = np.empty((0, height))
    for start in range(0, columns.shape[1], width):
        piece = dense(left @ columns[:, start : start + width])
        triangle = np.asarray(np.linalg.qr(np.vstack([triangle, piece.T]), "r"))
    return triangle.T


def _product_lengths(rows: Any, spread: Any) -> Array:
    """The length of each row of rows @ spread.

    A few terms are shared by every level and every cluster, and would fill that product. Their part lies in a small
    subspace of the clusters, so it is measured there. Across that subspace, only the levels' own terms have a part.
    """
    from scipy.sparse import csc_array

    rows = csc_array(rows)
    entries = np.diff(rows.indptr).astype(float) * np.diff(spread.indptr)
    is_shared = entries > rows.shape[0] + spread.shape[1]
    shared, own = np.flatnonzero(is_shared), np.flatnonzero(~is_shared)

    subspace, shared_spread = np.linalg.qr(spread[shared].toarray().T)
    own_part = rows[:, own].tocsr() @ spread[own]
    own_along = own_part @ subspace
    along = own_along + rows[:, shared] @ shared_spread.T
    across_squared = lengths(own_part) ** 2 - np.square(own_along).sum(axis=1)
    return np.asarray(np.sqrt(np.square(along).sum(axis=1) + across_squared.clip(0)))
