"""The restricted likelihood (REML) of AR(1) errors: its highest maximum, and the covariance averaged over it.

With A = XᵀR⁻¹X, and S for the generalised sum of squares, its logarithm is −(log|R| + log|A| + (n − p)·log S)/2.
Unlike the ordinary likelihood, it allows for the part of the errors that the p terms absorb.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lsqsym.algebra.evaluate import Array
from lsqsym.fitting.serial.lagged_sums import LaggedSums
from lsqsym.runtime.iteration import converged

# Each pair's part of the likelihood turns over a few units of memory, so this spacing parts the maxima.
_SCAN_SPACING = 0.5
# A low peak, from one close pair of rows, can steepen after its foot. So it is allowed this much above the tangent.
_BULGE = 1
# Some hundreds of times the rounding of a memory, which the score's own rounding can reach.
MEMORY_TOLERANCE = 1e-12
# Where the log-likelihood is this far below its maximum, it adds nothing to an average.
_NEGLIGIBLE_FALL = 25
# So many nodes give a standard error to about a thousandth of itself.
_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(32)
# Memories are tried together in arrays of up to this size, which stay in the cache.
_MOST_NUMBERS = 1 << 15


class Trials(NamedTuple):
    """Generalised least squares at some memories. The first axis of each field has one entry for each."""

    memory: Array
    log_likelihood: Array
    score: Array  # Its derivative by the memory.
    log_determinant: Array  # Of R.
    inverse: Array  # Of the lower Cholesky factor of the normal equations, whose last column is the response.

    @property
    def coefficients(self) -> Array:
        return np.asarray(-self.inverse[:, -1, :-1] / self.inverse[:, -1, -1:])

    @property
    def squares(self) -> Array:
        return np.asarray(self.inverse[:, -1, -1] ** -2)

    @property
    def roots(self) -> Array:
        """Of A⁻¹."""
        return self.inverse[:, :-1, :-1].swapaxes(1, 2)


class _Bracket(NamedTuple):
    """Two memories whose scores have opposite signs."""

    older: float
    older_score: float
    newest: Trials


class RestrictedLikelihood:
    def __init__(self, sums: LaggedSums, dof: int) -> None:
        self._sums = sums
        self._dof = dof
        self._powers = np.append(np.ones(sums.width - 1), dof)  # Of each pivot in the likelihood.
        low, high = sums.steps.memory_limits()
        self._scan = self._at(np.linspace(low, high, math.ceil((high - low) / _SCAN_SPACING) + 1))

    @cached_property
    def best(self) -> Trials:
        """The one trial at the highest maximum, which may be at either limit."""
        scan = self._scan
        highest = int(scan.log_likelihood.argmax())
        peaks = np.flatnonzero((scan.score[:-1] > 0) & (scan.score[1:] <= 0))
        # A peak lies under the tangent at its foot, which rules most of the lower ones out.
        ceilings = scan.log_likelihood[peaks] + _SCAN_SPACING * scan.score[peaks] + _BULGE
        is_beside_highest = (peaks == highest) | (peaks + 1 == highest)
        contenders = peaks[is_beside_highest | (ceilings >= scan.log_likelihood[highest])]
        candidates = [self._peak_after(place) for place in contenders]
        if not is_beside_highest.any():
            candidates.append(self._scanned(highest))
        return max(candidates, key=lambda trial: trial.log_likelihood.item())

    @property
    def is_at_longest(self) -> bool:
        """Whether the likelihood still rises where the errors last as long as the record."""
        return bool(self.best.memory.item() == self._scan.memory[-1])

    def averaged_covariance(self, known_variance: float | None) -> Array:
        """The mean square error of the best coefficients, with each memory weighted by its likelihood.

        On even steps the prior is Jeffreys', 1/√(1 − ρ²). A flat one leaves the intervals of 20 rows too short.
        """
        memories, widths = self._nodes()
        trials = self._at(memories)
        prior = 1 / np.cosh(memories / 2)
        weights = widths * prior * np.exp(trials.log_likelihood - trials.log_likelihood.max())
        weights /= weights.sum()

        variances = trials.squares / self._dof if known_variance is None else known_variance
        within = np.einsum("k,kij->ij", weights * variances, trials.roots @ trials.roots.swapaxes(1, 2))
        shifts = trials.coefficients - self.best.coefficients
        return np.asarray(within + (weights * shifts.T) @ shifts)

    def _nodes(self) -> tuple[Array, Array]:
        """Gauss's rule in asinh of the distance from the maximum, which suits a narrow peak and a long tail."""
        scan, centre = self._scan, self.best.memory.item()
        plausible = scan.memory[scan.log_likelihood > self.best.log_likelihood - _NEGLIGIBLE_FALL]
        low = max(plausible.min(initial=centre) - _SCAN_SPACING, scan.memory[0])
        high = min(plausible.max(initial=centre) + _SCAN_SPACING, scan.memory[-1])
        peak_width = 2 / math.sqrt(self._dof)  # The memory's standard error at ρ = 0. Elsewhere it is seldom less.
        start = math.asinh((low - centre) / peak_width)
        stop = math.asinh((high - centre) / peak_width)
        nodes = start + (stop - start) * (_NODES + 1) / 2
        return centre + peak_width * np.sinh(nodes), _NODE_WEIGHTS * np.cosh(nodes)

    def _peak_after(self, place: int) -> Trials:
        start = _Bracket(self._scan.memory[place], self._scan.score[place], self._scanned(place + 1))
        bracket, _ = converged(self._narrowed, start, "The estimate of the errors' autocorrelation")
        return bracket.newest

    def _narrowed(self, bracket: _Bracket) -> tuple[_Bracket, float, float]:
        """One step of false position, in its Pegasus form, towards the zero of the score."""
        memory, score = bracket.newest.memory.item(), bracket.newest.score.item()
        step = score * (bracket.older - memory) / (score - bracket.older_score)
        if abs(step) > MEMORY_TOLERANCE:
            trial = self._at(np.array([memory + step]))
            new_score = trial.score.item()
            if new_score * score < 0:
                bracket = _Bracket(memory, score, trial)
            else:
                bracket = _Bracket(bracket.older, bracket.older_score * score / (score + new_score), trial)
        return bracket, abs(step), MEMORY_TOLERANCE

    def _scanned(self, place: int) -> Trials:
        return Trials(*(field[place : place + 1] for field in self._scan))

    def _at(self, memories: Array) -> Trials:
        at_once = max(1, _MOST_NUMBERS // self._sums.size)
        if len(memories) > at_once:
            batches = (self._at(memories[start : start + at_once]) for start in range(0, len(memories), at_once))
            return Trials(*map(np.concatenate, zip(*batches, strict=True)))
        equations = self._sums.at(memories)
        factor = np.linalg.cholesky(equations.matrix)
        inverse = np.linalg.inv(factor)
        log_pivots = 2 * np.log(factor.diagonal(axis1=1, axis2=2))
        log_pivot_slopes = ((inverse @ equations.matrix_slope) * inverse).sum(axis=2)
        log_likelihood = (equations.log_determinant + log_pivots @ self._powers) / -2
        score = (equations.log_determinant_slope + log_pivot_slopes @ self._powers) / -2
        return Trials(memories, log_likelihood, score, equations.log_determinant, inverse)
