"""The lowest minimum of several curves, or of one under constraints, with no start given.

Searches of single curves give the first values. The levels then lend each other theirs, and only those that fit worst
are searched alone, so the cost of a level is mostly that of a few steps.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest

import numpy as np

from lsqsym.algebra.evaluate import Array
from lsqsym.codegen.search.kinds import guesses_of
from lsqsym.fitting.curves.descent import Descent, Position
from lsqsym.fitting.curves.one_curve import OneCurve
from lsqsym.fitting.curves.unknowns import Mask, Places
from lsqsym.runtime.rows import FitError

# Until the minimum is chosen, a descent stops this many deviations from it. That is enough to rank them.
_ROUGH_GOAL = 1e-2
_LEAST_GAIN = 30 * _ROUGH_GOAL  # Two rough descents to one minimum differ by far less.
# So many levels, from all over the list, are searched alone for the first values.
_FIRST_LEVELS = 2
# Descents from the first values are shared out as if there were this many levels in all. Few levels get more, since
# they say less about what they share.
_DESCENT_BUDGET = 48
_FEWEST_DESCENTS = 2
_SPARE_STARTS = 6  # So many more are ranked than are descended from.
_FIRST_LENDERS = 6  # At each start, a level takes the best of so many first values. Later rounds try more.
# In each round, every level tries so many fresh draws, and the values of so many other levels.
_DRAWS = 16
_LENDERS = 16
# So many levels that fit worst are searched alone. While that helps, twice as many follow.
_FIRST_SUSPECTS = 2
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
        return self._with_slowest_aliases(best) if self._has_own_frequency else best

    @property
    def _has_own_frequency(self) -> bool:
        own = self.whole.unknowns.own
        return any(guess.is_from_spectrum and guess.parameter.name in own for guess in guesses_of(self.one_curve.model))

    def _with_slowest_aliases(self, best: Position) -> Position:
        """A step can land on any alias, and only a level's own search chooses among them."""
        alone = self.whole.level_by_level(best.values)
        other = self._searched_alone(alone, best, range(len(best.residuals)))
        return self._settled(alone.merged(self._gains(best, other), best, other).values)

    @cached_property
    def _is_own(self) -> Mask:
        return np.asarray(self.one_curve.places[0] < self.whole.unknowns.first_shared)

    def _settled(self, values: Array) -> Position:
        return self.whole.downhill(self.whole.start_at(values), _ROUGH_GOAL)

    def _first_minimum(self) -> Position:
        candidates = self._candidates()
        budget = max(_DESCENT_BUDGET // len(self.one_curve.places), _FEWEST_DESCENTS)
        # The levels can trade values, but what they share must come from one start.
        tried = candidates[: budget + _SPARE_STARTS] if self.whole.unknowns.shared else candidates[:1]
        starts = sorted((self._start_from(each, candidates) for each in tried), key=lambda start: start.residual)
        return min((self._settled(start.values) for start in starts[:budget]), key=lambda end: end.residual)

    def _candidates(self) -> list[Array]:
        """Each search's best comes first, then each one's second best, and so on."""
        count = len(self.one_curve.places)
        levels = [*_spread(count, _FIRST_LEVELS), None] if count > 1 else [None]
        ranks = zip_longest(*map(self.one_curve.minima, levels))
        candidates = _distinct(each for rank in ranks for each in rank if each is not None)
        if not candidates:
            self.one_curve.refuse_bad_rows()
            raise FitError("The search found no values that keep every row inside the model's domain.")
        return [*filter(self._is_within_bounds, candidates)] or candidates

    def _is_within_bounds(self, searched: Array) -> bool:
        """Those that are on searched parameters alone."""
        limits = self.whole.limits
        has_coefficient = limits.bounds[:, :-1][:, self.whole.unknowns.is_linear].any(axis=1)
        return bool((limits.slacks(self._for_every_level(searched))[~has_coefficient] >= 0).all())

    def _for_every_level(self, searched: Array) -> Array:
        values = np.zeros(len(self.whole.unknowns.names))
        values[self.one_curve.places] = searched
        return values

    def _start_from(self, searched: Array, candidates: list[Array]) -> Position:
        """Every level takes these values, and then whichever own ones suit it best."""
        free = replace(self.whole, limits=self.whole.limits.without_relations())
        start = free.start_at(self._for_every_level(searched))
        if not self._is_own.any():
            return start
        alone = self.whole.level_by_level(start.values)
        return alone.lower_of(start, self._best_among(alone, start, candidates[:_FIRST_LENDERS]))

    def _redrawn(self, alone: Descent, best: Position) -> Position:
        current = best.values[self.one_curve.places]
        draws = self.one_curve.draws(self._shared_only(best))[:_DRAWS]
        lent = current[_spread(len(current), _LENDERS)]
        start = self._best_among(alone, best, [*draws, *lent])
        other = alone.downhill(start, _ROUGH_GOAL)
        return alone.merged(self._gains(other, best), other, best)

    def _best_among(self, alone: Descent, position: Position, candidates: Iterable[Array]) -> Position:
        first, *others = (self._with_own(alone, position, each) for each in candidates)
        for other in others:
            first = alone.lower_of(first, other)
        return first

    def _with_own(self, alone: Descent, position: Position, searched: Array) -> Position:
        """`alone` holds the shared values, so only the levels' own change."""
        values = position.values.copy()
        values[self.one_curve.places] = searched
        return alone.start_at(values)

    def _with_suspects_searched(self, alone: Descent, best: Position) -> Position:
        suspects = self._worst_first(best)
        count = _FIRST_SUSPECTS
        while len(suspects):
            other = self._searched_alone(alone, best, suspects[:count])
            gains = self._gains(other, best)
            if not gains.any():
                break
            best = alone.merged(gains, other, best)
            suspects = suspects[count:]
            count *= 2
        return best

    def _searched_alone(self, alone: Descent, best: Position, levels: Iterable[int]) -> Position:
        searched = best.values[self.one_curve.places]
        for level in levels:
            if (found := self.one_curve.best(level, self._shared_only(best))) is not None:
                searched[level] = found
        return alone.downhill(self._with_own(alone, best, searched), _ROUGH_GOAL)

    def _worst_first(self, position: Position) -> Places:
        """By the size of its residuals or by their share of its left side, whichever puts a level earlier."""
        surface = self.whole.surface
        misfits = position.residuals / np.sqrt(surface.sizes), position.residuals / surface.left_norms
        ranks = [np.argsort(np.argsort(-each)) for each in misfits]
        return np.argsort(np.minimum(*ranks), kind="stable")

    def _shared_only(self, position: Position) -> Array:
        return np.where(self._is_own, np.nan, position.values[self.one_curve.places[0]])

    def _gains(self, other: Position, best: Position) -> Mask:
        """Whether each level is at a lower minimum, and not just nearer to the same one."""
        least_gain = _LEAST_GAIN * self.whole.deviation(best) + self.whole.rounding(other)
        return np.asarray(np.hypot(other.residuals, least_gain) < best.residuals)


def _spread(count: int, most: int) -> Places:
    return np.unique(np.linspace(0, count - 1, most).round().astype(np.intp))


def _distinct(candidates: Iterable[Array]) -> list[Array]:
    firsts: dict[str, Array] = {}
    for values in candidates:
        firsts.setdefault(" ".join(f"{value:.{_START_DIGITS}g}" for value in values), values)
    return [*firsts.values()]
