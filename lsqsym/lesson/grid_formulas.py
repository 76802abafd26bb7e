"""On a grid whose size is a symbol, the sums, the coefficients and their variances are formulas of that size."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations

import sympy as sp

from lsqsym.algebra.grid import Axis, Steps
from lsqsym.algebra.grid_formulas import Estimate, GridFormulas
from lsqsym.algebra.short_form import Mean
from lsqsym.lesson.document import Block, equations, prose
from lsqsym.lesson.maths import (
    DOTS,
    ONE,
    ZERO,
    Chain,
    Math,
    Number,
    Signed,
    Total,
    added,
    equal,
    grouped,
    joined,
    quotient,
    raised,
    times,
)
from lsqsym.lesson.problem import Problem
from lsqsym.lesson.properties import hat, variance_of
from lsqsym.lesson.short_notation import ShortNotation, short_form_of

_MOST_LISTED = 6  # Of the values of an axis.


def steps(p: Problem, grid: GridFormulas, *, with_variances: bool) -> dict[str, Iterable[Block]]:
    found: dict[str, Iterable[Block]] = {"Sum the powers": _sums(p, grid)}
    if grid.inverse is not None:
        found["Put the formulas into the solution"] = _estimates(p, grid)
        if with_variances:
            found["Put the formulas into the variances"] = _covariances(p, grid.inverse.to_Matrix())
    return found


def _sums(p: Problem, grid: GridFormulas) -> Iterator[Block]:
    yield from _points(p, grid)
    summands = dict.fromkeys(each.as_coeff_Mul()[1] for row in p.matrix for each in row)
    totals = {each: grid.total(each) for each in summands if each != 1}
    known = {each: total for each, total in totals.items() if total is not None}
    if known:
        yield prose("The sums on the left are known before anything is measured, from the formulas for sums of powers:")
        yield equations(*(equal(p.total(each)[1], _formula(p, total)) for each, total in known.items()))
    if others := [p.total(each)[1] for each in totals if each not in known]:
        text = "Add up {others} point by point. Only low, whole powers have a short formula."
        yield prose(text, others=joined(",", others))
    yield from _about_the_means(p, grid)
    if grid.inverse is None:
        yield prose("Put the sums into the normal equations, and solve those for the grid in hand.")


def _points(p: Problem, grid: GridFormulas) -> Iterator[Block]:
    listed = [equal(p.write(x), joined(",", _values(p, axis))) for x, axis in grid.axes.items()]
    yield prose("The points are:" if len(listed) == 1 else "The points are every combination of:")
    yield equations(*listed)
    if _is_row_number(grid) and p.model.inputs:
        (x,) = grid.axes
        yield prose("So {x}.", x=equal(p.write(x, p.i), p.i))
    if not grid.count.is_Symbol:
        yield prose("So there are {count} of them.", count=equal(p.n, _formula(p, grid.count)))


def _values(p: Problem, axis: Axis) -> list[Math]:
    count = axis.count if isinstance(axis, Steps) else sp.Integer(len(axis))

    def value(place: sp.Expr) -> Math:
        return _formula(p, axis.first + place * axis.step if isinstance(axis, Steps) else sp.Rational(axis[place]))

    if count.is_number and count <= _MOST_LISTED:
        return [*map(value, range(count))]
    return [value(0), value(1), DOTS, value(count - 1)]


def _is_row_number(grid: GridFormulas) -> bool:
    return [*grid.axes.values()] == [Steps(sp.S.One, sp.S.One, grid.count)]


def _about_the_means(p: Problem, grid: GridFormulas) -> Iterator[Block]:
    form = short_form_of(p)
    if not (form and form.constants):
        return
    write = ShortNotation(p, form)
    means = [form.symbol(Mean(each.quantity, each.weight, sp.S.One)) for each in form.deviations_of_terms]
    values = {each: grid.value(form, each) for each in (*means, *write.sums_in(form.system))}
    if lines := [equal(write.symbol(each), _formula(p, value)) for each, value in values.items() if value is not None]:
        yield prose("So the closed form's means, and its sums about them, are:")
        yield equations(*lines)


def _estimates(p: Problem, grid: GridFormulas) -> Iterator[Block]:
    names: dict[sp.Symbol, Math] = {x: p.i if _is_row_number(grid) else p.write(x, p.i) for x in grid.axes}
    for x, (distance, middle) in grid.centred.items():
        names[distance] = added([(False, names[x]), _signed(p, -middle)])
    yield prose("Put those in, and collect the terms in each {y}:", y=p.write(p.left, p.i))
    pairs = zip(p.coefficients, grid.estimates(), strict=True)
    yield equations(*(equal(p.write(a), _estimate(p, each, names)) for a, each in pairs))


def _estimate(p: Problem, estimate: Estimate, names: Mapping[sp.Symbol, Math]) -> Math:
    parts: list[Signed] = []
    if estimate.factor:
        terms = _polynomial(p, estimate.weight, names)
        is_negative, over, under = _fraction(p, estimate.factor)
        if is_negative and terms[-1][0]:  # The sign goes into the sum, and its lowest power then leads.
            is_negative = False
            terms = [(not sign, term) for sign, term in reversed(terms)]
        summed = Total(grouped(times(added(terms), p.write(p.response, p.i))))
        parts.append((is_negative, quotient(times(over, summed), under)))
    return added([*parts, *([_signed(p, estimate.known)] if estimate.known else [])])


def _polynomial(p: Problem, weight: sp.Expr, names: Mapping[sp.Symbol, Math]) -> list[Signed]:
    """From its highest power down."""
    terms = []
    for powers, k in sp.Poly(weight, *names).terms():
        pairs = zip(names.values(), powers, strict=True)
        is_negative, size = _signed(p, k)
        factors = [_power(name, power) for name, power in pairs if power]
        terms.append((is_negative, times(size, *factors) if factors else size))
    return terms


def _covariances(p: Problem, inverse: sp.Matrix) -> Iterator[Block]:
    def line(*places: int) -> Math:
        estimates = (hat(p.write(p.coefficients[k])) for k in places)
        return equal(variance_of(*estimates), _formula(p, inverse[places[0], places[-1]], raised(p.sigma)))

    places = range(len(p.coefficients))
    yield prose("They too are known before anything is measured, apart from {variance}:", variance=raised(p.sigma))
    yield equations(*map(line, places), *(line(*pair) for pair in combinations(places, 2)))


def _formula(p: Problem, value: sp.Expr, multiplier: Math = ONE) -> Math:
    if not value:
        return ZERO
    is_negative, over, under = _fraction(p, value, multiplier)
    return p.write(value) if is_negative and _is_sum(over, under) else added([(is_negative, quotient(over, under))])


def _signed(p: Problem, value: sp.Expr) -> Signed:
    """As one term of a sum."""
    is_negative, over, under = _fraction(p, value)
    return is_negative, grouped(over) if is_negative and _is_sum(over, under) else quotient(over, under)


def _is_sum(over: Math, under: Math) -> bool:
    return isinstance(over, Chain) and under == ONE


def _fraction(p: Problem, value: sp.Expr, multiplier: Math = ONE) -> tuple[bool, Math, Math]:
    """Its sign, numerator and denominator, in whole numbers and factors, as in n(n² − 1)/12."""
    above, below = sp.fraction(sp.together(value))
    top, upper = sp.factor_list(above)
    bottom, lower = sp.factor_list(below)
    number, irrational = (top / bottom).as_coeff_Mul()
    over = times(Number(str(abs(number.p))), multiplier, p.write(irrational), *_factors(p, upper))
    return bool(number < 0), over, times(Number(str(number.q)), *_factors(p, lower))


def _factors(p: Problem, factors: Sequence[tuple[sp.Expr, int]]) -> Iterator[Math]:
    """The shortest come first, and (n − 1)(n + 1) is written as n² − 1."""
    powers = dict(factors)
    for first, second in combinations([*powers], 2):
        number, rest = first.as_coeff_Add()
        if number and second == rest - number and powers[first] == powers[second]:
            powers[sp.expand(first * second)] = powers.pop(first)
            del powers[second]
    for factor in sorted(powers, key=_order):
        yield _power(p.write(factor), powers[factor])


def _order(factor: sp.Expr) -> tuple[bool, int, int, int, str]:
    number, rest = factor.as_coeff_Add()
    return bool(factor.is_Add), sp.total_degree(factor), abs(rest.as_coeff_Mul()[0]), abs(number), str(factor)


def _power(base: Math, exponent: int) -> Math:
    return base if exponent == 1 else raised(base, Number(str(exponent)))
