"""How a table lies in a file's opening rows: its header, any units, and then its data."""

from collections.abc import Sequence
from dataclasses import dataclass

from lsqsym.naming import folded
from lsqsym.tables.cells import Row, as_names, cells_at, is_blank, is_comment, is_value, is_word, trimmed
from lsqsym.tables.header import HeaderSearch
from lsqsym.tables.options import ReadOptions
from lsqsym.tables.shape import Shape, shape_of


@dataclass(frozen=True)
class Layout:
    heading: Sequence[Row]  # The header, if there is one, and then any rows of units.
    sample: Sequence[Row]  # The first rows of data.
    names: list[str]
    shape: Shape
    used: frozenset[int]  # The model's columns of values or, where it names none, all of them.
    matches: int  # How many of the model's names the header has.
    data_above: int | None  # The line of some data above the header, which may be of the same table.
    rival: int | None  # A later line that has the model's names too.

    @property
    def header(self) -> list[str]:
        """As it is written. The `names` may replace it."""
        return self.heading[0][1] if self.heading else []

    def used_cells(self, cells: Sequence[str]) -> list[str]:
        return cells_at(self.used, cells)

    def value_cells(self, cells: Sequence[str]) -> list[str]:
        return cells_at(self.used | self.shape.value_columns, cells)

    def has_value(self, cells: Sequence[str]) -> bool:
        return any(map(is_value, self.used_cells(cells)))


def find_layout(rows: Sequence[Row], options: ReadOptions, spaced: bool = False) -> Layout:
    """Find the header, then the shape of the data below it, then the model's columns, and then the first row."""
    first_line = options.header_line or 1
    rows = [
        (line, cells) for line, cells in rows if line >= first_line and not (is_blank(cells) or options.skips(line))
    ]
    search = HeaderSearch(rows, options, spaced)
    top = _header_among(rows, search, options)
    if top is None:
        names = options.column_names
        start = search.start_without_header()
        start = _start_of_points(rows, start, search.shape) if options.new_points else start
        used = _used_columns(names, search.shape, options)
        return Layout([], rows[start:], names, search.shape, used, search.matches(names), None, None)

    header = as_names(rows[top][1])
    names = options.column_names or trimmed(header)
    shape = _shape_below(rows[top + 1 :], search.shape)
    used = _used_columns(names, shape, options)
    start = top + 1 if options.new_points else search.start_of_data(top + 1, used)
    is_settled = options.header_line is not None
    return Layout(
        heading=[(rows[top][0], header), *rows[top + 1 : start]],
        sample=rows[start:],
        names=names,
        shape=shape,
        used=used,
        matches=search.matches(names),
        data_above=None if is_settled else _data_above(rows, top, names, search),
        rival=None if is_settled or options.column_names else _rival(rows, start, names, search),
    )


def _header_among(rows: Sequence[Row], search: HeaderSearch, options: ReadOptions) -> int | None:
    if options.header_line:
        return 0 if rows else None
    top = None if options.column_names else search.by_names()
    return search.by_position() if top is None else top


def _start_of_points(rows: Sequence[Row], start: int, shape: Shape) -> int:
    """With no header, whole rows of words just above the numbers may be new points too."""
    while start and len(rows[start - 1][1]) == shape.length and not is_comment(rows[start - 1][1]):
        start -= 1
    return start


def _shape_below(below: Sequence[Row], of_file: Shape) -> Shape:
    """That of the header's own table, where the file holds another with more or fewer cells in a row."""
    own: list[Row] = []
    for line, cells in below:
        if any(map(is_value, cells)):
            own.append((line, cells))
        elif own and sum(map(is_word, cells)) > 1 and not is_comment(cells):  # The next header.
            break
    shape = shape_of(own)
    return shape if own and (shape.length, shape.width) != (of_file.length, of_file.width) else of_file


def _used_columns(names: Sequence[str], shape: Shape, options: ReadOptions) -> frozenset[int]:
    sought = {*map(folded, options.sought)}
    named = frozenset(column for column, name in enumerate(names) if folded(name) in sought)
    # A category's words say nothing of where the data is.
    with_values = frozenset(column for column in named if not shape.holds_only_words(column))
    return with_values or named or shape.value_columns


def _data_above(rows: Sequence[Row], top: int, names: Sequence[str], search: HeaderSearch) -> int | None:
    """Another table may stand above, if it has a header of its own with fewer of the model's names."""
    above = [index for index in range(top) if not is_comment(rows[index][1])]
    filled = [(rows[index][0], trimmed(rows[index][1])) for index in above]
    data = [line for line, cells in filled if len(cells) > 1 and all(map(is_value, cells))]
    if len(data) < 2:  # One such line is as likely to be a title's date and number.
        return None
    has_own_header = any(map(is_word, rows[above[0]][1]))
    has_fewer_names = max(search.merit(index).matches for index in above) < search.matches(names)
    return None if has_own_header and has_fewer_names else data[0]


def _rival(rows: Sequence[Row], start: int, names: list[str], search: HeaderSearch) -> int | None:
    """A different row with as many of the model's names. A single name may be a cell of data."""
    matches = search.matches(names)
    for index in range(start, len(rows)) if matches > 1 else ():
        line, cells = rows[index]
        if search.merit(index).matches >= matches and trimmed(as_names(cells)) != names and not is_comment(cells):
            return line
    return None
