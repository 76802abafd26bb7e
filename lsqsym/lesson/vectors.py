"""The matrix route and the projection route, which reach the equations of the calculus route."""

from collections.abc import Iterator
from dataclasses import replace

from lsqsym.lesson import restrictions
from lsqsym.lesson.document import Block, annotated, either, equations, prose
from lsqsym.lesson.maths import (
    BLANK,
    DOWN,
    ONE,
    TWO,
    ZERO,
    Fenced,
    Math,
    Total,
    added,
    column,
    derivative,
    equal,
    grid,
    grouped,
    inverse,
    joined,
    less,
    times,
)
from lsqsym.lesson.problem import S_R, Problem


def rows(p: Problem) -> Iterator[Block]:
    def row_equation(row: Math) -> Math:
        return equal(p.write(p.response, row), added([*p.fitted(row), (False, replace(p.e, sub=(row,)))]))

    def cells(row: Math) -> list[Math]:
        return p.spaced(p.write(term, row) for term in p.terms)

    yield prose("Each of the {n} points gives one equation:", n=p.n)
    yield equations(row_equation(ONE), row_equation(TWO), DOWN, row_equation(p.n))
    stacked = equal(p.ys, added([(False, times(p.Z, p.a)), (False, p.errors)]))
    yield prose(
        "Stacked, they are {stacked}. {Z} has a row for each point and a column for each term:", stacked=stacked, Z=p.Z
    )
    design = grid([cells(ONE), cells(TWO), p.spaced([DOWN] * len(p.terms), BLANK), cells(p.n)])
    yield either(
        [equations(equal(p.Z, design))], [equations(equal(replace(p.Z, sub=(p.i,)), Fenced(joined(",", cells(p.i)))))]
    )
    observed = column([p.write(p.response, ONE), p.write(p.response, TWO), DOWN, p.write(p.response, p.n)])
    yield equations(joined(",", (equal(p.ys, observed), equal(p.a, p.vector(map(p.write, p.coefficients))))))


def _normal(p: Problem) -> Math:
    return restrictions.in_blocks(p, p.normal_matrix, p.right_side)


def gradient(p: Problem) -> Iterator[Block]:
    yield prose("A sum of squares is a vector times itself. Differentiate it by all the coefficients at once.")
    if p.weight != 1:
        yield prose("{W} is the diagonal matrix of the weights.", W=p.W)
    yield from restrictions.matrices(p)
    fitted, (gains, slopes) = times(p.Z, p.a), restrictions.in_vectors(p)
    residual, cross = less(p.ys, fitted), times(TWO, p.weighing(fitted, p.ys))
    expanded = [(False, p.weighing(p.ys, p.ys)), (True, cross), (False, p.weighing(fitted, fitted))]
    halves = [(True, p.weighing(p.Z, p.ys)), *((False, each) for each in (p.weighing(p.Z, fitted), *slopes))]
    slope = added((negative, times(TWO, half)) for negative, half in halves)
    last = "divide by 2, stack with the constraints" if p.multipliers else "divide by 2, rearrange"
    yield annotated(
        (equal(p.objective, joined("+", (p.weighing(residual, residual), *gains))), ""),
        (equal(p.objective, added([*expanded, *((False, each) for each in gains)])), "multiply out"),
        (equal(derivative(p.objective, [p.a]), slope, ZERO), "set the gradient to zero"),
        (_normal(p), last),
    )


def agreement(p: Problem) -> Iterator[Block]:
    text = "Each entry of {A} pairs two columns of {Z}, and each entry of {b} pairs one column with {y}:"
    yield prose(text, A=p.weighing(p.Z, p.Z), Z=p.Z, b=p.weighing(p.Z, p.ys), y=p.ys)
    columns = [*(replace(p.z, sub=(p.write(k),)) for k in p.indices), p.ys]
    factors, lines = [*p.terms, p.response], []
    for j, (row, known) in enumerate(zip(p.matrix, p.rhs, strict=True)):
        entries = []
        for k, entry in list(enumerate([*row, known]))[j:]:
            pair = Total(times(*(grouped(p.write(each, p.i)) for each in (p.weight, factors[j], factors[k]))))
            entries.append(equal(p.weighing(columns[j], columns[k]), *dict.fromkeys([pair, added([p.total(entry)])])))
        lines.append(joined(",", entries))
    yield equations(*lines)
    yield prose("The rest follow by symmetry. These are the sums that differentiating by each coefficient gives.")


def projection(p: Problem) -> Iterator[Block]:
    fitted, y_hat = times(p.Z, p.a), replace(p.ys, accent="hat")
    text = (
        "Put the observations in a vector {y}, and each term's values in a column of {Z}. As {a} varies, {fitted} "
        "ranges over the span of those columns, and {s} is its squared distance from {y}. At the nearest point, {hat}, "
        "the residual is orthogonal to every column."
    )
    yield prose(text, y=p.ys, Z=p.Z, a=p.a, fitted=fitted, s=S_R, hat=y_hat)
    if p.weight != 1:
        yield prose("Lengths and angles are measured with {W}, the diagonal matrix of the weights.", W=p.W)
    solved = times(inverse(p.weighing(p.Z, p.Z)), p.weighing(p.Z, p.ys))
    yield annotated(
        (equal(p.weighing(p.Z, less(p.ys, fitted)), ZERO), "orthogonal to every column"),
        (_normal(p), "the normal equations of the other routes"),
        (equal(p.a, solved), "if the columns are independent"),
        (equal(y_hat, times(p.Z, solved)), "the projection"),
    )
