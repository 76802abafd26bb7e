"""A model solved on data in exact arithmetic, for the steps that show it in numbers."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property

import sympy as sp

from lsqsym.algebra import solve_exactly
from lsqsym.errors import LsqError
from lsqsym.lesson import numbers
from lsqsym.lesson.document import Block
from lsqsym.lesson.maths import Math, joined
from lsqsym.lesson.problem import Problem
from lsqsym.lesson.rows import clean, total


class Worked:
    """With a `rounding`, the coefficients, the mean and each cell are rounded before they are used, as in a textbook.

    `remarks` say how the rows were read. A `solution` that was found from other rows takes the place of their own.
    Of several equations, each list of rows has those of the first equation, then those of the second, and so on.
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
        self.y = self._stacked(part.response for part in p.parts)
        self.weights = self._stacked(part.weight for part in p.parts)
        scale, sizes = max(map(abs, self.y)), self._sizes_of_terms()
        pairs = zip(solution or map(Fraction, self.fit.solution), p.coefficients, strict=True)
        self.solution = [self.clean(value, scale / (sizes[a] or 1)) for value, a in pairs]
        self.used, self.mean = [*map(self.rounded, self.solution)], self.rounded(Fraction(self.fit.mean))
        self.fitted = self.predicted(self.used)
        self.deviations = self.squares([self.mean] * len(self.y))
        self.residuals = self.squares(self.fitted)
        summands = {each for fit in {p, *p.fits} for row in (*fit.matrix, fit.rhs) for each in row}
        self.totals = {each: self.total(each) for each in summands}
        largest = max(map(abs, self.totals.values()))
        self.multipliers = [self.clean(Fraction(mu), largest) for mu in self.fit.multipliers]
        if rounding:
            self._refuse_erasure(rounding)

    def _stacked(self, columns: Iterable[sp.Expr]) -> list[Fraction]:
        return [value for column in columns for value in self.rows[column]]

    def _sizes_of_terms(self) -> dict[sp.Expr, Fraction]:
        """The largest value that each coefficient multiplies."""
        sizes = dict.fromkeys(self.p.coefficients, Fraction(0))
        for part in self.p.parts:
            for a, term in zip(part.coefficients, part.terms, strict=True):
                sizes[a] = max(sizes[a], *map(abs, self.rows[term]))
        return sizes

    def share(self, values: Sequence[Fraction], of: Problem) -> list[Fraction]:
        """The rows of some of the equations."""
        size = self.rows.size
        return [value for part in of.parts for value in values[part.place * size : (part.place + 1) * size]]

    def differences(self) -> list[Fraction]:
        """Each observed value less the fitted one."""
        return [self.clean(y - fitted, abs(y)) for y, fitted in zip(self.y, self.fitted, strict=True)]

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
        values, fitted = dict(zip(self.p.coefficients, coefficients, strict=True)), list[Fraction]()
        for part in self.p.parts:
            columns = [(values[a], self.rows[term]) for a, term in zip(part.coefficients, part.terms, strict=True)]
            fitted += [sum((a * z[row] for a, z in columns), Fraction(0)) for row in range(self.rows.size)]
        return fitted

    def right_side(self, equation: Problem | None = None) -> dict[sp.Expr, Fraction]:
        """Each term of the fitted model, or of one equation, with its multiplier. Those of the offset are included."""
        p, values = equation or self.p, dict(zip(self.p.coefficients, self.used, strict=True))
        parts: dict[sp.Expr, Fraction] = {}
        for a, term in zip(p.coefficients, p.terms, strict=True):
            parts[term] = parts.get(term, Fraction(0)) + values[a]
        for number, rest in (part.as_coeff_Mul() for part in sp.Add.make_args(p.offset) if part != 0):
            parts[rest] = parts.get(rest, Fraction(0)) + Fraction(number)
        return parts

    def squares(self, about: Sequence[Fraction]) -> list[Fraction]:
        rows = zip(self.weights, self.y, about, strict=True)
        return [self.rounded(w * self.clean(y - at, abs(y)) ** 2) for w, y, at in rows]

    def total(self, summand: sp.Expr) -> Fraction:
        return total(self.rows, summand)

    @cached_property
    def style(self) -> numbers.Style:
        """Of the calculation that leads from the solution to S_r, and on to the standard errors."""
        if self.rounding or not self.is_exact:
            return numbers.DECIMALS
        values = [*self.solution, *self.fitted, *self.residuals, sum(self.residuals, Fraction(0))]
        if len(self.p.parts) == 1:  # Several equations are not compared with a mean.
            values += [self.mean, *self.deviations]
        return numbers.style_for(values, self.totals.values())

    def style_beside_misfit(self, values: Iterable[Fraction]) -> numbers.Style:
        """For numbers that are multiplied with S_r. They are decimals if it is written as one."""
        is_whole = sum(self.residuals, Fraction(0)).denominator == 1 and self.is_exact and not self.rounding
        if is_whole or self.style.in_fractions:
            return numbers.style_for(values, self.totals.values())
        return numbers.DECIMALS

    @property
    def remark_on_cells(self) -> str:
        """To follow the sentence before a table."""
        if self.rounding:
            return " Cells are rounded."
        return "" if self.style.in_fractions else " Long decimals are shown rounded."

    def cells(self, values: Sequence[Fraction]) -> list[Math]:
        """One column of a table."""
        if self.rounding:
            return [*map(self.rounding.written, values)]
        return [*map(self.style.written, values)] if self.style.in_fractions else numbers.aligned(values)

    def stated(self, subject: Math, value: Fraction, style: numbers.Style | None = None) -> Math:
        """In the `style` of the calculation that it belongs to, if any."""
        if self.rounding:
            return joined("≈", (subject, self.rounding.written(value)))
        if style is None:
            return numbers.stated(subject, value, is_exact=self.is_exact)
        return joined(style.sign(value) if self.is_exact else "≈", (subject, style.written(value)))
