"""The one way from a problem to a result: rows, any search, the linear fit, and what the spec asks of it."""

from collections.abc import Callable

from lsqsym.errors import LsqError
from lsqsym.fitting.distributions import DEFAULT_LEVEL
from lsqsym.fitting.engines import module_for
from lsqsym.fitting.exact import fit_exactly
from lsqsym.fitting.passes import Held
from lsqsym.fitting.problem import Problem, Rows, located
from lsqsym.fitting.result import Result
from lsqsym.fitting.search import searched_fit
from lsqsym.fitting.streams import stream

_STREAMED_FROM_BYTES = 32 << 20


def solve(problem: Problem, progress: Callable[[float], None] | None = None) -> Result:
    """Large files are streamed. `progress` then hears what share has been read."""
    if (problem.table.size or 0) > _STREAMED_FROM_BYTES and problem.spec.can_stream:
        return stream(problem, progress)
    return solve_rows(problem, problem.read())


def solve_rows(problem: Problem, rows: Rows) -> Result:
    spec, model, held = problem.spec, problem.model, Held(rows)
    try:
        if spec.search:
            model, solved = searched_fit(problem, spec.search, held)
        else:
            module = module_for(model, spec.engine, len(rows.variables[0]))
            solved = module.fit(*rows.variables, **problem.keywords, weights=rows.weights)
    except LsqError as error:
        raise located(error, rows.columns.locate) from None
    return Result(
        model,
        solved,
        rows.columns.dropped,
        problem.absolute,
        problem.ridge,
        rows.columns.time_axes,
        rows.points(problem.model),
        held,
        fractions=None if rows.fractions is None else fit_exactly(model, rows.fractions, problem.ridge),
        searched=spec.searched,
        weighting=problem.weighting_name,
        reading_notes=problem.table.notes,
        level=spec.level or DEFAULT_LEVEL,
        formulas=problem.formulas,
    ).with_errors(spec.errors)
