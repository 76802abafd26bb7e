"""Checked columns: what the rest of lsqsym sees of the data."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from lsqsym.tables.source import Place
from lsqsym.tables.time_axis import TimeAxis

if TYPE_CHECKING:
    import polars as pl


@dataclass(slots=True)
class Columns:
    """The complete rows of some columns, as finite doubles. The arrays may be the caller's own: never write to them."""

    values: dict[str, NDArray[np.float64]]
    place: Place
    """Names an input row, dropped ones included."""
    dropped: int = 0
    kept: NDArray[np.bool_] | None = None
    """Which input rows are in `values`; None if all are."""
    keys: dict[str, pl.Series] = field(default_factory=dict)
    """The key columns, for every input row."""
    time_axes: dict[str, TimeAxis] = field(default_factory=dict)
    progress: float = 1.0
    """The share of the input that has been read, from 0 to 1."""

    def locate(self, row: int) -> str:
        """Where index `row` of `values` came from, such as "line 12 of data.csv"."""
        return self.place(int(row if self.kept is None else np.flatnonzero(self.kept)[row]))
