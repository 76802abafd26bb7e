"""Twelve digits on short data: where doubles cannot show them, the sums are exact."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from lsqsym.runtime.condensed import Triangle
from lsqsym.runtime.model import Model
from lsqsym.runtime.passes import solve_rows
from lsqsym.runtime.restriction import Restriction
from lsqsym.runtime.result import Result, result_of
from lsqsym.runtime.rows import FitError, Rows, require_rows
from lsqsym.runtime.solution import MOST_LOSS, TINY
from lsqsym.runtime.sums import exact_sums, sums_of_triangle

SHORT = 1000  # Up to so many rows, exact sums take only milliseconds.
EXACT_DIGITS = 12
# An error of this share of the residuals leaves S_r and the standard errors 8 digits.
RESIDUAL_SHARE = 2e-9
SHARE_OF_ERROR = 1e-6  # On long data, the share of a standard error that is allowed.
EXACT_TOLERANCE = 2e-8  # For the variances, so that the standard errors have 8 digits.
SHORT_LOSS = 2  # On short data even a small gain is worth a pass, to avoid Decimals.


def exact_demands(n: int) -> tuple[float, float]:
    return EXACT_TOLERANCE, MOST_LOSS if n > SHORT else SHORT_LOSS


def fit_exactly(rows: Rows) -> Result:
    require_rows(rows.n, len(rows.model.terms))
    with suppress(FitError):  # Only exact sums can show that a refusal is right.
        result = result_of(rows, *solve_rows(rows, *exact_demands(rows.n)))
        if is_exact_enough(result):
            return result
    return Restriction().result(exact_sums(rows))


def restrict_exactly(rows: Rows, restriction: Any) -> Result:
    """In doubles if they will do. `restriction` is a Restriction, or Bounded."""
    require_rows(rows.n, restriction.fewest_rows(len(rows.model.terms)))
    with suppress(FitError):
        triangle = Triangle.of(rows, 1)
        with suppress(FitError):
            in_doubles: Result = restriction.result(triangle)
            if needs_no_decimals(in_doubles):
                return in_doubles
        if rows.n > SHORT:
            rounded: Result = restriction.result(sums_of_triangle(triangle))
            return rounded
    exact: Result = restriction.result(exact_sums(rows))
    return exact


def needs_no_decimals(result: Result) -> bool:
    """Whether a solve in doubles shows that it keeps the promise."""
    if result.n <= SHORT:
        return is_exact_enough(result)
    error = mendable_error(result.model, result.error_bounds)
    share = min(RESIDUAL_SHARE, SHARE_OF_ERROR / result.n**0.5)
    return result.digits >= 1 and bool(error <= share * result.solution.residual)


def is_exact_enough(result: Result) -> bool:
    if result.n > SHORT:
        return result.digits >= 1
    mendable = mendable_error(result.model, result.error_bounds)
    return bool(keeps_digits(result, mendable, result.solution.residual))


def mendable_error(model: Model, errors: tuple[Any, Any]) -> Any:
    """Exact sums mend our own rounding, and that of polynomials, but no call's."""
    ours, in_all = errors
    return in_all if hasattr(model, "exact_factors") else ours


def keeps_digits(fit: Any, error: Any, residual: Any) -> Any:
    """Whether a part of a fit's error leaves it the digits of the promise."""
    _, in_all = fit.error_bounds
    relative = 10.0**-fit.digits * (error / (in_all + TINY))
    has_digits = (relative <= 10.0**-EXACT_DIGITS) & (fit.digits >= 1)
    return has_digits & (error <= RESIDUAL_SHARE * residual)
