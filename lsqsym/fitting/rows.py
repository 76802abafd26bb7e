"""The complete rows of a fit, and the way back from one of them to its place in the data."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lsqsym.algebra.evaluate import Array
from lsqsym.errors import LsqError
from lsqsym.model import Model
from lsqsym.runtime.rows import FitError
from lsqsym.tables import Columns, DataError
from lsqsym.tables.faults import spot_of


class Nearest(NamedTuple):
    """With errors in x: the inputs where a curve is nearest to each row, and the residuals from its tangents there."""

    inputs: list[Array]
    residuals: Array


@dataclass(frozen=True)
class Rows:
    """Complete rows, in the order of the model's variables."""

    columns: Columns
    variables: list[Array]
    weights: Array | None
    fractions: NDArray[np.object_] | None = None  # For an exact fit: the variables, and then any weights.
    input_bars: Mapping[str, Array] = field(default_factory=dict)
    times: Array | None = None  # The column that AR(1) errors go by, if one was named.
    clusters: Mapping[str, Array] = field(default_factory=dict)  # Each row's number, by the column that gave it.
    weighing: Mapping[str, Array] = field(default_factory=dict)  # The columns of weights that wait for the fit.
    nearest: Nearest | None = None  # Once they are fitted.

    def points(self, model: Model) -> Array:
        """Each input's values in a few rows from all over the data."""
        chosen = slice(None, None, len(self.variables[0]) // 64 + 1)
        return np.array([column[chosen] for column in self.variables])[: len(model.inputs)]

    @cached_property
    def counted(self) -> slice | NDArray[np.intp]:
        """The places of the rows that count, which are those whose weight is not zero."""
        return slice(None) if self.weights is None or self.weights.all() else np.flatnonzero(self.weights)

    def counted_place(self, row: int) -> str:
        """Where in the data this one of the rows that count is."""
        return self.columns.locate(row if isinstance(self.counted, slice) else int(self.counted[row]))

    def picked(self) -> "Rows":
        """Without the rows that --where left out."""
        if (picked := self.columns.picked) is None:
            return self
        rows = self.take(np.flatnonzero(picked))
        rows.columns.keys = {name: key.filter(picked.copy()) for name, key in self.columns.keys.items()}
        return rows

    def take(self, given: NDArray[np.int64]) -> "Rows":
        """A copy of some rows, by their places among all the rows as given, complete or not."""
        kept = None if self.columns.kept is None else self.columns.kept[given]
        chosen = given if kept is None else self._among_complete[given[kept]]
        whole = self.columns
        columns = Columns(
            {},
            lambda row: whole.place(int(given[row])),
            len(given) - len(chosen),
            kept,
            time_axes=whole.time_axes,
            levels=whole.levels,
        )
        return Rows(
            columns,
            [column[chosen] for column in self.variables],
            None if self.weights is None else self.weights[chosen],
            None if self.fractions is None else self.fractions[:, chosen],
            {name: bars[chosen] for name, bars in self.input_bars.items()},
            None if self.times is None else self.times[chosen],
            {name: numbers[chosen] for name, numbers in self.clusters.items()},
            {name: column[chosen] for name, column in self.weighing.items()},
        )

    @cached_property
    def _among_complete(self) -> NDArray[np.int64]:
        return np.asarray(np.cumsum(np.asarray(self.columns.kept)) - 1)


class BadRowError(DataError):
    """The fault of one row, which the message names."""


def located(error: LsqError, locate: Callable[[int], str]) -> LsqError:
    """Generated code knows a row by its index. Say which line of which file that is."""
    if isinstance(error, FitError) and error.row is not None:
        place = locate(error.row)
        return BadRowError(f"{error.cause} at {place}.", spot_of(place))
    return error


@contextmanager
def locating_faults(columns: Columns) -> Iterator[None]:
    try:
        yield
    except LsqError as error:
        raise located(error, columns.locate) from None
