"""The axes of a fit's plot: which are logarithmic, which hold dates, and what they are called."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatter

from lsqsym.algebra.evaluate import Array
from lsqsym.errors import LsqError
from lsqsym.fitting import Result
from lsqsym.render.text_maths import Characters


@dataclass(frozen=True)
class Scales:
    fit: Result
    log: str | None

    def __post_init__(self) -> None:
        if self.log not in (None, "x", "y", "xy", "none"):
            raise LsqError(f"--log is x, y, xy or none, not {self.log}.")

    def grid(self, axes: Axes, direction: str, name: str, count: int) -> Array:
        """Even steps along that axis, once its scale is set."""
        ends = self.fit.ranges[name]
        if name in self.fit.time_axes:
            return np.linspace(*ends, count)
        self.choose(axes, direction, np.append(self.fit.points[name], ends))
        to_scale = getattr(axes, f"{direction}axis").get_transform()
        low, high = to_scale.transform(np.array(ends))
        return np.asarray(to_scale.inverted().transform(np.linspace(low, high, count)))

    def choose(self, axes: Axes, direction: str, values: Array) -> None:
        """Unasked, it is logarithmic where the values span two decades, and most lie in the lowest fifth."""
        low, least, high = np.nanmin(values), np.min(values, where=values > 0, initial=np.inf), np.nanmax(values)
        crowded = low >= 0 and 100 * least <= high and np.nanmedian(values) < high / 5
        if not (crowded if self.log is None else direction in self.log):
            return
        if low < 0 or high == 0:
            raise LsqError(f"A logarithmic {direction} axis cannot show {low:g}. Leave out --log.")
        set_scale = axes.set_xscale if direction == "x" else axes.set_yscale
        if low > 0:
            set_scale("log")
        else:  # A zero, such as a blank's, stands a step below the least of the others.
            set_scale("symlog", linthresh=10 ** np.floor(np.log10(least)))

    def shown(self, name: str, values: Array) -> Any:
        axis = self.fit.time_axes.get(name)
        return axis.to_dates(values) if axis and axis.origin is not None else values

    def title(self, name: str) -> str:
        axis = self.fit.time_axes.get(name)
        return label_text(name) + (f" ({axis.unit}s)" if axis and axis.origin is None else "")


def label_text(text: str) -> str:
    return Characters().plain(text.replace("`", ""))


def plain_text(axes: Axes) -> None:
    """A $ in a name starts no formula, so the ticks of a logarithmic axis cannot be formulas either."""
    for axis in axes.xaxis, axes.yaxis:
        axis.label.set_parse_math(False)
        if axis.get_scale() in ("log", "symlog"):
            axis.set_major_formatter("{x:g}")
        if axis.get_scale() == "log":
            axis.set_minor_formatter(LogFormatter())
