"""Rows that are totals, means or other summaries of the rows beside them.

A row is skipped if both its label and its arithmetic say that it is one. One sign alone stops the reading, unless the
label is like its neighbours'. A row that is not picked, or that is named by `keep`, is never queried.
"""

from collections.abc import Sequence
from itertools import compress, groupby
from typing import Any

import numpy as np

from lsqsym.tables.arithmetic import Array, Claim, Proofs
from lsqsym.tables.cells import is_value
from lsqsym.tables.faults import DataError
from lsqsym.tables.labels import Label
from lsqsym.tables.neighbours import series_of
from lsqsym.tables.options import ReadOptions
from lsqsym.tables.pieces import FLOAT, Piece
from lsqsym.tables.queries import MOST_LABELS, MOST_LISTED, condition_against, query
from lsqsym.tables.source import Block, Source
from lsqsym.tables.unlabelled import Unlabelled
from lsqsym.wording import counted

_RUN_OF_DATA = 3  # Of like labels. Two in a row may be a subtotal, and that of a larger group.


def numbers_beside_labels(cells: Any, labels: Sequence[Label]) -> Any:
    """One column's cells, without the words in labelled rows. Total may stand where the others have a number."""
    if not (labels and (isinstance(cells, list) or str(getattr(cells, "dtype", "")) == "String")):
        return cells
    words = {row for row, _, _ in labels if isinstance(cells[row], str) and not is_value(cells[row].strip())}
    if isinstance(cells, list):
        return [None if row in words else cell for row, cell in enumerate(cells)]
    return cells.clone().scatter(sorted(words), None) if words else cells


def _are_data(run: Sequence[str], other_rows: int) -> bool:
    """Like labels in a row are a category, or the table's own series. Under more rows, Total A to Total C sum those."""
    is_category = len({*run}) == 1
    return len(run) >= _RUN_OF_DATA and (is_category or len(run) > other_rows)


class Summaries:
    """Watches one pass over one file.

    A labelled row is left out at once, since the rows that it sums may be still to come. If they never do, `close`
    refuses the file.
    """

    def __init__(self, source: Source, names: Sequence[str], options: ReadOptions) -> None:
        self._source, self._names, self._options = source, names, options
        self._proofs = Proofs(len(names), with_spread=source.is_text)
        self._unlabelled = Unlabelled(source, [*map(source.position, names)], options)
        self._series: set[str] = set()  # Of labels that stand in runs.
        self._data_rows = 0
        # For the message, which covers every labelled row that could be fitted.
        self._count = 0
        self._lines: list[int] = []
        self._labels: set[tuple[int, str]] = set()

    def sifted(self, piece: Piece, block: Block) -> Piece:
        """Without its summaries."""
        if self._options.new_points or self._source.size is None or not (self._names and piece.rows):
            return piece
        read = (piece.values[name] for name in self._names)
        columns = [each if each.dtype == FLOAT else np.full(piece.rows, np.nan) for each in read]  # Dates have no sum.
        is_picked = np.broadcast_to(True if piece.picked is None else piece.picked, piece.rows)
        is_fitted = np.broadcast_to(True if piece.complete_rows is None else piece.complete_rows, piece.rows)
        labels = self._of_summaries(block, is_picked)
        rows = np.array([label.row for label in labels], int)
        # A row that cannot be fitted needs no proof. If it has none, it counts as a row with missing values.
        needs_proof = is_fitted[rows]
        claims = [Claim(int(block.lines[row]), column, text) for row, column, text in compress(labels, needs_proof)]

        self._note(claims)
        self._data_rows += int(np.count_nonzero(is_fitted)) - len(claims)
        closes_block = self._proofs.add(columns, rows, needs_proof, claims)
        self._unlabelled.add(columns, block.lines, is_fitted, rows, closes_block)
        return piece.without(rows[needs_proof | (is_picked[rows] & closes_block)], "summary")

    def _of_summaries(self, block: Block, is_picked: Array) -> list[Label]:
        """Without those that are data: the kept, and those that are like their neighbours'."""
        labels = [label for label in block.labels if not self._options.keeps(block.lines[label.row])]
        if picked := [label for label in labels if is_picked[label.row]]:
            places = np.cumsum(is_picked)[[label.row for label in picked]]
            others_above = (places - np.arange(len(picked))).tolist()  # The same for labels that follow one another.
            others = self._data_rows + int(np.count_nonzero(is_picked)) - len(picked)
            pairs = zip((label.text for label in picked), others_above, strict=True)
            for (series, _), run in groupby(pairs, lambda pair: (series_of(pair[0]), pair[1])):
                if _are_data([text for text, _ in run], others):
                    self._series.add(series)
        return [label for label in labels if series_of(label.text) not in self._series]

    def _note(self, claims: Sequence[Claim]) -> None:
        self._count += len(claims)
        self._lines += [claim.line for claim in claims[: MOST_LISTED - len(self._lines)]]
        if len(self._labels) <= MOST_LABELS:
            self._labels.update((claim.column, claim.text) for claim in claims)

    def close(self) -> None:
        if unproved := self._proofs.first_unproved():
            raise self._query(unproved)
        self._unlabelled.close(self._proofs.whole)

    def _query(self, claim: Claim) -> DataError:
        source = self._source
        doubt = f"is labelled {claim.text}, but the rows beside it do not add up to it."
        if others := self._count - 1:
            doubt += f" The file has {counted(others, f'more {source.unit}')} with such a label."
        condition = condition_against(source, self._labels, self._options)
        are_all = self._count == len(self._lines)
        error = query(source, claim.line, doubt, self._lines, are_all=are_all, condition=condition)
        return error if self._data_rows else error.without("skip", "where")  # Those would leave no rows.
