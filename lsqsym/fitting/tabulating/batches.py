"""Runs many small fits, a slab at a time, and gathers them into a table."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lsqsym.algebra.matrices import lengths
from lsqsym.codegen import load
from lsqsym.codegen.cache import runtime_stamp
from lsqsym.codegen.groups import design_of, loops_of
from lsqsym.errors import LsqError
from lsqsym.fitting.engines import choose_engine
from lsqsym.fitting.problem import Problem
from lsqsym.fitting.rows import Rows, located
from lsqsym.fitting.tabulating.columns import STATISTICS, STATUS, Fits
from lsqsym.fitting.tabulating.keys import Indices
from lsqsym.runtime.groups.job import Job
from lsqsym.runtime.groups.passes import Summer, fit_blocks
from lsqsym.runtime.rows import FitError

Array = NDArray[np.float64]

STATUSES = ("ok", "too few rows", "dependent terms", "no correct digits", "window not full")
OK, TOO_FEW_ROWS, DEPENDENT, NO_DIGITS, NOT_FULL = range(5)
_UNSURE = len(STATUSES)
_MOST_THREADS = 6  # Each has a workspace of its own.
_SUM_OF_ROW, _STEP_OF_FIT = 1e-8, 1e-8  # NumPy's rough costs, in seconds.


class Slab(NamedTuple):
    """Blocks of fits that are solved together. The last may have more fits than there are `places` in the table."""

    sums_of: Summer
    shape: tuple[int, int, int]  # Blocks, runs in a block, and fits in a run.
    places: Indices | slice


class Batch:
    """One fit for each of `counts`, the number of its rows. A fit with too few is not tried.

    `variables` and `weights` are arranged so that each fit has a range of rows, which `ranges` gives from its place.
    """

    def __init__(
        self,
        problem: Problem,
        variables: list[Array],
        weights: Array | None,
        counts: Indices,
        ranges: Callable[[Indices], tuple[Indices, Indices]],
    ) -> None:
        design, ridge = design_of(problem.model), float(problem.ridge or 0)
        summing = len(variables[0]) * len(design.recipe.left) * _SUM_OF_ROW
        solving = len(counts) * (design.size + 1) ** 3 * _STEP_OF_FIT
        self.engine = choose_engine(problem.spec.engine, summing + solving, runtime_stamp)
        self.job = Job(design, loops_of(self.engine), variables, weights, ridge)
        self.problem, self.counts, self._ranges = problem, counts, ranges
        self.status = np.full(len(counts), _UNSURE, np.uint8)
        self.status[counts < (1 if ridge else design.free)] = TOO_FEW_ROWS
        self._values = np.empty((2 * design.size + 3, len(counts)))
        self._absolute = problem.absolute and not ridge
        self._rounded = np.broadcast_to(design.has_calls or self._has_huge_values(), len(counts))

    def _has_huge_values(self) -> NDArray[np.bool_] | bool:
        """Whether each fit has a value from 2⁵³ to 2⁶⁴, which may be an integer that was rounded on its way in."""
        variables = self.job.variables
        if all(np.einsum("i,i", column, column) < 2.0**106 for column in variables):
            return False
        sizes = map(np.abs, variables)
        huge = np.flatnonzero(np.any([(size >= 2.0**53) & (size <= 2.0**64) for size in sizes], axis=0))
        starts, stops = self._ranges(np.arange(len(self.counts)))
        return np.searchsorted(huge, starts) < np.searchsorted(huge, stops)

    def run(self, slabs: Iterable[Slab]) -> None:
        in_threads(self._solve, slabs, min(os.cpu_count() or 1, _MOST_THREADS) if self.engine == "numba" else 1)

    def _solve(self, slab: Slab) -> None:
        job, places = self.job, slab.places
        status = self.status[places]

        def by_step(values: NDArray[Any]) -> NDArray[Any]:
            padded = np.zeros(slab.shape, values.dtype)
            padded.ravel()[: len(status)] = values[places]
            return padded.transpose(2, 0, 1).copy()

        def in_order(values: NDArray[Any]) -> NDArray[Any]:
            return values.transpose(1, 2, 0).ravel()[: len(status)]

        counts = by_step(self.counts)
        fits = fit_blocks(job, slab.sums_of, counts, by_step(self._rounded))
        errors = fits.unit_errors
        if not self._absolute:
            # The usual errors do not hold under a penalty.
            with np.errstate(all="ignore"):
                errors *= np.nan if job.ridge else np.sqrt(fits.s_r / (counts - job.design.free))
        for row, values in enumerate([*fits.coefficients, *errors, fits.s_r, fits.r2, fits.digits]):
            self._values[row, places] = in_order(values)
        unsure = status == _UNSURE
        status[unsure & in_order(fits.solved)], status[unsure & in_order(fits.dependent)] = OK, DEPENDENT
        self.status[places] = status

    def doubt_dependence(self, origins: Callable[[Indices], Indices]) -> None:
        """A fit's origin is a row. One that barely counts may be so far away that all the rest look alike."""
        if (weights := self.job.weights) is not None:
            places = np.flatnonzero(self.status == DEPENDENT)
            rows = origins(places)
            light = weights.take(rows, mode="clip") < 1e-3 * weights.max(initial=0)
            outside = rows >= self._ranges(places)[1]
            self.status[places[light | outside]] = _UNSURE

    def finish(self, locate: Callable[[int], str]) -> None:
        """Fit alone whatever has not been solved to the accuracy promise. `locate` names an arranged row."""
        places, weights = np.flatnonzero(self.status == _UNSURE), self.job.weights
        for place, start, stop in zip(places, *self._ranges(places), strict=True):
            try:
                fit = load(self.problem.model, "numpy").fit(
                    *(column[start:stop] for column in self.job.variables),
                    **self.problem.keywords,
                    weights=None if weights is None else weights[start:stop],
                )
            except FitError as error:
                if error.row is not None:
                    error.row += start
                    raise located(error, locate) from None
                self.status[place] = STATUSES.index(error.status) if error.status in STATUSES else NO_DIGITS
                continue
            errors = lengths(fit.root) if self._absolute else fit.standard_errors
            self._values[:, place], self.status[place] = [*fit.coefficients, *errors, fit.s_r, fit.r2, fit.digits], OK

    @property
    def coefficients(self) -> Array:
        """A row for each. Once `fits` has been asked for, they are NaN where the status is not OK."""
        return self._values[: self.job.design.size]

    def fits(self) -> Fits:
        names = self.problem.model.coefficients
        self._values[:, np.flatnonzero(self.status)] = np.nan
        keys = [*((name, ending) for ending in ("", "_se") for name in names), *STATISTICS]
        fits = {key: pl.Series(values, nan_to_null=True) for key, values in zip(keys, self._values, strict=True)}
        return fits | {STATUS: pl.Series(STATUSES).gather(self.status)}


def in_threads(work: Callable[[Any], Any], items: Iterable[Any], threads: int | None) -> list[Any]:
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


def counted_places(rows: Rows) -> tuple[Indices | None, Indices | None]:
    """The rows of nonzero weight: their indices among the complete rows, and among all. None stands for every row."""
    kept = None if rows.columns.kept is None else np.flatnonzero(rows.columns.kept)
    if rows.weights is None or (len(rows.weights) and rows.weights.min() > 0):
        return None, kept
    if len(negative := np.flatnonzero(rows.weights < 0)):
        raise LsqError(f"The weight is negative at {rows.columns.locate(negative[0])}.")
    among_complete = np.flatnonzero(rows.weights)
    return among_complete, among_complete if kept is None else kept[among_complete]
