"""A category's indicator columns, which are zero on most rows, so that many of the sums vanish."""

from collections.abc import Collection, Iterator

import sympy as sp

from lsqsym.lesson import system
from lsqsym.lesson.document import Block, equations, prose
from lsqsym.lesson.maths import ZERO, Fenced, Total, equal, times
from lsqsym.lesson.problem import Problem
from lsqsym.model.markers import Level, spanning, split


def indicators(p: Problem, assumed: Collection[object]) -> Iterator[Block]:
    k = p.letter("kℓq")
    for name, labels in p.levels.items():
        g = sp.Symbol(name)
        own = [term for term in p.terms if any(level.args[0] == g for level in term.atoms(Level))]
        rests, indicator = [split(term).rest for term in own], Fenced(equal(p.write(g, p.i), k), "[]")
        text = "Since no levels are given, let {g} have" if name in assumed else "{g} has"
        text += " the levels {levels}. Each level {k} has an indicator, {indicator}, which is 1 on its own rows and 0 "
        text += "on the others. It is a column like any other, and its coefficient acts on those rows alone."
        yield prose(text, g=p.write(g), levels=", ".join(labels), k=k, indicator=indicator)
        for rest in dict.fromkeys(rests):
            if Level(g, 0) * rest not in own:
                text = "The indicators{scaled} add up to {rest}, which the model has already. So {first} is the "
                text += "reference level: it has no column, and the other levels' coefficients are differences from it."
                yield prose(
                    text, scaled=", times their factor," if rest != 1 else "", rest=p.write(rest), first=labels[0]
                )
            elif spanning(p.terms, p.terms.index(Level(g, 0) * rest)):
                text = "The indicators{scaled} add up to {rest}, which the model has already. So the data cannot see "
                text += "a change to every level's coefficient that the rest of the model takes back. A constraint "
                text += "will rule that out, in the place of a reference level."
                yield prose(text, scaled=", times their factor," if rest != 1 else "", rest=p.write(rest))
        text = "A sum that holds an indicator runs over one level's rows. For level {k}, the equation{plain} is:"
        yield prose(text, k=k, plain=" of a plain fit" if p.restricted else "")
        for rest in dict.fromkeys(rests):
            factor = p.write(p.weight * rest, p.i)
            yield equations(equal(Total(times(factor, indicator, p.write.subscripted(p.e, p.i))), ZERO))
    text = "An indicator is its own square, and no row has two levels of one category. So those levels share no sum."
    yield prose(text)
    yield from system.sparsity(p)
