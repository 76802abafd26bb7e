"""What the search for a frequency needs: quick sines, and a spectrum.

A frequency is measured here by its sweep, which is the angle in radians through which
the wave turns over the span of the data.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.rows import FitError
from lsqsym.runtime.search.draws import Draws
from lsqsym.runtime.search.problem import SearchProblem

# A spectrum over this many radians, or 2,600 cycles, takes a few milliseconds.
CHEAP_SWEEP = 2**14
# Uneven rows have no Nyquist frequency. While it is cheap, their spectrum reaches this
# many times as far as that of even rows.
UNEVEN_ROWS_REACH = 32
# A start is taken to be roughly right. A spectrum ends one cheap sweep past this many
# times the start's frequency.
FREQUENCY_START_REACH = 4
# A range may sweep this many radians more than Nyquist's frequency does. The spectrum
# then takes hundreds of megabytes.
MOST_EXTRA_SWEEP = 2**22
# A spectrum gathers the rows into equal cells, so many for each radian of its sweep.
# Fine cells keep 96% of a peak at twice the sweep, and so show where aliases begin.
FINE_CELLS_PER_RADIAN = 2
# Coarse cells keep 92% of a peak at the sweep itself, and make a long spectrum quicker.
COARSE_CELLS_PER_RADIAN = 0.7
# Even the shortest sweep gets this many cells, so that its spectrum has some points.
FEWEST_SPECTRUM_CELLS = 16
# Zeros pad the cells to a power of two, about this many doublings longer. So a spectrum
# has several points on each peak.
SPECTRUM_PADDING = 2
# Rows are evenly spaced at a frequency where their own spectrum regains this share of
# its height at zero. It is below the share that fine cells keep.
EVEN_SPACING_SHARE = 0.9
# Peaks count for less as they get quicker, down to this share. So of aliases, which are
# equally high but for the cells, the slowest comes first.
QUICKEST_PEAK_WEIGHT = 0.8
# A draw takes the highest peak with this chance, or else the next with this chance, and
# so on. Most draws thus go to the first few peaks, and some to a dozen more.
PEAK_CHANCE = 0.25
# Each draw divides its peak's frequency by one of these. A peak may be a second or
# third harmonic, and a wave that is longer than the data makes no peak of its own.
PEAK_DIVISORS = (1, 1, 1, 1, 1, 2, 3, 10)


class Spectrum(NamedTuple):
    """How strongly each frequency shows, at equal steps of the sweep from zero."""

    sweeps: Array
    strength: Array  # In the residuals.
    window: Array  # In the spacing of the rows themselves.


def sine_and_cosine(angle: Array) -> tuple[Array, Array]:
    """Use one tangent of the half angle, which is quicker than np.sin and np.cos."""
    tangent = np.tan(angle / 2)
    square = tangent * tangent
    return 2 * tangent / (1 + square), (1 - square) / (1 + square)


def draw_frequencies(
    draws: Draws, k: int, axis: Callable[..., Array], power: int
) -> Array:
    """Draw parameter k from the peaks of the residuals' spectrum.

    The angle is `axis`, a function of the variables, times the parameter to the
    `power`. That is 1 for a frequency, and -1 for a period.
    """
    if not np.isnan(draws.held[k]):
        return np.full(draws.count, draws.held[k])  # It needs no spectrum.

    peaks = ranked_peaks(draws, k, axis(*draws.problem.variables), power)
    ranks = draws.random.geometric(PEAK_CHANCE, draws.count) - 1
    divisors = draws.random.choice(PEAK_DIVISORS, draws.count)
    drawn: Array = peaks.take(ranks, mode="clip") / divisors ** float(power)
    return drawn


def ranked_peaks(draws: Draws, k: int, along: Array, power: int) -> Array:
    """List values of parameter k, starting with the highest peak inside its range."""
    problem = draws.problem
    span = np.ptp(along) or 1.0
    sweep = sweep_to_scan(problem, k, span, power)
    spectrum = spectrum_of_residuals(draws.residuals, along, span, sweep)
    slowest, quickest = sweeps_of_range(problem, k, span, power)
    unaliased = sweep_without_aliases(problem, spectrum, sweep)
    if quickest == np.inf and slowest < unaliased:
        sweep = unaliased

    # Leave out the two ends, which lack a neighbour. Go two points past the sweep, so
    # that a peak at its very end is whole.
    sweeps = spectrum.sweeps[1:-1]
    is_scanned = sweeps <= sweep + 2 * sweeps[0]
    heights = peak_heights(spectrum.strength)[is_scanned]
    sizes = (sweeps[is_scanned] / span) ** power
    values: Array = np.where(sizes <= problem.high[k], sizes, -sizes)

    is_in_range = (problem.low[k] <= values) & (values <= problem.high[k])
    weights = np.linspace(1, QUICKEST_PEAK_WEIGHT, len(values))
    # The many frequencies past Nyquist's have higher peaks by chance, as √log of them.
    nyquist = nyquist_sweep(problem)
    weights /= np.sqrt(np.log(sweeps[is_scanned].clip(nyquist)))
    scores = np.where(is_in_range, heights * weights, 0)
    return values[np.argsort(-scores)]


def nyquist_sweep(problem: SearchProblem) -> float:
    """Give the sweep of the quickest wave that even rows can show: half a turn each."""
    return np.pi * problem.spectrum_rows


@np.errstate(divide="ignore")  # A period of zero has an infinite sweep.
def sweeps_of_range(
    problem: SearchProblem, k: int, span: float, power: int
) -> tuple[float, float]:
    """Give the least and the greatest sweep that the range of parameter k allows."""
    low = problem.low[k]
    high = problem.high[k]
    sizes = np.abs([np.clip(0, low, high), max(-low, high)])
    slowest, quickest = np.sort(sizes**power * span)
    return float(slowest), float(quickest)


def sweep_to_scan(problem: SearchProblem, k: int, span: float, power: int) -> float:
    """Decide how far the spectrum for parameter k must reach."""
    nyquist = nyquist_sweep(problem)
    slowest, quickest = sweeps_of_range(problem, k, span, power)
    needed = slowest if quickest == np.inf else quickest
    if needed > nyquist + MOST_EXTRA_SWEEP:
        raise FitError(
            f"The range of {problem.model.searched[k]} spans {needed:.2g} radians. "
            "Narrow the range."
        )
    if quickest < np.inf:
        return quickest

    sweep = slowest + max(nyquist, min(UNEVEN_ROWS_REACH * nyquist, CHEAP_SWEEP))
    if not np.isnan(problem.start[k]):
        frequency = float(np.abs(problem.start[k]) ** power)
        sweep = min(sweep, CHEAP_SWEEP + FREQUENCY_START_REACH * frequency * span)
    return sweep


def spectrum_of_residuals(
    residuals: Array, along: Array, span: float, sweep: float
) -> Spectrum:
    """Gather the rows into equal cells, so that an FFT serves however they lie."""
    fine = FINE_CELLS_PER_RADIAN * sweep + FEWEST_SPECTRUM_CELLS
    coarse = COARSE_CELLS_PER_RADIAN * sweep + FINE_CELLS_PER_RADIAN * CHEAP_SWEEP
    cells = min(fine, coarse)
    cell_of_row = np.rint((along - along.min()) / span * cells).astype(int)

    padded = 2 ** (round(np.log2(cells)) + SPECTRUM_PADDING)
    strength = np.abs(np.fft.rfft(np.bincount(cell_of_row, residuals), padded))
    window = np.abs(np.fft.rfft(np.bincount(cell_of_row), padded))
    sweeps = np.arange(len(window)) * (2 * np.pi * cells / padded)
    return Spectrum(sweeps, strength, window)


def sweep_without_aliases(
    problem: SearchProblem, spectrum: Spectrum, sweep: float
) -> float:
    """Stop at half of any frequency that the rows have, where the aliases begin."""
    is_even = spectrum.window > EVEN_SPACING_SHARE * spectrum.window[0]
    is_past_nyquist = spectrum.sweeps > nyquist_sweep(problem)
    halves = spectrum.sweeps[is_even & is_past_nyquist] / 2
    return float(halves.min(initial=sweep))


def peak_heights(strength: Array) -> Array:
    """For each point but the two ends, give its strength if it is a peak, or else 0."""
    inner = strength[1:-1]
    is_peak = inner >= np.maximum(strength[:-2], strength[2:])
    return np.where(is_peak, inner, 0)
