"""Values that read as numbers but may be something else, which shows only once a whole column has been seen."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lsqsym.tables.dates import compact_dates
from lsqsym.tables.faults import DataError, Mend, Spot
from lsqsym.tables.markers import Extremes
from lsqsym.tables.options import ReadOptions
from lsqsym.tables.pieces import FLOAT, Piece
from lsqsym.tables.source import Source

_ORDERS = ("ymd", "dmy", "mdy")


def date_readings(numbers: NDArray[Any], orders: Sequence[str] = _ORDERS) -> list[str]:
    """The orders in which every one of these numbers is a date."""
    return [order for order in orders if compact_dates(numbers, order) is not None]


class Doubts:
    """Watches one pass over a table. New points are not `fitted`: there, a date spoils no other row."""

    def __init__(self, names: Sequence[str], options: ReadOptions, fitted: bool) -> None:
        self._names, self._options, self._fitted = names, options, fitted
        self._orders = {name: [*_ORDERS] for name in names if fitted and options.date_order != "none"}
        self._examples: dict[str, list[float]] = {name: [] for name in names}

    def open(self, source: Source) -> None:
        self._source = source
        self._extremes = {name: Extremes() for name in self._names}
        self._markers: dict[str, set[float]] = {name: set() for name in self._names}

    def add(self, piece: Piece) -> None:
        """It must be without its summaries, since a total that holds a marker would hide it."""
        numbers = {name: piece.values[name] for name in self._names if piece.values[name].dtype == FLOAT}
        for name, column in numbers.items():
            if self._source.size is not None:
                self._extremes[name].add(column if piece.complete_rows is None else column[~np.isnan(column)])
            if suspects := self._extremes[name].suspects:  # Those that --where leaves out do no harm.
                picked = column if piece.picked is None else column[piece.picked]
                self._markers[name] |= {each for each in suspects if each in picked}
            if self._orders.get(name) and len(present := _present(column)):
                self._orders[name] = date_readings(present, self._orders[name])
                self._examples[name] = [*self._examples[name], *present[:2]][:2]

    def close(self) -> None:
        """After each source."""
        for name, seen in self._markers.items():
            marker = self._extremes[name].marker(seen)
            if marker is not None and "none" not in self._options.markers:
                text, label = repr(marker).removesuffix(".0"), self._source.label
                cause = (
                    f"In column {name} of {label}, {text} stands apart from the other values, and looks like a marker."
                )
                mends = Mend({"missing": text}, "to leave it out"), Mend({"missing": "none"}, "if it is a reading")
                raise DataError(cause, Spot(label, column=name), mends)

    def finish(self) -> None:
        for name, orders in self._orders.items():
            if orders and len(self._examples[name]) > 1:
                cause = f"Every value in column {name}, such as {self._examples[name][0]:.0f}, could be a date."
                mends = [Mend({"date_order": order}, "if they are dates") for order in orders]
                raise DataError(cause, Spot(column=name), [*mends, Mend({"date_order": "none"}, "if they are numbers")])


def _present(column: NDArray[Any]) -> NDArray[Any]:
    """The first value alone clears most columns, however long."""
    if len(column) and not (np.isnan(column[0]) or date_readings(column[:1])):
        return column[:1]
    return np.asarray(column[~np.isnan(column)])
