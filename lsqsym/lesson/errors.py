"""The standard error of the estimate, and the standard errors of the coefficients."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import sympy as sp

from lsqsym.lesson import numbers, system
from lsqsym.lesson.document import Block, equations, prose
from lsqsym.lesson.estimator_notation import estimators_of
from lsqsym.lesson.maths import (
    ONE,
    ZERO,
    Call,
    Math,
    Name,
    Number,
    Ratio,
    Root,
    equal,
    inverse,
    joined,
    less,
    times,
    word,
)
from lsqsym.lesson.matrices import numeric
from lsqsym.lesson.problem import Problem
from lsqsym.lesson.worked import Worked

_BIASED = "A ridge biases the coefficients, so the usual standard errors do not hold."
_LARGEST_IN_FORMULAS = 2  # Of the slopes that are solved together. More would need a name for each entry.
_NO_FREEDOM = "No degree of freedom is left, so there are no standard errors."


def root(value: Fraction) -> Fraction:
    return Fraction(str(sp.sqrt(sp.Float(sp.Rational(value), 30))))


def deviation(p: Problem, unknowns: Math) -> tuple[Name, Math]:
    """Its name, and its formula."""
    letter = p.stem("s")
    name = replace(letter if letter.text == "s" else replace(p.sigma, accent="hat"), sub=(p.label,))
    return name, equal(name, Root(Ratio(p.misfit, less(p.residual_count, unknowns))))


def error_of(name: Math) -> Math:
    return Call(word("se"), name)


def free_count(p: Problem) -> Math:
    """Of the coefficients that no constraint fixes."""
    if p.family:
        return p.write(p.coefficients[-1].indices[0] + 1 - p.family.first)
    return Number(str(free(p))) if p.derivation else p.letter("pm")


def diagonal_entry(p: Problem, place: Math) -> Name:
    """Of the inverse of the system's matrix."""
    return Name(p.V.text, (place, place))


def inverse_in_words(p: Problem) -> str:
    """For a sentence that is given `inverse`."""
    return "the inverse of the whole system's matrix, {inverse}" if p.multipliers else "{inverse}"


def formulas(p: Problem, *, absolute: bool = False) -> Iterator[Block]:
    if p.ridge != 0:
        yield prose(_BIASED)
        return
    name: Math = KNOWN_SCATTER.name
    if absolute:
        yield prose("The error bars are known, so the scatter need not be estimated from {s}.", s=p.misfit)
    else:
        name, formula = deviation(p, free_count(p))
        yield prose("Each free coefficient uses up one degree of freedom, so the scatter of the residuals is:")
        yield equations(formula)
    write = estimators_of(p, _LARGEST_IN_FORMULAS)
    if write and len(p.unknowns) == 1:
        scatter = "one" if absolute else "that scatter"
        text = f"The coefficient's standard error is {scatter} over the root of its factor in the normal equation"
    else:
        size = "the root" if absolute else "that scatter times the root"
        text = f"A coefficient's standard error is {size} of its entry on the diagonal of {inverse_in_words(p)}"
    if write:
        yield from write.inverse()
        yield prose(text + ":", inverse=inverse(p.system_matrix))
        variances = (write.estimators.covariance(a, a) for a in p.coefficients)
        sizes = (times(name, Root(write(each))) if each else ZERO for each in variances)
        yield equations(*(equal(error_of(p.write(a)), size) for a, size in zip(p.coefficients, sizes, strict=True)))
        return
    yield prose(text + ". Call that matrix {V}. Then:", inverse=inverse(p.system_matrix), V=p.V)
    yield equations(equal(error_of(Name(p.a.text, (p.j,))), times(name, Root(diagonal_entry(p, p.j)))))


class Scatter(NamedTuple):
    """What multiplies the root of a diagonal entry to give a standard error."""

    name: Math
    size: Fraction


KNOWN_SCATTER = Scatter(ONE, Fraction(1))  # The weights of absolute error bars hold the scatter already.


def in_numbers(w: Worked, *, absolute: bool = False) -> Iterator[Block]:
    p = w.p
    if p.ridge_value or w.fit.null_space:
        unsettled = "The data do not settle every coefficient, so there are no standard errors."
        yield prose(_BIASED if p.ridge_value else unsettled)
        return
    shown = []
    for fit in p.fits:
        scatter = KNOWN_SCATTER if absolute else (yield from estimated(w, fit))
        if not scatter:
            continue
        entries = inverse_columns(w, fit, range(len(fit.unknowns)))
        largest = max(abs(entry) for row in entries for entry in row)
        entries = [[w.clean(entry, largest) for entry in row] for row in entries]
        style = w.style_beside_misfit(entry for row in entries for entry in row)
        if fit.system_matrix not in shown and len(entries) > 1:
            shown.append(fit.system_matrix)
            yield numeric(inverse(fit.system_matrix), entries, style=style)
        yield equations(*(carried(w, a, scatter, entries[k][k], style) for k, a in enumerate(fit.coefficients)))


def estimated(w: Worked, p: Problem) -> Generator[Block, None, Scatter | None]:
    """Works out the scatter of one fit's residuals, and returns it if there is any."""
    squares = w.share(w.residuals, p)
    if (dof := len(squares) - free(p)) <= 0:
        yield no_freedom(w.p, p)
        return None
    name, formula = deviation(p, Number(str(free(p))))
    s_r = sum(squares, Fraction(0))
    if w.style.in_fractions:
        variance = w.style.written(s_r / dof)
    else:
        variance = Ratio(w.rounding.written(s_r) if w.rounding else w.style.written(s_r), Number(str(dof)))
    size = root(s_r / dof)
    filled = joined(_sign(w, w.style, s_r), (formula, Root(variance)))
    yield equations(joined("≈", (filled, _number(w, size))))
    return Scatter(name, size)


def no_freedom(whole: Problem, fit: Problem) -> Block:
    if fit is whole:
        return prose(_NO_FREEDOM)
    text = "No degree of freedom is left for {names}, so there are no standard errors for that fit."
    return prose(text, names=joined(",", map(fit.write, fit.coefficients)))


def inverse_columns(w: Worked, p: Problem, places: Sequence[int]) -> list[list[Fraction]]:
    """Of the inverse of the system's matrix."""
    rows = system.augmented(p, w.totals)
    beside_units = sp.Matrix([[*row[:-1], *(int(j == k) for k in places)] for j, row in enumerate(rows)])
    solved = beside_units.to_DM().to_field().rref()[0][:, len(rows) :]
    return [[*map(Fraction, column)] for column in solved.transpose().to_Matrix().tolist()]


def carried(w: Worked, coefficient: sp.Expr, scatter: Scatter, diagonal: Fraction, style: numbers.Style) -> Math:
    product = times(scatter.name, Root(style.written(diagonal)))
    filled = joined(_sign(w, style, diagonal), (error_of(w.p.write(coefficient)), product))
    return joined("≈", (filled, _number(w, scatter.size * root(abs(diagonal)))))


def _sign(w: Worked, style: numbers.Style, value: Fraction) -> str:
    return style.sign(value) if w.is_exact and not w.rounding else "≈"


def under_loss() -> Iterator[Block]:
    """In place of `formulas`."""
    yield prose(
        "The weights were chosen by the residuals, so the usual formula does not hold. Huber's formula allows for "
        "that, and gives the errors of this fit."
    )


def given(p: Problem, found: Mapping[str, float | None]) -> Iterator[Block]:
    """In place of `in_numbers`."""
    known = [(a, size) for a in p.coefficients if (size := found[a.name]) is not None]
    lines = [joined("≈", (error_of(p.write(a)), numbers.decimal(size))) for a, size in known]
    yield equations(*lines) if lines else prose(_NO_FREEDOM)


def _number(w: Worked, value: Fraction) -> Math:
    """An error that the places would erase keeps its figures."""
    return w.rounding.written(value) if w.rounding and w.rounding(value) else numbers.decimal(value)


def free(p: Problem) -> int:
    return len(p.terms) - len(p.multipliers)
