"""A fit in fractions, from the decimals as they were written."""

from fractions import Fraction

from lsqsym.algebra import ExactFit, derive, relation_text, solve_exactly
from lsqsym.errors import LsqError
from lsqsym.fitting.problem import Problem
from lsqsym.model import to_text


def fit_exactly(problem: Problem) -> ExactFit:
    if not isinstance(problem.weighting, str | None):
        raise LsqError("For an exact fit, give the weights or error bars as a column of the data.")
    model, columns = problem.model, problem.table.read_exact(problem.names)
    weights: list[Fraction] | None = None
    if problem.weighting is not None:
        weights = [1 / value**2 if problem.absolute else value for value in columns[problem.weighting]]
    variables = {name: columns[name] for name in model.variables}
    ridge = Fraction(repr(float(problem.ridge or 0)))
    found = solve_exactly(derive(model, weighted=weights is not None), variables, weights, ridge)
    if found.rows.rounded:
        raise LsqError(f"{to_text(found.rows.rounded[0])} is not a fraction on this data, so leave out --exact.")
    if found.null_space:
        relation = relation_text(model.terms, found.null_space[0])
        raise LsqError(f"The terms are dependent on this data: {relation} in every row. Remove a term.")
    return found
