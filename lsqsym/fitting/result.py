"""What a fit found."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from lsqsym.algebra import ExactFit
from lsqsym.errors import LsqError
from lsqsym.fitting.equation import equation_of
from lsqsym.fitting.problem import Array, Rows
from lsqsym.model import Model
from lsqsym.tables import TimeAxis, open_table

_KEYS = (
    "coefficients",
    "standard_errors",
    "covariance",
    "n",
    "dropped",
    "dof",
    "s_r",
    "s_t",
    "r2",
    "digits",
    "equation",
)


def defined(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """The attributes match the keys of `to_dict` and of `fit --json`. What the data leaves undefined is None."""

    model: Model
    solved: Any  # The generated module's Result.
    dropped: int
    absolute: bool  # Whether the rows had error bars, which set the scale of the covariance.
    ridge: float | None
    time_axes: dict[str, TimeAxis]
    points: Array  # Each input's values in a few rows from all over the data.
    chunks: Callable[[], Iterable[Rows]] | None  # Another pass over the rows. An Accumulator has none.
    fractions: ExactFit | None = None
    # Parameters inside the terms. `model` has their found values put in, and `solved` lists them after the coefficients.
    searched: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.model.coefficients, *self.searched)

    @cached_property
    def exact(self) -> dict[str, Fraction] | None:
        if self.fractions is None:
            return None
        return {
            name: Fraction(a.p, a.q) for name, a in zip(self.model.coefficients, self.fractions.solution, strict=True)
        }

    @cached_property
    def coefficients(self) -> dict[str, float]:
        values = self.solved.coefficients if self.exact is None else self.exact.values()
        return dict(zip(self.names, map(float, values), strict=True))

    @cached_property
    def standard_errors(self) -> dict[str, float | None]:
        errors = (
            np.hypot.reduce(np.abs(self.solved.root), axis=1)
            if self.absolute and not self.ridge
            else self.solved.standard_errors
        )
        return dict(zip(self.names, map(defined, errors), strict=True))

    @cached_property
    def covariance(self) -> Array | None:
        matrix: Array = (
            self.solved.root @ self.solved.root.T if self.absolute and not self.ridge else self.solved.covariance
        )
        return None if np.isnan(matrix).any() else matrix

    @property
    def n(self) -> int:
        return int(self.solved.n)

    @property
    def dof(self) -> int:
        return self.n - len(self.solved.whitener)

    @property
    def s_r(self) -> float:
        return float(self.solved.s_r if self.fractions is None else self.fractions.s_r)

    @property
    def s_t(self) -> float:
        return float(self.solved.s_t if self.fractions is None else self.fractions.s_t)

    @property
    def r2(self) -> float | None:
        return defined(self.solved.r2)

    @property
    def digits(self) -> float:
        return float(self.solved.digits)

    @cached_property
    def equation(self) -> str:
        return equation_of(self.model, self.solved, list(self.points))

    def predict(self, new: Any) -> Array:
        """The left side's value for each row of a table, or NaN where an input is missing."""
        table = open_table(new)
        columns = table.read(self.model.inputs or table.names[:1], time_axes=self.time_axes)
        count = len(next(iter(columns.values.values()), ())) + columns.dropped
        if not columns.values:
            raise LsqError("The table of new points has no columns.")
        predicted = np.full(count, np.nan)
        where = slice(None) if columns.kept is None else columns.kept
        predicted[where] = self.solved.predict(*(columns.values[name] for name in self.model.inputs))
        return predicted

    def to_dict(self) -> dict[str, Any]:
        found = {key: getattr(self, key) for key in _KEYS}
        found["covariance"] = None if self.covariance is None else [[*map(defined, row)] for row in self.covariance]
        return found | ({} if self.exact is None else {"exact": {name: str(a) for name, a in self.exact.items()}})

    def __repr__(self) -> str:
        return f"<lsqsym fit of {self.n} rows: {self.equation}>"
