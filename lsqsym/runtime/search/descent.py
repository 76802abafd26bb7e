"""From a start to the minimum downhill of it."""

from __future__ import annotations

from math import hypot

import numpy as np

from lsqsym.runtime.model import EPSILON, Array
from lsqsym.runtime.search.problem import Problem, column_norms, triangle


class Point:
    """The best coefficients at some values of the searched parameters, and the Gauss-Newton problem there."""

    def __init__(self, problem: Problem, values: Array) -> None:
        (rows, precision), model, size = (
            problem.condensed(values),
            problem.model,
            problem.model.n_free,
        )
        self.values, self.origin, self.rows, self.norms = (
            values,
            problem.origin,
            rows,
            column_norms(rows),
        )
        self.multipliers = np.ones(
            len(rows)
        )  # Past the terms, for a known part of the right side.
        self.multipliers[:size] = np.linalg.solve(rows[:size, :size], rows[:size, size])
        parts = (
            rows[:, size + 1 :][:, : len(model.slope_of)]
            * self.multipliers[model.slope_of]
        )
        self.slopes = (
            parts
            @ np.eye(len(values))[model.slope_along]
            * (problem.low < problem.high)
        )
        in_range = np.isfinite(self.slopes).all() and all(
            np.abs(self.multipliers[:size]) / 1e270 < self.norms[size]
        )
        self.residual = abs(rows[size, size]) if in_range else np.inf
        self.deviation = self.residual / max(problem.n - size - len(values), 1) ** 0.5
        # What rounding can do to the residuals: in the terms and their sum, and then in the arguments of calls too.
        self.noise = (
            8
            * precision
            * (np.abs(self.multipliers[: size + 1]) @ self.norms[: size + 1])
        )
        self.rounding = self.noise + 8 * EPSILON * (
            np.abs(values) @ column_norms(self.slopes)
        )
        # The rows past the terms' hold what the coefficients cannot take up. A bound holds a parameter that pushes it.
        free = np.where(
            self.slopes[size] * np.sign(rows[size, size]) > 0,
            values < problem.high,
            values > problem.low,
        )
        system = np.column_stack([self.slopes[size:] * free, rows[size:, size]])
        self.system = triangle(system, np.append(1e-14 * column_norms(self.slopes), 0))
        self.offset = np.hypot.reduce(
            self.system[:-1, -1], initial=0
        )  # How far a full step would move the curve.

    def ties(self, other: Point) -> bool:
        return bool(
            abs(self.residual - other.residual)
            < 1e-10 * other.residual + self.rounding + other.rounding
        )

    def judge(self, problem: Problem, tolerance: float = 1e-4) -> Point:
        """Whether this is a minimum that settles each parameter. There, each slope acts as one more linear term."""
        model, size, free = (
            problem.model,
            problem.model.n_free,
            problem.low < problem.high,
        )
        tangents = np.column_stack([self.rows[:, :size], self.slopes])
        self.root = np.linalg.inv(
            triangle(tangents, EPSILON * column_norms(tangents))
        ) * np.append([1] * size, free)
        inflation = column_norms(self.root.T) * column_norms(tangents)
        self.error = (
            self.noise
            + self.rounding / problem.n**0.5
            + 8 * EPSILON * self.residual * inflation.max()
        )
        # A parameter's signal is what its terms add to the curve, less what the others could add in their place.
        held = (
            np.eye(len(free))[model.slope_along].T
            @ np.eye(len(self.rows))[model.slope_of]
        )
        columns = np.dstack(
            [
                self.rows[:, :size] * (1 - held[:, None, :size]),
                held * self.multipliers @ self.rows.T,
            ]
        )
        self.signals = np.abs(
            triangle(columns, EPSILON * column_norms(columns))[:, -1, -1]
        )
        # Noise can lift S_r at the true values by 12 variances. Past that, a rival explains most of the same signal.
        self.ceiling = hypot(
            self.residual,
            max(min(self.residual, *self.signals) / 2, 12**0.5 * self.deviation),
        )
        self.flat = (inflation[size:] > 1e12) | (
            self.signals <= 2 * self.error + 1e-290
        )
        self.settled = (
            not any(self.flat)
            and self.offset < tolerance * self.deviation + self.rounding + self.error
        )
        # A parameter that rounding leaves unsure may be zero. But if its slope changes nearby, it is running away.
        unsure = column_norms(self.root.T)[size:] * self.error
        if self.settled and (vague := unsure > 1e-3 * np.abs(self.values)).any():
            beyond = Point(problem, self.values + 10 * unsure * vague)
            self.settled = np.allclose(
                column_norms(beyond.slopes), column_norms(self.slopes), 1e-3, 0
            )
        self.label = ", ".join(map("{} = {:.10g}".format, model.searched, self.values))
        return self


def descend(problem: Problem, start: Array) -> Point:
    """Levenberg-Marquardt steps inside the bounds. Where S_r no longer shows a change, the offset judges them."""
    point, damping, goal = (
        Point(problem, start),
        0.0,
        1e-6 if problem.n > 1000 else 1e-12,
    )
    for _ in range(300):
        if (
            not point.offset / (1 + damping**2)
            > goal * point.deviation + point.noise / 8
        ):
            break
        system = triangle(point.system, damping * column_norms(point.system))
        step = np.linalg.solve(system[:-1, :-1], system[:-1, -1])
        trial = Point(problem, np.clip(point.values + step, problem.low, problem.high))
        if (
            trial.offset < point.offset
            if trial.ties(point)
            else trial.residual < point.residual
        ):
            point, damping = trial, damping / 2
        else:
            damping = max(4 * damping, 1e-2)
    return point.judge(problem)
