"""The sums of rows that come in chunks. They merge, and nothing is ever subtracted."""

from __future__ import annotations

from decimal import localcontext
from typing import Any, NamedTuple

import numpy as np

from lsqsym.runtime.condensed import Triangle
from lsqsym.runtime.exact import SHORT
from lsqsym.runtime.model import Model
from lsqsym.runtime.result import Result
from lsqsym.runtime.rows import FitError, Rows, require_rows
from lsqsym.runtime.spread import Spread, spread_of, with_spread
from lsqsym.runtime.sums import DECIMALS, Sums, exact_sums, sums_of_triangle


class Chunk(NamedTuple):
    sums: Sums
    weight: float
    spread: Spread | None  # Only for a model without a constant.


def chunk_of(rows: Rows) -> Chunk | None:
    if not rows.n:
        return None
    # A factor is often constant within a chunk. About its own value it is exactly zero.
    _, sampled, _ = rows.sample
    factors = np.array(sampled)
    rows.origin = np.clip(
        rows.origin, factors.min(axis=1), factors.max(axis=1)
    ).tolist()
    # A short chunk may be all there is, so it must be exact.
    if rows.n > SHORT:
        sums = sums_of_triangle(Triangle.of(rows, 1))
    else:
        sums = exact_sums(rows)
    constant = rows.model.constant
    if constant is None:
        spread = spread_of(rows)
        return Chunk(sums, spread.weight, spread)
    return Chunk(sums, float(sums.gram[constant, constant]), None)


def merged(first: Chunk | None, second: Chunk | None) -> Chunk | None:
    """Move both to their common centre, and add."""
    if first is None or second is None:
        return first or second
    weight = first.weight + second.weight
    start = np.array(first.sums.summary.origin)
    gap = second.sums.summary.origin - start
    origin = (start + second.weight / weight * gap).tolist()
    with localcontext(DECIMALS), np.errstate(all="ignore"):
        one, one_gram = first.sums.about(origin)
        other, other_gram = second.sums.about(origin)
        summary = one._replace(
            n=one.n + other.n,
            rounds_factors=one.rounds_factors or other.rounds_factors,
            rounding=np.hypot(one.rounding, other.rounding),
            distortion=max(one.distortion, other.distortion),
            errors=np.hypot(one.errors, other.errors),
        )
        sums = Sums(summary, one_gram + other_gram)
    spread = first.spread and second.spread and first.spread.merged(second.spread)
    return Chunk(sums, weight, spread)


def result_of_chunk(chunk: Chunk | None, restriction: Any, size: int) -> Result:
    """`restriction` is a Restriction, or Bounded."""
    require_rows(chunk.sums.summary.n if chunk else 0, restriction.fewest_rows(size))
    assert chunk
    result: Result = restriction.result(chunk.sums)
    return with_spread(result, chunk.spread) if chunk.spread else result


def require_same_model(model: Model, other: Any) -> None:
    theirs = getattr(other, "model", None)
    for name in "terms", "factor_names", "fixed_by":
        if getattr(model, name, ()) != getattr(theirs, name, ()):
            raise FitError("Only accumulators of the same model can be merged.")
    if vars(model) != vars(theirs):
        raise FitError("Only accumulators with the same constants can be merged.")
