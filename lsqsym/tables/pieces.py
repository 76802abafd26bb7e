"""Blocks whose cells have been read, on their way to becoming checked columns."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lsqsym.tables.account import UNPICKED, SkippedLines
from lsqsym.tables.columns import Columns
from lsqsym.tables.fingerprints import surely_finite
from lsqsym.tables.keys import key_series
from lsqsym.tables.options import Selection
from lsqsym.tables.reader import ColumnReader
from lsqsym.tables.source import Place
from lsqsym.tables.time_axis import TimeAxis

FLOAT = np.dtype(np.float64)
Axes = Mapping[str, TimeAxis]


@dataclass
class Piece:
    """A block whose cells have been read. Times are still times, and incomplete rows are still in."""

    values: dict[str, NDArray[Any]]
    cells: dict[str | int, Any]
    readers: dict[str, ColumnReader]
    place: Place
    progress: float
    account: SkippedLines
    picked: NDArray[np.bool_] | None = None

    @property
    def rows(self) -> int:
        return len(next(iter(self.cells.values()), ()))

    @cached_property
    def complete_rows(self) -> NDArray[np.bool_] | None:
        unsure = [column for column in self.values.values() if column.dtype != FLOAT or not surely_finite(column)]
        incomplete = np.logical_or.reduce([np.isnan(column) for column in unsure])
        incomplete = incomplete if self.picked is None else incomplete | ~self.picked
        return ~incomplete if incomplete.any() else None

    def columns(self, axes: Axes) -> Columns:
        kept = self.complete_rows
        values = {}
        for name, column in self.values.items():
            column = column if kept is None else column[kept]
            timed = column.dtype != FLOAT and len(column)
            values[name] = axes[name].to_numbers(column) if timed else column.astype(FLOAT, copy=False)
        dropped = 0 if kept is None else len(kept) - int(np.count_nonzero(kept))
        return Columns(
            values,
            self.place,
            dropped,
            kept,
            time_axes=dict(axes),
            progress=self.progress,
            account=self.account,
            picked=self.picked,
        )

    def with_gaps(self, name: str, axis: TimeAxis | None) -> NDArray[np.float64]:
        column = self.values[name]
        if column.dtype == FLOAT:
            return column
        return np.where(np.isnat(column), np.nan, axis.to_numbers(column) if axis else np.nan)

    def without(self, rows: NDArray[np.intp], reason: str) -> "Piece":
        """Less these rows, which are counted as skipped."""
        if not len(rows):
            return self
        is_kept = np.ones(self.rows, bool)
        is_kept[rows] = False
        kept = np.flatnonzero(is_kept)
        place = self.place
        return replace(
            self,
            values={name: column[is_kept] for name, column in self.values.items()},
            cells={
                name: [*compress(cells, is_kept)] if isinstance(cells, list) else cells.filter(is_kept)
                for name, cells in self.cells.items()
            },
            place=lambda row: place(int(kept[row])),
            account=self.account + SkippedLines({reason: (len(rows), place(int(rows[0])))}),
            picked=None if self.picked is None else self.picked[is_kept],
        )

    def select(self, selection: Selection, from_text: bool, kept: Sequence[str]) -> None:
        texts = {name: key_series(name, [self.cells[name]], from_text) for name in selection.texts}
        found = selection.holds(self.values, {name: each.cast(str).fill_null("") for name, each in texts.items()})
        self.values, self.picked = {name: self.values[name] for name in kept}, np.broadcast_to(found, self.rows)
        if others := self.rows - int(np.count_nonzero(self.picked)):
            self.account += SkippedLines({UNPICKED: (others, self.place(int(self.picked.argmin())))})


def place_among(pieces: Sequence[Piece]) -> Place:
    """Names a row by its index among those of all the pieces."""
    starts = [0, *accumulate(piece.rows for piece in pieces[:-1])]
    places = [piece.place for piece in pieces]

    def place(row: int) -> str:
        index = bisect_right(starts, row) - 1
        return places[index](row - starts[index])

    return place


def joined(pieces: Sequence[Piece], axes: Axes) -> Columns:
    parts, sizes = [piece.columns(axes) for piece in pieces], [piece.rows for piece in pieces]
    if len(parts) == 1:
        return parts[0]
    place = place_among(pieces)
    values = {name: np.concatenate([part.values[name] for part in parts]) for name in parts[0].values}
    dropped = sum(part.dropped for part in parts)
    masks = (np.ones(size, bool) if part.kept is None else part.kept for part, size in zip(parts, sizes, strict=True))
    kept = np.concatenate(list(masks)) if dropped else None
    account = sum((part.account for part in parts), SkippedLines())
    picked = None if parts[0].picked is None else np.concatenate([np.asarray(part.picked) for part in parts])
    return Columns(values, place, dropped, kept, time_axes=parts[0].time_axes, account=account, picked=picked)
