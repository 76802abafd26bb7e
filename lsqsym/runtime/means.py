"""What a model needs if it holds a mean."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from lsqsym.runtime.rows import FitError, one_column


def mean_of_rows(
    formula: Callable[..., Any], columns: dict[str, Any], weights: Any
) -> float:
    """The weighted mean of a formula. If no row counts, the fit will say so."""
    given = columns if weights is None else {**columns, "weights": weights}
    arrays = [one_column(name, each).astype(float) for name, each in given.items()]
    if len({len(array) for array in arrays}) > 1:
        raise FitError(f"Unequal lengths among {', '.join(given)}.")
    mass = np.ones(len(arrays[0])) if weights is None else arrays.pop()
    counted = np.flatnonzero((mass > 0) & np.isfinite(mass))
    if not len(counted):
        return 1.0
    values = formula(*(array[counted] for array in arrays))
    if not np.isfinite(values).all():
        row = int(counted[np.isfinite(values).argmin()])
        raise FitError("What a mean is taken of is not finite", row)
    # The second mean takes back the rounding of the first.
    rough = np.average(values, weights=mass[counted])
    return float(rough + np.average(values - rough, weights=mass[counted]))
