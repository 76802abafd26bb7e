"""A batch as a compiled loop over its fits, on every core."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lsqsym.runtime.batches.layout import (
    Batch,
    Place,
    empty_batch,
    part_of,
    places_in,
    stacked,
)
from lsqsym.runtime.compiled.model import rows_of_fit
from lsqsym.runtime.compiled.summing import in_threads, read_only
from lsqsym.runtime.compiled.tools import jit, kept_on_disk
from lsqsym.runtime.compiled.whole import fit_rows_compiled, weight_of

PART_VALUES = 2**17  # Of one column. Input that must be converted is copied in parts.
FIT_WORK = 500  # A solve takes about as long as so many products.


@kept_on_disk
@jit
def fit_tables(tables: Any, weights: Any, constants: Any, part: Any) -> None:
    """Each table has a row for each fit. Fill in `part`."""
    count, length = tables[0].shape
    kept = np.empty(length)
    for fit in range(count):
        for row in range(length):
            kept[row] = weight_of(weights, (fit, row))
        for row in range(length):
            is_gap = math.isnan(kept[row])
            for table in tables:
                is_gap |= math.isnan(table[fit, row])
            kept[row] = 0.0 if is_gap else kept[row]

        found = fit_rows_compiled(rows_of_fit(tables, fit), kept, constants)
        for j in range(len(found.coefficients)):
            part.coefficients[j, fit] = found.coefficients[j] if found.ok else math.nan
            part.standard_errors[j, fit] = (
                found.standard_errors[j] if found.ok else math.nan
            )
        part.s_r[fit] = found.s_r if found.ok else math.nan
        part.r2[fit] = found.r2 if found.ok else math.nan
        part.digits[fit] = found.digits if found.ok else math.nan
        part.n[fit] = found.n
        part.ok[fit] = found.ok


def fit_each_compiled(
    model: Any, variables: list[Any], weights: Any, axis: int
) -> Batch:
    arrays = stacked(model, variables, weights, axis)
    *shape, length = arrays[0].shape
    batch = empty_batch(len(model.terms), tuple(shape))
    constants = tuple(vars(model).values())

    def fit_part(place: Place) -> None:
        part = part_of(batch, place)
        size = len(part.ok), length
        tables = [read_only(array[place]).reshape(size) for array in arrays]
        own = None if weights is None else tables.pop()
        fit_tables(tuple(tables), own, constants, part)

    places = list(places_in(tuple(shape), PART_VALUES // (length + 1) + 1))
    in_threads(fit_part, places, batch.ok.size * (length * model.products + FIT_WORK))
    return batch
