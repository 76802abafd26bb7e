"""Numbers that a file may use to mark a missing value, such as -99.99."""

import math
import re
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

_MARKER = re.compile(
    r"-1|-9{2,}(\.9+|\.25)?|-9\.99+|9{3,}(\.9+)?|99\.99+|-?(1|9\.9+\d*|3\.40\d*)e\+3\d|-3276[78]|-214748364[78]"
)
_FEWEST_VALUES = 5  # Fewer show no range to lie outside of.
_FAR = 3  # In ranges of the other values.
_FLAG = -1.0
_RISES_PER_FALL = 4  # Times fall only where a run starts. Noisy readings fall more often.
_STEPS_TO_FLAG = 3  # In mean steps between the values. A list such as -1, 2, 3, 5, 8 leaves a smaller gap.


def _is_marker(value: float) -> bool:
    """Single precision keeps -9999.9 as -9999.90039."""
    digits = 7 if float(np.float32(value)) == value else 10
    return any(_MARKER.fullmatch(f"{value:.{each}g}") for each in (digits, 10))


def _flag_breaks_rise(values: NDArray[np.float64]) -> bool:
    """Times may repeat, or start again for another run. In a design, -1 leads each rise from the lowest other value."""
    is_flag = values == _FLAG
    others = values[~is_flag]
    if len(others) < _FEWEST_VALUES:
        return False
    steps = np.diff(others)
    if (steps > 0).all():
        return bool(is_flag[1:].any())
    mostly_rises = np.count_nonzero(steps > 0) > _RISES_PER_FALL * np.count_nonzero(steps < 0)
    after_flags = np.append(values[1:], np.inf)[is_flag]
    return bool(mostly_rises and (after_flags > others.min()).any())


@dataclass
class Extremes:
    """Of a column of a file, as far as it has been read."""

    count: int = 0
    low: float = math.inf  # Like `high`, of the values that are not `suspects`.
    high: float = -math.inf
    suspects: set[float] = field(default_factory=set)
    flag_breaks_order: bool = False  # As in the times 0, 1, -1, 3.

    @np.errstate(all="ignore")
    def add(self, values: NDArray[np.float64]) -> None:
        """They must be finite."""
        self.count += len(values)
        while len(values):
            ends = float(values.min()), float(values.max())
            if ends[0] == _FLAG:
                self.flag_breaks_order |= _flag_breaks_rise(values)
            if not (suspects := [end for end in ends if _is_marker(end)]):
                self.low, self.high = min(self.low, ends[0]), max(self.high, ends[1])
                break
            self.suspects.update(suspects)
            values = values[~np.isin(values, suspects)]

    def marker(self, among: set[float]) -> float | None:
        if self.count < _FEWEST_VALUES or not self.high > self.low:
            return None
        return next(filter(self._stands_apart, sorted(among)), None)

    def _stands_apart(self, value: float) -> bool:
        gap = max(self.low - value, value - self.high) / (self.high - self.low)
        is_only_negative = value < 0 <= self.low
        if value == _FLAG:
            # It is an ordinary number too, as in -1, 0, 1, or in a design whose levels are -1 and 1.
            is_far = self.low > 1 and gap * self.count > _STEPS_TO_FLAG
            return is_far or (is_only_negative and self.flag_breaks_order)
        return gap > _FAR or is_only_negative
