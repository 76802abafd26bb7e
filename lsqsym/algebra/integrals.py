"""Integrals over an interval: in symbols where SymPy is quick about it, and otherwise to 40 digits."""

import sys
import time
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

import mpmath
import numpy as np
import sympy as sp

from lsqsym.algebra.evaluate import numeric
from lsqsym.algebra.slopes import switches
from lsqsym.errors import LsqError
from lsqsym.model import parse_formula, to_text
from lsqsym.model.declarations import name_as_written
from lsqsym.model.functions import NODES

_SECONDS, _DIGITS = 4, 40
_PRINTED = (*NODES, sp.erf, sp.erfi, sp.Si, sp.Ci, sp.Ei)


class Interval(NamedTuple):
    variable: sp.Symbol
    low: sp.Expr
    high: sp.Expr


def parse_interval(text: str) -> Interval:
    name, _, bounds = str(text).partition("=")
    ends = [*map(parse_formula, bounds.split(":"))] if bounds.count(":") == 1 else []
    if not (ends and all(end.is_number for end in ends) and ends[0] < ends[1]):
        raise LsqError(
            f"--over takes a variable and its interval, from low to high, as in x=0:1 or x=-pi:pi, not {text}."
        )
    return Interval(sp.Symbol(name_as_written(name)), *ends)


class Integrals:
    """All of them share one allowance of time."""

    def __init__(self, interval: Interval) -> None:
        self.interval, self._left = interval, float(_SECONDS)
        self._found: dict[sp.Expr, tuple[sp.Expr | None, Fraction]] = {}

    def __call__(self, integrand: sp.Expr) -> tuple[sp.Expr | None, Fraction]:
        """The exact value, if one was found, and the number."""
        if integrand not in self._found:
            self._found[integrand] = self._integral(integrand)
        return self._found[integrand]

    def _integral(self, integrand: sp.Expr) -> tuple[sp.Expr | None, Fraction]:
        (x, low, high), real = self.interval, sp.Dummy(real=True)
        number = self._quadrature(integrand)
        exact = self.in_time(lambda: sp.expand(sp.integrate(integrand.xreplace({x: real}), (real, low, high))))
        value = exact.evalf(_DIGITS) if exact is not None and not exact.has(sp.Integral) else sp.nan
        # The quadrature is the check on SymPy, and is the less exact of the two at a corner.
        tolerance = 1e-6 * abs(number) + 1e-12 * self._size(integrand)
        if not (value.is_Float or value == 0) or abs(value - number) > tolerance:
            return None, Fraction(str(number))
        printable = all(node.is_Atom or isinstance(node, _PRINTED) for node in sp.preorder_traversal(exact))
        return exact if printable else None, Fraction(exact) if exact.is_Rational else Fraction(str(value))

    def _size(self, integrand: sp.Expr) -> float:
        x, low, high = self.interval
        heights = numeric(integrand, [x])(np.linspace(float(low), float(high), 1000)[1:-1] + 1e-7 * float(high - low))
        if not np.isfinite(heights).all():
            raise LsqError(f"{to_text(integrand)} is not a real, finite number all over the interval.")
        return float(np.abs(heights).mean() * (high - low))

    def _quadrature(self, integrand: sp.Expr) -> sp.Float:
        (x, low, high), size = self.interval, self._size(integrand)
        corners = [
            root
            for _, gap in switches(integrand)
            if gap.is_polynomial(x)
            for root in sp.Poly(gap.evalf(_DIGITS), x).nroots(_DIGITS)
            if root.is_real and low < root < high
        ]
        with mpmath.workdps(_DIGITS):
            points = sorted({*mpmath.linspace(low.evalf(_DIGITS), high.evalf(_DIGITS), 9), *map(mpmath.mpf, corners)})
            real = sp.Dummy()
            function = sp.lambdify(real, integrand.xreplace({x: real}).rewrite(sp.log), "mpmath")
            try:
                value, error = mpmath.quad(function, points, error=True)
            except ZeroDivisionError:
                value = error = mpmath.inf
            if not (mpmath.isfinite(value) and error <= 1e-8 * size and abs(value) < 1e6 * size + 1e-300):
                raise LsqError(
                    f"The integral of {to_text(integrand)} does not settle on this interval. It may be infinite."
                )
            return sp.Float(value.real if abs(value) > 1e-30 * size else 0, _DIGITS)

    def in_time(self, work: Callable[[], Any]) -> Any:
        """None once the allowance is used up. A trace function, unlike a signal, works in any thread and system."""
        deadline, before = time.perf_counter() + self._left, sys.gettrace()

        def watch(*_: Any) -> None:
            if time.perf_counter() > deadline:
                raise _LateError

        try:
            sys.settrace(watch)
            return work()
        except (_LateError, NotImplementedError, ValueError, TypeError):
            return None
        finally:
            sys.settrace(before)
            self._left = deadline - time.perf_counter()


class _LateError(BaseException):
    """SymPy catches ordinary exceptions."""
