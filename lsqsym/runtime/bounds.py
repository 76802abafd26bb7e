"""Linear inequalities. The ones that bind are found on the sums."""

from __future__ import annotations

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from lsqsym.runtime.active_set import (
    bounded_digits,
    doubt_of_choice,
    held_bounds,
    null_space,
)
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
        bounds = np.array(self.bounds, float)

        @cache
        def fit(held: frozenset[int], doubt: float) -> Result:
            return system.fit(self.holding(held)._replace(doubt=doubt))

        def solve_holding(held: frozenset[int]) -> tuple[Array, Array]:
            return fit(held, 0).coefficients, fit(held, 0).root

        choices = held_bounds(bounds, solve_holding), frozenset[int]()
        doubt = max(doubt_of_choice(bounds, *solve_holding(held)) for held in choices)
        found, unbounded = (fit(held, doubt) for held in choices)
        return found._replace(digits=bounded_digits(found.digits, unbounded.digits))

    def holding(self, held: frozenset[int]) -> Restriction:
        """With these bounds as equalities."""
        if not held:
            return self.restriction
        rows = self.equalities + [self.bounds[k] for k in sorted(held)]
        equalities = [{k: v for k, v in enumerate(row) if v} for row in rows]
        free = null_space(equalities, [{k: 1} for k in range(len(rows[0]))])
        return self.restriction._replace(free=free)
