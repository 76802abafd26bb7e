"""The words that call a row a summary of others, and quick searches for them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

_TOTALS = (
    "total|totals|totale|totali|totaux|totaal|totalt|sum|sums|summa|summe|somma|somme|suma|soma|gesamt|insgesamt"
    "|ergebnis|razem|celkem|toplam|összesen|yhteensä|итого|всего|сумма|合計|合计|小計|小计|総計|總計|总计|합계|소계|총계"
)
_PARTS = "grand|sub|sous|zwischen|gesamt|teil|end"  # As in Subtotal and Zwischensumme.
_STATISTICS = (
    r"mean|avg|mittelwert|平均|平均值|平均値|평균|stdev|stddev|st dev|std dev|st\.dev|st\. dev|std\.dev|std\. dev"
    r"|std deviation|std\. deviation|standard deviation"
)
# These are ratings and parts of names too, so they count only in a row's first cell.
_EVERYDAY = (
    "average|moyenne|mittel|durchschnitt|media|medio|média|promedio|gemiddelde|medel|średnia|среднее|median|minimum"
    r"|maximum|variance|std error|std\. error|standard error"
)
# A name, a state, a wind or a standard may be spelled so too.
_SHORT = "min|max|sd|std|se|sem|cv|rsd|n|count|var|range|mode|iqr"

_WORD = rf"(?:(?:{_PARTS})[ -]?)?(?:{_TOTALS}|{_STATISTICS})"
IN_ANY_CELL = re.compile(rf"\W*{_WORD}\W*", re.IGNORECASE)
# As in Total North, Average (n=5) or North Median. =SUM(A1) is none.
_IN_FIRST_CELL = re.compile(
    rf"(?!=\w)\W*(?:(?:{_WORD}|average)\b.*|(?:.*\s)?(?:{_WORD}|{_EVERYDAY})\W*)", re.IGNORECASE
)
_IS_SHORT = re.compile(rf"\W*({_SHORT})\W*", re.IGNORECASE)


class Label(NamedTuple):
    row: int  # In its block.
    column: int
    text: str


def labels_in(rows: Iterable[tuple[int, Sequence[str]]]) -> Iterator[Label]:
    """From each row's place in its block, and its cells. Short words need a long one beside them, or Min and Max."""
    found = filter(None, (_label_of(row, cells) for row, cells in rows))
    for _, neighbours in groupby(enumerate(found), lambda pair: pair[1].row - pair[0]):
        run = [label for _, label in neighbours]
        short = [word[1].lower() for label in run if (word := _IS_SHORT.fullmatch(label.text))]
        if len(short) < len(run) or {"min", "max"} <= {*short}:
            yield from run


@lru_cache(maxsize=1 << 12)
def series_of(text: str) -> str:
    """The same for S4 and S5, and for Run a and Run b."""
    return re.sub(r"\d+|\b[A-Za-z]\b", "#", text)


def _label_of(row: int, cells: Sequence[str]) -> Label | None:
    is_first = True
    for column, cell in enumerate(cells):
        may_be_word = cell[:1] > "9" or cell[-1:] > "9"
        if may_be_word and _is_label(cell, is_first):
            return Label(row, column, cell)
        is_first = is_first and not cell
    return None


@lru_cache(maxsize=1 << 12)
def _is_label(cell: str, is_first: bool) -> bool:
    patterns = (_IN_FIRST_CELL, _IS_SHORT) if is_first else (IN_ANY_CELL,)
    return any(pattern.fullmatch(cell) for pattern in patterns)


# Long files are searched by Polars or Arrow, in two steps. Both may find too much, but neither misses a label.


def caseless(data: Any) -> bytes:
    """UTF-8 as ASCII, without the bit that tells A from a. A search that ignores case is six times slower."""
    return (np.frombuffer(data, np.uint8) & 0b01011111).tobytes()


@cache
def in_caseless_text() -> tuple[str, str]:
    """Patterns for the words that may start a label, and for those that can only end one."""
    return _any_of(f"{_TOTALS}|{_STATISTICS}|average|max"), _any_of(_EVERYDAY)


def _any_of(words: str) -> str:
    """Without a word that ends in another, since only a few dozen can be sought by vector instructions."""
    cases = (str.lower, str.title, str.upper)
    spellings = {caseless(case(word).encode()) for word in words.replace("\\", "").split("|") for case in cases}
    shortest = (word for word in spellings if sum(map(word.endswith, spellings)) == 1)
    return "|".join("".join(rf"\x{code:02x}" for code in word) for word in sorted(shortest))


def in_one_line(separator: str) -> str:
    """For the second step, which looks at each line of a text in which the first found a word."""
    between, signs = rf"\x{ord(separator):02x}", "[^a-z0-9]*"
    end_of_cell = f"{signs}(?:{between}|$)"
    any_cell = f"(?:^|{between}){signs}{_WORD}{end_of_cell}"
    last_word = f'(?:[^{between}]*|"[^"]*)(?:{_WORD}|{_EVERYDAY})'
    first_cell = f"(?:{_WORD}|average)(?:[^a-z]|$)|(?:{last_word}|{_SHORT}){end_of_cell}"
    return f"(?i){any_cell}|^{signs}(?:{first_cell})"
