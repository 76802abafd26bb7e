"""What is wrong with some data, where, and what mends it. Each interface can word the mends in its own terms."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from lsqsym.errors import LsqError


class Spot(NamedTuple):
    """Each part is None where the fault has none."""

    source: str | None = None  # Such as "data.csv".
    line: int | None = None  # As `skip` counts.
    column: str | None = None


class Mend(NamedTuple):
    """Reading again with these keywords, beside those already given, gets past the fault."""

    options: Mapping[str, str]  # Such as {"skip": "8-"}.
    purpose: str = ""  # Such as "to leave them out".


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

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.cause, self.spot, self.mends)
