"""Fits a model by block elimination, with no generated code.

The largest category or spline is taken out of the other terms and the response, and what is left of those is a small,
ordinary problem. So a category's levels never become columns.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from lsqsym.algebra.cells import CENTRE, Cells
from lsqsym.algebra.curve import Curve, Terms
from lsqsym.algebra.evaluate import Array
from lsqsym.algebra.horner import Monomial
from lsqsym.algebra.matrices import MOST_DENSE, matrix_of
from lsqsym.fitting.elimination.blocks import LevelBlock, PieceBlock
from lsqsym.fitting.elimination.condensing import Condensed, Weighted, condensed
from lsqsym.fitting.elimination.layout import Layout, Working
from lsqsym.fitting.elimination.solving import Answer, Solver
from lsqsym.fitting.found import Found
from lsqsym.fitting.restrictions import Restrictions, within_bounds
from lsqsym.model.markers import ORDER
from lsqsym.runtime.rows import require_rows


@np.errstate(all="ignore")
def fit_by_blocks(layout: Layout, variables: Sequence[Array], weights: Array | None, ridge: float) -> Found:
    rows = Weighted(layout.model, variables, weights)
    require_rows(rows.n, 1 if ridge else max(layout.size - len(layout.model.constraints), 1))
    working = layout.about_an_origin(rows.values)

    def attempt(*, by_sums: bool) -> tuple[Condensed, Answer]:
        sums = condensed(layout, working, rows, by_sums=by_sums)
        solver = Solver(layout, working, sums, ridge, layout.restrictions.places)
        return sums, _restricted(solver, layout.restrictions)

    # With no block there are many other columns, where QR takes several times as long as sums.
    sums, answer = attempt(by_sums=layout.family is None)
    if not answer.is_sound:
        sums, answer = attempt(by_sums=False)
    return Found(answer.solved, _curve(layout, sums.block, working, answer))


def _restricted(solver: Solver, restrictions: Restrictions) -> Answer:
    if not restrictions.bounds:
        return solver.solve(restrictions.equalities)

    def solve_holding(held: frozenset[int]) -> Answer:
        return solver.solve([*restrictions.equalities, *(restrictions.bounds[k] for k in sorted(held))])

    answer, digits = within_bounds(restrictions, solve_holding, lambda each: each.solved, is_linear=True)
    return answer._replace(solved=answer.solved._replace(digits=digits))


def _curve(layout: Layout, block: LevelBlock | PieceBlock | None, working: Working, answer: Answer) -> Curve:
    count = len(working.others)
    others = Terms(working.others, _each_alone(count), (0.0,) * count)
    if block is None:
        return Curve(others, answer.coefficients, 0.0, layout.model.offset, {}, others, answer.root.T)

    selector = layout.family.args[0]
    own: tuple[Any, Any, Any]
    if isinstance(block, LevelBlock):
        terms = working.rests
        slots = count + np.arange(layout.places.size).reshape(layout.places.shape)
        own = layout.places, slots, 1.0
    else:
        terms = tuple(layout.rests[0] * (selector - CENTRE) ** k for k in range(ORDER))
        pieces = np.arange(len(block.polynomials))
        slots = count + np.arange(ORDER * len(pieces)).reshape(-1, ORDER)
        own = layout.places[0, np.add.outer(pieces, range(ORDER))][..., None], slots[:, None], block.polynomials
    # Row j gives the term of coefficient j from the other terms, and then from each cell's.
    is_sparse = layout.size > MOST_DENSE
    parts = [(layout.other_places, np.arange(count), 1.0), own]
    embedding = matrix_of(parts, (layout.size, count + slots.size), sparse=is_sparse)
    multipliers = answer.coefficients @ embedding
    cells = Cells(selector, layout.breaks, terms, multipliers[count:].reshape(slots.shape))
    whitener = (answer.root.T.tocsr() if is_sparse else answer.root.T) @ embedding
    return Curve(others, multipliers[:count], 0.0, layout.model.offset, {}, others, whitener, cells)


@lru_cache(maxsize=16)
def _each_alone(count: int) -> tuple[Monomial, ...]:
    """The powers of terms that are each one factor."""
    return tuple(map(tuple, np.eye(count, dtype=int).tolist()))
