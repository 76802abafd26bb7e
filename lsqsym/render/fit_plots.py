"""The plot of a fit: its points, curve and band above, and its residuals below."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lsqsym.fitting import Result
from lsqsym.fitting.diagnostics import blocks
from lsqsym.fitting.predictions import Points
from lsqsym.fitting.problem import Array
from lsqsym.model import to_text
from lsqsym.render.text_maths import Characters

_CURVE, _POINTS = "#c2410c", "#1f3b5c"
_ALL_UP_TO = 20_000
_THINNED_FROM = 500_000
_CELLS = 500, 250


def figure(fit: Result) -> Figure:
    """Against the one input, or else observed against fitted."""
    drawing = Figure(figsize=(7.5, 5.5), layout="constrained")
    top, bottom = drawing.subplots(2, sharex=True, height_ratios=(3, 1))
    curved, left = len(fit.model.inputs) == 1, _label(to_text(fit.model.left))
    across, observed, residuals, bars = _points(fit, curved)
    axis = fit.time_axes.get(fit.model.inputs[0]) if curved else None
    shown = axis.to_dates if axis and axis.origin is not None else np.asarray

    size = 4 if len(across) <= 200 else 2.5 if len(across) <= 2000 else 1
    style: Any = {"color": _POINTS, "markersize": size, "markeredgewidth": 0, "rasterized": len(across) > 2000}
    for axes, values in ((top, observed), (bottom, residuals)):
        axes.plot(shown(across), values, "o", label="data", **style)
        if fit.absolute:
            ends = np.column_stack([values - bars, values + bars, np.full(len(bars), np.nan)]).ravel()
            axes.plot(shown(across.repeat(3)), ends, linewidth=0.2 * size, alpha=0.6, **style)
    bottom.axhline(0, color=_CURVE, linewidth=1)
    if curved:
        grid = np.linspace(across.min(), across.max(), 3000)
        _curve(top, fit, grid, shown(grid), over=len(across) > 2000)
        unit = f" ({axis.unit}s)" if axis and axis.origin is None else ""
        bottom.set_xlabel(_label(fit.model.inputs[0]) + unit)
    else:
        ends = np.array([across.min(), across.max()])
        top.plot(ends, ends, color=_CURVE, linewidth=1, label="observed = fitted")
        bottom.set_xlabel(f"fitted {left}")
    top.set_ylabel(left if curved else f"observed {left}")
    bottom.set_ylabel("residual")
    drawing.legend(*top.get_legend_handles_labels(), loc="outside upper right", ncols=3, frameon=False)
    drawing.align_ylabels()
    return drawing


def _label(text: str) -> str:
    return Characters().plain(text.replace("`", ""))


def _curve(axes: Axes, fit: Result, grid: Array, shown: Any, *, over: bool) -> None:
    points = Points(fit, {fit.model.inputs[0]: grid})
    fitted, limits = points.fitted(), np.array(axes.get_ylim())
    axes.plot(shown, fitted, color=_CURVE, linewidth=1 if over else 1.5, label="fit", zorder=3 if over else 1.5)
    if not fit.ridge and fit.covariance is not None:
        label = f"{100 * fit.level:.10g}% confidence band"
        axes.fill_between(shown, *points.interval(0.0, None), color=_CURVE, alpha=0.2, linewidth=0, label=label)
    # A pole between two points must not flatten the data.
    widest = limits + np.ptp(limits) * np.array([-0.5, 0.5])
    axes.autoscale()
    axes.set_ylim(*np.clip(axes.get_ylim(), *widest))


def _points(fit: Result, curved: bool) -> Array:
    """Rows of: the place across, the observed value, the residual and the error bar."""
    parts, count = [], 0
    for block in blocks(fit):
        bars = np.zeros(len(block.observed)) if block.weights is None else block.weights**-0.5
        parts.append(np.array([block.inputs[0] if curved else block.fitted, block.observed, block.residuals, bars]))
        count += len(bars)
        if count > _THINNED_FROM:
            parts, count = [_thinned(np.hstack(parts))], 0
    points = np.hstack(parts)
    return points if points.shape[1] <= _ALL_UP_TO else _thinned(points)


def _thinned(points: Array) -> Array:
    """One point for each occupied speck of either panel, so that outliers stay."""

    def cell(values: Array, cells: int) -> Any:
        return ((values - values.min()) / (np.ptp(values) or 1) * (cells - 1)).astype(np.intp)

    columns, kept = cell(points[0], _CELLS[0]), np.zeros(points.shape[1] + 1, bool)
    for values in points[1:3]:
        owners = np.full(_CELLS, -1)
        owners[columns, cell(values, _CELLS[1])] = np.arange(len(values))
        kept[owners] = True
    return points[:, kept[:-1]]
