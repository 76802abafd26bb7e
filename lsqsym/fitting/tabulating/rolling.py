"""One fit for the window that ends at each row.

The windows are taken in blocks that share a row. A window's sums are then a suffix of the rows that leave during its
block, a prefix of those that enter, and the rows that stay: nothing is ever subtracted. The cost does not grow with
the window until that is longer than a block can be.
"""

from typing import Any

import numpy as np

from lsqsym.fitting.problem import Problem
from lsqsym.fitting.rows import Rows
from lsqsym.fitting.tabulating.batches import NOT_FULL, Batch, Slab, counted_places
from lsqsym.fitting.tabulating.keys import Indices
from lsqsym.runtime.groups.sums import Sums, window_sums


def solve_rolling(problem: Problem, rows: Rows, window: int) -> Batch:
    length = len(rows.variables[0]) + rows.columns.dropped
    among_complete, among_all = counted_places(rows)
    columns, weights = [*map(np.ascontiguousarray, rows.variables)], rows.weights
    source, counts = None, np.minimum(np.arange(1, length + 1), window)
    if among_all is not None:
        # A row that is left out keeps its place, with no weight and the values of the next one that is in.
        present = np.zeros(length, bool)
        present[among_all] = True
        counts = np.cumsum(present)
        source = np.minimum(counts - present, len(among_all) - 1)
        counts[window:] -= counts[:-window].copy()
        if len(among_all):
            source = source if among_complete is None else among_complete[source]
            columns = [column[source] for column in columns]
            weights = present * (1.0 if weights is None else weights[source])
    weights = None if weights is None else np.ascontiguousarray(weights)

    def ranges(ends: Indices) -> tuple[Indices, Indices]:
        return ends + 1 - window, ends + 1

    batch = Batch(problem, columns, weights, counts, ranges)
    batch.status[: window - 1] = NOT_FULL
    windows, lanes = length + 1 - window if counts.any() else 0, batch.job.lanes
    # Runs of windows go side by side, so few windows make short runs.
    longest = max(1, min(batch.job.run, windows // lanes))
    run = window // -(-window // longest)
    runs = max(1, min(window // run, lanes, -(-windows // run)))
    block, blocks = runs * run, lanes // runs

    def slab(first: int) -> Slab:
        starts = np.arange(first, min(first + blocks * block, windows), block)

        def sums_of(some: Indices, trial: Any) -> Sums:
            return window_sums(batch.job, starts[some], window, runs, run, trial)

        return Slab(sums_of, (len(starts), runs, run), slice(first + window - 1, first + window - 1 + blocks * block))

    def origins(ends: Indices) -> Indices:
        """The rows whose values stand at the ends of these windows' blocks."""
        lasts = (ends + 1 - window) // block * block + block - 1
        return lasts if among_all is None else among_all.take(np.searchsorted(among_all, lasts), mode="clip")

    batch.run(map(slab, range(0, windows, blocks * block)))
    batch.doubt_dependence(origins)
    batch.finish(lambda row: rows.columns.locate(row if source is None else source[row]))
    return batch
