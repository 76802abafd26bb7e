"""From the eliminated normal equations to a fit, with an estimate of its error."""

from __future__ import annotations

from math import hypot, log10, nan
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
        fitted = self.model.predict(self, *inputs, **named)
        return fitted if np.ndim(fitted) else float(fitted)


def solve(rows: Rows, gram: Array, inverse: Array, origin: Array, error: Any, given: Any = None) -> Result | None:
    """The fit, from doubles or Decimals. None if the `error` of the variances or the solution breaks the promise."""
    model, one, unit = rows.model, rows.model.constant, inverse[-1, -1]
    spread = float(np.sqrt(abs(gram[-1, -1] - gram[one, -1] / gram[one, one] * gram[one, -1])))
    expansion, norms = model.expansion(origin), [float(norm) or 1e-125 for norm in np.sqrt(gram.diagonal()).tolist()]
    raw, sizes, rounding = given or (
        expansion.T.dot(inverse),
        np.abs(expansion).astype(float).dot(norms),
        model.rounding(rows, norms),
    )
    parts = raw[:-1, -1] / -unit, inverse[:-1, -1] / -unit, raw[:-1, :-1], inverse.T
    coefficients, multipliers, root, orthonormal = (part.astype(float, copy=False) for part in parts)
    moved = (EPSILON * np.abs(orthonormal).dot(rounding)).tolist()
    for k, each in enumerate(moved[:-1]):
        if 0.25 < each < np.inf:
            raise dependence(model, root[:, k], sizes[:-1])
    floor, unit_errors, residual = 5e-4 * sizes[-1] / sizes[:-1] + 1e-300, np.hypot.reduce(root, 1), float(1 / unit)
    coefficients[np.abs(coefficients) < 1e-30 * floor] = 0
    sensitivity = residual * hypot(*(unit_errors / np.maximum(np.abs(coefficients), floor)).tolist())
    digits = -log10(sensitivity * (error[1] + sum(moved) * rows.inexact) + 3 * EPSILON)
    if not (digits >= 1 and (rows.n > 1000 or (max(error) <= 5e-9 and sensitivity * error[1] <= 1e-12))):
        return None
    residual, spread = residual if residual > 1e-20 * sizes[-1] else 0.0, spread if spread > 1e-6 * norms[-1] else 0.0
    deviation = residual / (rows.n - len(root.T)) ** 0.5 if rows.n > len(root.T) else nan
    scaled, r2 = root * deviation, 1 - (residual / spread) ** 2 if spread else nan
    statistics = unit_errors * deviation, scaled.dot(scaled.T), residual * residual, spread * spread, r2, rows.n, digits
    return Result(coefficients, *statistics, model, rows.origin, multipliers, root, orthonormal[:-1, :-1])


def dependence(model: Model, relation: Array, sizes: Array) -> FitError:
    """Name a relation among the terms, such as x1 + x2 = 5."""
    used = np.flatnonzero(np.abs(relation) * sizes >= 1e-12 * np.abs(relation).dot(sizes))
    varying = [k for k in used if model.terms[k] != "1"] or used
    relation = relation / relation[varying[0]]
    left = "".join(f" + {relation[k]:.10g}*{model.terms[k]}" for k in varying).replace("+ -", "- ").replace(" 1*", " ")
    right, names = sum(-relation[k] for k in used if k not in varying), ", ".join(model.coefficients[k] for k in used)
    cause = f"{left[3:]} = {right:.10g} in every row, to within rounding, so it cannot determine {names}"
    mend = "Remove a term, or add rows that break the relation"
    return FitError(f"The terms are dependent on this data: {cause}. {mend}.", status="dependent terms")
