"""What text files and sheets share: below the header, each line is a row or is skipped for a reason."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from lsqsym.naming import find_name
from lsqsym.tables.account import SkippedLines, unsure
from lsqsym.tables.advice import NEARBY_LINES, ways_past
from lsqsym.tables.cells import Row, is_blank, is_comment, is_value, is_word, trimmed
from lsqsym.tables.elsewhere import OtherTable, refuse_other_table
from lsqsym.tables.faults import DataError, Mend, Spot
from lsqsym.tables.labels import labels_in
from lsqsym.tables.layout import Layout
from lsqsym.tables.names import checked_names
from lsqsym.tables.options import ReadOptions
from lsqsym.tables.source import Block, Source, Wanted

HEAD_LINES, CLOSING_LINES = 300, 100


class GridSource(Source):
    is_text = True
    unit = "line"
    spaced = False  # Between spaces, nothing shows which cell of a short row is missing.

    def lay_out(self, layout: Layout, options: ReadOptions) -> None:
        self.layout, self.options = layout, options
        try:
            self.names = checked_names(layout, options, self.label)
        except DataError:
            self.refuse_other_table(())
            raise
        self.first_line = layout.heading[0][0] + 1 if layout.heading else layout.sample[0][0] if layout.sample else 1
        self._heading = [trimmed(cells) for _, cells in layout.heading]
        self._hashed = 0 not in layout.used and all(is_comment(cells) for _, cells in layout.sample)
        if layout.heading and not options.column_names:
            self.header_note = f" They are read from {self.unit} {layout.heading[0][0]}."

    def rows_at(self, lines: range) -> list[Row]:
        raise NotImplementedError

    def other_tables(self, names: Sequence[str]) -> Iterator[OtherTable]:
        """At least those whose headers have one of these names."""
        raise NotImplementedError

    def refuse_other_table(self, names: Sequence[str]) -> None:
        sought = [*dict.fromkeys([*self.options.sought, *names])]
        lacking = [name for name in sought if not find_name(name, self.layout.names)]
        if lacking and not self.options.column_names:
            refuse_other_table(sought, self.layout.names, self.other_tables(lacking))

    def ways_past(self, line: int, cell: str = "") -> list[Mend]:
        rows = self.rows_at(range(max(line - NEARBY_LINES, self.first_line), line + NEARBY_LINES))
        nearby = [(number, cells) for number, cells in rows if not (is_blank(cells) or self.options.skips(number))]
        return ways_past(line, cell, self.layout, nearby)

    def kept(self, rows: Iterable[Row], account: SkippedLines, quoted: Iterable[int] = ()) -> list[Row]:
        """The rows that may be data. The lines in `quoted` start with a quotation mark, and so are no comments."""
        found, quoted = [], set(quoted)
        for line, cells in rows:
            if reason := self._reason_to_skip(line, cells, line in quoted):
                account.add(reason, self.place(line))
            else:
                found.append((line, cells))
        return found

    def _reason_to_skip(self, line: int, cells: list[str], quoted: bool) -> str | None:
        layout, options = self.layout, self.options
        if options.skips(line) or options.keeps(line):
            return "skip" if options.skips(line) else None
        if is_blank(cells):
            return "blank"
        if not quoted and is_comment(cells) and not (self._hashed and layout.has_value(cells)):
            values = len(cells) == layout.shape.length and layout.has_value(cells)
            rest = cells[0][1:]
            # #12 is a label, but #1.5 and "# 12" are rows that someone has put out of use.
            if not values or 0 in layout.used or (is_value(rest.strip()) and not rest.isdigit()) or not rest:
                return "comment"
            if not re.fullmatch(r"\w+", rest):
                raise unsure(line, self.label, "starts with #, but has a full row of values")
        if layout.heading and line <= layout.heading[-1][0]:
            return "units"
        return "header" if trimmed(cells) in self._heading else None

    def without_notes(self, rows: list[Row], account: SkippedLines) -> list[Row]:
        """The table's last rows, less any words that follow its data. Among new points, any line may be a point."""
        if self.options.new_points:
            return rows
        notes = set()
        for line, cells in reversed(rows):
            if not self.options.keeps(line) and self._is_note(cells):
                notes.add(line)
            elif self.layout.has_value(cells):
                break
        if notes:
            account.add("note", self.place(min(notes)), len(notes))
        return [row for row in rows if row[0] not in notes]

    def _is_note(self, cells: Sequence[str]) -> bool:
        """Words that cannot be a row of data, whatever was meant to part its cells."""
        layout = self.layout
        present = layout.used_cells(cells)
        if (
            len(cells) == layout.shape.length
            and all(each and " " not in each for each in present)
            and cells[0][-1:] != ":"
        ):
            return False
        words = re.findall(r"[^\s,;|]+", " ".join(cells))
        # A short label with empty cells after it is a row whose values are missing.
        is_prose = len(words) > 2 or ":" in cells[0] or len(cells) < layout.shape.length
        is_wordy = any(map(is_word, present)) or (is_prose and not layout.has_value(cells))
        has_few_numbers = 3 * sum(any(map(str.isdigit, word)) for word in words) <= len(words)
        return is_wordy and layout.shape.length > 1 and has_few_numbers

    def block(self, rows: Sequence[Row], wanted: Wanted, account: SkippedLines, progress: float = 1.0) -> Block:
        lines, width = [line for line, _ in rows], len(self.names)
        grid = [cells if len(cells) == width else self._fit_to_width(cells, line) for line, cells in rows]
        cells: dict[int, Any] = {position: [row[position] for row in grid] for position in wanted}
        return self.block_at(lines, cells, progress, account, labels_in(enumerate(grid)))

    def _fit_to_width(self, cells: list[str], line: int) -> list[str]:
        width, cells = len(self.names), trimmed(cells)
        if len(cells) > width and cells[width].startswith("#"):
            return cells[:width]
        parts = re.split(r"[\s;|,]+", cells[0]) if len(cells) == 1 < width else []
        if len(parts) > 1 and is_value(parts[-1]) and not is_value(cells[0]):
            cause = f"In {self.place(line)}, the cells have another separator. Use one."
            raise DataError(cause, Spot(self.label, line), self.ways_past(line))
        if len(cells) > width or self.spaced:
            mend = "Write NA for a missing value" if len(cells) < width else "Quote any cell that holds the separator"
            cause = f"There are {len(cells)} cells in {self.place(line)}, not {width}. {mend}."
            raise DataError(cause, Spot(self.label, line), self.ways_past(line))
        return cells + [""] * (width - len(cells))
