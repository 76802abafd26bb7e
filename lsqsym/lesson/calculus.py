"""The calculus route: from S_r to the normal equations."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import sympy as sp

from lsqsym.algebra import general
from lsqsym.lesson import borrowed, restrictions
from lsqsym.lesson.document import Block, Equations, annotated, equations, prose
from lsqsym.lesson.maths import (
    TWO,
    ZERO,
    Fenced,
    Math,
    Name,
    Signed,
    Total,
    added,
    derivative,
    equal,
    joined,
    raised,
    times,
)
from lsqsym.lesson.problem import S_R, Problem


def roles(p: Problem) -> Iterator[Block]:
    if not p.derivation:
        return

    def written(names: Iterable[str]) -> list[Math]:
        return [p.write(sp.Symbol(name)) for name in names]

    model = p.model
    fixed = [equal(p.write(sp.Symbol(name)), p.write(value)) for name, value in model.values]
    named = {
        "Coefficients": written(model.coefficients),
        "Variables": written(model.variables),
        "Constants": written(model.unset_constants) + fixed,
        "Parameters": written(model.searched),
    }
    lists = {role: joined(",", names) for role, names in named.items() if names}
    yield prose(" ".join(f"{role}: {{{role}}}." for role in lists), **lists)
    if model.readings:
        yield prose("In the text as typed, {readings}.", readings="; ".join(model.readings))
    yield from borrowed.definitions(p)


def model(p: Problem, *, changed: bool = False) -> Iterator[Block]:
    yield from roles(p)
    if p.derivation and p.model.searched:
        yield prose("The model is not linear in a parameter, so these steps take each as known.")
    yield equations(p.statement())
    yield prose("The residual {e} is what the model leaves unexplained.", e=p.e)
    if p.offset != 0:
        yield prose("What has no coefficient moves to the left, so we fit {y}.", y=p.write(p.response))
    how = "squared residuals" if p.weight == 1 else "squared residuals, each times its weight,"
    text = f"the sum of the {how} over all {{n}} points"
    who = "Ordinary least squares would make" if changed else "The best coefficients make"
    text = f"The misfit is {text}:" if p.restricted else f"{who} {text} as small as it can be:"
    yield prose(text, n=p.n)
    yield equations(equal(S_R, p.s_r()))


class _Share(NamedTuple):
    """What one equation of the model puts into one normal equation."""

    part: Problem
    term: sp.Expr
    row: Sequence[sp.Expr]
    known: sp.Expr

    def chained(self) -> Signed:
        p = self.part
        summand = times(p.write(p.weight, p.i), p.write(self.term, p.i), Fenced(p.residual()))
        return True, times(TWO, Total(summand))

    def apart(self) -> list[Signed]:
        p = self.part
        negative, known = p.write.term(self.known, p.i)
        products = [p.write.term(entry, p.i, name) for entry, name in _multiplied(p, self.row)]
        return [(not negative, Total(known)), *p.combined([(sign, Total(size)) for sign, size in products])]


def _shares(p: Problem, name: sp.Expr) -> list[_Share]:
    return [
        _Share(part, term, row, known)
        for part in p.parts
        for a, term, row, known in zip(part.coefficients, part.terms, part.matrix, part.rhs, strict=True)
        if a == name
    ]


def _multiplied(p: Problem, row: Sequence[sp.Expr]) -> list[tuple[sp.Expr, Math]]:
    return [(entry, p.write(each)) for entry, each in zip(row, p.coefficients, strict=True) if entry != 0]


def _four_lines(
    p: Problem,
    name: sp.Expr,
    shares: Sequence[_Share],
    row: Sequence[sp.Expr],
    known: sp.Expr,
    extra: Sequence[sp.Expr],
) -> Equations:
    slope = added([*(share.chained() for share in shares), *p.extra_terms([2 * each for each in extra])])
    apart = added([*(each for share in shares for each in share.apart()), *p.extra_terms(extra)])
    outside = added([*p.combined([p.total(*pair) for pair in _multiplied(p, row)]), *p.extra_terms(extra)])
    return annotated(
        (equal(derivative(p.objective, [p.write(name)]), ZERO), ""),
        (equal(slope, ZERO), "chain rule"),
        (equal(apart, ZERO), f"divide by 2, split the {'integral' if p.is_continuous else 'sum'}"),
        (equal(outside, added([p.total(known)])), "take the coefficients out"),
    )


def derivatives(p: Problem) -> Iterator[Block]:
    where, along = ("solution", "coefficient and multiplier") if p.multipliers else ("minimum", "coefficient")
    text = f"At the {where}, {{s}} has zero slope along every {along}"
    text += ". " if p.is_continuous else ". Each sum runs over {i} from 1 to {n}. "
    if len(p.parts) > 1:
        text += "A derivative gets one sum from each residual that holds its coefficient."
    yield prose(text.rstrip(), s=p.objective, i=p.i, n=p.n)
    rows = list(zip(p.coefficients, p.terms, p.matrix, p.rhs, strict=True))
    if family := p.family:
        k, entries = general.K, [family.entry(general.K, each.indices[0]) for each in p.coefficients]
        rows = [*rows[: 1 - family.first], (general.A[k], family.term(k), entries, family.known(k))]
    is_count_explained = p.is_continuous
    for (name, term, row, known), extra in zip(rows, p.extra, strict=False):
        shares = [_Share(p, term, row, known)] if p.family else _shares(p, name)
        yield prose("For {a}" + (", with k from 1 to m:" if name.has(general.K) else ":"), a=p.write(name))
        yield _four_lines(p, name, shares, row, known, extra[:-1])
        if not is_count_explained and any(share.term == 1 and share.part.weight == 1 for share in shares):
            is_count_explained = True
            repeated = equal(Total(p.write(name)), times(p.n, p.write(name)))
            yield prose("Adding the same number {n} times gives {summed}.", n=p.n, summed=repeated)
    for mu, (constraint, gap) in zip(map(p.write, p.multipliers), restrictions.constraints(p), strict=True):
        yield prose("For {mu}:", mu=mu)
        yield annotated(
            (equal(derivative(p.objective, [mu]), times(TWO, gap), ZERO), ""),
            (constraint, "the constraint itself"),
        )


def general_form(p: Problem) -> Iterator[Block]:
    """Sets a family among all the models that are linear in their coefficients."""
    assert p.family is not None
    z = Name("z", (p.j,))
    if p.family.kind == "polynomial":
        x = Name(p.family.variable.name)
        yield prose(
            "A polynomial is multiple regression with {powers}.", powers=equal(replace(x, sub=(p.j,)), raised(x, p.j))
        )
    if p.family.first:
        yield prose("This model has no constant, so the first row and column of the usual system are absent.")
    else:
        yield prose("Without the constant, its row and column of the system would go, and the rest would stay.")
    form = equal(p.write(p.response), added([(False, Total(times(Name(p.a.text, (p.j,)), z))), (False, p.e)]))
    yield prose("Every model that is linear in its coefficients has the form {form}. Here:", form=form)
    pairs = [(replace(z, sub=(p.write(k),)), p.write(term)) for k, term in zip(p.indices, p.terms, strict=True)]
    yield equations(joined(",", p.spaced(equal(*dict.fromkeys(pair)) for pair in pairs)))
