"""Data with tidy answers: y = Za + e, with small whole a, and a short whole e that is orthogonal to Z, or to WZ."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import cycle, islice, permutations, product
from math import gcd, lcm
from random import Random

import numpy as np
import sympy as sp

from lsqsym.algebra import ExactRows, numeric
from lsqsym.algebra.transformations import inverses
from lsqsym.errors import LsqError
from lsqsym.lesson import numbers
from lsqsym.model import Model, to_text

Columns = dict[str, list[Fraction]]
NO_TABLE = "No small table suits this model. Give your own data to `lsqsym derive MODEL DATA`."
_DRAWS = 30
_ANSWERS = (1, 2, 3, 4, 5, -1, -2, -3, -4, -5)
_POSITIVE_ANSWERS = tuple(range(1, 11))
_DEALT = 3  # So many coefficients have 1,000 sets of answers, which is more than a class set can use.
_WEIGHTS = (1, 2, 3)


def invent(
    model: Model, seed: int, size: int | None, weighting: str | None, *, positive: bool
) -> Iterator[tuple[Columns, bool]]:
    """Tables, each with whether its answers are whole numbers. `weighting` names a column to add."""
    measured = model.variables[len(model.inputs) :]
    if len(measured) != 1 or model.left.free_symbols != {sp.Symbol(measured[0])}:
        raise LsqError("An exercise needs a left side in one variable that is not on the right, such as y or log(y).")
    undo = _inverse(model.left, sp.Symbol(measured[0]))
    homework = homework_of(model, size, weighting)
    random = Random(f"{homework}, table {seed}")
    choices = _POSITIVE_ANSWERS if positive else _ANSWERS
    wishes = (False,) if model.left.has(sp.log, sp.exp) else (True, False)
    for tidy, points in ((wish, each) for wish in wishes for each in _designs(model, size, random, wish)):
        rows = ExactRows(
            {"": [Fraction(0)] * len(points), **dict(zip(model.inputs, zip(*points, strict=True), strict=True))}
        )
        design = sp.Matrix([[each if tidy else numbers.to_places(each, 3) for each in rows[z]] for z in model.terms])
        weights = {weighting: weights_for(len(points), random)} if weighting else {}
        weighted = design * sp.diag(*weights[weighting]) if weighting else design
        null_space = weighted.to_DM().nullspace().to_Matrix().tolist()
        if len(null_space) != len(points) - len(model.terms):
            continue
        inputs, offset = {name: [*rows[sp.Symbol(name)]] for name in model.inputs}, sp.Matrix([rows[model.offset]])
        for draw in range(_DRAWS):
            errors = sp.Matrix([_short(null_space, random) if tidy else [random.choice((-1, 1)) for _ in points]])
            fitted = sp.Matrix([_answers(f"{homework}, {draw}", seed, choices, len(model.terms))]) * design
            if tidy and (ys := _whole(undo(fitted + errors + offset), transformed=not model.left.is_Symbol)):
                yield inputs | {measured[0]: ys} | weights, True
                continue
            if not model.left.is_Symbol:  # Undoing a logarithm would give millions.
                fitted /= 10 ** max(0, len(str(int(max(map(abs, fitted))))) - 1) * 2
            scatter = min(1, (max(fitted) - min(fitted) or sp.S.One) / 20) / max(map(abs, errors))
            if ys := _measured(undo(fitted + scatter * errors + offset)):
                yield inputs | {measured[0]: ys} | weights, False


def homework_of(model: Model, size: int | None, weighting: str | None) -> str:
    """Part of every seed: a student who keeps a number from week to week must not keep the answers too."""
    return f"{to_text(model.left)} = {to_text(model.right)}, {size}, {weighting}"


def weights_for(size: int, random: Random) -> list[Fraction]:
    """Small whole numbers, and never all the same."""
    return [*map(Fraction, random.sample([*islice(cycle(_WEIGHTS), size)], size))]


def _answers(homework: str, seed: int, choices: Sequence[int], count: int) -> list[int]:
    """Seeds in a row are dealt their answers from a shuffled deck, so that a class has few alike.

    Each new deck has a shuffle of its own, so nothing in a sheet's number points to its answers.
    """
    deck = [*product(choices, repeat=min(count, _DEALT))]
    deal, place = divmod(seed, len(deck))
    Random(f"{homework}, deck {deal}").shuffle(deck)
    others = Random(f"{homework}, sheet {seed}").choices(choices, k=max(count - _DEALT, 0))
    return [*deck[place], *others]


@lru_cache(maxsize=8)
def _inverse(left: sp.Expr, measured: sp.Symbol) -> Callable[[sp.Matrix], list[sp.Expr]]:
    """Gives the measured values that make the left side these numbers, or none if they would not be physical."""
    if left == measured:
        return list
    value = sp.Dummy(real=True)
    if not (branches := inverses(left, measured, value)):
        raise LsqError(f"An exercise needs a left side that can be solved for {to_text(measured)}, as log(y) can.")
    forward = numeric(left, [measured])

    def undo(sides: sp.Matrix) -> list[sp.Expr]:
        for branch in branches:
            # What goes under a logarithm, a root or a reciprocal is a size, a rate or a temperature.
            wanted = np.array([*sides], float)
            ys = numeric(branch, [value])(wanted)
            if (ys > 1e-3).all() and (ys < min(1e5, 1e3 * ys.min())).all() and np.allclose(forward(ys), wanted):
                return [branch.xreplace({value: side}) for side in sides]
        return []

    return undo


def _whole(values: list[sp.Expr], *, transformed: bool) -> list[Fraction]:
    """The values, if a table can give them exactly."""
    short = all(each.is_Rational and (not transformed or (1000 * each).is_Integer) for each in values)
    return [*map(Fraction, values)] if short else []


def _measured(values: list[sp.Expr]) -> list[Fraction]:
    """As an instrument would read them: to one number of places, which gives the largest five figures."""
    exact = [Fraction(sp.Rational(each.evalf())) for each in values]
    return [numbers.to_places(each, 4 - numbers.to_figures(max(map(abs, exact))).adjusted()) for each in exact]


def _designs(model: Model, rows: int | None, random: Random, tidy: bool) -> Iterator[list[tuple[Fraction, ...]]]:
    size = rows or max(6, len(model.terms) + 3)
    start = random.randint(-3, 2) if len(model.terms) < 5 else -(size // 2)
    pools = [[*map(Fraction, range(start, start + 6 * size))]]
    marks = sorted({sign * mark for mark in model.right.atoms(sp.Rational) if abs(mark) > 2 for sign in (1, -1)})
    pools += [[Fraction(mark) + k - size // 2 for k in range(size)] for mark in marks[::-1][:6]]
    pools += [[Fraction(10) ** k for k in range(-2, 5)], [Fraction(k, 10) for k in range(-9, 10, 2)]]
    for pool, _ in product(pools, range(3)):
        drawn = [tuple(random.choices(pool[:7], k=len(model.inputs))) for _ in range(4 * size)]
        candidates = [(x,) for x in pool] if len(model.inputs) == 1 else drawn
        points = [*islice((point for point in candidates if _suits(model, point, tidy)), size)]
        if len(points) >= (rows or len(model.terms) + 1):
            yield sorted(points)


@lru_cache(maxsize=4096)
def _suits(model: Model, point: tuple[Fraction, ...], tidy: bool) -> bool:
    row = ExactRows({"": [Fraction(0)], **{name: [x] for name, x in zip(model.inputs, point, strict=True)}})
    try:
        values = [row[term][0] for term in (*model.terms, model.offset)]
    except LsqError:  # The point is outside the model's domain.
        return False
    return not tidy or all((1000 * each).denominator == 1 for each in values)


def _short(null_space: list[list[sp.Rational]], random: Random) -> list[int]:
    def primitive(vector: list[int]) -> list[int]:
        return [each // gcd(*vector) for each in vector]

    def dot(u: list[int], v: list[int]) -> int:
        return sum(a * b for a, b in zip(u, v, strict=True))

    basis = [primitive([int(each * lcm(*(x.q for x in vector))) for each in vector]) for vector in null_space]
    before = None
    while basis != before:  # Each change makes a vector shorter.
        before = [*basis]
        for j, k in permutations(range(len(basis)), 2):
            times = round(Fraction(dot(basis[j], basis[k]), dot(basis[k], basis[k])))
            basis[j] = primitive([a - times * b for a, b in zip(basis[j], basis[k], strict=True)])
    signs = [random.choice((-1, 1)) for _ in basis]
    return primitive([dot(signs, list(entries)) for entries in zip(*basis, strict=True)])
