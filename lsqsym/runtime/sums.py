"""Sums as plain data, in Decimals, so that they can be merged and transformed without loss."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Context, localcontext
from typing import Any, NamedTuple

import numpy as np

from lsqsym.runtime.exact import decimals
from lsqsym.runtime.model import Array, Model
from lsqsym.runtime.rows import FitError, Rows
from lsqsym.runtime.spread import Spread, spread_of


class Sums(NamedTuple):
    model: Model
    n: int
    origin: Array
    inexact: bool  # Whether `rounding` counts in `digits`.
    gram: Array
    relative_error: float  # Of every combination of the columns alike, so that no transform changes it.
    errors: Array  # The norm of each column's own error.
    rounding: Array  # As the model's method of that name gives it.
    spread: Spread | None  # Only for a model without a constant.

    @property
    def weight(self) -> float:
        return self.spread.weight if self.spread else float(self.gram[self.model.constant, self.model.constant])

    def about(self, origin: Array) -> Sums:
        shift = self.model.expansion(*(decimals(origin) - decimals(self.origin)))
        spans, gram = np.abs(shift).astype(float), shift.dot(self.gram).dot(shift.T)
        return self._replace(origin=origin, gram=gram, errors=spans.dot(self.errors), rounding=spans.dot(self.rounding))


def sums_of(rows: Rows, gram: Array, inverse: Array, error: tuple[float, float]) -> Sums:
    """From what `refine` offers. Doubles are rebuilt from their inverse factor, which has kept S_r's digits."""
    errors, norms = np.zeros(len(gram)), np.sqrt(gram.diagonal()).astype(float)
    if gram.dtype != object:
        errors[-1] = error[1] / inverse[-1, -1]
        with localcontext(Context(prec=120, traps=[])):
            factor, steps = np.eye(len(gram), dtype=object), decimals(inverse)
            for k in reversed(range(len(gram))):
                factor[k, k:] = (factor[k, k:] - steps[k, k + 1 :].dot(factor[k + 1 :, k:])) / steps[k, k]
            factor *= decimals(np.sign(norms))
            gram = factor.T.dot(factor)
    rounding = np.array(rows.model.rounding(rows, norms.tolist()))
    spread = spread_of(rows) if rows.model.constant < 0 else None
    return Sums(rows.model, rows.n, rows.origin, rows.inexact, gram, error[0], errors, rounding, spread)


def mergeable(rows: Rows, gram: Array, inverse: Array, error: tuple[float, float]) -> Sums | None:
    """Sums that are good enough whatever other rows come. A short chunk may be all there is, so it must be exact."""
    if gram.dtype != object and not (rows.n > 1000 and error[0] <= 1e-10):
        return None
    return sums_of(rows, gram, inverse, error)


def chunk_sums(rows: Rows, refine: Callable[..., Sums]) -> Sums | None:
    if not rows.n:
        return None
    # A factor is often constant within a chunk. Measured from its own value, it is exactly zero and costs no pass.
    sampled = np.array(rows.model.factors(rows.take(rows.sample)[0]))
    rows.origin = rows.model.shifted * rows.origin.clip(sampled.min(axis=1), sampled.max(axis=1))
    return refine(rows, mergeable)


def merged(first: Sums | None, second: Sums | None) -> Sums | None:
    """Re-expand both about their common centre, and add. Nothing is ever subtracted."""
    if first is None or second is None:
        return first or second
    origin = first.origin + second.weight / (first.weight + second.weight) * (second.origin - first.origin)
    with localcontext(Context(prec=120, traps=[])), np.errstate(all="ignore"):
        first, second = first.about(origin), second.about(origin)
        return first._replace(
            n=first.n + second.n,
            inexact=first.inexact or second.inexact,
            gram=first.gram + second.gram,
            relative_error=max(first.relative_error, second.relative_error),
            errors=np.hypot(first.errors, second.errors),
            rounding=np.hypot(first.rounding, second.rounding),
            spread=first.spread and second.spread and first.spread.merged(second.spread),
        )


def require_same_model(model: Model, other: Any) -> None:
    theirs = getattr(other, "model", None)
    if any(getattr(model, name, ()) != getattr(theirs, name, ()) for name in ("terms", "factor_names", "fixed_by")):
        raise FitError("Only accumulators of the same model can be merged.")
    if vars(model) != vars(theirs):
        raise FitError("Only accumulators with the same constants can be merged.")
