"""The error functions of `math`, for one number in compiled code or for an array."""

from __future__ import annotations

import math
from typing import Any

import numba

compiled_erf: Any = numba.vectorize(lambda x: math.erf(x))
compiled_erfc: Any = numba.vectorize(lambda x: math.erfc(x))
