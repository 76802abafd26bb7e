"""Linear inequalities. The ones that bind are found on the sums."""

from __future__ import annotations

from typing import Any, NamedTuple

from lsqsym.runtime.active_set import fit_within_bounds, null_space
from lsqsym.runtime.restriction import Restriction, System
from lsqsym.runtime.result import Result


class Bounded(NamedTuple):
    """Each constraint lists multipliers, and then what their sum is, or is at least."""

    restriction: Restriction
    equalities: list[list[Any]]
    bounds: list[list[Any]]

    def fewest_rows(self, size: int) -> int:
        return self.restriction.fewest_rows(size)

    def result(self, system: System) -> Result:
        def solve_holding(held: set[int]) -> Result:
            if not held:
                return system.fit(self.restriction)
            equalities = self.equalities + [self.bounds[k] for k in sorted(held)]
            return system.fit(self.restriction._replace(free=null_space(equalities)))

        return fit_within_bounds(self.bounds, solve_holding)
