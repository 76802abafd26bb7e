"""When to pass over the rows again: to fit a fit's residuals, or to use QR."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lsqsym.runtime.model import Numbers
from lsqsym.runtime.rows import BLOCK, Rows, dot, require_rows
from lsqsym.runtime.solution import (
    MOST_LOSS,
    MOST_REFINEMENTS,
    VARIANCE_TOLERANCE,
    Solution,
    doubt_after,
    doubt_of,
    error_of,
    is_sound,
    needs_refinement,
    rounding_of_sums,
)
from lsqsym.runtime.triangles import solve_by_qr, spread_in, triangle_from


class Demands(NamedTuple):
    variance_tolerance: float = VARIANCE_TOLERANCE
    most_loss: float = MOST_LOSS


USUAL_DEMANDS = Demands()


def solve_rows(rows: Rows, demands: Demands = USUAL_DEMANDS) -> tuple[Solution, float]:
    """The solution, and how far rounding may have moved its fitted values."""
    require_rows(rows.n, len(rows.model.terms))
    return solve_by_sums(rows, demands) or solve_by_qr(rows)


def solve_by_sums(rows: Rows, demands: Demands) -> tuple[Solution, float] | None:
    """None if the terms are nearly dependent, or their sums are out of range."""
    solve = rows.model.solve
    trial = trial_from_sample(rows, demands) if rows.n > 2 * BLOCK else ()
    try:
        step: Solution = solve(rows.sums(trial))
        solution = with_trial(step, trial, rows) if trial else step
    except (ArithmeticError, np.linalg.LinAlgError):
        return None

    doubt = doubt_of(solution, rounding_of_sums(rows.n))
    if not is_sound(doubt, solution.lengths, demands.variance_tolerance):
        return None
    if trial:
        doubt = doubt_after(doubt, step)

    for _ in range(MOST_REFINEMENTS):
        if not needs_refinement(doubt, rows.n, demands.most_loss):
            break
        step = solve(rows.sums(solution.multipliers))
        solution = corrected(solution, step)
        doubt = doubt_after(doubt, step)
    return solution, error_of(doubt)


def corrected(solution: Solution, step: Solution) -> Solution:
    """Add the fit of a solution's residuals to it."""
    multipliers = with_step(solution.multipliers, step)
    _, root, lengths, _, spread = solution
    return Solution(multipliers, root, lengths, step.residual, spread)


def with_step(multipliers: Numbers, step: Solution) -> Numbers:
    return [each + step.multipliers[k] for k, each in enumerate(multipliers)]


def trial_from_sample(rows: Rows, demands: Demands) -> Numbers:
    """If the whole fit would need refining, a rough one saves its first pass."""
    try:
        rough: Solution = rows.model.solve(
            rows.model.sums(dot, *rows.columns(rows.sample))
        )
    except (ArithmeticError, np.linalg.LinAlgError):
        return ()
    # The sample only resembles the whole, so err on the side of refining.
    doubt = doubt_of(rough, 2 * rounding_of_sums(rows.n))
    needed = needs_refinement(doubt, rows.n, demands.most_loss)
    return rough.multipliers if needed else ()


def with_trial(step: Solution, trial: Numbers, rows: Rows) -> Solution:
    """The fit of the response, from the fit of a trial's residuals."""
    whole = step._replace(multipliers=with_step(trial, step))
    triangle = triangle_from(whole)
    lengths = np.hypot.reduce(triangle).tolist()
    spread = spread_in(triangle, rows.model.constant)
    return whole._replace(lengths=lengths, spread=spread)
