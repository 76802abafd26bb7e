"""Reference rows and their 150-digit answers as JSON, for a user to test a template's output with."""

import json
from typing import Any

import numpy as np

from lsqsym.codegen.check import some_of
from lsqsym.codegen.reference import precise_columns, reference_fit
from lsqsym.codegen.samples import Rows, sample_rows
from lsqsym.codegen.targets import Array
from lsqsym.errors import LsqError
from lsqsym.model import Model

_SPARE_ROWS = 21  # Beyond twice the coefficients, as in the check.


def reference_answers(model: Model, data: Rows | None) -> str:
    """On the user's rows, or else on made-up ones with and without weights."""
    if data is not None:
        name, rows = some_of(model, data)
        cases = [_case(model, name, rows, None)]
    else:
        count = 2 * len(model.terms) + _SPARE_ROWS
        rows, weights = sample_rows(model, count), np.random.default_rng(1).uniform(0.5, 2, count)
        cases = [_case(model, "noisy sample", rows, None), _case(model, "weighted sample", rows, weights)]
    names = {"variables": model.variables, "constants": model.constants, "coefficients": model.coefficients}
    try:
        return json.dumps({"model": str(model), **names, "cases": cases}, indent=1, allow_nan=False) + "\n"
    except ValueError:
        raise LsqError("These rows give no finite answers. Use lsqsym fit on them to learn why.") from None


def _case(model: Model, name: str, rows: Rows, weights: Array | None) -> dict[str, Any]:
    truth = reference_fit(model, precise_columns(model, rows), weights, ridge=0.0)
    count = len(truth.fitted)
    with np.errstate(all="ignore"):
        errors = truth.residual * truth.unit_errors / np.sqrt(count - len(model.terms))
    return {
        "name": name,
        "variables": [rows[each].tolist() for each in model.variables],
        "constants": [float(rows[each]) for each in model.constants],
        "weights": (np.ones(count) if weights is None else weights).tolist(),
        "coefficients": truth.coefficients.tolist(),
        "standard_errors": errors.tolist(),
        "s_r": truth.residual**2,
        "fitted": truth.fitted.tolist(),
    }
