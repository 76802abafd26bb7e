"""Compiles the loops with Numba."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from types import FunctionType
from typing import Any

import numba

from lsqsym.runtime.groups.callees import OPTIONS, register_callees
from lsqsym.runtime.groups.job import Loops

_LANES = 1000  # The matrices of this many fits stay in the cache.


@cache
def compiled_loops(stand_in: str) -> Loops:
    """Return loops that are each compiled when first called.

    The machine code is kept on disk beside the file `stand_in`, if that is possible.
    """
    register_callees()
    plain = Loops()
    return Loops(
        lanes=_LANES,
        gather=_compiled(plain.gather, stand_in),
        add_rows=_compiled(plain.add_rows, stand_in),
        join_windows=_compiled(plain.join_windows, stand_in),
        add_to=_compiled(plain.add_to, stand_in),
        times=_compiled(plain.times, stand_in),
        solve=_compiled(plain.solve, stand_in),
    )


def _compiled(function: Any, stand_in: str) -> Callable[..., Any]:
    """Compile a function, so that no fault of the cache can stop it from running."""
    # Numba's cache watches only the file that a function names, and would miss a change
    # in what it calls.
    code = function.__code__.replace(co_filename=stand_in)
    renamed = FunctionType(code, function.__globals__)
    uncached: Callable[..., Any] = numba.njit(nogil=True, **OPTIONS)(function)
    try:
        cached = numba.njit(nogil=True, cache=True, **OPTIONS)(renamed)
    except RuntimeError:  # There is no folder to write in.
        return uncached

    def empty_cache() -> None:
        # Another thread may be running `cached`, so a fresh copy does the emptying.
        numba.njit(cache=True)(renamed).recompile()

    def call(*arguments: Any) -> Any:
        try:
            return cached(*arguments)
        except MemoryError:
            raise  # The loop has begun to change its arguments, so it cannot run again.
        except Exception:  # A damaged file can raise anything.
            with suppress(OSError):
                empty_cache()
                return cached(*arguments)
            return uncached(*arguments)

    return call
