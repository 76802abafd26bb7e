"""Many responses to the same inputs: a batch in which every fit must succeed."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lsqsym.runtime.batches.alone import Fitter
from lsqsym.runtime.batches.fitting import Fits, fits_of
from lsqsym.runtime.batches.group import Group, most_fits
from lsqsym.runtime.batches.layout import BATCH_NUMBERS, record, stacked
from lsqsym.runtime.model import Array, Model
from lsqsym.runtime.result import Result
from lsqsym.runtime.rows import FitError, Rows

SERIES_NUMBERS = (*BATCH_NUMBERS, "s_t", "deviation", "origin")


class SeriesResult(NamedTuple):
    """As Result. What depends on the response has a last axis, for the series."""

    coefficients: Array
    standard_errors: Array
    s_r: Array
    s_t: Array
    r2: Array
    n: int
    digits: Array
    deviation: Array
    model: Any
    origin: Array
    multipliers: Array
    root: Array

    @property
    def covariance(self) -> Array:
        with np.errstate(all="ignore"):
            scaled = self.root[..., None] * self.deviation
            return np.asarray(np.einsum("iks,jks->ijs", scaled, scaled))

    def predict(self, *inputs: ArrayLike, **named: ArrayLike) -> Any:
        points = [np.asanyarray(each)[..., None] for each in inputs]
        others = {name: np.asanyarray(each)[..., None] for name, each in named.items()}
        return self.model.predict(self.multipliers, self.origin, *points, **others)


def fit_series(
    model: Model,
    variables: list[Any],
    weights: Any,
    fit_rows: Fitter,
    fit_group: Callable[[Group], Fits] = fits_of,
) -> SeriesResult:
    """The response has a column for each series."""
    place = model.variables.index(model.factor_names[-1])
    table = variables[place]

    def rows_of(k: int) -> Rows:
        own = [*variables[:place], table[:, k], *variables[place + 1 :]]
        return Rows(model, own, weights)

    def fit_one(k: int) -> Result:
        try:
            return fit_rows(rows_of(k))
        except FitError as error:
            raise FitError(
                f"Series {k}: {error.cause}", error.row, error.status
            ) from None

    rows = rows_of(0)
    result = empty_series(fit_one(0), table.shape[1])
    columns = [*rows.variables[:place], table, *rows.variables[place + 1 :]]
    arrays = stacked(model, columns, rows.weights, axis=0)
    is_done = np.zeros(table.shape[1], bool)
    if most := most_fits(model, arrays):
        for start in range(0, table.shape[1], most):
            some = slice(start, start + most)
            fits = fit_group(Group(model, [array[some] for array in arrays]))
            record_series(result, some, fits)
            # Here a gap is an error, which fitting the series alone will name.
            is_done[some] = fits.ok & (fits.n == rows.n)
    for k in np.flatnonzero(~is_done).tolist():
        record_series(result, k, fit_one(k))
    return result


def record_series(result: SeriesResult, where: Any, found: Fits | Result) -> None:
    record(result, where, found, SERIES_NUMBERS)
    record(result, where, found.solution, ["multipliers"])


def empty_series(first: Result, count: int) -> SeriesResult:
    shapes = {name: np.shape(getattr(first, name)) for name in SERIES_NUMBERS}
    fields: Any = {name: np.empty((*shape, count)) for name, shape in shapes.items()}
    fields["multipliers"] = np.empty_like(fields["coefficients"])
    return SeriesResult(**fields, n=first.n, model=first.model, root=first.root)
