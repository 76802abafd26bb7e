"""A spec with its data: the columns that the generated code takes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from lsqsym.algebra.evaluate import Array
from lsqsym.errors import LsqError
from lsqsym.fitting import needs
from lsqsym.fitting.borrowing.lagged_table import LaggedTable
from lsqsym.fitting.rows import Rows
from lsqsym.fitting.spec import FitSpec
from lsqsym.fitting.weighting import Weighting, holds_arrays
from lsqsym.model import Model
from lsqsym.model.expansion import Levels, runs_of
from lsqsym.tables import Columns, Table, TimeAxis
from lsqsym.tables.levels import key_of

# Each level has a named coefficient. Clusters have none, and no limit.
_MOST_LEVELS = 1_000_000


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
        return self.model.has_categories_or_splines and not (self.spec.search or self.spec.exact)

    @property
    def methods(self) -> list[needs.Method]:
        """All that is asked for beyond one least-squares fit."""
        methods = [*self.spec.methods]
        if self.weighting and self.weighting.of_inputs:
            methods.append(needs.INPUT_BARS)
        if self.weighting and self.weighting.follows_fit:
            methods.append(needs.FITTED_WEIGHTS)
        if self.model.lags:
            methods.append(needs.LAG)
        if self.model.lags and self.model.lags_of_left:
            methods.append(needs.LAG_OF_LEFT)
        if self.model.open_means:
            methods.append(needs.MEAN)
        return methods

    @property
    def reweights(self) -> bool:
        """Whether the fit decides how much each row counts."""
        return any(needs.Need.GIVEN_WEIGHTS in method.denies for method in self.methods)

    @property
    def needs_only_sums(self) -> bool:
        return not any(needs.Need.ROWS in method.needs for method in self.methods)

    @property
    def can_stream(self) -> bool:
        """Whether the sums of one chunk after another are enough. A sandwich can read the chunks again."""
        if self.model.has_categories_or_splines or holds_arrays(self.spec.weights, self.spec.sigma):
            return False  # The levels, the knots and an array's rows are known only with all the rows at hand.
        if any(needs.Need.ALL_AT_ONCE in method.needs for method in self.methods):
            return False
        return all(needs.Need.ROWS not in method.needs or method.can_reread for method in self.methods)

    @property
    def suits_kernels(self) -> bool:
        """Whether the kernels for many fits serve, at least for each fit that no bound holds back."""
        return self.needs_only_sums and not (self.spec.report or self.model.has_categories_or_splines)

    @property
    def parameters(self) -> list[str]:
        """The coefficients, with one for each level, and then what is searched."""
        return [*(name for run in runs_of(self.model, self.levels) for name in run.names), *self.spec.searched]

    @property
    def categories(self) -> dict[str, Sequence[str] | None]:
        """The columns to read as labels, with any levels that are settled."""
        settled = {**self.spec.levels, **self.levels}
        return {name: settled.get(name) for name in (*self.model.categories, *self._cluster_columns)}

    @property
    def _cluster_columns(self) -> list[str]:
        return [self.spec.cluster] if self.spec.cluster else []

    @property
    def _time_column(self) -> str | None:
        """The one that AR(1) errors go by. `ar1:rows` names none."""
        column = self.spec.error_column
        return column if self.spec.errors == "ar1" and column != "rows" else None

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
        if self._time_column:
            names.append(self._time_column)
        return [*dict.fromkeys(names)]

    @property
    def headers(self) -> list[str]:
        """With the categories, and the columns that pick the rows or that lags come from."""
        selection = self.spec.reading.selection
        tested = (*selection.numbers, *selection.texts) if selection else ()
        lagged = self.table.needed if isinstance(self.table, LaggedTable) else ()
        return [*self.names, *self.categories, *tested, *lagged]

    def read(self, keys: Sequence[str] = ()) -> Rows:
        return self.rows_of(self.table.read(self.names, keys=keys, categories=self.categories))

    def chunks(self, time_axes: dict[str, TimeAxis] | None = None) -> Iterator[Rows]:
        return map(self.rows_of, self.table.chunks(self.names, time_axes=time_axes))

    def rows_of(self, columns: Columns) -> Rows:
        for name in self.model.categories:
            if len(columns.levels[name]) > _MOST_LEVELS:
                raise LsqError(f"A category can have up to {_MOST_LEVELS:,} levels, and {name} has more.")
        keys = (key_of(name) if name in self.model.categories else name for name in self.model.variables)
        variables = [columns.values[key] for key in keys]
        count = len(variables[0])
        beside = {name: _on_complete_rows(array, columns, count) for name, array in self.arrays.items()}
        weights, bars = None, dict[str, Array]()
        if self.weighting:
            weights, bars = self.weighting.on_rows(columns.values | beside, count, columns.locate)
        waiting = self.weighting.names if self.weighting and self.weighting.follows_fit else []
        return Rows(
            columns,
            variables,
            weights,
            fractions=self._fractions(columns, beside) if self.spec.exact else None,
            input_bars=bars,
            times=columns.values[self._time_column] if self._time_column else None,
            clusters={name: columns.values[key_of(name)] for name in self._cluster_columns},
            weighing={name: (columns.values | beside)[name] for name in waiting},
        )

    def _fractions(self, columns: Columns, beside: Mapping[str, Array]) -> NDArray[np.object_]:
        """The same rows, from the decimals as they were written."""
        numbers = [name for name in columns.values if name not in map(key_of, columns.levels)]
        written = self.table.read_exact(numbers, dict.fromkeys(columns.levels))
        beside = {**beside, **{name: columns.values[key_of(name)] for name in self.model.categories}}
        written |= {name: [Fraction(repr(each)) for each in array.tolist()] for name, array in beside.items()}
        weights = [self.weighting.exact_weights(written)] if self.weighting else []
        return np.array([*(written[name] for name in self.model.variables), *weights], object)


def _on_complete_rows(array: Array, columns: Columns, complete: int) -> Array:
    given = complete + columns.dropped
    if len(array) != given:
        raise LsqError(f"The data has {given} rows, but there are {len(array)} weights or error bars.")
    return array if columns.kept is None else array[columns.kept]
