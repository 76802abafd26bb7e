"""Deming's line, worked out on data."""

from collections.abc import Iterator
from fractions import Fraction

import sympy as sp

from lsqsym.algebra import ExactRows
from lsqsym.algebra.short_form import Mean, PlainSum
from lsqsym.errors import LsqError
from lsqsym.lesson import numbers
from lsqsym.lesson.data import LessonRows
from lsqsym.lesson.deming import Line
from lsqsym.lesson.document import Block, equations, prose
from lsqsym.lesson.maths import Math, equal, joined
from lsqsym.lesson.problem import S_R
from lsqsym.lesson.rows import table, total

_ROOT_DIGITS = 40


class WorkedLine:
    """The line on data. Its sums are exact, and its root has 40 digits."""

    def __init__(self, line: Line, data: LessonRows) -> None:
        self.line = line
        self.data = data
        self.rows = ExactRows(data.columns)
        self.values: dict[sp.Symbol, sp.Expr] = dict.fromkeys(line.delta.free_symbols, line.ratio)
        xx, xy, yy, delta = map(self._value, (line.xx, line.xy, line.yy, line.delta))
        gap = yy - delta * xx
        if not xy and gap >= 0:
            raise LsqError("No one slope is best for these rows: a vertical line lies at least as near to them.")
        root = sp.sqrt(gap**2 + 4 * delta * xy**2)
        slope = (gap + root) / (2 * xy) if xy else sp.S.Zero
        self.is_exact = slope.is_Rational and not self.rows.rounded
        self.values[line.b] = _rational(slope)
        self.constants = line.form.solved_constants(0) if line.form.constants else {}
        self.values |= {a: _rational(self._value(formula)) for a, formula in self.constants.items()}

    @property
    def solution(self) -> list[Fraction]:
        return [Fraction(self.values[a]) for a in self.line.p.coefficients]

    def _value(self, formula: sp.Expr) -> sp.Expr:
        form = self.line.form
        for symbol in formula.free_symbols & form.meanings.keys() - self.values.keys():
            meaning = form.meanings[symbol]
            found = (
                total(self.rows, meaning.summand) if isinstance(meaning, PlainSum) else form.value(symbol, self.rows)
            )
            self.values[symbol] = sp.Rational(found)
        return formula.xreplace(self.values)

    def sums(self) -> Iterator[Block]:
        line, p, form = self.line, self.line.p, self.line.form
        yield from self.data.remarks
        if form.constants:
            f, g = (form.deviation(0, each)[1].quantity for each in (form.equations[0].terms[line.b], p.response))
            summands = [f, g, f**2, f * g, g**2]
        else:
            summands = [each.summand for each in form.meanings.values() if isinstance(each, PlainSum)]
        count = str(self.rows.size)
        if form.constants and form.constants[0].category:
            yield prose("Within each level, the {n} rows give these means and sums about them:", n=count)
        else:
            yield prose("Give each summand a column, and add up its {n} rows.", n=count)
            shown = dict.fromkeys([*map(sp.Symbol, p.model.variables), *summands])
            columns = [(p.write(each, p.i), self.rows[each], each in summands) for each in shown]
            yield table(p.i, columns, lambda values: numbers.aligned(values, in_full=True))
            if not form.constants:
                return
            yield prose("The means, and the sums about them, are:")
        levels = form.constants[0].levels
        means = [form.symbol(Mean(each.quantity, each.weight, level)) for level in levels for each in form.deviations]
        for symbols in (means, line.write.sums_in(line.s_r)):
            yield equations(joined(",", (self._stated(line.write.symbol(each), each) for each in symbols)))

    def _stated(self, subject: Math, formula: sp.Expr, *, is_exact: bool = True) -> Math:
        """In decimals, since a root is to come."""
        value, style = Fraction(_rational(self._value(formula))), numbers.Style(in_fractions=False)
        sign = style.sign(value) if is_exact and not self.rows.rounded else "≈"
        return joined(sign, (subject, style.written(value)))

    def solved(self) -> Iterator[Block]:
        line, p, write = self.line, self.line.p, self.line.write
        b = p.write(line.b)
        if self._value(line.xy):
            yield prose("Put those into the formula:")
            root = sp.sqrt(line.gap**2 + 4 * line.delta * line.xy**2)
            lines = [self._stated(write(line.gap), line.gap), self._stated(line.root, root)]
        else:
            yield prose("Here {flat}, and the best line is level:", flat=line.uncorrelated)
            lines = []
        lines.append(self._stated(b, line.b, is_exact=self.is_exact))
        for a, formula in self.constants.items():
            lines.append(self._stated(equal(p.write(a), write(formula)), a, is_exact=self.is_exact))
        yield equations(*lines)

    def misfit(self) -> Iterator[Block]:
        line, (_, of_x, of_y) = self.line, self.line.bars
        least = line.s_r / (of_y**2 + (line.rise * line.b * of_x) ** 2)
        yield prose("With that slope:")
        yield equations(
            self._stated(S_R, line.s_r, is_exact=self.is_exact),
            self._stated(line.misfit, least, is_exact=self.is_exact),
        )
        if (freedom := self.rows.size - len(line.p.terms)) > 0:
            text = "If the error bars are right, {misfit} should be near the number of rows less the number of "
            yield prose(text + "coefficients, which is {freedom}.", misfit=line.misfit, freedom=str(freedom))


def _rational(number: sp.Expr) -> sp.Rational:
    return number if number.is_Rational else sp.Rational(str(number.evalf(_ROOT_DIGITS)))
