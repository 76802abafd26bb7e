"""An integral to 40 digits. The interval may be infinite, and the integrand may be infinite at an end or a corner."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import mpmath
import numpy as np
import sympy as sp

from lsqsym.algebra.evaluate import Array, numeric
from lsqsym.algebra.slopes import switches
from lsqsym.errors import LsqError
from lsqsym.model import to_text

DIGITS = 40
_PIECES = 8
_SAMPLES = 1000
_DOUBLINGS = 8  # An infinite interval is sampled as far as 2⁸, where a classical weight has long vanished.
_SETTLED = 1e-8  # Of the integrand's size: the most error that is accepted.
_LARGEST = 1e6  # Of that size. An integrand or an integral that is larger has met a pole.
_SPECK = 1e-30
_CROWDING = 12  # Beside a pole, the distance is this power of the variable of integration.


class Interval(NamedTuple):
    variable: sp.Symbol
    low: sp.Expr
    high: sp.Expr

    @property
    def is_finite(self) -> bool:
        return bool(self.low.is_finite and self.high.is_finite)

    @property
    def marks(self) -> list[sp.Expr]:
        """Finite points that cut it into pieces. Towards an infinite end, each piece is twice as long as the last."""
        _, low, high = self
        if self.is_finite:
            return [low + (high - low) * k / _PIECES for k in range(_PIECES + 1)]
        start = low if low.is_finite else high if high.is_finite else sp.S.Zero
        before, after = ([] if end.is_finite else [2**k for k in range(_DOUBLINGS + 1)] for end in (low, high))
        return [*(start - each for each in reversed(before)), start, *(start + each for each in after)]

    @property
    def samples(self) -> Array:
        """Inside it, and a little off the round numbers at which a function such as sin(x)/x has no value."""
        marks = np.array(self.marks, float)
        places = np.linspace(0, len(marks) - 1, _SAMPLES)[1:-1] + 1e-6
        return np.asarray(np.interp(places, range(len(marks)), marks))


class Quadrature:
    def __init__(self, integrand: sp.Expr, interval: Interval) -> None:
        self._integrand = integrand
        self._interval = interval

    @cached_property
    def size(self) -> float:
        """Roughly, the integral of the absolute value."""
        samples = self._interval.samples
        heights = numeric(sp.powsimp(self._integrand), [self._interval.variable])(samples)
        if not np.isfinite(heights).all():
            raise LsqError(f"{to_text(self._integrand)} is not a real, finite number all over the interval.")
        return float(np.sum(np.abs(heights) * np.gradient(samples)))

    @cached_property
    def _function(self) -> Callable[[Any], Any]:
        real = sp.Dummy()
        return sp.lambdify(real, self._integrand.xreplace({self._interval.variable: real}).rewrite(sp.log), "mpmath")  # type: ignore[no-any-return]

    def value(self) -> sp.Float:
        size = self.size
        with mpmath.workdps(DIGITS):
            try:
                value, error = map(mpmath.fsum, zip(*self._parts(), strict=True))
            except ZeroDivisionError:
                value = error = mpmath.inf
            if not (mpmath.isfinite(value) and error <= _SETTLED * size and abs(value) <= _LARGEST * size):
                raise LsqError(
                    f"The integral of {to_text(self._integrand)} does not settle on this interval. It may be infinite."
                )
            return sp.Float(value.real if abs(value) > _SPECK * size else 0, DIGITS)

    def _parts(self) -> Iterator[tuple[Any, Any]]:
        """Each piece's integral, and its error."""
        marks = sorted({*self._interval.marks, *self._corners()}, key=float)
        poles = {mark for mark in marks if self._is_pole(mark)}
        for start, end in pairwise(marks):
            if start in poles or end in poles:
                middle = (start + end) / 2
                yield self._from_pole(start, middle) if start in poles else self._plain(start, middle)
                yield self._from_pole(end, middle) if end in poles else self._plain(middle, end)
            else:
                yield self._plain(start, end)
        if not self._interval.low.is_finite:
            yield self._tail(marks[0], -1)
        if not self._interval.high.is_finite:
            yield self._tail(marks[-1], 1)

    def _corners(self) -> list[sp.Expr]:
        x, low, high = self._interval
        gaps = [sp.Poly(gap.evalf(DIGITS), x) for _, gap in switches(self._integrand) if gap.is_polynomial(x)]
        roots = (root for gap in gaps for root in gap.nroots(DIGITS) if root.is_real and low < root < high)
        return [sp.Rational(str(root)) for root in roots]

    def _is_pole(self, mark: sp.Expr) -> bool:
        try:
            return not abs(self._function(_number(mark))) <= _LARGEST * self.size
        except ZeroDivisionError:
            return True

    def _plain(self, start: sp.Expr, end: sp.Expr) -> tuple[Any, Any]:
        return mpmath.quad(self._function, [_number(start), _number(end)], error=True)  # type: ignore[no-any-return]

    def _from_pole(self, pole: sp.Expr, end: sp.Expr) -> tuple[Any, Any]:
        """The points crowd towards the pole, and each is taken to as many digits as keep it apart from there."""
        length = _number(end - pole)
        nearest = mpmath.eps**_CROWDING
        with mpmath.workdps(DIGITS * (_CROWDING + 3)):
            origin = _number(pole)

        def times_distance(share: Any) -> Any:
            with mpmath.extraprec(max(0, -mpmath.mag(share))):
                return abs(length) * share * self._function(origin + length * share)

        def crowded(u: Any) -> Any:
            return _CROWDING * times_distance(u**_CROWDING) / u if u > mpmath.eps else 0

        value, error = mpmath.quad(crowded, [0, 1], error=True)
        # What lies nearer still is about this much, and it does not vanish unless the integral is finite.
        return value, error + abs(times_distance(nearest)) * _LARGEST

    def _tail(self, start: sp.Expr, direction: int) -> tuple[Any, Any]:
        """Beyond the last mark."""
        origin = _number(start)
        if abs(self._function(origin)) < mpmath.eps * self.size:
            return 0, 0
        far = 1 / mpmath.eps
        value, error = mpmath.quad(lambda t: self._function(origin + direction * t), [0, mpmath.inf], error=True)
        return value, error + abs(far * self._function(direction * far))


def _number(exact: sp.Expr) -> Any:
    """To the working precision."""
    return mpmath.mpf(exact.evalf(mpmath.mp.dps))
