"""The distinct sums of groups and of windows. After them come the squares of how far rounding moves the calls."""

from functools import partial, reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lsqsym.runtime.groups.frame import Frame
from lsqsym.runtime.groups.job import Job
from lsqsym.runtime.groups.loops import Array

_MOST_PADDING = 1.25  # The longest of the groups that are summed side by side, against the shortest.


class Sums(NamedTuple):
    frame: Frame
    values: Array
    longest: int  # The most rows in any of these fits.


def group_sums(job: Job, starts: Array, counts: Array, trial: Array) -> Sums:
    """Groups in order of size, each about its first row."""
    frame = Frame.at_rows(job, starts, trial)
    classes = np.log(counts) // np.log(_MOST_PADDING)
    cuts = {
        *(np.flatnonzero(np.diff(classes)) + 1),
        *range(0, len(starts), job.lanes),
        len(starts),
    }
    alike = [slice(*ends) for ends in pairwise(sorted(cuts))]
    parts = [
        _range_sums(frame.take(some), starts[some], counts[some]) for some in alike
    ]
    return Sums(frame, np.concatenate(parts, axis=-1)[None], int(counts.max()))


def window_sums(
    job: Job, starts: Array, window: int, runs: int, run: int, trial: Array
) -> Sums:
    """Blocks of `runs` times `run` successive windows, no more than a window has rows. `starts` are the first rows.

    The windows of a block share some rows, and have besides a suffix of the rows that leave and a prefix of those that
    enter. So nothing is ever subtracted. The last row to leave is in every window, and is the origin.
    """
    length = runs * run
    blocks = Frame.at_rows(
        job, np.minimum(starts + length, len(job.variables[0])) - 1, trial
    )
    frame = blocks.take(np.arange(len(starts)).repeat(runs))
    firsts = (starts[:, None] + np.arange(0, length, run)).ravel()
    lasts = np.full_like(firsts, len(job.variables[0]) - 1)
    leaving = _running_sums(frame, firsts, np.arange(run - 1, -1, -1), lasts, run + 1)
    entering = _running_sums(frame, firsts, window + np.arange(run), lasts, run + 1)

    # What the windows of one run share: the block's own rows, the runs that have entered, and those yet to leave.
    by_block = (*leaving.shape[1:3], len(starts), runs)
    entered, staying = np.zeros(by_block), np.zeros(by_block)
    if window > length:
        entered[..., 0] = _range_sums(
            blocks, starts + length, np.full(len(starts), window - length)
        )
    entered[..., 1:] = entering[-1].reshape(by_block)[..., :-1]
    staying[..., :-1] = leaving[-1].reshape(by_block)[..., 1:]
    _accumulate(job, entered)
    _accumulate(job, staying[..., ::-1])
    shared = _total(job, entered, staying).reshape(leaving.shape[1:])
    job.loops.join_windows(entering, leaving, shared)
    return Sums(frame, entering[:-1], window)


def _range_sums(frame: Frame, starts: Array, counts: Array) -> Array:
    """Too few ranges to fill the lanes are each dealt out among several."""
    hands = min(frame.job.lanes // len(starts), int(counts.min()))
    if hands < 2:
        return _lane_sums(frame, starts, starts + counts - 1, 1)
    firsts = (starts[:, None] + np.arange(hands)).ravel()
    dealt = frame.take(np.arange(len(starts)).repeat(hands))
    sums = _lane_sums(
        dealt, firsts, (starts + counts - 1).repeat(hands), hands
    ).reshape(2, -1, len(starts), hands)
    _accumulate(frame.job, sums)
    return sums[..., -1]


def _lane_sums(frame: Frame, firsts: Array, lasts: Array, stride: int) -> Array:
    job, offsets = frame.job, np.arange(0, (lasts - firsts).max() + 1, stride)
    runs = (offsets[step : step + job.run] for step in range(0, len(offsets), job.run))
    parts = (
        _running_sums(frame, firsts, some, lasts, 2)[len(some) % 2] for some in runs
    )
    return reduce(partial(_total, job), parts)


def _running_sums(
    frame: Frame, firsts: Array, offsets: Array, lasts: Array, kept: int
) -> Array:
    """The sums over the first k `offsets` from each lane's first row, at k modulo `kept`."""
    job, design, steps, lanes = frame.job, frame.job.design, len(offsets), len(firsts)
    variables = [
        job.loops.gather(variable, firsts, offsets, lasts) for variable in job.variables
    ]
    weights = (
        np.empty((0, 0))
        if job.weights is None
        else job.loops.gather(job.weights, firsts, offsets, lasts)
    )
    if offsets.max() > (spans := lasts - firsts).min():
        weights = (offsets[:, None] <= spans) * (
            1.0 if job.weights is None else weights
        )
    factors = np.empty((steps, 2, len(frame.origin), lanes))
    for k, (high, low) in enumerate(design.factors(*variables)):
        factors[:, 0, k], factors[:, 1, k] = high, low
    calls = np.empty((steps, len(design.compound), lanes))
    for k, moved in enumerate(design.call_rounding(frame.origin, *variables)):
        calls[:, k] = moved
    calls[~np.isfinite(calls)] = (
        0  # Such as the slope of a square root at zero, where its value is exact.
    )

    sums = np.empty((kept, 2, len(design.recipe.left) + len(design.compound), lanes))
    sums[0] = 0
    job.loops.add_rows(
        sums, factors, calls, weights, frame.origin, frame.trial, design.recipe
    )
    return sums


def _accumulate(job: Job, sums: Array) -> None:
    """Running totals along the last axis, in place. Pairing neighbours keeps the calls and the rounding few."""
    if sums.shape[-1] > 1:
        odd = _total(job, sums[..., 1::2], sums[..., :-1:2])
        _accumulate(job, odd)
        sums[..., 1::2] = odd
        sums[..., 2::2] = _total(job, sums[..., 2::2], sums[..., 1:-1:2])


def _total(job: Job, left: Array, right: Array) -> Array:
    total, flat = left.copy(), (*left.shape[:2], left[0, 0].size)
    job.loops.add_to(total.reshape(flat), np.ascontiguousarray(right).reshape(flat))
    return total
