"""Twelve digits for many short series: one more refinement, in pairs of doubles."""

from __future__ import annotations

from typing import Any

import numpy as np

from lsqsym.runtime.batches.fitting import Fits, fits_of, judged
from lsqsym.runtime.batches.group import Group
from lsqsym.runtime.batches.paired import Paired, paired, split_product
from lsqsym.runtime.exact import (
    EXACT_TOLERANCE,
    RESIDUAL_SHARE,
    SHORT,
    keeps_digits,
    mendable_error,
)
from lsqsym.runtime.looped import every_sum, solve_in_loops
from lsqsym.runtime.pairs import PAIR_EPSILON
from lsqsym.runtime.passes import corrected
from lsqsym.runtime.result import in_terms
from lsqsym.runtime.rows import adjusted
from lsqsym.runtime.solution import Solution, effects_of
from lsqsym.runtime.sums import NO_RESIDUAL

PAIR_ROUNDINGS = 8  # As many as a column, its sums and the solve come to.


def exact_fits(group: Group) -> Fits:
    """A fit that is still short of twelve digits is not ok."""
    fits = fits_of(group, EXACT_TOLERANCE)
    if np.max(group.n) > SHORT:
        return fits._replace(ok=fits.ok & (fits.digits >= 1))
    error = mendable_error(group.model, fits.error_bounds)
    if np.all(is_exact(fits, error)):
        return fits
    keeps_s_r = np.all(error <= RESIDUAL_SHARE * fits.solution.residual)
    shares_terms = all(term.shape[1] == 1 for term in group.columns[:-1])
    refine = refined_by_sums if keeps_s_r and shares_terms else refined_by_residuals
    fits = judged_in_pairs(group, *refine(group, fits), fits.ok)
    ours, _ = fits.error_bounds  # The promise leaves out the rounding of calls.
    return fits._replace(ok=fits.ok & is_exact(fits, ours))


def is_exact(fits: Fits, error: Any) -> Any:
    least = NO_RESIDUAL * fits.response_norm
    return keeps_digits(fits, error, np.maximum(fits.solution.residual, least))


def refined_by_sums(group: Group, fits: Fits) -> tuple[Solution, Any]:
    """Solve for what the normal equations leave over. S_r stays as it is."""
    solution, constant = fits.solution, group.model.constant
    *terms, _ = paired_columns(group, slice(1))  # One fit has the terms of all.
    table = Paired.side_by_side(terms)
    weighted = table if group.weights is None else table * group.weights
    left_over, rounded = split_product(weighted, group.factors[-1])

    trial = list(map(paired, solution.multipliers))
    if constant is not None:  # Those sums are of the response about zero.
        trial[constant] += group.origin[-1]
    for term, multiplier in zip(terms, trial, strict=True):
        gram_column = (weighted * term).total()
        left_over -= gram_column[:, None] * multiplier

    # The step is V Vᵀ times what is left over, and V is right to EXACT_TOLERANCE.
    root = np.array([np.hstack(column) for column in solution.root])  # Vᵀ
    in_fitted = root @ left_over.high
    steps: Any = list(map(paired, root.T @ in_fitted))
    from_sums = abs(root) @ (group.rounding * rounded)
    error = (from_sums + EXACT_TOLERANCE * abs(in_fitted)).sum(axis=0)
    return corrected(solution, solution._replace(multipliers=steps)), error


def refined_by_residuals(group: Group, fits: Fits) -> tuple[Solution, Any]:
    """Fit the residuals, with every step in pairs. It is slower, but mends S_r too."""

    def paired_dot(left: Paired, right: Paired) -> Paired:
        products = left * right
        if group.weights is not None:
            products *= group.weights
        return products.total()

    columns = paired_columns(group, slice(None))
    columns = adjusted(columns, weights=None, trial=fits.solution.multipliers)
    sums = every_sum(paired_dot, columns)
    step = solve_in_loops(len(group.model.terms), sums, constant=None, sqrt=np.sqrt)
    is_rounding = step.residual < NO_RESIDUAL * fits.response_norm
    residual: Any = np.where(is_rounding, 0, step.residual)
    step = step._replace(root=fits.solution.root, residual=residual)
    return corrected(fits.solution, step), 0.0  # No error but that of the pairs.


def paired_columns(group: Group, some: slice) -> Any:
    """The columns of some of the fits, without their weights."""
    model = group.model
    factors = [paired(factor[:, some]) for factor in group.factors]
    if hasattr(model, "exact_factors"):  # Some factor is a polynomial, such as x - 0.1.
        variables = (variable[:, some] for variable in group.variables)
        factors = model.exact_factors(paired, *variables)
    origin = [start[some] for start in group.origin]
    return model.columns(origin, Paired(group.one), *factors)


def judged_in_pairs(group: Group, solution: Solution, error: Any, ok: Any) -> Fits:
    """For a solution whose multipliers are pairs. The error of those is added."""
    multipliers: Any = solution.multipliers
    coefficients = group.model.expand(multipliers, [*map(Paired, group.origin)])
    solution = solution._replace(multipliers=[each.high for each in multipliers])
    _, root, term_norms, rounding = in_terms(group, solution)
    expanded = [c.high + c.low for c in coefficients], root, term_norms, rounding
    _, from_columns = effects_of(solution.norms, solution)
    _, from_factors = effects_of(rounding, solution)
    from_pairs = PAIR_ROUNDINGS * PAIR_EPSILON * (from_columns + from_factors)
    return judged(group, solution, expanded, error + from_pairs, ok)
