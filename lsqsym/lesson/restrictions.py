"""What a ridge penalty and constraints add to S_r, and to the equations."""

from collections.abc import Iterator

import sympy as sp

from lsqsym.lesson.document import Block, equations, prose
from lsqsym.lesson.maths import (
    ONE,
    TWO,
    ZERO,
    Fenced,
    Math,
    added,
    column,
    equal,
    grid,
    joined,
    less,
    raised,
    times,
    transposed,
)
from lsqsym.lesson.problem import S_R, Problem

NO_PROJECTION = (
    "The projection route does not hold under a penalty or a constraint, because the residual is then no longer "
    "orthogonal to every column."
)


def constraints(p: Problem) -> list[tuple[Math, Math]]:
    """Each constraint as an equation, and as its left side less its right."""
    sides = ((p.extra_terms(row[:-1]), row[-1]) for row in p.extra[len(p.terms) :])
    return [
        (equal(added(terms), _number(p, value)), added([*terms, *([p.scaled(-value)] if value else [])]))
        for terms, value in sides
    ]


def _number(p: Problem, value: sp.Rational) -> Math:
    return added([p.scaled(value)])


def whole(p: Problem) -> Math:
    """S_r, with what a penalty and constraints add."""
    squares = [raised(p.write(a)) for a, charged in zip(p.coefficients, p.model.penalised, strict=True) if charged]
    penalty = [times(p.write(p.ridge), joined("+", squares))] if squares else []
    pairs = zip(p.multipliers, constraints(p), strict=True)
    return joined("+", [S_R, *penalty, *(times(TWO, p.write(mu), gap) for mu, (_, gap) in pairs)])


def objective(p: Problem) -> Iterator[Block]:
    if p.ridge != 0:
        text = (
            "Ridge regression also charges {ridge} for the square of each coefficient{spared}. That shrinks them "
            "towards zero, and steadies them where the terms are nearly dependent. Here {value}."
        )
        ridge, spared = p.write(p.ridge), "" if all(p.model.penalised) else " but the constant"
        value = equal(ridge, _number(p, p.ridge_value)) if p.ridge_value is not None else joined("≥", (ridge, ZERO))
        yield prose(text, ridge=ridge, spared=spared, value=value)
    if p.multipliers:
        yield prose("The coefficients must obey:")
        yield equations(*(equation for equation, _ in constraints(p)))
        text = (
            "Lagrange's method moves each constraint to one side, and adds it to {s} with an unknown multiplier "
            "of its own: {mu}. The factor 2 only keeps the equations tidy."
        )
        yield prose(text, s=S_R, mu=joined(",", map(p.write, p.multipliers)))
    yield prose("So the function to differentiate is:")
    yield equations(equal(p.objective, whole(p)))


def matrices(p: Problem) -> Iterator[Block]:
    """Says what the letters of the block system stand for."""
    size = len(p.terms)
    if p.ridge != 0:
        diagonal = Fenced(joined(",", (ONE if charged else ZERO for charged in p.model.penalised)))
        yield prose("{P} is the diagonal matrix with the entries {diagonal}.", P=p.P, diagonal=diagonal)
    if rows := p.extra[size:]:
        yield prose(
            "The constraints are {held}, and {mu} lists the multipliers:", held=equal(times(p.C, p.a), p.d), mu=p.mu
        )
        cells = [[_number(p, each) for each in row] for row in rows]
        matrix, values = grid(row[:size] for row in cells), column(row[-1] for row in cells)
        yield equations(joined(",", (equal(p.C, matrix), equal(p.d, values))))


def in_vectors(p: Problem) -> tuple[list[Math], list[Math]]:
    """What the objective gains, and what half its gradient gains."""
    gains: list[tuple[Math, Math]] = []
    if p.ridge != 0:
        gains.append((times(p.write(p.ridge), transposed(p.a), p.P, p.a), times(p.write(p.ridge), p.P, p.a)))
    if p.multipliers:
        gains.append((times(TWO, transposed(p.mu), less(times(p.C, p.a), p.d)), times(transposed(p.C), p.mu)))
    return [whole for whole, _ in gains], [slope for _, slope in gains]


def penalised(p: Problem, matrix: Math) -> Math:
    return matrix if p.ridge == 0 else joined("+", (matrix, times(p.write(p.ridge), p.P)))


def in_blocks(p: Problem, matrix: Math, known: Math) -> Math:
    """The whole system, from the two sides of the plain normal equations."""
    matrix = penalised(p, matrix)
    if not p.multipliers:
        return equal(times(matrix, p.a), known)
    return equal(times(grid([[matrix, transposed(p.C)], [p.C, ZERO]]), column([p.a, p.mu])), column([known, p.d]))
