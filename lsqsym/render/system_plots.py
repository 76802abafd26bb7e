"""The plot of a fit of several equations: each one's residuals."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lsqsym.errors import LsqError
from lsqsym.fitting.systems.joint import JointResult
from lsqsym.fitting.systems.result import SystemResult
from lsqsym.render.plot_scales import label_text, plain_text

_MOST_POINTS = 20_000  # More would hide each other.
_MOST_PANELS = 6


def refuse_log(log: str | None) -> None:
    if log not in (None, "none"):
        raise LsqError("The plot of several equations shows only their residuals, on plain axes. Leave out --log.")


def figure(fit: JointResult) -> Figure:
    """Each equation has a panel, since their units may differ."""
    series = _series(fit)
    count = len(series) if len(series) <= _MOST_PANELS else 1
    drawing = Figure(figsize=(7.5, 1.5 + 1.75 * count), layout="constrained")
    panels = drawing.subplots(count, sharex=True, squeeze=False)[:, 0]
    if count == 1:
        plot_on(fit, panels[0])
        return drawing
    for axes, (left, residuals) in zip(panels, series.items(), strict=True):
        _draw(axes, {left: residuals})
    panels[-1].set_xlabel("row")
    drawing.align_ylabels()
    return drawing


def plot_on(fit: JointResult, axes: Axes | None) -> Axes:
    series = _series(fit)
    if axes is None:
        import matplotlib.pyplot as plt

        axes = plt.subplots()[1]
    _draw(axes, series)
    axes.set_xlabel("row" if isinstance(fit, SystemResult) else "equation")
    return axes


def _series(fit: JointResult) -> dict[str, np.ndarray]:
    if not fit.has_residuals:
        raise LsqError("The plot of several equations shows their residuals, and a saved fit keeps no rows. Fit again.")
    return fit.residuals if isinstance(fit, SystemResult) else {"": fit.residuals}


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
