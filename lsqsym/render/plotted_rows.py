"""The rows that a plot draws. Of long data, those that would hide each other are drawn once."""

from typing import Any, NamedTuple

import numpy as np

from lsqsym.algebra.evaluate import Array
from lsqsym.fitting import Result
from lsqsym.fitting.inference.diagnostics import blocks

_ALL_UP_TO = 20_000
_THINNED_FROM = 500_000
_CELLS = 500, 250


class Plotted(NamedTuple):
    fitted: Array
    observed: Array
    residuals: Array
    bars: Array
    values: dict[str, Array]  # Of the variables that a plot can have for an axis.


def plotted_rows(fit: Result) -> Plotted:
    model = fit.model
    names = [*model.inputs, *filter(None, [model.left_variable])] if len(model.inputs) <= 2 else []
    numbers = [k for k, name in enumerate(model.inputs) if name not in fit.levels]
    # Which field runs across the plot: the lone numeric input, which follows the first four, or the fitted values.
    across = 4 + numbers[0] if len(numbers) == 1 and names else 0
    parts, count = [], 0
    for block in blocks(fit):
        bars = np.zeros(len(block.observed)) if block.weights is None else block.weights**-0.5
        parts.append(np.array([block.fitted, block.observed, block.residuals, bars, *map(block.point.get, names)]))
        count += len(bars)
        if count > _THINNED_FROM:
            parts, count = [_thinned(np.hstack(parts), across)], 0
    points = np.hstack(parts)
    fitted, observed, residuals, bars, *values = points if points.shape[1] <= _ALL_UP_TO else _thinned(points, across)
    return Plotted(fitted, observed, residuals, bars, dict(zip(names, values, strict=True)))


def _thinned(points: Array, across: int) -> Array:
    """One point for each occupied speck of the observed values or of the residuals, so that outliers stay."""

    def cell(values: Array, cells: int) -> Any:
        # Half the cells are even in the logarithm, which the axis may show.
        spread = [values, np.log(values)] if values.min() > 0 else [values]
        share = np.mean([(each - each.min()) / (np.ptp(each) or 1) for each in spread], axis=0)
        return (share * (cells - 1)).astype(np.intp)

    columns, kept = cell(points[across], _CELLS[0]), np.zeros(points.shape[1] + 1, bool)
    for values in points[1:3]:
        owners = np.full(_CELLS, -1)
        owners[columns, cell(values, _CELLS[1])] = np.arange(len(values))
        kept[owners] = True
    return points[:, kept[:-1]]
