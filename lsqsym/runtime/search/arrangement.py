"""Rules that choose between values of the searched parameters which give one curve.

They look at no data, so every set of rows is given the same choice. In `start`, NaN
stands for none. No rule takes a value out of the range from `low` to `high`.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.search.model import SearchModel as Model

# Two solutions may share a value, but for rounding. So that this does not decide
# between them, they are first compared by so many significant digits.
PREFERENCE_DIGITS = 4


def by_rules(
    model: Model, values: Array, start: Array, low: Any = -np.inf, high: Any = np.inf
) -> Array:
    """Give the standard form of some values. Coefficients may change sign or place."""
    # Like terms are compared without their signs, which follow the starts afterwards.
    values = with_standard_signs(model, values, np.ones(len(values)), low, high)
    for family in model.like_terms:
        values = with_terms_in_order(np.array(family), values, start, low, high)
    values = with_standard_signs(model, values, start, low, high)
    return with_standard_phases(model, values, start, low, high)


def is_in_ranges(values: Array, low: Any, high: Any) -> bool:
    return bool(np.all((low <= values) & (values <= high)))


def with_standard_signs(
    model: Model, values: Array, start: Array, low: Any, high: Any
) -> Array:
    """Make the first of each set positive, unless its start is negative."""
    for first, *others in model.sign_changes:
        changed = values.copy()
        changed[[first, *others]] *= -1
        is_wrong = (values[first] < 0) != (start[first] < 0)
        if is_wrong and is_in_ranges(changed, low, high):
            values = changed
    return values


def with_terms_in_order(
    family: Array, values: Array, start: Array, low: Any, high: Any
) -> Array:
    """Exchange like terms until they are nearest their starts, and otherwise ascend.

    Each row of `family` has the places of a term's parameters, the most telling first.
    """

    def disorder(values: Array) -> list[float]:
        distances = np.nansum((values - start)[family] ** 2, axis=0)
        return [*distances, *values[family].T.flat]

    while True:
        before = values
        for one, other in combinations(family, 2):
            exchanged = values.copy()
            exchanged[one] = values[other]
            exchanged[other] = values[one]
            if is_in_ranges(exchanged, low, high):
                values = min(values, exchanged, key=disorder)
        if values is before:
            return values


def with_standard_phases(
    model: Model, values: Array, start: Array, low: Any, high: Any
) -> Array:
    """Move each phase by whole periods, as near as it can be to its start or to 0."""
    values = values.copy()
    for k, number, powers, _ in model.phases:
        period = period_of_phase(number, powers, values)
        fewest = np.ceil((low - values) / period)[k]
        most = np.floor((high - values) / period)[k]
        turns = np.rint((np.nan_to_num(start[k]) - values[k]) / period)
        if 0 < period < np.inf:
            values[k] += period * np.clip(turns, fewest, most)
    return values


def phase_mask(model: Model) -> Array:
    return np.isin(np.arange(len(model.searched)), [k for k, *_ in model.phases])


def period_of_phase(number: float, powers: Sequence[int], values: Array) -> float:
    return float(number * np.prod(np.abs(values) ** powers))


def with_positive_amplitudes(
    model: Model,
    values: Array,
    coefficients: Sequence[float],
    start: Array,
    low: Any = -np.inf,
    high: Any = np.inf,
) -> Array:
    """Turn a phase by half a period, to near its start or else to make a sign positive.

    `values` are in standard form, and `coefficients` were fitted at them.
    """
    for k, number, powers, amplitude in model.phases:
        if amplitude is None:
            continue
        period = period_of_phase(number, powers, values)
        is_far_from_start = abs(values[k] - start[k]) > period / 4
        is_negative = coefficients[amplitude] < 0
        is_wrong = is_negative if np.isnan(start[k]) else is_far_from_start
        turned = values.copy()
        turned[k] += period / 2
        turned = with_standard_phases(model, turned, start, low, high)
        if is_wrong and is_in_ranges(turned, low, high):
            values = turned
    return values


def preference(values: Array, start: Array, is_phase: Any = False) -> tuple[float, ...]:
    """Rank equal solutions that no rule relates. The least comes first.

    That is the nearest to the starts, or else has fewest negatives, or else the lowest
    first value. The sign of a phase means nothing, unless it has a start to be near.
    """
    values = np.where(is_phase & np.isnan(start), np.abs(values), values)
    sizes = np.abs(values) + np.abs(start)
    distance = np.nansum((values - start) ** 2 / sizes**2)
    ranks = [distance, np.count_nonzero(values < 0), *values]
    rounded = [float(f"{rank:.{PREFERENCE_DIGITS}g}") for rank in ranks]
    return (*rounded, *values)


def rearranged_values(values: Array, j: int, k: int) -> Array:
    """Exchange values j and k or, if they are the same one, change its sign."""
    rearranged = values.copy()
    if j == k:
        rearranged[k] = -values[k]
    else:
        rearranged[j] = values[k]
        rearranged[k] = values[j]
    return rearranged
