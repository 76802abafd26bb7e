"""Plots drawn with Matplotlib."""

import io

import matplotlib as mpl
from matplotlib.figure import Figure

from lsqsym.lesson.document import Plot
from lsqsym.render.text_maths import Characters

_BLUE, _GREY = "#1f5fa8", "#888888"


def figure(plot: Plot) -> Figure:
    drawing = Figure(figsize=(6, 3.6) if plot.axes else (5, 2.6), layout="constrained")
    axes, text = drawing.add_subplot(), Characters().line
    for series in plot.series:
        if series.kind == "points":
            axes.plot(series.x, series.y, "o", color="black", markersize=4 if len(series.x) < 100 else 1.5, zorder=3)
        elif series.kind == "arrow":
            start, end = zip(series.x, series.y, strict=True)
            axes.update_datalim([start, end])
            axes.annotate("", end, start, arrowprops={"arrowstyle": "-|>", "color": _BLUE, "shrinkA": 0, "shrinkB": 0})
        else:
            axes.plot(series.x, series.y, color=_BLUE if series.kind == "line" else _GREY, linewidth=1.2)
    for x, y, label in plot.labels:
        axes.text(x, y, text(label), parse_math=False, verticalalignment="center", fontsize=12)
    if plot.axes:
        axes.set_xlabel(text(plot.axes[0]).replace("`", ""), parse_math=False)
        axes.set_ylabel(text(plot.axes[1]).replace("`", ""), parse_math=False)
        axes.spines[["top", "right"]].set_visible(False)
    else:
        axes.set_aspect("equal")
        axes.set_axis_off()
    return drawing


def svg(plot: Plot) -> str:
    """An <svg> element that is the same on every run."""
    target = io.StringIO()
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "lsqsym"}):
        figure(plot).savefig(target, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return "<svg" + target.getvalue().partition("<svg")[2]
