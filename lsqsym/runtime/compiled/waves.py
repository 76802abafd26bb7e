"""A sine and a cosine that a compiled loop can vectorise."""

from __future__ import annotations

import numpy as np

from lsqsym.runtime.compiled.model import inlined
from lsqsym.runtime.waves import MOST_WAVE_STEPS, STEP, STEP_REST

LAST_POWER = 16  # Within π/4 of zero, later terms of the series are below a rounding.


@inlined
def series_sin_cos(angle: float) -> tuple[float, float]:
    """By Taylor's series for half of the angle. NaN if it is too large to reduce."""
    turns = np.rint(angle * (1 / np.pi))  # Half turns. 256 steps make a quarter.
    half = angle / 2 - turns * (256 * STEP) - turns * (256 * STEP_REST)
    if not abs(turns) < MOST_WAVE_STEPS:
        half = np.nan
    square = half * half
    sine = 1.0
    cosine = 1.0
    for k in range(LAST_POWER, 0, -2):
        sine = 1 - sine * (square * (1 / (k * (k + 1))))
        cosine = 1 - cosine * (square * (1 / (k * (k - 1))))
    sine *= half
    sign = 1.0 if turns / 2 == np.rint(turns / 2) else -1.0
    return sign * 2 * sine * cosine, sign * (1 - 2 * sine * sine)
