"""Runs generated code against independent solves."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lsqsym.algebra.polynomials import holds_call
from lsqsym.codegen.reference import Reference, precise_columns, reference_fit
from lsqsym.codegen.samples import Rows, condition, design_of, sample_rows
from lsqsym.codegen.targets import RIDGE, Array, Outcome, Runner
from lsqsym.errors import LsqError
from lsqsym.model import Model

_RIDGE = 0.75
_LONG = 5_000
_MOST_PRODUCTS = 10_000_000
_MOST_ROWS = 20_000


class CheckError(LsqError):
    """Generated code disagrees with an independent solve."""


def failed_check(sample: str, rows: int, faults: Iterable[str]) -> CheckError:
    return CheckError(f"The generated code failed its check ({sample}, {rows:,} rows): {'; '.join(faults)}.")


def refused_made_up_rows(refusal: object) -> CheckError:
    return CheckError(f"The check failed on made-up rows: {refusal} If that is chance, use --check-on DATA.")


@dataclass(frozen=True)
class Agreement:
    """The digits on which the code's coefficients agree with each solve. `lstsq` is None where it is not sound."""

    sample: str
    rows: int
    precise: float
    lstsq: float | None
    largest_error: float  # In a fitted value.
    binding: int = 0  # Bounds.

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


def check(
    model: Model, run: Runner, data: Rows | None = None, *, promised: bool = True, in_doubles: bool = True
) -> list[Agreement]:
    """Raises CheckError unless `digits` is honest and, where `promised`, the accuracy promise is kept.

    Code that does not work `in_doubles` is held to the fit of the rows as floats.
    """
    if data is None:
        return [_compare(model, run, case, promised) for case in _made_up(model, run, in_doubles)]
    run(data | {RIDGE: _RIDGE}, None)  # Bad data is refused here, in the code's own words.
    sample, rows = some_of(model, data)
    held = _as_held(rows, in_doubles)
    case = _Case(sample, held, None, reference_fit(model, precise_columns(model, held), None, _RIDGE))
    agreement = _compare(model, run, case, promised)
    if in_doubles:
        return [agreement]
    # The user's error includes what rounding the data to floats has done.
    wanted = reference_fit(model, precise_columns(model, rows), None, _RIDGE).fitted
    return [replace(agreement, largest_error=float(np.abs(run(rows | {RIDGE: _RIDGE}, None).fitted - wanted).max()))]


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


def _compare(model: Model, run: Runner, case: _Case, promised: bool) -> Agreement:
    def repeated(column: NDArray[Any]) -> NDArray[Any]:
        return np.tile(column, case.repeats) if column.ndim else column

    truth, count = case.truth, len(case.truth.fitted) * case.repeats
    rows = {name: repeated(column) for name, column in case.rows.items()}
    found = run(rows | {RIDGE: _RIDGE * case.repeats}, None if case.weights is None else repeated(case.weights))
    digits = _digits(found.coefficients - truth.coefficients - truth.remainders, truth)
    fitted_error = float(np.abs(found.fitted - repeated(truth.fitted)).max())
    second = None if model.is_restricted else _lstsq(case)
    second_digits = None if second is None else _digits(found.coefficients - second, truth)
    with np.errstate(all="ignore"):
        faults = [*_faults(model, found, case, digits, fitted_error, promised)]
    if second_digits is not None and not second_digits >= min(found.digits, 5):
        faults.append(f"only {second_digits:.1f} digits agree with numpy.linalg.lstsq")
    if faults:
        raise failed_check(case.sample, count, faults)
    return Agreement(case.sample, count, digits, second_digits, fitted_error, len(truth.binding))


def _faults(
    model: Model, found: Outcome, case: _Case, digits: float, fitted_error: float, promised: bool
) -> Iterator[str]:
    truth, count = case.truth, len(case.truth.fitted) * case.repeats
    freedom = count - len(truth.terms) + truth.fixed
    per_residual = truth.unit_errors / np.sqrt(freedom)
    allowed = np.fmax(1e-12 * truth.scale, 1e-6 * truth.residual * per_residual * (count > 1000))
    # What the rounding that the promise allows can do to the residuals, and to the terms relative to their remainders.
    *terms, response = _allowed_rounding(model, case, count)
    moved, turned = np.abs(truth.coefficients).dot(terms) + response, truth.unit_errors.dot(terms)
    allowed += truth.unit_errors * (moved + turned * truth.residual)
    if not digits >= found.digits:
        yield f"{digits:.1f} digits are right, but it claims {found.digits:.1f}"
    elif promised and (np.abs(found.coefficients - truth.coefficients) > allowed).any():
        yield f"only {digits:.1f} digits are right"

    if not promised and np.isnan(found.s_r):  # It says that rounding hides S_r, which must then be as good as zero.
        found = replace(found, s_r=0.0, standard_errors=np.zeros(len(truth.terms)))
    # How far the code's own `digits` lets the fitted values move.
    unsure = 10.0 ** (1 - min(found.digits, 14))
    leeway = unsure * truth.scale.dot(truth.terms)
    residual_leeway = 1e-8 * truth.residual + (1e-20 * truth.response + moved if promised else leeway)
    if not abs(np.sqrt(found.s_r / case.repeats) - truth.residual) <= residual_leeway:
        yield f"S_r is {found.s_r:.9g}, not {truth.residual**2 * case.repeats:.9g}"
    error_leeway = residual_leeway + (turned if promised else 1e3 * unsure) * truth.residual
    misses = np.abs(found.standard_errors - truth.residual * per_residual)
    if freedom and not model.ridge and not (misses <= error_leeway * per_residual + 1e-20 * truth.scale).all():
        yield "the standard errors are wrong"
    if not fitted_error <= 2 * leeway + max(unsure, 1e-7) * np.abs(truth.fitted).max():
        yield f"a prediction is off by {fitted_error:.3g}"


def _allowed_rounding(model: Model, case: _Case, count: int) -> Array:
    """For each term and the response: the norm of a few roundings on long data, and of those of its calls."""
    truth, parts = case.truth, (*model.terms, model.response)
    roundings = 2.0**-53 * np.append(truth.terms, truth.response)
    missed = design_of(model, case.rows) - truth.design
    of_calls = np.hypot.reduce(missed * (1 if case.weights is None else np.sqrt(case.weights)[:, None])) + roundings
    has_call = [holds_call(part) for part in parts]
    return np.asarray(4 * roundings * (count > 1000) + 8 * of_calls * has_call)


def _digits(errors: Array, truth: Reference) -> float:
    return float(-np.log10(np.maximum((np.abs(errors) / truth.scale).max(), 2.0**-53)))


def _lstsq(case: _Case) -> Array | None:
    """A second opinion, only on a well-conditioned sample: on epoch seconds it is lstsq that is wrong."""
    design = case.truth.design * (1 if case.weights is None else np.sqrt(case.weights)[:, None])
    if condition(design[:, :-1]) > 1e3:
        return None
    largest = np.abs(design[:, :-1]).max(axis=0)
    return np.asarray(np.linalg.lstsq(design[:, :-1] / largest, design[:, -1])[0] / largest)
