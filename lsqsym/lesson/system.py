"""The normal equations as one system: in sums, in short names or in numbers."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from itertools import product

import sympy as sp

from lsqsym.lesson import numbers, restrictions
from lsqsym.lesson.document import Block, Either, Equations, either, equations, prose
from lsqsym.lesson.maths import (
    ONE,
    TWO,
    ZERO,
    Glyph,
    Math,
    Number,
    Signed,
    added,
    derivative,
    equal,
    grid,
    joined,
    times,
)
from lsqsym.lesson.problem import Problem

_LARGEST_PATTERN = 12
_FIGURES_OF_TOTALS = 8  # A solution loses some.
# Writes the sum of a summand, times a multiplier.
Entry = Callable[[sp.Expr, Math], Signed]


def cells(p: Problem, entry: Entry, ridge: sp.Expr | None = None) -> list[list[Math]]:
    """The system's matrix, with the right side as its last column. `ridge` stands in for λ."""
    places = [*range(len(p.unknowns)), -1]
    return [[added(_cell(p, entry, ridge, j, k, ONE)) for k in places] for j in places[:-1]]


def _cell(p: Problem, entry: Entry, ridge: sp.Expr | None, j: int, k: int, multiplier: Math) -> list[Signed]:
    summand = (*p.matrix[j], p.rhs[j])[k] if max(j, k) < len(p.terms) else 0
    plain = [entry(summand, multiplier)] if summand != 0 else []
    extra = p.extra[j][k] if ridge is None else p.extra[j][k].subs(p.ridge, ridge)
    return plain + ([p.scaled(extra, multiplier)] if extra != 0 else [])


def _equation(p: Problem, j: int, entry: Entry, sign: str, ridge: sp.Expr | None) -> Math:
    left = [part for k, name in enumerate(p.unknowns) for part in _cell(p, entry, ridge, j, k, p.write(name))]
    return joined(sign, (added(p.combined(left)), added(_cell(p, entry, ridge, j, -1, ONE))))


def as_equations(p: Problem, entry: Entry, sign: str = "=", ridge: sp.Expr | None = None) -> Equations:
    return equations(*(_equation(p, j, entry, sign, ridge) for j in range(len(p.unknowns))))


def _as_matrices(p: Problem, entry: Entry, sign: str = "=", ridge: sp.Expr | None = None) -> Equations:
    rows = cells(p, entry, ridge)
    left = times(p.square(row[:-1] for row in rows), p.vector(map(p.write, p.unknowns)))
    return equations(joined(sign, (left, p.vector(row[-1] for row in rows))))


def _in_numbers(p: Problem, totals: Mapping[sp.Expr, Fraction], write: Callable[[Fraction], Math], sign: str) -> Either:
    def entry(summand: sp.Expr, multiplier: Math) -> Signed:
        if summand not in totals:
            return p.total(summand, multiplier)
        return totals[summand] < 0, times(write(abs(totals[summand])), multiplier)

    listed = [as_equations(p, entry, sign, p.ridge_value)]
    return either(listed) if len(p.unknowns) == 1 else either([_as_matrices(p, entry, sign, p.ridge_value)], listed)


def with_totals(
    p: Problem, totals: Mapping[sp.Expr, Fraction], rounding: numbers.Rounding | None = None
) -> Iterator[Block]:
    """A sum that has no total stays a sum."""
    are_decimals = all(numbers.places_of(value) is not None for value in totals.values())
    are_fractions = all(numbers.fraction(value) for value in totals.values())
    exact = are_decimals or are_fractions

    def written(value: Fraction) -> Math:
        in_full = numbers.exact(value) if are_decimals else numbers.fraction(value) if are_fractions else None
        return in_full or numbers.decimal(value, _FIGURES_OF_TOTALS)

    equation = "equation" if len(p.unknowns) == 1 else "equations"
    what = "integrals" if p.is_continuous else "totals"
    yield prose(f"Put the {what} into the normal {equation}" + (":" if exact else ". They are shown rounded:"))
    yield _in_numbers(p, totals, written, "=" if exact else "≈")
    if rounding and any(rounding(value) != value for value in totals.values()):
        yield prose("To {rounding}, as a textbook would print it:", rounding=str(rounding))
        yield _in_numbers(p, totals, lambda value: numbers.decimal(rounding(value), 30), "≈")


def augmented(p: Problem, totals: Mapping[sp.Expr, Fraction]) -> list[list[Fraction]]:
    """The whole system in numbers, with its right side as the last column."""
    size = len(p.terms)
    rows = [
        [Fraction(each.subs(p.ridge, p.ridge_value or 0) if p.ridge != 0 else each) for each in row] for row in p.extra
    ]
    for j, k in product(range(size), [*range(size), -1]):
        rows[j][k] += totals[(*p.matrix[j], p.rhs[j])[k]]
    return rows


def short_names(p: Problem, more: Iterable[sp.Expr] = ()) -> dict[sp.Expr, Math]:
    """For each distinct sum of the normal equations, and for the summands of any `more`."""
    names: dict[sp.Expr, Math] = {sp.S.One: p.n}
    for letter, rows in ((p.stem("sφ"), p.matrix), (p.stem("tτ"), [p.rhs, [*more]])):
        summands = dict.fromkeys(each.as_coeff_Mul()[1] for row in rows for each in row)
        fresh = [summand for summand in summands if summand not in names]
        names |= {each: replace(letter, sub=(Number(str(place)),)) for place, each in enumerate(fresh, 1)}
    return names


def meanings_of(p: Problem, names: Mapping[sp.Expr, Math]) -> list[Block]:
    meanings = joined(",", (equal(name, p.total(each)[1]) for each, name in names.items() if each != 1))
    return [
        prose(f"Here each distinct {'integral' if p.is_continuous else 'sum'} has a short name:"),
        equations(meanings),
    ]


def collected(p: Problem, *, after_matrices: bool = False) -> Iterator[Block]:
    """With `after_matrices`, the reader has met the system in letters already."""
    if len(p.unknowns) == 1 and not p.restricted:
        second = equal(derivative(p.objective, [p.write(p.unknowns[0])] * 2), added([p.total(2 * p.matrix[0][0])]))
        yield prose("With one coefficient, that is the only normal equation. Its solution is a minimum, since:")
        yield equations(joined(">", (second, ZERO)))
        return
    names = short_names(p)

    def in_names(summand: sp.Expr, multiplier: Math) -> Signed:
        number, rest = summand.as_coeff_Mul()
        return p.write.term(number, None, times(names[rest], multiplier))

    what = (
        "The equations are linear in the unknowns"
        if p.restricted
        else "These are the normal equations. They are linear"
    )
    yield prose(f"{what}, so they form one system:")
    yield either(
        [_as_matrices(p, p.total)], [_as_matrices(p, in_names), *meanings_of(p, names)], [as_equations(p, p.total)]
    )
    if not after_matrices:
        yield from _in_letters(p)
    yield why_a_minimum(p)


def _in_letters(p: Problem) -> Iterator[Block]:
    if p.is_continuous:
        yield prose(
            "Call the matrix of the integrals {A}, and their right side {b}. For short:",
            A=p.normal_matrix,
            b=p.right_side,
        )
    else:
        yield _in_matrix_letters(p)
    yield equations(restrictions.in_blocks(p, p.normal_matrix, p.right_side))
    yield from restrictions.matrices(p)


def _in_matrix_letters(p: Problem) -> Block:
    rows = "each point" if len(p.parts) == 1 else "each equation at each point"
    text = f"Let {{Z}} have a row for {rows} and a column for each coefficient's term. Let {{y}} list {{values}}"
    text += ", and {a} the coefficients" + (". Let {W} hold the weights on its diagonal" if p.weight != 1 else "")
    values = "what was measured" if len(p.parts) > 1 or p.response.is_Symbol else p.write(p.response, p.i)
    return prose(text + ". Then the system is:", Z=p.Z, y=p.ys, values=values, a=p.a, W=p.W)


def why_a_minimum(p: Problem) -> Block:
    ridge, curvature = p.write(p.ridge), restrictions.penalised(p, p.normal_matrix)
    text = "The matrix of second derivatives of {s}"
    if p.multipliers:
        text += " by the coefficients"
    text += ", its Hessian, is {hessian}. That is positive "
    if p.ridge != 0:
        text += "definite for any {positive}, even where the terms depend on each other"
    elif p.multipliers:
        text += "definite for the changes that the constraints allow, if each such change moves some fitted value"
    else:
        text += "definite when no term of the model is a combination of the others on the data"
    text += ", so this is the one minimum" + (" that obeys the constraints." if p.multipliers else ".")
    return prose(text, s=p.objective, hessian=times(TWO, curvature), positive=joined(">", (ridge, ZERO)))


def sparsity(p: Problem) -> Iterator[Block]:
    if len(p.terms) <= _LARGEST_PATTERN and any(0 in row for row in p.matrix):
        marks = grid([ZERO if entry == 0 else Glyph("×") for entry in row] for row in p.matrix)
        yield either([prose("Only the marked entries of the system need adding up:"), equations(marks)], [])
