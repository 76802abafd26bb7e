"""Numbers as people write them."""

import re

MISSING = frozenset(["", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "nat", "null", "none"])
_INFINITIES = {f"{sign}{word}": f"{sign}inf" for sign in ("", "+", "-") for word in ("inf", "infinity")}
_WORDS = {"true": "1", "false": "0", **_INFINITIES}
_TIDY = str.maketrans("−–\u00a0\u202f\u2009’Dd０１２３４５６７８９．，－＋", "--   'ee0123456789.,-+")


def _pattern(mark: str, group: str) -> re.Pattern[str]:
    whole = rf"\d*|[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    return re.compile(rf"([-+]?)(?=[{mark}]?\d)({whole})(?:[{mark}](\d*))?([eE][-+]?\d{{1,4}})?")


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def plain_number(text: str, mark: str) -> str | None:
    """The number in Python's spelling, if the text is one with this decimal mark."""
    found = _PATTERNS[mark].fullmatch(text if text.isascii() and "d" not in text.lower() else text.translate(_TIDY))
    if found is None:
        return _WORDS.get(text.lower())
    sign, whole, fraction, exponent = found.groups("")
    digits = "".join(filter(str.isdigit, whole)) or "0"
    return f"{sign}{digits}.{fraction}{exponent}" if fraction else f"{sign}{digits}{exponent}"


def possible_marks(text: str) -> list[str]:
    """The decimal marks with which the text is a number: both for 12 and 1,234, one for 0,5, none for a word."""
    return [mark for mark in _PATTERNS if plain_number(text, mark)]
