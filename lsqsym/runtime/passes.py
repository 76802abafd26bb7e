"""When to pass over the rows again: to fit a fit's residuals, or to use QR."""

from __future__ import annotations

import math

import numpy as np

from lsqsym.runtime.model import EPSILON
from lsqsym.runtime.rows import BLOCK, Rows, dot, require_rows
from lsqsym.runtime.solution import (
    MOST_LOSS,
    S_R_TOLERANCE,
    Solution,
    appraise,
    magnified,
    rounding_of_sums,
    size_of,
)
from lsqsym.runtime.triangles import (
    error_of_qr,
    solve_triangle,
    triangle_of_rows,
    triangle_of_solution,
)

MOST_PASSES = 4  # Each fit of the residuals gains five digits or more.
SAMPLE_MARGIN = 1.25  # A sample only resembles the whole, so it errs towards refining.
SOLVE_FAILURES = ArithmeticError, np.linalg.LinAlgError  # A zero pivot, or overflow.


def solve_rows(rows: Rows, *demands: float) -> tuple[Solution, float]:
    """The solution, and the error in its fitted values. `demands` go to `appraise`."""
    require_rows(rows.n, len(rows.model.terms))
    return solve_by_sums(rows, *demands) or solve_by_qr(rows)


def solve_by_sums(rows: Rows, *demands: float) -> tuple[Solution, float] | None:
    """Solve, and fit the residuals for as long as that wins digits back."""
    rounding = rounding_of_sums(rows.n)
    solution = from_sample = head_start(rows, rounding) if rows.n > 2 * BLOCK else None
    for _ in range(MOST_PASSES):
        try:
            step = rows.model.solve(rows.sums(solution.multipliers if solution else ()))
            solution = corrected(solution, step) if solution else step
            if from_sample:  # Then no pass sums the response itself.
                solution = with_response_measured(solution, rows.model.constant)
        except SOLVE_FAILURES:
            return None
        is_sound, needs_refining, error = appraise(solution, step, rounding, *demands)
        if not is_sound:
            return None
        if not needs_refining:
            return solution, error
    return None


def solve_by_qr(rows: Rows) -> tuple[Solution, float]:
    """Solve, and fit the residuals once if the error could show in S_r."""
    rounding = rounding_of_sums(rows.n)
    solution = solve_triangle(triangle_of_rows(rows), rows.model.constant)
    error = error_of_qr(solution, rounding)
    # S_r is a square, so its relative error is twice that of the residuals.
    if math.isinf(error) or 2 * error < S_R_TOLERANCE * solution.residual:
        return solution, error
    step = solve_triangle(triangle_of_rows(rows, solution.multipliers), None)
    from_rows = 2 * EPSILON * size_of(solution.multipliers, solution.norms)
    return corrected(solution, step), error_of_qr(step, rounding) + from_rows


def corrected(solution: Solution, step: Solution) -> Solution:
    """Add to a solution the fit of its residuals."""
    multipliers, _, norms, _, spread = solution
    multipliers = [each + step.multipliers[k] for k, each in enumerate(multipliers)]
    return Solution(multipliers, step.root, norms, step.residual, spread)


def head_start(rows: Rows, rounding: float) -> Solution | None:
    """The sample's fit, if long data looks to need refining. That saves a pass."""
    try:
        found: Solution = rows.model.solve(
            rows.model.sums(dot, *rows.columns(rows.sample))
        )
    except SOLVE_FAILURES:
        return None
    # The noise in so few rows swells the multipliers, by up to the condition number.
    most_loss = MOST_LOSS + magnified(found.root, found.norms)
    rounding *= SAMPLE_MARGIN
    is_sound, needs_refining, _ = appraise(found, found, rounding, most_loss=most_loss)
    return found if is_sound and needs_refining else None


def with_response_measured(solution: Solution, constant: int | None) -> Solution:
    """The response is the fit plus its residuals, so its norms follow from theirs."""
    measured = solve_triangle(triangle_of_solution(solution), constant)
    return solution._replace(norms=measured.norms, spread=measured.spread)
