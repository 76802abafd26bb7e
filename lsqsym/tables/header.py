"""Which of a file's opening rows is its header, and where the data starts. A row is given by its index."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

from lsqsym.naming import folded
from lsqsym.tables.cells import (
    Row,
    are_settings,
    as_names,
    cells_at,
    is_comment,
    is_meant_as_value,
    is_value,
    is_word,
    trimmed,
)
from lsqsym.tables.options import ReadOptions
from lsqsym.tables.shape import shape_of

_CONVINCING_MATCHES = 2  # A title or a setting may well hold one of the model's names.


class Merit(NamedTuple):
    """Of a row as the header. The greater is the better."""

    matches: int  # How many of the model's names it has.
    names_every_column: bool


class HeaderSearch:
    """The `rows` hold no blank or skipped line. Where cells are `spaced`, a title has one for each of its words."""

    def __init__(self, rows: Sequence[Row], options: ReadOptions, spaced: bool) -> None:
        self._rows, self._options, self._spaced = rows, options, spaced
        self._sought = {*map(folded, options.sought)}
        self.shape = shape_of(rows)

    def matches(self, names: Sequence[str]) -> int:
        return len(self._sought.intersection(map(folded, names)))

    def merit(self, index: int) -> Merit:
        cells, width = self._rows[index][1], self.shape.width
        names = trimmed(as_names(cells))
        matches = self.matches(names)
        names_every_column = len(names) == width if self._spaced else len(names) >= width
        lacks_one_name = len(names) == width - 1  # As over R's row names.
        may_be_prose = self._spaced or is_comment(cells)
        if may_be_prose and not (names_every_column or lacks_one_name):
            matches = 0
        if 0 < matches < _CONVINCING_MATCHES and self._is_setting(index):
            matches = 0
        return Merit(matches, names_every_column)

    def by_names(self) -> int | None:
        """The row with most of the model's names. Of equals above the same data, the lowest."""
        merits = [*map(self.merit, range(len(self._rows)))]
        best = max(merits, default=Merit(0, False))
        if not best.matches:
            return None
        first = merits.index(best)
        data = self.start_of_data(first + 1, self.shape.value_columns)
        return max(index for index in range(first, data) if merits[index] == best)

    def by_position(self) -> int | None:
        """The top of the rows of words just above the data."""
        if not self.shape.value_columns:
            return 0 if self._rows and not is_comment(self._rows[0][1]) else None
        data = self._first_whole_row
        headings = [index for index in range(data) if self._is_heading(index)]
        uncommented = [index for index in headings if not is_comment(self._rows[index][1])]
        if not uncommented:
            has_cell_for_each = data - 1 in headings and self._has_cell_for_each_column(data - 1)
            return data - 1 if has_cell_for_each else None
        top = uncommented[-1]
        if self._is_among_settings(top) or self._is_setting(top):
            return None
        while top - 1 in uncommented and self._continues_upwards(top):
            top -= 1
        return top

    def start_of_data(self, start: int, columns: Collection[int]) -> int:
        """The first row from `start` on that is not a comment, and does not give the units of these columns."""
        for index in range(start, len(self._rows)):
            line, cells = self._rows[index]
            is_label = 0 not in columns and cells[0][1:2] not in ("", " ")  # As #12 is.
            if (is_label or not is_comment(cells)) and not self._gives_units(line, cells, columns):
                return index
        return len(self._rows)

    def start_without_header(self) -> int:
        """A setting may hold a number, but it is narrower than the data, with a word where that has values."""
        start = self.start_of_data(0, self.shape.value_columns)
        while start < self._first_whole_row:
            line, cells = self._rows[start]
            has_word = any(map(is_word, cells_at(self.shape.value_columns, cells)))
            if len(cells) >= self.shape.width or not has_word or self._options.keeps(line):
                break
            start = self.start_of_data(start + 1, self.shape.value_columns)
        return start

    def _gives_units(self, line: int, cells: list[str], columns: Collection[int]) -> bool:
        present = cells_at(columns, cells)
        if self._options.keeps(line) or not set(self._options.markers).isdisjoint(present):
            return False
        return any(map(is_word, present or cells)) and not any(map(is_meant_as_value, present))

    @cached_property
    def _first_whole_row(self) -> int:
        for index, (_, cells) in enumerate(self._rows):
            has_words = any(map(is_word, cells_at(self.shape.value_columns, cells)))
            if len(cells) >= self.shape.width and not has_words and not is_comment(cells):
                return index
        return len(self._rows)

    def _is_heading(self, index: int) -> bool:
        """Whether it is about as wide as the data, with words over most of the values."""
        line, cells = self._rows[index]
        width = self.shape.width
        fewest_names = width if width <= 2 else width - 1
        if len(trimmed(cells)) < fewest_names or (self._spaced and len(cells) > width) or self._options.keeps(line):
            return False
        over_values = cells_at(self.shape.value_columns, cells)
        has_words = 2 * sum(map(is_word, over_values)) >= len(self.shape.value_columns)
        return has_words and not any(map(is_value, over_values))

    def _has_cell_for_each_column(self, index: int) -> bool:
        return len(self._rows[index][1]) in (self.shape.width, self.shape.length)

    def _continues_upwards(self, top: int) -> bool:
        """Whether the line just above is as wide as the data, so that `top` is more likely its units."""
        line, cells = self._rows[top - 1]
        return line + 1 == self._rows[top][0] and len(trimmed(cells)) >= self.shape.width

    def _is_among_settings(self, index: int) -> bool:
        """Over two columns a setting is as wide as a header. It shows by others with values, on down to the data."""
        data = self._first_whole_row
        has_value_below = any(is_value(cell) for _, cells in self._rows[index:data] for cell in cells)
        return has_value_below and any(are_settings(self._rows[top:data]) for top in range(index + 1))

    def _is_setting(self, index: int) -> bool:
        """A row that leaves values unnamed is a header only if it is all words, and stands alone just above them."""
        cells = trimmed(self._rows[index][1])
        if len(cells) > max(self.shape.value_columns, default=-1):
            return False
        is_like_row_above = index > 0 and len(trimmed(self._rows[index - 1][1])) == len(cells)
        return is_like_row_above or any(map(is_value, cells)) or index + 1 != self._first_whole_row
