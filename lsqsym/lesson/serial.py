"""AR(1) errors: each row less ρ times the one before has an independent error."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

import sympy as sp

from lsqsym.lesson import numbers
from lsqsym.lesson.document import Block, equations, prose
from lsqsym.lesson.maths import ONE, TWO, Math, Ratio, Root, equal, joined, less, raised, times
from lsqsym.lesson.problem import S_R, Problem


def differenced(column: Sequence[float], rho: float, steps: Sequence[float]) -> list[Fraction]:
    """`steps` says how far each row is from the one before: infinitely far, for the first."""
    links = (0.0 if step == float("inf") else rho**step for step in steps)
    rows = zip(column, [0.0, *column[:-1]], links, strict=True)
    return [Fraction((now - link * last) * ((1 - rho**2) / (1 - link**2)) ** 0.5) for now, last, link in rows]


def differences(p: Problem, q: Problem, own: sp.Expr, rho: float | None, gaps: int) -> Iterator[Block]:
    """`q` is the problem of the new rows, and `own` is each row's weight."""
    r, before = p.letter("ρφ"), less(p.i, ONE)

    def value(of: sp.Expr, row: Math) -> Math:
        return times(ONE if own == 1 else Root(p.write(own, row)), p.write(of, row))

    e_i, e_before, fresh = (replace(name, sub=(row,)) for name, row in ((p.e, p.i), (p.e, before), (q.e, p.i)))
    text = "Each error" if own == 1 else "Each error, times the root of its row's weight,"
    yield prose(text + " keeps a share {r} of the one before. Only the rest is new, and independent:", r=r)
    yield equations(equal(fresh, less(e_i, times(r, e_before))))
    yield prose("So from each row, take {r} times the row before. That gives new columns:", r=r)
    pairs = zip((q.left, *q.terms), (p.response, *p.terms), strict=True)
    yield equations(
        *(equal(q.write(new, p.i), less(value(old, p.i), times(r, value(old, before)))) for new, old in pairs)
    )
    unit = less(ONE, raised(r))
    text = "The first row has none before it. It is multiplied by {root}, which gives its error the same variance."
    yield prose(text, root=Root(unit))
    if gaps:
        k = p.letter("kq")
        text = "After a gap of {k} steps, take {link} times the row before, and multiply the result by {root}."
        yield prose(text, k=k, link=raised(r, k), root=Root(Ratio(unit, less(ONE, raised(r, times(TWO, k))))))
    yield prose("The coefficients are the same, and ordinary least squares holds for the new rows:")
    yield equations(q.statement(), equal(S_R, q.s_r()))
    text = "{r} is the mean of {product} over neighbouring rows, divided by the mean of {square}. That depends on the "
    text += "answer, so start from zero, solve, and repeat until it settles. What follows is one such round, and all "
    text += "its sums are those of the new rows."
    yield prose(text, r=r, product=times(e_i, e_before), square=raised(e_i))
    if rho is not None:
        yield prose("On this data it settles at {value}.", value=joined("≈", (r, numbers.decimal(rho))))
