"""The special functions of the model language: erf, erfc, besselj and voigt.

Here are their derivatives, and their values in any precision. In doubles they come from SciPy.
"""

from collections.abc import Callable
from typing import Any

import mpmath
import sympy as sp

from lsqsym.errors import LsqError

# Past this order, SciPy's Bessel functions lose more digits than `digits` allows for.
HIGHEST_ORDER = 100
_SPARE_BITS = 30


class erfc(sp.erfc):  # type: ignore[misc]
    """SymPy's own turns erfc(-x) into 2 - erfc(x), which has no digits in the tail."""

    @classmethod
    def eval(cls, argument: sp.Expr) -> sp.Expr | None:
        return sp.S.One if argument == 0 else None


class besselj(sp.besselj):  # type: ignore[misc]
    """SymPy's own takes a minus sign out of x - c by a quotient, which has no value at x = c."""

    @classmethod
    def eval(cls, order: sp.Expr, argument: sp.Expr) -> sp.Expr | None:
        if order.is_Integer and order < 0:
            return (-1) ** order * cls(-order, argument)
        return sp.besselj(order, argument) if argument == 0 else None


def precise_voigt(x: Any, sigma: Any, gamma: Any, by_x: int = 0, by_gamma: int = 0) -> Any:
    """The profile or one of its derivatives, in mpmath's working precision."""
    place = mpmath.mpc(x, gamma)
    order = int(by_x + by_gamma)
    if not (sigma >= 0 and gamma >= 0 and mpmath.isfinite(place + sigma)):
        return mpmath.nan
    if sigma == 0:
        if place == 0:
            return mpmath.inf
        lorentzian = 1j / mpmath.pi * mpmath.factorial(order) * (-1) ** order / place ** (order + 1)
        return (1j ** int(by_gamma) * lorentzian).real

    # In the tails, the exponent and each step of the recurrence cancel the square of the distance.
    cancelled = 2 * (order + 1) * max(mpmath.mag(place / sigma), 0)
    with mpmath.extraprec(cancelled + _SPARE_BITS):
        z = place / (sigma * mpmath.sqrt(2))
        value = mpmath.exp(-z * z) * mpmath.erfc(-1j * z) / (sigma * mpmath.sqrt(2 * mpmath.pi))
        lower = -1j / mpmath.pi
        for k in range(1, order + 1):
            value, lower = -(place * value + lower) / sigma**2, k * value
        return (1j ** int(by_gamma) * value).real


class _Profile(sp.Function):  # type: ignore[misc]
    """A Voigt profile, or a derivative of one. Where a width is negative it has no value."""

    _imp_ = staticmethod(precise_voigt)  # For lambdify.

    def _eval_mpmath(self) -> tuple[Callable[..., Any], tuple[sp.Expr, ...]]:
        return precise_voigt, self.args

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        x, sigma, gamma, *orders = self.args
        by_x, by_gamma = orders or (0, 0)
        if argindex == 1:
            return voigt_slope(x, sigma, gamma, by_x + 1, by_gamma)
        if argindex == 2:  # The heat equation, since sigma is the width of a Gaussian blur.
            return sigma * voigt_slope(x, sigma, gamma, by_x + 2, by_gamma)
        return voigt_slope(x, sigma, gamma, by_x, by_gamma + 1)


class voigt(_Profile):
    """voigt(x, sigma, gamma) is a Gaussian convolved with a Lorentzian. Its area is 1."""

    nargs = 3


class voigt_slope(_Profile):
    """voigt_slope(x, sigma, gamma, j, k) is the profile, differentiated j times by x and k times by gamma."""

    nargs = 5


def _besselj(order: sp.Expr, argument: sp.Expr) -> sp.Expr:
    if not (order.is_Rational and abs(order) <= HIGHEST_ORDER):
        raise LsqError(f"The order of besselj is a number from -{HIGHEST_ORDER} to {HIGHEST_ORDER}: besselj(0, x).")
    return besselj(order, argument)


def _voigt(x: sp.Expr, sigma: sp.Expr, gamma: sp.Expr) -> sp.Expr:
    if sigma.is_negative or gamma.is_negative or sigma == gamma == 0:
        raise LsqError("The widths of voigt cannot be negative, and only one can be zero: voigt(x, 1, 0.5).")
    return voigt(x, sigma, gamma)


SPECIAL_FUNCTIONS: dict[str, Callable[..., sp.Expr]] = {
    "erf": sp.erf,
    "erfc": erfc,
    "besselj": _besselj,
    "voigt": _voigt,
}
SPECIAL_KINDS: dict[str, type[sp.Function]] = {"erf": sp.erf, "erfc": erfc, "besselj": besselj, "voigt": voigt}
# With SymPy's own, which a user's expression or an integral may hold.
SPECIAL_NODES = (sp.erf, sp.erfc, sp.besselj, voigt)


def with_own_special(expression: sp.Expr) -> sp.Expr:
    """A SymPy expression, with each special function as the model's text would have given it."""
    return expression.replace(
        lambda node: isinstance(node, SPECIAL_NODES), lambda call: SPECIAL_FUNCTIONS[type(call).__name__](*call.args)
    )


def special_name(node: sp.Basic) -> str | None:
    """The special function that this node calls, or is a derivative of."""
    if isinstance(node, _Profile):
        return "voigt"
    return type(node).__name__ if isinstance(node, SPECIAL_NODES) else None


def special_names(*expressions: sp.Basic) -> list[str]:
    """The special functions that must be computed. A call on plain numbers is itself a number."""
    calls = sp.Tuple(*expressions).atoms(sp.Function)
    return sorted({name for call in calls if (name := special_name(call)) and not call.is_number})
