"""Reads the displayed mathematics back, at random values, and holds each line to the one before."""

import operator
from functools import reduce

import numpy as np
import pytest
import sympy as sp

import lsqsym
from lsqsym.lesson import calculus, vectors
from lsqsym.lesson import maths as m
from lsqsym.lesson.document import Equations
from lsqsym.lesson.problem import Problem

N = 9
CALLS = {
    "sin": np.sin,
    "cos": np.cos,
    "ln": np.log,
    "max": np.maximum,
    "where": np.where,
    "step": lambda u: 1.0 * (u >= 0),
}
MODELS = [
    "y = a0 + a1*x", "V = E - R*I", "y = a*x", "y = [poly(x, 3)]", "y = a + b*x1 + c*x2", "y = a + b/x + 9.81*x^2",
    "1/T = A + B*log(R) + C*log(R)^3", "x^2 + y^2 = a + b*x + c*y", "y = [1, sin(2*t), cos(2*t)]", "y = [2, -x/3]",
    "y = a*(x - 1) - b*(x + 2)^2", "y = [abs(x - 1), max(x - 1, 0), step(x - 1.5), where(x < 1, x^2, 2)]",
]  # fmt: skip


def value(node, known, multiply=operator.mul):
    def of(part):
        return value(part, known, multiply)

    match node:
        case m.Name():
            return known[node]
        case m.Number(text):
            return float(text)
        case m.Chain([(_, left), ("<", right)]):
            return of(left) < of(right)
        case m.Chain(parts):
            return sum({"": 1, "+": 1, "−": -1}[sign] * of(part) for sign, part in parts)
        case m.Product(factors):
            return reduce(multiply, map(of, factors))
        case m.Power(base, m.TRANSPOSE):
            return of(base).T
        case m.Power(base, exponent):
            return np.linalg.inv(of(base)) if np.ndim(of(base)) == 2 else of(base) ** of(exponent)
        case m.Ratio(top, bottom):
            return of(top) / of(bottom)
        case m.Fenced(inner, fence):
            return abs(of(inner)) if fence == "||" else of(inner)
        case m.Call(m.Power(function, exponent), argument):
            return of(m.Call(function, argument)) ** of(exponent)
        case m.Call(function, m.Chain(parts)) if parts[-1][0] == ",":
            return CALLS[function.text](*(of(part) for _, part in parts))
        case m.Call(function, argument):
            return CALLS[function.text](of(argument))
        case m.Total(summand):
            assert not isinstance(summand, m.Chain), "a sum of several terms needs brackets"
            return np.broadcast_to(of(summand), N).sum()
        case m.Grid(rows, "||"):
            return np.linalg.det([[of(cell) for cell in row] for row in rows])
    raise AssertionError(node)


def sides(line):
    return [part for _, part in line.parts]


@pytest.fixture(params=[(text, weighted) for text in MODELS for weighted in (False, True)], ids=str)
def case(request):
    p = Problem.of_model(lsqsym.derive(request.param[0], weighted=request.param[1]))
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


def test_the_closed_form_is_the_minimum(case):
    p, known, z, y, w, _ = case
    best = dict(zip(map(p.write, p.coefficients), np.linalg.lstsq(z * w[:, None] ** 0.5, y * w**0.5)[0], strict=True))
    checked = set()
    for line in (line for block in calculus.closed_form(p) if isinstance(block, Equations) for line in block.lines):
        for name, formula in map(sides, sides(line) if line.parts[1][0] == "," else [line]):
            known[name] = value(formula, known)
            if name in best:
                assert known[name] == pytest.approx(best[name], rel=1e-6)
                checked.add(name)
    assert checked == set(best)


def test_the_matrix_and_projection_routes_follow(case):
    p, _, z, y, w, a = case
    best = np.linalg.lstsq(z * w[:, None] ** 0.5, y * w**0.5)[0]

    def at(node, coefficients):
        return value(node, {p.Z: z, p.ys: y, p.W: np.diag(w), p.a: coefficients}, np.dot)

    s_r, expanded, slope, normal = map(sides, [*vectors.gradient(p)][-1].lines)
    assert [at(s_r[1], a), at(expanded[1], a)] == pytest.approx([w @ (y - z @ a) ** 2] * 2)
    assert at(slope[1], a) == pytest.approx(-2 * z.T @ (w * (y - z @ a)))
    assert at(normal[0], a) - at(normal[1], a) == pytest.approx(at(slope[1], a) / 2)
    orthogonal, same, solved, projected = map(sides, [*vectors.projection(p)][-2].lines)
    assert same == normal and at(orthogonal[0], a) == pytest.approx(-at(slope[1], a) / 2)
    assert at(solved[1], a) == pytest.approx(best) and at(projected[1], a) == pytest.approx(z @ best)
