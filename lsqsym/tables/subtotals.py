"""Rows that are the sums or means of the block beside them. Only their arithmetic shows them."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice, product, starmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lsqsym.errors import LsqError

HEAD_ROWS = 1 << 16  # They are looked for in so many of a file's first rows.
_MOST_LISTED, _MOST_IN_A_MEAN = 500, 1000
_LUCK = 1e-4  # An agreement that is less likely than this is queried.

Array = NDArray[Any]


class Subtotals:
    """Keeps the head of one file."""

    def __init__(self, place: Callable[[int], str], keeps: Callable[[int], bool]) -> None:
        self._place, self._keeps = place, keeps
        self._values, self._lines, self._rows = list[Array](), list[Array](), 0

    def add(self, columns: Sequence[Array], lines: Sequence[int], fitted: Array | None) -> None:
        """Rows that are not `fitted` count in the sums, and are never queried."""
        if (room := HEAD_ROWS - self._rows) > 0:
            self._values.append(np.nan_to_num([column[:room] for column in columns]))
            self._lines.append(np.asarray(lines[:room]) * (True if fitted is None else fitted[:room]))
        self._rows += len(lines)

    def finish(self) -> None:
        if not self._values:
            return
        rows, is_whole = _subtotals(np.hstack(self._values))
        if not (lines := [line for line in np.hstack(self._lines)[rows].tolist() if line and not self._keeps(line)]):
            return
        if is_whole and self._rows <= HEAD_ROWS:
            listed = ",".join(map(str, lines))
            mend = f"Give --skip {listed} to leave them out, or --keep {listed} if they are data."
        else:  # A list would miss some.
            mend = (
                "Leave them out by their label, as in --where \"site != 'Subtotal'\", "
                f"or give --keep {lines[0]}- if they are data."
            )
        doubt = f"{self._place(lines[0])} may be a total or a mean of the rows beside it, like others in the file."
        raise LsqError(f"{doubt[0].upper()}{doubt[1:]} {mend}")


class _Style(NamedTuple):
    has_sums: bool  # In some column. The others hold means, as a block's key does.
    is_above: bool


class _Block(NamedTuple):
    start: int
    total: int  # The row of its sums or means.
    end: int


@np.errstate(all="ignore")
def _subtotals(values: Array) -> tuple[list[int], bool]:
    """Their rows, and whether their blocks fill the table."""
    places = np.array([[_last_place(column[:256])] for column in values])
    for style in starmap(_Style, product([True, False], [False, True])):
        first = list(islice(blocks := _blocks(values, places, style), 8))
        if len(first) > 1 and np.prod([*_chances(values, places, first, style)]) < _LUCK:
            found = [*first, *islice(blocks, _MOST_LISTED)]
            rows, rest = [each.total for each in found], values[:, found[-1].end :]
            is_grand = len(rest.T) == 1 and np.isclose(rest[:, 0], values[:, rows].sum(axis=1), 1e-3, 0).any()
            return rows + [found[-1].end] * bool(is_grand), len(rest.T) <= 1
    return [], False


def _last_place(column: Array) -> float:
    """0.01, if two decimal places are used."""
    enough = (count for count in range(10) if (np.abs(column - column.round(count)) <= 1e-9 * np.abs(column)).all())
    return 10.0 ** -next(enough, 300)


def _blocks(values: Array, places: Array, style: _Style) -> Iterator[_Block]:
    """One after another from the top, for as long as they add up. A long block has some row at its mean by luck."""
    start, reaches = 0, (_MOST_IN_A_MEAN, HEAD_ROWS) if style.has_sums else (_MOST_IN_A_MEAN,)
    while length := next(filter(None, (_length(values[:, start:][:, :most], places, style) for most in reaches)), 0):
        yield _Block(start, start if style.is_above else start + length - 1, start + length)
        start += length


def _length(values: Array, places: Array, style: _Style) -> int:
    """Of the shortest block at the top that adds up, with its total. Zero if there is none."""
    parts, totals = (values[:, 1:], values[:, :1]) if style.is_above else (values[:, :-1], values[:, 1:])
    sums, counts = parts.cumsum(axis=1), np.arange(1, len(parts.T) + 1)
    slack = places / 2 + 1e-7 * np.abs(totals)
    agrees = np.abs(totals - sums / counts) <= slack
    if style.has_sums:
        adds = (np.abs(totals - sums) <= slack * counts**0.5) & (sums != 0)  # The parts may have been rounded too.
        agrees = (agrees | adds) & adds.any(axis=0)
    return int(ends[0]) + 2 if len(ends := np.flatnonzero(agrees.all(axis=0))) else 0


def _chances(values: Array, places: Array, blocks: Sequence[_Block], style: _Style) -> Iterator[float]:
    """That a row of data would have agreed with each block. Columns move together, so the least telling one counts."""
    gaps = np.diff(np.sort(values[:, : blocks[-1].end]))
    slack = places[:, 0] + 2e-7 * np.abs(values[:, : blocks[-1].end]).max(axis=1)
    distinct = gaps > slack[:, None] / 2
    # Values that repeat may be counts or set levels, which are coarser than their digits.
    grains = np.where(distinct.all(axis=1), slack, np.where(distinct, gaps, np.inf).min(axis=1))
    length, totals = 0, set[bytes]()
    for start, row, end in blocks:
        total, parts = values[:, row], np.delete(values[:, start:end], row - start, axis=1)
        if style.has_sums:  # A row of data could have been anywhere above the others.
            room = np.abs(total) - np.abs(parts).max(axis=1)
        else:  # Or anywhere among most of them. Unless the blocks are regular, any row further down would have done.
            tries = 2 if end - start == length else min(len(values.T) - start, _MOST_IN_A_MEAN)
            room = np.ptp(np.percentile(parts, [10, 90], axis=1), axis=0) / tries
            room *= total.tobytes() not in totals  # A cycle comes back to its mean.
        length, totals = end - start, totals | {total.tobytes()}
        yield min(1, max((grains / room)[room > 0], default=1))
