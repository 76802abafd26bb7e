"""The questions of an exercise: on a sheet, or one number at a time for a quiz."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

import sympy as sp

from lsqsym.lesson import numbers
from lsqsym.lesson.document import Block, Table, equations, prose
from lsqsym.lesson.maths import ONE, Math, Name, Ratio, equal, less, raised
from lsqsym.lesson.problem import S_R, S_T, Problem
from lsqsym.lesson.transformed import Linearisation

Columns = Mapping[str, Sequence[Fraction]]
R_SQUARED = raised(Name("r"))
_FIGURES = 4
# In units of the last figure. Rounding moves an answer by up to a half, and a near tie may fairly go either way.
_TOLERANCE = Fraction(6, 10)


class Answer(NamedTuple):
    """`name` is for programs, and `symbol` for readers."""

    name: str
    symbol: Math
    value: Fraction


class Question(NamedTuple):
    """It asks for one number. `category` is the path to those that ask the same of other data."""

    category: tuple[str, ...]
    name: str
    blocks: tuple[Block, ...]
    value: Fraction
    tolerance: Fraction


def questions(p: Problem, columns: Columns, tidy: bool) -> Iterator[Block]:
    yield from _problem(p, columns)
    if p.model.searched:
        yield prose("(a) Transform the model so that it is linear in its coefficients.")
        yield prose("(b) Tabulate the sums of the transformed data, and solve the normal equations.")
        yield prose("(c) Transform back to find the unknowns. Do these values minimise {s}?", s=S_R)
        yield prose("Use a calculator.")
        return
    yield prose("(a) Write down {s}, and derive the normal equations from it.", s=S_R)
    yield prose("(b) Tabulate the sums, and solve for the coefficients.")
    yield prose("(c) Find {s} and {r2}.", s=S_R, r2=R_SQUARED)
    yield prose(
        "The coefficients are whole numbers." if tidy else "This model has no tidy answers here: use a calculator."
    )


def one_number(
    p: Problem, way: Linearisation | None, columns: Columns, answer: Answer, *, is_whole: bool
) -> tuple[tuple[Block, ...], Fraction]:
    """A question and its tolerance. No person marks it, so it says whatever the answer depends on."""
    blocks = [*_problem(p, columns)]
    if way:
        linear = way.found.steps[-1]
        blocks.append(prose("Fit it in this form, which is linear once its coefficients are renamed:"))
        blocks.append(equations(equal(p.write(linear.left), p.write(linear.right))))
    blocks.append(_request(p, answer.symbol))
    if is_whole:
        return (*blocks, prose("It is a whole number.")), Fraction(0)
    blocks.append(prose(f"Give it to {_FIGURES} significant figures, and do not round along the way."))
    last_figure = Fraction(10) ** (numbers.to_figures(answer.value).adjusted() + 1 - _FIGURES)
    return tuple(blocks), _TOLERANCE * last_figure


def _problem(p: Problem, columns: Columns) -> Iterator[Block]:
    cells = [numbers.aligned(values, in_full=True) for values in columns.values()]
    rows = tuple((str(place), *row) for place, row in enumerate(zip(*cells, strict=True), 1))
    if p.weight == 1:
        yield prose("Fit this model to the data by least squares.")
    else:
        text = "Fit this model to the data by weighted least squares. Each squared residual has the weight {w}."
        yield prose(text, w=p.write(p.weight, p.i))
    yield equations(p.statement())
    yield Table((p.i, *(p.write(sp.Symbol(name), p.i) for name in columns)), rows)


def _request(p: Problem, symbol: Math) -> Block:
    weighted = "" if p.weight == 1 else "weighted "
    if symbol is S_R:
        return prose("Find {s}, the {weighted}sum of the squared residuals.", s=S_R, weighted=weighted)
    if symbol is R_SQUARED:
        return prose(
            "Find {r2}, where {s_r} is the {weighted}sum of the squared residuals, and {s_t} is that of the squared "
            "deviations of {y} from its {weighted}mean.",
            r2=equal(R_SQUARED, less(ONE, Ratio(S_R, S_T))),
            s_r=S_R,
            s_t=S_T,
            y=p.write(p.response),
            weighted=weighted,
        )
    return prose("Find {unknown}.", unknown=symbol)
