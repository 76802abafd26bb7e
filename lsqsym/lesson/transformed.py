"""A curved model, fitted through the transformation that makes it linear."""

from collections.abc import Iterator, Mapping
from fractions import Fraction

import numpy as np
import sympy as sp

from lsqsym.algebra import numeric
from lsqsym.algebra.linearise import Transformation
from lsqsym.errors import LsqError
from lsqsym.lesson import curved, numbers
from lsqsym.lesson.curved import Curved, Values
from lsqsym.lesson.document import Block, Table, annotated, equations, prose
from lsqsym.lesson.maths import Name, added, equal, joined, word
from lsqsym.lesson.problem import S_R, Problem
from lsqsym.lesson.worked import Worked

_S_LIN = Name("S", (word("lin"),))


def transform(p: Problem, linear: Problem, found: Transformation) -> Iterator[Block]:
    first = equal(p.write(p.left), added([*p.fitted(), *(p.write.terms(p.offset) if p.offset != 0 else [])]))
    lines = [(equal(p.write(step.left), p.write(step.right)), step.note) for step in found.steps[1:]]
    yield prose("Leave out the residual, and do the same to both sides:" if lines else "Multiply the model out:")
    yield annotated((first, ""), *lines or [(equal(p.write(p.left), p.write(sp.expand(p.model.right))), "")])
    if found.meanings:
        yield prose("Give each combination of unknowns a name of its own:")
        yield equations(
            joined(",", (equal(linear.write(name), p.write(each)) for name, each in found.meanings.items()))
        )
    yield prose("That is linear in its coefficients, so fit it by least squares, with a residual of its own:")
    yield equations(linear.statement(), equal(S_R, linear.s_r()))


def values_of(found: Transformation, w: Worked) -> Values:
    """The curved model's unknowns."""
    known = dict(zip(w.p.coefficients, map(float, w.used), strict=True))
    back = {name: float(numeric(formula, [*known])(*known.values())) for name, formula in found.ways_back[0].items()}
    if not np.isfinite([*back.values()]).all():
        raise LsqError("The transformed fit gives no real values for the unknowns. Use --route gauss-newton.")
    return {name: value for name, value in known.items() if name not in found.meanings} | back


def back(p: Problem, linear: Problem, found: Transformation, values: Values | None) -> Iterator[Block]:
    writer = p.write.naming({name: linear.write(name) for name in found.meanings})
    lines = []
    for name in curved.unknowns(p):
        line = equal(p.write(name), writer(formula)) if (formula := found.ways_back[0].get(name)) else p.write(name)
        if values or formula:
            lines.append(joined("≈", (line, numbers.decimal(values[name]))) if values else line)
    yield prose(
        "Solve the new names for the unknowns:" if found.meanings else "The coefficients are the unknowns themselves."
    )
    if lines:
        yield equations(*lines)


def compared(
    p: Problem, linear: Problem, found: Transformation, data: Curved | None, values: Values | None
) -> Iterator[Block]:
    if len(found.steps) == 1:
        yield prose("Both sides are as they were, so this is the least-squares fit of the model itself.")
        return
    text = (
        "The transformed fit makes the residuals of {left} small, and not those of {y}. "
        "Call the sum that it minimised {lin}, to tell it from the model's own:"
    )
    yield prose(text, left=p.write(found.steps[-1].left), y=p.write(p.left), lin=_S_LIN)
    yield equations(equal(_S_LIN, linear.s_r()), equal(S_R, p.s_r()))
    yield prose(
        "The transformation stretches the scale unevenly, and so gives some points more weight than others. The "
        "minimum of {s} itself has no formula, and is found by iteration, as in the Gauss–Newton method.",
        s=S_R,
    )
    if data and values:
        yield side_by_side(p, found, data, values)
        yield prose("Each fit is the better one by its own sum.")


def side_by_side(p: Problem, found: Transformation, data: Curved, values: Values) -> Table:
    fits, last = (values, data.best), found.steps[-1]
    rows = [(p.write(name), *(curved.cell(each[name]) for each in fits)) for name in curved.unknowns(p)]
    for name, residual in (_S_LIN, last.left - last.right), (S_R, p.left - p.model.right):
        rows.append((name, *(curved.cell(data.s_r(residual, each)) for each in fits)))
    return Table(("", "transformed", "direct"), tuple(rows))


def used(data: Curved, values: Values, at: Mapping[str, Fraction]) -> Iterator[Block]:
    yield from curved.fitted(data, values, at)
    caption = "On the original axes: the transformed fit and, as a fainter line, the direct one."
    yield curved.plot(data, values, caption, data.best)
