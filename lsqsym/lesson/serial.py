"""AR(1) errors: each row less ρ times the one before has an independent error."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import sympy as sp

from lsqsym.lesson import numbers
from lsqsym.lesson.document import Block, equations, prose
from lsqsym.lesson.maths import ONE, TWO, Call, Math, Ratio, Root, added, equal, joined, less, raised, times, word
from lsqsym.lesson.problem import S_R, Problem


class Series(NamedTuple):
    """What a fit found of some rows' errors."""

    rho: float
    links: Sequence[float]  # The correlation of each row's error with the next.
    has_gaps: bool
    typical_step: float | None  # Where the times are uneven.


def differenced(column: Sequence[float], series: Series) -> list[Fraction]:
    rows = zip(column, [0.0, *column[:-1]], [0.0, *series.links], strict=True)
    share_new = 1 - series.rho**2
    return [Fraction((now - link * last) * math.sqrt(share_new / (1 - link**2))) for now, last, link in rows]


def differences(p: Problem, q: Problem, own: sp.Expr, series: Series | None) -> Iterator[Block]:
    """`q` is the problem of the new rows, and `own` is each row's weight."""
    rho = _rho(p)
    before = less(p.i, ONE)

    def value(of: sp.Expr, row: Math) -> Math:
        return times(ONE if own == 1 else Root(p.write(own, row)), p.write(of, row))

    error, error_before = (replace(p.e, sub=(row,)) for row in (p.i, before))
    subject = "Each error" if own == 1 else "Each error, times the root of its row's weight,"
    yield prose(subject + " keeps a share {r} of the one before. Only the rest is new, and independent:", r=rho)
    yield equations(equal(replace(q.e, sub=(p.i,)), less(error, times(rho, error_before))))
    yield prose("So from each row, take {r} times the row before. That gives new columns:", r=rho)
    pairs = zip((q.left, *q.terms), (p.response, *p.terms), strict=True)
    yield equations(
        *(equal(q.write(new, p.i), less(value(old, p.i), times(rho, value(old, before)))) for new, old in pairs)
    )
    text = "The first row has none before it. It is multiplied by {root}, which gives its error the same variance."
    yield prose(text, root=Root(less(ONE, raised(rho))))
    if series and (series.has_gaps or series.typical_step):
        yield from _gaps(p, series)
    yield prose("The coefficients are the same, and ordinary least squares holds for the new rows:")
    yield equations(q.statement(), equal(S_R, q.s_r()))
    yield from _restricted_likelihood(p)
    if series:
        yield prose("On this data it is highest at {value}.", value=joined("≈", (rho, numbers.decimal(series.rho))))


def averaging(p: Problem, *, absolute: bool) -> Iterator[Block]:
    """Why the standard errors are not the ordinary ones of the new rows."""
    if absolute:
        known = "If {r} were known, the error bars alone would give each coefficient's variance from the new rows. "
    else:
        known = "If {r} were known, the usual formula would give each coefficient's variance from the new rows. "
    yield prose(
        known + "But other values fit nearly as well, and the larger ones leave the coefficients less sure. So repeat "
        "the fit over the range of {r}. To each variance, add the square of how far that coefficient has moved. The "
        "standard error is the root of the mean of those sums, each weighted by its restricted likelihood.",
        r=_rho(p),
    )


def _rho(p: Problem) -> Math:
    return p.letter("ρφ")


def _gaps(p: Problem, series: Series) -> Iterator[Block]:
    rho = _rho(p)
    k = p.letter("kq")
    if series.typical_step:
        text = "These times are uneven. One step is their median gap, {step}, and a gap need not be whole steps."
        yield prose(text, step=numbers.decimal(series.typical_step))
    root = Root(Ratio(less(ONE, raised(rho)), less(ONE, raised(rho, times(TWO, k)))))
    text = "After a gap of {k} steps, take {link} times the row before, and multiply the result by {root}."
    yield prose(text, k=k, link=raised(rho, k), root=root)


def _restricted_likelihood(p: Problem) -> Iterator[Block]:
    product, determinant, dof = p.letter("MPQ"), p.letter("DΔ"), p.letter("νd")

    def log(of: Math) -> Math:
        return Call(word("ln"), of)

    yield prose(
        "Residuals are less alike than the errors, because the fit absorbs their slow part. The restricted likelihood "
        "allows for that, so {r} is chosen to make it highest. Its logarithm is:",
        r=_rho(p),
    )
    halved = (Ratio(log(determinant), TWO), Ratio(times(dof, log(S_R)), TWO))
    yield equations(added([(False, log(product)), *((True, each) for each in halved)]))
    yield prose(
        "Here {M} is the product of the roots that rows were multiplied by, {D} is the determinant of the new rows' "
        "normal equations, and {dof} is the number of rows less that of free coefficients. What follows is the fit "
        "at the best {r}, and all its sums are those of the new rows.",
        M=product,
        D=determinant,
        dof=dof,
        r=_rho(p),
    )
