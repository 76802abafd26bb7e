"""What every kind of input offers to a `Table`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from lsqsym.errors import suggestion
from lsqsym.naming import matching
from lsqsym.tables.account import SkippedLines
from lsqsym.tables.advice import as_marker
from lsqsym.tables.faults import DataError, Located, Mend, Spot
from lsqsym.tables.labels import Label
from lsqsym.wording import abridged

Place = Callable[[int], str]
Wanted = Mapping[int, Callable[[], str | None]]
"""The positions of the columns to read, each with the decimal mark, if any, with which it may now be parsed in bulk."""


@dataclass(frozen=True)
class Block:
    """Consecutive rows, as the input holds them."""

    cells: Mapping[int, Any]
    place: Place
    progress: float = 1.0
    account: SkippedLines = field(default_factory=SkippedLines)  # Of the lines since the last block.
    lines: Sequence[int] = ()  # In a file, each row's number, as --skip takes it.
    labels: Sequence[Label] = ()  # Of the rows that call themselves a summary.


class Source:
    """One file or frame."""

    label, unit = "the data", "row"
    names: Sequence[str]
    size: int | None = None  # About how many bytes the data takes, uncompressed. None in memory.
    takes: Sequence[str] = ()  # The options for a layout that apply to it.
    is_text = False
    header_note = ""
    likely_mark: str | None = "."
    """The decimal mark to assume where a column's own numbers do not show it."""

    def blocks(self, wanted: Wanted) -> Iterator[Block]:
        """At least one block, on every call."""
        raise NotImplementedError

    def can_read(self, position: int) -> bool:
        return True

    def place(self, line: int) -> Located:
        return Located.at(Spot(self.label, int(line)), f"{self.unit} {line} of {self.label}")

    def ways_past(self, line: int, cell: str = "") -> list[Mend]:
        """For a line that cannot be read, or else one cell of it."""
        return as_marker(cell)

    def refuse_other_table(self, names: Sequence[str]) -> None:
        """Before a column is said not to exist, look for it in the rest of the file."""

    def block_at(
        self,
        lines: Sequence[int],
        cells: Mapping[int, Any],
        progress: float,
        account: SkippedLines,
        labels: Iterable[Label],
    ) -> Block:
        return Block(cells, lambda row: self.place(lines[row]), progress, account, lines, [*labels])

    def position(self, name: str | int) -> int:
        if isinstance(name, int):
            return name
        if self.names.count(name) == 1:
            return self.names.index(name)
        matches = matching(name, self.names)
        if len(matches) == 1:
            return matches[0]
        if matches:
            found = " and ".join(f"{self.names[position]} (column {position + 1})" for position in matches)
            cause = f"The name {name} is ambiguous in {self.label}, which has {found}."
            raise DataError(f"{cause} Rename one.", Spot(self.label, column=name), [*self._renamings(matches)])
        self.refuse_other_table([name])
        known = [header for header in self.names if header]
        raise DataError(
            f"There is no column {name} in {self.label}.{suggestion(name, known)} "
            f"The columns are: {abridged([header[:60] for header in known], 20)}.{self.header_note}",
            Spot(self.label, column=name),
        )

    def _renamings(self, rivals: Sequence[int]) -> Iterator[Mend]:
        """Each leaves the name to one of the columns that share it."""
        for kept in rivals if "columns" in self.takes else ():
            names = (
                name.replace(",", "") if name and (k == kept or k not in rivals) else f"other{k + 1}"
                for k, name in enumerate(self.names)
            )
            yield Mend({"columns": ",".join(names)}, f"for column {kept + 1}")
