"""Holds a robust fit to its estimating equations, Σ ψ(residual/scale)·term = 0.

They say that the fit is the least-squares one under the weights ψ(u)/u of its own residuals. Its `digits` must be
honest about that fit, and its scale, weights and standard errors must be those that the residuals give.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from statistics import NormalDist
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lsqsym.codegen.checking.comparisons import (
    SPECK,
    claimed_error,
    compare_digits,
    compare_predictions,
    compare_standard_errors,
    digits_of,
)
from lsqsym.codegen.checking.harness import Agreement, Example, Verdict, run_check
from lsqsym.codegen.checking.reference import NEGLIGIBLE_SHARE, Reference, most_rows, precise_columns, reference_fit
from lsqsym.codegen.checking.samples import TINY, Rows, Sample, design_of, rows_at, sample_rows, sample_weights
from lsqsym.codegen.python.loading import called, with_labels
from lsqsym.codegen.python.printing import PythonPrinter
from lsqsym.codegen.targets import Array, Options
from lsqsym.model import Model

_Mask = NDArray[np.bool_]

# Each loss is 95% efficient on normal errors. They stand here again so that the check shares nothing with the runtime.
_HUBER = 1.345
_BISQUARE = 4.685
_MEDIAN_OF_NORMAL = NormalDist().inv_cdf(0.75)  # Of its absolute values.
_LONE_LEVERAGE = 1 - 1e-10  # Such a row has a coefficient to itself, and counts in neither the scale nor the errors.
_AMPLE_ROWS = 4  # With fewer for each coefficient, the median leaves out one least residual for each.
# The errors leave out the rejected rows, if their leverages pass twice the mean by over a half in all.
_HIGH_LEVERAGE = 2
_MOST_EXCESS_LEVERAGE = 0.5

_RESIDUAL_ROUNDING = 1e-14  # As a part of the left side's mean size. No scale is smaller.
_PART_OF_SCALE = 1e-6  # Reweighting stops short of its fixed point, so the fitted values may be this far from it,
_ROUNDINGS = 100  # and so many of those roundings, which is all that is allowed on exact data.
_ERRORS_OVER_FITTED = 10  # The standard errors come through ψ′, which moves faster than the residuals do.

# Made-up rows are mostly thrown away, so many are drawn.
_DRAWN_PER_TERM = 40
_DRAWN_BESIDES = 200
_NEAR_SHARE = 0.25
_OUTLIER_SHARE = 0.04  # About a tenth of the rows that are kept, which either loss can withstand.


def check_robust(
    model: Model, options: Options, module: ModuleType, code: PythonPrinter, data: Rows | None
) -> list[Agreement]:
    return run_check(_Robust(model, options, module, code), _samples(model), data, most_rows(model))


def _samples(model: Model) -> Iterator[Sample]:
    plain = Sample("sample with outliers", _with_outliers(model))
    yield plain
    yield Sample("weighted sample with outliers", plain.rows, sample_weights(np.random.default_rng(1), plain.count))


def _with_outliers(model: Model) -> Rows:
    """Of many rows, those nearest to their fit, and a few of the others."""
    rows = sample_rows(model, _DRAWN_PER_TERM * len(model.terms) + _DRAWN_BESIDES)
    design = design_of(model, rows)
    terms, response = design[:, :-1], design[:, -1]
    terms = terms / np.abs(terms).max(axis=0).clip(TINY)
    misses = np.abs(response - terms @ np.linalg.lstsq(terms, response)[0])
    is_near = misses < np.quantile(misses, _NEAR_SHARE)
    is_outlier = np.random.default_rng(0).random(len(misses)) < _OUTLIER_SHARE
    return rows_at(rows, is_near | is_outlier)


class _Found(NamedTuple):
    result: Any
    fitted: Array


class _Reweighting(NamedTuple):
    """What the code's fitted values give, with u = residual/scale."""

    residuals: Array
    scale: float
    weights: Array  # ψ(u)/u.
    slopes: Array  # ψ′(u).
    leeway: float  # In a weighted residual.


@dataclass(frozen=True)
class _Robust:
    model: Model
    options: Options
    module: ModuleType
    code: PythonPrinter

    def run(self, sample: Sample) -> _Found:
        given = with_labels(sample.rows, self.options)
        constants = {self.code.name(name): given[name] for name in self.model.constants}
        result = called(self.module, self.model, given, constants, sample.weights)
        return _Found(result, result.predict(*(given[name] for name in self.model.inputs)))

    def judge(self, sample: Sample, found: _Found) -> Verdict:
        model, result = self.model, found.result
        columns = precise_columns(model, sample.rows)
        weights = np.ones(sample.count) if sample.weights is None else sample.weights
        ordinary = reference_fit(model, columns, weights, ridge=0)
        is_lone = weights * ordinary.unit_variances(columns) > _LONE_LEVERAGE
        n_shared = len(model.terms) - ordinary.fixed - int(is_lone.sum())
        wanted = _reweighting(self.options.loss, columns, weights, found.fitted, is_lone, n_shared)
        truth = reference_fit(model, columns, weights * wanted.weights, ridge=0)
        free = len(model.terms) - truth.fixed
        is_counted = _counted_in_errors(truth, columns, weights, wanted.weights, free)
        unit_errors = reference_fit(truth.as_equalities(model), columns, weights * is_counted, ridge=0).unit_errors

        sizes = np.maximum(truth.scale, NEGLIGIBLE_SHARE * np.sqrt(result.s_t) * unit_errors)
        digits = digits_of((result.coefficients - truth.coefficients) / sizes)
        misses = found.fitted - truth.fitted
        faults = [
            *compare_digits(digits, result.digits),
            *compare_predictions(np.sqrt(np.mean(weights * is_counted * misses**2)), wanted.leeway),
        ]
        if not abs(result.scale - wanted.scale) <= wanted.leeway:
            faults.append("the scale is wrong")
        if not (np.abs(result.robust_weights - wanted.weights) <= wanted.leeway / wanted.scale).all():
            faults.append("the robust weights are wrong")
        if is_counted.sum() != free:
            n_lone = int((is_counted & is_lone).sum())
            errors = _huber_sigma(wanted, is_counted & ~is_lone, free - n_lone) * unit_errors
            leeway = _ERRORS_OVER_FITTED * wanted.leeway * unit_errors + SPECK * sizes
            faults += compare_standard_errors(result.standard_errors, errors, leeway)

        answers = {"coefficients": (truth.coefficients, claimed_error(result.digits) * sizes)}
        example = Example(sample.name, sample.rows, sample.weights, answers)
        largest = float(np.abs(misses).max())
        agreement = Agreement(sample.name, sample.count, digits, largest, binding=len(truth.binding), example=example)
        return Verdict(faults, agreement)


def _reweighting(
    loss: str | None, columns: NDArray[Any], weights: Array, fitted: Array, is_lone: _Mask, n_shared: int
) -> _Reweighting:
    """The residuals are from the predictions, which keep digits that rounded coefficients can lose."""
    response, offset = columns[:, -2], columns[:, -1]
    left = response + offset
    predictions = [*map(Decimal, np.broadcast_to(fitted, len(left)).tolist())]
    residuals = np.sqrt(weights) * (left - predictions).astype(float)
    rounding = _RESIDUAL_ROUNDING * float(np.abs(np.sqrt(weights) * left.astype(float)).mean())
    scale = max(_scale(residuals[~is_lone], n_shared), rounding, TINY)
    robust_weights, slopes = _weights_and_slopes(loss, residuals / scale)
    return _Reweighting(residuals, scale, robust_weights, slopes, _PART_OF_SCALE * scale + _ROUNDINGS * rounding)


def _scale(residuals: Array, free: int) -> float:
    sizes = np.sort(np.abs(residuals))
    if len(sizes) < _AMPLE_ROWS * free:
        sizes = sizes[free:]
    return float(np.median(sizes)) / _MEDIAN_OF_NORMAL if len(sizes) else 0.0


def _counted_in_errors(truth: Reference, columns: NDArray[Any], weights: Array, shares: Array, free: int) -> _Mask:
    is_rejected = shares == 0
    leverages = weights[is_rejected] * truth.unit_variances(columns[is_rejected])
    excess = (leverages - _HIGH_LEVERAGE * free / shares.sum()).clip(0).sum()
    return ~is_rejected if excess > _MOST_EXCESS_LEVERAGE else np.full(len(shares), True)


def _weights_and_slopes(loss: str | None, u: Array) -> tuple[Array, Array]:
    if loss == "huber":
        return _HUBER / np.abs(u).clip(_HUBER), (np.abs(u) <= _HUBER).astype(float)
    square = ((u / _BISQUARE) ** 2).clip(max=1)
    return (1 - square) ** 2, (1 - square) * (1 - 5 * square)


def _huber_sigma(wanted: _Reweighting, is_telling: _Mask, free: int) -> float:
    """Huber's covariance is the ordinary fit's, with ψ for the residuals and a correction."""
    slopes = wanted.slopes[is_telling]
    pulls = (wanted.weights * wanted.residuals)[is_telling]
    count = len(slopes)
    correction = (1 + free / count * slopes.var() / slopes.mean() ** 2) / slopes.mean()
    return float(correction * np.linalg.norm(pulls) / np.sqrt(count - free))
