"""Poses a problem: opens the data, and reads the model and the options against its columns."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from lsqsym.algebra.evaluate import Array
from lsqsym.algebra.identities import constant_combination
from lsqsym.codegen.search import Search, model_and_search
from lsqsym.errors import LsqError
from lsqsym.fitting.borrowing.lags import with_lags
from lsqsym.fitting.derived import read_formulas
from lsqsym.fitting.needs import refuse_clashes
from lsqsym.fitting.problem import Problem
from lsqsym.fitting.spec import READING, FitSpec, refuse_unknown
from lsqsym.fitting.spheres.posing import as_distances
from lsqsym.fitting.systems.problem import SystemProblem, require_variables
from lsqsym.fitting.systems.weights import read_any_weighting
from lsqsym.fitting.where import require_tested
from lsqsym.model import Model
from lsqsym.model.declarations import name_as_written, name_meant
from lsqsym.model.expansion import Levels, expanded, require_categories
from lsqsym.model.level_constraints import restricted_with_levels
from lsqsym.model.means import require_plain_means
from lsqsym.model.shorthand import names_in
from lsqsym.tables import ReadOptions, Table, open_table
from lsqsym.tables.memory import index_columns
from lsqsym.tables.points import named, points_in
from lsqsym.tables.table import paths_in


def pose(spec: FitSpec, data: Any, by: Sequence[str] = ()) -> Problem:
    """Open the data, and read the model's roles against its columns. The problem's spec searches every parameter.

    `by` are the keys of a table of fits.
    """
    data = with_names(spec, data)
    table = table_for(spec, data)
    model, search = read_model_against(spec, table)
    if model.sphere:
        model, search = as_distances(spec, model, search)
    spec = spec if search == spec.search else replace(spec, search=search)
    levels = {name: each for name, each in spec.levels.items() if name in model.categories or name != spec.cluster}
    require_categories(model, levels)
    if spec.reading.selection:
        require_tested(spec.reading.selection.numbers, table.names)
    weighting, arrays = read_any_weighting(model, spec.weights, spec.sigma, table.names)
    if weighting and model.open_means and (held := {*weighting.names} & {mean.name for mean in model.open_means}):
        raise LsqError(f"The weights cannot depend on {min(held)}, which depends on them. Write a number in its place.")
    if arrays and hasattr(data, "keys"):
        # As one more column, an array is checked for length, index and gaps like the others.
        table, arrays = table_for(spec, {**index_columns(data), **data, **arrays}), {}
    problem = (SystemProblem if model.equations else Problem)(
        spec,
        model,
        with_lags(table, [model], spec.where, by) if model.lags else table,
        {},
        weighting,
        {name: _without_gaps(name, each) for name, each in arrays.items()},
        levels,
    )
    refuse_clashes(problem.methods)
    return problem if model.has_categories_or_splines else with_names_known(problem)


def with_names_known(problem: Problem) -> Problem:
    """Constraints and derived quantities name the coefficients, so they must wait for a category's levels."""
    spec, model = problem.spec, problem.model
    penalises_levels = model.has_categories_or_splines and spec.ridge
    if penalises_levels and not any(term.is_number for term in model.terms) and constant_combination(model.terms):
        raise LsqError(
            "A ridge spares only a constant, so here it would pull the whole curve towards zero. Give the model one, "
            "as in y = a + c[g] or y = [1, spline(x, 10)]."
        )
    model = _with_restrictions(spec, model, problem.levels)
    if model.has_categories_or_splines and not (problem.is_by_blocks or problem.is_by_curves):
        model = expanded(model, problem.levels, "A search or an exact fit")
    if not spec.report:
        return problem if model is problem.model else replace(problem, model=model)
    problem = replace(problem, model=model)
    names = [*problem.parameters, *(mean.name for mean in model.open_means)]
    return replace(problem, formulas=read_formulas(spec.report, model, names, problem.levels))


def _without_gaps(name: str, array: Any) -> Array:
    column = open_table({name: array}).read([name])
    if column.dropped:
        raise LsqError(
            f"The {name[1:-1]} array has missing values. As a column of the data, those rows would be left out."
        )
    return column.values[name].copy()


def read_model(spec: FitSpec, headers: Sequence[str] | None) -> tuple[Model, Search | None]:
    declared = {"coefficients": spec.coefficients, "constants": spec.constants, "variables": spec.variables}
    model, search = model_and_search(spec.model, spec.search, headers, named_beside=spec.names_in_formulas, **declared)
    if model.means:
        require_plain_means(model)
    return model, search


def read_model_against(spec: FitSpec, table: Table) -> tuple[Model, Search | None]:
    try:
        return read_model(spec, table.names)
    except LsqError:
        table.refuse_other_table()
        raise


def argument_order(spec: FitSpec, model: Model) -> tuple[str, ...]:
    """The declared variables, and then any of the left side that they leave out."""
    # One that cancels out of the model is still an argument.
    declared = [name_meant(name, model.variables) or name_as_written(name) for name in spec.variables or ()]
    return tuple(dict.fromkeys([*declared, *model.variables]))


def with_names(spec: FitSpec, data: Any) -> Any:
    """Points take the names of the arguments, and then that of the weights or error bars. Other data has its own."""
    if (points := points_in(data)) is None:
        return data
    model = read_model(spec, None)[0]
    require_variables(model)
    columns = model.replace(variables=argument_order(spec, model)).columns
    return named(points, [*dict.fromkeys([*columns, *_weighing_columns(spec, model)])])


def _weighing_columns(spec: FitSpec, model: Model) -> list[str]:
    weighting, arrays = read_any_weighting(model, spec.weights, spec.sigma, ())
    return [name for name in weighting.columns if name not in arrays] if weighting else []


def table_for(spec: FitSpec, data: Any) -> Table:
    data = with_names(spec, data)
    if isinstance(data, Table) or not paths_in(data):
        return open_table(data, spec.reading)
    return open_table(data, replace(spec.reading, sought=sought_names(spec)))


def sought_names(spec: FitSpec) -> tuple[str, ...]:
    """The names that a header is likely to have."""
    names: Sequence[str] = ()
    with suppress(LsqError):  # Reading the model against the data says what is wrong.
        names = () if isinstance(spec.model, Model) else names_in(spec.model, (), ())
        model = read_model(spec, None)[0]
        names = model.columns
        names = [*names, *_weighing_columns(spec, model)]
    return tuple(dict.fromkeys(names))


def _with_restrictions(spec: FitSpec, model: Model, levels: Levels) -> Model:
    penalised = spec.ridge is not None and not spec.search  # Beside a search, the ridge is 0.
    if spec.subject_to or penalised:
        model = restricted_with_levels(model, levels, spec.subject_to, ridge=penalised)
    if model.constrains_search and (model.equations or model.sphere):
        raise LsqError("In this kind of model, only coefficients can have constraints. Give --search NAME=LOW:HIGH.")
    if model.ridge and not penalised:
        raise LsqError("This Model has a ridge penalty, so give its size, as in ridge=0.5.")
    for name in model.constants:
        if name not in spec.searched and name in model.unset_constants:
            raise LsqError(f"The constant {name} needs a value to fit data: give --const {name}=VALUE.")
    return model


def read_options(keywords: Mapping[str, Any], own: Iterable[str] = ()) -> ReadOptions:
    """For the functions that read data and do not fit it. A misspelt keyword may be one of their `own`."""
    refuse_unknown(keywords, [*own, *READING])
    return ReadOptions(**keywords)
