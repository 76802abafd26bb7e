"""The rows of a fit, condensed to a triangle in the shape of an arrow, and the transforms of that.

Each level has rows of its own, which hold only its own terms and the shared ones:

    own     0       beside
    0       own     beside
    0       0       shared

The last column is the response. A model with no category has only the shared triangle.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lsqsym.algebra.evaluate import Array
from lsqsym.algebra.matrices import dense
from lsqsym.runtime.triangles import triangle_of


@dataclass(frozen=True)
class System:
    own: Array  # A triangle for each level.
    beside: Array  # For each level, its rows' part in the shared columns, less any first ones that were levels.
    shared: Array
    # The places of the columns among the coefficients. A reference level has none, which is marked by -1.
    own_places: Any
    shared_places: Any

    def with_shared(self, levels: Any) -> "System":
        """With the terms of these levels among the shared ones, where a constraint can combine them with any other."""
        if not len(levels):
            return self
        places = self.own_places[levels]
        count = places.size
        columns = np.arange(count).reshape(places.shape)
        shared = np.zeros((count + len(self.shared),) * 2)
        shared[columns[:, :, None], columns[:, None, :]] = self.own[levels]
        shared[:count, -self.beside.shape[2] :] = self.beside[levels].reshape(count, -1)
        shared[count:, count:] = self.shared

        shared_places = np.append(places, self.shared_places)
        kept = np.append(shared_places >= 0, True)  # A reference level's row and column are all zeros.
        own, beside, own_places = (np.delete(each, levels, 0) for each in (self.own, self.beside, self.own_places))
        return System(own, beside, shared[kept][:, kept], own_places, shared_places[kept[:-1]])

    def penalised(self, penalty: Any) -> "System":
        """With one more row for each coefficient. Row j of `penalty` gives what is squared for coefficient j.

        That row may hold the shared terms, and those of the coefficient's own level.
        """
        over_shared = np.zeros((penalty.shape[0], len(self.shared)))  # A penalty pulls towards a response of zero.
        over_shared[:, :-1] = dense(penalty[:, self.shared_places])
        rows = np.concatenate([self.own, self.beside], axis=2)
        extra = np.concatenate([self._own_part(penalty), over_shared[self.own_places][..., -self._across :]], axis=2)
        extra[self.own_places < 0] = 0
        _rotate_into(rows, extra)

        width = self.own.shape[1]
        left_over = np.zeros((extra[..., 0].size, len(self.shared)))
        left_over[:, -self._across :] = extra[..., width:].reshape(len(left_over), self._across)
        shared = triangle_of([self.shared, over_shared[self.shared_places], left_over])
        return replace(self, own=rows[..., :width], beside=rows[..., width:], shared=shared)

    def residual_of(self, coefficients: Array) -> float:
        """The root of S_r."""
        point = np.append(coefficients[self.shared_places], -1)
        own = np.where(self.own_places >= 0, coefficients[self.own_places], 0)
        in_levels = np.einsum("lij,lj->li", self.own, own) + self.beside @ point[-self._across :]
        return float(np.hypot(np.linalg.norm(in_levels), np.linalg.norm(self.shared @ point)))

    @property
    def _across(self) -> int:
        """How many of the shared columns reach across the levels."""
        return int(self.beside.shape[2])

    def _own_part(self, matrix: Any) -> Array:
        """Each level's square of a matrix over the coefficients."""
        rows, columns = np.broadcast_arrays(self.own_places[:, :, None], self.own_places[:, None, :])
        if not rows.size:
            return np.zeros(rows.shape)
        return np.where(columns >= 0, dense(matrix[rows.ravel(), columns.ravel()]).reshape(rows.shape), 0)


def _rotate_into(rows: Array, extra: Array) -> None:
    """By Givens' rotations, in every level at once, clear the extra rows' part under the triangles of `rows`."""
    for j in range(rows.shape[1]):
        for k in range(extra.shape[1]):
            upper, lower = rows[:, j].T, extra[:, k].T
            length = np.hypot(upper[j], lower[j])
            cosine = np.divide(upper[j], length, out=np.ones(len(length)), where=length > 0)
            sine = np.divide(lower[j], length, out=np.zeros(len(length)), where=length > 0)
            upper[:], lower[:] = cosine * upper + sine * lower, cosine * lower - sine * upper
