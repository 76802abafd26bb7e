"""A fit's equation as mathematics, with each number to the second figure of its standard error."""

import math
from collections.abc import Mapping
from fractions import Fraction

import sympy as sp

from lsqsym.fitting import Result
from lsqsym.lesson import numbers
from lsqsym.lesson.maths import Math, Signed, added, equal
from lsqsym.lesson.notation import Notation, distinct_names, name_of
from lsqsym.model.markers import BSpline, Level, split
from lsqsym.render.written_model import as_written


def fitted_equation(fit: Result) -> Math:
    model, sizes = fit.model, {name: size_to_error(*fit.estimate(name)) for name in fit.names}
    if fit.searched and model.written:
        return as_written(model, _values(fit, sizes))
    write = _notation(fit).naming({sp.Symbol(name): sizes[name] for name in fit.searched})
    # A parameter's sign goes into the expression, so that x - c is never written x - -2.
    signs = {sp.Symbol(name): -sp.Symbol(name) for name in fit.searched if fit.coefficients[name] < 0}
    terms = [
        write.term(term.xreplace(signs) * (-1 if fit.coefficients[name] < 0 else 1), multiplier=sizes[name])
        for name, term in zip(model.coefficients, model.terms, strict=True)
    ]
    known = write.terms(model.offset.xreplace(signs))
    return equal(write(model.left), added([*terms, *known]))


def _values(fit: Result, sizes: Mapping[str, Math]) -> dict[str, Signed]:
    """Of the constants, and of all that was fitted."""
    write = _notation(fit)
    constants = {name: write.term(value) for name, value in fit.model.values}
    return constants | {name: (fit.coefficients[name] < 0, size) for name, size in sizes.items()}


def typeset_terms(fit: Result) -> dict[str, Math]:
    """What each coefficient multiplies. That of a level counts only in its own rows."""
    write = _notation(fit)
    terms = (write(split(run.term).rest if run.term.has(Level) else run.term) for run in fit.runs)
    return {name: term for run, term in zip(fit.runs, terms, strict=True) for name in run.names}


def _notation(fit: Result) -> Notation:
    model = fit.model
    names = distinct_names([*model.variables, *model.searched])
    members = {each: name_of(f"B{each.args[0]}") for each in sp.Tuple(*model.terms).atoms(BSpline)}
    return Notation(names, [*map(sp.Symbol, model.variables)], divisors=model.divisors, markers=members)


def size_to_error(value: float | None, error: float | None) -> Math:
    size = Fraction(abs(value or 0))
    if not error or not size:
        return numbers.decimal(size)
    figures = math.floor(math.log10(size)) - math.floor(math.log10(error)) + 2
    return numbers.Rounding(min(max(figures, 1), 15), significant=True).written(size)
