"""Rows that add up like a summary, with no word that says so. They are never skipped, and may stop the reading."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from lsqsym.tables.arithmetic import Array, is_equal, is_stated, is_sum, last_places, tally_of
from lsqsym.tables.neighbours import likeness
from lsqsym.tables.options import ReadOptions
from lsqsym.tables.queries import condition_against, query
from lsqsym.tables.source import Source

_HEAD_ROWS = 1 << 16  # Subtotals are looked for in so many of a file's first rows.
_TAIL_ROWS = 10  # Enough for the statistics that may follow a closing total.
_PARTS_OF_A_SUBTOTAL = 3  # Or 1, 2, 3 would be a sum.
_PARTS_OF_A_TOTAL = 4  # More, since no second sum bears it out.
_ROWS_TO_JUDGE_PLACES = 256
_MOST_COLUMNS = 8  # More would add time, and little proof.
_FINE = 50  # Steps of the last place in a column's range. Among coarser values, many a row is near the mean.


class Unlabelled:
    """Keeps the first and the last rows of one file that have no label.

    Rows are kept by column, with their lines as the last column. The line of a row that is not fitted is 0.
    """

    def __init__(self, source: Source, positions: Collection[int], options: ReadOptions) -> None:
        self._source, self._options = source, options
        self._unused = [k for k in range(len(source.names)) if k not in positions and source.can_read(k)]
        self._head = self._tail = np.empty((len(positions) + 1, 0))
        self._count = 0
        self._above_last_summary = 0

    def add(
        self, columns: Sequence[Array], lines: Sequence[int], is_fitted: Array, labelled: Array, closes_block: Array
    ) -> None:
        def between(start: int, stop: int) -> Array:
            rows = np.setdiff1d(np.arange(max(start, 0), min(stop, len(lines))), labelled, assume_unique=True)
            numbers = lines.start + rows if isinstance(lines, range) else np.asarray(lines)[rows]
            return np.array([*(column[rows] for column in columns), numbers * is_fitted[rows]])

        count = len(lines) - len(labelled)
        if self._count < _HEAD_ROWS:
            self._head = np.hstack([self._head, between(0, _HEAD_ROWS + len(labelled))])[:, :_HEAD_ROWS]
        self._tail = np.hstack([self._tail, between(count - _TAIL_ROWS, len(lines))])[:, -_TAIL_ROWS:]
        if closes_block.any():
            others_above = labelled - np.arange(len(labelled))
            self._above_last_summary = self._count + int(others_above[closes_block][-1])
        self._count += count

    @np.errstate(all="ignore")
    def close(self, whole: Array) -> None:
        """With the tally of all the rows."""
        numeric = np.flatnonzero(whole[0])[:_MOST_COLUMNS]
        if not len(numeric):
            return
        whole = whole[:, numeric]
        head, lines = np.nan_to_num(self._head[numeric], copy=False), self._head[-1]
        place = last_places(head[:, :_ROWS_TO_JUDGE_PLACES]).min(axis=1, keepdims=True)

        self._query_subtotals(head, lines, place)
        if self._count == len(lines):  # Each may stand above its block instead.
            self._query_subtotals(head[:, ::-1], lines[::-1], place)
        for size in range(min(_TAIL_ROWS, self._count - _PARTS_OF_A_TOTAL), 0, -1):
            rows, above = self._tail[numeric, -size:], self._count - size
            rest = _without(whole, rows, head[:, :above])
            follows_summary = above == self._above_last_summary
            self._query_end(rows, self._tail[-1, -size:], rest, place, follows_summary=follows_summary)
        if self._count > _PARTS_OF_A_TOTAL:
            rest = _without(whole, head[:, :1], head[:, 1:])
            self._query_end(head[:, :1], lines[:1], rest, place, follows_summary=False)

    def _query_subtotals(self, values: Array, lines: Array, place: Array) -> None:
        rows = [*_closing_sums(values, place)]
        doubtful = self._open_to_query(lines[rows])
        is_all_that_was_picked = len(doubtful) == np.count_nonzero(lines)
        if len(rows) < 2 or not doubtful or is_all_that_was_picked:
            return
        odd_cells = likeness(self._source, doubtful[0], self._unused).odd_cells
        # A calibration that is run again has the same sums of its standards.
        is_repeated = (np.ptp(values[:, rows], axis=1) == 0) & (values[:, rows[0]] != values[:, 0])
        if odd_cells or not is_repeated.any():
            doubt = "may be a total of the rows beside it, like others in the file."
            condition = condition_against(self._source, odd_cells[:1], self._options)
            rows_below = self._count - 1 - rows[-1]  # One may be a grand total, which is queried next.
            raise query(self._source, doubtful[0], doubt, doubtful, are_all=rows_below <= 1, condition=condition)

    def _query_end(self, rows: Array, lines: Array, rest: Array, place: Array, *, follows_summary: bool) -> None:
        """The first row, or the last few. After a labelled summary, odd text such as Skewness is enough."""
        count, total, _, low, high = rest
        first = rows[:, :1]
        sums = is_sum(first, total, count, place) & (np.abs(first) > np.maximum(high, -low))
        means = is_equal(first, total / count, _places_of_means(high - low, place))
        adds_up = (sums.any() or means.all()) and (is_stated(rest, rows) | (lines == 0))[1:].all()
        if not ((adds_up or follows_summary) and self._open_to_query(lines[:1])):
            return
        doubtful = self._open_to_query(lines)
        odd_cells, is_in_series = likeness(self._source, doubtful[0], self._unused)
        is_total = adds_up and sums.any() and (sums | means).all()
        if odd_cells or (is_total and not is_in_series):
            raise query(self._source, doubtful[0], "may be a summary of the other rows.", doubtful)

    def _open_to_query(self, lines: Array) -> list[int]:
        return sorted(line for line in map(int, lines) if line and not self._options.keeps(line))


def _without(whole: Array, rows: Array, others: Array) -> Array:
    """The tally of all but these rows. Extremes cannot be subtracted, so they come from the `others` at hand."""
    tally = whole - tally_of([*rows], np.array([0]), with_spread=True)
    tally[3:, :, 0] = others.min(axis=1), others.max(axis=1)
    return tally


def _places_of_means(span: Array, place: Array) -> Array:
    return np.where(span > _FINE * place, place, 0.0)


def _closing_sums(values: Array, place: Array) -> Iterator[int]:
    """The rows that each close a block with its sums, one block after another from the top.

    A column may hold the block's mean instead, as its key does.
    """
    mean_place = _places_of_means(np.ptp(values, axis=1, keepdims=True), place)
    start, reach = 0, 64
    while start < len(values.T):
        window = values[:, start : start + reach]
        parts, stated = window[:, :-1], window[:, 1:]
        totals, counts = parts.cumsum(axis=1), np.arange(1, len(parts.T) + 1)
        stands_out = np.abs(stated) > np.maximum.accumulate(np.abs(parts), axis=1)
        sums = is_sum(stated, totals, counts, place) & stands_out
        agrees = (sums | is_equal(stated, totals / counts, mean_place)).all(axis=0)
        if len(found := np.flatnonzero(agrees & sums.any(axis=0) & (counts >= _PARTS_OF_A_SUBTOTAL))):
            start += int(found[0]) + 2
            yield start - 1
        elif start + reach < len(values.T):
            reach *= 32  # Short blocks must not each cost a pass over all the rows.
        else:
            return
