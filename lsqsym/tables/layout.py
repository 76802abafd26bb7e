"""Finding the header and the first row of data among titles, notes and rules."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from lsqsym.errors import LsqError
from lsqsym.tables.dates import looks_like_time
from lsqsym.tables.numerals import MISSING, possible_marks
from lsqsym.tables.options import ReadOptions

Row = tuple[int, list[str]]
"""A line number and that line's stripped cells."""

_UNIT = re.compile(
    r"[(\[].*[)\]]|[-%1]?|°.*|deg.*|sec|min|h|days?|years?|ppm|ppb|rpm|bar|psi|mol|rad|dB|[Oo]hms?|[Vv]olts?"
    r"|[nµumckMG]?(?:[smgAVWJNKLCΩ]|Hz|Pa)[²³23]?(?:/\w+)?"
)
_RULE = re.compile(r"[-=_+:|` ]{3,}")
_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)


class NoHeaderError(LsqError):
    """Its usual mend, --columns, does not apply to every file."""


@dataclass(frozen=True)
class Layout:
    header: Row | None
    first_line: int
    """The data start at this line."""
    width: int
    value_columns: frozenset[int] = frozenset()
    """Those that hold numbers or dates."""
    value_share: float = 0.0
    labels: frozenset[str] = frozenset()
    """First cells that several rows share."""
    other_data: Sequence[int] = ()
    """Lines above the data that hold nothing but values."""

    def is_footer(self, cells: Sequence[str]) -> bool:
        """Whether a closing row sums up the rows above it, or is a note on them."""
        label, *others = filter(None, cells)
        if not others and self.width > 1 and label == cells[0] and " " in label and not is_value(label):
            return 0 in self.value_columns
        return bool(_SUMMARY.fullmatch(label)) and label not in self.labels

    def names(self, options: ReadOptions, label: str) -> list[str]:
        if len(self.other_data) > bool(self.header) and not options.header_line:
            raise LsqError(
                f"Line {self.other_data[0]} of {label} holds data of another shape than line {self.first_line}. "
                "Keep one table in a file, or give the --header-line of the last one."
            )
        given = options.column_names
        header = trimmed(self.header[1]) if self.header else []
        if given and self.value_columns and len(given) not in (self.width, len(header)):
            raise LsqError(f"--columns gives {len(given)} names, but {label} has {self.width} columns. Name them all.")
        if not given and not header:
            if not self.width:
                raise LsqError(f"There are no data in {label}.")
            example = ",".join(["x", "y", *(f"c{number}" for number in range(3, self.width + 1))][: self.width])
            raise NoHeaderError(
                f"No header that names each of the {self.width} columns was found above line {self.first_line} of "
                f"{label}. Name them with --columns, such as --columns {example}, or give --header-line."
            )
        names = given or [" ".join(name.split()) if "\n" in name else name for name in header]
        return names + [""] * (min(self.width, len(self.header[1]) if self.header else 0) - len(names))

    def is_comment(self, cells: Sequence[str]) -> bool:
        """A full row that starts with a label such as #12, or with #N/A, is data."""
        first = cells[0]
        if len(cells) < self.width and _RULE.fullmatch(first):
            return True
        if not first.startswith("#") or first.lower() in MISSING or (first.endswith(("!", "?")) and " " not in first):
            return False
        return first[1:2] in ("", " ") or 0 in self.value_columns or len(cells) < self.width


def trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


@lru_cache(maxsize=1 << 12)
def is_value(cell: str) -> bool:
    return any(map(str.isdigit, cell)) and (bool(possible_marks(cell)) or looks_like_time(cell))


def _is_remark(cells: list[str]) -> bool:
    return cells[0].startswith("#") and cells[0].lower() not in MISSING


def find_layout(rows: Sequence[Row], options: ReadOptions) -> Layout:
    """Learn the shape of the data from the last of these opening rows, then find where that shape begins."""
    rows = [row for row in rows if any(row[1]) and not _RULE.fullmatch("".join(row[1]))]
    valued = [cells for _, cells in rows if any(map(is_value, cells))]
    valued = [cells for cells in valued if not _is_remark(cells)] or valued
    sample = valued[len(valued) // 2 :][-20:] or [cells for _, cells in rows]
    if not sample:
        return Layout(None, 1, 0)
    length = Counter(len(cells) for cells in reversed(sample)).most_common(1)[0][0]
    sample = [cells for cells in sample if len(cells) == length]
    width = max(len(trimmed(cells)) for cells in sample)
    counts = Counter(column for cells in sample for column, cell in enumerate(cells) if is_value(cell))
    columns = frozenset(column for column, count in counts.items() if 2 * count >= len(sample)) or frozenset(counts)
    share = counts.total() / sum(bool(cell) for cells in sample for cell in cells)

    if options.header_line:
        header = next((row for row in rows if row[0] >= options.header_line), None)
        first_line = header[0] + 1 if header else options.header_line
    elif not columns:
        header = next(row for row in rows if len(row[1]) == length)
        first_line = header[0] + 1
    else:
        header, first_line = _Finder(rows, columns, width, options).find()
    first_line = next((line for line, _ in rows if line >= first_line), first_line)
    labels = frozenset(label for label, count in Counter(cells[0] for _, cells in rows).items() if count > 1)
    above = ((line, trimmed(cells)) for line, cells in rows if line < first_line)
    other_data = [line for line, cells in above if len(cells) > 1 and all(map(is_value, cells))]
    header = header and (header[0], _uncommented(header[1]))
    return Layout(header, first_line, width, columns, share, labels, other_data)


def _uncommented(cells: list[str]) -> list[str]:
    return [cells[0].lstrip("# ") or cells[0], *cells[1:]]


class _Finder:
    def __init__(self, rows: Sequence[Row], columns: frozenset[int], width: int, options: ReadOptions) -> None:
        self.rows, self.columns, self.width, self.named = rows, columns, width, bool(options.columns)
        self.missing = MISSING | {marker.lower() for marker in options.markers}

    def _count(self, cells: list[str]) -> tuple[int, int]:
        """How many values and how many words a row has in the columns of values."""
        present = [cells[column] for column in self.columns if column < len(cells)]
        values = sum(map(is_value, present))
        return values, sum(cell.lower() not in self.missing and not is_value(cell) for cell in present)

    def _is_data(self, cells: list[str]) -> bool:
        values, words = self._count(cells)
        remark = _is_remark(cells) and cells[0][1:2] in ("", " ")
        return values > 0 and not words and len(cells) > max(self.columns) and not remark

    def _is_header(self, cells: list[str]) -> bool:
        values, words = self._count(cells)
        return not values and len(cells) > max(self.columns) and 2 * words >= len(self.columns)

    def find(self) -> tuple[Row | None, int]:
        rows = self.rows
        start = next((index for index, (_, cells) in enumerate(rows) if self._is_data(cells)), len(rows))
        headers = [index for index in range(start) if self._is_header(rows[index][1])]
        plain = [index for index in headers if not _is_remark(rows[index][1])]
        if plain:
            last = plain[-1]
            units = last - 1 in plain and all(map(_UNIT.fullmatch, rows[last][1]))
            units = units and len(trimmed(rows[last - 1][1])) >= self.width
            return rows[last - units], rows[last][0] + 1
        for index in reversed(headers):  # A header in a comment, as numpy.savetxt writes it.
            if len(trimmed(rows[index][1])) == self.width and index == start - 1:
                return rows[index], rows[index][0] + 1
        if not self.named:
            for index in range(start, len(rows) - 1):  # Settings such as "Rate,100" can pass for data.
                if self._is_header(rows[index][1]) and not _is_remark(rows[index][1]):
                    return rows[index], rows[index][0] + 1
                if is_value(rows[index][1][0]):
                    break
        # Rows with a stray word are still data, and must be reported rather than skipped.
        first = start
        while first and self._count(rows[first - 1][1])[0] and len(trimmed(rows[first - 1][1])) == self.width:
            first -= 1
        if first < start and not self.named and not is_value(rows[first][1][0]):  # Such as "time,1,2".
            return rows[first], rows[first][0] + 1
        return None, rows[min(first, len(rows) - 1)][0]
