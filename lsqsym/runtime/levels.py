"""Turns a category's labels into the numbers of their levels."""

from __future__ import annotations

import operator
import re
import unicodedata
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lsqsym.runtime.model import Array
from lsqsym.runtime.rows import FitError

NUMERAL = re.compile(r"-?\d+(\.\d+)?")


def level_numbers(
    name: str, labels: ArrayLike, levels: list[str], gaps: bool = False
) -> Array:
    """Replace each label of the category `name` by its place among the `levels`.

    With `gaps`, a missing label becomes NaN.
    """
    given = np.asanyarray(labels, object)
    cells = given.ravel().tolist()
    number_of_label = {label: float(number) for number, label in enumerate(levels)}
    if gaps:
        number_of_label[""] = np.nan

    # Working out a label is slow, so it is done once for each distinct cell.
    number_of_cell: dict[Any, float] = {}
    for cell in dict.fromkeys(cells):
        label = label_of(cell)
        if label not in number_of_label:
            fault = f"has the unknown level {label}" if label else "has a missing value"
            # A missing value equals nothing, so the row is found by identity.
            row = next(k for k, each in enumerate(cells) if each is cell)
            raise FitError(
                f"{name}, whose levels are {', '.join(levels)}, {fault}", row
            )
        number_of_cell[cell] = number_of_label[label]

    numbers = map(number_of_cell.__getitem__, cells)
    return np.fromiter(numbers, float, len(cells)).reshape(given.shape)


def label_of(cell: Any) -> str:
    """Spell a cell so that one level has one label, however it was stored.

    So 2, 2.0 and "2,0" are all "2", and True and "TRUE" are both "true". A missing
    value has an empty label.
    """
    if is_missing_cell(cell):
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    text = unicodedata.normalize("NFC", str(cell).strip())
    with_decimal_point = text.replace(",", ".")
    if NUMERAL.fullmatch(with_decimal_point):
        return with_decimal_point.removesuffix(".0")
    if text.lower() in ("true", "false"):
        return text.lower()
    return text


def is_missing_cell(cell: Any) -> bool:
    """Tell whether a cell is None, or is unequal to itself, as NaN and NaT are."""
    try:
        return cell is None or bool(operator.ne(cell, cell))
    except TypeError:  # pandas' NA is neither equal nor unequal to itself.
        return True
