"""The general derivation for Ax = b, in the user's own letters."""

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from lsqsym.lesson import properties, vectors
from lsqsym.lesson.document import Block, annotated, equations, prose
from lsqsym.lesson.maths import (
    ONE,
    TWO,
    ZERO,
    Call,
    Fenced,
    Math,
    Name,
    Total,
    added,
    derivative,
    equal,
    inverse,
    joined,
    less,
    negated,
    norm,
    raised,
    times,
    transposed,
)
from lsqsym.lesson.notation import distinct_names
from lsqsym.lesson.outline import PROPERTIES, Parts
from lsqsym.lesson.problem import S_R, Problem
from lsqsym.model.matrix_form import MatrixForm


def lesson(form: MatrixForm, route: str, *, weighted: bool, with_properties: bool) -> Parts:
    p = _problem(form, weighted=weighted)
    parts: Parts = {"The problem": {"State the problem": _statement(p)}}
    if route != "projection":
        parts["The calculus route"] = {
            "Multiply out the misfit": _expanded(p),
            "Set each derivative to zero": _gradient(p),
        }
    if route in ("projection", "all"):
        parts["The projection route"] = {"Find the nearest point": vectors.projection(p)}
    parts["The solution"] = {"See when there is one solution": _solution(p), "See why it is a minimum": _minimum(p)}
    if with_properties:
        parts[PROPERTIES] = properties.steps(p)
    return parts


def _problem(form: MatrixForm, *, weighted: bool) -> Problem:
    """It has only letters: no terms, and no sums."""
    names = distinct_names([form.matrix, form.unknowns, form.observed])
    p = Problem(names, [], [sp.Dummy() if weighted else sp.S.One, sp.Symbol(form.observed), sp.S.Zero], False)
    p.Z, p.a, p.ys = (replace(name, style="bold") if name.style == "letter" else name for name in names.values())
    p.has_row_sums = False
    return p


def _entry(of: Name, *indices: Math) -> Name:
    return replace(of, sub=(*of.sub, *indices), style="letter" if of.style == "bold" else of.style)


def _squared(p: Problem, vector: Math) -> Math:
    return raised(norm(vector)) if p.weight == 1 else p.weighing(vector, vector)


def _statement(p: Problem) -> Iterator[Block]:
    fitted = times(p.Z, p.a)
    text = (
        "The vector {b} holds {n} observations, and {x} holds the unknowns. The matrix {A} is known, and has a row for "
        "each observation and a column for each unknown. With more rows than columns, there is usually no {x} for "
        "which {exactly}. What is left over is the residual:"
    )
    yield prose(text, A=p.Z, x=p.a, b=p.ys, n=p.n, exactly=equal(fitted, p.ys))
    yield equations(equal(p.errors, less(p.ys, fitted)))
    text = "The best {x} makes the sum of the squared residuals as small as it can be"
    if p.weight != 1:
        text += ". Each has a positive weight, and {W} is the diagonal matrix of those"
    yield prose(text + ":", x=p.a, W=p.W)
    squares = Total(times(_weight(p), raised(_entry(p.errors, p.i))), (equal(p.i, ONE), p.n))
    yield equations(equal(S_R, squares, _squared(p, less(p.ys, fitted))))


def _weight(p: Problem) -> Math:
    return p.write(p.weight, p.i)


def _expanded(p: Problem) -> Iterator[Block]:
    fitted = times(p.Z, p.a)
    residual = less(p.ys, fitted)
    constant = p.weighing(p.ys, p.ys)
    linear, mirrored = times(transposed(p.a), p.weighing(p.Z, p.ys)), p.weighing(p.ys, fitted)
    quadratic = times(transposed(p.a), p.weighing(p.Z, fitted))
    text = "A sum of squares is a vector's transpose times the vector. Multiply out, with {rule}:"
    yield prose(text, rule=equal(transposed(fitted), times(transposed(p.a), transposed(p.Z))))
    yield equations(
        equal(S_R, p.weighing(residual, residual)),
        equal(S_R, added([(False, constant), (True, mirrored), (True, linear), (False, quadratic)])),
    )
    yield prose("The middle terms are equal, because each is one number and is the transpose of the other:")
    yield equations(equal(S_R, added([(False, constant), (True, times(TWO, linear)), (False, quadratic)])))


def _gradient(p: Problem) -> Iterator[Block]:
    k = next(each for each in map(p.letter, "klq") if each not in (p.i, p.j))
    x_k, slope = _entry(p.a, k), _entry(p.Z, p.i, k)
    residual = less(_entry(p.ys, p.i), Total(times(_entry(p.Z, p.i, p.j), _entry(p.a, p.j))))
    text = "Take one unknown, {x}. Residual {i} is {residual}, summed over {j}, so its slope along {x} is {slope}. "
    text += "The chain rule gives a sum over {i}:"
    yield prose(text, x=x_k, i=p.i, j=p.j, residual=residual, slope=negated(slope))
    chained = Total(times(_weight(p), slope, _entry(p.errors, p.i)))
    yield equations(equal(derivative(S_R, [x_k]), negated(times(TWO, chained))))
    text = "That sum is entry {k} of {product}. So the derivatives stack into one vector, the gradient, which is zero "
    yield prose(text + "at the minimum:", k=k, product=p.weighing(p.Z, p.errors))
    fitted, known = times(p.Z, p.a), p.weighing(p.Z, p.ys)
    opened = added([(True, times(TWO, known)), (False, times(TWO, p.weighing(p.Z, fitted)))])
    yield annotated(
        (equal(derivative(S_R, [p.a]), negated(times(TWO, p.weighing(p.Z, less(p.ys, fitted))))), "the gradient"),
        (equal(opened, ZERO), "multiply out, set to zero"),
        (equal(p.weighing(p.Z, fitted), known), "the normal equations"),
    )
    text = "The expanded form of {s} agrees: the gradient of {linear} is {known}, and that of {quadratic} is {twice}."
    linear, quadratic = (times(transposed(p.a), each) for each in (known, p.weighing(p.Z, fitted)))
    yield prose(text, s=S_R, linear=linear, known=known, quadratic=quadratic, twice=times(TWO, p.weighing(p.Z, fitted)))


def _solution(p: Problem) -> Iterator[Block]:
    v, normal = p.bold("vud"), p.weighing(p.Z, p.Z)
    moved = times(p.Z, v)
    yield prose("The matrix {normal} is square and symmetric. For any vector {v}:", normal=normal, v=v)
    yield equations(joined("≥", (equal(times(transposed(v), normal, v), _squared(p, moved)), ZERO)))
    text = (
        "This is zero only where {null}. If the columns of {A} are independent, that needs {zero}. Then {normal} is "
        "positive definite and has an inverse, so there is exactly one solution:"
    )
    yield prose(text, null=equal(moved, ZERO), A=p.Z, zero=equal(v, ZERO), normal=normal)
    yield equations(equal(replace(p.a, accent="hat"), times(inverse(normal), p.weighing(p.Z, p.ys))))
    text = (
        "If the columns are dependent, as they must be with fewer rows than columns, some other {v} has {null}. It can "
        "be added to any solution, so there are infinitely many, all with the same residual."
    )
    yield prose(text, v=v, null=equal(moved, ZERO))


def _minimum(p: Problem) -> Iterator[Block]:
    v, best = p.bold("vud"), replace(p.a, accent="hat")
    moved, residual = times(p.Z, v), less(p.ys, times(p.Z, best))
    here, there = Call(S_R, best), Call(S_R, joined("+", (best, v)))
    cross = times(TWO, transposed(v), p.weighing(p.Z, residual))
    yield prose("Take any step {v} away from a solution {best} of the normal equations:", v=v, best=best)
    yield annotated(
        (equal(there, _squared(p, less(Fenced(residual), moved))), ""),
        (equal(there, added([(False, here), (True, cross), (False, _squared(p, moved))])), "multiply out"),
        (equal(there, joined("+", (here, _squared(p, moved)))), "by the normal equations"),
    )
    text = (
        "The last term is never negative, so no step lowers {s}. With independent columns every step raises it, which "
        "is to say that its Hessian, {hessian}, is positive definite."
    )
    yield prose(text, s=S_R, hessian=times(TWO, p.weighing(p.Z, p.Z)))
