"""The order of a lesson. A step is a title and a function that yields blocks; add one by listing it here."""

from collections.abc import Container, Iterable, Mapping
from fractions import Fraction
from itertools import chain, count

import sympy as sp

from lsqsym.algebra.grid import GridWeights
from lsqsym.algebra.integrals import Integrals, Interval
from lsqsym.errors import LsqError
from lsqsym.lesson import (
    calculus,
    closed_form,
    conditioning,
    curve,
    curved,
    errors,
    gauss_newton,
    grid,
    hessian,
    interval,
    matrices,
    plots,
    properties,
    residuals,
    restrictions,
    solving,
    system,
    transformed,
    vectors,
    waves,
    worked,
)
from lsqsym.lesson.document import Block, Document, Section, prose
from lsqsym.lesson.problem import Problem

Steps = dict[str, Iterable[Block]]
Parts = dict[str, Steps]
Point = Mapping[str, Fraction]
_BACK, _COMPARE = "Transform back", "Compare with the direct fit"
_ERRORS = "Find the standard errors"
_IN_NUMBERS = "With the data", "On the grid"
PROPERTIES = "The properties of the estimates"
TITLE = "Fitting by least squares"


def document(parts: Parts, wanted: Container[int] | None = None, title: str = TITLE) -> Document:
    """The steps keep their numbers, whichever are `wanted`."""
    number, found = count(1), []
    for part, steps in parts.items():
        numbered = [(next(number), name, blocks) for name, blocks in steps.items()]
        chosen = [
            Section((f"{k}. {name}",), tuple(blocks)) for k, name, blocks in numbered if wanted is None or k in wanted
        ]
        if chosen:
            found.append(Section((part,), tuple(chosen)))
    if not found:
        raise LsqError(f"This lesson has steps 1 to {next(number) - 1}, and --steps names none of them.")
    return Document(title, tuple(found))


def routes(p: Problem, route: str, derivatives: Iterable[Block], in_matrices: Steps, written: Steps) -> Parts:
    """The ways to the normal equations that were asked for. The `written` steps go on from those equations."""
    parts: Parts = {}
    if route in ("calculus", "all"):
        parts["The calculus route"] = {"Set each derivative to zero": derivatives, **written}
    if route in ("matrix", "all"):
        parts["The matrix route"] = in_matrices
    if route in ("projection", "all"):
        parts["The projection route"] = (
            {"See why it fails here": [prose(restrictions.NO_PROJECTION)]}
            if p.restricted
            else {"Find the nearest point": vectors.projection(p)}
        )
    if "The calculus route" not in parts:
        parts["The equations, written out"] = written
    return parts


def linear(p: Problem, route: str, data: worked.Worked | GridWeights | None = None, at: Point | None = None) -> Parts:
    parts: Parts = {"The problem": {"State the model": calculus.model(p), **added_to_misfit(p)}}
    written: Steps = {"Collect the normal equations": system.collected(p, after_matrices=route == "matrix")}
    if p.family:
        written["Recognise the kind of model"] = calculus.general_form(p)
    rounding = () if isinstance(data, worked.Worked) else conditioning.in_general(p)
    written["Solve in closed form"] = chain(closed_form.solved(p), rounding)
    written[_ERRORS] = errors.formulas(p)
    in_matrices: Steps = {
        "Stack the rows": vectors.rows(p),
        "Differentiate in matrix form": vectors.gradient(p),
        "Compare, entry by entry": vectors.agreement(p),
    }
    parts |= routes(p, route, calculus.derivatives(p), in_matrices, written)
    if isinstance(data, GridWeights):
        parts["On the grid"] = {"Put in the points": grid.sums(p, data), "Read off the weights": grid.weights(p, data)}
    elif data:
        steps = parts["With the data"] = with_data(data, route)
        steps["Solve the system"] = chain(steps["Solve the system"], conditioning.on_data(data))
        steps["Use the fitted model"] = curve.fitted_model(data, at or {})
        if not p.restricted and (route in ("projection", "all") or data.fit.null_space):
            steps["Check the projection"] = residuals.projection(data)
    return parts


def amended(parts: Parts, steps: Mapping[str, Iterable[Block] | None]) -> Parts:
    """With these in place of the steps of the same titles. None leaves a step out."""
    return {
        part: {name: blocks for name in own if (blocks := steps.get(name, own[name])) is not None}
        for part, own in parts.items()
    }


def with_properties(parts: Parts, steps: Steps) -> Parts:
    """They come before any numbers, and take the place of the standard errors' formulas, which they derive."""
    parts = amended(parts, {_ERRORS: None})
    in_numbers = {title: parts.pop(title) for title in _IN_NUMBERS if title in parts}
    return {**parts, PROPERTIES: steps, **in_numbers}


def properties_of(p: Problem, *, absolute: bool = False) -> Steps:
    return properties.steps(p, absolute=absolute) | hessian.steps(p)


def added_to_misfit(p: Problem) -> Steps:
    added = {"the penalty": p.ridge != 0, "the constraints": p.multipliers}
    return {"Add " + " and ".join(filter(added.get, added)): restrictions.objective(p)} if p.restricted else {}


def with_data(w: worked.Worked, route: str) -> Steps:
    steps: Steps = {"Tabulate the sums": solving.sums(w)}
    if route in ("matrix", "all"):
        steps["Multiply the matrices"] = matrices.in_numbers(w)
    steps["Solve the system"] = solving.solution(w)
    if waves.pairs(w.p):
        steps["Find the amplitude and the phase"] = waves.amplitudes(w)
    steps["Measure the fit"] = residuals.quality(w)
    steps["Work out the standard errors"] = errors.in_numbers(w)
    return steps


def linearised(way: transformed.Linearisation, fit: transformed.TransformedFit | None, at: Point) -> Parts:
    parts: Parts = {
        "The problem": {"State the model": curved.statement(way.p), "Make it linear": transformed.transform(way)},
        "The linear fit": {
            "Set each derivative to zero": calculus.derivatives(way.line),
            "Collect the normal equations": system.collected(way.line),
            "Solve in closed form": closed_form.solved(way.line),
        },
    }
    back: Steps = {_BACK: transformed.back(way, fit)}
    if fit:
        parts["With the data"] = with_data(fit.w, "calculus") | {"Plot the linear fit": map(plots.of_linear, [fit.w])}
        back["Use the curved model"] = transformed.used(fit, at)
    return parts | {"Back to the curve": back | {_COMPARE: transformed.compared(way, fit)}}


def answers(fit: worked.Worked | transformed.TransformedFit) -> tuple[Block, ...]:
    """The calculation alone, for a key whose derivation stands elsewhere."""
    steps = with_data(fit if isinstance(fit, worked.Worked) else fit.w, "calculus")
    if isinstance(fit, transformed.TransformedFit):
        steps |= {_BACK: transformed.back(fit.way, fit), _COMPARE: transformed.side_by_side(fit)}
    return tuple(Section((f"{k}. {name}",), tuple(blocks)) for k, (name, blocks) in enumerate(steps.items(), 1))


def iterative(
    p: Problem, data: curved.Curved | None, starts: Mapping[str, float], at: Point, remarks: Iterable[Block]
) -> Parts:
    parts: Parts = {
        "The problem": {
            "State the model": [*curved.statement(p), *remarks],
            "Set each derivative to zero": gauss_newton.derivatives(p),
        },
        "The Gauss–Newton method": {
            "Find the Jacobian": gauss_newton.jacobian(p),
            "Form the normal equations of one step": gauss_newton.step(p),
        },
    }
    if data:
        history = gauss_newton.iterations(data, starts)
        parts["With the data"] = {
            "Take the first step": gauss_newton.first_step(data, history, chosen=bool(starts)),
            "Iterate": gauss_newton.table(data, history, at),
        }
    return parts


def continuous(p: Problem, over: Interval, weight: sp.Expr, at: Point) -> Parts:
    parts: Parts = {
        "The problem": {"State the model": interval.statement(p, over, weight), **added_to_misfit(p)},
        "The calculus route": {"Set each derivative to zero": calculus.derivatives(p)},
    }
    if p.model.unknown_functions:  # Their integrals have no values.
        parts["The calculus route"]["Collect the normal equations"] = system.collected(p)
        parts["The calculus route"]["Solve in closed form"] = closed_form.solved(p)
    else:
        a = interval.Approximation(p, Integrals(over, weight))
        parts["On the interval"] = {
            "Evaluate the integrals": interval.evaluated(a),
            "Solve the system": interval.solved(a),
            "Measure the fit": interval.measured(a, at),
        }
    return {
        part: {name: interval.integrated(p, over, blocks) for name, blocks in steps.items()}
        for part, steps in parts.items()
    }
