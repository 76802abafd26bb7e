"""Holds code for a circle or a sphere to the 150-digit solve of its linear form."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import sympy as sp

from lsqsym.algebra.evaluate import evaluate
from lsqsym.codegen.checking.comparisons import (
    ROUNDING,
    claimed_error,
    compare_digits,
    compare_predictions,
    compare_s_r,
    compare_standard_errors,
    digits_of,
)
from lsqsym.codegen.checking.harness import Agreement, Verdict, run_check
from lsqsym.codegen.checking.reference import NEGLIGIBLE_SHARE, Solver, most_rows
from lsqsym.codegen.checking.samples import Rows, Sample, as_held, sample_weights, short_count
from lsqsym.codegen.targets import Array, Outcome, Runner
from lsqsym.model.sphere_models import SphereForms

_RADIUS, _NOISE = 2.5, 0.02
_NEAR_CENTRE = 1.3  # Each part is a multiple of this, and so is each symbolic constant.
_REPEATS = 700  # Rows enough for several blocks.
_SPARE_DIGITS = 4  # Made-up points are well spread, so code may lose no more of its type's digits on them.
_PART_OF_ERRORS = 1e-5  # The normal equations are inverted in doubles.
_ROOT_DIGITS = 40


def check_sphere(forms: SphereForms, run: Runner, data: Rows | None, *, in_doubles: bool) -> list[Agreement]:
    real = np.float64 if in_doubles else np.float32
    least_digits = np.finfo(real).precision - _SPARE_DIGITS if data is None else 0
    criterion = _OfSphere(forms, run, real, least_digits)
    return run_check(criterion, _samples(forms, real), data, most_rows(forms.linear))


def _samples(forms: SphereForms, real: type[np.floating]) -> Iterator[Sample]:
    """Noisy points on half of a sphere. The distant ones have squares that their type cannot tell apart."""
    random, count, sphere = np.random.default_rng(1), short_count(forms.linear), forms.sphere
    directions = random.normal(size=(len(sphere.coordinates), count))
    directions[0] = np.abs(directions[0])
    offsets = directions / np.hypot.reduce(directions) * random.normal(_RADIUS, _NOISE, count)
    constants = {name: np.array(_NEAR_CENTRE) for name in forms.linear.constants}

    def rows_about(distance: float) -> Rows:
        values = constants | {name: distance * k for k, name in enumerate(forms.centre_names, 1)}
        parts = zip(sphere.coordinates, sphere.centre, offsets, strict=True)
        return as_held({name: evaluate(part, values) + each for name, part, each in parts} | constants, real)

    near = rows_about(_NEAR_CENTRE)
    yield Sample("noisy sample", near)
    weights = sample_weights(random, count).astype(np.float32).astype(float)  # Every precision holds them exactly.
    yield Sample("weighted sample", near, weights, _REPEATS)
    yield Sample("distant sample", rows_about(_RADIUS / float(np.finfo(real).eps) ** 0.5))


class _Truth(NamedTuple):
    values: list[Fraction]  # The unknown parts of the centre, and the radius.
    unit_errors: Array
    residual: float  # The root of the linear form's S_r.
    distances: Array


def _truth(forms: SphereForms, rows: Rows, weights: Array | None) -> _Truth:
    """The linear form is written about the points' middle, so that the way back cancels nothing."""
    middle = [Fraction(np.average(rows[name], weights=weights)) for name in forms.moving]
    shift = {sp.Symbol(name): sp.Symbol(name) - sp.Rational(at) for name, at in zip(forms.moving, middle, strict=True)}
    terms = tuple(term.xreplace(shift) for term in forms.linear.terms)
    fit = Solver(forms.linear.replace(left=forms.linear.left.xreplace(shift), terms=terms)).fit(rows, weights)

    *slopes, constant = (Fraction(a) + Fraction(b) for a, b in zip(fit.coefficients, fit.remainders, strict=True))
    squared = constant + sum(slope**2 for slope in slopes) / 4
    radius = Fraction(str(sp.sqrt(sp.Float(sp.Rational(squared), _ROOT_DIGITS))))
    centre = [at + slope / 2 for at, slope in zip(middle, slopes, strict=True)]

    jacobian = np.eye(len(terms)) / 2
    jacobian[-1] = [*(slope / (4 * radius) for slope in slopes), 1 / (2 * radius)]
    unit_errors = np.sqrt(np.diag(jacobian @ fit.inverse.astype(float) @ jacobian.T))
    values = [*centre, radius]
    distances = evaluate(forms.sphere.residual, rows | dict(zip(forms.unknowns, map(float, values), strict=True)))
    return _Truth(values, unit_errors, fit.residual, distances)


@dataclass(frozen=True)
class _OfSphere:
    forms: SphereForms
    runner: Runner
    real: type[np.floating]
    least_digits: int

    def run(self, sample: Sample) -> Outcome:
        rows = {
            name: np.tile(column, sample.repeats) if column.ndim else column for name, column in sample.rows.items()
        }
        return self.runner(rows, None if sample.weights is None else np.tile(sample.weights, sample.repeats))

    def judge(self, sample: Sample, found: Outcome) -> Verdict:
        truth = _truth(self.forms, as_held(sample.rows, self.real), sample.weights)
        values = np.array(truth.values, float)
        radius, scale = values[-1], np.maximum(np.abs(values), NEGLIGIBLE_SHARE * values[-1])
        pairs = zip(found.coefficients, truth.values, strict=True)
        errors = [float(Fraction(each) - right) if np.isfinite(each) else np.nan for each, right in pairs]
        digits = digits_of(errors / scale)
        faults = [*compare_digits(digits, found.digits)]
        if not digits >= self.least_digits:
            faults.append(f"only {digits:.1f} digits are right, which breaks the accuracy promise")

        # So far may a residual of the linear form move, for each of its rows, within the digits that are claimed.
        unsure = max(claimed_error(found.digits), ROUNDING)
        rows = sample.count // sample.repeats
        total_weight = rows if sample.weights is None else sample.weights.sum()
        leeway = max(unsure, _PART_OF_ERRORS) * truth.residual + unsure * radius**2 * np.sqrt(total_weight)
        is_hidden = np.isnan(found.s_r)  # Code may say that rounding hides S_r, which must then be as good as zero.
        faults += compare_s_r(0.0 if is_hidden else found.s_r, truth.residual, leeway, sample.repeats)
        if (freedom := sample.count - len(values)) and not is_hidden:
            per_residual = truth.unit_errors / np.sqrt(freedom)
            faults += compare_standard_errors(
                found.standard_errors, truth.residual * per_residual, leeway * per_residual
            )

        largest = float(np.abs(found.fitted - np.tile(truth.distances, sample.repeats)).max())
        reach = scale.sum() + max(np.abs(sample.rows[name]).max() for name in self.forms.sphere.coordinates)
        faults += compare_predictions(largest, unsure * reach)
        return Verdict(faults, Agreement(sample.name, sample.count, digits, largest))
