"""The style in which every Matplotlib figure is saved."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

_STYLE: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "lsqsym",
    "date.converter": "concise",
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_UNSTAMPED = {"svg": dict.fromkeys(("Date", "Creator", "Format", "Type")), "pdf": {"CreationDate": None}}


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
