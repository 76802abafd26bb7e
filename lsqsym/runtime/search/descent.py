"""From a start to the minimum downhill of it, by Levenberg-Marquardt steps."""

from __future__ import annotations

from lsqsym.runtime.model import Array
from lsqsym.runtime.search.minimum import Minimum, judge_minimum
from lsqsym.runtime.search.point import Point
from lsqsym.runtime.search.problem import SearchProblem
from lsqsym.runtime.search.triangles import (
    COLUMN_ROUNDINGS,
    column_norms,
    ridged_triangle,
    solve_or_nan,
)

# Most descents take about ten steps. This ends one in which a parameter runs away.
MOST_DESCENT_STEPS = 300
# A descent stops when its next step would be below this many standard errors. Steps
# are cheap on short data, so there it goes on for nearly all the digits.
SHORT_DESCENT_GOAL = 1e-12
LONG_DESCENT_GOAL = 1e-6
# Damping is a ridge on each slope, as a share of its norm. A descent starts with none,
# and a step that fails brings at least this much.
LEAST_DAMPING = 1e-2
# Damping rises faster after a failed step than it falls after a good one, so that a
# descent does not swing between the two.
DAMPING_RISE = 4
DAMPING_FALL = 2
# A descent's pace is what it gains in so many steps. It gives up if so many times that
# would not bring it level with the best, as when it creeps along a valley far above.
PACE_STEPS = 8
PATIENCE_IN_PACES = 10
# It goes on within this many standard errors of a minimum: that may be a rival.
NEARLY_THERE_OFFSET = 0.1


def descend(problem: SearchProblem, start: Array) -> Minimum:
    """Step downhill inside the ranges, until no step is worth taking."""
    point = Point(problem, start)
    damping = 0.0
    earlier = point
    for steps in range(1, MOST_DESCENT_STEPS + 1):
        if not is_worth_a_step(problem, point, damping):
            break
        values = problem.clipped(point.values + damped_step(point, damping))
        trial = Point(problem, values)
        if is_downhill(trial, point):
            point = trial
            damping /= DAMPING_FALL
        else:
            damping = max(DAMPING_RISE * damping, LEAST_DAMPING)
        if steps % PACE_STEPS == 0:
            if is_hopeless(problem, point, earlier):
                break
            earlier = point
    return judge_minimum(problem, point)


def is_worth_a_step(problem: SearchProblem, point: Point, damping: float) -> bool:
    """Say whether a step would move the curve by more than the goal and a rounding."""
    goal = LONG_DESCENT_GOAL if problem.is_long else SHORT_DESCENT_GOAL
    one_rounding = point.term_rounding / COLUMN_ROUNDINGS
    movement = point.offset / (1 + damping**2)
    return movement > goal * point.deviation + one_rounding


def is_hopeless(problem: SearchProblem, point: Point, earlier: Point) -> bool:
    """Say whether a descent is too slow to matter, by its pace since `earlier`."""
    reach = PATIENCE_IN_PACES * (earlier.residual - point.residual)
    is_nearly_there = point.offset < NEARLY_THERE_OFFSET * point.deviation
    return point.residual - reach > problem.to_beat and not is_nearly_there


def damped_step(point: Point, damping: float) -> Array:
    """Fit the residuals by the slopes, under a ridge that shortens the step."""
    ridge = damping * column_norms(point.step_system)
    system = ridged_triangle(point.step_system, ridge)
    return solve_or_nan(system[:-1, :-1], system[:-1, -1])


def is_downhill(trial: Point, point: Point) -> bool:
    """Near a minimum S_r is too flat to show progress, but the offset still does."""
    if trial.ties(point):
        return trial.offset < point.offset
    return trial.residual < point.residual
