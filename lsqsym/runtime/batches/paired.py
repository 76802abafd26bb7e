"""Arrays in about twice the precision of doubles."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.pairs import add, divide, multiply, negative, subtract

DOUBLE_BITS = 53


class Paired:
    """Arrays of pairs, with operators, so that the model's own formulas take them."""

    __array_ufunc__ = None  # An array on the left leaves the operation to this class.

    def __init__(self, high: Any, low: Any = 0.0) -> None:
        self.high = high
        self.low = low

    @staticmethod
    def side_by_side(columns: list[Paired]) -> Paired:
        pairs = [np.broadcast_arrays(each.high, each.low) for each in columns]
        highs, lows = zip(*pairs, strict=True)
        return Paired(np.hstack(highs), np.hstack(lows))

    def __getitem__(self, index: Any) -> Paired:
        return Paired(self.high[index], self.low[index])

    def __setitem__(self, index: Any, value: Paired) -> None:
        self.high[index] = value.high
        self.low[index] = value.low

    def __add__(self, other: Any) -> Paired:
        return Paired(*add(pair_of(self), pair_of(other)))

    def __mul__(self, other: Any) -> Paired:
        return Paired(*multiply(pair_of(self), pair_of(other)))

    def __truediv__(self, other: Any) -> Paired:
        return Paired(*divide(pair_of(self), pair_of(other)))

    def __neg__(self) -> Paired:
        return Paired(*negative(pair_of(self)))

    def __sub__(self, other: Any) -> Paired:
        return Paired(*subtract(pair_of(self), pair_of(other)))

    def __rsub__(self, other: Any) -> Paired:
        return paired(other) - self

    def __pow__(self, times: int) -> Paired:
        return self if times == 1 else self * self ** (times - 1)

    def __abs__(self) -> Any:
        """A size is needed only for a bound, so it is plain doubles."""
        return abs(self.high + self.low)

    __radd__ = __add__
    __rmul__ = __mul__

    def total(self) -> Paired:
        """The sum of each column, by adding halves."""
        pair = np.array(np.broadcast_arrays(self.high, self.low))
        while (count := len(pair[0])) > 1:
            half = count // 2
            first, last = pair[:, :half], pair[:, count - half :]
            pair[:, :half] = add((first[0], first[1]), (last[0], last[1]))
            pair = pair[:, : count - half]
        return Paired(pair[0, 0], pair[1, 0])


def pair_of(number: Any) -> tuple[Any, Any]:
    if isinstance(number, Paired):
        return number.high, number.low
    if isinstance(number, int):
        return float(number), float(number - int(float(number)))
    return number, 0.0


def paired(number: Any) -> Paired:
    return Paired(*pair_of(number))


def split_product(left: Paired, right: Array) -> tuple[Paired, Any]:
    """leftᵀ right, and the size of the part of each entry that is rounded.

    The leading bits of each column are so few that their products add up exactly. Only
    the small remainders are rounded. Unlike a sum of pairs, it runs at BLAS's speed.
    """
    bits = (DOUBLE_BITS - math.ceil(math.log2(len(right)))) // 2
    left_head, left_size = leading_bits(left.high, bits)
    right_head, right_size = leading_bits(right, bits)
    left_rest = (left.high - left_head) + left.low
    exact = left_head.T @ right_head
    rest = left_rest.T @ right + left_head.T @ (right - right_head)
    # Each row adds two products to the rest, with one factor under 2⁻ᵇⁱᵗˢ of its size.
    rounded = 2.0 ** (1 - bits) * len(right) * np.outer(left_size, right_size)
    return Paired(exact) + rest, rounded


def leading_bits(table: Array, bits: int) -> tuple[Array, Array]:
    """Each column to so many bits of the next power of two, and that power."""
    _, exponents = np.frexp(np.maximum(table.max(axis=0), -table.min(axis=0)))
    size = np.ldexp(1.0, exponents)
    # A sum with this drops the other bits. It is midway between two powers of two, so
    # that values of either sign are cut at the same bit.
    pusher = 0.75 * 2.0 ** (DOUBLE_BITS - bits) * size
    head = table + pusher
    head -= pusher
    return head, size
