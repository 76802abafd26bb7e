"""A fit under a loss that outliers cannot pull far."""

import numpy as np

from lsqsym.algebra.evaluate import Array
from lsqsym.fitting.found import Found, Loss, digits_at_limit, finished
from lsqsym.fitting.least_squares import LeastSquares
from lsqsym.fitting.passes import evaluated, fitted_values
from lsqsym.fitting.rows import Rows
from lsqsym.runtime.robust import LOSSES, reweighted
from lsqsym.runtime.rows import FitError

_MOST_LISTED = 100


def robust_fit(fit: LeastSquares, rows: Rows, name: str) -> Found:
    model, start = fit.problem.model, fit(rows.variables, rows.weights)  # It names any bad row.
    variables = [each[rows.counted] for each in rows.variables]
    weights = None if rows.weights is None else rows.weights[rows.counted]
    inputs, again = variables[: len(model.inputs)], fit.of_any_left().starting_at(start)

    def step(left: Array, weights: Array | None) -> tuple[Found, Array, int]:
        try:
            found = again([*inputs, left], weights)
        except FitError as error:
            if error.status not in ("dependent terms", "too few rows"):
                raise
            cause = "So many rows have lost all their weight that the rest do not determine the fit. Try --loss huber."
            raise FitError(cause, status=error.status) from None
        return found, fitted_values(found.curve, model, variables), found.solved.root.shape[1]

    first = start, fitted_values(start.curve, model, variables), start.solved.root.shape[1]
    end = reweighted(step, first, evaluated(model.left, model, variables), weights, LOSSES[name])
    lost = np.flatnonzero(end.weights < 1)
    lowest = lost if len(lost) <= _MOST_LISTED else np.argpartition(-np.abs(end.residuals), _MOST_LISTED)[:_MOST_LISTED]
    lowest = lowest[np.argsort(-np.abs(end.residuals[lowest]), kind="stable")]
    listed = tuple((rows.counted_place(row), float(end.weights[row])) for row in lowest)
    loss = Loss(name, end.scale, int(np.count_nonzero(end.weights < 0.5)), listed)
    digits = digits_at_limit(end.last_step, end.response, end.error)
    solved = finished(end.fit.solved, start.solved, float(end.residuals @ end.residuals), digits)
    return end.fit._replace(solved=solved._replace(loss=loss))
