"""Finds a category's level in a column of any type. Text is the one type that every other can be cast to."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal

import numpy as np

from lsqsym.runtime.levels import NUMERAL

_TRUTHS = ("false", "False", "FALSE", "0", "0."), ("true", "True", "TRUE", "1", "1.")
_SMALL_FLOAT = re.compile(r"-?\d(\.\d+)?e-\d\d+")  # As Python labels one.
_PLAIN_EXPONENTS = range(-4, 6)  # Outside these, some database writes a float with an exponent.
_SQLITE_DIGITS = 15  # Of a float that is cast to text.


def spelling_of(column: str, labels: Sequence[str]) -> str:
    """The SQL for a cell's text. A numeral loses the zeros that end its fraction, unless they are part of a label."""
    text = f"trim(CAST({column} AS TEXT))"
    if not any(_is_number(label) or label in ("true", "false") for label in labels):
        return text
    numeral = f"replace({text}, ',', '.')"
    cases = []
    if padded := [label for label in labels if NUMERAL.fullmatch(label) and "." in label and label.endswith("0")]:
        cases.append(f"WHEN {numeral} IN ({', '.join(map(_string, padded))}) THEN {numeral}")
    cases.append(f"WHEN ltrim({numeral}, '-0123456789') LIKE '.%' AND ltrim({numeral}, '-.0123456789') = ''")
    cases.append(f"    THEN rtrim({numeral}, '0')")
    return "\n    ".join(["CASE", *cases, f"ELSE {text}"]) + "\nEND"


def spelling_rows(labels: Sequence[str]) -> list[str]:
    """For each level, the rows of a VALUES that pair its spellings with its number."""
    numbered = enumerate(_spellings(labels))
    return [", ".join(f"({_string(text)}, {level})" for text in texts) for level, texts in numbered]


def _string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _spellings(labels: Sequence[str]) -> list[list[str]]:
    """For each level, what `spelling_of` can give. A text that could mean two levels goes to neither."""
    is_boolean = {*labels} <= {"false", "true"} or {*labels} <= {"0", "1"}
    meanings = defaultdict(set)
    for level, label in enumerate(labels):
        for text in _other_spellings(label, is_boolean):
            meanings[text].add(level)

    found = [[label] for label in labels]
    for text, levels in meanings.items():
        if len(levels) == 1 and text not in labels:
            found[levels.pop()].append(text)
    return found


def _is_number(label: str) -> bool:
    return bool(NUMERAL.fullmatch(label) or _SMALL_FLOAT.fullmatch(label))


def _other_spellings(label: str, is_boolean: bool) -> Iterator[str]:
    if is_boolean or label in ("true", "false"):
        words = _TRUTHS[label in ("true", "1")]
        yield from words if is_boolean else filter(str.isalpha, words)
    if not _is_number(label):
        return
    number = Decimal(label)
    yield from _numerals(number)
    if number == 0:
        yield from _numerals(number.copy_negate())
    if number != number.to_integral_value():
        # A float is printed with fewer digits than its label may have.
        yield from _numerals(Decimal(f"{float(number):.{_SQLITE_DIGITS}g}"))
        if float(single := np.float32(label)) == float(number):
            yield from _numerals(Decimal(str(single)))


def _numerals(number: Decimal) -> Iterator[str]:
    """As integers, decimals and floats are printed, without the zeros that end a fraction."""
    whole, _, fraction = f"{number:f}".partition(".")
    fraction = fraction.rstrip("0")
    if not fraction:
        yield whole
    yield f"{whole}.{fraction}"
    if whole in ("0", "-0"):  # DuckDB leaves this zero out of a DECIMAL(2, 2).
        yield f"{whole.removesuffix('0')}.{fraction}"
    if number and number.adjusted() not in _PLAIN_EXPONENTS:
        mantissa = f"{number:e}".partition("e")[0]
        first, _, rest = mantissa.partition(".")
        rest = rest.rstrip("0")
        exponent = f"e{number.adjusted():+03}"
        yield f"{first}.{rest or 0}{exponent}"
        if not rest:
            yield first + exponent
