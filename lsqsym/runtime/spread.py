"""S_t for a model without a constant, whose sums do not hold it."""

from __future__ import annotations

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from lsqsym.runtime.calls import norm
from lsqsym.runtime.model import Array
from lsqsym.runtime.result import Result
from lsqsym.runtime.rows import Rows


class Spread(NamedTuple):
    """How some responses lie about their mean, which is start + offset."""

    weight: float
    start: float  # One of the responses, so that differences from it are exact.
    offset: float
    norm: float  # The root of S_t.

    @staticmethod
    def of(response: Array, weights: Array | None) -> Spread:
        if weights is None:
            steps = response - float(response[0])
            offset = float(steps.mean())
            steps -= offset
            return Spread(len(steps), response.item(0), offset, norm(steps))
        start = response.item(weights.argmax())
        weight = float(weights.sum())
        steps = response - start
        offset = float(steps.dot(weights / weight))
        steps -= offset
        steps *= np.sqrt(weights)
        return Spread(weight, start, offset, norm(steps))

    def merged(self, other: Spread) -> Spread:
        light, heavy = sorted([self, other])
        weight = light.weight + heavy.weight
        gap = (light.start - heavy.start) + (light.offset - heavy.offset)
        offset = heavy.offset + gap * (light.weight / weight)
        between = gap * (light.weight * (heavy.weight / weight)) ** 0.5
        total = math.hypot(light.norm, heavy.norm, between)
        return Spread(weight, heavy.start, offset, total)


def spread_of(rows: Rows) -> Spread:
    responses = ((factors[-1], weights) for _, factors, weights in rows.blocks())
    spreads = (
        Spread.of(values, weights) for values, weights in responses if len(values)
    )
    return reduce(Spread.merged, spreads)


def with_spread(result: Result, spread: Spread) -> Result:
    unexplained = result.solution.residual / spread.norm if spread.norm else math.nan
    s_t = spread.norm * spread.norm
    return result._replace(s_t=s_t, r2=1 - unexplained * unexplained)
