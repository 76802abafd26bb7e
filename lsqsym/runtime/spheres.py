"""From the fit of a circle's or a sphere's linear form to its centre and radius."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lsqsym.runtime.model import EPSILON, Array, Numbers
from lsqsym.runtime.result import Result
from lsqsym.runtime.rows import FitError, Rows, real_numbers
from lsqsym.runtime.solution import DEPENDENT_SHARE, SMALL_TERM_SHARE

# The way back from the linear form rounds numbers as large as the radius so many times.
RADIUS_ROUNDINGS = 4


class SphereFit(NamedTuple):
    """A circle or a sphere. What the data leaves undefined is NaN."""

    coefficients: Array  # The unknown parts of the centre, and then the radius.
    standard_errors: Array  # To first order. They leave out the linear form's bias.
    covariance: Array
    s_r: float  # Of the linear form.
    n: int  # Rows of positive weight.
    digits: float  # A cautious estimate of the coefficients' correct digits.
    centre: Array  # With any known parts, in the order of the arguments.
    radius: float

    def predict(self, *point: ArrayLike) -> Any:
        """The distance from the surface: positive outside it, and negative inside."""
        pairs = zip(point, self.centre, strict=True)
        offsets = [real_numbers("A point", x).astype(float) - at for x, at in pairs]
        return np.sqrt(sum(map(np.square, offsets))) - self.radius


def fit_sphere(
    fit_linear: Callable[..., Result], rows: Rows, axes: list[int], known: Numbers
) -> SphereFit:
    """The centre is unknown along the variables at `axes`. `known` has its other parts.

    The points are measured from their middle, or their squares would lose the digits.
    """
    middle = np.nan_to_num(rows.origin[: len(axes)], posinf=0, neginf=0)
    variables = list(rows.variables)
    for k, start in zip(axes, middle, strict=True):
        variables[k] = np.subtract(variables[k], start, dtype=float)
    fit = partial(fit_linear, *variables, weights=rows.weights)
    linear = fit_unless_flat(fit, middle, len(variables))

    # With the slopes a and the constant c, the centre is a/2, and r² = c + |a/2|².
    offset = linear.coefficients[:-1] / 2
    radius = math.sqrt(linear.coefficients[-1] + offset @ offset)
    coefficients = np.append(middle + offset, radius)
    of_radius = np.append(offset, 1) @ linear.root / (2 * radius)
    root = np.vstack([linear.root[:-1] / 2, of_radius])

    unit_errors = np.hypot.reduce(np.abs(root), axis=1)
    errors = unit_errors * linear.error_bounds[1] + RADIUS_ROUNDINGS * EPSILON * radius
    scales = np.fmax(np.abs(coefficients), SMALL_TERM_SHARE * radius)
    centre = np.array(known, float)
    centre[axes] = coefficients[:-1]
    return SphereFit(
        coefficients=coefficients,
        standard_errors=linear.deviation * unit_errors,
        covariance=(linear.deviation * root) @ (linear.deviation * root).T,
        s_r=linear.s_r,
        n=linear.n,
        digits=-math.log10(max(errors / scales) + EPSILON),
        centre=centre,
        radius=radius,
    )


def fit_unless_flat(
    fit: Callable[[], Result], middle: Array, dimensions: int
) -> Result:
    """Run the fit of the linear form, on points from which `middle` has been taken."""
    try:
        linear = fit()
    except FitError as error:
        if error.status != "dependent terms":
            raise
        raise flat_points(dimensions) from None
    # The points were rounded where they lay, which that fit could not see.
    rounding = EPSILON * np.abs(middle) * linear.solution.norms[len(middle)]
    if not np.hypot.reduce(rounding @ np.abs(linear.root[:-1])) < DEPENDENT_SHARE:
        raise flat_points(dimensions)
    return linear


def flat_points(dimensions: int) -> FitError:
    flat, curved = (
        ("straight line", "circle") if dimensions == 2 else ("plane", "sphere")
    )
    cause = (
        f"The points lie on one {flat}, to within rounding, so they do not determine "
        f"a {curved}. Add points from elsewhere on it."
    )
    return FitError(cause, status="dependent terms")
