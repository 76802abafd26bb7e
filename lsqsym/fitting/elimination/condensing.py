"""Condenses the rows to a System. The block is taken out of the other columns, and what is left is factored."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from lsqsym.algebra.evaluate import Array, evaluate
from lsqsym.fitting.elimination.blocks import LevelBlock, PieceBlock
from lsqsym.fitting.elimination.layout import Layout, Working
from lsqsym.fitting.elimination.system import System
from lsqsym.model import Model, to_text
from lsqsym.runtime.rows import BLOCK, FitError
from lsqsym.runtime.solution import rounding_of_sums
from lsqsym.runtime.spread import Spread
from lsqsym.runtime.triangles import triangle_of


class Weighted:
    """The rows of positive weight."""

    def __init__(self, model: Model, variables: Sequence[Array], weights: Array | None) -> None:
        self.model = model
        self._places = None
        if weights is not None and not weights.min(initial=1) > 0:
            if not weights.min() >= 0:
                raise FitError("The weight is negative", int(weights.argmin()))
            self._places = np.flatnonzero(weights)
            variables = [each.take(self._places) for each in variables]
            weights = weights.take(self._places)
        self.values = dict(zip(model.variables, variables, strict=True))
        self.n = len(variables[0])
        self.weights = weights
        self.roots = None if weights is None else np.sqrt(weights)

    def plain(self, term: sp.Expr) -> Array:
        if term.is_Symbol:
            return self.values[term.name]
        values = np.broadcast_to(evaluate(term, self.values), self.n)
        if not np.isfinite(values).all():
            row = int(np.isfinite(values).argmin())
            raise FitError(f"{to_text(term)} is not finite", row if self._places is None else int(self._places[row]))
        return values

    def weighted(self, term: sp.Expr) -> Array:
        return self.plain(term) if self.roots is None else self.plain(term) * self.roots

    def columns(self, terms: Sequence[sp.Expr], order: Any) -> Array:
        columns = np.empty((len(terms), self.n))
        for column, term in zip(columns, terms, strict=True):
            if order is None:
                column[:] = self.weighted(term)
            else:
                self.weighted(term).take(order, out=column, mode="clip")
        return columns


class Condensed(NamedTuple):
    """A system, and what else a fit must know of its rows."""

    system: System
    block: LevelBlock | PieceBlock | None
    n: int
    norms: Array  # Of each working term, and then of the response.
    spread: float  # The root of S_t.
    rounding: float  # The relative error of the sums, if the shared triangle came from sums and not from QR.


def condensed(layout: Layout, working: Working, rows: Weighted, *, by_sums: bool) -> Condensed:
    block = _block_of(layout, working.rests, rows)
    columns = rows.columns([*working.others, layout.model.response], block.order if block else None)
    norms = np.empty(layout.size + 1)
    norms[[*layout.other_places, -1]] = np.sqrt(np.einsum("ij,ij->i", columns, columns))
    if block:
        is_used = layout.places >= 0
        beside = block.take_out(columns)
        own = block.triangle
        norms[layout.places[is_used]] = block.norms[is_used]
    else:
        own, beside = np.empty((0, 0, 0)), np.empty((0, 0, len(columns)))

    triangle = _by_cholesky(columns) if by_sums else None
    rounding = 0.0 if triangle is None else rounding_of_sums(rows.n)
    system = System(own, beside, _by_qr(columns) if triangle is None else triangle, layout.places, layout.other_places)
    if isinstance(block, PieceBlock):  # Its members overlap, so it is one part, and no quicker for being kept apart.
        system = system.with_shared([0])
    spread = Spread.of(rows.plain(layout.model.response), rows.weights).norm
    return Condensed(system, block, rows.n, norms, spread, rounding)


def _block_of(layout: Layout, rests: Sequence[sp.Expr], rows: Weighted) -> LevelBlock | PieceBlock | None:
    if layout.family is None:
        return None
    selector = rows.plain(layout.family.args[0])
    if layout.breaks is not None:
        factor = rows.roots if layout.rests[0] == 1 else rows.weighted(layout.rests[0])
        return PieceBlock(selector, layout.breaks, factor, layout.places[0] >= 0)
    columns: list[Array | None] = []
    for rest, has_reference in zip(rests, layout.places[0] < 0, strict=True):
        if has_reference:
            columns.append(rows.weighted(rest) * (selector != 0))
        else:
            columns.append(None if rest == 1 and rows.roots is None else rows.weighted(rest))
    return LevelBlock(selector, len(layout.places), columns)


def _by_qr(columns: Array) -> Array:
    """R of Householder's QR, a block of rows at a time."""
    if len(columns) == 1:
        return np.asarray(np.sqrt(np.einsum("ij,ij->i", columns, columns))[None])
    starts = range(0, columns.shape[1], BLOCK)
    return triangle_of([np.linalg.qr(columns[:, start : start + BLOCK].T, "r") for start in starts])


def _by_cholesky(columns: Array) -> Array | None:
    """The same triangle, several times sooner. None if the sums are too near to singular."""
    blocks = (columns[:, start : start + BLOCK] for start in range(0, columns.shape[1], BLOCK))
    sums = sum(block @ block.T for block in blocks)
    with suppress(np.linalg.LinAlgError):
        return np.asarray(np.linalg.cholesky(sums).T)
    return None
