"""A table: named columns from one or more sources, read whole or in pieces."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lsqsym.errors import LsqError
from lsqsym.naming import Names, matching
from lsqsym.tables.account import SkippedLines
from lsqsym.tables.columns import Columns
from lsqsym.tables.dates import read_origin
from lsqsym.tables.doubts import Doubts, date_readings
from lsqsym.tables.faults import DataError, Spot
from lsqsym.tables.fingerprints import fingerprint
from lsqsym.tables.keys import key_series
from lsqsym.tables.levels import Categories, LevelReader, key_of
from lsqsym.tables.memory import MemorySource, memory_source, row_number
from lsqsym.tables.options import GRID_OPTIONS, ReadOptions
from lsqsym.tables.pieces import FLOAT, Axes, Piece, joined
from lsqsym.tables.reader import ColumnReader
from lsqsym.tables.source import Source
from lsqsym.tables.summaries import Summaries, numbers_beside_labels
from lsqsym.tables.time_axis import TimeAxis, unit_named
from lsqsym.wording import counted

if TYPE_CHECKING:
    import polars as pl

CHUNK_ROWS = 1 << 19
_DEFAULTS = ReadOptions()
_TIME_OPTIONS = ("date_order", "time_unit", "time_origin", "clock")
_KINDS = {"f": "numbers", "M": "dates", "m": "durations"}

Key = str | int  # A column's name or its position.


def paths_in(data: Any) -> list[str]:
    """The files that `data` names. A table in memory names none."""
    paths = data if isinstance(data, list | tuple) else [data]
    return [*map(os.fspath, paths)] if all(isinstance(path, str | os.PathLike) for path in paths) else []


def open_table(data: Any, options: ReadOptions = _DEFAULTS) -> "Table":
    """Open a mapping of columns, a data frame, a path, "-" for standard input, or a list of paths."""
    if isinstance(data, Table):
        return data
    if type(data) is not dict and (paths := paths_in(data)):
        from lsqsym.tables.files import file_source

        with _usable_mends(options, len(paths)):
            return Table([file_source(path, options) for path in paths], options)
    return Table([memory_source(data)], options)


@contextmanager
def _usable_mends(options: ReadOptions, sources: int) -> Iterator[None]:
    """A reader sees one file, and gives its mends without asking whether they would be refused."""
    try:
        yield
    except DataError as error:
        is_unusable = {
            "skip": sources > 1,
            "time_origin": options.new_points,  # The fit has its own.
            "encoding": options.encoding == "cp1252",
        }
        raise error.without(*(name for name, unusable in is_unusable.items() if unusable)) from error.__cause__


class Table:
    """Made by `open_table`. It can be read any number of times."""

    def __init__(self, sources: Sequence[Source], options: ReadOptions) -> None:
        self._sources, self._options = sources, options
        self.time_axes: Axes = {}  # Like `account`, of the latest `read`.
        self.account = SkippedLines()
        untaken = [
            option
            for option in (*GRID_OPTIONS, "sheet", "separator", "encoding")
            if not any(option in source.takes for source in sources)
        ]
        if options.new_points and "encoding" in untaken:  # It may have been given for the fitted data.
            untaken.remove("encoding")
        if idle := options.given(*untaken):
            raise LsqError(f"{idle[0]} does not apply to {sources[0].label}. Leave it out.")
        if len(sources) > 1 and options.skip is not None:
            raise LsqError("--skip names lines of one file. With several files, mend the lines in the file itself.")

    @property
    def names(self) -> list[str]:
        """The headers, stripped. Those of the first file, if there are several."""
        return [name for name in self._sources[0].names if name]

    @property
    def size(self) -> int | None:
        """About how many bytes of data there are, or None for data in memory."""
        return None if self._sources[0].size is None else sum(source.size or 0 for source in self._sources)

    def read(
        self,
        names: Iterable[str],
        *,
        keys: Iterable[str] = (),
        time_axes: Axes | None = None,
        categories: Categories | None = None,
    ) -> Columns:
        """All complete rows. With `time_axes`, dates are put on those axes, and refused in any other column."""
        names, keys, levels = list(names), list(keys), self._level_readers(categories)
        if not (keys or time_axes or levels) and (clean := self._clean_arrays(names)) is not None:
            marks = {name: fingerprint(array) for name, array in clean.items()}
            if None not in marks.values():
                return Columns(clean, row_number, fingerprints=marks)
        pieces = list(self._pieces(names, keys, keys, on_axes=time_axes is not None, levels=levels))
        self.time_axes = axes = self._axes(pieces, time_axes)
        columns = joined(pieces, axes)
        self.account = columns.account
        for name, reader in levels.items():
            columns.values[key_of(name)], columns.levels[name] = reader.in_order(columns.values[key_of(name)])
        from_text = any(source.is_text for source in self._sources)
        columns.keys = {key: key_series(key, [piece.cells[key] for piece in pieces], from_text) for key in keys}
        return columns

    def chunks(self, names: Iterable[str], *, time_axes: Axes | None = None) -> Iterator[Columns]:
        """What `read` gives, a block at a time. Finding the earliest date takes another pass."""
        names, axes, progress = list(names), dict(time_axes or {}), 0.0
        for piece in self._pieces(names, on_axes=time_axes is not None):
            seen = self._axes([piece], time_axes)
            if seen.keys() - axes.keys():
                whole = piece.progress == 1 or self._options.time_origin is not None
                axes = (seen if whole else self._axes(self._pieces(names), None)) | axes
            yield from piece.columns(axes).split(CHUNK_ROWS, progress)
            progress = piece.progress

    def read_exact(self, names: Iterable[str], categories: Categories | None = None) -> dict[str, list[Fraction]]:
        """The complete rows as fractions: decimals as they are written, and floats by their shortest spelling."""
        names = list(names)
        pieces = list(self._pieces(names, as_written=names, levels=self._level_readers(categories)))
        axes = self._axes(pieces, None)
        exact: dict[str, list[Fraction]] = {name: [] for name in names}
        for piece in pieces:
            kept = piece.complete_rows
            rows = np.arange(piece.rows) if kept is None else np.flatnonzero(kept)
            for name in names:
                column = piece.values[name]
                if column.dtype == FLOAT:
                    exact[name] += piece.readers[name].fractions(piece.cells[name], rows)
                elif len(rows):
                    exact[name] += axes[name].to_fractions(column[rows])
        return exact

    def read_with_gaps(
        self, names: Sequence[str], time_axes: Axes, categories: Categories | None = None
    ) -> dict[str, NDArray[np.float64]]:
        """Every row, with NaN for what is missing. One of the `categories` gives its levels' numbers."""
        levels = self._level_readers({name: each for name, each in (categories or {}).items() if name in names})
        pieces = list(
            self._pieces([name for name in names if name not in levels], on_axes=True, levels=levels, fitted=False)
        )
        keys = {name: key_of(name) if name in levels else name for name in names}
        axes, self.account = self._axes(pieces, time_axes), sum((piece.account for piece in pieces), SkippedLines())
        return {name: np.concatenate([each.with_gaps(keys[name], axes.get(name)) for each in pieces]) for name in names}

    def frame(self, names: Iterable[str]) -> "pl.DataFrame":
        """Every row and column. The named ones are as they were read, and the others as they were written."""
        import polars as pl

        first, read = self._sources[0], {self._sources[0].position(name): name for name in names}
        others = [k for k in range(len(first.names)) if k not in read]
        keys: dict[int, str | int] = {k: k for k in others}
        if len(self._sources) > 1:  # Their columns may come in any order.
            shared = (k for k in others if all(len(matching(first.names[k], s.names)) == 1 for s in self._sources))
            keys = {k: first.names[k] for k in shared}
        pieces = list(self._pieces([*read.values()], [*keys.values()], [*keys.values()], on_axes=True, fitted=False))
        columns = {k: key_series("", [each.cells[key] for each in pieces], first.is_text) for k, key in keys.items()}
        for k, name in read.items():
            parts = [each.values[name] for each in pieces]
            kind = next((part.dtype for part in parts if part.dtype != FLOAT), FLOAT)
            columns[k] = key_series("", [np.concatenate([part.astype(kind) for part in parts])], from_text=False)
        headers = Names()
        used = (k for k in sorted(columns) if first.names[k] or columns[k].count())
        return pl.DataFrame([columns[k].alias(headers.new(first.names[k] or "unnamed")) for k in used])

    def date_orders(self, names: Iterable[str]) -> set[str]:
        """The orders of day, month and year that fit every date written in these columns."""
        readers = (ColumnReader(each, each.position(name), self._options) for each in self._sources for name in names)
        return set.intersection(*(reader.date_orders() for reader in readers))

    def refuse_other_table(self) -> None:
        """For when the model does not suit these columns: say so if it suits another table in the same file."""
        self._sources[0].refuse_other_table(())

    def refuse_empty_columns(self, names: Sequence[str], categories: Sequence[str]) -> None:
        """For when too few rows are complete: say so if a column has no value at all."""
        # A level is read only in the rows that are picked.
        levels = {} if self._options.selection else self._level_readers(dict.fromkeys(categories))
        empty = {name: name for name in names} | {name: key_of(name) for name in levels}
        rows = 0
        for piece in self._pieces([*names], on_axes=True, levels=levels):
            empty = {name: key for name, key in empty.items() if np.isnan(piece.values[key]).all()}
            rows += piece.rows
            if not empty:
                return
        if rows:
            name = next(iter(empty))
            cause = f"Column {name} is empty in {'all ' if rows > 1 else 'its '}{counted(rows, 'row')}."
            raise DataError(cause, Spot(column=name)) from None

    def _level_readers(self, categories: Categories | None) -> dict[str, LevelReader]:
        return {name: LevelReader(name, each, self._options.markers) for name, each in (categories or {}).items()}

    def _clean_arrays(self, names: list[str]) -> dict[str, NDArray[np.float64]] | None:
        """The caller's own arrays, where they need no work."""
        source = self._sources[0]
        if (
            not isinstance(source, MemorySource)
            or self._options.markers
            or self._options.given(*_TIME_OPTIONS, "selection")
        ):
            return None
        arrays = {}
        for name in names:
            array = source.columns[source.position(name)]
            if type(array) is not np.ndarray or array.dtype != FLOAT or array.ndim != 1:
                return None
            if date_readings(array[:1]):
                return None
            arrays[name] = array
        return arrays if len(set(map(len, arrays.values()))) <= 1 else None

    def _pieces(
        self,
        asked: list[str],
        keys: Sequence[Key] = (),
        as_written: Sequence[Key] = (),
        on_axes: bool = False,
        levels: Mapping[str, LevelReader] | None = None,
        fitted: bool = True,
    ) -> Iterator[Piece]:
        with _usable_mends(self._options, len(self._sources)):
            yield from self._read_pieces(asked, keys, as_written, on_axes, levels or {}, fitted)

    def _read_pieces(
        self,
        asked: list[str],
        keys: Sequence[Key],
        as_written: Sequence[Key],
        on_axes: bool,
        levels: Mapping[str, LevelReader],
        fitted: bool,
    ) -> Iterator[Piece]:
        selection = self._options.selection
        tested, texts = (selection.numbers, selection.texts) if selection else ([], [])
        names = [*dict.fromkeys([*asked, *tested])]
        keys, as_written = [*keys, *texts, *levels], [*as_written, *texts, *levels]
        # Every file's header is checked before any is read.
        places = [{name: source.position(name) for name in (*names, *keys)} for source in self._sources]
        kinds: dict[str, str] = {}
        doubts = Doubts(asked, self._options, fitted)
        timed, done, total = False, 0, sum(source.size or 1 for source in self._sources)
        for source, positions in zip(self._sources, places, strict=True):
            readers = {name: ColumnReader(source, positions[name], self._options) for name in names}
            wanted = {positions[name]: reader.settled_mark for name, reader in readers.items()}
            summaries = Summaries(source, asked, self._options)
            doubts.open(source)
            for block in source.blocks({**wanted, **{positions[name]: lambda: None for name in as_written}}):
                cells = {name: block.cells[position] for name, position in positions.items()}
                values = {
                    name: reader.read(numbers_beside_labels(cells[name], block.labels), block.place)
                    for name, reader in readers.items()
                }
                for name, reader in readers.items():
                    if reader.kind and kinds.setdefault(name, reader.kind) != reader.kind:
                        now, before = _KINDS[reader.kind], _KINDS[kinds[name]]
                        cause = f"Column {name} holds {now} in {source.label}, but {before} in an earlier file."
                        raise DataError(cause, Spot(source.label, column=name))
                progress = (done + block.progress * (source.size or 1)) / total
                piece = Piece(values, cells, readers, block.place, progress, block.account)
                if selection:
                    piece.select(selection, source.is_text, asked)
                piece = summaries.sifted(piece, block)
                if levels:
                    piece = _with_levels(piece, levels, from_file=source.size is not None)
                doubts.add(piece)
                yield piece
                timed |= any(column.dtype != FLOAT for column in values.values())
            summaries.close()
            doubts.close()
            done += source.size or 1
        doubts.finish()
        idle = self._options.given(*(each for each in _TIME_OPTIONS if getattr(self._options, each) != "none"))
        if kinds and not timed and not on_axes and idle:
            raise LsqError(
                f"{idle[0]} is for dates and times, but {', '.join(names)} hold plain numbers. Leave it out."
            )

    def _axes(self, pieces: Iterable[Piece], given: Axes | None) -> dict[str, TimeAxis]:
        earliest: dict[str, Any] = {}
        for piece in pieces:
            for name, column in piece.values.items():
                if column.dtype != FLOAT and len(present := column[~np.isnat(column)]):
                    earliest[name] = min(present.min(), earliest.get(name, present[0]))
                elif given and name in given and piece.readers[name].kind == "f":
                    _refuse_numbers(name, given[name], column if self.size is None else None)
        if given is not None:
            for name, first in earliest.items():
                if name not in given or (given[name].origin is None) != (first.dtype.kind == "m"):
                    cause = f"Column {name} holds {_KINDS[first.dtype.kind]}, but did not in the fitted data."
                    raise DataError(cause, Spot(column=name))
            return dict(given)
        origin = read_origin(self._options.time_origin, self._options.order)
        unit = unit_named(self._options.time_unit)
        return {
            name: TimeAxis(None if first.dtype.kind == "m" else first if origin is None else origin, unit)
            for name, first in earliest.items()
        }


def _with_levels(piece: Piece, levels: Mapping[str, LevelReader], *, from_file: bool) -> Piece:
    """A new piece, since a missing level changes which rows are complete."""
    picked = True if piece.picked is None else piece.picked
    numbers = {
        key_of(name): reader.read(piece.cells[name], piece.place, picked, from_file=from_file)
        for name, reader in levels.items()
    }
    return replace(piece, values=piece.values | numbers)


def _refuse_numbers(name: str, axis: TimeAxis, in_memory: NDArray[Any] | None) -> None:
    """In a file, these are as likely to be years, or a spreadsheet's serial numbers, as places on the axis."""
    if axis.origin is not None and (in_memory is None or date_readings(in_memory, ["ymd"])):
        cause = f"Column {name} holds numbers, but held dates in the fitted data. Write dates, as in 2024-03-04."
        raise DataError(cause, Spot(column=name))
