"""What every kind of input offers to a `Table`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Place = Callable[[int], str]
Wanted = Mapping[int, Callable[[], str | None]]
"""The positions of the columns to read, each with the decimal mark, if any, with which it may now be parsed in bulk."""


@dataclass(frozen=True)
class Block:
    """Consecutive rows, as the input holds them."""

    cells: Mapping[int, Any]
    place: Place
    progress: float = 1.0


class Source:
    """One file or frame."""

    label = "the data"
    names: Sequence[str]
    size: int | None = None
    is_text = False
    header_note = ""
    footer: Sequence[Sequence[str]] = ()
    """The cells of the closing rows that were left out, last first. Known once the blocks have been read."""
    likely_mark: str | None = "."
    """The decimal mark to assume where a column's own numbers do not show it."""

    def blocks(self, wanted: Wanted) -> Iterator[Block]:
        """At least one block, on every call."""
        raise NotImplementedError
