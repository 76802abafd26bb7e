"""What the rows of a table's data have in common."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from lsqsym.tables.cells import Row, is_comment, is_value, is_word, trimmed


class Shape(NamedTuple):
    length: int  # The usual number of cells,
    width: int  # and how many of those are ever filled.
    value_columns: frozenset[int]  # Those that hold numbers or dates.
    typical: Sequence[list[str]]  # The rows that show all this.

    def holds_only_words(self, column: int) -> bool:
        filled = (cells[column] for cells in self.typical if column < len(cells) and cells[column])
        return column not in self.value_columns and all(map(is_word, filled))


def shape_of(rows: Sequence[Row]) -> Shape:
    """Titles and settings may hold numbers too, but they come first. So the later half of the rows decides."""
    with_values = [cells for _, cells in rows if any(map(is_value, cells))]
    uncommented = [cells for cells in with_values if not is_comment(cells)] or with_values
    whole = _without_short_end(uncommented)
    later_half = whole[len(whole) // 2 :]
    if not later_half:
        return Shape(0, 0, frozenset(), [])
    length = Counter(map(len, reversed(later_half))).most_common(1)[0][0]
    typical = [cells for cells in later_half if len(cells) == length]
    counts = Counter(column for cells in typical for column, cell in enumerate(cells) if is_value(cell))
    mostly_values = frozenset(column for column, count in counts.items() if 2 * count >= len(typical))
    width = max(len(trimmed(cells)) for cells in typical)
    return Shape(length, width, mostly_values or frozenset(counts), typical)


def _without_short_end(rows: list[list[str]]) -> list[list[str]]:
    """A last row with fewer cells than the two above it may be cut short. Among few rows, it would set the shape."""
    above = rows[-3:-1]
    is_short = bool(above) and len(rows[-1]) < min(map(len, above))
    return rows[:-1] if is_short else rows
