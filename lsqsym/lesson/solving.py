"""The sums and the solution in numbers."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import product

import sympy as sp

from lsqsym.algebra.short_form import Mean
from lsqsym.lesson import closed_form, elimination, maths, numbers, system
from lsqsym.lesson.document import Block, equations, prose
from lsqsym.lesson.elimination import Shown
from lsqsym.lesson.maths import Math, added, column, equal, joined, times
from lsqsym.lesson.problem import Problem
from lsqsym.lesson.rows import table
from lsqsym.lesson.short_notation import ShortNotation, short_form_of
from lsqsym.lesson.worked import Worked

ORTHOGONAL = (
    "Every entry off the diagonal is zero: the terms are orthogonal here. So each equation holds one coefficient, and "
    "a division solves it:"
)


def sums(w: Worked) -> Iterator[Block]:
    p = w.p
    yield from w.remarks
    yield prose(
        "The system needs only totals. Give each summand a column, and add up its {n} rows.", n=str(w.rows.size)
    )
    summands = [
        *map(sp.Symbol, p.model.variables),
        *(each.as_coeff_Mul()[1] for row in (*p.matrix, p.rhs) for each in row),
    ]
    columns = [
        (p.write(each, p.i), w.rows[each], each in summands[len(p.model.variables) :])
        for each in dict.fromkeys(summands)
        if each != 1 and str(each) not in p.model.categories
    ]
    yield table(p.i, columns, lambda values: numbers.aligned(values, in_full=True))
    if not w.is_exact:
        text = "The values of {terms} are irrational, so the figures are no longer exact. They are shown rounded."
        yield prose(text, terms=joined(",", map(p.write, w.rows.rounded)))
    elif any(numbers.places_of(value) is None for _, values, _ in columns for value in values):
        yield prose("Long decimals are shown rounded. The calculation uses their exact values.")


def solution(w: Worked) -> Iterator[Block]:
    p = w.p
    yield from system.with_totals(p, w.totals, w.rounding)
    if w.rounding and any(w.rounding(value) != value for value in w.totals.values()):
        yield prose("A system is sensitive to its totals, so solve the unrounded one.")
    form = short_form_of(p)
    if w.fit.null_space:
        yield from _singular(w)
        yield from concluded(w, Shown.NOT_AT_ALL)
    elif form and closed_form.is_one_slope(form):
        shown = yield from _about_the_means(w, ShortNotation(p, form))
        yield from concluded(w, shown)
    else:
        yield from by_elimination(w)


def by_elimination(w: Worked) -> Iterator[Block]:
    shown = yield from solved_by_hand(w.p, w.totals, w.clean)
    yield from concluded(w, shown)


def solved_by_hand(
    p: Problem, totals: Mapping[sp.Expr, Fraction], clean: Callable[..., Fraction]
) -> Generator[Block, None, Shown]:
    rows = system.augmented(p, totals)
    if diagonal := elimination.is_diagonal(rows):
        yield prose(ORTHOGONAL)
    if diagonal or len(rows) <= elimination.MOST_UNKNOWNS:
        return (yield from elimination.in_steps([*map(p.write, p.unknowns)], rows, clean))
    yield prose(f"With more than {elimination.MOST_UNKNOWNS} unknowns, leave the elimination to a computer:")
    return Shown.NOT_AT_ALL


def rest_of_solution(p: Problem, values: Sequence[Fraction], shown: Shown, *, is_exact: bool) -> Iterator[Block]:
    """What the calculation has not said of it: all of it, its fractions, or nothing."""
    pairs = list(zip(map(p.write, p.unknowns), values, strict=True))
    exact = [equal(name, fraction) for name, value in pairs if (fraction := numbers.fraction(value))]
    if shown is Shown.NOT_AT_ALL:
        yield equations(*(numbers.stated(*pair, is_exact=is_exact) for pair in pairs))
    elif shown is Shown.ROUNDED and is_exact and len(exact) == len(pairs):
        yield prose("Worked in fractions, the same steps give {exact}.", exact=joined(",", exact))


def concluded(w: Worked, shown: Shown) -> Iterator[Block]:
    p = w.p
    yield from rest_of_solution(p, [*w.solution, *w.multipliers], shown, is_exact=w.is_exact)
    if w.rounding:
        yield prose("From here on we round as by hand, to {rounding}:", rounding=str(w.rounding))
        yield equations(joined(",", map(w.stated, map(p.write, p.coefficients), w.solution)))


def _about_the_means(w: Worked, write: ShortNotation) -> Generator[Block, None, Shown]:
    p, form = w.p, write.form
    along, across = form.system
    formulas = {form.slopes[0]: across / along, **form.solved_constants(0)}
    levels = form.constants[0].levels
    means = [form.symbol(Mean(each.quantity, each.weight, level)) for level in levels for each in form.deviations]
    values = {symbol: form.value(symbol, w.rows) for symbol in (*means, along, across)}
    values |= dict(zip(p.coefficients, w.solution, strict=True))
    if not values[form.slopes[0]]:
        values[across] = Fraction(0)  # Rounded rows may leave a speck.
    style = numbers.style_for(values.values(), w.totals.values())

    def stated(subject: Math, symbol: sp.Symbol) -> Math:
        return joined(style.sign(values[symbol]) if w.is_exact else "≈", (subject, style.written(values[symbol])))

    def listed(symbols: Iterable[sp.Symbol]) -> Math:
        return joined(",", (stated(write.symbol(each), each) for each in symbols))

    yield prose("The closed form needs the means, and the sums about them:")
    yield equations(listed(means), listed([along, across]))
    yield equations(*(stated(equal(p.write(a), write(formula)), a) for a, formula in formulas.items()))
    return Shown.EXACTLY if w.is_exact and style.is_exact(*w.solution) else Shown.ROUNDED


def _relation(p: Problem, multiples: Mapping[sp.Expr, sp.Rational]) -> Math | None:
    """Among the terms of one equation, if any of them takes part."""
    used = [(multiples[a], term) for a, term in zip(p.coefficients, p.terms, strict=True) if multiples[a]]
    if not used:
        return None
    varying = [(k, term) for k, term in used if not term.is_number] or used
    known = -sp.Add(*(k * term for k, term in used if (k, term) not in varying)) / varying[0][0]
    return equal(added(p.write.term(k / varying[0][0] * term) for k, term in varying), p.write(known))


def _singular(w: Worked) -> Iterator[Block]:
    p, null_space = w.p, w.fit.null_space
    if not w.is_exact:
        shown = ((numbers.to_figures(w.clean(Fraction(k), Fraction(1))) for k in vector) for vector in null_space)
        null_space = tuple(tuple(sp.Rational(str(k)) for k in vector) for vector in shown)

    def number(value: sp.Rational) -> Math:
        return (numbers.fraction(Fraction(value)) if w.is_exact else None) or numbers.decimal(Fraction(value))

    text = "{A} is singular: its rank is {rank}, not {size}. The terms depend on each other, because in every row:"
    if p.multipliers:
        text = "The system is singular. The constraints do not settle how the terms depend on each other in every row:"
    yield prose(text, A=p.normal_matrix, rank=str(len(p.terms) - len(null_space)), size=str(len(p.terms)))
    relations = (_relation(part, dict(zip(p.coefficients, v, strict=True))) for v, part in product(null_space, p.parts))
    yield from map(equations, dict.fromkeys(filter(None, relations)))
    free = [
        replace(p.stem("tτ"), sub=(maths.Number(str(k + 1)),) if len(null_space) > 1 else ())
        for k in range(len(null_space))
    ]
    parts = [
        column(map(number, w.solution)),
        *(times(t, column(map(number, v))) for t, v in zip(free, null_space, strict=True)),
    ]
    yield prose("So there is a whole family of solutions. Any value of {t} fits equally well:", t=joined(",", free))
    yield equations(equal(p.vector(map(p.write, p.coefficients)), joined("+", parts)))
    text = "All of them give the same fitted values, because the projection is still unique. We go on with {t}:"
    yield prose(text, t=equal(*free, maths.ZERO))
