"""Lowers an objective that is not a sum of squares, by one weighted least-squares fit after another.

Near any curve, the objective is matched by a weighted fit that has the same gradient. That fit is a full step.
A step of another length is the fit to that share of the residuals, so it keeps to constraints and bounds, and it serves
a search too.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np

from lsqsym.algebra.curve import Curve
from lsqsym.algebra.evaluate import Array
from lsqsym.fitting.found import Found, digits_at_limit
from lsqsym.fitting.least_squares import LeastSquares
from lsqsym.fitting.passes import fitted_values
from lsqsym.runtime.iteration import converged
from lsqsym.runtime.rows import FitError

_NEGLIGIBLE_SHARE = 1e-10  # Of the residuals' norm. A step that small is far below any standard error.
_ROUNDING_SHARE = 1e-14  # Of the left side's norm, which a fit and a curve's value each round a few times.
# Where terms cancel, or at a cusp, rounding is larger than that, and steps stop shrinking. Each that fails to shrink
# doubles what is negligible, up to this factor. `digits` allows for it.
_MOST_LEEWAY = 1e6
_NEARLY_FULL = 0.8, 1.25  # A full step in place of such a length still gains over half a digit, and saves a fit.
_LONGEST = 1e3  # In full steps. An estimate beyond this, or below its inverse, is mostly rounding.
_SHORTEST = 1e-9  # A direction that is not downhill for this share of a step is not downhill.


class Linearised(NamedTuple):
    """The weighted fit that matches an objective near one curve."""

    inputs: list[Array]
    fitted: Array  # The curve at those inputs.
    residuals: Array
    weights: Array
    squares: float  # What S_r is for this curve.
    response: float  # The weighted norm of all that is rounded on the way to the residuals.


class Objective(Protocol):
    def near(self, curve: Curve, last: Linearised | None) -> Linearised:
        """`last` is the match to a curve nearby."""

    def rise(self, old: Linearised, new: Linearised) -> float:
        """In the units of S_r. It is NaN or infinite if the new curve is not allowed."""


class Minimum(NamedTuple):
    found: Found
    match: Linearised
    error: float  # How far the weighted fitted values may be from the minimum's.

    @classmethod
    def after(cls, found: Found, match: Linearised, distance: float) -> "Minimum":
        """`distance` is how much further steps would go. The weights lag a step behind, which doubles that.

        A step that rounds to nothing proves no more than a digit beyond a negligible one.
        """
        return cls(found, match, 2 * distance + _NEGLIGIBLE_SHARE / 10 * match.squares**0.5)

    def finished(self, start: Found) -> Found:
        """With the objective's own S_r and weights, and with the digits that the iteration has left."""
        solved = self.found.solved
        digits = min(solved.digits, digits_at_limit(self.found, self.match.response, self.error))
        if solved.s_r:
            ratio = self.match.squares / solved.s_r
            r2 = 1 - (1 - solved.r2) * ratio
            solved = solved._replace(s_r=self.match.squares, r2=r2, deviation=solved.deviation * ratio**0.5)
        solved = solved._replace(digits=digits, remarks=start.solved.remarks)
        return Found(solved, self.found.curve, self.match.weights)


class _State(NamedTuple):
    found: Found
    match: Linearised
    move: Array | None = None  # Of the fitted values, in the full step that led here.
    size: float = math.inf  # That move's weighted norm.
    length: float = 1.0  # The share of that step that was taken.
    longest: float = 1.0  # Full steps have been seen to fall short by this factor.
    leeway: float = 1.0  # It multiplies what is negligible.


def descend(fit: LeastSquares, objective: Objective, start: Found, subject: str) -> Minimum:
    """`fit` takes any left side. `subject` names the work, for the error if it does not converge."""

    def step(state: _State, length: float) -> Found:
        match = state.match
        left = match.fitted + length * match.residuals
        # Dividing the weights keeps a ridge in proportion to the shortened residuals.
        return fit.starting_at(state.found)([*match.inputs, left], match.weights / length)

    def advance(state: _State) -> tuple[_State, float, float]:
        """The next state, the size of a full step to it, and the size that is negligible."""
        match = state.match
        full = step(state, 1.0)
        move = fitted_values(full.curve, fit.problem.model, [*match.inputs, match.fitted]) - match.fitted
        size = weighted_norm(move, match.weights)
        rounding = _ROUNDING_SHARE * match.response
        if size >= state.size:
            state = state._replace(leeway=min(2 * state.leeway, _MOST_LEEWAY))
        negligible = state.leeway * _NEGLIGIBLE_SHARE * match.squares**0.5 + rounding
        if size <= negligible:
            return state._replace(found=full), size, negligible

        # Moving the residuals by their rounding changes the sum of their squares by so much.
        unseen_rise = 2 * rounding * match.squares**0.5
        length = _secant_length(state, move)
        while length > _SHORTEST:
            found = full if length == 1 else step(state, length)
            there = objective.near(found.curve, match)
            rise = objective.rise(match, there) + fit.penalty(found) - fit.penalty(state.found)
            if rise <= unseen_rise:
                longest = max(length, state.longest)
                return _State(found, there, move, size, length, longest, state.leeway), size, negligible
            length /= 2
        negligible = _MOST_LEEWAY * _NEGLIGIBLE_SHARE * match.squares**0.5
        if size <= negligible:
            return state._replace(found=full), size, negligible
        cause = f"{subject} did not converge: it came to a curve that no step improves."
        raise FitError(cause, status="no convergence")

    end, distance = converged(advance, _State(start, objective.near(start.curve, None)), subject)
    return Minimum.after(end.found, end.match, end.longest * distance)


def weighted_norm(values: Array, weights: Array) -> float:
    return float(np.sqrt(np.square(values) @ weights))


def _secant_length(state: _State, move: Array) -> float:
    """Barzilai and Borwein's: the length that would have cancelled the last step's change in the full move."""
    if state.move is None:
        return 1.0
    change = state.move - move
    weighted = change * state.match.weights
    along = float(state.move @ weighted)
    if along <= 0:  # The objective does not curve upwards yet.
        return min(max(2 * state.length, 1.0), _LONGEST)
    length = state.length * along / float(change @ weighted)
    if _NEARLY_FULL[0] < length < _NEARLY_FULL[1]:
        return 1.0
    return min(max(length, 1 / _LONGEST), _LONGEST)
