"""What is wrong with some data, where, and what mends it. Each interface can word the mends in its own terms."""

import csv
import io
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Any, NamedTuple, Self

from lsqsym.errors import LsqError

_REPEATABLE = ("skip", "keep", "missing", "levels")
_FRAME_LIBRARIES = ("narwhals", "polars", "pyarrow", "dask", "duckdb", "_duckdb")


class Spot(NamedTuple):
    """Each part is None where the fault has none."""

    source: str | None = None  # Such as "data.csv".
    line: int | None = None  # As `skip` counts.
    column: str | None = None


class Located(str):
    """A row's place in words, such as "line 12 of data.csv", that also has it as a `spot`."""

    spot = Spot()

    @classmethod
    def at(cls, spot: Spot, words: str) -> Self:
        located = cls(words)
        located.spot = spot
        return located


def spot_of(place: str, column: str | None = None) -> Spot:
    return (place.spot if isinstance(place, Located) else Spot())._replace(column=column)


class Mend(NamedTuple):
    """Reading again with these keywords, beside those already given, gets past the fault."""

    options: Mapping[str, str]  # Such as {"skip": "8-"}.
    purpose: str = ""  # Such as "to leave them out".

    def added_to(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The keywords to read with next. A second skip, keep or missing adds to the first, and others replace it."""
        merged = {**given, **self.options}
        for name in self.options.keys() & _REPEATABLE:
            before = given.get(name)
            if isinstance(before, Mapping):  # Levels, by category.
                before = [f"{category}={listed(map(str, labels))}" for category, labels in before.items()]
            if before is not None:
                several = isinstance(before, Iterable) and not isinstance(before, str)
                merged[name] = [*(before if several else [before]), self.options[name]]
        return merged


def listed(labels: Iterable[str]) -> str:
    """As an option takes several: with commas between, and quoted where they hold one."""
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(labels)
    return text.getvalue()


def as_command_options(options: Mapping[str, str]) -> str:
    return " ".join(f"--{name.replace('_', '-')} {_for_a_shell(value)}" for name, value in options.items())


def _for_a_shell(value: str) -> str:
    """A condition such as k != 'Total' reads best in double quotes, where those are safe."""
    return f'"{value}"' if "'" in value and not {*value} & {*'"$`\\'} else shlex.quote(value)


class DataError(LsqError):
    """As text, it gives its mends as the command's options."""

    def __init__(self, cause: str, spot: Spot | None = None, mends: Sequence[Mend] = ()) -> None:
        self.cause = cause
        self.spot = spot or Spot()
        self.mends = tuple(mends)
        super().__init__(self.worded(as_command_options))

    def worded(self, spelling: Callable[[Mapping[str, str]], str]) -> str:
        ways = [f"{spelling(mend.options)} {mend.purpose}".strip() for mend in self.mends]
        return f"{self.cause} Give {', or '.join(ways)}." if ways else self.cause

    def without(self, *options: str) -> Self:
        """Less the mends that need any of these options, for where they cannot be given."""
        error = copy(self)
        error.mends = tuple(mend for mend in self.mends if mend.options.keys().isdisjoint(options))
        error.args = (error.worded(as_command_options),)
        return error

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.cause, self.spot, self.mends), vars(self)


@contextmanager
def library_errors(subject: str, column: str | None = None) -> Iterator[None]:
    """A frame's library has many types of column, and its own errors for those that it cannot convert."""
    try:
        yield
    except Exception as error:
        if type(error).__module__.partition(".")[0] not in _FRAME_LIBRARIES:
            raise
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise DataError(f"Cannot read {subject}: {reason}.", Spot(column=column)) from error
