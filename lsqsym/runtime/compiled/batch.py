"""A batch as a compiled loop over its fits, on every core."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lsqsym.runtime.batches.alone import Fitter, fit_alone
from lsqsym.runtime.batches.layout import (
    Batch,
    Place,
    empty_batch,
    part_of,
    places_in,
    stacked,
)
from lsqsym.runtime.compiled.model import first_rows
from lsqsym.runtime.compiled.summing import in_threads, read_only
from lsqsym.runtime.compiled.tools import jit, kept_on_disk
from lsqsym.runtime.compiled.whole import fit_rows_compiled

PART_VALUES = 2**17  # Of one column. Input that must be converted is copied in parts.
FIT_WORK = 500  # A solve takes about as long as so many products.


@kept_on_disk
@jit
def fit_tables(tables: Any, has_weights: Any, constants: Any, part: Any) -> None:
    """Fill in `part`. Each table has a row for each fit, and any weights come last.

    `has_weights` is True or None, so that Numba compiles only the branch that it needs.
    """
    fits, length = tables[0].shape
    kept = np.empty((len(tables), length))
    for fit in range(fits):
        # Copy every row, but let the next overwrite a gap. A branch would be slower.
        count = 0
        for row in range(length):
            is_present = True
            for k in range(len(tables)):
                value = tables[k][fit, row]
                kept[k, np.uint64(count)] = value
                is_present &= not math.isnan(value)
            count += is_present

        variables = first_rows(kept, count)
        if has_weights is None:
            found = fit_rows_compiled(variables, None, constants)
        else:
            found = fit_rows_compiled(variables, kept[-1, :count], constants)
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
    model: Any, variables: list[Any], weights: Any, axis: int, fit_rows: Fitter
) -> Batch:
    arrays = stacked(model, variables, weights, axis)
    *shape, length = arrays[0].shape
    batch = empty_batch(len(model.terms), tuple(shape))
    constants = tuple(vars(model).values())

    @np.errstate(all="ignore")
    def fit_part(place: Place) -> None:
        part = part_of(batch, place)
        if length > PART_VALUES:
            fit_alone(model, [array[place] for array in arrays], part, 0, fit_rows)
            return
        size = len(part.ok), length
        tables = [read_only(array[place]).reshape(size) for array in arrays]
        has_weights = None if weights is None else True
        fit_tables(tuple(tables), has_weights, constants, part)

    places = list(places_in(tuple(shape), PART_VALUES // (length + 1) + 1))
    in_threads(fit_part, places, batch.ok.size * (length * model.products + FIT_WORK))
    return batch
