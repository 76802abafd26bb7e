"""A polynomial times waves or an exponential, integrated by parts. SymPy's general methods take many times as long."""

import sympy as sp
from sympy.simplify.fu import TR8

_MOST_WAVES = 8  # In one product. Each one can double the terms of its sum.


def by_parts(integrand: sp.Expr, x: sp.Symbol, low: sp.Expr, high: sp.Expr) -> sp.Expr | None:
    """None for any other integrand, and on an infinite interval."""
    factors = sp.sift(sp.Mul.make_args(integrand), lambda factor: bool(factor.is_polynomial(x)))
    rest = sp.powsimp(sp.Mul(*factors[False]))
    if not (low.is_finite and high.is_finite and (_is_simple(rest, x, sp.exp) or _is_of_waves(rest, x))):
        return None
    polynomial = sp.Poly(sp.Mul(*factors[True]), x)
    whole = sp.Add(*(_antiderivative(polynomial, term, x) for term in sp.Add.make_args(_as_sum(rest))))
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


def _antiderivative(polynomial: sp.Poly, f: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """Of polynomial·f, where f is a number, or f″ is a multiple of f. Then f′ over that multiple integrates f."""
    if f.is_number:
        return f * polynomial.integrate().as_expr()
    multiple = f.diff(x, 2) / f
    terms = []
    while not polynomial.is_zero:
        f = f.diff(x) / multiple
        terms.append(polynomial.as_expr() * f)
        polynomial = -polynomial.diff()
    return sp.Add(*terms)
