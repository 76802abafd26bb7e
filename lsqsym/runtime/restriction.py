"""Constraints and a ridge: each is a transform of a system, before its one solve."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, Protocol

import numpy as np

from lsqsym.runtime.model import Array, Model, Numbers
from lsqsym.runtime.result import Result, result_of
from lsqsym.runtime.rows import FitError
from lsqsym.runtime.solution import DEPENDENT_SHARE, Solution, effects_of

Combinations = Sequence[Mapping[int, int | Fraction]]  # The rows of a sparse matrix.


class Summary(NamedTuple):
    """What a fit must know of the rows, besides their sums."""

    model: Model
    n: int
    origin: Numbers
    rounds_factors: bool  # Whether `rounding` counts in `digits`.
    rounding: Array  # As the model's `bounds` give it.
    distortion: float  # The relative error of every combination of the columns alike.
    errors: Array  # The norm of each column's own error.


class System(Protocol):
    """Rows, condensed in doubles or in Decimals. Any combination can be fitted."""

    @property
    def summary(self) -> Summary: ...

    @property
    def norms(self) -> Array: ...

    @property
    def spread(self) -> float: ...

    def number(self, value: Any) -> Any:
        """A float or a fraction, in the system's kind of number."""

    def norm_of(self, combination: Array) -> float: ...

    def solve(self, problem: Combined) -> tuple[Solution, float]:
        """The solution, and how far the solve itself may have moved it."""
        ...

    def fit(self, restriction: Restriction) -> Result: ...


class Combined(NamedTuple):
    """Combinations of a system's columns. The last is to be fitted by the others."""

    combinations: Array
    sizes: Array  # The norms that cancel in each.
    ridge: float
    penalised: Array  # Each penalised coefficient, from the combinations' multipliers.


class Restriction(NamedTuple):
    # The combinations of terms that the constraints leave free. The last is the
    # response, less what they fix.
    free: Combinations | None = None
    ridge: float = 0.0
    unpenalised: int | None = None  # The constant's place among the terms.
    doubt: float = 0.0  # An error in the fitted values, from the choice of `free`.

    def fewest_rows(self, size: int) -> int:
        if not 0 <= self.ridge < math.inf:
            cause = f"ridge must be a finite number, zero or more, not {self.ridge}."
            raise FitError(cause)
        if self.ridge:
            return 1
        return max(len(self.free) - 1, 1) if self.free else size

    def result(self, system: System) -> Result:
        return system.fit(self)


def restricted_result(system: System, restriction: Restriction) -> Result:
    """Each matrix here has a combination in each row, with the response last."""
    summary = system.summary
    norms = system.norms
    width = len(norms)

    # `terms` combines the columns into terms, and `free` combines the terms.
    shift = summary.model.shift([*map(system.number, summary.origin)])
    terms = times(dense(to_terms_of(summary.model), width, system), shift)
    free = dense(restriction.free, width, system)
    term_norms = abs(terms).astype(float).dot(norms)
    sizes = abs(free).astype(float).dot(term_norms)
    penalised = free.T[[k for k in range(width - 1) if k != restriction.unpenalised]]
    problem = Combined(times(free, terms), sizes, restriction.ridge, penalised)
    found, error = system.solve(problem)

    # The root's columns and the residual combine what is free. Go back from that.
    misfit = [*(-multiplier for multiplier in found.multipliers), system.number(1)]
    over_free = np.array([*([*each, system.number(0)] for each in found.root), misfit])
    over_terms = times(free.T, over_free.T).T
    over_columns = times(terms.T, over_terms.T).T
    residual = float(found.residual)
    if restriction.ridge:  # What was made least includes the penalty.
        residual = system.norm_of(over_columns[-1])

    multipliers, own_root = without_response(over_columns)
    solution = Solution(multipliers, own_root, norms.tolist(), residual, system.spread)
    coefficients, root = without_response(over_terms)
    # Constraints may leave nothing free, and the errors need a column of the root.
    root = root or [[0.0] * len(coefficients)]
    rounding = np.maximum(summary.rounding, norms).tolist()
    expanded = coefficients, root, term_norms.tolist(), rounding
    error += inherited(summary, solution) + restriction.doubt
    result = result_of(summary, solution, error, expanded)
    result = result._replace(root=result.root[:, : len(own_root)])
    if restriction.ridge:  # The usual errors do not hold under a penalty.
        undefined = result.standard_errors * math.nan
        return result._replace(standard_errors=undefined, deviation=math.nan)
    return result


def to_terms_of(model: Model) -> Combinations | None:
    """The terms from the columns about zero, if they are not the same."""
    return getattr(model, "to_terms", None)


def without_response(combinations: Array) -> tuple[list[float], list[list[float]]]:
    """The fit is what the last combination takes from the response."""
    *root, misfit = combinations[:, :-1].astype(float).tolist()
    return [0.0 - each for each in misfit], root  # A plain minus could give -0.0.


def inherited(summary: Summary, solution: Solution) -> float:
    """How far the errors of a system have moved a solution's fitted values."""
    from_distortion = summary.distortion * solution.residual
    return from_distortion + moved_by(summary.errors.tolist(), solution)


def moved_by(errors: Numbers, solution: Solution) -> float:
    """How far errors in the columns can move the fitted values."""
    angle, moved = effects_of(errors, solution)
    return float(moved) if angle < DEPENDENT_SHARE else math.inf


def dense(combinations: Combinations | None, width: int, system: System) -> Array:
    """A sparse matrix in the system's kind of number. None stands for the identity."""
    combinations = combinations or [{k: 1} for k in range(width)]
    matrix = np.full((len(combinations), width), system.number(0))
    for j, combination in enumerate(combinations):
        for k, value in combination.items():
            matrix[j, k] = system.number(value)
    return matrix


def times(sparse: Array, other: Array) -> Array:
    """A matrix product. That of two Decimals is slow, so their zeros are skipped."""
    if sparse.dtype != object:
        return np.asarray(sparse.dot(other.astype(float)))
    zeros = 0 * other[0]
    return np.array([row[row != 0].dot(other[row != 0]) + zeros for row in sparse])
