"""The panels of a fit's plot. Each draws on one pair of axes. A saved fit has no rows to draw."""

from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from lsqsym.algebra.curve import derivative_of
from lsqsym.algebra.evaluate import Array, evaluate
from lsqsym.errors import LsqError
from lsqsym.fitting import Result
from lsqsym.fitting.answers.measurements import Measurement, UnknownNoiseError
from lsqsym.fitting.answers.predictions import Points
from lsqsym.fitting.answers.solutions import interval_of, solution_of
from lsqsym.model import to_text
from lsqsym.render.numbers import percent
from lsqsym.render.plot_scales import Scales, label_text
from lsqsym.render.plotted_rows import Plotted

CURVE, _POINTS = "#c2410c", "#1f3b5c"
CURVE_POINTS, _MESH = 3000, 120
_CROWDED = 2000  # More points than this hide each other, and make a vector file slow.


def lone_input(fit: Result) -> str | None:
    """The input of a model that is one curve."""
    model = fit.model
    return model.inputs[0] if len(model.inputs) == 1 and not model.categories else None


def left_side(axes: Axes, fit: Result, rows: Plotted | None, scales: Scales) -> None:
    """Against the lone input or, if there is none, against the fitted values."""
    if lone_input(fit):
        curve(axes, fit, rows, scales, None)
        return
    if rows is None:
        raise LsqError("With this many inputs, a plot shows only the rows, and this fit has not kept them.")
    draw_points(axes, fit, rows.fitted, rows.observed, rows.bars)
    ends = np.array([rows.fitted.min(), rows.fitted.max()])
    axes.plot(ends, ends, color=CURVE, linewidth=1, label="observed = fitted")
    axes.set(xlabel=f"fitted {_title(fit, None)}", ylabel=f"observed {_title(fit, None)}")
    scales.choose(axes, "x", rows.fitted)
    scales.choose(axes, "y", rows.observed)


def residuals(axes: Axes, fit: Result, rows: Plotted, scales: Scales) -> None:
    name = lone_input(fit)
    across = scales.shown(name, rows.values[name]) if name else rows.fitted
    draw_points(axes, fit, across, rows.residuals, rows.bars)
    axes.axhline(0, color=CURVE, linewidth=1)
    axes.set(xlabel=scales.title(name) if name else f"fitted {_title(fit, None)}", ylabel="residual")


def curve(axes: Axes, fit: Result, rows: Plotted | None, scales: Scales, undone: str | None) -> None:
    """Of the left side or, if it is to be `undone`, of that variable."""
    name = fit.model.inputs[0]
    grid = scales.grid(axes, "x", name, CURVE_POINTS)
    points, across = Points(fit, {name: grid}), scales.shown(name, grid)
    heights = fitted = _heights(points, undone)
    if rows is not None:
        heights, bars = _observed(rows, undone), rows.bars
        if undone:
            bars = bars / np.abs(evaluate(derivative_of(fit.model.left, undone), rows.values))
        draw_points(axes, fit, scales.shown(name, rows.values[name]), heights, bars)
    axes.set(xlabel=scales.title(name), ylabel=_title(fit, undone))
    if undone or fit.model.left.is_Symbol or scales.log:
        scales.choose(axes, "y", heights)
    limits, on_top = np.array(axes.get_ylim()), rows is not None and len(heights) > _CROWDED
    axes.plot(across, fitted, color=CURVE, linewidth=1 if on_top else 1.5, label="fit", zorder=3 if on_top else 1.5)
    if not np.isnan(fit.deviation):
        for kind, shade in ("confidence", 0.25), ("prediction", 0.1):
            with suppress(UnknownNoiseError):
                band, label = _band(points, kind, undone), f"{percent(fit.level)} {kind} band"
                axes.fill_between(across, *band, color=CURVE, alpha=shade, linewidth=0, label=label)
    if rows is not None:
        _keep_near(axes, limits)


def _keep_near(axes: Axes, limits: Array) -> None:
    """A pole between two points must not flatten the data."""
    to_scale = axes.yaxis.get_transform()
    ends = to_scale.transform(limits)
    widest = ends + np.ptp(ends) * np.array([-0.5, 0.5])
    axes.autoscale()
    axes.set_ylim(*np.clip(axes.get_ylim(), *to_scale.inverted().transform(widest)))


def levels(axes: Axes, fit: Result, rows: Plotted | None, scales: Scales) -> None:
    """A curve for each level or, with no other input, its fitted value. Each has its confidence interval."""
    (category,), undone = fit.model.categories, fit.model.left_variable
    name = next((each for each in fit.model.inputs if each != category), None)
    labels = fit.levels[category]
    colours = colormaps["tab10" if len(labels) <= 10 else "tab20"]
    grid = {name: scales.grid(axes, "x", name, CURVE_POINTS // 10)} if name else {}
    lines, fitted = [], []
    for k, label in enumerate(labels):
        points = Points(fit, {category: label, **grid})
        across = scales.shown(name, grid[name]) if name else k + np.array([-0.3, 0.3])
        heights = np.broadcast_to(_heights(points, undone), len(across))
        fitted.append(heights)
        lines += axes.plot(across, heights, color=colours(k), label=label)
        band = (heights, heights) if fit.ridge else _band(points, "confidence", undone)
        lower, upper = (np.broadcast_to(end, len(across)) for end in band)
        axes.fill_between(across, lower, upper, color=colours(k), alpha=0.15, linewidth=0)
        if rows is not None:
            own = rows.values[category] == k
            places = scales.shown(name, rows.values[name][own]) if name else k + np.linspace(-0.2, 0.2, own.sum())
            axes.plot(places, _observed(rows, undone)[own], "o", **point_style(len(rows.observed), colours(k)))
    axes.set(xlabel=scales.title(name or category), ylabel=_title(fit, undone))
    if scales.log:
        scales.choose(axes, "y", np.concatenate(fitted) if rows is None else _observed(rows, undone))
    if name:
        legend = axes.legend(lines, labels, title=label_text(category), frameon=False, ncols=1 + len(labels) // 8)
        texts = [*legend.get_texts(), legend.get_title()]
    else:
        axes.set_xticks(range(len(labels)), labels, rotation=0 if len("".join(labels)) < 60 else 90)
        texts = axes.get_xticklabels()
    for text in texts:
        text.set_parse_math(False)


def contours(axes: Axes, fit: Result, rows: Plotted | None, scales: Scales) -> None:
    (first, second), undone = fit.model.inputs, fit.model.left_variable
    across, up = scales.grid(axes, "x", first, _MESH), scales.grid(axes, "y", second, _MESH)
    mesh = dict(zip((first, second), map(np.ravel, np.meshgrid(across, up)), strict=True))
    heights = _heights(Points(fit, mesh), undone).reshape(_MESH, _MESH)
    filled = axes.contourf(scales.shown(first, across), scales.shown(second, up), heights, 12, cmap="viridis")
    if rows is not None:
        places = (scales.shown(name, rows.values[name]) for name in (first, second))
        few = len(rows.observed) <= _CROWDED
        style: Any = {"s": 30, "edgecolors": "white", "linewidths": 0.7} if few else {"s": 2, "rasterized": True}
        style |= {"c": _observed(rows, undone), "cmap": filled.cmap, "norm": filled.norm}
        axes.scatter(*places, clip_on=False, zorder=3, **style)
    axes.set(xlabel=scales.title(first), ylabel=scales.title(second))
    axes.figure.colorbar(filled, ax=axes, label=_title(fit, undone))


def _title(fit: Result, undone: str | None) -> str:
    return label_text(undone or to_text(fit.model.left))


def _observed(rows: Plotted, undone: str | None) -> Array:
    return rows.values[undone] if undone else rows.observed


def _heights(points: Points, undone: str | None) -> Array:
    if undone:
        return solution_of(points, undone, Measurement.of(points, "confidence"), None).value
    return points.fitted()


def _band(points: Points, kind: str, undone: str | None) -> tuple[Array, Array]:
    new = Measurement.of(points, kind)
    return solution_of(points, undone, new, None)[1:] if undone else interval_of(points, new, None)


def draw_points(axes: Axes, fit: Result, across: Any, heights: Array, bars: Array) -> None:
    style = point_style(len(across))
    axes.plot(across, heights, "o", label="data", **style)
    if fit.absolute:
        ends = np.column_stack([heights - bars, heights + bars, np.full(len(bars), np.nan)]).ravel()
        axes.plot(across.repeat(3), ends, linewidth=0.2 * style["markersize"], alpha=0.6, **style)


def point_style(count: int, colour: Any = _POINTS) -> dict[str, Any]:
    size = 4 if count <= 200 else 2.5 if count <= _CROWDED else 1
    return {"color": colour, "markersize": size, "markeredgewidth": 0, "rasterized": count > _CROWDED}
