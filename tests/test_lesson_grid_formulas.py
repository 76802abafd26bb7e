"""A grid whose size is a symbol: every formula, read back in fractions on a grid of one size."""

import random
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
import sympy as sp
from exact_reading import Reader, checked_step, fractions, written
from reading import lines, step
from test_lesson_formulas import LINE, QUADRATIC, SIGMA, label
from test_lesson_systems import needs_latex
from test_render import check_latex

import lsqsym
from lsqsym import LsqError
from lsqsym.lesson import maths as m

N, M, H, P, K = 7, 4, Fraction(2, 5), Fraction(-3, 2), Fraction(5, 3)
AXES = {
    "x=1:n": range(1, N + 1),
    "x=0:m": range(M + 1),
    "x=-m:m": range(-M, M + 1),
    "x=n:1:-1": range(N, 0, -1),
    "x=-n:-1": range(-N, 0),
    "x=1:2*n-1:2": range(1, 2 * N, 2),
    "x=0:1:1/n": [Fraction(k, N) for k in range(N + 1)],
    "x=0:n*h:h": [k * H for k in range(N + 1)],
    "x=p:p+n*h:h": [P + k * H for k in range(N + 1)],
    "x=-2*h:2*h:h": [k * H for k in range(-2, 3)],
    "t=1:m": range(1, M + 1),
    "t=0,1,3": [0, 1, 3],
}


class GridReader(Reader):
    def __call__(self, node):
        match node:
            case m.Call(m.Name("Var" | "Cov")):
                return self.known[self.key(node)]
        return super().__call__(node)


def check_grid(text, terms, grid, constraints=(), **options):
    points = fractions([*product(*map(AXES.get, grid))])
    columns = {each[0]: column for each, column in zip(grid, points.T, strict=True)}
    size = len(points)
    design = np.column_stack([np.full(size, Fraction(1)) * eval(term, {**columns, "k": K}) for term in terms.values()])
    draw = random.Random(size)
    y = np.array([Fraction(draw.randint(-50, 50)) for _ in points])
    rows = fractions(constraints).reshape(-1, len(terms) + 1)
    bordered = np.block([[design.T @ design, rows[:, :-1].T], [rows[:, :-1], np.zeros((len(rows),) * 2, int)]])
    inverse = fractions(sp.Matrix(bordered).inv().tolist())
    estimates = inverse @ np.concatenate([design.T @ y, rows[:, -1]])

    known = columns | {"y": y, "i": np.arange(1, size + 1), "m": M, "h": H, "p": P, "k": K, "σ": SIGMA}
    known |= {"n": N, "N": size} if "n" in "".join(grid) else {"n": size}
    known["e"] = y - design @ estimates[: len(terms)]
    names = [written(label(name)) for name in terms]
    hats = [written(m.Name(each.text, each.sub, accent="hat")) for each in map(label, terms)]
    known |= dict(zip(names, estimates, strict=False))
    for (j, first), (k, second) in product(enumerate(hats), repeat=2):
        known[f"Var({first})" if j == k else f"Cov({first}, {second})"] = SIGMA**2 * inverse[j, k]

    lesson = lsqsym.explain(text, grid=grid, properties=True, **options)
    reader = GridReader(known, size)
    checked_step(step(lesson, "closed form"), reader)  # It defines the means, and the sums about them.
    for line, axis in zip(lines(lesson, "Sum the powers"), grid, strict=False):
        listed = [reader(part) for _, part in line.parts[1][1].parts if part != m.DOTS]
        assert [*listed[:2], listed[-1]] == [*AXES[axis][:2], AXES[axis][-1]]
    checked_step(step(lesson, "Sum the powers"), reader, lambda line: "," in line)
    assert checked_step(step(lesson, "into the solution"), reader) == len(terms)
    assert checked_step(step(lesson, "into the variances"), reader) == len(terms) * (len(terms) + 1) // 2


@pytest.mark.parametrize("axis", [each for each in AXES if each[0] == "x"])
@pytest.mark.parametrize(("text", "terms"), [("y = a + b*x", LINE), ("y = [poly(x, 2)]", QUADRATIC)])
def test_every_formula_holds_on_each_axis(text, terms, axis):
    check_grid(text, terms, [axis])


@pytest.mark.parametrize(
    ("text", "terms", "grid"),
    [
        ("y = b*x", {"b": "x"}, ["x=1:n"]),
        ("y = a*x - b*x^3/2", {"a": "x", "b": "-x**3/2"}, ["x=0:m"]),
        ("y = [poly(x, 3)]", QUADRATIC | {"a3": "x**3"}, ["x=1:n"]),
        ("y = [poly(x, 4)]", QUADRATIC | {"a3": "x**3", "a4": "x**4"}, ["x=-m:m"]),
        ("y = a + b*x + c*t + d*x*t", LINE | {"c": "t", "d": "x*t"}, ["x=1:n", "t=1:m"]),
        ("y = a + b*x + c*t", LINE | {"c": "t"}, ["x=1:n", "t=0,1,3"]),
    ],
)
def test_every_formula_holds_for_each_model(text, terms, grid):
    check_grid(text, terms, grid)


def test_every_formula_holds_with_constants_and_constraints():
    check_grid("y = a + b*(x - k)^2", {"a": "1", "b": "(x - k)**2"}, ["x=1:n"], constants={"k": None})
    check_grid("y = a + b*x", LINE, ["x=1:n"], [[0, 1, 2]], subject_to="b = 2")
    check_grid("y = a + b*x", LINE, ["x=1:n"], [[1, K, P]], subject_to="a + b*k = p", constants={"k": None, "p": None})


def test_the_slope_is_the_textbook_one():
    assert "b = 12 Σ (i − (n + 1)/2)yᵢ/(n(n² − 1))" in lsqsym.explain("y = a + b*x", grid="x=1:n").render()


@pytest.mark.parametrize(("text", "grid"), [("y = a + b*sin(x)", "x=1:n"), ("y = [poly(x, 3)]", "x=p:p+n*h:h")])
def test_a_sum_with_no_short_formula_stays_a_sum(text, grid):
    page = lsqsym.explain(text, grid=grid).render()
    assert "point by point" in page and "Put the formulas" not in page


@pytest.mark.parametrize(
    ("text", "grid", "message"),
    [
        ("y = a + b*x", "x=1:b", "b is a name of the model"),
        ("y = a + b*x", "x=1:n:2", "do not lead from 1 to n"),
        ("y = a + b*x", "x=n:1", "do not lead from n to 1"),
        ("y = a + b*x", "x=1:sqrt(n)", "is not a grid"),
        ("y = [poly(x, 2)]", "x=h:2*h:h", "dependent on this grid"),
    ],
)
def test_refusals_name_the_cause(text, grid, message):
    with pytest.raises(LsqError, match=message):
        lsqsym.explain(text, grid=grid)


def test_code_needs_a_grid_in_numbers():
    with pytest.raises(LsqError, match="Only a derivation"):
        lsqsym.generate("y = a + b*x", grid="x=1:n")


@needs_latex
def test_the_page_is_typeset(tmp_path):
    check_latex(lsqsym.explain("y = [poly(x, 3)]", grid="x=1:n", properties=True), tmp_path)


@pytest.mark.parametrize(
    ("option", "named", "in_numbers", "title"),
    [
        ("grid", "x=1:n", "x=1:5", "Read off"),
        ("grid", "x=0,1,2n", "x=0,1,10", "Read off"),
        ("over", "x=0:n", "x=0:5", "Solve"),
    ],
)
def test_a_constant_may_stand_in_a_range_alone(option, named, in_numbers, title):
    text = "y = a + b*x" if option == "grid" else "x^2 = a + b*x"
    lesson = lsqsym.explain(text, constants={"n": 5}, **{option: named})
    assert lines(lesson, title) == lines(lsqsym.explain(text, **{option: in_numbers}), title)
    with pytest.raises(LsqError, match="m is not a free name"):
        lsqsym.explain(text, constants={"n": 5, "m": 1}, **{option: named})


def test_code_for_a_grid_takes_its_constant_and_names_it():
    source = lsqsym.generate("y = a + b*x", grid="x=1:n", constants={"n": 5})
    assert "generate 'y = a + b*x' --const n=5 --grid x=1:n" in source
    assert "[-2, -1, 0, 1, 2]" in source
