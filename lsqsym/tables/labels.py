"""The words that call a row a summary of others."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

_TOTALS = (
    "totals?|total[ei]|totaux|totaal|totalt|sums?|summ[ae]|somm[ae]|s[uo]ma|gesamt|insgesamt|ergebnis|razem|celkem"
    "|toplam|összesen|yhteensä|итого|всего|сумма|[合小総总總][計计]|[합소총]계"
)
_PARTS = "grand|sub|sous|zwischen|gesamt|teil|end"  # As in Subtotal and Zwischensumme.
_STATISTICS = (
    "mean|average|avg|moyenne|mittel(?:wert)?|durchschnitt|m[eé]di[ao]|promedio|gemiddelde|medel|średnia|среднее"
    "|平均[值値]?|평균|median|minimum|maximum|variance|st(?:d|andard)?[ .]*dev(?:iation)?|std"
)
_SHORT = "min|max|sd|sem?|cv|rsd|n|count"  # A name, a state or a unit may be spelled so too.

_TOTAL = rf"(?:(?:{_PARTS})[ -]?)?(?:{_TOTALS})"
_IN_ANY_CELL = re.compile(rf"\W*{_TOTAL}\W*", re.IGNORECASE)
# As a spreadsheet's North Total or North Average. In a later cell, "average" may well be a rating.
_IN_FIRST_CELL = re.compile(rf"\W*(?:{_TOTAL}\b.*|(?:.*\s)?(?:{_TOTAL}|{_STATISTICS})\W*)", re.IGNORECASE)
_IS_SHORT = re.compile(rf"(?:{_SHORT})\W*", re.IGNORECASE)

# Text in which this finds nothing holds no label. It is in the syntax that Python, Polars and Arrow share.
MAY_HOLD_LABEL = rf"(?im){_TOTALS}|{_STATISTICS}|^[^a-z0-9\n]*(?:{_SHORT})(?:[^a-z0-9]|$)"
# The same for ASCII text, several times quicker: a search for at most 64 plain strings runs on vector instructions.
_STEMS = "tot sum som gesa erge raze celk topl mea ave avg moy mitt durc medi del min max vari dev std"
MAY_HOLD_ASCII_LABEL = "|".join(f"{stem}|{stem.title()}|{stem.upper()}" for stem in _STEMS.split())


class Label(NamedTuple):
    row: int  # In its block.
    column: int
    text: str

    @property
    def is_short(self) -> bool:
        return bool(_IS_SHORT.fullmatch(self.text))


def labels_in(rows: Iterable[tuple[int, Sequence[str]]]) -> Iterator[Label]:
    """From each row's place in its block, and its cells."""
    for row, cells in rows:
        is_first = True
        for column, cell in enumerate(cells):
            may_be_word = cell[:1] > "9" or cell[-1:] > "9"
            if may_be_word and _is_label(cell, is_first):
                yield Label(row, column, cell)
                break
            is_first = is_first and not cell


def _is_label(cell: str, is_first: bool) -> bool:
    patterns = (_IN_FIRST_CELL, _IS_SHORT) if is_first else (_IN_ANY_CELL,)
    return any(pattern.fullmatch(cell) for pattern in patterns)
