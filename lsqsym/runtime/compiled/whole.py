"""The whole fit in compiled code, by the same steps as in NumPy."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from lsqsym.runtime.compiled.matrices import solve_by_gram_schmidt
from lsqsym.runtime.compiled.model import (
    CONSTANT,
    FACTOR_ZEROS,
    PART_ZEROS,
    ROUNDS_FACTORS,
    TERM_ZEROS,
    bounds_of,
    expand_multipliers,
    inlined,
    row_columns,
    row_factors,
    row_parts,
    solve_sums,
    sum_rows,
)
from lsqsym.runtime.compiled.tools import (
    add_product,
    added,
    added_squares,
    jit,
    kept_on_disk,
    square_roots,
    with_item,
)
from lsqsym.runtime.core import eliminate, invert, substitute_back
from lsqsym.runtime.model import EPSILON, Array
from lsqsym.runtime.passes import MOST_PASSES
from lsqsym.runtime.result import NO_SPREAD, Result
from lsqsym.runtime.rows import BLOCK
from lsqsym.runtime.solution import (
    MOST_LOSS,
    VARIANCE_TOLERANCE,
    Solution,
    appraise,
    effects_of,
    is_worth_giving,
    magnified,
    may_be_long_integers,
    relative_error,
    rounding_of_sums,
    size_of,
)
from lsqsym.runtime.triangles import error_of_qr

SAFE_NORM = 1e140  # Between this and its inverse, a norm can be squared.


class CompiledResult(NamedTuple):
    """A fit. If it is not ok, its numbers are NaN."""

    coefficients: Array
    standard_errors: Array
    s_r: float
    r2: float
    n: int
    digits: float
    ok: bool


class Verdict(NamedTuple):
    """A solution's statistics. Its lists are tuples."""

    coefficients: Any
    standard_errors: Any
    s_r: float
    s_t: float
    r2: float
    n: int
    digits: float
    deviation: float
    ok: bool


def share_with_numba() -> None:
    """Let compiled code call the functions that NumPy's steps use."""
    functions: list[Any] = [eliminate, substitute_back, invert, rounding_of_sums]
    functions += [magnified, size_of, appraise, error_of_qr, effects_of, relative_error]
    functions += [may_be_long_integers, is_worth_giving]
    for function in functions:
        register_jitable(error_model="numpy", forceinline=True)(function)


@inlined
def weight_of(weights: Any, row: Any) -> float:
    if weights is None:
        return 1.0
    return np.float64(weights[row])  # In Numba, `float` keeps a float32.


@inlined
def centre_of_rows(variables: Any, weights: Any, constants: Any) -> tuple[int, Any]:
    """The number of rows of positive weight, and each factor's weighted mean."""
    n = 0
    total = 0.0
    sums = FACTOR_ZEROS
    for row in range(len(variables[0])):
        weight = weight_of(weights, row)
        factors = row_factors(variables, constants, row)
        n += weight != 0
        total = add_product(total, weight, 1.0)
        sums = added(sums, factors if weight != 0 else FACTOR_ZEROS, weight)
    return n, added(FACTOR_ZEROS, sums, 1 / total)


@inlined
def rounding_of_loops(n: int) -> Any:
    """Stretches are shorter than blocks, so there are more of them to add up."""
    return rounding_of_sums(n) + EPSILON * n / BLOCK


@jit
def is_flat_response(variables: Any, weights: Any, constants: Any, origin: Any) -> bool:
    for row in range(len(variables[0])):
        response = row_columns(variables, None, constants, origin, None, row)[-1]
        if response != 0 and weight_of(weights, row) != 0:
            return False
    return True


@inlined
def solve_compiled(
    variables: Any, weights: Any, constants: Any, origin: Any, n: int
) -> tuple[Any, float]:
    """As `solve_by_sums`. Where sums will not do, the error is infinite."""
    solution = step = solve_sums(
        sum_rows(variables, weights, constants, origin, TERM_ZEROS)
    )
    rounding = rounding_of_loops(n)
    is_flat = solution.norms[-1] == 0
    is_flat = is_flat and is_flat_response(variables, weights, constants, origin)
    for _ in range(MOST_PASSES):
        is_sound, needs_refining, error = appraise(
            solution, step, rounding, VARIANCE_TOLERANCE, MOST_LOSS, is_flat
        )
        if not (is_sound and needs_refining):
            return solution, error if is_sound else math.inf
        trial, root, norms, _, spread = solution
        step = solve_sums(sum_rows(variables, weights, constants, origin, trial))
        multipliers = added(trial, step.multipliers, 1.0)
        solution = Solution(multipliers, root, norms, step.residual, spread)
    return solution, math.inf


@inlined
def norms_of_parts(variables: Any, weights: Any, constants: Any, origin: Any) -> Any:
    """As `measure_parts`. The last part only keeps the tuple from being empty."""
    squares = PART_ZEROS
    if len(PART_ZEROS) > 1:
        for row in range(len(variables[0])):
            parts = row_parts(variables, constants, origin, row)
            for k in range(len(parts)):
                if not math.isfinite(parts[k]):
                    parts = with_item(parts, k, 0.0)
            squares = added_squares(squares, parts, weight_of(weights, row))
    return square_roots(squares)


@inlined
def s_t_of_rows(
    variables: Any, weights: Any, constants: Any, origin: Any, solution: Any
) -> Any:
    s_t, squares = solution.spread**2, solution.norms[-1] ** 2
    if CONSTANT < 0:  # Then the sums do not hold it.
        mass = total = squares = 0.0
        for row in range(len(variables[0])):
            weight = weight_of(weights, row)
            if weight != 0:
                response = row_factors(variables, constants, row)[-1] - origin[-1]
                mass += weight
                total += weight * response
                squares += weight * response * response
        s_t = squares - total / mass * total
    return s_t if s_t > NO_SPREAD**2 * squares else 0.0


@inlined
def verdict_on(solution: Any, error: float, origin: Any, measured: Any) -> Any:
    """As `in_terms` and `result_of`."""
    n, parts, s_t = measured
    coefficients = expand_multipliers(solution.multipliers, origin)
    of_terms = with_item(origin, len(origin) - 1, 0.0)
    variances = TERM_ZEROS
    for column in solution.root:
        variances = added_squares(variances, expand_multipliers(column, of_terms), 1.0)
    unit_errors = square_roots(variances)

    distances = origin
    for k in range(len(origin)):
        distances = with_item(distances, k, abs(origin[k]))
    arguments = solution.norms, distances
    term_norms, rounding = bounds_of(*(arguments + parts[:-1]))

    freedom = n - len(TERM_ZEROS)
    s_r = solution.residual * solution.residual
    deviation = (s_r / freedom) ** 0.5 if freedom > 0 else math.nan
    angle, moved = effects_of(rounding, solution)
    if ROUNDS_FACTORS or may_be_long_integers(origin):
        error += EPSILON * moved
    relative = relative_error(error, coefficients, unit_errors, term_norms)
    ok = is_worth_giving(relative, error, deviation, solution.norms[-1], angle)
    ok = ok and freedom >= 0

    r2 = 1 - s_r / s_t if s_t > 0 else math.nan
    errors = added(TERM_ZEROS, unit_errors, deviation)
    digits = -math.log10(relative)
    return Verdict(coefficients, errors, s_r, s_t, r2, n, digits, deviation, ok)


@inlined
def first_attempt(variables: Any, weights: Any, constants: Any) -> Any:
    """The arguments of `verdict_on`, for the solve from sums."""
    n, origin = centre_of_rows(variables, weights, constants)
    solution, error = solve_compiled(variables, weights, constants, origin, n)
    parts = norms_of_parts(variables, weights, constants, origin)
    s_t = s_t_of_rows(variables, weights, constants, origin, solution)
    return solution, error, origin, (n, parts, s_t)


@jit
def fit_rows_compiled(variables: Any, weights: Any, constants: Any) -> Any:
    solution, error, origin, measured = first_attempt(variables, weights, constants)
    n, _, _ = measured
    if error < math.inf or n < len(TERM_ZEROS) or not math.isfinite(solution.spread):
        return verdict_on(solution, error, origin, measured)

    better = solve_by_gram_schmidt(
        variables, weights, constants, origin, solution.spread
    )
    error = error_of_qr(better, rounding_of_sums(n))
    is_flat = is_flat_response(variables, weights, constants, origin)
    for norm in better.norms[:-1] if is_flat else better.norms:
        if not 1 / SAFE_NORM < norm < SAFE_NORM:
            error = math.inf
    return verdict_on(better, error, origin, measured)


@jit
def compiled_result(verdict: Any) -> Any:
    coefficients = np.array(verdict.coefficients)
    errors = np.array(verdict.standard_errors)
    _, _, s_r, _, r2, n, digits, _, ok = verdict
    if not ok:
        coefficients[:] = errors[:] = s_r = r2 = digits = math.nan
    return CompiledResult(coefficients, errors, s_r, r2, n, digits, ok)


@jit
def fit_whole(variables: Any, weights: Any, constants: Any, same_length: bool) -> Any:
    if same_length:
        return compiled_result(fit_rows_compiled(variables, weights, constants))
    nan = math.nan
    return compiled_result(
        Verdict(TERM_ZEROS, TERM_ZEROS, nan, nan, nan, 0, nan, nan, False)
    )


@kept_on_disk
@jit
def fit_by_compiled_sums(variables: Any, weights: Any, constants: Any) -> Any:
    """The fields of a Result, as plain tuples, which are the quickest to return."""
    solution, error, origin, measured = first_attempt(variables, weights, constants)
    verdict = verdict_on(solution, error, origin, measured)
    coefficients = np.array(verdict.coefficients)
    errors = np.array(verdict.standard_errors)
    root = np.empty((len(coefficients), len(coefficients)))
    of_terms = with_item(origin, len(origin) - 1, 0.0)
    for k, column in enumerate(solution.root):
        for j, entry in enumerate(expand_multipliers(column, of_terms)):
            root[j, k] = entry
    _, _, s_r, s_t, r2, n, digits, deviation, ok = verdict
    fields = coefficients, errors, s_r, s_t, r2, n, digits, deviation, root
    return ok, fields, origin, solution[:], error


def fit_short(model: Any, variables: tuple[Any, ...], weights: Any) -> Result | None:
    """One compiled call. None for anything unusual, which is left to NumPy."""
    columns = variables if weights is None else (*variables, weights)
    shape: Any = getattr(variables[0], "shape", ())
    if len(shape) != 1 or shape[0] > BLOCK:
        return None
    for column in columns:
        if type(column) is not np.ndarray or column.shape != shape:
            return None
        if column.dtype != float:
            return None
    constants = tuple(vars(model).values())
    ok, fields, origin, solution, error = fit_by_compiled_sums(
        variables, weights, constants
    )
    if not ok:
        return None
    return Result._make((*fields, model, origin, Solution(*solution), (error, error)))
