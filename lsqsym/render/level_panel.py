"""The panel that overlays the levels of a category, each in a colour of its own."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, ListedColormap, Normalize
from matplotlib.lines import Line2D

from lsqsym.fitting import Result
from lsqsym.fitting.answers.predictions import Points
from lsqsym.model import Model
from lsqsym.render.plot_panels import CURVE_POINTS, band_of, heights_of, observed_of, point_style, title_of
from lsqsym.render.plot_scales import Scales, label_text
from lsqsym.render.plotted_rows import Plotted

_MOST_NAMED = 20  # No palette has more colours that can be told apart, and more bands would hide each other.
_MOST_CURVES = 400  # A plate of 384 wells. Beyond that, the curves fill the panel.
_NAMES_ON_BAR = 8


def suits(fit: Result) -> bool:
    if len(fit.levels) != 1 or len(fit.model.inputs) > 2:
        return False
    return len(*fit.levels.values()) <= (_MOST_CURVES if _number_across(fit.model) else _MOST_NAMED)


def draw(axes: Axes, fit: Result, rows: Plotted | None, scales: Scales) -> None:
    """A curve for each level or, with no other input, its fitted value. A few have their confidence intervals."""
    (category,), undone = fit.model.categories, fit.model.left_variable
    name, labels = _number_across(fit.model), fit.levels[category]
    are_few, colours = len(labels) <= _MOST_NAMED, _colours(len(labels))
    grid = {name: scales.grid(axes, "x", name, CURVE_POINTS // 10)} if name else {}
    lines, fitted = [], []
    for k, label in enumerate(labels):
        points = Points(fit, {category: label, **grid})
        across = scales.shown(name, grid[name]) if name else k + np.array([-0.3, 0.3])
        heights = np.broadcast_to(heights_of(points, undone), len(across))
        fitted.append(heights)
        lines += axes.plot(across, heights, color=colours(k), label=label, linewidth=1.5 if are_few else 0.6)
        if are_few and not fit.ridge:
            lower, upper = (np.broadcast_to(end, len(across)) for end in band_of(points, "confidence", undone))
            axes.fill_between(across, lower, upper, color=colours(k), alpha=0.15, linewidth=0)
        if rows is not None:
            own = rows.values[category] == k
            places = scales.shown(name, rows.values[name][own]) if name else k + np.linspace(-0.2, 0.2, own.sum())
            axes.plot(places, observed_of(rows, undone)[own], "o", **point_style(len(rows.observed), colours(k)))
    axes.set(xlabel=scales.title(name or category), ylabel=title_of(fit, undone))
    if scales.log:
        scales.choose(axes, "y", np.concatenate(fitted) if rows is None else observed_of(rows, undone))
    if not name:
        axes.set_xticks(range(len(labels)), labels, rotation=0 if len("".join(labels)) < 60 else 90, parse_math=False)
    elif are_few:
        _legend(axes, category, labels, lines)
    else:
        _colour_bar(axes, category, labels, colours)


def _number_across(model: Model) -> str | None:
    return next(iter(model.numeric_inputs), None)


def _colours(count: int) -> Colormap:
    if count > _MOST_NAMED:
        return ListedColormap(colormaps["viridis"](np.linspace(0, 0.95, count)))  # Its end is too pale on white.
    return colormaps["tab10" if count <= 10 else "tab20"]


def _legend(axes: Axes, category: str, labels: Sequence[str], lines: Sequence[Line2D]) -> None:
    legend = axes.legend(lines, labels, title=label_text(category), frameon=False, ncols=1 + len(labels) // 8)
    for text in (*legend.get_texts(), legend.get_title()):
        text.set_parse_math(False)


def _colour_bar(axes: Axes, category: str, labels: Sequence[str], colours: Colormap) -> None:
    """The levels in their order, with some of their names."""
    bar = axes.figure.colorbar(ScalarMappable(Normalize(-0.5, len(labels) - 0.5), colours), ax=axes)
    named = np.linspace(0, len(labels) - 1, _NAMES_ON_BAR).round().astype(int).tolist()
    bar.ax.set_yticks(named, [labels[k] for k in named], parse_math=False)
    bar.set_label(label_text(category), parse_math=False)
