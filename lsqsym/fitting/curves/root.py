"""The inverse of the levels' triangles, taken together. Its cost is in proportion to the levels.

With each level's own unknowns first and the shared ones last, the whole triangle and its inverse have this shape:

    own          coupling
         own     coupling
                 shared

To move the unknowns by root @ z is to move the weighted curves a distance of |z|.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from lsqsym.algebra.evaluate import Array
from lsqsym.algebra.matrices import matrix_of
from lsqsym.fitting.curves.unknowns import Mask, Unknowns
from lsqsym.runtime.search.point import SLOPE_RIDGE
from lsqsym.runtime.search.triangles import column_norms, plain_triangle

# The ridge of an unknown that the curve does not follow at all. It moves at no cost, and its square does not overflow.
_NO_SLOPE = 1e-150


class Root(NamedTuple):
    own: Array  # Like `coupling`, a block for each level.
    coupling: Array
    shared: Array
    to_minimum: Array  # The z of the Gauss-Newton step.
    left_over: Array  # Each level's triangle of the shared slopes and the residuals, less what its own can fit.

    @classmethod
    def of(
        cls,
        unknowns: Unknowns,
        triangles: Array,
        movable: Mask,
        damping: Array | float = 0.0,
        least: Array | float = 0.0,
    ) -> Self:
        """`damping` is a ridge on each slope, as a share of its norm. Each level may have its own.

        `least` is a further ridge on each unknown.
        """
        size = len(unknowns.own)
        is_movable = movable[unknowns.table]
        slopes = triangles[:, :, :-1] * is_movable[:, None]
        norms = column_norms(slopes)
        ridge = np.where(norms > 0, norms * (np.reshape(damping, (-1, 1)) + SLOPE_RIDGE), _NO_SLOPE)
        ridge += np.broadcast_to(least, len(movable))[unknowns.table]

        count, width = ridge.shape
        ridged = np.zeros((count, 2 * width + 1, width + 1))
        ridged[:, : width + 1, :-1] = slopes
        ridged[:, : width + 1, -1] = triangles[:, :, -1]
        ridged[:, width + 1 :, :-1] = ridge[:, None] * np.eye(width)
        each = plain_triangle(ridged)
        left_over = each[:, size:, size:]
        together = plain_triangle(left_over.reshape(-1, width - size + 1)) if count > 1 else left_over[0]

        shared = np.linalg.inv(together[:-1, :-1]) * is_movable[0, size:, None]
        own = np.linalg.inv(each[:, :size, :size]) * is_movable[:, :size, None]
        coupling = -own @ each[:, :size, size:-1] @ shared
        return cls(own, coupling, shared, np.append(each[:, :size, -1], together[:-1, -1]), left_over)

    def times(self, z: Array) -> Array:
        """root @ z"""
        count, size, _ = self.own.shape
        of_shared = z[count * size :]
        own = (self.own @ z[: count * size].reshape(count, size, 1))[:, :, 0] + self.coupling @ of_shared
        return np.append(own, self.shared @ of_shared)

    def after(self, rows: Array) -> Array:
        """rows @ root"""
        count, size, _ = self.own.shape
        on_own = rows[:, : count * size]
        own = (on_own.reshape(len(rows), count, 1, size) @ self.own).reshape(on_own.shape)
        coupling = self.coupling.reshape(count * size, len(self.shared))
        return np.hstack([own, on_own @ coupling + rows[:, count * size :] @ self.shared])

    def matrix(self, *, sparse: bool) -> Any:
        count, size, _ = self.own.shape
        own = np.arange(count * size).reshape(count, size)
        shared = own.size + np.arange(len(self.shared))
        parts = [
            (own[:, :, None], own[:, None], self.own),
            (own[:, :, None], shared, self.coupling),
            (shared[:, None], shared, self.shared),
        ]
        return matrix_of(parts, (len(self.to_minimum),) * 2, sparse=sparse)
