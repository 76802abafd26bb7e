"""From the solution of each set of equations to the result of them all."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lsqsym.runtime.model import Array, Numbers
from lsqsym.runtime.result import result_of
from lsqsym.runtime.solution import Solution
from lsqsym.runtime.stacks import Equations, Stack


class SetFit(NamedTuple):
    stack: Stack
    solution: Solution
    error: float  # In the fitted values.
    residuals: Numbers  # The root of each equation's S_r.


class SystemResult(NamedTuple):
    """A fit of several equations. What the data leaves undefined is NaN."""

    coefficients: Array
    standard_errors: Array
    s_r: float  # The sum of the squared residuals of all the equations.
    s_r_each: Array  # Each equation's own.
    deviations: Array  # Of each one's residuals, with its share of the freedom.
    n: int  # Rows of positive weight.
    digits: float  # A cautious estimate of the coefficients' correct digits.
    model: Any
    # For each of the model's sets of equations:
    origins: Sequence[Numbers]
    solutions: Sequence[Solution]
    freedoms: Sequence[int]  # The degrees of freedom.

    @property
    def root(self) -> Array:
        """A square root of the covariance, for residuals of deviation 1."""
        root = np.zeros((len(self.coefficients),) * 2)
        for each, solution, origin in zip(
            self.model.sets, self.solutions, self.origins, strict=True
        ):
            columns = expanded_root(self.model, each, solution, origin)
            root[np.ix_(each.places, each.places)] = np.transpose(columns)
        return root

    @property
    def covariance(self) -> Any:
        with np.errstate(all="ignore"):
            root = self.root
            root *= (self.standard_errors / np.hypot.reduce(root, axis=1))[:, None]
            return root @ root.T

    def predict(self, *inputs: ArrayLike, **named: ArrayLike) -> tuple[Any, ...]:
        """Every left side, worked out about the origin so that no digits cancel."""
        multipliers = in_order(self.model, self.model.sets, self.solutions)
        about = {
            origin: self.model.predict(multipliers, origin, *inputs, **named)
            for origin in set(map(tuple, self.origins))
        }
        fitted: list[Any] = [None] * len(self.s_r_each)
        for each, origin in zip(self.model.sets, self.origins, strict=True):
            for equation in each.equations:
                fitted[equation] = about[tuple(origin)][equation]
        if not any(map(np.ndim, fitted)):
            return tuple(map(float, fitted))
        return tuple(map(np.array, np.broadcast_arrays(*fitted)))


def in_order(
    model: Any, sets: Sequence[Equations], solutions: Sequence[Solution]
) -> Numbers:
    """Some sets' multipliers in the order of all the coefficients. The rest are zero."""
    multipliers = [0.0] * len(model.coefficients)
    for each, solution in zip(sets, solutions, strict=True):
        for place, multiplier in zip(each.places, solution.multipliers, strict=True):
            multipliers[place] = multiplier
    return multipliers


def expanded_root(
    model: Any, each: Equations, solution: Solution, origin: Numbers
) -> list[Numbers]:
    """The responses' origins move the fit, but not its uncertainty."""
    count = len(model.lefts)
    of_terms = [*origin[:-count], *[0.0] * count]
    return [each.expand(column, of_terms) for column in solution.root]


def system_result(model: Any, n: int, fits: Sequence[SetFit]) -> SystemResult:
    """Each set is a fit of its own, with its own variance and its own refusals."""
    coefficients = np.empty(len(model.coefficients))
    standard_errors = np.empty(len(model.coefficients))
    s_r_each = [0.0] * len(model.lefts)
    deviations = [0.0] * len(model.lefts)
    digits = math.inf
    origins = []
    solutions = []
    freedoms = []
    for stack, solution, error, residuals in fits:
        each, origin = stack.model, stack.origin
        root = expanded_root(model, each, solution, origin)
        parts = [rows.parts for rows in stack.layers]
        bounds = each.bounds(solution.norms, list(map(abs, origin)), parts)
        expanded = each.expand(solution.multipliers, origin), root, *bounds
        result = result_of(stack, solution, error, expanded)

        coefficients.put(each.places, result.coefficients)
        standard_errors.put(each.places, result.standard_errors)
        digits = min(digits, result.digits)
        freedom = stack.n - len(each.places)
        for equation, rows, residual in zip(
            each.equations, stack.layers, residuals, strict=True
        ):
            share = freedom * rows.n / stack.n
            s_r_each[equation] = residual * residual
            deviations[equation] = residual / share**0.5 if share else math.nan
        origins.append(origin)
        solutions.append(solution)
        freedoms.append(freedom)
    return SystemResult(
        coefficients=coefficients,
        standard_errors=standard_errors,
        s_r=sum(s_r_each),
        s_r_each=np.array(s_r_each),
        deviations=np.array(deviations),
        n=n,
        digits=digits,
        model=model,
        origins=origins,
        solutions=solutions,
        freedoms=freedoms,
    )
