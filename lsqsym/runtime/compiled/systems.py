"""Several equations in compiled code, by the same steps as in NumPy."""

from __future__ import annotations

import math
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from lsqsym.runtime.compiled.model import (
    COEFFICIENT_ZEROS,
    EQUATION_COUNT,
    advance_sets,
    inlined,
    solve_sums,
    sum_rows,
)
from lsqsym.runtime.compiled.summing import CompiledRows
from lsqsym.runtime.compiled.tools import (
    added,
    added_squares,
    jit,
    kept_on_disk,
    square_roots,
    with_item,
)
from lsqsym.runtime.compiled.whole import (
    centre_of_rows,
    norms_of_parts,
    rounding_of_loops,
)
from lsqsym.runtime.model import Array
from lsqsym.runtime.passes import MOST_PASSES
from lsqsym.runtime.rows import BLOCK
from lsqsym.runtime.solution import (
    MOST_LOSS,
    VARIANCE_TOLERANCE,
    Solution,
    appraise,
    may_be_long_integers,
)
from lsqsym.runtime.stacks import LinkedEquations, SystemRows
from lsqsym.runtime.system_result import SystemResult, digits_of_set


class CompiledSystemRows(CompiledRows, SystemRows):
    """Rows of several equations that are summed on every core."""


class Progress(NamedTuple):
    """What is known of the rows, and then arrays of which each set fills a part."""

    n: int
    origin: Any
    parts: Any
    multipliers: Array
    coefficients: Array
    standard_errors: Array
    s_r_each: Array
    deviations: Array
    digits: Array  # For each equation. NaN until its fit is finished, and worth giving.


def advancer_of(each: LinkedEquations) -> Any:
    """Compile what `corrected`, `appraise` and `system_result` do for one set."""
    places = each.places
    equations = each.equations
    rounds_factors = each.rounds_factors
    expand = inlined(each.expand)
    bounds = inlined(each.bounds)
    judge_set = inlined(digits_of_set)
    zeros = (0.0,) * len(places)

    @inlined
    def advance(first: Any, step: Any, residuals: Any, progress: Any) -> Any:
        """Add a step to the fit, and give its Solution's fields and its freedom."""
        multipliers = zeros
        for k, place in enumerate(places):
            progress.multipliers[place] += step.multipliers[k]
            multipliers = with_item(multipliers, k, progress.multipliers[place])
        solution = Solution(multipliers, step.root, first.norms, step.residual, 0.0)
        n = progress.n * len(equations)
        is_sound, needs_refining, error = appraise(
            solution, step, rounding_of_loops(n), VARIANCE_TOLERANCE, MOST_LOSS, False
        )

        origin = distances = of_terms = progress.origin
        for k in range(len(origin)):
            distances = with_item(distances, k, abs(origin[k]))
        for k in range(len(origin) - EQUATION_COUNT, len(origin)):
            of_terms = with_item(of_terms, k, 0.0)
        coefficients = expand(multipliers, origin)
        variances = zeros
        for column in solution.root:
            variances = added_squares(variances, expand(column, of_terms), 1.0)
        unit_errors = square_roots(variances)
        parts = [progress.parts] * len(equations)
        expanded = coefficients, unit_errors, bounds(solution.norms, distances, parts)

        freedom = n - len(places)
        deviation = solution.residual / freedom**0.5 if freedom > 0 else math.nan
        is_rounded = rounds_factors or may_be_long_integers(origin)
        digits = judge_set(solution, error, deviation, expanded, is_rounded)
        is_finished = is_sound and not needs_refining and freedom >= 0

        for k, place in enumerate(places):
            progress.coefficients[place] = coefficients[k]
            progress.standard_errors[place] = deviation * unit_errors[k]
        share = freedom / len(equations) if freedom > 0 else math.nan
        for k, equation in enumerate(equations):
            progress.s_r_each[equation] = residuals[k] * residuals[k]
            progress.deviations[equation] = residuals[k] / share**0.5
            progress.digits[equation] = digits if is_finished else math.nan
        return solution[:], freedom

    return advance


@kept_on_disk
@jit
def fit_system_by_compiled_sums(variables: Any, weights: Any, constants: Any) -> Any:
    """A SystemResult's fields, as plain tuples, which are the quickest to return."""
    n, origin = centre_of_rows(variables, weights, constants)
    parts = norms_of_parts(variables, weights, constants, origin)
    size = len(COEFFICIENT_ZEROS)
    progress = Progress(
        n,
        origin,
        parts,
        np.zeros(size),
        np.empty(size),
        np.empty(size),
        np.empty(EQUATION_COUNT),
        np.empty(EQUATION_COUNT),
        np.empty(EQUATION_COUNT),
    )
    trial = COEFFICIENT_ZEROS
    firsts, residuals = solve_sums(
        sum_rows(variables, weights, constants, origin, trial)
    )
    steps = firsts
    passes = 1
    while True:
        solutions, freedoms = advance_sets(firsts, steps, residuals, progress)
        digits = progress.digits.min()
        if not math.isnan(digits) or passes == MOST_PASSES:
            break
        passes += 1
        trial = added(COEFFICIENT_ZEROS, progress.multipliers, 1.0)
        sums = sum_rows(variables, weights, constants, origin, trial)
        steps, residuals = solve_sums(sums)
    _, _, _, _, coefficients, errors, s_r_each, deviations, _ = progress
    fields = coefficients, errors, s_r_each.sum(), s_r_each, deviations, n, digits
    return fields, origin, solutions, freedoms


def fit_short_system(model: Any, variables: Any, weights: Any) -> SystemResult | None:
    """One compiled call. None for anything unusual, which is left to NumPy."""
    shape: Any = getattr(variables[0], "shape", ())
    if len(shape) != 1 or shape[0] > BLOCK:
        return None
    for column in variables if weights is None else (*variables, weights):
        is_plain = type(column) is np.ndarray and column.dtype == float
        if not is_plain or column.shape != shape:
            return None
    constants = tuple(vars(model).values())
    fields, origin, plain, freedoms = fit_system_by_compiled_sums(
        variables, weights, constants
    )
    if math.isnan(fields[-1]):
        return None
    solutions = list(starmap(Solution, plain))
    origins = [origin] * len(solutions)
    return SystemResult._make((*fields, model, origins, solutions, freedoms))
