"""On a grid whose size is a symbol, the sums, the coefficients and their variances are formulas of that size."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations

import sympy as sp

from lsqsym.algebra.grid import Axis, Steps
from lsqsym.algebra.grid_formulas import Estimate, GridFormulas
from lsqsym.algebra.short_form import Mean, SumAboutMeans
from lsqsym.lesson.document import Block, equations, prose
from lsqsym.lesson.maths import (
    DOTS,
    ONE,
    ZERO,
    Math,
    Number,
    Ratio,
    Signed,
    Total,
    added,
    equal,
    grouped,
    joined,
    less,
    raised,
    times,
)
from lsqsym.lesson.problem import Problem
from lsqsym.lesson.properties import hat, variance_of
from lsqsym.lesson.short_notation import ShortNotation, short_form_of

_MOST_LISTED = 6  # Of the values of an axis that is given in numbers.


def steps(p: Problem, grid: GridFormulas, *, with_variances: bool) -> dict[str, Iterable[Block]]:
    found: dict[str, Iterable[Block]] = {"Sum the powers": _sums(p, grid)}
    if grid.inverse is not None:
        found["Put the formulas into the solution"] = _estimates(p, grid)
        if with_variances:
            found["Put the formulas into the variances"] = _covariances(p, grid.inverse)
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
        text = "This stays a sum, as it is" if len(others) == 1 else "These stay sums, as they are"
        yield prose(text + " not of low, whole powers alone: {others}.", others=joined(",", others))
    yield from _about_the_means(p, grid)


def _points(p: Problem, grid: GridFormulas) -> Iterator[Block]:
    listed = [equal(p.write(x), joined(",", _values(p, axis))) for x, axis in grid.axes.items()]
    yield prose("The points are:" if len(listed) == 1 else "The points are every combination of:")
    yield equations(*listed)
    if _is_row_number(grid):
        yield prose("So {x}.", x=equal(p.write(*grid.axes, p.i), p.i))
    elif not grid.count.is_Symbol:
        yield prose("So there are {count} of them.", count=equal(p.n, _formula(p, grid.count)))


def _values(p: Problem, axis: Axis) -> list[Math]:
    if isinstance(axis, Steps):
        first, second, last = (_formula(p, axis.first + k * axis.step) for k in (0, 1, axis.count - 1))
        return [first, second, DOTS, last]
    values = [p.write(sp.Rational(each)) for each in axis]
    return values if len(values) <= _MOST_LISTED else [*values[:2], DOTS, values[-1]]


def _is_row_number(grid: GridFormulas) -> bool:
    return [*grid.axes.values()] == [Steps(sp.S.One, sp.S.One, grid.count)]


def _about_the_means(p: Problem, grid: GridFormulas) -> Iterator[Block]:
    form = short_form_of(p)
    if not (form and form.constants):
        return
    write = ShortNotation(p, form)
    means = [Mean(each.quantity, each.weight, sp.S.One) for each in form.deviations_of_terms]
    sums = [each for each in map(form.meanings.get, write.sums_in(form.system)) if isinstance(each, SumAboutMeans)]
    values = {form.symbol(each): grid.value(each) for each in (*means, *sums)}
    if lines := [equal(write.symbol(each), _formula(p, value)) for each, value in values.items() if value is not None]:
        yield prose("So the closed form's means, and its sums about them, are:")
        yield equations(*lines)


def _estimates(p: Problem, grid: GridFormulas) -> Iterator[Block]:
    names: dict[sp.Symbol, Math] = {x: p.i if _is_row_number(grid) else p.write(x, p.i) for x in grid.axes}
    for x, (distance, middle) in grid.centred.items():
        is_negative, size = _signed(p, middle)
        names[distance] = joined("+", (names[x], size)) if is_negative else less(names[x], size)
    yield prose("Put those in, and collect the terms in each {y}:", y=p.write(p.left, p.i))
    pairs = zip(p.coefficients, grid.estimates(), strict=True)
    yield equations(*(equal(p.write(a), _estimate(p, each, names)) for a, each in pairs))


def _estimate(p: Problem, estimate: Estimate, names: Mapping[sp.Symbol, Math]) -> Math:
    parts: list[Signed] = []
    if estimate.factor:
        terms = _polynomial(p, estimate.weight, names)
        is_negative, size = _signed(p, estimate.factor)
        if is_negative and len(terms) > 1:  # The sign goes into the sum, whose positive terms then lead.
            is_negative, terms = False, sorted(((not sign, term) for sign, term in terms), key=lambda term: term[0])
        summed = Total(grouped(times(added(terms), p.write(p.response, p.i))))
        parts.append((is_negative, times(size, summed)))
    return added([*parts, *([_signed(p, estimate.known)] if estimate.known else [])])


def _polynomial(p: Problem, weight: sp.Expr, names: Mapping[sp.Symbol, Math]) -> list[Signed]:
    """From its highest power down."""
    terms = []
    for powers, k in sp.Poly(weight, *names).terms():
        pairs = zip(names.values(), powers, strict=True)
        is_negative, size = _signed(p, k)
        terms.append((is_negative, times(size, *(_power(name, power) for name, power in pairs if power))))
    return terms


def _covariances(p: Problem, inverse: sp.Matrix) -> Iterator[Block]:
    def line(*places: int) -> Math:
        estimates = (hat(p.write(p.coefficients[k])) for k in places)
        return equal(variance_of(*estimates), _formula(p, inverse[places[0], places[-1]], raised(p.sigma)))

    places = range(len(p.coefficients))
    yield prose("On this grid they depend only on its size, and on {variance}:", variance=raised(p.sigma))
    yield equations(*map(line, places), *(line(*pair) for pair in combinations(places, 2)))


def _formula(p: Problem, value: sp.Expr, multiplier: Math = ONE) -> Math:
    return added([_signed(p, value, multiplier)]) if value else ZERO


def _signed(p: Problem, value: sp.Expr, multiplier: Math = ONE) -> Signed:
    """One fraction of whole numbers and factors, such as n(n² − 1)/12."""
    above, below = sp.fraction(sp.together(value))
    (top, upper), (bottom, lower) = sp.factor_list(above), sp.factor_list(below)
    number, irrational = (top / bottom).as_coeff_Mul()
    over = times(Number(str(abs(number.p))), multiplier, p.write(irrational), *_factors(p, upper))
    under = times(Number(str(number.q)), *_factors(p, lower))
    return bool(number < 0), over if under == ONE else Ratio(over, under)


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


def _order(factor: sp.Expr) -> tuple[bool, int, int, str]:
    number, rest = factor.as_coeff_Add()
    size = abs(rest.as_coeff_Mul()[0]) * 1000 + abs(number)
    return bool(factor.is_Add), sp.total_degree(factor), size, str(factor)


def _power(base: Math, exponent: int) -> Math:
    return base if exponent == 1 else raised(base, Number(str(exponent)))
