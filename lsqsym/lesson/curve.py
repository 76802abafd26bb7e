"""The fitted model: its equation, its derivatives, their values at a point, and its plot."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from itertools import combinations_with_replacement

import numpy as np
import sympy as sp

from lsqsym.algebra import ExactRows, numeric
from lsqsym.algebra.slopes import switches
from lsqsym.algebra.transformations import inverses
from lsqsym.lesson import maths, numbers
from lsqsym.lesson.document import Block, Plot, Series, equations, inline, prose
from lsqsym.lesson.maths import Math, added, equal, joined
from lsqsym.lesson.worked import Worked
from lsqsym.model.local import BSpline, Level, in_branches

_MOST_POINTS = 1000
_SIDE = sp.Dummy(real=True)
_Parts = dict[sp.Expr, Fraction]


def _differentiated(parts: _Parts, by: sp.Symbol) -> _Parts:
    slopes: _Parts = {}
    for term, size in parts.items():
        term = term.xreplace({each: in_branches(each) for each in term.atoms(BSpline)})
        slope = term.replace(sp.Abs, lambda u: u * (2 * sp.Heaviside(u, 1) - 1)).diff(by)
        for part in sp.Add.make_args(slope.replace(sp.DiracDelta, lambda *_: sp.S.Zero)):
            number, rest = part.as_independent(*part.free_symbols, as_Add=False)
            factor = Fraction(number) if number.is_Rational else Fraction(str(number.evalf(40)))
            slopes[rest] = slopes.get(rest, Fraction(0)) + size * factor
    return {term: size for term, size in slopes.items() if size}


def _is_corner(right: sp.Expr, point: Mapping[sp.Symbol, sp.Rational]) -> bool:
    return any(gap.xreplace(point) == 0 for _, gap in switches(right))


def _figures(w: Worked) -> int:
    """Enough for the printed coefficients to reproduce the fit."""
    for figures in range(numbers.FIGURES, 40, 2):
        printed = w.predicted([Fraction(numbers.to_figures(each, figures)) for each in w.used])
        if 10**4 * max(abs(a - b) for a, b in zip(printed, w.fitted, strict=True)) <= (max(w.y) - min(w.y) or 1):
            break
    return figures


def _whole(w: Worked) -> _Parts:
    whole = dict(zip(w.p.terms, w.used, strict=True))
    for number, rest in (part.as_coeff_Mul() for part in sp.Add.make_args(w.p.offset) if part != 0):
        whole[rest] = whole.get(rest, Fraction(0)) + Fraction(number)
    return whole


def fitted_model(w: Worked, at: Mapping[str, Fraction]) -> Iterator[Block]:
    p, figures, left = w.p, _figures(w), w.p.write(w.p.left)
    inputs = [sp.Symbol(name) for name in p.model.inputs if name not in p.model.categories]
    whole = _whole(w)
    mark = maths.DIFFERENTIAL if len(inputs) == 1 else maths.PARTIAL
    first = {x: _differentiated(whole, x) for x in inputs}
    second = {(x, by): _differentiated(first[x], by) for x, by in combinations_with_replacement(inputs, 2)}
    shown = {(x,): parts for x, parts in first.items()} | {by: v for by, v in second.items() if v or len(inputs) < 3}
    lines = [
        (left, whole),
        *(
            (maths.derivative(left if p.left.is_Symbol else maths.Fenced(left), [*map(p.write, by)], mark), parts)
            for by, parts in shown.items()
        ),
    ]

    def written(name: Math, parts: _Parts) -> Math:
        terms = [
            (size < 0, p.write.term(term, None, numbers.decimal(abs(size), figures))) for term, size in parts.items()
        ]
        exact = w.is_exact and w.used == w.solution and all(numbers.to_figures(v, figures) == v for v in parts.values())
        return joined("=" if exact else "≈", (name, added((flip ^ sign, term) for flip, (sign, term) in terms)))

    if p.model.splines or not inputs:  # A spline's derivatives differ from piece to piece.
        yield from (prose("With the coefficients put in, the model is:"), equations(written(*lines[0])))
    else:
        yield prose("With the coefficients put in, the model and its first and second derivatives are:")
        yield equations(*(written(*line) for line in lines))
    if undone := _undone(w):
        measured, formula = undone
        yield prose("Solved for {y}, that is:", y=p.write(measured))
        yield equations(equal(p.write(measured), p.write(formula.xreplace({_SIDE: p.model.right}))))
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
        places = {x: numbers.exact(at[x.name]) or numbers.decimal(at[x.name]) for x in inputs}
        places |= {g: p.write.markers[Level(g, int(at[g.name]))] for g in map(sp.Symbol, p.model.categories)}
        where = joined(",", (equal(p.write(name), place) for name, place in places.items()))
        yield prose("At {where}:", where=where)
        yield equations(
            *(numbers.stated(*pair, is_exact=False) if point.rounded else w.stated(*pair) for pair in values)
        )
        if undone and np.isfinite(back := numeric(formula, [_SIDE])(float(values[0][1]))):
            yield equations(joined("≈", (p.write(measured), numbers.decimal(float(back)))))
        elif undone:
            yield prose("No real {y} gives that value.", y=p.write(measured))
    if w.fit.null_space:
        yield prose("Away from the relation that the data obey, other solutions of the family give other values.")
    yield plot(w)


def _undone(w: Worked) -> tuple[sp.Symbol, sp.Expr] | None:
    """The variable of a left side such as log(y), in terms of that side: the branch that the data lie on."""
    left = w.p.left
    if left.is_Symbol or len(left.free_symbols) != 1 or left.has(*map(sp.Symbol, w.p.model.inputs)):
        return None
    (measured,) = left.free_symbols
    sides, values = (np.array(w.rows[each], float) for each in (left, measured))
    fitting = (
        each for each in inverses(left, measured, _SIDE) if np.allclose(numeric(each, [_SIDE])(sides), values, atol=0)
    )
    return next(((measured, each) for each in fitting), None)


def plot(w: Worked) -> Plot:
    whole, inputs = _whole(w), [*map(sp.Symbol, w.p.model.inputs)]
    p, stride = w.p, -(-len(w.y) // _MOST_POINTS)
    observed = [*map(float, w.rows[p.left][::stride])]
    thinned = f" One point in {stride} is drawn." if stride > 1 else ""
    if len(inputs) != 1 or p.left.has(*inputs) or p.model.categories:
        fitted = [float(a + b) for a, b in zip(w.fitted, w.rows[p.offset], strict=True)][::stride]
        ends = min(fitted), max(fitted)
        caption = inline("Observed against fitted values. A perfect fit would lie on the line." + thinned)
        return Plot(
            (Series("line", ends, ends), Series("points", fitted, observed)),
            caption,
            (maths.word("fitted"), p.write(p.left)),
        )
    if not p.left.is_Symbol and len(varying := [term for term in whole if term != 1]) == 1:
        along_term = [*map(float, w.rows[varying[0]][::stride])]
        line = [
            (x, float(whole.get(sp.S.One, 0) + whole[varying[0]] * Fraction(x)))
            for x in (min(along_term), max(along_term))
        ]
        straight = Series("line", *zip(*line, strict=True)), Series("points", along_term, observed)
        caption = inline("On these axes the model is a straight line." + thinned)
        return Plot(straight, caption, (p.write(varying[0]), p.write(p.left)))
    xs, steps = w.rows[inputs[0]], min(max(200, 4 * len(w.y)), _MOST_POINTS)
    low, high = min(xs), max(xs)
    along = [low + (high - low) * Fraction(k, steps) for k in range(steps + 1)]
    curve = sp.Add(*(sp.Rational(size) * term for term, size in whole.items()))
    if all(not term.atoms(sp.Function) and term.is_polynomial(*inputs) for term in whole):
        # Large powers cancel, and doubles would lose the curve.
        heights = np.array(ExactRows({inputs[0].name: along})[curve], float)
    else:
        heights = np.broadcast_to(numeric(in_branches(curve).evalf(), inputs)(np.array(along, float)), len(along))
    series = (
        Series("line", [*map(float, along)], heights.tolist()),
        Series("points", [*map(float, xs[::stride])], observed),
    )
    return Plot(series, inline("The data and the fitted model." + thinned), (p.write(inputs[0]), p.write(p.left)))
