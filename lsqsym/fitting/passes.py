"""Further passes over the rows of a fit, a block at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from lsqsym.algebra.curve import Curve
from lsqsym.algebra.evaluate import Array, evaluate
from lsqsym.errors import LsqError
from lsqsym.fitting.posing import table_for
from lsqsym.fitting.problem import Problem
from lsqsym.fitting.rows import Nearest, Rows
from lsqsym.model import Model
from lsqsym.tables import Columns, Table, TimeAxis
from lsqsym.tables.memory import row_number

Where = slice | NDArray[np.intp]

BLOCK = 1 << 13  # Short enough for BLAS to leave its threads asleep.
_COPIED_UP_TO = 1 << 16


def slices(start: int, stop: int, size: int) -> list[slice]:
    """The rows from `start` to `stop`, `size` at a time."""
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]


def evaluated(expression: sp.Expr, model: Model, variables: Sequence[Array]) -> Array:
    if expression.is_Symbol:
        return variables[model.variables.index(expression.name)]
    return np.broadcast_to(evaluate(expression, dict(zip(model.variables, variables, strict=True))), len(variables[0]))


def fitted_values(curve: Curve, model: Model, variables: Sequence[Array]) -> Array:
    fitted = np.empty(len(variables[0]))
    for where in slices(0, len(fitted), 2 * BLOCK):
        fitted[where] = curve.at({name: each[where] for name, each in zip(model.variables, variables, strict=True)})
    return fitted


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


def totals_of(model: Model, rows: Rows) -> Totals:
    left = model.left - model.known_offset
    squares = log_weights = 0.0
    with np.errstate(over="ignore"):
        for _, variables, weights in blocks_of(rows):
            response = evaluated(left, model, variables)
            squares += float(response.dot(response if weights is None else weights * response))
            log_weights += 0.0 if weights is None else float(np.log(weights).sum())
    return Totals(squares, log_weights)


def extent_of(rows: Rows) -> Array:
    """Each variable's least value, and minus its greatest, so that the minimum of two extents is their union."""
    columns = (each[rows.counted] for each in rows.variables)
    return np.array([[each.min(initial=np.inf), -each.max(initial=-np.inf)] for each in columns])


class RowsChangedError(LsqError):
    def __init__(self) -> None:
        super().__init__("The data has changed since the fit, and this needs its rows. Fit again, or fit a copy.")


class Held:
    """Rows in memory, which may be the caller's own arrays. A few are copied, and many are watched for changes."""

    def __init__(self, rows: Rows, weights: Array | None, nearest: Nearest | None = None) -> None:
        variables = rows.variables
        columns = rows.columns
        self._watched: Columns | None = None
        self._changed = False
        if len(variables[0]) <= _COPIED_UP_TO:
            variables = [column.copy() for column in variables]
            weights = None if weights is None else weights.copy()
        else:
            marks = columns.fingerprints or columns.current_fingerprints()
            self._watched = Columns(columns.values, row_number, fingerprints=marks)
        # The reader's own Columns would keep a file's blocks alive, to name its lines.
        bare = Columns({}, row_number, columns.dropped, columns.kept)
        self.rows = Rows(bare, variables, weights, clusters=rows.clusters, nearest=nearest)

    def __call__(self) -> Sequence[Rows]:
        if self._has_changed():
            raise RowsChangedError
        return [self.rows]

    def _has_changed(self) -> bool:
        if self._watched is None:
            return self._changed
        return self._watched.fingerprints != self._watched.current_fingerprints()

    def __getstate__(self) -> dict[str, Any]:
        """A loaded copy has arrays of its own, and another machine may round a fingerprint differently."""
        return {"rows": self.rows, "_watched": None, "_changed": self._has_changed()}


@dataclass(frozen=True)
class Reread:
    """Rows that are read afresh for each pass. A part is a table of files, a path or a partition of a Dask frame."""

    problem: Problem
    parts: Sequence[Any]
    time_axes: dict[str, TimeAxis]

    @property
    def is_of_files(self) -> bool:
        return isinstance(self.parts[0], Table | str)

    def __call__(self) -> Iterator[Rows]:
        for part in self.parts:
            yield from chunks_in(self.problem, part if self.is_of_files else part.compute(), self.time_axes)


def chunks_in(problem: Problem, part: Any, time_axes: dict[str, TimeAxis] | None) -> Iterator[Rows]:
    return replace(problem, table=table_for(problem.spec, part)).chunks(time_axes)
