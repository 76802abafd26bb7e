"""The steps of one fit, on arrays that hold a number for each fit of a group."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from lsqsym.runtime.batches.group import Group, most_fits
from lsqsym.runtime.batches.layout import (
    Batch,
    empty_batch,
    part_of,
    places_in,
    stacked,
)
from lsqsym.runtime.model import EPSILON
from lsqsym.runtime.passes import USUAL_DEMANDS, Demands, corrected
from lsqsym.runtime.result import NO_SPREAD, ONE_DIGIT, Result, estimates_of
from lsqsym.runtime.rows import WHOLE_LIMIT, FitError, Rows
from lsqsym.runtime.solution import (
    MOST_REFINEMENTS,
    Solution,
    doubt_after,
    doubt_of,
    effects_of,
    error_of,
    is_sound,
    needs_refinement,
    relative_error,
)
from lsqsym.runtime.triangles import DEPENDENT_SHARE

BATCH_NUMBERS = "coefficients", "standard_errors", "s_r", "r2", "digits"
Fitter = Callable[[Rows], Result]


class Fits(NamedTuple):
    """A group's fits. Each number is an array, with one entry or one for each fit."""

    coefficients: Sequence[Any]
    standard_errors: Sequence[Any]
    s_r: Any
    s_t: Any
    r2: Any
    digits: Any
    deviation: Any
    errors: tuple[Any, Any]  # As a Result's.
    solution: Solution
    origin: Sequence[Any]
    ok: Any
    in_doubt: Any  # Sums will not do for these, but QR may.

    @property
    def multipliers(self) -> Sequence[Any]:
        return self.solution.multipliers


def fit_each(
    model: Any, variables: list[Any], weights: Any, axis: int, fit_rows: Fitter
) -> Batch:
    arrays = stacked(model, variables, weights, axis)
    shape = arrays[0].shape[:-1]
    batch = empty_batch(len(model.terms), shape)
    for place in places_in(shape, most_fits(model)):
        group = Group(model, [array[place] for array in arrays])
        fits = fits_of(group, USUAL_DEMANDS)
        part = part_of(batch, place)
        part.n[:] = group.n
        part.ok[:] = fits.ok
        record(part, slice(None), fits, BATCH_NUMBERS)
        for k in np.flatnonzero(np.broadcast_to(fits.in_doubt, group.fits)).tolist():
            with suppress(FitError):
                record(part, k, fit_rows(group.rows_of(k)), BATCH_NUMBERS)
                part.ok[k] = True
        for name in BATCH_NUMBERS:
            np.copyto(getattr(part, name), np.nan, where=~part.ok)
    return batch


def fits_of(group: Group, demands: Demands) -> Fits:
    solution = group.solve()
    doubt = doubt_of(solution, group.rounding)
    sound = is_sound(doubt, solution.lengths, demands.variance_tolerance)
    for _ in range(MOST_REFINEMENTS):
        if not np.any(sound & needs_refinement(doubt, group.n, demands.most_loss)):
            break
        step = group.solve(solution.multipliers)
        solution = corrected(solution, step)
        doubt = doubt_after(doubt, step)
    estimates = estimates_of(group.model, group.origin, solution, parts_of(group))
    return judged_each(group, solution, estimates, error_of(doubt), sound)


def parts_of(group: Group) -> Any:
    rounded_parts = getattr(group.model, "rounded_parts", None)
    if rounded_parts is None:
        return ()
    return group.lengths_of(lambda block: rounded_parts(*block.variables, group.origin))


def judged_each(
    group: Group, solution: Solution, estimates: Any, error: Any, sound: Any
) -> Fits:
    """As `judged`, but a fit that fails is only marked."""
    coefficients, root, term_lengths, rounding = estimates
    size = len(coefficients)
    unit_errors = [sum(column[j] ** 2 for column in root) ** 0.5 for j in range(size)]

    turned, moved = effects_of(rounding, solution)
    inexact: Any = group.model.rounds_factors
    for start in group.origin:
        inexact = inexact | (abs(start) > WHOLE_LIMIT)
    in_all = np.where(inexact, error + EPSILON * moved, error)
    worst = relative_error(in_all, coefficients, unit_errors, term_lengths)
    ok = sound & (worst <= ONE_DIGIT) & (EPSILON * turned < DEPENDENT_SHARE)

    # Too few rows, or a value that is not finite, would fail alone too.
    has_data = (group.n >= size) & np.isfinite(sum(group.origin))
    s_r = solution.residual**2
    s_t = spread_of_each(group, solution) ** 2
    deviation = np.sqrt(np.where(group.n > size, s_r / (group.n - size), np.nan))
    return Fits(
        coefficients=coefficients,
        standard_errors=[deviation * unit_error for unit_error in unit_errors],
        s_r=s_r,
        s_t=s_t,
        r2=np.where(s_t > 0, 1 - s_r / s_t, np.nan),
        digits=-np.log10(worst),
        deviation=deviation,
        errors=(error, in_all),
        solution=solution,
        origin=group.origin,
        ok=has_data & ok,
        in_doubt=has_data & ~ok,
    )


def spread_of_each(group: Group, solution: Solution) -> Any:
    if group.model.constant is not None:
        is_rounding = solution.spread < NO_SPREAD * solution.lengths[-1]
        return np.where(is_rounding, 0, solution.spread)
    mean = group.origin[-1]
    (spread,) = group.lengths_of(lambda block: [block.factors[-1] - mean])
    # The mean itself is rounded, which gives equal values a spread.
    return np.where(spread < group.rounding * solution.lengths[-1], 0, spread)


def record(target: Any, where: Any, found: Any, names: Sequence[str]) -> None:
    """Copy some fields of a group's Fits, or of one Result, to their place."""
    for name in names:
        field, value = getattr(target, name), getattr(found, name)
        if field.ndim == 1:
            field[where] = value
        else:
            for j, entry in enumerate(value):
                field[j, where] = entry
