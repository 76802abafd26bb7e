"""Solves the normal equations in fractions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

import sympy as sp
from sympy.polys.matrices import DomainMatrix

from lsqsym.algebra.derivation import Derivation
from lsqsym.algebra.evaluate import ExactRows

_Vector = tuple[sp.Rational, ...]


@dataclass(frozen=True)
class ExactFit:
    """A fit in SymPy rationals. It is exact unless `rows.rounded` lists a term, such as log(x).

    With dependent terms, `solution` is the one whose free coefficients are zero, and any multiple of a vector of
    `null_space` may be added to it. `matrix` and `rhs` are A and b, and `s_r` is the sum of squared residuals: all
    three leave out any penalty and constraints. `mean` and `s_t` take the rows of several equations together.
    """

    rows: ExactRows
    totals: dict[sp.Symbol, sp.Rational]
    matrix: sp.ImmutableMatrix
    rhs: sp.ImmutableMatrix
    solution: tuple[sp.Rational, ...]
    multipliers: tuple[sp.Rational, ...]
    null_space: tuple[tuple[sp.Rational, ...], ...]
    mean: sp.Rational
    s_r: sp.Rational
    s_t: sp.Rational


def solve_exactly(
    derivation: Derivation,
    columns: Mapping[str, Sequence[Fraction]],
    weights: Sequence[Fraction] | None = None,
    ridge: Fraction = Fraction(0),
) -> ExactFit:
    """Put the rows into the derivation's sums and solve. `weights` and `ridge` go with a derivation that has them."""
    rows = ExactRows({**columns, **({} if weights is None else {derivation.weight.name: weights})})
    rows.rounded += derivation.model.rounded

    def total(summand: sp.Expr) -> sp.Rational:
        return sp.Rational(sum(rows[summand]))

    def in_numbers(entries: sp.ImmutableMatrix) -> sp.ImmutableMatrix:
        return entries.xreplace(totals) if derivation.has_rows else entries.applyfunc(total)

    totals = {symbol: total(summand) for symbol, summand in derivation.summands.items()}
    matrix, rhs, size = in_numbers(derivation.matrix), in_numbers(derivation.rhs), derivation.matrix.rows
    system = in_numbers(derivation.system).xreplace(dict.fromkeys(derivation.ridge.free_symbols, sp.Rational(ridge)))
    found, null_space = _solved(system, _dependent_but_for_rounding(system, derivation.model.terms, rows.rounded))
    solution = sp.Matrix(found[:size])

    count, summed, squares = (
        sum(total(weight * equation.response**power) for equation, weight in derivation.parts) for power in range(3)
    )
    mean = summed / count
    s_r = squares - solution.dot(2 * rhs - matrix * solution)
    s_t = squares - mean**2 * count
    free = tuple(vector[:size] for vector in null_space)
    return ExactFit(rows, totals, matrix, rhs, found[:size], found[size:], free, mean, s_r, s_t)


def _solved(system: sp.ImmutableMatrix, free: list[int]) -> tuple[_Vector, list[_Vector]]:
    """One solution and the null space. The `free` unknowns lose their equations, and are eliminated last."""
    kept = [k for k in range(system.rows) if k not in free]
    order = [*kept, *free]
    reduced, pivots = DomainMatrix.from_Matrix(system[kept or [0], [*order, -1]]).to_field().rref()
    solved = {order[pivot]: value for pivot, value in zip(pivots, reduced[:, -1].to_Matrix(), strict=False)}
    null_space = reduced[:, :-1].nullspace_from_rref(pivots).to_Matrix().tolist()
    solution = tuple(solved.get(k, sp.S.Zero) for k in range(system.rows))
    return solution, [tuple(vector[order.index(k)] for k in range(system.rows)) for vector in null_space]


def _dependent_but_for_rounding(
    system: sp.ImmutableMatrix, terms: Sequence[sp.Expr], rounded: Sequence[sp.Expr]
) -> list[int]:
    """Each term that only the rounding of log(x) and the like keeps apart from the earlier ones."""
    if not rounded:
        return []
    matrix, constraints = system[: len(terms), : len(terms)], system[len(terms) :, : len(terms)]
    # A dependence that a constraint removes is none.
    constrained = matrix + (1 + matrix.trace()) * constraints.T * constraints
    left, dependent = [[*map(Fraction, row)] for row in constrained.tolist()], []
    for k, term in enumerate(terms):
        if left[k][k] <= Fraction(matrix[k, k]) / 10 ** (34 if term.has(*rounded) else 70):
            dependent.append(k)
            continue
        for row in left[k + 1 :]:
            multiple = row[k] / left[k][k]
            row[:] = [entry - multiple * above for entry, above in zip(row, left[k], strict=True)]
    return dependent
