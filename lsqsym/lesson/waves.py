"""A sine and a cosine of one angle, as one wave."""

from collections.abc import Iterator
from dataclasses import replace
from math import atan2, degrees, hypot

import sympy as sp

from lsqsym.lesson import numbers
from lsqsym.lesson.document import Block, equations, prose
from lsqsym.lesson.maths import Call, Number, Root, added, equal, joined, raised, times, word
from lsqsym.lesson.problem import Problem
from lsqsym.lesson.worked import Worked


def pairs(p: Problem) -> list[tuple[int, int]]:
    """The places of each sine and its cosine among the terms."""
    terms = [*p.terms]
    sines = [(k, sp.cos(term.args[0])) for k, term in enumerate(terms) if isinstance(term, sp.sin)]
    return [(k, terms.index(cosine)) for k, cosine in sines if cosine in terms]


def amplitudes(w: Worked) -> Iterator[Block]:
    p, places = w.p, pairs(w.p)
    for number, (j, k) in enumerate(places, 1):
        sub = (Number(str(number)),) if len(places) > 1 else ()
        size, phase = replace(p.stem("CRM"), sub=sub), replace(p.stem("φθψ"), sub=sub)
        sine, cosine, angle = p.write(p.coefficients[j]), p.write(p.coefficients[k]), p.terms[j].args[0]
        both = added(p.write.term(p.terms[place], None, p.write(p.coefficients[place])) for place in sorted((j, k)))
        shifted = times(size, Call(word("sin"), added([*p.write.terms(angle), (False, phase)])))
        yield prose("By the addition formula, a sine and a cosine of one angle are one wave:")
        yield equations(equal(both, shifted))
        yield prose(
            "That holds where {sine} and {cosine}. So the amplitude is {size}, and the phase is {phase}, "
            "in the quadrant that those two signs give:",
            sine=equal(sine, times(size, Call(word("cos"), phase))),
            cosine=equal(cosine, times(size, Call(word("sin"), phase))),
            size=size,
            phase=phase,
        )
        x, y = float(w.used[j]), float(w.used[k])
        yield equations(
            joined("≈", (equal(size, Root(joined("+", (raised(sine), raised(cosine))))), numbers.decimal(hypot(x, y)))),
            joined("≈", (equal(phase, Call(word("atan2"), joined(",", (cosine, sine)))), numbers.decimal(atan2(y, x)))),
        )
        yield prose("That is in radians, and is about {angle} degrees.", angle=numbers.decimal(degrees(atan2(y, x)), 4))
