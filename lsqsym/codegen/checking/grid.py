"""Holds the code for a grid to the 150-digit solve at its exact points.

It claims no digits, so each coefficient must be as near as the rounding of its dot product allows. On smooth values it
must also keep the digits below which a grid is refused.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import hypot

import mpmath
import numpy as np

from lsqsym.algebra.grid import GridWeights
from lsqsym.codegen.c.printing import REALS
from lsqsym.codegen.checking.comparisons import ROUNDING, claimed_error, digits_of
from lsqsym.codegen.checking.harness import Agreement, Verdict, run_check
from lsqsym.codegen.checking.reference import DIGITS, Reference, precise_columns, reference_fit
from lsqsym.codegen.checking.samples import Sample, as_held
from lsqsym.codegen.grid.refusal import LEAST_DIGITS
from lsqsym.codegen.grid.rounding import floats, reach
from lsqsym.codegen.targets import Array

_OFFSET = 1e6  # Code that multiplies such values loses six digits, and a float still holds noise of size 1 on them.
_CONSTANT = 5.1  # It fills every bit, so that no product is exact by chance.
# Large weights give noise large coefficients, which hide any cancellation. Smooth values show it.
_SMOOTH = ("constant sample", "clean sample")

_POINT_DIGITS = DIGITS + 10  # More than the solve works with.
_REFERENCE_ERROR = 1e-30  # The solve's own, as a part of its scale. It gives no exact zeros.
_FURTHER_ROUNDINGS = 2  # Of the weights, and of the last steps.


def check_grid(weights: GridWeights, run: Callable[[Array], Array], precision: str) -> list[Agreement]:
    """`run` fits each row of an array. It is called once, since a target may have to compile."""
    model = weights.model
    series = as_held(_series(weights), REALS[precision])
    results = dict(zip(series, run(np.array([*series.values()])), strict=True))
    points = {name: _precisely(column) for name, column in weights.grid.columns.items() if name in model.inputs}
    samples = [Sample(name, points | {model.left.name: values}) for name, values in series.items()]
    return run_check(_OnGrid(weights, precision, results), samples)


def _series(weights: GridWeights) -> dict[str, Array]:
    """The measured values of each sample, by its name."""
    noise = np.random.default_rng(0).normal(size=weights.grid.size)
    return {
        "noisy sample": noise,
        "offset sample": _OFFSET + noise,
        "constant sample": np.full(weights.grid.size, _CONSTANT),
        "clean sample": _curve(weights),
    }


def _curve(weights: GridWeights) -> Array:
    """A curve of the model, to which the terms give parts of size 1/3, 1/4 and so on."""
    curve = np.zeros(weights.grid.size)
    for divisor, term in enumerate(map(floats, weights.terms), 3):
        if term.any():
            curve += term / np.abs(term).max() / divisor
    return curve


def _precisely(column: tuple[Fraction, ...]) -> Array:
    return np.array([mpmath.fdiv(value.numerator, value.denominator, dps=_POINT_DIGITS) for value in column], object)


@dataclass(frozen=True)
class _OnGrid:
    weights: GridWeights
    precision: str
    results: Mapping[str, Array]  # The code's coefficients, by each sample's name.

    def run(self, sample: Sample) -> Array:
        return self.results[sample.name]

    def judge(self, sample: Sample, found: Array) -> Verdict:
        model = self.weights.model
        truth = reference_fit(model, precise_columns(model, sample.rows), None, ridge=0)
        errors = found - truth.coefficients
        faults = []
        if not (np.abs(errors) <= self._leeway(sample, truth)).all():
            faults.append("a coefficient is further out than rounding can explain")
        # The solve's own coefficients are rounded.
        digits = digits_of(np.abs(errors) / truth.scale + ROUNDING)
        largest = float(np.abs(truth.design[:, :-1] @ errors).max())
        return Verdict(faults, Agreement(sample.name, sample.count, digits, largest))

    def _leeway(self, sample: Sample, truth: Reference) -> Array:
        """The error that each coefficient may have."""
        weights = self.weights
        values = sample.rows[weights.model.left.name]
        sizes = reach(weights, [*map(Fraction, values)]) + np.abs(floats(weights.constants))
        # The errors of a sum grow as a random walk.
        roundings = _FURTHER_ROUNDINGS + weights.grid.size**0.5
        by_rounding = roundings * np.finfo(REALS[self.precision]).eps * sizes + _REFERENCE_ERROR * truth.scale
        if sample.name not in _SMOOTH:
            return np.asarray(by_rounding)
        # Whatever the weights are, smooth values keep the least digits, less one since they mix all the terms.
        response = max(truth.response, hypot(*values))
        scale = np.maximum(np.abs(truth.coefficients), response / truth.terms)
        return np.asarray(np.minimum(by_rounding, claimed_error(LEAST_DIGITS[self.precision]) * scale))
