"""The precision policy: sum about a row of the data, and where S_r has cancelled, sum the residuals of that fit.

Fits come in blocks that share an origin. A block is cut into runs, which are taken a step at a time, so the fits'
axes are step, block and run. A group is a block of one fit.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lsqsym.runtime.groups.job import Job
from lsqsym.runtime.groups.loops import Array
from lsqsym.runtime.groups.solve import NEGLIGIBLE, SQUARES_PROMISE, Solution
from lsqsym.runtime.groups.sums import Sums

_MOST_CURVES = 3  # In one block of windows. Those on any further curve stay in doubt.

Summer = Callable[[Array, Array], Sums]  # From some blocks, and a trial fit for each.


class Fits(NamedTuple):
    coefficients: Array
    unit_errors: Array
    s_r: Array
    r2: Array
    digits: Array
    solved: Array  # To the accuracy promise. What is neither this nor dependent is still in doubt.
    dependent: Array


def fit_blocks(job: Job, sums_of: Summer, counts: Array, rounded: Array) -> Fits:
    """`counts` has each fit's number of rows, and `rounded` whether `digits` must count the rounding of its data."""
    blocks = counts.shape[1]
    with np.errstate(all="ignore"):
        found = _solved(
            job, sums_of(np.arange(blocks), np.empty((2, 0, blocks))), blocks
        )
        s_r, s_r_error, negligible = (
            found.s_r,
            found.s_r_error,
            np.square(NEGLIGIBLE * found.response_norm),
        )
        if not job.ridge:
            interpolated = counts <= job.design.free
            s_r[interpolated] = s_r_error[interpolated] = 0
        doubtful = found.precise & ~_is_precise(s_r, s_r_error, negligible)

        # One window's curve serves the others of its block that lie on it.
        for _ in range(0 if job.ridge else min(counts[:, 0].size, _MOST_CURVES)):
            if not len(again := np.flatnonzero(doubtful.any(axis=(0, 2)))):
                break
            waiting = doubtful[:, again]
            step = waiting.any(axis=2).argmax(axis=0)
            trial = found.trial[..., step, again, doubtful[step, again].argmax(axis=1)]
            residuals = _solved(job, sums_of(again, trial), len(again))
            mended = waiting & _is_precise(
                residuals.s_r, residuals.s_r_error, negligible[:, again]
            )
            s_r[:, again] = np.where(mended, residuals.s_r, s_r[:, again])
            s_r_error[:, again] = np.where(
                mended, residuals.s_r_error, s_r_error[:, again]
            )
            doubtful[:, again] = waiting & ~mended

        s_r[s_r <= s_r_error] = 0
        r2 = 1 - s_r / found.s_t
        np.add(found.error, found.data_error, out=found.error, where=rounded)
        digits = np.floor(-10 * np.log10(found.error)) / 10
    solved = found.precise & ~doubtful & (digits >= 1)
    return Fits(
        found.coefficients, found.unit_errors, s_r, r2, digits, solved, found.dependent
    )


def _solved(job: Job, sums: Sums, blocks: int) -> Solution:
    design, (steps, _, _, lanes) = job.design, sums.values.shape
    per_term = np.zeros((4, design.size, steps, lanes))
    found = Solution(
        per_term[0],
        per_term[1],
        per_term[2:],
        *np.zeros((6, steps, lanes)),
        *np.zeros((2, steps, lanes), bool),
    )
    calls = np.zeros((steps, design.size + 1, lanes))
    calls[:, design.compound] = np.sqrt(sums.values[:, 0, len(design.recipe.left) :])
    job.loops.solve(found, sums.values, calls, *sums.frame.given(sums.longest))
    return Solution(*(each.reshape(*each.shape[:-1], blocks, -1) for each in found))


def _is_precise(s_r: Array, error: Array, negligible: Array) -> Array:
    precise: Array = (error <= SQUARES_PROMISE * s_r) | (
        np.abs(s_r) + error <= negligible
    )
    return precise
