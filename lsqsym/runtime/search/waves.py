"""What the search for a frequency needs: quick sines, and a spectrum."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.rows import FitError
from lsqsym.runtime.search.draws import Draws


def sine_and_cosine(angle: Array) -> tuple[Array, Array]:
    """From one tangent of the half angle, which is several times quicker than np.sin and np.cos."""
    square = (tangent := np.tan(angle / 2)) * tangent
    return 2 * tangent / (1 + square), (1 - square) / (1 + square)


def frequencies(draws: Draws, k: int, axis: Callable[..., Array], power: int) -> Array:
    """Values whose `power` multiplies the `axis` in an angle: peaks of a spectrum, in the range or up to Nyquist's."""
    problem, along = draws.problem, axis(*draws.problem.data[: len(draws.pairs)])
    low, high, span, total = problem.low[k], problem.high[k], np.ptp(along) or 1.0, problem.total
    nyquist = np.pi * np.fmin(np.fmax(span / np.median(np.diff(np.unique(along), prepend=-np.inf)), total), 4 * total)
    if (turn := max(np.abs([low, high]) ** power) * span if low > -np.inf else nyquist) > max(2**22, 16 * total):
        raise FitError(f"The range of {problem.model.searched[k]} spans {turn:.2g} radians. Narrow the range.")
    bins, size = 2 * turn + 16, 2 ** int(np.log2(2 * turn + 16) + 2.5)
    binned = np.bincount(np.rint((along - along.min()) / span * bins).astype(int), draws.residuals)
    strength = np.abs(np.fft.rfft(binned, size))[: int(turn / bins * size / (2 * np.pi)) + 3]
    values = (2 * np.pi * bins / span / size * np.arange(1, len(strength) - 1)) ** power * np.sign(high)
    peaks = (strength[1:-1] >= np.maximum(strength[:-2], strength[2:])) & (low <= values) & (values <= high)
    # Of aliases, the slowest comes first. A peak may be a harmonic, and a wave longer than the data makes none.
    ranked = values[np.argsort(peaks * strength[1:-1] * np.linspace(-1, -0.8, len(values)))]
    drawn = ranked.take(draws.random.geometric(0.25, draws.count) - 1, mode="clip")
    return np.asarray(drawn / draws.random.choice([1, 1, 1, 1, 1, 2, 3, 10], draws.count) ** float(power))
