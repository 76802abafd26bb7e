"""Reads the displayed mathematics back, at random values, and holds each line to the one before."""

import numpy as np
import pytest
import sympy as sp
from reading import N, displayed, sides, value

import lsqsym
from lsqsym.algebra.grid import parse_grid
from lsqsym.lesson import calculus, restrictions, system, vectors
from lsqsym.lesson import maths as m
from lsqsym.lesson.document import Equations
from lsqsym.lesson.problem import S_R, Problem

MODELS = [
    "y = a0 + a1*x", "V = E - R*I", "y = a*x", "y = [poly(x, 3)]", "y = a + b*x1 + c*x2", "y = a + b/x + 9.81*x^2",
    "1/T = A + B*log(R) + C*log(R)^3", "x^2 + y^2 = a + b*x + c*y", "y = [1, sin(2*t), cos(2*t)]", "y = [2, -x/3]",
    "y = a*(x - 1) - b*(x + 2)^2", "y = [abs(x - 1), max(x - 1, 0), step(x - 1.5), where(x < 1, x^2, 2)]",
]  # fmt: skip


@pytest.fixture(params=[(text, weighted) for text in MODELS for weighted in (False, True)], ids=str)
def case(request):
    return at_random(lsqsym.derive(request.param[0], weighted=request.param[1]))


def at_random(derivation):
    p = Problem.of_model(derivation)
    random, symbols = np.random.default_rng(1), [*map(sp.Symbol, p.model.variables), *p.weight.free_symbols]
    rows, a = random.uniform(0.3, 2.5, (len(symbols), N)), random.normal(size=len(p.terms))
    *z, y, w = (np.broadcast_to(sp.lambdify(symbols, each)(*rows), N) for each in (*p.terms, p.response, p.weight))
    known = {p.write(symbol, p.i): row for symbol, row in zip(symbols, rows, strict=True)}
    return p, known | dict(zip(map(p.write, p.coefficients), a, strict=True)) | {p.n: N}, np.array(z).T, y, w, a


def test_each_line_of_a_derivative_follows(case):
    p, known, z, y, w, a = case
    assert value(p.s_r(), known) == pytest.approx(w @ (y - z @ a) ** 2)
    blocks = [block for block in calculus.derivatives(p) if isinstance(block, Equations)]
    for block, slope in zip(blocks, -2 * z.T @ (w * (y - z @ a)), strict=True):
        gaps = [value(left, known) - value(right, known) for left, right in map(sides, block.lines[1:])]
        assert gaps == pytest.approx([slope, slope / 2, slope / 2])


def test_the_matrix_and_projection_routes_follow(case):
    p, _, z, y, w, a = case
    best = np.linalg.lstsq(z * w[:, None] ** 0.5, y * w**0.5)[0]

    def at(node, coefficients):
        return value(node, {p.Z: z, p.ys: y, p.W: np.diag(w), p.a: coefficients}, np.dot)

    s_r, expanded, slope, normal = map(sides, [*vectors.gradient(p)][-1].lines)
    assert [at(s_r[1], a), at(expanded[1], a)] == pytest.approx([w @ (y - z @ a) ** 2] * 2)
    assert at(slope[1], a) == pytest.approx(-2 * z.T @ (w * (y - z @ a)))
    assert at(normal[0], a) - at(normal[1], a) == pytest.approx(at(slope[1], a) / 2)
    orthogonal, same, solved, projected = map(sides, [*displayed(vectors.projection(p))][-1].lines)
    assert same == normal and at(orthogonal[0], a) == pytest.approx(-at(slope[1], a) / 2)
    assert at(solved[1], a) == pytest.approx(best) and at(projected[1], a) == pytest.approx(z @ best)


RESTRICTED = [
    ("y = a + b*x", [], [], True),
    ("y = a*x + b/x", ["a = 2.5"], [[1, 0, 2.5]], False),
    ("y = [poly(x, 2)]", ["a1 + a2 = 1"], [[0, 1, 1, 1]], True),
    ("y = mu + lambda*x + s1*x^2", ["mu = 0", "s1/3 - lambda = -2"], [[1, 0, 0, 0], [0, -1, 1 / 3, -2]], True),
    ("y = [poly(x, 3)]", ["a0 = 2*a3"], [[1, 0, 0, -2, 0]], True),
]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("text", "subject_to", "rows", "ridge"), RESTRICTED)
def test_each_line_follows_under_constraints_and_a_ridge(text, subject_to, rows, ridge, weighted):
    model = lsqsym.Model(text).restricted(subject_to, ridge=ridge)
    p, known, z, y, w, a = at_random(lsqsym.derive(model, weighted=weighted))
    rows = np.reshape(rows, (-1, len(a) + 1))
    c, d, mu, charged = rows[:, :-1], rows[:, -1], np.arange(len(rows)) + 0.4, np.diag([t != 1 for t in p.terms])
    penalty = 0.7 * ridge * charged
    known |= dict(zip(map(p.write, p.multipliers), mu, strict=True)) | {p.write(p.ridge): 0.7}
    known[S_R] = w @ (y - z @ a) ** 2
    objective = known[S_R] + a @ penalty @ a + 2 * mu @ (c @ a - d)
    halves = np.array([*(-z.T @ (w * (y - z @ a)) + penalty @ a + c.T @ mu), *(c @ a - d)])

    def gap(line):
        left, right = (value(side, known) for side in sides(line)[-2:])
        return np.ravel(left - right)

    assert value(sides([*restrictions.objective(p)][-1].lines[0])[1], known) == pytest.approx(objective)
    for block, half in zip(displayed(calculus.derivatives(p)), halves, strict=True):
        first, *rest = block.lines[len(block.lines) > 2 :]
        assert [gap(first) / 2, *map(gap, rest)] == pytest.approx([half] * (1 + len(rest)))
    matrices, _, _, separate = [*displayed(system.collected(p))][:4]
    assert np.concatenate([*map(gap, separate.lines)]) == pytest.approx(halves)
    left, right = sides(matrices.lines[0])
    assert np.ravel(np.dot(*(value(each, known) for each in left.factors)) - value(right, known)) == pytest.approx(
        halves
    )

    letters = {p.Z: z, p.ys: y, p.W: np.diag(w), p.a: a, p.P: charged, p.C: c, p.d: d, p.mu: mu, p.write(p.ridge): 0.7}
    *lines, _ = [*vectors.gradient(p)][-1].lines
    found = [value(sides(line)[1], letters, np.dot) for line in lines]
    assert np.hstack(found) == pytest.approx([objective, objective, *2 * halves[: len(a)]])


@pytest.mark.parametrize(
    ("text", "grid", "subject_to"),
    [
        ("y = [poly(x, 2)]", ["x=-3:3"], None),
        ("y = a + b*x + 9.81*x^2", ["x=0:2:0.1"], None),
        ("log(y) = [1, sin(x), cos(x)]", ["x=0:5"], None),
        ("y = a + b*u + c*v", ["u=-1:1", "v=1,2,5"], "b + c = 1"),
        ("y = a + b*x", ["x=1:4"], "a = -2"),
    ],
)
def test_the_weights_on_a_grid_give_the_fit(text, grid, subject_to):
    columns = parse_grid(grid).columns
    ys = np.random.default_rng(2).uniform(1, 9, parse_grid(grid).size)
    result = lsqsym.fit(text, {**columns, "y": ys}, subject_to=subject_to)
    known = {m.Name("y", (m.Number(str(point)),)): y for point, y in enumerate(ys, 1)}
    step = lsqsym.explain(text, grid=grid, subject_to=subject_to).document.blocks[-1].blocks[-1]
    found = [value(sides(line)[1], known) for line in next(displayed(step.blocks)).lines]
    assert found == pytest.approx([*result.coefficients.values()], rel=1e-9)
