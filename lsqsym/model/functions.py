"""The functions and families that a model may call, and guarded SymPy arithmetic."""

from collections.abc import Callable
from itertools import combinations_with_replacement
from math import comb

import sympy as sp
from sympy.codegen.cfunctions import log2, log10

from lsqsym.errors import LsqError
from lsqsym.model import limits
from lsqsym.model.markers import BSpline, Level, spline
from lsqsym.model.special import SPECIAL_FUNCTIONS, SPECIAL_NODES

_LARGEST_ROOT = 100
# Past this degree, powers cancel away most of a double, so orthogonal polynomials are written as cos(k*acos(x)).
_HIGHEST_IN_POWERS = 20


def checked(value: sp.Expr, highest: int = limits.EXPONENT) -> sp.Expr:
    """Refuse what is undefined or past the limits, before SymPy builds anything on top of it."""
    for factor in sp.Mul.make_args(value):
        if factor.is_Rational and max(abs(factor.p), factor.q).bit_length() > limits.NUMBER_BITS:
            raise LsqError("This number has too many digits.")
        if factor.is_Pow:
            _check_exponent(factor.exp, highest)
        for branch, _ in factor.args if factor.is_Piecewise else ():  # SymPy takes a power into each branch.
            checked(branch, highest)
        if factor.is_number:
            size = factor if factor.is_Rational else factor.evalf()
            if not (size.is_Number and size.is_finite):
                raise LsqError("This is not a real, finite number.")
            if size and not 1e-308 < abs(float(size)) < 1.7e308:
                raise LsqError("This number is outside the range of floating point, 1e-308 to 1e308.")
    return value


def _check_exponent(exponent: sp.Expr, highest: int = limits.EXPONENT) -> None:
    if exponent.is_number and abs(exponent) > highest:
        raise LsqError(f"A numeric exponent can be at most {highest}.")


def power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    _check_exponent(exponent)
    if base == sp.E:
        return checked(_exp(exponent))
    number, rest = base.as_coeff_Mul()
    if base == 0 and not exponent.is_number:
        raise LsqError("Zero to a varying power is not a usable term.")
    if exponent.is_Rational and exponent.q > _LARGEST_ROOT and abs(number) not in (0, 1):
        # SymPy would take the root exactly, which for 12^0.123456789 never ends.
        rounded = checked(abs(number).evalf(20) ** exponent)
        return checked(sp.Rational(str(rounded)) * (sp.sign(number) * rest) ** exponent)
    return checked(base**exponent)


def _exp(argument: sp.Expr) -> sp.Expr:
    """SymPy turns exp(c*log(u)) into u^c, so those parts go through the limits on powers."""
    powers, others = [], []
    for part in sp.Add.make_args(argument):
        number, rest = part.as_coeff_Mul()
        if isinstance(rest, sp.log):
            powers.append(power(rest.args[0], number))
        else:
            others.append(part)
    return sp.Mul(*powers) * sp.exp(sp.Add(*others))


def _as_written(function: type[sp.Function]) -> Callable[..., sp.Expr]:
    """SymPy's simplification of these is slow, and assumes complex arguments."""
    return lambda *arguments: function(*arguments, evaluate=all(each.is_number for each in arguments))


def _count(value: sp.Expr, lowest: int) -> int:
    if not (value.is_Integer and lowest <= value <= limits.EXPONENT):
        raise LsqError(f"A family's last argument is a whole number from {lowest} to {limits.EXPONENT}.")
    return int(value)


def _poly(*arguments: sp.Expr) -> list[sp.Expr]:
    variables, degree = arguments[:-1], _count(arguments[-1], 0)
    if comb(len(variables) + degree, degree) > limits.COEFFICIENTS:
        raise LsqError(f"A model can have at most {limits.COEFFICIENTS} coefficients.")
    return [sp.Mul(*each) for total in range(degree + 1) for each in combinations_with_replacement(variables, total)]


def _harmonics(angle: sp.Expr, count: sp.Expr) -> list[sp.Expr]:
    return [wave(k * angle) for k in range(1, _count(count, 1) + 1) for wave in (sp.sin, sp.cos)]


def _chebyshev(argument: sp.Expr, degree: sp.Expr) -> list[sp.Expr]:
    orders = range(_count(degree, 0) + 1)
    if degree <= _HIGHEST_IN_POWERS:
        return [_in_powers(sp.chebyshevt_poly(k, polys=True), argument) for k in orders]
    size = sp.Abs(argument, evaluate=False)
    return [sp.S.One, argument] + [
        sp.Piecewise(
            (sp.cos(k * sp.acos(argument)), size <= 1),
            ((argument / size) ** (k % 2) * sp.cosh(k * sp.acosh(size)), True),
        )
        for k in orders[2:]
    ]


def _legendre(argument: sp.Expr, degree: sp.Expr) -> list[sp.Expr]:
    orders = range(_count(degree, 0) + 1)
    if degree <= _HIGHEST_IN_POWERS:
        return [_in_powers(sp.legendre_poly(k, polys=True), argument) for k in orders]
    waves = _chebyshev(argument, degree)
    return [
        sp.Add(*(comb(2 * j, j) * comb(2 * (k - j), k - j) * waves[abs(k - 2 * j)] / 4**k for j in range(k + 1)))
        for k in orders
    ]


def _in_powers(polynomial: sp.Poly, argument: sp.Expr) -> sp.Expr:
    return sp.Add(*(number * argument**k for (k,), number in polynomial.terms()))


TRIGONOMETRIC = ("sin", "cos", "tan", "sinh", "cosh", "tanh")

FUNCTIONS: dict[str, Callable[..., sp.Expr]] = {
    **{name: getattr(sp, name) for name in TRIGONOMETRIC},
    **{prefix + name: getattr(sp, "a" + name) for name in TRIGONOMETRIC for prefix in ("a", "arc")},
    "atan2": sp.atan2,  # For derived quantities. It is not among the NODES of a model.
    "exp": _exp,
    "log": sp.log,
    "ln": sp.log,
    "log10": log10,
    "log2": log2,
    "sqrt": sp.sqrt,
    **SPECIAL_FUNCTIONS,
    "abs": _as_written(sp.Abs),
    "min": _as_written(sp.Min),
    "max": _as_written(sp.Max),
    "level_of": Level,  # What c[g] is written out with.
    "spline": spline,
    "step": lambda argument: sp.Heaviside(argument, 1),
    "where": lambda condition, then, otherwise: sp.Piecewise((then, condition), (otherwise, True)),
}
FAMILIES: dict[str, Callable[..., list[sp.Expr]]] = {
    "poly": _poly,
    "harmonics": _harmonics,
    "chebyshev": _chebyshev,
    "legendre": _legendre,
}

# The fewest and most arguments, and an example, for each call that does not take exactly one.
SIGNATURES = {
    "atan2": (2, 2, "atan2(c, b)"),
    "besselj": (2, 2, "besselj(0, x)"),
    "voigt": (3, 3, "voigt(x, sigma, gamma)"),
    "min": (2, 20, "min(x, 1)"),
    "max": (2, 20, "max(x, 0)"),
    "where": (3, 3, "where(x > 0, x, 0)"),
    "level_of": (1, 1, "c[g]"),
    "spline": (2, limits.COEFFICIENTS, "spline(x, 10), or spline(x, [0, 2, 5, 10])"),
    "poly": (2, limits.COEFFICIENTS, "poly(x, 3)"),
    "harmonics": (2, 2, "harmonics(2*pi*t, 2)"),
    "chebyshev": (2, 2, "chebyshev(x, 4)"),
    "legendre": (2, 2, "legendre(x, 4)"),
}

# Every kind of node that a model's expressions hold. SymPy itself writes tan(x + pi/2) with cot.
NODES = (
    *(sp.Symbol, sp.Rational, type(sp.pi), type(sp.E), sp.Add, sp.Mul, sp.Pow),
    *(getattr(sp, prefix + name) for name in TRIGONOMETRIC for prefix in ("", "a")),
    *(sp.cot, sp.exp, sp.log, log10, log2, sp.Abs, sp.Min, sp.Max, sp.Heaviside, sp.Piecewise, Level, BSpline),
    *SPECIAL_NODES,
    *(sp.Tuple, sp.Rel, sp.And, sp.Or, type(sp.true)),
)
