"""How functions are compiled and kept, and arithmetic on tuples."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, config
from numba.cpython.unsafe import tuple as unsafe_tuples

from lsqsym.runtime.compiled.model import inlined

with_item: Any = (
    unsafe_tuples.tuple_setitem
)  # A copy of a tuple, with one item changed.

# Numba has no annotations for these.
FUNCTION_CACHE: Any = caching.FunctionCache
NUMBA_CONFIG: Any = config


def jit(function: Callable[..., Any]) -> Any:
    """Compile on first use. As in NumPy, dividing by zero is no error."""
    return numba.njit(function, nogil=True, error_model="numpy")


class ForgivingCache(FUNCTION_CACHE):  # type: ignore[misc]
    """It only saves time, so a file that cannot be read or written is no error."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(Exception):  # A damaged file can raise anything.
            return super().load_overload(sig, target_context)
        with suppress(OSError):
            self.flush()
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


def kept_on_disk(dispatcher: Any) -> Any:
    """Let later processes load a compiled function's machine code."""
    function = dispatcher.py_func
    # The cache finds a function again by importing its module.
    file = Path(function.__code__.co_filename)
    if function.__module__ in sys.modules and function.__module__.endswith(file.stem):
        with suppress(RuntimeError, OSError):  # No folder can be written.
            dispatcher._cache = ForgivingCache(function)
    return dispatcher


@numba.njit(fastmath={"reassoc", "contract"}, forceinline=True)
def add_product(total: float, left: float, right: float) -> float:
    """The one place where the compiler may reorder a sum, which lets it vectorise."""
    return total + left * right


@inlined
def added(totals: Any, values: Any, weight: float) -> Any:
    for k in range(len(totals)):
        totals = with_item(totals, k, add_product(totals[k], weight, values[k]))
    return totals


@inlined
def added_squares(totals: Any, values: Any, weight: float) -> Any:
    for k in range(len(totals)):
        totals = with_item(totals, k, totals[k] + weight * values[k] * values[k])
    return totals


@inlined
def square_roots(values: Any) -> Any:
    for k in range(len(values)):
        values = with_item(values, k, values[k] ** 0.5)
    return values
