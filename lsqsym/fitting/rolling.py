"""One fit for the window that ends at each row.

The rows are cut into blocks of one window. A window is then the end of one block and the start of the next, so its
sums are one suffix plus one prefix: the cost does not grow with the window, and nothing is ever subtracted.
"""

from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from lsqsym.codegen import plan_of
from lsqsym.errors import LsqError
from lsqsym.fitting.batches import NOT_FULL, Batch, Indices, weighty_rows
from lsqsym.fitting.problem import Problem

if TYPE_CHECKING:
    import polars as pl

_SLAB = 8192


def solve_rolling(problem: Problem, window: int, engine: str | None) -> "pl.DataFrame":
    fewest = 1 if problem.ridge else plan_of(problem.model).free
    if not isinstance(window, Integral) or window < fewest:
        raise LsqError(f"The window is a whole number of rows, at least {fewest} for this model, not {window}.")
    rows, window = problem.read(), int(window)
    length = len(rows.variables[0]) + rows.columns.dropped
    among_complete, among_all = weighty_rows(rows)
    columns, weights = [*map(np.ascontiguousarray, rows.variables)], rows.weights
    source, counts = np.arange(length), np.minimum(np.arange(1, length + 1), window)
    if among_all is not None:
        # A row that is left out keeps its place, with no weight and the values of the next one that is in.
        present = np.zeros(length, bool)
        present[among_all] = True
        counts = np.cumsum(present)
        source = np.minimum(counts - present, len(among_all) - 1)
        counts[window:] -= counts[:-window].copy()
        if len(among_all):
            source = source if among_complete is None else among_complete[source]
            columns, weights = (
                [column[source] for column in columns],
                present * (1.0 if weights is None else weights[source]),
            )
    weights = None if weights is None else np.ascontiguousarray(weights)

    batch = Batch(problem, rows, counts, engine)
    batch.status[: window - 1] = NOT_FULL

    def kernel(starts: Indices, pilots: Any) -> Any:
        return batch.kernels.fit_windows(columns, weights, starts, counts, window, pilots, batch.ridge)

    def rows_of(end: int) -> Indices:
        chosen = np.arange(end + 1 - window, end + 1)
        return source[chosen if weights is None else chosen[weights[chosen] > 0]]

    step = max(1, _SLAB // window) * window
    firsts = range(window - 1, length if counts.any() else 0, step)
    batch.run(
        (kernel, np.arange(first, min(first + step, length), window), slice(first, first + step)) for first in firsts
    )
    if weights is not None and len(weighty := np.flatnonzero(weights)):

        def origin_weights(ends: Indices) -> Any:
            origins = np.append(weighty, length)[np.searchsorted(weighty, ends - (ends + 1) % window)]
            return weights[np.minimum(origins, ends)] * (origins <= ends)

        batch.doubt_dependence(origin_weights, weights.max())
    batch.finish(rows_of)
    return batch.table({})
