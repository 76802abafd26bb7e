"""A document's plots in Matplotlib, and the style in which every figure is saved."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from lsqsym.lesson.document import Plot
from lsqsym.render.text_maths import Characters

_BLUE, _GREY = "#1f5fa8", "#888888"
_STYLE: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "lsqsym",
    "date.converter": "concise",
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_UNSTAMPED = {"svg": dict.fromkeys(("Date", "Creator", "Format", "Type")), "pdf": {"CreationDate": None}}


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
        axes.text(x, y, text(label), verticalalignment="center", fontsize=12)
    if plot.axes:
        axes.set_xlabel(text(plot.axes[0]).replace("`", ""))
        axes.set_ylabel(text(plot.axes[1]).replace("`", ""))
    else:
        axes.set_aspect("equal")
        axes.set_axis_off()
    return drawing


def saved(draw: Callable[[], Figure], format: str) -> bytes:
    """A PNG, SVG or PDF file that is the same on every run."""
    target = io.BytesIO()
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw().savefig(target, format=format, dpi=150, metadata=_UNSTAMPED.get(format))
    return target.getvalue()


def svg(draw: Callable[[], Figure]) -> str:
    """An element for a page."""
    return "<svg" + saved(draw, "svg").decode().partition("<svg")[2]
