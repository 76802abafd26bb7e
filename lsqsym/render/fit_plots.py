"""The plot of a fit: its points, curve and bands, and its residuals."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from lsqsym.algebra.curve import derivative_of
from lsqsym.algebra.evaluate import Array, evaluate
from lsqsym.errors import LsqError
from lsqsym.fitting import Result
from lsqsym.fitting.answers.measurements import Measurement, UnknownNoiseError
from lsqsym.fitting.answers.predictions import Points
from lsqsym.fitting.answers.solutions import interval_of, solution_of
from lsqsym.model import to_text
from lsqsym.render.numbers import percent
from lsqsym.render.plotted_rows import Plotted, plotted_rows
from lsqsym.render.text_maths import Characters

_CURVE, _POINTS = "#c2410c", "#1f3b5c"
_CURVE_POINTS, _MESH = 3000, 120
_MOST_LEVELS = 20
_LOGS = ("x", "y", "xy", "none")


def figure(fit: Result, log: str | None = None) -> Figure:
    """Above the residuals, the left side. Above that, its own variable or the contours, if the model has either."""
    if fit.chunks is None:
        alone = Figure(figsize=(7.5, 4.5), layout="constrained")
        plot_on(fit, alone.add_subplot(), log)
        return alone
    model, plot = fit.model, _Plot(fit, plotted_rows(fit), _checked(log))
    has_overview = is_by_level(fit) or (
        not model.categories and (len(model.inputs) == 2 or (plot.across and model.undone))
    )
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
    if plot.across:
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
    if plot.across:
        axes.legend(frameon=False)
    return axes


def _plain_text(axes: Axes) -> None:
    """A $ in a name starts no formula, so the ticks of a logarithmic axis cannot be formulas either."""
    for axis in axes.xaxis, axes.yaxis:
        axis.label.set_parse_math(False)
        if axis.get_scale() in ("log", "symlog"):
            axis.set_major_formatter("{x:g}")
        if axis.get_scale() == "log":
            axis.set_minor_formatter(LogFormatter())


def is_by_level(fit: Result) -> bool:
    return len(fit.levels) == 1 and len(fit.model.inputs) <= 2 and len(*fit.levels.values()) <= _MOST_LEVELS


def _style(count: int, colour: Any = _POINTS) -> dict[str, Any]:
    size = 4 if count <= 200 else 2.5 if count <= 2000 else 1
    return {"color": colour, "markersize": size, "markeredgewidth": 0, "rasterized": count > 2000}


def _checked(log: str | None) -> str | None:
    if log not in (None, *_LOGS):
        raise LsqError(f"--log is {', '.join(_LOGS[:-1])} or {_LOGS[-1]}, not {log}.")
    return log


class _Plot(NamedTuple):
    fit: Result
    rows: Plotted | None  # A saved fit has none.
    log: str | None

    @property
    def across(self) -> str | None:
        """The input of a model that is one curve."""
        model = self.fit.model
        return model.inputs[0] if len(model.inputs) == 1 and not model.categories else None

    def overview(self, axes: Axes) -> None:
        """On the user's own scale."""
        if is_by_level(self.fit):
            self.levels(axes)
        elif len(self.fit.model.inputs) == 2 and not self.fit.model.categories:
            self.contours(axes)
        elif self.across:
            self.curve(axes, self.fit.model.undone)
        else:
            self.left_side(axes)

    def left_side(self, axes: Axes) -> None:
        if self.across:
            self.curve(axes, None)
            return
        if self.rows is None:
            raise LsqError("With this many inputs, a plot shows only the rows, and this fit has not kept them.")
        self._points(axes, self.rows.fitted, self.rows.observed, self.rows.bars)
        ends, left = np.array([self.rows.fitted.min(), self.rows.fitted.max()]), _label(to_text(self.fit.model.left))
        axes.plot(ends, ends, color=_CURVE, linewidth=1, label="observed = fitted")
        axes.set(xlabel=f"fitted {left}", ylabel=f"observed {left}")
        self._scale(axes, "x", self.rows.fitted)
        self._scale(axes, "y", self.rows.observed)

    def residuals(self, axes: Axes) -> None:
        if (rows := self.rows) is not None:
            across = self._shown(self.across, rows.values[self.across]) if self.across else rows.fitted
            self._points(axes, across, rows.residuals, rows.bars)
        axes.axhline(0, color=_CURVE, linewidth=1)
        name = self._name(self.across) if self.across else f"fitted {_label(to_text(self.fit.model.left))}"
        axes.set(xlabel=name, ylabel="residual")

    def curve(self, axes: Axes, undone: str | None) -> None:
        fit, rows, name = self.fit, self.rows, self.fit.model.inputs[0]
        grid = self._grid(axes, "x", name, _CURVE_POINTS)
        points, across = Points(fit, {name: grid}), self._shown(name, grid)
        heights = fitted = self._heights(points, undone)
        if rows is not None:
            heights = rows.values[undone] if undone else rows.observed
            self._points(axes, self._shown(name, rows.values[name]), heights, self._bars(rows, undone))
        axes.set(xlabel=self._name(name), ylabel=_label(undone or to_text(fit.model.left)))
        if undone or fit.model.left.is_Symbol or self.log:
            self._scale(axes, "y", heights)
        limits, over = np.array(axes.get_ylim()), rows is not None and len(heights) > 2000
        axes.plot(across, fitted, color=_CURVE, linewidth=1 if over else 1.5, label="fit", zorder=3 if over else 1.5)
        for kind, shade in (("confidence", 0.25), ("prediction", 0.1)) if not np.isnan(fit.deviation) else ():
            with suppress(UnknownNoiseError):
                new = Measurement.of(points, kind)
                band = self._band(points, new, undone)
                label = f"{percent(fit.level)} {kind} band"
                axes.fill_between(across, *band, color=_CURVE, alpha=shade, linewidth=0, label=label)
        if rows is not None:  # A pole between two points must not flatten the data.
            to_scale = axes.yaxis.get_transform()
            widest = (ends := to_scale.transform(limits)) + np.ptp(ends) * np.array([-0.5, 0.5])
            axes.autoscale()
            axes.set_ylim(*np.clip(axes.get_ylim(), *to_scale.inverted().transform(widest)))

    def levels(self, axes: Axes) -> None:
        """A curve for each level or, with no other input, its fitted value. Each has its confidence interval."""
        fit, rows, (category,) = self.fit, self.rows, self.fit.model.categories
        name, undone, labels = (
            next((each for each in fit.model.inputs if each != category), None),
            fit.model.undone,
            fit.levels[category],
        )
        grid = self._grid(axes, "x", name, _CURVE_POINTS // 10) if name else None
        for k, label in enumerate(labels):
            points = Points(fit, {category: label, **({name: grid} if name else {})})
            across = self._shown(name, grid) if name and grid is not None else k + np.array([-0.3, 0.3])
            heights, colour = self._heights(points, undone), colormaps["tab10" if len(labels) <= 10 else "tab20"](k)
            band = (heights, heights) if fit.ridge else self._band(points, Measurement.of(points, "confidence"), undone)
            heights, lower, upper, _ = np.broadcast_arrays(heights, *band, np.zeros(len(across)))
            axes.plot(across, heights, color=colour, label=label)
            axes.fill_between(across, lower, upper, color=colour, alpha=0.15, linewidth=0)
            if rows is not None:
                own, style = rows.values[category] == k, _style(len(rows.observed), colour)
                places = self._shown(name, rows.values[name][own]) if name else k + np.linspace(-0.2, 0.2, own.sum())
                axes.plot(places, (rows.values[undone] if undone else rows.observed)[own], "o", **style)
        axes.set(xlabel=self._name(name or category), ylabel=_label(undone or to_text(fit.model.left)))
        if name:
            legend = axes.legend(
                axes.lines[:: 1 if rows is None else 2],
                labels,
                title=_label(category),
                frameon=False,
                ncols=1 + len(labels) // 8,
            )
            texts = [*legend.get_texts(), legend.get_title()]
        else:
            axes.set_xticks(range(len(labels)), labels, rotation=0 if len("".join(labels)) < 60 else 90)
            texts = axes.get_xticklabels()
        for text in texts:
            text.set_parse_math(False)

    def contours(self, axes: Axes) -> None:
        model, rows = self.fit.model, self.rows
        (first, second), undone = model.inputs, model.undone
        across, up = self._grid(axes, "x", first, _MESH), self._grid(axes, "y", second, _MESH)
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
        axes.set(xlabel=self._name(first), ylabel=self._name(second))
        axes.figure.colorbar(filled, ax=axes, label=_label(undone or to_text(model.left)))

    def _bars(self, rows: Plotted, undone: str | None) -> Array:
        return (
            rows.bars / np.abs(evaluate(derivative_of(self.fit.model.left, undone), rows.values))
            if undone
            else rows.bars
        )

    def _band(self, points: Points, new: Measurement, undone: str | None) -> tuple[Array, Array]:
        return solution_of(points, undone, new, None)[1:] if undone else interval_of(points, new, None)

    def _heights(self, points: Points, undone: str | None) -> Array:
        return (
            solution_of(points, undone, Measurement.of(points, "confidence"), None).value if undone else points.fitted()
        )

    def _points(self, axes: Axes, across: Any, heights: Array, bars: Array) -> None:
        style = _style(len(across))
        axes.plot(across, heights, "o", label="data", **style)
        if self.fit.absolute:
            ends = np.column_stack([heights - bars, heights + bars, np.full(len(bars), np.nan)]).ravel()
            axes.plot(across.repeat(3), ends, linewidth=0.2 * style["markersize"], alpha=0.6, **style)

    def _grid(self, axes: Axes, direction: str, name: str, count: int) -> Array:
        """Even steps along that axis, once its scale is set."""
        ends = self.fit.ranges[name]
        if name in self.fit.time_axes:
            return np.linspace(*ends, count)
        self._scale(axes, direction, np.append(self.fit.points[name], ends))
        to_scale = getattr(axes, f"{direction}axis").get_transform()
        low, high = to_scale.transform(np.array(ends))
        return np.asarray(to_scale.inverted().transform(np.linspace(low, high, count)))

    def _scale(self, axes: Axes, direction: str, values: Array) -> None:
        """Unasked, it is logarithmic where the values span two decades, and most lie in the lowest fifth."""
        low, least, high = np.nanmin(values), np.min(values, where=values > 0, initial=np.inf), np.nanmax(values)
        crowded = low >= 0 and 100 * least <= high and np.nanmedian(values) < high / 5
        if not (crowded if self.log is None else direction in self.log):
            return
        if low < 0 or high == 0:
            raise LsqError(f"A logarithmic {direction} axis cannot show {low:g}. Leave out --log.")
        # A zero, such as a blank's, stands a step below the least of the others.
        scale, options = ("log", {}) if low > 0 else ("symlog", {"linthresh": 10 ** np.floor(np.log10(least))})
        getattr(axes, f"set_{direction}scale")(scale, **options)

    def _shown(self, name: str, values: Array) -> Any:
        axis = self.fit.time_axes.get(name)
        return axis.to_dates(values) if axis and axis.origin is not None else values

    def _name(self, name: str) -> str:
        axis = self.fit.time_axes.get(name)
        return _label(name) + (f" ({axis.unit}s)" if axis and axis.origin is None else "")


def _label(text: str) -> str:
    return Characters().plain(text.replace("`", ""))
