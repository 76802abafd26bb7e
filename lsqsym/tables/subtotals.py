"""Rows anywhere in a file that are the sums or means of the rows beside them. Only their arithmetic shows them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lsqsym.errors import LsqError

HEAD_ROWS = 1 << 10
_MOST_ROWS, _MOST_LISTED = 1 << 17, 500
_CHANCE = 2e-4  # Below this, an agreement is taken for more than luck.

Array = NDArray[Any]


class Subtotals:
    """Keeps an outline of one file, in bounded memory. Short blocks show in its first rows, which are all kept.

    The sum of a long block towers over its parts. So further down, the rows between such values are kept as one sum.
    """

    def __init__(self, label: str, unit: str, keeps: Callable[[int], bool]) -> None:
        self._label, self._unit, self._keeps = label, unit, keeps
        self._parts: list[tuple[Array, Array, Array]] = []  # Values, how many rows each stands for, and their lines.
        self._length, self._suspect, self._whole = 0, False, True

    def add(self, columns: Sequence[Array], peaks: Sequence[float], lines: Sequence[int], fitted: Array | None) -> None:
        """A column must be finite or NaN. Rows that are not `fitted` count in the sums, and are never queried."""
        fitted = np.ones(len(lines), bool) if fitted is None else fitted
        if head := min(max(HEAD_ROWS - self._length, 0), len(lines)):
            self._keep([column[:head] for column in columns], np.arange(head), lines, fitted)
            self._suspect = self._length == HEAD_ROWS and bool(self._lines())
        columns, lines, fitted = [column[head:] for column in columns], lines[head:], fitted[head:]
        if len(lines) and self._suspect:  # The message should name them all.
            self._whole = self._length < _MOST_ROWS
            if not self._whole:
                self.finish()
            self._keep(columns, np.arange(len(lines)), lines, fitted)
        elif len(lines):
            columns = columns if fitted.all() else [*map(np.nan_to_num, columns)]
            tall = np.concatenate([*map(_towering, columns, peaks)])[: max(8 * HEAD_ROWS - self._length, 0)]
            self._keep(columns, np.setdiff1d([0, *tall, *tall + 1], [len(lines)]), lines, fitted)

    @np.errstate(all="ignore")
    def _keep(self, columns: Sequence[Array], starts: Array, lines: Sequence[int], fitted: Array) -> None:
        counts = np.diff(starts, append=len(columns[0]))
        numbers = np.array([lines[start] for start in starts.tolist()]) * (fitted[starts] & (counts == 1))
        self._parts.append((np.array([np.add.reduceat(column, starts) for column in columns]), counts, numbers))
        self._length += len(starts)

    def _lines(self) -> list[int]:
        if self._length < 4:
            return []
        values, counts, lines = (np.concatenate(each, axis=-1) for each in zip(*self._parts, strict=True))
        values = np.nan_to_num(values, posinf=0, neginf=0)
        # A total may stand below its rows, or above them.
        (_, rows), way = min((_Blocks(values[:, ::way], counts[::way]).totals(), way) for way in (1, -1))
        return [line for line in sorted(lines[::way][rows].tolist()) if line and not self._keeps(line)]

    def finish(self) -> None:
        if not (lines := self._lines()):
            return
        place = f"{self._unit.capitalize()} {lines[0]} of {self._label}"
        others = f", and so may {len(lines) - 1:,}{'' if self._whole else ' or'} more" if lines[1:] else ""
        if len(lines) <= _MOST_LISTED and self._whole:
            listed, them, they = ",".join(map(str, lines)), *(("them", "they are") if others else ("it", "it is"))
            mend = f"Give --skip {listed} to leave {them} out, or --keep {listed} if {they} data."
        else:
            mend = (
                "Leave them out by their label, as in --where \"site != 'Subtotal'\", "
                f"or give --keep {lines[0]}- if they are data."
            )
        raise LsqError(f"{place} may be a total or a mean of the rows beside it{others}. {mend}")


@np.errstate(all="ignore")
def _towering(column: Array, peak: float) -> Array:
    """The sum of k like values is about √k times the root mean square of them and it. None exceeds `peak`."""
    if len(column) > 400 and peak <= 12 * np.median(abs(column[:33])):
        return np.empty(0, int)
    limit = 12 * np.sqrt(np.einsum("i,i", column, column) / len(column)) if len(column) > 400 else -1
    return np.flatnonzero(abs(column) > limit)


class _Blocks:
    """A block is the rows from a start up to an end, and the row at the end is their sum or mean in some columns."""

    def __init__(self, values: Array, counts: Array) -> None:
        # As whole numbers, sums are exact, and a common divisor shows how finely the values were written.
        digits = np.floor(np.log10(abs(values).max(axis=1, keepdims=True).clip(1e-280)))
        self.values = whole = np.rint(values * 10 ** (13 - digits)).astype(np.int64)
        self.sums, self.sizes = (np.cumsum(each, axis=1) - each for each in (whole, abs(whole)))
        self.counts, self.rows = counts, np.cumsum(counts) - counts
        self.above = above, second = np.roll(whole, 1, axis=1), np.roll(whole, 2, axis=1)
        self.units = np.gcd(np.gcd(whole, above), second) + 1e-7 * abs(whole)
        below, up_to = (
            np.array([np.sort(each).searchsorted(each * near) for each in abs(whole) + 1])
            for near in (1 - 1e-7, 1 + 1e-7)
        )
        self.rarity, self.recurs = 1 - below / len(counts), up_to - below > 1
        # Counts times a factor have many digits, but no finer steps than the counts.
        gaps = np.diff(np.sort(whole, axis=1), axis=1)
        steps = np.where(gaps > 1e4, gaps, 1e15).min(axis=1) * (self.recurs.mean(axis=1) > 0.75)
        self.grains = np.maximum(self.units, steps[:, None])
        self.steady = ((whole != above) & (abs(whole - 2 * above + second) <= 2)).any(axis=0)

    @np.errstate(all="ignore")
    def chances(self, starts: Array, ends: Array) -> tuple[Array, Array]:
        """That data would agree so well by luck, or infinity if no column does. And whether all of them do."""
        value, unit, count = self.values[:, ends], self.units[:, ends], self.rows[ends] - self.rows[starts]
        total, size = (each[:, ends] - each[:, starts] for each in (self.sums, self.sizes))
        error, off_mean = abs(value - total), abs(value - total / count)
        adds = (error <= unit * (count - 1) ** 0.5 / 2) & (value != 0)  # The parts may have been rounded.
        wholly = (adds | (off_mean <= unit / 2 * (count > 1))).all(axis=0)
        tries = np.maximum((ends - starts) * self.rarity[:, ends] * size / abs(value), 1)
        spread = sum(abs(value - each[:, ends]) for each in self.above) / 2
        grain = self.grains[:, ends]
        chance = np.where(adds, tries * (grain + 2 * error) / off_mean, np.where(wholly, count * grain / spread, 1))
        # Doses such as 1, 2, 5, 8 prove nothing by coming again, and nor does a wave that cancels itself.
        cycles = self.recurs[:, ends] & ((size > abs(total)) | (value == self.values[:, starts - 1]))
        cycles &= ~adds.all(axis=0) | (self.rarity[:, ends] * count > 2.5) & (size > abs(total))
        chance = np.where((chance < 0.2) & ~cycles, chance, 1)
        # Columns that are in proportion add up together, so they are worth no more than the weakest.
        shares = [each[:, ends] / value for each in self.above]
        alike = np.all([np.ptp(each, axis=0) <= 0.01 + 0.05 * abs(each).max(axis=0) for each in shares], axis=0)
        telling = np.where(alike & adds.all(axis=0) & (count < 8), chance.max(axis=0), chance.prod(axis=0))
        # 1, 2, 3 is a sum, but a row that goes on in even steps speaks for data.
        telling = np.where(self.steady[ends], 2, telling)
        return np.where(wholly | adds.any(axis=0) & (count > 1), telling, np.inf), wholly

    def _candidates(self) -> tuple[Array, Array]:
        length = len(self.rows)
        ends, found = np.arange(length), []
        for sums, values in zip(self.sums, self.values, strict=True):
            # The running sum at a block's start is that at its end, less the subtotal.
            known, firsts = np.unique(sums, return_index=True)
            found.append(firsts[np.searchsorted(known[:-1] + np.diff(known) // 2, sums - values)] * length + ends)
        start, surest = 0, 0.2
        while len(ahead := ends[start + 1 : start + HEAD_ROWS]):  # A mean shows no start, so follow them from the top.
            chances, wholly = self.chances(np.array([start]), ahead)
            if not len(hits := ahead[wholly & (chances < surest)]):
                break
            found.append(start * length + hits[:1])
            start, surest = hits[0] + 1, min(surest / chances[hits[0] - start - 1] / 2, 1e9)
        starts, ends = np.divmod(np.unique(np.concatenate(found)), length)
        return starts[starts < ends], ends[starts < ends]

    def totals(self) -> tuple[float, list[int]]:
        """The logarithm of the chance of the run of blocks that is least like luck, and its totals if it is not."""
        starts, ends = self._candidates()
        chances = self.chances(starts, ends)[0]
        if (best := self._best_run(starts, ends, np.log(chances)))[0] < math.log(_CHANCE):
            # Values that come in clumps add up more often than their digits suggest. Shuffled rows show how often.
            order = np.random.default_rng(0).permutation(len(self.rows))
            shuffled = _Blocks(self.values[:, order], self.counts[order])
            luck = np.count_nonzero(shuffled.chances(*shuffled._candidates())[0] < 1) - 2
            best = self._best_run(starts, ends, np.log(np.maximum(chances, min(2 * luck / len(order), 1))))
        return best[0], self._with_like_rows(best[1]) if best[0] < math.log(_CHANCE) else []

    def _best_run(self, starts: Array, ends: Array, chances: Array) -> tuple[float, Any]:
        order = [k for k in np.argsort(ends, kind="stable").tolist() if chances[k] < np.inf]
        anywhere = math.log(10 * len(self.rows))  # A block that follows no other had many places to start.
        best: tuple[float, Any] = (0.0, None)
        after = {0: best}  # By the next row: the best score, and its blocks as a linked list.
        for start, end, chance in zip(*(each[order].tolist() for each in (starts, ends, chances)), strict=True):
            fresh = (best[0] + anywhere, best[1]) if best[1] and best[1][1] < start else (anywhere, None)
            score, chain = min(after.get(start, fresh), fresh, key=lambda each: each[0])
            if (score := score + chance - 1e-9) < after.get(end + 1, (np.inf,))[0]:
                after[end + 1] = score, (start, end, chain)
                best = after[end + 1] if score < best[0] else best
        return best

    def _with_like_rows(self, chain: Any) -> list[int]:
        """A block that has lost a row no longer adds up, but its total still stands as tall as the others."""
        parts, totals = np.zeros((2, len(self.rows)), bool)
        while chain:
            start, end, chain = chain
            parts[start:end] = totals[end] = True
        sizes = abs(self.values) / self.counts
        tall = sizes > np.maximum(sizes[:, parts].max(axis=1, keepdims=True), 1.5 * np.roll(sizes, 1, axis=1))
        if (summed := tall[:, totals].any(axis=1)).any():
            totals |= tall[summed].all(axis=0)
        return [*np.flatnonzero(totals)]
