"""A function approximated on an interval: the same derivation, with integrals for sums."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
import sympy as sp

from lsqsym.algebra import numeric
from lsqsym.algebra.integrals import Integrals, Interval
from lsqsym.errors import LsqError
from lsqsym.lesson import calculus, curved, numbers, solving, system
from lsqsym.lesson.document import Block, Plot, Series, either, equations, inline, prose
from lsqsym.lesson.maths import Math, Name, Total, added, column, equal, grid, joined, times
from lsqsym.lesson.problem import S_R, Problem

_LONGEST_FORMULA = 40  # In operations.


def integrated(p: Problem, interval: Interval, blocks: Iterable[Block]) -> Iterator[Block]:
    """With an integral in place of each sum."""
    x, *ends = map(p.write, interval)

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
        self.p, self.integrals = p, integrals
        self.integrands = [*dict.fromkeys(each for row in (*p.matrix, p.rhs) for each in row)]
        self.totals = {each: integrals(each)[1] for each in self.integrands}
        rows = sp.Matrix(system.augmented(p, self.totals)).to_DM().to_field()
        if rows[:, :-1].rank() < len(p.unknowns):
            raise LsqError("The terms are dependent on this interval. Remove one.")
        self.solution = [*map(Fraction, rows[:, :-1].lu_solve(rows[:, -1]).to_Matrix())]

    def formula(self, exact: sp.Expr) -> Math:
        e = sp.Dummy()
        if exact.is_Rational:
            return numbers.fraction(Fraction(exact)) or numbers.shown(Fraction(exact))[0]
        return self.p.write.naming({e: Name("e")})(exact.replace(sp.exp, lambda u: e**u).xreplace({sp.E: e}))

    def stated(self, subject: Math, exact: sp.Expr | None, value: Fraction) -> Math:
        if exact is not None and exact.is_Rational:
            return numbers.stated(subject, Fraction(exact))
        if exact is None or sp.count_ops(exact) > _LONGEST_FORMULA:
            return numbers.stated(subject, value, is_exact=False)
        return joined("≈", (equal(subject, self.formula(exact)), numbers.decimal(value)))

    def exact_system(self) -> sp.Matrix | None:
        p, exact = self.p, {each: self.integrals(each)[0] for each in self.integrands}
        if None in exact.values():
            return None
        rows = sp.Matrix(p.extra).subs(p.ridge, p.ridge_value) if p.ridge != 0 else sp.Matrix(p.extra)
        for j, row in enumerate(p.matrix):
            for k, each in (*enumerate(row), (-1, p.rhs[j])):
                rows[j, k] += exact[each]
        return rows


def statement(p: Problem, interval: Interval) -> Iterator[Block]:
    x, low, high = map(p.write, interval)
    yield from calculus.roles(p)
    yield equations(p.statement())
    text = (
        "The left side is known at every {x} from {low} to {high}, and not only at some points. So the sum of the "
        "squared residuals becomes an integral:"
    )
    yield prose(text, x=x, low=low, high=high)
    yield equations(equal(S_R, p.s_r()))


def evaluated(a: Approximation) -> Iterator[Block]:
    distinct = dict.fromkeys(each.as_coeff_Mul()[1] for each in a.integrands)
    yield prose("The system needs these integrals:")
    yield equations(*(a.stated(a.p.total(each)[1], *a.integrals(each)) for each in distinct))
    if any(a.integrals(each)[0] is None for each in distinct):
        yield prose("Those with no formula were found numerically.")


def solved(a: Approximation) -> Iterator[Block]:
    p, rows, exact = a.p, a.exact_system(), None
    names, in_decimals = [*map(p.write, p.unknowns)], [*system.with_totals(p, a.totals)]
    if rows is None:
        yield from in_decimals
    else:
        cells = [[*map(a.formula, row)] for row in rows.tolist()]
        whole = equal(times(grid(row[:-1] for row in cells), column(names)), column(row[-1] for row in cells))
        yield either([prose("Put the integrals into the normal equations:"), equations(whole)], in_decimals)
        exact = a.integrals.in_time(lambda: [*map(sp.expand, rows[:, :-1].LUsolve(rows[:, -1]))])
    yield from solving.solved_by_hand(p, a.totals, _clean)
    values = (_clean(each, max(map(abs, a.solution))) for each in a.solution)
    yield equations(*map(a.stated, names, exact or [None] * len(names), values))


def _clean(value: Fraction, scale: Fraction) -> Fraction:
    return value if abs(value) > scale / 10**25 else Fraction(0)


def measured(a: Approximation, at: Mapping[str, Fraction]) -> Iterator[Block]:
    p, (x, low, high) = a.p, a.integrals.interval
    values = [_clean(each, max(map(abs, a.solution))) for each in a.solution[: len(p.terms)]]
    terms = [p.write.valued(term, value) for value, term in zip(values, p.terms, strict=True) if value]
    yield prose("So on this interval:")
    yield equations(joined("≈", (p.write(p.left), added([*terms, *p.write.terms(p.offset)]))))
    squares = a.integrals(p.response**2)[1]
    crossed = sum(value * a.totals[each] for value, each in zip(values, p.rhs, strict=True))
    fitted = sum(
        u * v * a.totals[each]
        for u, row in zip(values, p.matrix, strict=True)
        for v, each in zip(values, row, strict=True)
    )
    along = np.linspace(float(low), float(high), 201)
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
