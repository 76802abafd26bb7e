"""One fit of a batch by itself: if it is very long, or its sums will not do."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from lsqsym.runtime.batches.layout import BATCH_NUMBERS, Batch, blank, record
from lsqsym.runtime.model import Array
from lsqsym.runtime.result import Result
from lsqsym.runtime.rows import FitError, Rows

Fitter = Callable[[Rows], Result]


def fit_alone(
    model: Any, arrays: Sequence[Array], part: Batch, k: int, fit_rows: Fitter
) -> None:
    """Fill in place k of `part`, whose fits have the rows in `arrays`."""
    place = np.unravel_index(k, arrays[0].shape[:-1] or (1,))
    columns = [np.atleast_2d(array)[place] for array in arrays]
    count = len(model.variables)
    weights = columns[count] if len(columns) > count else None
    present = reduce(np.logical_and, (~np.isnan(column) for column in columns))
    if not present.all():  # A gap gets the weight zero.
        weights = present if weights is None else np.where(present, weights, 0)

    rows = Rows(model, columns[:count], weights)
    part.n[k] = rows.n
    try:
        record(part, k, fit_rows(rows), BATCH_NUMBERS)
        part.ok[k] = True
    except FitError:
        blank(part, k)
        part.ok[k] = False
