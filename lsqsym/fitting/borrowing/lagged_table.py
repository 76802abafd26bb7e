"""A table that has a model's lags among its columns."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from lsqsym.fitting.borrowing.neighbours import NONE, Indices, combined
from lsqsym.fitting.borrowing.series import EarlierRows, clock_of, earlier_rows, unread_clock
from lsqsym.model.borrowed import Lag
from lsqsym.tables import Table, TimeAxis
from lsqsym.tables.account import NO_LAG, SkippedLines
from lsqsym.tables.keys import key_series
from lsqsym.tables.levels import LevelReader
from lsqsym.tables.pieces import FLOAT, Axes, Piece, place_among
from lsqsym.tables.reader import ColumnReader, UnreadCellError
from lsqsym.tables.table import Key
from lsqsym.wording import counted

if TYPE_CHECKING:
    import polars as pl


class LaggedTable(Table):
    """The lags are found before any row is left out, so a gap or --where makes no new neighbours.

    A lag stays within each group of `by`. It stays within the values of one of the `labels` if they come in blocks.
    """

    def __init__(self, table: Table, lags: Sequence[Lag], by: Sequence[str] = (), labels: Sequence[str] = ()) -> None:
        super().__init__(table._sources, table._options)
        self._lags = lags
        self._by = by
        self._labels = labels
        self._headers = table.names
        # Like `account`, these are of the latest `read`.
        self.settled = {lag.name: lag for lag in lags}  # With what they were found to go by.
        self.lacks_lag = np.zeros(0, bool)  # Whether each row is left out for that alone.

    @property
    def names(self) -> list[str]:
        return [*dict.fromkeys([*self._headers, *self.settled])]

    @property
    def needed(self) -> list[str]:
        """The data's own columns that the lags come from."""
        return [*self._numbers, *self._groupings, *self._by]

    def frame(self, names: Iterable[str]) -> "pl.DataFrame":
        """Only the data's own columns."""
        own = (self.settled[name].column if name in self.settled else name for name in names)
        return super().frame(dict.fromkeys(own))

    @cached_property
    def _clocks(self) -> dict[str, str | None]:
        return {lag.name: clock_of(lag, self._headers) for lag in self._lags}

    @property
    def _numbers(self) -> list[str]:
        return [*(lag.column for lag in self._lags), *filter(None, self._clocks.values())]

    @property
    def _groupings(self) -> list[str]:
        return [*dict.fromkeys([*self._labels, *(name for lag in self._lags for name in lag.within)])]

    def _clean_arrays(self, names: list[str]) -> None:
        return None

    def _pieces(
        self,
        asked: list[str],
        keys: Sequence[Key] = (),
        as_written: Sequence[Key] = (),
        on_axes: bool = False,
        levels: Mapping[str, LevelReader] | None = None,
        fitted: bool = True,
    ) -> Iterator[Piece]:
        """All the pieces are read before the first is given, since a row's neighbour may lie in any."""
        lags = [lag for lag in self._lags if lag.name in asked]
        if not lags:
            return super()._pieces(asked, keys, as_written, on_axes, levels, fitted)
        numbers = [*dict.fromkeys([*(name for name in asked if name not in self.settled), *self._numbers])]
        labels = [*self._groupings, *self._by]
        written = [self.settled[str(name)].column if name in self.settled else name for name in as_written]
        try:
            pieces = [*super()._pieces(numbers, [*keys, *labels], [*written, *labels], on_axes, levels, fitted)]
        except UnreadCellError as error:
            for lag in lags:
                if (clock := self._clocks[lag.name]) == error.spot.column and clock not in asked:
                    raise unread_clock(lag, error) from None
            raise
        found = self._earlier_rows(pieces, lags)
        self.settled |= {lag.name: lag for lag in found.lags}
        return iter(self._with_lags(pieces, found, unasked={*numbers} - {*asked}))

    def _earlier_rows(self, pieces: Sequence[Piece], lags: Sequence[Lag]) -> EarlierRows:
        one_group = np.zeros(sum(piece.rows for piece in pieces), np.int64)
        fits = combined(one_group, (self._key_numbers(pieces, key) for key in self._by))
        labels = {name: self._level_numbers(pieces, name) for name in self._groupings}
        clocks = {lag.name: _whole(pieces, clock) for lag in lags if (clock := self._clocks[lag.name])}
        doubtful = [name for name in self._labels if name not in self._by]
        return earlier_rows(lags, fits, labels, doubtful, clocks, place_among(pieces))

    def _key_numbers(self, pieces: Sequence[Piece], key: str) -> Indices:
        """As in a table of fits, the rows with no key are one more group."""
        from_text = any(source.is_text for source in self._sources)
        keys = key_series(key, [piece.cells[key] for piece in pieces], from_text)
        return keys.to_physical().rank("dense").fill_null(0).to_numpy().astype(np.int64)

    def _level_numbers(self, pieces: Sequence[Piece], name: str) -> Indices:
        reader = LevelReader(name, None, self._options.markers)
        parts = [reader.read(piece.cells[name], piece.place, True, from_file=self.size is not None) for piece in pieces]
        return np.nan_to_num(np.concatenate(parts), nan=NONE).astype(np.int64)

    def _with_lags(self, pieces: Sequence[Piece], found: EarlierRows, unasked: set[str]) -> list[Piece]:
        values = {lag.name: _at(_whole(pieces, lag.column), found.rows[lag.name]) for lag in found.lags}
        readers = {lag.name: cast("ColumnReader", _LagReader(pieces, lag.column)) for lag in found.lags}
        starts = [0, *accumulate(piece.rows for piece in pieces)]
        lagged = []
        lacking = []
        for piece, (start, stop) in zip(pieces, pairwise(starts), strict=True):
            own = replace(piece, values={name: each for name, each in piece.values.items() if name not in unasked})
            whole = replace(
                piece,
                values=own.values | {name: each[start:stop] for name, each in values.items()},
                cells={**piece.cells, **{name: rows[start:stop] for name, rows in found.rows.items()}},
                readers=piece.readers | readers,
            )
            lacks = _is_complete(own) & ~_is_complete(whole)
            if count := int(np.count_nonzero(lacks)):
                whole.account += SkippedLines({NO_LAG: (count, piece.place(int(lacks.argmax())))})
            lagged.append(whole)
            lacking.append(lacks)
        lagged[0].account += SkippedLines(remarks=(*found.remarks, *_on_unpicked(lagged, found)))
        self.lacks_lag = np.concatenate(lacking)
        return lagged

    def _axes(self, pieces: Iterable[Piece], given: Axes | None) -> dict[str, TimeAxis]:
        """A lag of a date shares its column's origin, so that t - lag(t, 1) is the time between them."""
        axes = super()._axes(pieces, given)
        if given is not None:
            return axes
        for column in {lag.column for lag in self._lags}:
            family = [column, *(lag.name for lag in self._lags if lag.column == column)]
            if dated := [name for name in family if name in axes and axes[name].origin is not None]:
                earliest = min((axes[name] for name in dated), key=lambda axis: cast("Any", axis.origin))
                axes |= dict.fromkeys(dated, earliest)
        return axes


class _LagReader:
    """Stands for a `ColumnReader`. A lag's cells are the places of the rows that it comes from."""

    def __init__(self, pieces: Sequence[Piece], column: str) -> None:
        self._pieces = pieces
        self._column = column
        self.kind = pieces[-1].readers[column].kind

    def fractions(self, column: Indices, rows: NDArray[np.intp]) -> list[Fraction]:
        return [self._written[place] for place in column[rows].tolist()]

    @cached_property
    def _written(self) -> dict[int, Fraction]:
        written: dict[int, Fraction] = {}
        start = 0
        for piece in self._pieces:
            present = np.flatnonzero(~np.isnan(piece.values[self._column]))
            fractions = piece.readers[self._column].fractions(piece.cells[self._column], present)
            written |= zip((start + present).tolist(), fractions, strict=True)
            start += piece.rows
        return written


def _on_unpicked(pieces: Sequence[Piece], found: EarlierRows) -> Iterator[str]:
    """A condition that is meant to shut out a bad value does not keep it from the next row."""
    if pieces[0].picked is None:
        return
    picked = np.concatenate([np.asarray(piece.picked) for piece in pieces])
    is_fitted = np.concatenate([*map(_is_complete, pieces)])
    borrows = np.any([~picked[rows[is_fitted]] for rows in found.rows.values()], axis=0)
    if count := int(np.count_nonzero(borrows)):
        yield (
            f"In {counted(count, 'row')}, a lag comes from a row that --where left out. "
            "If such a value is not to be used at all, make it a missing one."
        )


def _whole(pieces: Sequence[Piece], name: str) -> NDArray[Any]:
    """A piece in which every date is missing reads as numbers."""
    parts = [piece.values[name] for piece in pieces]
    kind = next((part.dtype for part in parts if part.dtype != FLOAT), FLOAT)
    return np.concatenate([part.astype(kind, copy=False) for part in parts])


def _at(column: NDArray[Any], rows: Indices) -> NDArray[Any]:
    values = column[rows]
    values[rows == NONE] = np.nan if column.dtype == FLOAT else "NaT"
    return values


def _is_complete(piece: Piece) -> NDArray[np.bool_]:
    return np.broadcast_to(True if piece.complete_rows is None else piece.complete_rows, piece.rows)
