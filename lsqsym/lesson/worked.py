"""A model worked on data: the sums, the solution, the residuals and the projection in numbers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from math import atan2, degrees

import sympy as sp

from lsqsym.algebra import solve_exactly
from lsqsym.errors import LsqError
from lsqsym.lesson import closed_form, elimination, maths, numbers, system
from lsqsym.lesson.document import Block, Plot, Series, equations, inline, prose
from lsqsym.lesson.maths import Math, Name, Ratio, added, column, equal, joined, less, norm, raised, times
from lsqsym.lesson.problem import S_T, Problem
from lsqsym.lesson.rows import clean, table, total


class Worked:
    """With a `rounding`, the coefficients, the mean and each cell are rounded before they are used, as in a textbook.

    `remarks` say how the rows were read. A `solution` that was found from other rows takes the place of their own.
    """

    def __init__(
        self,
        p: Problem,
        columns: Mapping[str, Sequence[Fraction]],
        weights: Sequence[Fraction] | None,
        rounding: numbers.Rounding | None,
        remarks: Sequence[Block] = (),
        solution: Sequence[Fraction] | None = None,
    ) -> None:
        assert p.derivation is not None
        self.p, self.rounding, self.remarks = p, rounding, remarks
        self.fit = solve_exactly(p.derivation, columns, weights, Fraction(p.ridge_value or 0))
        self.rows, self.is_exact = self.fit.rows, not (self.fit.rows.rounded or solution)
        self.y, self.weights = self.rows[p.response], self.rows[p.weight]
        scale = max(map(abs, self.y))
        parts = zip(solution or map(Fraction, self.fit.solution), p.terms, strict=True)
        self.solution = [self.clean(a, scale / (max(map(abs, self.rows[term])) or 1)) for a, term in parts]
        self.used, self.mean = [*map(self.rounded, self.solution)], self.rounded(Fraction(self.fit.mean))
        self.fitted = self.predicted(self.used)
        self.deviations = self.squares([self.mean] * len(self.y))
        self.residuals = self.squares(self.fitted)
        self.totals = {each: self.total(each) for each in {each for row in (*p.matrix, p.rhs) for each in row}}
        largest = max(map(abs, self.totals.values()))
        self.multipliers = [self.clean(Fraction(mu), largest) for mu in self.fit.multipliers]
        if rounding:
            self._refuse_erasure(rounding)

    def _refuse_erasure(self, rounding: numbers.Rounding) -> None:
        moved = max(abs(a - b) for a, b in zip(self.fitted, self.predicted(self.solution), strict=True))
        if (spread := max(self.y) - min(self.y)) and (not any(self.deviations) or moved > spread / 2):
            mend = "Give more figures" if rounding.significant else "Give more places, or use --figures"
            raise LsqError(f"Rounding to {rounding} would erase the scatter in this data, or the fit to it. {mend}.")

    def clean(self, value: Fraction, scale: Fraction) -> Fraction:
        return clean(self.rows, value, scale)

    def rounded(self, value: Fraction) -> Fraction:
        return self.rounding(value) if self.rounding else value

    def predicted(self, coefficients: Sequence[Fraction]) -> list[Fraction]:
        design = zip(*(self.rows[term] for term in self.p.terms), strict=True)
        return [sum((a * z for a, z in zip(coefficients, row, strict=True)), Fraction(0)) for row in design]

    def squares(self, about: Sequence[Fraction]) -> list[Fraction]:
        rows = zip(self.weights, self.y, about, strict=True)
        return [self.rounded(w * self.clean(y - at, abs(y)) ** 2) for w, y, at in rows]

    def total(self, summand: sp.Expr) -> Fraction:
        return total(self.rows, summand)

    def stated(self, subject: Math, value: Fraction) -> Math:
        if not self.rounding:
            return numbers.stated(subject, value, is_exact=self.is_exact)
        return joined("≈", (subject, self.rounding.written(value)))


def sums(w: Worked) -> Iterator[Block]:
    p = w.p
    yield from w.remarks
    yield prose("The system needs only totals. Give each summand a column, and add up its {n} rows.", n=str(len(w.y)))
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
    if w.fit.null_space:
        yield from _singular(w)
    else:
        yield from solved_by_hand(p, w.totals, w.clean)
    pairs = list(zip(map(p.write, p.coefficients), w.solution, strict=True))
    multipliers = zip(map(p.write, p.multipliers), w.multipliers, strict=True)
    yield equations(*(numbers.stated(*pair, is_exact=w.is_exact) for pair in (*pairs, *multipliers)))
    if closed_form.is_line(p) and not w.fit.null_space:
        yield from _about_the_means(w)
    if w.rounding:
        yield prose("From here on we round as by hand, to {rounding}:", rounding=str(w.rounding))
        yield equations(joined(",", (w.stated(*pair) for pair in pairs)))


def _about_the_means(w: Worked) -> Iterator[Block]:
    p, other = w.p, 1 - w.p.terms.index(1)
    count, s_x, s_y = (w.totals[each] for each in (p.weight, p.matrix[0][1], p.rhs[1 - other]))
    sums = w.totals[p.matrix[other][other]] - s_x**2 / count, w.totals[p.rhs[other]] - s_x * s_y / count
    _, along, across = closed_form.line_letters(p)
    slope = equal(p.write(p.coefficients[other]), Ratio(across, along))
    pairs = (along, sums[0]), (across, sums[1] if w.solution[other] else Fraction(0)), (slope, w.solution[other])
    yield prose("The sums about the means give the same slope:")
    yield equations(*(numbers.stated(*pair, is_exact=w.is_exact) for pair in pairs))


def solved_by_hand(p: Problem, totals: Mapping[sp.Expr, Fraction], clean: Callable[..., Fraction]) -> Iterator[Block]:
    """It ends in a sentence that leads to the solution."""
    rows = system.augmented(p, totals)
    if diagonal := elimination.is_diagonal(rows):
        yield prose(
            "Every total off the diagonal is zero: the terms are orthogonal here. So each equation holds one "
            "coefficient, and a division solves it:"
        )
    if diagonal or len(rows) <= elimination.MOST_UNKNOWNS:
        yield from elimination.in_steps([*map(p.write, p.unknowns)], rows, clean)
        yield prose("With no rounding on the way, the solution is:")
    else:
        yield prose(f"With more than {elimination.MOST_UNKNOWNS} unknowns, leave the elimination to a computer:")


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
    yield prose(text, A=p.A, rank=str(len(p.terms) - len(null_space)), size=str(len(p.terms)))
    for vector in null_space:
        used = [(k, term) for k, term in zip(vector, p.terms, strict=True) if k]
        varying = [(k, term) for k, term in used if not term.is_number] or used
        known = -sp.Add(*(k * term for k, term in used if (k, term) not in varying)) / varying[0][0]
        yield equations(equal(added(p.write.term(k / varying[0][0] * term) for k, term in varying), p.write(known)))
    free = [
        replace(p.stem("tτ"), sub=(maths.Number(str(k + 1)),) * (len(null_space) > 1)) for k in range(len(null_space))
    ]
    parts = [
        column(map(number, w.solution)),
        *(times(t, column(map(number, v))) for t, v in zip(free, null_space, strict=True)),
    ]
    yield prose("So there is a whole family of solutions. Any value of {t} fits equally well:", t=joined(",", free))
    yield equations(equal(p.vector(map(p.write, p.coefficients)), joined("+", parts)))
    text = "All of them give the same fitted values, because the projection is still unique. We go on with {t}:"
    yield prose(text, t=equal(*free, maths.ZERO))


def quality(w: Worked) -> Iterator[Block]:
    p, r2 = w.p, raised(Name("r"))
    y, y_hat, y_bar = replace(p.y, sub=(p.i,)), replace(p.y, sub=(p.i,), accent="hat"), replace(p.y, accent="bar")
    deviation, residual = (times(p.write(p.weight, p.i), raised(less(y, about))) for about in (y_bar, y_hat))
    text = (
        "Compare the scatter about the fitted values {hat} with the scatter about the mean, {mean}. Cells are rounded."
    )
    yield from p.shorthand()
    yield prose(text, hat=y_hat, mean=w.stated(y_bar, w.mean))
    columns = [
        (y, w.y, False),
        (y_hat, w.fitted, False),
        (deviation, w.deviations, True),
        (residual, w.residuals, True),
    ]
    rounding = w.rounding
    yield table(p.i, columns, (lambda values: [*map(rounding.written, values)]) if rounding else numbers.aligned)
    s_t, s_r = sum(w.deviations, Fraction(0)), sum(w.residuals, Fraction(0))
    yield equations(
        w.stated(equal(S_T, maths.Total(deviation)), s_t), w.stated(equal(p.misfit, maths.Total(residual)), s_r)
    )
    if p.restricted:
        yield prose("{s} is the misfit alone. It is never less than that of the plain least-squares fit.", s=p.misfit)
    if s_t:
        yield prose("The share of the scatter that the model explains is:")
        yield equations(w.stated(equal(r2, Ratio(less(S_T, p.misfit), S_T)), 1 - s_r / s_t))
    else:
        yield prose("There is no scatter about the mean, so {r2} is undefined.", r2=r2)
    squares = p.weight * p.response**2
    if not any(term.is_number for term in p.terms) and w.total(squares):
        yield prose("Without a constant, R and statsmodels print the uncentred {r2} instead:", r2=r2)
        yield equations(
            w.stated(less(maths.ONE, Ratio(p.misfit, added([p.total(squares)]))), 1 - s_r / w.total(squares))
        )
    if rounding:
        exact = (
            numbers.stated(name, Fraction(v), is_exact=False) for name, v in ((S_T, w.fit.s_t), (p.misfit, w.fit.s_r))
        )
        yield prose("Without the rounding, {exact}.", exact=joined(",", exact))


def projection(w: Worked) -> Iterator[Block]:
    p, y_hat = w.p, replace(w.p.ys, accent="hat")
    errors = [y - fitted for y, fitted in zip(w.y, w.predicted(w.solution), strict=True)]
    yield prose(
        "With the unrounded coefficients, the residual {e} is orthogonal to every column:",
        e=equal(p.errors, less(p.ys, y_hat)),
    )
    lines = []
    for term in p.terms:
        products = [z * e for z, e in zip(w.rows[p.weight * term], errors, strict=True)]
        dot = w.clean(sum(products, Fraction(0)), max(map(abs, w.rows[p.weight * term])) * max(map(abs, w.y)))
        shown = [(each < 0, numbers.decimal(abs(each), 4)) for each in products]
        shown = shown if len(shown) <= 8 else [*shown[:3], (False, maths.DOTS), shown[-1]]
        summed = maths.Total(times(p.write(p.weight * term, p.i), replace(p.e, sub=(p.i,))))
        lines.append(joined("≈" if any(products) else "=", (summed, added(shown), numbers.decimal(dot))))
    yield equations(*lines)
    whole = w.total(p.weight * p.response**2)
    left = max(w.clean(Fraction(w.fit.s_r), whole), Fraction(0))
    lengths = [float(sp.sqrt(sp.Float(sp.Rational(each)))) for each in (whole, max(whole - left, Fraction(0)), left)]
    angle = degrees(atan2(lengths[2], lengths[1]))
    yield prose("That is {zero}, and the lengths obey Pythagoras:", zero=equal(p.weighing(p.Z, p.errors), maths.ZERO))
    pairs = zip((p.ys, y_hat, p.errors), lengths, strict=True)
    yield equations(joined(",", (joined("≈", (norm(vector), numbers.decimal(size))) for vector, size in pairs)))
    if not left:
        yield prose(
            "The angle is zero: {y} already lies in the span of the columns, and is its own projection.", y=p.ys
        )
        return
    text = "The angle between {y} and {hat} is about {angle} degrees. The picture is not to scale."
    series = (
        Series("guide", (-1.5, 8, 10, 0.5, -1.5), (-1, -1, 1, 1, -1)),
        *(Series("arrow", x, y) for x, y in (((0, 6), (0, 3.5)), ((0, 6), (0, 0)), ((6, 6), (0, 3.5)))),
        Series("guide", (5.6, 5.6, 6), (0, 0.4, 0.4)),
    )
    labels = ((2.8, 2.4, p.ys), (3.5, -0.45, y_hat), (6.3, 2, p.errors), (7.6, 0.3, times(p.Z, p.a)))
    yield Plot(series, inline(text, y=p.ys, hat=y_hat, angle=numbers.decimal(angle, 3)), labels=labels)
