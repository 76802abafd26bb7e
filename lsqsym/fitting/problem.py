"""A model with its data: the columns that the generated code takes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lsqsym.codegen.search.request import Search
from lsqsym.errors import LsqError
from lsqsym.model import Constants, Model, as_model
from lsqsym.naming import find_name
from lsqsym.tables import Columns, ReadOptions, Table, TimeAxis, open_table
from lsqsym.tables.memory import index_columns

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Rows:
    """Complete rows, in the order of the model's variables."""

    columns: Columns
    variables: list[Array]
    weights: Array | None

    def points(self, model: Model) -> Array:
        """Each input's values in a few rows from all over the data."""
        chosen = slice(None, None, len(self.variables[0]) // 64 + 1)
        return np.array([column[chosen] for column in self.variables])[: len(model.inputs)]


def located(error: LsqError, locate: Callable[[int], str]) -> LsqError:
    """Generated code knows a row by its index. Say which line of which file that is."""
    row = getattr(error, "row", None)
    return LsqError(str(error) if row is None else f"{vars(error)['cause']} at {locate(row)}.")


@contextmanager
def locating_faults(columns: Columns) -> Iterator[None]:
    try:
        yield
    except LsqError as error:
        raise located(error, columns.locate) from None


@dataclass(frozen=True)
class Problem:
    """`weighting` is a column's name or an array. It holds error bars if `absolute`, and otherwise weights."""

    model: Model
    table: Table
    options: ReadOptions
    weighting: str | Array | None
    absolute: bool
    ridge: float | None

    @property
    def keywords(self) -> dict[str, float]:
        """What the generated `fit` takes besides the rows."""
        return {} if self.ridge is None else {"ridge": self.ridge}

    @property
    def weighting_column(self) -> str | None:
        return self.weighting if isinstance(self.weighting, str) else None

    @property
    def names(self) -> list[str]:
        """The columns to read."""
        return list(dict.fromkeys(filter(None, [*self.model.variables, self.weighting_column])))

    def uses(self, header: str) -> bool:
        return any(find_name(name, [header.strip()]) for name in self.names)

    def read(self, keys: Sequence[str] = ()) -> Rows:
        return self.rows_of(self.table.read(self.names, keys=keys))

    def chunks(self, time_axes: dict[str, TimeAxis] | None = None) -> Iterator[Rows]:
        return map(self.rows_of, self.table.chunks(self.names, time_axes=time_axes))

    def rows_of(self, columns: Columns) -> Rows:
        variables = [columns.values[name] for name in self.model.variables]
        if self.weighting is None:
            return Rows(columns, variables, None)
        if isinstance(self.weighting, str):
            given = columns.values[self.weighting]
        elif len(self.weighting) != (count := len(variables[0]) + columns.dropped):
            raise LsqError(f"The data has {count} rows, but there are {len(self.weighting)} weights or error bars.")
        else:
            given = self.weighting if columns.kept is None else self.weighting[columns.kept]
        if not self.absolute:
            return Rows(columns, variables, given)
        if len(given) and not 1e-150 < given.min() <= given.max() < 1e150:
            row = int(np.argmin((given > 1e-150) & (given < 1e150)))
            raise LsqError(f"An error bar must be positive, but it is {given[row]:g} at {columns.locate(row)}.")
        return Rows(columns, variables, 1 / (given * given))


def pose(
    model: Model | str,
    data: Any,
    *,
    weights: str | ArrayLike | None = None,
    sigma: str | ArrayLike | None = None,
    coefficients: Sequence[str] | None = None,
    constants: Constants | None = None,
    subject_to: Sequence[str] | None = None,
    ridge: float | None = None,
    search: Search | None = None,
    **reading: Any,
) -> Problem:
    """Open the data, and read the model's roles against its columns. `reading` are the fields of ReadOptions."""
    if weights is not None and sigma is not None:
        raise LsqError("Give weights or sigma, not both: a weight is 1/sigma².")
    if not isinstance(ridge, Real | None):
        raise LsqError(f"ridge is a number, such as 0.5, not {ridge!r}.")
    if not isinstance(search, Search | None):
        raise LsqError(
            "A search is for one fit of all the rows: use lsqsym.fit, and fix what it finds with constants=."
        )
    options, given = read_options(reading), weights if sigma is None else sigma
    label = "(weights)" if sigma is None else "(sigma)"
    if given is not None and not isinstance(given, str) and hasattr(data, "keys"):
        # As one more column, an array is checked for length, index and gaps like the others.
        data, given = {**index_columns(data), **data, label: given}, label
    table = open_table(data, options)
    fitted = (search.model if search else as_model)(model, table.names, coefficients=coefficients, constants=constants)
    fitted = fitted.restricted(subject_to, ridge=ridge is not None)
    fitted = fitted.searching(search.names) if search else fitted
    if name := next((name for name in fitted.constants if name not in fitted.searched), None):
        raise LsqError(f"The constant {name} needs a value to fit data: give --const {name}=VALUE.")
    if given is None or isinstance(given, str):
        return Problem(fitted, table, options, given, sigma is not None, ridge)
    column = open_table({label: given}).read([label])
    if column.dropped:
        raise LsqError(
            f"The {label[1:-1]} array has missing values. As a column of the data, those rows would be left out."
        )
    return Problem(fitted, table, options, column.values[label].copy(), sigma is not None, ridge)


_DEFAULTS = ReadOptions()


def read_options(keywords: dict[str, Any]) -> ReadOptions:
    if unknown := keywords.keys() - vars(_DEFAULTS).keys():
        raise LsqError(f"There is no option {min(unknown)}. Data is read with: {', '.join(vars(_DEFAULTS))}.")
    return ReadOptions(**keywords) if keywords else _DEFAULTS
