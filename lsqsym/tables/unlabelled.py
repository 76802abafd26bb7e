"""Rows that add up like a summary, with no word that says so. They are never skipped, and may stop the reading."""

import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from lsqsym.tables.arithmetic import Array, is_equal, is_stated, is_sum, last_places, tally_of
from lsqsym.tables.cells import is_word
from lsqsym.tables.memory import as_list, plain_cells
from lsqsym.tables.options import ReadOptions
from lsqsym.tables.queries import condition_against, query
from lsqsym.tables.source import Source

_HEAD_ROWS = 1 << 16  # Subtotals are looked for in so many of a file's first rows.
_TAIL_ROWS = 10  # Enough for the statistics that may follow a closing total.
_FEWEST_PARTS = 3  # Or 1, 2, 3 would be a sum.
_ROWS_TO_JUDGE_PLACES = 256
_MOST_COLUMNS = 8  # More would add time, and little proof.
_FINE = 50  # Steps of the last place in a column's range. Among coarser values, many a row is near the mean.


class Unlabelled:
    """Keeps the head and the tail of one file, each with its lines. The line of a row that is not fitted is 0."""

    def __init__(self, source: Source, positions: Collection[int], options: ReadOptions) -> None:
        self._source, self._options = source, options
        self._others = [k for k in range(len(source.names)) if k not in positions]
        self._head: list[tuple[Array, Array]] = []
        self._tail: list[tuple[Array, Array]] = []
        self._count = 0
        self._last_label = 0  # How many rows are above it.

    def add(self, columns: Sequence[Array], lines: Sequence[int], is_fitted: Array, labelled: Array) -> None:
        def taken(rows: Array) -> tuple[Array, Array]:
            numbers = lines.start + rows if isinstance(lines, range) else np.asarray(lines)[rows]
            return np.array([column[rows] for column in columns]), numbers * is_fitted[rows]

        def unlabelled(start: int, stop: int) -> Array:
            return np.setdiff1d(np.arange(max(start, 0), min(stop, len(lines))), labelled, assume_unique=True)

        count = len(lines) - len(labelled)
        if len(labelled):
            self._last_label = self._count + int(labelled[-1]) + 1 - len(labelled)
        if self._count < _HEAD_ROWS:
            self._head.append(taken(unlabelled(0, _HEAD_ROWS - self._count + len(labelled))))
        self._tail = [*self._tail[-_TAIL_ROWS:], taken(unlabelled(count - _TAIL_ROWS, len(lines))[-_TAIL_ROWS:])]
        self._count += count

    @np.errstate(all="ignore")
    def close(self, whole: Array) -> None:
        """With the tally of all the rows."""
        numeric = np.flatnonzero(whole[0])[:_MOST_COLUMNS]
        if not len(numeric):
            return
        values, lines = map(np.hstack, zip(*self._head, strict=True))
        values = np.nan_to_num(values[numeric], copy=False)
        place = last_places(values[:, :_ROWS_TO_JUDGE_PLACES]).min(axis=1, keepdims=True)
        self._query_subtotals(values, lines, place)
        if self._count == len(lines):  # Each may stand above its block instead.
            self._query_subtotals(values[:, ::-1], lines[::-1], place)
        whole = whole[:, numeric]
        tail, tail_lines = map(np.hstack, zip(*self._tail, strict=True))
        for size in range(min(_TAIL_ROWS, self._count - _FEWEST_PARTS - 1), 0, -1):
            above = self._count - size
            follows_label = above == self._last_label
            self._query_end(tail[numeric, -size:], tail_lines[-size:], whole, values[:, :above], place, follows_label)
        if self._count > _FEWEST_PARTS + 1:
            self._query_end(values[:, :1], lines[:1], whole, values[:, 1:], place, follows_label=False)

    def _query_subtotals(self, values: Array, lines: Array, place: Array) -> None:
        rows = [*_closing_sums(values, place)]
        if len(rows) < 2:
            return
        rest = self._count - 1 - rows[-1]
        has_grand_total = rest == 1 and np.isclose(values[:, -1], values[:, rows].sum(axis=1), 1e-3, 0).any()
        found = lines[[*rows, -1] if has_grand_total else rows]
        doubtful = sorted(filter(self._may_be_queried, found.tolist()))
        if len(doubtful) in (0, np.count_nonzero(lines)):  # None is fitted, or they were picked by themselves.
            return
        odd, _ = self._beside(doubtful[0])
        # A calibration that is run again has the same sums of its standards.
        is_repeated = (np.ptp(values[:, rows], axis=1) == 0) & (values[:, rows[0]] != values[:, 0])
        if odd or not is_repeated.any():
            doubt = "may be a total of the rows beside it, like others in the file."
            condition = condition_against(self._source, odd[:1], self._options)
            raise query(self._source, doubtful[0], doubt, doubtful, are_all=rest <= 1, condition=condition)

    def _query_end(
        self, rows: Array, lines: Array, whole: Array, others: Array, place: Array, follows_label: bool
    ) -> None:
        """The first row, or the last few. Other statistics count only after a sum, a mean or a label."""
        tally = whole - tally_of([*rows], np.array([0]), with_spread=True)
        tally[3:, :, 0] = others.min(axis=1), others.max(axis=1)
        first, (count, total, _, low, high) = rows[:, :1], tally
        sums = is_sum(first, total, count, place) & (np.abs(first) > np.maximum(high, -low))
        means = is_equal(first, total / count, _places_of_means(high - low, place))
        is_sum_or_mean = sums.any() or means.all()
        if not ((is_sum_or_mean or follows_label) and self._may_be_queried(int(lines[0]))):
            return
        agrees = is_stated(tally, rows) | (lines == 0)
        if not ((is_sum_or_mean or agrees[0]) and agrees[1:].all()):
            return
        doubtful = [*filter(self._may_be_queried, lines.tolist())]
        odd, is_in_series = self._beside(doubtful[0])
        if odd or (sums.any() and (sums | means).all() and not is_in_series):
            raise query(self._source, doubtful[0], "may be a summary of the other rows.", doubtful)

    def _may_be_queried(self, line: int) -> bool:
        return bool(line) and not self._options.keeps(line)

    def _beside(self, line: int) -> tuple[list[tuple[int, str]], bool]:
        """The cells of a row that are unlike both its neighbours', and whether any is like one's, as S5 is after S4."""
        own, *neighbours = self._rows_around(line)
        odd, is_in_series = [], False
        for column, cell in own.items():
            others = [row[column] for row in neighbours]
            if any(_follows(other, cell) for other in others):
                is_in_series = True
            elif any(map(is_word, [cell, *others])) and any([cell, *others]):
                odd.append((column, cell))
        return odd, is_in_series

    def _rows_around(self, line: int) -> list[dict[int, str]]:
        """The cells that the model does not use: first the row's own, and then those of the rows next to it."""
        found: dict[int, dict[int, str]] = {}
        for block in self._source.blocks(dict.fromkeys(self._others, lambda: None)) if self._others else ():
            place = int(np.searchsorted(block.lines, line))
            near = slice(max(place - 1, 0), place + 2)
            columns = {k: as_list(plain_cells(block.cells[k][near])) for k in self._others}
            for row, number in enumerate(block.lines[near]):
                found[number] = {k: "" if each[row] is None else str(each[row]).strip() for k, each in columns.items()}
            if max(found, default=0) > line:
                break
        before, after = [each for each in found if each < line], [each for each in found if each > line]
        return [found.get(line, {}), *(found[each] for each in (*before[-1:], *after[:1]))]


def _follows(first: str, second: str) -> bool:
    """As S5 follows S4, b follows a, and 5 follows 4, in either order."""
    if first.isdecimal() and second.isdecimal():
        return abs(int(first[-9:]) - int(second[-9:])) == 1
    shapes = {re.sub(r"\d+|\b[^\W\d]\b", "#", text) for text in (first, second)}
    return is_word(first) and is_word(second) and len(shapes) == 1


def _places_of_means(span: Array, place: Array) -> Array:
    return np.where(span > _FINE * place, place, 0.0)


def _closing_sums(values: Array, place: Array) -> Iterator[int]:
    """The rows that each close a block with its sums, one block after another from the top.

    `values` has a row for each column. A column may hold the block's mean instead, as its key does.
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
        if len(found := np.flatnonzero(agrees & sums.any(axis=0) & (counts >= _FEWEST_PARTS))):
            start += int(found[0]) + 2
            yield start - 1
        elif start + reach < len(values.T):
            reach *= 32  # Short blocks must not each cost a pass over all the rows.
        else:
            return
