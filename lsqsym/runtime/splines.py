"""The values of cubic B-splines.

Piece p runs from knot p to knot p + 1, and B-splines p - 3 to p are not zero on it. The
first three knots and the last three only shape the B-splines at the ends.
"""

from __future__ import annotations

import numpy as np

from lsqsym.runtime.model import Array

SPLINE_DEGREE = 3
SPLINE_ORDER = 4  # A B-spline spans this many pieces, and this many share each piece.


def bsplines(x: Array, knots: tuple[float, ...]) -> Array:
    """Return B-spline j in row j. The first and last pieces go on for ever."""
    t = np.array(knots)
    count = len(knots) - SPLINE_ORDER
    inner_knots = t[SPLINE_ORDER:count]
    piece = SPLINE_DEGREE + np.searchsorted(inner_knots, x, side="right")

    # De Boor's recursion follows only the B-splines that are not zero on the piece.
    # Each gives a falling part and a rising part to two of the next degree.
    values = [np.ones(np.shape(x))]
    for degree in range(1, SPLINE_DEGREE + 1):
        raised = [np.zeros(np.shape(x))]
        for k, value in enumerate(values):
            start = t[piece + (k + 1 - degree)]
            end = t[piece + (k + 1)]
            share = value / (end - start)
            raised[-1] += share * (end - x)
            raised.append(share * (x - start))
        values = raised

    nonzero_rows = np.add.outer(range(-SPLINE_DEGREE, 1), piece)
    members = np.zeros((count, *np.shape(x)))
    np.put_along_axis(members, nonzero_rows, values, axis=0)
    return members
