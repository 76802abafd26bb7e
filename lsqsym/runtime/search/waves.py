"""A search takes the sines and cosines of many angles at each step."""

from __future__ import annotations

import numpy as np

from lsqsym.runtime.model import Array


def sine_and_cosine(angle: Array) -> tuple[Array, Array]:
    """From one tangent of the half angle, which is several times quicker than np.sin and np.cos."""
    square = (tangent := np.tan(angle / 2)) * tangent
    return 2 * tangent / (1 + square), (1 - square) / (1 + square)
