"""The rows of a searched fit, and what they say at some values of its unknowns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from lsqsym.algebra.evaluate import Array
from lsqsym.fitting.curves.unknowns import Places, Unknowns
from lsqsym.fitting.passes import evaluated
from lsqsym.runtime.search.problem import SEARCH_SEED


@dataclass(frozen=True, eq=False)
class Surface:
    """It holds only the rows of positive weight."""

    unknowns: Unknowns
    variables: Mapping[str, Array]
    left: Array
    root_weights: Array | None
    levels: Places  # Each row's.

    @classmethod
    def of(cls, unknowns: Unknowns, variables: Sequence[Array], weights: Array | None) -> Self:
        model = unknowns.model
        named = dict(zip(model.variables, variables, strict=True))
        left = evaluated(model.left, model, variables)
        levels = named[unknowns.category].astype(np.intp) if unknowns.category else np.zeros(len(left), np.intp)
        if weights is None:
            return cls(unknowns, named, left, None, levels)
        return cls(unknowns, named, left, np.sqrt(weights), levels).on_rows(np.flatnonzero(weights))

    @property
    def n(self) -> int:
        return len(self.left)

    @property
    def weights(self) -> Array | None:
        return None if self.root_weights is None else self.root_weights**2

    def weighted(self, values: Array) -> Array:
        """Their last axis is the rows'."""
        return values if self.root_weights is None else values * self.root_weights

    def on_rows(self, rows: Places) -> Self:
        variables = {name: values[rows] for name, values in self.variables.items()}
        root_weights = None if self.root_weights is None else self.root_weights[rows]
        return replace(
            self, variables=variables, left=self.left[rows], root_weights=root_weights, levels=self.levels[rows]
        )

    def sample(self, size: int) -> Self:
        return self.on_rows(np.random.default_rng(SEARCH_SEED).choice(self.n, size, replace=False))

    def of_levels(self, chosen: Sequence[int]) -> Self:
        """As if there were no others."""
        rows = [*map(self.rows_of, chosen)]
        unknowns = replace(self.unknowns, labels=tuple(self.unknowns.labels[level] for level in chosen))
        levels = np.arange(len(chosen)).repeat([*map(len, rows)])
        return replace(self.on_rows(np.concatenate(rows)), unknowns=unknowns, levels=levels)

    @cached_property
    def sizes(self) -> Places:
        """How many rows each level has."""
        return np.bincount(self.levels, minlength=len(self.unknowns.labels))

    def rows_of(self, level: int) -> Places:
        return self._by_level[self._ends[level] - self.sizes[level] : self._ends[level]]

    def on_each_row(self, values: Array) -> dict[str, Array]:
        """The value of each of the unknowns' columns."""
        unknowns = self.unknowns
        own = values[: unknowns.first_shared].reshape(len(unknowns.labels), len(unknowns.own))
        columns = (*own.T.take(self.levels, axis=1), *values[unknowns.first_shared :])
        return dict(zip(unknowns.columns, columns, strict=True))

    def along(self, table: Array, change: Array) -> Array:
        """How far this change in the unknowns would move each row's fitted value, by the slopes of a table."""
        changes = self.on_each_row(change).values()
        return np.asarray(sum(slope * each for slope, each in zip(table[:-1], changes, strict=True)))

    def table(self, values: Array) -> Array:
        """The weighted slopes along each of the unknowns' columns, and then the residuals. It has a row for each."""
        curve, *slopes = self.unknowns.curve_and_slopes({**self.variables, **self.on_each_row(values)})
        table = np.empty((len(slopes) + 1, self.n))
        for row, each in zip(table, [*slopes, self.left - curve], strict=True):
            row[:] = each
        # Where the curve has reached a limit, as at a dose of zero, it is flat, but its slope's formula is 0·∞.
        table[:-1][~np.isfinite(table[:-1])] = 0
        return self.weighted(table)

    def triangles(self, table: Array) -> Array:
        """For each level, the R of its part of the table. It is not finite outside the model's domain."""
        width = len(table)
        if len(self.sizes) == 1 and self.n >= width:
            return np.asarray(np.linalg.qr(table.T, "r"))[None]
        padded = np.vstack([table.T, np.zeros(width)])
        triangles = np.empty((len(self.sizes), width, width))
        for levels, rows in self._stacks:
            triangles[levels] = np.linalg.qr(padded[rows], "r")
        return triangles

    @cached_property
    def left_norms(self) -> Array:
        return np.sqrt(np.bincount(self.levels, self.weighted(self.left) ** 2, len(self.sizes)))

    @cached_property
    def _by_level(self) -> Places:
        return np.argsort(self.levels, kind="stable")

    @cached_property
    def _ends(self) -> Places:
        return np.cumsum(self.sizes)

    @cached_property
    def _stacks(self) -> list[tuple[Places, Places]]:
        return [*self._stacked_levels()]

    def _stacked_levels(self) -> Iterator[tuple[Places, Places]]:
        """Levels of like size are factored together. Row n, which is all zeros, pads each to at most twice its size."""
        heights = np.maximum(self.sizes, len(self.unknowns.columns) + 1)
        octaves = np.ceil(np.log2(heights))
        for octave in np.unique(octaves):
            levels = np.flatnonzero(octaves == octave)
            back = np.arange(heights[levels].max()) + 1
            rows = self._by_level.take(self._ends[levels, None] - back, mode="clip")
            yield levels, np.where(back <= self.sizes[levels, None], rows, self.n)
