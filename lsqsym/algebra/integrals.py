"""Integrals over an interval: in symbols where SymPy is quick about it, and otherwise to 40 digits."""

import re
import sys
import time
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

import numpy as np
import sympy as sp

from lsqsym.algebra.by_parts import by_parts
from lsqsym.algebra.euler import euler_integral
from lsqsym.algebra.evaluate import numeric
from lsqsym.algebra.quadrature import DIGITS, Interval, Quadrature
from lsqsym.errors import LsqError
from lsqsym.model import parse_formula, to_text
from lsqsym.model.declarations import name_as_written
from lsqsym.model.functions import NODES

__all__ = ["Integrals", "Interval", "parse_interval"]

_SECONDS = 4
_ROUNDING = 1e-12
_PRINTED = (*NODES, sp.erf, sp.erfi, sp.Si, sp.Ci, sp.Ei)
_INFINITY = re.compile(r"\s*([-−+]?)\s*(?:inf|infinity|oo|∞)\s*", re.IGNORECASE)


def parse_interval(text: str, constants: Mapping[str, sp.Expr]) -> Interval:
    name, _, bounds = str(text).partition("=")
    ends = [_end(each, constants) for each in bounds.split(":")] if bounds.count(":") == 1 else []
    if not (ends and all(end.is_number for end in ends) and ends[0] < ends[1]):
        raise LsqError(
            f"--over takes a variable and its interval, from low to high, as in x=0:1 or x=-pi:pi, not {text}."
        )
    return Interval(sp.Symbol(name_as_written(name)), *ends)


def _end(text: str, constants: Mapping[str, sp.Expr]) -> sp.Expr:
    if infinite := _INFINITY.fullmatch(text):
        return sp.oo if infinite[1] in ("", "+") else -sp.oo
    return parse_formula(text, constants)


class Integrals:
    """All of them share one allowance of time. Each integrand has the `weight` in it already."""

    def __init__(self, interval: Interval, weight: sp.Expr = sp.S.One) -> None:
        self.interval = interval
        self.weight = weight
        self._left = float(_SECONDS)
        self._found: dict[sp.Expr, tuple[sp.Expr | None, Fraction]] = {}
        self._require_weight()

    def _require_weight(self) -> None:
        x = self.interval.variable
        places = np.append(self.interval.samples, np.array(self.interval.marks, float))
        heights = np.broadcast_to(numeric(self.weight, [x])(places), len(places))
        inside = heights[: len(self.interval.samples)]
        subject = f"The weight {to_text(self.weight)}"
        if np.isnan(inside).any():
            raise LsqError(f"{subject} is not a real number at {x} = {places[np.isnan(inside).argmax()]:.3g}.")
        # At an end such as π, rounding alone can make a weight of zero negative.
        if (negative := np.isfinite(heights) & (heights < -_ROUNDING * np.median(np.abs(inside)))).any():
            raise LsqError(f"{subject} is negative at {x} = {places[negative.argmax()]:.3g}. It must be zero or more.")
        if not inside.any():
            raise LsqError(f"{subject} is zero all over the interval.")

    def __call__(self, integrand: sp.Expr) -> tuple[sp.Expr | None, Fraction]:
        """The exact value, if one was found, and the number."""
        if integrand not in self._found:
            exact, number = self._integral(integrand)
            is_printable = exact is not None and all(
                node.is_Atom or isinstance(node, _PRINTED) for node in sp.preorder_traversal(exact)
            )
            value = Fraction(exact) if exact is not None and exact.is_Rational else Fraction(str(number))
            self._found[integrand] = exact if is_printable else None, value
        return self._found[integrand]

    def _integral(self, integrand: sp.Expr) -> tuple[sp.Expr | None, sp.Float]:
        (x, low, high), real = self.interval, sp.Dummy(real=True)
        quadrature = Quadrature(integrand, self.interval)
        size = quadrature.size  # It refuses what is not real.
        for rule in (euler_integral, by_parts):
            if (exact := rule(integrand, x, low, high)) is not None:
                return exact, exact.evalf(DIGITS)
        number = quadrature.value()
        if self._is_hard(integrand):
            return None, number
        exact = self.in_time(lambda: sp.expand(sp.integrate(integrand.xreplace({x: real}), (real, low, high))))
        value = exact.evalf(DIGITS) if exact is not None and not exact.has(sp.Integral) else sp.nan
        # The quadrature is the check on SymPy, and is the less exact of the two at a corner.
        if not (value.is_Float or value == 0) or abs(value - number) > 1e-6 * abs(number) + 1e-12 * size:
            return None, number
        return exact, value

    def _is_hard(self, integrand: sp.Expr) -> bool:
        """SymPy takes seconds, and seldom finds a formula, with a root in the weight, a call of a call, or no end."""
        has_root = any(not power.exp.is_Integer for power in self.weight.atoms(sp.Pow))
        calls = (call for call in integrand.atoms(sp.Function) if not isinstance(call, sp.Abs | sp.Piecewise))
        is_nested = any(inner.free_symbols for call in calls for inner in sp.Tuple(*call.args).atoms(sp.Function))
        return has_root or is_nested or not self.interval.is_finite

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
