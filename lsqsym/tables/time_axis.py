"""Dates and durations as numbers: a count of one unit since one origin."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lsqsym.errors import LsqError

_SECOND = 10**9
_DAY = 86_400 * _SECOND
_NANOSECONDS_IN = {
    "nanosecond": 1,
    "microsecond": 10**3,
    "millisecond": 10**6,
    "second": _SECOND,
    "minute": 60 * _SECOND,
    "hour": 3600 * _SECOND,
    "day": _DAY,
    "week": 7 * _DAY,
    "month": 1461 * _DAY // 48,
    "year": 1461 * _DAY // 4,
}
_SYMBOLS = dict(zip(["ns", "us", "ms", "s", "min", "h", "d", "w", "mo", "y"], _NANOSECONDS_IN, strict=True))


def unit_named(given: str | None) -> str:
    word = (given or "day").strip().lower()
    unit = _SYMBOLS.get(word, word.removesuffix("s"))
    if unit not in _NANOSECONDS_IN:
        raise LsqError(f"--time-unit is one of {', '.join(_NANOSECONDS_IN)}, not {given!r}.")
    return unit


def _split(times: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Whole seconds and the nanoseconds left over: the same for every storage unit, and safe from overflow."""
    if np.datetime_data(times.dtype)[0] in ("Y", "M"):
        times = times.astype(f"{times.dtype.kind}8[s]")
    seconds = times.astype(f"{times.dtype.kind}8[s]")
    return seconds.astype(np.int64), (times - seconds).astype("m8[ns]").astype(np.int64)


@dataclass(frozen=True)
class TimeAxis:
    """How a column of dates became numbers. A column of durations has no origin."""

    origin: np.datetime64 | None
    unit: str = "day"

    @property
    def seconds(self) -> float:
        """In one unit."""
        return _NANOSECONDS_IN[self.unit] / _SECOND

    def describe(self) -> str:
        """Such as "days since 2024-02-27"."""
        units = {"year": "years of 365.25 days", "month": "months of 30.4375 days"}.get(self.unit, f"{self.unit}s")
        if self.origin is None:
            return units
        return f"{units} since {str(np.datetime_as_string(self.origin, unit='auto')).replace('T', ' ')}"

    def to_numbers(self, times: NDArray[Any]) -> NDArray[np.float64]:
        seconds, nanoseconds = self._elapsed(times)
        return (seconds * float(_SECOND) + nanoseconds) / float(_NANOSECONDS_IN[self.unit])

    def to_fractions(self, times: NDArray[Any]) -> list[Fraction]:
        pairs = zip(*self._elapsed(times), strict=True)
        return [Fraction(int(whole) * _SECOND + int(rest), _NANOSECONDS_IN[self.unit]) for whole, rest in pairs]

    def to_dates(self, numbers: ArrayLike) -> NDArray[Any]:
        """The datetime64 (or timedelta64) values, to the microsecond, that numbers on this axis stand for."""
        count = np.rint(np.asarray(numbers, float) * (_NANOSECONDS_IN[self.unit] / 1000))
        elapsed = np.where(np.abs(count) < 2**62, count, np.nan).astype("m8[us]")
        return elapsed if self.origin is None else np.asarray(self.origin.astype("M8[us]") + elapsed)

    def _elapsed(self, times: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        seconds, nanoseconds = _split(times)
        if self.origin is None:
            return seconds, nanoseconds
        origin_seconds, origin_nanoseconds = _split(np.array([self.origin]))
        return seconds - origin_seconds, nanoseconds - origin_nanoseconds
