"""Whether the end of a descent is a minimum that settles each searched parameter."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from lsqsym.runtime.model import EPSILON, Array
from lsqsym.runtime.search.point import Point
from lsqsym.runtime.search.problem import SearchProblem
from lsqsym.runtime.search.triangles import (
    COLUMN_ROUNDINGS,
    ZERO_COLUMN_NORM,
    column_norms,
    inverse_or_nan,
    ridged_triangle,
)

# A descent has converged if a further step would move the searched values by less than
# this many standard errors, which no use of them could notice.
CONVERGED_OFFSET = 1e-4
# Where the terms and the other slopes inflate a searched value's error by more than
# this, fewer than four digits of its slope are its own. The data cannot determine it.
MOST_SLOPE_INFLATION = 1e12
# A searched value's signal may be only rounding, unless it is this many times as large.
LEAST_SIGNAL_TO_ROUNDING = 2
# A searched value is vague if rounding could change it by more than this share. That
# is far more than rounding does to a value that the data determines, unless it is 0.
VAGUE_SHARE = 1e-3
# A vague value is probed this many times its doubt away, well clear of rounding.
VAGUE_PROBE = 10
# Over so short a way, the slopes at a true minimum change by less than this share.
STEADY_SLOPE_SHARE = 1e-3
# Noise can lift S_r at the true values this many variances above its lowest. With one
# searched parameter, it does more in about one fit in 2,000.
RIVAL_VARIANCES = 12
# A minimum is also a rival if it misses no more than this share of the weakest signal,
# and of the residuals. It is then another account of much the same feature.
RIVAL_SIGNAL_SHARE = 0.5
# In a ranking of minima, rounding counts this many times against one that does not
# settle the parameters. So where two differ only by rounding, a settled one wins.
UNSETTLED_HANDICAP = 4


class Minimum(NamedTuple):
    """The point at which a descent ended, and what the data determines there."""

    point: Point
    settled: bool  # Whether the descent converged, to one value of each parameter.
    flat: Array  # For each parameter, whether other values of it fit as well.
    # root @ root.T is the covariance of the multipliers and then the searched values,
    # for noise of unit variance.
    root: Array
    error: float  # How far rounding can have moved the fitted curve.
    weakest_signal: float  # The least that any parameter's terms add to the curve.

    @property
    def height(self) -> float:
        """The root of S_r, with its rounding counted against it."""
        handicap = 1 if self.settled else UNSETTLED_HANDICAP
        total = self.point.residual + handicap * self.point.rounding
        return np.inf if np.isnan(total) else total  # NaN is outside the domain.

    @property
    def rival_ceiling(self) -> float:
        """Another minimum fits nearly as well if its root of S_r is below this."""
        point = self.point
        by_signal = RIVAL_SIGNAL_SHARE * min(point.residual, self.weakest_signal)
        by_noise = RIVAL_VARIANCES**0.5 * point.deviation
        return math.hypot(point.residual, max(by_signal, by_noise))


def judge_minimum(
    problem: SearchProblem, point: Point, most_offset: float = CONVERGED_OFFSET
) -> Minimum:
    """Find what the data determines here, with each slope as one more linear term."""
    size = problem.model.n_free
    tangents = np.column_stack([point.triangle[:, :size], point.slopes])
    tangent_norms = column_norms(tangents)
    root = inverse_or_nan(ridged_triangle(tangents, EPSILON * tangent_norms))
    root[:, size + np.flatnonzero(problem.is_held)] = 0
    unit_errors = column_norms(root.T)
    inflations = unit_errors * tangent_norms

    error = rounding_at_minimum(problem, point, inflations.max())
    signals = parameter_signals(problem, point)
    is_dependent = inflations[size:] > MOST_SLOPE_INFLATION
    has_no_signal = signals <= LEAST_SIGNAL_TO_ROUNDING * error + ZERO_COLUMN_NORM
    has_no_slope = (tangent_norms[size:] < ZERO_COLUMN_NORM) & ~problem.is_held
    flat = is_dependent | has_no_signal | has_no_slope

    settled = (
        not flat.any()
        and point.offset < most_offset * point.deviation + point.rounding + error
        and not is_running_away(problem, point, unit_errors[size:] * error)
    )
    return Minimum(point, settled, flat, root, error, weakest_signal=min(signals))


def rounding_at_minimum(
    problem: SearchProblem, point: Point, inflation: float
) -> float:
    """Estimate how far rounding can have moved the best curve."""
    # Arguments round differently in each row, so the fit averages their errors.
    from_arguments: float = point.rounding / problem.n**0.5
    # Rounding tilts the tangents, which lets some of the residuals into the fit.
    from_tilt = COLUMN_ROUNDINGS * EPSILON * point.residual * inflation
    return point.term_rounding + from_arguments + from_tilt


def parameter_signals(problem: SearchProblem, point: Point) -> Array:
    """Measure what each parameter's terms add to the curve that no other term could."""
    model = problem.model
    size = model.n_free
    # Entry (k, j) is 1 if column j depends on parameter k.
    incidence = np.zeros((len(point.values), len(point.triangle)))
    incidence[model.slope_along, model.slope_of] = 1

    # For each parameter, fit its own part of the curve by the other terms.
    own_parts = (incidence * point.multipliers) @ point.triangle.T
    other_terms = np.where(incidence[:, None, :size], 0, point.triangle[:, :size])
    systems = np.dstack([other_terms, own_parts])
    triangles = ridged_triangle(systems, EPSILON * column_norms(systems))
    signals: Array = np.abs(triangles[:, -1, -1])
    return signals


def is_running_away(problem: SearchProblem, point: Point, doubts: Array) -> bool:
    """Say whether S_r may still be falling, by less than rounding lets it show.

    `doubts` is how far rounding could move each value. A value that this leaves vague
    may simply be zero, but then the slopes are the same nearby.
    """
    is_vague = doubts > VAGUE_SHARE * np.abs(point.values)
    if not is_vague.any():
        return False
    beyond = Point(problem, point.values + np.where(is_vague, VAGUE_PROBE * doubts, 0))
    here = column_norms(point.slopes)
    there = column_norms(beyond.slopes)
    return not np.allclose(there, here, rtol=STEADY_SLOPE_SHARE, atol=0)


def lowest_minimum(minima: list[Minimum]) -> Minimum:
    """Choose the minimum whose S_r is lowest when its rounding counts against it."""
    return min(minima, key=lambda minimum: minimum.height)
