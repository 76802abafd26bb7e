"""Numbers of about 31 digits, each the unevaluated sum of two doubles.

The two parts may be scalars or arrays. Numba compiles these same functions.
"""

from typing import Any

Pair = tuple[Any, Any]  # The high part, then the low.
# This bounds an operation's error, against the size of its operands.
PAIR_EPSILON = 2.0**-104
# Veltkamp's multiplier splits the 53 bits of a double into two halves.
_SPLITTER = 2.0**27 + 1


def exact_sum(left: Any, right: Any) -> Pair:
    """Add two doubles with no error, by Knuth's two-sum."""
    high = left + right
    right_taken = high - left
    left_taken = high - right_taken
    return high, (left - left_taken) + (right - right_taken)


def exact_product(left: Any, right: Any) -> Pair:
    """Multiply two doubles with no error, by Dekker's method.

    Compiled code has a fused multiply-add in its place.
    """
    high = left * right
    left_upper, left_lower = _halves(left)
    right_upper, right_lower = _halves(right)
    low = left_upper * right_upper - high
    low += left_upper * right_lower
    low += left_lower * right_upper
    low += left_lower * right_lower
    return high, low


def _halves(value: Any) -> Pair:
    """Split a double into two parts of 26 bits, whose products are exact."""
    upper = value * _SPLITTER
    upper -= upper - value
    return upper, value - upper


def add(left: Pair, right: Pair) -> Pair:
    """Add two pairs. The high part of the result is its nearest double."""
    high, low = exact_sum(left[0], right[0])
    low += left[1] + right[1]
    total = high + low
    return total, low - (total - high)


def subtract(left: Pair, right: Pair) -> Pair:
    """Take the second pair from the first."""
    return add(left, negative(right))


def multiply(left: Pair, right: Pair) -> Pair:
    """Multiply two pairs. The product of their low parts is too small to count."""
    high, low = exact_product(left[0], right[0])
    return high, low + (left[0] * right[1] + left[1] * right[0])


def divide(left: Pair, right: Pair) -> Pair:
    """Divide the high parts, and then divide what that quotient leaves over."""
    quotient = left[0] / right[0]
    high, low = exact_product(quotient, right[0])
    remainder = (left[0] - high) - low + (left[1] - quotient * right[1])
    return quotient, remainder / right[0]


def negative(pair: Pair) -> Pair:
    """Change the sign of a pair."""
    return -pair[0], -pair[1]
