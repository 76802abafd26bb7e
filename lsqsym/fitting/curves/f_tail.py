"""The tail of F without SciPy. The playground has none, and its notes must still say when a search found only noise."""

import math
from itertools import count

_SETTLED = 1e-13  # A step that changes the continued fraction by a smaller share is the last.


def f_tail(f: float, top: float, bottom: float) -> float:
    """The chance that F with these degrees of freedom is above `f`."""
    if not 0 < f < math.inf:
        return math.nan if math.isnan(f) else float(f <= 0)
    a, b = bottom / 2, top / 2
    x, rest = a / (a + b * f), b * f / (a + b * f)
    # The fraction converges quickly only below about the mean of the beta distribution.
    return _incomplete_beta(x, rest, a, b) if x < (a + 1) / (a + b + 2) else 1 - _incomplete_beta(rest, x, b, a)


def _incomplete_beta(x: float, rest: float, a: float, b: float) -> float:
    """I_x(a, b), by Lentz's method on its continued fraction. `rest` is 1 - x, with no cancellation."""
    if x == 0:
        return 0.0
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    front = math.exp(a * math.log(x) + b * math.log(rest) - log_beta) / a
    fraction, upper, lower = 1.0, 1.0, 0.0
    for step in count(1):
        m, is_odd = divmod(step, 2)
        numerator = -(a + m) * (a + b + m) if is_odd else m * (b - m)
        term = numerator * x / ((a + step - 1) * (a + step))
        upper = 1 + term / upper
        lower = 1 / (1 + term * lower)
        fraction *= upper * lower
        if is_odd and not abs(upper * lower - 1) > _SETTLED:
            break
    return front / fraction
