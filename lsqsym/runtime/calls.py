"""What a model needs if its factors are more than plain variables."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.rows import FitError, Rows, real_numbers


def finite_constant(name: str, value: Any) -> Any:
    array = real_numbers(name, value)
    if array.ndim or not np.isfinite(array):
        raise FitError(f"The constant {name} must be one finite number.")
    return np.float64(array)


def norm(values: Array) -> float:
    """Safe from overflow. What is not finite, like the slope of a square root at zero, counts as nothing."""
    squares = float(values.dot(values))
    return squares**0.5 if 1e-280 < squares < 1e280 else float(np.hypot.reduce(values[np.isfinite(values)], initial=0))


def norms_over(rows: Rows, parts: Callable[[Array, list[Array]], list[Array]]) -> list[float]:
    """The weighted norms of some functions of the variables. Every row counts: a few may hold all of the rounding."""
    blocks = ((parts(rows.origin, variables), weights) for variables, weights in map(rows.take, rows.blocks))
    found = [[norm(part if weights is None else part * np.sqrt(weights)) for part in each] for each, weights in blocks]
    return [*np.hypot.reduce(found).tolist()]
