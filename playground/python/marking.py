"""An exercise's fields, part by part, and the marking of what a student writes in them."""

from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from lsqsym import LsqError, Model
from lsqsym.api.exercise_sets import Draw, ExerciseSet
from lsqsym.api.lesson_rows import given_number
from lsqsym.lesson import maths
from lsqsym.lesson.sheet import R_SQUARED, Answer
from lsqsym.tables.numerals import plain_number

_THREE_FIGURES = Fraction(1, 200)
_OF_R_SQUARED = Fraction(1, 1000)  # It is often near 1, where a share of it would pass any answer.


class Field(NamedTuple):
    answer: Answer
    tolerance: Fraction

    def verdict(self, written: str) -> str:
        try:
            values = [given_number(each, "An answer") for each in _readings(written)]
        except LsqError:
            return "not a number" if written.strip() else "unanswered"
        return "right" if min(abs(each - self.answer.value) for each in values) <= self.tolerance else "not right"


def _readings(written: str) -> list[str]:
    """1,867 may be either of two numbers. In a formula, a comma is a decimal mark."""
    numbers = [plain_number(written.strip(), mark) for mark in ",."] if "," in written else []
    return [*filter(None, numbers)] or [written.replace(",", ".")]


class Part(NamedTuple):
    """As lettered on the sheet. What is not a number is written out, for the student to compare with the key."""

    letter: str
    fields: list[Field]
    written: str = ""


@lru_cache(maxsize=1)  # The sheet on the screen is marked again and again.
def parts_of(model: Model, seed: int) -> list[Part]:
    setter = ExerciseSet(model, None)
    (draw,) = setter.different(seed, 1)
    estimates = setter.estimates(draw)

    def fields(answers: list[Answer]) -> list[Field]:
        return [Field(each, _tolerance(each, is_exact=draw.tidy)) for each in answers]

    if draw.back:
        line = draw.worked.p
        pairs = zip(line.coefficients, draw.worked.solution, strict=True)
        of_line = [Answer(f"line {name}", line.write(name), value) for name, value in pairs]
        return [
            Part("a", [], "The transformed model"),
            Part("b", fields([*_sums(draw), *of_line])),
            Part("c", fields(estimates), "Do they minimise the sum of squares?"),
        ]
    measures = setter.results(draw)[len(estimates) :]
    return [
        Part("a", [], "The sum of squares, and the normal equations"),
        Part("b", fields([*_sums(draw), *estimates])),
        Part("c", fields(measures)),
    ]


def _sums(draw: Draw) -> list[Answer]:
    """Those of the normal equations. The count of rows needs no asking."""
    p = draw.worked.p
    assert p.derivation is not None
    entries = {entry.as_coeff_Mul()[1] for row in (*p.matrix, p.rhs) for entry in row}
    return [
        Answer(f"sum {name}", maths.added([p.total(summand)]), draw.worked.total(summand))
        for name, summand in p.derivation.summands.items()
        if summand in entries and summand != 1
    ]


def _tolerance(answer: Answer, *, is_exact: bool) -> Fraction:
    """A whole number must be exact, unless the sheet calls for a calculator."""
    if answer.symbol is R_SQUARED:
        return _OF_R_SQUARED
    if is_exact and answer.value.denominator == 1:
        return Fraction(0)
    return _THREE_FIGURES * abs(answer.value)
