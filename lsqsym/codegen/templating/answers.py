"""Reference rows and their 150-digit answers as JSON, for a user to test a template's output with."""

import json
from typing import Any

import numpy as np

from lsqsym.codegen.checking.reference import most_rows, precise_columns, reference_fit
from lsqsym.codegen.checking.samples import Rows, Sample, sample_rows, sample_weights, short_count, some_of
from lsqsym.errors import LsqError
from lsqsym.model import Model


def reference_answers(model: Model, data: Rows | None) -> str:
    """On the user's rows, or else on made-up ones with and without weights."""
    if data is not None:
        samples = [some_of(Sample("your data", data), most_rows(model))]
    else:
        count = short_count(model)
        rows = sample_rows(model, count)
        weights = sample_weights(np.random.default_rng(1), count)
        samples = [Sample("noisy sample", rows), Sample("weighted sample", rows, weights)]
    cases = [_case(model, sample) for sample in samples]
    names = {"variables": model.variables, "constants": model.constants, "coefficients": model.coefficients}
    try:
        return json.dumps({"model": str(model), **names, "cases": cases}, indent=1, allow_nan=False) + "\n"
    except ValueError:
        raise LsqError("These rows give no finite answers. Use lsqsym fit on them to learn why.") from None


def _case(model: Model, sample: Sample) -> dict[str, Any]:
    rows, weights = sample.rows, sample.weights
    truth = reference_fit(model, precise_columns(model, rows), weights, ridge=0.0)
    count = len(truth.fitted)
    with np.errstate(all="ignore"):
        errors = truth.residual * truth.unit_errors / np.sqrt(count - len(model.terms))
    return {
        "name": sample.name,
        "variables": [rows[each].tolist() for each in model.variables],
        "constants": [float(rows[each]) for each in model.constants],
        "weights": (np.ones(count) if weights is None else weights).tolist(),
        "coefficients": truth.coefficients.tolist(),
        "standard_errors": errors.tolist(),
        "s_r": truth.residual**2,
        "fitted": truth.fitted.tolist(),
    }
