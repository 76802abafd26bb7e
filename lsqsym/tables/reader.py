"""One column's cells → floats or times, with NaN or NaT for what is missing."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, time, timedelta
from fractions import Fraction
from functools import cached_property
from numbers import Rational
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lsqsym.forking import polars_works
from lsqsym.tables.cells import is_value
from lsqsym.tables.dates import are_day_first, bulk_format, compact_dates, looks_like_time, possible_orders, read_time
from lsqsym.tables.faults import DataError, Mend, Spot, library_errors, spot_of
from lsqsym.tables.fingerprints import surely_finite
from lsqsym.tables.memory import as_list, is_pandas, is_polars, plain_cells
from lsqsym.tables.numerals import MISSING, plain_number, possible_marks
from lsqsym.tables.options import ReadOptions
from lsqsym.tables.source import Place, Source

MARK_NAMES = {".": "point", ",": "comma"}
_TIME_TYPES = (date, time, timedelta, np.datetime64, np.timedelta64)
# A currency, a percentage, a unit or an accountant's brackets. A1 and 2b are more likely labels.
_DRESSED = re.compile(r"[-−+]?(\(?(?:[A-Z]{0,2}[$¢-¥₠-₿]|[A-Z]{3} )|\(|(?=.*[%‰°$¢-¥₠-₿ ]))[-−+ ]*\d[\d.,' ]*(\D{0,6})")


class UnreadCellError(DataError):
    """One cell cannot be read as a number or a time."""

    fault = ""  # The cause, less any advice on the model, which suits only a column that is one of its variables.


class _TextColumnError(DataError):
    """The whole column holds words."""


class ColumnReader:
    """Reads the blocks of one column of one source, in order, and keeps to one decimal mark and date order."""

    def __init__(self, source: Source, position: int, options: ReadOptions) -> None:
        self._source, self._position, self._options = source, position, options
        self._mark = options.decimal
        self._mark_sought = options.decimal is not None
        self._missing = MISSING | {marker.lower() for marker in options.markers}
        sentinels = (plain_number(marker, ".") or plain_number(marker, ",") for marker in options.markers)
        self._sentinels = [float(sentinel) for sentinel in sentinels if sentinel]
        self._zoned: bool | None = None
        self._is_clock, self._last_time, self._days = False, np.array(["NaT"], "m8[us]"), 0
        self._compact: bool | None = None  # Whether numbers are dates, as a date option makes 20240304.
        if options.date_order == "none" or not options.given("date_order", "time_unit", "time_origin"):
            self._compact = False
        self.kind: str | None = None
        """NumPy's letter for what the column holds, once a value has been seen: f, M or m."""

    def settled_mark(self) -> str | None:
        if self.kind in ("M", "m"):
            return None
        return self._mark or ("." if self._source.likely_mark == "." else None)

    def read(self, column: Any, place: Place) -> NDArray[Any]:
        if is_pandas(column) and column.dtype.name == "category":
            raise DataError(
                f"Column {self._name} is a category. For one coefficient for each level, write c[{self._name}]. "
                "To use its values as numbers, convert it with astype(float).",
                Spot(column=self._name),
            )
        with library_errors(f"column {self._name}", self._name):
            cells = plain_cells(column)
        values = self._read_series(cells) if is_polars(cells) and polars_works() else self._read_array(cells)
        if values is None:
            values = self._read_cells(as_list(cells), place)
        if values.dtype.kind == "f":
            if self._sentinels:
                values = np.where(np.isin(values, self._sentinels), np.nan, values)
            if not surely_finite(values) and (infinite := np.isinf(values)).any():
                value = float(values[infinite][0])
                mend = Mend({"missing": str(value)}, "to leave such rows out")
                raise self._error(place(int(infinite.argmax())), value, "is infinite or too large.", [mend])
        if self.kind != values.dtype.kind and not (absent := np.isnan(values)).all():
            if self.kind:
                raise self._stray(place(int(absent.argmin())), values[~absent][0], "is unlike the values above it.")
            self.kind = values.dtype.kind
        if values.dtype.kind == "m" and self._is_clock and self._options.clock != "daily":
            return self._past_midnight(values, place)
        if self.kind == "f" and self._compact is not False and not np.isnan(values).all():
            readings = (compact_dates(values, order) for order in (self._options.order or "ymd", "ymd"))
            dates = next((each for each in readings if each is not None), None)
            if self._compact and dates is None:
                cause = f"Column {self._name} holds dates such as 20240304, and below {place(0)} other numbers."
                raise DataError(
                    cause, spot_of(place(0), self._name), [Mend({"date_order": "none"}, "if all are numbers")]
                )
            self._compact = dates is not None
            return values if dates is None else dates
        return values

    @property
    def _name(self) -> str:
        return self._source.names[self._position]

    def _past_midnight(self, times: NDArray[Any], place: Place) -> NDArray[Any]:
        rows, day = np.flatnonzero(~np.isnat(times)), np.timedelta64(24, "h")
        known = np.concatenate([self._last_time, times[rows]])
        wraps = (np.diff(known) < -day / 2) & (known[:-1] < day)
        if wraps.any() and not self._options.clock:
            where = place(int(rows[wraps.argmax()]))
            mends = (
                Mend({"clock": "elapsed"}, "to count on into the next day"),
                Mend({"clock": "daily"}, "to keep them as times of day"),
            )
            cause = f"In {where}, the clock times of column {self._name} wrap past midnight."
            raise DataError(cause, spot_of(where, self._name), mends)
        days = self._days + np.cumsum(wraps)
        self._last_time, self._days = known[-1:], self._days + int(wraps.sum())
        times[rows] += days * day
        return times

    def fractions(self, column: Any, rows: NDArray[np.intp]) -> list[Fraction]:
        """The exact values of rows that `read` has found to be numbers."""
        cells = column.to_list() if is_polars(column) and not column.dtype.is_float() else plain_cells(column)
        cells = cells.to_list() if is_polars(cells) else cells
        return [self._fraction(cells[row]) for row in rows]

    def _fraction(self, cell: Any) -> Fraction:
        if isinstance(cell, np.bool_ | np.integer):
            return Fraction(int(cell))
        if isinstance(cell, Rational):
            return Fraction(cell)
        return Fraction(self.plain(_tidy(cell)) if isinstance(cell, str | bytes) else str(cell))

    def _read_array(self, cells: Any) -> NDArray[Any] | None:
        if not isinstance(cells, np.ndarray) or cells.dtype.kind not in "fiubMm" or cells.ndim > 1:
            return None
        values = np.ma.getdata(cells) if type(cells) is not np.ndarray else cells
        absent = getattr(cells, "mask", np.False_)
        if values.dtype.kind in "Mm":
            return np.where(absent, np.array("NaT", values.dtype), values) if absent.any() else values
        if values.dtype == np.float32:  # -9.99 in single precision is another number.
            absent = absent | np.isin(values, np.array(self._sentinels, np.float32))
        values = np.asarray(values, np.float64)
        return np.where(absent, np.nan, values) if absent.any() else values

    def _read_series(self, texts: Any) -> NDArray[Any] | None:
        """The common spellings, at Polars' speed. Anything else is left to `_read_cells`."""
        import polars as pl

        texts = texts.str.strip_chars()
        words = texts.filter(~texts.str.contains(r"\d$"))  # Numeric markers are matched later, by value.
        markers = [word for word in words.unique() if self._is_missing(word)] + self._options.markers
        texts = texts.set(texts.is_in(markers), None) if markers else texts
        first = texts.first(ignore_nulls=True) or ""
        with suppress(pl.exceptions.PolarsError, ValueError):
            if self._holds_times(first):
                self._time(first)
                layout, pattern = bulk_format(first, self._date_order if possible_orders(first) else "ymd")
                if not texts.str.contains(pattern).all():
                    return None
                return np.asarray(texts.str.to_datetime(layout, time_unit="us", cache=False).to_numpy())
            marks = [mark for mark in ".," if texts.str.contains(mark, literal=True).any()]
            if marks and marks != [self._mark_for(marks[-1])]:
                return None
            plain = texts.str.replace(",", ".", literal=True) if marks == [","] else texts
            return np.asarray(plain.cast(pl.Float64).to_numpy())
        return None

    def _read_cells(self, cells: list[Any], place: Place) -> NDArray[Any]:
        rows = [row for row, cell in enumerate(cells) if not self._is_missing(cell)]
        first = _tidy(cells[rows[0]]) if rows else None
        convert = self._time if self._holds_times(first) else self._number
        found = []
        for row in rows:
            try:
                found.append(convert(_tidy(cells[row])))
                if type(found[-1]) is not type(found[0]):
                    raise ValueError("is unlike the values above it.")
            except _TextColumnError as doubt:
                advice = f"For one coefficient for each of its levels, write c[{self._name}] in the model."
                raise self._error(place(row), _tidy(cells[row]), doubt.cause, (), advice) from None
            except DataError as doubt:
                raise self._error(place(row), _tidy(cells[row]), doubt.cause, doubt.mends) from None
            except ValueError as problem:
                raise self._stray(place(row), _tidy(cells[row]), str(problem)) from None
        present = np.array(found)
        values = np.full(len(cells), np.nan if present.dtype.kind == "f" else "NaT", present.dtype)
        values[rows] = present
        return values

    def _holds_times(self, first: Any) -> bool:
        """The column's first value decides."""
        if self.kind:
            return self.kind in ("M", "m")
        return isinstance(first, _TIME_TYPES) or (isinstance(first, str) and looks_like_time(first))

    def _is_missing(self, cell: Any) -> bool:
        if isinstance(cell, str | bytes):
            return _tidy(cell).lower() in self._missing
        return cell is None or cell is np.ma.masked or str(cell).lower() in MISSING

    def _number(self, cell: Any) -> float:
        if isinstance(cell, str):
            return float(self.plain(cell))
        try:
            if not isinstance(cell, (complex, np.complexfloating, np.ndarray, *_TIME_TYPES)):
                return float(cell)
        except OverflowError:
            return math.inf
        except TypeError:
            pass
        raise ValueError("is not a real number.")

    def plain(self, text: str) -> str:
        """A number in Python's spelling.

        As in `read_time`, a DataError is a doubt about the column, and any other ValueError is about this cell.
        """
        written = "," if "," in text else "." if "." in text else None
        mark = self._mark_for(written) if written else "."
        if mark and (plain := plain_number(text, mark)):
            return plain
        marks = possible_marks(text)
        if not marks:
            if found := _DRESSED.fullmatch(text):
                raise DataError(
                    f"is a number written with {''.join(found.groups()).strip()!r}. Write the column as plain "
                    "numbers, with any unit in the header and a minus sign for what is negative."
                )
            if self.kind is None and self._is_all_text():
                raise _TextColumnError("is text.")
            raise ValueError("is not a number.")
        mends = [
            Mend({"decimal": MARK_NAMES[each]}, f"for {float(plain_number(text, each) or 'nan'):g}") for each in marks
        ]
        if mark and self._options.decimal:
            raise DataError(f"is not a number with the decimal mark {mark!r}.", mends=mends)
        if mark:
            raise ValueError(f"is not a number with the decimal mark {mark!r}. Use one mark throughout.")
        if len(marks) == 1:
            raise DataError("has another decimal mark than rows above it.", mends=mends)
        raise DataError("is ambiguous.", mends=mends)

    def _mark_for(self, written: str) -> str | None:
        """The decimal mark for a number in which `written` appears, or None if nothing tells."""
        likely = self._source.likely_mark
        if not self._mark_sought and (written == "," or likely != "."):
            self._mark_sought = True
            points_passed = False
            for text in self._texts():
                if len(marks := possible_marks(text)) == 1:
                    # Earlier rows were read with 1.234 as a fraction, which a decimal comma contradicts.
                    if not (marks == [","] and points_passed and likely == "."):
                        self._mark = marks[0]
                    break
                points_passed |= "." in text
        return self._mark or (likely if likely == written else None)

    def _time(self, cell: Any) -> Any:
        needs_order = isinstance(cell, str) and not cell[:4].isdigit()
        moment, zoned = read_time(cell, self._date_order if needs_order else None, self._options.time_origin)
        if self._zoned not in (None, zoned):
            raise ValueError("and the times above it must all name a time zone, or all name none.")
        self._zoned, self._is_clock = zoned, isinstance(cell, str | time)
        return moment

    @cached_property
    def _date_order(self) -> str | None:
        """The option, or else the only order that fits the column's dates."""
        orders = {self._options.order} if self._options.order else self.date_orders()
        if orders == {"dmy", "ymd"} and are_day_first(self._texts()):
            return "dmy"
        return orders.pop() if len(orders) == 1 else None

    def date_orders(self) -> set[str]:
        orders = {"dmy", "mdy", "ymd"}
        for text in self._texts():
            orders = orders & possible_orders(text) or orders
            if len(orders) == 1 or possible_marks(text):
                break
        return orders

    def _is_all_text(self) -> bool:
        block = next(self._source.blocks({self._position: lambda: None}))
        return not any(is_value(str(cell)) for cell in as_list(plain_cells(block.cells[self._position]))[:100])

    def _texts(self) -> Iterator[str]:
        """The column's text from its first row on, for looking ahead."""
        for block in self._source.blocks({self._position: lambda: None}):
            for cell in as_list(plain_cells(block.cells[self._position])):
                if isinstance(cell, str | bytes) and not self._is_missing(cell):
                    yield _tidy(cell)

    def _stray(self, where: str, cell: object, problem: str) -> DataError:
        """For a cell that is unlike the rest of its column."""
        mends = self._source.ways_past(spot_of(where).line or 0, cell if isinstance(cell, str) else "")
        return self._error(where, cell, problem, mends)

    def _error(self, where: str, cell: object, problem: str, mends: Sequence[Mend], advice: str = "") -> DataError:
        shown = repr(cell[:60]) if isinstance(cell, str) else str(cell)[:60]
        fault = f"In {where}, column {self._name}: {shown} {problem}"
        error = UnreadCellError(f"{fault} {advice}".rstrip(), spot_of(where, self._name), mends)
        error.fault = fault
        return error


def _tidy(cell: Any) -> Any:
    cell = cell.decode("ascii", "replace") if isinstance(cell, bytes) else cell
    return cell.strip() if isinstance(cell, str) else cell
