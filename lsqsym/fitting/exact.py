"""A fit in fractions, from the decimals as they were written."""

from fractions import Fraction

import numpy as np
import sympy as sp
from numpy.typing import NDArray
from sympy.polys.matrices import DomainMatrix

from lsqsym.algebra import ExactFit, derive, relation_text, solve_exactly
from lsqsym.errors import DependentTermsError, LsqError
from lsqsym.fitting.found import Solved
from lsqsym.fitting.restrictions import binding, holding
from lsqsym.model import Model, to_text


def fit_exactly(model: Model, solved: Solved, columns: NDArray[np.object_], ridge: float | None) -> ExactFit:
    """`columns` holds the variables, and then any weights."""
    model = held_at_bounds(model, solved)
    values, weights = columns[: len(model.variables)], None
    if len(columns) > len(values):
        weights, counted = columns[-1].tolist(), columns[-1] != 0
        # A row of zero weight may lie outside the model's domain. It keeps its place, with another row's values.
        values = np.where(counted, values, values[:, counted.argmax(), None])
    variables = dict(zip(model.variables, values.tolist(), strict=True))
    found = solve_exactly(derive(model, weighted=weights is not None), variables, weights, Fraction(repr(ridge or 0)))
    if found.rows.rounded:
        raise LsqError(f"{to_text(found.rows.rounded[0])} is not a fraction on this data, so leave out --exact.")
    if found.null_space:
        relation = relation_text(model.terms, found.null_space[0])
        raise DependentTermsError(f"The terms are dependent on this data: {relation} in every row. Remove a term.")
    return found


def held_at_bounds(model: Model, solved: Solved) -> Model:
    """With those that bind as equalities."""
    return holding(model, {}, binding(model, {}, solved), "Leave out --exact.") if model.bounds else model


def with_exact_values(solved: Solved, exact: ExactFit) -> Solved:
    """The fit in doubles, with the nearest double to each number that is known exactly."""
    coefficients = np.array([*map(Fraction, exact.solution)], float)
    r2 = float(1 - exact.s_r / exact.s_t) if exact.s_t else np.nan
    dof = solved.n - solved.root.shape[1]
    deviation = float(sp.sqrt(exact.s_r.evalf(30) / dof)) if dof > 0 else np.nan
    sums = float(exact.s_r), float(exact.s_t), r2, deviation
    return Solved(coefficients, solved.root, *sums, solved.n, solved.digits)


def inverse_of(model: Model, exact: ExactFit, *, weighted: bool) -> sp.Matrix:
    """Of the normal equations' matrix."""
    derivation, size = derive(model, weighted=weighted), len(model.terms)
    system = derivation.system[:, :-1].xreplace(exact.totals).subs(derivation.ridge, 0)
    # The coefficients' corner: any other rows belong to Lagrange multipliers.
    return DomainMatrix.from_Matrix(system).to_field().inv().to_Matrix()[:size, :size]
