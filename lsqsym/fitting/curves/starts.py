"""The lowest minimum of several curves, or of one under constraints, with no start given.

Searches of single curves give the first values. The levels then lend each other theirs, and only those that fit worst
are searched alone, so the cost of a level is mostly that of a few steps.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from lsqsym.algebra.evaluate import Array
from lsqsym.fitting.curves.descent import Descent, Position
from lsqsym.fitting.curves.one_curve import OneCurve
from lsqsym.fitting.curves.unknowns import Mask, Places
from lsqsym.runtime.search.scan import ROUND_PROGRESS

# Until the minimum is chosen, a descent stops this many deviations from it. That is enough to rank them.
_ROUGH_GOAL = 1e-2
# So many levels, from all over the list, are searched alone for the first values.
_FIRST_LEVELS = 3
# Descents from the first values are shared out as if there were this many levels in all. Few levels get more, since
# they say less about what they share.
_DESCENT_BUDGET = 48
_FEWEST_DESCENTS = 2
# In each round, every level tries so many fresh draws, and the values of so many other levels.
_DRAWS = 16
_LENDERS = 16
# So many levels that fit worst are searched alone. While that helps, twice as many follow.
_FIRST_SUSPECTS = 4
# Minima of single curves are the same start if their values agree to so many digits.
_START_DIGITS = 3


@dataclass(frozen=True, eq=False)
class Starts:
    whole: Descent
    one_curve: OneCurve

    def lowest(self) -> Position:
        best = self._first_minimum()
        while self._is_own.any():
            alone = self.whole.level_by_level(best.values)
            other = self._with_suspects_searched(alone, self._redrawn(alone, best))
            if not self._gains(other, best).any():
                break
            other = self._settled(other.values)
            if not other.residual < best.residual:
                break
            best = other
        return best

    @cached_property
    def _places(self) -> Places:
        """Of each level's searched values."""
        return self.whole.unknowns.places(self.one_curve.search.names)

    @cached_property
    def _is_own(self) -> Mask:
        return np.asarray(self._places[0] < self.whole.unknowns.first_shared)

    def _settled(self, values: Array) -> Position:
        return self.whole.downhill(self.whole.start_at(values), _ROUGH_GOAL)

    def _first_minimum(self) -> Position:
        count = len(self._places)
        candidates = self.one_curve.minima(None)
        if self.whole.limits.has_relations and candidates:
            candidates += _rearrangements(candidates[0])
        if count > 1:
            for level in _spread(count, _FIRST_LEVELS):
                candidates[:0] = self.one_curve.minima(level)[:1]
        candidates = _distinct(candidates)
        if not candidates:
            self.one_curve.refuse_bad_rows()

        budget = max(_DESCENT_BUDGET // count, _FEWEST_DESCENTS)
        starts = [self._start_from(each, candidates) for each in self._distinct_in_shared(candidates, budget)]
        starts.sort(key=lambda start: start.residual)
        return min((self._settled(start.values) for start in starts[:budget]), key=lambda end: end.residual)

    def _distinct_in_shared(self, candidates: list[Array], budget: int) -> list[Array]:
        by_shared = {tuple(each[~self._is_own]): each for each in candidates[: budget + _FIRST_LEVELS]}
        return [*by_shared.values()]

    def _start_from(self, searched: Array, candidates: list[Array]) -> Position:
        """Every level takes these values, and then whichever own ones suit it best."""
        values = np.zeros(len(self.whole.unknowns.names))
        values[self._places] = searched
        start = replace(self.whole, limits=self.whole.limits.without_relations()).start_at(values)
        if not self._is_own.any():
            return start
        alone = self.whole.level_by_level(start.values)
        return alone.lower_of(start, self._best_among(alone, start, candidates[:_LENDERS]))

    def _redrawn(self, alone: Descent, best: Position) -> Position:
        current = best.values[self._places]
        draws = self.one_curve.draws(self._shared_only(best))[:_DRAWS]
        lent = current[_spread(len(current), _LENDERS)]
        start = self._best_among(alone, best, [*draws, *lent])
        return alone.lower_of(best, alone.downhill(start, _ROUGH_GOAL))

    def _best_among(self, alone: Descent, position: Position, candidates: Iterable[Array]) -> Position:
        first, *others = (self._with_own(alone, position, each) for each in candidates)
        for other in others:
            first = alone.lower_of(first, other)
        return first

    def _with_own(self, alone: Descent, position: Position, searched: Array) -> Position:
        """`alone` holds the shared values, so only the levels' own change."""
        values = position.values.copy()
        values[self._places] = searched
        return alone.start_at(values)

    def _with_suspects_searched(self, alone: Descent, best: Position) -> Position:
        suspects = self._worst_first(best)
        count = _FIRST_SUSPECTS
        while len(suspects):
            searched = best.values[self._places]
            for level in suspects[:count]:
                for minimum in self.one_curve.minima(level, self._shared_only(best))[:1]:
                    searched[level] = minimum
            other = alone.downhill(self._with_own(alone, best, searched), _ROUGH_GOAL)
            if not self._gains(other, best).any():
                break
            best = alone.lower_of(best, other)
            suspects = suspects[count:]
            count *= 2
        return best

    def _worst_first(self, position: Position) -> Places:
        """By the size of its residuals or by their share of its left side, whichever puts a level earlier."""
        surface = self.whole.surface
        misfits = position.residuals / np.sqrt(surface.sizes), position.residuals / surface.left_norms
        ranks = [np.argsort(np.argsort(-each)) for each in misfits]
        return np.argsort(np.minimum(*ranks), kind="stable")

    def _shared_only(self, position: Position) -> Array:
        return np.where(self._is_own, np.nan, position.values[self._places[0]])

    def _gains(self, other: Position, best: Position) -> Mask:
        """Whether each level is at a lower minimum, and not just nearer to the same one."""
        doubt = _ROUGH_GOAL * self.whole.deviation(best) + self.whole.rounding(other)
        return np.asarray(np.hypot(other.residuals, 10 * doubt) < ROUND_PROGRESS * best.residuals)


def _spread(count: int, most: int) -> Places:
    return np.unique(np.linspace(0, count - 1, most).round().astype(np.intp))


def _distinct(candidates: list[Array]) -> list[Array]:
    firsts: dict[str, Array] = {}
    for values in candidates:
        firsts.setdefault(" ".join(f"{value:.{_START_DIGITS}g}" for value in values), values)
    return [*firsts.values()]


def _rearrangements(values: Array) -> list[Array]:
    from lsqsym.runtime.search.choice import rearranged_values

    return [rearranged_values(values, j, k) for j, k in combinations_with_replacement(range(len(values)), 2)]
