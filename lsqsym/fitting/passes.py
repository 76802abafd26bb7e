"""Further passes over the rows of a fit, a block at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from lsqsym.algebra import numeric
from lsqsym.errors import LsqError
from lsqsym.fitting.problem import Array, Rows
from lsqsym.model import Model

Chunks = Callable[[], Iterable[Rows]]
Where = slice | NDArray[np.intp]

BLOCK = 1 << 13  # Short enough for BLAS to leave its threads asleep.
_COPIED_UP_TO = 1 << 16


def evaluated(expression: sp.Expr, model: Model, variables: Sequence[Array]) -> Array:
    if expression.is_Symbol:
        return variables[model.variables.index(expression.name)]
    return numeric(expression, [*map(sp.Symbol, model.variables)])(*variables)


def blocks_of(rows: Rows) -> Iterator[tuple[Where, list[Array], Array | None]]:
    """The place, variables and weights of each block of rows. Those of zero weight are left out."""
    for start in range(0, len(rows.variables[0]), BLOCK):
        where: Where = slice(start, start + BLOCK)
        if rows.weights is not None and not rows.weights[where].all():
            where = start + np.flatnonzero(rows.weights[where])
        variables = [column[where] for column in rows.variables]
        if len(variables[0]):
            yield where, variables, None if rows.weights is None else rows.weights[where]


class Totals(NamedTuple):
    """The sums that the statistics need and the normal equations do not."""

    squares: float = 0.0  # Σw·y²
    log_weights: float = 0.0  # Σ log w

    def including(self, model: Model, rows: Rows) -> Self:
        squares, log_weights = self
        with np.errstate(over="ignore"):
            for _, variables, weights in blocks_of(rows):
                response = evaluated(model.response, model, variables)
                squares += float(response.dot(response if weights is None else weights * response))
                log_weights += 0.0 if weights is None else float(np.log(weights).sum())
        return self._replace(squares=squares, log_weights=log_weights)


class RowsChangedError(LsqError):
    def __init__(self) -> None:
        super().__init__("The data has changed since the fit, and this needs its rows. Fit again, or fit a copy.")


class Held:
    """Rows in memory, which may be the caller's own arrays. A few are copied, and many are watched for changes."""

    def __init__(self, rows: Rows) -> None:
        small = len(rows.variables[0]) <= _COPIED_UP_TO
        self.rows = _copied(rows) if small else rows
        self._fingerprints = None if small else rows.columns.fingerprints or rows.columns.current_fingerprints()

    def __call__(self) -> Sequence[Rows]:
        if self._fingerprints and self._fingerprints != self.rows.columns.current_fingerprints():
            raise RowsChangedError
        return [self.rows]


def _copied(rows: Rows) -> Rows:
    weights = None if rows.weights is None else rows.weights.copy()
    return replace(rows, variables=[column.copy() for column in rows.variables], weights=weights)
