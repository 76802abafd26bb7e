"""The passes over the rows, as compiled loops."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from lsqsym.runtime.compiled.model import (
    TERM_ZEROS,
    row_columns,
    store_row,
    sum_rows,
    sum_stretch,
)
from lsqsym.runtime.compiled.tools import (
    NUMBA_CONFIG,
    add_product,
    added,
    jit,
    kept_on_disk,
)
from lsqsym.runtime.model import Array, Numbers
from lsqsym.runtime.rows import Rows

STRETCH = 1024  # Rows in one vectorised loop. Longer ones would round more.
TILE = 288  # Not a power of two, or a tile's columns would compete for the cache.
THREAD_WORK = 4_000_000  # So many products are worth a thread.
LONGEST_PART = 2**18  # Rows. A column that must be converted is copied in such parts.


@kept_on_disk
@jit
def sum_in_stretches(
    variables: Any, weights: Any, constants: Any, origin: Any, trial: Any
) -> Any:
    length = len(variables[0])
    stop = min(STRETCH, length)
    totals = sum_stretch(variables, weights, constants, origin, trial, 0, stop)
    for start in range(STRETCH, length, STRETCH):
        stop = min(start + STRETCH, length)
        sums = sum_stretch(variables, weights, constants, origin, trial, start, stop)
        totals = added(totals, sums, 1.0)
    return totals


@kept_on_disk
@jit
def sum_in_tiles(
    variables: Any, weights: Any, constants: Any, origin: Any, trial: Any
) -> Any:
    """The matrix of sums, for a model whose columns share few products."""
    width = len(TERM_ZEROS) + 1
    padded = width + 2  # Columns are taken in threes.
    tile = np.zeros(padded * TILE)
    sums = np.zeros((padded, padded))
    for start in range(0, len(variables[0]), TILE):
        count = min(TILE, len(variables[0]) - start)
        for k in range(count):
            row = np.uint64(start + k)
            store_row(
                row_columns(variables, weights, constants, origin, trial, row), tile, k
            )
        add_tile(tile, width, count, sums)
    for j in range(width):
        for k in range(j):
            sums[j, k] = sums[k, j]
    return sums[:width, :width]


@jit
def add_tile(tile: Any, width: int, count: int, sums: Any) -> None:
    """Three columns by three give nine sums for six loads."""
    step = np.uint64(TILE)
    for j in range(0, width, 3):
        for k in range(j, width, 3):
            au = av = aw = bu = bv = bw = cu = cv = cw = 0.0
            for row in range(count):
                left = np.uint64(j * TILE + row)
                right = np.uint64(k * TILE + row)
                a, b, c = tile[left], tile[left + step], tile[left + step + step]
                u, v, w = tile[right], tile[right + step], tile[right + step + step]
                au = add_product(au, a, u)
                av = add_product(av, a, v)
                aw = add_product(aw, a, w)
                bu = add_product(bu, b, u)
                bv = add_product(bv, b, v)
                bw = add_product(bw, b, w)
                cu = add_product(cu, c, u)
                cv = add_product(cv, c, v)
                cw = add_product(cw, c, w)
            for place, total in enumerate((au, av, aw, bu, bv, bw, cu, cv, cw)):
                sums[j + place // 3, k + place % 3] += total


def read_only(values: Array) -> Array:
    """Contiguous doubles of one type to Numba, so that a loop is compiled only once."""
    view = np.ascontiguousarray(values, float).view()
    view.flags.writeable = False
    return view


def in_threads(function: Any, parts: list[Any], products: int) -> list[Any]:
    threads = min(products // THREAD_WORK, NUMBA_CONFIG.NUMBA_NUM_THREADS)
    if threads < 2:
        return list(map(function, parts))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, parts))


class CompiledRows(Rows):
    """Rows that are summed on every core."""

    def sums(self, trial: Numbers = ()) -> Any:
        model: Any = self.model
        if self.n <= model.compiled_above:
            return super().sums(trial)
        constants = tuple(vars(model).values())
        origin = tuple(self.origin)
        multipliers = tuple(map(float, trial)) or None

        def sums_of(part: slice) -> Any:
            variables = tuple(read_only(each[part]) for each in self.variables)
            weights = None if self.weights is None else read_only(self.weights[part])
            return sum_rows(variables, weights, constants, origin, multipliers)

        # The parts are the same however many threads there are, and so is the result.
        step = min(THREAD_WORK // model.products, LONGEST_PART)
        parts = [slice(start, start + step) for start in range(0, self.count, step)]
        total = np.sum(in_threads(sums_of, parts, self.count * model.products), axis=0)
        # The compiled sine gives up on huge angles.
        return super().sums(trial) if np.isnan(total).any() else total
