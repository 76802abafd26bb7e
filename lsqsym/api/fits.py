"""Fitting data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from numpy.typing import ArrayLike

from lsqsym.display import notebook_html
from lsqsym.errors import LsqError
from lsqsym.fitting import Result, cluster, comparison, pose, solve
from lsqsym.fitting.derived import read_formulas
from lsqsym.fitting.diagnostics import read_errors
from lsqsym.fitting.distributions import checked_level
from lsqsym.fitting.problem import read_options
from lsqsym.model import Constants, Model, syntax
from lsqsym.model.declarations import given_names
from lsqsym.tables import ReadOptions, Table, open_table
from lsqsym.tables.table import paths_in


def fit(
    model: Model | str,
    data: Any,
    *,
    weights: str | ArrayLike | None = None,
    sigma: str | ArrayLike | None = None,
    exact: bool = False,
    engine: str | None = None,
    search: Mapping[str, Any] | Sequence[str] | None = None,
    scheduler: str | None = None,
    errors: str = "classical",
    level: float = 0.95,
    report: Sequence[str] | str | None = None,
    progress: Callable[[float], None] | None = None,
    **options: Any,
) -> Result:
    """Fit a model to a mapping of columns, a data frame or a file, with the code that `generate` writes.

    `weights` multiply squared residuals and `sigma` is an absolute error bar; each is a column's name or an array.
    `search` gives each parameter inside the terms a range or a start. `scheduler` is the address of a Dask cluster.
    `errors` may be "robust", "hc0" to "hc3", "hac" or "hac:LAGS". `report` lists derived quantities, such as
    "ratio = a/b". `progress` hears what share of a large file has been read. `options` are `coefficients` and
    `constants`, as for Model, `subject_to`, `ridge`, and the options for reading data, such as `sheet`.
    """
    # A slip in these should not wait for a large file to be read.
    kind, options = read_errors(errors)[0], options | {"weights": weights, "sigma": sigma}
    checked_level(level)
    if not scheduler and paths_in(data):
        data = open_table(
            data, read_options({f.name: options[f.name] for f in fields(ReadOptions) if f.name in options})
        )
    if scheduler or cluster.is_dask_frame(data):
        if exact or search:
            raise LsqError(f"{'--exact' if exact else '--search'} needs all the rows in one process, not on a cluster.")
        result = cluster.solve_on_cluster(model, data, scheduler, engine, **options)
    elif search:
        from lsqsym.fitting.search import solve_search

        result = solve_search(model, data, search, exact=exact, engine=engine, **options)
    else:
        problem = pose(model, data, **options)
        read_formulas(report or (), problem.model)
        result = solve(problem, engine, exact=exact, progress=progress)
    if isinstance(data, Table) and data.notes:
        result = replace(result, reading_notes=data.notes)
    as_it_is = kind == "classical" and level == result.level and not report
    return result if as_it_is else result.stating(errors=errors, level=level, report=report or ())


def compare(
    data: Any,
    *models: Model | str | Sequence[Model | str],
    weights: str | ArrayLike | None = None,
    sigma: str | ArrayLike | None = None,
    coefficients: Sequence[str] | None = None,
    constants: Constants | None = None,
    engine: str | None = None,
    **reading: Any,
) -> comparison.Comparison:
    """Rank models of one left side on the same rows, with F tests for nested ones.

    Each model takes those of the `coefficients` and `constants` that its text names.
    """
    listed: list[Any] = [model for given in models for model in (given if isinstance(given, list | tuple) else [given])]
    table = open_table(data, read_options(reading))
    declared = given_names(coefficients or ())
    written = [[] if isinstance(model, Model) else syntax.names_in(model) for model in listed]
    for name in sorted({*declared, *(constants or ())}.difference(*written)):
        raise LsqError(f"{name} is not a name in the text of any of the models.")
    problems = []
    for model, names in zip(listed, written, strict=True):
        own = [name for name in declared if name in names] or None
        fixed = {name: value for name, value in (constants or {}).items() if name in names}
        problems.append(pose(model, table, weights=weights, sigma=sigma, coefficients=own, constants=fixed))
    return comparison.compare(problems, engine)


@notebook_html.register(Result)
@notebook_html.register(comparison.Comparison)
def _in_notebook(subject: Result | comparison.Comparison) -> str:
    from lsqsym.render import markup
    from lsqsym.render.reports import document_of

    return markup.html(document_of(subject), whole_page=False)
