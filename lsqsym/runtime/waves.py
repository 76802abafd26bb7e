"""Sines and cosines of many angles at once."""

from __future__ import annotations

from functools import cache

import numpy as np

from lsqsym.runtime.model import Array

# 2*pi/1024, as its first 17 bits and the rest. A whole number of the first is exact.
STEP, STEP_REST = 0.006135880947113037, 4.2204429527809496e-08


@cache
def wave_table() -> tuple[Array, Array]:
    whole, rest = np.arange(1024) * STEP, np.arange(1024) * STEP_REST
    angles = whole + rest
    lost = whole - angles + rest
    return np.sin(angles) + lost * np.cos(angles), np.cos(angles) - lost * np.sin(angles)


def sin_cos(angle: Array) -> tuple[Array, Array]:
    """From the nearest entry of a table, in a third of the time of np.sin and np.cos."""
    steps = np.rint(angle * (1 / (STEP + STEP_REST)))
    if not np.abs(steps).max() < 2.0**36:
        return np.sin(angle), np.cos(angle)
    rest = angle - steps * STEP - steps * STEP_REST
    square, place = rest * rest, steps.astype(np.int64) & 1023
    sine, cosine = (table[place] for table in wave_table())
    ahead, back = rest + rest * square * (square * (1 / 120) - 1 / 6), square * (0.5 - square * (1 / 24))
    return sine + (cosine * ahead - sine * back), cosine - (sine * ahead + cosine * back)
