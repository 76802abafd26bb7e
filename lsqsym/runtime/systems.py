"""The fit of several equations, by the same steps as that of one."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from lsqsym.runtime.calls import measure_parts
from lsqsym.runtime.model import Array, Numbers
from lsqsym.runtime.passes import (
    MOST_PASSES,
    SAMPLE_MARGIN,
    SOLVE_FAILURES,
    corrected,
    solve_by_qr,
    with_response_measured,
)
from lsqsym.runtime.rows import (
    BLOCK,
    FitError,
    Rows,
    checked_columns,
    dot,
    real_numbers,
    require_rows,
)
from lsqsym.runtime.solution import (
    MOST_LOSS,
    Solution,
    appraise,
    magnified,
    rounding_of_sums,
)
from lsqsym.runtime.stacks import LinkedEquations, Stack, Steps, SystemRows
from lsqsym.runtime.system_result import SetFit, SystemResult, in_order, system_result

Summing = Callable[[Rows], Any]  # From some rows, their sums.
Solving = Callable[[Summing], Steps]  # It sums each equation's rows so, and solves.


def fit_system(
    kind: type[SystemRows], model: Any, variables: list[Any], weights: Any
) -> SystemResult:
    """Where the equations have the same weights, one pass serves them all."""
    if isinstance(weights, tuple):
        return fit_with_own_weights(kind, model, variables, weights)
    try:
        rows = kind(model, variables, weights)
    except FitError as error:
        if error.row is not None:
            raise
        rows = kind(model, variables, None)  # If this passes, the weights are at fault.
        raise unfit_weights(model, f"not one column of {rows.count} numbers") from None
    if model.rounded_parts:
        measure_parts(rows)
    stacks = []
    for each in model.sets:
        height = len(each.equations)
        require_rows(rows.n, math.ceil(len(each.places) / height))
        stacks.append(Stack(each, [rows] * height))
    fits = fit_stacks(stacks, lambda sums_of: model.solve(sums_of(rows)))
    return system_result(model, rows.n, fits)


def unfit_weights(model: Any, what: str) -> FitError:
    return FitError(
        f"The weights are {what}. Give one array for all, or a tuple with an array or "
        f"a number for each of the {len(model.lefts)} equations, in order."
    )


def fit_with_own_weights(
    kind: type[SystemRows], model: Any, variables: list[Any], weights: tuple[Any, ...]
) -> SystemResult:
    """Each equation has sums of its own, and each set an origin."""
    if len(weights) != len(model.lefts):
        raise unfit_weights(model, f"a tuple of {len(weights)}")
    variables = checked_columns(model.variables, variables, kind.on_tables)
    fits = []
    for each in model.sets:
        stack = weighted_stack(kind, model, variables, each, weights)
        require_rows(stack.n, len(each.places))
        fits += fit_stacks([stack], partial(solve_layers, stack))
    layers = [layer for fit in fits for layer in fit.stack.layers]
    return system_result(model, rows_in_use(layers), fits)


def rows_in_use(layers: list[Rows]) -> int:
    """How many have a positive weight in some equation."""
    if any(layer.n == layer.count for layer in layers):
        return layers[0].count
    return int(np.count_nonzero(np.any([each.weights for each in layers], axis=0)))


def weighted_stack(
    kind: type[SystemRows],
    model: Any,
    variables: list[Array],
    each: LinkedEquations,
    weights: tuple[Any, ...],
) -> Stack:
    layers = []
    for layer, equation in enumerate(each.equations):
        given = weights[equation]
        own = real_numbers("weights", 1 if given is None else given)
        if own.ndim == 0:
            own = np.full(len(variables[0]), own, float)
        # Another equation's variable may be missing here, so it gets a stand-in.
        read = each.variables[layer]
        stand_in = min(read, default=0)
        places = [k if k in read else stand_in for k in range(len(variables))]
        rows = kind(model, [variables[k] for k in places], own)
        rows.read = each.columns[layer]
        layers.append(rows)

    origin = shared_origin(layers, each.factors)
    for rows in layers:
        rows.origin = origin
        if model.rounded_parts:
            measure_parts(rows)
    return Stack(each, layers)


def shared_origin(layers: Sequence[Rows], factors: Sequence[Sequence[int]]) -> Numbers:
    """Each factor's mean over the samples of the equations that read it."""
    totals = [0.0] * len(layers[0].origin)
    masses = [0.0] * len(totals)
    for rows, read in zip(layers, factors, strict=True):
        for k in read:
            totals[k] += rows.mass * rows.origin[k]
            masses[k] += rows.mass
    return [total / (mass or 1) for total, mass in zip(totals, masses, strict=True)]


def solve_layers(stack: Stack, sums_of: Summing) -> Steps:
    return stack.model.solve([sums_of(rows) for rows in stack.layers])


def fit_stacks(stacks: list[Stack], solve: Solving) -> list[SetFit]:
    """A set that its sums cannot solve turns to QR by itself."""
    try:
        found = solve_sets_by_sums(stacks, solve)
    except SOLVE_FAILURES:
        found = [None] * len(stacks)
    return [fit or fit_by_qr(stack) for stack, fit in zip(stacks, found, strict=True)]


def fit_by_qr(stack: Any) -> SetFit:
    solution, error = solve_by_qr(stack)
    return SetFit(stack, solution, error, stack.residuals(solution))


def solve_sets_by_sums(stacks: list[Stack], solve: Solving) -> list[SetFit | None]:
    """As `solve_by_sums`, with every set in each pass."""
    is_long = stacks[0].layers[0].count > 2 * BLOCK
    solutions = from_sample = fits_of_sample(stacks, solve) if is_long else ()
    fits: list[SetFit | None] = []
    for _ in range(MOST_PASSES):
        steps, residuals = solve(partial(sums_after, stacks, solutions))
        solutions = list(map(corrected, solutions, steps)) if solutions else steps
        if from_sample:  # Then no pass sums the responses themselves.
            solutions = [with_response_measured(each, None) for each in solutions]

        fits = []
        is_finished = True
        for k, stack in enumerate(stacks):
            rounding = rounding_of_sums(stack.n)
            is_sound, needs_refining, error = appraise(solutions[k], steps[k], rounding)
            if is_sound and not needs_refining:
                fits.append(SetFit(stack, solutions[k], error, residuals[k]))
            else:
                fits.append(None)
                is_finished = is_finished and not is_sound
        if is_finished:
            break
    return fits


def sums_after(stacks: list[Stack], solutions: Sequence[Solution], rows: Rows) -> Any:
    """The sums of what these solutions leave of the responses."""
    if not solutions:
        return rows.sums()
    return rows.sums(in_order(rows.model, [each.model for each in stacks], solutions))


def fits_of_sample(stacks: list[Stack], solve: Solving) -> Sequence[Solution]:
    """As `head_start`. One set that looks to need refining is reason enough."""
    try:
        found, _ = solve(lambda rows: rows.model.sums(dot, *rows.columns(rows.sample)))
    except SOLVE_FAILURES:
        return ()
    is_wanted = False
    for stack, each in zip(stacks, found, strict=True):
        rounding = SAMPLE_MARGIN * rounding_of_sums(stack.n)
        most_loss = MOST_LOSS + magnified(each.root, each.norms)
        is_sound, needs_refining, _ = appraise(
            each, each, rounding, most_loss=most_loss
        )
        if not is_sound:
            return ()
        is_wanted = is_wanted or needs_refining
    return found if is_wanted else ()
