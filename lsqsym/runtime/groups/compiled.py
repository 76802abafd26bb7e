"""Compiles the loops with Numba."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic, overload, register_jitable

from lsqsym.runtime.groups import loops, matrices, pairs, solve, system
from lsqsym.runtime.groups.job import Loops

_LANES = 1000  # Their matrices stay in the cache.
_OPTIONS: Any = {"error_model": "numpy", "no_cfunc_wrapper": True}
_INLINE: Any = {**_OPTIONS, "forceinline": True}
_types: Any = numba.types  # These have no annotations.


def _fma(_: Any, left: Any, right: Any, addend: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return _types.float64(left, right, addend), build


fma: Any = intrinsic(_fma)


def _exact_product(left: Any, right: Any) -> Any:
    high = left * right
    return high, fma(left, right, -high)


def _each_fit(fits: Any) -> Any:
    # An index that might be negative would keep the loop from vectorising.
    return range(np.uint64(fits))


def _is_zero(values: Any) -> Any:
    others = 0
    for fit in loops.each_fit(len(values)):
        others += values[fit] != 0
    return others == 0


overload(pairs.exact_product, jit_options=_INLINE, strict=False)(
    lambda left, right: _exact_product
)
overload(loops.each, jit_options=_INLINE, strict=False)(
    lambda start, stop: lambda start, stop: range(start, stop)
)
overload(loops.each_fit, jit_options=_INLINE, strict=False)(lambda fits: _each_fit)
overload(loops.is_zero, jit_options=_INLINE, strict=False)(lambda values: _is_zero)
_inline: Any = register_jitable(**_INLINE)
for _arithmetic in (
    pairs.exact_sum,
    pairs.add,
    pairs.multiply,
    pairs.divide,
    pairs.negative,
):
    _inline(_arithmetic)
for _access in loops.get, loops.put, loops.increase:
    _inline(_access)
_called: Any = register_jitable(**_OPTIONS)
for _module in matrices, system, solve:
    for _function in vars(_module).values():
        if (
            isinstance(_function, FunctionType)
            and _function.__module__ == _module.__name__
        ):
            _called(_function)


@cache
def compiled_loops(stand_in: str) -> Loops:
    """Each is compiled when it is first called, and is kept on disk beside the file `stand_in` if that is possible."""
    _, *functions = Loops()
    return Loops(_LANES, *(_compiled(function, stand_in) for function in functions))


def _compiled(function: Any, stand_in: str) -> Callable[..., Any]:
    # Numba's cache watches only the file that a function names, and would miss a change in what it calls.
    renamed = FunctionType(
        function.__code__.replace(co_filename=stand_in), function.__globals__
    )
    uncached: Callable[..., Any] = numba.njit(nogil=True, **_OPTIONS)(function)
    try:
        cached = numba.njit(nogil=True, cache=True, **_OPTIONS)(renamed)
    except RuntimeError:  # There is no folder to write in.
        return uncached

    def call(*arguments: Any) -> Any:
        try:
            return cached(*arguments)
        except (
            MemoryError
        ):  # The loop has begun to change its arguments, so it cannot run again.
            raise
        except Exception:  # A damaged file can raise anything.
            with suppress(OSError):
                # This empties the cache. Another thread may be running `cached`, which must stay as it is.
                numba.njit(cache=True)(renamed).recompile()
                return cached(*arguments)
            return uncached(*arguments)

    return call
