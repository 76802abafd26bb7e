"""Weights that are a formula of the fitted value.

At the fixed point of reweighting, the quasi-likelihood Σ ∫ w(μ)·(y − μ) dμ is greatest. With error bars of
sqrt(fitted), that is the likelihood of Poisson counts.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lsqsym.algebra.curve import Curve
from lsqsym.algebra.evaluate import Array
from lsqsym.algebra.matrices import column_squares
from lsqsym.fitting.descent import Linearised, Minimum, descend, weighted_norm
from lsqsym.fitting.found import Found
from lsqsym.fitting.least_squares import LeastSquares
from lsqsym.fitting.passes import evaluated, fitted_values
from lsqsym.fitting.problem import Problem
from lsqsym.fitting.rows import Rows
from lsqsym.fitting.weighting import FITTED, FOR_COUNTS, Weighting, are_counts
from lsqsym.model import Model
from lsqsym.runtime.rows import FitError
from lsqsym.wording import counted

# A count of zero may be fitted by zero, where its weight would be infinite. Its variance stops at this share of the
# least that was observed, which holds the curve about as near to zero.
_LEAST_VARIANCE_SHARE = 1e-12
_BOOST = 4.0  # Of a row's weight, each time that a starting curve is not allowed there.
_MOST_STARTS = 40  # That boosts a weight by 10²⁴, which leaves the other rows no say in doubles.
_HOLDING_LEVERAGE = 0.5  # Rows with this much between them decide most of a coefficient.
_QUADRATURE = np.polynomial.legendre.leggauss(32)
_ALWAYS_POSITIVE = "Use a formula that is positive at zero and below, such as sqrt(max(fitted, 1))."


@np.errstate(all="ignore")
def reweighted_fit(fit: LeastSquares, rows: Rows, weighting: Weighting) -> Found:
    objective = QuasiLikelihood(fit.problem.model, rows, weighting)
    start = _start(fit, objective)
    minimum = _minimum(fit, objective, start)
    match = minimum.match
    capped = np.flatnonzero(match.weights >= objective.heaviest)
    # The curve gives way a little at a row whose weight is capped, and all of it may move by as much.
    give = np.abs(match.residuals[capped]).max(initial=0.0)
    error = minimum.error + give * math.sqrt(np.delete(match.weights, capped).sum())
    found = minimum._replace(error=error).finished(start)
    solved, curve = found.solved, found.curve

    points = {name: each[capped] for name, each in zip(objective.model.inputs, match.inputs, strict=True)}
    leverages = column_squares(curve.combined(curve.whitener, points, len(capped))) * match.weights[capped]
    if leverages.sum() > _HOLDING_LEVERAGE:
        note = (
            f"The best curve leaves no variance at {counted(len(capped), 'row')}, such as "
            f"{rows.columns.locate(int(capped[0]))}, and can go no further there. The errors take that as exact, so "
            "they are only a guide."
        )
        solved = solved._replace(notes=(*solved.notes, note))
    if weighting.is_poisson and are_counts(objective.observed):
        solved = solved._replace(poisson_likelihood=_poisson_likelihood(objective.observed, match.fitted))
    return found._replace(solved=solved)


@dataclass(frozen=True)
class QuasiLikelihood:
    """The objective is minus twice that."""

    model: Model
    rows: Rows
    weighting: Weighting

    @cached_property
    def observed(self) -> Array:
        return evaluated(self.model.left, self.model, self.rows.variables)

    def deviations(self, fitted: Array | float) -> Array:
        values = {**self.rows.weighing, FITTED.name: fitted}
        return np.broadcast_to(self.weighting.deviation(values), len(self.observed))

    @cached_property
    def anchors(self) -> Array:
        """For each row, a fitted value that is allowed: the observed one if that is, and else one like it."""
        deviations = self.deviations(self.observed)
        anchors = self.observed
        narrowest = self.observed[np.where(deviations > 0, deviations, np.inf).argmin()]
        for substitute in narrowest, self.observed.mean():
            anchors = np.where(self.deviations(anchors) > 0, anchors, substitute)
        return anchors

    @cached_property
    def heaviest(self) -> Array:
        """Each row's greatest weight. Only a row that has no variance at its observed value needs one."""
        least_variance = _LEAST_VARIANCE_SHARE * self.deviations(self.anchors).min() ** 2
        return np.where(self.deviations(self.observed) == 0, 1 / least_variance, np.inf)

    @cached_property
    def _sides(self) -> Array:
        """The sign that each fitted value must keep, if zero is a pole of the weight, and else 0."""
        return np.where(self.deviations(0.0) > 0, 0.0, np.sign(self.anchors))

    def allows(self, fitted: Array) -> NDArray[np.bool_]:
        return np.asarray((self.deviations(fitted) > 0) & (fitted * self._sides >= 0))

    @np.errstate(all="ignore")
    def weights(self, fitted: Array) -> Array:
        """Infinite where the fitted value is not allowed, unless the row has a greatest weight."""
        deviations = self.deviations(fitted)
        allowed = (deviations > 0) & (fitted * self._sides >= 0)
        return np.minimum(np.where(allowed, 1 / np.square(deviations), np.inf), self.heaviest)

    def near(self, curve: Curve, last: Linearised | None) -> Linearised:
        fitted = fitted_values(curve, self.model, self.rows.variables)
        residuals, weights = self.observed - fitted, self.weights(fitted)
        inputs = self.rows.variables[: len(self.model.inputs)]
        squares = weighted_norm(residuals, weights) ** 2
        return Linearised(inputs, fitted, residuals, weights, squares, weighted_norm(self.observed, weights))

    def rise(self, old: Linearised, new: Linearised) -> float:
        """By the trapezium rule, which overstates the rise on the way to a pole, and so keeps steps clear of it."""
        if not math.isfinite(new.squares):
            return math.inf
        return float((old.weights * old.residuals + new.weights * new.residuals) @ (old.fitted - new.fitted))

    def deviance_between(self, old: Array, new: Array) -> float:
        """The rise from some fitted values to others, however far apart, by Gauss's quadrature."""
        total = 0.0
        for node, weight in zip(*_QUADRATURE, strict=True):
            # The sine crowds the nodes at the ends, where a pole may be near.
            angle = node * math.pi / 2
            fitted = old + (new - old) * (1 + math.sin(angle)) / 2
            pulls = self.weights(fitted) * (self.observed - fitted)
            total += weight * math.cos(angle) * math.pi / 2 * float(pulls @ (old - new))
        return float(total)


def _start(fit: LeastSquares, objective: QuasiLikelihood) -> Found:
    """A curve that is allowed at every row. Those where it is not are drawn harder and harder to their anchors."""
    model, rows, left = objective.model, objective.rows, objective.observed

    def require_finite(weights: Array, cause: str) -> None:
        if not np.isfinite(weights).all():
            place = rows.columns.locate(int(np.isfinite(weights).argmin()))
            raise FitError(f"{objective.weighting} is not positive and finite at {place}, {cause}. {_ALWAYS_POSITIVE}")

    if not (len(left) and np.isfinite(left).all()):
        fit(rows.variables, None)  # It names a bad row, and refuses too few.
    weights = objective.weights(objective.anchors)
    require_finite(weights, "for the value there or for the mean of all")
    first = found = fit(rows.variables, weights)
    again = fit.of_any_left().starting_at(first)
    fitted = fitted_values(found.curve, model, rows.variables)
    for _ in range(_MOST_STARTS):
        barred = ~objective.allows(fitted) & (fitted != objective.observed)
        if not barred.any():
            break
        left = np.where(barred, objective.anchors, left)
        weights = np.where(barred, _BOOST * weights, weights)
        try:
            found = again([*rows.variables[: len(model.inputs)], left], weights)
        except FitError:  # The weights are now too unequal to fit by.
            break
        fitted = fitted_values(found.curve, model, rows.variables)
    require_finite(objective.weights(fitted), "and no curve of this model was found that keeps it so in every row")
    return found._replace(solved=found.solved._replace(remarks=first.solved.remarks))


def _minimum(fit: LeastSquares, objective: QuasiLikelihood, start: Found) -> Minimum:
    """A row whose value has no weight, such as a negative count, can draw the curve to where it is not allowed."""
    try:
        return descend(fit.of_any_left(), objective, start, f"Reweighting by {objective.weighting}")
    except FitError as error:
        undefined = np.flatnonzero(np.isnan(objective.deviations(objective.observed)))
        if error.status != "no convergence" or not len(undefined):
            raise
        place = objective.rows.columns.locate(int(undefined[0]))
        cause = f"{objective.weighting} is undefined for the value at {place}, which draws the curve there too."
        raise FitError(f"{cause} {_ALWAYS_POSITIVE}", status=error.status) from None


def remarks_on_counts(problem: Problem, rows: Rows) -> list[str]:
    model, weighting = problem.model, problem.weighting
    if not (weighting and weighting.is_from_counts and are_counts(evaluated(model.left, model, rows.variables))):
        return []
    cause = (
        f"With {weighting}, a count that is low by chance gains weight, so the curve comes out up to a count too low."
    )
    return [f"{cause} {FOR_COUNTS}"]


def _poisson_likelihood(counts: Array, means: Array) -> float:
    """Its logarithm."""
    values, repeats = np.unique(counts, return_counts=True)
    log_factorials = np.array([math.lgamma(value + 1) for value in values]) @ repeats
    seen = counts > 0
    return float(counts[seen] @ np.log(means[seen]) - means.sum() - log_factorials)
