"""The rows of some fits, side by side. An array has a column for each fit."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from lsqsym.runtime.looped import every_sum, solve_in_loops
from lsqsym.runtime.model import EPSILON, Array
from lsqsym.runtime.rows import Block, Rows, adjusted
from lsqsym.runtime.solution import Solution

BLOCK_VALUES = 32768  # Of one column, so that all of the columns stay in the cache.
FITS_AT_ONCE = 2048  # So many make each step of the solve worth its call to NumPy.
GROUP_NUMBERS = 2_000_000  # A solve holds a few numbers for each of a fit's sums.


def most_fits(model: Any) -> int:
    width = len(model.terms) + 1
    return min(FITS_AT_ONCE, GROUP_NUMBERS // (3 * width**2))


def dot_each(left: Array, right: Array) -> Any:
    """The dot product of each fit's columns. One that all fits share has width 1."""
    if left.shape[1] == 1:
        return left[:, 0].dot(right)
    if right.shape[1] == 1:
        return right[:, 0].dot(left)
    return np.einsum("ij,ij->j", left, right)


class Group:
    """`arrays` are the variables and then any weights, with the rows on the last axis."""

    def __init__(self, model: Any, arrays: Sequence[Array]) -> None:
        self.model = model
        self.arrays = arrays
        *shape, self.length = arrays[0].shape
        self.fits = math.prod(shape)
        width = len(model.terms) + 1
        most_values = min(BLOCK_VALUES, GROUP_NUMBERS // (4 * width))
        # Blocks are of equal length, and none is much shorter than it could be.
        self.block_count = max(1, round(self.length * self.fits / most_values))
        self.step = max(1, math.ceil(self.length / self.block_count))
        self.first = self.block(0)
        self.n, self.origin = self.centre()
        self.parts = self.measure_parts()

    def table(self, array: Array, start: int) -> Array:
        """Some rows as doubles, with the longer axis contiguous."""
        rows = array[..., start : start + self.step]
        if not any(rows.strides[:-1]):  # Every fit has the same.
            return rows[(0,) * (rows.ndim - 1)].astype(float)[:, None]
        table = rows.reshape(self.fits, rows.shape[-1]).T
        return np.asarray(table, float, "C" if self.fits > self.step else "F")

    def block(self, start: int) -> Block:
        """A gap has the weight zero, and its factors are zero."""
        tables = [self.table(array, start) for array in self.arrays]
        variables = tables[: len(self.model.variables)]
        factors = self.model.factors(*variables)
        weights = tables[-1] if len(tables) > len(variables) else None

        ignored: Any = False if weights is None else weights == 0
        for table in tables:
            if math.isnan(table.min(initial=0)):
                ignored = ignored | np.isnan(table)
        if not np.any(ignored):
            return variables, factors, weights
        weights = np.where(ignored, 0, 1.0 if weights is None else weights)
        factors = [np.where(ignored, 0, factor) for factor in factors]
        return variables, factors, weights

    def blocks(self) -> Iterator[Block]:
        yield self.first
        yield from map(self.block, range(self.step, self.length, self.step))

    def centre(self) -> tuple[Any, list[Any]]:
        """Each fit's number of rows, and the weighted mean of each of its factors."""
        n: Any = 0
        weight: Any = 0.0
        totals: list[Any] = [0.0] * len(self.model.factor_names)
        for _, factors, weights in self.blocks():
            weights = np.ones((len(factors[0]), 1)) if weights is None else weights
            n = n + np.count_nonzero(weights, axis=0)
            weight = weight + weights.sum(axis=0)
            for k, factor in enumerate(factors):
                totals[k] = totals[k] + dot_each(weights, factor)
        return n, [total / weight for total in totals]

    @property
    def rounding(self) -> float:
        """As `rounding_of_sums`. In one lane, a sum gains a rounding every 4 rows."""
        return EPSILON * (4 + (self.step + self.block_count) / 4)

    def solve(self, trial: Sequence[Any] = ()) -> Solution:
        """Each number of the solution is an array, with an entry for each fit."""
        model = self.model
        if model.is_unrolled:
            parts = (model.sums(dot_each, *each) for each in self.columns(trial))
            solution: Solution = model.solve(totals_of(parts))
            return solution
        matrices = (every_sum(dot_each, each) for each in self.columns(trial))
        return solve_in_loops(
            len(model.terms), totals_of(matrices), model.constant, np.sqrt
        )

    def rows_of(self, k: int) -> Rows:
        """One fit's rows, without its gaps."""
        place = np.unravel_index(k, self.arrays[0].shape[:-1] or (1,))
        table = np.array([np.atleast_2d(array)[place] for array in self.arrays], float)
        columns = list(table[:, ~np.isnan(table).any(axis=0)])
        count = len(self.model.variables)
        weights = columns[count] if len(columns) > count else None
        return Rows(self.model, columns[:count], weights)

    def columns(self, trial: Sequence[Any]) -> Iterator[Sequence[Array]]:
        for _, factors, weights in self.blocks():
            one = np.ones((len(factors[0]), 1))
            yield adjusted(
                self.model.columns(one, *factors, self.origin), weights, trial
            )

    def measure_parts(self) -> list[Any]:
        rounded_parts = getattr(self.model, "rounded_parts", None)
        if rounded_parts is None:
            return []
        return self.lengths_of(
            lambda variables, _: rounded_parts(*variables, self.origin)
        )

    def lengths_of(self, function: Any) -> list[Any]:
        """The weighted lengths of the columns from variables and factors."""
        parts = []
        for variables, factors, weights in self.blocks():
            columns = adjusted(function(variables, factors), weights, ())
            finite = [np.where(np.isfinite(column), column, 0) for column in columns]
            parts.append([dot_each(column, column) for column in finite])
        return [total**0.5 for total in totals_of(iter(parts))]


def totals_of(parts: Iterator[Any]) -> Any:
    """Add lists, or dicts, entry by entry."""
    first = next(parts)
    totals: Any = first if isinstance(first, dict) else list(first)
    for part in parts:
        for key in part if isinstance(part, dict) else range(len(part)):
            totals[key] = totals[key] + part[key]
    return totals
