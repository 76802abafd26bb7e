"""The precision policy of groups and windows.

The first pass sums about a row of the data. Where S_r has cancelled, a further pass
sums the residuals of that fit.

Fits come in blocks that share an origin. A block is cut into runs, which are taken a
step at a time, so the fits' axes are step, block and run. A group is a block of one.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lsqsym.runtime.groups.accuracy import NEGLIGIBLE_RESIDUAL, SQUARES_PROMISE
from lsqsym.runtime.groups.job import Job
from lsqsym.runtime.groups.loops import Array
from lsqsym.runtime.groups.solve import Solution
from lsqsym.runtime.groups.sums import Sums

# Each curve that windows of a block lie on costs a pass over the whole block. Windows
# on any further curve stay in doubt.
_MOST_CURVES = 3

# It takes the numbers of some blocks and a trial fit for each, and sums their fits.
Summer = Callable[[Array, Array], Sums]


class Fits(NamedTuple):
    """These are the results. A fit that is neither solved nor dependent is in doubt."""

    coefficients: Array
    unit_errors: Array  # The standard errors for noise of size one.
    s_r: Array
    r2: Array
    digits: Array
    solved: Array  # To the accuracy promise.
    dependent: Array


def fit_blocks(job: Job, sums_of: Summer, counts: Array, rounded: Array) -> Fits:
    """Solve every fit of some blocks.

    `counts` has each fit's number of rows, and `rounded` says whether its `digits` must
    count the rounding of its data.
    """
    _, blocks, _ = counts.shape
    no_trial = np.empty((2, 0, blocks))
    with np.errstate(all="ignore"):
        found = _solved(job, sums_of(np.arange(blocks), no_trial), blocks)
        doubtful = _settle_s_r(job, sums_of, found, counts)
        found.s_r[found.s_r <= found.s_r_error] = 0
        r2 = 1 - found.s_r / found.s_t

        np.add(found.error, found.data_error, out=found.error, where=rounded)
        tenths_of_digits = np.floor(-10 * np.log10(found.error))
        digits = tenths_of_digits / 10
    return Fits(
        coefficients=found.coefficients,
        unit_errors=found.unit_errors,
        s_r=found.s_r,
        r2=r2,
        digits=digits,
        solved=found.precise & ~doubtful & (digits >= 1),
        dependent=found.dependent,
    )


def _settle_s_r(job: Job, sums_of: Summer, found: Solution, counts: Array) -> Array:
    """Mend S_r in place where it has cancelled, and tell where it is still in doubt."""
    negligible = np.square(NEGLIGIBLE_RESIDUAL * found.response_norm)
    if job.ridge:
        # A fit to the residuals would penalise its corrections, not the coefficients.
        return np.asarray(found.precise & ~_has_precise_s_r(found, negligible))

    interpolates = counts <= job.design.free
    found.s_r[interpolates] = 0
    found.s_r_error[interpolates] = 0
    doubtful: Array = found.precise & ~_has_precise_s_r(found, negligible)

    steps, _, runs = counts.shape
    for _ in range(min(steps * runs, _MOST_CURVES)):
        blocks = np.flatnonzero(doubtful.any(axis=(0, 2)))
        if len(blocks) == 0:
            break
        # One window's curve serves the others of its block that lie on it.
        waiting = doubtful[:, blocks]
        step, run = _first_in_each_block(waiting)
        trial = found.trial[..., step, blocks, run]
        refit = _solved(job, sums_of(blocks, trial), len(blocks))

        mended = waiting & _has_precise_s_r(refit, negligible[:, blocks])
        found.s_r[:, blocks] = np.where(mended, refit.s_r, found.s_r[:, blocks])
        found.s_r_error[:, blocks] = np.where(
            mended, refit.s_r_error, found.s_r_error[:, blocks]
        )
        doubtful[:, blocks] = waiting & ~mended
    return doubtful


def _first_in_each_block(marked: Array) -> tuple[Array, Array]:
    """Return the step and the run of the first marked fit in each block."""
    step = marked.any(axis=2).argmax(axis=0)
    blocks = np.arange(len(step))
    run = marked[step, blocks].argmax(axis=1)
    return step, run


def _has_precise_s_r(found: Solution, negligible: Array) -> Array:
    """Tell for each fit whether S_r has its digits, or surely counts as none."""
    has_digits = found.s_r_error <= SQUARES_PROMISE * found.s_r
    is_negligible = np.abs(found.s_r) + found.s_r_error <= negligible
    return np.asarray(has_digits | is_negligible)


def _solved(job: Job, sums: Sums, blocks: int) -> Solution:
    """Solve the sums, and split the axis of the lanes into blocks and runs."""
    design = job.design
    steps, _, _, lanes = sums.values.shape
    # The result comes before the temporaries. In the other order the allocator gives
    # more memory back between calls, and the page faults slow long windows by a third.
    found = _blank_solution(design.size, steps, lanes)

    squares_of_calls = sums.values[:, 0, len(design.recipe.left) :]
    calls = np.zeros((steps, design.size + 1, lanes))
    calls[:, design.compound] = np.sqrt(squares_of_calls)

    given = sums.frame.given(sums.longest)
    free = sums.frame.free_combinations()
    penalty = sums.frame.penalty(given.as_terms)
    job.loops.solve(found, sums.values, calls, given, free, penalty)
    return Solution(*(each.reshape(*each.shape[:-1], blocks, -1) for each in found))


def _blank_solution(terms: int, steps: int, lanes: int) -> Solution:
    """Return zeros for a solve to fill in."""
    per_fit = (steps, lanes)
    per_term = (terms, *per_fit)
    return Solution(
        coefficients=np.zeros(per_term),
        unit_errors=np.zeros(per_term),
        trial=np.zeros((2, *per_term)),
        s_r=np.zeros(per_fit),
        s_r_error=np.zeros(per_fit),
        s_t=np.zeros(per_fit),
        response_norm=np.zeros(per_fit),
        error=np.zeros(per_fit),
        data_error=np.zeros(per_fit),
        precise=np.zeros(per_fit, bool),
        dependent=np.zeros(per_fit, bool),
    )
