"""The Hessian's test, which shows that the solution is a minimum."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import sympy as sp

from lsqsym.algebra.hessian import hessian_of
from lsqsym.lesson import errors
from lsqsym.lesson.document import Block, equations, prose
from lsqsym.lesson.formula_writer import Names
from lsqsym.lesson.maths import (
    ZERO,
    Call,
    Math,
    Name,
    Number,
    derivative,
    equal,
    grid,
    joined,
    word,
)
from lsqsym.lesson.problem import S_R, Problem
from lsqsym.lesson.short_notation import ShortNotation, short_form_of

LARGEST = 3  # Of the unknowns. The determinant of more would not fit on a line.
TITLE = "Test the Hessian"


def steps(p: Problem) -> dict[str, Iterable[Block]]:
    """The one step, or none where the Hessian is too large."""
    is_tested = len(p.unknowns) == 1  # With its normal equation.
    form = short_form_of(p) if 0 < errors.free(p) <= LARGEST and not is_tested else None
    return {TITLE: _of_short_form(ShortNotation(p, form))} if form else {}


def _of_short_form(write: ShortNotation) -> Iterator[Block]:
    found = hessian_of(write.form)
    if write.form.substituted:
        yield prose("Put the constraints into {s}, so that it depends only on the coefficients that are free.", s=S_R)
    minors = [write(2**size * minor) for size, minor in enumerate(found.minors, 1)]

    def shown(names: Names) -> list[Block]:
        return [written_out(write.p, ([write(2 * entry, names) for entry in row] for row in found.matrix.tolist()))]

    yield from tested(write.p, found.unknowns, write.to_fit(found.matrix, shown), minors)
    if len(found.unknowns) > 1:
        yield prose(
            "None of them can be negative, by the Cauchy–Schwarz inequality, and they are all positive unless the "
            "terms are dependent on the data."
        )


def _letter(p: Problem) -> Name:
    return p.bold("HG")


def written_out(p: Problem, rows: Iterable[Iterable[Math]]) -> Block:
    return equations(equal(_letter(p), grid(rows)))


def tested(p: Problem, unknowns: Sequence[sp.Expr], matrix: Block, minors: Sequence[Math]) -> Iterator[Block]:
    names = joined(",", map(p.write, unknowns))
    if len(unknowns) == 1:
        yield prose("The second derivative of {s} by {a} is positive, so this is a minimum:", s=S_R, a=names)
        yield equations(joined(">", (equal(derivative(S_R, [names, names]), minors[0]), ZERO)))
        return
    yield prose("The Hessian holds the second derivatives of {s} by {names}:", s=S_R, names=names)
    yield matrix
    yield prose(
        "It is positive definite, and so this is a minimum, if each determinant in its top left corner is positive:"
    )
    corners = (Call(word("det"), replace(_letter(p), sub=(Number(str(k)),))) for k in range(1, len(minors) + 1))
    yield equations(*(joined(">", (equal(corner, minor), ZERO)) for corner, minor in zip(corners, minors, strict=True)))
