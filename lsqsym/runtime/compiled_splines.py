"""The value of one cubic B-spline in one row, for Numba's loops."""

from __future__ import annotations

import numba


@numba.njit(error_model="numpy", forceinline=True)
def raised(x: float, t: tuple[float, ...], j: int, degree: int, own: float, following: float) -> float:
    """B-spline j of this degree, from two of the degree below. One that is zero may have no width."""
    rising = own / (t[j + degree] - t[j]) * (x - t[j]) if own else 0.0
    falling = following / (t[j + degree + 1] - t[j + 1]) * (t[j + degree + 1] - x) if following else 0.0
    return rising + falling


@numba.njit(error_model="numpy")
def bspline(x: float, t: tuple[float, ...], j: int) -> float:
    """As row j of `bsplines`."""
    piece = max(j, 3)
    if (piece > 3 and x < t[j]) or (j + 8 < len(t) and x >= t[j + 4]):
        return 0.0
    while piece + 5 < len(t) and x >= t[piece + 1]:
        piece += 1
    a, b, c, d = 1.0 * (piece == j), 1.0 * (piece == j + 1), 1.0 * (piece == j + 2), 1.0 * (piece == j + 3)
    a, b, c = raised(x, t, j, 1, a, b), raised(x, t, j + 1, 1, b, c), raised(x, t, j + 2, 1, c, d)
    return float(raised(x, t, j, 3, raised(x, t, j, 2, a, b), raised(x, t, j + 1, 2, b, c)))
