"""Puts every level on the same one of a model's equal solutions, by the rules that one curve follows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations_with_replacement, product

import numpy as np

from lsqsym.algebra.evaluate import Array
from lsqsym.fitting.curves.descent import Descent, Position
from lsqsym.fitting.curves.one_curve import OneCurve
from lsqsym.fitting.curves.root import Root
from lsqsym.fitting.curves.unknowns import Mask
from lsqsym.runtime.search.arrangement import (
    by_rules,
    period_of_phase,
    phase_mask,
    preference,
    rearranged_values,
    with_positive_amplitudes,
)
from lsqsym.runtime.search.descent import SHORT_DESCENT_GOAL
from lsqsym.runtime.search.problem import SearchProblem
from lsqsym.runtime.search.solutions import STEP_TIE

# Two descents to one solution agree far better than this.
_SAME_SHARE = 1e-3
_HOW_TO_CHOOSE = "To choose, give a start or --subject-to."


@dataclass(frozen=True, eq=False)
class Branches:
    """Its arrays of searched values have a row for each level."""

    whole: Descent
    one_curve: OneCurve

    def preferred(self, best: Position) -> tuple[Position, list[str]]:
        """With a note on each other solution that no rule relates to it."""
        best = self._in_standard_form(best)
        notes = []
        for change, move in self._moves():
            moved = np.array([*map(move, self._searched(best))])
            for descent, other, is_equal in self._equals(best, moved):
                other = self._in_standard_form(descent.merged(is_equal, other, best))
                if self._differ(other, best).any():
                    best = self._better_of(descent, best, other)
                    notes.append(f"Another solution gives the same curves, with {change}. {_HOW_TO_CHOOSE}")
        return best, [*dict.fromkeys(notes)]

    def _moves(self) -> Iterator[tuple[str, Callable[[Array], Array]]]:
        """The changes in one level's values that may lead to an equal solution, each with its words."""
        names = [*map(self.whole.unknowns.model.searched_text, self.one_curve.search.names)]
        for j, k in combinations_with_replacement(range(len(names)), 2):
            change = f"{names[j]} of the other sign" if j == k else f"{names[j]} and {names[k]} exchanged"
            yield change, partial(rearranged_values, j=j, k=k)
        # Another parameter may be acting as a phase's amplitude, as b does in exp(b*sin(t + p)).
        for (k, number, powers, amplitude), j in product(self._posed.model.phases, range(len(names))):
            if amplitude is None and j != k:
                change = f"{names[j]} of the other sign and {names[k]} half a period away"
                yield change, partial(_turned_with_sign, j, k, partial(period_of_phase, number, powers))

    @cached_property
    def _posed(self) -> SearchProblem:
        """For the model's rules, and the starts."""
        return self.one_curve.posed(None)

    def _searched(self, position: Position) -> Array:
        return position.values[self.one_curve.places]

    def _by_rules(self, searched: Array) -> Array:
        problem = self._posed
        return np.array([by_rules(problem.model, row, problem.given, problem.low, problem.high) for row in searched])

    def _in_standard_form(self, best: Position) -> Position:
        best = self._moved_to(best, self._by_rules(self._searched(best)))
        problem = self._posed
        if not problem.model.phases:
            return best
        coefficients = best.values[self.whole.unknowns.places(self.one_curve.model.coefficients)]
        pairs = zip(self._searched(best), coefficients, strict=True)
        wanted = problem.given, problem.low, problem.high
        return self._moved_to(
            best, np.array([with_positive_amplitudes(problem.model, *pair, *wanted) for pair in pairs])
        )

    def _moved_to(self, best: Position, searched: Array) -> Position:
        for descent, other, is_equal in self._equals(best, searched):
            best = descent.merged(is_equal, other, best)
        return best

    def _equals(self, best: Position, searched: Array) -> Iterator[tuple[Descent, Position, Mask]]:
        """The solution near these values, and which levels it fits as well: one by one, or else all together.

        Other unknowns may have to follow, so a trial is judged by what one Gauss-Newton step from it would leave.
        """
        values = best.values.copy()
        values[self.one_curve.places] = searched
        if np.array_equal(values, best.values) or not np.array_equal(values[self.one_curve.places], searched):
            return  # Nothing has moved, or the levels differ on what they share.
        alone = self.whole.level_by_level(best.values)
        is_own_change = np.array_equal(alone.limits.clipped(values), values)
        for descent in (alone, self.whole) if is_own_change and not self.whole.limits.has_relations else (self.whole,):
            start = descent.start_at(values)
            left_over = Root.of(descent.unknowns, start.triangles, descent.limits.is_free).left_over
            heights = descent.heights(best)
            margin = STEP_TIE * heights + descent.rounding(best)
            if not (descent.by_level(np.abs(left_over[:, -1, -1])) <= heights + margin).all():
                continue
            other = descent.downhill(start, SHORT_DESCENT_GOAL)
            is_equal = np.abs(descent.heights(other) - heights) <= margin
            if (is_equal & self._differ(other, best)).any():
                yield descent, other, is_equal
                return

    def _differ(self, one: Position, other: Position) -> Mask:
        """For each level, whether these are different solutions."""
        return np.asarray(~np.isclose(self._searched(one), self._searched(other), _SAME_SHARE, 0).all(axis=1))

    def _better_of(self, descent: Descent, best: Position, other: Position) -> Position:
        rank = partial(preference, start=self._posed.given, is_phase=phase_mask(self._posed.model))
        pairs = zip(self._searched(other), self._searched(best), strict=True)
        is_preferred = np.array([rank(new) < rank(old) for new, old in pairs])
        if descent is self.whole:
            return other if is_preferred.mean() > 0.5 else best
        return descent.merged(is_preferred, other, best)


def _turned_with_sign(j: int, k: int, period_at: Callable[[Array], float], values: Array) -> Array:
    """With value j of the other sign, and phase k half its period further."""
    turned = rearranged_values(values, j, j)
    turned[k] += period_at(values) / 2
    return turned
