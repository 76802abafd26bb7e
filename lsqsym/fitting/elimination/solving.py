"""Solves a System under some equalities, and bounds the error as docs/numerics.md does.

The working terms are the model's, measured from an origin in the data. A root is a square root of the covariance for
unit noise.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from lsqsym.algebra.evaluate import Array
from lsqsym.algebra.matrices import MOST_DENSE, dense, lengths, matrix_of
from lsqsym.fitting.elimination.blocks import DEPENDENT, PieceBlock
from lsqsym.fitting.elimination.condensing import Condensed
from lsqsym.fitting.elimination.layout import Layout, Working
from lsqsym.fitting.found import Solved
from lsqsym.runtime.active_set import Entries, null_space
from lsqsym.runtime.exact import EXACT_TOLERANCE, RESIDUAL_SHARE, SHARE_OF_ERROR
from lsqsym.runtime.model import EPSILON
from lsqsym.runtime.rows import FitError
from lsqsym.runtime.solution import SMALL_TERM_SHARE, TINY
from lsqsym.runtime.triangles import triangle_of

_ROUNDINGS = 8  # Elimination is as if each column had been rounded so many times. The stress draws test that.
_NO_RESIDUAL = 4  # Roundings of what cancels in the residuals. S_r is zero if they are no larger.
_LEAST_NORM, _MOST_NORM = 1e-140, 1e140  # Between these, squares and their roundings stay in range.


class Answer(NamedTuple):
    solved: Solved
    coefficients: Array  # Of the working terms.
    root: Any  # The same.
    is_sound: bool  # False if it came from sums that lost too many digits, so that QR is needed.


class _Free(NamedTuple):
    """The combinations of the shared terms that equalities leave free. The last is the response, less what they fix."""

    of_working: Array
    of_terms: Array | None  # None if there are no equalities.


class _Shared(NamedTuple):
    """The fit of the free combinations."""

    multipliers: Array
    root: Array
    residual: float
    norms: Array  # Of what cancels in each combination.


class Solver:
    """Holds a system with any ridge in it, and with the levels that constraints name among its shared terms."""

    def __init__(self, layout: Layout, working: Working, rows: Condensed, ridge: float, named: Any) -> None:
        self._layout = layout
        self._rows = rows
        self._ridge = ridge
        self._named = named
        self._is_sparse = layout.size > MOST_DENSE
        every = np.arange(layout.size)
        self._to_model = self._matrix([(every, every, 1.0), *working.shifts], layout.size)
        self._norms = rows.norms[:-1]

        system = rows.system
        if ridge:
            penalty = self._matrix([(every, every, ridge**0.5 * layout.penalised)], layout.size) @ self._to_model
            system = system.penalised(penalty)
            self._norms = np.hypot(self._norms, lengths(penalty.T))
        if len(named):
            system = system.with_shared(np.flatnonzero(np.isin(system.own_places, named).any(axis=1)))
        self._system = system

    def solve(self, equalities: Sequence[Entries]) -> Answer:
        """Each equality has multipliers of the named coefficients, and then a value."""
        own_inverse = self._own_inverse
        free = self._free(equalities)
        shared = self._solve_shared(free)
        working = _combined(free.of_working, shared)
        coefficients, root = self._substituted(own_inverse, *working)
        if not _LEAST_NORM < self._norms.min() <= self._norms.max() < _MOST_NORM or not self._has_response_in_range:
            cause = "A term is too large or too small to square. Rescale the variables."
            raise FitError(cause, status="no correct digits")

        unit_errors = lengths(root)
        own = self._system.own_places[self._system.own_places >= 0]
        # The size is the norm of all that cancels in the residuals: the response, and each term's part of the fit.
        parts = np.append(coefficients[own] * self._norms[own], shared.multipliers * shared.norms[:-1])
        size = shared.norms[-1] + float(np.linalg.norm(parts))
        # A term's inflation is 1 if it is at right angles to the others, and grows as it comes to depend on them.
        inflations = np.append(unit_errors[own] * self._norms[own], lengths(shared.root) * shared.norms[:-1])
        condition = float(np.linalg.norm(inflations))
        # The fitted values' error, as a norm: that of QR, and then that of any sums.
        error = _ROUNDINGS * EPSILON * (size + shared.residual * inflations.max(initial=0))
        error += self._rows.rounding * condition * size

        residual = self._rows.system.residual_of(coefficients) if self._ridge else shared.residual
        residual = residual if residual > _NO_RESIDUAL * EPSILON * size else 0.0
        errors = abs(self._to_model) @ (error * unit_errors)
        if free.of_terms is None:
            in_model, model_root = self._to_model @ coefficients, self._to_model @ root
        else:
            in_model, model_root = self._in_model(coefficients, root, _combined(free.of_terms, shared))
            errors[lengths(model_root) == 0] = 0  # The equalities alone give that coefficient.
        solved = self._solved(in_model, model_root, residual, self._digits(in_model, errors))
        return Answer(solved, coefficients, root, self._is_sound(condition, size, residual))

    def _matrix(self, parts: list[tuple[Any, Any, Any]], width: int) -> Any:
        """With a row for each coefficient."""
        return matrix_of(parts, (self._layout.size, width), sparse=self._is_sparse)

    @property
    def _has_response_in_range(self) -> bool:
        response = self._rows.norms[-1]
        return bool(response == 0 or _LEAST_NORM < response < _MOST_NORM)

    @cached_property
    def _own_inverse(self) -> Array:
        own, places = self._system.own, self._system.own_places
        pivots = own.diagonal(axis1=1, axis2=2)
        if len(lost := places[(pivots == 0) & (places >= 0)]):
            raise self._layout.undetermined(lost)
        # A reference level has a row of zeros, where a pivot of 1 changes nothing.
        return _inverses(own + (places < 0)[:, None] * np.eye(own.shape[1]))

    def _free(self, equalities: Sequence[Entries]) -> _Free:
        """They are found in fractions, so that the model's coefficients meet the equalities to their last digit."""
        width = len(self._system.shared)
        if not equalities:
            return _Free(np.eye(width), None)
        # Each combination is held twice over: first in the model's terms, and then in the working ones.
        basis: list[Entries] = [{width + k: 1} for k in range(width)]
        for k, term in np.argwhere(self._shared_terms).tolist():
            basis[k][term] = 1 if term == k else Fraction(self._shared_terms[k, term])
        column_of = {place: k for k, place in enumerate(self._system.shared_places.tolist())}
        columns = [*(column_of[place] for place in self._named.tolist()), width - 1]
        free = null_space([{columns[k]: number for k, number in row.items()} for row in equalities], basis)

        both = np.zeros((len(free), 2 * width))
        for row, combination in zip(both, free, strict=True):
            for k, number in combination.items():
                row[k] = number
        return _Free(both[:, width:], both[:, :width])

    @cached_property
    def _shared_terms(self) -> Array:
        """Row k is the shared working term k, or the response, as a combination of the model's own."""
        places = self._system.shared_places
        terms = np.eye(len(places) + 1)
        terms[:-1, :-1] = dense(self._to_model[places][:, places]).T
        return terms

    def _solve_shared(self, free: _Free) -> _Shared:
        triangle, places = self._system.shared, self._system.shared_places
        if len(free.of_working) < len(triangle):
            triangle = triangle_of([triangle @ free.of_working.T])
        norms = np.abs(free.of_working) @ np.append(self._norms[places], self._rows.norms[-1])
        if len(lost := np.flatnonzero(np.abs(triangle.diagonal()[:-1]) <= DEPENDENT * norms[:-1])):
            # A combination goes by its last term, which is the one that no constraint has spent.
            last_terms = [np.flatnonzero(free.of_working[k])[-1] for k in lost]
            raise self._layout.undetermined(places[last_terms])
        root: Any = np.linalg.inv(triangle[:-1, :-1])
        return _Shared(root @ triangle[:-1, -1], root, abs(float(triangle[-1, -1])), norms)

    def _substituted(self, own_inverse: Array, shared: Array, shared_root: Array) -> tuple[Array, Any]:
        """All the working coefficients, and their root. Its first columns are the levels' own."""
        own, places, beside = self._system.own_places, self._system.shared_places, self._system.beside
        across = slice(len(places) + 1 - beside.shape[2], None)
        coefficients = np.zeros(self._layout.size + 1)  # The spare place takes what belongs to no coefficient.
        coefficients[places] = shared
        coefficients[own] = np.einsum("lij,lj->li", own_inverse, beside[..., -1] - beside[..., :-1] @ shared[across])

        own_columns = np.where(own >= 0, np.cumsum(own >= 0).reshape(own.shape) - 1, -1)
        own_count = int(np.count_nonzero(own >= 0))
        columns = own_count + np.arange(shared_root.shape[1])
        moves_levels = shared_root[across].any(axis=0)
        in_levels = -own_inverse @ beside[..., :-1] @ shared_root[across][:, moves_levels]
        parts = [
            (own[..., None], own_columns[:, None], own_inverse),
            (own[..., None], columns[moves_levels], in_levels),
            (places[:, None], columns, shared_root),
        ]
        return coefficients[:-1], self._matrix(parts, own_count + len(columns))

    def _in_model(self, coefficients: Array, root: Any, shared: tuple[Array, Array]) -> tuple[Array, Any]:
        """The shared coefficients come straight from the free combinations, where nothing has cancelled."""
        places = self._system.shared_places
        shared_coefficients, shared_root = shared
        in_model = self._to_own @ coefficients
        in_model[places] = shared_coefficients
        width = root.shape[1]
        columns = np.arange(width - shared_root.shape[1], width)
        return in_model, self._to_own @ root + self._matrix([(places[:, None], columns, shared_root)], width)

    @cached_property
    def _to_own(self) -> Any:
        """`_to_model`, with zeros in the rows of the shared coefficients."""
        own = self._system.own_places
        return self._matrix([(own, own, 1.0)], self._layout.size) @ self._to_model

    def _digits(self, coefficients: Array, errors: Array) -> float:
        # A small coefficient's scale goes by its term's norm, which is bounded here from those of the working terms.
        term_norms = self._rows.norms[:-1] @ abs(self._to_model)
        scales = np.maximum(np.abs(coefficients), SMALL_TERM_SHARE * self._rows.norms[-1] / term_norms + TINY)
        relative = float(np.nanmax(errors / scales)) + EPSILON
        if isinstance(block := self._rows.block, PieceBlock):
            relative = max(relative, EPSILON * block.inflation)
        return -math.log10(relative)

    def _solved(self, coefficients: Array, root: Any, residual: float, digits: float) -> Solved:
        n, spread = self._rows.n, self._rows.spread
        dof = n - root.shape[1]
        r2 = 1 - (residual / spread) ** 2 if spread else math.nan
        deviation = residual / dof**0.5 if dof > 0 else math.nan
        return Solved(coefficients, root, residual**2, spread**2, r2, deviation, n, digits)

    def _is_sound(self, condition: float, size: float, residual: float) -> bool:
        rounding = self._rows.rounding
        keeps_variances = rounding * condition**2 <= EXACT_TOLERANCE
        keeps_s_r = rounding * size**2 <= RESIDUAL_SHARE * residual**2
        keeps_coefficients = rounding * condition * size <= SHARE_OF_ERROR * residual / self._rows.n**0.5
        return keeps_variances and keeps_s_r and keeps_coefficients


def _combined(combinations: Array, fit: _Shared) -> tuple[Array, Array]:
    """The multipliers of what the combinations combine, and their root."""
    free, fixed = combinations[:-1, :-1], combinations[-1, :-1]
    return fit.multipliers @ free - fixed, free.T @ fit.root


def _inverses(triangles: Array) -> Array:
    """By back substitution in every level at once, which is far quicker than LAPACK on each."""
    inverses = np.zeros(triangles.shape)
    for j in reversed(range(triangles.shape[1])):
        inverses[:, j, j] = 1
        inverses[:, j] -= np.einsum("lk,lkm->lm", triangles[:, j, j + 1 :], inverses[:, j + 1 :])
        inverses[:, j] /= triangles[:, j, j, None]
    return inverses
