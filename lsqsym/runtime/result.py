"""From a solution about the origin to the model's coefficients, with their errors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lsqsym.runtime.model import EPSILON, Array, Model, Numbers
from lsqsym.runtime.rows import FitError, Rows
from lsqsym.runtime.solution import Solution, effects_of, relative_error
from lsqsym.runtime.triangles import DEPENDENT_SHARE, NO_DIGITS

ONE_DIGIT = 0.1  # A fit with a larger relative error is refused.
NO_RESIDUAL = 1e-20  # Residuals below this share of the response count as none.
NO_SPREAD = 1e-6  # S_t is a difference of squares, so below this it is only rounding.
# Once a fit has failed, this much rounding in a term's remainder is taken as the cause.
SUSPECT_SHARE = 1e-3


class Result(NamedTuple):
    """A fit. What the data leaves undefined is NaN."""

    coefficients: Array
    standard_errors: Array
    s_r: float  # The sum of the squared residuals.
    s_t: float  # The sum of the squares about the mean.
    r2: float
    n: int  # Rows of positive weight.
    digits: float  # At least this many digits of each coefficient are right.
    deviation: float  # Of the residuals.
    model: Model
    origin: Numbers
    solution: Solution
    root_columns: Sequence[Numbers] | None  # None stands for the solution's, expanded.
    errors: tuple[float, float]  # Of the fitted values: from our rounding, and in all.

    @property
    def multipliers(self) -> Numbers:
        return self.solution.multipliers

    @property
    def whitener(self) -> Array:
        """Each row combines the columns into one of length 1, orthogonal to the rest."""
        return np.reshape(
            self.solution.root, (len(self.solution.root), len(self.multipliers))
        )

    @property
    def root(self) -> Array:
        """A matrix R such that R Rᵀ is the covariance for residuals of deviation 1."""
        columns = self.root_columns
        if columns is None:
            columns = expanded_root(self.model, self.origin, self.solution)
        return np.reshape(columns, (len(columns), len(self.coefficients))).T

    @property
    def covariance(self) -> Array:
        with np.errstate(all="ignore"):
            scaled = self.deviation * self.root
            return np.asarray(scaled.dot(scaled.T))

    def predict(self, *inputs: ArrayLike, **named: ArrayLike) -> Any:
        """The fitted value, worked out about the origin so that no digits cancel."""
        fitted = self.model.predict(self.multipliers, self.origin, *inputs, **named)
        return fitted if np.ndim(fitted) else float(fitted)


class Estimates(NamedTuple):
    """A solution in the model's own terms."""

    coefficients: Numbers
    root: Sequence[Numbers]  # As a Solution's.
    term_lengths: Numbers  # With the response's last.
    rounding: Numbers  # How far the data's rounding moves each column, over EPSILON.


def estimates_of(
    model: Model, origin: Numbers, solution: Solution, parts: Numbers
) -> Estimates:
    coefficients = model.expand(solution.multipliers, origin)
    root = expanded_root(model, origin, solution)
    distances = list(map(abs, origin))
    term_lengths = model.term_lengths(solution.lengths, distances)
    rounding = model.rounding(solution.lengths, distances, *parts)
    return Estimates(coefficients, root, term_lengths, rounding)


def expanded_root(model: Model, origin: Numbers, solution: Solution) -> list[Numbers]:
    # The response's origin moves the fit, but not its uncertainty.
    of_terms = [*origin[:-1], 0.0]
    return [model.expand(column, of_terms) for column in solution.root]


def result_of(rows: Rows, solution: Solution, error: float) -> Result:
    estimates = estimates_of(rows.model, rows.origin, solution, rows.parts)
    return judged(rows, solution, estimates, error)


def judged(rows: Any, solution: Solution, estimates: Estimates, error: float) -> Result:
    """Add the statistics, or refuse a fit that rounding could have made up."""
    coefficients, root, term_lengths, rounding = estimates
    _, _, lengths, residual, spread = solution
    unit_errors = list(map(math.hypot, *root)) if root else [0.0] * len(coefficients)

    turned, moved = effects_of(rounding, solution)
    in_all = error + EPSILON * moved if rows.inexact else error
    worst = relative_error(in_all, coefficients, unit_errors, term_lengths)
    if not (worst <= ONE_DIGIT and EPSILON * turned < DEPENDENT_SHARE):
        raise refusal(rows.model, solution, estimates)

    if residual < NO_RESIDUAL * term_lengths[-1]:
        residual = 0.0
    if spread < NO_SPREAD * lengths[-1]:
        spread = 0.0
    freedom = rows.n - len(root)
    deviation = residual / freedom**0.5 if freedom > 0 else math.nan
    unexplained = residual / spread if spread else math.nan
    return Result(
        coefficients=np.array(coefficients),
        standard_errors=np.array([deviation * each for each in unit_errors]),
        s_r=residual * residual,
        s_t=spread * spread,
        r2=1 - unexplained * unexplained,
        n=rows.n,
        digits=-math.log10(worst),
        deviation=deviation,
        model=rows.model,
        origin=rows.origin,
        solution=solution,
        root_columns=root,
        errors=(error, in_all),
    )


def refusal(model: Model, solution: Solution, estimates: Estimates) -> FitError:
    """Name the first relation among the terms that holds to within rounding."""
    rounding = EPSILON * np.maximum(estimates.rounding, solution.lengths)[:-1]
    for k, column in enumerate(solution.root):
        share = rounding.dot(np.abs(column))
        parts = np.abs(estimates.root[k]) * estimates.term_lengths[:-1]
        if SUSPECT_SHARE < share < math.inf and np.isfinite(parts).all():
            # Smaller parts are the rounding of the relation itself.
            is_used = parts >= min(share / SUSPECT_SHARE, parts.max())
            return dependence(model, np.where(is_used, estimates.root[k], 0))
    return FitError(NO_DIGITS, status="no correct digits")


def dependence(model: Model, relation: Array) -> FitError:
    """Word a combination of terms that is zero, such as x1 + x2 = 5."""
    used = np.flatnonzero(relation)
    varying = [k for k in used if model.terms[k] != "1"] or list(used)
    relation = relation / relation[varying[0]]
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
