"""Finds the row that comes so many steps before each row, in its own series."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]

NONE = -1  # For a row that has no earlier one, or whose group is not known.
# A gap may miss a whole number of steps by this share of it: February is a tenth shorter than January.
_SLACK = 0.11
_SPAN_OF_LOGARITHMS = 2000  # The logarithms of any two doubles differ by less.


class ClockError(Exception):
    """The clock does not go from the row `before` to this `row` by whole steps."""

    def __init__(self, fault: str, before: int, row: int) -> None:
        super().__init__(fault)
        self.fault = fault
        self.before = before
        self.row = row


class Series(NamedTuple):
    """The rows in runs, in each of which time goes on."""

    order: Indices  # The rows that have a place, run by run.
    runs: Indices  # For each of those, the number of its run
    ticks: Indices  # and its time in steps. This rises all the way, from one run into the next.
    size: int  # Of all the rows.
    interval: float | None = None  # One step of a clock.
    skipped: float | None = None  # The size of the first step that the clock skips, if it skips any.

    def earlier(self, steps: int) -> Indices:
        """For each row, the place of the row that is so many steps before it."""
        found = np.full(self.size, NONE)
        if len(self.ticks) and steps <= int(self.ticks[-1]):
            wanted = self.ticks - steps
            places = self.ticks.searchsorted(wanted)
            exists = (self.ticks[places] == wanted) & (self.runs[places] == self.runs)
            found[self.order[exists]] = self.order[places[exists]]
        return found


def combined(groups: Indices, labels: Iterable[Indices]) -> Indices:
    """The groups, parted further by each of the labels."""
    for label in labels:
        pairs = groups * (label.max(initial=0) + 1) + label
        is_known = (groups != NONE) & (label != NONE)
        groups = np.where(is_known, np.unique(pairs, return_inverse=True)[1], NONE)
    return groups


def is_in_blocks(label: Indices, groups: Indices) -> bool:
    """Whether, within each group, the rows of each value stand together. A value for each row makes no blocks."""
    parts = combined(groups, [label])[np.argsort(groups, kind="stable")]
    parts = parts[parts != NONE]
    blocks = 1 + np.count_nonzero(np.diff(parts))
    return bool(blocks == len(np.unique(parts)) and blocks < len(parts))


def is_interleaved(label: Indices, blocks: Indices, groups: Indices) -> bool:
    """Whether it varies within the blocks, and has the same value twice in some group, so that it could be a series."""
    is_known = (label != NONE) & (blocks != NONE)

    def count(parts: Indices) -> int:
        return len(np.unique(parts[is_known]))

    varies = count(combined(blocks, [label])) > count(blocks)
    repeats = count(combined(groups, [label])) < np.count_nonzero(is_known)
    return bool(varies and repeats)


def series_by_rows(groups: Indices) -> Series:
    """Each row is one step. A row of unknown group may belong to any, so it is a step that is missing from all."""
    order = _group_by_group(groups, groups != NONE)
    unknown_so_far = np.cumsum(groups == NONE)[order]
    is_new_run = (np.diff(groups[order], prepend=NONE) != 0) | (np.diff(unknown_so_far, prepend=0) != 0)
    return Series(order, np.cumsum(is_new_run), np.arange(len(order)), len(groups))


def series_by_clock(groups: Indices, times: NDArray[Any], fits: Indices, interval: float | None) -> Series:
    """The groups of one of the `fits` share their step, so a group with every second time has gaps.

    `interval` is that step, if it is known already.
    """
    order = _group_by_group(groups, (groups != NONE) & ~np.isnan(times))
    runs = groups[order]
    later = 1 + np.flatnonzero(runs[1:] == runs[:-1])
    gaps = _in_numbers(times[order[later]] - times[order[later - 1]])

    def refuse(is_faulty: NDArray[np.bool_], fault: str) -> None:
        if is_faulty.any():
            place = later[is_faulty.argmax()]
            raise ClockError(fault, int(order[place - 1]), int(order[place]))

    refuse(gaps == 0, "repeats")
    refuse(gaps < 0, "falls")
    intervals = np.full(len(gaps), interval) if interval else _interval_of_each(gaps, fits[order[later]])
    lengths = gaps / intervals
    whole = np.rint(lengths)
    refuse(np.abs(lengths - whole) > _SLACK * whole, "takes an uneven step")
    steps = np.ones(len(order), np.int64)
    steps[later] = np.minimum(whole, np.iinfo(np.int32).max)  # So that their sum cannot overflow.
    skipped = _first(intervals[whole > 1])
    return Series(order, runs, np.cumsum(steps), len(groups), _first(intervals), skipped)


def _first(numbers: NDArray[np.float64]) -> float | None:
    return float(numbers[0]) if len(numbers) else None


def _in_numbers(gaps: NDArray[Any]) -> NDArray[np.float64]:
    """Times count in seconds. NumPy gives a month and a year their mean lengths."""
    if gaps.dtype.kind != "m":
        return gaps
    unit, _ = np.datetime_data(gaps.dtype)
    return np.asarray((gaps.astype("m8[s]") if unit in ("Y", "M") else gaps) / np.timedelta64(1, "s"))


def _group_by_group(groups: Indices, has_place: NDArray[np.bool_]) -> Indices:
    placed = np.flatnonzero(has_place)
    return placed[np.argsort(groups[placed], kind="stable")]


def _interval_of_each(gaps: NDArray[np.float64], fits: Indices) -> NDArray[np.float64]:
    """For each gap, the mean of its fit's usual gaps. Any one of them would miscount a long gap of months."""
    least = _least_usual_gaps(gaps, fits)[fits]
    is_usual = (least <= gaps) & (gaps <= (1 + _SLACK) * least)
    return np.asarray(np.bincount(fits, gaps * is_usual)[fits] / np.bincount(fits, is_usual)[fits])


def _least_usual_gaps(gaps: NDArray[np.float64], fits: Indices) -> NDArray[np.float64]:
    """For each fit, the gap that has the most others within the slack above it. In a tie, that is the shortest."""
    # Along this axis the fits lie apart, and the slack is one distance.
    axis = fits * _SPAN_OF_LOGARITHMS + np.log(gaps)
    order = np.argsort(axis)
    axis = axis[order]
    alike = np.empty(len(gaps), np.int64)
    alike[order] = axis.searchsorted(axis + np.log1p(_SLACK)) - axis.searchsorted(axis)

    most = np.zeros(fits.max(initial=0) + 1, np.int64)
    np.maximum.at(most, fits, alike)
    least = np.full(len(most), np.inf)
    np.minimum.at(least, fits, np.where(alike == most[fits], gaps, np.inf))
    return least
