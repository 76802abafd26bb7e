"""The rows and the ranges of one search, and the triangular factor that stands for those rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lsqsym.runtime.model import EPSILON, Array
from lsqsym.runtime.rows import BLOCK
from lsqsym.runtime.search.model import SearchModel as Model

column_norms = partial(np.hypot.reduce, axis=-2)


def triangle(rows: Array, ridge: Array) -> Any:
    """R of the QR factorisation of each matrix, under a ridge on each column that keeps R invertible."""
    return np.linalg.qr(
        np.concatenate(
            [rows, (ridge[..., None] + 1e-300) * np.eye(ridge.shape[-1])], -2
        ),
        mode="r",
    )


class Problem(NamedTuple):
    model: Model
    data: list[
        Array
    ]  # The rows of positive weight: each variable, and then any square roots of weights.
    n: int
    origin: Array
    start: Array  # NaN where none was given.
    low: Array  # Infinite where no range was given.
    high: Array
    descend: Callable[..., Any]  # Break points need their own.
    total: int  # Spectra end at the Nyquist frequency of so many rows. A small sample leaves quicker waves in S_r.

    def sample(self, size: int) -> Problem:
        """Rows from all over the data, at uneven steps so that no period can hide between them."""
        chosen = (
            (np.arange(size) + np.random.default_rng(0).random(size)) * (self.n / size)
        ).astype(int)
        return self._replace(
            data=[column[chosen] for column in self.data],
            n=size,
            total=min(self.n, 256 * size),
        )

    def tables(self, points: Array, width: int | None = None) -> Iterator[Array]:
        """The first `width` weighted columns, by point, row and column, for a block of rows at a time."""
        for start in range(0, self.n, BLOCK):
            block = [column[start : start + BLOCK] for column in self.data]
            columns = self.model.design(
                self.origin, *block[: len(self.origin)], *points.T[..., None]
            )[:width]
            table = np.empty((len(points), len(columns), len(block[0])))
            for k, column in enumerate(columns):
                table[:, k] = (
                    column * block[-1] if len(block) > len(self.origin) else column
                )
            yield table.swapaxes(1, 2)

    def triangles(self, points: Array, width: int | None = None) -> Any:
        """At each point, a few rows whose columns have the same sums of products as the data's."""
        rows = np.hstack(
            [np.linalg.qr(table, "r") for table in self.tables(points, width)]
        )
        return triangle(rows, 8 * EPSILON * column_norms(rows))

    def condensed(self, values: Array) -> tuple[Array, float]:
        """One triangle, and its relative error. On long data Cholesky's is quicker, where its sums do not cancel."""
        if self.n > 1000:
            gram = np.sum(
                [
                    table.swapaxes(1, 2).dot(table[0])[0]
                    for table in self.tables(values[None])
                ],
                axis=0,
            )
            norms = np.sqrt(gram.diagonal())
            in_range = 1e-100 < norms.min() <= norms.max() < 1e100
            if (
                in_range
                and (least := np.linalg.eigvalsh(gram / np.outer(norms, norms))[0])
                > 1e-6
            ):
                return np.linalg.cholesky(gram).T, EPSILON / least**0.5
        return self.triangles(values[None])[0], EPSILON
