"""A lesson's plot of the data and the fitted model."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from math import ceil
from typing import SupportsFloat

import numpy as np
import sympy as sp

from lsqsym.algebra import ExactRows, numeric
from lsqsym.lesson.curved import Curved, Values
from lsqsym.lesson.document import Plot, Series, inline
from lsqsym.lesson.maths import Math, word
from lsqsym.lesson.problem import Problem
from lsqsym.lesson.worked import Worked
from lsqsym.model.markers import Level
from lsqsym.model.piecewise import in_branches

_MOST_POINTS, _MOST_LEVELS = 1000, 8

Column = Iterable[SupportsFloat]


def of_linear(w: Worked) -> Plot:
    p, parts = w.p, w.right_side()
    inputs = [sp.Symbol(name) for name in p.model.numeric_inputs]
    few_levels = len(p.levels) <= 1 and all(len(labels) <= _MOST_LEVELS for labels in p.levels.values())
    if len(inputs) != 1 or p.left.has(*inputs) or not few_levels:
        fitted = [a + b for a, b in zip(w.fitted, w.rows[p.offset], strict=True)]
        return _against_fitted(p, fitted, w.rows[p.left])
    if p.levels:
        return _by_level(w, inputs[0], parts)
    varying = [term for term in parts if term != 1]
    if not p.left.is_Symbol and len(varying) == 1:
        across = w.rows[varying[0]]
        ends = min(across), max(across)
        line = _line(ends, [parts.get(sp.S.One, 0) + parts[varying[0]] * end for end in ends])
        caption = "On these axes the model is a straight line."
        return _with_points(p, [line], across, w.rows[p.left], p.write(varying[0]), caption)
    (x,) = inputs
    line = _curve(x, w.rows[x], _sum(parts))
    return _with_points(p, [line], w.rows[x], w.rows[p.left], p.write(x), "The data and the fitted model.")


def of_curved(data: Curved, values: Values, caption: str, rival: Values) -> Plot:
    """The rival is drawn in grey."""
    p, observed = data.p, data.at(data.p.left, {})
    if len(p.model.inputs) != 1:
        return _against_fitted(p, data.at(p.model.right, values), observed)
    x = sp.Symbol(p.model.inputs[0])
    along = np.linspace(data.rows[x].min(), data.rows[x].max(), 200)
    lines = [
        Series("guide", along.tolist(), data.at(p.model.right, rival, {x: along}).tolist()),
        _line(along, data.at(p.model.right, values, {x: along})),
    ]
    return _with_points(p, lines, data.rows[x], observed, p.write(x), caption)


def _by_level(w: Worked, x: sp.Symbol, parts: Mapping[sp.Expr, Fraction]) -> Plot:
    """A document's lines have no colours, so the caption tells them apart."""
    p, whole = w.p, _sum(parts)
    ((category, labels),) = p.levels.items()
    lines = {}
    for k, label in enumerate(labels):
        indicators = {each: sp.Integer(int(each.args[1] == k)) for each in whole.atoms(Level)}
        lines[label] = _curve(x, w.rows[x], whole.xreplace(indicators))
    order = ", ".join(sorted(labels, key=lambda label: -lines[label].y[-1]))
    caption = "The data, and the fitted model for each level of {g}. From the top, at the right: {order}."
    return _with_points(
        p, lines.values(), w.rows[x], w.rows[p.left], p.write(x), caption, g=p.write(sp.Symbol(category)), order=order
    )


def _sum(parts: Mapping[sp.Expr, Fraction]) -> sp.Expr:
    return sp.Add(*(sp.Rational(size) * term for term, size in parts.items()))


def _curve(x: sp.Symbol, xs: Sequence[Fraction], curve: sp.Expr) -> Series:
    low, high, steps = min(xs), max(xs), min(max(200, 4 * len(xs)), _MOST_POINTS)
    along = [low + (high - low) * Fraction(k, steps) for k in range(steps + 1)]
    if not curve.atoms(sp.Function) and curve.is_polynomial(x):
        return _line(along, ExactRows({x.name: along})[curve])  # Large powers cancel, and doubles would lose the curve.
    return _line(along, np.broadcast_to(numeric(in_branches(curve).evalf(), [x])(np.array(along, float)), len(along)))


def _line(xs: Column, ys: Column) -> Series:
    return Series("line", [*map(float, xs)], [*map(float, ys)])


def _against_fitted(p: Problem, fitted: Column, observed: Column) -> Plot:
    across = [*map(float, fitted)]
    ends = min(across), max(across)
    caption = "Observed against fitted values. A perfect fit would lie on the line."
    return _with_points(p, [_line(ends, ends)], across, observed, word("fitted"), caption)


def _with_points(
    p: Problem, lines: Iterable[Series], xs: Column, ys: Column, across: Math, caption: str, **parts: str | Math
) -> Plot:
    x, y = [*map(float, xs)], [*map(float, ys)]
    stride = ceil(len(x) / _MOST_POINTS)
    if stride > 1:
        caption += f" One point in {stride} is drawn."
    points = Series("points", x[::stride], y[::stride])
    return Plot((*lines, points), inline(caption, **parts), (across, p.write(p.left)))
