"""What a cell, or a row of them, looks like before anything is known of its table."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from lsqsym.tables.dates import looks_like_time
from lsqsym.tables.numerals import MISSING, possible_marks

Row = tuple[int, list[str]]
"""A line number and that line's stripped cells."""

_NEARLY_A_NUMBER = re.compile(r"[<>≤≥]\s*[-\w.]+$|[<>≤≥$€£]\s*-?[\d.]|#[\w/]+[!?]|-?[\d.]+\s*[%;,]")
_RULE = re.compile(r"[-=_+:|` ]{3,}")
_FEWEST_SETTINGS = 2  # One word beside a number is as likely to be a row with a bad cell.


def trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


def cells_at(columns: Iterable[int], cells: Sequence[str]) -> list[str]:
    """A short row lacks some."""
    return [cells[column] for column in columns if column < len(cells)]


@lru_cache(maxsize=1 << 12)
def is_value(cell: str) -> bool:
    """A number, a date or a time."""
    return any(map(str.isdigit, cell)) and (bool(possible_marks(cell)) or looks_like_time(cell))


def is_meant_as_value(cell: str) -> bool:
    """Also <0.1, $5 and #DIV/0!, which cannot be read but are no heading."""
    return is_value(cell) or bool(_NEARLY_A_NUMBER.match(cell))


def is_word(cell: str) -> bool:
    return cell.lower() not in MISSING and not is_value(cell) and not possible_marks(cell)


def is_blank(cells: Sequence[str]) -> bool:
    """Or only a rule."""
    return not any(cells) or bool(_RULE.fullmatch("".join(cells)))


def is_comment(cells: Sequence[str]) -> bool:
    """#N/A and #DIV/0! are a spreadsheet's values."""
    return cells[0].startswith("#") and not re.fullmatch(r"#N/A|#[\w/]+[!?]", cells[0], re.IGNORECASE)


def are_settings(rows: Sequence[Row]) -> bool:
    """Whether each row is a name and at most one more cell, and several different names have a value."""
    pairs = [trimmed(cells) for _, cells in rows]
    if not all(0 < len(cells) <= 2 and not is_meant_as_value(cells[0]) for cells in pairs):
        return False
    return len({cells[0] for cells in pairs if is_word(cells[0]) and is_value(cells[-1])}) >= _FEWEST_SETTINGS


def as_names(cells: list[str]) -> list[str]:
    """Without line breaks, or the mark of a comment that numpy.savetxt puts before its header."""
    first = re.sub("^(#[# ]*|% +|! *)", "", cells[0]) or cells[0]
    return [" ".join(name.split()) if "\n" in name else name for name in (first, *cells[1:])]
