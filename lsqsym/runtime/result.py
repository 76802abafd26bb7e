"""From a solution about the origin to the model's coefficients, with their errors."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lsqsym.runtime.model import EPSILON, Array, Model, Numbers
from lsqsym.runtime.rows import FitError
from lsqsym.runtime.solution import (
    LEAST_DOUBLE,
    Solution,
    effects_of,
    is_worth_giving,
    may_be_long_integers,
    relative_error,
)
from lsqsym.runtime.triangles import no_digits

NO_SPREAD = 1e-6  # S_t is a difference of squares, so below this share it is rounding.
# A failure is blamed on a term if rounding is this share of its orthogonal part.
SUSPECT_SHARE = 1e-3
RELATION_MARGIN = 1000  # A relation names only terms so many times above its rounding.


class Result(NamedTuple):
    """A fit. What the data leaves undefined is NaN."""

    coefficients: Array
    standard_errors: Array
    s_r: float  # The sum of the squared residuals.
    s_t: float  # The sum of the squares about the mean.
    r2: float
    n: int  # Rows of positive weight.
    digits: float  # A cautious estimate of the coefficients' correct digits.
    deviation: float  # The residuals' standard deviation.
    root: Array  # Times the deviation, it is a square root of the covariance.
    model: Model
    origin: Numbers
    solution: Solution
    error_bounds: tuple[float, float]  # In the fitted values: our own, and in all.

    @property
    def covariance(self) -> Any:
        with np.errstate(all="ignore"):
            return (self.deviation * self.root) @ (self.deviation * self.root).T

    def predict(self, *inputs: ArrayLike, **named: ArrayLike) -> Any:
        """The fitted value, worked out about the origin so that no digits cancel."""
        multipliers = self.solution.multipliers
        fitted = self.model.predict(multipliers, self.origin, *inputs, **named)
        return fitted if np.ndim(fitted) else float(fitted)


def in_terms(rows: Any, solution: Solution) -> tuple[Any, ...]:
    """The coefficients, the columns of their root, and the model's `bounds`."""
    model, origin = rows.model, rows.origin
    # The response's origin moves the fit, but not its uncertainty.
    of_terms = [*origin[:-1], 0.0]
    root = [model.expand(column, of_terms) for column in solution.root]
    bounds = model.bounds(solution.norms, list(map(abs, origin)), *rows.parts)
    return model.expand(solution.multipliers, origin), root, *bounds


def result_of(
    rows: Any, solution: Solution, error: float, expanded: Any = None
) -> Result:
    """Add the statistics, or refuse a fit that rounding could have made up."""
    coefficients, root, term_norms, errors = expanded or in_terms(rows, solution)
    unit_errors = list(map(math.hypot, *root))  # The norms of the root's rows.
    _, _, norms, residual, spread = solution
    freedom = rows.n - len(solution.root)
    deviation = residual / freedom**0.5 if freedom > 0 else math.nan

    angle, moved = effects_of(errors, solution)
    is_rounded = rows.rounds_factors or may_be_long_integers(rows.origin)
    in_all = error + EPSILON * moved if is_rounded else error
    if term_norms[-1]:  # A coefficient that is too small for a double is lost.
        in_all += LEAST_DOUBLE * max(term_norms)
    relative = relative_error(in_all, coefficients, unit_errors, term_norms)
    if not is_worth_giving(relative, in_all, deviation, norms[-1], angle):
        raise refusal(rows.model, solution, root, term_norms, errors)

    spread = spread if spread > NO_SPREAD * norms[-1] else 0.0
    unexplained = residual / spread if spread else math.nan
    return Result(
        coefficients=np.array(coefficients),
        standard_errors=np.array([deviation * each for each in unit_errors]),
        s_r=residual * residual,
        s_t=spread * spread,
        r2=1 - unexplained * unexplained,
        n=rows.n,
        digits=-math.log10(relative),
        deviation=deviation,
        root=np.array(root).T,
        model=rows.model,
        origin=rows.origin,
        solution=solution,
        error_bounds=(error, in_all),
    )


def refusal(
    model: Model, solution: Solution, root: Any, term_norms: Any, errors: Any
) -> FitError:
    """Name the first relation among the terms, such as x1 + x2 = 5, if there is one.

    Each column of the root combines the terms into a vector of norm 1. If its entries
    are huge, the terms nearly cancel, and those entries give the relation.
    """
    moved = EPSILON * np.maximum(errors, solution.norms)[:-1]
    shares = np.abs(solution.root) @ moved
    first = np.argmax(shares > SUSPECT_SHARE)
    parts = np.abs(root[first]) * term_norms[:-1]
    if not (shares[first] > SUSPECT_SHARE and np.isfinite(parts).all()):
        return no_digits()
    used = np.flatnonzero(parts >= min(shares[first] * RELATION_MARGIN, parts.max()))
    varying = [k for k in used if model.terms[k] != "1"] or list(used)
    relation = np.divide(root[first], root[first][varying[0]])
    left = "".join(f" + {relation[k]:.10g}*{model.terms[k]}" for k in varying)
    left = left.replace("+ -", "- ").replace(" 1*", " ").removeprefix(" + ")
    right = sum(-relation[k] for k in used if k not in varying)
    names = ", ".join(model.coefficients[k] for k in used)
    cause = (
        f"The terms are dependent on this data: {left} = {right:.10g} in every row, "
        f"to within rounding, so it cannot determine {names}. "
        "Remove a term, or add other rows."
    )
    return FitError(cause, status="dependent terms")
