"""A batch of any shape, cut into groups of fits that are small enough for the cache."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from lsqsym.runtime.model import Array, Model
from lsqsym.runtime.rows import FitError, real_numbers

Place = tuple[Any, ...]  # Slices.
BATCH_NUMBERS = "coefficients", "standard_errors", "s_r", "r2", "digits"


class Batch(NamedTuple):
    """Many fits. Where one is not ok, its numbers are NaN."""

    coefficients: Array  # The coefficients' axis comes first, then the batch's shape.
    standard_errors: Array
    s_r: Array
    r2: Array
    n: Array  # Rows of positive weight that are not gaps.
    digits: Array
    ok: Array


def stacked(model: Model, variables: list[Any], weights: Any, axis: int) -> list[Array]:
    """Views of one shape, with the rows on the last axis. Any weights come last."""
    names = (*model.variables, "weights")
    given = variables if weights is None else [*variables, weights]
    arrays = [real_numbers(names[k], unmasked(each)) for k, each in enumerate(given)]
    axes = max(array.ndim for array in arrays)
    if axis not in range(-axes, axes):
        raise FitError(f"axis is {axis}, but the data has {axes} axes.")

    # An argument with one axis holds the rows, whichever axis that is for the others.
    along_rows = [1] * axes
    along_rows[axis] = -1
    aligned = [each.reshape(along_rows) if each.ndim == 1 else each for each in arrays]
    try:
        shape = np.broadcast_shapes(*(array.shape for array in aligned))
    except ValueError:
        shapes = ", ".join(f"{names[k]} {each.shape}" for k, each in enumerate(arrays))
        cause = f"The shapes do not broadcast, with the rows on axis {axis}: {shapes}."
        raise FitError(cause) from None
    response = aligned[len(variables) - 1]
    if response.ndim == axes and response.shape[axis] != shape[axis]:
        fault = f"{names[len(variables) - 1]} has the shape {response.shape}"
        raise FitError(f"{fault}, with one row on axis {axis}. Give the rows' axis.")
    return [np.moveaxis(np.broadcast_to(each, shape), axis, -1) for each in aligned]


def unmasked(values: Any) -> Any:
    """A masked value is a gap."""
    if isinstance(values, (list, tuple)) and any(map(np.ma.is_masked, values)):
        return [unmasked(each) for each in values]
    if np.ma.is_masked(values):
        return np.ma.filled(np.ma.asarray(values, float), np.nan)
    return values


def places_in(shape: tuple[int, ...], most: int) -> Iterator[Place]:
    """Slices that cover a batch, each with at most so many fits."""
    inner = math.prod(shape[1:])
    if not shape:
        yield ()
    elif inner > most:
        for k in range(shape[0]):
            for rest in places_in(shape[1:], most):
                yield slice(k, k + 1), *rest
    elif inner:
        step = most // inner
        for start in range(0, shape[0], step):
            yield (slice(start, start + step),)


def empty_batch(size: int, shape: tuple[int, ...]) -> Batch:
    return Batch(
        coefficients=np.empty((size, *shape)),
        standard_errors=np.empty((size, *shape)),
        s_r=np.empty(shape),
        r2=np.empty(shape),
        n=np.empty(shape, np.int64),
        digits=np.empty(shape),
        ok=np.empty(shape, bool),
    )


def part_of(batch: Batch, place: Place) -> Any:
    """Some fits, along one axis. A place is contiguous, so `reshape` gives views."""
    whole = (slice(None),)
    coefficients = [field[whole + place].reshape(len(field), -1) for field in batch[:2]]
    others = [field[(*place, ...)].reshape(-1) for field in batch[2:]]
    return Batch(*coefficients, *others)


def record(target: Any, where: Any, found: Any, names: Sequence[str]) -> None:
    """Copy some fields of one fit, or of a group of fits, to their place."""
    for name in names:
        field, value = getattr(target, name), getattr(found, name)
        if field.ndim == 1:
            field[where] = value
        else:
            for j, entry in enumerate(value):
                field[j, where] = entry


def blank(part: Batch, where: Any) -> None:
    for name in BATCH_NUMBERS:
        getattr(part, name)[..., where] = np.nan
