"""Whether a row's numbers are the sums, or other statistics, of a block of other rows.

A tally of some blocks is an array by statistic, column and block. Its statistics are the count, the sum, the sum of
squares, the least and the greatest, of the values that are not missing.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lsqsym.tables.fingerprints import surely_finite

Array = NDArray[Any]

_MERGES = (np.add, np.add, np.add, np.fmin, np.fmax)  # Of each statistic.
_MOST_OF_THE_WHOLE = 100  # Rows that summarise the whole table are few, so more need not be kept.
_MOST_PLACES = 10
_SINGLE_PRECISION = 1e-7


class Claim(NamedTuple):
    """A label that calls its row a summary."""

    line: int
    column: int
    text: str


class Proofs:
    """Holds each labelled row against the block above it, then the block below it, and at last the whole table."""

    def __init__(self, width: int, *, with_spread: bool) -> None:
        self._with_spread = with_spread
        self.whole = self._latest = tally_of([np.array([np.nan])] * width, np.array([0]), with_spread=with_spread)
        self._ends_in_label = False  # If not, the latest block goes on.
        # The block `below` a row is counted from the latest, so it is negative once it has been tried.
        self._unproved = np.empty(0, [("claim", object), ("below", int), ("numbers", float, (width,))])

    def add(self, columns: Sequence[Array], rows: Array, needs_proof: Array, claims: Sequence[Claim]) -> Array:
        """Whether each labelled row states the block above it. There is a claim for each that needs proof."""
        tally, below = self._blocks_between(columns, rows)
        numbers = np.array([column[rows] for column in columns])
        closes_block = is_stated(tally[..., below - 1], numbers)
        new = [*zip(claims, below[needs_proof], numbers.T[needs_proof], strict=True)]
        self._unproved = np.append(self._unproved, np.array(new, self._unproved.dtype)[~closes_block[needs_proof]])
        self._try_blocks_below(tally[..., :-1])  # The latest block may go on.
        return closes_block

    def _try_blocks_below(self, ended: Array) -> None:
        """Drop the rows that state the block below them, if it is among these. They start with what was the latest."""
        count = ended.shape[2]
        due = np.flatnonzero((self._unproved["below"] >= 0) & (self._unproved["below"] < count))
        opens_block = is_stated(ended[..., self._unproved["below"][due]], self._unproved["numbers"][due].T)
        unproved = np.delete(self._unproved, due[opens_block])
        unproved["below"] -= count
        awaits_block = unproved["below"] >= 0
        self._unproved = unproved[awaits_block | (np.arange(len(unproved)) < _MOST_OF_THE_WHOLE)]

    def _blocks_between(self, columns: Sequence[Array], rows: Array) -> tuple[Array, Array]:
        """The tally of the latest block and of the new ones, and the place in it of the block below each row."""
        others = [np.delete(column, rows) for column in columns] if len(rows) else columns
        count = len(others[0])
        cuts = rows - np.arange(len(rows))  # How many of the others are above each.
        starts = np.unique(np.append(0, cuts))
        new = tally_of(others, starts[starts < count], with_spread=self._with_spread)
        self.whole = _merged(self.whole, new)
        below = np.searchsorted(starts, cuts) + 1
        if not (self._ends_in_label or 0 in cuts):
            self._latest, new = _merged(self._latest, new[..., :1]), new[..., 1:]
            below -= 1
        tally = np.concatenate([self._latest, new], axis=2)
        self._latest = tally[..., -1:]
        self._ends_in_label = count in cuts
        return tally, below

    def first_unproved(self) -> Claim | None:
        """For when the file has ended."""
        self._try_blocks_below(self._latest)
        states_whole = is_stated(self.whole, self._unproved["numbers"].T)
        return next(iter(self._unproved["claim"][~states_whole]), None)


@np.errstate(all="ignore")
def tally_of(columns: Sequence[Array], starts: Array, *, with_spread: bool) -> Array:
    """The spread takes most of the time. Without it, the last three statistics are NaN."""
    tally = np.full((len(_MERGES), len(columns), len(starts)), np.nan)
    for k, column in enumerate(columns):
        is_whole = surely_finite(column)
        values = column if is_whole else np.nan_to_num(column)
        tally[0, k] = np.diff(starts, append=len(column)) if is_whole else np.add.reduceat(column == column, starts)
        tally[1, k] = np.add.reduceat(values, starts)
        if with_spread:
            tally[2, k] = np.add.reduceat(values * values, starts)
            tally[3:, k] = np.fmin.reduceat(column, starts), np.fmax.reduceat(column, starts)
    return tally


@np.errstate(all="ignore")
def _merged(*tallies: Array) -> Array:
    """All their blocks as one."""
    parts = zip(_MERGES, np.concatenate(tallies, axis=2), strict=True)
    return np.array([merge.reduce(part, axis=1, keepdims=True) for merge, part in parts])


@np.errstate(all="ignore")
def is_stated(tally: Array, numbers: Array) -> Array:
    """For each row and its block: whether the row holds one statistic of it in every column.

    Sums may stand beside means, and any statistic beside the block's key. A freer choice fits many a row of data.
    """
    if not numbers.size:
        return np.zeros(0, bool)
    count, total, squares, low, high = tally
    spread = np.maximum(squares - total * total / count, 0)
    variances = [spread / (count - 1), spread / count, spread / (count - 1) / count]
    place = last_places(numbers)
    slack = np.where(place < 1, 2 * place, place)  # Decimals may come from values with more digits than are shown.
    is_sum_or_mean = is_sum(numbers, total, count, place) | is_equal(numbers, total / count, slack)
    is_key = (numbers == low) & (low == high)
    is_other = is_equal(numbers, np.array([low, high, count, *variances, *np.sqrt(variances)]), slack) | is_key
    agrees = np.array([is_sum_or_mean, *is_other]) & (count > 0)  # By statistic, column and row.
    fills_row = (agrees | np.isnan(numbers)).all(axis=1) & agrees.any(axis=1)
    return np.asarray(fills_row.any(axis=0))


@np.errstate(all="ignore")
def last_places(values: Array) -> Array:
    """0.01 for each value that has two decimal places."""
    places = np.zeros(values.shape)
    for decimals in reversed(range(_MOST_PLACES)):
        places[np.abs(values - values.round(decimals)) <= 1e-12 * np.abs(values)] = 10.0**-decimals
    return places


def is_equal(stated: Array, found: Array, place: Array) -> Array:
    return np.asarray(np.abs(stated - found) <= 0.51 * place + _SINGLE_PRECISION * np.abs(stated))


def is_sum(stated: Array, total: Array, count: Array, place: Array) -> Array:
    """Parts with decimals may have been rounded after they were added."""
    return is_equal(stated, total, np.where(place < 1, place * (1 + np.sqrt(count)), place))
