"""The matrix that takes any response to its coefficients, and products with it, in more digits than doubles have."""

from __future__ import annotations

from decimal import Context, localcontext
from typing import Any

import numpy as np

from lsqsym.runtime.exact import decimals, exact_inverse
from lsqsym.runtime.groups.pairs import PAIR_EPSILON, Pair, add, multiply, negative
from lsqsym.runtime.model import Array
from lsqsym.runtime.rows import Rows


class Paired:
    """A pair with operators, so that it can be one element of an array, and go through the model's own formulas."""

    def __init__(self, pair: Pair) -> None:
        self.pair = pair

    @staticmethod
    def array(values: Any) -> Array:
        """One for each item, which is a number or an array, of doubles or Decimals."""
        items = [np.asarray(value) for value in values]
        lows = (item - decimals(item.astype(float)) if item.dtype == object else 0.0 for item in items)
        return np.array(
            [Paired((item.astype(float), np.asarray(low, float))) for item, low in zip(items, lows, strict=True)]
        )

    def __add__(self, other: Paired) -> Paired:
        return Paired(add(self.pair, other.pair))

    def __sub__(self, other: Paired) -> Paired:
        return Paired(add(self.pair, negative(other.pair)))

    def __mul__(self, other: Any) -> Paired:
        return Paired(multiply(self.pair, other.pair if isinstance(other, Paired) else (float(other), 0.0)))

    __rmul__ = __mul__


def precise_fits(rows: Rows, gram: Array, expansion: Array, series: Array, chosen: Array) -> tuple[Array, Array]:
    """The chosen series' coefficients, and their errors. `gram` and `expansion` are the terms', in Decimals."""
    model, (variables, weights) = rows.model, rows.take(slice(None))
    with localcontext(Context(prec=120, traps=[])):
        inverse = exact_inverse(gram)
        solution = expansion.T.dot(inverse).dot(inverse.T)
        factors = Paired.array(getattr(model, "exact_factors", model.factors)(variables))
        columns = model.columns(factors[:, None], Paired.array(rows.origin)[:, None])[:-1, 0]
        columns = columns * Paired.array([np.ones(rows.n) if weights is None else weights])
        high, low = np.array([Paired.array(row).dot(columns).pair for row in solution]).swapaxes(0, 1)

    # Adding and removing a large number leaves 26 bits, and the products of such parts add up without error.
    lengths = np.linalg.norm(high, axis=1, keepdims=True)
    row_grid = np.ldexp(1.5, np.frexp(lengths)[1] + 26)
    upper, found, norms = high + row_grid - row_grid, np.empty((len(high), len(chosen))), np.empty(len(chosen))
    parts, step = np.vstack([upper, high - upper + low]), 40_000 // rows.n
    for some in (slice(start, start + step) for start in range(0, len(chosen), step)):  # As many as fit the cache.
        block = np.asarray(series.take(chosen[some], axis=1), float)
        norms[some] = np.sqrt(np.einsum("ij,ij->j", block, block))
        grid = np.ldexp(1.5, np.frexp(norms[some])[1] + 26)
        leading = block + grid
        leading -= grid
        block -= leading
        products = parts.dot(leading)
        found[:, some] = products[: len(high)] + (products[len(high) :] + high.dot(block))
    cancelled = np.abs(solution).astype(float).dot([np.linalg.norm(column.pair[0]) for column in columns])
    return found, (2.0**-74 * rows.n**0.5 * lengths + 4 * PAIR_EPSILON * cancelled[:, None]) * norms
