"""What a lesson says of lags and means."""

from collections.abc import Iterator, Mapping
from fractions import Fraction

import sympy as sp

from lsqsym.lesson import numbers
from lsqsym.lesson.document import Block, equations, prose
from lsqsym.lesson.maths import ONE, ZERO, Math, Ratio, Total, added, equal, grouped, joined, less, times
from lsqsym.lesson.problem import Problem
from lsqsym.model.borrowed import Mean


def definitions(p: Problem) -> Iterator[Block]:
    for lag in p.model.lags:
        yield prose(
            "{lag} is the value of {column} {distance}.",
            lag=p.write(sp.Symbol(lag.name)),
            column=p.write.name(sp.Symbol(lag.column)),
            distance=lag.distance,
        )
    if p.model.lags:
        furthest = max(p.model.lags, key=lambda lag: lag.steps)
        yield prose(
            "A row with no such value gives no equation. So {n} counts only the other rows, which {i} numbers from 1, "
            "and the data begin with {first}.",
            n=p.n,
            i=p.i,
            first=p.write(sp.Symbol(furthest.name), ONE),
        )
    if p.model.open_means:
        yield prose("A mean comes from the data, and is not fitted. The deviations from it add up to zero:")
        yield equations(*(joined(",", _mean(p, mean)) for mean in p.model.open_means))
        if p.derivation and any(0 in row for row in p.matrix):
            yield prose("So such a sum drops out wherever it arises below.")


def _mean(p: Problem, mean: Mean) -> list[Math]:
    name = p.write(sp.Symbol(mean.name))
    weight = p.write(p.weight, p.i)
    value = p.write(mean.of, p.i)
    definition = equal(name, Ratio(Total(times(weight, grouped(value))), _total(p, p.weight)))
    return [definition, equal(Total(times(weight, grouped(less(value, name)))), ZERO)]


def _total(p: Problem, summand: sp.Expr) -> Math:
    return added([p.total(summand)])


def values(p: Problem, means: Mapping[str, sp.Rational], *, is_exact: bool) -> list[Block]:
    stated = (
        numbers.stated(p.write(sp.Symbol(name)), Fraction(each), is_exact=is_exact) for name, each in means.items()
    )
    return [prose("Work out each mean first, and put it into the terms:"), equations(*stated)]
