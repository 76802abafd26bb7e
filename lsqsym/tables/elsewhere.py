"""A column that the table lacks may be in another table of the same file. It is sought only after a failure."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import IO, NamedTuple

from lsqsym.naming import find_name, folded
from lsqsym.tables.faults import DataError, Located, Mend
from lsqsym.tables.layout import Layout

TRIED_LINES = 20  # From a possible header on: enough to see past its units to some data.
_BATCH_BYTES = 1 << 20
_NUMBER_CELL = re.compile(r'(?:^|[\s,;|"])[-+]?\.?\d[\d.]*(?:[eE][-+]?\d+)?(?:$|[,;|\t"\r\n]|  )')


class OtherTable(NamedTuple):
    place: Located  # Of its header.
    layout: Layout
    options: Mapping[str, str]  # Those that read it.


def refuse_other_table(sought: Sequence[str], present: Sequence[str], others: Iterable[OtherTable]) -> None:
    """Name the table that has most of the `sought` columns, if any has one that the `present` names lack."""
    here = [name for name in sought if find_name(name, present)]
    best: tuple[OtherTable, list[str]] | None = None
    for other in others:
        layout = other.layout
        there = [name for name in sought if find_name(name, layout.names)]
        is_table = layout.sample and 0 < layout.shape.width <= len(layout.header)
        if is_table and {*there} - {*here} and (best is None or len(there) > len(best[1])):
            best = other, there
            if len(there) == len(sought):
                break
    if best is None:
        return
    other, there = best
    name = next(name for name in there if name not in here)
    cause = f"Column {name} is in another table, whose header is {other.place}."
    spot = other.place.spot._replace(column=name)
    if left_behind := [name for name in here if name not in there]:
        raise DataError(f"{cause} That one has no column {left_behind[0]}, and only one table is read.", spot)
    raise DataError(cause, spot, [Mend(other.options, "to read that table")])


def lines_that_may_name(names: Sequence[str], file: IO[bytes]) -> Iterator[tuple[int, list[str]]]:
    """The number of each line that has one of these names and no number, with the lines from there on."""
    wanted, first = [*map(folded, names)], 1
    with_any_spaces = "|".join(" *".join(map(re.escape, name)) for name in wanted)
    whole_name = re.compile(rf"(?<!\w)(?:{with_any_spaces})(?!\w)")
    batch = file.readlines(_BATCH_BYTES)
    while batch:
        following = file.readlines(_BATCH_BYTES)
        unspaced = _plain(b"".join(batch).decode(errors="replace")).replace(" ", "")
        if any(name in unspaced for name in wanted):  # Far quicker than looking at each line.
            lines = [line.decode(errors="replace") for line in (*batch, *following[:TRIED_LINES])]
            for k, text in enumerate(lines[: len(batch)]):
                if not _NUMBER_CELL.search(text) and whole_name.search(_plain(text)):
                    yield first + k, lines[k : k + TRIED_LINES]
        first += len(batch)
        batch = following


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
