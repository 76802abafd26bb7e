"""The plot of a fit of several equations: each one's curve if they have one input, and its residuals."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lsqsym.errors import LsqError
from lsqsym.fitting import Result
from lsqsym.fitting.answers.predictions import Points
from lsqsym.fitting.systems.joint import JointResult
from lsqsym.fitting.systems.result import FittedSystem
from lsqsym.model import to_text
from lsqsym.render import plot_panels
from lsqsym.render.plot_scales import Scales, label_text, plain_text
from lsqsym.render.plotted_rows import plotted_rows

_MOST_POINTS = 20_000  # More would hide each other.
_MOST_PANELS = 6


def refuse_log(fit: JointResult, log: str | None) -> None:
    if log not in (None, "none") and not _curves(fit):
        raise LsqError("The plot of these equations shows only their residuals, on plain axes. Leave out --log.")


def _curves(fit: JointResult) -> Sequence[Result]:
    """The fit of each equation, if each is a curve along the same input and there is room for them."""
    if not isinstance(fit, FittedSystem) or len(fit.model.inputs) != 1 or len(fit.each) > _MOST_PANELS:
        return ()
    return fit.each if all(map(plot_panels.lone_input, fit.each)) else ()


def figure(fit: JointResult, log: str | None = None) -> Figure:
    """Each equation has its own panels, since their units may differ."""
    refuse_log(fit, log)
    curves = _curves(fit)
    return _figure_of_curves(curves, log, with_rows=fit.has_residuals) if curves else _figure_of_residuals(fit)


def _figure_of_curves(curves: Sequence[Result], log: str | None, *, with_rows: bool) -> Figure:
    heights = (3, 1) if with_rows else (3,)  # Of a curve, and of its residuals.
    drawing = Figure(figsize=(7.5, 1 + 0.9 * sum(heights) * len(curves)), layout="constrained")
    panels = drawing.subplots(len(heights) * len(curves), sharex=True, height_ratios=heights * len(curves))
    for fit, own in zip(curves, panels.reshape(len(curves), -1), strict=True):
        rows = plotted_rows(fit) if with_rows else None
        scales = Scales(fit, log)
        plot_panels.left_side(own[0], fit, rows, scales)
        if rows is not None:
            plot_panels.residuals(own[1], fit, rows, scales)
    for axes in panels:
        plain_text(axes)
        axes.label_outer()
    drawing.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=4, frameon=False)
    drawing.align_ylabels()
    return drawing


def _figure_of_residuals(fit: JointResult) -> Figure:
    series = _series(fit)
    count = len(series) if len(series) <= _MOST_PANELS else 1
    drawing = Figure(figsize=(7.5, 1.5 + 1.75 * count), layout="constrained")
    panels = drawing.subplots(count, sharex=True, squeeze=False)[:, 0]
    if count == 1:
        plot_on(fit, panels[0], None)
        return drawing
    for axes, (left, residuals) in zip(panels, series.items(), strict=True):
        _draw(axes, {left: residuals})
    panels[-1].set_xlabel("row")
    drawing.align_ylabels()
    return drawing


def plot_on(fit: JointResult, axes: Axes | None, log: str | None) -> Axes:
    refuse_log(fit, log)
    if curves := _curves(fit):
        return _overlaid(curves, axes or _new_axes(), log, with_rows=fit.has_residuals)
    series = _series(fit)
    axes = axes or _new_axes()
    _draw(axes, series)
    axes.set_xlabel("row" if isinstance(fit, FittedSystem) else "equation")
    return axes


def _new_axes() -> Axes:
    import matplotlib.pyplot as plt

    return plt.subplots()[1]


def _overlaid(curves: Sequence[Result], axes: Axes, log: str | None, *, with_rows: bool) -> Axes:
    """On one pair of axes, colour tells the equations apart. They may differ in sign, so y is plain unless asked."""
    (name,) = curves[0].model.inputs
    scales = Scales(curves[0], log)
    grid = scales.grid(axes, "x", name, plot_panels.CURVE_POINTS)
    lines = []
    heights = []
    for fit in curves:
        heights.append(Points(fit, {name: grid}).fitted())
        lines += axes.plot(scales.shown(name, grid), heights[-1])
        if with_rows:
            rows = plotted_rows(fit)
            style = plot_panels.point_style(len(rows.observed), lines[-1].get_color())
            axes.plot(scales.shown(name, rows.values[name]), rows.observed, "o", **style)
    if log:
        scales.choose(axes, "y", np.concatenate(heights))
    axes.set_xlabel(scales.title(name))
    legend = axes.legend(lines, [label_text(to_text(fit.model.left)) for fit in curves], frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    plain_text(axes)
    return axes


def _series(fit: JointResult) -> dict[str, np.ndarray]:
    if not fit.has_residuals:
        raise LsqError("The plot of these equations shows their residuals, and a saved fit keeps no rows. Fit again.")
    return fit.residuals if isinstance(fit, FittedSystem) else {"": fit.residuals}


def _draw(axes: Axes, series: dict[str, np.ndarray]) -> None:
    axes.axhline(0, color="0.6", linewidth=0.8)
    for left, residuals in series.items():
        shown = _extremes(residuals)
        axes.plot(shown + 1, residuals[shown], "o", markersize=4 if len(shown) < 500 else 1, label=label_text(left))
    lone, *others = series
    axes.set_ylabel(f"residual of {label_text(lone)}" if lone and not others else "residual")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if others:
        axes.legend(frameon=False)
    plain_text(axes)


def _extremes(residuals: np.ndarray) -> np.ndarray:
    """The places to draw: all, or of long data an even sample and the largest residuals."""
    if len(residuals) <= _MOST_POINTS:
        return np.arange(len(residuals))
    half = _MOST_POINTS // 2
    largest = np.argpartition(np.nan_to_num(np.abs(residuals)), -half)[-half:]
    return np.union1d(largest, np.arange(0, len(residuals), len(residuals) // half))
