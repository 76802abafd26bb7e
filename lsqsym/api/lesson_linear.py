"""A linear model's lesson: the ordinary one, after a step for each thing that changes its basis, weights or bounds."""

from collections.abc import Collection
from dataclasses import replace

from lsqsym.api import lesson_changes
from lsqsym.api.lesson_changes import Change, FittedRows
from lsqsym.api.lesson_spec import LessonSpec
from lsqsym.fitting import FitSpec, pose
from lsqsym.fitting.fit import solve_rows
from lsqsym.fitting.levels_and_knots import with_levels_and_knots
from lsqsym.fitting.weighting import Weighting
from lsqsym.lesson import bounds, calculus, categories, curve, deming, errors, outline, reweighting, serial, splines
from lsqsym.lesson.data import LessonRows
from lsqsym.lesson.deming_data import WorkedLine
from lsqsym.lesson.outline import Parts, Steps
from lsqsym.lesson.problem import Problem
from lsqsym.model import Model
from lsqsym.model.expansion import Levels, require_categories, with_breaks
from lsqsym.model.markers import ORDER, breaks_of, size_of
from lsqsym.tables import Table


def with_levels(model: Model, fitting: FitSpec, table: Table | None) -> tuple[Model, Levels, list[object]]:
    """The model with its break points, its levels, and the categories and splines for which an example was assumed."""
    require_categories(model, fitting.levels)
    if not model.has_categories_or_splines:
        return model, {}, []
    if table:
        problem = pose(fitting, table)
        problem = with_levels_and_knots(problem, problem.read())
        return model.replace(terms=problem.model.terms, undecided=None), problem.levels, []
    levels = {name: fitting.levels.get(name, ("A", "B", "C")) for name in model.categories}
    even = {each: range(size_of(each) - ORDER + 2) for each in model.splines if not breaks_of(each)}
    placed = with_breaks(model, even)
    assumed = [*(levels.keys() - fitting.levels.keys()), *(set(placed.splines) - set(model.splines))]
    return placed, levels, assumed


def _fitted(p: Problem, fitting: FitSpec, table: Table, exact: LessonRows) -> FittedRows:
    problem = pose(replace(fitting, ridge=float(p.ridge_value or 0) if p.ridge else None), table)
    rows = problem.read()
    return FittedRows(exact, problem, rows, solve_rows(with_levels_and_knots(problem, rows), rows))


def _change(p: Problem, fitting: FitSpec, weighting: Weighting | None, data: FittedRows | None) -> Change | None:
    if fitting.loss:
        return lesson_changes.under_loss(p, fitting.loss, weighting, data)
    if fitting.errors == "ar1":
        return lesson_changes.with_serial_errors(p, weighting, data)
    return lesson_changes.with_input_errors(p, weighting, data) if weighting and weighting.of_inputs else None


def _straight_line(p: Problem, spec: LessonSpec, weighting: Weighting | None) -> deming.Line | None:
    """Where errors in an input leave a closed form. The other routes have only the iteration's normal equations."""
    if not weighting or len(weighting.of_inputs) != 1 or spec.route not in (None, "calculus") or spec.loss:
        return None
    ((x, of_x),) = weighting.of_inputs
    is_of_left = weighting.formulas and not weighting.is_propagated
    return deming.line_of(p, deming.Bars(x, of_x, weighting.formulas[0][1])) if is_of_left else None


def _of_line(line: deming.Line, spec: LessonSpec, stated: Steps, data: FittedRows | None) -> Parts:
    parts: Parts = {
        "The problem": stated | {"Measure the distance to the line": deming.distances(line)},
        "The calculus route": deming.derivation(line),
    }
    if data:
        worked = WorkedLine(line, data.exact)
        used = data.exact.worked(line.p, spec.rounding, worked.solution)
        parts["With the data"] = {
            "Tabulate the sums": worked.sums(),
            "Work out the coefficients": worked.solved(),
            "Measure the fit": worked.misfit(),
            "Work out the standard errors": errors.given(line.p, data.result.standard_errors),
            "Use the fitted model": curve.fitted_model(used, data.exact.at),
        }
    return parts


def linear(
    p: Problem,
    spec: LessonSpec,
    fitting: FitSpec,
    weighting: Weighting | None,
    given: tuple[Table, LessonRows] | None,
    assumed: Collection[object],
) -> Parts:
    data = _fitted(p, fitting, *given) if given and (spec.change or p.model.bounds) else None
    line = _straight_line(p, spec, weighting)
    change = None if line else _change(p, fitting, weighting, data)
    measured = given[1] if given else None
    q, rows = (change.p, change.rows) if change else (p, measured)
    steps: Steps = {"State the model": calculus.model(p, changed=bool(line or change or p.model.bounds))}
    if p.model.categories:
        steps["Give each level a column"] = categories.indicators(p, assumed)
    if p.model.splines:
        steps["Write the spline in B-splines"] = splines.basis(p, assumed)
    if line:
        return _of_line(line, spec, steps, data)
    if change:
        steps |= change.steps
    elif weighting and (weighting.absolute or p.weight_columns):
        p.weight_formula = weighting.weight
        steps["Choose the weights"] = reweighting.formula(p, weighting.weight, absolute=weighting.absolute)
    held = None
    if p.model.bounds:
        if data and rows:
            held = lesson_changes.held_bounds(q, data.result, lambda trial: rows.worked(trial, None))
        order = [*dict.fromkeys([*(held or ()), *q.model.bounds])]
        every, q = (q.with_model(bounds.holding(q.model, each)) for each in (order, held or ()))
        steps["Add the bounds"] = bounds.conditions(every, order, None if held is None else len(held))

    w, at = (rows.worked(q, spec.rounding), rows.at) if rows else (None, {})
    parts, instead = outline.linear(q, spec.route or "calculus", w, at), Steps()
    parts["The problem"] = steps | {name: each for name, each in parts["The problem"].items() if name not in steps}
    if w and held is not None:
        parts["With the data"]["Check the bounds"] = bounds.check(w, len(held))
    if w and measured and q.left != p.left:
        instead["Use the fitted model"] = curve.fitted_model(measured.worked(p, spec.rounding, w.solution), at)
    if spec.change and not p.ridge:
        if fitting.errors == "ar1":
            instead["Find the standard errors"] = serial.averaging(p, absolute=spec.sigma is not None)
        elif spec.loss:
            instead["Find the standard errors"] = errors.under_loss()
        else:
            instead["Find the standard errors"] = errors.formulas(q, absolute=True)
        instead["Work out the standard errors"] = errors.given(q, data.result.standard_errors) if data else ()
    parts = outline.amended(parts, instead)
    if spec.properties:
        return outline.with_properties(parts, outline.properties_of(q, absolute=spec.sigma is not None))
    return parts
