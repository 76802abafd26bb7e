"""Sums in Decimals, which can be merged and transformed without loss."""

from __future__ import annotations

from decimal import Context, Decimal, getcontext, localcontext
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from lsqsym.runtime.condensed import Triangle, summary_of
from lsqsym.runtime.looped import every_sum, s_t_in, solve_in_loops
from lsqsym.runtime.model import EPSILON, Array, Numbers
from lsqsym.runtime.restriction import (
    Combined,
    Restriction,
    Summary,
    restricted_result,
    times,
)
from lsqsym.runtime.result import Result
from lsqsym.runtime.rows import Block, Rows, refuse_bad_values
from lsqsym.runtime.solution import Solution, may_be_long_integers
from lsqsym.runtime.triangles import ZERO_NORM, no_digits

# Terms that doubles can tell apart cancel about 32 digits, and a close fit 40 more.
DECIMALS = Context(prec=120, traps=[])
GUARD_DIGITS = 20  # The last digits of a sum may be the Decimals' own rounding.
DECIMAL_ERROR = 1e-80  # What the solve can make of that, as a share of a column.
NO_RESIDUAL = 1e-20  # Residuals below this share of the response count as none.
MANTISSA_BITS = 53
INTEGER_BITS = 64

decimals: Any = np.frompyfunc(Decimal, 1, 1)


class Sums(NamedTuple):
    """A System in Decimals."""

    summary: Summary
    gram: Array  # The sum of the products of every two columns.

    @property
    def norms(self) -> Array:
        exact = np.sqrt(abs(self.gram.diagonal()))
        norms = exact.astype(float)
        if exact[norms == 0].any():  # It has underflowed.
            raise no_digits()
        return np.where(norms > 0, norms, ZERO_NORM)

    @property
    def spread(self) -> float:
        s_t = s_t_in(len(self.gram) - 1, self.gram, self.summary.model.constant)
        return float(abs(s_t).sqrt())

    def number(self, value: Any) -> Any:
        if isinstance(value, Fraction):
            return Decimal(value.numerator) / value.denominator
        return Decimal(value)

    def norm_of(self, combination: Array) -> float:
        return float(abs(combination.dot(self.gram).dot(combination)).sqrt())

    def solve(self, problem: Combined) -> tuple[Solution, float]:
        combinations, sizes, ridge, penalised = problem
        gram = times(combinations, times(combinations, self.gram).T)
        if ridge and len(penalised):
            gram += Decimal(float(ridge)) * times(penalised.T, penalised)
        # A pivot of zero becomes a trace, so that the relation behind it can be read.
        trace = Decimal(1).scaleb(GUARD_DIGITS - getcontext().prec)
        gram += np.diag(trace * decimals(sizes) ** 2)
        solution = solve_in_loops(len(gram) - 1, gram, None, Decimal.sqrt)
        if float(solution.residual) < NO_RESIDUAL * sizes[-1]:
            solution = solution._replace(residual=0.0)
        return solution, 0.0

    def fit(self, restriction: Restriction) -> Result:
        with localcontext(DECIMALS) as context, np.errstate(all="ignore"):
            # About zero the sums are larger, so the solve cancels more digits.
            norms = decimals(self.norms)
            about_zero = abs(self.shift(self.summary.origin)).dot(norms)
            cancelled_digits = max(about_zero / norms).adjusted()  # Its power of ten.
            context.prec += 2 * cancelled_digits  # The sums are of squares.
            result = restricted_result(self, restriction)
        if result.digits < 1:
            raise no_digits()
        noise = DECIMAL_ERROR * result.solution.norms[-1]
        is_zero = abs(result.coefficients) < noise * np.hypot.reduce(result.root, 1)
        result.coefficients[is_zero] = 0
        return result

    def shift(self, distances: Any) -> Array:
        return self.summary.model.shift(decimals(distances))

    def about(self, origin: Numbers) -> Sums:
        """The same sums about another origin."""
        shift = self.shift(decimals(self.summary.origin) - decimals(origin))
        spans = abs(shift).astype(float)
        errors = spans.dot(self.summary.errors)
        rounding = spans.dot(self.summary.rounding)
        summary = self.summary._replace(origin=origin, errors=errors, rounding=rounding)
        return Sums(summary, shift.dot(self.gram).dot(shift.T))


def sums_of_triangle(triangle: Triangle) -> Sums:
    """The rows were summed in doubles, but their triangle kept the digits of S_r."""
    with localcontext(DECIMALS):
        factor = decimals(triangle.matrix)
        return Sums(triangle.summary, times(factor.T, factor))


def exact_sums(rows: Rows) -> Sums:
    refuse_bad_values(rows)
    has_polynomials = hasattr(rows.model, "exact_factors")
    sums_of = sums_of_polynomials if has_polynomials else sums_of_whole_numbers
    gram: Any = 0
    error = DECIMAL_ERROR
    with localcontext(DECIMALS):
        for block in rows.blocks():
            variables, _, _ = block
            if len(variables[0]):
                gram = gram + sums_of(rows, block)
            if any(map(may_be_rounded_integers, variables)):
                error = EPSILON
        norms = np.sqrt(gram.diagonal()).astype(float)
    summary = summary_of(rows, norms)._replace(errors=error * norms)
    is_long = any(map(has_long_integers, rows.variables))
    if has_polynomials and not is_long:  # They are exact now. Only calls are rounded.
        model: Any = rows.model
        summary = summary._replace(rounds_factors=model.has_calls)
    return Sums(summary, gram)


def has_long_integers(values: Array) -> bool:
    """Whether some value may have been a 64-bit integer that doubles have rounded."""
    sizes = abs(values.astype(float))
    return bool(((sizes >= 2.0**MANTISSA_BITS) & (sizes <= 2.0**INTEGER_BITS)).any())


def may_be_rounded_integers(values: Array) -> bool:
    """They straddle zero, or else their origin would have told."""
    largest = abs(values).max(initial=0)
    return has_long_integers(largest) and not may_be_long_integers([values.mean()])


def sums_of_polynomials(rows: Rows, block: Block) -> Array:
    """Doubles round a factor such as x - 2000, so it is worked out again."""
    variables, _, weights = block
    model: Any = rows.model
    factors = model.exact_factors(decimals, *variables)
    one = decimals(np.ones(len(variables[0])))
    columns = model.columns(decimals(rows.origin), one, *factors)
    return gram_of(columns, None if weights is None else decimals(weights))


def sums_of_whole_numbers(rows: Rows, block: Block) -> Array:
    """Integers are quicker than Decimals. Each factor counts some power of two."""
    _, doubles, weights = block
    pairs = zip(doubles, rows.origin, strict=True)
    counted = [whole_numbers(np.append(factor, start)) for factor, start in pairs]
    factors = [values[:-1] for values, _ in counted]
    origin = [values[-1] for values, _ in counted]
    one = np.ones(len(factors[0]), object)
    model: Any = rows.model
    columns = model.columns(origin, one, *factors)

    # The columns' units are the same products of the factors' units.
    units = [unit for _, unit in counted]
    scales = np.array(model.columns([0] * len(units), Decimal(1), *units))
    if weights is None:
        return np.asarray(gram_of(columns, None) * np.outer(scales, scales))
    counts, unit = whole_numbers(weights)
    return np.asarray(gram_of(columns, counts) * np.outer(unit * scales, scales))


def whole_numbers(values: Array) -> tuple[Array, Decimal]:
    """Doubles as exact multiples of one unit."""
    fractions, exponents = np.frexp(values)
    lowest = int(exponents.min())
    mantissas = np.ldexp(fractions, MANTISSA_BITS).astype(np.int64).astype(object)
    multiples = mantissas << (exponents - lowest).astype(object)
    return multiples, Decimal(2) ** (lowest - MANTISSA_BITS)


def gram_of(columns: Any, weights: Array | None) -> Array:
    def weighted_dot(left: Array, right: Array) -> Any:
        return left.dot(right) if weights is None else (left * weights).dot(right)

    gram = np.empty((len(columns), len(columns)), object)
    for (i, j), total in every_sum(weighted_dot, columns).items():
        gram[i, j] = gram[j, i] = total
    return gram
