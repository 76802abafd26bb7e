"""What each field of a saved fit may hold. A checksum shows no edit by a program that writes a new one."""

import math
import re
from collections.abc import Callable
from typing import Any

from lsqsym.errors import LsqError
from lsqsym.model import limits

_NUMBERS = {int, float}


def require(holds: object, field: str) -> None:
    if not holds:
        raise LsqError(f"{field} is not as lsqsym writes it")


def check(value: Any, form: Any, field: str) -> None:
    """A form is a type, a test, a dict of fields, [the form of every item], or a tuple with one for each item.

    A field whose key ends in ? may be null, and the key * stands for any names.
    """
    if isinstance(form, dict):
        require(isinstance(value, dict), field)
        for key, each in (dict.fromkeys(value, form["*"]) if "*" in form else form).items():
            name = key if "*" in form else key.removesuffix("?")
            if name not in value:
                raise LsqError(f"{field}.{name} is missing")
            if value[name] is not None or name == key:
                check(value[name], each, f"{field}.{name}")
    elif isinstance(form, list | tuple):
        require(isinstance(value, list) and (isinstance(form, list) or len(value) == len(form)), field)
        for item, each in zip(value, form * len(value) if isinstance(form, list) else form, strict=True):
            check(item, each, field)
    else:
        require(isinstance(value, form) if isinstance(form, type) else form(value), field)


def _between(low: float, high: float = math.inf) -> Callable[[Any], bool]:
    return lambda value: type(value) in _NUMBERS and low <= value <= high and math.isfinite(value)


def _whole(low: int, high: int = 2**53) -> Callable[[Any], bool]:
    return lambda value: _between(low, high)(value) and value % 1 == 0


def _list_of(*kinds: type) -> Callable[[Any], bool]:
    """Quicker than a form for each item, for lists that may be long."""
    return lambda value: isinstance(value, list) and {*map(type, value)} <= {*kinds}


def _text(pattern: str) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, str) and bool(re.fullmatch(pattern, value))


def _matrix(value: Any) -> bool:
    sparse = {"shape": (_COUNT, _COUNT), "starts": _FINITE, "columns": _FINITE, "values": _VECTOR}
    check(value, sparse if isinstance(value, dict) else [_VECTOR], "a matrix")
    return True


_NUMBER, _SIZE, _SHARE, _COUNT = _between(-math.inf), _between(0), _between(0, 1), _whole(0)
_FINITE, _VECTOR, _TEXTS = _list_of(int, float), _list_of(int, float, type(None)), _list_of(str)
_TREE = object  # Checked as it is read.
_TERMS = {"factors": [_TREE], "origin": [_NUMBER], "powers": [[(_COUNT, _whole(1, limits.POWER))]]}

FIT: dict[str, Any] = {
    "model": {
        **dict.fromkeys(["left", "offset"], _TREE),
        **dict.fromkeys(["coefficients", "variables", "searched", "named_levels"], _TEXTS),
        **dict.fromkeys(["terms", "divisors"], list),
        **dict.fromkeys(["constraints", "bounds"], _list_of(list)),
        "constants": [(str, _TREE)],
        "by_level": [(str, str)],
        "readings": _TEXTS,
        "written?": str,
        "lags": [
            {
                "name": str,
                "column": str,
                "steps": _whole(1),
                "within": _TEXTS,
                "clock?": str,
                "interval?": _SIZE,
                "across": bool,
            }
        ],
        "means": [(str, _TREE)],
        "sphere?": {"coordinates": _TEXTS, "centre": [_TREE], "radius": _TREE},
    },
    "options": {
        "weights?": [(_TREE, _TREE)],
        "sigma?": [(_TREE, _TREE)],
        "where?": str,
        "ridge?": _SIZE,
        "level": lambda value: _SHARE(value) and 0 < value < 1,
        "derived": [(str, _TREE)],
    },
    "estimates": {
        **dict.fromkeys(["s_r?", "s_t?", "deviation?"], _SIZE),
        **dict.fromkeys(["notes", "remarks"], _TEXTS),
        "coefficients": _FINITE,
        "root": _matrix,
        "r2?": _between(-math.inf, 2),
        "n": _whole(1),
        "digits": _NUMBER,
        "poisson_likelihood?": _NUMBER,
        "robust?": {
            "name": _text(r"hc\d|hac:\d+|cluster:.+"),
            "spread": _matrix,
            "clusters?": {"number": _whole(2), "confined": _TEXTS},
        },
        "exact?": {"coefficients": [_text(r"-?\d+(/[1-9]\d*)?")], "standard_errors": _VECTOR, "covariance?": [_VECTOR]},
        "loss?": {
            "name": _text("huber|bisquare"),
            "scale": _SIZE,
            "halved": _COUNT,
            "lowest": [(str, _SHARE)],
            "noise?": _SIZE,
        },
        "ar1?": {
            "rho": _between(-1, 1),
            "memory": _NUMBER,
            "clock": str,
            "typical_step?": _SIZE,
            "gaps": _COUNT,
            "log_determinant": _NUMBER,
        },
    },
    "search?": {
        "intervals?": {"*": _VECTOR},
        "chance?": _SHARE,
        "parts": [(_TEXTS, _TEXTS, _SHARE, lambda rise: rise is None or _SIZE(rise))],
        "pattern?": _between(-2, 2),
    },
    "curve": {
        "terms": _TERMS,
        "band_terms?": _TERMS,
        "multipliers": _VECTOR,
        "level": _NUMBER,
        "whitener": _matrix,
        "cells?": {"selector": _TREE, "terms": [_TREE], "breaks?": _FINITE, "multipliers": [_FINITE]},
    },
    "variables": {
        "*": {"range?": _VECTOR, "time?": {"origin?": str, "unit": str}, "levels?": _TEXTS, "sample?": _VECTOR},
    },
    "rows": {
        "dropped": _COUNT,
        "skipped": {"*": (_COUNT, str)},
        "remarks": _TEXTS,
        "totals?": {"squares?": _SIZE, "log_weights?": _NUMBER},
        "serial": {"autocorrelation?": _between(-2, 2), "durbin_watson?": _SIZE, "rows": _COUNT},
        "lack_of_fit?": {"f?": _SIZE, "dof": (_COUNT, _COUNT), "p?": _SHARE},
    },
}
