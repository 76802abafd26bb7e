"""The fitted model: its equation, its derivatives, and their values at a point."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import partial
from itertools import combinations_with_replacement

import numpy as np
import sympy as sp

from lsqsym.algebra import ExactRows, numeric
from lsqsym.algebra.slopes import switches
from lsqsym.algebra.transformations import inverses
from lsqsym.lesson import maths, numbers, plots
from lsqsym.lesson.document import Block, equations, prose
from lsqsym.lesson.maths import Math, added, equal, joined
from lsqsym.lesson.worked import Worked
from lsqsym.model.markers import BSpline, Level
from lsqsym.model.piecewise import in_branches

OTHER_SOLUTIONS = "Away from the relation that the data obey, other solutions of the family give other values."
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


def figures_needed(w: Worked) -> int:
    """Enough for the printed coefficients to reproduce the fit."""
    for figures in range(numbers.FIGURES, 40, 2):
        printed = w.predicted([Fraction(numbers.to_figures(each, figures)) for each in w.used])
        if 10**4 * max(abs(a - b) for a, b in zip(printed, w.fitted, strict=True)) <= (max(w.y) - min(w.y) or 1):
            break
    return figures


def with_numbers(w: Worked, figures: int, name: Math, parts: _Parts) -> Math:
    terms = [w.p.write.valued(term, size, figures) for term, size in parts.items()]
    exact = w.is_exact and w.used == w.solution and all(numbers.to_figures(v, figures) == v for v in parts.values())
    return joined("=" if exact else "≈", (name, added(terms)))


def at_point(w: Worked, point: ExactRows, name: Math, value: Fraction) -> Math:
    """In decimals, as the fitted model is."""
    if point.rounded:
        return numbers.stated(name, value, is_exact=False)
    return w.stated(name, value, numbers.Style(in_fractions=False))


def fitted_model(w: Worked, at: Mapping[str, Fraction]) -> Iterator[Block]:
    p, figures, left = w.p, figures_needed(w), w.p.write(w.p.left)
    inputs = [sp.Symbol(name) for name in p.model.numeric_inputs]
    whole = w.right_side()
    mark = maths.DIFFERENTIAL if len(inputs) == 1 else maths.PARTIAL
    first = {x: _differentiated(whole, x) for x in inputs}
    second = {(x, by): _differentiated(first[x], by) for x, by in combinations_with_replacement(inputs, 2)}
    shown = {(x,): parts for x, parts in first.items()} | {by: v for by, v in second.items() if v}
    lines = [
        (left, whole),
        *(
            (maths.derivative(left if p.left.is_Symbol else maths.Fenced(left), [*map(p.write, by)], mark), parts)
            for by, parts in shown.items()
        ),
    ]

    written = partial(with_numbers, w, figures)
    if p.model.splines or not inputs:  # A spline's derivatives differ from piece to piece.
        yield from (prose("With the coefficients put in, the model is:"), equations(written(*lines[0])))
    else:
        slopes = "derivative" if len(shown) == 1 else "derivatives"
        yield prose(f"With the coefficients put in, the model and its {slopes} are:")
        yield equations(*(written(*line) for line in lines))
    if undone := _undone(w):
        measured, formula = undone
        yield prose("Solved for {y}, that is:", y=p.write(measured))
        yield equations(equal(p.write(measured), p.write(formula.xreplace({_SIDE: p.model.right}))))
    if len(first) < len(shown) < len(first) + len(second):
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
        yield equations(*(at_point(w, point, *pair) for pair in values))
        if undone and np.isfinite(back := numeric(formula, [_SIDE])(float(values[0][1]))):
            yield equations(joined("≈", (p.write(measured), numbers.decimal(float(back)))))
        elif undone:
            yield prose("No real {y} gives that value.", y=p.write(measured))
    if w.fit.null_space:
        yield prose(OTHER_SOLUTIONS)
    yield plots.of_linear(w)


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
