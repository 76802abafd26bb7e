"""The rows and the ranges of one search, and the model's columns on those rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from lsqsym.runtime.model import EPSILON, Array
from lsqsym.runtime.rows import BLOCK
from lsqsym.runtime.search.model import SearchModel as Model
from lsqsym.runtime.search.triangles import (
    plain_triangle,
    residuals_of_triangles,
    triangle_above_rounding,
)

# Above this many rows, a search saves time by making fewer and cheaper passes over
# them. It is just below the size of the first sample, so samples gain too.
LONG_SEARCH_ROWS = 1000
# A search's random numbers are seeded, so that the same data gives the same answer.
SEARCH_SEED = 0
# A sample's spectrum reaches as far as that of this many times its rows would. Without
# a limit, it would take as long as a spectrum of all the rows.
SAMPLE_SPECTRUM_REACH = 256
# A search may sum the products of columns whose norms lie between these, since the
# products are then far from underflow and overflow.
LEAST_SUMMED_NORM = 1e-100
MOST_SUMMED_NORM = 1e100
# Cholesky's method magnifies the rounding of such sums by the reciprocal of the least
# eigenvalue of their correlations. Above this one, about ten digits are left.
LEAST_SUMMED_EIGENVALUE = 1e-6


class SearchProblem(NamedTuple):
    """The rows to fit, and what is known of each searched parameter."""

    model: Model
    # The rows of positive weight: each variable, and then any square roots of weights.
    data: list[Array]
    n: int
    origin: Array
    start: Array  # NaN where none was given.
    low: Array  # Infinite where no range was given, or it is open at that end.
    high: Array
    # From a problem and a start, the Minimum below it. Break points need their own.
    descend: Callable[[SearchProblem, Array], Any]
    spectrum_rows: int  # A spectrum ends at the Nyquist frequency of so many rows.
    # From the triangles of some draws, what a scan ranks them by.
    heights: Callable[[Array], Array] = residuals_of_triangles
    # Which starts a linearised fit gave, and not the caller.
    is_guessed: Array | bool = False
    # A descent may give up if it is too slow to bring the root of S_r below this.
    to_beat: float = np.inf

    @property
    def variables(self) -> list[Array]:
        return self.data[: len(self.origin)]

    @property
    def root_weights(self) -> Array | None:
        return self.data[-1] if len(self.data) > len(self.origin) else None

    @property
    def is_long(self) -> bool:
        return self.n > LONG_SEARCH_ROWS

    @property
    def given(self) -> Array:
        """The starts that the caller gave."""
        return np.where(self.is_guessed, np.nan, self.start)

    @property
    def has_every_start(self) -> bool:
        return not np.isnan(self.start).any()

    @property
    def has_closed_range(self) -> Array:
        return (self.low > -np.inf) & (self.high < np.inf)

    @property
    def is_held(self) -> Array:
        """A parameter is held where its range is a single value."""
        return ~(self.low < self.high)

    def clipped(self, values: Array) -> Array:
        """Move any value that is outside its range to the nearer end."""
        return values.clip(self.low, self.high)

    def on_rows(self, chosen: Array) -> SearchProblem:
        """Keep only the rows that some indices or a mask choose."""
        data = [column[chosen] for column in self.data]
        return self._replace(data=data, n=len(data[0]))

    def sample(self, size: int) -> SearchProblem:
        """Take rows from all over the data, at uneven steps, so no period can hide."""
        if self.n <= size:
            return self._replace(spectrum_rows=self.n)
        jitter = np.random.default_rng(SEARCH_SEED).random(size)
        chosen = ((np.arange(size) + jitter) * (self.n / size)).astype(int)
        spectrum_rows = min(self.n, SAMPLE_SPECTRUM_REACH * size)
        return self.on_rows(chosen)._replace(spectrum_rows=spectrum_rows)

    def tables(self, points: Array, *, with_slopes: bool = False) -> Iterator[Array]:
        """Evaluate the weighted terms and response, for a block of rows at a time.

        Each row of `points` has a value of each searched parameter. A table's axes are
        the point, the row and the column. `with_slopes` adds the model's other columns.
        """
        root_weights = self.root_weights
        width = self.model.n_free + 1
        parameters = list(points.T[..., None])
        if len(points) > 1:
            # A value that all the points share is given once, and so are its terms.
            is_shared = (points == points[0]).all(axis=0)
            pairs = zip(parameters, is_shared, strict=True)
            parameters = [each[:1] if shared else each for each, shared in pairs]
        for first in range(0, self.n, BLOCK):
            block = slice(first, first + BLOCK)
            variables = [variable[block] for variable in self.variables]
            columns = self.model.design(self.origin, *variables, *parameters)
            if not with_slopes:
                columns = columns[:width]

            table = np.empty((len(points), len(columns), len(variables[0])))
            for k, column in enumerate(columns):
                if root_weights is None:
                    table[:, k] = column
                else:
                    table[:, k] = column * root_weights[block]
            # Where a term has levelled off, as exp(b*log(x)) has at x = 0, the formula
            # of its slope may be zero times infinity.
            slopes = table[:, width : width + len(self.model.slope_of)]
            if with_slopes and not np.isfinite(slopes.sum()):
                slopes[~np.isfinite(slopes)] = 0
            yield table.swapaxes(1, 2)

    def triangles(self, points: Array, *, with_slopes: bool = False) -> Array:
        """Reduce the tables to one triangle for each point."""
        tables = self.tables(points, with_slopes=with_slopes)
        blocks = [plain_triangle(table) for table in tables]
        return triangle_above_rounding(np.concatenate(blocks, axis=1))

    def condensed(self, values: Array) -> tuple[Array, float]:
        """Give the triangle of every column at one point, and its relative error."""
        if self.is_long:
            quick = self.condensed_by_sums(values)
            if quick is not None:
                return quick
        return self.triangles(values[None], with_slopes=True)[0], EPSILON

    def condensed_by_sums(self, values: Array) -> tuple[Array, float] | None:
        """Use Cholesky's method, which is quicker than QR, unless it is unsafe."""
        tables = self.tables(values[None], with_slopes=True)
        # With three axes, dot takes the sums one by one and wakes no BLAS threads.
        blocks = [table.swapaxes(1, 2).dot(table[0])[0] for table in tables]
        sums = np.sum(blocks, axis=0)

        norms = np.sqrt(sums.diagonal())
        if not LEAST_SUMMED_NORM < norms.min() <= norms.max() < MOST_SUMMED_NORM:
            return None
        least_eigenvalue = np.linalg.eigvalsh(sums / np.outer(norms, norms))[0]
        if least_eigenvalue <= LEAST_SUMMED_EIGENVALUE:
            return None
        return np.linalg.cholesky(sums).T, EPSILON / least_eigenvalue**0.5
