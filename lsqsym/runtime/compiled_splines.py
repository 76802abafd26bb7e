"""The value of one cubic B-spline in one row, for Numba's loops."""

from __future__ import annotations

import numba

from lsqsym.runtime.splines import SPLINE_DEGREE, SPLINE_ORDER


@numba.njit(error_model="numpy")
def bspline(x: float, t: tuple[float, ...], j: int) -> float:
    """Return B-spline j on the knots t. The first and last pieces go on for ever."""
    # Piece p runs from t[p] to t[p + 1], and this B-spline spans pieces j to j + 3.
    first_piece = SPLINE_DEGREE
    last_piece = len(t) - SPLINE_ORDER - 1
    if j > first_piece and x < t[j]:
        return 0.0
    if j + SPLINE_DEGREE < last_piece and x >= t[j + SPLINE_ORDER]:
        return 0.0

    piece = max(j, first_piece)
    while piece < last_piece and x >= t[piece + 1]:
        piece += 1

    # De Boor's recursion starts from the B-splines of degree 0, one for each piece.
    flat0 = 1.0 if piece == j else 0.0
    flat1 = 1.0 if piece == j + 1 else 0.0
    flat2 = 1.0 if piece == j + 2 else 0.0
    flat3 = 1.0 if piece == j + 3 else 0.0
    linear0 = raised_bspline(x, t, j, 1, flat0, flat1)
    linear1 = raised_bspline(x, t, j + 1, 1, flat1, flat2)
    linear2 = raised_bspline(x, t, j + 2, 1, flat2, flat3)
    quadratic0 = raised_bspline(x, t, j, 2, linear0, linear1)
    quadratic1 = raised_bspline(x, t, j + 1, 2, linear1, linear2)
    return float(raised_bspline(x, t, j, 3, quadratic0, quadratic1))


@numba.njit(error_model="numpy", forceinline=True)
def raised_bspline(
    x: float, t: tuple[float, ...], j: int, degree: int, own: float, following: float
) -> float:
    """Return B-spline j of this degree, from numbers j and j + 1 of the degree below.

    One of those that is zero may lie on repeated knots, and have no width to divide by.
    """
    rising = 0.0
    if own:
        start = t[j]
        rising = own / (t[j + degree] - start) * (x - start)
    falling = 0.0
    if following:
        end = t[j + degree + 1]
        falling = following / (end - t[j + 1]) * (end - x)
    return rising + falling
