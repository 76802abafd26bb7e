"""The steps in which several equations differ from one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

import sympy as sp

from lsqsym.algebra import ExactRows
from lsqsym.lesson import calculus, curve, elimination, errors, matrices, numbers, solving, system
from lsqsym.lesson.document import Block, either, equations, prose
from lsqsym.lesson.maths import (
    Math,
    Number,
    Root,
    Total,
    added,
    column,
    equal,
    grid,
    inverse,
    joined,
    times,
)
from lsqsym.lesson.problem import S_R, Problem
from lsqsym.lesson.rows import table
from lsqsym.lesson.systems.problem import SystemProblem, residual_of, squared_residual
from lsqsym.lesson.worked import Worked
from lsqsym.model.systems import terms_in

SEPARATE = "The equations fall into groups with no unknown in common, and each group is a fit of its own."


def model(p: SystemProblem, *, absolute: bool) -> Iterator[Block]:
    yield from calculus.roles(p)
    yield p.statements()
    yield prose("Each equation leaves a residual of its own at each of the {n} points:", n=p.n)
    yield equations(*(equal(residual_of(part), part.residual()) for part in p.parts))
    text = "The misfit is the sum of all the squared residuals"
    if absolute:
        text += ", each weighted by one over the square of its error bar."
    elif p.weight != 1:
        text += ", each times its weight."
    else:
        text += ". With no weights, every equation counts alike." if len(p.fits) < len(p.parts) else "."
    yield prose(text + ("" if p.restricted else " The best coefficients make it as small as it can be:"))
    yield equations(equal(S_R, p.squares()))


def _lefts(parts: Sequence[Problem]) -> Math:
    return joined(",", (part.write(part.left) for part in parts))


def derivatives(p: SystemProblem) -> Iterator[Block]:
    first, *others = p.fits if p.shares_matrix else [p]
    yield from calculus.derivatives(first)
    for fit in others:
        text = "For {names}, the steps are the same, with {own} in place of {first}:"
        own, replaced = (p.write(each.parts[0].response) for each in (fit, first))
        yield prose(text, names=joined(",", map(p.write, fit.coefficients)), own=own, first=replaced)
        yield system.as_equations(fit, fit.total)


def collected(p: SystemProblem) -> Iterator[Block]:
    if not p.shares_matrix:
        yield from system.collected(p)
        return
    fits = p.fits
    text = (
        "These are the normal equations. The model's equations have the same terms, and no coefficient in common. So "
        "they are {count} fits that share one matrix, which is summed and factored once. That is {A}, where {Z} has a "
        "row for each point and a column for each term. Each fit has its own coefficients and its own right side:"
    )
    yield prose(text, count=str(len(fits)), Z=p.Z, A=p.normal_matrix)
    shared = grid(row[:-1] for row in system.cells(fits[0], p.total))
    unknowns = grid(zip(*(map(p.write, fit.coefficients) for fit in fits), strict=True))
    known = grid(zip(*([added([p.total(each)]) for each in fit.rhs] for fit in fits), strict=True))
    yield either(
        [equations(equal(times(shared, unknowns), known))],
        [equations(equal(p.normal_matrix, shared), equal(times(p.normal_matrix, unknowns), known))],
        [system.as_equations(p, p.total)],
    )
    yield system.why_a_minimum(p)


def stacked_rows(p: SystemProblem) -> Iterator[Block]:
    stacked = equal(p.ys, joined("+", (times(p.Z, p.a), p.errors)))
    text = (
        "Each point gives one row for each equation. Stack all {count} rows as {stacked}. {Z} has a column for each "
        "coefficient, with a zero where an equation lacks it. The rows of point {i} are:"
    )
    yield prose(text, count=p.residual_count, stacked=stacked, Z=p.Z, i=p.i)
    design = grid([p.write(z, p.i) for z in terms_in(each, p.model.coefficients)] for each in p.model.equations)
    observed = column(p.write(part.response, p.i) for part in p.parts)
    yield equations(equal(replace(p.Z, sub=(p.i,)), design))
    yield equations(
        joined(",", (equal(replace(p.ys, sub=(p.i,)), observed), equal(p.a, column(map(p.write, p.coefficients)))))
    )


def error_formulas(p: SystemProblem, *, absolute: bool) -> Iterator[Block]:
    if absolute:
        yield from errors.formulas(p, absolute=True)
    elif len(fits := p.fits) > 1:
        if not p.shares_matrix:
            yield prose(
                SEPARATE + " The matrix of each is its own block of the system: {names}.",
                names=joined(",", (fit.system_matrix for fit in fits)),
            )
        yield prose("Each fit keeps its own errors, since its residuals may have a scatter of their own:")
        deviations = [errors.deviation(fit, Number(str(errors.free(fit)))) for fit in fits]
        yield equations(*(formula for _, formula in deviations))
        entry = errors.diagonal_entry(p, Number("1"))
        example = equal(errors.error_of(p.write(fits[0].coefficients[0])), times(deviations[0][0], Root(entry)))
        text = (
            "A standard error is its fit's scatter times the root of a diagonal entry of the inverse matrix. If the "
            "first entry of {inverse} is {entry}, then {example}."
        )
        yield prose(text, inverse=inverse(fits[0].system_matrix), entry=entry, example=example)
    else:
        text = "The {n} points give {count} residuals, and one scatter is estimated from them all."
        yield prose(text, n=p.n, count=p.residual_count)
        yield from errors.formulas(p)


def solution(w: Worked, p: SystemProblem) -> Iterator[Block]:
    first, *others = p.fits
    if not p.shares_matrix or w.fit.null_space or len(first.terms) > elimination.MOST_UNKNOWNS:
        yield from solving.solution(w)
        return
    yield prose("Take the fit of {left} first.", left=_lefts(first.parts))
    yield from system.with_totals(first, w.totals)
    rows = system.augmented(first, w.totals)
    shown = [(yield from elimination.in_steps([*map(p.write, first.unknowns)], rows, w.clean))]
    for fit in others:
        text = "The fit of {left} has the same matrix, so the same row operations serve. Only its right side is new:"
        yield prose(text, left=_lefts(fit.parts))
        yield matrices.numeric(column(added([p.total(each)]) for each in fit.rhs), [[w.totals[x]] for x in fit.rhs])
        rows = system.augmented(fit, w.totals)
        shown.append((yield from elimination.in_steps([*map(p.write, fit.unknowns)], rows, w.clean, again=True)))
    yield from solving.concluded(w, min(shown))


def quality(w: Worked) -> Iterator[Block]:
    p = w.p
    residuals = w.differences()
    columns: list[tuple[Math, Sequence[Fraction], bool]] = []
    for part in p.parts:
        columns.append((residual_of(part), w.share(residuals, part), False))
        columns.append((squared_residual(part), w.share(w.residuals, part), True))
    yield prose("Put the coefficients into each residual." + w.remark_on_cells)
    yield table(p.i, columns, w.cells)
    shares = [(Total(heading), sum(values, Fraction(0))) for heading, values, is_summed in columns if is_summed]
    totals = [*shares, (S_R, sum(w.residuals, Fraction(0)))]
    yield equations(*(w.stated(name, value, w.style) for name, value in totals))


def fitted_model(w: Worked, at: Mapping[str, Fraction]) -> Iterator[Block]:
    p, figures = w.p, curve.figures_needed(w)
    sides = [(p.write(part.left), w.right_side(part)) for part in p.parts]
    yield prose("With the coefficients put in, the model is:")
    yield equations(*(curve.with_numbers(w, figures, *each) for each in sides))
    if not at:
        return
    places = (equal(p.write(sp.Symbol(x)), numbers.exact(at[x]) or numbers.decimal(at[x])) for x in p.model.inputs)
    yield prose("At {where}:", where=joined(",", places))
    point = ExactRows({name: [value] for name, value in at.items()})
    values = [(left, sum((k * point[term][0] for term, k in right.items()), Fraction(0))) for left, right in sides]
    yield equations(*(curve.at_point(w, point, *pair) for pair in values))
    if w.fit.null_space:
        yield prose(curve.OTHER_SOLUTIONS)
