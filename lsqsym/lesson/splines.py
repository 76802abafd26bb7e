"""A spline's B-splines, which are zero on most rows, so that the matrix is a band."""

from collections.abc import Collection, Iterator
from fractions import Fraction
from itertools import pairwise

import numpy as np
import sympy as sp

from lsqsym.algebra import numeric
from lsqsym.lesson import numbers, system
from lsqsym.lesson.document import Block, Plot, Series, equations, inline, prose
from lsqsym.lesson.maths import ONE, Math, Name, added, joined, raised, times
from lsqsym.lesson.problem import Problem
from lsqsym.model.markers import BSpline, breaks_of, members_of
from lsqsym.model.piecewise import in_branches, polynomials

_MOST_PIECES = 8


def basis(p: Problem, assumed: Collection[object]) -> Iterator[Block]:
    for family in p.model.splines:
        argument, breaks, members = family.args[0], [*map(Fraction, breaks_of(family))], members_of(family)
        x, ends = p.write(argument), [numbers.shown(each)[0] for each in breaks]
        text = "With no data to place them, let the break points be" if family in assumed else "The break points are"
        text += " {ends}. Between them the spline is a cubic in {x}, and at them its value, slope and curvature are "
        text += "continuous. Every such curve is a combination of the B-splines {first} to {last}, which add up to 1."
        yield prose(text, ends=joined(",", ends), x=x, first=p.write(members[0]), last=p.write(members[-1]))
        if not any(term.has(members[0]) for term in p.terms):
            yield prose("The model has that sum already, so {first} is left out.", first=p.write(members[0]))
        exact = np.array(breaks, object)
        t, table = p.letter("tuτ"), polynomials(exact, exact[:-1])
        for i, (low, high) in enumerate([*pairwise(ends)][:_MOST_PIECES]):
            text = "From {low} to {high}, with {t} as the distance from {low}, only these are not zero:"
            yield prose(text, low=low, high=high, t=t)
            yield equations(*(_piece(p.write(members[i + m]), row, t) for m, row in enumerate(table[i])))
        if len(table) > _MOST_PIECES:
            yield prose("The other pieces come from the same recursion, that of Cox and de Boor.")
        along, u = np.linspace(float(breaks[0]), float(breaks[-1]), 25 * len(table)), sp.Symbol("u")
        curves = (numeric(in_branches(BSpline(j, u, *family.args[1:])), [u])(along) for j in range(len(members)))
        series = tuple(Series("line", along.tolist(), y.tolist()) for y in curves)
        yield Plot(
            series,
            inline("The B-splines, in order from left to right."),
            (x, Name(p.write.markers[members[0]].text, (p.j,))),
        )
    yield prose(
        "Only four are nonzero at any point. So two that are four or more apart have the product zero in every row, "
        "and a spline's part of the matrix is a band."
    )
    yield from system.sparsity(p)


def _piece(name: Math, multipliers: list[Fraction], t: Math) -> Math:
    powers = zip(map(Fraction, multipliers), (ONE, t, raised(t), raised(t, numbers.decimal(3))), strict=True)
    terms = [(size < 0, *numbers.shown(abs(size)), power) for size, power in powers if size]
    sign = "=" if all(exact for _, _, exact, _ in terms) else "≈"
    return joined(sign, (name, added((negative, times(size, power)) for negative, size, _, power in terms)))
