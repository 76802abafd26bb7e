"""Tails of the F, t and χ² distributions. SciPy is imported only when one is asked for, because that is slow."""

import math
from functools import lru_cache
from numbers import Real

from lsqsym.errors import LsqError

DEFAULT_LEVEL = 0.95


def f_tail(f: float, top: float, bottom: float) -> float:
    """The chance that F with these degrees of freedom is above `f`."""
    from scipy.special import fdtrc

    return float(fdtrc(top, bottom, f))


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
    from scipy.special import ndtri, stdtrit

    tail = (1 - checked_level(level)) / 2
    return -float(ndtri(tail) if math.isinf(dof) else stdtrit(dof, tail))
