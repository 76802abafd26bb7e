"""The passes over the rows, compiled by Numba. The policy around them is the same as for NumPy."""

from __future__ import annotations

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from math import isnan
from pathlib import Path
from typing import Any

import numba
import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.rows import Rows
from lsqsym.runtime.waves import STEP, STEP_REST

TILE = 288  # The rows of a buffer of columns. Not a power of two, or the columns would compete for the cache.
WORK = 4_000_000  # So many products are worth a thread.


@numba.njit(fastmath={"reassoc", "contract"}, forceinline=True)
def add_product(total: float, left: float, right: float) -> float:
    """The one place where the compiler may reorder a sum, which lets it vectorise."""
    return total + left * right


@numba.njit(error_model="numpy")
def add_tile(columns: Any, count: int, changes: Any, gram: Any) -> None:
    """Change the basis of some rows, and add their products. Three columns by three give nine sums for six loads."""
    width, step = changes.shape[1], np.uint64(TILE)
    for k in range(width - 1, width - 1 - len(changes), -1):
        changed = columns[k * TILE :]
        for j in range(k):
            earlier, multiplier = columns[j * TILE :], changes[k - width, j]
            for row in range(count):
                changed[row] += multiplier * earlier[row]
    for j in range(0, width, 3):
        for k in range(j, width, 3):
            au = av = aw = bu = bv = bw = cu = cv = cw = 0.0
            for row in range(count):
                left, right = np.uint64(j * TILE + row), np.uint64(k * TILE + row)
                a, b, c = columns[left], columns[left + step], columns[left + step + step]
                u, v, w = columns[right], columns[right + step], columns[right + step + step]
                au, av, aw = add_product(au, a, u), add_product(av, a, v), add_product(aw, a, w)
                bu, bv, bw = add_product(bu, b, u), add_product(bv, b, v), add_product(bw, b, w)
                cu, cv, cw = add_product(cu, c, u), add_product(cv, c, v), add_product(cw, c, w)
            for place, total in enumerate((au, av, aw, bu, bv, bw, cu, cv, cw)):
                gram[j + place // 3, k + place % 3] += total
    for j in range(width):
        for k in range(j):
            gram[j, k] = gram[k, j]


@numba.njit(error_model="numpy", forceinline=True)
def series_sin_cos(angle: float) -> tuple[float, float]:
    """By Taylor's series, which vectorises where a call cannot. NaN for an angle too large to reduce."""
    turns = np.rint(angle * (1 / np.pi))
    half = angle / 2 - turns * (256 * STEP) - turns * (256 * STEP_REST) if abs(turns) < 2.0**36 else np.nan
    square, sine, cosine = half * half, 1.0, 1.0
    for k in range(16, 0, -2):
        sine, cosine = 1 - sine * (square * (1 / (k * k + k))), 1 - cosine * (square * (1 / (k * k - k)))
    sine, sign = sine * half, 1.0 if turns / 2 == np.rint(turns / 2) else -1.0
    return sign * 2 * sine * cosine, sign * (1 - 2 * sine * sine)


@cache
def compiled(kernel: Callable[..., None], variables: int, weighted: bool, changed: bool) -> Any:
    """Each variant is compiled when it is first needed, and kept on disk if that is possible."""
    types: Any = numba.types  # They have no annotations.
    vector, matrix = (types.Array(numba.float64, axes, "C", readonly=True) for axes in (1, 2))
    weights, changes = vector if weighted else types.none, matrix if changed else types.none
    signature = types.UniTuple(vector, variables), weights, vector, vector, changes, numba.float64[:, ::1]
    jit: Any = partial(numba.njit, nogil=True, error_model="numpy")
    # Numba's cache finds a function again by its module's name.
    if kernel.__module__ in sys.modules and kernel.__module__.endswith(Path(kernel.__code__.co_filename).stem):
        with suppress(RuntimeError, OSError):
            with suppress(Exception):  # A damaged file can raise anything.
                return jit(signature, cache=True)(kernel)
            jit(cache=True)(kernel).recompile()  # This empties the cache.
            return jit(signature, cache=True)(kernel)
    return jit(signature)(kernel)


class CompiledRows(Rows):
    """The model also has `products`, the work of one row, and `kernel`, which chooses the loop for some changes."""

    def sums(self, blocks: list[slice], changes: Array) -> Any:
        model: Any = self.model
        if self.n > model.compiled_above and not isnan((gram := self.compiled_sums(blocks, changes)).trace()):
            return gram
        return super().sums(blocks, changes)

    def compiled_sums(self, blocks: list[slice], changes: Array) -> Any:
        model: Any = self.model
        width, constants = len(model.terms) + 1, np.array([*vars(model).values()])
        kernel, changed = model.kernel(len(changes))
        loop = compiled(kernel, len(self.variables), self.weights is not None, changed)
        basis = np.ascontiguousarray(changes).reshape(-1, width) if changed else None

        def part_sums(where: slice) -> Array:
            variables = tuple([np.ascontiguousarray(column[where], float).ravel() for column in self.variables])
            weights = None if self.weights is None else np.ascontiguousarray(self.weights[where], float)
            gram = np.zeros((width + 2, width + 2))
            loop(variables, weights, constants, self.origin, basis, gram)
            return gram[:width, :width]

        # The parts are the same however many threads there are, and so is the result.
        length, size = len(self.variables[0]), min(WORK // model.products, 2**18)
        if blocks is not self.blocks or length <= size:
            return part_sums(slice(None) if blocks is self.blocks else self.sample)
        parts = [slice(start, start + size) for start in range(0, length, size)]
        threads = min(length * model.products // WORK, vars(numba.config)["NUMBA_NUM_THREADS"])
        if threads < 2:
            return sum(map(part_sums, parts))
        with ThreadPoolExecutor(threads) as pool:
            return sum(pool.map(part_sums, parts))
