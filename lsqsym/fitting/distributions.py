"""Tails of the F and t distributions. Importing SciPy for them would add a quarter to the time of a small command."""

import math
from functools import lru_cache
from itertools import count
from numbers import Real
from statistics import NormalDist

from lsqsym.errors import LsqError


def f_tail(f: float, top: float, bottom: float) -> float:
    """The chance that F with these degrees of freedom is above `f`."""
    ratio = f * top / bottom
    if not 0 < ratio < math.inf:
        return math.nan if math.isnan(ratio) else float(ratio <= 0)
    a, b = bottom / 2, top / 2
    logarithm = math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b) - a * math.log1p(ratio) - b * math.log1p(1 / ratio)
    if ratio > (b + 1) / (a + 1):
        return math.exp(logarithm) / a * _beta_fraction(a, b, 1 / (1 + ratio))
    return 1 - math.exp(logarithm) / b * _beta_fraction(b, a, ratio / (1 + ratio))


def _beta_fraction(a: float, b: float, x: float) -> float:
    """The continued fraction of the incomplete beta function (DLMF 8.17.22), by Lentz's method."""
    value, above, below = 1.0, math.inf, 1.0
    for step in count(1):
        m = step // 2
        part = (-(a + m) * (a + b + m) if step % 2 else m * (b - m)) * x / ((a + step - 1) * (a + step))
        above, below = 1 + part / above or 1e-300, 1 / (1 + part * below or 1e-300)
        value *= above * below
        if step % 2 and abs(above * below - 1) < 1e-15:
            break
    return value


def t_tails(t: float, dof: float) -> float:
    """The two-sided p-value. With infinite `dof`, t is normal."""
    return math.erfc(abs(t) / math.sqrt(2)) if math.isinf(dof) else f_tail(t * t, 1, dof)


def chi2_tail(chi2: float, dof: int) -> float:
    from scipy.special import chdtrc

    return float(chdtrc(dof, chi2))


def checked_level(level: float) -> float:
    if not isinstance(level, Real) or not 0 < level < 1:
        raise LsqError(f"The level is a probability between 0 and 1, such as 0.95, not {level}.")
    return level


@lru_cache(maxsize=256)
def critical_value(level: float, dof: float) -> float:
    """The half-width of an interval, in standard errors."""
    outside = 1 - checked_level(level)
    t = -NormalDist().inv_cdf(outside / 2)
    if math.isinf(dof) or not dof:
        return t if dof else math.nan
    peak = math.exp(math.lgamma((dof + 1) / 2) - math.lgamma(dof / 2)) / math.sqrt(dof * math.pi)
    # The tail is convex and the normal value is too small, so Newton's steps rise to the answer.
    step = math.inf
    while step > 1e-9 * t:
        step = (t_tails(t, dof) - outside) / (2 * peak * math.exp(-(dof + 1) / 2 * math.log1p(t * t / dof)))
        t += step
    return t
