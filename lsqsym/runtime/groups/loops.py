"""Loops that are written once for both engines.

Numba compiles them and vectorises the innermost. Python runs them as they stand, since there a loop over `each` or
`each_fit` takes one step, with a slice. The model comes in as tables, so one compilation serves every model.
"""

from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray

from lsqsym.runtime.groups.pairs import Pair, add

Array = NDArray[Any]


def each(start: int, stop: int) -> Iterable[Any]:
    """A range whose steps do not depend on one another."""
    return [slice(start, stop)] if start < stop else []


def each_fit(fits: int) -> Iterable[Any]:
    return [slice(fits)]


def is_zero(values: Array) -> bool:
    return not values.any()


def get(pairs: Array, index: tuple[Any, ...]) -> Pair:
    """An array of pairs has the two parts on its first axis."""
    return pairs[(0, *index)], pairs[(1, *index)]


def put(pairs: Array, index: tuple[Any, ...], value: Pair) -> None:
    pairs[(0, *index)], pairs[(1, *index)] = value


def increase(pairs: Array, index: tuple[Any, ...], value: Pair) -> None:
    put(pairs, index, add(get(pairs, index), value))
