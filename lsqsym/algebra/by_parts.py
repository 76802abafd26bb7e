"""A polynomial times an exponential and waves, integrated by parts. SymPy's general methods take many times as long."""

import sympy as sp
from sympy.simplify.fu import TR8

_MOST_WAVES = 8  # In one product. Each one can double the terms of its sum.


def by_parts(integrand: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr) -> sp.Expr | None:
    """None for any other integrand, and on an infinite interval."""
    factors = sp.sift(sp.Mul.make_args(integrand), lambda factor: bool(factor.is_polynomial(x)))
    others = sp.sift(factors[False], lambda factor: _is_simple(factor, x, sp.exp))
    waves = sp.Mul(*others[False])
    if not (low.is_finite and high.is_finite and (waves == 1 or _is_of_waves(waves, x))):
        return None
    polynomial = sp.Poly(sp.Mul(*factors[True]), x)
    exponent = sp.Add(*(each.exp for each in others[True]))
    whole = sp.Add(*(_antiderivative(polynomial, exponent, wave, x) for wave in sp.Add.make_args(_as_sum(waves))))
    return sp.expand(whole.subs(x, high) - whole.subs(x, low))


def _is_simple(factor: sp.Expr, x: sp.Symbol, *functions: type) -> bool:
    """Whether it is one of the functions, of a straight line in x."""
    return isinstance(factor, functions) and bool(factor.args[0].diff(x).is_number)  # type: ignore[attr-defined]


def _is_of_waves(product: sp.Expr, x: sp.Symbol) -> bool:
    powers = product.as_powers_dict()
    are_waves = all(_is_simple(base, x, sp.sin, sp.cos) and k.is_Integer and k > 0 for base, k in powers.items())
    return are_waves and sum(powers.values()) <= _MOST_WAVES


def _as_sum(product: sp.Expr) -> sp.Expr:
    """With at most one wave in each term."""
    while (summed := sp.expand_mul(TR8(product))) != product:
        product = summed
    return product


def _antiderivative(polynomial: sp.Poly, exponent: sp.Expr, wave: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """Of polynomial·exp(r·x)·wave, where wave″ = −ω²·wave. The integral of exp(r·x)·wave has the same form, with
    (r·wave − wave′)/(r² + ω²) as its wave.
    """
    rate = exponent.diff(x)
    divisor = rate**2 - wave.diff(x, 2) / wave
    if not divisor:
        return sp.exp(exponent) * wave * polynomial.integrate().as_expr()
    terms = []
    while not polynomial.is_zero:
        wave = sp.expand_mul((rate * wave - wave.diff(x)) / divisor)
        terms.append(polynomial.as_expr() * wave)
        polynomial = -polynomial.diff()
    return sp.exp(exponent) * sp.Add(*terms)
