"""Observation equations: each is one row of the design matrix, so nothing is summed over a table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from math import comb
from typing import TypeVar

import sympy as sp

from lsqsym.algebra import Derivation
from lsqsym.algebra.blocks import is_rational, solution_of
from lsqsym.algebra.hessian import leading_minors
from lsqsym.lesson import errors, hessian, restrictions, solving
from lsqsym.lesson.document import Block, Equations, annotated, either, equations, prose
from lsqsym.lesson.maths import (
    DIAGONAL,
    DOTS,
    DOWN,
    ONE,
    TWO,
    ZERO,
    Fenced,
    Math,
    Number,
    Ratio,
    Root,
    Signed,
    added,
    derivative,
    equal,
    grid,
    inverse,
    joined,
    raised,
    times,
)
from lsqsym.lesson.notation import NO_ROW, Notation
from lsqsym.lesson.problem import S_R, Problem
from lsqsym.lesson.systems.problem import SystemProblem, counted_off
from lsqsym.lesson.systems.steps import SEPARATE
from lsqsym.lesson.worked import Worked
from lsqsym.model import Model
from lsqsym.wording import counted

_Item = TypeVar("_Item")
_MOST_LISTED = 12  # A longer list shows only its ends.
_AND_SO_ON = "The others follow in the same way, down to the last."
_WIDTHS = _MOST_LISTED, 6, 3  # A matrix shows as many of its columns as the page has room for.
_LARGEST_EXPANDED = 3
_MOST_PRODUCTS = 20  # In a determinant of symbols. More would fill pages.


class Observations(SystemProblem):
    """The design matrix is `Z`, the unknowns are `a` and the observations are `ys`, written as A, x and b."""

    has_rows = False

    def _take(self, derivation: Derivation) -> None:
        self.i = NO_ROW
        if not self.statistics:
            self.Z, self.a, self.ys = map(self.bold, ("AHDZ", "xcθ", "byl"))
        super()._take(derivation)

    def _labels(self, equations: Sequence[Model]) -> list[Math]:
        return counted_off(len(equations))

    def _notation(self, derivation: Derivation) -> Notation:
        weights = (weight for _, weight in derivation.parts)
        pairs = zip(weights, (self.labels[k] for k in self.places), strict=True)
        names = {weight: replace(self.stem("wpω"), sub=(label,)) for weight, label in pairs if weight.is_Symbol}
        return super()._notation(derivation).including(names)

    def _summand(self, entry: sp.Expr) -> sp.Expr:
        return entry

    @property
    def residual_count(self) -> Math:
        return Number(str(len(self.parts)))

    @property
    def system(self) -> sp.Matrix:
        assert self.derivation is not None
        return self.derivation.system

    def signed(self, entry: sp.Expr, factor: Math = ONE) -> Signed:
        """entry · factor, in that order."""
        if entry.is_Add:
            return False, times(self.value(entry), factor)
        return self.scaled(entry, factor)

    def value(self, entry: sp.Expr) -> Math:
        return _sum(self.summands(entry))

    def summands(self, entry: sp.Expr) -> list[Signed]:
        return [self.scaled(entry)] if entry.is_Rational and entry != 0 else self.write.terms(entry)

    def computed(self, part: Problem, sign: int = 1) -> list[Signed]:
        """What the unknowns give for one observation."""
        pairs = zip(part.terms, part.coefficients, strict=True)
        return [*(self.signed(sign * term, self.write(a)) for term, a in pairs), *self.summands(sign * part.offset)]

    def gap(self, part: Problem) -> Math:
        return _sum([*(self.summands(part.left)), *self.computed(part, -1)])

    def observed(self, part: Problem) -> Math:
        """Its entry of b, with the subtraction that gives it."""
        entry = replace(self.ys, style="letter", sub=(part.label,))
        difference = _sum([*self.summands(part.left), *self.summands(-part.offset)])
        is_number = part.response.is_Rational
        return equal(entry, difference, self.value(part.response)) if is_number else equal(entry, difference)

    def statements(self) -> Equations:
        def written(part: Problem) -> Math:
            positive_first = sorted(self.computed(part), key=lambda term: term[0])
            sides = _sum(positive_first), self.value(part.left)
            return equal(*sides) if part.left.is_number else equal(*reversed(sides))

        return equations(*_listed(self.parts, written))

    def squares(self) -> Math:
        return _sum([self.signed(part.weight, raised(part.e)) for part in self.parts])

    def s_r(self) -> Math:
        return _sum([self.signed(part.weight, raised(self.gap(part))) for part in self.parts])


def _places(count: int, most: int = _MOST_LISTED) -> list[int | None]:
    """Those to show. None stands for the ones that are left out."""
    return [*range(count)] if count <= most else [*range(most // 2), None, count - 1]


def _listed(items: Sequence[_Item], write: Callable[[_Item], Math], gap: Math = DOWN) -> list[Math]:
    return [gap if k is None else write(items[k]) for k in _places(len(items))]


def _sum(terms: Sequence[Signed]) -> Math:
    return added((False, DOTS) if k is None else terms[k] for k in _places(len(terms)))


def _grid(p: Observations, matrix: sp.Matrix, most: int = _MOST_LISTED) -> Math:
    def cell(j: int | None, k: int | None) -> Math:
        if j is None:
            return DIAGONAL if k is None else DOWN
        return DOTS if k is None else p.value(matrix[j, k])

    return grid([cell(j, k) for k in _places(matrix.cols, most)] for j in _places(matrix.rows))


def model(p: Observations, *, absolute: bool) -> Iterator[Block]:
    count, unknowns = len(p.parts), joined(",", _listed(p.coefficients, p.write, DOTS))
    yield prose(f"There are {count:,} observations of {counted(len(p.terms), 'unknown')}, {{names}}:", names=unknowns)
    yield p.statements()
    if p.model.readings:
        yield prose("In the text as typed, {readings}.", readings="; ".join(p.model.readings))
    text = "They need not all hold at once. " if count > errors.free(p) else ""
    yield prose(text + "A residual is what was observed, less what the unknowns give for it:")
    yield equations(*_listed(p.parts, lambda part: equal(part.e, p.gap(part))))
    text = "The misfit is the sum of their squares"
    if p.weight != 1:
        text += ", each weighted by one over the square of its error bar" if absolute else ", each times its weight"
    yield prose(text + (":" if p.restricted else ". The best estimates make it as small as it can be:"))
    yield equations(equal(S_R, p.squares()))


def design(p: Observations) -> Iterator[Block]:
    text = (
        "Together the equations are {plain}, where {x} lists the unknowns in order and {b} lists the observations. The "
        "design matrix {A} has a row for each observation and a column for each unknown:"
    )
    yield prose(text, plain=joined("≈", (times(p.Z, p.a), p.ys)), A=p.Z, x=p.a, b=p.ys)
    entries = {
        (j, p.coefficients.index(a)): term
        for j, part in enumerate(p.parts)
        for a, term in zip(part.coefficients, part.terms, strict=True)
    }
    matrix = sp.SparseMatrix(len(p.parts), len(p.terms), entries)
    observed = equal(p.ys, _grid(p, sp.Matrix([part.response for part in p.parts])))
    yield either(*([equations(joined(",", (equal(p.Z, _grid(p, matrix, most)), observed)))] for most in _WIDTHS))
    if moved := [part for part in p.parts if part.offset != 0]:
        yield prose("Where part of an equation holds no unknown, that part is subtracted from the observation:")
        yield equations(*_listed(moved, p.observed))
    if p.weight != 1:
        weights = joined(",", _listed([part.weight for part in p.parts], p.value, DOTS))
        yield prose("{W} is the diagonal matrix with the weights {weights}.", W=p.W, weights=weights)


def derivatives(p: Observations) -> Iterator[Block]:
    text = "At the solution, {s} has zero slope along every unknown" + (" and multiplier" if p.multipliers else "")
    text += (
        ". By the chain rule, each square that holds an unknown gives twice its residual, times that residual's slope."
    )
    yield prose(text, s=p.objective)
    for k in _places(len(p.unknowns)):
        if k is None:
            yield prose(_AND_SO_ON)
            continue
        yield prose("For {a}:", a=p.write(p.unknowns[k]))
        yield annotated(
            (equal(derivative(p.objective, [p.write(p.unknowns[k])]), _slope(p, k), ZERO), ""),
            (_normal_equation(p, k), "divide by 2, collect the terms"),
        )


def _slope(p: Observations, k: int) -> Math:
    if k >= len(p.terms):
        return times(TWO, restrictions.constraints(p)[k - len(p.terms)][1])
    chained = [
        p.signed(-2 * part.weight * term, Fenced(p.gap(part)))
        for part in p.parts
        for a, term in zip(part.coefficients, part.terms, strict=True)
        if a == p.coefficients[k]
    ]
    return _sum([*chained, *p.extra_terms([2 * each for each in p.extra[k][:-1]])])


def _normal_equation(p: Observations, k: int) -> Math:
    *row, known = p.system[k, :]
    pairs = zip(row, p.unknowns, strict=True)
    return equal(_sum([p.signed(entry, p.write(a)) for entry, a in pairs if entry != 0]), p.value(known))


def collected(p: Observations) -> Iterator[Block]:
    matrix, known = p.weighing(p.Z, p.Z), p.weighing(p.Z, p.ys)
    text = "Each factor of an unknown is the product of two columns of {A}, and each right side is that of a column "
    text += "and {b}" + (", with the weights. " if p.weight != 1 else ". ")
    if p.multipliers:
        text += "The constraints, {held}, add a row and a column each. So the normal equations are:"
    else:
        text += "So the normal equations are:"
    yield prose(text, A=p.Z, b=p.ys, held=equal(times(p.C, p.a), p.d))
    yield equations(restrictions.in_blocks(p, matrix, known))
    unknowns, right = (_grid(p, each) for each in (sp.Matrix(p.unknowns), p.system[:, -1]))
    yield either(
        [equations(equal(times(_grid(p, p.system[:, :-1]), unknowns), right))],
        [equations(*_listed(range(len(p.unknowns)), lambda k: _normal_equation(p, k)))],
    )
    if p.multipliers:
        text = "From their solution, {s} grows along every direction that the constraints allow. So it is the minimum."
    else:
        text = "The columns of {A} are independent, so the Hessian of {s}, which is {hessian}, is positive definite. "
        text += "So this is the one minimum."
    yield prose(text, A=p.Z, s=S_R, hessian=times(TWO, matrix))


def _has_short_formulas(p: Observations) -> bool:
    """With symbols in the matrix, its determinant has a product for each choice of as many equations as unknowns."""
    is_small = len(p.unknowns) <= _LARGEST_EXPANDED and comb(len(p.parts), errors.free(p)) <= _MOST_PRODUCTS
    return is_small or is_rational(p.system)


def formulas(p: Observations) -> Iterator[Block]:
    """Each estimate from observations that are symbols."""
    if not _has_short_formulas(p):
        yield prose("Written out, the solution would fill pages. With numbers, solve the system by elimination.")
        return
    yield prose("Solving the system gives each estimate as a formula of the observations:")
    estimates = [*zip(p.coefficients, solution_of(p.system), strict=False)]
    yield equations(*_listed(estimates, lambda pair: equal(p.write(pair[0]), _over_one_denominator(p, pair[1]))))


def _over_one_denominator(p: Observations, estimate: sp.Expr) -> Math:
    top, bottom = estimate.as_numer_denom()
    if not bottom.is_number:
        top, bottom = sp.cancel(estimate).as_numer_denom()
    return p.value(top) if bottom == 1 else Ratio(p.value(top), p.value(bottom))


def standard_errors(w: Worked | None, p: Observations, *, absolute: bool) -> Iterator[Block]:
    """In numbers if the observations were worked, and otherwise in symbols."""
    inverted = "the inverse of the whole system's matrix" if p.multipliers else "{inverse}"
    text = f"the root of its entry on the diagonal of {inverted}"
    if absolute:
        text = (
            f"The error bars are known, so the scatter need not be estimated. An estimate's standard error is {text}:"
        )
        yield prose(text, inverse=inverse(p.system_matrix))
        yield _in_numbers(w, p, errors.KNOWN_SCATTER) if w else _in_symbols(p, ONE)
        return
    if len(p.parts) <= errors.free(p):
        yield errors.no_freedom(p, p)
        return
    lead = "Each free unknown uses up one observation, and what is left measures the scatter. "
    yield prose(lead + f"An estimate's standard error is that scatter times {text}.", inverse=inverse(p.system_matrix))
    if len(p.fits) > 1:
        yield prose(SEPARATE + " So each has its own scatter.")
    for k in _places(len(p.fits)):
        yield from [prose(_AND_SO_ON)] if k is None else _of_one_fit(w, p, p.fits[k])


def _of_one_fit(w: Worked | None, p: Observations, fit: Observations) -> Iterator[Block]:
    if len(fit.parts) <= errors.free(fit):
        yield errors.no_freedom(p, fit)
    elif not w:
        name, formula = errors.deviation(fit, Number(str(errors.free(fit))))
        yield from (equations(formula), _in_symbols(fit, name))
    elif scatter := (yield from errors.estimated(w, fit)):
        yield _in_numbers(w, fit, scatter)


def _in_numbers(w: Worked, p: Problem, scatter: errors.Scatter) -> Block:
    places = [k for k in _places(len(p.terms)) if k is not None]
    columns = dict(zip(places, errors.inverse_columns(w, p, places), strict=True))
    style = w.style_beside_misfit(columns[k][k] for k in places)
    return equations(
        *_listed(range(len(p.terms)), lambda k: errors.carried(w, p.coefficients[k], scatter, columns[k][k], style))
    )


def _in_symbols(p: Observations, scatter: Math) -> Block:
    def error(k: int) -> Math:
        return equal(errors.error_of(p.write(p.coefficients[k])), times(scatter, Root(_diagonal(p, k))))

    return equations(*_listed(range(len(p.terms)), error))


def _diagonal(p: Observations, k: int) -> Math:
    """Of the inverse. Where its formula would be long, it is only named."""
    if not _has_short_formulas(p):
        return errors.diagonal_entry(p, Number(str(k + 1)))
    unit = sp.Matrix([int(j == k) for j in range(len(p.unknowns))])
    return _over_one_denominator(p, solution_of(p.system[:, :-1].row_join(unit))[k])


def solution(w: Worked) -> Iterator[Block]:
    p = w.p
    if not w.is_exact:
        text = "The values of {terms} are irrational, so the figures are shown rounded."
        yield prose(text, terms=joined(",", _listed(w.rows.rounded, p.write, DOTS)))
    if len(p.unknowns) > _MOST_LISTED:
        yield prose("With so many unknowns, leave the elimination to a computer. `lsqsym fit` lists them all.")
        pairs = [*zip(map(p.write, p.coefficients), w.solution, strict=True)]
        yield equations(*_listed(pairs, lambda pair: w.stated(*pair)))
        return
    yield from solving.by_elimination(w)


def hessian_steps(p: Observations) -> dict[str, Iterator[Block]]:
    """The step that tests it, where it is small."""
    if p.multipliers or len(p.terms) > hessian.LARGEST:
        return {}
    matrix = 2 * p.system[:, :-1]
    shown = hessian.written_out(p, (map(p.value, row) for row in matrix.tolist()))
    minors = [*map(p.value, leading_minors(matrix))]
    return {hessian.TITLE: hessian.tested(p, p.coefficients, shown, minors)}


def residuals(w: Worked, p: Observations) -> Iterator[Block]:
    yield prose("Put the estimates into each residual:")
    pairs = [*zip((part.e for part in p.parts), w.differences(), strict=True)]
    yield equations(*_listed(pairs, lambda pair: w.stated(*pair)))
    yield equations(w.stated(equal(S_R, p.squares()), sum(w.residuals, Fraction(0))))
