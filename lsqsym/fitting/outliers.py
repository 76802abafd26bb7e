"""A fit under a loss that outliers cannot pull far."""

from contextlib import suppress
from typing import Any

import numpy as np

from lsqsym.algebra.evaluate import Array
from lsqsym.algebra.matrices import column_squares
from lsqsym.fitting.found import Found, Loss, digits_at_limit, finished
from lsqsym.fitting.least_squares import LeastSquares
from lsqsym.fitting.passes import BLOCK, evaluated, fitted_values, slices
from lsqsym.fitting.rows import Rows
from lsqsym.runtime.resistant_start import resistant_limit
from lsqsym.runtime.reweighting import UNDETERMINED, Reweighting, Round, WeightedFit
from lsqsym.runtime.robust import LOSSES, median_size
from lsqsym.runtime.robust_errors import huber_errors, reading_noise
from lsqsym.runtime.rows import FitError
from lsqsym.runtime.settling import ordinary_limit
from lsqsym.runtime.spread import Spread

_MOST_LISTED = 100
_SAME_CURVE_SHARE = 1e-6  # Of a curve's height. Two descents to one minimum agree far better.
_FOLDS = 5  # Four fifths of the rows, from all along a curve, still show its shape.
_LEFT_OUT_SHARE = 1e-6  # Of a row's weight. With none at all, another row might seem to have a coefficient to itself.


class _Fitter:
    """Least squares of any left side, on the rows that count."""

    def __init__(self, fit: LeastSquares, rows: Rows) -> None:
        self._model = fit.problem.model
        self._of_any_left = fit.of_any_left()
        self._variables = [each[rows.counted] for each in rows.variables]
        self._inputs = dict(zip(self._model.inputs, self._variables, strict=False))
        self.left = evaluated(self._model.left, self._model, self._variables)

    def fit(self, left: Array, weights: Array | None, near: WeightedFit | None) -> WeightedFit:
        fit = self._of_any_left if near is None else self._of_any_left.starting_at(near.found)
        return self.at_rows(fit([*self._inputs.values(), left], weights))

    def at_rows(self, found: Found) -> WeightedFit:
        fitted = fitted_values(found.curve, self._model, self._variables)
        return WeightedFit(found, fitted, found.curve.whitener.shape[0])

    def unit_variances(self, fit: WeightedFit, rows: Any) -> Array:
        curve = fit.found.curve
        inputs = {name: values[rows] for name, values in self._inputs.items()}
        variances = np.empty(len(fit.fitted[rows]))
        # Each block costs a pass over the whitener, so many levels need long blocks.
        size = max(BLOCK, fit.n_free)
        for block in slices(0, len(variances), size):
            point = {name: values[block] for name, values in inputs.items()}
            variances[block] = column_squares(curve.combined(curve.whitener, point, len(variances[block])))
        return variances

    def measured_inputs(self) -> list[Array]:
        return [values for name, values in self._inputs.items() if name not in self._model.categories]

    def pilot(self, weights: Array | None) -> tuple[Found, Array] | None:
        """A fit to stand for the ordinary one, with its shares of the weights, where a search of all the rows fails.

        An outlier can draw a parameter off to infinity. So each fold of the rows is left out in turn, and the fit
        whose median residual is least is taken.
        """
        order = np.lexsort([self.left, *self._inputs.values()])
        own = np.ones(len(order)) if weights is None else weights
        pilots = []
        for fold in range(_FOLDS):
            shares = np.ones(len(order))
            shares[order[fold::_FOLDS]] = _LEFT_OUT_SHARE
            with suppress(FitError):
                fit = self.fit(self.left, shares * own, near=None)
                pilots.append((median_size(np.sqrt(own) * (self.left - fit.fitted)), fit.found, shares))
        if not pilots:
            return None
        _, found, shares = min(pilots, key=lambda pilot: pilot[0])
        response = evaluated(self._model.left - self._model.known_offset, self._model, self._variables)
        solved = found.solved._replace(s_t=Spread.of(response, weights).norm ** 2)
        return found._replace(solved=solved), shares


class _LastFitter(_Fitter):
    """Of equal solutions, a search takes the one nearest its start. For the answer, that must not be a round's."""

    def fit(self, left: Array, weights: Array | None, near: WeightedFit | None) -> WeightedFit:
        followed = super().fit(left, weights, near)
        with suppress(FitError):
            unaided = super().fit(left, weights, near=None)
            if np.abs(unaided.fitted - followed.fitted).max() <= _SAME_CURVE_SHARE * np.ptp(followed.fitted):
                return unaided
        return followed


def robust_fit(fit: LeastSquares, rows: Rows, name: str) -> Found:
    fitter = _Fitter(fit, rows)
    weights = None if rows.weights is None else rows.weights[rows.counted]
    shares: Array | float = 1
    try:
        ordinary = fit(rows.variables, rows.weights)  # It names any bad row.
    except FitError as error:
        could_be_outliers = fit.problem.spec.search and error.row is None
        if not could_be_outliers or not (pilot := fitter.pilot(weights)):
            raise
        ordinary, shares = pilot
    loss = LOSSES[name]
    reweighting = Reweighting(fitter, fitter.at_rows(ordinary), fitter.left, weights, loss, shares)
    try:
        limit = ordinary_limit(reweighting) if loss.is_convex else resistant_limit(reweighting)
    except FitError as error:
        if error.status not in UNDETERMINED:
            raise
        cause = "So many rows have lost all their weight that the rest do not determine the fit. Try --loss huber."
        raise FitError(cause, status=error.status) from None
    if fit.problem.spec.search:
        reweighting.fitter = _LastFitter(fit, rows)
    errors = huber_errors(reweighting, limit)

    last = limit.last
    answer: Found = errors.fit.found
    digits = digits_at_limit(last.fit.found, errors.response, errors.error)
    solved = finished(answer.solved, ordinary.solved, float(last.residuals @ last.residuals), digits)
    n_halved = int(np.count_nonzero(last.shares < 0.5))
    solved = solved._replace(
        n=ordinary.solved.n,
        deviation=errors.stretch * solved.deviation,
        loss=Loss(name, last.scale, n_halved, _lowest(last, rows), reading_noise(last)),
    )
    return answer._replace(solved=solved)


def _lowest(last: Round, rows: Rows) -> tuple[tuple[str, float], ...]:
    """The places of the rows that lost most, with the shares that they kept."""
    sizes = np.abs(last.residuals)
    listed = np.flatnonzero(last.shares < 1)
    if len(listed) > _MOST_LISTED:
        listed = np.argpartition(-sizes, _MOST_LISTED)[:_MOST_LISTED]
    listed = listed[np.argsort(-sizes[listed], kind="stable")]
    return tuple((rows.counted_place(row), float(last.shares[row])) for row in listed.tolist())
