"""Running statistics of a column of a file. They show its closing summaries, and its markers of missing values."""

import math
import re
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from lsqsym.tables.fingerprints import surely_finite

_MARKER = re.compile(
    r"-9{2,}(\.9+|\.25)?|-9\.99+|9{3,}(\.9+)?|99\.99+|-?(1|9\.9+\d*|3\.40\d*)e\+3\d|-3276[78]|-214748364[78]"
)


def _is_marker(value: float) -> bool:
    """Single precision keeps -9999.9 as -9999.90039."""
    digits = 7 if float(np.float32(value)) == value else 10
    return any(_MARKER.fullmatch(f"{value:.{each}g}") for each in (digits, 10))


@dataclass
class Tally:
    mark: str = "."  # The column's decimal mark.
    count: int = 0
    start: float = 0.0
    total: float = 0.0  # Like `squares`, about `start`.
    squares: float = 0.0
    low: float = math.inf  # Like `high`, of the values that are not in `nines`.
    high: float = -math.inf
    nines: set[float] = field(default_factory=set)

    @np.errstate(all="ignore")
    def add(self, values: NDArray[np.float64]) -> None:
        values = values if surely_finite(values) else values[np.isfinite(values)]
        self.start = self.start if self.count or not len(values) else float(values[0])
        steps = values - self.start
        self.total += float(steps.sum())
        self.squares += float(np.einsum("i,i", steps, steps))
        self.add_range(values)

    @np.errstate(all="ignore")
    def add_range(self, values: NDArray[np.float64]) -> None:
        """Of finite values. It is all that markers need."""
        self.count += len(values)
        while len(values):
            ends = float(values.min()), float(values.max())
            if not (nines := [end for end in ends if _is_marker(end)]):
                self.low, self.high = min(self.low, ends[0]), max(self.high, ends[1])
                break
            self.nines.update(nines)
            values = values[~np.isin(values, nines)]

    def statistics(self) -> list[float]:
        """The sum and the mean, and then the others that people put under a column."""
        if not (n := self.count):
            return [math.nan, math.nan]
        spread = max(self.squares - self.total * self.total / n, 0)
        variances = [spread / max(n - 1, 1), spread / n, spread / max(n - 1, 1) / n]
        sums = [self.total + n * self.start, self.total / n + self.start]
        return [*sums, self.low, self.high, n, *variances, *map(math.sqrt, variances)]

    def is_near_total(self, value: float) -> bool:
        """As a total is whose parts were rounded, or are not all here."""
        total = self.statistics()[0]
        return abs(value - total) <= abs(total) / 4 and abs(value) > 1.5 * max(-self.low, self.high)

    def marker(self, among: set[float]) -> float | None:
        """A value such as -99.99 that lies far from the others, or is the only negative one."""
        reach = 3 * (self.high - self.low)
        far = (
            each for each in sorted(among) if not self.low - reach <= each <= self.high + reach or each < 0 <= self.low
        )
        return next(far, None) if self.count > 4 and reach > 0 else None
