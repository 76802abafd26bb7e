"""Linear inequalities. The ones that bind are found on the sums."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from lsqsym.runtime.active_set import fit_within_bounds, null_space
from lsqsym.runtime.model import Array
from lsqsym.runtime.restriction import Restriction
from lsqsym.runtime.rows import Rows
from lsqsym.runtime.solution import Result
from lsqsym.runtime.sums import Sums, sums_of


class Bounded(NamedTuple):
    """Each constraint lists multipliers, and then what their sum is, or is at least."""

    restriction: Restriction
    equalities: list[list[Any]]
    bounds: list[list[Any]]

    def fewest_rows(self, size: int) -> int:
        return self.restriction.fewest_rows(size)

    def accept(
        self, rows: Rows, gram: Array, inverse: Array, error: Any
    ) -> Result | None:
        if self.restriction.needs_better_sums(rows, error):
            return None
        sums = sums_of(rows, gram, inverse, error)
        found: Result | None = self._within(lambda each: each.solution(sums))
        return found

    def result(self, sums: Sums | None, size: int) -> Result:
        found: Result = self._within(lambda each: each.result(sums, size))
        return found

    def _within(self, solve: Callable[[Restriction], Any]) -> Any:
        def solve_holding(held: set[int]) -> Any:
            if not held:
                return solve(self.restriction)
            equalities = self.equalities + [self.bounds[k] for k in sorted(held)]
            return solve(self.restriction._replace(free=null_space(equalities)))

        return fit_within_bounds(self.bounds, solve_holding)
