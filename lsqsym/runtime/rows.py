"""The caller's data: checked, and summed a block at a time."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lsqsym.errors import LsqError
from lsqsym.runtime.model import Array, Model

BLOCK = 8192  # Rows at a time. They stay in the cache, and BLAS leaves its threads asleep.


class FitError(LsqError):
    def __init__(self, cause: str, row: int | None = None, status: str = "bad input") -> None:
        super().__init__(cause if row is None else f"{cause} at index {row}.")
        self.cause, self.row, self.status = cause, row, status


def real_numbers(name: str, values: Any) -> Array:
    if type(values) is not np.ndarray and np.ma.is_masked(values):
        raise FitError(f"{name} has a masked value", int(np.atleast_1d(np.ma.getmask(values)).nonzero()[0][0]))
    try:
        kind = (array := np.asarray(values)).dtype.kind
        return array if kind in "biuf" else array.astype(float, casting="unsafe" if kind == "O" else "safe")
    except (TypeError, ValueError, OverflowError) as error:
        raise FitError(f"{name} must hold real numbers: {error}") from None


class Rows:  # Checked columns of data, and an origin inside them: the centre of a sample that has the heaviest row.
    def __init__(self, model: Model, variables: list[ArrayLike], weights: ArrayLike | None, fewest: int) -> None:
        names = model.variables if weights is None else (*model.variables, "weights")
        arrays = list(map(real_numbers, names, [*variables, weights]))
        for name, array in zip(names, arrays, strict=True):
            if array.ndim == 0 or array.size != len(array):
                raise FitError(f"{name} has the shape {array.shape}, not one column. For many y, see --with series.")
            if len(array) != len(arrays[0]):
                raise FitError(f"Unequal lengths: {names[0]} has {len(arrays[0])} values and {name} has {len(array)}.")
        self.model, self.variables, self.weights = model, arrays, None if weights is None else arrays.pop().ravel()
        self.n = len(array) if weights is None else int(np.count_nonzero(array))
        if self.n < fewest:
            raise FitError(f"Too few rows: {self.n}, and the model needs {fewest}.", status="too few rows")
        self.blocks, step = [slice(k, k + BLOCK) for k in range(0, len(array), BLOCK)], min(len(array) // 256 | 1, 1999)
        self.sample = slice(array.argmax() % step if self.n and weights is not None else 0, None, step)
        sampled, mass = self.take(self.sample)
        factors = np.array(model.factors(sampled))
        self.origin = model.shifted * (factors.sum(1) / len(factors.T) if mass is None else factors @ mass / mass.sum())
        self.inexact = model.has_calls or any(2**53 <= top <= 2**64 for top in np.abs(sampled).max(1, initial=0))

    def take(self, where: slice) -> tuple[list[Array], Array | None]:  # As doubles, without rows of zero weight.
        variables = [column[where].astype(float, copy=False).ravel() for column in self.variables]
        if self.weights is None:
            return variables, None
        kept = slice(None) if self.weights[where].all() else self.weights[where] != 0
        return [column[kept] for column in variables], self.weights[where][kept].astype(float)

    def sums(self, blocks: list[slice], changes: Array) -> Any:
        """The normal equations. Each row of `changes` combines the columns, to replace one of the last."""
        gram: Any = 0
        for variables, weights in map(self.take, blocks):
            columns = self.model.columns(self.model.factors(variables), self.origin)
            if weights is not None:
                columns *= np.sqrt(weights)
            if len(changes):
                columns[-len(changes) :] = changes.dot(columns)
            every_pair = len(changes) > 1 or len(variables[0]) < 3000
            gram += columns[None].dot(columns.T)[0] if every_pair else self.model.normal_equations(*columns)
        return gram
