"""A category's cells → the number of each one's level."""

from collections.abc import Collection, Mapping, Sequence
from itertools import compress, count, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lsqsym.errors import suggestion
from lsqsym.forking import polars_works
from lsqsym.runtime.levels import NUMERAL
from lsqsym.runtime.levels import label_of as label_of
from lsqsym.tables.faults import DataError, Mend, Spot, library_errors, listed, spot_of
from lsqsym.tables.memory import as_list, holds_arrow, is_pandas, is_polars, not_one_value, plain_cells
from lsqsym.tables.numerals import MISSING
from lsqsym.tables.source import Place
from lsqsym.tables.spellings import refuse_two_encodings, two_spellings
from lsqsym.wording import abridged

_DOUBTFUL = MISSING - {"none"}  # NA may be North America, and none is a treatment.
_MOST_LISTED = 50  # Of levels in a mend. Nobody would paste more.

Categories = Mapping[str, Sequence[str] | None]  # Each one's levels, where they are settled.


def key_of(category: str) -> str:
    """Where its level numbers stand among the columns that were read. A comparison may also need it as a number."""
    return f"`{category}"


class LevelReader:
    """Reads the blocks of one category. Unless its levels are `settled`, it numbers them as they come."""

    def __init__(self, name: str, settled: Sequence[str] | None, markers: Collection[str]) -> None:
        self._name, self._settled, self._markers = name, settled, {"", *map(label_of, markers)} - {"none"}
        self._doubts = "none" not in markers  # --missing none says that no other word is a marker.
        self.numbers = {label: k for k, label in enumerate(settled or ())}

    def read(self, column: Any, place: Place, picked: Any, *, from_file: bool) -> NDArray[np.float64]:
        try:
            with library_errors(f"column {self._name}", self._name):
                codes, cells = _factorised(column)
        except TypeError:  # A list cannot be hashed.
            raise not_one_value(self._name) from None
        labels = [*map(str if set(map(type, cells)) == {int} else label_of, cells)]
        missing = self._markers | (self._missing_among(labels) if from_file else set())
        new = [label for label in dict.fromkeys(labels) if label not in missing and label not in self.numbers]
        if self._settled is None:
            self.numbers.update(zip(new, count(len(self.numbers))))
        elif new and (unseen := np.isin(codes, np.flatnonzero(np.isin(labels, new))) & picked).any():
            raise self._unseen(labels[codes[unseen.argmax()]], place(int(unseen.argmax())))
        return np.array([*map(self.numbers.get, labels, repeat(np.nan)), np.nan], float).take(codes)

    def in_order(self, codes: NDArray[np.float64]) -> tuple[NDArray[np.float64], Sequence[str]]:
        """The levels that these rows have, sorted: by value, if they are all numbers."""
        if self._settled is not None:
            return codes, self._settled
        places = codes.astype(np.intp)
        labels = [*compress(self.numbers, np.bincount(places).tolist())]
        try:
            values = np.array([*map(float, labels)])
        except ValueError:
            labels.sort()
            self._query_spellings(labels)
        else:
            labels = [labels[k] for k in np.argsort(values, kind="stable").tolist()]
            if len(np.unique(values)) < len(labels):  # Far quicker than reading each as a decimal.
                self._query_spellings(labels)
        if labels == [*self.numbers]:
            return codes, tuple(labels)
        new = np.zeros(len(self.numbers))
        new[[*map(self.numbers.__getitem__, labels)]] = range(len(labels))
        return new.take(places), tuple(labels)

    def _missing_among(self, labels: Sequence[str]) -> set[str]:
        refuse_two_encodings(self._name, labels)
        words = {label for label in labels if not NUMERAL.fullmatch(label)} - self._markers
        doubtful = {word for word in words if word.lower() in _DOUBTFUL} - self.numbers.keys()
        if doubtful == words and len(words) < len({*labels} - self._markers):  # Among numbers, they are no levels.
            return words
        if doubtful and self._doubts:
            mends = (
                Mend({"missing": min(doubtful)}, "to leave those rows out"),
                Mend({"missing": "none"}, "to keep them"),
            )
            cause = f"In column {self._name}, is {min(doubtful)} a missing value or a level?"
            raise DataError(cause, Spot(column=self._name), mends)
        return set()

    def _query_spellings(self, labels: Sequence[str]) -> None:
        refuse_two_encodings(self._name, labels)
        if pair := two_spellings(labels):
            cause = f"Column {self._name} has both {pair[0]} and {pair[1]}. Spell one level one way."
            if len(labels) > _MOST_LISTED:
                raise DataError(f"{cause} If they differ, list all the levels.", Spot(column=self._name))
            listing = Mend({"levels": f"{self._name}={listed(labels)}"}, "if they differ")
            raise DataError(cause, Spot(column=self._name), [listing])

    def _unseen(self, label: str, where: str) -> DataError:
        known = [*self.numbers][:1000]
        hint = "" if label.isdecimal() else suggestion(label, known)
        cause = f"In {where}, {label} is not a level of {self._name}.{hint} Its levels are {abridged(known, 12)}."
        return DataError(cause, spot_of(where, self._name))


def _factorised(column: Any) -> tuple[NDArray[Any], list[Any]]:
    """Each cell's place among the distinct ones, or -1."""
    if is_pandas(column) and column.dtype.kind not in "iuf" and not holds_arrow(column):
        codes, distinct = column.factorize()
        return codes, distinct.tolist()
    cells = plain_cells(column)
    if is_polars(cells) and polars_works():
        import polars as pl

        distinct = cells.unique().drop_nulls()
        return cells.cast(pl.Enum(distinct)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy(), distinct.to_list()
    kind = cells.dtype.kind if type(cells) is np.ndarray and cells.ndim == 1 else "O"
    if kind in "iu" and len(cells) and cells.min() >= 0 and cells.max() < 2 * len(cells):  # Counting beats sorting.
        used = np.bincount(cells.astype(np.intp, copy=False)) > 0
        return (np.cumsum(used) - 1).take(cells), np.flatnonzero(used).tolist()
    if kind in "iufb":
        distinct, codes = np.unique(cells, return_inverse=True)
        return codes, (distinct.astype(str).astype(float) if distinct.dtype == np.float32 else distinct).tolist()
    cells = as_list(cells)
    places = {cell: k for k, cell in enumerate(dict.fromkeys(cells))}
    return np.fromiter(map(places.__getitem__, cells), np.intp, len(cells)), [*places]
