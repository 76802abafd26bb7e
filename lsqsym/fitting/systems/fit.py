"""Fits several equations to the rows of a table."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction

import numpy as np

from lsqsym.algebra.curve import Curve
from lsqsym.algebra.evaluate import Array
from lsqsym.errors import DependentTermsError, LsqError
from lsqsym.fitting.engines import module_for
from lsqsym.fitting.found import Seen, Solved, curve_of
from lsqsym.fitting.passes import Held, evaluated
from lsqsym.fitting.problem import Problem
from lsqsym.fitting.result import Result
from lsqsym.fitting.rows import BadRowError, Rows, locating_faults
from lsqsym.fitting.systems.dependence import open_unknowns
from lsqsym.fitting.systems.generated import keeps_the_promise, parts_found, run_module
from lsqsym.fitting.systems.parts import Exact, FittedPart, Part, PartWithCurves, parts_of
from lsqsym.fitting.systems.problem import RowsByEquation, SystemProblem
from lsqsym.fitting.systems.result import EquationResult, FittedSystem
from lsqsym.fitting.systems.stacking import curves_of, stacked_model, stacked_rows
from lsqsym.model import to_text
from lsqsym.model.columns import listed
from lsqsym.runtime.exact import SHORT
from lsqsym.runtime.rows import FitError
from lsqsym.wording import counted

Solve = Callable[[Problem, Rows], Result]  # The fit of one equation.
_CLEAR_LEAD = 1  # In digits. With less, the stacked fit wins by its more precise errors.


def fit_system(problem: SystemProblem, rows: RowsByEquation, solve: Solve) -> FittedSystem:
    found = _fit_each_part(problem, rows, solve)
    equations = {}
    for fitted, curves in found:
        for place, curve in zip(fitted.part.places, curves, strict=True):
            equations[place] = _equation_result(problem, place, rows.each[place], fitted, curve)
    return FittedSystem.of_parts(
        problem,
        [fitted for fitted, _ in found],
        _seen(rows, np.empty((len(problem.model.inputs), 0))),
        _count(rows),
        each=tuple(equations[place] for place in range(len(equations))),
    )


def _fit_each_part(problem: SystemProblem, rows: RowsByEquation, solve: Solve) -> list[PartWithCurves]:
    """The module is quicker, and shifts more kinds of term. Stacked rows take every option, and have exact sums."""
    quick = run_module(problem, rows)
    if quick is None:
        return _stack_each_part(problem, rows, solve)
    better = None if keeps_the_promise(quick) else _second_opinion(problem, rows, solve, quick.digits)
    return better or parts_found(problem.model, quick)


def _second_opinion(
    problem: SystemProblem, rows: RowsByEquation, solve: Solve, digits: float
) -> list[PartWithCurves] | None:
    """The stacked fit, or None if the module's, which has so many digits, is still the better."""
    is_short = len(rows.variables[0]) <= SHORT
    try:
        stacked = _stack_each_part(problem, rows, _by_exact_sums if is_short else solve)
    except LsqError:
        if digits >= 1:
            return None
        raise
    stacked_digits = min(fitted.solved.digits for fitted, _ in stacked)
    return None if digits > stacked_digits + _CLEAR_LEAD else stacked


def _stack_each_part(problem: SystemProblem, rows: RowsByEquation, solve: Solve) -> list[PartWithCurves]:
    return [_by_stacking(problem, part, rows, solve) for part in parts_of(problem.model)]


def _by_exact_sums(problem: Problem, rows: Rows) -> Result:
    """Doubles have been tried already. An Accumulator goes straight to exact sums, where the rows are few."""
    sums = module_for(problem.model, "numpy", 0).Accumulator()
    with locating_faults(rows.columns):
        sums.update(*rows.variables, weights=rows.weights)
    found = sums.result()
    return Result.of(problem, Solved.of(found), curve_of(problem.model, found), None, _seen(rows, np.empty(0)))


def _count(rows: Rows) -> int:
    return len(rows.variables[0]) if rows.weights is None else int(np.count_nonzero(rows.weights))


def _seen(rows: Rows, points: Array) -> Seen:
    columns = rows.columns
    return Seen(columns.dropped, columns.account, columns.time_axes, points, {})


def _equation_result(
    problem: SystemProblem, place: int, rows: Rows, fitted: FittedPart, curve: Curve
) -> EquationResult:
    equation, solved = problem.model.equations[place], fitted.solved
    names = (*equation.coefficients, *equation.searched)
    if names != fitted.part.names:
        own = [*map(fitted.part.names.index, names)]
        solved = solved._replace(coefficients=solved.coefficients[own], root=solved.root[own])
    alone = Problem(problem.spec, equation, problem.table, {}, problem.weightings[place], {})
    return EquationResult.of(alone, solved, curve, Held(rows, rows.weights), _seen(rows, rows.points(equation)))


def _by_stacking(problem: SystemProblem, part: Part, rows: RowsByEquation, solve: Solve) -> PartWithCurves:
    each = [rows.each[place] for place in part.places]
    try:
        fit = solve(problem.for_part(stacked_model(part)), stacked_rows(part, each))
    except BadRowError:
        _name_the_bad_term(problem, part, each, solve)
        raise
    except LsqError as error:
        raise _in_the_users_terms(error, part, rows) from None
    return _fitted(part, fit), curves_of(part, fit.curve)


def _fitted(part: Part, fit: Result) -> FittedPart:
    if fit.fractions is None:
        return FittedPart(part, fit.solved, searched=fit if part.searched else None)
    exact = Exact([*map(Fraction, fit.fractions.solution)], Fraction(fit.fractions.s_r))
    return FittedPart(part, fit.solved, exact)


def _name_the_bad_term(problem: SystemProblem, part: Part, each: Sequence[Rows], solve: Solve) -> None:
    """The fit of its own equation says which term is not finite, with no indicators in it."""
    for equation, rows in zip(part.equations, each, strict=True):
        with suppress(FitError):
            solve(problem.for_part(equation), rows)


def _in_the_users_terms(error: LsqError, part: Part, rows: RowsByEquation) -> LsqError:
    """The stacked fit counts stacked rows, and names stacked terms."""
    if isinstance(error, FitError) and error.status == "too few rows":
        unknowns = counted(len(part.names) - len(part.constraints), "unknown")
        unpicked = rows.columns.account.unpicked
        where = f" --where left out {unpicked:,} more rows." if unpicked else ""
        lefts = listed([to_text(equation.left) for equation in part.equations])
        cause = f"Too few rows: {_count(rows)}, to find {unknowns} from {lefts}.{where}"
        return FitError(cause, status=error.status)
    is_by_algebra = isinstance(error, DependentTermsError)
    is_dependent = is_by_algebra or (isinstance(error, FitError) and error.status == "dependent terms")
    if len(part.equations) == 1 or not is_dependent:
        return error
    if is_by_algebra:  # An identity is refused even where a constraint would settle it.
        part = part._replace(constraints=())
    names = part.coefficients if part.searched else _open_coefficients(part, [rows.each[k] for k in part.places])
    cause = f"The terms are dependent on this data, so it cannot determine {listed(names)}."
    return FitError(f"{cause} Remove a term, or add other rows.", status="dependent terms")


def _open_coefficients(part: Part, each: Sequence[Rows]) -> list[str]:
    model, rows = stacked_model(part), stacked_rows(part, each)
    design = np.column_stack([evaluated(term, model, rows.variables)[rows.counted] for term in model.terms])
    return open_unknowns(part.coefficients, design[np.isfinite(design).all(axis=1)], part.constraints)
