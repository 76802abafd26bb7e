"""One quick pass over a column, which shows whether it is finite and, later, whether it has changed."""

import math

import numpy as np
from numpy.typing import NDArray

# Unequal multipliers, so that a new order shows too. They add up to less than 1, so finite values cannot overflow.
_PROBE = (1 + np.modf(np.sqrt(np.arange(2.0, 2050.0)) * math.pi)[0]) / 4096


def fingerprint(values: NDArray[np.float64]) -> bytes | None:
    """None if a value is not finite. The runs are short enough for BLAS to leave its threads asleep."""
    whole = len(values) - len(values) % len(_PROBE)
    rest = np.vdot(values[whole:], _PROBE[: len(values) - whole])
    if not whole:
        return rest.tobytes() if math.isfinite(rest) else None
    with np.errstate(all="ignore"):
        marks = np.append(np.vecdot(values[:whole].reshape(-1, len(_PROBE)), _PROBE), rest)
    return marks.tobytes() if np.isfinite(marks).all() else None


def surely_finite(values: NDArray[np.float64]) -> bool:
    return fingerprint(values) is not None
