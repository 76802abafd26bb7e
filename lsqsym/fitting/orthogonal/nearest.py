"""Each row's nearest point on a curve, as measured in its error bars.

Newton's method finds most. Where it does not close in, as at a corner, a jump or the end of the curve's domain, a
search along the step does. Where the curve bends within a row's reach, its other branches are tried too.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from lsqsym.algebra.curve import Curve, derivative_of
from lsqsym.algebra.evaluate import Array, evaluate
from lsqsym.algebra.slopes import has_corners
from lsqsym.fitting.passes import BLOCK, slices
from lsqsym.runtime.iteration import converged
from lsqsym.runtime.model import EPSILON

_SETTLED_SHARE = 1e-11  # Of a row's distance. The fit's own steps stop at ten times this.
_ROUNDINGS = 8  # In a curve's value.
_STALLED = 1e4  # Times what counts as settled. Rounding alone cannot move a point so far.
_LEAST_STIFFNESS = 0.25  # Inside a bend the distance is nearly level, and Newton's step would have no limit.
_SECTIONS, _ROUNDS = 16, 12  # A search along a step narrows it to 16⁻¹², which is near the rounding of doubles.
_STARTS = np.linspace(-1, 1, 9)  # Across a row's reach, for other branches.
_BLIND_REACH = 8.0  # In error bars, for a row that has found no point yet. Chance takes none further.
# A parabola that has two nearest points leaves its tangent by half of the row's distance, within that distance.
_SMOOTH_BEND = 0.25


@dataclass(frozen=True)
class Measured:
    """Some rows beside a curve. `inputs` and `bars` have a line for each of `names`, the inputs with error bars."""

    curve: Curve
    left: sp.Expr
    names: tuple[str, ...]
    inputs: Array
    bars: Array
    exact: dict[str, Array]  # The other variables.
    variances: Array  # Of the left side.
    height: float  # The size of the curve's values, for their rounding.

    @property
    def blocks(self) -> list[slice]:
        return slices(0, len(self.variances), 2 * BLOCK)

    def take(self, rows: Any) -> "Measured":
        exact = {name: values[rows] for name, values in self.exact.items()}
        inputs, bars = self.inputs[:, rows], self.bars[:, rows]
        return replace(self, inputs=inputs, bars=bars, exact=exact, variances=self.variances[rows])

    def values_at(self, points: Array) -> dict[str, Array]:
        return self.exact | dict(zip(self.names, points, strict=True))

    def in_bars(self, lengths: Array) -> Array:
        return np.asarray(np.divide(lengths, self.bars, out=np.zeros(self.bars.shape), where=self.bars > 0))

    def gaps(self, points: Array) -> Array:
        """How far the left side is above the curve."""
        values = self.values_at(points)
        return evaluate(self.left, values) - self.curve.at(values)

    def slopes(self, points: Array, order: int = 1) -> Array:
        """The derivatives of the curve less the left side, for a move of one error bar."""
        values = self.values_at(points)
        slopes = np.zeros(points.shape)
        for line, name, bars in zip(slopes, self.names, self.bars, strict=True):
            slope = self.curve.derivative(values, name, order)
            if (of_left := derivative_of(self.left, name, order)) != 0:
                slope = slope - evaluate(of_left, values)
            np.multiply(slope, bars**order, out=line, where=bars > 0)
        return slopes

    def tangent_at(self, points: Array) -> "Tangent":
        return self.tangent(points, self.gaps(points), self.slopes(points))

    def tangent(self, points: Array, gaps: Array, slopes: Array) -> "Tangent":
        offsets = self.in_bars(points - self.inputs)
        residuals = gaps + _dot(slopes, offsets)
        return Tangent(points, offsets, gaps, slopes, residuals, 1 / (self.variances + _dot(slopes, slopes)))


class Tangent(NamedTuple):
    """The curve's tangent at one point for each row."""

    points: Array
    offsets: Array  # From the row, in error bars.
    gaps: Array
    slopes: Array
    residuals: Array  # How far the row is above the tangent.
    weights: Array

    @property
    def pulls(self) -> Array:
        return self.weights * self.residuals

    @property
    def distances(self) -> Array:
        """From the row to the tangent, squared."""
        return self.pulls * self.residuals

    def take(self, rows: Any) -> "Tangent":
        return Tangent(*(part.take(rows, axis=-1) for part in self))

    def put(self, rows: Any, other: "Tangent") -> None:
        for part, new in zip(self, other, strict=True):
            part[..., rows] = new


def _dot(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->j", first, second))


@np.errstate(all="ignore")
def nearest_tangents(rows: Measured, start: Array) -> Tangent:
    """A row is as far from its tangent as from the curve. That is NaN if the curve does not come to it."""
    nearest = _descended_in_blocks(rows, start)
    blocks = rows.blocks
    bent = [_bends_within(rows.take(block), Tangent(*(part[..., block] for part in nearest))) for block in blocks]
    doubtful = np.flatnonzero(np.concatenate(bent))
    if not len(doubtful):
        return nearest

    known = nearest.distances[doubtful]
    moves = np.hstack([np.outer(axis, _STARTS) for axis in np.eye(len(rows.names))])
    count = moves.shape[1]
    copies = rows.take(doubtful.repeat(count))
    reach = np.where(np.isfinite(known), np.sqrt(known), _BLIND_REACH).repeat(count)
    rivals = _descended_in_blocks(copies, copies.inputs + copies.bars * np.tile(moves, len(doubtful)) * reach)
    distances = np.nan_to_num(rivals.distances, nan=np.inf, posinf=np.inf).reshape(-1, count)
    best = np.arange(len(doubtful)) * count + distances.argmin(axis=1)
    nearer = distances.min(axis=1) < np.where(np.isnan(known), np.inf, known)
    nearest.put(doubtful[nearer], rivals.take(best[nearer]))
    return nearest


def _descended_in_blocks(rows: Measured, start: Array) -> Tangent:
    parts = [_descended(rows.take(block), start[:, block]) for block in rows.blocks]
    return Tangent(*(np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)))


def _bends_within(rows: Measured, nearest: Tangent) -> Any:
    """Whether the curve leaves its tangent where a nearer point could be. Even a slight corner can hide one."""
    reach = np.sqrt(nearest.distances)
    allowed = _STALLED * _precision(rows, nearest)
    if not has_corners(rows.curve.formula - rows.left):
        allowed += _SMOOTH_BEND * reach
    allowed /= np.sqrt(nearest.weights)
    bends = np.zeros(len(reach), bool)
    for axis in np.eye(len(rows.names)):
        for move in np.outer(axis, reach), np.outer(axis, -reach):
            straight = nearest.residuals - _dot(nearest.slopes, move)
            bends |= ~(np.abs(rows.gaps(rows.inputs + rows.bars * move) - straight) <= allowed)
    return bends


def _precision(rows: Measured, tangent: Tangent) -> Array:
    """The step, in error bars, below which a point has settled."""
    sizes = np.abs(rows.in_bars(tangent.points)).sum(axis=0)
    scale = np.sqrt(tangent.weights)
    rounding = _ROUNDINGS * EPSILON * (sizes + rows.height * scale)
    return np.asarray(_SETTLED_SHARE * np.abs(tangent.residuals) * scale + rounding)


class _Moving(NamedTuple):
    """The rows whose points have not settled."""

    places: Any
    rows: Measured
    tangent: Tangent
    steps: Array
    strongest: Array  # The greatest pull that each has had.
    stalled: Any  # Whether its last search went nowhere.

    def take(self, some: Any) -> "_Moving":
        rest = self.steps[:, some], self.strongest[some], self.stalled[some]
        return _Moving(self.places[some], self.rows.take(some), self.tangent.take(some), *rest)


def _descended(rows: Measured, start: Array) -> Tangent:
    """The nearest points that can be reached downhill from these."""
    found = rows.tangent_at(start.copy())
    count = len(rows.variances)

    def advance(moving: _Moving) -> tuple[_Moving, float, float]:
        nonlocal found
        precision = _precision(moving.rows, moving.tangent)
        unsettled = _dot(moving.steps, moving.steps) > np.square(precision)
        if not unsettled.any():
            return moving, 0.0, 0.0
        if not unsettled.all():
            moving = moving.take(np.flatnonzero(unsettled))
        moving = _stepped(moving, precision[unsettled])
        if len(moving.places) == count:
            found = moving.tangent
        else:
            found.put(moving.places, moving.tangent)
        return moving, len(moving.places), 0.0

    moving = _Moving(np.arange(count), rows, found, _newton_steps(rows, found), np.zeros(count), np.zeros(count, bool))
    converged(advance, moving, "The search for each row's nearest point on the curve")
    return _facing_rows(rows, found)


def _newton_steps(rows: Measured, tangent: Tangent) -> Array:
    """In error bars. Of the curve's second derivatives, it allows for those along each input."""
    give = 1 / np.fmax(1 - tangent.pulls * rows.slopes(tangent.points, 2), _LEAST_STIFFNESS)
    eased = give * tangent.slopes
    pulls = (tangent.gaps + _dot(eased, tangent.offsets)) / (rows.variances + _dot(eased, tangent.slopes))
    return np.asarray(pulls * eased - give * tangent.offsets)


def _stepped(moving: _Moving, precision: Array) -> _Moving:
    rows, here, steps = moving.rows, moving.tangent, moving.steps
    strongest = np.fmax(moving.strongest, np.abs(here.pulls))
    there = rows.tangent_at(here.points + rows.bars * steps)
    next_steps = _newton_steps(rows, there)

    merit, _ = _merit(rows, here, strongest)
    highest = merit + _ROUNDINGS * precision * np.sqrt(merit)
    closing = 4 * _dot(next_steps, next_steps) <= np.maximum(_dot(steps, steps), 4 * np.square(precision))
    hard = np.flatnonzero(~(closing & (_merit(rows, there, strongest)[0] <= highest)))
    stalled = np.zeros(len(merit), bool)
    if len(hard):
        some = moving.take(hard)
        searched = _searched(some.rows, some.tangent, some.steps, strongest[hard], highest[hard])
        there.put(hard, searched)
        moves = searched.offsets - some.tangent.offsets
        stalled[hard] = _dot(moves, moves) <= np.square(_STALLED * precision[hard])
        # After one stall, a point may still slide along a corner's edge.
        next_steps[:, hard] = np.where(stalled[hard] & some.stalled, 0.0, _newton_steps(some.rows, searched))
    return _Moving(moving.places, rows, there, next_steps, strongest, stalled)


def _merit(rows: Measured, tangent: Tangent, strongest: Array) -> tuple[Array, Array]:
    """The squared distance to each point, and the gap's pull.

    The pull is capped at twice the strongest so far. That moves no minimum, and keeps the merit finite where the left
    side has no error bar.
    """
    sizes = np.abs(tangent.gaps)
    pulls = np.fmin(sizes / rows.variances, 2 * strongest)
    merit = _dot(tangent.offsets, tangent.offsets) + pulls * (2 * sizes - pulls * rows.variances)
    return merit, np.copysign(pulls, tangent.gaps)


def _searched(rows: Measured, here: Tangent, steps: Array, strongest: Array, highest: Array) -> Tangent:
    """At the first place along each step, or beyond it, where the merit stops falling."""
    count = len(highest)
    each = np.arange(count).repeat(_SECTIONS)
    copies, directions, ceiling = rows.take(each), steps[:, each], highest[each]
    sections = np.tile(np.arange(1, _SECTIONS + 1), count)
    before = here.points
    # No nearer point is further from this one than twice its distance from the row.
    stride = rows.bars * steps * np.sqrt(4 * highest / _dot(steps, steps))
    for _ in range(_ROUNDS):
        stride = stride / _SECTIONS
        trial = copies.tangent_at(before[:, each] + sections * stride[:, each])
        merit, pulls = _merit(copies, trial, strongest[each])
        falling = (_dot(trial.offsets - pulls * trial.slopes, directions) < 0) & (merit <= ceiling)
        passed = np.logical_and.accumulate(falling.reshape(count, -1)[:, :-1], axis=1).sum(axis=1)
        after = before + (passed + 1) * stride
        before = before + passed * stride
    end = rows.tangent_at(before)
    return rows.tangent(before, end.gaps, _between(end, rows.slopes(after)))


def _between(before: Tangent, other_slopes: Array) -> Array:
    """At a corner, any slope between those of its sides is a tangent's. This is the one furthest from the row."""
    change = other_slopes - before.slopes
    residuals, turn = before.residuals, _dot(change, before.offsets)
    cross = _dot(change, before.slopes)
    share = (turn / before.weights - residuals * cross) / (residuals * _dot(change, change) - turn * cross)
    return np.where(share > 0, before.slopes + np.minimum(share, 1) * change, before.slopes)


def _facing_rows(rows: Measured, tangent: Tangent) -> Tangent:
    """Where a point is the end of a branch, its tangent is turned to be square to the way to the row."""
    misses = tangent.pulls * tangent.slopes - tangent.offsets
    unsettled = np.sqrt(_dot(misses, misses)) / _precision(rows, tangent)
    # At a cusp the tangent is upright, so it passes near a row that the curve stops short of.
    rise = tangent.gaps - tangent.pulls * rows.variances
    stops_short = (rows.variances > 0) & (np.square(rise) > _SETTLED_SHARE * tangent.distances * rows.variances)
    at_end = (unsettled > _STALLED) | (stops_short & (unsettled > 1)) | ~np.isfinite(tangent.residuals)
    if not at_end.any():
        return tangent
    turned = np.where(rows.variances > 0, tangent.offsets * rows.variances / tangent.gaps, np.nan)
    return rows.tangent(tangent.points, tangent.gaps, np.where(at_end, turned, tangent.slopes))
