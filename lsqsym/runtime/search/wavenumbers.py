"""Trial frequencies for a Bessel function, which is a wave whose phase is not free."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.search.draws import Draws
from lsqsym.runtime.search.waves import draw_frequencies


def draw_wavenumbers(
    draws: Draws, k: int, axis: Callable[..., Array], power: int
) -> Array:
    """Draw as `draw_frequencies` does, but from the whole width of each peak.

    Where the rows are far from zero, one peak holds many minima, each a half turn on.
    """
    peaks = draw_frequencies(draws, k, axis, power) ** float(power)
    half_width = np.pi / (np.ptp(axis(*draws.problem.variables)) or 1.0)
    spread = peaks + draws.random.triangular(-1, 0, 1, draws.count) * half_width
    drawn: Array = np.copysign(spread, peaks) ** float(power)
    return drawn
