"""Values to try for one parameter, so close together that no minimum is stepped over."""

from __future__ import annotations

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.rows import FitError
from lsqsym.runtime.search.problem import Problem, column_norms


def grid(problem: Problem, points: Array, k: int) -> Array:
    """Steps of 0.4 radians at all these points: over a range, or up to 25% from a start if a minimum may hide there."""
    model, low, high, probes = problem.model, problem.low[k], problem.high[k], np.append(problem.start[k], points[:, k])
    if low > -np.inf:
        unit = min(abs(low), abs(high)) if low * high > 0 else 1e-6 * (high - low)
        first, last = np.arcsinh([low / unit, high / unit])
        probes = unit * np.sinh(np.linspace(first, last, int(24 + 4 * (last - first))))  # By ratio, except near zero.
    # How fast a column turns out of the terms' span. Just off round numbers, where sin(pi*t) can be only rounding.
    nudged = probes + np.gradient(probes) * np.linspace(0.0137, -0.0113, len(probes))
    rows = np.array([problem.triangles(np.where(np.arange(points.shape[1]) == k, at, points)) for at in nudged])
    outside = column_norms(rows[..., model.n_free :, model.n_free + 1 :])[..., : len(model.slope_of)]
    rates = outside / (column_norms(rows)[..., model.slope_of] + 1e-280)
    rates = rates.max((1, 2), where=(model.slope_along == k) & (rates < np.inf), initial=1e-300)
    if low == -np.inf:
        turn = min(abs(probes[0]) / 4 * max(rates), 200)
        return np.asarray(probes[0] + np.linspace(-turn, turn, int(3 * turn / 0.4) if turn > 1.5 else 0) / max(rates))
    steps = np.cumsum([0, *np.maximum(np.maximum(rates[1:], rates[:-1]) * np.diff(probes) / 0.4, 16 / len(probes))])
    if not steps[-1] <= min(1e6, 1e9 / problem.n):
        raise FitError(f"A scan of {model.searched[k]} needs {steps[-1]:.2g} points. Narrow the range.")
    return np.asarray(np.interp(np.linspace(0, steps[-1], int(steps[-1]) + 2), steps, [low, *probes[1:-1], high]))
