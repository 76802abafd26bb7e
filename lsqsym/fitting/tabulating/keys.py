"""Brings together the rows that have the same keys."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import polars as pl

Indices = NDArray[np.int64]


def grouped(keys: "dict[str, pl.Series]") -> "tuple[list[pl.Series], Indices | None, Indices]":
    """The distinct keys, the order of rows that brings each group together (None if they are), and each size."""
    import polars as pl

    frame = pl.DataFrame({str(k): key for k, key in enumerate(keys.values())})
    if frame.width == 1 and frame.dtypes[0].is_integer() and frame["0"].is_sorted():
        runs = frame["0"].rle().struct.unnest()
        return [runs["value"]], None, runs["len"].to_numpy().astype(np.int64)
    groups = frame.with_row_index().group_by(frame.columns).agg("index")
    order = groups["index"].explode().drop_nulls().to_numpy().astype(np.int64)
    return groups.drop("index").get_columns(), order, groups["index"].list.len().to_numpy().astype(np.int64)
