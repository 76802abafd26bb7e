"""The means to write a loop once for both engines.

Numba compiles the loops and vectorises the innermost. Python runs them as they stand,
since there a loop over `each` or `each_fit` takes one step, with a slice. So inside one
a value may be an array, and a condition needs & and | in place of `if`.

The model comes in as tables, so one compilation serves every model. An array of pairs
has the high and the low parts on its first axis.
"""

from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray

from lsqsym.runtime.pairs import Pair, add

Array = NDArray[Any]


def each(start: int, stop: int) -> Iterable[Any]:
    """Loop over a range whose steps do not depend on one another."""
    return [slice(start, stop)] if start < stop else []


def each_fit(fits: int) -> Iterable[Any]:
    """Loop over the fits."""
    return [slice(fits)]


def is_zero(values: Array) -> bool:
    """Tell whether a value is zero in every fit."""
    return not values.any()


def zero_unless(condition: Any, value: Any) -> Any:
    """Choose between a finite value and zero, for one fit or for an array of them."""
    return value * condition + 0.0  # Adding zero turns -0.0 into 0.0.


def get(pairs: Array, index: tuple[Any, ...]) -> Pair:
    """Read one entry of an array of pairs."""
    return pairs[(0, *index)], pairs[(1, *index)]


def put(pairs: Array, index: tuple[Any, ...], value: Pair) -> None:
    """Write one entry of an array of pairs."""
    pairs[(0, *index)], pairs[(1, *index)] = value


def increase(pairs: Array, index: tuple[Any, ...], value: Pair) -> None:
    """Add to one entry of an array of pairs."""
    put(pairs, index, add(get(pairs, index), value))
