"""Whether a row's text is like that of the rows next to it, as S5 is after S4."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lsqsym.tables.cells import is_word
from lsqsym.tables.memory import as_list, plain_cells
from lsqsym.tables.source import Source

_COUNTER = re.compile(r"\d+|\b[A-Za-z]\b")


class Likeness(NamedTuple):
    odd_cells: list[tuple[int, str]]  # By column, those that are unlike both neighbours'.
    is_in_series: bool  # Some cell is like a neighbour's.


@lru_cache(maxsize=1 << 12)
def series_of(text: str) -> str:
    """The same for S4 and S5, and for Run a and Run b."""
    return _COUNTER.sub("#", text)


def likeness(source: Source, line: int, columns: Sequence[int]) -> Likeness:
    """It reads the file again, as far as that line."""
    rows = _rows_around(source, line, columns) if columns else {}
    own = rows.pop(line, {})
    odd_cells, is_in_series = [], False
    for column, cell in own.items():
        others = [row[column] for row in rows.values()]
        if any(_are_alike(cell, other) for other in others):
            is_in_series = True
        elif any(map(is_word, [cell, *others])):
            odd_cells.append((column, cell))
    return Likeness(odd_cells, is_in_series)


def _are_alike(first: str, second: str) -> bool:
    if first.isdecimal() and second.isdecimal():  # As rows are numbered.
        return abs(float(first) - float(second)) == 1
    return is_word(first) and is_word(second) and series_of(first) == series_of(second)


def _rows_around(source: Source, line: int, columns: Sequence[int]) -> dict[int, dict[int, str]]:
    """By line and column, the text of one row and of those above and below it."""
    found = {}
    for block in source.blocks(dict.fromkeys(columns, lambda: None)):
        place = int(np.searchsorted(block.lines, line))
        near = slice(max(place - 1, 0), place + 2)
        cells = {k: as_list(plain_cells(block.cells[k][near])) for k in columns}
        for row, number in enumerate(block.lines[near]):
            found[number] = {k: "" if each[row] is None else str(each[row]).strip() for k, each in cells.items()}
        if max(found, default=0) > line:
            break
    above = [number for number in found if number < line]
    from_own = [number for number in found if number >= line]
    return {number: found[number] for number in [*above[-1:], *from_own[:2]]}
