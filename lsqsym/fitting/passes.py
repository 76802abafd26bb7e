"""Further passes over the rows of a fit, a block at a time."""

import math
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

BLOCK = 1 << 14
_COPIED_UP_TO = 1 << 16
_PROBE = (1 + np.modf(np.sqrt(np.arange(2.0, 1026.0)) * math.pi)[0]) / 2048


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
                squares += float(np.einsum("i,i", response, response if weights is None else weights * response))
                log_weights += 0.0 if weights is None else float(np.log(weights).sum())
        return self._replace(squares=squares, log_weights=log_weights)


class RowsChangedError(LsqError):
    def __init__(self) -> None:
        super().__init__("The data has changed since the fit, and this needs its rows. Fit again, or fit a copy.")


class Held:
    """Rows in memory, which may be the caller's own arrays. A few are copied, and many are watched for changes."""

    def __init__(self, parts: Sequence[Rows]) -> None:
        self.small = sum(len(rows.variables[0]) for rows in parts) <= _COPIED_UP_TO
        self.parts = [*map(_copied, parts)] if self.small else parts
        self.fingerprint = self._fingerprint()

    def __call__(self) -> Sequence[Rows]:
        if self._fingerprint() != self.fingerprint:
            raise RowsChangedError
        return self.parts

    def _fingerprint(self) -> list[bytes]:
        """Each run of values against fixed, unequal multipliers, so that a new order shows too."""
        marks = []
        for rows in () if self.small else self.parts:
            for column in (*rows.variables, *([] if rows.weights is None else [rows.weights])):
                whole = len(column) - len(column) % len(_PROBE)
                runs = np.einsum("ij,j", column[:whole].reshape(-1, len(_PROBE)), _PROBE)
                marks += [runs.tobytes(), column[whole:].tobytes()]
        return marks


def _copied(rows: Rows) -> Rows:
    weights = None if rows.weights is None else rows.weights.copy()
    return replace(rows, variables=[column.copy() for column in rows.variables], weights=weights)
