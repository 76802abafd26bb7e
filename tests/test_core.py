"""The core on fractions, and the statements that are recorded from it or derived beside it."""

from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from hypothesis import assume, given
from hypothesis import strategies as st
from oracle import exact, reference

import lsqsym
from lsqsym.codegen import plan_of
from lsqsym.codegen.plan import as_written
from lsqsym.codegen.row_program import RowProgram
from lsqsym.codegen.solve_program import PivotRoot, SolveProgram
from lsqsym.runtime import core


@given(st.integers(1, 7), st.integers(0, 2**32))
def test_the_core_solves_exactly_in_fractions(size, seed):
    table = np.random.default_rng(seed).integers(-9, 10, (size + 1, size + 3))
    truth = reference([*map(exact, table[:-1])], exact(table[-1]))
    assume(truth)
    remainders, multiples, root, multipliers = {}, {}, {}, [None] * size
    core.eliminate(size, table.dot(table.T) * Fraction(1), remainders, multiples)
    core.substitute_back(size, multiples, multipliers)
    core.invert(size, multiples, [Fraction(1)] * size, root)  # With no square roots, R D⁻¹ Rᵀ is the inverse.
    unit = np.array([[root.get((j, k), 0) for k in range(size)] for j in range(size)])
    assert (multipliers, remainders[size, size]) == (truth.coefficients, truth.s_r)
    assert (unit / [remainders[k, k] for k in range(size)]).dot(unit.T).tolist() == truth.inverse


@given(st.integers(1, 7), st.integers(0, 2**32))
def test_the_core_can_work_in_one_matrix(size, seed):
    table = np.random.default_rng(seed).integers(-9, 10, (size + 1, size + 3))
    truth = reference([*map(exact, table[:-1])], exact(table[-1]))
    assume(truth)
    matrix = table.dot(table.T) * Fraction(1)
    core.eliminate(size, matrix, matrix, matrix)
    core.substitute_back(size, matrix, matrix[size])
    assert matrix[size].tolist() == [*truth.coefficients, truth.s_r]


def run(statements, values):
    for target, value in statements:
        values[target] = value.xreplace(values).replace(PivotRoot, sp.sqrt).doit()
    return values


@pytest.mark.parametrize(
    "model",
    ["y = a", "y = b*x", "y = a + b*x", "y = b*x + a", "y = a*x + b*z", "y = b*x + a + c*z", "y = [poly(x, 5)]"],
)
def test_the_printed_solve_is_the_exact_one(model):
    program = SolveProgram(plan_of(lsqsym.Model(model)))
    data = dict(
        zip(sp.symbols("x z y"), np.random.default_rng(0).integers(-9, 10, (3, 12)).astype(object), strict=True)
    )
    columns = [
        sp.lambdify([*data], column)(*data.values()) + 0 * data[sp.Symbol("x")] for column in program.plan.columns
    ]
    *terms, response = columns[: program.plan.size + 1]
    table = np.array([*terms, response])
    values = dict(zip(program.gram, map(sp.Integer, table.dot(table.T).flat), strict=True))
    values = run((each for paragraph in program.solved.paragraphs for each in paragraph.statements), values)

    truth, root = reference(terms, response), sp.Matrix(program.solved.root).xreplace(values)
    assert [values[each] for each in program.multipliers] == truth.coefficients
    assert (root.T * root).tolist() == truth.inverse
    assert program.solved.s_r.xreplace(values) == truth.s_r
    assert program.solved.s_t.xreplace(values) == (truth.s_t if program.plan.has_constant else truth.squares)


@pytest.mark.parametrize(
    ("model", "line"),
    [
        ("y = a + b*x", "b = s_xy / s_xx"),
        ("y = a + b*x", "a = mean_y - b * mean_x"),
        ("V = E - R*I", "s_IV = sum_IV - mean_I * sum_V"),
        ("y = b*x", "b = sum_xy / sum_x2"),
        ("y = a", "a = sum_y / n"),
        ("y = a*x + b*z", "determinant = sum_x2 * sum_z2 - sum_xz**2"),
    ],
)
def test_one_or_two_coefficients_have_the_closed_form(model, line):
    assert f"        {line}\n" in lsqsym.generate(model, check=False)


@pytest.mark.parametrize("family", ["chebyshev", "legendre"])
@pytest.mark.parametrize("argument", ["x", "2*x - 1", "(x - 2005)/5"])
def test_orthogonal_polynomials_come_from_their_recurrence(family, argument):
    plan = as_written(plan_of(lsqsym.Model(f"y = [{family}({argument}, 9)]")))
    statements = RowProgram(plan).polynomials
    assert sp.Poly(statements[-1].value, sp.Symbol("x")).degree() == 1
    values = run(statements, {})
    assert all(sp.expand(values[f.symbol] - f.expression) == 0 for f in plan.factors if f.symbol in values)
