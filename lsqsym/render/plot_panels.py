"""The panels of a fit's plot. Each draws on one pair of axes. A saved fit has no rows to draw."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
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
from lsqsym.render.peaks import peaks_of
from lsqsym.render.plot_scales import Scales, label_text
from lsqsym.render.plotted_rows import Plotted

CURVE, _POINTS, _PEAKS = "#c2410c", "#1f3b5c", "#8a94a0"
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
    axes.set(xlabel=f"fitted {title_of(fit, None)}", ylabel=f"observed {title_of(fit, None)}")
    scales.choose(axes, "x", rows.fitted)
    scales.choose(axes, "y", rows.observed)


def residuals(axes: Axes, fit: Result, rows: Plotted, scales: Scales) -> None:
    name = lone_input(fit)
    across = scales.shown(name, rows.values[name]) if name else rows.fitted
    draw_points(axes, fit, across, rows.residuals, rows.bars)
    axes.axhline(0, color=CURVE, linewidth=1)
    axes.set(xlabel=scales.title(name) if name else f"fitted {title_of(fit, None)}", ylabel="residual")


def curve(axes: Axes, fit: Result, rows: Plotted | None, scales: Scales, undone: str | None) -> None:
    """Of the left side or, if it is to be `undone`, of that variable."""
    name = fit.model.inputs[0]
    grid = scales.grid(axes, "x", name, CURVE_POINTS)
    points, across = Points(fit, {name: grid}), scales.shown(name, grid)
    heights = fitted = heights_of(points, undone)
    if rows is not None:
        heights, bars = observed_of(rows, undone), rows.bars
        if undone:
            bars = bars / np.abs(evaluate(derivative_of(fit.model.left, undone), rows.values))
        draw_points(axes, fit, scales.shown(name, rows.values[name]), heights, bars)
    axes.set(xlabel=scales.title(name), ylabel=title_of(fit, undone))
    if undone or fit.model.left.is_Symbol or scales.log:
        scales.choose(axes, "y", heights)
    limits, on_top = np.array(axes.get_ylim()), rows is not None and len(heights) > _CROWDED
    axes.plot(across, fitted, color=CURVE, linewidth=1 if on_top else 1.5, label="fit", zorder=3 if on_top else 1.5)
    if not undone:
        _draw_peaks(axes, across, fitted, peaks_of(fit, name, grid))
    if not np.isnan(fit.deviation):
        for kind, shade in ("confidence", 0.25), ("prediction", 0.1):
            with suppress(UnknownNoiseError):
                band, label = band_of(points, kind, undone), f"{percent(fit.level)} {kind} band"
                axes.fill_between(across, *band, color=CURVE, alpha=shade, linewidth=0, label=label)
    if rows is not None:
        _keep_near(axes, limits)


def _draw_peaks(axes: Axes, across: Any, fitted: Array, peaks: Sequence[Array]) -> None:
    """Each stands on the baseline, which is the rest of the curve. A lone peak is the curve itself."""
    if len(peaks) < 2:
        return
    baseline = fitted - sum(peaks)
    lines = axes.plot(across, (baseline + np.array(peaks)).T, color=_PEAKS, linewidth=0.8, zorder=1.2)
    lines[0].set_label("peaks")


def _keep_near(axes: Axes, limits: Array) -> None:
    """A pole between two points must not flatten the data."""
    to_scale = axes.yaxis.get_transform()
    ends = to_scale.transform(limits)
    widest = ends + np.ptp(ends) * np.array([-0.5, 0.5])
    axes.autoscale()
    axes.set_ylim(*np.clip(axes.get_ylim(), *to_scale.inverted().transform(widest)))


def contours(axes: Axes, fit: Result, rows: Plotted | None, scales: Scales) -> None:
    (first, second), undone = fit.model.inputs, fit.model.left_variable
    across, up = scales.grid(axes, "x", first, _MESH), scales.grid(axes, "y", second, _MESH)
    mesh = dict(zip((first, second), map(np.ravel, np.meshgrid(across, up)), strict=True))
    heights = heights_of(Points(fit, mesh), undone).reshape(_MESH, _MESH)
    filled = axes.contourf(scales.shown(first, across), scales.shown(second, up), heights, 12, cmap="viridis")
    if rows is not None:
        places = (scales.shown(name, rows.values[name]) for name in (first, second))
        few = len(rows.observed) <= _CROWDED
        style: Any = {"s": 30, "edgecolors": "white", "linewidths": 0.7} if few else {"s": 2, "rasterized": True}
        style |= {"c": observed_of(rows, undone), "cmap": filled.cmap, "norm": filled.norm}
        axes.scatter(*places, clip_on=False, zorder=3, **style)
    axes.set(xlabel=scales.title(first), ylabel=scales.title(second))
    axes.figure.colorbar(filled, ax=axes, label=title_of(fit, undone))


def title_of(fit: Result, undone: str | None) -> str:
    return label_text(undone or to_text(fit.model.left))


def observed_of(rows: Plotted, undone: str | None) -> Array:
    return rows.values[undone] if undone else rows.observed


def heights_of(points: Points, undone: str | None) -> Array:
    if undone:
        return solution_of(points, undone, Measurement.of(points, "confidence"), None).value
    return points.fitted()


def band_of(points: Points, kind: str, undone: str | None) -> tuple[Array, Array]:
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
