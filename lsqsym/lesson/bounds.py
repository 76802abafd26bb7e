"""Bounds on the coefficients: the Karush–Kuhn–Tucker conditions, and their check on data."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import sympy as sp

from lsqsym.lesson import numbers, restrictions, system
from lsqsym.lesson.document import Block, equations, prose
from lsqsym.lesson.maths import TWO, ZERO, Math, added, equal, joined, times
from lsqsym.lesson.problem import S_R, Problem
from lsqsym.lesson.worked import Worked
from lsqsym.model import Model
from lsqsym.model.constraints import Constraint


def holding(model: Model, held: Sequence[Constraint]) -> Model:
    """With these bounds as equalities. Each is turned to "at most", which makes its multiplier positive."""
    return model.replace(
        constraints=(*model.constraints, *(tuple(-each for each in row) for row in held)),
        bounds=tuple(row for row in model.bounds if row not in held),
    )


def _written(p: Problem, bound: Constraint) -> Math:
    """With a positive first term, as it would be typed."""
    sign = sp.sign(next((each for each in bound[:-1] if each), 1))
    pairs = zip(bound, p.coefficients, strict=False)
    left = added(p.scaled(sign * each, p.write(a)) for each, a in pairs if each)
    return joined("≥" if sign > 0 else "≤", (left, added([p.scaled(sign * bound[-1])])))


def conditions(every: Problem, bounds: Sequence[Constraint], binding: int | None) -> Iterator[Block]:
    """`every` holds all the `bounds`. On data, the first `binding` of them bind."""
    p, written = every, [_written(every, row) for row in bounds]
    pairs = [(p.write(mu), gap) for mu, (_, gap) in zip(p.multipliers, restrictions.constraints(p), strict=True)]
    yield prose("The coefficients must keep to {bounds}.", bounds=joined(",", written))
    text = "Write each bound as an amount that is at most zero, and add it to {s} with a multiplier of its own:"
    yield prose(text, s=S_R)
    yield equations(equal(p.objective, restrictions.whole(p)))
    text = "The minimum is where the Karush–Kuhn–Tucker conditions hold. First, {L} has zero slope along every "
    yield prose(text + "coefficient, which adds the multipliers to the normal equations:", L=p.objective)
    yield equations(*system.as_equations(p, p.total).lines[: len(p.terms)])
    yield prose("Second, each bound holds, its multiplier is not negative, and at least one of the two is zero:")
    yield equations(
        *(
            joined(",", (joined("≤", (gap, ZERO)), joined("≥", (mu, ZERO)), equal(times(mu, gap), ZERO)))
            for mu, gap in pairs[-len(bounds) :]
        )
    )
    text = "So a bound either binds, and is an equality, or has the multiplier zero and drops out. "
    if binding is None:
        text += "Start with none binding, as below. If the answer breaks a bound, hold that as an equality and solve "
        yield prose(text + "again. If a multiplier then comes out negative, let its bound go.")
    elif binding:
        text += "On this data, what binds is {held}. The last check will confirm it."
        yield prose(text, held=joined(",", written[:binding]))
    else:
        yield prose(text + "On this data none binds, as the last check will confirm.")


def check(w: Worked, binding: int) -> Iterator[Block]:
    p = w.p
    if binding:
        text = "No multiplier of a bound is negative. Moving inside a bound would raise the minimum, at {rate} times "
        yield prose(text + "its multiplier for each unit:", rate=TWO)
        pairs = [*zip(p.multipliers, w.multipliers, strict=True)][-binding:]
        yield equations(*(joined("≥", (w.stated(p.write(mu), value), ZERO)) for mu, value in pairs))
    if p.model.bounds:
        yield prose("The solution keeps to the bounds that were left out:")
    for bound in p.model.bounds:
        room = sum((Fraction(k) * a for k, a in zip(bound, [*w.solution, Fraction(-1)], strict=True)), Fraction(0))
        yield prose("{bound} holds, with {room} to spare.", bound=_written(p, bound), room=numbers.shown(room)[0])
    yield prose("So every condition is met, and this is the minimum within the bounds.")
