"""Generalised least squares for errors that are like their neighbours: rows k steps apart have the correlation ρ^k.

Each row less ρ^k times the one before has an independent error. Those rows' normal equations are a polynomial in ρ of
the sums of lagged products, so one pass serves every ρ. It is taken in the ordinary fit's orthonormal terms.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lsqsym.algebra.evaluate import Array
from lsqsym.fitting.found import Autoregression, Found, digits_at_limit, finished
from lsqsym.fitting.least_squares import LeastSquares
from lsqsym.fitting.passes import blocks_of, evaluated, fitted_values, totals_of
from lsqsym.fitting.rows import Rows
from lsqsym.fitting.time_steps import steps_of
from lsqsym.model import Model
from lsqsym.runtime.iteration import MOST_STEPS
from lsqsym.runtime.model import EPSILON
from lsqsym.runtime.rows import FitError

_NO_RESIDUALS = "The residuals are only rounding, so they have no autocorrelation to estimate. Leave out --errors ar1."


def serial_fit(fit: LeastSquares, rows: Rows) -> Found:
    model, found = fit.problem.model, fit(rows.variables, rows.weights)
    start, (steps, clock) = found.solved, steps_of(fit.problem, rows)
    if start.n < start.root.shape[1] + 3:
        raise FitError(
            "AR(1) errors are estimated from the residuals, and these rows leave too few.", status="too few rows"
        )
    if start.s_r <= (32 * EPSILON) ** 2 * (response_squares := totals_of(model, rows).squares):
        raise FitError(_NO_RESIDUALS, status="no correct digits")
    for _ in range(MOST_STEPS):
        sums = _LaggedSums(found, model, rows, steps)
        rho, change, inverse, squares = sums.solution()
        if not model.searched or np.linalg.norm(change) <= 1e-7 * math.sqrt(squares / start.n):
            break
        # The curve is not linear in the step, so fit it to where the step would lead, and look again from there.
        point = dict(zip(model.variables, rows.variables, strict=True))
        step = change @ found.curve.orthonormal(point, len(rows.variables[0]))
        aim = fitted_values(found.curve, model, rows.variables) + step
        found = fit.of_any_left().starting_at(found)([*rows.variables[: len(model.inputs)], aim], rows.weights)
    else:
        raise FitError("The fit with AR(1) errors did not converge.", status="no convergence")
    solved, curve = found
    if not model.searched:
        solved, curve = solved._replace(coefficients=solved.coefficients + solved.root @ change), curve.moved(change)
    record = Autoregression(rho, clock, len(sums.gaps), sums.log_determinant(rho))
    deviation = math.sqrt(squares / (start.n - len(change)))
    solved = solved._replace(root=solved.root @ inverse, deviation=deviation, autoregression=record)
    error = 1e-12 * math.sqrt(start.s_r) / (1 - abs(rho))
    if model.searched:  # The last step was not taken.
        error += 10 * float(np.linalg.norm(change))
    found = Found(solved, replace(curve, whitener=inverse.T @ curve.whitener))
    # Differences of rows can enlarge their rounding.
    response = math.sqrt(response_squares * (1 + abs(rho)) / (1 - abs(rho)))
    digits = digits_at_limit(found, response, error)
    return found._replace(solved=finished(solved, start, sums.plain_squares(change), digits))


class _Generalised(NamedTuple):
    rho: float
    change: Array  # In the multipliers of the orthonormal terms.
    inverse: Array  # Of the triangular factor.
    squares: float  # Of the independent errors.


class _LaggedSums:
    """Of the orthonormal terms and then the residual, with those of the row before."""

    def __init__(self, found: Found, model: Model, rows: Rows, steps: Array) -> None:
        self.width = width = found.solved.root.shape[1] + 1
        self.n, self.gaps, done = len(steps), steps[steps != 1][1:], 0
        (self.whole, lagged), last, apart = np.zeros((2, width, width)), np.zeros(width), []
        for _, variables, weights in blocks_of(rows):
            point, count = dict(zip(model.variables, variables, strict=True)), len(variables[0])
            room = np.empty((width, count + 1))
            room[:, 0], now, before = last, room[:, 1:], room[:, :-1]
            now[:-1] = found.curve.orthonormal(point, count)
            now[-1] = evaluated(model.left, model, variables) - found.curve.at(point)
            if weights is not None:
                now *= np.sqrt(weights)
            self.whole += now @ now.T
            lagged += now @ before.T
            after_gap = np.flatnonzero(steps[done : done + count] != 1)
            apart.append(np.vstack([now[:, after_gap], before[:, after_gap]]))
            last, done = now[:, -1], done + count
        # Of the rows that are one step apart. The others are few, and each has a correlation of its own.
        self.apart = np.hstack(apart)
        self.pairs = (
            np.block([[self.whole, lagged], [lagged.T, self.whole - np.outer(last, last)]]) - self.apart @ self.apart.T
        )

    @property
    def _neighbours(self) -> int:
        """How many rows are one step after another."""
        return self.n - 1 - len(self.gaps)

    def log_determinant(self, rho: float) -> float:
        """Of the errors' correlation matrix."""
        return float(self._neighbours * np.log1p(-rho * rho) + np.log1p(-(rho ** (2 * self.gaps))).sum())

    def plain_squares(self, change: Array) -> float:
        residual = np.append(-change, 1)
        return float(residual @ self.whole @ residual)

    def solution(self) -> _Generalised:
        """ρ and the fit, each from the other, until they agree."""
        width, rho, neighbours = self.width, 0.0, self._neighbours
        if neighbours < 2:
            raise FitError("AR(1) errors need rows that are one step apart.", status="too few rows")
        for _ in range(MOST_STEPS):
            differences, links = np.hstack([np.eye(width), -rho * np.eye(width)]), np.append(0, rho**self.gaps)
            lone = (self.apart[:width] - links * self.apart[width:]) / np.sqrt(1 - links**2)
            try:
                triangle = np.linalg.cholesky(differences @ self.pairs @ differences.T / (1 - rho**2) + lone @ lone.T).T
            except np.linalg.LinAlgError:
                raise FitError(_NO_RESIDUALS, status="no correct digits") from None
            inverse = np.linalg.inv(triangle[:-1, :-1])
            change = inverse @ triangle[:-1, -1]
            residual = np.append(-change, 1)
            lagged = residual @ self.pairs[:width, width:] @ residual / neighbours
            before, rho = rho, float(lagged / (self.plain_squares(change) / self.n))
            if not abs(rho) < 1 - 1e-7:
                raise FitError(
                    "The residuals wander like a random walk, which AR(1) errors cannot describe. "
                    "The model may lack a term.",
                    status="no convergence",
                )
            if abs(rho - before) <= 1e-13:
                return _Generalised(before, change, inverse, float(triangle[-1, -1] ** 2))
        raise FitError("The estimate of the errors' autocorrelation did not converge.", status="no convergence")
