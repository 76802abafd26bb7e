"""When to pass over the rows again: to fit a fit's residuals, or to use QR."""

from __future__ import annotations

import math

import numpy as np

from lsqsym.runtime.model import EPSILON, Numbers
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
    triangle_from,
    triangle_of_rows,
)

MOST_PASSES = 4  # Each fit of the residuals gains five digits or more.
SAMPLE_MARGIN = 1.25  # A sample only resembles the whole, so it errs towards refining.
SINGULAR = ArithmeticError, np.linalg.LinAlgError


def solve_rows(rows: Rows, *demands: float) -> tuple[Solution, float]:
    """The solution, and the length of its error. `demands` go to `appraise`."""
    require_rows(rows.n, len(rows.model.terms))
    return solve_by_sums(rows, *demands) or solve_by_qr(rows)


def solve_by_sums(rows: Rows, *demands: float) -> tuple[Solution, float] | None:
    """Solve, and fit the residuals for as long as that wins digits back."""
    rounding = rounding_of_sums(rows.n)
    trial = trial_from_sample(rows, rounding) if rows.n > 2 * BLOCK else ()
    try:
        solution = step = rows.model.solve(rows.sums(trial))
    except SINGULAR:
        return None
    if trial:
        solution = corrected(step._replace(multipliers=trial), step)
    for _ in range(MOST_PASSES):
        if trial and math.isfinite(sum(step.lengths)):
            # The response was never summed, so measure it in the fit's triangle.
            whole = solve_triangle(triangle_from(solution), rows.model.constant)
            solution = solution._replace(lengths=whole.lengths, spread=whole.spread)
        is_sound, is_rough, error = appraise(solution, step, rounding, *demands)
        if not (is_sound and is_rough):
            return (solution, error) if is_sound else None
        step = rows.model.solve(rows.sums(solution.multipliers))
        solution = corrected(solution, step)
    return None


def solve_by_qr(rows: Rows) -> tuple[Solution, float]:
    rounding = rounding_of_sums(rows.n)
    solution = solve_triangle(triangle_of_rows(rows), rows.model.constant)
    error = error_of_qr(solution, rounding)
    if math.isinf(error) or error < S_R_TOLERANCE / 4 * solution.residual:
        return solution, error
    step = solve_triangle(triangle_of_rows(rows, solution.multipliers), None)
    from_rows = 2 * EPSILON * size_of(solution.multipliers, solution.lengths)
    return corrected(solution, step), error_of_qr(step, rounding) + from_rows


def trial_from_sample(rows: Rows, rounding: float) -> Numbers:
    """If a fit of long data would need refining, a sample's saves the first pass."""
    try:
        found: Solution = rows.model.solve(
            rows.model.sums(dot, *rows.columns(rows.sample))
        )
    except SINGULAR:
        return ()
    # The noise in so few rows adds to the multipliers, and so to the apparent loss.
    loss = MOST_LOSS + magnified(found.root, found.lengths)
    is_sound, is_rough, _ = appraise(
        found, found, SAMPLE_MARGIN * rounding, most_loss=loss
    )
    return found.multipliers if is_sound and is_rough else ()


def corrected(solution: Solution, step: Solution) -> Solution:
    """Add to a solution the fit of its residuals."""
    multipliers, root, lengths, _, spread = solution
    multipliers = [each + step.multipliers[k] for k, each in enumerate(multipliers)]
    return Solution(multipliers, root, lengths, step.residual, spread)
