"""From the eliminated normal equations to a fit, with an estimate of its error."""

from __future__ import annotations

from math import hypot, inf, log10, nan
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lsqsym.runtime.model import EPSILON, Array, Model
from lsqsym.runtime.rows import FitError, Rows


class Result(NamedTuple):
    coefficients: Array
    standard_errors: Array  # What the data leaves undefined is NaN.
    covariance: Array
    s_r: float  # The sum of squared residuals.
    s_t: float  # The sum of squares about the mean.
    r2: float
    n: int  # Rows of positive weight.
    digits: float  # At most the number of correct digits in the coefficients.
    model: Model
    origin: Array
    multipliers: Array  # The coefficients about the origin, which lose no digits in predict.
    root: Array  # root @ root.T is the inverse of the normal equations' matrix.
    whitener: Array  # Each row combines the columns into an orthonormal one.

    def predict(self, *inputs: ArrayLike, **named: ArrayLike) -> Any:
        fitted = self.model.predict(self.origin, self.multipliers, *inputs, **named)
        return fitted if np.ndim(fitted) else float(fitted)


def solve(rows: Rows, gram: Array, inverse: Array, error: tuple[float, float], given: Any = None) -> Result | None:
    """The fit, from doubles or Decimals. None if the `error` of the variances or the solution breaks the promise."""
    model, one, unit = rows.model, rows.model.constant, inverse[-1, -1]
    shift, residual = model.expansion(*map(type(unit), rows.origin.tolist())), float(1 / unit)
    norms = [float(norm) or 1e-125 for norm in np.sqrt(gram.diagonal()).tolist()]  # Any rounding can explain zeros.
    spread = float(np.sqrt(abs(gram[-1, -1] - gram[one, -1] / gram[one, one] * gram[one, -1])))  # The root of S_t.
    raw, sizes, noise = given or (shift.T.dot(inverse), abs(shift).astype(float) @ norms, model.rounding(rows, norms))
    coefficients, multipliers = (raw[:-1, -1] / -unit).astype(float), (inverse[:-1, -1] / -unit).astype(float)
    root, inverse = np.asarray(raw[:-1, :-1], float), np.asarray(inverse, float)
    moved = [EPSILON * each for each in np.maximum(noise, norms).dot(abs(inverse)).tolist()]  # Relative to each pivot.
    if dependent := [k for k, each in enumerate(moved[:-1]) if 0.25 < each < inf]:
        raise dependence(model, root[:, dependent[0]], 1000 * moved[dependent[0]] / sizes[:-1])
    floor, unit_errors = 5e-4 * sizes[-1] / sizes[:-1] + 1e-300, np.hypot.reduce(root, 1)
    coefficients[abs(coefficients) < 1e-30 * floor] = 0  # What the Decimals' own rounding has left of a zero.
    scale = np.maximum(abs(coefficients), floor)  # What the promise measures each coefficient's error against.
    from_sums = residual * error[1] * hypot(*(unit_errors / scale).tolist())
    from_data = residual * max(abs(root).dot(np.add(moved[:-1], moved[-1])) / scale) if rows.inexact else 0
    digits = -log10(5 * from_sums + 2 * from_data + 3 * EPSILON)
    if not (digits >= 1 and (rows.n > 1000 or (max(error) <= 2e-9 and from_sums <= 4e-13))):
        return None
    residual = residual if residual > 1e-20 * sizes[-1] and error[1] < 2 else 0.0  # Or else it is only rounding.
    deviation = residual / (rows.n - len(root.T)) ** 0.5 if rows.n > len(root.T) else nan
    s_t, r2 = (spread * spread, 1 - np.square(residual / spread)) if spread > 1e-6 * norms[-1] else (0.0, nan)
    statistics = unit_errors * deviation, (scaled := root * deviation).dot(scaled.T), residual * residual, s_t, r2
    return Result(coefficients, *statistics, rows.n, digits, model, rows.origin, multipliers, root, inverse[:-1, :-1].T)


def dependence(model: Model, relation: Array, negligible: Array) -> FitError:
    """Name a relation among the terms, such as x1 + x2 = 5."""
    used = np.flatnonzero(abs(relation) > negligible).tolist() or [np.flatnonzero(relation)[-1]]
    varying = [k for k in used if model.terms[k] != "1"] or used
    relation = relation / relation[varying[0]]
    left = "".join(f" + {relation[k]:.10g}*{model.terms[k]}" for k in varying).replace("+ -", "- ").replace(" 1*", " ")
    right, names = sum(-relation[k] for k in used if k not in varying), ", ".join(model.coefficients[k] for k in used)
    cause = f"The terms are dependent on this data: {left[3:]} = {right:.10g} in every row, to within rounding, so it"
    return FitError(f"{cause} cannot determine {names}. Remove a term, or add other rows.", status="dependent terms")
