"""What the residuals show in numbers: the quality of the fit, and that it is a projection."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from math import atan2, degrees

import sympy as sp

from lsqsym.algebra.identities import constant_combination
from lsqsym.lesson import maths, numbers
from lsqsym.lesson.document import Block, Plot, Series, equations, inline, prose
from lsqsym.lesson.maths import Name, Ratio, added, equal, joined, less, norm, raised, times
from lsqsym.lesson.problem import S_T
from lsqsym.lesson.rows import table
from lsqsym.lesson.worked import Worked


def quality(w: Worked) -> Iterator[Block]:
    p, r2 = w.p, raised(Name("r"))
    y, y_hat, y_bar = replace(p.y, sub=(p.i,)), replace(p.y, sub=(p.i,), accent="hat"), replace(p.y, accent="bar")
    deviation, residual = (times(p.write(p.weight, p.i), raised(less(y, about))) for about in (y_bar, y_hat))
    style = w.style
    text = "Compare the scatter about the fitted values {hat} with the scatter about the mean, {mean}."
    yield from p.shorthand()
    yield prose(text + w.remark_on_cells, hat=y_hat, mean=w.stated(y_bar, w.mean, style))
    columns = [
        (y, w.y, False),
        (y_hat, w.fitted, False),
        (deviation, w.deviations, True),
        (residual, w.residuals, True),
    ]
    yield table(p.i, columns, w.cells)
    s_t, s_r = sum(w.deviations, Fraction(0)), sum(w.residuals, Fraction(0))
    yield equations(
        w.stated(equal(S_T, maths.Total(deviation)), s_t, style),
        w.stated(equal(p.misfit, maths.Total(residual)), s_r, style),
    )
    last = None if style.in_fractions else style  # A result that is a fraction also gets its decimal.
    if p.restricted:
        yield prose("{s} is the misfit alone. It is never less than that of the plain least-squares fit.", s=p.misfit)
    if s_t:
        yield prose("The share of the scatter that the model explains is:")
        yield equations(w.stated(equal(r2, Ratio(less(S_T, p.misfit), S_T)), 1 - s_r / s_t, last))
    else:
        yield prose("There is no scatter about the mean, so {r2} is undefined.", r2=r2)
    squares = p.weight * p.response**2
    if not constant_combination(tuple(p.terms)) and w.total(squares):
        yield prose("Without a constant, R and statsmodels print the uncentred {r2} instead:", r2=r2)
        yield equations(
            w.stated(less(maths.ONE, Ratio(p.misfit, added([p.total(squares)]))), 1 - s_r / w.total(squares), last)
        )
    if w.rounding:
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
