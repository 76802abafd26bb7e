"""Two labels that are probably one name, written in two ways. They are asked about, and never joined."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from decimal import Decimal

from lsqsym.runtime.levels import NUMERAL
from lsqsym.tables.faults import DataError, Mend, Spot

UNDECODED = "\ufffd"
_STRAY = re.compile(r"[.。](?!\d)|[\u200b\ufeff]")  # A full stop that is no decimal point, or a space of no width.
_LONGEST_CODE = 2  # Short codes differ by case: Aa is not AA.


def two_spellings(labels: Iterable[str]) -> tuple[str, str] | None:
    first: dict[Decimal | str, str] = {}
    for label in labels:
        if (other := first.setdefault(_meaning(label), label)) != label:
            return other, label
    return None


def _meaning(label: str) -> Decimal | str:
    if not (label.isascii() and label.isalnum()):
        label = " ".join(_STRAY.sub("", unicodedata.normalize("NFKC", label)).split())
    if NUMERAL.fullmatch(label):
        return Decimal(label)
    return label.casefold() if len(label) > _LONGEST_CODE else label


def refuse_two_encodings(column: str, labels: Collection[str]) -> None:
    """A file is decoded in one way from top to bottom, so any part in another encoding shows in its labels."""
    accented = {label for label in labels if not label.isascii()}
    for label in sorted(accented):
        if UNDECODED in label:
            cause = f"Column {column} holds text in another encoding than the file's start."
            raise DataError(cause, Spot(column=column), [Mend({"encoding": "cp1252"}, "if it is from Windows")])
        misread = label.encode(errors="replace").decode("cp1252", "replace").strip()
        if misread in accented:
            cause = (
                f"Column {column} has both {label} and {misread}, so a part of it was written in Windows-1252 and a "
                "part in UTF-8. Save each part in UTF-8, and join them again."
            )
            raise DataError(cause, Spot(column=column))
