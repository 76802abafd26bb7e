"""The plot of a fit: which panels it has, and where they stand."""

from collections.abc import Callable
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lsqsym.fitting import Result
from lsqsym.fitting.spheres.result import SphereResult
from lsqsym.render import level_panel, plot_panels, sphere_plots
from lsqsym.render.plot_scales import Scales, plain_text
from lsqsym.render.plotted_rows import Plotted, plotted_rows


def figure(fit: Result, log: str | None = None) -> Figure:
    """Above the residuals, the left side. Above that, the overview, if the model has one."""
    if isinstance(fit, SphereResult):
        return sphere_plots.figure(fit, log)
    if fit.chunks is None:
        alone = Figure(figsize=(7.5, 4.5), layout="constrained")
        plot_on(fit, alone.add_subplot(), log)
        return alone
    rows, scales, overview = plotted_rows(fit), Scales(fit, log), _overview(fit)
    drawing = Figure(figsize=(7.5, 8.5 if overview else 5.5), layout="constrained")
    if overview:
        top, middle, bottom = drawing.subplots(3, height_ratios=(3, 2, 1))
        overview(top, fit, rows, scales)
    else:
        middle, bottom = drawing.subplots(2, height_ratios=(3, 1))
    middle.sharex(bottom)
    plot_panels.left_side(middle, fit, rows, scales)
    plot_panels.residuals(bottom, fit, rows, scales)
    middle.set_xlabel("")
    middle.tick_params(labelbottom=False)
    if plot_panels.lone_input(fit):
        drawing.legend(*middle.get_legend_handles_labels(), loc="outside upper right", ncols=5, frameon=False)
    for axes in drawing.axes:
        plain_text(axes)
    drawing.align_ylabels()
    return drawing


def plot_on(fit: Result, axes: Axes | None, log: str | None) -> Axes:
    rows, scales = None if fit.chunks is None else plotted_rows(fit), Scales(fit, log)
    if axes is None:
        import matplotlib.pyplot as plt

        axes = plt.subplots()[1]
    if isinstance(fit, SphereResult):
        return sphere_plots.plot_on(fit, axes, log)
    panel = _overview(fit) or plot_panels.left_side
    panel(axes, fit, rows, scales)
    plain_text(axes)
    if plot_panels.lone_input(fit):
        axes.legend(frameon=False)
    return axes


def _overview(fit: Result) -> Callable[[Axes, Result, Plotted | None, Scales], None] | None:
    """The panel that shows the fit in the user's own variables, unless that of the left side does so already."""
    model = fit.model
    if level_panel.suits(fit):
        return level_panel.draw
    if len(model.inputs) == 2 and not model.categories:
        return plot_panels.contours
    if plot_panels.lone_input(fit) and model.left_variable:
        return partial(plot_panels.curve, undone=model.left_variable)
    return None
