"""The rows of some fits, side by side. A table has a column for each fit."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from lsqsym.runtime.looped import every_sum, solve_in_loops
from lsqsym.runtime.model import EPSILON, Array
from lsqsym.runtime.rows import adjusted
from lsqsym.runtime.solution import Solution

GROUP_VALUES = 400_000  # In the columns of a group, so that they stay in the cache.
FEWEST_FITS = 256  # With fewer, the calls to NumPy cost more than their work.
MOST_VALUES = 2**20  # In the columns or the sums, to keep within 50 MB in all.


def most_fits(model: Any, arrays: Sequence[Array]) -> int:
    """How many fits to take at once. Zero if they are long enough to fit one by one."""
    width = len(model.terms) + 1
    length = arrays[0].shape[-1] + 1
    own_columns = width if sum(map(differs, arrays)) > 1 else 2
    for_speed = max(GROUP_VALUES // (own_columns * length), FEWEST_FITS)
    return min(for_speed, MOST_VALUES // (width * max(length, width)))


def differs(array: Array) -> bool:
    """Whether it was not merely broadcast over the fits."""
    return any(array.strides[:-1])


def dot_each(left: Array, right: Array) -> Any:
    """The dot product of each fit's columns. One that all fits share has width 1."""
    if left.shape[1] == 1:
        return left[:, 0].dot(right)
    if right.shape[1] == 1:
        return right[:, 0].dot(left)
    return np.einsum("ij,ij->j", left, right)


class Group:
    """`arrays` are the variables and any weights, with the rows on the last axis."""

    def __init__(self, model: Any, arrays: Sequence[Array]) -> None:
        self.model = model
        *shape, length = arrays[0].shape
        self.length: int = length
        self.fits = math.prod(shape)
        tables = list(map(self.table, arrays))
        self.variables = tables[: len(model.variables)]
        self.factors = model.factors(*self.variables)

        # A gap is a row of weight zero, and its factors must not spoil the sums.
        weights = tables[-1] if len(tables) > len(self.variables) else None
        present = rows_present(tables, weights)
        if present is not None:
            self.factors = [kept(factor, present) for factor in self.factors]
        self.one = np.ones((self.length, 1))
        self.weights: Any = weights
        if present is not None:
            self.weights = np.where(present, 1.0 if weights is None else weights, 0)
        self.scale: Any = self.weights if weights is None else np.sqrt(self.weights)

        mass = self.one if self.weights is None else self.weights
        total = dot_each(self.one, mass)
        self.n = total if weights is None else np.count_nonzero(mass, axis=0)
        self.origin = [dot_each(mass, factor) / total for factor in self.factors]
        self.columns = self.weighted(
            model.columns(self.origin, self.one, *self.factors)
        )
        self.parts: list[Any] = []
        if hasattr(model, "rounded_parts"):
            self.parts = self.norms_of(
                model.rounded_parts(self.origin, *self.variables)
            )

    def table(self, array: Array) -> Array:
        """Doubles, with the longer axis contiguous."""
        if not differs(array):
            return np.array(array[(0,) * (array.ndim - 1)], float).reshape(-1, 1)
        table = array.reshape(self.fits, self.length).T
        if self.fits > self.length and table.strides[1] == table.itemsize:
            return np.asarray(table, float)
        return np.asarray(table, float, "C" if self.fits > self.length else "F")

    @property
    def rounding(self) -> float:
        """As `rounding_of_sums`. A sum across the contiguous axis has only one lane."""
        rows_per_rounding = 4 if self.fits > self.length else 32
        return EPSILON * (4 + self.length / rows_per_rounding)

    def weighted(self, columns: Sequence[Array]) -> list[Array]:
        if self.scale is None:
            return list(columns)
        return [
            self.scale if each is self.one else self.scale * each for each in columns
        ]

    def norms_of(self, columns: Sequence[Array]) -> list[Any]:
        """What is not finite counts as nothing."""
        finite = (kept(each, np.isfinite(each)) for each in self.weighted(columns))
        return [dot_each(column, column) ** 0.5 for column in finite]

    def is_flat(self) -> Any:
        """For each fit, whether the response's column is zero even before weighting."""
        *_, response = self.model.columns(self.origin, self.one, *self.factors)
        counts = True if self.weights is None else self.weights != 0
        return ~((response != 0) & counts).any(axis=0)

    def solve(self, trial: Sequence[Any] = ()) -> Solution:
        """Each number of the solution is an array, with an entry for each fit."""
        model = self.model
        *terms, response = self.columns
        if trial:
            response = residuals_of(response, terms, trial)
        if model.is_unrolled:
            solution: Solution = model.solve(model.sums(dot_each, *terms, response))
            return solution
        sums = every_sum(dot_each, [*terms, response])
        return solve_in_loops(len(terms), sums, model.constant, np.sqrt)


def residuals_of(response: Array, terms: list[Array], trial: Sequence[Any]) -> Array:
    if all(term.shape[1] == 1 for term in terms):  # One matrix product serves all.
        fitted: Array = np.hstack(terms) @ np.array(trial)
        np.subtract(response, fitted, out=fitted)
        return fitted
    *_, residuals = adjusted([*terms, response], None, trial)
    return np.asarray(residuals)


def rows_present(tables: list[Array], weights: Array | None) -> Array | None:
    """False at a gap or a weight of zero. None if there is no such row."""
    tests = [~np.isnan(table) for table in tables if math.isnan(table.min(initial=0))]
    if weights is not None and not weights.all():
        tests.append(weights != 0)
    return reduce(np.logical_and, tests) if tests else None


def kept(table: Array, present: Array) -> Array:
    """A row that is not present will be multiplied by zero, so it must be finite."""
    return table if math.isfinite(table.sum()) else np.where(present, table, 0)
