"""A spec with its data: the columns that the generated code takes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from lsqsym.codegen.search import Search, model_and_search
from lsqsym.errors import LsqError
from lsqsym.fitting.derived import read_formulas
from lsqsym.fitting.spec import READING, FitSpec, refuse_unknown
from lsqsym.model import Model
from lsqsym.model.declarations import name_as_written
from lsqsym.model.shorthand import names_in
from lsqsym.runtime.rows import FitError
from lsqsym.tables import Columns, ReadOptions, Table, TimeAxis, open_table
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

    def points(self, model: Model) -> Array:
        """Each input's values in a few rows from all over the data."""
        chosen = slice(None, None, len(self.variables[0]) // 64 + 1)
        return np.array([column[chosen] for column in self.variables])[: len(model.inputs)]

    def take(self, given: NDArray[np.int64]) -> "Rows":
        """A copy of some rows, by their places among all the rows as given, complete or not."""
        kept = None if self.columns.kept is None else self.columns.kept[given]
        chosen = given if kept is None else self._among_complete[given[kept]]
        dropped, time_axes = len(given) - len(chosen), self.columns.time_axes
        return Rows(
            Columns({}, lambda row: self.columns.place(int(given[row])), dropped, kept, time_axes=time_axes),
            [column[chosen] for column in self.variables],
            None if self.weights is None else self.weights[chosen],
            None if self.fractions is None else self.fractions[:, chosen],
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
    """`weighting` is a column's name or an array. It holds error bars if `absolute`, and otherwise weights."""

    spec: FitSpec
    model: Model
    table: Table
    weighting: str | Array | None
    formulas: Mapping[str, sp.Expr]  # Of the derived quantities.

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
    def weighting_name(self) -> str | None:
        return self.weighting if isinstance(self.weighting, str | None) else _array_name(self.spec)

    @property
    def names(self) -> list[str]:
        """The columns to read."""
        if isinstance(self.weighting, str) and self.weighting not in self.model.variables:
            return [*self.model.variables, self.weighting]
        return [*self.model.variables]

    def read(self, keys: Sequence[str] = ()) -> Rows:
        return self.rows_of(self.table.read(self.names, keys=keys))

    def chunks(self, time_axes: dict[str, TimeAxis] | None = None) -> Iterator[Rows]:
        return map(self.rows_of, self.table.chunks(self.names, time_axes=time_axes))

    def rows_of(self, columns: Columns) -> Rows:
        variables, given = [columns.values[name] for name in self.model.variables], self._weighting_of(columns)
        weights = _weights_of_bars(given, columns) if self.absolute and given is not None else given
        return Rows(columns, variables, weights, self._fractions(columns, given) if self.spec.exact else None)

    def _weighting_of(self, columns: Columns) -> Array | None:
        if self.weighting is None:
            return None
        if isinstance(self.weighting, str):
            return columns.values[self.weighting]
        if len(self.weighting) != (count := len(columns.values[self.model.variables[0]]) + columns.dropped):
            raise LsqError(f"The data has {count} rows, but there are {len(self.weighting)} weights or error bars.")
        return self.weighting if columns.kept is None else self.weighting[columns.kept]

    def _fractions(self, columns: Columns, weighting: Array | None) -> NDArray[np.object_]:
        """The same rows, from the decimals as they were written."""
        written = self.table.read_exact(columns.values)
        exact = [written[name] for name in self.model.variables]
        if weighting is not None:
            in_table = isinstance(self.weighting, str)
            given = written[str(self.weighting)] if in_table else [Fraction(repr(each)) for each in weighting.tolist()]
            exact.append([1 / each**2 for each in given] if self.absolute else given)
        return np.array(exact, object)


def _weights_of_bars(bars: Array, columns: Columns) -> Array:
    if len(bars) and not 1e-150 < bars.min() <= bars.max() < 1e150:
        row = int(np.argmin((bars > 1e-150) & (bars < 1e150)))
        raise LsqError(f"An error bar must be positive, but it is {bars[row]:g} at {columns.locate(row)}.")
    return 1 / (bars * bars)


def pose(spec: FitSpec, data: Any) -> Problem:
    """Open the data, and read the model's roles against its columns. The problem's spec searches every parameter."""
    given, label = spec.weights if spec.sigma is None else spec.sigma, _array_name(spec)
    data = with_names(spec, data)
    if given is not None and not isinstance(given, str) and hasattr(data, "keys"):
        # As one more column, an array is checked for length, index and gaps like the others.
        data, given = {**index_columns(data), **data, label: given}, label
    table = table_for(spec, data)
    model, search = read_model(spec, table.names)
    spec = spec if search == spec.search else replace(spec, search=search)
    model = _with_restrictions(spec, model)
    formulas = read_formulas(spec.report, model, spec.searched) if spec.report else {}
    if given is None or isinstance(given, str):
        return Problem(spec, model, table, given, formulas)
    column = open_table({label: given}).read([label])
    if column.dropped:
        raise LsqError(
            f"The {label[1:-1]} array has missing values. As a column of the data, those rows would be left out."
        )
    return Problem(spec, model, table, column.values[label].copy(), formulas)


def _array_name(spec: FitSpec) -> str:
    return "(weights)" if spec.sigma is None else "(sigma)"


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
    extra = [name for name in (spec.weights, spec.sigma) if isinstance(name, str)]
    return named(points, [*argument_order(spec, read_model(spec, None)[0]), *extra])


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
        names = read_model(spec, None)[0].variables
    return (*names, *(name for name in (spec.weights, spec.sigma) if isinstance(name, str)))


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
