"""Solves the normal equations in fractions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

import sympy as sp
from sympy.polys.matrices import DomainMatrix

from lsqsym.algebra.derivation import Derivation
from lsqsym.algebra.evaluate import ExactRows


@dataclass(frozen=True)
class ExactFit:
    """A fit in SymPy rationals. It is exact unless `rows.rounded` lists a term, such as log(x).

    With dependent terms, `solution` is the one whose free coefficients are zero, and any multiple of a vector of
    `null_space` may be added to it.
    """

    rows: ExactRows
    totals: dict[sp.Symbol, sp.Rational]
    matrix: sp.ImmutableMatrix
    rhs: sp.ImmutableMatrix
    solution: tuple[sp.Rational, ...]
    null_space: tuple[tuple[sp.Rational, ...], ...]
    mean: sp.Rational
    s_r: sp.Rational
    s_t: sp.Rational


def solve_exactly(
    derivation: Derivation, columns: Mapping[str, Sequence[Fraction]], weights: Sequence[Fraction] | None = None
) -> ExactFit:
    """Put the rows into the derivation's sums and solve. `weights` go with a weighted derivation."""
    rows = ExactRows({**columns, **({} if weights is None else {derivation.weight.name: weights})})

    def total(summand: sp.Expr) -> sp.Rational:
        return sp.Rational(sum(rows[summand]))

    totals = {symbol: total(summand) for symbol, summand in derivation.sums.items()}
    matrix, rhs = derivation.matrix.xreplace(totals), derivation.rhs.xreplace(totals)
    reduced, pivots = DomainMatrix.from_Matrix(_independent(matrix.row_join(rhs), rows, derivation)).to_field().rref()
    solved = dict(zip(pivots, reduced[:, -1].to_Matrix(), strict=False))
    solution = tuple(solved.get(k, sp.S.Zero) for k in range(matrix.rows))
    null_space = reduced[:, :-1].nullspace_from_rref(pivots).to_Matrix().tolist()

    weight, response = derivation.weight, derivation.model.response
    mean, squares = total(weight * response) / total(weight), total(weight * response**2)
    s_r = squares - rhs.dot(solution)
    s_t = squares - mean**2 * total(weight)
    return ExactFit(rows, totals, matrix, rhs, solution, tuple(map(tuple, null_space)), mean, s_r, s_t)


def _independent(system: sp.ImmutableMatrix, rows: ExactRows, derivation: Derivation) -> sp.ImmutableMatrix:
    """Drop each equation that only the rounding of log(x) and the like keeps apart from the earlier ones."""
    if not rows.rounded:
        return system
    left, kept = [[*map(Fraction, row)] for row in system.tolist()], []
    for k, term in enumerate(derivation.model.terms):
        noise = Fraction(system[k, k]) / 10 ** (34 if term.has(*rows.rounded) else 70)
        if left[k][k] > noise:
            kept.append(k)
            for row in left[k + 1 :]:
                multiple = row[k] / left[k][k]
                row[:] = [entry - multiple * above for entry, above in zip(row, left[k], strict=True)]
    return system[kept or [0], :]
