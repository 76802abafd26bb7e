"""Levenberg-Marquardt steps in all the unknowns, within their limits."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from lsqsym.algebra.evaluate import Array
from lsqsym.algebra.matrices import lengths
from lsqsym.fitting.curves.limits import Limits
from lsqsym.fitting.curves.root import Root
from lsqsym.fitting.curves.surface import Surface
from lsqsym.fitting.curves.unknowns import Mask, Unknowns
from lsqsym.runtime.active_set import binding_bounds
from lsqsym.runtime.model import EPSILON
from lsqsym.runtime.search.corners import CORNER_PROBE
from lsqsym.runtime.search.descent import DAMPING_FALL, DAMPING_RISE
from lsqsym.runtime.search.triangles import COLUMN_ROUNDINGS, column_norms
from lsqsym.runtime.solution import TINY

# Most descents take about ten steps. This ends one in which an unknown runs away.
_MOST_STEPS = 60
# Damping is a ridge on each slope, as a share of its norm. A step that fails brings at least the first of these. A
# step that is short only because of it says nothing of a long valley, so it then falls quickly until it has no effect.
_FIRST_DAMPING = 1e-3
_QUICK_FALL = 10
_NO_DAMPING = 1e-6
# What is pulled gets this share of the pull as a ridge. Where the curve no longer follows it, the plain step would
# otherwise be so long that the way back from it had no digits.
_PULL_RIDGE = 1e-6

# Observations beside the rows. At some values: by how much each is missed, and its slope along each unknown.
Pull = Callable[[Array], tuple[Array, Array]]


class Position(NamedTuple):
    values: Array
    triangles: Array
    residuals: Array  # The root of each level's S_r, or infinity outside the model's domain.
    misses: Array  # Of the pulls.
    gradients: Array

    @property
    def residual(self) -> float:
        return float(np.hypot.reduce(self.residuals))


@dataclass(frozen=True, eq=False)
class Descent:
    """Where nothing ties the levels together, each takes or refuses its steps by itself."""

    surface: Surface
    limits: Limits
    pulls: tuple[Pull, ...] = ()

    @property
    def unknowns(self) -> Unknowns:
        return self.surface.unknowns

    def level_by_level(self, values: Array) -> Self:
        """With the shared unknowns held at these values, and no relations."""
        limits = self.limits.without_relations().holding(self.unknowns.mask(self.unknowns.shared), values)
        return replace(self, limits=limits)

    def at(self, values: Array) -> Position:
        values = self.limits.clipped(values)
        triangles = self.surface.triangles(self.surface.table(values))
        is_outside = ~np.isfinite(triangles).all(axis=(1, 2))
        triangles[is_outside] = 0
        residuals = np.where(is_outside, np.inf, lengths(triangles[:, :, -1]))
        pulled = [(np.empty(0), np.empty((0, len(values)))), *(pull(values) for pull in self.pulls)]
        misses, gradients = map(np.concatenate, zip(*pulled, strict=True))
        return Position(values, triangles, residuals, misses, gradients)

    def start_at(self, values: Array) -> Position:
        """With the best coefficients for these searched values, and then moved to meet the relations."""
        # The old coefficients may be so large that a step from them would have no digits.
        position = self._refitted(self.at(np.where(self.unknowns.is_linear, 0, values)))
        if self.limits.has_relations:
            change, _ = self._step(position, self.limits.is_free, damping=1.0)
            position = self._refitted(self.at(position.values + change))
        return position

    def downhill(self, position: Position, goal: float) -> Position:
        """Until a step would move the curves by less than `goal` deviations of the noise."""
        damping = np.zeros(len(position.residuals))
        last_length = np.full(len(damping), np.inf)
        is_going = np.isfinite(self.heights(position))
        for _ in range(_MOST_STEPS):
            change, length = self._step(position, self.movable(position), damping)
            rounding = self.rounding(position)
            is_short = length <= goal * self.deviation(position) + rounding / COLUMN_ROUNDINGS
            is_going &= ~is_short | (damping > _NO_DAMPING)
            if not is_going.any():
                break
            trial = self.at(position.values + change)
            trial = self.lower_of(trial, self._refitted(trial))

            # Near a minimum S_r is too flat to show progress, but the steps still shorten.
            fall = self.heights(position) - self.heights(trial)
            is_tie = np.abs(fall) <= rounding
            is_taken = is_going & np.where(is_tie, length < last_length, fall > 0)
            is_going &= is_taken | ~(is_tie | is_short)
            position = self.merged(is_taken, trial, position)
            eased = damping / np.where(is_short, _QUICK_FALL, DAMPING_FALL)
            damping = np.where(is_taken, eased, np.maximum(DAMPING_RISE * damping, _FIRST_DAMPING))
            last_length = np.where(is_taken & is_tie, length, np.inf)
        return position

    def lower_of(self, position: Position, other: Position) -> Position:
        return self.merged(self.heights(other) < self.heights(position), other, position)

    def deviation(self, position: Position) -> float:
        """Of the noise, as the levels that are in the model's domain show it."""
        residual = np.hypot.reduce(position.residuals[np.isfinite(position.residuals)], initial=0)
        return float(residual / max(self.surface.n - len(position.values), 1) ** 0.5)

    def rounding(self, position: Position) -> Array:
        """How far rounding can move each level's curve. To round k*t is to change k in its last place."""
        parts = column_norms(position.triangles[:, :, :-1]) * np.abs(position.values[self.unknowns.table])
        return self.by_level(COLUMN_ROUNDINGS * EPSILON * (self.surface.left_norms + parts.sum(axis=1)))

    def movable(self, position: Position) -> Mask:
        """Each unknown is, unless it is at the end of its range towards which S_r falls."""
        can_rise = position.values < self.limits.high
        can_sink = position.values > self.limits.low
        if (can_rise == can_sink).all():
            return np.asarray(can_rise)
        return np.where(self._fall(position) > 0, can_rise, can_sink) | self.limits.bounds[:, :-1].any(axis=0)

    def slope_norms(self, position: Position) -> Array:
        """How far the curves move for a unit change in each unknown."""
        return np.sqrt(self.unknowns.totals(column_norms(position.triangles[:, :, :-1]) ** 2))

    def at_corners(self, position: Position) -> Mask:
        """Whether each searched unknown is where S_r has no slope of zero, but rises a short way off on both sides."""
        probe = CORNER_PROBE * self.deviation(position) / self.slope_norms(position)
        is_cornered = np.zeros(len(probe), bool)
        for name in self.unknowns.model.searched:
            change = np.where(self.unknowns.mask([name]), probe, 0)
            above, below = (self._fall(self.at(position.values + each)) for each in (change, -change))
            is_cornered |= (change > 0) & (above < 0) & (below > 0)
        return is_cornered

    def _fall(self, position: Position) -> Array:
        """Half of how quickly the sum of squares falls as each unknown rises."""
        slopes = position.triangles[:, :, :-1]
        residuals = position.triangles[:, :, -1:]
        return self.unknowns.totals((slopes * residuals).sum(axis=1)) + position.misses @ position.gradients

    @cached_property
    def _is_level_by_level(self) -> bool:
        shares_some = self.limits.is_free[self.unknowns.first_shared :].any()
        return not (shares_some or self.limits.has_relations or self.pulls)

    def by_level(self, norms: Array) -> Array:
        """Each level's own norm or, where they must move together, that of them all."""
        return norms if self._is_level_by_level else np.full(len(norms), np.hypot.reduce(norms))

    def heights(self, position: Position) -> Array:
        """For each level, the root of what its steps must lower."""
        heights = np.hypot(self.by_level(position.residuals), np.linalg.norm(position.misses))
        return np.where(np.isnan(heights), np.inf, heights)

    def merged(self, is_chosen: Mask, chosen: Position, other: Position) -> Position:
        if is_chosen.all():
            return chosen
        if not is_chosen.any():
            return other
        return other._replace(
            values=np.where(is_chosen[self.unknowns.level_of], chosen.values, other.values),
            triangles=np.where(is_chosen[:, None, None], chosen.triangles, other.triangles),
            residuals=np.where(is_chosen, chosen.residuals, other.residuals),
        )

    def _refitted(self, position: Position) -> Position:
        """With the best coefficients. That keeps a descent on the floor of a valley, however it bends."""
        movable = self.unknowns.is_linear & self.movable(position)
        if not movable.any():
            return position
        change, _ = self._step(position, movable, damping=0.0)
        return self.at(position.values + change)

    def _step(self, position: Position, movable: Mask, damping: Array | float) -> tuple[Array, Array]:
        """The change in the unknowns, and how far it moves the curves and what is pulled."""
        least = _PULL_RIDGE * np.abs(position.gradients).sum(axis=0)
        root = Root.of(self.unknowns, position.triangles, movable, damping, least)
        z = root.to_minimum
        if self.limits.has_relations or self.pulls:
            z = z + self._detour(position, root)
        change = root.times(z)
        moves = np.sqrt(np.bincount(self.unknowns.level_of, z * z, len(position.residuals)))
        return change, np.hypot(self.by_level(moves), np.linalg.norm(position.gradients @ change))

    def _detour(self, position: Position, root: Root) -> Array:
        """The shortest z that leads from the plain step's end to the relations.

        A pull is an equality too, with a coordinate of its own for what is still missed.
        """
        plain = root.times(root.to_minimum)
        point = np.append(position.values + plain, -1)
        slack = np.eye(len(position.misses))

        def in_z(relations: Array) -> Array:
            no_slack = np.zeros((len(relations), len(slack)))
            return np.column_stack([root.after(relations[:, :-1]), no_slack, -relations @ point])

        pulls = np.column_stack([root.after(position.gradients), slack, position.misses - position.gradients @ plain])
        equalities = np.vstack([pulls, in_z(self.limits.equalities)])
        return _shortest(equalities, in_z(self.limits.bounds))[: len(plain)]


def _shortest(equalities: Array, bounds: Array) -> Array:
    """The shortest vector that meets these relations."""
    if not (np.isfinite(equalities).all() and np.isfinite(bounds).all()):
        return np.full(equalities.shape[1] - 1, np.nan)
    equalities = equalities / (lengths(equalities[:, :-1])[:, None] + TINY)
    inverse = np.linalg.pinv(equalities[:, :-1])
    shortest: Array = inverse @ equalities[:, -1]
    sums = bounds[:, :-1] @ shortest
    if (sums >= bounds[:, -1]).all():
        return shortest
    across = bounds[:, :-1] - bounds[:, :-1] @ inverse @ equalities[:, :-1]
    held = binding_bounds(np.column_stack([np.eye(len(bounds)), bounds[:, -1]]), sums, across)
    return _shortest(np.vstack([equalities, bounds[held]]), bounds[:0])
