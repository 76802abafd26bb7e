"""The comparisons that several criteria make. Each yields its fault, or nothing, and none lets NaN pass."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from lsqsym.codegen.targets import Array

ROUNDING = 2.0**-53  # The most that one rounding changes a double, as a part of it.
# Exact data has standard errors of zero, for which the reference gives specks. They are below this part of the scale.
SPECK = 1e-20
# A prediction is not held closer than this part of the largest, however many digits the coefficients have.
LEAST_PREDICTION_LEEWAY = 1e-7


def digits_of(relative_errors: ArrayLike) -> float:
    """The digits that the worst of these errors leaves, up to all that a double has."""
    return float(-np.log10(np.maximum(np.abs(relative_errors).max(), ROUNDING)))


def claimed_error(digits: float, spare_digits: int = 1) -> float:
    """The relative error that a claim to so many digits allows, once some are given up."""
    return float(10.0 ** (spare_digits - digits))


def compare_digits(right: float, claimed: float) -> Iterator[str]:
    if not right >= claimed:
        yield f"{right:.1f} digits are right, but it claims {claimed:.1f}"


def compare_s_r(s_r: float, residual: float, leeway: float, repeats: int = 1) -> Iterator[str]:
    """`residual` and `leeway` are in the root of S_r, for one copy of the rows."""
    if not abs(np.sqrt(s_r / repeats) - residual) <= leeway:
        yield f"S_r is {s_r:.9g}, not {residual**2 * repeats:.9g}"


def compare_standard_errors(found: Array, wanted: Array, leeway: Array) -> Iterator[str]:
    if not (np.abs(found - wanted) <= leeway).all():
        yield "the standard errors are wrong"


def compare_predictions(error: float, leeway: float) -> Iterator[str]:
    if not error <= leeway:
        yield f"a prediction is off by {error:.3g}"
