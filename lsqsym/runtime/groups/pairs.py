"""Numbers of about 31 digits, each the unevaluated sum of two doubles.

The two parts may be scalars or arrays. Numba compiles these same functions.
"""

from typing import Any

Pair = tuple[Any, Any]  # The high part, then the low.
PAIR_EPSILON = (
    2.0**-104
)  # Bounds an operation's error, against the size of its operands.


def exact_sum(left: Any, right: Any) -> Pair:
    """Knuth's two-sum."""
    high = left + right
    taken = high - left
    return high, (left - (high - taken)) + (right - taken)


def exact_product(left: Any, right: Any) -> Pair:
    """Dekker's product. Compiled code has a fused multiply-add in its place."""
    high = left * right
    left_upper, left_lower = _halves(left)
    right_upper, right_lower = _halves(right)
    low = left_upper * right_upper - high
    low += left_upper * right_lower
    low += left_lower * right_upper
    low += left_lower * right_lower
    return high, low


def _halves(value: Any) -> Pair:
    """Two parts of 26 bits, whose products are exact."""
    upper = value * (2.0**27 + 1)
    upper -= upper - value
    return upper, value - upper


def add(left: Pair, right: Pair) -> Pair:
    high, low = exact_sum(left[0], right[0])
    low += left[1] + right[1]
    total = high + low
    return total, low - (total - high)


def multiply(left: Pair, right: Pair) -> Pair:
    high, low = exact_product(left[0], right[0])
    return high, low + (left[0] * right[1] + left[1] * right[0])


def divide(left: Pair, right: Pair) -> Pair:
    quotient = left[0] / right[0]
    high, low = exact_product(quotient, right[0])
    remainder = (left[0] - high) - low + (left[1] - quotient * right[1])
    return quotient, remainder / right[0]


def negative(pair: Pair) -> Pair:
    return -pair[0], -pair[1]
