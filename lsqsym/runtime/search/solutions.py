"""Equal solutions: other values of the searched parameters that give the same curve."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations_with_replacement

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.search.arrangement import (
    by_rules,
    is_in_ranges,
    period_of_phase,
    phase_mask,
    preference,
    rearranged_values,
    with_positive_amplitudes,
)
from lsqsym.runtime.search.choice import SKETCH_ROWS, Sketch
from lsqsym.runtime.search.minimum import Minimum
from lsqsym.runtime.search.model import SearchModel as Model
from lsqsym.runtime.search.point import Point
from lsqsym.runtime.search.problem import SearchProblem
from lsqsym.runtime.search.triangles import column_norms

# What a Gauss-Newton step would leave is less exact than S_r, since slopes are often
# nearly dependent. A rearrangement is worth a descent if that ties to this share.
STEP_TIE = 1e-6
# Two descents to one solution end within this many standard errors of each other,
SAME_SOLUTION_ERRORS = 0.1
# or, in an exact fit, within this many times what rounding can move them.
SAME_SOLUTION_ROUNDINGS = 100


def equal_solutions(
    problem: SearchProblem, best: Minimum, minima: list[Minimum]
) -> list[Minimum]:
    """List the solutions on the best minimum's curve, with the preferred one first.

    Those that the model's rules relate count as one, in their standard form.
    """
    solutions = [in_standard_form(problem, best)]
    tied = [each for each in minima if each.settled and each.point.ties(best.point)]
    trials = [each.point.values for each in tied if each is not best]
    trials += with_phases_turned(problem.model, best.point.values)

    def rank(solution: Minimum) -> tuple[float, ...]:
        values = solution.point.values
        return preference(values, problem.given, phase_mask(problem.model))

    while True:
        chosen = solutions[0]
        for values in [*trials, *promising_rearrangements(problem, chosen)]:
            other = new_solution(problem, problem.clipped(values), solutions)
            if other is not None:
                solutions.append(other)
        solutions.sort(key=rank)
        if solutions[0] is chosen:
            return solutions
        trials = []


def standard_values(problem: SearchProblem, values: Array) -> Array:
    """Apply the model's rules, and then choose the signs of any amplitudes."""
    model = problem.model
    wanted = problem.given, problem.low, problem.high
    values = by_rules(model, values, *wanted)
    if all(amplitude is None for *_, amplitude in model.phases):
        return values
    point = Point(problem, values)
    coefficients, _ = model.to_coefficients(
        problem.origin, point.multipliers, point.norms
    )
    return with_positive_amplitudes(model, values, coefficients, *wanted)


def in_standard_form(problem: SearchProblem, minimum: Minimum) -> Minimum:
    """Find the same minimum again at its standard values, if it can be found there."""
    values = standard_values(problem, minimum.point.values)
    if np.array_equal(values, minimum.point.values):
        return minimum
    standard: Minimum = problem.descend(problem, values)
    return standard if standard.settled else minimum


def new_solution(
    problem: SearchProblem, values: Array, known: list[Minimum]
) -> Minimum | None:
    """Give the solution below some values, if it is new and on the known curve."""
    if is_among(standard_values(problem, values), known):
        return None
    other: Minimum = problem.descend(problem._replace(to_beat=known[0].height), values)
    if not other.settled or not other.point.ties(known[0].point):
        return None
    other = in_standard_form(problem, other)
    if is_among(other.point.values, known):
        return None
    sample = problem.sample(SKETCH_ROWS)
    is_equal = Sketch(sample, other).is_like(Sketch(sample, known[0]))
    return other if is_equal else None


def is_among(values: Array, solutions: list[Minimum]) -> bool:
    """Say whether some values are those of one of these solutions."""
    for solution in solutions:
        point = solution.point
        unit_errors = column_norms(solution.root[-len(values) :].T)
        by_noise = SAME_SOLUTION_ERRORS * point.deviation
        by_rounding = SAME_SOLUTION_ROUNDINGS * solution.error
        if all(np.abs(values - point.values) <= unit_errors * (by_noise + by_rounding)):
            return True
    return False


def promising_rearrangements(problem: SearchProblem, best: Minimum) -> Iterator[Array]:
    """Try each change of sign, and each exchange of two values.

    Another value may have to follow, such as a factor of the whole curve. So a trial is
    judged by what one Gauss-Newton step from it would leave, on a few rows.
    """
    sample = problem.sample(SKETCH_ROWS)
    here = Point(sample, best.point.values)
    left = abs(here.step_system[-1, -1])
    for j, k in combinations_with_replacement(range(len(here.values)), 2):
        values = rearranged_values(here.values, j, k)
        if not is_in_ranges(values, problem.low, problem.high):
            continue
        there = Point(sample, values)
        margin = STEP_TIE * left + here.rounding + there.rounding
        if abs(abs(there.step_system[-1, -1]) - left) < margin:
            yield values


def with_phases_turned(model: Model, values: Array) -> Iterator[Array]:
    """Turn each phase that has no amplitude by half its period, and drop all signs.

    Another parameter may be acting as its amplitude, as b does in exp(b*sin(t + p)).
    """
    for k, number, powers, amplitude in model.phases:
        if amplitude is None:
            turned = np.where(phase_mask(model), values, np.abs(values))
            turned[k] += period_of_phase(number, powers, values) / 2
            yield turned
