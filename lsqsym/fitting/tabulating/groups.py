"""One fit for each value of some key columns."""

from typing import Any

import numpy as np

from lsqsym.fitting.problem import Problem
from lsqsym.fitting.rows import Rows
from lsqsym.fitting.tabulating.batches import TOO_FEW_ROWS, Batch, Slab, counted_places, in_threads
from lsqsym.fitting.tabulating.keys import Indices
from lsqsym.runtime.groups.sums import Sums, group_sums

_LARGEST_IN_BATCH = 4096  # A larger group is quicker on its own.


def solve_groups(problem: Problem, rows: Rows, order: Indices | None, sizes: Indices) -> Batch:
    """`order` puts the rows group by group, unless they are so already."""
    among_complete, among_all = counted_places(rows)
    counts = sizes
    if among_all is not None:
        order = np.arange(sizes.sum()) if order is None else order
        place = np.full(len(order), -1)
        place[among_all] = np.arange(len(among_all)) if among_complete is None else among_complete
        group = np.repeat(np.arange(len(sizes)), sizes)
        order = place[order]
        counts, order = np.bincount(group[order >= 0], minlength=len(sizes)), order[order >= 0]
    starts = np.cumsum(counts) - counts

    columns = [*rows.variables, *([] if rows.weights is None else [rows.weights])]
    if order is None:
        columns = [*map(np.ascontiguousarray, columns)]
    else:
        columns = in_threads(lambda column: column.take(order), columns, len(columns) if len(order) > 2**16 else 1)
    weights = None if rows.weights is None else columns.pop()

    def ranges(groups: Indices) -> tuple[Indices, Indices]:
        return starts[groups], starts[groups] + counts[groups]

    batch = Batch(problem, columns, weights, counts, ranges)

    def slab(groups: Indices) -> Slab:
        def sums_of(some: Indices, trial: Any) -> Sums:
            return group_sums(batch.job, starts[groups[some]], counts[groups[some]], trial)

        return Slab(sums_of, (len(groups), 1, 1), groups)

    small = np.flatnonzero((batch.status != TOO_FEW_ROWS) & (counts <= _LARGEST_IN_BATCH))
    small, lanes = small[np.argsort(counts[small], kind="stable")], batch.job.widest
    batch.run(slab(small[first : first + lanes]) for first in range(0, len(small), lanes))
    batch.doubt_dependence(starts.take)
    batch.finish(lambda row: rows.columns.locate(row if order is None else order[row]))
    return batch
