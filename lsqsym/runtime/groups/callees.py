"""Tells Numba about the plain functions and the operators that the loops call."""

import operator
from functools import cache
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import intrinsic, overload, register_jitable

from lsqsym.runtime import core, pairs
from lsqsym.runtime.groups import accuracy, elimination, loops, matrices, solve, system

# Dividing by zero gives what NumPy gives, with no test in the loop. Nothing calls these
# functions from C, so compiling a wrapper for that would only take time.
OPTIONS: Any = {"error_model": "numpy", "no_cfunc_wrapper": True}
# A call inside the loop over the fits would keep it from vectorising.
_INLINE: Any = {**OPTIONS, "forceinline": True}
_types: Any = numba.types  # These have no annotations.


def _fma(_typing_context: Any, left: Any, right: Any, addend: Any) -> Any:
    """Give Numba the signature and the instruction of a fused multiply-add."""

    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return _types.float64(left, right, addend), build


fma: Any = intrinsic(_fma)


# Compiled code has these five in place of those in `pairs`, `loops` and `elimination`.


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


def _with_operators(pairs: Any) -> Any:
    return _Paired(pairs[0], pairs[1])


class _Paired(NamedTuple):
    """This stands in for `Paired`, since Numba does not take plain classes."""

    high: Any
    low: Any


def _entry(matrix: Any, place: Any) -> Any:
    return _Paired(matrix.high[place], matrix.low[place])


def _set_entry(matrix: Any, place: Any, value: Any) -> None:
    entry = matrix[place]
    for fit in loops.each_fit(len(value.high)):
        entry.high[fit] = value.high[fit]
        entry.low[fit] = value.low[fit]


def _in_each_lane(operation: Any) -> Any:
    """Return an operation on pairs, as one on all the lanes of two entries."""

    def run(left: Any, right: Any) -> Any:
        result = np.empty((2, len(left.high)))
        for fit in loops.each_fit(len(left.high)):
            first = left.high[fit], left.low[fit]
            second = right.high[fit], right.low[fit]
            loops.put(result, (fit,), operation(first, second))
        return _Paired(result[0], result[1])

    return run


def _define(symbol: Any, method: Any) -> None:
    """Give compiled code an operator for a `_Paired` on the left."""

    def choose(left: Any, *_other_types: Any) -> Any:
        return method if getattr(left, "instance_class", None) is _Paired else None

    overload(symbol, jit_options=OPTIONS, strict=False)(choose)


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


@cache
def register_callees() -> None:
    """Let compiled code call the plain functions that the loops are made of."""
    _substitute(pairs.exact_product, _exact_product)
    _substitute(loops.each, _each)
    _substitute(loops.each_fit, _each_fit)
    _substitute(loops.is_zero, _is_zero)
    _substitute(elimination.with_operators, _with_operators)

    _define(operator.getitem, _entry)
    _define(operator.setitem, _set_entry)
    _define(operator.sub, _in_each_lane(pairs.subtract))
    _define(operator.mul, _in_each_lane(pairs.multiply))
    _define(operator.truediv, _in_each_lane(pairs.divide))

    inline: Any = register_jitable(**_INLINE)
    arithmetic = (
        pairs.exact_sum,
        pairs.add,
        pairs.subtract,
        pairs.multiply,
        pairs.divide,
        pairs.negative,
    )
    entries = loops.get, loops.put, loops.increase, loops.zero_unless
    for function in *arithmetic, *entries:
        inline(function)

    call: Any = register_jitable(**OPTIONS)
    call(core.eliminate)
    call(core.substitute_back)
    call(elimination.orthogonalise)
    for module in accuracy, matrices, solve, system:
        for function in _functions_of(module):
            call(function)
