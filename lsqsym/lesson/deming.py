"""A straight line where both variables have constant error bars. Its slope is a root of a quadratic."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import sympy as sp

from lsqsym.algebra.short_form import ShortForm
from lsqsym.lesson import closed_form, numbers
from lsqsym.lesson.document import Block, annotated, equations, prose
from lsqsym.lesson.maths import (
    DIFFERENTIAL,
    TWO,
    ZERO,
    Math,
    Ratio,
    Root,
    Total,
    added,
    derivative,
    equal,
    grouped,
    inverse,
    joined,
    less,
    quotient,
    raised,
    times,
    transposed,
)
from lsqsym.lesson.problem import S_R, Problem
from lsqsym.lesson.short_notation import ShortNotation

Steps = dict[str, Iterable[Block]]


class Bars(NamedTuple):
    """The input that has errors, its error bar, and that of the left side."""

    x: sp.Symbol
    of_x: sp.Expr
    of_y: sp.Expr


def line_of(p: Problem, bars: Bars) -> "Line | None":
    """None unless every row has the same error bars and the same slope, and that slope is the only one."""
    model = p.model
    constants = {*map(sp.Symbol, model.constants)}
    if model.is_restricted or model.splines or model.response.has(bars.x):
        return None
    if not all(bar.free_symbols <= constants and not bar.is_nonpositive for bar in (bars.of_x, bars.of_y)):
        return None
    form = ShortForm(model, [sp.S.One])
    if len(form.slopes) != 1:
        return None
    term = form.equations[0].terms[form.slopes[0]]
    rise = term.diff(bars.x)
    is_straight = term.free_symbols <= {bars.x, *constants} and rise != 0 and rise.free_symbols <= constants
    return Line(p, form, bars, rise) if is_straight else None


class Line:
    """S_r = yy − 2·b·xy + b²·xx, once the constants are eliminated. `ratio` is that of the two variances."""

    def __init__(self, p: Problem, form: ShortForm, bars: Bars, rise: sp.Expr) -> None:
        self.p = p
        self.form = form
        self.write = ShortNotation(p, form)
        self.bars = bars
        self.rise = rise  # Of the slope's term, for each unit of x.
        (self.b,) = form.slopes
        self.xx, self.xy = form.system
        self.yy = form.product(0, p.response, p.response)
        self.ratio = (bars.of_y / (rise * bars.of_x)) ** 2
        self.delta = sp.S.One if self.ratio == 1 else sp.Symbol(p.stem("δλκ").text)
        self.misfit = raised(p.stem("χQ"))
        self.near = replace(p.stem("ξη"), sub=(p.i,))

    def bar_name(self, of: sp.Expr) -> Math:
        return replace(self.p.sigma, sub=(self.p.write(of) if of.is_Symbol else self.p.y,))

    def _variance(self, of: sp.Expr, bar: sp.Expr) -> Math:
        return raised(self.bar_name(of)) if _needs_letter(bar) else self.p.write(bar**2)

    @property
    def of_x(self) -> Math:
        return self._variance(self.bars.x, self.bars.of_x)

    @property
    def of_y(self) -> Math:
        return self._variance(self.p.left, self.bars.of_y)

    @property
    def of_residual(self) -> Math:
        return joined("+", (self.of_y, times(self.p.write((self.rise * self.b) ** 2), self.of_x)))

    @property
    def gap(self) -> sp.Expr:
        return self.yy - self.delta * self.xx

    @property
    def root(self) -> Math:
        return Root(joined("+", (raised(self.write(self.gap)), self.write(4 * self.delta * self.xy**2))))

    @property
    def s_r(self) -> sp.Expr:
        return self.yy - 2 * self.b * self.xy + self.b**2 * self.xx

    @property
    def uncorrelated(self) -> Math:
        return equal(self.write(self.form.factored(self.xy)[1]), ZERO)

    def in_order(self, *terms: sp.Expr) -> Math:
        return added((term.could_extract_minus_sign(), self.write(_size(term))) for term in terms)


def _size(term: sp.Expr) -> sp.Expr:
    return -term if term.could_extract_minus_sign() else term


def _needs_letter(bar: sp.Expr) -> bool:
    return not (bar == 1 or bar.is_Symbol)


def _value(p: Problem, value: sp.Expr) -> Math:
    in_numbers = numbers.exact(Fraction(value)) if value.is_Rational else None
    return in_numbers or p.write(value)


def distances(line: Line) -> Iterator[Block]:
    p, x, near = line.p, line.bars.x, line.near
    text = (
        "But {x} has errors too, so a row may be off the line in both directions. Let {near} be its true {x}, and "
        "measure each direction in its own error bar. Deming's line makes the sum of the squared distances least:"
    )
    yield prose(text, x=p.write(x), near=near)
    at_near = p.write.naming({x: near})
    fitted = (at_near.term(-term, p.i, p.write(a)) for a, term in zip(p.coefficients, p.terms, strict=True))
    up = added([*p.write.terms(p.response, p.i), *fitted])
    across = less(p.write(x, p.i), near)
    squares = joined("+", (quotient(raised(across), line.of_x), quotient(raised(up), line.of_y)))
    yield equations(equal(line.misfit, Total(grouped(squares))))
    pairs = (x, line.bars.of_x), (p.left, line.bars.of_y)
    if named := [equal(line.bar_name(of), _value(p, bar)) for of, bar in pairs if _needs_letter(bar)]:
        yield prose("Here {named}.", named=joined(",", named))

    yield prose("Each {near} is in one row only, so it can be found at once:", near=near)
    is_negative, slope = p.write.term(line.rise, None, p.write(line.b))
    balance = added([(False, quotient(across, line.of_x)), (is_negative, quotient(times(slope, up), line.of_y))])
    shift = is_negative, Ratio(times(slope, line.of_x, replace(p.e, sub=(p.i,))), line.of_residual)
    yield annotated(
        (equal(balance, ZERO), "set its derivative to zero"),
        (equal(near, added([(False, p.write(x, p.i)), shift])), "the nearest point of the line"),
        (equal(line.misfit, Ratio(S_R, line.of_residual)), "put that in, and add up"),
    )


def derivation(line: Line) -> Steps:
    constants = "constants" if len(line.p.coefficients) > 2 else "constant"
    title = f"Eliminate the {constants}" if line.form.constants else "Multiply out the squares"
    return {
        title: _eliminated(line),
        "Set the slope's derivative to zero": _quadratic(line),
        "Choose the root": _root(line),
        "Find the standard errors": _errors(line),
    }


def _expanded(line: Line) -> Math:
    return line.in_order(line.yy, -2 * line.b * line.xy, line.b**2 * line.xx)


def _eliminated(line: Line) -> Iterator[Block]:
    write = line.write
    if line.form.constants:
        text = "The denominator holds only the slope. So whatever the slope is, the rest must make {s} least, as in an "
        yield prose(text + "ordinary fit.", s=S_R)
        yield from closed_form.eliminated_constants(write)
        yield prose("Put that into {s}, and multiply out the squares. What is left are sums about the means:", s=S_R)
        yield equations(*map(write.definition, write.sums_in(line.s_r)))
    else:
        yield prose("The slope comes out of the sums:")
    yield equations(equal(S_R, _expanded(line)))


def _quadratic(line: Line) -> Iterator[Block]:
    p, b, delta = line.p, line.b, line.delta
    below = joined("+", (p.write(delta), p.write(b**2)))
    if delta != 1:
        ratio = quotient(line.of_y, times(p.write(line.rise**2), line.of_x))
        sides = dict.fromkeys([ratio, _value(p, line.ratio)] if line.ratio.is_number else [ratio])
        yield prose("Of the error bars, only one ratio matters:")
        yield equations(equal(p.write(delta), *sides))
    if line.of_residual == below:
        text = "Now {misfit} depends on the slope alone. By the quotient rule, its derivative is zero where:"
    else:
        text = "Now {misfit} is a fixed multiple of {reduced}. By the quotient rule, its derivative is zero where:"
    yield prose(text, misfit=line.misfit, reduced=Ratio(S_R, below))
    rising = derivative(S_R, [p.write(b)], DIFFERENTIAL)
    halved = line.in_order(b * line.xx, -line.xy)
    yield annotated(
        (equal(less(times(below, rising), times(TWO, p.write(b), S_R)), ZERO), ""),
        (equal(less(times(below, halved), times(p.write(b), _expanded(line))), ZERO), "substitute, divide by 2"),
        (equal(line.in_order(b**2 * line.xy, sp.Mul(-1, b, line.gap), -delta * line.xy), ZERO), "the cubes cancel"),
    )


def _root(line: Line) -> Iterator[Block]:
    p, write = line.p, line.write
    text = (
        "The left side of this quadratic has the sign of the derivative, so the minimum is where it rises through "
        "zero. That is the root with the plus sign:"
    )
    yield prose(text)
    above = added([(False, write(line.yy)), (True, write(line.delta * line.xx)), (False, line.root)])
    yield equations(equal(p.write(line.b), Ratio(above, write(2 * line.xy))))
    text = (
        "The other root is the maximum. If {flat}, the best line is level when {narrow}, and otherwise no one slope "
        "is best."
    )
    narrow = joined("<", (write(line.yy), write(line.delta * line.xx)))
    yield prose(text, flat=line.uncorrelated, narrow=narrow)


def _errors(line: Line) -> Iterator[Block]:
    p = line.p
    text = (
        "The error bars are known, so the scatter need not be estimated. Let {Z} have a column for each coefficient's "
        "term, taken at the nearest points {near}. To first order, the standard errors are the roots of the diagonal "
        "entries of:"
    )
    yield prose(text, Z=p.Z, near=line.near)
    yield equations(times(line.of_residual, inverse(times(transposed(p.Z), p.Z))))
