"""On a fixed grid, each coefficient is a weighted sum of the measured values."""

from collections.abc import Iterator
from fractions import Fraction

import sympy as sp

from lsqsym.algebra import ExactRows
from lsqsym.algebra.grid import GridWeights
from lsqsym.lesson import numbers, system
from lsqsym.lesson.document import Block, equations, prose
from lsqsym.lesson.maths import ONE, Math, Number, Ratio, Signed, added, joined, times
from lsqsym.lesson.problem import Problem
from lsqsym.lesson.rows import table, total

_FIGURES = 12
_LONGEST_DENOMINATOR = 10**20


def sums(p: Problem, found: GridWeights) -> Iterator[Block]:
    text = "The {n} points are the same every time, so the sums on the left are known before anything is measured."
    yield prose(text, n=f"{found.grid.size:,}")
    rows = ExactRows(found.grid.columns)
    yield from system.with_totals(p, {each: total(rows, each) for each in {each for row in p.matrix for each in row}})


def weights(p: Problem, found: GridWeights) -> Iterator[Block]:
    text = "Each sum on the right is linear in the measured values, and so is the solution. "
    text += "Collect the terms in each {y}:"
    yield prose(text, y=p.write(p.left, p.i))
    columns = [(p.write(sp.Symbol(name), p.i), [*values], False) for name, values in found.grid.columns.items()]
    lines, divisors, all_exact = [], list[str | Math](), True
    for k, name in enumerate(map(p.write, p.coefficients)):
        whole, denominator = found.over_denominator(k)
        exact = not found.rounded and denominator < _LONGEST_DENOMINATOR
        shown = [*map(Fraction, whole if exact else found.weights[k])]
        divisor = Number(str(denominator)) if exact else ONE
        lines.append(joined("=" if exact else "≈", (name, _sum(p, shown, divisor, found.constants[k], exact))))
        columns.append((name, shown, False))
        divisors.append(divisor)
        all_exact &= exact
    yield equations(*lines)
    if not all_exact:
        yield prose(f"Weights that are not short fractions are rounded: to {_FIGURES} figures above.")
    also = ", plus any constant above:" if any(found.constants) else ":"
    yield prose("So each coefficient is one dot product of the measured values with its column of weights" + also)
    footer = ("Divide by", *[""] * len(found.grid.axes), *divisors) if set(divisors) != {ONE} else ()
    yield table(p.i, columns, lambda values: numbers.aligned(values, in_full=not found.rounded), footer)


def _sum(p: Problem, shown: list[Fraction], divisor: Math, constant: sp.Rational, exact: bool) -> Math:
    def size(value: Fraction) -> Math:
        return (numbers.fraction(abs(value)) if exact else None) or numbers.decimal(abs(value), _FIGURES)

    parts: list[Signed] = [
        (weight < 0, times(size(weight), p.write(p.left, Number(str(point)))))
        for point, weight in enumerate(shown, 1)
        if weight
    ]
    if divisor != ONE:
        parts = [(False, Ratio(added(parts), divisor))]
    return added(parts + ([(bool(constant < 0), size(Fraction(constant)))] if constant else []))
