"""The last rows of a table, which may be notes on it or summaries of it. A summary is known by its arithmetic."""

import math
import re
from collections.abc import Sequence
from copy import deepcopy
from decimal import Decimal

import numpy as np

from lsqsym.tables.account import unsure
from lsqsym.tables.layout import Layout, Row, is_value, is_word
from lsqsym.tables.numerals import plain_number
from lsqsym.tables.source import Tallies

_MOST_SUMMARIES = 10
# A label never skips a row by itself. The first kind stops the reading where the arithmetic does not bear it out.
_SUMS = re.compile(r"((grand|sub) ?)?(totals?|sum|mean|average)\W*", re.IGNORECASE)
_STATISTICS = re.compile(rf"{_SUMS.pattern}|(avg|median|sd|std ?dev|min(imum)?|max(imum)?|n|count)\W*", re.IGNORECASE)


def is_note(cells: Sequence[str], layout: Layout) -> bool:
    """Words that cannot be a row of data, whatever was meant to part its cells."""
    words, present = re.findall(r"[^\s,;|]+", " ".join(cells)), layout.used_cells(cells)
    if len(cells) == layout.length and all(each and " " not in each for each in present) and cells[0][-1:] != ":":
        return False
    # A short label with empty cells after it is a row whose values are missing.
    is_prose = len(words) > 2 or ":" in cells[0] or len(cells) < layout.length
    wordy = any(map(is_word, present)) or (is_prose and not layout.has_value(cells))
    return wordy and layout.length > 1 and 3 * sum(any(map(str.isdigit, word)) for word in words) <= len(words)


def summary_lines(rows: Sequence[Row], layout: Layout, tallies: Tallies, label: str, after: int) -> list[int]:
    """Among the last rows, `after` a line. `tallies` are those of the rows before them, by column."""
    rows, tallies = [row for row in rows if _numbers(row[1], tallies)], deepcopy(tallies)
    labels = [_label(row, [*layout.sample, *rows], layout) for row in rows[-_MOST_SUMMARIES:]]
    for k, (line, cells) in enumerate(rows):
        numbers = {column: float(number) for column, number in _numbers(cells, tallies).items()}
        if len(rows) - k <= len(labels) and line > after and (count := min(tallies[j].count for j in numbers)) > 1:
            (text, foreign), *later = labels[k - len(rows) :]
            chance = _chance(cells, tallies, foreign and not _SUMS.fullmatch(text))
            rest = zip(later, rows[k + 1 :], strict=True)
            closes = all(odd or _chance(row[1], tallies, True) < math.inf for (_, odd), row in rest)
            large = all(tallies[column].is_near_total(number) for column, number in numbers.items())
            # A mean alone, under a label like any other, may be a check standard.
            if closes and text and chance < (math.inf if foreign else 1e-3 if large or later else 0):
                return [number for number, _ in rows[k:]]
            likely = chance < (math.inf if foreign else 0.05 if text and count > 2 else 0.01 if count > 3 else 0)
            labelled = all(name for name, _ in later)
            if _SUMS.fullmatch(text) or (labelled and (likely or (text and large and count > 3))):
                raise unsure(line, label, "may be a summary of the rows above")
        for column, number in numbers.items():
            tallies[column].add(np.array([number]))
    return []


def _numbers(cells: Sequence[str], tallies: Tallies) -> dict[int, Decimal]:
    """With the places that were written."""
    texts = {column: cells[column] for column in tallies if column < len(cells) and is_value(cells[column])}
    plain = {k: plain_number(text, tallies[k].mark) or plain_number(text, ",") for k, text in texts.items()}
    return {column: Decimal(text) for column, text in plain.items() if text}


def _label(row: Row, rows: Sequence[Row], layout: Layout) -> tuple[str, bool]:
    """A word that no other row has in its column, and whether it is foreign there, as a word among numbers is."""
    for column, cell in enumerate(row[1]):
        others = (cells[column : column + 1] for line, cells in rows if line != row[0])
        if is_word(cell) and (cell.lower() == "subtotal" or [cell] not in others):
            among_values = column in layout.value_columns and not any(map(str.isdigit, cell))
            return cell, among_values or bool(_STATISTICS.fullmatch(cell))
    return "", False


def _chance(cells: Sequence[str], tallies: Tallies, any_statistic: bool) -> float:
    """That a row of data would agree so well with each column's sum or mean. Infinite if this one does not."""
    chance = 1.0
    for column, number in _numbers(cells, tallies).items():
        tally, value, places = tallies[column], float(number), min(int(number.as_tuple().exponent), 300)
        total, mean, *others = tally.statistics()
        slack = 0.51 * 10.0**places + 1e-12 * abs(value)
        # The values in a sum may have been rounded too.
        wider = slack * (1 + tally.count**0.5) if places < 0 else slack
        statistics = [mean, *others] if any_statistic else [mean]
        agrees = any(abs(value - each) <= slack for each in statistics)
        if not (agrees or abs(value - total) <= wider):
            return math.inf
        spread = max(abs(value - mean), (tally.high - tally.low) / 4, 1e-300)
        chance *= min(2 * (slack if agrees else wider) / spread, 1)
    return chance
