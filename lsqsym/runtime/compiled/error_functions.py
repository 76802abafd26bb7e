"""The error functions of `math`, for one number in compiled code or for an array."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numba

elementwise: Callable[[Callable[[float], float]], Any] = numba.vectorize


@elementwise
def compiled_erf(x: float) -> float:
    return math.erf(x)


@elementwise
def compiled_erfc(x: float) -> float:
    return math.erfc(x)
