"""A fit's equation as mathematics, with each number to the second figure of its standard error."""

import math
from fractions import Fraction

import sympy as sp

from lsqsym.fitting import Result
from lsqsym.lesson import numbers
from lsqsym.lesson.maths import Math, added, equal
from lsqsym.lesson.notation import Notation, distinct_names


def fitted_equation(fit: Result) -> Math:
    model, sizes = fit.model, {name: size_to_error(*fit.estimate(name)) for name in fit.names}
    write = _notation(fit).naming({sp.Symbol(name): sizes[name] for name in fit.searched})
    # A parameter's sign goes into the expression, so that x - c is never written x - -2.
    signs = {sp.Symbol(name): -sp.Symbol(name) for name in fit.searched if fit.coefficients[name] < 0}
    terms = [
        write.term(term.xreplace(signs) * (-1 if fit.coefficients[name] < 0 else 1), multiplier=sizes[name])
        for name, term in zip(model.coefficients, model.terms, strict=True)
    ]
    known = write.terms(model.offset.xreplace(signs))
    return equal(write(model.left), added([*terms, *known]))


def typeset_terms(fit: Result) -> list[Math]:
    return [*map(_notation(fit), fit.model.terms)]


def _notation(fit: Result) -> Notation:
    model = fit.model
    names = distinct_names([*model.variables, *model.searched])
    return Notation(names, [*map(sp.Symbol, model.variables)], divisors=model.divisors)


def size_to_error(value: float | None, error: float | None) -> Math:
    size = Fraction(abs(value or 0))
    if not error or not size:
        return numbers.decimal(size)
    figures = math.floor(math.log10(size)) - math.floor(math.log10(error)) + 2
    return numbers.Rounding(min(max(figures, 1), 15), significant=True).written(size)
