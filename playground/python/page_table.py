"""The page's table. lsqsym reads it as it reads a file, so it asks the questions that the command would ask."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from lsqsym import LsqError, Model
from lsqsym.model import quoted
from lsqsym.tables import DataError, ReadOptions, SkippedLines, Table
from lsqsym.tables.cells import is_value, is_word
from lsqsym.tables.faults import Mend, Spot
from lsqsym.tables.labels import Label, labels_in
from lsqsym.tables.numerals import plain_number, possible_marks
from lsqsym.tables.reader import MARK_NAMES
from lsqsym.tables.source import Block, Source, Wanted

Reading = Sequence[Sequence[str]]  # The user's answers so far, each as an option and its value.

HEADER = -1  # As a row.
# The answers that no edit of the cells can stand for.
KEPT_ANSWERS = ("missing", "keep", "date_order", "time_origin", "clock", "levels")


def keywords_of(reading: Reading) -> dict[str, Any]:
    keywords: dict[str, Any] = {}
    for option, value in reading:
        keywords = Mend({option: value}).added_to(keywords)
    return keywords


def numbered_name(place: int) -> str:
    """For a column that has no name."""
    return f"column{place + 1}"


def widened(names: Sequence[str], width: int) -> list[str]:
    return [*names, *map(numbered_name, range(len(names), width))]


@dataclass(frozen=True)
class PageTable:
    """As src/table.ts has it."""

    names: list[str]
    rows: list[list[str]]
    weighting: dict[str, Any] | None = None  # A `column`, and its `kind`: sigma or weights.
    reading: Reading = ()
    notes: list[str] = field(default_factory=list)

    @property
    def headers(self) -> list[str]:
        return [name.strip() for name in self.names]

    @property
    def is_empty(self) -> bool:
        return not any(cell.strip() for row in self.rows for cell in row)

    @property
    def answers(self) -> dict[str, Any]:
        """A link may hold any others."""
        return keywords_of([each for each in self.reading if each[0] in KEPT_ANSWERS])

    def opened(self) -> Table:
        headers = self.headers
        if twice := [name for name in headers if name and headers.count(name) > 1]:
            raise DataError(f"Two columns are named {twice[0]}. Rename one.")
        reading = {option: value for option, value in self.answers.items() if option != "levels"}
        return Table([_QueriedCells(headers, self.rows)], ReadOptions(**reading))

    def options_for(self, model: Model) -> dict[str, Any]:
        """The keywords that a fit or a lesson takes beside the opened table."""
        options = {"levels": self.answers["levels"]} if "levels" in self.answers and model.categories else {}
        if not self.weighting:
            return options
        column = self.headers[self.weighting["column"]]
        if not column:
            raise LsqError("The column of weights has no name. Give it one.")
        if self.weighting["kind"] == "weights":
            return options | {"weights": column}
        # Beside log(y), the error bars are still those of y, which is what was measured.
        is_transformed = model.measured and not (model.has_plain_left or model.equations or model.sphere)
        return options | {"sigma": f"{quoted(str(model.measured))}={column}" if is_transformed else column}

    def has_numbers(self, column: int) -> bool:
        return any(possible_marks(row[column].strip()) for row in self.rows)

    def mended(self, mend: Mend) -> Self | None:
        """None if the page has no way to follow that mend."""
        (option, value), *others = mend.options.items()
        if others:
            return None
        if option == "decimal":
            return self._without_commas(str(ReadOptions(decimal=value).decimal))
        if option == "skip":
            return self._without_rows(ReadOptions(skip=value))
        return replace(self, reading=[*self.reading, (option, value)]) if option in KEPT_ANSWERS else None

    def _without_commas(self, mark: str) -> Self:
        def rewritten(cell: str) -> str:
            return (plain_number(cell.strip(), mark) if "," in cell else None) or cell

        return replace(self, rows=[[*map(rewritten, row)] for row in self.rows])

    def _without_rows(self, unwanted: ReadOptions) -> Self:
        """An answer that keeps some rows names them by their numbers, which now change."""
        rows = [row for number, row in enumerate(self.rows, 1) if not unwanted.skips(number)]
        return replace(self, rows=rows, reading=[each for each in self.reading if each[0] != "keep"])

    def weighted_like(self, other: "PageTable") -> Self:
        """A new table keeps the choice of weights, if it has a column of that name."""
        if not other.weighting or (name := other.headers[other.weighting["column"]]) not in self.headers:
            return self
        return replace(self, weighting=other.weighting | {"column": self.headers.index(name)})


class Cells(Source):
    label = "the table"
    takes = ("keep",)
    is_text = True

    def __init__(self, names: list[str], rows: list[list[str]]) -> None:
        self.names = names
        self.size = sum(len(cell) + 1 for row in rows for cell in row)  # Only what has a size is queried as a file.
        stripped = ([cell.strip() for cell in row] for row in rows)
        # A wholly empty row is one that is about to be typed.
        self.rows = {number: row for number, row in enumerate(stripped, 1) if any(row)}

    @cached_property
    def _labels(self) -> list[Label]:
        return [*labels_in(enumerate(self.rows.values()))]

    def blocks(self, wanted: Wanted) -> Iterator[Block]:
        cells = {position: [row[position] for row in self.rows.values()] for position in wanted}
        yield self.block_at([*self.rows], cells, 1.0, SkippedLines(), self._labels)

    def ways_past(self, line: int, cell: str = "") -> list[Mend]:
        """A row of several words, between other rows, may be the header of another table."""
        row = self.rows.get(line, [])
        is_wordy = len({*filter(is_word, row)}) > 1 and not any(map(is_value, row))
        if is_wordy and min(self.rows) < line < max(self.rows):
            return [Mend({"skip": f"{line}-"}, "if another table starts there"), Mend({"skip": str(line)})]
        return [*super().ways_past(line, cell), Mend({"skip": str(line)})]


class _QueriedCells(Cells):
    """In a file the other cells settle what a comma means. Here any of them may have been typed or dragged."""

    def blocks(self, wanted: Wanted) -> Iterator[Block]:
        for line, row in self.rows.items():
            for position in wanted:
                if "," in row[position] and possible_marks(row[position]):
                    raise self._question(line, self.names[position], row[position])
        return super().blocks(wanted)

    def _question(self, line: int, name: str, cell: str) -> DataError:
        marks = reversed(possible_marks(cell))
        mends = [Mend({"decimal": MARK_NAMES[mark]}, f"for {plain_number(cell, mark)}") for mark in marks]
        cause = f"In {self.place(line)}, column {name}: {cell!r} has a comma. How is it to be read?"
        return DataError(cause, Spot(self.label, line, name), mends)
