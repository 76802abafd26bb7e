"""A curved model, fitted through the transformation that makes it linear."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import sympy as sp

from lsqsym.algebra import numeric
from lsqsym.algebra.transformations import Transformation
from lsqsym.errors import LsqError
from lsqsym.lesson import curved, numbers, plots
from lsqsym.lesson.curved import Curved, Values
from lsqsym.lesson.document import Block, Table, annotated, equations, prose
from lsqsym.lesson.maths import added, equal, joined
from lsqsym.lesson.problem import S_R, Problem
from lsqsym.lesson.worked import Worked


class Linearisation(NamedTuple):
    p: Problem
    line: Problem
    found: Transformation


class TransformedFit:
    """Of the ways back from the linear fit, it takes the one that suits the data best."""

    def __init__(self, way: Linearisation, data: Curved, w: Worked) -> None:
        self.way, self.data, self.w = way, data, w
        known = dict(zip(w.p.coefficients, map(float, w.used), strict=True))
        choices = [(formulas, unknowns_from(way.found, formulas, known)) for formulas in way.found.ways_back]
        sums = np.array([data.s_r(way.p.left - way.p.model.right, values) for _, values in choices])
        if not np.isfinite(sums).any():
            raise LsqError("The transformed fit gives no real values for the unknowns.")
        self.formulas, self.values = choices[int(np.nanargmin(sums))]


def unknowns_from(found: Transformation, formulas: Mapping[sp.Symbol, sp.Expr], known: Values) -> Values:
    solved = {name: float(numeric(formula, [*known])(*known.values())) for name, formula in formulas.items()}
    return {name: value for name, value in known.items() if name not in found.meanings} | solved


def transform(way: Linearisation) -> Iterator[Block]:
    p, line, found = way
    first = equal(p.write(p.left), added([*p.fitted(), *p.write.terms(p.offset)]))
    lines = [(equal(p.write(step.left), p.write(step.right)), step.note) for step in found.steps[1:]]
    yield prose("Leave out the residual, and rearrange the model:")
    yield annotated(
        (first, ""), *lines or [(equal(p.write(p.left), p.write(sp.expand(p.model.right))), "multiply out")]
    )
    if found.meanings:
        yield prose("Give each combination of unknowns a name of its own:")
        yield equations(joined(",", (equal(line.write(name), p.write(each)) for name, each in found.meanings.items())))
    yield prose("That is linear in its coefficients, so fit it by least squares, with a residual and a sum of its own:")
    yield equations(line.statement(), equal(line.misfit, line.s_r()))


def back(way: Linearisation, fit: TransformedFit | None) -> Iterator[Block]:
    p, line, found = way
    writer = p.write.naming({name: line.write(name) for name in found.meanings})
    formulas, lines = fit.formulas if fit else found.ways_back[0], []
    for name in curved.unknowns(p):
        stated = equal(p.write(name), writer(formulas[name])) if name in formulas else p.write(name)
        if fit or name in formulas:
            lines.append(joined("≈", (stated, numbers.decimal(fit.values[name]))) if fit else stated)
    yield prose(
        "Solve the new names for the unknowns:" if formulas else "The coefficients are the unknowns themselves."
    )
    if lines:
        yield equations(*lines)


def compared(way: Linearisation, fit: TransformedFit | None) -> Iterator[Block]:
    p, line, found = way
    if (last := found.steps[-1]).left == p.left and not last.right.has(*p.left.free_symbols):
        yield prose("The residuals are as they were, so this is the least-squares fit of the model itself.")
        return
    yield prose("The transformed fit and the model itself have different sums of squares:")
    yield equations(equal(line.misfit, line.s_r()), equal(S_R, p.s_r()))
    yield prose(
        "The transformation stretches the scale unevenly, and so gives some points more weight than others. The "
        "minimum of {s} itself has no formula, and is found by iteration, as in the Gauss–Newton method.",
        s=S_R,
    )
    if fit:
        yield from side_by_side(fit)


def side_by_side(fit: TransformedFit) -> Iterator[Block]:
    (p, line, found), data = fit.way, fit.data
    fits, last, sums = (fit.values, data.best), found.steps[-1], {}
    for name, left, right in (line.misfit, last.left, last.right), (S_R, p.left, p.model.right):
        rounding = 1e-22 * data.s_r(left, fit.values)
        sums[name] = [0.0 if (size := data.s_r(left - right, each)) <= rounding else size for each in fits]
    rows = {p.write(name): [each[name] for each in fits] for name in curved.unknowns(p)} | {**sums}
    yield Table(("", "transformed", "direct"), tuple((name, *map(curved.cell, row)) for name, row in rows.items()))
    if not any(sums[S_R]):
        yield prose("These points lie on the curve, so the two fits agree.")
    elif fit.w.rounding:
        yield prose("Before any rounding, each fit is the better one by its own sum.")
    else:
        yield prose("Each fit is the better one by its own sum.")


def used(fit: TransformedFit, at: Mapping[str, Fraction]) -> Iterator[Block]:
    yield from curved.fitted(fit.data, fit.values, at)
    caption = "On the original axes: the transformed fit and, as a fainter line, the direct one."
    yield plots.of_curved(fit.data, fit.values, caption, fit.data.best)
