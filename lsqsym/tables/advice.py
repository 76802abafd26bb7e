"""The ways past a line that cannot be read. Which of them are worth giving shows in the lines around it."""

from collections.abc import Sequence
from itertools import takewhile

from lsqsym.tables.cells import Row, are_settings, cells_at, is_word, trimmed
from lsqsym.tables.faults import Mend
from lsqsym.tables.layout import Layout
from lsqsym.tables.numerals import MISSING

NEARBY_LINES = 20  # On each side. A few lines of words may stand between two tables.
_FEWEST_ROWS = 2  # A single row is no table.


def as_marker(cell: str) -> list[Mend]:
    """A marker that is a number would also match that number where it is well written."""
    return [Mend({"missing": cell}, "if it marks a missing value")] if is_word(cell) else []


def ways_past(line: int, cell: str, layout: Layout, nearby: Sequence[Row]) -> list[Mend]:
    """The `cell` is the one at fault, or empty if the whole line is. No mend skips the last complete row."""
    if mend := _past_the_opening(line, layout):
        return [mend]
    cells = dict(nearby).get(line, [])
    complete = {number for number, each in (*layout.sample, *nearby) if number != line and _is_complete(each, layout)}
    below = {number for number, _ in nearby if number > line}
    is_row = _is_row_with_one_fault(cells, layout)
    goes_on = bool(below & complete)
    may_end_table = below and sum(number < line for number in complete) >= _FEWEST_ROWS and not (is_row and goes_on)

    mends = as_marker(cell) if is_row else []
    if may_end_table:
        end = _first_of_words(line, layout, nearby)
        mends.append(Mend({"skip": f"{end}-"}, f"if the table ends above line {end}"))
    if complete and not may_end_table:
        mends.append(Mend({"skip": str(line)}, "to leave that line out"))
    elif complete and (is_row or goes_on):
        mends.append(Mend({"skip": str(line)}, "to leave out only that line"))
    return mends


def _first_of_words(line: int, layout: Layout, nearby: Sequence[Row]) -> int:
    """Lines just above this one may be no rows either, though their words are in columns that were not yet read."""
    above = reversed([row for row in nearby if row[0] < line])
    incomplete = takewhile(lambda row: not _is_complete(row[1], layout), above)
    return min((number for number, cells in incomplete if any(map(is_word, layout.value_cells(cells)))), default=line)


def _past_the_opening(line: int, layout: Layout) -> Mend | None:
    """Where several lines that are no rows stand above the first numbers, one mend covers them all."""
    opening = [*takewhile(lambda row: not _is_complete(row[1], layout), layout.sample)]
    if not 1 < len(opening) < len(layout.sample):
        return None
    start = layout.sample[len(opening)][0]
    may_be_rows = any(_is_row_with_one_fault(cells, layout) for _, cells in opening) and not are_settings(opening)
    if line > start or may_be_rows:
        return None
    first = opening[0][0] if layout.heading else 1
    return Mend({"skip": f"{first}-{start - 1}"}, f"if the numbers start at line {start}")


def _is_complete(cells: list[str], layout: Layout) -> bool:
    """Whether the row could be fitted."""
    used = cells_at(layout.used, cells)
    is_in_width = len(trimmed(cells)) <= max(len(layout.names), layout.shape.width)
    return is_in_width and len(used) == len(layout.used) and not any(map(_is_no_value, used))


def _is_no_value(cell: str) -> bool:
    return cell.lower() in MISSING or is_word(cell)


def _is_row_with_one_fault(cells: list[str], layout: Layout) -> bool:
    """Whether it has the table's shape, with at most one word where values belong, though perhaps several times."""
    words = {*filter(is_word, layout.value_cells(cells))}
    has_shape = len(cells) > max(layout.used, default=0) and len(trimmed(cells)) <= layout.shape.length
    return has_shape and len(words) <= 1
