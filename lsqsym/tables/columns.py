"""Checked columns: what the rest of lsqsym sees of the data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from lsqsym.tables.account import SkippedLines
from lsqsym.tables.fingerprints import fingerprint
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
    account: SkippedLines = field(default_factory=SkippedLines)
    fingerprints: dict[str, bytes | None] | None = None
    """Of `values`, where reading has already taken them."""
    picked: NDArray[np.bool_] | None = None
    """Which input rows a selection took. The rest count among the dropped."""
    levels: dict[str, Sequence[str]] = field(default_factory=dict)

    def current_fingerprints(self) -> dict[str, bytes | None]:
        return {name: fingerprint(column) for name, column in self.values.items()}

    def locate(self, row: int) -> str:
        """Where index `row` of `values` came from, such as "line 12 of data.csv"."""
        return self.place(int(row if self.kept is None else np.flatnonzero(self.kept)[row]))

    def split(self, rows: int, progress_before: float) -> Iterator[Columns]:
        """Views of at most `rows` input rows each, without keys."""
        total = len(next(iter(self.values.values()), ())) + self.dropped
        first = 0
        for start in range(0, max(total, 1), rows):
            size = min(rows, total - start)
            kept = None if self.kept is None else self.kept[start : start + size]
            count = size if kept is None else int(np.count_nonzero(kept))
            left = (total - start - size) / max(total, 1)
            yield Columns(
                values={name: column[first : first + count] for name, column in self.values.items()},
                place=self._place_from(start),
                dropped=size - count,
                kept=kept if count < size else None,
                time_axes=self.time_axes,
                progress=self.progress - left * (self.progress - progress_before),
                account=SkippedLines() if start else self.account,
            )
            first += count

    def _place_from(self, start: int) -> Place:
        return lambda row: self.place(start + row)
