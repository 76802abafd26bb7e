"""Exercises with tidy answers: y = Za + e, with small whole a, and a short whole e that is orthogonal to Z."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import permutations, product
from math import gcd, lcm
from random import Random

import sympy as sp

from lsqsym.algebra import ExactRows
from lsqsym.errors import LsqError
from lsqsym.lesson import numbers
from lsqsym.lesson.document import Document, Table, equations, prose
from lsqsym.lesson.maths import Name, raised
from lsqsym.lesson.problem import S_R, Problem
from lsqsym.model import Model

Columns = dict[str, list[Fraction]]


def invent(model: Model, seed: int) -> tuple[Columns, bool]:
    """The data, and whether its answers are whole numbers."""
    if model.constants:
        raise LsqError(f"An exercise needs numbers: give --const {model.constants[0]}=VALUE.")
    measured = model.variables[len(model.inputs) :]
    if len(measured) != 1 or model.left.free_symbols != {sp.Symbol(measured[0])}:
        raise LsqError("An exercise needs a left side in one variable that is not on the right, such as y or log(y).")
    random, value = Random(seed), sp.Dummy(positive=True)
    inverses = [value] if model.left.is_Symbol else sp.solve(model.left - value, sp.Symbol(measured[0]))
    for tidy, points in ((wish, each) for wish in (True, False) for each in _designs(model, random, wish)):
        rows = ExactRows(
            {"": [Fraction(0)] * len(points), **dict(zip(model.inputs, zip(*points, strict=True), strict=True))}
        )
        design = sp.Matrix([[each if tidy else numbers.to_places(each, 3) for each in rows[z]] for z in model.terms])
        null_space = design.to_DM().nullspace().to_Matrix().tolist()
        if len(null_space) != len(points) - len(model.terms) or not inverses:
            continue
        errors = _short(null_space, random) if tidy else [random.choice((-1, 1)) for _ in points]
        answer = sp.Matrix([[random.choice((-3, -2, -1, 1, 2, 3, 4, 5)) for _ in model.terms]])
        scale = 1 if model.left.is_Symbol else 10  # Undoing a logarithm would give millions.
        sides = (answer * design + sp.Matrix([errors])) / scale + sp.Matrix([rows[model.offset]])
        values = [inverses[-1].xreplace({value: side}) for side in sides]
        if all(each.is_real and each.is_finite for each in values):
            whole = tidy and model.left.is_Symbol
            ys = [
                Fraction(y) if whole else Fraction(numbers.to_figures(Fraction(sp.Rational(y.evalf())), 5))
                for y in values
            ]
            return {**{name: [*rows[sp.Symbol(name)]] for name in model.inputs}, measured[0]: ys}, whole
    raise LsqError("No small table suits this model. Give your own data to `lsqsym derive MODEL DATA`.")


def _designs(model: Model, random: Random, tidy: bool) -> Iterator[list[tuple[Fraction, ...]]]:
    size = max(6, len(model.terms) + 3)
    start = random.choice((0, 1, -2)) if size < 8 else -(size // 2)
    pools = [[*map(Fraction, range(start, start + 6 * size))]]
    marks = sorted({sign * mark for mark in model.right.atoms(sp.Rational) if abs(mark) > 2 for sign in (1, -1)})
    pools += [[Fraction(mark) + k - size // 2 for k in range(size)] for mark in marks[::-1][:6]]
    pools += [[Fraction(10) ** k for k in range(-2, 5)], [Fraction(k, 10) for k in range(-9, 10, 2)]]
    for pool, _ in product(pools, range(3)):
        drawn = [tuple(random.choices(pool[:7], k=len(model.inputs))) for _ in range(4 * size)]
        candidates = [(x,) for x in pool] if len(model.inputs) == 1 else drawn
        points = [point for point in candidates if _suits(model, point, tidy)][:size]
        if len(points) > len(model.terms):
            yield sorted(points)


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
    for _, (j, k) in product(range(20), permutations(range(len(basis)), 2)):
        times = round(Fraction(dot(basis[j], basis[k]), dot(basis[k], basis[k])))
        basis[j] = primitive([a - times * b for a, b in zip(basis[j], basis[k], strict=True)])
    signs = [random.choice((-1, 1)) for _ in basis]
    return primitive([dot(signs, list(entries)) for entries in zip(*basis, strict=True)])


def sheet(p: Problem, columns: Columns, tidy: bool, seed: int) -> Document:
    cells = [numbers.aligned(values, in_full=True) for values in columns.values()]
    rows = tuple((str(place), *row) for place, row in enumerate(zip(*cells, strict=True), 1))
    blocks = (
        prose("Fit this model to the data by least squares."),
        equations(p.statement()),
        Table((p.i, *(p.write(sp.Symbol(name), p.i) for name in columns)), rows),
        prose("(a) Write down {s}, and derive the normal equations from it.", s=S_R),
        prose("(b) Tabulate the sums, and solve for the coefficients."),
        prose("(c) Find {s} and {r2}.", s=S_R, r2=raised(Name("r"))),
        prose(
            "The coefficients are whole numbers." if tidy else "This model has no tidy answers here: use a calculator."
        ),
    )
    return Document(f"Least squares: exercise {seed}", blocks)
