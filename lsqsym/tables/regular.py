"""The quick reading of a block of text, by Polars. It declines any block that it might read differently."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lsqsym.tables.cells import Row
from lsqsym.tables.dialect import SPACES, WIDE_SPACES
from lsqsym.tables.labels import caseless, in_caseless_text, in_one_line
from lsqsym.tables.source import Wanted

_NEWLINE, _SPACE, _QUOTE = b'\n "'
_PART = 1 << 16  # Of bytes. Small copies reuse their memory, and stay in the processor's cache.
_SIGN = "(?:[A-Z]?[^A-Z])"  # In caseless text, one that is not ASCII may seem to start with a letter.


def read_regular(
    data: bytes, separator: str, names: Sequence[str], wanted: Wanted, line: int, heading: Sequence[Row]
) -> tuple[dict[int, Any], Sequence[int], list[int]] | None:
    """The wanted cells, each row's line and the blank lines' places, if every other line is one plain row."""
    quoted, spaced = b'"' in data, separator == SPACES
    if separator == WIDE_SPACES or (b"#" in data and re.search(rb"(?m)^[ \t]*#", data)):
        return None
    if quoted and (spaced or data.count(b'"') % 2 or f'{separator} "'.encode() in data):
        return None
    data = _single_spaced(data) if spaced else data
    codes = np.frombuffer(data, np.uint8)
    count = _count(codes, _NEWLINE) + (not data.endswith(b"\n"))
    # Rows that end in a separator have one more column than the header, which must be empty.
    first, mark = data[: data.find(b"\n")].rstrip(b"\r"), separator.encode()
    width = len(names) + (first.endswith(mark) and first.count(mark) >= len(names))
    frame = _parse(data, separator, wanted, range(len(names) - 1, width))
    if frame is None or frame.height != count or (width > len(names) and frame[:, -1].null_count() < count):
        return None

    # Polars refuses surplus cells only if it reads every column. Otherwise, with no row short, the right total
    # of separators leaves none long.
    lines: Any = range(line, line + count)
    blank: list[int] = []
    short = frame[str(width - 1)].has_nulls()
    if short or (frame.width < width and _count(codes, ord(separator)) != count * (width - 1)):
        ends = np.append(np.flatnonzero(codes == _NEWLINE), len(codes))[:count]
        if frame.width < width and _most_cells(codes, ends, separator, quoted) > width:
            return None
        starts, filler = np.append(0, ends + 1), f' \t\r"{separator}'.encode()
        empty = frame.select(pl.all_horizontal(pl.all().is_null())).to_series().arg_true().to_list()
        blank = [row for row in empty if not data[starts[row] : ends[row]].strip(filler)]
        if any(data.count(mark, starts[row], ends[row]) < width - 1 for row in {*empty} - {*blank}):
            return None
        if blank:
            rows = np.delete(np.arange(count), blank)
            frame, lines = frame[rows], rows + line
        if spaced and frame[:, -1].has_nulls():
            return None

    cells = {position: frame[str(position)] for position in wanted}
    texts = {position: column for position, column in cells.items() if column.dtype == pl.String}
    # The header again, or a rule.
    words = [cell for _, row in heading for cell in row if cell]
    if any(
        (column.str.strip_chars().is_in(words) | column.str.contains("^[-=_+:|` ]+$")).any()
        for column in texts.values()
    ):
        return None
    return cells, lines, blank


def lines_that_may_hold_labels(data: bytes, separator: str) -> tuple[NDArray[np.intp], list[str]]:
    """Their places among the lines, and their text. Most blocks have none, which takes little time to see."""
    if not _has_word_of_a_label(data, separator):
        return np.empty(0, np.intp), []
    lines = pl.Series([data.decode("utf-8", "replace")]).str.split("\n").item()
    places = lines.str.contains(in_one_line(separator)).arg_true()
    return places.to_numpy().astype(np.intp), lines.gather(places).to_list()


def _has_word_of_a_label(data: bytes, separator: str) -> bool:
    """Summit and Media room hold none."""
    codes = np.frombuffer(data, np.uint8)
    if codes.max() < ord("A"):
        return False
    cuts = [0, *(data.find(b"\n", start) + 1 or len(data) for start in range(_PART, len(data), _PART)), len(data)]
    text = pl.Series([caseless(codes[start:end]) for start, end in pairwise(cuts)]).cast(pl.String)
    starting, ending = in_caseless_text()
    between = rf"\x{caseless(separator.encode())[0]:02x}" + r"\t" * (separator == SPACES)
    patterns = f"(?:{starting})(?:{_SIGN}|$)", rf"(?:{ending}){_SIGN}*(?:[{between}\n]|$)"
    return any(text.str.contains(pattern).any() for pattern in patterns)


def _parse(data: bytes, separator: str, wanted: Wanted, last: range) -> pl.DataFrame | None:
    """Typed if possible, then typed with the usual markers of missing values, and otherwise as text."""
    marks = {position: mark() for position, mark in wanted.items()}
    # With a decimal comma Polars still takes 1.234 for a fraction.
    mark = "," if "," in marks.values() and separator != "," and b"." not in data else "."
    floats = {position for position in marks if marks[position] == mark}
    attempts: list[tuple[set[int], list[str] | None]] = [(floats, None)] if floats else []
    if len(floats) == len(wanted) and separator != SPACES:
        attempts.append((floats, ["NA", "N/A", "n/a", "#N/A", "null", "NULL"]))
    for typed, markers in [*attempts, (set(), None)]:
        with suppress(pl.exceptions.PolarsError):
            return pl.read_csv(
                data,
                has_header=False,
                separator=separator,
                schema={str(column): pl.Float64 if column in typed else pl.String for column in range(last.stop)},
                columns=sorted({*wanted, *last}),
                null_values=markers,
                decimal_comma=mark == ",",
                missing_columns="insert",
                encoding="utf8-lossy",
            )
    return None


def _count(codes: Any, code: int) -> int:
    step = 1 << 18  # Stays in the processor's cache.
    return sum(int(np.count_nonzero(codes[start : start + step] == code)) for start in range(0, len(codes), step))


def _most_cells(codes: Any, line_ends: Any, separator: str, quoted: bool) -> int:
    separators = np.flatnonzero(codes == ord(separator))
    if quoted:
        separators = separators[np.searchsorted(np.flatnonzero(codes == _QUOTE), separators) % 2 == 0]
    return int(np.diff(np.searchsorted(separators, line_ends), prepend=0).max()) + 1


def _single_spaced(data: bytes) -> bytes:
    """Aligned columns with one space between cells, and none at either end of a line."""
    codes = np.frombuffer(data.translate(bytes.maketrans(b"\t\r", b"  ")), np.uint8)
    codes = codes[(codes != _SPACE) | np.append(False, codes[:-1] > _SPACE)]
    return bytes(codes[(codes != _SPACE) | np.append(codes[1:] != _NEWLINE, False)].data)
