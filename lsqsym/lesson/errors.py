"""The standard error of the estimate, and the standard errors of the coefficients."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction

import sympy as sp

from lsqsym.lesson import numbers, system
from lsqsym.lesson.document import Block, equations, prose
from lsqsym.lesson.maths import Call, Math, Name, Number, Ratio, Root, equal, inverse, joined, less, times, word
from lsqsym.lesson.matrices import numeric
from lsqsym.lesson.problem import Problem
from lsqsym.lesson.worked import Worked

_BIASED = "A ridge biases the coefficients, so the usual standard errors do not hold."


def root(value: Fraction) -> Fraction:
    return Fraction(str(sp.sqrt(sp.Float(sp.Rational(value), 30))))


def deviation(p: Problem, unknowns: Math) -> tuple[Name, Math]:
    """Its name, and its formula."""
    name = replace(p.stem("sσ"), sub=(word("e"),))
    return name, equal(name, Root(Ratio(p.misfit, less(p.n, unknowns))))


def error_of(name: Math) -> Math:
    return Call(word("se"), name)


def formulas(p: Problem) -> Iterator[Block]:
    if p.ridge != 0:
        yield prose(_BIASED)
        return
    count = p.write(p.coefficients[-1].indices[0] + 1 - p.family.first) if p.family else p.write(sp.S(_free(p)))
    name, formula = deviation(p, count)
    text = "Each free coefficient uses up one degree of freedom, so the standard error of the estimate is:"
    yield prose(text)
    yield equations(formula)
    matrix = "the inverse of the whole system's matrix, {A}," if p.multipliers else "{A}"
    yield prose(f"The diagonal of {matrix} carries that scatter to each coefficient:", A=inverse(_matrix(p)))
    entry = Name(p.stem("cγ").text, (p.j, p.j))
    yield equations(equal(error_of(Name(p.a.text, (p.j,))), times(name, Root(entry))))
    yield prose("Here {entry} is its diagonal entry {j}.", entry=entry, j=p.j)


def in_numbers(w: Worked) -> Iterator[Block]:
    p, dof = w.p, len(w.y) - _free(w.p)
    if p.ridge_value or w.fit.null_space or dof <= 0:
        text = "The data do not settle every coefficient" if w.fit.null_space else "No degree of freedom is left"
        yield prose(_BIASED if p.ridge_value else f"{text}, so there are no standard errors.")
        return
    name, formula = deviation(p, Number(str(_free(p))))
    s_r = sum(w.residuals, Fraction(0))
    filled = Root(Ratio(w.rounding.written(s_r) if w.rounding else numbers.decimal(s_r), Number(str(dof))))
    size = root(s_r / dof)
    yield equations(joined("≈", (formula, filled, _number(w, size))))
    matrix = sp.Matrix([row[:-1] for row in system.augmented(p, w.totals)]).to_DM().to_field().inv().to_Matrix()
    entries = [[*map(Fraction, row)] for row in matrix.tolist()]
    largest = max(abs(entry) for row in entries for entry in row)
    yield numeric(inverse(_matrix(p)), [[w.clean(entry, largest) for entry in row] for row in entries])
    lines = []
    for k, coefficient in enumerate(p.coefficients):
        product = times(name, Root(numbers.decimal(entries[k][k])))
        lines.append(
            joined("≈", (error_of(p.write(coefficient)), product, _number(w, size * root(abs(entries[k][k])))))
        )
    yield equations(*lines)


def unusual(p: Problem, *, under_loss: bool) -> Iterator[Block]:
    """In place of `formulas`."""
    if under_loss:
        text = "The weights were chosen by the residuals, so the usual formula does not hold. Huber's "
        yield prose(text + "formula allows for that, and gives the errors of this fit.")
    else:
        text = "The error bars are known, so the scatter need not be estimated from {s}. Each standard error is the "
        text += "root of a diagonal entry of {inverse}"
        yield prose(text + ".", s=p.misfit, inverse=inverse(_matrix(p)))


def given(p: Problem, found: Mapping[str, float | None]) -> Iterator[Block]:
    """In place of `in_numbers`."""
    known = [(a, size) for a in p.coefficients if (size := found[a.name]) is not None]
    lines = [joined("≈", (error_of(p.write(a)), numbers.decimal(size))) for a, size in known]
    yield equations(*lines) if lines else prose("No degree of freedom is left, so there are no standard errors.")


def _number(w: Worked, value: Fraction) -> Math:
    """An error that the places would erase keeps its figures."""
    return w.rounding.written(value) if w.rounding and w.rounding(value) else numbers.decimal(value)


def _free(p: Problem) -> int:
    return len(p.terms) - len(p.multipliers)


def _matrix(p: Problem) -> Math:
    return p.bold("KM") if p.multipliers else p.A
