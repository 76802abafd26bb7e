"""Runs generated code against independent solves."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lsqsym.algebra.polynomials import holds_call
from lsqsym.codegen.reference import Reference, precise_columns, reference_fit
from lsqsym.codegen.samples import Rows, condition, design_of, sample_rows
from lsqsym.codegen.targets import RIDGE, Array, Outcome, Runner
from lsqsym.errors import LsqError
from lsqsym.model import Model

_RIDGE = 0.75
_LONG = 17_000  # Rows enough for several blocks, and for a first fit to a sample.
_SHORT = 1000  # Up to so many rows, exact code keeps 12 digits.
_MOST_PRODUCTS = 10_000_000
_MOST_ROWS = 20_000


class CheckError(LsqError):
    """Generated code disagrees with an independent solve."""


def failed_check(sample: str, rows: int, faults: Iterable[str]) -> CheckError:
    return CheckError(f"The generated code failed its check ({sample}, {rows:,} rows): {'; '.join(faults)}.")


def refused_made_up_rows(refusal: object) -> CheckError:
    return CheckError(f"The check failed on made-up rows: {refusal} If that is chance, use --check-on DATA.")


class Promise(Enum):
    """What code is held to, besides an honest `digits`."""

    ONLY_DIGITS = auto()
    AS_QR = auto()  # The accuracy promise.
    EXACT = auto()  # That, and 12 digits on short data.


@dataclass(frozen=True)
class Example:
    """Some rows, and by a result's fields the right answers, each with the error that is allowed."""

    sample: str
    rows: Rows
    weights: Array | None
    answers: dict[str, tuple[Any, Any]]
    repeats: int = 1


@dataclass(frozen=True)
class Agreement:
    """The digits on which the code's coefficients agree with each solve. `lstsq` is None where it is not sound."""

    sample: str
    rows: int
    precise: float
    lstsq: float | None
    largest_error: float  # In a fitted value.
    binding: int = 0  # Bounds.
    example: Example | None = None

    def __str__(self) -> str:
        second = "" if self.lstsq is None else f", {self.lstsq:.1f} with numpy.linalg.lstsq"
        held = f", {self.binding} of the bounds binding" if self.binding else ""
        return (
            f"{self.sample}, {self.rows:,} rows{held}: {self.precise:.1f} digits agree with a 150-digit solve{second}"
        )


@dataclass(frozen=True)
class _Case:
    """`repeats` copies of some rows. They have the same fit, and they take the code's path for long inputs."""

    sample: str
    rows: Rows
    weights: Array | None
    truth: Reference
    repeats: int = 1

    @property
    def count(self) -> int:
        return len(self.truth.fitted) * self.repeats

    @property
    def freedom(self) -> int:
        return self.count - len(self.truth.terms) + self.truth.fixed

    @property
    def standard_errors(self) -> Array:
        return np.asarray(self.truth.residual * self.truth.unit_errors / np.sqrt(self.freedom))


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
    if data is None:
        cases: Iterable[_Case] = _made_up(model, run, in_doubles)
    else:
        run(data | {RIDGE: _RIDGE}, None)  # Bad data is refused here, in the code's own words.
        sample, rows = some_of(model, data)
        held = _as_held(rows, in_doubles)
        cases = [_Case(sample, held, None, reference_fit(model, precise_columns(model, held), None, _RIDGE))]
    agreements = []
    for case in cases:
        agreements.append(_compare(model, run, case, promise))
        for name, other in (others or {}).items():
            _compare(model, other, replace(case, sample=f"{name}, {case.sample}"), Promise.AS_QR)
    if data is None or in_doubles:
        return agreements
    # The user's error includes what rounding the data to floats has done.
    wanted = reference_fit(model, precise_columns(model, rows), None, _RIDGE).fitted
    largest_error = float(np.abs(run(rows | {RIDGE: _RIDGE}, None).fitted - wanted).max())
    return [replace(agreements[0], largest_error=largest_error)]


def some_of(model: Model, data: Rows, most: int | None = None) -> tuple[str, Rows]:
    """What to call some of the user's rows, and those rows: by default, as many as 150 digits can take."""
    count = len(data[model.variables[0]])
    most = most or min(_MOST_ROWS, _MOST_PRODUCTS // len(model.terms) ** 2)
    chosen = np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))
    rows = {name: column[chosen] if column.ndim else column for name, column in data.items()}
    return "your data" if count <= most else "a sample of your data", rows


def _as_held(rows: Rows, in_doubles: bool) -> Rows:
    with np.errstate(over="ignore"):
        return rows if in_doubles else {name: column.astype(np.float32).astype(float) for name, column in rows.items()}


def _made_up(model: Model, run: Runner, in_doubles: bool) -> Iterator[_Case]:
    count = 2 * len(model.terms) + 21
    rows, random = _as_held(sample_rows(model, count), in_doubles), np.random.default_rng(1)
    try:
        run(rows | {RIDGE: _RIDGE}, None)
    except LsqError as error:
        raise refused_made_up_rows(error) from None
    columns, repeats = precise_columns(model, rows), _LONG // count + 1
    noisy, weights = reference_fit(model, columns, None, _RIDGE), random.uniform(0.5, 2, count)
    weights = weights.astype(np.float32).astype(float)
    yield _Case("noisy sample", rows, None, noisy)
    yield _Case("noisy sample", rows, None, noisy, repeats)
    yield _Case("weighted sample", rows, weights, reference_fit(model, columns, weights, _RIDGE), repeats)
    if model.bounds and not noisy.binding:
        yield from islice(_against_bounds(model, rows, noisy), 1)
    if model.has_plain_left:
        clean = _as_held(rows | {model.left.name: noisy.fitted * random.normal(1, 1e-12, count)}, in_doubles)
        truth = reference_fit(model, precise_columns(model, clean), None, _RIDGE)
        yield _Case("clean sample", clean, None, truth)
        yield _Case("clean sample", clean, None, truth, repeats)


def _against_bounds(model: Model, rows: Rows, free: Reference) -> Iterator[_Case]:
    """Samples on which a bound binds. A plain left side is pushed across one, and any other is drawn again."""
    if model.has_plain_left:
        point = np.append(free.coefficients, -1)
        bounds = (each for each in np.array(model.bounds, float) if each[:-1].any())
        steps = (each[:-1] * (each @ point) / (each[:-1] @ each[:-1]) for each in bounds)
        pushes = (times * free.design[:, :-1] @ step for step in steps for times in (-2, 10, -10))
        trials = (rows | {model.left.name: rows[model.left.name] + push} for push in pushes)
    else:
        trials = (sample_rows(model, len(free.fitted), seed) for seed in range(1, 20))
    for trial in trials:
        if (truth := reference_fit(model, precise_columns(model, trial), None, _RIDGE)).binding:
            yield _Case("sample against a bound", trial, None, truth)


def _compare(model: Model, run: Runner, case: _Case, promise: Promise) -> Agreement:
    def repeated(column: NDArray[Any]) -> NDArray[Any]:
        return np.tile(column, case.repeats) if column.ndim else column

    truth, count = case.truth, case.count
    rows = {name: repeated(column) for name, column in case.rows.items()}
    found = run(rows | {RIDGE: _RIDGE * case.repeats}, None if case.weights is None else repeated(case.weights))
    digits = _digits(found.coefficients - truth.coefficients - truth.remainders, truth)
    fitted_error = float(np.abs(found.fitted - repeated(truth.fitted)).max())
    second = None if model.is_restricted else _lstsq(case)
    second_digits = None if second is None else _digits(found.coefficients - second, truth)
    with np.errstate(all="ignore"):
        leeway = _leeway(model, case, promise, found.digits)
        faults = [*_faults(model, found, case, digits, fitted_error, leeway, promise)]
    if second_digits is not None and not second_digits >= min(found.digits, 5):
        faults.append(f"only {second_digits:.1f} digits agree with numpy.linalg.lstsq")
    if faults:
        raise failed_check(case.sample, count, faults)
    example = _example(model, case, leeway)
    return Agreement(case.sample, count, digits, second_digits, fitted_error, len(truth.binding), example)


class _Leeway(NamedTuple):
    """The errors that are allowed."""

    coefficients: Array
    residual: float  # In the root of S_r, for one copy of the rows.
    standard_errors: Array
    fitted: float


def _leeway(model: Model, case: _Case, promise: Promise, claimed: float) -> _Leeway:
    truth = case.truth
    is_exact = promise is Promise.EXACT and case.count <= _SHORT
    per_residual = truth.unit_errors / np.sqrt(case.freedom)
    # What the rounding that the promise allows can do to the residuals, and to the terms relative to their remainders.
    *terms, response = _allowed_rounding(model, case, is_exact)
    moved = np.abs(truth.coefficients).dot(terms) + response
    turned = truth.unit_errors.dot(terms)
    coefficients = np.fmax(1e-12 * truth.scale, 0 if is_exact else 1e-6 * truth.residual * per_residual)
    coefficients += truth.unit_errors * (moved + turned * truth.residual)

    # How far the code's own `digits` lets the fitted values move.
    unsure = 10.0 ** (1 - min(claimed, 14))
    by_digits = unsure * truth.scale.dot(truth.terms)
    if promise is Promise.ONLY_DIGITS:
        coefficients = np.full_like(coefficients, np.inf)
        residual = 1e-8 * truth.residual + by_digits
        of_errors = 1e3 * unsure
    else:
        residual = 1e-8 * truth.residual + 1e-20 * truth.response + moved
        of_errors = turned + (1e-5 if promise is Promise.AS_QR else 0)
    errors = (residual + of_errors * truth.residual) * per_residual + 1e-20 * truth.scale
    return _Leeway(coefficients, residual, errors, 2 * by_digits + max(unsure, 1e-7) * np.abs(truth.fitted).max())


def _faults(
    model: Model, found: Outcome, case: _Case, digits: float, fitted_error: float, leeway: _Leeway, promise: Promise
) -> Iterator[str]:
    truth = case.truth
    if not digits >= found.digits:
        yield f"{digits:.1f} digits are right, but it claims {found.digits:.1f}"
    elif (np.abs(found.coefficients - truth.coefficients) > leeway.coefficients).any():
        yield f"only {digits:.1f} digits are right"

    if promise is Promise.ONLY_DIGITS and np.isnan(found.s_r):
        # It says that rounding hides S_r, which must then be as good as zero.
        found = replace(found, s_r=0.0, standard_errors=np.zeros(len(truth.terms)))
    if not abs(np.sqrt(found.s_r / case.repeats) - truth.residual) <= leeway.residual:
        yield f"S_r is {found.s_r:.9g}, not {truth.residual**2 * case.repeats:.9g}"
    has_errors = case.freedom and not model.ridge
    if has_errors and not (np.abs(found.standard_errors - case.standard_errors) <= leeway.standard_errors).all():
        yield "the standard errors are wrong"
    if not fitted_error <= leeway.fitted:
        yield f"a prediction is off by {fitted_error:.3g}"


def _example(model: Model, case: _Case, leeway: _Leeway) -> Example:
    truth = case.truth
    in_s_r = (2 * truth.residual + leeway.residual) * leeway.residual
    answers = {
        "coefficients": (truth.coefficients, leeway.coefficients),
        "s_r": (truth.residual**2 * case.repeats, in_s_r * case.repeats),
    }
    if case.freedom and not model.ridge:
        answers["standard_errors"] = case.standard_errors, leeway.standard_errors
    rows = case.rows | {RIDGE: np.array(_RIDGE * case.repeats)}
    return Example(case.sample, rows, case.weights, answers, case.repeats)


def _allowed_rounding(model: Model, case: _Case, is_exact: bool) -> Array:
    """For each term and the response: the norm of a few roundings, unless the fit is exact, and of its calls'."""
    truth, parts = case.truth, (*model.terms, model.response)
    roundings = 2.0**-53 * np.append(truth.terms, truth.response)
    missed = design_of(model, case.rows) - truth.design
    of_calls = np.hypot.reduce(missed * (1 if case.weights is None else np.sqrt(case.weights)[:, None])) + roundings
    has_call = [holds_call(part) for part in parts]
    return np.asarray((0 if is_exact else 4 * roundings) + np.where(has_call, 8 * of_calls, 0))


def _digits(errors: Array, truth: Reference) -> float:
    return float(-np.log10(np.maximum((np.abs(errors) / truth.scale).max(), 2.0**-53)))


def _lstsq(case: _Case) -> Array | None:
    """A second opinion, only on a well-conditioned sample: on epoch seconds it is lstsq that is wrong."""
    design = case.truth.design * (1 if case.weights is None else np.sqrt(case.weights)[:, None])
    if condition(design[:, :-1]) > 1e3:
        return None
    largest = np.abs(design[:, :-1]).max(axis=0)
    return np.asarray(np.linalg.lstsq(design[:, :-1] / largest, design[:, -1])[0] / largest)
