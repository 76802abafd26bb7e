"""Which kind of lesson a model gets, and what that kind needs."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import sympy as sp

from lsqsym.algebra import derive
from lsqsym.algebra.general import Family
from lsqsym.algebra.integrals import parse_interval
from lsqsym.algebra.transformations import transformation
from lsqsym.api import lesson_systems
from lsqsym.api.fits import fit
from lsqsym.api.lesson_linear import linear, with_levels
from lsqsym.api.lesson_points import on_grid, on_interval
from lsqsym.api.lesson_rows import given_number, read_rows
from lsqsym.api.lesson_spec import CURVED_ROUTES, LINEAR_ROUTES, LessonSpec, refuse_first, refuse_unknowns_in
from lsqsym.api.lesson_spheres import of_sphere
from lsqsym.codegen.search import Search
from lsqsym.errors import LsqError
from lsqsym.fitting import FitSpec
from lsqsym.fitting.needs import INPUT_BARS, LAG_OF_LEFT, refuse_clashes
from lsqsym.fitting.posing import read_model, read_model_against, table_for
from lsqsym.fitting.weighting import Weighting, read_weighting
from lsqsym.lesson import outline
from lsqsym.lesson.curved import Curved
from lsqsym.lesson.data import LessonRows
from lsqsym.lesson.document import prose
from lsqsym.lesson.outline import Parts
from lsqsym.lesson.problem import Problem, derivation_of
from lsqsym.lesson.restrictions import NO_PROJECTION
from lsqsym.lesson.transformed import Linearisation, TransformedFit
from lsqsym.model import Model
from lsqsym.model.expansion import Levels, expanded
from lsqsym.model.level_constraints import restricted_with_levels
from lsqsym.model.means import refuse_borrowing, with_values


def of_family(spec: LessonSpec) -> Parts:
    spec.check_for_one_equation(has_data=False)
    family = Family(str(spec.family), constant=spec.constant, weighted=spec.weighted)
    p = Problem.of_family(family, spec.statistics)
    return _with_properties(spec, p, outline.linear(p, spec.route or "calculus"))


def _with_properties(spec: LessonSpec, p: Problem, parts: Parts) -> Parts:
    return outline.with_properties(parts, outline.properties_of(p)) if spec.properties else parts


def _refuse_beside_properties(spec: LessonSpec, obstacles: Mapping[str, object]) -> None:
    """They hold where each estimate is unbiased, and is a sum of the measured values with fixed factors."""
    if spec.properties and (obstacle := next(filter(obstacles.get, obstacles), None)):
        raise LsqError(f"--properties is for estimates that are linear and unbiased, but {obstacle}. Leave it out.")


def _obstacles_in_model(spec: LessonSpec, model: Model) -> dict[str, object]:
    return {
        "--over has no random errors": spec.over,
        "a circle's or a sphere's terms hold the errors": model.sphere,
        "a lag of the left side holds earlier errors": model.lags_of_left,
        f"the model is not linear in {', '.join(model.searched)}": model.searched,
    }


def _obstacles_in_method(spec: LessonSpec, model: Model, weighting: Weighting | None) -> dict[str, object]:
    return {
        "a ridge biases the estimates": model.ridge,
        "a bound biases the estimates": model.bounds,
        "error bars on an input say that the terms are not exact": weighting and weighting.of_inputs,
        f"{spec.change} takes its weights from the measured values": spec.loss or spec.change == "--errors ar1",
        "these weights depend on what was measured": weighting and model.measured in weighting.columns,
    }


def of_model(spec: LessonSpec, fitting: FitSpec, data: Any) -> Parts:
    table = None if data is None else table_for(fitting, data)
    model, search = read_model_against(fitting, table) if table else read_model(fitting, None)
    interval = parse_interval(spec.over, dict(model.values)) if spec.over else None
    if table and (unset := model.unset_constants):
        raise LsqError(f"The constant {unset[0]} needs a value to fit data: give --const {unset[0]}=VALUE.")
    if model.equations:
        return lesson_systems.of_system(spec, fitting, model, table)
    spec.check_for_one_equation(has_data=table is not None)
    _refuse_beside_properties(spec, _obstacles_in_model(spec, model))
    if model.sphere:
        return of_sphere(spec, model, table)
    if model.unknown_functions:
        _require_no_values(spec, model)
    model.require_shared_search("A lesson")
    if model.searched and (other := spec.change or (model.has_categories_or_splines and "A category or a spline")):
        raise LsqError(f"{other} has a lesson only in a linear model. Give --const {model.searched[0]}=VALUE.")
    weighting = read_weighting(model, spec.weights, spec.sigma, table.names if table else ())[0]
    if not table:
        refuse_unknowns_in(weighting, model)
    if weighting and weighting.follows_fit:
        raise LsqError(
            "There is no lesson on weights that are a formula of fitted, which change from round to round. "
            "`lsqsym fit` takes them. For a lesson on one round, put its weights in a column."
        )
    if weighting and weighting.of_inputs and model.unknown_functions:
        raise LsqError("Error bars on an input need the slope of each unknown function. Leave them out.")
    if weighting and weighting.of_inputs:
        refuse_clashes([*fitting.methods, INPUT_BARS])
    if weighting and any(each.is_nonpositive for _, each in weighting.formulas):
        raise LsqError("A weight or an error bar that is one number must be positive.")
    _refuse_beside_borrowing(spec, fitting, model, weighting)
    if model.searched and spec.weights and not table:
        raise LsqError("For a curved model, --weights needs data. For weights in symbols, give --weighted.")
    model, levels, assumed = with_levels(model, fitting, table)
    rows = read_rows(table, model, weighting, spec.at or {}, levels) if table else None
    if rows and model.searched and model.open_means:
        model = with_values(model, rows.means)
    if model.searched and (spec.route in (None, *CURVED_ROUTES) and not (spec.grid or interval)):
        given = zip(fitting.search.names, fitting.search.wanted, strict=True) if fitting.search else ()
        return _curved(spec, model, rows, search, {name: each for name, each in given if isinstance(each, float)})
    if model.searched and (rows or spec.grid or interval or not model.terms):
        raise LsqError(
            f"The model is not linear in {', '.join(model.searched)}, so the normal equations cannot give that. "
            f"Fix it with --const {model.searched[0]}=VALUE{'' if spec.grid or interval else ', or leave out --route'}."
        )
    if spec.route in CURVED_ROUTES:
        raise LsqError(f"The model is linear in its coefficients. Choose a --route from {', '.join(LINEAR_ROUTES)}.")
    penalty, model = _penalty(spec, model, in_numbers=bool(rows or interval)), _restricted(spec, fitting, model, levels)
    _refuse_beside_properties(spec, _obstacles_in_method(spec, model, weighting))
    # A lone column of weights is what the lesson calls w, so it needs no name of its own.
    is_own_column = weighting and weighting.weight.is_Symbol and weighting.weight.name not in model.variables
    weight_columns = weighting.columns if weighting and (spec.change or not is_own_column) else []
    weight_columns = [name for name in weight_columns if name not in model.constants]
    derivation = derivation_of(model, weighted=spec.weighted or bool(weighting and not weighting.of_inputs))
    if spec.grid:
        return on_grid(spec, derivation)
    p = Problem.of_model(derivation, spec.statistics, penalty, levels, () if interval else weight_columns)
    if interval:
        return on_interval(spec, p, interval)
    return linear(p, spec, fitting, weighting, (table, rows) if table and rows else None, assumed)


def _require_no_values(spec: LessonSpec, model: Model) -> None:
    """Refuses what would have to evaluate an unknown function."""
    unknown = f"{model.unknown_functions[0]} is an unknown function"
    mistakes = {
        f"{unknown}, so it has no values on a --grid. Write its formula, or leave out --grid.": spec.grid,
        f"{unknown}, so it has no value --at a point. Write its formula, or leave out --at.": spec.at,
    }
    refuse_first(mistakes)
    if model.searched:
        raise LsqError(
            f"{unknown}, so the model must be linear in its unknowns. To take {model.searched[0]} as known, give "
            f"--const {model.searched[0]}."
        )


def _refuse_beside_borrowing(spec: LessonSpec, fitting: FitSpec, model: Model, weighting: Weighting | None) -> None:
    if spec.grid or spec.over:
        refuse_borrowing(model, "A lesson with --grid or --over")
    if model.lags_of_left:
        refuse_clashes([*fitting.methods, LAG_OF_LEFT])
    if fitting.loss or fitting.errors == "ar1" or (weighting and weighting.of_inputs):
        # Under other weights than its own, the deviations from a mean do not add up to zero.
        refuse_borrowing(model.replace(lags=()), f"A lesson in which {spec.change} reweights the rows")


def _problem(spec: LessonSpec, model: Model) -> Problem:
    return Problem.of_model(derive(model, weighted=spec.weighted or bool(spec.weights)), spec.statistics)


def _penalty(spec: LessonSpec, model: Model, *, in_numbers: bool) -> Fraction | None:
    penalty = None if spec.ridge is None else given_number(spec.ridge, "--ridge")
    if (penalty or 0) < 0 or (model.ridge and in_numbers and penalty is None):
        raise LsqError("--ridge needs a value of zero or more, such as 0.5.")
    return penalty


def _restricted(spec: LessonSpec, fitting: FitSpec, model: Model, levels: Levels) -> Model:
    """With a term for each level."""
    model = restricted_with_levels(model, levels, fitting.subject_to, ridge=spec.ridge is not None)
    if model.constrains_search:
        raise LsqError("A lesson cannot constrain a parameter inside a term. Use lsqsym fit, or give it with --const.")
    model = expanded(model, levels, "A lesson") if model.has_categories_or_splines else model
    if model.ridge and not any(model.penalised):
        raise LsqError("A ridge spares the constant, and this model has no other coefficient. Leave out --ridge.")
    if model.is_restricted and spec.route == "projection":
        raise LsqError(f"{NO_PROJECTION} Choose --route calculus or matrix.")
    if (spec.grid or spec.over) and (model.bounds or model.has_categories_or_splines):
        what = "a bound" if model.bounds else "a category or a spline"
        raise LsqError(f"{'--grid' if spec.grid else '--over'} cannot go with {what}. Give data in its place.")
    return model


def _curved(
    spec: LessonSpec, model: Model, rows: LessonRows | None, search: Search | None, starts: Mapping[str, float]
) -> Parts:
    if spec.restricted or model.is_restricted:
        raise LsqError(
            "A constraint or a ridge is derived only for a linear model. Write the constraint into the model, "
            f"or give --const {model.searched[0]}=VALUE."
        )
    p, asked, obstacle = _problem(spec, model), spec.route == "linearise", []
    found = transformation(model) if asked or not (spec.route or starts) else None
    if asked and not found:
        raise LsqError("No transformation of both sides makes this model linear. Use --route gauss-newton.")
    data, at = (curved_rows(p, rows, search), rows.at) if rows else (None, {})
    if found:
        line = _problem(spec, found.model).transformed(p)
        way = Linearisation(p, line, found)
        if not (data and rows):
            return outline.linearised(way, None, at)
        try:
            fitted = TransformedFit(way, data, rows.worked(line, spec.rounding))
        except LsqError as error:
            if asked or spec.rounding:
                mend = "" if spec.rounding else " Use --route gauss-newton, which needs no transformation."
                raise LsqError(f"{error}{mend}") from None
            obstacle = [prose("A transformation makes the model linear, but not on this data. {why}", why=str(error))]
        else:
            return outline.linearised(way, fitted, at)
    if spec.rounding:
        raise LsqError("The Gauss–Newton method needs unrounded steps to settle. Leave out --round and --figures.")
    return outline.iterative(p, data, starts, at, obstacle)


def curved_rows(p: Problem, rows: LessonRows, search: Search | None = None) -> Curved:
    columns = {name: [*map(float, values)] for name, values in rows.columns.items()}
    model = p.model.replace(lags=(), undecided=None) if p.model.lags else p.model  # The rows hold their lags.
    result = fit(model, columns, weights=rows.weighting, search=search)  # type: ignore[arg-type]
    best = {sp.Symbol(name): value for name, value in result.coefficients.items()}
    return Curved(p, rows.columns, rows.weights, best, rows.remarks)
