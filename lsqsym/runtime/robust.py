"""Losses that outliers cannot pull far, and the scale that they measure by.

A loss works on u, the residual in units of the scale. A row's pull on the fit is u
times its weight.
"""

from __future__ import annotations

import numpy as np

from lsqsym.runtime.model import Array

# The median size of normal errors whose standard deviation is 1.
MAD_OF_NORMAL = 0.6744897501960817
# A fit can pass through a row for each coefficient. With fewer rows than this for each,
# those zeros could make up half of the lower half, and drag the median down.
AMPLE_ROWS_PER_COEFFICIENT = 4


class Huber:
    """A residual counts by its square up to `reach` scales, and linearly beyond."""

    reach = 1.345  # This makes the fit 95% efficient on normal errors.
    is_convex = True  # So it has one minimum, wherever the fit starts.

    def weight(self, u: Array) -> Array:
        """Return the share of its weight that each row keeps."""
        return np.asarray(self.reach / np.maximum(np.abs(u), self.reach))

    def slope(self, u: Array) -> Array:
        """Return the derivative of each row's pull."""
        return np.where(np.abs(u) <= self.reach, 1.0, 0.0)

    def loss(self, u: Array) -> Array:
        """Return what each row counts for, in place of u²."""
        size = np.abs(u)
        clipped = np.minimum(size, self.reach)
        return np.asarray(clipped * (2 * size - clipped))


class Bisquare:
    """A row's weight falls smoothly, and is zero beyond `reach` scales."""

    reach = 4.685  # This makes the fit 95% efficient on normal errors.
    is_convex = False

    def weight(self, u: Array) -> Array:
        """Return the share of its weight that each row keeps."""
        return np.square(self._parabola(u))

    def slope(self, u: Array) -> Array:
        """Return the derivative of each row's pull."""
        parabola = self._parabola(u)
        return np.asarray(parabola * (5 * parabola - 4))

    def loss(self, u: Array) -> Array:
        """Return what each row counts for, in place of u²."""
        return np.asarray(self.reach**2 / 3 * (1 - self._parabola(u) ** 3))

    def _parabola(self, u: Array) -> Array:
        """Return 1 - (u/reach)² within the reach, and zero beyond it."""
        share_of_reach = np.minimum(np.abs(u) / self.reach, 1)
        return np.asarray(1 - np.square(share_of_reach))


LOSSES: dict[str, Huber | Bisquare] = {"huber": Huber(), "bisquare": Bisquare()}


def scale_of(residuals: Array, n_free: int) -> float:
    """Estimate the errors' deviation from the median size of a fit's residuals."""
    is_crowded = len(residuals) < AMPLE_ROWS_PER_COEFFICIENT * n_free
    n_ignored = min(n_free, len(residuals) - 1) if is_crowded else 0
    return median_size(residuals, n_ignored) / MAD_OF_NORMAL


def median_size(values: Array, n_ignored: int = 0) -> float:
    """Return the median of the absolute values but so many of the least, or else zero.

    One partition is several times quicker than np.median, which selects three places.
    """
    if len(values) == 0:
        return 0.0
    sizes = np.abs(values)
    middle, is_odd = divmod(len(sizes) + n_ignored, 2)
    sizes.partition(middle)
    if is_odd:
        return float(sizes[middle])
    below_middle = sizes[:middle].max()
    return float((sizes[middle] + below_middle) / 2)
