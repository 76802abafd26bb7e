"""Sines and cosines of many angles at once."""

from __future__ import annotations

from functools import cache

import numpy as np

from lsqsym.runtime.model import Array

# The steps in a full turn. No angle is more than 0.0031 from one, so a short series
# covers the rest. It is a power of two, so that a mask can take off whole turns.
WAVE_TABLE_SIZE = 1024
# One step is 2π/1024. These are its first 17 bits, and what they leave out.
STEP = 0.006135880947113037
STEP_REST = 4.2204429527809496e-08
# A whole number of up to 36 bits, times the 17 bits of STEP, is exact in a double.
MOST_WAVE_STEPS = 2.0**36
FEWEST_FOR_TABLE = 1000  # For fewer angles, the steps here cost more than they save.


def sin_cos(angle: Array) -> tuple[Array, Array]:
    """Return the sines and cosines, on long data quicker than np.sin and np.cos.

    Each angle is the nearest one in a table, plus a small offset.
    """
    if angle.size <= FEWEST_FOR_TABLE:
        return np.sin(angle), np.cos(angle)
    steps = np.rint(angle * (1 / (STEP + STEP_REST)))
    if not np.abs(steps).max() < MOST_WAVE_STEPS:
        return np.sin(angle), np.cos(angle)

    sines, cosines = wave_table()
    entry = steps.astype(np.int64) & (WAVE_TABLE_SIZE - 1)
    sine = sines[entry]
    cosine = cosines[entry]

    # Taylor's series give the offset's sine, and its versine, which is 1 - cos.
    offset = angle - steps * STEP - steps * STEP_REST
    square = offset * offset
    offset_sine = offset + offset * square * (square * (1 / 120) - 1 / 6)
    offset_versine = square * (0.5 - square * (1 / 24))

    # These are the addition formulas, with the small parts summed first.
    return (
        sine + (cosine * offset_sine - sine * offset_versine),
        cosine - (sine * offset_sine + cosine * offset_versine),
    )


@cache
def wave_table() -> tuple[Array, Array]:
    """Return the sine and the cosine at each step of a full turn."""
    steps = np.arange(WAVE_TABLE_SIZE)
    leading = steps * STEP
    rest = steps * STEP_REST
    angles = leading + rest
    sines = np.sin(angles)
    cosines = np.cos(angles)

    # The angles were rounded, so move along each wave's slope by what they lost.
    lost = leading - angles + rest
    return sines + lost * cosines, cosines - lost * sines
