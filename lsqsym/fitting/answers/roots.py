"""Roots of many functions at once: of polynomials, and inside brackets."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lsqsym.algebra.evaluate import Array

_CLOSE = 1e-11
_MOST_STEPS = 300
_SECANT_STEPS = 10  # After so many, every other step halves the bracket.


def polynomial_roots(numbers: Sequence[Array]) -> Array:
    """From arrays of coefficients, the highest power's first, a row for each root. Complex ones are NaN."""
    if len(numbers) == 3:
        a, b, c = numbers / np.abs(numbers).max(axis=0)
        q = -(b + np.copysign(np.sqrt(b * b - 4 * a * c), b)) / 2
        return np.array([q / a, np.where(q * q == a * c, np.nan, c / q)])
    if not numbers[0].any():
        return polynomial_roots(numbers[1:])
    degree, monic = len(numbers) - 1, np.transpose(numbers[1:] / -numbers[0])
    companion = np.tile(np.eye(degree, k=-1), (len(monic), 1, 1))
    usable = np.isfinite(monic).all(axis=1)
    companion[usable, 0] = monic[usable]
    found = np.linalg.eigvals(companion).T
    roots = np.where(usable & (found.imag == 0), found.real, np.nan)
    # A tiny leading coefficient costs the eigenvalues digits, which Newton's method restores.
    for _ in range(2):
        value, slope = np.zeros_like(roots), np.zeros_like(roots)
        for number in numbers:
            value, slope = value * roots + number, slope * roots + value
        roots -= np.where(slope == 0, 0, value / slope)
    return roots


def bracketed(f: Callable[[Array, Any], Array], a: Array, b: Array, fa: Array, fb: Array) -> tuple[Array, Array]:
    """Where f changes sign between a and b, and its value there, by Anderson and Björck's false position.

    f takes points and the places of their brackets. It is of order 1, and infinite where it is undefined.
    """
    found, left_over = np.empty(len(a)), np.empty(len(a))
    places: Any = np.arange(len(a))
    narrowest = 1e-18 * np.abs(b - a)
    for step in range(_MOST_STEPS):
        share = fb / (fb - fa)
        halved = step > _SECANT_STEPS and step % 2
        c = b + (a - b) * (0.5 if halved else np.where((share >= 0) & (share <= 1) & (abs(fa) < np.inf), share, 0.5))
        fc = f(c, places if len(places) < len(found) else slice(None))
        same_side, damping = (fc > 0) == (fb > 0), 1 - fc / fb
        a, fa = np.where(same_side, a, b), np.where(same_side, fa * np.where(damping > 0, damping, 0.5), fb)
        b, fb = c, fc
        going = (np.abs(fb) > _CLOSE) & (np.abs(b - a) > narrowest + 4e-16 * np.abs(b))
        if not going.all():
            found[places], left_over[places] = b, fb
            places, (a, b, fa, fb, narrowest) = places[going], (each[going] for each in (a, b, fa, fb, narrowest))
        if not len(places):
            break
    found[places], left_over[places] = b, fb
    return found, left_over
