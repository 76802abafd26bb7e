"""Dates and durations as people write them."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from itertools import groupby, islice, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lsqsym.errors import LsqError
from lsqsym.tables.faults import DataError, Mend

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH_NUMBERS = {name[:length]: number for number, name in enumerate(_MONTHS, 1) for length in (3, 4, 9)}
_CLOCK = r"(?P<hour>\d{1,6}):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d{1,9}))?)?"
_PART = r"(\d{1,4}|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s)?{_PART}([-/\s]|\.\s?){_PART}(?:(\2|,?\s){_PART})?"
    rf"(?:(?:T|,?\s+){_CLOCK}\s?(?P<half>[ap]m)?\s?(?P<utc>Z|UTC|GMT)?(?P<offset>[-+]\d\d(?::?\d\d)?)?)?",
    re.IGNORECASE,
)
_DURATION = re.compile(rf"{_CLOCK}\s?(?P<half>[ap]m)?", re.IGNORECASE)
_DAYS_COMPARED = 1000  # Enough to show how a column moves from row to row.
_MUCH_FURTHER = 2  # The first of each month moves about as far in either order, and is read day first.


def _match_date(text: str) -> re.Match[str] | None:
    found = _DATE.fullmatch(text)
    if found is None:
        return None
    first, gap, second, _, third = found.groups()[:5]
    if not (first + second).isdigit():
        return found if third or 4 in (len(first), len(second)) else None
    if third:
        return found if not gap.isspace() and gap == found[4] and len(second) < 3 else None
    return found if gap in "-/" and sorted((len(first), len(second))) == [2, 4] else None


def looks_like_time(text: str) -> bool:
    return bool(_match_date(text) or _DURATION.fullmatch(text))


def _readings(found: re.Match[str]) -> dict[str, date]:
    """The day that each order of day, month and year would make of a date. Impossible ones are left out."""
    parts = [part.lower() for part in found.group(1, 3, 5) if part]
    if len(parts) == 2:
        parts = [*sorted(parts, key=lambda part: not (part.isdigit() and len(part) == 4)), "1"]
    year_first = parts[0].isdigit() and len(parts[0]) == 4
    readings = {}
    for order in ["ymd"] if year_first else ["dmy", "mdy", "ymd"]:
        year, month, day = (parts[order.index(letter)] for letter in "ymd")
        if year.isdigit() and day.isdigit() and len(year) in (2, 4):
            century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000
            try:
                readings[order] = date(century + int(year), _MONTH_NUMBERS.get(month) or int(month), int(day))
            except ValueError:
                continue
    return readings


def possible_orders(text: str) -> set[str]:
    """The orders that fit a date whose year is not plain to see. Empty for any other text."""
    found = _match_date(text)
    return set(_readings(found)) if found and (_needs_order(found) or _day_may_be_year(found)) else set()


def _day_may_be_year(found: re.Match[str]) -> bool:
    """As in 23-Jun-03."""
    return found[3].isalpha() and len(found[1]) == 2 == len(found[5] or "")


def are_day_first(texts: Iterable[str]) -> bool:
    """Dates such as 23-Jun-03 are, as a spreadsheet writes them, unless that sets them much further apart."""
    matches = (found for found in map(_match_date, texts) if found and _day_may_be_year(found))
    days = (next(same) for _, same in groupby(matches, lambda found: found.group(1, 3, 5)))
    readings = [each for each in map(_readings, islice(days, _DAYS_COMPARED)) if each.keys() == {"dmy", "ymd"}]

    def distance(order: str) -> int:
        return sum(abs(after[order] - before[order]).days for before, after in pairwise(readings))

    return bool(readings) and distance("dmy") <= _MUCH_FURTHER * distance("ymd")


def _needs_order(found: re.Match[str]) -> bool:
    return bool(found[5]) and len(found[1]) < 3 and found[3].isdigit()


def bulk_format(text: str, order: str | None) -> tuple[str, str]:
    """A Polars format for dates in figures that are spelt like this one, and a pattern that each must match."""
    found = _match_date(text)
    if found is None or order is None:
        raise ValueError(text)
    gap = found[2]
    layout = gap.join({"y": "%Y", "m": "%m", "d": "%d"}[letter] for letter in order)
    pattern = f"[{gap}]".join(r"\d{4}" if letter == "y" else r"\d\d?" for letter in order)
    for present, more_layout, more_pattern in [
        (found["hour"], "T%H:%M" if "T" in text else " %H:%M", r"[T ]\d\d?:\d\d"),
        (found["second"], ":%S%.f", r":[0-5]\d(\.\d{1,6})?"),
        (found["half"], " %p", " [AP]M"),
        (found["utc"] or found["offset"], "%#z", r"(Z|[-+]\d\d:?\d\d)"),
    ]:
        if present:
            layout, pattern = layout + more_layout, pattern + more_pattern
    return layout.replace("%H", "%I") if found["half"] else layout, f"^{pattern}$"


def _clock(found: re.Match[str]) -> np.timedelta64:
    hour = int(found["hour"] or 0)
    if half := found.groupdict().get("half"):
        hour = hour % 12 + 12 * (half.lower() == "pm")
    seconds = hour * 3600 + int(found["minute"] or 0) * 60 + int(found["second"] or 0)
    digits = (found["fraction"] or "").rstrip("0")
    if len(digits) > 6:
        return np.timedelta64(seconds * 10**9 + int(digits.ljust(9, "0")), "ns")
    return np.timedelta64(seconds * 10**6 + int(digits.ljust(6, "0")), "us")


def read_time(cell: object, order: str | None, origin: object = None) -> tuple[Any, bool]:
    """A cell as a datetime64 in UTC or a timedelta64, and whether it named a zone.

    A DataError, with no place yet, is a doubt about the whole column. Any other ValueError is about this cell.
    """
    if isinstance(cell, str):
        return _read_text(cell, order, origin)
    zoned = isinstance(cell, datetime) and cell.utcoffset() is not None
    if hasattr(cell, "to_numpy"):  # A pandas scalar, which may hold nanoseconds.
        return cell.to_numpy(), zoned
    if isinstance(cell, datetime) and zoned:
        cell = cell.astimezone(UTC).replace(tzinfo=None)
    if isinstance(cell, time):
        cell = datetime.combine(date.min, cell, None) - datetime.min
    if isinstance(cell, date | timedelta):
        return np.datetime64(cell, "us") if isinstance(cell, date) else np.timedelta64(cell, "us"), zoned
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return cell, False
    raise ValueError("is not a date, as others in its column are.")


def _read_text(text: str, order: str | None, origin: object) -> tuple[Any, bool]:
    if duration := _DURATION.fullmatch(text):
        if not (duration["second"] or duration["half"]):
            raise DataError("could be hours and minutes, or minutes and seconds. Write it as h:mm:ss.")
        return _clock(duration), False
    found = _match_date(text)
    if found is None:
        raise ValueError("is not a date such as 2024-03-04.")
    if int(found["hour"] or 0) > 24:
        raise ValueError("is not a real date.")
    day = _day(found, order)
    if 2040 <= day.year <= 2068 and str(day.year) not in found.group(1, 3, 5):
        day = _in_century_of(read_origin(origin, order), day)
    moment = np.datetime64(day, "us") + _clock(found)
    if offset := found["offset"]:
        minutes = int(offset[1:3]) * 60 + int(offset[3:].lstrip(":") or 0)
        moment -= np.timedelta64(minutes if offset[0] == "+" else -minutes, "m")
    return moment, bool(offset or found["utc"])


def _day(found: re.Match[str], order: str | None) -> date:
    readings = _readings(found)
    if not readings:
        raise ValueError("is not a real date.")
    if _day_may_be_year(found):
        order = "dmy" if order == "mdy" else order  # The month's place is plain.
    elif not _needs_order(found):
        order = "dmy" if found[3].isalpha() and "dmy" in readings else None
    if order and order not in readings:
        raise ValueError(f"is not a date in the order {order}.")
    if order:
        return readings[order]
    if len({*readings.values()}) > 1:
        mends = [Mend({"date_order": name}, f"for {day}") for name, day in readings.items()]
        raise DataError("is ambiguous.", mends=mends)
    return next(iter(readings.values()))


def _in_century_of(origin: np.datetime64 | None, day: date) -> date:
    """The day, or the same a century before, whichever is nearer to the origin."""
    if origin is None:
        mends = [Mend({"time_origin": f"{year}-01-01"}, f"for {year}") for year in (day.year - 100, day.year)]
        raise DataError("has a year of two digits, and the century is unknown. Write four digits.", mends=mends)
    return day.replace(day.year - 100) if origin < np.datetime64(str(day.year - 50)) else day


def compact_dates(numbers: NDArray[np.float64], order: str) -> NDArray[Any] | None:
    """Numbers such as 20240304 as dates, if each one is. With the year first, so are 202403 and 202403041530."""
    absent = np.isnan(numbers)
    sample = abs(float(numbers[absent.argmin()])) if len(numbers) else 0
    if not 1e5 < sample < 1e14 or sample % 1:
        return None
    # Padded to yyyymmddhhmmss.
    digits = len(str(int(sample))) if order == "ymd" else 8
    padded = np.where(absent, sample, numbers).clip(0, 1e14) * 10.0 ** (14 - digits) + (digits == 6) * 1e6
    (rest, clock), first = np.divmod(padded.clip(0, 1e14), 1e6), 10**4 if order == "ymd" else 10**6
    parts = dict(zip(order, (rest // first, rest % first // (first // 100), rest % (first // 100)), strict=True))
    months = (12 * (parts["y"] - 1970) + parts["m"] - 1).astype(int).astype("M8[M]")
    days = months + (parts["d"] - 1).astype(int).astype("m8[D]")
    real = (days.astype("M8[M]") == months) & (abs(parts["m"] - 6.5) < 6) & (abs(parts["y"] - 1900) <= 300)
    if digits > 8:
        hour, minute, second = clock // 1e4, clock // 100 % 100, clock % 100
        real &= (hour <= 24) & (minute < 60) & (second < 60)
        days = days + (3600 * hour + 60 * minute + second).astype(int).astype("m8[s]")
    valid = digits % 2 == 0 and (real & (numbers % 1 == 0) | absent).all()
    return np.where(absent, np.datetime64("NaT"), days) if valid else None


def read_origin(given: object, order: str | None) -> np.datetime64 | None:
    if given is None:
        return None
    if order is None and isinstance(given, str) and are_day_first([given]):
        order = "dmy"
    try:
        origin, _ = read_time(given, order)
    except DataError as doubt:
        error = DataError(f"The origin of time, {given}, {doubt.cause}", mends=doubt.mends)
        raise error.without("time_origin") from None
    except ValueError:
        origin = None
    if not isinstance(origin, np.datetime64) or np.isnat(origin):
        raise LsqError(f"--time-origin is a date such as 2024-03-04, not {given!r}.")
    return origin
