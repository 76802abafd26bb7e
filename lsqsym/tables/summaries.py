"""Rows that are totals, means or other summaries of the rows beside them.

A row is skipped if both its label and its arithmetic say that it is one. One sign alone stops the reading, unless the
label is like its neighbours'. A row that is not picked, or that is named by `keep`, is never queried.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress, groupby
from typing import Any, NamedTuple

import numpy as np

from lsqsym.tables.arithmetic import Array, Statistics
from lsqsym.tables.cells import is_value
from lsqsym.tables.faults import DataError, Mend, Spot
from lsqsym.tables.labels import Label
from lsqsym.tables.options import ReadOptions
from lsqsym.tables.pieces import FLOAT, Piece
from lsqsym.tables.source import Block, Source
from lsqsym.tables.unlabelled import Unlabelled, condition_against
from lsqsym.wording import counted

_RUN_OF_A_CATEGORY = 3  # Two rows in a row may be a subtotal, and that of a larger group.
_MOST_LISTED = 100  # Of lines in a mend that could name their label instead.
_MOST_LABELS = 5  # In one condition.


class _Row(NamedTuple):
    line: int
    label: Label
    numbers: Array


def numbers_beside_labels(cells: Any, labels: Sequence[Label]) -> Any:
    """One column's cells, without the words in labelled rows. Total may stand where the others have a number."""
    is_text = isinstance(cells, list) or str(getattr(cells, "dtype", "")) == "String"
    words = [
        row for row, _, _ in labels if is_text and isinstance(cells[row], str) and not is_value(cells[row].strip())
    ]
    if not words:
        return cells
    if not isinstance(cells, list):
        return cells.clone().scatter(words, None)
    emptied = cells.copy()
    for row in words:
        emptied[row] = None
    return emptied


class Summaries:
    """Watches one pass over one file.

    A labelled row is left out at once, since the rows that it sums may be still to come. If they never do, `close`
    refuses the file.
    """

    def __init__(self, source: Source, names: Sequence[str], options: ReadOptions) -> None:
        self._source, self._names, self._options = source, names, options
        self._unlabelled = Unlabelled(source, [*map(source.position, names)], options)
        self._categories: set[str] = set()  # Labels that stand in runs.
        self._all: Statistics | None = None
        self._latest: Statistics | None = None  # Of the rows since a labelled one, or else of those just above it.
        self._is_after_label = False
        self._waiting: list[_Row] = []  # For the block below them.
        self._unproved: list[_Row] = []  # They may yet sum the whole table.
        self._lines: list[int] = []
        self._labels: set[tuple[int, str]] = set()

    def sifted(self, piece: Piece, block: Block) -> Piece:
        """Without its summaries."""
        if self._options.new_points or self._source.size is None or not (self._names and piece.rows):
            return piece
        # Dates have no sum.
        read = (piece.values[name] for name in self._names)
        columns = [each if each.dtype == FLOAT else np.full(piece.rows, np.nan) for each in read]
        labels = [*self._of_summaries(block, piece)]
        skipped, start = [], 0
        for label in labels:
            self._add([column[start : label.row] for column in columns])
            start = label.row + 1
            row = _Row(block.lines[label.row], label, np.array([column[label.row] for column in columns]))
            if self._skips(row, piece):
                skipped.append(label.row)
        self._add([column[start:] for column in columns])
        self._unlabelled.add(columns, block.lines, piece.complete_rows, [label.row for label in labels])
        return _without(piece, skipped) if skipped else piece

    def _of_summaries(self, block: Block, piece: Piece) -> Iterator[Label]:
        """Without those that are data: the kept, a category's, and a short word that has no other label beside it."""
        labels = [label for label in block.labels if not self._options.keeps(block.lines[label.row])]
        among_picked = np.arange(piece.rows) if piece.picked is None or not labels else np.cumsum(piece.picked)
        picked = [label for label in labels if piece.picked is None or piece.picked[label.row]]
        for (text, _), run in groupby(
            enumerate(picked), lambda pair: (pair[1].text, among_picked[pair[1].row] - pair[0])
        ):
            if len([*run]) >= _RUN_OF_A_CATEGORY:
                self._categories.add(text)
        texts = {label.row: label.text for label in labels}
        for label in labels:
            beside = {texts.get(label.row - 1), texts.get(label.row + 1)} - {None, label.text}
            if label.text not in self._categories and (beside or not label.is_short):
                yield label

    def _add(self, columns: Sequence[Array]) -> None:
        if len(columns[0]):
            found = Statistics.of(columns, with_spread=self._source.is_text)
            self._all = found.merged(self._all)
            self._latest = found if self._is_after_label else found.merged(self._latest)
            self._is_after_label = False

    def _skips(self, row: _Row, piece: Piece) -> bool:
        if not self._is_after_label:
            self._end_block()
        self._is_after_label = True
        if piece.picked is not None and not piece.picked[row.label.row]:
            return False
        adds_up = _states(row, self._latest) or _states(row, self._all)
        if piece.complete_rows is not None and not piece.complete_rows[row.label.row]:
            return adds_up  # It cannot be fitted, so otherwise it counts as a row with missing values.
        if not adds_up:
            self._waiting.append(row)
        self._lines.append(row.line)
        self._labels.add(row.label[1:])
        return True

    def _end_block(self) -> None:
        self._unproved += [row for row in self._waiting if not _states(row, self._latest)]
        del self._unproved[_MOST_LISTED:]
        self._waiting = []

    def close(self) -> None:
        if not self._is_after_label:
            self._end_block()
        for row in (*self._unproved, *self._waiting):
            if not _states(row, self._all):
                raise self._query(row)
        if self._all is not None:
            self._unlabelled.close(self._all)

    def _query(self, row: _Row) -> DataError:
        source = self._source
        place = source.place(row.line)
        cause = (
            f"{place[0].upper()}{place[1:]} is labelled {row.label.text}, but the rows beside it do not add up to it."
        )
        if others := len(self._lines) - 1:
            cause += f" The file has {counted(others, f'more {source.unit}')} with such a label."
        listed = ",".join(map(str, self._lines))
        is_long = len(self._lines) > _MOST_LISTED
        leaving_out = (is_long and self._by_label()) or {"skip": listed}
        keeping = {"keep": f"{self._lines[0]}-" if is_long else listed}
        purposes = ("to leave them out", "if they are data") if others else ("to leave it out", "if it is data")
        return DataError(cause, Spot(source.label, row.line), [*map(Mend, (leaving_out, keeping), purposes)])

    def _by_label(self) -> dict[str, str] | None:
        """A condition that leaves out every labelled row, if a short one does."""
        if len(self._labels) > _MOST_LABELS or self._options.selection:
            return None
        return condition_against(self._source, sorted(self._labels))


def _states(row: _Row, statistics: Statistics | None) -> bool:
    return statistics is not None and not np.isnan(row.numbers).all() and statistics.are_stated_by(row.numbers)


def _without(piece: Piece, rows: Sequence[int]) -> Piece:
    is_kept = np.ones(piece.rows, bool)
    is_kept[rows] = False
    kept = np.flatnonzero(is_kept)
    piece.account.add("summary", piece.place(rows[0]), len(rows))
    return replace(
        piece,
        values={name: column[is_kept] for name, column in piece.values.items()},
        cells={
            name: [*compress(cells, is_kept)] if isinstance(cells, list) else cells.filter(is_kept)
            for name, cells in piece.cells.items()
        },
        place=lambda row: piece.place(int(kept[row])),
        picked=None if piece.picked is None else piece.picked[is_kept],
    )
