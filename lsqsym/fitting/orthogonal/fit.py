"""The fit with the least sum of squared distances from the rows to the curve, each in the row's own error bars.

Near one curve, that sum is matched by a weighted fit at the rows' nearest points, with the left side carried there
along the tangents, as Britt and Luecke showed. For a line it is York's solution.
"""

from dataclasses import dataclass

import numpy as np

from lsqsym.algebra.curve import Curve
from lsqsym.algebra.evaluate import Array, evaluate
from lsqsym.algebra.slopes import has_corners
from lsqsym.fitting.descent import Linearised, Minimum, descend, weighted_norm
from lsqsym.fitting.found import Found
from lsqsym.fitting.least_squares import LeastSquares
from lsqsym.fitting.orthogonal.line import Lines, Scatter, lines_of, lowest_line
from lsqsym.fitting.orthogonal.nearest import Measured, Tangent, nearest_tangents
from lsqsym.fitting.passes import evaluated, fitted_values
from lsqsym.fitting.rows import Nearest, Rows
from lsqsym.model import Model
from lsqsym.runtime.rows import FitError

_SUBJECT = "The fit with error bars on its inputs"
_UNDETERMINED = "dependent terms", "no correct digits"
_BESIDE = 1e-8  # In error bars. So far from a corner, a point is on one side of it in spite of rounding.
_CORNER_TURN = 1e-5  # Of the tangent, in radians. No smooth curve turns so much in so short a way.


@np.errstate(all="ignore")
def orthogonal_fit(fit: LeastSquares, rows: Rows) -> Found:
    model = fit.problem.model
    if lines := lines_of(model):
        minimum = _best_line(fit, rows, lines)
        return _finished(minimum, minimum.found)
    start = fit(rows.variables, None)
    try:
        minimum = descend(fit.of_any_left(), _Distance(model, rows), start, _SUBJECT)
    except FitError as error:
        if error.status not in _UNDETERMINED:
            raise
        cause = (
            f"{_SUBJECT} came to a curve whose nearest points to the rows do not determine it, as when it turns "
            "vertical. The error bars may be too wide for this model."
        )
        raise FitError(cause, status="no convergence") from None
    return _finished(minimum, start)


def _finished(minimum: Minimum, start: Found) -> Found:
    return minimum.finished(start)._replace(nearest=Nearest(minimum.match.inputs, minimum.match.residuals))


def nearest_points(model: Model, curve: Curve, rows: Rows) -> list[Array]:
    """On a finished curve: each input that has error bars, then the left side carried there, and the weights."""
    match = _Distance(model, rows).near(curve, None)
    points = dict(zip(model.inputs, match.inputs, strict=True))
    return [*(points[name] for name in rows.input_bars), match.fitted + match.residuals, match.weights]


def _left_variances(rows: Rows) -> Array:
    return np.zeros(len(rows.variables[0])) if rows.weights is None else 1 / rows.weights


def _best_line(fit: LeastSquares, rows: Rows, lines: Lines) -> Minimum:
    """The fit at the lowest line's nearest points gives that line again, with its errors."""
    model = fit.problem.model
    x, y = rows.variables[0], evaluated(model.left, model, rows.variables)
    if len(x) < len(model.terms) or not np.isfinite(x @ y):
        fit(rows.variables, None)  # It names a bad row, and refuses too few.
    (x_bars,) = rows.input_bars.values()
    y_variances = _left_variances(rows)
    _require_finite(1 / (x_bars + y_variances))
    slope, pulls = lowest_line(Scatter.of(lines, x, y, x_bars, y_variances, fit.problem.ridge))

    pulls = pulls[: len(x)]  # Any others are a ridge's.
    rises = slope * x_bars
    weights = 1 / (y_variances + np.square(rises))
    _require_finite(weights)
    nearest = x + pulls * rises * x_bars
    left = y + slope * (nearest - x)
    found = fit.of_any_left()([nearest, left], weights)

    residuals = pulls / weights
    fitted = left - residuals
    # The nearest points are rounded too, and the slope carries that into the left side.
    response = weighted_norm(left, weights) + weighted_norm(slope * nearest, weights)
    match = Linearised([nearest], fitted, residuals, weights, float(pulls @ residuals), response)
    move = weighted_norm(fitted_values(found.curve, model, [nearest, left]) - fitted, weights)
    return Minimum.after(found, match, move)


def _require_finite(weights: Array) -> None:
    if not np.isfinite(weights).all():
        cause = (
            "The left side needs an error bar of its own, since the inputs' bars alone give no distance to the curve"
        )
        raise FitError(cause, int(np.isfinite(weights).argmin()))


@dataclass(frozen=True)
class _Distance:
    """The objective."""

    model: Model
    rows: Rows

    def near(self, curve: Curve, last: Linearised | None) -> Linearised:
        measured = self._beside(curve)
        start = measured.inputs
        if last:
            start = np.array([last.inputs[self.model.inputs.index(name)] for name in measured.names])
        tangent = nearest_tangents(measured, start)
        residuals, weights = tangent.residuals, tangent.weights
        if last is None:
            _require_finite(weights)

        values = measured.values_at(tangent.points)
        fitted = np.broadcast_to(curve.at(values), len(weights))
        squares = weighted_norm(residuals, weights) ** 2
        # The nearest points are rounded too, and the slopes carry that into the left side.
        carried = np.abs(tangent.slopes * measured.in_bars(tangent.points)).sum(axis=0)
        sizes = np.abs(fitted + residuals) + np.abs(evaluate(self.model.offset, curve.with_parameters(values)))
        response = weighted_norm(sizes + carried, weights)
        if self.model.searched and has_corners(curve.formula) and np.isfinite(squares):
            residuals = _freeing_corners(measured, tangent)
        return Linearised([values[name] for name in self.model.inputs], fitted, residuals, weights, squares, response)

    def rise(self, old: Linearised, new: Linearised) -> float:
        return new.squares - old.squares

    def _beside(self, curve: Curve) -> Measured:
        model, bars = self.model, self.rows.input_bars
        exact = dict(zip(model.variables, self.rows.variables, strict=True))
        inputs = np.array([exact.pop(name) for name in bars])
        values = curve.with_parameters({**exact, **dict(zip(bars, inputs, strict=True))})
        height = float(np.max(np.abs(evaluate(model.left, values)) + np.abs(evaluate(model.offset, values))))
        variances = _left_variances(self.rows)
        return Measured(curve, model.left, tuple(bars), inputs, np.array([*bars.values()]), exact, variances, height)


def _freeing_corners(rows: Measured, tangent: Tangent) -> Array:
    """Residuals with the same pull on the parameters, but with none at a corner.

    A nearest point at a searched corner moves with it. In a fit at fixed points, it would hold the corner in place.
    """
    sides = tangent.points - _BESIDE * rows.bars, tangent.points + _BESIDE * rows.bars
    before, after = map(rows.slopes, sides)
    residuals, weights = tangent.residuals, tangent.weights
    turns = np.square(after - before).sum(axis=0)
    cornered = turns * weights > _CORNER_TURN**2
    if not cornered.any():
        return residuals

    # At a corner, the curve's slopes along the parameters lie between its sides' as the tangent does.
    share = np.where(cornered, ((tangent.slopes - before) * (after - before)).sum(axis=0) / turns, 0.0).clip(0, 1)
    terms, terms_before, terms_after = (
        rows.curve.orthonormal(rows.values_at(points), len(weights)) for points in (tangent.points, *sides)
    )
    pull = ((1 - share) * terms_before + share * terms_after)[:, cornered] @ (weights * residuals)[cornered]
    others = terms * ~cornered
    handed_on = np.linalg.lstsq((others * weights) @ others.T, pull)[0] @ others
    return np.where(cornered, 0.0, residuals + handed_on)
