"""S_t for a model without a constant, whose sums do not hold it."""

from __future__ import annotations

from functools import reduce
from math import hypot, nan
from typing import NamedTuple

import numpy as np

from lsqsym.runtime.calls import norm
from lsqsym.runtime.model import Array
from lsqsym.runtime.rows import Rows
from lsqsym.runtime.solution import Result


class Spread(NamedTuple):
    """How the response lies about its mean, which is start + offset."""

    weight: float
    start: float
    offset: float
    norm: float  # The square root of S_t.

    @staticmethod
    def of(response: Array, weights: Array | None) -> Spread:
        start = float(response[0 if weights is None else weights.argmax()])
        steps, weight = response - start, len(response) if weights is None else float(weights.sum())
        offset = float(steps.sum() if weights is None else steps.dot(weights)) / weight
        steps -= offset
        return Spread(weight, start, offset, norm(steps if weights is None else steps * np.sqrt(weights)))

    def merged(self, other: Spread) -> Spread:
        light, heavy = sorted([self, other])
        gap, weight = (light.start - heavy.start) + (light.offset - heavy.offset), light.weight + heavy.weight
        between = gap * (light.weight * (heavy.weight / weight)) ** 0.5
        offset = heavy.offset + gap * (light.weight / weight)
        return Spread(weight, heavy.start, offset, hypot(light.norm, heavy.norm, between))


def spread_of(rows: Rows) -> Spread:
    blocks = ((rows.model.factors(variables)[-1], weights) for variables, weights in map(rows.take, rows.blocks))
    return reduce(Spread.merged, (Spread.of(response, weights) for response, weights in blocks if len(response)))


def with_spread(result: Result, spread: Spread) -> Result:
    # S_r itself, being a square, may have left the range of doubles.
    residual = result.s_r**0.5 if 1e-300 < result.s_r < 1e300 else residual_norm(result)
    ratio = residual / spread.norm if spread.norm else nan
    return result._replace(s_t=spread.norm * spread.norm, r2=1 - ratio * ratio)


def residual_norm(result: Result) -> float:
    deviation = result.standard_errors.max() / np.hypot.reduce(result.root, axis=1).max()
    return float(deviation * (result.n - len(result.whitener)) ** 0.5) if deviation > 0 else result.s_r**0.5
