"""One fit for each value of some key columns."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from lsqsym.errors import LsqError
from lsqsym.fitting.batches import TOO_FEW_ROWS, Batch, Indices, Kernel, weighty_rows
from lsqsym.fitting.problem import Problem

if TYPE_CHECKING:
    import polars as pl

_SLAB = 4096
_LARGEST_IN_BATCH = 4096  # A larger group is quicker on its own.


def solve_groups(problem: Problem, by: Sequence[str], engine: str | None) -> "pl.DataFrame":
    if not by:
        raise LsqError("Name at least one column to group by.")
    rows = problem.read(by)
    keys, order, sizes = _grouped(rows.columns.keys)
    among_complete, among_all = weighty_rows(rows)
    counts, dropped = sizes, np.zeros_like(sizes)
    if among_all is not None:
        order = np.arange(sizes.sum()) if order is None else order
        place = np.full(len(order), -1)
        place[among_all] = np.arange(len(among_all)) if among_complete is None else among_complete
        group = np.repeat(np.arange(len(sizes)), sizes)
        if rows.columns.kept is not None:
            dropped = np.bincount(group[~rows.columns.kept[order]], minlength=len(sizes))
        order = place[order]
        counts, order = np.bincount(group[order >= 0], minlength=len(sizes)), order[order >= 0]
    starts = np.cumsum(counts) - counts

    def in_order(column: Any) -> Any:
        return column if column is None else np.ascontiguousarray(column) if order is None else column.take(order)

    batch = Batch(problem, rows, counts, engine)
    columns, weights = [*map(in_order, rows.variables)], in_order(rows.weights)

    def kernel(groups: Indices, pilots: Any) -> Any:
        return batch.kernels.fit_groups(columns, weights, starts[groups], counts[groups], pilots, batch.ridge)

    def slabs() -> Iterator[tuple[Kernel, Indices, Indices]]:
        groups = np.flatnonzero((batch.status != TOO_FEW_ROWS) & (counts <= _LARGEST_IN_BATCH))
        # NumPy pads the groups that it sums together to one size.
        groups = groups[np.argsort(counts[groups], kind="stable")]
        for first in range(0, len(groups), _SLAB):
            yield kernel, groups[first : first + _SLAB], groups[first : first + _SLAB]

    def rows_of(group: int) -> Indices:
        chosen = np.arange(starts[group], starts[group] + counts[group])
        return chosen if order is None else order[chosen]

    batch.run(slabs())
    if weights is not None:
        batch.doubt_dependence(lambda groups: weights[starts[groups]], weights.max(initial=0))
    batch.finish(rows_of)
    table = batch.table(dict(zip(rows.columns.keys, keys, strict=True)), dropped=dropped)
    return table.sort(table.columns[: len(keys)], nulls_last=True)


def _grouped(keys: "dict[str, pl.Series]") -> "tuple[list[pl.Series], Indices | None, Indices]":
    """The distinct keys, the order of rows that brings each group together (None if they are), and each size."""
    import polars as pl

    frame = pl.DataFrame({str(k): key for k, key in enumerate(keys.values())})
    if frame.width == 1 and frame.dtypes[0].is_integer() and frame["0"].is_sorted():
        runs = frame["0"].rle().struct.unnest()
        return [runs["value"]], None, runs["len"].to_numpy().astype(np.int64)
    groups = frame.with_row_index().group_by(frame.columns).agg("index")
    order = groups["index"].explode().drop_nulls().to_numpy().astype(np.int64)
    return groups.drop("index").get_columns(), order, groups["index"].list.len().to_numpy().astype(np.int64)
