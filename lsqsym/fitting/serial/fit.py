"""Generalised least squares for errors that are like their neighbours: rows k steps apart have the correlation ρ^k.

It corrects the ordinary fit, in that fit's orthonormal terms. ρ maximises the restricted likelihood, and the covariance
is averaged over that likelihood, so every interval allows for the uncertainty of ρ.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lsqsym.algebra.evaluate import Array
from lsqsym.fitting.found import Autoregression, Found, digits_at_limit, finished
from lsqsym.fitting.least_squares import LeastSquares
from lsqsym.fitting.passes import blocks_of, evaluated, fitted_values, totals_of
from lsqsym.fitting.rows import Rows
from lsqsym.fitting.serial.correlations import Steps
from lsqsym.fitting.serial.lagged_sums import LaggedSums
from lsqsym.fitting.serial.restricted_likelihood import MEMORY_TOLERANCE, RestrictedLikelihood
from lsqsym.fitting.serial.time_steps import steps_of
from lsqsym.model import Model
from lsqsym.runtime.iteration import converged
from lsqsym.runtime.model import EPSILON
from lsqsym.runtime.rows import FitError

# The variance and ρ each take a residual, and one more is needed to judge them by.
_FEWEST_DOF = 3
# Residuals this small, beside the response, are only its rounding.
_ROUNDING = 32 * EPSILON
# A search stops when its step is this share of a standard error, which is about as close as it finds a minimum.
_NEGLIGIBLE_STEP = 1e-7
# Its steps shrink unevenly, so the last two can understate the distance that is left.
_DISTANCE_MARGIN = 10

_NO_RESIDUALS = "The residuals are only rounding, so they have no autocorrelation to estimate. Leave out --errors ar1."
_NO_SLOPE = (
    "AR(1) errors move a searched parameter along its slope, and a jump has none, nor has a Gaussian width of zero. "
    "Give its value with --const."
)
_RANDOM_WALK = (
    "The residuals may wander like a random walk, so ρ is held where the errors last as long as the record. "
    "If they do, the rows cannot tell the curve's level, and a slope is less sure than it looks. "
    "The model may lack a term."
)


class _Linearised(NamedTuple):
    """The generalised problem about a curve. Its residuals are in `unit`s, which keeps their squares in range."""

    found: Found
    unit: float
    sums: LaggedSums
    likelihood: RestrictedLikelihood

    @property
    def change(self) -> Array:
        """In the multipliers of the orthonormal terms."""
        return np.asarray(self.unit * self.likelihood.best.coefficients[0])

    @property
    def deviation(self) -> float:
        return self.unit * math.sqrt(self.likelihood.best.squares.item() / _dof(self.found))

    @property
    def s_r(self) -> float:
        """The plain sum of squares, after the change."""
        residual = np.append(-self.change, self.unit)
        return float(residual @ self.sums.uncorrelated() @ residual)


def serial_fit(fit: LeastSquares, rows: Rows) -> Found:
    model = fit.problem.model
    ordinary = fit(rows.variables, rows.weights)
    start = ordinary.solved
    if _dof(ordinary) < _FEWEST_DOF:
        cause = "AR(1) errors are estimated from the residuals, and these rows leave too few."
        raise FitError(cause, status="too few rows")
    steps = steps_of(fit.problem, rows)
    response = math.sqrt(totals_of(model, rows).squares)
    if math.sqrt(start.s_r) <= _ROUNDING * response:
        raise FitError(_NO_RESIDUALS, status="no correct digits")
    if model.searched and not ordinary.curve.whitener.any(axis=1).all():
        raise FitError(_NO_SLOPE)

    last = _linearised(ordinary, model, rows, steps, start.deviation)
    if model.searched:
        last, error = converged(partial(_searched_again, fit, rows), last, "The fit with AR(1) errors")
        found = last.found
        error *= _DISTANCE_MARGIN
    else:
        found, error = _moved(ordinary, last.change), 0.0

    digits = _digits(found, last, response, error)
    found = _with_root(found, _averaged_root(last, absolute=fit.problem.absolute))
    solved = found.solved._replace(deviation=last.deviation, autoregression=_record(last))
    solved = finished(solved, start, last.s_r, digits)
    if last.likelihood.is_at_longest:
        solved = solved._replace(notes=(*solved.notes, _RANDOM_WALK))
    return Found(solved, found.curve)


def _dof(found: Found) -> int:
    return int(found.solved.n - found.solved.root.shape[1])


def _linearised(found: Found, model: Model, rows: Rows, steps: Steps, unit: float) -> _Linearised:
    width = found.solved.root.shape[1] + 1

    def terms_and_residuals() -> Iterator[Array]:
        for _, variables, weights in blocks_of(rows):
            point = dict(zip(model.variables, variables, strict=True))
            block = np.empty((width, len(variables[0])))
            block[:-1] = found.curve.orthonormal(point, len(variables[0]))
            block[-1] = (evaluated(model.left, model, variables) - found.curve.at(point)) / unit
            yield block if weights is None else block * np.sqrt(weights)

    sums = LaggedSums(terms_and_residuals(), width, steps)
    try:
        return _Linearised(found, unit, sums, RestrictedLikelihood(sums, _dof(found)))
    except np.linalg.LinAlgError:
        raise FitError(_NO_RESIDUALS, status="no correct digits") from None


def _searched_again(fit: LeastSquares, rows: Rows, last: _Linearised) -> tuple[_Linearised, float, float]:
    """The curve is not linear in the change, so fit it to where the change would lead, and look again from there."""
    model, curve = fit.problem.model, last.found.curve
    point = dict(zip(model.variables, rows.variables, strict=True))
    aim = fitted_values(curve, model, rows.variables) + last.change @ curve.orthonormal(point, len(rows.variables[0]))
    found = fit.of_any_left().starting_at(last.found)([*rows.variables[: len(model.inputs)], aim], rows.weights)
    following = _linearised(found, model, rows, last.sums.steps, last.unit)
    return following, float(np.linalg.norm(following.change)), _NEGLIGIBLE_STEP * following.deviation


def _moved(found: Found, change: Array) -> Found:
    solved, curve = found.solved, found.curve
    return Found(solved._replace(coefficients=solved.coefficients + solved.root @ change), curve.moved(change))


def _with_root(found: Found, root: Array) -> Found:
    """`root` is that of the covariance of the orthonormal terms' multipliers."""
    solved, curve = found.solved, found.curve
    return Found(solved._replace(root=solved.root @ root), replace(curve, whitener=root.T @ curve.whitener))


def _averaged_root(last: _Linearised, *, absolute: bool) -> Array:
    """For unit noise, as every root is. Error bars say that the noise is just that."""
    variance = ((1 if absolute else last.deviation) / last.unit) ** 2
    covariance = last.likelihood.averaged_covariance(variance if absolute else None)
    return np.asarray(np.linalg.cholesky(covariance / variance))


def _digits(found: Found, last: _Linearised, response: float, error: float) -> float:
    """`error` is how far a search may be from its limit."""
    best, steps = last.likelihood.best, last.sums.steps
    # A change of memory changes each pair's weight by no more than the same share. Near ρ = ±1 it is found less well.
    memory_error = MEMORY_TOLERANCE / (1 - abs(steps.rho(best.memory.item())))
    error += memory_error * last.unit * math.sqrt(best.squares.item())
    # Sums and differences of the closest rows enlarge their rounding by the root of this.
    (contrast,), _ = steps.contrasts(best.memory, steps.lengths.min(keepdims=True))
    magnification = max(contrast, 1 / contrast)
    return digits_at_limit(_with_root(found, best.roots[0]), response * math.sqrt(magnification), error)


def _record(last: _Linearised) -> Autoregression:
    best, steps = last.likelihood.best, last.sums.steps
    memory = best.memory.item()
    return Autoregression(
        steps.rho(memory), memory, steps.clock, steps.typical, steps.gaps, best.log_determinant.item()
    )
