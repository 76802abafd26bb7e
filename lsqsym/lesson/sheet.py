"""The questions of an exercise."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

import sympy as sp

from lsqsym.lesson import numbers
from lsqsym.lesson.document import Block, Table, equations, prose
from lsqsym.lesson.maths import Name, raised
from lsqsym.lesson.problem import S_R, Problem


def questions(p: Problem, columns: Mapping[str, Sequence[Fraction]], tidy: bool) -> Iterator[Block]:
    cells = [numbers.aligned(values, in_full=True) for values in columns.values()]
    rows = tuple((str(place), *row) for place, row in enumerate(zip(*cells, strict=True), 1))
    yield prose("Fit this model to the data by least squares.")
    yield equations(p.statement())
    yield Table((p.i, *(p.write(sp.Symbol(name), p.i) for name in columns)), rows)
    if p.model.searched:
        yield prose("(a) Transform the model so that it is linear in its coefficients.")
        yield prose("(b) Tabulate the sums of the transformed data, and solve the normal equations.")
        yield prose("(c) Transform back to find the unknowns. Do these values minimise {s}?", s=S_R)
        yield prose("Use a calculator.")
        return
    yield prose("(a) Write down {s}, and derive the normal equations from it.", s=S_R)
    yield prose("(b) Tabulate the sums, and solve for the coefficients.")
    yield prose("(c) Find {s} and {r2}.", s=S_R, r2=raised(Name("r")))
    yield prose(
        "The coefficients are whole numbers." if tidy else "This model has no tidy answers here: use a calculator."
    )
