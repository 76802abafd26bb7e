"""Twelve digits for many short series: one more refinement, in pairs of doubles."""

from __future__ import annotations

from typing import Any

import numpy as np

from lsqsym.runtime.batches.fitting import Fits, fits_of, judged
from lsqsym.runtime.batches.group import Group
from lsqsym.runtime.exact import SHORT, exact_demands, keeps_digits, mendable_error
from lsqsym.runtime.looped import every_sum, solve_in_loops
from lsqsym.runtime.pairs import PAIR_EPSILON, add, divide, multiply, negative
from lsqsym.runtime.passes import corrected
from lsqsym.runtime.result import in_terms
from lsqsym.runtime.rows import adjusted
from lsqsym.runtime.solution import effects_of
from lsqsym.runtime.sums import NO_RESIDUAL

PAIR_ROUNDINGS = 8  # As many as a column, its sums and the solve come to.


class Paired:
    """Arrays of pairs, with operators, so that the model's own formulas take them."""

    __array_ufunc__ = None  # An array on the left leaves the operation to this class.

    def __init__(self, high: Any, low: Any = 0.0) -> None:
        self.high = high
        self.low = low

    def __add__(self, other: Any) -> Paired:
        return Paired(*add(pair_of(self), pair_of(other)))

    def __mul__(self, other: Any) -> Paired:
        return Paired(*multiply(pair_of(self), pair_of(other)))

    def __truediv__(self, other: Any) -> Paired:
        return Paired(*divide(pair_of(self), pair_of(other)))

    def __neg__(self) -> Paired:
        return Paired(*negative(pair_of(self)))

    def __sub__(self, other: Any) -> Paired:
        return self + -paired(other)

    def __rsub__(self, other: Any) -> Paired:
        return paired(other) - self

    def __pow__(self, times: int) -> Paired:
        return self if times == 1 else self * self ** (times - 1)

    def __abs__(self) -> Any:
        """A size is needed only for a bound, so it is plain doubles."""
        return abs(self.high + self.low)

    __radd__ = __add__
    __rmul__ = __mul__

    def total(self) -> Paired:
        """The sum of each column, by adding halves."""
        pair = np.array(np.broadcast_arrays(self.high, self.low))
        while (count := pair.shape[1]) > 1:
            half = count // 2
            first, last = pair[:, :half], pair[:, count - half :]
            pair[:, :half] = add((first[0], first[1]), (last[0], last[1]))
            pair = pair[:, : count - half]
        return Paired(pair[0, 0], pair[1, 0])


def pair_of(number: Any) -> tuple[Any, Any]:
    if isinstance(number, Paired):
        return number.high, number.low
    if isinstance(number, int):
        return float(number), float(number - int(float(number)))
    return number, 0.0


def paired(number: Any) -> Paired:
    return Paired(*pair_of(number))


def exact_fits(group: Group) -> Fits:
    """A fit that is still short of twelve digits is not ok."""
    n = np.max(group.n)
    fits = fits_of(group, *exact_demands(n))
    if n > SHORT:
        return fits._replace(ok=fits.ok & (fits.digits >= 1))
    if np.all(is_exact(fits, mendable_error(group.model, fits.error_bounds))):
        return fits
    fits = refined_in_pairs(group, fits)
    ours, _ = fits.error_bounds
    return fits._replace(ok=fits.ok & is_exact(fits, ours))


def is_exact(fits: Fits, error: Any) -> Any:
    least = NO_RESIDUAL * fits.response_norm
    return keeps_digits(fits, error, np.maximum(fits.solution.residual, least))


def refined_in_pairs(group: Group, fits: Fits) -> Fits:
    model, solution = group.model, fits.solution
    sums = paired_sums(group, solution.multipliers)
    step = solve_in_loops(len(model.terms), sums, None, np.sqrt)
    multipliers: Any = corrected(solution, step).multipliers
    coefficients = model.expand(multipliers, [*map(Paired, group.origin)])

    is_rounding = step.residual < NO_RESIDUAL * fits.response_norm
    residual: Any = np.where(is_rounding, 0, step.residual)
    rounded = [each.high for each in multipliers]
    solution = solution._replace(multipliers=rounded, residual=residual)
    _, root, term_norms, rounding = in_terms(group, solution)
    expanded = [c.high + c.low for c in coefficients], root, term_norms, rounding
    _, from_columns = effects_of(solution.norms, solution)
    _, from_factors = effects_of(rounding, solution)
    error = PAIR_ROUNDINGS * PAIR_EPSILON * (from_columns + from_factors)
    return judged(group, solution, expanded, error, fits.ok)


def paired_sums(group: Group, trial: Any) -> Any:
    """The sums of the terms and of the trial's residuals."""
    model, weights = group.model, group.weights
    factors = list(map(paired, group.factors))
    if hasattr(model, "exact_factors"):
        factors = model.exact_factors(paired, *group.variables)
    columns = model.columns(group.origin, Paired(group.one), *factors)

    def paired_dot(left: Paired, right: Paired) -> Paired:
        products = left * right
        if weights is not None:
            products *= paired(weights)
        return products.total()

    return every_sum(paired_dot, adjusted(columns, None, trial))
