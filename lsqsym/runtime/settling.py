"""Takes round after round of reweighting, until the fit stops moving."""

from __future__ import annotations

from itertools import count
from typing import NamedTuple

import numpy as np

from lsqsym.runtime.iteration import converged
from lsqsym.runtime.model import Array
from lsqsym.runtime.reweighting import Reweighting, Round, WeightedFit

# Reweighting stops when a step moves the fitted values by this share of the scale,
# which is far less than their standard errors.
REWEIGHTING_TOLERANCE = 1e-8
# A lean of this share is far above rounding, and far too small to choose a minimum.
TIE_BREAK = 1e-3
# Most fits have settled in so many rounds. Any other is creeping or swinging.
PLAIN_ROUNDS = 30
# Three moves give two rates to compare, and as many again let a leap's jolt die down.
CALM_ROUNDS = 3
# In a calm round the scale goes this share of its way, which stills any swing that
# overshoots by less than five times.
SCALE_DAMPING = 0.3
# A rate is steady if it changes by less than this share of its distance from 1.
STEADY_SHARE = 0.3
# A rate nearer to 1 than this is unsure, so a leap spans 200 rounds at most.
LEAST_SHRINKAGE = 0.005
# Over this many scales the loss changes its shape, and a row its rate.
LONGEST_LEAP = 0.25
# Leaps make the steps shrink quickly, but a row that they miss may still creep. Closing
# in by 1% a round, it has this many times a leap's calm rounds to go.
LEAP_MARGIN = 17


class Limit(NamedTuple):
    """This is where reweighting came to rest."""

    last: Round
    distance: float  # The norm of how far the weighted fitted values may yet move.


def ordinary_limit(reweighting: Reweighting) -> Limit:
    """Start from the ordinary fit. For a convex loss, no other start does better."""
    return limit_from(reweighting, reweighting.round_of(reweighting.ordinary))


def limit_from(
    reweighting: Reweighting, first: Round, tolerance: float = REWEIGHTING_TOLERANCE
) -> Limit:
    """Go on from a round until a step is under `tolerance` scales."""
    rounds_taken = count()

    def advance(last: Round) -> tuple[Round, float, float]:
        if next(rounds_taken) < PLAIN_ROUNDS:
            following, step = reweighting.after(last, first.fit)
        else:
            following, step = after_leap(reweighting, last, first.fit)
        return following, step, reweighting.negligible_step(following.scale, tolerance)

    start = first if reweighting.loss.is_convex else untied(first)
    last, distance = converged(advance, start, "Reweighting")
    has_leapt = next(rounds_taken) > PLAIN_ROUNDS
    return Limit(last, LEAP_MARGIN * distance if has_leapt else distance)


def untied(first: Round) -> Round:
    """Lean a little to the lower readings, for one round.

    A level of two rows that disagree starts on a maximum of the loss. Rounding would
    take it off in the end, but slowly, and to a side that the rows' order decides.
    """
    leaning = np.where(first.residuals > 0, 1 - TIE_BREAK, 1)
    return first._replace(shares=first.shares * leaning)


def after_leap(
    reweighting: Reweighting, last: Round, near: WeightedFit
) -> tuple[Round, float]:
    """Take calm rounds before and after a leap. Return the last, and the whole step."""
    current = last
    history = [last.residuals]
    for _ in range(CALM_ROUNDS):
        current, _ = after_calmly(reweighting, current, near)
        history.append(current.residuals)

    u = destinations(np.array(history) / current.scale)
    current = current._replace(shares=reweighting.loss.weight(u))
    step = np.inf
    for _ in range(CALM_ROUNDS):
        current, step = after_calmly(reweighting, current, near)
    return current, max(step, reweighting.distance(last, current))


def after_calmly(
    reweighting: Reweighting, last: Round, near: WeightedFit
) -> tuple[Round, float]:
    """Move the scale only part of its way, since a median can swing to and fro."""
    following, step = reweighting.after(last, near)
    change = following.scale - last.scale
    scale = last.scale + SCALE_DAMPING * change
    shares = reweighting.loss.weight(following.residuals / scale)
    step = max(step, abs(change) * len(shares) ** 0.5)  # The scale must settle too.
    return following._replace(scale=scale, shares=shares), step


def destinations(history: Array) -> Array:
    """Say where each row's u is headed, from its last four values, by Aitken's method.

    Of many small levels, a few always lie where the loss is nearly flat, and each
    creeps at a rate of its own. A row whose rate is not steady stays where it is.
    """
    moves = np.diff(history, axis=0)
    with np.errstate(all="ignore"):
        earlier_rate, rate = moves[1:] / moves[:-1]
        shrinkage = np.maximum(np.abs(1 - rate), LEAST_SHRINKAGE)
        is_steady = np.abs(rate - earlier_rate) < STEADY_SHARE * shrinkage
        leaps = np.where(is_steady & (rate > 0), moves[-1] * rate / shrinkage, 0)
    return np.asarray(history[-1] + leaps.clip(-LONGEST_LEAP, LONGEST_LEAP))
