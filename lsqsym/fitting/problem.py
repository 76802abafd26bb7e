"""A spec with its data: the columns that the generated code takes."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from lsqsym.algebra.identities import constant_combination
from lsqsym.codegen.search import Search, model_and_search
from lsqsym.errors import LsqError
from lsqsym.fitting.derived import read_formulas
from lsqsym.fitting.spec import READING, FitSpec, refuse_unknown
from lsqsym.fitting.weighting import Weighting, read_weighting
from lsqsym.fitting.where import require_tested
from lsqsym.model import Model, quoted
from lsqsym.model.declarations import name_as_written
from lsqsym.model.expansion import Levels, expanded, runs_of
from lsqsym.model.model import coefficient_text
from lsqsym.model.shorthand import names_in
from lsqsym.runtime.rows import FitError
from lsqsym.tables import Columns, ReadOptions, Table, TimeAxis, open_table
from lsqsym.tables.levels import key_of
from lsqsym.tables.memory import index_columns
from lsqsym.tables.points import named, points_in
from lsqsym.tables.table import paths_in

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Rows:
    """Complete rows, in the order of the model's variables."""

    columns: Columns
    variables: list[Array]
    weights: Array | None
    fractions: NDArray[np.object_] | None = None  # For an exact fit: the variables, and then any weights.
    input_bars: Mapping[str, Array] = field(default_factory=dict)
    times: Array | None = None  # The column that AR(1) errors go by, if one was named.

    def points(self, model: Model) -> Array:
        """Each input's values in a few rows from all over the data."""
        chosen = slice(None, None, len(self.variables[0]) // 64 + 1)
        return np.array([column[chosen] for column in self.variables])[: len(model.inputs)]

    @cached_property
    def counted(self) -> slice | NDArray[np.intp]:
        """The places of the rows that count, which are those whose weight is not zero."""
        return slice(None) if self.weights is None or self.weights.all() else np.flatnonzero(self.weights)

    def counted_place(self, row: int) -> str:
        """Where in the data this one of the rows that count is."""
        return self.columns.locate(row if isinstance(self.counted, slice) else int(self.counted[row]))

    def picked(self) -> "Rows":
        """Without the rows that --where left out."""
        if (picked := self.columns.picked) is None:
            return self
        rows = self.take(np.flatnonzero(picked))
        rows.columns.keys = {name: key.filter(picked.copy()) for name, key in self.columns.keys.items()}
        return rows

    def take(self, given: NDArray[np.int64]) -> "Rows":
        """A copy of some rows, by their places among all the rows as given, complete or not."""
        kept = None if self.columns.kept is None else self.columns.kept[given]
        chosen = given if kept is None else self._among_complete[given[kept]]
        whole = self.columns
        columns = Columns(
            {},
            lambda row: whole.place(int(given[row])),
            len(given) - len(chosen),
            kept,
            time_axes=whole.time_axes,
            levels=whole.levels,
        )
        return Rows(
            columns,
            [column[chosen] for column in self.variables],
            None if self.weights is None else self.weights[chosen],
            None if self.fractions is None else self.fractions[:, chosen],
            {name: bars[chosen] for name, bars in self.input_bars.items()},
            None if self.times is None else self.times[chosen],
        )

    @cached_property
    def _among_complete(self) -> NDArray[np.int64]:
        return np.asarray(np.cumsum(np.asarray(self.columns.kept)) - 1)


class BadRowError(LsqError):
    """The fault of one row, which the message names."""


def located(error: LsqError, locate: Callable[[int], str]) -> LsqError:
    """Generated code knows a row by its index. Say which line of which file that is."""
    if isinstance(error, FitError) and error.row is not None:
        return BadRowError(f"{error.cause} at {locate(error.row)}.")
    return error


@contextmanager
def locating_faults(columns: Columns) -> Iterator[None]:
    try:
        yield
    except LsqError as error:
        raise located(error, columns.locate) from None


@dataclass(frozen=True)
class Problem:
    spec: FitSpec
    model: Model
    table: Table
    formulas: Mapping[str, sp.Expr]  # Of the derived quantities.
    weighting: Weighting | None
    arrays: Mapping[str, Array]  # Weights or error bars that came beside the table, for each of its rows.
    levels: Levels = field(default_factory=dict)  # Those that were given, and once the rows are read, all.

    @property
    def is_by_blocks(self) -> bool:
        """Whether its categories and splines need no generated code, which takes a term for each coefficient."""
        return self.model.is_local and not (
            self.spec.subject_to or self.spec.ridge is not None or self.spec.search or self.spec.exact
        )

    @property
    def has_input_bars(self) -> bool:
        return bool(self.weighting and self.weighting.of_inputs)

    @property
    def can_stream(self) -> bool:
        return self.spec.can_stream and not (self.model.is_local or self.has_input_bars)

    @property
    def is_plain(self) -> bool:
        """Whether the kernels for many fits serve."""
        return self.spec.is_plain and not (self.model.is_local or self.model.bounds or self.has_input_bars)

    @property
    def categories(self) -> dict[str, Sequence[str] | None]:
        return {name: self.levels.get(name) for name in self.model.categories}

    @property
    def absolute(self) -> bool:
        return self.spec.sigma is not None

    @property
    def ridge(self) -> float | None:
        return self.spec.ridge if self.model.ridge else None

    @property
    def keywords(self) -> dict[str, float]:
        """What the generated `fit` takes besides the rows."""
        return {} if self.ridge is None else {"ridge": self.ridge}

    @property
    def names(self) -> list[str]:
        """The columns to read as numbers."""
        names = [name for name in self.model.variables if name not in self.model.categories]
        if self.weighting:
            names += [name for name in self.weighting.columns if name not in self.arrays]
        if self.spec.time_column is not None and self.spec.time_column != "rows":
            names.append(self.spec.time_column)
        return [*dict.fromkeys(names)]

    @property
    def headers(self) -> list[str]:
        """With the categories, and the columns that pick the rows."""
        selection = self.spec.reading.selection
        return [*self.names, *self.categories, *((*selection.numbers, *selection.texts) if selection else ())]

    def read(self, keys: Sequence[str] = ()) -> Rows:
        return self.rows_of(self.table.read(self.names, keys=keys, categories=self.categories))

    def chunks(self, time_axes: dict[str, TimeAxis] | None = None) -> Iterator[Rows]:
        return map(self.rows_of, self.table.chunks(self.names, time_axes=time_axes))

    def rows_of(self, columns: Columns) -> Rows:
        keys = (key_of(name) if name in self.model.categories else name for name in self.model.variables)
        variables, beside = [columns.values[key] for key in keys], {}
        for name, array in self.arrays.items():
            if len(array) != (count := len(variables[0]) + columns.dropped):
                raise LsqError(f"The data has {count} rows, but there are {len(array)} weights or error bars.")
            beside[name] = array if columns.kept is None else array[columns.kept]
        times = columns.values.get(self.spec.time_column or "")
        weights, bars = None, dict[str, Array]()
        if self.weighting:
            weights, bars = self.weighting.on_rows(columns.values | beside, len(variables[0]), columns.locate)
        fractions = self._fractions(columns, beside) if self.spec.exact else None
        return Rows(columns, variables, weights, fractions, bars, times)

    def _fractions(self, columns: Columns, beside: Mapping[str, Array]) -> NDArray[np.object_]:
        """The same rows, from the decimals as they were written."""
        numbers = [name for name in columns.values if name not in map(key_of, columns.levels)]
        written = self.table.read_exact(numbers, dict.fromkeys(columns.levels))
        beside = {**beside, **{name: columns.values[key_of(name)] for name in self.model.categories}}
        written |= {name: [Fraction(repr(each)) for each in array.tolist()] for name, array in beside.items()}
        weights = [self.weighting.exact_weights(written)] if self.weighting else []
        return np.array([*(written[name] for name in self.model.variables), *weights], object)


def pose(spec: FitSpec, data: Any) -> Problem:
    """Open the data, and read the model's roles against its columns. The problem's spec searches every parameter."""
    data = with_names(spec, data)
    table = table_for(spec, data)
    model, search = read_model(spec, table.names)
    spec = spec if search == spec.search else replace(spec, search=search)
    if unused := sorted(spec.levels.keys() - set(model.categories)):
        raise LsqError(f"--levels names {unused[0]}, but the model has no coefficient such as c[{unused[0]}].")
    if spec.reading.selection:
        require_tested(spec.reading.selection.numbers, table.names)
    weighting, arrays = read_weighting(model, spec.weights, spec.sigma, table.names)
    if weighting and weighting.of_inputs and (spec.iterates or spec.exact):
        raise LsqError(
            "With error bars on an input, the weights follow the curve's slope. That cannot go with --loss, AR(1) "
            "errors or --exact, which take each row's own weight as given."
        )
    if arrays and hasattr(data, "keys"):
        # As one more column, an array is checked for length, index and gaps like the others.
        table, arrays = table_for(spec, {**index_columns(data), **data, **arrays}), {}
    problem = Problem(
        spec,
        model,
        table,
        {},
        weighting,
        {name: _without_gaps(name, each) for name, each in arrays.items()},
        spec.levels,
    )
    return problem if model.is_local else with_names_known(problem)


def with_names_known(problem: Problem) -> Problem:
    """Constraints and derived quantities name the coefficients, so they must wait for a category's levels."""
    spec, model = problem.spec, problem.model
    if model.is_local and not problem.is_by_blocks:
        model = expanded(model, problem.levels, "A constraint, a ridge, a search or an exact fit")
    has_constant_term = any(term.is_number for term in model.terms)
    if model.is_local and spec.ridge and not has_constant_term and constant_combination(model.terms):
        raise LsqError(
            "A ridge spares only a constant, so here it would pull the whole curve towards zero. Give the model one, "
            "as in y = a + c[g] or y = [1, spline(x, 10)]."
        )
    model = _with_restrictions(replace(spec, subject_to=_for_each_level(problem)) if model.categories else spec, model)
    if not spec.report:
        return problem if model is problem.model else replace(problem, model=model)
    names = [*(name for run in runs_of(model, problem.levels) for name in run.names), *spec.searched]
    return replace(problem, model=model, formulas=read_formulas(spec.report, model, names))


def _for_each_level(problem: Problem) -> tuple[str, ...]:
    """a[g] >= 0 stands for one constraint on each of those coefficients."""
    texts = problem.spec.subject_to
    for run in runs_of(problem.model, problem.levels):
        whole = coefficient_text(run.coefficient, run.term)
        pattern = re.compile(rf"(?<![\w`]){re.escape(whole)}")
        if run.labels is not None and whole not in run.names:
            names = [quoted(name).replace("\\", r"\\") for name in run.names]
            spelled_out = (
                pattern.sub(name, text) for text in texts for name in (names if pattern.search(text) else [""])
            )
            texts = tuple(dict.fromkeys(spelled_out))
    return texts


def _without_gaps(name: str, array: Any) -> Array:
    column = open_table({name: array}).read([name])
    if column.dropped:
        raise LsqError(
            f"The {name[1:-1]} array has missing values. As a column of the data, those rows would be left out."
        )
    return column.values[name].copy()


_restricted = lru_cache(maxsize=64)(Model.restricted)


def read_model(spec: FitSpec, headers: Sequence[str] | None) -> tuple[Model, Search | None]:
    declared = {"coefficients": spec.coefficients, "constants": spec.constants, "variables": spec.variables}
    return model_and_search(spec.model, spec.search, headers, **declared)


def argument_order(spec: FitSpec, model: Model) -> tuple[str, ...]:
    """The declared variables, and then any of the left side that they leave out."""
    return tuple(dict.fromkeys([*map(name_as_written, spec.variables or ()), *model.variables]))


def with_names(spec: FitSpec, data: Any) -> Any:
    """Points take the names of the arguments, and then that of the weights or error bars. Other data has its own."""
    if (points := points_in(data)) is None:
        return data
    model = read_model(spec, None)[0]
    return named(points, [*dict.fromkeys([*argument_order(spec, model), *_weighing_columns(spec, model)])])


def _weighing_columns(spec: FitSpec, model: Model) -> list[str]:
    weighting, arrays = read_weighting(model, spec.weights, spec.sigma, ())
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
        names = model.variables
        names = [*names, *_weighing_columns(spec, model)]
    return tuple(dict.fromkeys(names))


def _with_restrictions(spec: FitSpec, model: Model) -> Model:
    penalised = spec.ridge is not None and not spec.search  # Beside a search, the ridge is 0.
    if spec.subject_to or penalised:
        model = _restricted(model, spec.subject_to, ridge=penalised)
    if model.ridge and not penalised:
        raise LsqError("This Model has a ridge penalty, so give its size, as in ridge=0.5.")
    for name in model.constants:
        if name not in spec.searched:
            raise LsqError(f"The constant {name} needs a value to fit data: give --const {name}=VALUE.")
    return model


def read_options(keywords: Mapping[str, Any], own: Iterable[str] = ()) -> ReadOptions:
    """For the functions that read data and do not fit it. A misspelt keyword may be one of their `own`."""
    refuse_unknown(keywords, [*own, *READING])
    return ReadOptions(**keywords)
