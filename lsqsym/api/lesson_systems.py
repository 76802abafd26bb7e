"""The lessons on several equations, on observation equations and on Ax = b, and the options that they take."""

from collections.abc import Sequence
from dataclasses import fields
from fractions import Fraction
from typing import Any

import sympy as sp

from lsqsym.algebra import Derivation, ExactRows, refuse_identities
from lsqsym.algebra.identities import changed_by, undetermined
from lsqsym.api.lesson_rows import read_rows
from lsqsym.api.lesson_spec import ARRAYS, LINEAR_ROUTES, UNNAMED_WEIGHTS, LessonSpec, refuse_first, refuse_unknowns_in
from lsqsym.errors import LsqError
from lsqsym.fitting import FitSpec, needs
from lsqsym.fitting.systems.parts import parts_of
from lsqsym.fitting.systems.problem import require_variables
from lsqsym.fitting.systems.weights import SystemWeighting, read_any_weighting, weights_of_observations
from lsqsym.fitting.weighting import Weighting
from lsqsym.lesson import matrix_form, properties
from lsqsym.lesson.document import Block
from lsqsym.lesson.outline import PROPERTIES, Parts, properties_of, with_properties
from lsqsym.lesson.restrictions import NO_PROJECTION
from lsqsym.lesson.systems import outline
from lsqsym.lesson.systems.observations import Observations, hessian_steps
from lsqsym.lesson.systems.problem import SystemProblem
from lsqsym.lesson.worked import Worked
from lsqsym.model import Model, to_text
from lsqsym.model.matrix_form import MatrixForm
from lsqsym.tables import Table

_FOR_ALL = ("route", "notation", "steps", "weighted", "properties", "title")
_FOR_OBSERVATIONS = (*_FOR_ALL, "weights", "sigma", "subject_to", "round", "figures")
_FOR_SYSTEMS = (*_FOR_OBSERVATIONS, "at")
_ONE_ROW = {"": [Fraction(0)]}  # Observation equations hold their own numbers, so they are evaluated once.


def of_matrix_form(spec: LessonSpec, form: MatrixForm, others: dict[str, Any]) -> Parts:
    """`others` are the options for reading a model and its data, and there is nothing here for them to name."""
    subject = "the general matrix derivation"
    _refuse_given(others, subject)
    _refuse_options(spec, _FOR_ALL, subject)
    return matrix_form.lesson(form, spec.route or "calculus", weighted=spec.weighted, with_properties=spec.properties)


def of_system(spec: LessonSpec, fitting: FitSpec, model: Model, table: Table | None) -> Parts:
    if table:
        require_variables(model)
    is_observations = model.is_observations
    subject = "observation equations" if is_observations else "several equations"
    _refuse_given({"levels": fitting.levels, "search": fitting.search}, subject)
    _refuse_options(spec, _FOR_OBSERVATIONS if is_observations else _FOR_SYSTEMS, subject)
    model = model.restricted(spec.subject_to)
    require_derivable(model)
    if model.constraints and spec.route == "projection":
        raise LsqError(f"{NO_PROJECTION} Choose --route calculus or matrix.")
    refuse_identities(model)
    return _of_observations(spec, model) if is_observations and not table else _of_rows(spec, model, table)


def require_derivable(model: Model) -> None:
    """Refuses several equations that the normal equations alone do not solve."""
    if model.searched:
        raise LsqError(
            f"Several equations are derived only if they are linear in their unknowns, and these are not linear in "
            f"{', '.join(model.searched)}. Give --const {model.searched[0]}=VALUE, or fit them with `lsqsym fit`."
        )
    obstacles = {
        "A bound is derived only for one equation. If it binds, give it as an equality.": model.bounds,
        "A ridge is derived only for one equation. Leave it out.": model.ridge,
        "A lag or a mean is derived only for one equation. Put its values in a column.": model.lags or model.means,
    }
    refuse_first(obstacles)


def _groups(model: Model) -> list[tuple[int, ...]]:
    """A lesson gives the same equations a scatter of their own as a fit does."""
    return [part.places for part in parts_of(model)]


def shown(subject: Model | Derivation) -> tuple[Block, ...]:
    """For a notebook. Any model can be stated, even one that has no lesson."""
    derivation = Derivation(subject) if isinstance(subject, Model) else subject
    kind = SystemProblem if derivation.has_rows else Observations
    p = kind.of_model(derivation)
    return (p.statements(),) if isinstance(subject, Model) else (p.statements(), *outline.in_brief(p))


def _no_meaning(option: str, subject: str) -> LsqError:
    return LsqError(f"A lesson on {subject} does not take --{option.replace('_', '-')}. Leave it out.")


def _refuse_given(options: dict[str, Any], subject: str) -> None:
    if given := [name for name, value in options.items() if value]:
        raise _no_meaning(given[0], subject)


def _refuse_options(spec: LessonSpec, allowed: Sequence[str], subject: str) -> None:
    for field in fields(spec):
        if field.name not in allowed and getattr(spec, field.name) is not field.default:
            raise _no_meaning(field.name, subject)
    if spec.route not in (None, *LINEAR_ROUTES):
        raise LsqError(f"For {subject}, choose a --route from {', '.join(LINEAR_ROUTES)}.")


def _of_rows(spec: LessonSpec, model: Model, table: Table | None) -> Parts:
    if table and spec.weighted and spec.weights is None:
        raise LsqError(UNNAMED_WEIGHTS)
    if not table and (spec.at or spec.rounding):
        raise LsqError("--at, --round and --figures need data.")
    weightings = _weightings(spec, model, table)
    columns = [*dict.fromkeys(name for each in weightings for name in each.columns)]
    weights = [each.weight for each in weightings]
    derivation = Derivation(model, weighted=spec.weighted, weights=weights, has_rows=True)
    p = SystemProblem.of_model(derivation, spec.statistics, weight_columns=columns).grouped(_groups(model))
    w, at = None, {}
    if table:
        with_weights = model.replace(variables=tuple(dict.fromkeys([*model.variables, *columns])))
        rows = read_rows(table, with_weights, None, spec.at or {}, {})
        _require_positive(weightings, ExactRows(rows.columns))
        w, at = Worked(p, rows.columns, None, spec.rounding, rows.remarks), dict(rows.at)
    absolute = spec.sigma is not None
    parts = outline.of_system(p, spec.route or "calculus", w, at, absolute=absolute)
    return with_properties(parts, properties_of(p, absolute=absolute)) if spec.properties else parts


def _weightings(spec: LessonSpec, model: Model, table: Table | None) -> Sequence[Weighting]:
    weighting, arrays = read_any_weighting(model, spec.weights, spec.sigma, table.names if table else ())
    if not table:
        refuse_unknowns_in(weighting, model)
    if not isinstance(weighting, SystemWeighting):
        return ()
    if arrays:
        raise LsqError(ARRAYS)
    if weighting.follows_fit:
        raise LsqError("There is no lesson on weights that are a formula of fitted. Use a formula of the columns.")
    if any(each.of_inputs for each in weighting.each):
        needs.refuse_with_several_equations(needs.INPUT_BARS)
    if any(formula.is_nonpositive for _, formula in weighting.formulas):
        raise LsqError("A weight or an error bar that is one number must be positive.")
    return weighting.each


def _require_positive(weightings: Sequence[Weighting], rows: ExactRows) -> None:
    for _, formula in (pair for each in weightings for pair in each.formulas):
        if (least := min(rows[formula])) <= 0:
            raise LsqError(
                f"In a lesson on several equations every weight and error bar must be positive, but {to_text(formula)} "
                f"is {float(least):g} in a row. Take that row out of the data."
            )


def _of_observations(spec: LessonSpec, model: Model) -> Parts:
    absolute = spec.sigma is not None
    is_given = absolute or spec.weights is not None
    weights = weights_of_observations(model, spec.weights, spec.sigma) if is_given else []
    if 0 in weights:
        raise LsqError("An observation with a weight of zero counts for nothing. Leave its equation out.")
    derivation = Derivation(model, weighted=spec.weighted, weights=weights)
    p = Observations.of_model(derivation, spec.statistics).grouped(_groups(model))
    has_symbols = any(each.free_symbols for part in p.parts for each in (part.weight, part.response, *part.terms))
    has_symbols |= bool(sp.Tuple(*model.constraints).free_symbols)
    if has_symbols and spec.rounding:
        raise LsqError("--round and --figures need observations and weights that are numbers.")
    w = None if has_symbols else Worked(p, _ONE_ROW, None, spec.rounding)
    if w and w.fit.null_space:
        raise undetermined(model, changed_by(model, w.fit.null_space))
    parts = outline.of_observations(p, spec.route or "calculus", w, absolute=absolute)
    if spec.properties:  # The standard errors' own step stays, since it has this matrix's entries.
        parts[PROPERTIES] = {**properties.steps(p, absolute=absolute), **hessian_steps(p)}
    return parts
