"""Which series a lag stays within, and what the user is told of that."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

from lsqsym.errors import LsqError
from lsqsym.fitting.borrowing.neighbours import (
    ClockError,
    Indices,
    Series,
    combined,
    is_in_blocks,
    is_interleaved,
    series_by_clock,
    series_by_rows,
)
from lsqsym.model import quoted, to_text
from lsqsym.model.borrowed import Lag
from lsqsym.model.columns import listed
from lsqsym.naming import find_name, folded
from lsqsym.tables.faults import DataError
from lsqsym.tables.reader import UnreadCellError
from lsqsym.tables.source import Place
from lsqsym.wording import counted

# In seconds, with the mean lengths of a year and a month.
_UNITS = {"year": 31_556_952, "month": 2_629_746, "day": 86_400, "hour": 3600, "minute": 60}
_NEARLY_WHOLE = 0.01  # Of a unit. The mean of a few months is this near to one, and 30 days is not.
# Firms that take turns and quarters that do make the same table. Only its name shows that a label marks the rows of
# one series, as a part of the calendar or a flag does.
_OF_ONE_SERIES = re.compile(r"season|quarter|qtr|month|week|weekday|day_?of_?week|dow|day|hour|weekend|holiday|flag")


class EarlierRows(NamedTuple):
    lags: list[Lag]  # Each with all the labels that it stays within, and its clock's interval.
    rows: dict[str, Indices]  # By a lag's name, the row that each row takes it from.
    remarks: tuple[str, ...]


def clock_of(lag: Lag, headers: Sequence[str]) -> str | None:
    """The column that is named like its index. A lone letter must match in case, since T is seldom the time."""
    if lag.clock is None or (len(lag.clock) == 1 and lag.clock not in headers):
        return None
    return find_name(lag.clock, headers)


def earlier_rows(
    lags: Sequence[Lag],
    fits: Indices,
    labels: Mapping[str, Indices],
    doubtful: Sequence[str],
    clocks: Mapping[str, NDArray[Any]],
    place: Place,
) -> EarlierRows:
    """A lag that names no series of its own stays within those of the `doubtful` labels that come in blocks."""
    unsettled = [lag for lag in lags if not lag.names_its_series]
    varying = [name for name in doubtful if unsettled and labels[name].any()]
    blocks = tuple(name for name in varying if is_in_blocks(labels[name], fits))
    in_blocks = combined(fits, (labels[name] for name in blocks))
    interleaved = [name for name in varying if is_interleaved(labels[name], in_blocks, fits)]
    may_be_series = [name for name in interleaved if not _OF_ONE_SERIES.fullmatch(folded(name))]
    unclocked = [lag for lag in unsettled if lag.name not in clocks]  # A clock that rises shows one series.
    if unclocked and may_be_series:
        raise _which_series(unclocked, may_be_series, blocks)
    settled = [lag if lag.names_its_series else lag._replace(within=blocks) for lag in lags]

    def by_rows(lag: Lag) -> str:
        """With a spelling that raises no question."""
        return _by_rows(_in_series(lag, lag.within) if may_be_series else lag)

    def series_of(lag: Lag) -> Series:
        groups = combined(fits, (labels[name] for name in lag.within))
        if lag.name not in clocks:
            return series_by_rows(groups)
        try:
            return series_by_clock(groups, clocks[lag.name], fits, lag.interval)
        except ClockError as error:
            raise _refusal(lag, error, interleaved, place, by_rows(lag)) from None

    series: dict[tuple[tuple[str, ...], str | None], Series] = {}
    rows = {}
    timed = []
    remarks = []
    for lag in settled:
        if (kind := (lag.within, lag.clock)) not in series:
            series[kind] = series_of(lag)
            if step := series[kind].skipped:
                remarks.append(f"{_on_skipped(lag, _step_text(step, clocks[lag.name]))} {by_rows(lag)}")
        rows[lag.name] = series[kind].earlier(lag.steps)
        timed.append(lag._replace(interval=series[kind].interval))

    if blocks:
        remarks.append(f"The rows come in blocks of {listed(blocks)}, so no lag reaches from one block into the next.")
    if unclocked:
        remarks += [
            f"The values of {quoted(name)} are interleaved, so a lag goes back through the rows of all of them. "
            f"For a lag within each, write {_within(unclocked[0], name)}."
            for name in interleaved
        ]
    return EarlierRows(timed, rows, tuple(remarks))


def _which_series(lags: Sequence[Lag], interleaved: Sequence[str], blocks: Sequence[str]) -> LsqError:
    def written(labels: Sequence[str]) -> str:
        return " and ".join(to_text(_in_series(lag, labels).call) for lag in lags)

    choices = [f"If each {quoted(name)} has its own series, write {written([name])}." for name in interleaved]
    if blocks:
        choices.append(f"If each block of {listed(blocks)} is one series, write {written(blocks)}.")
    choices.append(f"If all the rows are one series, write {written([])}.")
    question = f"The values of {listed(interleaved)} are interleaved. Which earlier row should a lag come from?"
    return LsqError("\n    ".join([question, *choices]))


def _in_series(lag: Lag, labels: Sequence[str]) -> Lag:
    return lag._replace(within=tuple(labels), across=not labels)


def _on_skipped(lag: Lag, step: str) -> str:
    return (
        f"The lag of {quoted(lag.column)} goes by {quoted(str(lag.clock))}, in steps of {step}. Some steps are "
        "missing, and a row whose lag would come from one has none."
    )


def _step_text(step: float, times: NDArray[Any]) -> str:
    """A step of dates is in the largest unit that it is a whole number of."""
    if times.dtype.kind not in "mM":
        return f"{step:g}"
    for unit, seconds in _UNITS.items():
        count = round(step / seconds)
        if count and abs(step / seconds - count) < _NEARLY_WHOLE:
            return counted(count, unit)
    return f"{step:g} s"


def _within(lag: Lag, label: str) -> str:
    return to_text(_in_series(lag, [*lag.within, label]).call)


def _by_rows(lag: Lag) -> str:
    return f"To go by the order of the rows, write {to_text(lag.call)}."


def unread_clock(lag: Lag, error: UnreadCellError) -> DataError:
    cause = f"The lag of {quoted(lag.column)} goes by {quoted(str(lag.clock))}, which must hold numbers or dates."
    return DataError(f"{cause} {error.fault} {_by_rows(lag)}", error.spot, error.mends)


def _refusal(lag: Lag, error: ClockError, interleaved: Sequence[str], place: Place, by_rows: str) -> LsqError:
    clock = quoted(str(lag.clock))
    cause = (
        f"The lag of {quoted(lag.column)} goes by {clock}, which must rise in even steps, but it {error.fault} from "
        f"{place(error.before)} to {place(error.row)}."
    )
    if error.fault not in ("repeats", "falls"):
        return LsqError(f"{cause} {by_rows}")
    panel = _within(lag, interleaved[0] if interleaved else "COLUMN")
    return LsqError(
        f"{cause} Sort the rows by {clock}. If they are several series, write {panel} or fit each with --by. {by_rows}"
    )
