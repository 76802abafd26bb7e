"""Where the unknowns may lie."""

from typing import NamedTuple, Self

import numpy as np

from lsqsym.algebra.evaluate import Array
from lsqsym.codegen.search import Search
from lsqsym.fitting.curves.unknowns import Mask, Unknowns
from lsqsym.fitting.restrictions import restrictions_of
from lsqsym.model.constraints import in_doubles
from lsqsym.model.expansion import Levels, names_of_unknowns
from lsqsym.runtime.active_set import BOUND_TOLERANCE, broken_bounds

# A descent meets a relation far better than to this share of the sizes in it, if anything can.
_CLEARLY_BROKEN = 1e-6


class Limits(NamedTuple):
    """A range for each unknown, and relations between them.

    A relation has a multiplier for each unknown, and then what their sum must equal, or be at least. An unknown that is
    in one has its range among the bounds too, since to clip it could break that relation.
    """

    low: Array
    high: Array
    equalities: Array
    bounds: Array

    @classmethod
    def of(cls, unknowns: Unknowns, levels: Levels, search: Search | None) -> Self:
        """From the model's constraints, and any ranges of a search."""
        low = np.full(len(unknowns.names), -np.inf)
        high = np.full(len(unknowns.names), np.inf)
        for name, wanted in zip(search.names, search.wanted, strict=True) if search else ():
            if isinstance(wanted, tuple):
                low[unknowns.places([name])] = wanted[0]
                high[unknowns.places([name])] = wanted[1]
        references = [unknowns.place_of[name] for name in unknowns.references]
        low[references] = high[references] = 0

        equalities, bounds = _constraints(unknowns, levels)
        is_alone = np.count_nonzero(bounds[:, :-1], axis=1) == 1
        for bound in bounds[is_alone]:
            place = np.flatnonzero(bound)[0]
            if bound[place] > 0:
                low[place] = max(low[place], bound[-1] / bound[place])
            else:
                high[place] = min(high[place], bound[-1] / bound[place])
        return cls(low, high, equalities, bounds[~is_alone])._with_ranges_as_bounds()

    def _with_ranges_as_bounds(self) -> Self:
        is_related = np.vstack([self.equalities, self.bounds])[:, :-1].any(axis=0)
        bounds = [self.bounds]
        for sign, ends in (1, self.low), (-1, self.high):
            places = np.flatnonzero(is_related & np.isfinite(ends))
            multipliers = np.arange(len(ends)) == places[:, None]
            bounds.append(sign * np.column_stack([multipliers, ends[places]]))
        return self._replace(bounds=np.vstack(bounds))

    @property
    def has_relations(self) -> bool:
        return bool(len(self.equalities) or len(self.bounds))

    @property
    def is_free(self) -> Mask:
        return np.asarray(self.low < self.high)

    def holding(self, held: Mask, values: Array) -> Self:
        return self._replace(low=np.where(held, values, self.low), high=np.where(held, values, self.high))

    def without_relations(self) -> Self:
        return self._replace(equalities=self.equalities[:0], bounds=self.bounds[:0])

    def clipped(self, values: Array) -> Array:
        return values.clip(self.low, self.high)

    def are_met_by(self, values: Array) -> bool:
        relations = np.vstack([self.bounds, self.equalities, -self.equalities])
        is_in_ranges = np.array_equal(self.clipped(values), values)
        return is_in_ranges and not broken_bounds(relations, values, _CLEARLY_BROKEN).any()

    def slacks(self, values: Array) -> Array:
        """By how much each bound is met. It is zero where only rounding is left, and negative where it is broken."""
        point = np.append(values, -1)
        slacks = self.bounds @ point
        return np.where(np.abs(slacks) <= BOUND_TOLERANCE * np.abs(self.bounds) @ np.abs(point), 0, slacks)


def _constraints(unknowns: Unknowns, levels: Levels) -> tuple[Array, Array]:
    """The model's equalities and its bounds, with a column for each unknown."""
    restrictions = restrictions_of(unknowns.model, levels)
    names = names_of_unknowns(unknowns.model, levels)
    columns = [*(unknowns.place_of[names[place]] for place in restrictions.places), -1]

    def widened(narrow: Array) -> Array:
        rows = np.zeros((len(narrow), len(unknowns.names) + 1))
        rows[:, columns] = narrow
        return rows

    return widened(in_doubles(restrictions.equalities, len(columns))), widened(restrictions.bounds_in_doubles)
