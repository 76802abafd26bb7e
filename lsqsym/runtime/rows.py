"""The caller's data: checked, and turned into columns a block at a time."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from lsqsym.errors import LsqError
from lsqsym.runtime.model import Array, Model, Numbers

BLOCK = 8192  # Rows summed at a time, so that they stay in the cache.
ONES = np.ones(BLOCK)
Block = tuple[Sequence[Array], Sequence[Array], Any]  # Variables, factors and weights.


class FitError(LsqError):
    """The data cannot be fitted. `row` is the index at fault, if there is one."""

    def __init__(self, cause: str, row: int | None = None, status: str = "bad input"):
        super().__init__(cause if row is None else f"{cause} at index {row}.")
        self.cause, self.row, self.status = cause, row, status


class Rows:
    """Columns of one length, and their origin: each factor's weighted mean in a sample.

    A value that is not finite is left to show in the sums, and is sought only then.
    """

    parts: Numbers = ()  # More norms for `Model.bounds`, if it needs any.
    on_tables = "For many fits, generate --with series or batch."

    def __init__(self, model: Model, variables: list[Any], weights: Any):
        names = (*model.variables, "weights")
        given = variables if weights is None else [*variables, weights]
        arrays = checked_columns(names, given, self.on_tables)
        self.n = self.count = len(arrays[0])
        self.model = model
        self.rounds_factors = model.rounds_factors
        self.variables = arrays[: len(variables)]
        self.weights: Any = None
        if weights is not None:
            self.weights = arrays[-1]
            self.n = int(np.count_nonzero(arrays[-1]))

        self.sample = self.block(self.sample_rows())
        _, factors, shares = self.sample
        # The sample's total weight.
        self.mass = len(factors[0]) if shares is None else float(shares.sum())
        shares = ONES[: len(factors[0])] if shares is None else shares
        total = self.mass or 1
        self.origin: Numbers = [dot(shares, each) / total for each in factors]

    def sample_rows(self) -> slice:
        """Of long data, about 2√n evenly spaced rows with that of largest weight."""
        if self.count <= BLOCK:
            return slice(None)
        step = max(math.isqrt(self.count) // 2, self.count // BLOCK + 1)  # One block.
        step |= 1  # An even step would see only one of two kinds of row that alternate.
        heaviest = 0 if self.weights is None else int(self.weights.argmax())
        return slice(heaviest % step, None, step)

    def block(self, where: slice) -> Block:
        """Some rows as doubles, without those of zero weight."""
        variables = [
            np.ascontiguousarray(each[where], float) for each in self.variables
        ]
        weights = None if self.weights is None else self.weights[where].astype(float)
        if weights is not None and not weights.all():
            variables = [each[weights != 0] for each in variables]
            weights = weights[weights != 0]
        return variables, self.model.factors(*variables), weights

    def blocks(self) -> Iterable[Block]:
        if self.count <= BLOCK:
            return [self.sample]
        return (self.block(slice(k, k + BLOCK)) for k in range(0, self.count, BLOCK))

    def columns(self, block: Block, trial: Numbers = ()) -> Sequence[Array]:
        _, factors, weights = block
        columns = self.model.columns(self.origin, ONES[: len(factors[0])], *factors)
        return adjusted(columns, weights, trial)

    def sums(self, trial: Numbers = ()) -> Any:
        sums = self.model.sums
        parts = [sums(dot, *self.columns(block, trial)) for block in self.blocks()]
        return parts[0] if len(parts) == 1 else np.sum(parts, axis=0)


def dot(left: Array, right: Array) -> float:
    return float(left.dot(right))  # Python's floats are quicker than NumPy's.


def adjusted(columns: Sequence[Any], weights: Any, trial: Numbers) -> Sequence[Any]:
    """Put a trial fit's residuals in place of the response, and apply the weights."""
    if trial:
        *terms, response = columns
        residuals = response - trial[0] * terms[0]
        for k in range(1, len(terms)):
            residuals -= trial[k] * terms[k]
        columns = [*terms, residuals]
    if weights is None:
        return columns
    scale = np.sqrt(weights)
    return [scale * column for column in columns]


def real_numbers(name: str, values: Any) -> Array:
    if type(values) is not np.ndarray and np.ma.is_masked(values):
        first = np.nonzero(np.atleast_1d(values.mask))[0][0]
        raise FitError(f"{name} has a masked value", int(first))
    try:
        array = np.asarray(values)
        if array.dtype == object:  # Such as fractions.
            return array.astype(float)
        return (
            array if array.dtype.kind in "biuf" else array.astype(float, casting="safe")
        )
    except (TypeError, ValueError, OverflowError) as error:
        raise FitError(f"{name} must hold real numbers: {error}") from None


def one_column(name: str, values: Any, on_tables: str = Rows.on_tables) -> Array:
    array = real_numbers(name, values)
    if array.ndim == 0 or array.size != len(array):
        fault = f"{name} has the shape {array.shape}, not one column."
        raise FitError(f"{fault} {on_tables}" if array.ndim > 1 else fault)
    return array if array.ndim == 1 else array.ravel()


def checked_columns(names: Sequence[str], given: list[Any], advice: str) -> list[Array]:
    """They must have one length. The advice is for one that is a table."""
    arrays: list[Array] = []
    for k, values in enumerate(given):
        arrays.append(one_column(names[k], values, advice))
        if len(arrays[k]) != len(arrays[0]):
            counts = f"{len(arrays[0])} values and {names[k]} has {len(arrays[k])}"
            raise FitError(f"Unequal lengths: {names[0]} has {counts}.")
    return arrays


def require_rows(n: int, fewest: int) -> None:
    if n < fewest:
        cause = f"Too few rows: {n}, and the model needs {fewest}."
        raise FitError(cause, status="too few rows")


def refuse_bad_values(rows: Rows) -> None:
    """Name the first value that is not finite, or a weight that is negative."""
    variables, factors, weights = rows.block(slice(None))
    places = range(rows.n) if weights is None else np.flatnonzero(rows.weights).tolist()
    names = (*rows.model.variables, *rows.model.factor_names, "The weight")
    for k, values in enumerate([*variables, *factors, weights]):
        if values is not None and not np.isfinite(values).all():
            first = int(np.isfinite(values).argmin())
            shown = str(values[first]).replace("nan", "NaN")
            raise FitError(f"{names[k]} is not finite ({shown})", places[first])
    if weights is not None and (weights < 0).any():
        raise FitError("The weight is negative", places[(weights < 0).argmax()])
