"""Rows that add up like a summary, with no word that says so. They are never skipped, and may stop the reading."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from lsqsym.tables.arithmetic import Array, adds_up, is_equal, is_sum, last_places, numbers_of, tally_above
from lsqsym.tables.cells import is_word
from lsqsym.tables.labels import series_of
from lsqsym.tables.memory import as_list, plain_cells
from lsqsym.tables.options import ReadOptions
from lsqsym.tables.queries import MOST_LISTED, query
from lsqsym.tables.source import Source

CLOSING_ROWS = 10  # Enough for the statistics that may follow a total.
_PARTS_OF_A_SUBTOTAL = 3  # Or 1, 2, 3 would be a sum.
_PARTS_OF_A_TOTAL = 4  # More, since no second sum bears it out.
_SHORT_BLOCK = 256  # Of rows. They also show a column's decimal places.
_FINE = 50  # Steps of the last place in a column's range. Among coarser values, many a row is near the mean.


class _Suspects(NamedTuple):
    """Rows whose arithmetic is that of summaries. If it is not `strong`, they must have odd text too."""

    rows: Array
    is_strong: bool
    are_subtotals: bool = False
    are_all: bool = True


def query_unlabelled(
    rows: Array, below_summary: Collection[int], source: Source, used: Collection[int], options: ReadOptions
) -> None:
    """For the rows of an outline that have no label. Read from the foot up, a summary may stand above its block."""
    if len(rows) <= _PARTS_OF_A_TOTAL:
        return
    place = last_places(np.nan_to_num(numbers_of(rows[:_SHORT_BLOCK]))).min(axis=1, keepdims=True)
    unused = [k for k in range(len(source.names)) if k not in used and source.can_read(k)]
    subtotals = [*_subtotals(rows, place), *_subtotals(rows[::-1], place)]
    for suspects in *subtotals, *_closing(rows, place, below_summary), *_closing(rows[::-1], place, ()):
        fitted = sorted(suspects.rows["line"][suspects.rows["is_fitted"]].tolist())
        lines = [line for line in fitted if not options.keeps(line)]
        if not lines or len(fitted) == np.count_nonzero(rows["is_fitted"]):
            continue
        odd_cells, is_in_series = _likeness(source, lines[0], rows["line"], unused)
        if odd_cells or (suspects.is_strong and (suspects.are_subtotals or not is_in_series)):
            doubt = "may be a summary of the other rows."
            if suspects.are_subtotals:
                doubt = "may be a total of the rows beside it, like others in the file."
            raise query(source, options, lines[0], doubt, lines, odd_cells[:1], are_all=suspects.are_all)


def _subtotals(rows: Array, place: Array) -> Iterator[_Suspects]:
    """Two or more rows that each close a block with its sums, one block after another from the top."""
    found, start = [], 0
    while length := _first_block(rows[start : start + _SHORT_BLOCK], place) or _first_block(rows[start:], place):
        start += length
        found.append(start - 1)
        if len(found) > MOST_LISTED:
            break
    if len(found) > 1:
        # A calibration that is run again has the same sums of its standards, and nearly the same of its readings.
        sums = rows["total"][found]
        span = np.ptp(sums, axis=0)
        is_repeated = ((span == 0) & (sums[0] != rows["total"][0])).any() and (span <= _FINE * place.T).all()
        is_at_end = len(rows) - start <= 1  # One more may be a grand total, which is queried next.
        yield _Suspects(rows[found], is_strong=not is_repeated, are_subtotals=True, are_all=is_at_end)


def _first_block(rows: Array, place: Array) -> int:
    """The length of the shortest at the top that ends in its sums, or else 0."""
    total = np.ascontiguousarray(rows["total"].T)
    stated, parts = total[:, 1:], total[:, :-1]
    # Among so many rows, noise would somewhere sum to a small one.
    is_large = np.abs(stated) > np.maximum.accumulate(np.abs(parts), axis=1)
    ends = 1 + np.flatnonzero((is_large & is_sum(stated, parts.cumsum(axis=1), len(rows), place)).any(axis=0))
    if len(ends := ends[ends >= _PARTS_OF_A_SUBTOTAL]):
        is_total, _ = _agreement(numbers_of(rows[ends]), tally_above(rows, ends), place)
        ends = ends[is_total]
    return int(ends[0]) + 1 if len(ends) else 0


def _closing(rows: Array, place: Array, below_summary: Collection[int]) -> Iterator[_Suspects]:
    """The last few rows, if the first is a total or a mean and the rest add up too, or if they follow a summary."""
    firsts = np.arange(max(len(rows) - CLOSING_ROWS, _PARTS_OF_A_TOTAL), len(rows))
    above = tally_above(rows, firsts)
    is_total, is_partly = _agreement(numbers_of(rows[firsts]), above, place)
    for k, first in enumerate(firsts):
        rest = rows[first + 1 :][rows["is_fitted"][first + 1 :]]
        is_summary = is_partly[k] and adds_up(numbers_of(rest), above[..., k : k + 1]).all()
        if is_summary or first in below_summary:
            yield _Suspects(rows[first:], is_strong=bool(is_summary and is_total[k]))


def _agreement(numbers: Array, above: Array, place: Array) -> tuple[Array, Array]:
    """For each row: whether it holds sums, with means or keys beside them, and whether it has any sum or all means."""
    count, total, _, low, high = above
    is_fine = high - low > _FINE * place
    sums, means = is_sum(numbers, total, count, place), is_equal(numbers, total / count, place * is_fine)
    largest = np.maximum(high, -low)
    is_large = (np.abs(numbers) > largest) & ~is_sum(np.abs(numbers), largest, count, place)  # By more than rounding.
    # A sum of gains and losses may be no larger than they are. Then a second column must bear it out.
    has_sum = (sums & is_large).any(axis=0)
    has_sum |= np.count_nonzero(sums & is_fine & (numbers != 0), axis=0) > 1
    is_absent = np.isnan(numbers)
    is_mean = means.any(axis=0) & (means | is_absent).all(axis=0)
    return has_sum & (sums | means | is_absent).all(axis=0), has_sum | is_mean


def _likeness(source: Source, line: int, lines: Array, columns: list[int]) -> tuple[list[tuple[int, str]], bool]:
    """A row's cells that are unlike both neighbours', and whether any is like one. It reads the file again."""
    row = int(np.searchsorted(lines, line))
    near, texts = lines[max(row - 1, 0) : row + 2], {}
    for block in source.blocks(dict.fromkeys(columns, lambda: None)) if columns else ():
        for at in np.flatnonzero(np.isin(block.lines, near)).tolist():
            cells = (as_list(plain_cells(block.cells[k][at : at + 1]))[0] for k in columns)
            texts[block.lines[at]] = ["" if cell is None else str(cell).strip() for cell in cells]
        if len(texts) == len(near):
            break
    odd_cells, is_in_series = [], False
    for column, cell, *others in zip(columns, texts.pop(line, ()), *texts.values(), strict=True):
        if any(_are_alike(cell, other) for other in others):
            is_in_series = True
        elif any(map(is_word, [cell, *others])):
            odd_cells.append((column, cell))
    return odd_cells, is_in_series


def _are_alike(first: str, second: str) -> bool:
    if first.isdecimal() and second.isdecimal():  # As rows are numbered.
        return abs(float(first) - float(second)) == 1
    return is_word(first) and is_word(second) and series_of(first) == series_of(second)
