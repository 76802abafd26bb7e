"""Error bars on the inputs. Each row's weight comes from the model's slope at the curve's nearest point to it.

Fitting again at those points, with the left side carried there along the tangent, converges to the least orthogonal
distance, as Britt and Luecke showed. For a line that is York's solution.
"""

from functools import reduce
from operator import add

import numpy as np

from lsqsym.algebra.curve import Curve, derivative_of
from lsqsym.algebra.evaluate import Array, Values, evaluate
from lsqsym.fitting.found import Found, digits_at_limit, finished
from lsqsym.fitting.least_squares import LeastSquares
from lsqsym.fitting.passes import BLOCK
from lsqsym.fitting.rows import Rows
from lsqsym.model import Model
from lsqsym.runtime.iteration import MOST_STEPS, distance_to_limit
from lsqsym.runtime.rows import FitError


@np.errstate(all="ignore")
def orthogonal_fit(fit: LeastSquares, rows: Rows) -> tuple[Found, Array]:
    """With each row's weight in the end."""
    model, count = fit.problem.model, len(rows.variables[0])
    found = fit(rows.variables, None)
    again, measured = fit.of_any_left().starting_at(found), dict(zip(model.variables, rows.variables, strict=True))
    nearest = measured | {name: measured[name].copy() for name in rows.input_bars}
    own, moved = np.broadcast_to(0.0 if rows.weights is None else 1 / rows.weights, count), np.inf
    (left, weights), residuals = np.empty((2, count)), np.full(count, np.inf)
    for _ in range(MOST_STEPS):
        before, last = residuals.copy(), moved
        for where in (slice(start, start + 2 * BLOCK) for start in range(0, count, 2 * BLOCK)):
            parts = (
                {name: each[where] for name, each in group.items()} for group in (measured, nearest, rows.input_bars)
            )
            left[where], weights[where], residuals[where] = _approach(model, found.curve, own[where], *parts)
        if not np.isfinite(weights).all():
            row = int(np.isfinite(weights).argmin())
            raise FitError("The left side needs an error bar of its own, since the curve is flat or undefined", row)
        found = again([*(nearest[name] for name in model.inputs), left], weights)
        moved = float(np.sqrt(np.square(residuals - before) @ weights))
        response = float(np.sqrt(np.square(left) @ weights))
        if moved <= 1e-10 * found.solved.s_r**0.5 + 1e-14 * response:
            # The nearest points are rounded too, and the slopes carry that into the left side.
            for name in rows.input_bars:
                response += float(np.square(found.curve.derivative(nearest, name) * nearest[name]) @ weights) ** 0.5
            error = 2 * distance_to_limit(moved, last) + 1e-11 * found.solved.s_r**0.5  # The weights lag a step.
            digits = digits_at_limit(found, response, error)
            return found._replace(solved=finished(found.solved, found.solved, found.solved.s_r, digits)), weights
    cause = "The fit with error bars on its inputs did not converge. They may be too wide for the curve's bends."
    raise FitError(cause, status="no convergence")


def nearest_points(model: Model, curve: Curve, rows: Rows) -> list[Array]:
    """On a finished curve: each input that has error bars, then the left side carried there, and the weights."""
    measured = dict(zip(model.variables, rows.variables, strict=True))
    nearest = measured | {name: measured[name].copy() for name in rows.input_bars}
    own = np.zeros(len(rows.variables[0])) if rows.weights is None else 1 / rows.weights
    for _ in range(MOST_STEPS):
        before = np.array([nearest[name] for name in rows.input_bars])
        left, weights, _ = _approach(model, curve, own, measured, nearest, rows.input_bars)
        if np.array_equal(before, [nearest[name] for name in rows.input_bars]):
            break
    return [*before, left, weights]


def _approach(
    model: Model, curve: Curve, own: Array, measured: Values, nearest: Values, bars: Values
) -> tuple[Array, Array, Array]:
    """Moves the `nearest` points. Gives the left side's value along the tangent, its weight, and its residual."""

    def slopes(order: int) -> dict[str, Array]:
        return {
            name: curve.derivative(nearest, name, order) - evaluate(derivative_of(model.left, name, order), nearest)
            for name in bars
        }

    slope, bend = slopes(1), slopes(2)

    def along_tangent() -> Array:
        return np.asarray(
            evaluate(model.left, nearest)
            - reduce(add, (slope[name] * (measured[name] - nearest[name]) for name in bars))
        )

    weight = 1 / reduce(add, (np.square(slope[name] * bars[name]) for name in bars), own)
    residual = along_tangent() - curve.at(nearest)
    for name, bar in bars.items():
        pull = weight * residual * bar * bar
        step = measured[name] + slope[name] * pull - nearest[name]
        # On the outside of a bend, a full step would overshoot.
        nearest[name][:] += step / (1 + np.maximum(-pull * bend[name], 0)) if bend[name].any() else step
    return along_tangent(), weight, residual
