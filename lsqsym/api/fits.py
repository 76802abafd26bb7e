"""Fitting data. Each function here takes the same options."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

from lsqsym.api.readings import tell_readings
from lsqsym.display import notebook_html, plot, summary
from lsqsym.errors import LsqError
from lsqsym.fitting import FitOptions, FitSpec, Problem, Result, comparison, pose
from lsqsym.fitting.posing import table_for
from lsqsym.fitting.rivals import pose_each
from lsqsym.fitting.sources import source_of
from lsqsym.fitting.systems.joint import JointResult
from lsqsym.fitting.systems.observations import fit_observations
from lsqsym.model import Model
from lsqsym.tables import SkippedLines, Table

if TYPE_CHECKING:
    import polars as pl


class Tabulated(NamedTuple):
    """A table of fits, with what it has no place for."""

    table: "pl.DataFrame"
    model: Model
    notes: list[str]  # On how dates were read and rows picked.
    account: SkippedLines


def fit(
    model: Model | str,
    data: Any = None,
    *,
    scheduler: str | None = None,
    progress: Callable[[float], None] | None = None,
    **options: Unpack[FitOptions],
) -> Result:
    """Fit a model to a mapping of columns, a data frame, points or files, with the code that `generate` writes.

    weights                  What multiplies the squared residuals: a column, a formula such as "1/x^2", or an array.
    sigma                    Absolute error bars, in the same forms. {"k": "sk"} says which variable they belong to.
                             A formula of either may hold `fitted`: for counts, use sigma="sqrt(fitted)".
    where                    A condition that picks the rows, such as "flag == 0".
    coefficients, constants  As for Model, and so is `variables`, which also gives the order of points.
    subject_to, ridge        Linear constraints, such as ["a + b = 1", "a >= 0"], and a penalty on the squares.
    search                   A range or a start for a parameter inside the terms, as in {"w": (0.2, 12)}.
    loss                     "huber" or "bisquare", which take weight from outliers.
    levels                   A category's levels in order, as in {"site": ["north", "south"]}. By default, sorted.
    exact                    Whether to solve in fractions.
    errors, level            "robust", "hc0" to "hc3", "hac", "hac:LAGS", "cluster:COLUMN" or "ar1", and the
                             intervals' level (0.95).
    report                   Derived quantities, such as ["ratio = a/b"].
    engine                   "numpy" or "numba". By default, the quicker one.
    scheduler                The address of a Dask cluster.
    progress                 Hears what share of a large file has been read.

    The data is read with sheet, columns, missing, decimal, separator, header_line, encoding, skip, keep, date_order,
    time_unit, time_origin and clock.

    Several equations take weights or sigma by left side, as in {"u": "su", "v": 0.2}, and their `predict` gives a dict.
    Observation equations, such as "a = 4; b = 6; a + b = 11", need no data, and take a list of numbers for those.
    """
    spec = FitSpec.of(model, options)
    result = fit_observations(spec) if data is None else source_of(data, scheduler, progress).fit(spec)
    tell_readings(result.model)
    return result


def opened(model: Model | str, data: Any, **options: Any) -> Table:
    """The data as `fit` reads it. It can be fitted, and then read again."""
    options.pop("scheduler", None)
    return table_for(FitSpec.of(model, options), data)


def fit_groups(
    model: Model | str,
    data: Any,
    by: str | Sequence[str],
    *,
    scheduler: str | None = None,
    **options: Unpack[FitOptions],
) -> "pl.DataFrame":
    """One row for each key, in sorted order. A group that cannot be fitted has nulls, and its reason in `status`.

    The options are those of `fit`.
    """
    if not (keys := _keys(by)):
        raise LsqError("Name at least one column to group by.")
    fits = fit_many(model, data, keys, None, scheduler=scheduler, **options)
    tell_readings(fits.model)
    _tell_skipped(fits.account)
    return fits.table


def fit_rolling(
    model: Model | str,
    data: Any,
    window: int,
    *,
    by: str | Sequence[str] | None = None,
    scheduler: str | None = None,
    **options: Unpack[FitOptions],
) -> "pl.DataFrame":
    """One row for each row of the data: the fit of the `window` rows that end there, within its group if `by` is given.

    The options are those of `fit`.
    """
    keys = _keys(() if by is None else by)
    fits = fit_many(model, data, keys, window or 0, scheduler=scheduler, **options)
    tell_readings(fits.model)
    _tell_skipped(fits.account)
    return fits.table


def _tell_skipped(account: SkippedLines) -> None:
    for note in account.notes:
        warnings.warn(note, stacklevel=3)


def _keys(by: Any) -> list[str]:
    keys = list(by) if isinstance(by, Iterable) and not isinstance(by, str) else [by]
    if not all(isinstance(key, str) for key in keys):
        raise LsqError('by is the name of a column, such as "sensor", or a list of names. Put the keys in the data.')
    return keys


def fit_many(
    model: Model | str, data: Any, by: Sequence[str], window: int | None, scheduler: str | None = None, **options: Any
) -> Tabulated:
    """A fit for each group, for each window, or for each window within each group."""
    spec = FitSpec.of(model, options)
    job = partial(_noted_table, by, window)
    return source_of(data, scheduler).with_all_rows(job, lambda table: [pose(spec, table, by)], by)


def _noted_table(by: Sequence[str], window: int | None, problem: Problem) -> Tabulated:
    from lsqsym.fitting.tabulating.many import tabulate

    table = tabulate(problem, by, window)
    axes = [f"{name} is in {axis.describe()}." for name, axis in problem.table.time_axes.items()]
    account = problem.table.account
    others = [f"--where left out {account.unpicked:,} rows."] if problem.spec.where else []
    return Tabulated(table, problem.model, [*axes, *others], account)


def compare(
    data: Any,
    *models: Model | str | Sequence[Model | str],
    scheduler: str | None = None,
    **options: Unpack[FitOptions],
) -> comparison.Comparison:
    """Rank models of one left side on the same rows, with F tests for nested ones.

    The options are those of `fit`. Each model takes the coefficients, constants, searches, constraints and derived
    quantities whose names it has.
    """
    listed: list[Any] = [model for given in models for model in (given if isinstance(given, list | tuple) else [given])]
    if len(listed) < 2:
        raise LsqError("Give at least two models to compare.")
    posing = partial(pose_each, FitSpec.of(listed[0], options), listed)
    ranked = source_of(data, scheduler).with_all_rows(comparison.compare, posing)
    tell_readings(*(each.model for each in ranked.fits))
    return ranked


@notebook_html.register(Result)
def _fit_in_notebook(fit: Result) -> str:
    from lsqsym.render import markup, reports

    return markup.html(reports.document_of(fit, typeset=True), whole_page=False)


@notebook_html.register(comparison.Comparison)
def _comparison_in_notebook(ranked: comparison.Comparison) -> str:
    from lsqsym.render import comparisons, markup

    return markup.html(comparisons.document_of(ranked), whole_page=False)


@summary.register(Result)
def _summary(fit: Result) -> str:
    from lsqsym.render.report_files import report

    return report(fit, "text")


@plot.register(Result)
def _plot(fit: Result, axes: Any, log: str | None) -> Any:
    from lsqsym.render.fit_plots import plot_on

    return plot_on(fit, axes, log)


@notebook_html.register(JointResult)
def _system_in_notebook(fit: JointResult) -> str:
    from lsqsym.render import markup, system_reports

    return markup.html(system_reports.document_of(fit, typeset=True), whole_page=False)


@summary.register(JointResult)
def _system_summary(fit: JointResult) -> str:
    from lsqsym.render import render, system_reports

    return render(system_reports.document_of(fit))


@plot.register(JointResult)
def _system_plot(fit: JointResult, axes: Any, log: str | None) -> Any:
    from lsqsym.render import system_plots

    return system_plots.plot_on(fit, axes, log)
