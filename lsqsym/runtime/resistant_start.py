"""A start that rows far out in x cannot hold, for a loss that has several minima.

A far row draws the ordinary fit to itself, so its residual never gives it away. This
start fits only the core of the rows, and lets the others in as they agree with it.
"""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from lsqsym.runtime.iteration import converged
from lsqsym.runtime.model import Array
from lsqsym.runtime.reweighting import (
    TOKEN_SHARE,
    UNDETERMINED,
    Reweighting,
    Round,
    WeightedFit,
)
from lsqsym.runtime.robust import median_size
from lsqsym.runtime.robust_errors import reading_noise, rejects_far_rows
from lsqsym.runtime.rows import FitError
from lsqsym.runtime.settling import Limit, limit_from, ordinary_limit

# A start need only tell which rows are several scales off, so it stops at this step.
START_TOLERANCE = 0.1
# Outside the core, a row's token share falls by this power of its remoteness. That is
# faster than its leverage grows, up to a cubic.
TOKEN_DECAY = 8
# A level whose rows all counted for less than this could not be fitted in doubles.
LEAST_NEARNESS = 1e-14
# Evenly spread inputs reach a remoteness of 2, and most normal ones stay under this.
REMOTE = 3


def resistant_limit(reweighting: Reweighting) -> Limit:
    """Reweight from the ordinary fit, unless far rows hold that at a higher loss."""
    remoteness = remoteness_of(reweighting)
    resistant = None
    with suppress(FitError):  # Some models cannot be fitted without their far rows.
        start = resistant_start(reweighting, remoteness)
        is_suspect = rejects_far_rows(reweighting, start)
        if is_suspect or unmasks_remote_rows(reweighting, start, remoteness):
            resistant = limit_from(reweighting, start)
    if resistant is None:
        return ordinary_limit(reweighting)

    with suppress(FitError):  # A fit that far rows hold may never come to rest.
        ordinary = ordinary_limit(reweighting)
        if not is_clearly_closer(reweighting, resistant.last, ordinary.last):
            return ordinary
    return resistant


def resistant_start(reweighting: Reweighting, remoteness: Array) -> Round:
    """Fit the core, and then every row that does not contradict it."""
    core = core_round(reweighting, remoteness)
    grown = limit_from(reweighting, core, START_TOLERANCE).last

    # A sound row far out may miss the curve only because the curve is unsure there.
    rejected = np.flatnonzero(grown.shares == 0)
    deviations = grown.scale * np.sqrt(1 + reweighting.leverages(grown.fit, rejected))
    shares = grown.shares.copy()
    shares[rejected] = reweighting.loss.weight(grown.residuals[rejected] / deviations)
    if not shares[rejected].any():
        return grown
    return reweighting.after(grown._replace(shares=shares), grown.fit)[0]


def core_round(reweighting: Reweighting, remoteness: Array) -> Round:
    """Reweight the least remote rows alone. They leave out half of the spare rows."""
    last_place = (len(remoteness) + reweighting.n_shared) // 2
    last_place = min(last_place, len(remoteness) - 1)
    edge = np.partition(remoteness, last_place)[last_place]
    is_core = remoteness <= edge  # Ties all go in, so the rows' order has no say.

    def fit_core(shares: Array, tokens: Array, near: WeightedFit | None) -> Round:
        try:
            fit = reweighting.fit(reweighting.left, shares * is_core, near)
        except FitError as error:
            if error.status not in UNDETERMINED:
                raise
            # The core lacks some level or piece, which its nearest rows must decide.
            nearness = np.ones(len(remoteness))
            nearness[~is_core] = (edge / remoteness[~is_core]) ** TOKEN_DECAY
            tokens = tokens * np.maximum(nearness, LEAST_NEARNESS)
            shares = np.maximum(shares * is_core, tokens)
            fit = reweighting.fit(reweighting.left, shares, near)
        return reweighting.round_of(fit, among=is_core)

    def advance(last: Round) -> tuple[Round, float, float]:
        following = fit_core(last.shares, reweighting.token_shares(last), last.fit)
        within_core = last._replace(shares=last.shares * is_core)
        step = reweighting.distance(within_core, following)
        negligible = reweighting.negligible_step(following.scale, START_TOLERANCE)
        return following, step, negligible

    whole = np.ones(len(remoteness))
    first = fit_core(whole, TOKEN_SHARE * whole, near=None)
    return converged(advance, first, "Reweighting")[0]


def remoteness_of(reweighting: Reweighting) -> Array:
    """Say how far out each row lies, against a typical row's 1.

    Leverage finds a few rows that are far in any combination of the terms, but the rows
    of a cluster share theirs. Each input's distance from its median finds the cluster.
    """
    by_inputs = np.zeros(len(reweighting.left))
    for values in reweighting.fitter.measured_inputs():
        by_inputs = np.maximum(by_inputs, in_medians(values - np.median(values)))

    shared = ~reweighting.is_lone
    leverages = np.nan_to_num(reweighting.ordinary_leverages[shared])
    by_leverage = np.zeros(len(shared))
    by_leverage[shared] = in_medians(np.sqrt(leverages))
    return np.maximum(in_medians(by_inputs), by_leverage)


def in_medians(values: Array) -> Array:
    """Return sizes over their median. If most are zero, none of them counts."""
    median = median_size(values)
    return np.abs(values) / median if median else np.zeros(len(values))


def unmasks_remote_rows(
    reweighting: Reweighting, start: Round, remoteness: Array
) -> bool:
    """Say whether a start rejects remote rows that the ordinary fit would keep.

    Where the right curve is flat, as in a decay's tail, they have no leverage on it.
    """
    is_suspect = (start.shares == 0) & (remoteness > REMOTE)
    if not is_suspect.any():
        return False
    return bool(reweighting.round_of(reweighting.ordinary).shares[is_suspect].any())


def is_clearly_closer(reweighting: Reweighting, one: Round, other: Round) -> bool:
    """Say whether a fit's loss is lower by more than a rejected row costs."""
    loss = reweighting.loss.loss
    # Many outliers widen a median, and on that scale a loose fit would look close.
    scale = np.nanmin([one.scale, other.scale, reading_noise(one)])
    scale = max(scale, reweighting.least_scale)
    gain = loss(other.residuals / scale).sum() - loss(one.residuals / scale).sum()
    return bool(gain > loss(np.array(np.inf)))
