"""Fits a model with categories or splines by block elimination.

The largest category or spline is taken out of the other terms and the response, and what is left of those is a small,
ordinary problem. So a category's levels never become columns.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy as sp

from lsqsym.algebra.cells import CENTRE, Cells
from lsqsym.algebra.curve import Curve, Terms
from lsqsym.algebra.evaluate import Array, evaluate
from lsqsym.algebra.matrices import MOST_DENSE, lengths, matrix_of
from lsqsym.fitting.elimination.blocks import DEPENDENT, LevelBlock, PieceBlock
from lsqsym.fitting.elimination.layout import Layout, Working
from lsqsym.fitting.found import Found, Solved
from lsqsym.model import Model, to_text
from lsqsym.model.markers import ORDER
from lsqsym.runtime.model import EPSILON
from lsqsym.runtime.rows import BLOCK, FitError
from lsqsym.runtime.spread import Spread


@np.errstate(all="ignore")
def fit_by_blocks(layout: Layout, variables: Sequence[Array], weights: Array | None) -> Found:
    rows = _Weighted(layout.model, variables, weights)
    if rows.n < layout.size:
        raise FitError(f"Too few rows: {rows.n}, and the model needs {layout.size}.", status="too few rows")
    working = layout.about_an_origin(rows.values)
    block = _block_of(layout, working.rests, rows)
    columns = rows.columns([*working.others, layout.model.response], block.order)
    norms = np.sqrt(np.einsum("ij,ij->i", columns, columns))
    shares = block.take_out(columns)
    if len(lost := layout.places[block.undetermined & (layout.places >= 0)]):
        mend = "too few rows lie between some break points. Use fewer."
        raise layout.undetermined(
            lost, mend if layout.breaks is not None else "its level has no rows, or too few that differ."
        )
    triangle = _triangle(columns)
    if len(lost := np.flatnonzero(np.abs(triangle.diagonal()[:-1]) <= DEPENDENT * norms[:-1])):
        raise layout.undetermined(layout.other_places[lost[:1]], "the other terms already give that one. Remove it.")

    coefficients, root = _back_substituted(layout, block.inverse, shares, triangle)
    sizes = np.zeros(layout.size + 1)  # The spare place takes what belongs to no coefficient.
    sizes[layout.other_places], sizes[layout.places] = norms[:-1], block.norms
    curve = _curve(layout, block, working, coefficients, root)
    every = np.arange(layout.size)
    to_model = matrix_of([(every, every, 1.0), *working.shifts], root.shape, sparse=layout.size > MOST_DENSE)
    solved = _solved(coefficients, root, to_model, sizes[:-1], (norms[-1], abs(triangle[-1, -1])), rows)
    if isinstance(block, PieceBlock):  # Its sums square the condition number, which the errors then feel.
        inflation = float(np.max(block.gross * lengths(block.inverse) ** 2))
        solved = solved._replace(digits=min(solved.digits, -math.log10(EPSILON * inflation)))
    return Found(solved, curve)


def _back_substituted(layout: Layout, own_inverse: Array, shares: Array, triangle: Array) -> tuple[Array, Any]:
    """The coefficients, and the inverse of the whole triangular factor."""
    others, own, inverse = layout.other_places, layout.places, np.linalg.inv(triangle[:-1, :-1])
    coefficients = np.zeros(layout.size + 1)
    coefficients[others] = inverse @ triangle[:-1, -1]
    coefficients[own] = np.einsum("lij,lj->li", own_inverse, shares[..., -1] - shares[..., :-1] @ coefficients[others])
    parts = [
        (own[..., None], own[:, None], own_inverse),
        (own[..., None], others, -own_inverse @ shares[..., :-1] @ inverse),
        (others[:, None], others, inverse),
    ]
    return coefficients[:-1], matrix_of(parts, (layout.size, layout.size), sparse=layout.size > MOST_DENSE)


class _Weighted:
    """The rows of positive weight."""

    def __init__(self, model: Model, variables: Sequence[Array], weights: Array | None) -> None:
        self.model, self._places = model, None
        if weights is not None and not weights.min(initial=1) > 0:
            if not weights.min() >= 0:
                raise FitError("The weight is negative", int(weights.argmin()))
            self._places = np.flatnonzero(weights)
            variables, weights = [each.take(self._places) for each in variables], weights.take(self._places)
        self.values, self.n = dict(zip(model.variables, variables, strict=True)), len(variables[0])
        self.weights, self.roots = weights, None if weights is None else np.sqrt(weights)

    def plain(self, term: sp.Expr) -> Array:
        values = np.broadcast_to(evaluate(term, self.values), self.n)
        if not term.is_Symbol and not np.isfinite(values).all():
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


def _block_of(layout: Layout, rests: Sequence[sp.Expr], rows: _Weighted) -> LevelBlock | PieceBlock:
    selector, columns = rows.plain(layout.family.args[0]), list[Array | None]()
    if layout.breaks is not None:
        factor = rows.roots if layout.rests[0] == 1 else rows.weighted(layout.rests[0])
        return PieceBlock(selector, layout.breaks, factor, layout.places[0] >= 0)
    for rest, reference in zip(rests, layout.places[0] < 0, strict=True):
        is_ones = rest == 1 and rows.roots is None and not reference
        columns.append(None if is_ones else rows.weighted(rest) * (selector != 0 if reference else 1.0))
    return LevelBlock(selector, len(layout.places), columns)


def _triangle(columns: Array) -> Array:
    """R of Householder's QR, a block of rows at a time."""
    if len(columns) == 1:
        return np.asarray(np.sqrt(np.einsum("ij,ij->i", columns, columns))[None])
    parts = [np.linalg.qr(columns[:, start : start + BLOCK].T, "r") for start in range(0, columns.shape[1], BLOCK)]
    return np.asarray(np.linalg.qr(np.vstack([*parts, np.zeros((1, len(columns)))]), "r"))


def _solved(
    coefficients: Array, root: Any, to_model: Any, sizes: Array, norms: tuple[float, float], rows: _Weighted
) -> Solved:
    """Elimination is as if each column had been rounded a few times, and that bounds the error.

    `sizes` are the norms of the terms, and `norms` those of the response and the residual.
    """
    response, residual = norms
    if not 1e-140 < sizes.min() <= sizes.max() < 1e140 or not (response == 0 or 1e-140 < response < 1e140):
        raise FitError("A term is too large or too small to square. Rescale the variables.", status="no correct digits")
    unit_errors, size = lengths(root), response + float(np.linalg.norm(coefficients * sizes))
    errors = 8 * EPSILON * unit_errors * (size + residual * float(np.max(sizes * unit_errors)))
    coefficients, root, errors = to_model @ coefficients, to_model @ root, abs(to_model) @ errors
    # The promise's floor is by the model's own terms, whose norms the shifts bound.
    scale = np.maximum(np.abs(coefficients), 1e-3 * response / (sizes @ abs(to_model)) + 1e-300)
    digits = -math.log10(float(np.max(errors / scale)) + EPSILON)
    residual, dof = residual if residual > 4 * EPSILON * size else 0.0, rows.n - len(coefficients)
    spread = Spread.of(rows.plain(rows.model.response), rows.weights).norm
    r2, deviation = 1 - (residual / spread) ** 2 if spread else math.nan, residual / dof**0.5 if dof else math.nan
    return Solved(coefficients, root, residual**2, spread**2, r2, deviation, rows.n, digits)


def _curve(layout: Layout, block: LevelBlock | PieceBlock, working: Working, coefficients: Array, root: Any) -> Curve:
    count, selector, sparse = len(working.others), layout.family.args[0], layout.size > MOST_DENSE
    own: tuple[Any, Any, Any]
    slots: Any
    if isinstance(block, LevelBlock):
        terms, slots = working.rests, count + np.arange(layout.places.size).reshape(layout.places.shape)
        own = layout.places, slots, 1.0
    else:
        terms = tuple(layout.rests[0] * (selector - CENTRE) ** k for k in range(ORDER))
        pieces = np.arange(len(block.polynomials))
        slots = count + np.arange(ORDER * len(pieces)).reshape(-1, ORDER)
        own = layout.places[0, np.add.outer(pieces, range(ORDER))][..., None], slots[:, None], block.polynomials
    # Row j gives the term of coefficient j from the other terms, and then from each cell's.
    embedding = matrix_of(
        [(layout.other_places, np.arange(count), 1.0), own], (layout.size, count + slots.size), sparse=sparse
    )
    multipliers = coefficients @ embedding
    others = Terms(working.others, tuple(map(tuple, np.eye(count, dtype=int).tolist())), (0.0,) * count)
    cells = Cells(selector, layout.breaks, terms, multipliers[count:].reshape(slots.shape))
    whitener = (root.T.tocsr() if sparse else root.T) @ embedding
    return Curve(others, multipliers[:count], 0.0, layout.model.offset, {}, others, whitener, cells)
