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
    """Values whose `power` multiplies the `axis` in an angle: peaks of a spectrum, in the range or below aliases."""
    along, low, high = (
        axis(*draws.problem.data[: len(draws.pairs)]),
        draws.problem.low[k],
        draws.problem.high[k],
    )
    span, even = (
        np.ptp(along) or 1.0,
        np.pi * draws.problem.total,
    )  # Over the span, the angle at Nyquist's frequency.
    reach = np.fmin(
        max(even, min(32 * even, 2**14)),
        2**14 + 4 * np.abs(draws.problem.start[k]) ** power * span,
    )
    turn = max(np.abs([low, high]) ** power) * span if low > -np.inf else reach
    if turn > 2**22 + even:
        raise FitError(
            f"The range of {draws.problem.model.searched[k]} spans {turn:.2g} radians. Narrow the range."
        )
    cells = min(
        2 * turn + 16, 0.7 * turn + 2**15
    )  # Short data needs twice the reach, to show where aliases begin.
    bins, size = (
        np.rint((along - along.min()) / span * cells).astype(int),
        2 ** int(np.log2(cells) + 2.5),
    )
    strength, window = (
        np.abs(np.fft.rfft(np.bincount(bins, each), size))
        for each in (draws.residuals, None)
    )
    angles = np.arange(1, len(window) - 1) * (2 * np.pi * cells / size)
    limit = (
        angles[
            (window[1:-1] > 0.9 * window[0]) & (angles > even) & (low == -np.inf)
        ].min(initial=2 * turn)
        / 2
    )
    values = (angles[angles <= limit + 2 * angles[0]] / span) ** power * np.sign(high)
    peaks = (
        strength * (strength >= np.maximum(np.roll(strength, 1), np.roll(strength, -1)))
    )[1 : len(values) + 1]
    # Of aliases, the slowest comes first. A peak may be a harmonic, and a wave longer than the data makes none.
    ranked = values[
        np.argsort(
            peaks
            * (low <= values)
            * (values <= high)
            * np.linspace(-1, -0.8, len(values))
        )
    ]
    drawn = ranked.take(draws.random.geometric(0.25, draws.count) - 1, mode="clip")
    return np.asarray(
        drawn
        / draws.random.choice([1, 1, 1, 1, 1, 2, 3, 10], draws.count) ** float(power)
    )
