"""A category's labels → the number of each one's level."""

from __future__ import annotations

import re
import unicodedata
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lsqsym.runtime.model import Array
from lsqsym.runtime.rows import FitError

NUMERAL = re.compile(r"-?\d+(\.\d+)?")


def label_of(cell: Any) -> str:
    """The same for a whole number however it is stored. Empty for a missing value."""
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    text = unicodedata.normalize("NFC", str(cell).strip())
    if NUMERAL.fullmatch(number := text.replace(",", ".")):
        return number.removesuffix(".0")
    return text.lower() if text.lower() in ("true", "false") else text


def level_numbers(name: str, labels: ArrayLike, levels: list[str]) -> Array:
    given = np.asanyarray(labels, object)
    cells, places, numbers = given.ravel().tolist(), {label: k for k, label in enumerate(levels)}, {}
    for cell in dict.fromkeys(cells):
        try:
            label = label_of(cell)
        except TypeError:  # pandas' NA is neither equal nor unequal to itself.
            label = ""
        if label not in places:
            fault = f"has the unknown level {label}" if label else "has a missing value"
            row = next(k for k, each in enumerate(cells) if each is cell)
            raise FitError(f"{name}, whose levels are {', '.join(levels)}, {fault}", row)
        numbers[cell] = places[label]
    return np.fromiter(map(numbers.__getitem__, cells), float, len(cells)).reshape(given.shape)
