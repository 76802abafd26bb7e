"""What a user can say about data, where the data cannot say it."""

import codecs
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from numbers import Integral
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from lsqsym.errors import LsqError
from lsqsym.tables.dates import read_origin
from lsqsym.tables.time_axis import unit_named

Lines = str | int | Sequence[str | int] | None
GRID_OPTIONS = ("columns", "header_line", "skip", "keep")
_WORDS = {"point": ".", "dot": ".", "comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}


class Selection(Protocol):
    """Picks rows by some columns of numbers or dates, and by some of text."""

    @property
    def numbers(self) -> list[str]: ...

    @property
    def texts(self) -> list[str]: ...

    def holds(self, numbers: Mapping[str, Any], texts: Mapping[str, Any]) -> Any: ...


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the command's option of the same name: `date_order` is `--date-order`."""

    sheet: str | int | None = None
    columns: str | Sequence[str] | None = None
    missing: str | float | Sequence[str | float] | None = ()
    decimal: str | None = None
    date_order: str | None = None
    time_unit: str | None = None
    time_origin: str | date | np.datetime64 | None = None
    separator: str | None = None
    header_line: int | None = None
    encoding: str | None = None
    skip: Lines = None
    keep: Lines = None
    clock: str | None = None
    sought: tuple[str, ...] = ()  # No option, but the names by which the model finds the header.
    selection: Selection | None = None  # What --where has become.
    new_points: bool = False  # No option. Each row then needs an answer, so none is skipped as a summary or as units.

    def __post_init__(self) -> None:
        for option in ("decimal", "separator"):
            given = getattr(self, option)
            object.__setattr__(self, option, _WORDS.get(given, given))
        if str(self.header_line).isdecimal():  # A mend gives it as text.
            object.__setattr__(self, "header_line", int(str(self.header_line)))
        if self.decimal not in (None, ".", ","):
            raise LsqError(f"--decimal is point or comma, not {self.decimal!r}.")
        if self.separator is not None and (len(str(self.separator).encode()) != 1 or self.separator in '"\r\n'):
            raise LsqError(f"--separator is one character, tab or space, not {self.separator!r}.")
        if self.date_order not in (None, "dmy", "mdy", "ymd", "none"):
            raise LsqError(f"--date-order is dmy, mdy, ymd or none, not {self.date_order!r}.")
        if self.header_line is not None and not (isinstance(self.header_line, Integral) and self.header_line >= 1):
            raise LsqError("--header-line counts from 1.")
        if self.clock not in (None, "elapsed", "daily"):
            raise LsqError(f"--clock is elapsed or daily, not {self.clock!r}.")
        _ranges(self.skip)
        _ranges(self.keep)
        unit_named(self.time_unit)
        read_origin(self.time_origin, self.order)
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise LsqError(f"--encoding {self.encoding} is unknown. Try utf-8, cp1252 or shift_jis.") from None

    def given(self, *options: str) -> list[str]:
        """Those of these options that were given, as the command spells them."""
        return [f"--{name.replace('_', '-')}" for name in options if getattr(self, name) is not None]

    @property
    def order(self) -> str | None:
        """Of day, month and year. `--date-order none` gives none, and says that 20240304 is a number."""
        return None if self.date_order == "none" else self.date_order

    @cached_property
    def _skipped(self) -> list[range]:
        return _ranges(self.skip)

    @cached_property
    def _kept(self) -> list[range]:
        return _ranges(self.keep)

    def skips(self, line: int) -> bool:
        return any(line in lines for lines in self._skipped)

    def skipped_among(self, lines: range) -> NDArray[np.bool_]:
        skipped = np.zeros(len(lines), bool)
        for each in self._skipped:
            skipped[max(each.start - lines.start, 0) : max(each.stop - lines.start, 0)] = True
        return skipped

    def keeps(self, line: int) -> bool:
        return any(line in lines for lines in self._kept)

    def names_lines(self, first: int, last: Callable[[], int]) -> bool:
        return any(first < lines.stop and lines.start <= last() for lines in (*self._skipped, *self._kept))

    @property
    def column_names(self) -> list[str]:
        return _texts(self.columns.split(",") if isinstance(self.columns, str) else self.columns)

    @property
    def markers(self) -> list[str]:
        return _texts(self.missing)


def _texts(given: object) -> list[str]:
    """From one value or several."""
    if given is None:
        return []
    several = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return [str(each).strip() for each in several]


def _ranges(given: Lines) -> list[range]:
    ranges = []
    for part in (part for text in _texts(given) for part in text.split(",")):
        found = re.fullmatch(r"\s*(\d+)(?:(-)(\d*))?\s*", part)
        if not found or (found[3] and int(found[3]) < int(found[1])):
            raise LsqError(f"--skip and --keep take lines, such as 8, 8-12 or 8- for all from there on, not {given!r}.")
        first, dash, last = found.groups()
        ranges.append(range(int(first), 1 + int(last or (2**62 if dash else first))))
    return ranges
