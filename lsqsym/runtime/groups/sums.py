"""The distinct sums of groups and of windows.

After them come the sums of the squares of how far rounding moves the calls.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lsqsym.runtime.groups.frame import Frame
from lsqsym.runtime.groups.job import Job
from lsqsym.runtime.groups.loops import Array

# Groups that are summed side by side all take as long as the longest. It may have this
# many times the rows of the shortest, which bounds the wasted work.
_MOST_PADDING = 1.25
# Where only a total is wanted, the running sums before and after a row are enough.
_SHORTEST_RING = 2


class Sums(NamedTuple):
    """These are the sums of some fits, with the frame that they were taken in."""

    frame: Frame
    values: Array  # Its axes are the step, the part of a pair, the sum and the lane.
    longest: int  # The most rows in any of these fits.


def group_sums(job: Job, starts: Array, counts: Array, trial: Array) -> Sums:
    """Sum each group about its first row. The groups must be in order of size."""
    frame = Frame.at_rows(job, starts, trial)
    parts = [
        _range_sums(frame.take(alike), starts[alike], counts[alike])
        for alike in _slices_of_like_size(counts, job.lanes)
    ]
    only_step = np.concatenate(parts, axis=-1)
    return Sums(frame, only_step[None], int(counts.max()))


def _slices_of_like_size(counts: Array, lanes: int) -> list[slice]:
    """Cut sorted groups wherever their size has grown enough, or the lanes are full."""
    size_classes = np.log(counts) // np.log(_MOST_PADDING)
    where_size_grows = np.flatnonzero(np.diff(size_classes)) + 1
    where_lanes_fill = range(0, len(counts), lanes)
    cuts = sorted({*where_size_grows, *where_lanes_fill, len(counts)})
    return [slice(start, stop) for start, stop in pairwise(cuts)]


def window_sums(
    job: Job, starts: Array, window: int, runs: int, run: int, trial: Array
) -> Sums:
    """Sum blocks of successive windows, which begin at the rows `starts`.

    A block has `runs` lanes of `run` windows each, and no more windows than a window
    has rows. So its windows share some rows, and have besides a suffix of the rows that
    leave and a prefix of those that enter. Nothing is ever subtracted. The last row to
    leave is in every window, and is the origin.
    """
    length = runs * run
    last_row = len(job.variables[0]) - 1
    last_to_leave = np.minimum(starts + length - 1, last_row)
    blocks = Frame.at_rows(job, last_to_leave, trial)
    frame = blocks.repeat(runs)

    firsts = (starts[:, None] + np.arange(0, length, run)).ravel()
    lasts = np.full_like(firsts, last_row)
    offsets = np.arange(run)
    leaving = _running_sums(frame, firsts, offsets[::-1].copy(), lasts, kept=run + 1)
    entering = _running_sums(frame, firsts, window + offsets, lasts, kept=run + 1)

    # The windows of one run share the rows that stay for the whole block, those that
    # entered in its earlier runs, and those that leave in its later runs.
    _, parts, count, lanes = leaving.shape
    by_block = (parts, count, len(starts), runs)
    entered = np.zeros(by_block)
    if window > length:
        rows_that_stay = np.full(len(starts), window - length)
        entered[..., 0] = _range_sums(blocks, starts + length, rows_that_stay)
    entered[..., 1:] = entering[run].reshape(by_block)[..., :-1]
    _accumulate(job, entered)

    yet_to_leave = np.zeros(by_block)
    yet_to_leave[..., :-1] = leaving[run].reshape(by_block)[..., 1:]
    _accumulate(job, yet_to_leave[..., ::-1])

    shared = _total(job, entered, yet_to_leave).reshape(parts, count, lanes)
    job.loops.join_windows(entering, leaving, shared)
    return Sums(frame, entering[:run], window)


def _range_sums(frame: Frame, starts: Array, counts: Array) -> Array:
    """Sum one range of rows for each fit of the frame."""
    lasts = starts + counts - 1
    lanes_each = min(frame.job.lanes // len(starts), int(counts.min()))
    if lanes_each <= 1:
        return _lane_sums(frame, starts, lasts, stride=1)

    # The ranges are too few to fill the lanes, so each is dealt out among several.
    firsts = (starts[:, None] + np.arange(lanes_each)).ravel()
    dealt = frame.repeat(lanes_each)
    by_lane = _lane_sums(dealt, firsts, lasts.repeat(lanes_each), stride=lanes_each)
    by_range = by_lane.reshape(2, -1, len(starts), lanes_each)
    _accumulate(frame.job, by_range)
    return by_range[..., -1]


def _lane_sums(frame: Frame, firsts: Array, lasts: Array, stride: int) -> Array:
    """Sum the rows from each lane's first to its last, `stride` apart, run by run."""
    job = frame.job
    offsets = np.arange(0, (lasts - firsts).max() + 1, stride)

    def run_sums(first_step: int) -> Array:
        run = offsets[first_step : first_step + job.run]
        ring = _running_sums(frame, firsts, run, lasts, kept=_SHORTEST_RING)
        latest: Array = ring[len(run) % len(ring)]
        return latest

    total = run_sums(0)
    for first_step in range(job.run, len(offsets), job.run):
        total = _total(job, total, run_sums(first_step))
    return total


def _running_sums(
    frame: Frame, firsts: Array, offsets: Array, lasts: Array, kept: int
) -> Array:
    """Sum the rows at the `offsets` from each lane's first row, as far as its last.

    The result is a ring, which has the sums of the first k rows at k modulo `kept`.
    """
    job = frame.job
    design = job.design
    steps = len(offsets)
    lanes = len(firsts)
    variables = [
        job.loops.gather(variable, firsts, offsets, lasts) for variable in job.variables
    ]
    weights = _gather_weights(job, firsts, offsets, lasts)

    factors = np.empty((steps, 2, len(frame.origin), lanes))
    for k, (high, low) in enumerate(design.factors(*variables)):
        factors[:, 0, k] = high
        factors[:, 1, k] = low

    calls = np.empty((steps, len(design.compound), lanes))
    for k, moved in enumerate(design.call_rounding(frame.origin, *variables)):
        calls[:, k] = moved
    # A slope can be infinite where the value is exact, as a square root's is at zero.
    calls[~np.isfinite(calls)] = 0

    count = len(design.recipe.left) + len(design.compound)
    sums = np.empty((kept, 2, count, lanes))
    sums[0] = 0
    job.loops.add_rows(
        sums, factors, calls, weights, frame.origin, frame.trial, design.recipe
    )
    return sums


def _gather_weights(job: Job, firsts: Array, offsets: Array, lasts: Array) -> Array:
    """Return each row's weight, which is zero past a lane's last row.

    The result is empty if no row needs a weight.
    """
    last_offsets = lasts - firsts
    is_padded = offsets.max() > last_offsets.min()
    if job.weights is None and not is_padded:
        return np.empty((0, 0))

    weights: Array | float = 1.0
    if job.weights is not None:
        weights = job.loops.gather(job.weights, firsts, offsets, lasts)
    if is_padded:
        weights = np.where(offsets[:, None] <= last_offsets, weights, 0.0)
    return np.asarray(weights)


def _accumulate(job: Job, sums: Array) -> None:
    """Make running totals along the last axis, in place.

    Neighbours are added in a tree, which keeps both the calls and the roundings few.
    """
    if sums.shape[-1] <= 1:
        return
    # Each odd place takes in the even one before it, and then all the earlier couples.
    couples = _total(job, sums[..., 1::2], sums[..., :-1:2])
    _accumulate(job, couples)
    sums[..., 1::2] = couples
    # Each even place then needs only the finished total before it.
    sums[..., 2::2] = _total(job, sums[..., 2::2], sums[..., 1:-1:2])


def _total(job: Job, left: Array, right: Array) -> Array:
    """Add two arrays of sums, whose lanes may lie along several axes."""
    parts, count = left.shape[:2]
    flat = (parts, count, left[0, 0].size)
    total = left.copy()
    job.loops.add_to(total.reshape(flat), np.ascontiguousarray(right).reshape(flat))
    return total
