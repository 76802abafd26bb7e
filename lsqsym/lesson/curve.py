"""The fitted model: its equation, its derivatives, their values at a point, and its plot."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from itertools import combinations, combinations_with_replacement

import numpy as np
import sympy as sp

from lsqsym.algebra import ExactRows, numeric
from lsqsym.lesson import maths, numbers
from lsqsym.lesson.document import Block, Plot, Series, equations, inline, prose
from lsqsym.lesson.maths import Math, added, equal, joined
from lsqsym.lesson.worked import Worked

_MOST_POINTS = 1000
_Parts = dict[sp.Expr, Fraction]


def _differentiated(parts: _Parts, by: sp.Symbol) -> _Parts:
    slopes: _Parts = {}
    for term, size in parts.items():
        slope = term.replace(sp.Abs, lambda u: u * (2 * sp.Heaviside(u, 1) - 1)).diff(by)
        for part in sp.Add.make_args(slope.replace(sp.DiracDelta, lambda *_: sp.S.Zero)):
            number, rest = part.as_coeff_Mul()
            slopes[rest] = slopes.get(rest, Fraction(0)) + size * Fraction(number)
    return {term: size for term, size in slopes.items() if size}


def _is_corner(right: sp.Expr, point: Mapping[sp.Symbol, sp.Rational]) -> bool:
    gaps = [each.args[0] for each in right.atoms(sp.Abs, sp.Heaviside)] + [e.lhs - e.rhs for e in right.atoms(sp.Rel)]
    gaps += [a - b for each in right.atoms(sp.Min, sp.Max) for a, b in combinations(each.args, 2)]
    return any(gap.xreplace(point) == 0 for gap in gaps)


def _figures(w: Worked) -> int:
    """Enough for the printed coefficients to reproduce the fit."""
    for figures in range(numbers.FIGURES, 40, 2):
        printed = w.predicted([Fraction(numbers.to_figures(each, figures)) for each in w.used])
        if 10**4 * max(abs(a - b) for a, b in zip(printed, w.fitted, strict=True)) <= (max(w.y) - min(w.y) or 1):
            break
    return figures


def fitted_model(w: Worked, at: Mapping[str, Fraction]) -> Iterator[Block]:
    p, figures, left = w.p, _figures(w), w.p.write(w.p.left)
    inputs = [*map(sp.Symbol, p.model.inputs)]
    whole = dict(zip(p.terms, w.used, strict=True))
    for number, rest in (part.as_coeff_Mul() for part in sp.Add.make_args(p.offset) if part != 0):
        whole[rest] = whole.get(rest, Fraction(0)) + Fraction(number)
    mark = maths.DIFFERENTIAL if len(inputs) == 1 else maths.PARTIAL
    first = {x: _differentiated(whole, x) for x in inputs}
    second = {(x, by): _differentiated(first[x], by) for x, by in combinations_with_replacement(inputs, 2)}
    shown = {(x,): parts for x, parts in first.items()} | {by: v for by, v in second.items() if v or len(inputs) < 3}
    lines = [
        (left, whole),
        *((maths.derivative(left, [*map(p.write, by)], mark), parts) for by, parts in shown.items()),
    ]

    def written(name: Math, parts: _Parts) -> Math:
        terms = [
            (size < 0, p.write.term(term, None, numbers.decimal(abs(size), figures))) for term, size in parts.items()
        ]
        exact = w.is_exact and w.used == w.solution and all(numbers.to_figures(v, figures) == v for v in parts.values())
        return joined("=" if exact else "≈", (name, added((flip ^ sign, term) for flip, (sign, term) in terms)))

    yield prose("With the coefficients put in, the model and its first and second derivatives are:")
    yield equations(*(written(*line) for line in lines))
    if len(shown) < len(first) + len(second):
        yield prose("The second derivatives that are not shown are zero.")
    if p.model.right.has(sp.Abs, sp.Min, sp.Max, sp.Heaviside, sp.Piecewise):
        yield prose("The derivatives hold between the model's corners and jumps, and not at them.")
    if at and _is_corner(p.model.right, {sp.Symbol(name): sp.Rational(value) for name, value in at.items()}):
        yield prose("The chosen point is on a corner or a jump, so only the value is given.")
        lines = lines[:1]
    if at:
        point = ExactRows({name: [value] for name, value in at.items()})
        values = [
            (name, sum((size * point[term][0] for term, size in parts.items()), Fraction(0))) for name, parts in lines
        ]
        where = joined(
            ",", (equal(p.write(x), numbers.exact(at[x.name]) or numbers.decimal(at[x.name])) for x in inputs)
        )
        yield prose("At {where}:", where=where)
        yield equations(
            *(numbers.stated(*pair, is_exact=False) if point.rounded else w.stated(*pair) for pair in values)
        )
    if w.fit.null_space:
        yield prose("Away from the relation that the data obey, other solutions of the family give other values.")
    yield _plot(w, whole, inputs)


def _plot(w: Worked, whole: _Parts, inputs: list[sp.Symbol]) -> Plot:
    p, stride = w.p, -(-len(w.y) // _MOST_POINTS)
    observed = [*map(float, w.rows[p.left][::stride])]
    thinned = f" One point in {stride} is drawn." if stride > 1 else ""
    if len(inputs) != 1 or p.left.has(*inputs):
        fitted = [float(a + b) for a, b in zip(w.fitted, w.rows[p.offset], strict=True)][::stride]
        ends = min(fitted), max(fitted)
        caption = inline("Observed against fitted values. A perfect fit would lie on the line." + thinned)
        return Plot(
            (Series("line", ends, ends), Series("points", fitted, observed)),
            caption,
            (maths.word("fitted"), p.write(p.left)),
        )
    xs, steps = w.rows[inputs[0]], min(max(200, 4 * len(w.y)), _MOST_POINTS)
    low, high = min(xs), max(xs)
    along = [low + (high - low) * Fraction(k, steps) for k in range(steps + 1)]
    curve = sp.Add(*(sp.Rational(size) * term for term, size in whole.items()))
    if all(not term.atoms(sp.Function) and term.is_polynomial(*inputs) for term in whole):
        # Large powers cancel, and doubles would lose the curve.
        heights = np.array(ExactRows({inputs[0].name: along})[curve], float)
    else:
        heights = np.broadcast_to(numeric(curve.evalf(), inputs)(np.array(along, float)), len(along))
    series = (
        Series("line", [*map(float, along)], heights.tolist()),
        Series("points", [*map(float, xs[::stride])], observed),
    )
    return Plot(series, inline("The data and the fitted model." + thinned), (p.write(inputs[0]), p.write(p.left)))
