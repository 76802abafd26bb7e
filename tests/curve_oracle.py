"""Curved fits and their profiles by SciPy, which shares nothing with lsqsym."""

from pathlib import Path

import numpy as np
from scipy import optimize, stats

CASES = Path(__file__).parent / "cases" / "wrong"
_TIGHT = {"method": "lm", "xtol": 1e-15, "ftol": 1e-15, "gtol": 1e-15}


def minimum(residuals, start):
    """The values, S_r and the standard errors."""
    found = optimize.least_squares(residuals, start, "3-point", **_TIGHT)
    s_r = 2 * found.cost
    variance = s_r / (len(found.fun) - len(start))
    return found.x, s_r, np.sqrt(np.linalg.inv(found.jac.T @ found.jac).diagonal() * variance)


def profile_interval(residuals, start, place, level=0.95, *, absolute=False):
    """In short steps from the minimum. An end that is 1,000 standard errors away is infinite."""
    values, s_r, errors = minimum(residuals, start)
    dof = len(residuals(values)) - len(values)
    rise = stats.chi2.ppf(level, 1) if absolute else s_r / dof * stats.f.ppf(level, 1, dof)

    def held_at(value, others):
        found = optimize.least_squares(lambda rest: residuals(np.insert(rest, place, value)), others, **_TIGHT)
        return 2 * found.cost - s_r - rise, found.x

    def end(sign):
        inner, others = values[place], np.delete(values, place)
        for distance in [*np.arange(0.1, 4, 0.1), *np.geomspace(4, 1000, 30)]:
            value = values[place] + sign * distance * errors[place]
            excess, moved = held_at(value, others)
            if excess > 0:
                return optimize.brentq(lambda value, near=others: held_at(value, near)[0], inner, value)
            inner, others = value, moved
        return sign * np.inf

    return end(-1), end(1)
