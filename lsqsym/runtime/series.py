"""Many responses to the same inputs. They share the terms, and follow the policy of one fit together."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Context, localcontext
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lsqsym.runtime.exact import decimals, exact_inverse
from lsqsym.runtime.model import EPSILON, Array
from lsqsym.runtime.policy import STRETCH, refine
from lsqsym.runtime.polynomials import refine_polynomials
from lsqsym.runtime.projector import precise_fits
from lsqsym.runtime.restriction import Combinations, dense
from lsqsym.runtime.rows import BLOCK, FitError, Rows, real_numbers
from lsqsym.runtime.solution import Result
from lsqsym.runtime.sums import mergeable


class SeriesResult(Result):
    """The fields that depend on the response have a last axis, with one place for each series."""

    def predict(self, *inputs: ArrayLike, **named: ArrayLike) -> Any:
        points = [real_numbers("An input", each)[..., None] for each in inputs]
        return super().predict(*points, **{name: real_numbers(name, each)[..., None] for name, each in named.items()})


class Projection:
    """Each series' least-squares multipliers, S_r and S_t, and the norm of the error in its fitted values."""

    def __init__(self, rows: Rows, whitener: Array, series: Array) -> None:
        variables, weights = rows.take(slice(None))
        scale = np.ones(rows.n) if weights is None else np.sqrt(weights)
        columns = rows.model.columns(rows.model.factors(variables), rows.origin)[:-1] * scale
        basis = whitener.dot(columns)
        again = np.linalg.inv(np.linalg.cholesky(basis.dot(basis.T)).T).T  # CholeskyQR2.
        self.whitener, self.norms = again.dot(whitener), np.linalg.norm(columns, axis=1)
        basis, unit = again.dot(basis), scale / np.linalg.norm(scale)
        self.turned = EPSILON * np.abs(self.whitener).dot(self.norms).sum()  # How far rounding turns the terms' span.
        rounding = EPSILON * (4 + min(rows.n, BLOCK) / min(STRETCH, 32) + rows.n / 2**17) + self.turned

        weighted = np.asarray(series if weights is None else series * scale[:, None], float)
        parts, squares = np.vstack([basis, unit]).dot(weighted), np.einsum("ij,ij->j", weighted, weighted)
        self.multipliers, self.sizes = self.whitener.T.dot(parts[:-1]), np.sqrt(squares)
        self.s_r, self.s_t = squares - np.square(parts[:-1]).sum(axis=0), squares - parts[-1] ** 2
        self.errors = rounding * self.sizes

        # Where those differences have cancelled, the same again on the residuals, a few series at a time.
        close = np.flatnonzero(np.minimum(self.s_r, self.s_t) < 2e8 * rounding * squares)
        for some in np.array_split(close, len(close) * rows.n // 100_000 + 1):
            residuals = weighted[:, some]
            self.s_t[some] = np.square(residuals - np.outer(unit, parts[-1, some])).sum(axis=0)
            residuals -= columns.T.dot(self.multipliers[:, some])
            steps, left = basis.dot(residuals), np.einsum("ij,ij->j", residuals, residuals)
            self.multipliers[:, some] += self.whitener.T.dot(steps)
            self.s_r[some] = np.abs(left - np.square(steps).sum(axis=0))
            self.errors[some] = rounding * np.sqrt(left)
        self.moved = EPSILON * (self.sizes + self.norms.dot(np.abs(self.multipliers)))


def fit_series(rows: Rows, series: Array, fit_one: Callable[[Array], Result], terms: Combinations | None) -> Result:
    """A series that this leaves short of the accuracy promise is fitted alone."""
    first = fit_alone(fit_one, series, 0)
    model: Any = rows.model
    size, polynomial = len(model.terms), hasattr(model, "exact_factors")
    kept = series if rows.weights is None or rows.weights.all() else series[rows.weights != 0]
    with localcontext(Context(prec=120, traps=[])):
        to_terms, shift = dense(terms, size + 1)[:-1, :-1], model.expansion(*decimals(rows.origin))[:-1, :-1]
        inverse = exact_inverse(to_terms.T.dot(to_terms)) if terms else None
        expansion = shift if inverse is None else shift.dot(inverse).dot(inverse.T).dot(to_terms.T)
    found = Projection(rows, first.whitener, kept)
    coefficients, residual = expansion.astype(float).T.dot(found.multipliers), np.sqrt(np.abs(found.s_r))
    unit_errors = np.hypot.reduce(first.root, axis=1)[:, None]
    floor = 1e-3 * found.sizes / np.abs(to_terms).dot(np.abs(shift)).astype(float).dot(found.norms)[:, None] + 1e-300

    def from_rounding(rounding: list[float]) -> Any:
        turned = np.abs(found.whitener).dot(rounding[:-1]).sum()
        return EPSILON * (np.dot(rounding[:-1], np.abs(found.multipliers)) + found.sizes + turned * residual)

    moved = found.moved + (from_rounding(model.factor_rounding(rows, [*found.norms, 0])) if polynomial else 0)
    errors = unit_errors * (found.errors + moved)
    if rows.n > 1000:
        good = (found.errors <= 1e-6 * residual / rows.n**0.5 + moved) & (moved <= 2 * found.moved + 1e-9 * residual)
    else:
        gram = (refine_polynomials if polynomial else refine)(rows, mergeable).gram[:-1, :-1]
        unsure = np.flatnonzero((errors > 5e-13 * np.maximum(np.abs(coefficients), floor)).any(axis=0))
        coefficients[:, unsure], errors[:, unsure] = precise_fits(rows, gram, expansion, kept, unsure)
        good = (errors <= 1e-12 * np.maximum(np.abs(coefficients), floor)).all(axis=0) & (moved <= 2e-9 * residual)
    inexact = rows.inexact | (found.sizes >= 2**53)
    errors += unit_errors * inexact * from_rounding(model.rounding(rows, [*found.norms, 0]))
    digits = -np.log10((errors / np.maximum(np.abs(coefficients), floor)).max(axis=0) + 3 * EPSILON)
    good &= (digits >= 1) & (found.turned < 1e-9) & (found.s_t > 1e-14 * found.sizes**2) & (found.sizes > 1e-100)

    variance = found.s_r / (rows.n - size) if rows.n > size else found.s_r * np.nan
    fields = {
        "coefficients": coefficients,
        "standard_errors": unit_errors * np.sqrt(variance),
        "covariance": first.root.dot(first.root.T)[..., None] * variance,
        "s_r": found.s_r,
        "s_t": found.s_t,
        "r2": 1 - found.s_r / found.s_t,
        "digits": digits,
        "multipliers": found.multipliers,
    }
    for k in np.flatnonzero(~good).tolist():
        one = fit_alone(fit_one, series, k)
        one.multipliers[model.constant] += one.origin[-1]
        for name, values in fields.items():
            values[..., k] = getattr(one, name)
    return SeriesResult(*first._replace(origin=np.append(first.origin[:-1], 0), **fields))


def fit_alone(fit_one: Callable[[Array], Result], series: Array, k: int) -> Result:
    try:
        return fit_one(series[:, k])
    except FitError as refusal:
        raise FitError(f"Series {k}: {refusal.cause}", refusal.row, refusal.status) from None
