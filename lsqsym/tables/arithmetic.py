"""Whether a row's numbers are the sums, or other statistics, of a block of other rows.

A tally is an array by statistic, column and block. Its statistics are the count, the sum, the sum of squares, the least
and the greatest, of the values that are not missing.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lsqsym.tables.fingerprints import surely_finite

Array = NDArray[Any]

_MERGES = (np.add, np.add, np.add, np.fmin, np.fmax)  # Of each statistic.
_MOST_PLACES = 10
_SINGLE_PRECISION = 1e-7


@np.errstate(all="ignore")
def folded(columns: Sequence[Array], starts: Array) -> Array:
    """One row for the rows from each start to the next, with their count and total in each column."""
    by_column = float, (len(columns),)
    marks = [("line", int), ("is_fitted", bool), ("is_labelled", bool)]
    rows = np.zeros(len(starts), [("count", *by_column), ("total", *by_column), *marks])
    for k, column in enumerate(columns):
        is_whole = surely_finite(column)
        counts = np.diff(starts, append=len(column)) if is_whole else np.add.reduceat(~np.isnan(column), starts)
        rows["count"][:, k] = counts
        rows["total"][:, k] = np.add.reduceat(column if is_whole else np.nan_to_num(column), starts)
    return rows


def numbers_of(rows: Array) -> Array:
    """By column and row. A row that stands for several has their mean."""
    return np.ascontiguousarray((rows["total"] / rows["count"]).T)


def tally_of(rows: Array, starts: Array) -> Array:
    """Of the blocks with these starts."""
    numbers, total = numbers_of(rows), rows["total"].T
    parts = rows["count"].T, total, np.fmax(numbers * total, 0), numbers, numbers
    return np.array([merge.reduceat(part, starts, axis=1) for merge, part in zip(_MERGES, parts, strict=True)])


def tally_above(rows: Array, places: Array) -> Array:
    """Of all the rows above each of these, which are in order and below the first."""
    blocks = tally_of(rows[: places[-1]], np.append(0, places[:-1]))
    return np.array([merge.accumulate(part, axis=1) for merge, part in zip(_MERGES, blocks, strict=True)])


def adds_up(numbers: Array, tally: Array) -> Array:
    """For each row and its block: whether the row holds one statistic of it in every column.

    Sums may stand beside means, and any statistic beside the block's key. A freer choice fits many a row of data.
    """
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


def last_places(values: Array) -> Array:
    """0.01 for each value that has two decimal places."""
    places = np.zeros(values.shape)
    for decimals in reversed(range(_MOST_PLACES)):
        places[np.abs(values - values.round(decimals)) <= 1e-12 * np.abs(values)] = 10.0**-decimals
    return places


def is_equal(stated: Array, found: Array, place: Array) -> Array:
    return np.asarray(np.abs(stated - found) <= 0.51 * place + _SINGLE_PRECISION * np.abs(stated))


def is_sum(stated: Array, total: Array, count: Array | int, place: Array) -> Array:
    """Parts with decimals may have been rounded after they were added."""
    return is_equal(stated, total, np.where(place < 1, place * (1 + np.sqrt(count)), place))
