"""Roots of many functions at once: of polynomials, and inside brackets."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lsqsym.algebra.evaluate import Array

NEIGHBOURING = 4e-16  # Doubles that differ by this share of themselves are about as close as they can be.
_CLOSE = 1e-11  # A function of order 1 is at its root, within the rounding of its terms.
_NARROWEST_SHARE = 1e-18  # Of a bracket's first width. It ends the approach to a root at zero.
_MOST_STEPS = 300  # Far more than halving needs to get that narrow.
_SECANT_STEPS = 10  # After so many, every other step halves the bracket.
_NEWTON_STEPS = 2  # Each doubles the correct digits.


def polynomial_roots(numbers: Sequence[Array]) -> Array:
    """From arrays of coefficients, the highest power's first, a row for each root. Complex ones are NaN."""
    if len(numbers) == 3:
        return _quadratic_roots(*(numbers / np.abs(numbers).max(axis=0)))
    if not numbers[0].any():
        return polynomial_roots(numbers[1:])
    degree = len(numbers) - 1
    monic = np.transpose(numbers[1:] / -numbers[0])
    companion = np.tile(np.eye(degree, k=-1), (len(monic), 1, 1))
    usable = np.isfinite(monic).all(axis=1)
    companion[usable, 0] = monic[usable]
    eigenvalues = np.linalg.eigvals(companion).T
    return _polished(np.where(usable & (eigenvalues.imag == 0), eigenvalues.real, np.nan), numbers)


def _quadratic_roots(a: Array, b: Array, c: Array) -> Array:
    """In the form that does not cancel. A double root is given once."""
    q = -(b + np.copysign(np.sqrt(b * b - 4 * a * c), b)) / 2
    return np.array([q / a, np.where(q * q == a * c, np.nan, c / q)])


def _polished(roots: Array, numbers: Sequence[Array]) -> Array:
    """A tiny leading coefficient costs the eigenvalues digits, which Newton's method restores."""
    for _ in range(_NEWTON_STEPS):
        value = np.zeros_like(roots)
        slope = np.zeros_like(roots)
        for number in numbers:
            slope = slope * roots + value
            value = value * roots + number
        roots = roots - np.where(slope == 0, 0, value / slope)
    return roots


def bracketed(f: Callable[[Array, Any], Array], a: Array, b: Array, fa: Array, fb: Array) -> tuple[Array, Array]:
    """Where f changes sign between a and b, and its value there, by Anderson and Björck's false position.

    f takes points and the places of their brackets. It is of order 1, and infinite where it is undefined.
    """
    found = np.empty(len(a))
    left_over = np.empty(len(a))
    places: Any = np.arange(len(a))
    narrowest = _NARROWEST_SHARE * np.abs(b - a)
    for step in range(_MOST_STEPS):
        must_halve = step > _SECANT_STEPS and step % 2 == 1
        c = b + (a - b) * (0.5 if must_halve else _secant_share(fa, fb))
        fc = f(c, places if len(places) < len(found) else slice(None))

        # An end that stays has its value damped, so that the next step falls nearer to it.
        a_stays = (fc > 0) == (fb > 0)
        damping = 1 - fc / fb
        a = np.where(a_stays, a, b)
        fa = np.where(a_stays, fa * np.where(damping > 0, damping, 0.5), fb)
        b = c
        fb = fc

        going = (np.abs(fb) > _CLOSE) & (np.abs(b - a) > narrowest + NEIGHBOURING * np.abs(b))
        if not going.all():
            found[places] = b
            left_over[places] = fb
            places, a, b, fa, fb, narrowest = (each[going] for each in (places, a, b, fa, fb, narrowest))
        if not len(places):
            break
    found[places] = b
    left_over[places] = fb
    return found, left_over


def _secant_share(fa: Array, fb: Array) -> Array:
    """How far from b to a the chord crosses zero. Where there is no chord, it is half way."""
    share = fb / (fb - fa)
    return np.where((share >= 0) & (share <= 1) & np.isfinite(fa), share, 0.5)
