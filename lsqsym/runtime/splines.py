"""The values of cubic B-splines."""

from __future__ import annotations

import numpy as np

from lsqsym.runtime.model import Array


def bsplines(x: Array, knots: tuple[float, ...]) -> Array:
    """Row j is B-spline j, by de Boor's recursion on the four that are not zero. The outer pieces go on for ever."""
    t, size = np.array(knots), len(knots) - 4
    first = np.searchsorted(t[4:size], x, side="right")
    values = [np.ones(np.shape(x))]
    for degree in 1, 2, 3:
        raised = [np.zeros(np.shape(x))]
        for k, value in enumerate(values):
            low, high = t[first + k + 4 - degree], t[first + k + 4]
            share = value / (high - low)
            raised[-1] += share * (high - x)
            raised.append(share * (x - low))
        values = raised
    members = np.zeros((size, *np.shape(x)))
    np.put_along_axis(members, np.add.outer(range(4), first), values, axis=0)
    return members
