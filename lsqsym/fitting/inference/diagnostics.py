"""What the residuals show: leverage, autocorrelation and the leave-one-out error."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lsqsym.algebra.evaluate import Array
from lsqsym.algebra.matrices import column_squares
from lsqsym.errors import LsqError
from lsqsym.fitting.inference.estimates import Estimates, defined
from lsqsym.fitting.passes import Held, Reread, RowsChangedError, Where, blocks_of, evaluated
from lsqsym.fitting.rows import Nearest, Rows
from lsqsym.model.expansion import ordinary
from lsqsym.runtime.robust import LOSSES

# A row with a leverage this near 1 decides a coefficient alone.
ALONE = 1 - 1e-10
_JUDGED_ROWS = 1 << 16


@dataclass
class Block:
    """Some fitted rows. `where` is their place in their chunk."""

    fit: Estimates
    where: Where
    variables: list[Array]
    weights: Array | None
    nearest: Nearest | None  # Of the whole chunk.

    @property
    def inputs(self) -> list[Array]:
        return self.variables[: len(self.fit.model.inputs)]

    @property
    def point(self) -> dict[str, Array]:
        return dict(zip(self.fit.model.variables, self.variables, strict=True))

    @cached_property
    def observed(self) -> Array:
        return evaluated(self.fit.model.left, self.fit.model, self.variables)

    @cached_property
    def fitted(self) -> Array:
        if self.fit.fractions is not None:
            return self.observed - self.residuals
        return np.broadcast_to(self.fit.curve.at(self.point), len(self.observed))

    @cached_property
    def residuals(self) -> Array:
        if self.fit.fractions is None or self.fit.exact is None:
            return self.observed - self.fitted
        rows, model = self.fit.fractions.rows, ordinary(self.fit.model)
        columns = np.array([rows[part] for part in (model.response, *model.terms)], object)[:, self.where]
        return np.array(columns[0] - np.array([*self.fit.exact.values()], object) @ columns[1:], float)

    @property
    def misfits(self) -> Array:
        """The weighted residuals that the normal equations hold at right angles to `terms`."""
        return self.weighted(self.nearest.residuals[self.where] if self.nearest else self.residuals)

    @property
    def point_of_terms(self) -> dict[str, Array]:
        """With errors in x, a row acts on the fit from its nearest point."""
        if not self.nearest:
            return self.point
        return {name: each[self.where] for name, each in zip(self.fit.model.inputs, self.nearest.inputs, strict=True)}

    @cached_property
    def terms(self) -> Array:
        """The orthonormal terms, one column for each row, times the roots of the weights."""
        return self.weighted(self.fit.curve.orthonormal(self.point_of_terms, len(self.observed)))

    @property
    def unweighted_terms(self) -> Any:
        """Unlike `terms`, they may be sparse, and so serve for any number of levels."""
        return self.fit.curve.combined(self.fit.curve.whitener, self.point_of_terms, len(self.observed))

    @cached_property
    def leverage(self) -> Array:
        if self.fit.solved.autoregression:  # A row's pull on the fit then depends on its neighbours.
            return np.full(len(self.observed), np.nan)
        return self.weighted(self.weighted(column_squares(self.unweighted_terms)))

    @property
    def robust_weights(self) -> Array:
        if (loss := self.fit.solved.loss) is None:
            return np.ones(len(self.observed))
        return LOSSES[loss.name].weight(self.weighted(self.residuals) / loss.scale)

    @cached_property
    def _standardised(self) -> Array:
        """Each residual over its own standard error. NaN where a row decides a coefficient alone."""
        deviation = self.fit.deviation or np.nan
        spare = np.where(self.leverage > ALONE, np.nan, 1 - self.leverage)
        return np.asarray(self.weighted(self.residuals) / deviation / np.sqrt(spare))

    @property
    @np.errstate(all="ignore")
    def studentised_residuals(self) -> Array:
        """Against the deviation of the other rows."""
        own, dof = self._standardised, self.fit.dof or 0
        if (self.fit.absolute or self.fit.solved.loss) and not self.fit.ridge:
            return own
        return own * np.sqrt((dof - 1) / np.maximum(dof - own * own, 0)) if dof > 1 else own * np.nan

    @property
    def cooks_distance(self) -> Array:
        share = self.leverage / np.maximum(1 - self.leverage, 1 - ALONE) / self.fit.free
        return np.asarray(self._standardised**2 * (np.nan if self.fit.ridge else share))

    def weighted(self, values: Array) -> Array:
        return values if self.weights is None else values * np.sqrt(self.weights)


def _source(fit: Estimates) -> Held | Reread:
    if fit.chunks is None:
        raise LsqError(
            "This needs a second pass over the rows. An Accumulator keeps only sums, a saved fit keeps no rows, "
            "and a pickled fit leaves its Dask frame behind. Use lsqsym.fit."
        )
    return fit.chunks


def first_chunk(fit: Estimates) -> Rows:
    """Rows in memory are all one chunk."""
    return next(iter(_source(fit)()))


def chunks_of(fit: Estimates) -> Iterator[Rows]:
    if isinstance(source := _source(fit), Held):
        yield from source()
        return
    # A file is read afresh, so see that it still gives this fit.
    count, s_r, size = 0, 0.0, 0.0
    for rows in source():
        yield rows
        for block in _blocks(fit, rows):
            count += len(block.observed)
            s_r += _squares(block.weighted(block.residuals))
            size += _squares(block.weighted(block.observed))
    if count != fit.n or abs(math.sqrt(s_r) - math.sqrt(fit.s_r)) > 1e-6 * math.sqrt(s_r) + 1e-11 * math.sqrt(size):
        raise RowsChangedError


def blocks(fit: Estimates) -> Iterator[Block]:
    return (block for rows in chunks_of(fit) for block in _blocks(fit, rows))


def _blocks(fit: Estimates, rows: Rows) -> Iterator[Block]:
    return (Block(fit, *parts, rows.nearest) for parts in blocks_of(rows))


def _squares(values: Array) -> float:
    return float(np.vdot(values, values))


def by_row(fit: Estimates, *quantities: str) -> Array:
    """Attributes of Block for each row of the data as it was given, with NaN for a row that was not fitted."""
    parts = []
    for rows in chunks_of(fit):
        values = np.full((len(quantities), len(rows.variables[0])), np.nan)
        for block in _blocks(fit, rows):
            values[:, block.where] = [getattr(block, quantity) for quantity in quantities]
        parts.append(with_gaps(values, rows.columns.kept))
    return np.hstack(parts)


def with_gaps(values: Array, kept: NDArray[np.bool_] | None) -> Array:
    """NaN along the last axis for each row that was left out."""
    if kept is None:
        return values
    spaced = np.full((*values.shape[:-1], len(kept)), np.nan)
    spaced[..., kept] = values
    return spaced


class Serial(NamedTuple):
    """How much each residual is like the one before it, in the first `rows` rows."""

    autocorrelation: float | None = None
    durbin_watson: float | None = None
    rows: int = 0

    @property
    def strong(self) -> bool:
        """Large enough to matter, and too large for chance."""
        return self.autocorrelation is not None and self.autocorrelation > max(0.3, 2.33 / math.sqrt(self.rows))


def serial_correlation(fit: Estimates, rows: Rows) -> Serial:
    """From the first blocks of `rows`, which give it to within 0.004."""
    if not fit.s_r:
        return Serial()
    count, squares, products, first, last, largest = 0, 0.0, 0.0, 0.0, 0.0, 0.0
    for block in _blocks(fit, rows):
        residuals = block.weighted(block.residuals)
        if not count:
            first, largest = float(residuals[0]), float(np.abs(block.weighted(block.observed)).max())
        squares += _squares(residuals)
        products += last * float(residuals[0]) + float(np.vdot(residuals[1:], residuals[:-1]))
        count, last = count + len(residuals), float(residuals[-1])
        if count >= _JUDGED_ROWS:
            break
    # The pattern of mere rounding says nothing of the data.
    if count < 2 or not 1e-14 * largest < math.sqrt(squares / count) < math.inf:
        return Serial()
    return Serial(products / squares, 2 - (2 * products + first * first + last * last) / squares, count)


def leave_one_out(fit: Estimates) -> float | None:
    """The root mean square error, weighted, of predicting each row from all the others."""
    if fit.searched or fit.has_fitted_weights or not fit.is_least_squares:
        return None
    total, weight = 0.0, 0.0
    for block in blocks(fit):
        if block.leverage.max() > ALONE:
            return None
        total += _squares(block.weighted(block.residuals) / (1 - block.leverage))
        weight += len(block.observed) if block.weights is None else block.weights.sum()
    return defined(math.sqrt(total / weight))
