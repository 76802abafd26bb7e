"""The Gauss–Newton method: linear least squares on a curved model's tangent, again and again."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import sympy as sp

from lsqsym.algebra.slopes import slope
from lsqsym.errors import LsqError
from lsqsym.lesson import curved, errors, numbers, plots
from lsqsym.lesson.curved import Array, Curved, Values
from lsqsym.lesson.document import Block, Table, annotated, either, equations, prose
from lsqsym.lesson.maths import (
    DOWN,
    ONE,
    TWO,
    ZERO,
    Fenced,
    Math,
    Name,
    Number,
    Total,
    added,
    column,
    derivative,
    equal,
    grid,
    inverse,
    joined,
    less,
    times,
)
from lsqsym.lesson.matrices import numeric
from lsqsym.lesson.problem import S_R, Problem
from lsqsym.model.special import voigt, voigt_slope

_MOST_ITERATIONS, _SHOWN = 200, 10


class Iterate(NamedTuple):
    values: Values
    s_r: float
    halvings: int  # Of the step that led here.


def _letters(p: Problem) -> tuple[Name, Name, Name]:
    """Of the Jacobian, the residuals and the step."""
    return p.bold("JZ"), p.bold("rd"), p.bold("δh")


def _slopes(p: Problem) -> list[sp.Expr]:
    slopes = [slope(p.model.right, name) for name in curved.unknowns(p)]
    if p.model.right.has(sp.Piecewise, sp.Abs, sp.Min, sp.Max):
        return slopes
    # The only branch is then for a power whose base is zero, which a reader can do without.
    return [each.replace(sp.Piecewise, lambda first, *_: first[0]) for each in slopes]


def derivatives(p: Problem) -> Iterator[Block]:
    yield prose("At the minimum, {s} has zero slope along every unknown. By the chain rule:", s=S_R)
    lines = []
    for name, along in zip(curved.unknowns(p), _slopes(p), strict=True):
        negative, size = p.write.term(along, p.i)
        chained = Total(times(p.write(p.weight, p.i), size, Fenced(p.residual())))
        lines.append(equal(derivative(S_R, [p.write(name)]), added([(not negative, times(TWO, chained))]), ZERO))
    yield equations(*lines)
    if sp.Tuple(*_slopes(p)).has(voigt_slope):
        yield prose("A subscript on voigt is a derivative: x by its first argument, and γ by its last.")
    text = (
        "In a linear model, each unknown would now come out of its sum. Here {names} cannot: it stands inside a "
        "function of the data. So these equations are not linear, and elimination cannot solve them."
    )
    yield prose(text, names=p.write(sp.Symbol(p.model.searched[0])))


def jacobian(p: Problem) -> Iterator[Block]:
    (matrix, _, _), f, names = _letters(p), p.letter("fg"), curved.unknowns(p)
    yield prose("Call the model's right side {f}. Its slope along each unknown is:", f=f)
    pairs = zip(names, _slopes(p), strict=True)
    yield equations(*(equal(derivative(f, [p.write(name)]), p.write(along)) for name, along in pairs))
    yield prose(
        "The Jacobian {J} holds these slopes, with a row for each point and a column for each unknown.", J=matrix
    )
    rows = [[p.write(along, row) for along in _slopes(p)] for row in (ONE, TWO, p.n)]
    named = [[derivative(replace(f, sub=(row,)), [p.write(name)]) for name in names] for row in (ONE, TWO, p.n)]
    options = ([equations(equal(matrix, grid([*each[:2], [DOWN] * len(names), each[2]])))] for each in (rows, named))
    yield either(*options, [])


def step(p: Problem) -> Iterator[Block]:
    matrix, residuals, change = _letters(p)
    text = (
        "Start from a guess, and let {r} hold its residuals. A small change {d} in the unknowns moves the model by "
        "about {moved}. That is linear in {d}, so the best change has normal equations of the usual kind:"
    )
    yield prose(text, r=residuals, d=change, moved=times(matrix, change))
    if p.weight != 1:
        yield prose("The diagonal matrix {W} holds the weights.", W=p.W)
    left = less(residuals, times(matrix, change))
    yield annotated(
        (joined("≈", (S_R, p.weighing(left, left))), "after the change"),
        (equal(times(p.weighing(matrix, matrix), change), p.weighing(matrix, residuals)), "set the gradient to zero"),
    )
    yield prose(
        "Solve them, add {d} to the guess, and repeat until it stops changing. Halve a step that would raise {s}.",
        d=change,
        s=S_R,
    )


def _tangent(data: Curved, values: Values) -> tuple[Array, Array, Array]:
    """The Jacobian, the residuals and the step."""
    p = data.p
    matrix = np.nan_to_num(np.column_stack([data.at(each, values) for each in _slopes(p)]), posinf=0, neginf=0)
    residuals = data.at(p.left - p.model.right, values)
    weighted = matrix * data.scale[:, None]
    norms = np.hypot.reduce(weighted) + 1e-300
    return matrix, residuals, np.linalg.lstsq(weighted / norms, residuals * data.scale)[0] / norms


def _iterated(data: Curved, values: Values) -> list[Iterate]:
    """Until six figures stand still. Empty if they never do."""
    residual = data.p.left - data.p.model.right
    history = [Iterate(values, data.s_r(residual, values), 0)]
    while np.isfinite(history[-1].s_r) and len(history) < _MOST_ITERATIONS:
        (values, s_r, _), old = history[-1], np.array([*history[-1].values.values()])
        change = _tangent(data, values)[2]
        if (np.abs(change) <= 1e-7 * np.abs(old)).all():
            return history
        trials = (dict(zip(values, (old + change / 2**k).tolist(), strict=True)) for k in range(30))
        lower = (Iterate(each, data.s_r(residual, each), k) for k, each in enumerate(trials))
        if not (found := next((each for each in lower if each.s_r < s_r), None)):
            return history
        history.append(found)
    return []


def _refuse_zero_widths(data: Curved) -> None:
    widths = {name for call in data.p.model.right.atoms(voigt) for name in sp.Tuple(*call.args[1:]).free_symbols}
    for name, value in data.best.items():
        if name in widths and value == 0:
            raise LsqError(
                f"The best {name} is zero, the least that a width can be, where the Gauss–Newton method does not stop. "
                f"Give --const {name}=0."
            )


def _refuse_flat_unknowns(data: Curved) -> None:
    slopes = _tangent(data, data.best)[0]
    for name, on_rows in zip(curved.unknowns(data.p), slopes.T, strict=True):
        if not on_rows.any():
            raise LsqError(
                f"A small change in {name} moves no fitted value, as with the place of a jump, so the Gauss–Newton "
                f"method cannot find it. Give --const {name}={data.best[name]:g}."
            )


def iterations(data: Curved, starts: Mapping[str, float]) -> list[Iterate]:
    """An unknown with no start takes the minimum's value, with the fewest figures from which the method gets there."""
    _refuse_zero_widths(data)
    _refuse_flat_unknowns(data)
    lowest = data.s_r(data.p.left - data.p.model.right, data.best)
    for figures in range(1, 16):
        start = {
            name: starts.get(name.name, float(f"{data.best[name]:.{figures}g}")) for name in curved.unknowns(data.p)
        }
        if (history := _iterated(data, start)) and history[-1].s_r <= lowest * (1 + 1e-6) + 1e-20 * history[0].s_r:
            return history
    near = ", ".join(f"{name} = {value:.3g}" for name, value in data.best.items())
    raise LsqError(f"From these starts, the Gauss–Newton method does not reach the minimum. Start nearer to {near}.")


def first_step(data: Curved, history: list[Iterate], *, chosen: bool) -> Iterator[Block]:
    p, (name, residuals_name, change_name), start = data.p, _letters(data.p), history[0].values
    yield from data.remarks
    guess = joined(",", (equal(p.write(symbol), numbers.decimal(value, 15)) for symbol, value in start.items()))
    yield prose(f"Start from {'' if chosen else 'a rough guess, '}{{guess}}. There:", guess=guess)
    matrix, residuals, change = _tangent(data, start)
    weighted = matrix.T * data.scale**2
    for each, values in (
        (name, matrix),
        (residuals_name, residuals),
        (p.weighing(name, name), weighted @ matrix),
        (p.weighing(name, residuals_name), weighted @ residuals),
    ):
        yield numeric(each, [[*map(Fraction, row)] for row in values.reshape(len(values), -1).tolist()])
    yield prose("Solving the normal equations gives the first step:")
    yield equations(joined("≈", (change_name, column(map(numbers.decimal, change.tolist())))))


def table(data: Curved, history: list[Iterate], at: Mapping[str, Fraction]) -> Iterator[Block]:
    p, names, (values, s_r, _) = data.p, curved.unknowns(data.p), history[-1]
    rows: list[tuple[str | Math, ...]] = [
        (str(k), *map(numbers.decimal, [*each.values.values(), each.s_r])) for k, each in enumerate(history)
    ]
    if len(rows) > _SHOWN + 2:
        rows[_SHOWN - 2 : -2] = [(DOWN,) * len(rows[0])]
    yield prose("Each row is one step on from the row above, until the figures stand still:")
    yield Table(("step", *map(p.write, names), S_R), tuple(rows))
    if halved := [str(k) for k, each in enumerate(history) if each.halvings]:
        yield prose(
            f"The full change would have raised {{s}}, and was cut, at step {', '.join(halved[:_SHOWN])}.", s=S_R
        )
    if (dof := len(data.scale) - len(names)) > 0:
        yield prose("The standard error of the estimate is:")
        formula = errors.deviation(p, Number(str(len(names))))[1]
        yield equations(joined("≈", (formula, numbers.decimal((s_r / dof) ** 0.5))))
        weighted = _tangent(data, values)[0] * data.scale[:, None]
        norms = np.hypot.reduce(weighted)
        sizes = np.hypot.reduce(np.linalg.pinv(weighted / norms, 0), 1) / norms * (s_r / dof) ** 0.5
        matrix = _letters(p)[0]
        yield prose(
            "The diagonal of {A} at the last step carries it to each unknown:", A=inverse(p.weighing(matrix, matrix))
        )
        yield equations(
            *(
                joined("≈", (errors.error_of(p.write(name)), numbers.decimal(size)))
                for name, size in zip(names, sizes.tolist(), strict=True)
            )
        )
    yield from curved.fitted(data, values, at)
    yield plots.of_curved(
        data, values, "The data and the fitted model, with the start as a fainter line.", history[0].values
    )
