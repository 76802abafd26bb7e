"""A fit's numbers, and how small each can be before it is only rounding."""

import math
from typing import Any

import numpy as np

from lsqsym.algebra.matrices import lengths
from lsqsym.fitting import Result
from lsqsym.fitting.inference.diagnostics import blocks
from lsqsym.fitting.systems.adjustment import Adjustment
from lsqsym.fitting.systems.result import FittedSystem

# Each decimal is rounded to a double, and so is each step of the fit. Together they act as noise of a few roundings.
_ROUNDING = 8 * float(np.finfo(float).eps)


def numbers_of(fit: Result) -> dict[str, Any]:
    return {
        "coefficients": [fit.coefficients[name] for name in fit.names],
        "standardErrors": [fit.estimate(name)[1] for name in fit.names],
        "sR": fit.s_r,
        "r2": fit.r2,
        "n": fit.n,
    }


def errors_of(fit: Result) -> dict[str, Any]:
    """`noise` is the length of the rounding in the measured values. It moves each estimate by so many `unit` errors."""
    return {"unit": lengths(fit.solved.root), "noise": _ROUNDING * _size(fit)}


def _size(fit: Result) -> float:
    """The length of the measured values, under their weights."""
    if isinstance(fit, FittedSystem):
        return math.hypot(*map(_size, fit.each))
    if isinstance(fit, Adjustment):
        return math.hypot(*(fit.observed * np.sqrt([each.weight for each in fit.adjusted])))
    measured = (
        block.weighted(column)
        for block in blocks(fit)
        for column in (block.variables if fit.model.sphere else [block.observed])
    )
    return math.hypot(*np.concatenate([*measured]))
