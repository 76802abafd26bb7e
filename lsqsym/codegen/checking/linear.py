"""Holds a linear fit, in any target, to the 150-digit solve of the same rows.

Its `digits` must be honest. Its coefficients, S_r, standard errors and predictions must be as near as its promise
says. On well-conditioned rows, `numpy.linalg.lstsq` must agree too.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lsqsym.algebra.polynomials import holds_call
from lsqsym.codegen.checking.comparisons import (
    LEAST_PREDICTION_LEEWAY,
    ROUNDING,
    SPECK,
    claimed_error,
    compare_digits,
    compare_predictions,
    compare_s_r,
    compare_standard_errors,
    digits_of,
)
from lsqsym.codegen.checking.harness import Agreement, Example, Verdict, run_check
from lsqsym.codegen.checking.linear_samples import linear_samples
from lsqsym.codegen.checking.reference import Reference, Solver, most_rows
from lsqsym.codegen.checking.samples import Rows, Sample, as_held, condition, design_of
from lsqsym.codegen.targets import RIDGE, Array, Outcome, Runner
from lsqsym.model import Model

_RIDGE = 0.75  # A float holds it exactly, and unlike 1 it differs from its square and its root.

# The accuracy promise: a coefficient is within the larger of these, and what rounding the columns could do.
_PART_OF_SCALE = 1e-12
_PART_OF_STANDARD_ERROR = 1e-6  # Exact code on short data does not get this one.
_SHORT = 1000  # Rows.
_ROUNDINGS_OF_COLUMN = 4  # For a shift, a product and a weight, and one to spare.
_ROUNDINGS_OF_CALL = 8  # In units of what NumPy's calls lose here, since a target has a library of its own.

_PART_OF_RESIDUAL = 1e-8  # The root of S_r keeps half a double's digits.
_PART_OF_ERRORS_IN_DOUBLES = 1e-5  # Code that is not exact inverts the normal equations, which costs digits.
_MOST_CLAIMED = 14  # The last two digits of a double go to the rounding of a prediction or of S_r itself.
_ERRORS_OVER_CLAIM = 1e3  # `digits` is about the coefficients, so the standard errors may have three fewer.

_LSTSQ_CONDITION = 1e3  # Past this it may be lstsq that is wrong, as on epoch seconds.
_LSTSQ_DIGITS = 5  # It keeps so many even where the condition is squared, and a coefficient is small.


class Promise(Enum):
    """What code is held to, besides an honest `digits`."""

    ONLY_DIGITS = auto()
    AS_QR = auto()  # The accuracy promise.
    EXACT = auto()  # That, and 12 digits on short data.


def check(
    model: Model,
    run: Runner,
    data: Rows | None = None,
    *,
    promise: Promise = Promise.EXACT,
    in_doubles: bool = True,
    others: Mapping[str, Runner] | None = None,
) -> list[Agreement]:
    """Raises CheckError unless `digits` is honest and the promise is kept.

    Code that does not work `in_doubles` is held to the fit of the rows as floats. `others` are the code's other ways
    to fit, by name, which are never exact.
    """
    solver = Solver(model, _RIDGE)
    real = np.float64 if in_doubles else np.float32
    criterion = _Linear(solver, run, others or {}, promise, real)
    return run_check(criterion, linear_samples(solver, real), data, most_rows(model))


@dataclass(frozen=True)
class _Linear:
    solver: Solver
    runner: Runner
    others: Mapping[str, Runner]
    promise: Promise
    real: type[np.floating]

    def run(self, sample: Sample) -> Outcome:
        return _outcome(self.runner, sample)

    def judge(self, sample: Sample, found: Outcome) -> Verdict:
        held = replace(sample, rows=as_held(sample.rows, self.real))
        truth = self.solver.fit(held.rows, held.weights)
        case = Case(self.solver.model, held, truth, self.promise)
        faults = [*case.faults(found)]
        for name, runner in self.others.items():
            inexact = replace(case, promise=Promise.AS_QR)
            faults += [f"in {name}, {fault}" for fault in inexact.faults(_outcome(runner, sample))]

        # The user's error includes what rounding the data to floats has done.
        unrounded = self.solver.fit(sample.rows, sample.weights)
        agreement = Agreement(
            sample.name,
            sample.count,
            case.digits(found),
            _largest_error(found, unrounded, sample.repeats),
            lstsq=case.lstsq_digits(found),
            binding=len(truth.binding),
            example=case.example(found),
        )
        return Verdict(faults, agreement)


def _outcome(runner: Runner, sample: Sample) -> Outcome:
    """The ridge grows with the copies of the rows, so that the fit stays the same."""

    def repeated(column: Array) -> Array:
        return np.tile(column, sample.repeats) if column.ndim else column

    rows = {name: repeated(column) for name, column in sample.rows.items()}
    weights = None if sample.weights is None else repeated(sample.weights)
    return runner(rows | {RIDGE: _RIDGE * sample.repeats}, weights)


def _largest_error(found: Outcome, truth: Reference, repeats: int) -> float:
    return float(np.abs(found.fitted - np.tile(truth.fitted, repeats)).max())


class _Leeway(NamedTuple):
    """The errors that are allowed."""

    coefficients: Array
    residual: float  # In the root of S_r, for one copy of the rows.
    standard_errors: Array
    fitted: float


@dataclass(frozen=True)
class Case:
    """A sample, its true fit, and how near to that fit a promise holds the code."""

    model: Model
    sample: Sample
    truth: Reference
    promise: Promise

    def faults(self, found: Outcome) -> Iterator[str]:
        truth, repeats = self.truth, self.sample.repeats
        digits = self.digits(found)
        leeway = self.leeway(found.digits)
        yield from compare_digits(digits, found.digits)
        if (np.abs(found.coefficients - truth.coefficients) > leeway.coefficients).any():
            yield f"only {digits:.1f} digits are right, which breaks the accuracy promise"

        if self.promise is Promise.ONLY_DIGITS and np.isnan(found.s_r):
            # It says that rounding hides S_r, which must then be as good as zero.
            found = replace(found, s_r=0.0, standard_errors=np.zeros(len(truth.terms)))
        yield from compare_s_r(found.s_r, truth.residual, leeway.residual, repeats)
        if self._has_standard_errors:
            yield from compare_standard_errors(found.standard_errors, self._standard_errors, leeway.standard_errors)
        yield from compare_predictions(_largest_error(found, truth, repeats), leeway.fitted)

        second = self.lstsq_digits(found)
        if second is not None and not second >= min(found.digits, _LSTSQ_DIGITS):
            yield f"only {second:.1f} digits agree with numpy.linalg.lstsq"

    def digits(self, found: Outcome) -> float:
        errors = found.coefficients - self.truth.coefficients - self.truth.remainders
        return digits_of(errors / self.truth.scale)

    def lstsq_digits(self, found: Outcome) -> float | None:
        if self._lstsq is None:
            return None
        return digits_of((found.coefficients - self._lstsq) / self.truth.scale)

    def example(self, found: Outcome) -> Example:
        truth, sample = self.truth, self.sample
        leeway = self.leeway(found.digits)
        in_s_r = (2 * truth.residual + leeway.residual) * leeway.residual
        answers = {
            "coefficients": (truth.coefficients, leeway.coefficients),
            "s_r": (truth.residual**2 * sample.repeats, in_s_r * sample.repeats),
        }
        if self._has_standard_errors:
            answers["standard_errors"] = self._standard_errors, leeway.standard_errors
        rows = sample.rows | {RIDGE: np.array(_RIDGE * sample.repeats)}
        return Example(sample.name, rows, sample.weights, answers, sample.repeats)

    def leeway(self, claimed: float) -> _Leeway:
        truth = self.truth
        errors_per_residual = truth.unit_errors / np.sqrt(self._freedom)

        # How far the code's own `digits` lets the fitted values move.
        unsure = claimed_error(min(claimed, _MOST_CLAIMED))
        by_digits = unsure * truth.scale.dot(truth.terms)
        fitted = 2 * by_digits + max(unsure, LEAST_PREDICTION_LEEWAY) * np.abs(truth.fitted).max()

        if self.promise is Promise.ONLY_DIGITS:
            coefficients = np.full(len(truth.terms), np.inf)
            residual = _PART_OF_RESIDUAL * truth.residual + by_digits
            part_of_errors = _ERRORS_OVER_CLAIM * unsure
        else:
            # What rounding can do to the residuals, and to the terms relative to their remainders.
            *terms, response = self._allowed_rounding
            moved = np.abs(truth.coefficients).dot(terms) + response
            turned = truth.unit_errors.dot(terms)

            coefficients = _PART_OF_SCALE * truth.scale
            if not self._is_exact:
                coefficients = np.fmax(coefficients, _PART_OF_STANDARD_ERROR * truth.residual * errors_per_residual)
            coefficients += truth.unit_errors * (moved + turned * truth.residual)
            residual = _PART_OF_RESIDUAL * truth.residual + SPECK * truth.response + moved
            part_of_errors = turned
            if self.promise is Promise.AS_QR:
                part_of_errors += _PART_OF_ERRORS_IN_DOUBLES

        errors = (residual + part_of_errors * truth.residual) * errors_per_residual + SPECK * truth.scale
        return _Leeway(coefficients, residual, errors, fitted)

    @cached_property
    def _allowed_rounding(self) -> Array:
        """For each term and the response: the norm of a few roundings, unless the fit is exact, and of its calls'."""
        truth = self.truth
        rounding = ROUNDING * np.append(truth.terms, truth.response)
        missed = self._weighted(design_of(self.model, self.sample.rows) - truth.design)
        has_call = [holds_call(part) for part in (*self.model.terms, self.model.response)]
        of_calls = np.where(has_call, _ROUNDINGS_OF_CALL * (np.hypot.reduce(missed) + rounding), 0)
        return of_calls if self._is_exact else _ROUNDINGS_OF_COLUMN * rounding + of_calls

    @cached_property
    def _lstsq(self) -> Array | None:
        """A second opinion, where it is sound."""
        design = self._weighted(self.truth.design)
        terms, response = design[:, :-1], design[:, -1]
        if self.model.is_restricted or condition(terms) > _LSTSQ_CONDITION:
            return None
        largest = np.abs(terms).max(axis=0)
        return np.asarray(np.linalg.lstsq(terms / largest, response)[0] / largest)

    def _weighted(self, columns: Array) -> Array:
        weights = self.sample.weights
        return columns if weights is None else columns * np.sqrt(weights)[:, None]

    @property
    def _is_exact(self) -> bool:
        return self.promise is Promise.EXACT and self.sample.count <= _SHORT

    @property
    def _freedom(self) -> int:
        return self.sample.count - len(self.truth.terms) + self.truth.fixed

    @property
    def _has_standard_errors(self) -> bool:
        return self._freedom != 0 and not self.model.ridge

    @property
    def _standard_errors(self) -> Array:
        return np.asarray(self.truth.residual * self.truth.unit_errors / np.sqrt(self._freedom))
