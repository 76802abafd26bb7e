"""The plot of a circle, with its points and centre, or of the points' distances from a sphere."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lsqsym.algebra.evaluate import Array
from lsqsym.errors import LsqError
from lsqsym.fitting.inference.diagnostics import blocks
from lsqsym.fitting.spheres.result import SphereResult
from lsqsym.render.plot_panels import CURVE, draw_points
from lsqsym.render.plot_scales import label_text, plain_text

_MOST_POINTS = 20_000  # More would hide each other.
_CIRCLE_POINTS = 2000


class _Rows:
    """Of long data, evenly spaced rows and those that lie farthest out."""

    def __init__(self, fit: SphereResult) -> None:
        parts = []
        for block in blocks(fit):
            bars = np.zeros(len(block.residuals)) if block.weights is None else block.weights**-0.5
            parts.append([block.residuals, bars, *(block.point[name] for name in fit.sphere.coordinates)])
        table = np.hstack(parts)
        if fit.n > _MOST_POINTS:
            farthest = np.argpartition(-np.abs(table[0]), _MOST_POINTS // 10)[: _MOST_POINTS // 10]
            table = table[:, np.union1d(np.arange(0, fit.n, fit.n // _MOST_POINTS + 1), farthest)]
        self.distances: Array = table[0]
        self.bars: Array = table[1]
        self.coordinates: Array = table[2:]


def figure(fit: SphereResult, log: str | None) -> Figure:
    """A circle stands above its distances. A sphere has its distances against each coordinate."""
    rows, names = _rows(fit, log), fit.sphere.coordinates
    drawing = Figure(figsize=(7.5, 7.5), layout="constrained")
    if rows is None:
        _circle(drawing.add_subplot(), fit, None)
    elif len(names) == 2:
        top, bottom = drawing.subplots(2, height_ratios=(4, 1))
        _circle(top, fit, rows)
        _distances(bottom, fit, rows, _angles(fit, rows), "angle about the centre, in degrees")
    else:
        panels = drawing.subplots(len(names), sharey=True)
        for axes, name, values in zip(panels, names, rows.coordinates, strict=True):
            _distances(axes, fit, rows, values, label_text(name))
    return drawing


def plot_on(fit: SphereResult, axes: Axes, log: str | None) -> Axes:
    rows, names = _rows(fit, log), fit.sphere.coordinates
    if rows is None or len(names) == 2:
        _circle(axes, fit, rows)
    else:
        _distances(axes, fit, rows, rows.coordinates[-1], label_text(names[-1]))
    return axes


def _rows(fit: SphereResult, log: str | None) -> _Rows | None:
    if log not in (None, "none"):
        raise LsqError(f"A {fit.sphere.noun} is drawn on plain axes. Leave out --log.")
    if fit.chunks is None and len(fit.centre) > 2:
        raise LsqError("The plot of a sphere shows only its points' distances, and this fit has not kept its rows.")
    return None if fit.chunks is None else _Rows(fit)


def _circle(axes: Axes, fit: SphereResult, rows: _Rows | None) -> None:
    (x, y), turn = fit.centre, np.linspace(0, 2 * np.pi, _CIRCLE_POINTS)
    if rows is not None:
        draw_points(axes, fit, rows.coordinates[0], rows.coordinates[1], np.zeros_like(rows.bars))
    axes.plot(x + fit.radius * np.cos(turn), y + fit.radius * np.sin(turn), color=CURVE, linewidth=1, label="fit")
    axes.plot([x], [y], "+", color=CURVE, markersize=10, label="centre")
    across, up = map(label_text, fit.sphere.coordinates)
    axes.set(xlabel=across, ylabel=up)
    axes.set_aspect("equal", adjustable="datalim")
    axes.legend(frameon=False, loc="upper right")
    plain_text(axes)


def _angles(fit: SphereResult, rows: _Rows) -> Array:
    """They break opposite the points' mean direction, so that an arc stays whole."""
    directions = (rows.coordinates[0] - fit.centre[0]) + 1j * (rows.coordinates[1] - fit.centre[1])
    mean = np.angle(directions.mean())
    return np.asarray(np.degrees(mean + np.angle(directions * np.exp(-1j * mean))))


def _distances(axes: Axes, fit: SphereResult, rows: _Rows, across: Array, title: str) -> None:
    draw_points(axes, fit, across, rows.distances, rows.bars)
    axes.axhline(0, color=CURVE, linewidth=1)
    axes.set(xlabel=title, ylabel="distance outside")
    plain_text(axes)
