"""Euler's integrals, which give the moments of every classical weight in gamma functions.

A weight is known by its logarithmic derivative: a pole at each finite end, and on an infinite interval a decay.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import sympy as sp

_T = sp.Dummy(positive=True)


class Moments(NamedTuple):
    """`variable` is x in terms of t. `of_power` integrates the weight times a power of t."""

    variable: sp.Expr
    of_power: Callable[[int], sp.Expr]


def euler_integral(integrand: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr) -> sp.Expr | None:
    """Of a polynomial times such a weight. None for anything else."""
    factors = sp.sift(sp.Mul.make_args(integrand), lambda factor: bool(factor.is_polynomial(x)))
    moments = _moments(sp.Mul(*factors[False]), x, low, high)
    if moments is None:
        return None
    polynomial = sp.Poly(sp.Mul(*factors[True]).xreplace({x: moments.variable}), _T)
    return sp.expand(sp.Add(*(k * moments.of_power(power) for (power,), k in polynomial.terms())))


@lru_cache(maxsize=64)
def _moments(weight: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr) -> Moments | None:
    slope = _logarithmic_derivative(weight, x)
    if slope is None:
        return None
    if low.is_finite and high.is_finite:
        return _beta(weight, slope, x, low, high)
    if low.is_finite or high.is_finite:
        return _gamma(weight, slope, x, *((low, 1) if low.is_finite else (high, -1)))
    return _gauss(weight, slope, x)


def _logarithmic_derivative(weight: sp.Expr, x: sp.Symbol) -> sp.Expr | None:
    """Of a product of powers and exponentials of polynomials."""
    slope = sp.S.Zero
    for base, exponent in (factor.as_base_exp() for factor in sp.Mul.make_args(weight)):
        if base == sp.E and exponent.is_polynomial(x):
            slope += exponent.diff(x)
        elif exponent.is_Rational and base.is_rational_function(x):
            slope += exponent * base.diff(x) / base
        else:
            return None
    return sp.cancel(slope)


def _power_at(slope: sp.Expr, x: sp.Symbol, end: sp.Expr) -> sp.Expr:
    """The weight goes as this power of the distance from the end."""
    return sp.cancel(slope * (x - end)).subs(x, end)


def _is_integrable(power: sp.Expr) -> bool:
    return bool(power.is_Rational and power > -1)


def _beta(weight: sp.Expr, slope: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr) -> Moments | None:
    """The weight is a multiple of t^α·(1 − t)^β, where t runs from 0 to 1."""
    alpha, beta = _power_at(slope, x, low), _power_at(slope, x, high)
    if not (_is_integrable(alpha) and _is_integrable(beta)) or sp.cancel(slope - alpha / (x - low) - beta / (x - high)):
        return None
    scale = (high - low) * weight.subs(x, (low + high) / 2) * 2 ** (alpha + beta)
    whole = scale * sp.gamma(alpha + 1) * sp.gamma(beta + 1) / sp.gamma(alpha + beta + 2)
    return Moments(low + (high - low) * _T, lambda k: whole * sp.rf(alpha + 1, k) / sp.rf(alpha + beta + 2, k))


def _gamma(weight: sp.Expr, slope: sp.Expr, x: sp.Symbol, end: sp.Expr, direction: int) -> Moments | None:
    """The weight is a multiple of t^α·exp(−rate·t), where t is the distance from the finite end."""
    alpha = _power_at(slope, x, end)
    if not _is_integrable(alpha):
        return None
    rate = -direction * sp.cancel(slope - alpha / (x - end))
    if not (rate.is_number and rate > 0):
        return None
    whole = weight.subs(x, end + direction) * sp.exp(rate) * sp.gamma(alpha + 1) / rate ** (alpha + 1)
    return Moments(end + direction * _T, lambda k: whole * sp.rf(alpha + 1, k) / rate**k)


def _gauss(weight: sp.Expr, slope: sp.Expr, x: sp.Symbol) -> Moments | None:
    """The weight is a multiple of exp(−rate·t²), where t is measured from its peak."""
    rate = -slope.diff(x) / 2
    if not (rate.is_number and rate > 0):
        return None
    peak = slope.subs(x, 0) / (2 * rate)
    whole = weight.subs(x, peak) * sp.sqrt(sp.pi / rate)
    return Moments(peak + _T, lambda k: 0 if k % 2 else whole * sp.rf(sp.S.Half, k // 2) / rate ** (k // 2))
