"""Runs many small fits, a slab at a time, and gathers them into a table."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lsqsym.algebra.names import Names
from lsqsym.codegen import load, plan_of
from lsqsym.codegen.batch import batch_source, load_batch
from lsqsym.errors import LsqError
from lsqsym.fitting.engines import choose_engine
from lsqsym.fitting.estimates import lengths
from lsqsym.fitting.problem import Problem, Rows, located

if TYPE_CHECKING:
    import polars as pl

Indices = NDArray[np.int64]
# Solves some blocks of fits, given which and a pilot fit for each, and gives a record for each fit.
Kernel = Callable[[Indices, NDArray[np.complex128]], NDArray[np.void]]

STATUSES = ("ok", "too few rows", "dependent terms", "no correct digits", "window not full")
OK, TOO_FEW_ROWS, DEPENDENT, NO_DIGITS, NOT_FULL = range(5)
_UNSURE = len(STATUSES)
_MOST_CURVES = 3  # In one block of windows. Those on any further curve are fitted alone.
_SUM_OF_ROW, _STEP_OF_FIT = 2e-8, 4e-8  # NumPy's rough costs, in seconds.


class Batch:
    """One fit for each of `counts`, the number of its rows. A fit with too few is not tried."""

    def __init__(self, problem: Problem, rows: Rows, counts: Indices, engine: str | None) -> None:
        model, plan = problem.model, plan_of(problem.model)
        saving = (
            len(rows.variables[0]) * len(plan.sums) * _SUM_OF_ROW + len(counts) * (plan.size + 1) ** 3 * _STEP_OF_FIT
        )
        self.engine = choose_engine(engine, saving, lambda: batch_source(model, "numba"))
        self.kernels = load_batch(model, self.engine)
        self.problem, self.rows, self.counts, self.ridge = problem, rows, counts, float(problem.ridge or 0)
        if not 0 <= self.ridge < np.inf:
            raise LsqError(f"ridge must be a finite number, zero or more, not {problem.ridge}.")
        self.status = np.where(counts < (1 if self.ridge else plan.free), TOO_FEW_ROWS, _UNSURE).astype(np.uint8)
        self._size, self._absolute = plan.size, problem.absolute and not self.ridge
        self._values = np.empty((2 * plan.size + 3, len(counts)))

    def run(self, slabs: Iterable[tuple[Kernel, Indices, Indices | slice]]) -> None:
        """Each slab is a kernel, its blocks, and the places of their fits in the table."""
        with ThreadPoolExecutor(os.cpu_count() if self.engine == "numba" else 1) as pool:
            try:
                for done in [pool.submit(self._solve, *slab) for slab in slabs]:
                    done.result()
            finally:
                pool.shutdown(cancel_futures=True)

    def _solve(self, kernel: Kernel, blocks: Indices, places: Indices | slice) -> None:
        found = kernel(blocks, np.empty((len(blocks), 0), complex))
        status, counts = self.status[places], self.counts[places]
        if not self.problem.model.is_restricted:
            self._settle(kernel, blocks, found.reshape(len(blocks), -1))
        found = found[: len(counts)]
        errors = found["unit_errors" if self._absolute else "standard_errors"]
        for row, values in enumerate([*found["coefficients"].T, *errors.T, found["s_r"], found["r2"], found["digits"]]):
            self._values[row, places] = values
        verdict = np.where(found["precise"] & found["settled"], OK, _UNSURE)
        if verdict.any():
            verdict[~found["independent"].all(axis=1) & ~np.isnan(found["digits"])] = DEPENDENT
        self.status[places] = np.where(status == _UNSURE, verdict, status)

    def _settle(self, kernel: Kernel, blocks: Indices, found: NDArray[np.void]) -> None:
        """S_r cancels on a very good fit. Fitting its residuals finds it, for nearby windows on that curve too."""
        for _ in range(_MOST_CURVES):
            unsettled = found["precise"] & ~found["settled"]
            if not len(again := np.flatnonzero(unsettled.any(axis=1))):
                return
            pilots = found["pilot"][again, unsettled[again].argmax(axis=1), : self._size]
            residuals = kernel(blocks[again], np.ascontiguousarray(pilots)).reshape(len(again), -1)
            sure = residuals["settled"] | (residuals["largest_residual"] <= found["negligible"][again])
            block, fit = np.nonzero(sure & unsettled[again])
            for name in ("s_r", "standard_errors"):
                found[name][again[block], fit] = residuals[name][block, fit]
            found["settled"][again[block], fit] = True

    def doubt_dependence(self, origin_weights: Callable[[Indices], NDArray[np.float64]], heaviest: float) -> None:
        """A fit's origin is a row. One that barely counts may be so far away that all the rest look alike."""
        places = np.flatnonzero(self.status == DEPENDENT)
        self.status[places[origin_weights(places) < 1e-3 * heaviest]] = _UNSURE

    def finish(self, rows_of: Callable[[int], Indices]) -> None:
        """Fit alone, with the full generated code, whatever has not been solved to the accuracy promise."""
        for place in np.flatnonzero(self.status == _UNSURE).tolist():
            chosen, weights = rows_of(place), self.rows.weights
            try:
                fit = load(self.problem.model, "numpy").fit(
                    *(column[chosen] for column in self.rows.variables),
                    **self.problem.keywords,
                    weights=None if weights is None else weights[chosen],
                )
            except LsqError as error:
                if vars(error)["row"] is not None:
                    raise located(error, partial(self._locate, chosen)) from None
                self.status[place] = DEPENDENT if "dependent" in str(error) else NO_DIGITS
                continue
            errors = lengths(fit.root) if self._absolute else fit.standard_errors
            self._values[:, place], self.status[place] = [*fit.coefficients, *errors, fit.s_r, fit.r2, fit.digits], OK

    def _locate(self, chosen: Indices, row: int) -> str:
        return self.rows.columns.locate(chosen[row])

    def table(self, leading: "dict[str, pl.Series]", **counted: Indices) -> "pl.DataFrame":
        import polars as pl

        coefficients = self.problem.model.coefficients
        self._values[:, np.flatnonzero(self.status)] = np.nan
        labels = [*coefficients, *(f"{name}_se" for name in coefficients), "s_r", "r2", "digits"]
        numbers = [pl.Series(values, nan_to_null=True) for values in self._values]
        status = pl.Series(STATUSES).gather(self.status)
        columns: list[tuple[str, Any]] = [*leading.items(), *zip(labels, numbers, strict=True)]
        columns += [("n", self.counts), *counted.items(), ("status", status)]
        names = Names()
        return pl.DataFrame({names.new(name): values for name, values in columns})


def weighty_rows(rows: Rows) -> tuple[Indices | None, Indices | None]:
    """The rows of nonzero weight: their indices among the complete rows, and among all. None stands for every row."""
    kept = None if rows.columns.kept is None else np.flatnonzero(rows.columns.kept)
    if rows.weights is None or (len(rows.weights) and rows.weights.min() > 0):
        return None, kept
    if len(negative := np.flatnonzero(rows.weights < 0)):
        raise LsqError(f"The weight is negative at {rows.columns.locate(negative[0])}.")
    among_complete = np.flatnonzero(rows.weights)
    return among_complete, among_complete if kept is None else kept[among_complete]
