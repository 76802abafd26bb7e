"""The plot of a fit: its points, curve and bands, and its residuals."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from lsqsym.errors import LsqError
from lsqsym.fitting import Result
from lsqsym.fitting.measurements import Measurement, UnknownNoiseError
from lsqsym.fitting.predictions import Points
from lsqsym.fitting.problem import Array
from lsqsym.fitting.solutions import interval_of, solution_of
from lsqsym.model import to_text
from lsqsym.render.plotted_rows import Plotted, plotted_rows
from lsqsym.render.text_maths import Characters

_CURVE, _POINTS = "#c2410c", "#1f3b5c"
_CURVE_POINTS, _MESH = 3000, 120
_LOGS = ("x", "y", "xy", "none")


def figure(fit: Result, log: str | None = None) -> Figure:
    """Above the residuals, the left side. Above that, its own variable or the contours, if the model has either."""
    model, plot = fit.model, _Plot(fit, plotted_rows(fit), _checked(log))
    has_overview = len(model.inputs) == 2 or (len(model.inputs) == 1 and model.undone)
    drawing = Figure(figsize=(7.5, 8.5 if has_overview else 5.5), layout="constrained")
    *overview, top, bottom = drawing.subplots(
        3 if has_overview else 2, height_ratios=(3, 2, 1) if has_overview else (3, 1)
    )
    top.sharex(bottom)
    for axes in overview:
        plot.overview(axes)
    plot.left_side(top)
    plot.residuals(bottom)
    top.set_xlabel("")
    top.tick_params(labelbottom=False)
    if len(model.inputs) == 1:
        drawing.legend(*top.get_legend_handles_labels(), loc="outside upper right", ncols=4, frameon=False)
    for axes in drawing.axes:
        _plain_text(axes)
    drawing.align_ylabels()
    return drawing


def plot_on(fit: Result, axes: Axes | None, log: str | None) -> Axes:
    plot = _Plot(fit, None if fit.chunks is None else plotted_rows(fit), _checked(log))
    if axes is None:
        import matplotlib.pyplot as plt

        axes = plt.subplots()[1]
    plot.overview(axes)
    _plain_text(axes)
    if len(fit.model.inputs) != 2:
        axes.legend(frameon=False)
    return axes


def _plain_text(axes: Axes) -> None:
    """A $ in a name starts no formula, so the ticks of a logarithmic axis cannot be formulas either."""
    for axis in axes.xaxis, axes.yaxis:
        axis.label.set_parse_math(False)
        if axis.get_scale() == "log":
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter(LogFormatter())


def _checked(log: str | None) -> str | None:
    if log not in (None, *_LOGS):
        raise LsqError(f"--log is {', '.join(_LOGS[:-1])} or {_LOGS[-1]}, not {log}.")
    return log


class _Plot(NamedTuple):
    fit: Result
    rows: Plotted | None  # A saved fit has none.
    log: str | None

    def overview(self, axes: Axes) -> None:
        """On the user's own scale."""
        if len(self.fit.model.inputs) == 2:
            self.contours(axes)
        elif len(self.fit.model.inputs) == 1:
            self.curve(axes, self.fit.model.undone)
        else:
            self.left_side(axes)

    def left_side(self, axes: Axes) -> None:
        if len(self.fit.model.inputs) == 1:
            self.curve(axes, None)
            return
        if self.rows is None:
            raise LsqError("With this many inputs, a plot shows only the rows, and this fit has not kept them.")
        self._points(axes, self.rows.fitted, self.rows.observed, self.rows.bars)
        ends, left = np.array([self.rows.fitted.min(), self.rows.fitted.max()]), _label(to_text(self.fit.model.left))
        axes.plot(ends, ends, color=_CURVE, linewidth=1, label="observed = fitted")
        axes.set(xlabel=f"fitted {left}", ylabel=f"observed {left}")
        axes.set(xscale=self._scale("x", self.rows.fitted), yscale=self._scale("y", self.rows.observed))

    def residuals(self, axes: Axes) -> None:
        inputs = self.fit.model.inputs
        if (rows := self.rows) is not None:
            across = self._shown(inputs[0], rows.values[inputs[0]]) if len(inputs) == 1 else rows.fitted
            self._points(axes, across, rows.residuals, rows.bars)
        axes.axhline(0, color=_CURVE, linewidth=1)
        name = self._name(inputs[0]) if len(inputs) == 1 else f"fitted {_label(to_text(self.fit.model.left))}"
        axes.set(xlabel=name, ylabel="residual")

    def curve(self, axes: Axes, undone: str | None) -> None:
        fit, rows, name = self.fit, self.rows, self.fit.model.inputs[0]
        scale, grid = self._grid("x", name, _CURVE_POINTS)
        points, across = Points(fit, {name: grid}), self._shown(name, grid)
        heights = fitted = self._heights(points, undone)
        if rows is not None:
            heights = rows.values[undone] if undone else rows.observed
            self._points(axes, self._shown(name, rows.values[name]), heights, None if undone else rows.bars)
        axes.set(xscale=scale, xlabel=self._name(name), ylabel=_label(undone or to_text(fit.model.left)))
        axes.set_yscale(self._scale("y", heights) if undone or fit.model.left.is_Symbol or self.log else "linear")
        limits, over = np.array(axes.get_ylim()), rows is not None and len(heights) > 2000
        axes.plot(across, fitted, color=_CURVE, linewidth=1 if over else 1.5, label="fit", zorder=3 if over else 1.5)
        for kind, shade in (("confidence", 0.25), ("prediction", 0.1)) if fit.covariance is not None else ():
            with suppress(UnknownNoiseError):
                new = Measurement.of(points, kind)
                band = solution_of(points, undone, new, None)[1:] if undone else interval_of(points, new, None)
                label = f"{100 * fit.level:.10g}% {kind} band"
                axes.fill_between(across, *band, color=_CURVE, alpha=shade, linewidth=0, label=label)
        if rows is not None:  # A pole between two points must not flatten the data.
            to_scale = axes.yaxis.get_transform()
            widest = (ends := to_scale.transform(limits)) + np.ptp(ends) * np.array([-0.5, 0.5])
            axes.autoscale()
            axes.set_ylim(*np.clip(axes.get_ylim(), *to_scale.inverted().transform(widest)))

    def contours(self, axes: Axes) -> None:
        model, rows = self.fit.model, self.rows
        (first, second), undone = model.inputs, model.undone
        (xscale, across), (yscale, up) = self._grid("x", first, _MESH), self._grid("y", second, _MESH)
        mesh = dict(zip(model.inputs, map(np.ravel, np.meshgrid(across, up)), strict=True))
        heights = self._heights(Points(self.fit, mesh), undone).reshape(_MESH, _MESH)
        shown = self._shown(first, across), self._shown(second, up)
        filled = axes.contourf(*shown, heights, 12, cmap="viridis")
        if rows is not None:
            places = (self._shown(name, rows.values[name]) for name in model.inputs)
            colours, few = rows.values[undone] if undone else rows.observed, len(rows.observed) <= 2000
            style: Any = {"s": 30, "edgecolors": "white", "linewidths": 0.7} if few else {"s": 2, "rasterized": True}
            style |= {"c": colours, "cmap": filled.cmap, "norm": filled.norm}
            axes.scatter(*places, clip_on=False, zorder=3, **style)
        axes.set(xscale=xscale, yscale=yscale, xlabel=self._name(first), ylabel=self._name(second))
        axes.figure.colorbar(filled, ax=axes, label=_label(undone or to_text(model.left)))

    def _heights(self, points: Points, undone: str | None) -> Array:
        return (
            solution_of(points, undone, Measurement.of(points, "confidence"), None).value if undone else points.fitted()
        )

    def _points(self, axes: Axes, across: Any, heights: Array, bars: Array | None) -> None:
        size = 4 if len(across) <= 200 else 2.5 if len(across) <= 2000 else 1
        style: Any = {"color": _POINTS, "markersize": size, "markeredgewidth": 0, "rasterized": len(across) > 2000}
        axes.plot(across, heights, "o", label="data", **style)
        if self.fit.absolute and bars is not None:
            ends = np.column_stack([heights - bars, heights + bars, np.full(len(bars), np.nan)]).ravel()
            axes.plot(across.repeat(3), ends, linewidth=0.2 * size, alpha=0.6, **style)

    def _grid(self, direction: str, name: str, count: int) -> tuple[str, Array]:
        low, high = self.fit.ranges[name]
        is_timed = name in self.fit.time_axes
        scale = "linear" if is_timed else self._scale(direction, np.append(self.fit.points[name], [low, high]))
        return scale, (np.geomspace if scale == "log" else np.linspace)(low, high, count)

    def _scale(self, direction: str, values: Array) -> str:
        """Unasked, it is logarithmic where the values span two decades, and most lie in the lowest fifth."""
        low, high = np.nanmin(values), np.nanmax(values)
        if self.log is None:
            return "log" if 0 < 100 * low <= high and np.nanmedian(values) < high / 5 else "linear"
        if direction in self.log and low <= 0:
            raise LsqError(f"A logarithmic {direction} axis cannot show {low:g}. Leave out that row, or --log.")
        return "log" if direction in self.log else "linear"

    def _shown(self, name: str, values: Array) -> Any:
        axis = self.fit.time_axes.get(name)
        return axis.to_dates(values) if axis and axis.origin is not None else values

    def _name(self, name: str) -> str:
        axis = self.fit.time_axes.get(name)
        return _label(name) + (f" ({axis.unit}s)" if axis and axis.origin is None else "")


def _label(text: str) -> str:
    return Characters().plain(text.replace("`", ""))
