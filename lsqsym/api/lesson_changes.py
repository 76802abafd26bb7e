"""What a loss, AR(1) errors, error bars and bounds change: the problem that is solved in the end, and its rows.

Whatever needs iteration comes from the fit itself, so a lesson works its last round and reaches the same answer.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import combinations

import numpy as np
import sympy as sp

from lsqsym import fitting
from lsqsym.algebra import ExactRows
from lsqsym.algebra.evaluate import Array
from lsqsym.errors import LsqError
from lsqsym.fitting import Result
from lsqsym.fitting.orthogonal.fit import nearest_points
from lsqsym.fitting.restrictions import binding
from lsqsym.fitting.rows import Rows
from lsqsym.fitting.serial.correlations import correlations
from lsqsym.fitting.serial.time_steps import steps_of
from lsqsym.fitting.weighting import Weighting
from lsqsym.lesson import bounds, reweighting, serial
from lsqsym.lesson.data import LessonRows
from lsqsym.lesson.outline import Steps
from lsqsym.lesson.problem import Problem
from lsqsym.lesson.worked import Worked
from lsqsym.model.constraints import Constraint, independent
from lsqsym.runtime.active_set import broken_bounds


@dataclass(frozen=True)
class FittedRows:
    """The same rows as fractions and as the fit saw them, and that fit."""

    exact: LessonRows
    problem: fitting.Problem
    rows: Rows
    result: Result


@dataclass(frozen=True)
class Change:
    """The problem and the rows that the rest of the lesson takes, and the step that leads there."""

    p: Problem
    rows: LessonRows | None
    steps: Steps = field(default_factory=dict)


def _fractions(values: Array) -> list[Fraction]:
    return [*map(Fraction, values.tolist())]


def under_loss(p: Problem, name: str, weighting: Weighting | None, data: FittedRows | None) -> Change:
    q, rows, scale, columns = p.with_model(p.model, weighted=True), None, None, []
    if data and (loss := data.result.solved.loss):
        residuals, kept = (each[~np.isnan(each)] for each in (data.result.residuals, data.result.robust_weights))
        own, scale = np.array(data.exact.weights or 1, float), loss.scale
        columns = [*map(_fractions, (residuals, np.sqrt(own) * residuals / scale, own * kept))]
        rows = data.exact.weighed(columns[-1])
    return Change(
        q, rows, {"Replace the squares by a loss": reweighting.loss(q, name, _weight_of(weighting), scale, columns)}
    )


def with_serial_errors(p: Problem, weighting: Weighting | None, data: FittedRows | None) -> Change:
    names = [*(f"{p.stem('zφ').text}{k}" for k in p.indices), p.stem("uv").text]
    *terms, left = map(sp.Symbol, names)
    model = p.model.replace(left=left, terms=tuple(terms), offset=sp.S.Zero, variables=tuple(names))
    q = p.with_model(model, weighted=False)
    q.e = q.letter("εη" if p.e.text != "ε" else "η")
    rows = series = None
    if data and (found := data.result.solved.autoregression):
        links = correlations(steps_of(data.problem, data.rows), found.memory)
        series = serial.Series(found.rho, links.tolist(), found.gaps > 0, found.typical_step)
        exact = ExactRows(data.exact.columns)
        roots = np.sqrt(np.array(data.exact.weights or 1, float))
        old = ((roots * np.array(exact[each], float)).tolist() for each in (*p.terms, p.response))
        columns = {name: serial.differenced(each, series) for name, each in zip(names, old, strict=True)}
        rows = replace(data.exact, columns=columns, weighting=None)
    return Change(q, rows, {"Allow for serial errors": serial.differences(p, q, _weight_of(weighting), series)})


def with_input_errors(p: Problem, weighting: Weighting, data: FittedRows | None) -> Change:
    bars, model, left = dict(weighting.of_inputs), p.model, sp.Symbol(p.stem("YV").text)
    near = {x: sp.Symbol(p.stem("ξχ").text + (str(k) if len(bars) > 1 else "")) for k, x in enumerate(bars, 1)}
    moved = model.replace(
        left=left,
        terms=tuple(term.xreplace(near) for term in model.terms),
        offset=model.offset.xreplace(near),
        variables=(*(str(x.xreplace(near)) for x in map(sp.Symbol, model.inputs)), left.name),
    )
    q, rows, columns = p.with_model(moved, weighted=True), None, []
    if data:
        columns = [*map(_fractions, nearest_points(data.result.model, data.result.curve, data.rows))]
        added = dict(zip(map(str, (*near.values(), left)), columns, strict=False))
        rows = replace(data.exact, columns={**data.exact.columns, **added}).weighed(columns[-1])
    step = reweighting.input_errors(p, q, weighting.variance, bars, columns)
    return Change(q, rows, {"Allow for errors in the inputs": step})


def held_bounds(p: Problem, result: Result, work: Callable[[Problem], Worked]) -> Sequence[Constraint]:
    """Where more bounds meet than are independent, only some choices of them have no negative multiplier."""
    model = p.model
    met = binding(model, {}, result.solved)
    size = len(independent([*model.constraints, *met]))

    def serves(held: Sequence[Constraint]) -> bool:
        trial = bounds.holding(model, held)
        if independent(trial.constraints) != trial.constraints:
            return False
        w = work(p.with_model(trial))
        broken = broken_bounds(np.array(model.bounds, float), np.array(w.solution, float))
        return not broken.any() and all(mu >= 0 for mu in w.multipliers[len(model.constraints) :])

    # A bound that the fit only touches, within rounding, may have to be let go.
    counts = range(size - len(model.constraints), -1, -1)
    for count in counts:
        for held in combinations(met, count):
            if serves(held):
                return held
    raise LsqError("It is unclear which bounds bind. The terms may be nearly dependent on this data.")


def _weight_of(weighting: Weighting | None) -> sp.Expr:
    return weighting.weight if weighting else sp.S.One
