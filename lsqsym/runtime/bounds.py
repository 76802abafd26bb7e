"""Linear inequalities. The ones that bind are found on the sums, and then solved as equalities."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.restriction import Combinations, Restriction
from lsqsym.runtime.rows import FitError, Rows
from lsqsym.runtime.solution import Result
from lsqsym.runtime.sums import Sums, sums_of

UNDECIDED = "The search for the bounds that bind did not converge. The terms may be nearly dependent."


class Bounded(NamedTuple):
    """Each constraint lists the coefficients' multipliers, and then what their sum equals, or is at least."""

    restriction: Restriction
    equalities: list[list[Any]]
    bounds: list[list[Any]]

    def fewest_rows(self, size: int) -> int:
        return self.restriction.fewest_rows(size)

    def accept(self, rows: Rows, gram: Array, inverse: Array, error: Any) -> Result | None:
        if self.restriction.needs_better_sums(rows, error):
            return None
        sums = sums_of(rows, gram, inverse, error)
        found: Result | None = self._within(lambda restriction: restriction.solution(sums))
        return found

    def result(self, sums: Sums | None, size: int) -> Result:
        found: Result = self._within(lambda restriction: restriction.result(sums, size))
        return found

    def _within(self, solve: Callable[[Restriction], Any]) -> Any:
        """Doubles choose the bounds to hold, and precise solves bear them out. A solve gives None if it is in doubt."""
        if not (free := solve(self.restriction)):
            return None
        bounds, held, tested, found = np.array(self.bounds, float), set[int](), set[int](), free

        def holding(places: set[int]) -> Any:
            rows = [*self.equalities, *(self.bounds[k] for k in sorted(places))]
            return solve(self.restriction._replace(free=null_space(rows))) if places else free

        while found:
            if more := set(binding_bounds(bounds, found.coefficients, found.root).tolist()) - held:
                if not held and _are_distinct(bounds[[*more], :-1] @ free.root):
                    tested = set(more)
                found = holding(held := held | more)
            elif held - tested:
                tested.add(k := min(held - tested))
                if not (without := holding(held - {k})) or not broken_bounds(bounds, without.coefficients, 0)[k]:
                    held, found = held - {k}, without
            elif broken_bounds(bounds, found.coefficients, 1e-9).any():
                raise FitError(UNDECIDED)
            else:  # A bound that rounding alone decides can still move a small coefficient.
                return found._replace(digits=min(found.digits, free.digits, 12))
        return None


def _are_distinct(slopes: Array) -> bool:
    return bool(np.linalg.cond(slopes / np.hypot.reduce(np.abs(slopes), axis=1)[:, None]) < 1e6)


def broken_bounds(bounds: Array, coefficients: Array, tolerance: float) -> Array:
    point = np.append(coefficients, -1)
    return np.asarray(bounds @ point < -tolerance * (np.abs(bounds) @ np.abs(point)))


def binding_bounds(bounds: Array, coefficients: Array, root: Array) -> Array:
    """Moving the coefficients by root @ z adds |z|² to S_r, so the shortest z that meets the bounds is wanted.

    Its dual is a least-squares problem in multipliers of zero or more (Lawson and Hanson, chapter 23).
    """
    slopes, shortfalls = bounds[:, :-1] @ root, bounds[:, -1] - bounds[:, :-1] @ coefficients
    lengths = np.hypot.reduce(slopes, axis=1)
    movable = np.flatnonzero(lengths > 1e-14 * np.abs(bounds[:, :-1]) @ np.hypot.reduce(root, axis=1))
    distances = shortfalls[movable] / lengths[movable]
    if not (distances > 0).any():
        return movable[:0]
    matrix = np.vstack([slopes[movable].T / lengths[movable], distances / distances.max()])
    return np.asarray(movable[non_negative(matrix / np.hypot.reduce(matrix), np.eye(len(matrix))[-1]) > 0])


def non_negative(matrix: Array, target: Array) -> Array:
    """The x ≥ 0 that brings matrix @ x nearest to the target. Columns come in one at a time, the steepest first."""
    x = np.zeros(matrix.shape[1])
    for _ in range(10 * len(x) + 10):
        basis = np.linalg.qr(matrix[:, x > 0])[0]
        residual = target - basis @ (basis.T @ target)
        residual -= basis @ (basis.T @ residual)  # Twice, so that even a tiny residual points the right way.
        slopes, length = np.where(x > 0, 0, residual @ matrix), np.hypot.reduce(residual)
        if length < 1e-14 or slopes.max() <= 1e-14 * length:
            return x
        used = (x > 0) | (np.arange(len(x)) == slopes.argmax())
        while True:
            trial = np.zeros(len(x))
            trial[used] = np.linalg.lstsq(matrix[:, used], target, rcond=None)[0]
            if not len(blocked := np.flatnonzero(used & (trial <= 0))):
                break
            if not x[blocked].all():  # The newcomer's slope was only rounding.
                return x
            shares = x[blocked] / (x[blocked] - trial[blocked])
            x += shares.min() * (trial - x)
            x[blocked[shares.argmin()]], used[blocked[shares.argmin()]] = 0, False
        x = trial
    raise FitError(UNDECIDED)


def null_space(constraints: list[list[Any]]) -> Combinations:
    """In fractions, as `Restriction.free` takes it: each constraint takes one combination out of the others."""
    free: Combinations = [{k: 1} for k in range(len(constraints[0]))]
    for row in constraints:
        values = [sum(row[k] * number for k, number in each.items()) for each in free]
        if (place := next((k for k, value in enumerate(values[:-1]) if value), None)) is not None:
            pivot, size = free.pop(place), values.pop(place)
            for each, value in zip(free, values, strict=True):
                each.update({k: each.get(k, 0) - Fraction(value) / size * pivot[k] for k in pivot if value})
    return free
