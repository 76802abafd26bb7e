"""From the solution of each set of equations to the result of them all."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lsqsym.runtime.model import EPSILON, Array, Numbers
from lsqsym.runtime.result import refusal
from lsqsym.runtime.solution import (
    LEAST_DOUBLE,
    Solution,
    effects_of,
    is_worth_giving,
    may_be_long_integers,
    relative_error,
)
from lsqsym.runtime.stacks import LinkedEquations, Stack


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
    model: Any, sets: Sequence[LinkedEquations], solutions: Sequence[Solution]
) -> Numbers:
    """Some sets' multipliers among all the coefficients. The rest are zero."""
    multipliers = [0.0] * len(model.coefficients)
    for each, solution in zip(sets, solutions, strict=True):
        for place, multiplier in zip(each.places, solution.multipliers, strict=True):
            multipliers[place] = multiplier
    return multipliers


def expanded_root(
    model: Any, each: LinkedEquations, solution: Solution, origin: Numbers
) -> list[Numbers]:
    """The responses' origins move the fit, but not its uncertainty."""
    count = len(model.lefts)
    of_terms = [*origin[:-count], *[0.0] * count]
    return [each.expand(column, of_terms) for column in solution.root]


def digits_of_set(
    solution: Solution, error: float, deviation: float, expanded: Any, is_rounded: Any
) -> float:
    """Its correct digits, or NaN for a fit that rounding could have made up."""
    coefficients, unit_errors, (term_norms, column_errors) = expanded
    angle, moved = effects_of(column_errors, solution)
    if is_rounded:
        error += EPSILON * moved
    if term_norms[-1]:  # A coefficient that is too small for a double is lost.
        error += LEAST_DOUBLE * max(term_norms)
    relative = relative_error(error, coefficients, unit_errors, term_norms)
    if is_worth_giving(relative, error, deviation, solution.norms[-1], angle):
        return -math.log10(relative)
    return math.nan


def system_result(model: Any, n: int, fits: Sequence[SetFit]) -> SystemResult:
    """Each set is a fit of its own, with its own variance and its own refusals."""
    coefficients = [0.0] * len(model.coefficients)
    errors = [0.0] * len(model.coefficients)
    s_r_each = [0.0] * len(model.lefts)
    deviations = [0.0] * len(model.lefts)
    least_digits = math.inf
    origins = []
    solutions = []
    freedoms = []
    for stack, solution, error, residuals in fits:
        each, origin = stack.model, stack.origin
        values = each.expand(solution.multipliers, origin)
        root = expanded_root(model, each, solution, origin)
        unit_errors = list(map(math.hypot, *root))
        bounds = each.bounds(solution.norms, list(map(abs, origin)), stack.parts)
        freedom = stack.n - len(root)
        deviation = solution.residual / freedom**0.5 if freedom else math.nan

        is_rounded = each.rounds_factors or may_be_long_integers(origin)
        expanded = values, unit_errors, bounds
        digits = digits_of_set(solution, error, deviation, expanded, is_rounded)
        if math.isnan(digits):
            named: Any = each  # It has a Model's terms and coefficients.
            raise refusal(named, solution, root, *bounds)
        least_digits = min(least_digits, digits)

        for k, place in enumerate(each.places):
            coefficients[place] = values[k]
            errors[place] = deviation * unit_errors[k]
        for k, equation in enumerate(each.equations):
            share = freedom * stack.layers[k].n / stack.n
            deviations[equation] = residuals[k] / share**0.5 if share else math.nan
            s_r_each[equation] = residuals[k] * residuals[k]
        origins.append(origin)
        solutions.append(solution)
        freedoms.append(freedom)
    return SystemResult(
        coefficients=np.array(coefficients),
        standard_errors=np.array(errors),
        s_r=sum(s_r_each),
        s_r_each=np.array(s_r_each),
        deviations=np.array(deviations),
        n=n,
        digits=least_digits,
        model=model,
        origins=origins,
        solutions=solutions,
        freedoms=freedoms,
    )
