"""The steps of one fit, on arrays that hold a number for each fit of a group."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lsqsym.runtime.batches.alone import Fitter, fit_alone
from lsqsym.runtime.batches.group import Group, dot_each, most_fits
from lsqsym.runtime.batches.layout import (
    Batch,
    blank,
    empty_batch,
    part_of,
    places_in,
    record,
    stacked,
)
from lsqsym.runtime.looped import every_sum, s_t_in
from lsqsym.runtime.model import EPSILON
from lsqsym.runtime.passes import MOST_PASSES, corrected
from lsqsym.runtime.result import NO_SPREAD, in_terms
from lsqsym.runtime.solution import (
    MOST_LOSS,
    VARIANCE_TOLERANCE,
    Solution,
    appraise,
    effects_of,
    is_worth_giving,
    may_be_long_integers,
    relative_error,
)


class Fits(NamedTuple):
    """A group's fits. Each number is an array, with one entry or one for each fit."""

    coefficients: Sequence[Any]
    standard_errors: Sequence[Any]
    s_r: Any
    s_t: Any
    r2: Any
    n: Any
    digits: Any
    deviation: Any
    error_bounds: tuple[Any, Any]  # As a Result's.
    solution: Solution
    response_norm: Any  # About zero.
    origin: Sequence[Any]
    ok: Any
    in_doubt: Any  # Sums will not do for these, but QR may.


def fit_each(
    model: Any, variables: list[Any], weights: Any, axis: int, fit_rows: Fitter
) -> Batch:
    arrays = stacked(model, variables, weights, axis)
    shape = arrays[0].shape[:-1]
    batch = empty_batch(len(model.terms), shape)
    most = most_fits(model, arrays)
    for place in places_in(shape, most or 1):
        some = [array[place] for array in arrays]
        part = part_of(batch, place)
        if not most:
            fit_alone(model, some, part, 0, fit_rows)
            continue
        fits = fits_of(Group(model, some))
        record(part, slice(None), fits, Batch._fields)
        if not part.ok.all():
            blank(part, ~part.ok)
            for k in np.flatnonzero(fits.in_doubt & ~part.ok).tolist():
                fit_alone(model, some, part, k, fit_rows)
    return batch


def fits_of(
    group: Group, tolerance: float = VARIANCE_TOLERANCE, most_loss: float = MOST_LOSS
) -> Fits:
    """As `solve_by_sums`. If one fit needs refining, all of the group get it."""
    solution = step = group.solve()
    is_flat = False if np.all(solution.norms[-1]) else group.is_flat()
    demands = group.rounding, tolerance, most_loss, is_flat
    is_sound, needs_refining, error = appraise(solution, step, *demands)
    for _ in range(MOST_PASSES - 1):
        if not np.any(is_sound & needs_refining):
            break
        step = group.solve(solution.multipliers)
        solution = corrected(solution, step)
        is_sound, needs_refining, error = appraise(solution, step, *demands)
    is_done = is_sound & ~needs_refining
    return judged(group, solution, in_terms(group, solution), error, is_done)


def judged(
    group: Group, solution: Solution, expanded: Any, error: Any, is_done: Any
) -> Fits:
    """As `result_of`, but a fit that fails is only marked."""
    coefficients, root, term_norms, rounding = expanded
    size = len(coefficients)
    unit_errors = [sum(column[j] ** 2 for column in root) ** 0.5 for j in range(size)]

    s_r = solution.residual**2
    s_t = s_t_of(group, solution)
    deviation: Any = np.sqrt(np.where(group.n > size, s_r / (group.n - size), np.nan))

    angle, moved = effects_of(rounding, solution)
    is_rounded = group.model.rounds_factors | may_be_long_integers(group.origin)
    in_all: Any = np.where(is_rounded, error + EPSILON * moved, error)
    relative = relative_error(in_all, coefficients, unit_errors, term_norms)
    response_norm = solution.norms[-1]
    ok = is_done & is_worth_giving(relative, in_all, deviation, response_norm, angle)
    # Too few rows, or a value that is not finite, would fail alone too.
    has_data = (group.n >= size) & np.isfinite(sum(group.origin))
    return Fits(
        coefficients=coefficients,
        standard_errors=[deviation * unit_error for unit_error in unit_errors],
        s_r=s_r,
        s_t=s_t,
        r2=np.where(s_t > 0, 1 - s_r / s_t, np.nan),
        n=group.n,
        digits=-np.log10(relative),
        deviation=deviation,
        error_bounds=(error, in_all),
        solution=solution,
        response_norm=term_norms[-1],
        origin=group.origin,
        ok=has_data & ok,
        in_doubt=has_data & ~ok,
    )


def s_t_of(group: Group, solution: Solution) -> Any:
    spread, whole = solution.spread, solution.norms[-1]
    if group.model.constant is None:  # Then the sums do not hold it.
        one, response = group.weighted(
            [group.one, group.factors[-1] - group.origin[-1]]
        )
        sums = every_sum(dot_each, [one, response])
        spread, whole = abs(s_t_in(1, sums, 0)) ** 0.5, sums[1, 1] ** 0.5
    return np.where(spread > NO_SPREAD * whole, spread * spread, 0)
