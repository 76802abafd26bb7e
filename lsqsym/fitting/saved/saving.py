"""A fit → the saved format, which docs/saved-fits.md describes. `restoring` reads it."""

import hashlib
import json
from typing import Any

import numpy as np

from lsqsym.algebra.curve import Terms
from lsqsym.fitting.inference.spread import Sandwich
from lsqsym.fitting.result import Result, fraction_text, plain
from lsqsym.fitting.saved.searches import search_section
from lsqsym.fitting.saved.spheres import sphere_fields
from lsqsym.fitting.systems.joint import JointResult
from lsqsym.model import Model
from lsqsym.model.trees import to_tree
from lsqsym.version import VERSION

FORMAT, FORMAT_VERSION = "lsqsym fit", 2


def sections_of(fit: Result) -> Any:
    if isinstance(fit, JointResult):
        from lsqsym.fitting.saved.systems import system_sections

        return plain(system_sections(fit))
    return plain(
        {
            "model": model_section(fit.model),
            "options": _options(fit),
            "estimates": _estimates(fit),
            "search": search_section(fit),
            "curve": _curve(fit),
            "variables": {name: _variable(fit, name) for name in dict.fromkeys([*fit.model.variables, *fit.time_axes])},
            "rows": _rows(fit),
        }
    )


def fit_text(fit: Result) -> str:
    sections = sections_of(fit)
    heading = {"format": FORMAT, "version": FORMAT_VERSION, "written_by": f"lsqsym {VERSION}"}
    return _laid_out(heading | {"checksum": checksum(sections), "fit": sections}, 0) + "\n"


def checksum(sections: Any) -> str:
    """It outlives a change of layout, of the keys' order, or from 1.0 to 1."""
    numbers_alike = json.loads(json.dumps(sections), parse_int=float, parse_float=lambda text: float(text) + 0.0)
    return hashlib.sha256(json.dumps(numbers_alike, sort_keys=True).encode()).hexdigest()


def _laid_out(value: Any, depth: int) -> str:
    """A line for each field of a section, so that a person can read the file."""
    if not isinstance(value, dict) or depth > 2 or not value:
        return json.dumps(value, allow_nan=False)
    lines = (f"{'  ' * (depth + 1)}{json.dumps(key)}: {_laid_out(each, depth + 1)}" for key, each in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{'  ' * depth}}}"


def model_section(model: Model) -> dict[str, Any]:
    return {
        "text": str(model),
        "written": model.written,
        "left": to_tree(model.left),
        "coefficients": model.coefficients,
        "terms": [*map(to_tree, model.terms)],
        "offset": to_tree(model.offset),
        "variables": model.variables,
        "searched": model.searched,
        "by_level": model.by_level,
        "constants": [[name, to_tree(value)] for name, value in model.values],
        "constraints": [[*map(to_tree, row)] for row in model.constraints],
        "bounds": [[*map(to_tree, row)] for row in model.bounds],
        "named_levels": model.named_levels,
        "divisors": [*map(to_tree, model.divisors)],
        "readings": model.readings,
        "lags": [_fields(lag, *lag._fields) for lag in model.lags],
        "means": [[mean.name, to_tree(mean.of)] for mean in model.means],
        "sphere": model.sphere and sphere_fields(model.sphere),
    }


def _options(fit: Result) -> dict[str, Any]:
    formulas = (
        [[*map(to_tree, pair)] for pair in (*fit.weighting.formulas, *fit.weighting.of_inputs)]
        if fit.weighting
        else None
    )
    return {
        "weights": None if fit.absolute else formulas,
        "sigma": formulas if fit.absolute else None,
        "where": fit.where,
        "ridge": fit.ridge,
        "level": fit.level,
        "derived": [[name, to_tree(formula)] for name, formula in fit.formulas.items()],
    }


def _estimates(fit: Result) -> dict[str, Any]:
    exact = None
    if fit.exact:
        fractions, errors = [*map(fraction_text, fit.exact.values())], [*fit.standard_errors.values()]
        exact = {"coefficients": fractions, "standard_errors": errors, "covariance": fit.covariance}
    keys = "coefficients", "s_r", "s_t", "r2", "deviation", "n", "digits", "notes", "remarks"
    return {key: getattr(fit.solved, key) for key in keys} | {
        "robust": fit.sandwich and _robust(fit.sandwich),
        "exact": exact,
        "poisson_likelihood": fit.solved.poisson_likelihood,
        "root": _matrix(fit.solved.root),
        "loss": _fields(fit.solved.loss, "name", "scale", "halved", "lowest", "noise"),
        "ar1": _fields(fit.solved.autoregression, "rho", "memory", "clock", "typical_step", "gaps", "log_determinant"),
    }


def _robust(sandwich: Sandwich) -> dict[str, Any]:
    clusters = _fields(sandwich.clusters, "number", "confined")
    return {"name": sandwich.name, "spread": _matrix(sandwich.spread), "clusters": clusters}


def _matrix(matrix: Any) -> Any:
    if isinstance(matrix, np.ndarray):
        return matrix
    return {"shape": matrix.shape, "starts": matrix.indptr, "columns": matrix.indices, "values": matrix.data}


def _fields(record: Any, *keys: str) -> dict[str, Any] | None:
    """By name, so that a new field of ours cannot slip into the format."""
    return None if record is None else {key: getattr(record, key) for key in keys}


def _curve(fit: Result) -> dict[str, Any]:
    def terms(each: Terms) -> dict[str, Any]:
        powers = [[[k, times] for k, times in enumerate(monomial) if times] for monomial in each.powers]
        return {"factors": [*map(to_tree, each.factors)], "origin": each.origin, "powers": powers}

    curve = fit.curve
    return {
        "terms": terms(curve.terms),
        "multipliers": curve.multipliers,
        "level": curve.level,
        "band_terms": None if curve.band_terms == curve.terms else terms(curve.band_terms),
        "whitener": _matrix(curve.whitener),
        "cells": curve.cells
        and {
            "selector": to_tree(curve.cells.selector),
            "terms": [*map(to_tree, curve.cells.terms)],
            **(_fields(curve.cells, "breaks", "multipliers") or {}),
        },
    }


def _variable(fit: Result, name: str) -> dict[str, Any]:
    axis = fit.time_axes.get(name)
    time = axis and {"origin": None if axis.origin is None else str(axis.origin), "unit": axis.unit}
    return {"range": fit.ranges.get(name), "time": time, "levels": fit.levels.get(name), "sample": fit.points.get(name)}


def _rows(fit: Result) -> dict[str, Any]:
    return {
        "dropped": fit.dropped,
        "skipped": fit.account.entries,
        "remarks": fit.account.remarks,
        "totals": _fields(fit.totals, "squares", "log_weights"),
        "serial": _fields(fit.serial, "autocorrelation", "durbin_watson", "rows"),
        "lack_of_fit": fit.lack_of_fit,
    }
