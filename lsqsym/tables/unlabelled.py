"""Rows that add up like a summary, with no word that says so. They are never skipped, and may stop the reading."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from lsqsym.tables.arithmetic import (
    FEWEST_PARTS,
    Array,
    Statistics,
    closing_sums,
    is_equal,
    is_sum,
    last_place,
    places_of_means,
)
from lsqsym.tables.cells import is_word
from lsqsym.tables.faults import DataError, Mend, Spot
from lsqsym.tables.memory import as_list, plain_cells
from lsqsym.tables.options import ReadOptions
from lsqsym.tables.source import Source

HEAD_ROWS = 1 << 16  # Subtotals are looked for in so many of a file's first rows.
_ROWS_TO_JUDGE_PLACES = 256
_MOST_COLUMNS = 8  # More would add time, and little proof.


class Unlabelled:
    """Keeps the head and the last row of one file."""

    def __init__(self, source: Source, positions: Collection[int], options: ReadOptions) -> None:
        self._source, self._options = source, options
        self._others = [k for k in range(len(source.names)) if k not in positions]
        self._values: list[Array] = []
        self._lines: list[Array] = []  # Zero for a row that is not fitted.
        self._count = 0
        self._last: tuple[Array, int] | None = None

    def add(self, columns: Sequence[Array], lines: Sequence[int], fitted: Array | None, labelled: list[int]) -> None:
        rows = np.delete(np.arange(len(lines)), labelled) if labelled else range(len(lines))
        if not len(rows):
            return
        head = np.asarray(rows[: max(HEAD_ROWS - self._count, 0)], int)
        self._values.append(np.array([column[head] for column in columns]))
        self._lines.append(
            np.asarray(lines[: head.max(initial=0) + 1])[head] * (True if fitted is None else fitted[head])
        )
        is_fitted = fitted is None or fitted[rows[-1]]
        self._last = np.array([column[rows[-1]] for column in columns]), lines[rows[-1]] if is_fitted else 0
        self._count += len(rows)

    @np.errstate(all="ignore")
    def close(self, whole: Statistics) -> None:
        is_numeric = np.flatnonzero(whole.size > 0)[:_MOST_COLUMNS]
        if self._last is None or not len(is_numeric):
            return
        values, lines = np.nan_to_num(np.hstack(self._values)[is_numeric]), np.hstack(self._lines)
        place = np.array([last_place(column[:_ROWS_TO_JUDGE_PLACES]) for column in values])
        self._query_subtotals(values, lines, place)
        if self._count <= HEAD_ROWS:  # Each may stand above its block instead.
            self._query_subtotals(values[:, ::-1], lines[::-1], place)
        if self._count > FEWEST_PARTS + 1:
            whole = Statistics(*(each[is_numeric] for each in whole))
            last, line = self._last
            self._query_end(last[is_numeric], line, whole, values[:, 1:-1], place)
            self._query_end(values[:, 0], int(lines[0]), whole, values[:, 1:-1], place)

    def _query_subtotals(self, values: Array, lines: Array, place: Array) -> None:
        rows = [*closing_sums(values, place)]
        if len(rows) < 2:
            return
        rest = len(lines) - 1 - rows[-1]
        is_grand_total = rest == 1 and np.isclose(values[:, -1], values[:, rows].sum(axis=1), 1e-3, 0).any()
        doubtful = sorted(filter(self._may_be_queried, lines[rows + [-1] * bool(is_grand_total)].tolist()))
        if len(doubtful) in (0, np.count_nonzero(lines)):  # None is fitted, or they were picked by themselves.
            return
        odd, _ = self._beside(doubtful[0])
        # A calibration that is run again has the same sums of its standards.
        is_repeated = (np.ptp(values[:, rows], axis=1) == 0) & (values[:, rows[0]] != values[:, 0])
        if is_repeated.any() and not odd:
            return
        keeping = Mend({"keep": f"{doubtful[0]}-"}, "if they are data")
        cause = "may be a total of the rows beside it, like others in the file."
        if rest <= 1 and self._count <= HEAD_ROWS:
            listed = ",".join(map(str, doubtful))
            mends = [Mend({"skip": listed}, "to leave them out"), keeping._replace(options={"keep": listed})]
        elif odd and not self._options.selection and (condition := condition_against(self._source, odd[:1])):
            mends = [Mend(condition, "to leave out the rows with its label"), keeping]
        else:  # A list would miss some.
            cause += " If they are totals, label each one Total, or take them out of the file."
            mends = [keeping]
        raise self._query(doubtful[0], cause, mends)

    def _query_end(self, row: Array, line: int, whole: Statistics, others: Array, place: Array) -> None:
        """The first or the last row, against all the others."""
        total, count = whole.total - row, whole.size - 1
        sums = is_sum(row, total, count, place) & (np.abs(row) > np.abs(others).max(axis=1))
        means = is_equal(row, total / count, places_of_means(others, place))
        if not (sums.any() or means.all()) or not self._may_be_queried(line):
            return
        odd, is_in_series = self._beside(line)
        if odd or (sums.any() and (sums | means).all() and not is_in_series):
            mends = Mend({"skip": str(line)}, "to leave it out"), Mend({"keep": str(line)}, "if it is data")
            raise self._query(line, "may be a summary of the other rows.", mends)

    def _may_be_queried(self, line: int) -> bool:
        return bool(line) and not self._options.keeps(line)

    def _beside(self, line: int) -> tuple[list[tuple[int, str]], bool]:
        """The cells of a row that are unlike both its neighbours', and whether any is like one's, as S5 is after S4."""
        own, *neighbours = self._rows_around(line)
        odd, is_in_series = [], False
        for column, cell in own.items():
            others = [row[column] for row in neighbours]
            if any(_follows(other, cell) for other in others):
                is_in_series = True
            elif any(map(is_word, [cell, *others])) and any([cell, *others]):
                odd.append((column, cell))
        return odd, is_in_series

    def _rows_around(self, line: int) -> list[dict[int, str]]:
        """The cells that the model does not use: first the row's own, and then those of the rows next to it."""
        found: dict[int, dict[int, str]] = {}
        for block in self._source.blocks(dict.fromkeys(self._others, lambda: None)) if self._others else ():
            place = int(np.searchsorted(block.lines, line))
            near = slice(max(place - 1, 0), place + 2)
            columns = {k: as_list(plain_cells(block.cells[k][near])) for k in self._others}
            for row, number in enumerate(block.lines[near]):
                found[number] = {k: "" if each[row] is None else str(each[row]).strip() for k, each in columns.items()}
            if max(found, default=0) > line:
                break
        before, after = [each for each in found if each < line], [each for each in found if each > line]
        return [found.get(line, {}), *(found[each] for each in (*before[-1:], *after[:1]))]

    def _query(self, line: int, doubt: str, mends: Sequence[Mend]) -> DataError:
        place = self._source.place(line)
        return DataError(f"{place[0].upper()}{place[1:]} {doubt}", Spot(self._source.label, line), mends)


def _follows(first: str, second: str) -> bool:
    """As S5 follows S4, b follows a, and 5 follows 4, in either order."""
    if first.isdecimal() and second.isdecimal():
        return abs(int(first[-9:]) - int(second[-9:])) == 1
    shapes = {re.sub(r"\d+|\b[^\W\d]\b", "#", text) for text in (first, second)}
    return is_word(first) and is_word(second) and len(shapes) == 1


def condition_against(source: Source, labels: Sequence[tuple[int, str]]) -> dict[str, str] | None:
    """The option that leaves out the rows with these texts in these columns, where they can be written in one."""
    names = [source.names[column] for column, _ in labels]
    if (
        not all(names)
        or any(source.names.count(name) > 1 for name in names)
        or re.search("['`]", "".join([*names, *(text for _, text in labels)]))
    ):
        return None
    written = (name if name.isidentifier() else f"`{name}`" for name in names)
    return {"where": " and ".join(f"{name} != '{text}'" for name, (_, text) in zip(written, labels, strict=True))}
