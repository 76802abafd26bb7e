"""The fit of several curves at once, or of one whose searched parameters have constraints."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy as sp

from lsqsym.algebra.cells import Cells
from lsqsym.algebra.curve import Curve, Terms
from lsqsym.algebra.evaluate import Array
from lsqsym.algebra.matrices import MOST_DENSE, lengths, matrix_of
from lsqsym.algebra.slopes import has_corners
from lsqsym.codegen.search import Search
from lsqsym.codegen.search.corners import corners_of
from lsqsym.errors import LsqError
from lsqsym.fitting.curves.branches import Branches
from lsqsym.fitting.curves.descent import Descent, Position
from lsqsym.fitting.curves.limits import Limits
from lsqsym.fitting.curves.one_curve import OneCurve
from lsqsym.fitting.curves.root import Root
from lsqsym.fitting.curves.starts import Starts
from lsqsym.fitting.curves.surface import Surface
from lsqsym.fitting.curves.unknowns import Mask, Unknowns
from lsqsym.fitting.found import Found, Solved
from lsqsym.fitting.passes import evaluated
from lsqsym.model import Model, quoted
from lsqsym.model.columns import listed
from lsqsym.model.expansion import Levels, names_of_unknowns
from lsqsym.runtime.iteration import FAR_FROM_ZERO
from lsqsym.runtime.model import EPSILON
from lsqsym.runtime.rows import FitError, require_rows
from lsqsym.runtime.search.corners import CORNER_PROBE
from lsqsym.runtime.search.descent import SHORT_DESCENT_GOAL
from lsqsym.runtime.search.minimum import CONVERGED_OFFSET, MOST_SLOPE_INFLATION
from lsqsym.runtime.search.result import STEPS_LEFT_TO_MINIMUM, edge_of_range_note
from lsqsym.runtime.search.triangles import COLUMN_ROUNDINGS
from lsqsym.runtime.solution import SMALL_TERM_SHARE, TINY
from lsqsym.wording import abridged

_MOST_NAMES = 6
# If constraints leave an unknown less than this share of its error, the rest is rounding.
_FIXED_SHARE = 1e-13
# One unknown that runs away keeps the others from settling too. Only those with this share of its step are named.
_BLAMED_SHARE = 0.1


@np.errstate(all="ignore")
def fit_curves(
    model: Model, levels: Levels, search: Search, variables: Sequence[Array], weights: Array | None, near: Found | None
) -> Found:
    """`near` is a fit of much the same rows, from which this one only descends."""
    search.require_ranges(model)
    _refuse_jumps(model)
    unknowns = Unknowns.of(model, levels)
    surface = Surface.of(unknowns, variables, weights)
    descent = Descent(surface, Limits.of(unknowns, levels, search))
    require_rows(surface.n, int(descent.limits.is_free.sum()) - len(model.constraints))
    _require_rows_in_each_level(descent)
    names = names_of_unknowns(model, levels)
    one_curve = OneCurve(surface, descent.limits, search)
    if near is None:
        start = Starts(descent, one_curve).lowest()
    else:
        start = descent.start_at(unknowns.vector(dict(zip(names, near.solved.coefficients, strict=True))))
    constraints = Limits.of(unknowns, levels, None)
    best = descent.downhill(start, SHORT_DESCENT_GOAL)
    if has_corners(model.right):  # No step gets past a corner, so the other unknowns must go on without it.
        cornered = Descent(surface, descent.limits.holding(descent.at_corners(best), best.values))
        best = cornered.downhill(best, SHORT_DESCENT_GOAL)
    has_ranges = any(isinstance(each, tuple) for each in search.wanted)
    if has_ranges and np.isfinite(best.residual) and not constraints.are_met_by(best.values):
        raise LsqError("No values inside the ranges of --search meet the constraints. Widen a range, or leave it out.")
    end = _End(descent, best, constraints)
    end.require_minimum()
    preferred, notes = Branches(descent, one_curve).preferred(best)
    if preferred is not best:
        end = _End(descent, preferred, constraints)
    solved = end.solved(names)
    return Found(solved._replace(notes=(*solved.notes, *notes)), end.curve())


def _refuse_jumps(model: Model) -> None:
    """No slope leads across one."""
    if jumps := corners_of(model, model.searched).jumps:
        name = quoted(model.searched[jumps[0]])
        mend = "Fit each level on its own, with --by." if model.by_level else f"Give --search {name}=LOW:HIGH instead."
        beside = "a parameter for each level" if model.by_level else "a constraint that holds the search back"
        raise LsqError(f"The curve jumps at {name}, which cannot be searched for beside {beside}. {mend}")


def _require_rows_in_each_level(descent: Descent) -> None:
    """Its own unknowns have no other rows to go by, unless an equality ties them to others."""
    unknowns, limits, sizes = descent.unknowns, descent.limits, descent.surface.sizes
    is_untied = limits.is_free & ~limits.equalities[:, :-1].any(axis=0)
    needed = is_untied[unknowns.places(unknowns.own)].sum(axis=1)
    if short := [*np.flatnonzero(sizes < needed)]:
        labels = abridged([unknowns.labels[level] for level in short], _MOST_NAMES)
        raise FitError(
            f"There are too few rows where {unknowns.category} is {labels}. A level needs one for each of its own "
            f"unknowns, which are {listed(unknowns.own)}. Share one between the levels, or leave such levels out "
            "with --where, and out of any --levels.",
            status="too few rows",
        )


class _End:
    """Where a descent ended, and what the data determines there. Constraints that bind count as equalities."""

    def __init__(self, descent: Descent, position: Position, constraints: Limits) -> None:
        self._descent = descent
        self._position = position
        self._unknowns = unknowns = descent.unknowns
        values = position.values
        self._is_estimated = (constraints.low < values) & (values < constraints.high)
        self._is_at_edge = self._is_estimated & ((values == descent.limits.low) | (values == descent.limits.high))
        held = np.vstack([constraints.equalities, constraints.bounds[constraints.slacks(values) <= 0]])[:, :-1]

        root = Root.of(unknowns, position.triangles, self._is_estimated)
        free = _free_directions(root.after(held), self._is_estimated)
        self._root = _restricted(root.matrix(sparse=not isinstance(free, np.ndarray)), free)
        self._unit_errors = lengths(self._root)
        self._norms = descent.slope_norms(position)
        self._rounding = descent.rounding(position).max()

        # What is left of the way to the minimum, for each unknown's level or for the shared ones.
        inside = self._is_estimated & ~self._is_at_edge
        self._short_of_corner = 0.0
        if has_corners(unknowns.model.right):
            inside &= ~descent.at_corners(position)
            self._short_of_corner = CORNER_PROBE * descent.deviation(position)
        root = Root.of(unknowns, position.triangles, inside)
        free = _free_directions(root.after(held), inside)
        self._offsets = np.abs(free @ (root.to_minimum @ free))

    def require_minimum(self) -> None:
        unknowns = self._unknowns
        is_outside = np.isinf(self._position.residuals)
        if is_outside.any():
            level = is_outside.argmax()
            where = f" for {unknowns.category} = {unknowns.labels[level]}" if unknowns.category else ""
            raise FitError(f"The search found no values that keep every row{where} inside the model's domain.")
        most_offset = CONVERGED_OFFSET * self._descent.deviation(self._position) + self._short_of_corner
        is_falling = self._offsets > most_offset + self._rounding
        is_flat = (self._norms == 0) | (self._unit_errors * self._norms > MOST_SLOPE_INFLATION)
        is_flat &= self._is_estimated
        if is_flat.any():
            raise self._undetermined(is_flat)
        if is_falling.any():
            raise self._undetermined(is_falling & (self._offsets >= _BLAMED_SHARE * self._offsets.max()))

    def _undetermined(self, is_open: Mask) -> FitError:
        unknowns = self._unknowns
        is_searched = is_open & ~unknowns.is_linear
        if not is_searched.any():  # A coefficient runs away only because a parameter of its curve does.
            is_searched = ~unknowns.is_linear & np.isin(unknowns.level_of, unknowns.level_of[is_open])
        places = np.flatnonzero(is_searched if is_searched.any() else ~unknowns.is_linear)
        names = [unknowns.names[place] for place in places]
        mend = "Give it a range with --search, or a bound with --subject-to."
        if places[0] < unknowns.first_shared:
            mend = "Bound it with --subject-to, share it between the levels, or leave that level out with --where."
        return FitError(
            f"The search did not converge to one value of {abridged(names, _MOST_NAMES)}. Near {names[0]} = "
            f"{self._position.values[places[0]]:.4g}, S_r is still falling or other values fit as well. {mend}",
            status="dependent terms",
        )

    def solved(self, names: Sequence[str]) -> Solved:
        surface = self._descent.surface
        order = np.array([self._unknowns.place_of[name] for name in names])
        values = self._position.values
        residual = self._position.residual
        dof = surface.n - self._root.shape[1]
        s_t = _total_squares(surface)
        edges = [edge_of_range_note(self._unknowns.names[k], values[k]) for k in np.flatnonzero(self._is_at_edge)]
        return Solved(
            coefficients=values[order],
            root=self._root[order],
            s_r=residual**2,
            s_t=s_t,
            r2=1 - residual**2 / s_t if s_t else math.nan,
            deviation=residual / math.sqrt(dof) if dof else math.nan,
            n=surface.n,
            digits=self._digits(),
            notes=tuple(edges[:_MOST_NAMES]),
        )

    def _digits(self) -> float:
        """Those that rounding, and the distance left to the minimum, cannot change."""
        inflation = np.max(self._unit_errors * self._norms)
        from_tilt = COLUMN_ROUNDINGS * EPSILON * self._position.residual * inflation
        distance = STEPS_LEFT_TO_MINIMUM * np.linalg.norm(self._offsets) + self._short_of_corner
        distance += self._rounding + from_tilt
        response = np.linalg.norm(self._descent.surface.left_norms)
        scales = np.fmax(np.abs(self._position.values), SMALL_TERM_SHARE * response / self._norms)
        digits = -math.log10(np.max(self._unit_errors * distance / scales) + EPSILON)
        if not digits >= 1:
            raise FitError(
                f"Rounding leaves some unknown no correct digit. {FAR_FROM_ZERO}", status="no correct digits"
            )
        return digits

    def curve(self) -> Curve:
        unknowns = self._unknowns
        model = unknowns.model
        table = self._position.values[unknowns.table]
        values = dict(zip(unknowns.columns, table.T, strict=True))
        term_of = dict(zip(model.coefficients, map(unknowns.on_one_curve, model.terms), strict=True))

        shared = [name for name in unknowns.shared if name in term_of]
        terms = Terms.plain([term_of[name] for name in shared])
        multipliers = np.array([values[name][0] for name in shared])
        parameters = {name: float(values[name][0]) for name in unknowns.shared if name not in term_of}
        cells = None
        if unknowns.category:
            own_terms = tuple(term_of[name] for name in unknowns.own if name in term_of)
            own = {name: values[name] for name in unknowns.own if name not in term_of}
            cells = Cells(sp.Symbol(unknowns.category), None, own_terms, table[:, : len(own_terms)], own)
        shared_first = np.roll(np.arange(len(unknowns.names)), len(unknowns.shared))
        return Curve(terms, multipliers, 0.0, model.offset, parameters, terms, self._root[shared_first].T, cells)


def _free_directions(held: Array, is_movable: Mask) -> Any:
    """Orthonormal columns for the directions of z that leave these sums alone. Most are axes, so it can be sparse."""
    is_touched = held.any(axis=0)
    touched = np.flatnonzero(is_touched)
    scaled = held[:, touched] / lengths(held)[:, None].clip(TINY)
    directions = np.linalg.svd(scaled)[2][np.linalg.matrix_rank(scaled) :] if len(touched) else np.empty((0, 0))
    axes = np.flatnonzero(is_movable & ~is_touched)
    parts = [
        (axes, np.arange(len(axes)), 1.0),
        (touched, len(axes) + np.arange(len(directions))[:, None], directions),
    ]
    return matrix_of(parts, (len(is_movable), len(axes) + len(directions)), sparse=len(is_movable) > MOST_DENSE)


def _restricted(root: Any, free: Any) -> Any:
    """root @ free. An unknown that the constraints fix between them gets a row of zeros, and not of rounding."""
    restricted = root @ free
    loose = np.flatnonzero(~(lengths(restricted) < _FIXED_SHARE * lengths(root)))
    return matrix_of([(loose, loose, 1.0)], root.shape, sparse=not isinstance(root, np.ndarray)) @ restricted


def _total_squares(surface: Surface) -> float:
    """S_t, of the left side less the terms that are known."""
    model = surface.unknowns.model
    response = surface.left - evaluated(model.known_offset, model, [*surface.variables.values()])
    deviations = surface.weighted(response - np.average(response, weights=surface.weights))
    return float(deviations @ deviations)
