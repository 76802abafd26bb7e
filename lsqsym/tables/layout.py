"""Finding the header, and the first row of data below it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from lsqsym.errors import LsqError
from lsqsym.naming import folded
from lsqsym.tables.dates import looks_like_time
from lsqsym.tables.numerals import MISSING, possible_marks
from lsqsym.tables.options import ReadOptions

Row = tuple[int, list[str]]
"""A line number and that line's stripped cells."""

_NEARLY_A_NUMBER = re.compile(r"[<>≤≥]\s*[-\w.]+$|[<>≤≥$€£]\s*-?[\d.]|#[\w/]+[!?]|-?[\d.]+\s*[%;,]")
_RULE = re.compile(r"[-=_+:|` ]{3,}")


class NoHeaderError(LsqError):
    """Its usual mend, --columns, does not apply to every file."""

    width: int  # Of the table.


@dataclass(frozen=True)
class Layout:
    heading: Sequence[Row]  # The header, if there is one, and then any rows of units.
    names: list[str]
    sample: Sequence[Row]  # The first rows of data.
    length: int  # Their usual number of cells,
    width: int  # and how many of those are ever filled.
    value_columns: frozenset[int]  # Those that hold numbers or dates.
    used: frozenset[int]  # The model's columns or, where it names none, the columns of values.
    matches: int  # How many of the model's names the header has.
    doubt: str  # Why the header is not certain, if it is not.

    def used_cells(self, cells: Sequence[str]) -> list[str]:
        return [cells[column] for column in self.used if column < len(cells)]

    def has_value(self, cells: Sequence[str]) -> bool:
        return any(map(is_value, self.used_cells(cells)))

    def checked_names(self, options: ReadOptions, label: str) -> list[str]:
        given, first = options.column_names, self.sample[0][0] if self.sample else 1
        if self.doubt and not options.header_line:
            raise LsqError(
                f"In {label}, {self.doubt}. Keep one table in a file, or give the --header-line of the last."
            )
        if given and self.sample and not self.width <= len(given) <= max(self.width, len(self._header)):
            raise LsqError(f"--columns gives {len(given)} names, but {label} has {self.width} columns. Name them all.")
        if not self.names and not self.width:
            raise LsqError(f"There are no data in {label}.")
        if not self.names:
            example = f", such as {','.join(options.sought)} if that is it" if len(options.sought) == self.width else ""
            error = NoHeaderError(
                f"No header that names each of the {self.width} columns was found above line {first} of {label}. "
                f"Name them in their order with --columns{example}, or give --header-line."
            )
            error.width = self.width
            raise error
        if len(self.names) < self.width and all(self._header) and len(self._header) < self.width:
            names, spare = ",".join(self.names), ",".join(f"other{k + 1}" for k in range(self.width - len(self.names)))
            raise LsqError(
                f"The header of {label} has {len(self.names)} names, but line {first} has {self.width} cells. If the "
                f"first are row names, give --columns {spare},{names}. If the last have no name, give --columns "
                f"{names},{spare}. If a cell holds the separator, quote it."
            )
        return self.names + [""] * (max(self.width, len(self._header)) - len(self.names))

    @property
    def _header(self) -> list[str]:
        return self.heading[0][1] if self.heading else []


def trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


@lru_cache(maxsize=1 << 12)
def is_value(cell: str) -> bool:
    return any(map(str.isdigit, cell)) and (bool(possible_marks(cell)) or looks_like_time(cell))


def is_word(cell: str) -> bool:
    return cell.lower() not in MISSING and not is_value(cell) and not possible_marks(cell)


def is_blank(cells: Sequence[str]) -> bool:
    """Or only a rule."""
    return not any(cells) or bool(_RULE.fullmatch("".join(cells)))


def is_comment(cells: Sequence[str]) -> bool:
    """#N/A and #DIV/0! are a spreadsheet's values."""
    return cells[0].startswith("#") and not re.fullmatch(r"#N/A|#[\w/]+[!?]", cells[0], re.IGNORECASE)


def find_layout(rows: Sequence[Row], options: ReadOptions, spaced: bool = False) -> Layout:
    """The header is the row with most of the model's names, or else the top of the words just above the data."""
    rows = [row for row in rows if not is_blank(row[1]) and not options.skips(row[0])]
    valued = [cells for _, cells in rows if any(map(is_value, cells))]
    plain = [cells for cells in valued if not is_comment(cells)] or valued
    late = plain[len(plain) // 2 :]  # Titles and settings may hold numbers too, but they come first.
    length = Counter(map(len, reversed(late))).most_common(1)[0][0] if late else 0
    late = [cells for cells in late if len(cells) == length]
    counts = Counter(column for cells in late for column, cell in enumerate(cells) if is_value(cell))
    columns = frozenset(column for column, count in counts.items() if 2 * count >= len(late)) or frozenset(counts)
    width, sought = max((len(trimmed(cells)) for cells in late), default=0), set(map(folded, options.sought))

    def merit(row: Row) -> tuple[int, bool]:
        names = trimmed(_names(row[1]))
        matches = len(sought & set(map(folded, names)))
        fits = len(names) == width if spaced else len(names) >= width
        plausible = fits or len(names) == width - 1 or not (spaced or is_comment(row[1]))
        return matches if plausible else 0, fits

    if options.header_line:
        top = next((k for k, row in enumerate(rows) if row[0] >= options.header_line), len(rows))
    elif not options.column_names and any(merit(row)[0] for row in rows):
        best = max(rows, key=merit)
        top = rows.index(best)
        for k in range(top + 1, _first_data(rows, top + 1, columns, options)):
            top = k if merit(rows[k]) == merit(best) else top
    else:
        top = _top_of_words(rows, columns, width, spaced)
    header = _names(rows[top][1]) if 0 <= top < len(rows) else []
    names = options.column_names or trimmed(header)
    used = frozenset(k for k, name in enumerate(names) if folded(name) in sought) or columns
    labels = {k for k in used - columns if all(is_word(cells[k]) for cells in late if k < len(cells) and cells[k])}
    used = used - labels or used  # A category's words say nothing of where the data is.
    first = _first_data(rows, top + 1, used if header else columns, options)
    heading = [(rows[top][0], header), *rows[top + 1 : first]] if header else []
    matches, above = len(sought & {*map(folded, names)}), [row for row in rows[: max(top, 0)] if not is_comment(row[1])]
    # Another table may stand above, if the model's names tell the two apart.
    apart = above and any(map(is_word, above[0][1])) and max(map(merit, above))[0] < matches
    values = [line for line, cells in above if len(trimmed(cells)) > 1 and all(map(is_value, trimmed(cells)))]
    doubt = f"line {values[0]} holds data, above the header" if len(values) > 1 and header and not apart else ""
    rivals = (
        row[0]
        for row in rows[first:]
        if merit(row)[0] >= matches > 1 and trimmed(_names(row[1])) != names and not is_comment(row[1])
    )
    if not options.column_names and (rival := next(rivals, None)):
        doubt = f"lines {rows[top][0]} and {rival} both hold the model's names"
    return Layout(heading, names, rows[first:], length, width, columns, used, matches, doubt)


def _names(cells: list[str]) -> list[str]:
    """numpy.savetxt writes its header as a comment."""
    return [
        " ".join(name.split()) if "\n" in name else name
        for name in (re.sub("^(#[# ]*|% +|! *)", "", cells[0]) or cells[0], *cells[1:])
    ]


def _first_data(rows: Sequence[Row], start: int, columns: frozenset[int], options: ReadOptions) -> int:
    """Rows that have words in these columns, and no value, are units or formats."""
    for k in range(start, len(rows)):
        cells = rows[k][1]
        present = [cells[column] for column in columns if column < len(cells)]
        commented = is_comment(cells) and (0 in columns or cells[0][1:2] in ("", " "))
        numeric = any(is_value(cell) or _NEARLY_A_NUMBER.match(cell) for cell in present)
        named = options.keeps(rows[k][0]) or not set(options.markers).isdisjoint(present)
        if not commented and (numeric or named or not any(map(is_word, present or cells))):
            return k
    return len(rows)


def _top_of_words(rows: Sequence[Row], columns: frozenset[int], width: int, spaced: bool) -> int:
    """Or -1 if the data has no such row above it."""

    def is_heading(cells: list[str]) -> bool:
        present = [cells[column] for column in columns if column < len(cells)]
        fits = len(trimmed(cells)) >= max(width - 1, min(width, 2)) and not (spaced and len(cells) > width)
        return fits and 2 * sum(map(is_word, present)) >= len(columns) and not any(map(is_value, present))

    whole = (k for k, (_, cells) in enumerate(rows) if len(cells) >= width and not is_comment(cells))
    start = next((k for k in whole if not any(is_word(rows[k][1][column]) for column in columns)), len(rows))
    headings = [k for k in range(start if columns else min(len(rows), 1)) if not columns or is_heading(rows[k][1])]
    plain = [k for k in headings if not is_comment(rows[k][1])]
    top = plain[-1] if plain else start - 1 if start - 1 in headings and len(rows[start - 1][1]) == width else -1
    while top - 1 in plain and rows[top - 1][0] + 1 == rows[top][0] and len(trimmed(rows[top - 1][1])) >= width:
        top -= 1
    return top
