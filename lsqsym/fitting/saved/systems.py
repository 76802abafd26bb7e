"""The saved format of several equations: the system's own fields, each part's estimates, and each equation."""

from fractions import Fraction
from typing import Any

import numpy as np

from lsqsym.fitting.result import fraction_text
from lsqsym.fitting.saved import restoring, saving
from lsqsym.fitting.saved.schema import FIT, check, require
from lsqsym.fitting.saved.searches import restore_search, search_section
from lsqsym.fitting.systems.adjustment import Adjusted, Adjustment, no_data
from lsqsym.fitting.systems.joint import JointResult
from lsqsym.fitting.systems.parts import Exact, FittedPart, Part, parts_of
from lsqsym.fitting.systems.result import FittedSystem
from lsqsym.fitting.systems.weights import SystemWeighting
from lsqsym.model import Model
from lsqsym.model.systems import stacked, terms_by_coefficient
from lsqsym.model.trees import read_tree, to_tree

_NAMES = "coefficients", "variables", "searched", "readings"
_ESTIMATES = "coefficients", "root", "s_r", "deviation", "n", "digits", "notes", "remarks"
# What only the fit of one equation can have.
_ABSENT = dict.fromkeys(("s_t", "r2", "loss", "ar1", "poisson_likelihood"))

_NUMBER, _SIZE = FIT["estimates"]["digits"], FIT["estimates"]["s_r?"]
_FRACTION = FIT["estimates"]["exact?"]["coefficients"][0]
_SYSTEM = {
    "system": {
        **{key: FIT["model"][key] for key in (*_NAMES, "constraints", "bounds", "constants")},
        **{key: FIT["options"][key] for key in ("where?", "level", "derived")},
        "n": FIT["estimates"]["n"],
        "has_error_bars": bool,
    },
    "parts": [
        {
            **{key: form for key, form in FIT["estimates"].items() if key.removesuffix("?") in _ESTIMATES},
            "exact?": {"coefficients": [_FRACTION], "s_r": _FRACTION},
        }
    ],
    "search?": FIT["search?"],
    "equations?": [{"fit": dict, "s_r?": _SIZE, "dof?": _SIZE}],
    "observations?": [{"model": FIT["model"], "weight": _SIZE, "residual": _NUMBER, "unit_error": _SIZE}],
}


def system_sections(fit: JointResult) -> dict[str, Any]:
    model = fit.model
    system = {
        "text": str(model),
        **{key: getattr(model, key) for key in _NAMES},
        "constants": [[name, to_tree(value)] for name, value in model.values],
        "constraints": [[*map(to_tree, row)] for row in model.constraints],
        "bounds": [[*map(to_tree, row)] for row in model.bounds],
        "where": fit.where,
        "level": fit.level,
        "derived": [[name, to_tree(formula)] for name, formula in fit.formulas.items()],
        "n": fit.n,
        "has_error_bars": fit.absolute,
    }
    sections = {"system": system, "parts": [*map(_part_section, fit.parts)], "equations": None, "observations": None}
    sections["search"] = search_section(fit)
    if isinstance(fit, FittedSystem):
        pairs = zip(fit.each, fit.misfits, strict=True)
        sections["equations"] = [{"fit": saving.sections_of(own), "s_r": s_r, "dof": dof} for own, (s_r, dof) in pairs]
    elif isinstance(fit, Adjustment):
        rows = zip(model.equations, fit.adjusted, strict=True)
        sections["observations"] = [{"model": saving.model_section(own), **row._asdict()} for own, row in rows]
    return sections


def _part_section(fitted: FittedPart) -> dict[str, Any]:
    exact = None
    if fitted.exact:
        values, s_r = fitted.exact
        exact = {"coefficients": [*map(fraction_text, values)], "s_r": fraction_text(s_r)}
    return {key: getattr(fitted.solved, key) for key in _ESTIMATES} | {"exact": exact}


def system_from(saved: Any) -> JointResult:
    check(saved, _SYSTEM, "fit")
    fit = _system(saved)
    restore_search(fit, saved["search"])
    return fit


def _system(saved: Any) -> JointResult:
    system = saved["system"]
    require(bool(saved["equations"]) != bool(saved["observations"]), "fit.equations")
    each = tuple(restoring.result_from(own["fit"]) for own in saved["equations"] or ())
    observed = [restoring.model_from(own["model"], ridge=False) for own in saved["observations"] or ()]
    model = _model(system, [*(fit.model for fit in each), *observed])
    parts = [_part(*pair) for pair in zip(parts_of(model), saved["parts"], strict=True)]
    names = [*model.coefficients, *model.searched]
    formulas = {name: read_tree(tree, names) for name, tree in system["derived"]}
    fields = {"count": int(system["n"]), "where": system["where"], "level": system["level"], "formulas": formulas}
    if observed:
        require(not model.variables, "fit.observations")
        adjusted = tuple(Adjusted(*(own[key] for key in Adjusted._fields)) for own in saved["observations"])
        fields |= {"adjusted": adjusted, "has_error_bars": system["has_error_bars"]}
        return Adjustment.joining(model, parts, no_data(), weighting=None, **fields)
    weightings = [fit.weighting for fit in each if fit.weighting]
    weighting = SystemWeighting.of(model, weightings) if weightings else None
    seen = each[0].seen._replace(totals=None, extent=None)  # Those are the first equation's own.
    fit = FittedSystem.joining(model, parts, seen, weighting=weighting, each=each, **fields)
    vars(fit)["misfits"] = [(own["s_r"], own["dof"]) for own in saved["equations"]]
    return fit


def _model(saved: Any, equations: list[Model]) -> Model:
    names = {key: tuple(saved[key]) for key in _NAMES}
    for key in ("coefficients", "variables", "searched"):
        used = {name for equation in equations for name in getattr(equation, key)}
        require(sorted(names[key]) == sorted(used), f"fit.system.{key}")
    width = len(names["coefficients"]) + 1
    return Model.from_fields(
        left=stacked([equation.left for equation in equations]),
        terms=tuple(map(stacked, terms_by_coefficient(equations, names["coefficients"]))),
        offset=stacked([equation.offset for equation in equations]),
        constants=names["searched"],
        values=tuple((name, read_tree(tree, ())) for name, tree in saved["constants"]),
        constraints=tuple(restoring.fractions_from(row, width) for row in saved["constraints"]),
        bounds=tuple(restoring.fractions_from(row, width) for row in saved["bounds"]),
        divisors=tuple(dict.fromkeys(each for equation in equations for each in equation.divisors)),
        undecided=None,
        equations=tuple(equations),
        **names,
    )


def _part(part: Part, saved: Any) -> FittedPart:
    solved = restoring.solved_from(saved | _ABSENT)
    size = len(part.names)
    require(solved.coefficients.shape == (size,) and len(solved.root) == size, "the number of coefficients")
    require(np.isfinite(solved.root).all() and solved.n >= solved.root.shape[1], "a standard error")
    if not saved["exact"]:
        return FittedPart(part, solved)
    values: list[Fraction] = [*map(restoring.fraction_from, saved["exact"]["coefficients"])]
    require(len(values) == size, "the number of coefficients")
    return FittedPart(part, solved, Exact(values, restoring.fraction_from(saved["exact"]["s_r"])))
