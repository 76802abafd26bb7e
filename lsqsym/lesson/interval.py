"""A function approximated on an interval: the same derivation, with integrals for sums."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from lsqsym.algebra import numeric
from lsqsym.algebra.integrals import Integrals, Interval
from lsqsym.errors import LsqError
from lsqsym.lesson import calculus, curved, numbers, solving, system
from lsqsym.lesson.document import Block, Plot, Series, either, equations, inline, prose
from lsqsym.lesson.maths import (
    Glyph,
    Math,
    Name,
    Ratio,
    Signed,
    Total,
    added,
    column,
    equal,
    grid,
    joined,
    negated,
    times,
)
from lsqsym.lesson.problem import S_R, Problem

_LONGEST_FORMULA = 40  # In operations.
_PLOTTED_SHARE = 0.95  # Of the weighted square, on an infinite interval.


def _written(p: Problem, interval: Interval) -> list[Math]:
    infinite = {sp.oo: Glyph("∞"), -sp.oo: negated(Glyph("∞"))}
    return [infinite.get(each) or p.write(each) for each in interval]


def integrated(p: Problem, interval: Interval, blocks: Iterable[Block]) -> Iterator[Block]:
    """With an integral in place of each sum."""
    x, *ends = _written(p, interval)

    def with_integrals(node: Any) -> Any:
        if isinstance(node, Total):
            return Total(node.summand, tuple(ends), x)
        if isinstance(node, tuple):
            return tuple(map(with_integrals, node))
        if is_dataclass(node) and not isinstance(node, type):
            return replace(node, **{each.name: with_integrals(getattr(node, each.name)) for each in fields(node)})
        return node

    return map(with_integrals, blocks)


class Approximation:
    def __init__(self, p: Problem, integrals: Integrals) -> None:
        self.p = p
        self.integrals = integrals
        self.integrands = [*dict.fromkeys(each for row in (*p.matrix, p.rhs) for each in row)]
        self.totals = {each: self.integral(each)[1] for each in self.integrands}
        rows = sp.Matrix(system.augmented(p, self.totals)).to_DM().to_field()
        if rows[:, :-1].rank() < len(p.unknowns):
            raise LsqError("The terms are dependent on this interval. Remove one.")
        self.solution = [*map(Fraction, rows[:, :-1].lu_solve(rows[:, -1]).to_Matrix())]
        largest = max(map(abs, self.solution))
        self.solution = [_clean(each, largest) for each in self.solution]

    def integral(self, integrand: sp.Expr) -> tuple[sp.Expr | None, Fraction]:
        """With the weight's formula for its letter."""
        weight = self.p.weight
        return self.integrals(integrand if weight == 1 else integrand.xreplace({weight: self.integrals.weight}))

    def formula(self, exact: sp.Expr) -> Math:
        """With no decimal in it."""
        if exact.is_Rational:
            return numbers.fraction(Fraction(exact)) or numbers.shown(Fraction(exact))[0]
        e = sp.Dummy()
        write = self.p.write.naming({e: Name("e")})

        def fraction(term: sp.Expr) -> Signed:
            top, bottom = sp.fraction(term)
            is_negative, size = write.term(top)
            return is_negative, size if bottom == 1 else Ratio(size, write(bottom))

        terms = exact.replace(sp.exp, lambda u: e**u).xreplace({sp.E: e}).as_ordered_terms()
        return added(sorted(map(fraction, terms), key=lambda term: term[0]))

    def stated(self, subject: Math, exact: sp.Expr | None, value: Fraction) -> Math:
        """Its formula if it has a short one, and then its decimal."""
        if not _is_short(exact):
            return numbers.stated(subject, value, is_exact=False)
        in_formula = equal(subject, self.formula(exact))
        if exact is not None and exact.is_Integer:
            return in_formula
        is_exact = Fraction(numbers.to_figures(value)) == exact
        return joined("=" if is_exact else "≈", (in_formula, numbers.decimal(value)))

    @cached_property
    def is_rational(self) -> bool:
        return self.exact_system is not None and all(each.is_Rational for each in self.exact_system)

    @cached_property
    def exact_solution(self) -> list[sp.Expr] | None:
        """None unless the integrals and the solution all have short formulas."""
        rows = self.exact_system
        if rows is None or not all(map(_is_short, rows)):
            return None
        # A sum on the left makes the denominators long, and takes seconds to multiply out.
        if rows.rows > 1 and any(each.is_Add for each in rows[:, :-1]):
            return None
        found = self.integrals.in_time(lambda: [*map(sp.expand, rows[:, :-1].LUsolve(rows[:, -1]))])
        return found if found and all(map(_is_short, found)) else None

    @cached_property
    def exact_system(self) -> sp.Matrix | None:
        p = self.p
        exact = {each: self.integral(each)[0] for each in self.integrands}
        if None in exact.values():
            return None
        rows = sp.Matrix(p.extra).subs(p.ridge, p.ridge_value) if p.ridge != 0 else sp.Matrix(p.extra)
        for j, row in enumerate(p.matrix):
            for k, each in (*enumerate(row), (-1, p.rhs[j])):
                rows[j, k] += exact[each]
        return rows


def _is_short(exact: sp.Expr | None) -> bool:
    if exact is None or sp.count_ops(exact) > _LONGEST_FORMULA:
        return False
    return all(numbers.fraction(Fraction(each)) for each in exact.atoms(sp.Rational))


def statement(p: Problem, interval: Interval, weight: sp.Expr) -> Iterator[Block]:
    x, low, high = _written(p, interval)
    yield from calculus.roles(p)
    yield equations(p.statement())
    text = (
        "The left side is known at every {x} from {low} to {high}, and not only at some points. So the sum of the "
        "squared residuals becomes an integral:"
    )
    yield prose(text, x=x, low=low, high=high)
    yield equations(equal(S_R, p.s_r()))
    if p.weight != 1:
        yield prose("The weight says how much each {x} counts:", x=x)
        yield equations(equal(p.write(p.weight), p.write(weight)))


def evaluated(a: Approximation) -> Iterator[Block]:
    """In the form that the solution will use: fractions, formulas or decimals."""
    style = numbers.style_for(a.totals.values())

    def line(integrand: sp.Expr) -> Math:
        subject = a.p.total(integrand)[1]
        exact, value = a.integral(integrand)
        if a.is_rational:
            return joined(style.sign(value), (subject, style.written(value)))
        return equal(subject, a.formula(exact)) if a.exact_solution else a.stated(subject, exact, value)

    distinct = dict.fromkeys(each.as_coeff_Mul()[1] for each in a.integrands)
    yield prose("The system needs these integrals:")
    yield equations(*map(line, distinct))
    if any(a.integral(each)[0] is None for each in distinct):
        yield prose("Those with no formula were found numerically.")


def solved(a: Approximation) -> Iterator[Block]:
    return _in_formulas(a) if not a.is_rational and a.exact_solution else _in_numbers(a)


def _in_formulas(a: Approximation) -> Iterator[Block]:
    assert a.exact_system is not None and a.exact_solution is not None
    names = [*map(a.p.write, a.p.unknowns)]
    cells = [[*map(a.formula, row)] for row in a.exact_system.tolist()]
    whole = equal(times(grid(row[:-1] for row in cells), column(names)), column(row[-1] for row in cells))
    yield either(
        [prose("Put the integrals into the normal equations:"), equations(whole)],
        [prose("Put the integrals into the normal equations.")],
    )
    if len(names) == 1:
        yield prose("Divide:")
    elif a.exact_system[:, :-1].is_diagonal():
        yield prose(solving.ORTHOGONAL)
    else:
        yield prose("Elimination, with each integral kept exact, gives:")
    yield equations(*map(a.stated, names, a.exact_solution, a.solution))


def _in_numbers(a: Approximation) -> Iterator[Block]:
    p = a.p
    yield from system.with_totals(p, a.totals)
    shown = yield from solving.solved_by_hand(p, a.totals, _clean)
    yield from solving.rest_of_solution(p, a.solution, shown, is_exact=a.is_rational)


def _clean(value: Fraction, scale: Fraction) -> Fraction:
    return value if abs(value) > scale / 10**25 else Fraction(0)


def _plotted(a: Approximation) -> tuple[float, float]:
    """An infinite end is cut off where little is left of the function's weighted square."""
    x, low, high = a.integrals.interval
    if a.integrals.interval.is_finite:
        return float(low), float(high)
    places = a.integrals.interval.samples
    density = sp.powsimp(a.integrals.weight * a.p.left**2)
    shares = np.cumsum(numeric(density, [x])(places) * np.gradient(places))
    first, last = np.interp(shares[-1] * np.array([1 - _PLOTTED_SHARE, _PLOTTED_SHARE]), shares, places)
    return float(low if low.is_finite else np.floor(first)), float(high if high.is_finite else np.ceil(last))


def measured(a: Approximation, at: Mapping[str, Fraction]) -> Iterator[Block]:
    p, x = a.p, a.integrals.interval.variable
    values = a.solution[: len(p.terms)]
    terms = [p.write.valued(term, value) for value, term in zip(values, p.terms, strict=True) if value]
    yield prose("So on this interval:")
    yield equations(joined("≈", (p.write(p.left), added([*terms, *p.write.terms(p.offset)]))))
    squares = a.integral(p.weight * p.response**2)[1]
    crossed = sum(value * a.totals[each] for value, each in zip(values, p.rhs, strict=True))
    fitted = sum(
        u * v * a.totals[each]
        for u, row in zip(values, p.matrix, strict=True)
        for v, each in zip(values, row, strict=True)
    )
    along = np.linspace(*_plotted(a), 201)
    curve = sp.Add(*(float(value) * term for value, term in zip(values, p.terms, strict=True)), p.offset)
    target, heights = (np.broadcast_to(numeric(each, [x])(along), len(along)) for each in (p.left, curve))
    s_r = joined("≈", (S_R, numbers.decimal(max(_clean(squares - 2 * crossed + fitted, squares), Fraction(0)))))
    yield prose("What is left is {s}.", s=s_r)
    for place in at.values():
        near, true = (curved.cell(float(numeric(each, [x])(float(place)))) for each in (curve, p.left))
        where = equal(p.write(x), numbers.shown(place)[0])
        yield prose(
            "At {where}, the approximation is {near}, and the function is {true}.", where=where, near=near, true=true
        )
    series = Series("guide", along.tolist(), target.tolist()), Series("line", along.tolist(), heights.tolist())
    yield Plot(series, inline("The approximation, and the function as a fainter line."), (p.write(x), p.write(p.left)))
