"""Each coefficient as a formula in the sums."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import sympy as sp

from lsqsym.algebra import LARGEST_CLOSED_FORM, Derivation
from lsqsym.lesson import borrowed, system
from lsqsym.lesson.document import Block, Equations, annotated, either, equations, prose
from lsqsym.lesson.maths import (
    ONE,
    Call,
    Fenced,
    Grid,
    Math,
    Name,
    Ratio,
    Total,
    added,
    equal,
    joined,
    less,
    raised,
    times,
    word,
)
from lsqsym.lesson.problem import Problem

LARGEST_EXPANDED = 3


def solved(p: Problem) -> Iterator[Block]:
    if is_line(p) and p.matrix[0][1] == 0:
        yield from borrowed.centred_line(p, line_letters(p))
        return
    if p.restricted:
        yield prose(
            "By Cramer's rule, each coefficient is a ratio of two determinants. The denominator is the whole "
            "system's. The numerator is the same, with the coefficient's column replaced by the right side."
        )
    else:
        rule = Ratio(Call(word("det"), replace(p.A, sub=(p.j,))), Call(word("det"), p.A))
        text = "By Cramer's rule, coefficient {j} is {rule}, where the matrix on top is {A} "
        yield prose(text + "with column {j} replaced by {b}.", j=p.j, rule=rule, A=p.A, b=p.b)
    if p.derivation is None or len(p.unknowns) > LARGEST_CLOSED_FORM:
        yield prose("Written out, these determinants grow enormous. In practice, solve the system by elimination.")
        return
    named, meanings = system.named_sums(p)
    if len(p.terms) <= LARGEST_EXPANDED:
        in_sums, in_names = (_expanded(p, p.derivation, entry) for entry in (p.total, named))
        yield either([in_sums], [*meanings, in_names])
    else:
        too_wide = prose("Written out, these determinants are wider than the page. Solve the system by elimination.")
        yield either([*_determinants(p, named), *meanings], [too_wide])
    if is_line(p):
        yield from _line(p, p.terms.index(1))


def is_line(p: Problem) -> bool:
    return len(p.parts) == 1 and len(p.terms) == 2 and 1 in p.terms and not p.restricted


def line_letters(p: Problem) -> tuple[Name, Name, Name]:
    """Of the term that varies, and of the two sums about the means."""
    x = p.write(borrowed.uncentred(p, p.terms[1 - p.terms.index(1)]))
    z = x if isinstance(x, Name) and not x.sub and x.style == "letter" else p.letter("zφ")
    return z, Name(p.stem("SQ").text, (z, z)), Name(p.stem("SQ").text, (z, p.y))


def polynomial(p: Problem, factors: Mapping[sp.Symbol, Math], expanded: sp.Expr) -> Math:
    """With each symbol written as its factor, and the positive terms first."""
    terms = []
    for number, rest in (part.as_coeff_Mul() for part in sp.Add.make_args(expanded)):
        powers = [(factor, k) for each, factor in factors.items() if (k := rest.as_powers_dict().get(each))]
        held = ((Fenced(each) if isinstance(each, Total) and rest.is_Mul else each, k) for each, k in powers)
        terms.append(p.scaled(number, times(*(x if k == 1 else raised(x, p.write(sp.S(k))) for x, k in held))))
    return added(sorted(terms, key=lambda term: term[0]))


def _expanded(p: Problem, derivation: Derivation, entry: system.Entry) -> Equations:
    factors = {symbol: p.write(symbol) for symbol in p.ridge.free_symbols}
    factors |= {symbol: entry(summand, ONE)[1] for symbol, summand in derivation.sums.items()}
    written = partial(polynomial, p, factors)
    tops, bottom = derivation.cramer()
    named = len(tops) == LARGEST_EXPANDED
    below = p.letter("DΔ") if named else written(bottom)
    lines = [equal(below, written(bottom))] if named else []
    for name, top in zip(p.coefficients, tops, strict=True):
        fixed = sp.cancel(top / bottom) if p.multipliers else None
        is_fixed = fixed is not None and fixed.is_number
        lines.append(equal(p.write(name), added([p.scaled(fixed)]) if is_fixed else Ratio(written(top), below)))
    return equations(*lines)


def _determinants(p: Problem, entry: system.Entry) -> Iterator[Equations]:
    rows, size, d = system.cells(p, entry), len(p.unknowns), p.letter("DΔ")
    *replaced, whole = (
        Grid(tuple(tuple(row[-1 if k == j else k] for k in range(size)) for row in rows), "||")
        for j in (*range(len(p.terms)), None)
    )
    pairs = zip(map(p.write, p.coefficients), replaced, strict=True)
    yield equations(equal(d, whole))
    yield equations(*(equal(a, times(Ratio(ONE, d), top)) for a, top in pairs))


def _line(p: Problem, constant: int) -> Iterator[Block]:
    other, x = 1 - constant, p.write(p.terms[1 - constant])
    z, along, across = line_letters(p)
    x_bar, y_bar = replace(z, accent="bar"), replace(p.y, accent="bar")
    count, s_x, s_xx, s_y, s_xy = (
        added([p.total(each)])
        for each in (p.weight, p.matrix[0][1], p.matrix[other][other], p.rhs[constant], p.rhs[other])
    )
    intercept, slope = p.write(p.coefficients[constant]), p.write(p.coefficients[other])
    dx, dy = (less(p.write.subscripted(replace(each, accent=""), p.i), each) for each in (x_bar, y_bar))
    if z != x:
        yield prose("This model is a straight line in {z}.", z=equal(z, x))
    yield from p.shorthand()
    yield prose("For a straight line, the solution is shorter with the means, and with the sums about them:")
    yield equations(
        joined(",", (equal(x_bar, Ratio(s_x, count)), equal(y_bar, Ratio(s_y, count)))),
        equal(along, Total(times(p.write(p.weight, p.i), raised(dx))), less(s_xx, times(x_bar, s_x))),
        equal(across, Total(times(p.write(p.weight, p.i), dx, dy)), less(s_xy, times(y_bar, s_x))),
    )
    yield prose(
        "Divide the equation of {a} by {count}, and put the result into that of {b}:", a=intercept, b=slope, count=count
    )
    from_means = less(y_bar, times(slope, x_bar))
    yield annotated(
        (equal(intercept, from_means), "the line passes through the means"),
        (equal(joined("+", (times(from_means, s_x), times(slope, s_xx))), s_xy), "substitute"),
        (equal(times(slope, less(s_xx, times(x_bar, s_x))), less(s_xy, times(y_bar, s_x))), "collect the terms"),
        (equal(slope, Ratio(across, along)), "divide"),
    )
