"""The caller's data: checked, and turned into columns a block at a time."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lsqsym.errors import LsqError
from lsqsym.runtime.model import Array, Model, Numbers

BLOCK = 8192  # Rows summed at a time, so that they stay in the cache.
ONES = np.ones(BLOCK)
WHOLE_LIMIT = 2.0**52  # Near this and beyond, a double may be a rounded integer.


class FitError(LsqError):
    """The data cannot be fitted. The message says why."""

    def __init__(
        self, cause: str, row: int | None = None, status: str = "bad input"
    ) -> None:
        super().__init__(cause if row is None else f"{cause} at index {row}.")
        self.cause = cause
        self.row = row
        self.status = status


class Block(NamedTuple):
    """Some rows of positive weight, as doubles."""

    variables: Sequence[Array]
    factors: Sequence[Array]
    weights: Array | None


class Rows:
    """Checked data, and an origin near its middle.

    Sums about zero lose their digits when the data lies far away, as dates do.
    """

    parts: Numbers = ()  # The lengths of the model's `rounded_parts`, if it has any.

    def __init__(
        self, model: Model, variables: list[Any], weights: ArrayLike | None
    ) -> None:
        self.model = model
        self.variables = list(map(one_column, model.variables, variables))
        self.weights = None if weights is None else one_column("weights", weights)
        self.length = len(self.variables[0])
        self.require_equal_lengths()
        self.n = self.length
        if self.weights is not None:
            self.n = int(np.count_nonzero(self.weights))
        self.sample = self.block(self.sample_rows())
        self.origin = centre_of(self.sample)

    def require_equal_lengths(self) -> None:
        names = (*self.model.variables, "weights")
        for k, column in enumerate([*self.variables, self.weights]):
            if column is not None and len(column) != self.length:
                first = f"{names[0]} has {self.length} values"
                other = f"{names[k]} has {len(column)}"
                raise FitError(f"Unequal lengths: {first} and {other}.")

    def sample_rows(self) -> slice:
        """Every row of short data. Of long data, a few that include the heaviest."""
        if self.length <= BLOCK:
            return slice(None)
        step = max(math.isqrt(self.length) // 2, self.length // BLOCK + 1)
        step |= 1  # An even step would miss half of the rows that alternate.
        heaviest = 0 if self.weights is None else int(self.weights.argmax())
        return slice(heaviest % step, None, step)

    def block(self, where: slice) -> Block:
        variables = [
            np.ascontiguousarray(each[where], float) for each in self.variables
        ]
        weights = None if self.weights is None else self.weights[where].astype(float)
        if weights is not None and not weights.all():
            variables = [each[weights != 0] for each in variables]
            weights = weights[weights != 0]
        return Block(variables, self.model.factors(*variables), weights)

    def blocks(self) -> Any:
        if self.length <= BLOCK:
            return [self.sample]
        starts = range(0, self.length, BLOCK)
        return (self.block(slice(start, start + BLOCK)) for start in starts)

    def columns(self, block: Block, trial: Numbers = ()) -> Sequence[Array]:
        """The weighted columns. With a trial fit, its residuals are the response."""
        one = ONES[: len(block.factors[0])]
        columns = self.model.columns(one, *block.factors, self.origin)
        if trial:
            columns = with_residuals(columns, trial)
        if block.weights is None:
            return columns
        scale = np.sqrt(block.weights)
        return [scale * column for column in columns]

    def sums(self, trial: Numbers = ()) -> Any:
        total = None
        for block in self.blocks():
            sums = self.model.sums(dot, *self.columns(block, trial))
            total = sums if total is None else np.add(total, sums)
        return total

    @property
    def inexact(self) -> bool:
        """Whether the factors may have been rounded before they were summed."""
        return self.model.rounds_factors or max(map(abs, self.origin)) > WHOLE_LIMIT


def dot(left: Array, right: Array) -> float:
    return float(left.dot(right))  # Python's floats are quicker than NumPy's.


def with_residuals(columns: Sequence[Any], trial: Numbers) -> list[Any]:
    *terms, residuals = columns
    for k, term in enumerate(terms):
        residuals = residuals - trial[k] * term
    return [*terms, residuals]


def centre_of(block: Block) -> Numbers:
    """The weighted mean of each factor."""
    count = len(block.factors[0])
    if block.weights is None:
        one = ONES[:count]
        return [dot(one, factor) / (count or 1) for factor in block.factors]
    shares = block.weights / block.weights.sum()
    return [dot(shares, factor) for factor in block.factors]


def real_numbers(name: str, values: Any) -> Array:
    if type(values) is not np.ndarray and np.ma.is_masked(values):
        first = np.nonzero(np.atleast_1d(np.ma.getmaskarray(values)))[0][0]
        raise FitError(f"{name} has a masked value", int(first))
    try:
        array = np.asarray(values)
        if array.dtype.kind in "biuf":  # Booleans, integers and floats.
            return array
        # Objects such as fractions have a value. Text and dates do not.
        return array.astype(
            float, casting="unsafe" if array.dtype == object else "safe"
        )
    except (TypeError, ValueError, OverflowError) as error:
        raise FitError(f"{name} must hold real numbers: {error}") from None


def one_column(name: str, values: Any) -> Array:
    array = real_numbers(name, values)
    if array.ndim == 1:
        return array
    if array.ndim == 0 or array.size != len(array):
        fault = f"{name} has the shape {array.shape}, not one column."
        raise FitError(f"{fault} For many fits, see --with series or batch.")
    return array.reshape(len(array))


def require_rows(n: int, fewest: int) -> None:
    if n < fewest:
        cause = f"Too few rows: {n}, and the model needs {fewest}."
        raise FitError(cause, status="too few rows")


def refuse_bad_values(rows: Rows) -> None:
    """Name the first value that is not finite, or a weight that is negative."""
    places = np.arange(rows.length)
    if rows.weights is not None:
        places = places[rows.weights != 0]
    variables, factors, weights = rows.block(slice(None))
    names = (*rows.model.variables, *rows.model.factor_names, "The weight")
    for k, values in enumerate([*variables, *factors, weights]):
        if values is not None and not np.isfinite(values).all():
            first = np.isfinite(values).argmin()
            shown = str(values[first]).replace("nan", "NaN")
            raise FitError(f"{names[k]} is not finite ({shown})", int(places[first]))
    if weights is not None and (weights < 0).any():
        raise FitError("The weight is negative", int(places[np.argmax(weights < 0)]))
