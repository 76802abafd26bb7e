"""The lessons in which a grid or an interval stands in for the data."""

import sympy as sp

from lsqsym.algebra import Derivation
from lsqsym.algebra.grid import grid_weights, parse_axes, parse_grid, symbols_of
from lsqsym.algebra.grid_formulas import GridFormulas
from lsqsym.algebra.integrals import Interval
from lsqsym.api.lesson_rows import given_number
from lsqsym.api.lesson_spec import LessonSpec
from lsqsym.errors import LsqError
from lsqsym.lesson import grid_formulas, outline
from lsqsym.lesson.outline import Parts
from lsqsym.lesson.problem import Problem
from lsqsym.model import parse_formula


def on_grid(spec: LessonSpec, derivation: Derivation) -> Parts:
    model, route = derivation.model, spec.route or "calculus"
    axes = parse_axes(spec.axes, dict(model.values))
    symbols = symbols_of(axes)
    p = Problem.of_model(derivation, spec.statistics, reserved=symbols)
    if symbols:
        grid = GridFormulas(model, axes)
        if grid.count.is_Symbol:
            p.n = p.write(grid.count)
        parts = outline.linear(p, route)
        parts["On the grid"] = grid_formulas.steps(p, grid, with_variances=spec.properties)
    else:
        parts = outline.linear(p, route, grid_weights(model, parse_grid(spec.axes, dict(model.values))))
    return outline.with_properties(parts, outline.properties_of(p)) if spec.properties else parts


def on_interval(spec: LessonSpec, p: Problem, interval: Interval) -> Parts:
    model, x, at = p.model, interval.variable, spec.at or {}
    # Beside unknown functions nothing is evaluated, so the left side and the constants may stay as names.
    needed = model.inputs if model.unknown_functions else (*model.variables, *model.constants)
    if others := [name for name in needed if name != x.name]:
        raise LsqError(
            f"On an interval of {x}, {others[0]} has no value. Put a known function on the left, "
            f'as in "exp({x}) = a + b*{x}", and fix other names with --const.'
        )
    weight = sp.S.One if spec.weights is None else parse_formula(spec.weights, dict(model.values))
    if others := sorted({symbol.name for symbol in weight.free_symbols} - {x.name, *model.constants}):
        raise LsqError(
            f"On an interval, the weight is a formula of {x}, and {others[0]} has no value. "
            f"Give --const {others[0]}=VALUE."
        )
    if set(at) - set(model.variables):
        raise LsqError(f"--at needs a value for {x}, and for nothing else.")
    point = {name: given_number(value, "--at") for name, value in at.items()}
    return outline.continuous(p.over_interval(), interval, weight, point)
