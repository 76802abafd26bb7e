"""The derivatives of a Voigt profile, which SciPy lacks.

The profile is the real part of an analytic function of x + iγ, here called the complex
profile. So a derivative by γ is i times the one by x.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import scipy

from lsqsym.runtime.model import Array

# Each step of the recurrence cancels the square of the distance from the centre, in
# sigmas. From this distance on, the asymptotic series is the more accurate.
VOIGT_WING_SIGMAS = 9
# At that distance, so many terms leave 13 digits of a second derivative.
VOIGT_WING_TERMS = 28


def voigt_slope(x: Any, sigma: Any, gamma: Any, by_x: int, by_gamma: int) -> Array:
    """Differentiate the profile so many times by x, and so many by gamma."""
    order = int(by_x + by_gamma)
    place, sigma = np.broadcast_arrays(x + 1j * gamma, sigma)
    # The series leaves out the Gaussian, which is all that there is without gamma.
    is_gaussian = (place.imag == 0) & (by_gamma % 2 == 0)
    in_wing = (np.abs(place) > VOIGT_WING_SIGMAS * sigma) & ~is_gaussian

    slopes = np.empty(place.shape, complex)
    slopes[in_wing] = voigt_wing_slope(place[in_wing], sigma[in_wing], order)
    slopes[~in_wing] = voigt_core_slope(place[~in_wing], sigma[~in_wing], order)
    has_value = (sigma >= 0) & (place.imag >= 0)
    return np.where(has_value, (1j ** int(by_gamma) * slopes).real, np.nan)


def voigt_core_slope(place: Any, sigma: Array, order: int) -> Any:
    """Differentiate the complex profile F by its equation, σ²F′ = i/π - (x + iγ)F."""
    faddeeva = scipy.special.wofz(place / (sigma * math.sqrt(2)))
    value = faddeeva / (sigma * math.sqrt(2 * math.pi))
    lower = -1j / math.pi
    for k in range(1, order + 1):
        value, lower = -(place * value + lower) / sigma**2, k * value
    return value


def voigt_wing_slope(place: Any, sigma: Array, order: int) -> Any:
    """Differentiate the series i/π Σ (2k - 1)!! σ²ᵏ / (x + iγ)²ᵏ⁺¹, term by term."""
    ratio = (sigma / place) ** 2
    series = np.ones_like(place)
    for k in range(VOIGT_WING_TERMS, 0, -1):
        series *= ratio
        series *= (2 * k + order) * (2 * k + order - 1) / (2 * k)
        series += 1
    return -1j / math.pi * math.factorial(order) * series / (-place) ** (order + 1)
