"""Where the weights come from: a formula, error bars, a loss, or the model's own slope."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

import sympy as sp

from lsqsym.algebra.curve import derivative_of
from lsqsym.algebra.slopes import switches
from lsqsym.lesson import numbers
from lsqsym.lesson.document import Block, annotated, equations, prose
from lsqsym.lesson.maths import (
    ONE,
    ZERO,
    Call,
    Fenced,
    Math,
    Ratio,
    Root,
    Total,
    added,
    derivative,
    equal,
    joined,
    less,
    raised,
    times,
)
from lsqsym.lesson.problem import S_R, Problem
from lsqsym.lesson.rows import table
from lsqsym.runtime.robust import AMPLE_ROWS_PER_COEFFICIENT, LOSSES, MAD_OF_NORMAL

Columns = Sequence[Sequence[Fraction]]
_U, _K = sp.symbols("u k", positive=True)
# ρ(u) for u from 0 up to k, and beyond.
_LOSSES = {
    "huber": (_U**2 / 2, _K * _U - _K**2 / 2),
    "bisquare": (_K**2 / 6 * (1 - (1 - _U**2 / _K**2) ** 3), _K**2 / 6),
}
_LEFT_OUT_OF_SCALE = (
    "The median leaves out any row that has a coefficient to itself, since that residual is always zero. With fewer "
    f"than {AMPLE_ROWS_PER_COEFFICIENT} rows for each coefficient, it also leaves out one of the smallest for each."
)
_SECOND_START = (
    "This loss can have several minima, and a wrong row with a far input can hold the ordinary fit at a poor one. So "
    "the rounds also start from a fit to the rows whose inputs are most central. That answer is taken if it rejects "
    "far rows and has a clearly lower loss."
)


def listed(p: Problem, headings: Sequence[Math], columns: Columns) -> Block:
    return table(
        p.i, [(name, values, False) for name, values in zip(headings, columns, strict=True)], numbers.aligned, ()
    )


def formula(p: Problem, weight: sp.Expr, *, absolute: bool) -> Iterator[Block]:
    text = "A row counts for less where its error bar is wide. Its weight is one over the variance of {y}:"
    yield prose(text if absolute else "Each row's weight comes from the formula:", y=p.write(p.left))
    yield equations(equal(p.write(p.weight, p.i), p.write(weight, p.i)))


def loss(p: Problem, name: str, own: sp.Expr, scale: float | None, columns: Columns) -> Iterator[Block]:
    """`own` is each row's weight without the loss. On data, `columns` has the residuals, u and the weights."""
    rho, psi, s, k, u = map(p.letter, ("ρφ", "ψχ", "sσ", "kκ", "uv"))
    e_i, u_i, z_i = (replace(each, sub=(p.i,)) for each in (p.e, u, p.stem("zφ")))
    w_i = p.write(p.weight, p.i)
    weight = p.write(own, p.i)
    root = ONE if own == 1 else Root(weight)
    share = Ratio(Call(psi, u), u)
    text = "One wild row can dominate a sum of squares. The {name} loss, {rho}, grows more slowly. It measures each "
    text += "residual against a scale {s}, which is the median size of the residuals over {mad}:"
    yield prose(text, name=name.replace("h", "H"), rho=rho, s=s, mad=numbers.decimal(MAD_OF_NORMAL, 4))
    yield equations(joined(",", (equal(S_R, Total(Call(rho, u_i))), equal(u_i, Ratio(times(root, e_i), s)))))
    yield prose(_LEFT_OUT_OF_SCALE)
    reach = equal(k, numbers.decimal(LOSSES[name].reach))
    yield prose("With {reach}, and {psi} for the derivative of {rho}:", reach=reach, psi=psi, rho=rho)
    size = sp.Dummy()
    write = p.write.naming({_U: u, _K: k, size: Fenced(u, "||")})
    for piece, side in zip(_LOSSES[name], "≤>", strict=True):
        forms = [piece, piece.diff(_U) / _U]
        loss_of_u, share_of_u = (write(f if f == f.subs(_U, -_U) else f.subs(_U, size)) for f in forms)
        line = joined(",", (equal(Call(rho, u), loss_of_u), equal(share, share_of_u)))
        yield annotated((line, f"where |{u.text}| {side} {k.text}"))
    yield prose("Hold {s} fixed, and set the slope along a coefficient to zero. Its term is {z}:", s=s, z=z_i)
    yield annotated(
        (equal(added([(True, times(Ratio(ONE, s), Total(times(Call(psi, u_i), root, z_i))))]), ZERO), "chain rule"),
        (equal(w_i, times(weight, Ratio(Call(psi, u_i), u_i))), "call this the weight"),
        (equal(Total(times(w_i, z_i, e_i)), ZERO), f"substitute, and multiply by −{s.text}²"),
    )
    text = "These are the normal equations of weighted least squares, but their weights depend on the answer. So start "
    text += "from the ordinary fit, find {s} and the weights, solve, and repeat until nothing moves. What follows is "
    yield prose(text + "one such round, in which {S} is the weighted sum of squares.", s=s, S=S_R)
    if not LOSSES[name].is_convex:
        yield prose(_SECOND_START)
    if scale is not None:
        yield prose("On this data the rounds settle at {s}, and:", s=joined("≈", (s, numbers.decimal(scale))))
        yield listed(p, (e_i, u_i, w_i), columns)


def input_errors(
    p: Problem, q: Problem, variance: sp.Expr, bars: Mapping[sp.Symbol, sp.Expr], columns: Columns
) -> Iterator[Block]:
    """`q` is the problem at the nearest points. On data, `columns` has those, the carried side and the weights."""
    near = {x: sp.Symbol(q.model.variables[p.model.variables.index(x.name)]) for x in bars}
    slopes = {x: replace(p.stem("dm"), sub=(*([p.write(x)] if len(bars) > 1 else []), p.i)) for x in bars}
    w_i, carried, e_i = q.write(q.weight, p.i), q.write(q.left, p.i), replace(p.e, sub=(p.i,))
    write = p.write.naming({x: q.write(each, p.i) for x, each in near.items()})
    text = "An error in {x} moves the residual by the model's slope times that error. The slope is taken at {near}, "
    text += "the point of the curve that is nearest to the row, as measured in error bars:"
    yield prose(text, x=joined(",", map(p.write, bars)), near=joined(",", (q.write(x, p.i) for x in near.values())))
    gap = p.model.right - p.left
    for x, name in slopes.items():
        unwritten = derivative(p.write(p.left), [p.write(x)])  # A spline's slope differs from piece to piece.
        yield equations(equal(name, unwritten if p.model.splines else write(derivative_of(gap, x.name), p.i)))
    spreads = {x: p.write(bar**2, p.i) for x, bar in bars.items()}
    own = p.write.terms(variance, p.i)
    moves = [(True, times(slopes[x], less(p.write(x, p.i), q.write(near[x], p.i)))) for x in bars]
    shifts = {x: joined("+", (p.write(x, p.i), times(w_i, slopes[x], spreads[x], e_i))) for x in bars}
    whole = added([*own, *((False, times(raised(slopes[x]), spreads[x])) for x in bars)])
    yield annotated(
        (equal(w_i, Ratio(ONE, whole)), "the variances add"),
        (equal(carried, added([*write.terms(p.left, p.i), *moves])), "carry the row along the tangent"),
        (equal(e_i, q.residual()), "its residual there"),
        *((equal(q.write(near[x], p.i), shifts[x]), "the nearest point") for x in bars),
    )
    if any(switches(gap)):
        yield prose("Where the nearest point is a corner, the slope is that of the line through it square to the row.")
    text = "The weights and the nearest points depend on the coefficients. So start from the ordinary fit, find them, "
    text += "solve, and repeat until nothing moves, shortening any round that would take the curve further from the "
    text += "rows. For a straight line that gives York's solution, and where there are several the nearest is taken. "
    yield prose(
        text + "What follows is the last round: a weighted fit of {Y} at the nearest points.", Y=q.write(q.left)
    )
    if columns:
        yield prose("On this data the rounds settle at:")
        yield listed(p, (*(q.write(x, p.i) for x in near.values()), carried, w_i), columns)
