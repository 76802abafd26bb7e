"""A fit at new points: values, standard errors and derivatives."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from lsqsym.algebra.evaluate import Array, Values
from lsqsym.errors import LsqError, suggestion
from lsqsym.fitting.borrowing.lags import with_new_lags
from lsqsym.fitting.inference.statistics import Statistics
from lsqsym.fitting.needs import INTERVALS
from lsqsym.fitting.passes import BLOCK
from lsqsym.tables import ReadOptions, Table, open_table
from lsqsym.tables.memory import is_column

_MOST_DERIVATIVES = 10


def new_table(new: Any, variables: Sequence[str] = ()) -> Table:
    """Any table. In a mapping, a single value stands for every row. A file's header has some of the `variables`."""
    if isinstance(new, Mapping):
        single = {name for name, value in new.items() if _is_single(value)}
        count = max((len(new[name]) for name in new.keys() - single if hasattr(new[name], "__len__")), default=1)
        new = {name: _repeated(value, count) if name in single else value for name, value in new.items()}
    return open_table(new, ReadOptions(sought=tuple(variables), new_points=True))


def _is_single(value: Any) -> bool:
    if hasattr(value, "ndim"):
        return bool(value.ndim == 0)
    return isinstance(value, str) or not hasattr(value, "__iter__")


def _repeated(value: Any, count: int) -> Any:
    return np.full(count, value) if isinstance(value, np.generic | np.ndarray) else [value] * count


class Points:
    """The rows of a table of new points, with the variables that are `known`: by default, the inputs.

    Each answer has NaN for a row in which one of those is missing.
    """

    def __init__(self, fit: Statistics, new: Any, known: Sequence[str] | None = None) -> None:
        if len(fit.model.inputs) == 1 and (is_column(new) or (fit.levels and isinstance(new, list | tuple))):
            new = {fit.model.inputs[0]: new}
        self.fit = fit
        self.table = with_new_lags(new_table(new, fit.model.variables), fit.model)
        known = fit.model.inputs if known is None else known
        if not (names := known or self.table.names[:1]):
            raise LsqError("The table of new points has no columns.")
        columns = self.table.read_with_gaps(names, fit.time_axes, fit.levels)
        self.values = {name: columns[name] for name in known}
        self.count = len(columns[names[0]])
        self.missing: Any = reduce(np.logical_or, map(np.isnan, columns.values()))

    def blocks(self, more: Values) -> Iterator[tuple[slice, dict[str, Array], int]]:
        """Each one's place, values and length."""
        for start in range(0, self.count, BLOCK):
            where = slice(start, start + BLOCK)
            yield where, {name: each[where] for name, each in {**self.values, **more}.items()}, len(self.missing[where])

    def by_block(self, function: Callable[[dict[str, Array], int], Array], more: Values | None = None) -> Array:
        answers = np.empty(self.count)
        for where, values, count in self.blocks(more or {}):
            answers[where] = function(values, count)
        answers[self.missing] = np.nan
        return answers

    def fitted(self) -> Array:
        return self.by_block(lambda values, _: self.fit.curve.at(values))

    def standard_error(self) -> Array:
        """Of the fitted value."""
        self.fit.require(INTERVALS)
        return self.by_block(self.fit.standard_error_at)

    def derivative(self, by: str | None, order: int) -> Array:
        inputs = self.fit.model.numeric_inputs
        name = inputs[0] if by is None and len(inputs) == 1 else by
        if name is None or name not in inputs:
            hint = suggestion(by or "", inputs)
            raise LsqError(f"Differentiate by one of the model's inputs: by= {', '.join(inputs)}.{hint}")
        if order not in range(1, _MOST_DERIVATIVES + 1):
            raise LsqError(f"The order of a derivative is a whole number from 1 to {_MOST_DERIVATIVES}, not {order}.")
        return self.by_block(lambda values, _: self.fit.curve.derivative(values, name, int(order)))
