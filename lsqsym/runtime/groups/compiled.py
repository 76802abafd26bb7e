"""Compiles the loops with Numba. Importing it tells Numba about what they call."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from types import FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic, overload, register_jitable

from lsqsym.runtime import pairs
from lsqsym.runtime.groups import accuracy, loops, matrices, solve, system
from lsqsym.runtime.groups.job import Loops

_LANES = 1000  # The matrices of this many fits stay in the cache.
# Dividing by zero gives what NumPy gives, with no test in the loop. Nothing calls these
# functions from C, so compiling a wrapper for that would only take time.
_OPTIONS: Any = {"error_model": "numpy", "no_cfunc_wrapper": True}
# A call inside the loop over the fits would keep it from vectorising.
_INLINE: Any = {**_OPTIONS, "forceinline": True}
_types: Any = numba.types  # These have no annotations.


@cache
def compiled_loops(stand_in: str) -> Loops:
    """Return loops that are each compiled when first called.

    The machine code is kept on disk beside the file `stand_in`, if that is possible.
    """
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
    uncached: Callable[..., Any] = numba.njit(nogil=True, **_OPTIONS)(function)
    try:
        cached = numba.njit(nogil=True, cache=True, **_OPTIONS)(renamed)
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


def _fma(_typing_context: Any, left: Any, right: Any, addend: Any) -> Any:
    """Give Numba the signature and the instruction of a fused multiply-add."""

    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return _types.float64(left, right, addend), build


fma: Any = intrinsic(_fma)


# Compiled code has these four in place of the functions of the same names.


def _exact_product(left: Any, right: Any) -> Any:
    high = left * right
    return high, fma(left, right, -high)


def _each(start: Any, stop: Any) -> Any:
    return range(start, stop)


def _each_fit(fits: Any) -> Any:
    # An index that might be negative would keep the loop from vectorising.
    return range(np.uint64(fits))


def _is_zero(values: Any) -> Any:
    # Counting them all vectorises, where stopping at the first would not.
    nonzero = 0
    for fit in loops.each_fit(len(values)):
        nonzero += values[fit] != 0
    return nonzero == 0


def _substitute(function: Any, replacement: Any) -> None:
    """Make compiled code run the replacement wherever it calls the function."""

    def choose(*_argument_types: Any) -> Any:
        return replacement

    overload(function, jit_options=_INLINE, strict=False)(choose)


def _functions_of(module: ModuleType) -> list[FunctionType]:
    """List the functions that a module defines, without those that it imports."""
    return [
        member
        for member in vars(module).values()
        if isinstance(member, FunctionType) and member.__module__ == module.__name__
    ]


def _register_callees() -> None:
    """Let compiled code call the plain functions that the loops are made of."""
    _substitute(pairs.exact_product, _exact_product)
    _substitute(loops.each, _each)
    _substitute(loops.each_fit, _each_fit)
    _substitute(loops.is_zero, _is_zero)

    inline: Any = register_jitable(**_INLINE)
    arithmetic = (
        pairs.exact_sum,
        pairs.add,
        pairs.multiply,
        pairs.divide,
        pairs.negative,
    )
    entries = loops.get, loops.put, loops.increase, loops.zero_unless
    for function in *arithmetic, *entries:
        inline(function)

    call: Any = register_jitable(**_OPTIONS)
    for module in accuracy, matrices, solve, system:
        for function in _functions_of(module):
            call(function)


_register_callees()
