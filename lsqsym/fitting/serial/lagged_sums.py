"""The normal equations under AR(1) errors, for any ρ, from one pass over the rows.

For columns z and a correlation matrix R, let m and d be half the sum and half the difference of two neighbouring rows,
and c the contrast of their gap. Then

    zᵀR⁻¹z = (first² + last²)/2 + Σ (c·m² + d²/c),      log|R| = Σ log(4c/(1 + c)²).

Every part is positive, so nothing cancels as ρ nears 1. Pairs with the same gap share a c, and are summed beforehand.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lsqsym.algebra.evaluate import Array
from lsqsym.fitting.passes import BLOCK
from lsqsym.fitting.serial.correlations import Steps

# A gap is summed beforehand if at least this share of a sample has it. That keeps such gaps few.
_COMMON_SHARE = 1 / 64
_SAMPLE = 1024


class NormalEquations(NamedTuple):
    """The first axis of each has one entry for each memory. A slope is a derivative by the memory."""

    matrix: Array
    matrix_slope: Array
    log_determinant: Array
    log_determinant_slope: Array


class _Summed(NamedTuple):
    """The pairs whose gaps are common."""

    lengths: Array
    counts: Array
    products: Array  # For m and then d, a matrix for each length.

    def weighted(self, of_means: Array, of_differences: Array) -> Array:
        width = self.products.shape[-1]
        means, differences = self.products.reshape(2, -1, width * width)
        return np.asarray(of_means @ means + of_differences @ differences).reshape(-1, width, width)


class _Loose(NamedTuple):
    """Some pairs that each have a gap of their own."""

    lengths: Array
    counts: Array
    halves: Array  # For m and then d, a column for each pair.

    def weighted(self, of_means: Array, of_differences: Array) -> Array:
        means, differences = self.halves
        total = (means * of_means[:, None]) @ means.T
        return np.asarray(total + (differences * of_differences[:, None]) @ differences.T)


class LaggedSums:
    def __init__(self, blocks: Iterable[Array], width: int, steps: Steps) -> None:
        """Each block has `width` quantities, with a column for each row of the data."""
        self.width = width
        self.steps = steps
        common = _common_lengths(steps.lengths, width)
        summed = _Summed(common, np.zeros(len(common)), np.zeros((2, len(common), width, width)))
        loose_halves, loose_lengths = [], []
        first = last = np.empty((width, 0))
        done = 0
        for block in blocks:
            halves = _halves(np.hstack([last, block]))
            lengths = steps.lengths[done : done + halves.shape[-1]]
            is_loose = _add_common(summed, halves, lengths)
            loose_halves.append(halves.compress(is_loose, axis=-1))
            loose_lengths.append(lengths[is_loose])
            if not first.size:
                first = block[:, :1]
            last = block[:, -1:]
            done += len(lengths)

        self._ends = (first @ first.T + last @ last.T) / 2
        self._parts: list[_Summed | _Loose] = [summed] if len(common) else []
        self._parts += _in_blocks(np.concatenate(loose_lengths), np.concatenate(loose_halves, axis=-1))

    @property
    def size(self) -> int:
        """How many numbers the largest array holds, for each memory that is tried."""
        return self.width * max(self.width, *(len(part.lengths) for part in self._parts))

    def uncorrelated(self) -> Array:
        """The plain sums of products."""
        ones = (np.ones((1, len(part.lengths))) for part in self._parts)
        return sum((part.weighted(one, one)[0] for part, one in zip(self._parts, ones, strict=True)), self._ends)

    def at(self, memories: Array) -> NormalEquations:
        matrix, matrix_slope = self._ends, np.zeros(())
        log_determinant, log_determinant_slope = np.zeros((2, len(memories)))
        for part in self._parts:
            contrast, log_slope = self.steps.contrasts(memories[:, None], part.lengths)
            reciprocal = 1 / contrast
            matrix = matrix + part.weighted(contrast, reciprocal)
            matrix_slope = matrix_slope + part.weighted(log_slope * contrast, -log_slope * reciprocal)
            one_plus_phi = 2 / (1 + contrast)
            log_determinant += np.log(contrast * one_plus_phi**2) @ part.counts
            log_determinant_slope += (log_slope * (one_plus_phi - 1)) @ part.counts
        return NormalEquations(matrix, matrix_slope, log_determinant, log_determinant_slope)


def _common_lengths(lengths: Array, width: int) -> Array:
    """A matrix takes more room than fewer than `width` pairs do."""
    stride = len(lengths) // _SAMPLE + 1
    distinct, counts = np.unique(lengths[::stride], return_counts=True)
    return np.asarray(distinct[counts * stride >= max(width, _COMMON_SHARE * len(lengths))])


def _halves(columns: Array) -> Array:
    halves = np.empty((2, len(columns), columns.shape[1] - 1))
    np.add(columns[:, 1:], columns[:, :-1], out=halves[0])
    np.subtract(columns[:, 1:], columns[:, :-1], out=halves[1])
    halves /= 2
    return halves


def _add_common(summed: _Summed, halves: Array, lengths: Array) -> NDArray[np.bool_]:
    """Adds the pairs whose gaps are common, and marks the rest."""
    is_loose = np.ones(len(lengths), bool)
    for place, length in enumerate(summed.lengths):
        chosen = lengths == length
        pairs = halves if chosen.all() else halves.compress(chosen, axis=-1)
        summed.products[:, place] += pairs @ pairs.swapaxes(1, 2)
        summed.counts[place] += pairs.shape[-1]
        is_loose &= ~chosen
    return is_loose


def _in_blocks(lengths: Array, halves: Array) -> list[_Loose]:
    blocks = (slice(start, start + BLOCK) for start in range(0, len(lengths), BLOCK))
    return [_Loose(lengths[block], np.ones_like(lengths[block]), halves[..., block]) for block in blocks]
