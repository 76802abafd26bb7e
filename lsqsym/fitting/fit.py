"""Runs the generated code on a problem."""

from collections.abc import Callable

from lsqsym.fitting.engines import module_for
from lsqsym.fitting.exact import fit_exactly
from lsqsym.fitting.passes import Held
from lsqsym.fitting.problem import Problem, Rows, locating_faults
from lsqsym.fitting.result import Result
from lsqsym.fitting.streams import stream

_STREAMED_FROM_BYTES = 32 << 20


def solve(
    problem: Problem, engine: str | None = None, *, exact: bool = False, progress: Callable[[float], None] | None = None
) -> Result:
    """Large files are streamed. `progress` then hears what share has been read."""
    if not exact and isinstance(problem.weighting, str | None) and (problem.table.size or 0) > _STREAMED_FROM_BYTES:
        return stream(problem, engine, progress)
    return solve_rows(problem, problem.read(), engine, exact=exact)


def solve_rows(problem: Problem, rows: Rows, engine: str | None = None, *, exact: bool = False) -> Result:
    model, columns = problem.model, rows.columns
    module = module_for(model, engine, len(rows.variables[0]))
    with locating_faults(rows.columns):
        solved = module.fit(*rows.variables, **problem.keywords, weights=rows.weights)
    fractions = fit_exactly(problem) if exact else None
    points = rows.points(model)
    return Result(
        model,
        solved,
        columns.dropped,
        problem.absolute,
        problem.ridge,
        columns.time_axes,
        points,
        Held(rows),
        fractions,
        weighting=problem.weighting_column,
    )
