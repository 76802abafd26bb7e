"""Checks a robust fit by its estimating equations, Σ ψ(residual/scale)·term = 0.

They say that the fit is the least-squares one under the weights ψ(u)/u of its own residuals.
"""

from decimal import Decimal
from statistics import NormalDist
from types import ModuleType
from typing import Any

import numpy as np

from lsqsym.codegen.check import Agreement, Example, failed_check, refused_made_up_rows, some_of
from lsqsym.codegen.python.loading import called, with_labels
from lsqsym.codegen.python.printing import PythonPrinter
from lsqsym.codegen.reference import precise_columns, reference_fit
from lsqsym.codegen.samples import Rows, design_of, sample_rows
from lsqsym.codegen.targets import Array, Options
from lsqsym.errors import LsqError
from lsqsym.model import Model


def check_robust(
    model: Model, options: Options, module: ModuleType, code: PythonPrinter, data: Rows | None
) -> list[Agreement]:
    def run(rows: Rows, weights: Array | None) -> tuple[Any, Array]:
        given = with_labels(rows, options)
        found = called(module, model, given, {code.name(name): rows[name] for name in model.constants}, weights)
        return found, found.predict(*(given[name] for name in model.inputs))

    if data is not None:
        run(data, None)  # Bad data is refused here, in the code's own words.
        sample, rows = some_of(model, data)
        return [_compare(model, options.loss, sample, rows, None, *run(rows, None))]
    rows = _with_outliers(model)
    weights = np.random.default_rng(1).uniform(0.5, 2, len(rows[model.variables[0]]))
    try:
        plain, weighted = run(rows, None), run(rows, weights)
    except LsqError as error:
        raise refused_made_up_rows(error) from None
    return [
        _compare(model, options.loss, "sample with outliers", rows, None, *plain),
        _compare(model, options.loss, "weighted sample with outliers", rows, weights, *weighted),
    ]


def _with_outliers(model: Model) -> Rows:
    """Of many rows, those nearest to their fit, and a few of the others."""
    rows = sample_rows(model, 40 * len(model.terms) + 200)
    design = design_of(model, rows)
    terms = design[:, :-1] / np.abs(design[:, :-1]).max(axis=0).clip(1e-300)
    misses = np.abs(design[:, -1] - terms @ np.linalg.lstsq(terms, design[:, -1])[0])
    kept = (misses < np.quantile(misses, 0.25)) | (np.random.default_rng(0).random(len(misses)) < 0.04)
    return {name: column[kept] if column.ndim else column for name, column in rows.items()}


def _weights_and_slopes(loss: str | None, u: Array) -> tuple[Array, Array]:
    """ψ(u)/u and ψ′(u), written out again so that the check shares nothing with the runtime."""
    if loss == "huber":
        return 1.345 / np.abs(u).clip(1.345), (np.abs(u) <= 1.345).astype(float)
    square = ((u / 4.685) ** 2).clip(max=1)
    return (1 - square) ** 2, (1 - square) * (1 - 5 * square)


def _compare(
    model: Model, loss: str | None, sample: str, rows: Rows, weights: Array | None, found: Any, fitted: Array
) -> Agreement:
    columns = precise_columns(model, rows)
    own, count = np.ones(len(columns)) if weights is None else weights, len(columns)
    left = columns[:, -2] + columns[:, -1]
    # From the predictions, which keep digits that rounded coefficients can lose.
    residuals = np.sqrt(own) * (left - [*map(Decimal, np.broadcast_to(fitted, count).tolist())]).astype(float)
    rounding = 1e-14 * float(np.abs(np.sqrt(own) * left.astype(float)).mean())
    scale = max(float(np.median(np.abs(residuals))) / NormalDist().inv_cdf(0.75), rounding, 1e-300)
    kept, slopes = _weights_and_slopes(loss, residuals / scale)
    truth = reference_fit(model, columns, own * kept, 0)

    # Huber's covariance is the ordinary fit's, with ψ for the residuals and a correction.
    free = len(model.terms) - truth.fixed
    unit_errors = reference_fit(truth.as_equalities(model), columns, own, 0).unit_errors
    correction = (1 + free / count * slopes.var() / slopes.mean() ** 2) / slopes.mean()
    errors = correction * unit_errors * np.linalg.norm(kept * residuals) / np.sqrt(count - free or np.nan)

    sizes = np.maximum(truth.scale, 1e-3 * np.sqrt(found.s_t) * unit_errors)
    digits = float(-np.log10(max((np.abs(found.coefficients - truth.coefficients) / sizes).max(), 2.0**-53)))
    fitted_error, leeway = float(np.abs(fitted - truth.fitted).max()), 1e-6 * scale + 100 * rounding
    faults = {
        f"{digits:.1f} digits are right, but it claims {found.digits:.1f}": digits >= found.digits,
        f"a prediction is off by {fitted_error:.3g}": np.mean(own * (fitted - truth.fitted) ** 2) <= leeway**2,
        "the scale is wrong": abs(found.scale - scale) <= leeway,
        "the robust weights are wrong": (np.abs(found.robust_weights - kept) <= leeway / scale).all(),
        "the standard errors are wrong": count == free
        or (np.abs(found.standard_errors - errors) <= 10 * leeway * unit_errors + 1e-20 * sizes).all(),
    }
    if failed := [fault for fault, is_absent in faults.items() if not is_absent]:
        raise failed_check(sample, count, failed)
    answers = {"coefficients": (truth.coefficients, 10.0 ** (1 - found.digits) * sizes)}
    example = Example(sample, rows, weights, answers)
    return Agreement(sample, count, digits, None, fitted_error, len(truth.binding), example)
