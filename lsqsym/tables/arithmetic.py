"""Whether a row's numbers are the sums, or other statistics, of other rows."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

FEWEST_PARTS = 3  # Of a sum with no label, or 1, 2, 3 would be one.
_FINE = 50  # Steps of the last place in a column's range.
_MOST_PLACES = 10
_SINGLE_PRECISION = 1e-7


class Statistics(NamedTuple):
    """Of some rows, with an entry for each column. Missing values do not count."""

    size: Array
    total: Array
    squares: Array  # About the mean.
    low: Array
    high: Array

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, columns: Sequence[Array], *, with_spread: bool) -> "Statistics":
        """The spread takes most of the time, and only text files and sheets are likely to state it."""
        found = np.full((len(columns), len(cls._fields)), np.nan)
        for entry, column in zip(found, columns, strict=True):
            total = column.sum()
            present = column if total == total else column[~np.isnan(column)]
            entry[:2] = len(present), total if present is column else present.sum()
            if with_spread:
                steps = present - entry[1] / max(len(present), 1)
                entry[2:] = np.einsum("i,i", steps, steps), present.min(initial=np.inf), present.max(initial=-np.inf)
        return cls(*found.T)

    @np.errstate(all="ignore")
    def merged(self, other: "Statistics | None") -> "Statistics":
        if other is None:
            return self
        count = self.size + other.size
        between = np.nan_to_num((self.mean - other.mean) ** 2 * self.size * other.size / count)
        squares = self.squares + other.squares + between
        ends = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return Statistics(count, self.total + other.total, squares, *ends)

    @property
    @np.errstate(all="ignore")
    def mean(self) -> Array:
        return np.asarray(self.total / self.size)

    @np.errstate(all="ignore")
    def are_stated_by(self, row: Array) -> bool:
        """Whether each number that the row has is one of the statistics that people put under a column."""
        variances = [self.squares / (self.size - 1), self.squares / self.size]
        variances.append(variances[0] / self.size)
        others = np.array([self.mean, self.low, self.high, self.size, *variances, *np.sqrt(variances)])
        place = np.array([last_place(number) for number in row[:, None]])
        # A whole unit in the last place, since they may come from values with more digits than are shown.
        agrees = is_sum(row, self.total, self.size, place) | is_equal(row, others, 2 * place).any(axis=0)
        return bool((agrees | np.isnan(row)).all())


@np.errstate(all="ignore")
def last_place(values: Array) -> float:
    """0.01, if two decimal places are used."""
    for places in range(_MOST_PLACES):
        if not (np.abs(values - values.round(places)) > 1e-12 * np.abs(values)).any():
            return 10.0**-places
    return 0.0


def is_equal(stated: Array, found: Array, place: Any) -> Array:
    return np.asarray(np.abs(stated - found) <= 0.51 * place + _SINGLE_PRECISION * np.abs(stated))


def is_sum(stated: Array, total: Array, count: Array, place: Array) -> Array:
    """Parts with decimals may have been rounded after they were added."""
    return is_equal(stated, total, np.where(place < 1, place * (1 + np.sqrt(count)), place))


def places_of_means(values: Array, place: Array) -> Array:
    """Among coarse values such as counts, many a row is the mean to its last place. There it must be exactly that."""
    return np.where(np.ptp(values, axis=1) > _FINE * place, place, 0.0)


def closing_sums(values: Array, place: Array) -> Iterator[int]:
    """The rows that each close a block with its sums, one block after another from the top.

    `values` has a row for each column. A column may hold the block's mean instead, as its key does.
    """
    mean_place = places_of_means(values, place)[:, None]
    start, reach = 0, 64
    while start < len(values.T):
        window = values[:, start : start + reach]
        parts, stated = window[:, :-1], window[:, 1:]
        totals, counts = parts.cumsum(axis=1), np.arange(1, len(parts.T) + 1)
        stands_out = np.abs(stated) > np.maximum.accumulate(np.abs(parts), axis=1)
        sums = is_sum(stated, totals, counts, place[:, None]) & stands_out
        agrees = (sums | is_equal(stated, totals / counts, mean_place)).all(axis=0)
        if len(found := np.flatnonzero(agrees & sums.any(axis=0) & (counts >= FEWEST_PARTS))):
            start += int(found[0]) + 2
            yield start - 1
        elif start + reach < len(values.T):
            reach *= 32  # Short blocks must not each cost a pass over all the rows.
        else:
            return
