"""Runs the code for a grid against a 150-digit solve."""

from collections.abc import Callable
from fractions import Fraction
from math import hypot
from typing import NamedTuple

import mpmath
import numpy as np

from lsqsym.algebra.grid import GridWeights
from lsqsym.codegen.c.printing import REALS
from lsqsym.codegen.check import Agreement, failed_check
from lsqsym.codegen.grid.refusal import LEAST_DIGITS
from lsqsym.codegen.grid.rounding import floats, reach
from lsqsym.codegen.reference import Reference, precise_columns, reference_fit
from lsqsym.codegen.targets import Array

_OFFSET = 1e6  # Code that multiplies such values loses six digits, and a float still holds noise of size 1 on them.
_CONSTANT = 5.1  # It fills every bit, so that no product is exact by chance.
_POINT_DIGITS = 160  # More than the solve works with.
_REFERENCE_ERROR = 1e-30  # The solve's own, as a part of its scale. It gives no exact zeros.


class _Sample(NamedTuple):
    name: str
    values: Array
    # Large weights give noise large coefficients, which hide any cancellation. Smooth values show it.
    is_smooth: bool


def check(found: GridWeights, run: Callable[[Array], Array], precision: str) -> list[Agreement]:
    """Each coefficient must be as near to the solve as rounding allows. `run` fits each row of an array."""
    model = found.model
    points = {name: _precisely(column) for name, column in found.grid.columns.items() if name in model.inputs}
    samples = _samples(found, precision)
    results = run(np.array([sample.values for sample in samples]))
    agreements = []
    for sample, coefficients in zip(samples, results, strict=True):
        columns = precise_columns(model, points | {model.left.name: sample.values})
        truth = reference_fit(model, columns, None, 0)
        errors = coefficients - truth.coefficients
        worst = (np.abs(errors) / truth.scale).max()
        digits = float(-np.log10(worst + np.finfo(float).epsneg))
        name = f"{sample.name} sample"
        if not (np.abs(errors) <= _allowed(found, sample, truth, precision)).all():
            raise failed_check(name, found.grid.size, ["a coefficient is further out than rounding can explain"])
        largest = float(np.abs(truth.design[:, :-1] @ errors).max())
        agreements.append(Agreement(name, found.grid.size, digits, None, largest))
    return agreements


def _samples(found: GridWeights, precision: str) -> list[_Sample]:
    def sample(name: str, values: Array, is_smooth: bool) -> _Sample:
        """The solve must see the values that the code sees."""
        return _Sample(name, values.astype(REALS[precision]).astype(float), is_smooth)

    noise = np.random.default_rng(0).normal(size=found.grid.size)
    return [
        sample("noisy", noise, is_smooth=False),
        sample("offset", _OFFSET + noise, is_smooth=False),
        sample("constant", np.full(found.grid.size, _CONSTANT), is_smooth=True),
        sample("clean", _curve(found), is_smooth=True),
    ]


def _curve(found: GridWeights) -> Array:
    """A curve of the model, to which the terms give parts of size 1/3, 1/4 and so on."""
    curve = np.zeros(found.grid.size)
    for divisor, term in enumerate(map(floats, found.terms), 3):
        if term.any():
            curve += term / np.abs(term).max() / divisor
    return curve


def _allowed(found: GridWeights, sample: _Sample, truth: Reference, precision: str) -> Array:
    """The error that each coefficient may have."""
    sizes = reach(found, [*map(Fraction, sample.values)]) + np.abs(floats(found.constants))
    # The errors of a sum grow as a random walk. The weights and the last steps add a few more.
    roundings = 2 + found.grid.size**0.5
    allowed = roundings * np.finfo(REALS[precision]).eps * sizes + _REFERENCE_ERROR * truth.scale
    if not sample.is_smooth:
        return np.asarray(allowed)
    # Whatever the weights are, smooth values keep the least digits, less one since they mix all the terms.
    tolerance = 10.0 ** (1 - LEAST_DIGITS[precision])
    response = max(truth.response, hypot(*sample.values))
    scale = np.maximum(np.abs(truth.coefficients), response / truth.terms)
    return np.asarray(np.minimum(allowed, tolerance * scale))


def _precisely(column: tuple[Fraction, ...]) -> Array:
    return np.array([mpmath.fdiv(value.numerator, value.denominator, dps=_POINT_DIGITS) for value in column], object)
