"""The errors of a fit under a loss, and the noise of one more reading."""

from __future__ import annotations

from math import nan
from typing import NamedTuple

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.reweighting import Reweighting, Round, WeightedFit
from lsqsym.runtime.rows import FitError
from lsqsym.runtime.settling import Limit

# The distance to the limit is extrapolated from only two steps, so it gets a margin.
REWEIGHTING_MARGIN = 2
# By the usual rule, a leverage is high at this many times the mean.
HIGH_LEVERAGE = 2
# Rejected rows are far out if their leverages pass that by this much in all. Counting
# them could then take a third off the variance of some fitted value.
MOST_EXCESS_LEVERAGE = 0.5
# A normal error is beyond this many deviations once in 16,000 rows.
OUTLIER_SCALES = 4
# A scale from few rows may be far too small. With so many to spare, the limit doubles.
FEW_SPARE_ROWS = 4


class HuberErrors(NamedTuple):
    """This is the answer as a least-squares fit, with what its errors need."""

    fit: WeightedFit
    stretch: float  # Its standard errors, times this, are Huber's.
    response: float  # The weighted norm of its left side.
    error: float  # The norm of how far its weighted fitted values may be off.


def huber_errors(reweighting: Reweighting, limit: Limit) -> HuberErrors:
    """Fit pseudo-observations, which have each row's pull in place of its residual.

    The pulls balance any penalty or bound as they did at the limit, so that fit has the
    same coefficients. Stretched pulls would not.
    """
    last = limit.last
    fitted = last.fit.fitted
    pseudo_observations = fitted + last.shares * (reweighting.left - fitted)

    # Huber's errors count every row's leverage, which a rejected far row did not lend.
    if rejects_far_rows(reweighting, last):
        is_counted = last.shares > 0
        fit = reweighting.fit(pseudo_observations, is_counted.astype(float), last.fit)
    else:
        is_counted = np.full(len(fitted), True)
        fit = reweighting.fitter.fit(pseudo_observations, reweighting.weights, last.fit)

    is_telling = is_counted & ~reweighting.is_lone
    slopes = reweighting.loss.slope(last.residuals[is_telling] / last.scale)
    n_lone = np.count_nonzero(is_counted & reweighting.is_lone)
    counted_left = reweighting.weighted(pseudo_observations)[is_counted]
    rounding = reweighting.negligible_step(last.scale, tolerance=0)
    return HuberErrors(
        fit=fit,
        stretch=huber_stretch(slopes, fit.n_free - int(n_lone)),
        response=float(np.linalg.norm(counted_left)),
        error=REWEIGHTING_MARGIN * (limit.distance + rounding),
    )


def rejects_far_rows(reweighting: Reweighting, last: Round) -> bool:
    """Say whether the rows that have lost all weight lie far out among the others."""
    rejected = np.flatnonzero(last.shares == 0)
    if len(rejected) == 0:
        return False
    mean_leverage = last.fit.n_free / last.shares.sum()
    excess = reweighting.leverages(last.fit, rejected) - HIGH_LEVERAGE * mean_leverage
    return bool(np.maximum(excess, 0).sum() > MOST_EXCESS_LEVERAGE)


def huber_stretch(slopes: Array, n_free: int) -> float:
    """Return the factor that makes the pulls as wide as Huber's standard errors need.

    It is one over the pulls' mean slope, with his correction for a small sample.
    """
    if len(slopes) == 0:
        return nan
    mean_slope = slopes.mean()
    if not mean_slope > 0:
        cause = "Most rows have lost their weight, so the fit has no errors."
        raise FitError(cause, status="no convergence")
    correction = 1 + n_free / len(slopes) * slopes.var() / mean_slope**2
    return float(correction / mean_slope)


def reading_noise(last: Round) -> float:
    """Estimate the deviation of a reading that is no outlier, from the rows like it.

    Huber's deviation is wider, since it is what outliers cost the coefficients.
    """
    u = last.residuals / last.scale
    widening = 1 + FEW_SPARE_ROWS / max(len(u) - last.fit.n_free, 1)
    sound = u[np.abs(u) <= OUTLIER_SCALES * widening]
    n_spare = len(sound) - last.fit.n_free
    return last.scale * float(sound @ sound / n_spare) ** 0.5 if n_spare > 0 else nan
