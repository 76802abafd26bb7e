"""How the correlation φ of two neighbouring errors depends on the gap between them: φ = ρ^gap.

ρ is sought through its `memory`, the logarithm of how many steps an error lasts. On that scale the likelihood has
no narrow features near ρ = 0 or 1. A record cannot show that errors outlast it, so the memory stops there.

The sums need φ as its `contrast`, (1 − φ)/(1 + φ): the variance of two errors' difference over that of their sum.
"""

import math
from dataclasses import dataclass

import numpy as np

from lsqsym.algebra.evaluate import Array

# After so many correlation times, a correlation is below the rounding of doubles.
_FORGOTTEN_AFTER = 37


@dataclass(frozen=True)
class EvenSteps:
    """Times on a grid, where ρ may be negative. The memory is log((1 + ρ)/(1 − ρ))."""

    lengths: Array  # From each row of positive weight to the next, in whole steps.
    clock: str
    typical = None

    @property
    def gaps(self) -> int:
        return int(np.count_nonzero(self.lengths != 1))

    def memory_limits(self) -> tuple[float, float]:
        longest = -math.log(math.tanh(0.5 / self.lengths.sum()))
        return -longest, longest

    def rho(self, memory: float) -> float:
        return math.tanh(memory / 2)

    def contrasts(self, memory: Array, lengths: Array) -> tuple[Array, Array]:
        """With the derivative of their logarithms by the memory."""
        rho = np.tanh(memory / 2)
        one_step_less = rho ** (lengths - 1)
        phi = rho * one_step_less
        return (1 - phi) / (1 + phi), -lengths * one_step_less * (1 - rho * rho) / (1 - phi * phi)


@dataclass(frozen=True)
class UnevenSteps:
    """Any times, where ρ is the correlation across the typical step. The memory is log(−1/log ρ)."""

    lengths: Array  # In typical steps.
    clock: str
    typical: float  # The median gap, in the clock's units.
    gaps = 0

    def memory_limits(self) -> tuple[float, float]:
        return math.log(self.lengths.min() / _FORGOTTEN_AFTER), math.log(self.lengths.sum())

    def rho(self, memory: float) -> float:
        return math.exp(-math.exp(-memory))

    def contrasts(self, memory: Array, lengths: Array) -> tuple[Array, Array]:
        """With the derivative of their logarithms by the memory."""
        half_decay = lengths * (np.exp(-memory) / 2)
        contrast = np.tanh(half_decay)
        return contrast, half_decay * (contrast - 1 / contrast)


Steps = EvenSteps | UnevenSteps


def correlations(steps: Steps, memory: float) -> Array:
    """Of each row's error with the next."""
    contrast, _ = steps.contrasts(np.array(memory), steps.lengths)
    return (1 - contrast) / (1 + contrast)
