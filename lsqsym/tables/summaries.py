"""Rows that are totals, means or other summaries of the rows beside them.

A row is skipped if both its label and its arithmetic say that it is one. One sign alone stops the reading, unless the
label is like its neighbours'. A row that is not picked, or that is named by `keep`, is never queried.
"""

from collections.abc import Sequence
from itertools import compress, groupby
from typing import Any

import numpy as np

from lsqsym.tables.arithmetic import Array, adds_up, folded, numbers_of, tally_of
from lsqsym.tables.cells import is_value
from lsqsym.tables.faults import DataError
from lsqsym.tables.labels import IN_ANY_CELL, Label, series_of
from lsqsym.tables.options import ReadOptions
from lsqsym.tables.pieces import FLOAT, Piece
from lsqsym.tables.queries import query
from lsqsym.tables.source import Block, Source
from lsqsym.tables.unlabelled import CLOSING_ROWS, query_unlabelled
from lsqsym.wording import counted

_MOST_ROWS = 1 << 16  # Of a file's first rows, and of its labelled ones, that are held in memory.
_MOST_COLUMNS = 8  # More would add time, and little proof.
_RUN_OF_DATA = 3  # Of like labels. Two in a row may be a subtotal, and that of a larger group.


def numbers_beside_labels(cells: Any, labels: Sequence[Label]) -> Any:
    """One column's cells, without the words in labelled rows. Total may stand where the others have a number."""
    if not (labels and (isinstance(cells, list) or str(getattr(cells, "dtype", "")) == "String")):
        return cells
    words = {row for row, _, _ in labels if isinstance(cells[row], str) and not is_value(cells[row].strip())}
    if isinstance(cells, list):
        return [None if row in words else cell for row, cell in enumerate(cells)]
    return cells.clone().scatter(sorted(words), None) if words else cells


def _are_data(run: Sequence[Label], other_rows: int) -> bool:
    """Like labels in a row are a category, or the table's own series. Under more rows, Total A to Total C sum those."""
    follows_name = run[0].column > 0 and IN_ANY_CELL.fullmatch(run[0].text)  # As a Total beside each of A to C does.
    is_category = len({label.text for label in run}) == 1 and not follows_name
    return len(run) >= _RUN_OF_DATA and (is_category or len(run) > other_rows)


class Summaries:
    """Keeps an outline of one file: its first, last and labelled rows, with each stretch between them folded into one.

    A labelled row is left out at once, and `close` refuses the file if the outline does not bear the label out.
    """

    def __init__(self, source: Source, names: Sequence[str], options: ReadOptions) -> None:
        self._source, self._names, self._options = source, names, options
        self._outline: list[Array] = []
        self._left_out: dict[int, Label] = {}  # By line.
        self._series: set[str] = set()  # Of labels that are data.
        self._rows = self._labelled_rows = self._data_rows = 0

    def sifted(self, piece: Piece, block: Block) -> Piece:
        """Without its summaries."""
        if self._options.new_points or self._source.size is None or not (self._names and piece.rows):
            return piece
        is_picked = np.broadcast_to(True if piece.picked is None else piece.picked, piece.rows)
        is_fitted = np.broadcast_to(True if piece.complete_rows is None else piece.complete_rows, piece.rows)
        labels = self._of_summaries(block, is_picked)
        labelled = np.array([label.row for label in labels], int)
        is_empty = np.all([np.isnan(piece.values[name][labelled]) for name in self._names], axis=0)
        is_left_out = is_picked[labelled] & ~is_empty
        self._left_out |= {int(block.lines[label.row]): label for label in compress(labels, is_left_out)}
        self._data_rows += int(np.count_nonzero(is_fitted) - np.count_nonzero(is_fitted[labelled]))
        self._labelled_rows += len(labels)
        if self._labelled_rows <= _MOST_ROWS:
            self._add_to_outline(piece, block.lines, is_fitted, labelled)
        elif self._left_out:
            raise self._query(min(self._left_out), "the file has too many such rows to check", are_all=False)
        return piece.without(labelled[is_left_out], "summary")

    def _of_summaries(self, block: Block, is_picked: Array) -> list[Label]:
        """Without those that are data: the kept, and those that are like their neighbours'."""
        labels = [label for label in block.labels if not self._options.keeps(block.lines[label.row])]
        if picked := [label for label in labels if is_picked[label.row]]:
            places = np.cumsum(is_picked)[[label.row for label in picked]]
            others_above = (places - np.arange(len(picked))).tolist()  # The same for labels that follow one another.
            others = self._data_rows + int(np.count_nonzero(is_picked)) - len(picked)
            pairs = zip(picked, others_above, strict=True)
            for (series, _), run in groupby(pairs, lambda pair: (series_of(pair[0].text), pair[1])):
                if _are_data([label for label, _ in run], others):
                    self._series.add(series)
        return [label for label in labels if series_of(label.text) not in self._series]

    def _add_to_outline(self, piece: Piece, lines: Sequence[int], is_fitted: Array, labelled: Array) -> None:
        first = np.arange(min(piece.rows, _MOST_ROWS - self._rows))
        last = np.arange(max(piece.rows - CLOSING_ROWS - 1, 0), piece.rows)
        is_start = np.zeros(piece.rows + 1, bool)
        is_start[np.concatenate([[0, piece.rows], first, last, labelled, labelled + 1])] = True
        starts = np.flatnonzero(is_start[:-1])
        read = (piece.values[name] for name in self._names[:_MOST_COLUMNS])
        columns = [each if each.dtype == FLOAT else np.full(piece.rows, np.nan) for each in read]  # Dates have no sum.
        rows = folded(columns, starts)
        rows["line"] = lines.start + starts if isinstance(lines, range) else np.asarray(lines)[starts]
        rows["is_fitted"] = is_fitted[starts] & is_start[starts + 1]  # A folded stretch must not be queried.
        rows["is_labelled"] = np.isin(starts, labelled)
        self._outline.append(rows)
        self._rows += piece.rows

    @np.errstate(all="ignore")
    def close(self) -> None:
        if not self._outline or self._labelled_rows > _MOST_ROWS:  # Then `where` has left them all out.
            return
        rows = np.concatenate(self._outline)
        labelled, others = rows[rows["is_labelled"]], rows[~rows["is_labelled"]]
        cuts = np.flatnonzero(rows["is_labelled"]) - np.arange(len(labelled))  # How many others are above each.
        above, below, whole = _proofs(labelled, others, cuts)
        if unproved := self._left_out.keys() & labelled["line"][~(above | below | whole)].tolist():
            raise self._query(min(unproved), "the rows beside it do not add up to it", are_all=True)
        used = [*map(self._source.position, self._names)]
        query_unlabelled(others, {*cuts[above][-1:]}, self._source, used, self._options)

    def _query(self, line: int, reason: str, *, are_all: bool) -> DataError:
        doubt = f"is labelled {self._left_out[line].text}, but {reason}."
        if are_all and (others := len(self._left_out) - 1):
            doubt += f" The file has {counted(others, f'more {self._source.unit}')} with such a label."
        cells = {(label.column, label.text) for label in self._left_out.values()}
        error = query(self._source, self._options, line, doubt, [*self._left_out], cells, are_all=are_all)
        return error if self._data_rows else error.without("skip", "where")  # Those would leave no rows.


def _proofs(labelled: Array, others: Array, cuts: Array) -> list[Array]:
    """Whether each labelled row adds up to the block above it, to the block below it, and to the whole table."""
    if not (len(labelled) and len(others)):
        return [np.zeros(len(labelled), bool)] * 3
    starts = np.unique(np.append(0, cuts[cuts < len(others)]))
    blocks = np.pad(tally_of(others, starts), [(0, 0), (0, 0), (1, 1)])  # An empty one at each end.
    above = np.searchsorted(starts, cuts)
    tallies = blocks[..., above], blocks[..., above + 1], tally_of(others, starts[:1])
    return [adds_up(numbers_of(labelled), tally) for tally in tallies]
