"""Linear inequalities. The ones that bind are found on the sums."""

from __future__ import annotations

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from lsqsym.runtime.active_set import bounded_digits, held_bounds, null_space
from lsqsym.runtime.model import Array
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
        @cache
        def fit_holding(held: frozenset[int]) -> Result:
            if not held:
                return system.fit(self.restriction)
            rows = self.equalities + [self.bounds[k] for k in sorted(held)]
            equalities = [{k: v for k, v in enumerate(row) if v} for row in rows]
            free = null_space(equalities, [{k: 1} for k in range(len(rows[0]))])
            return system.fit(self.restriction._replace(free=free))

        def solve_holding(held: frozenset[int]) -> tuple[Array, Array]:
            return fit_holding(held).coefficients, fit_holding(held).root

        found = fit_holding(held_bounds(np.array(self.bounds, float), solve_holding))
        unbounded = fit_holding(frozenset())
        return found._replace(digits=bounded_digits(found.digits, unbounded.digits))
