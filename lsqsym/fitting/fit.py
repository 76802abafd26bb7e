"""The one way from a problem to a result: rows, any search, the linear fit, and what the spec asks of it."""

from collections.abc import Callable

from lsqsym.errors import LsqError
from lsqsym.fitting.engines import module_for
from lsqsym.fitting.exact import fit_exactly, with_exact_values
from lsqsym.fitting.passes import Held, totals_of
from lsqsym.fitting.problem import Problem, Rows, located
from lsqsym.fitting.result import Result
from lsqsym.fitting.search import searched_fit
from lsqsym.fitting.streams import partial_of

_STREAMED_FROM_BYTES = 32 << 20


def solve(problem: Problem, progress: Callable[[float], None] | None = None) -> Result:
    """Large files are streamed. `progress` then hears what share has been read."""
    if (problem.table.size or 0) > _STREAMED_FROM_BYTES and problem.spec.can_stream:
        return partial_of(problem, problem.chunks(), progress).result(problem, [problem.table])
    return solve_rows(problem, problem.read())


def solve_rows(problem: Problem, rows: Rows) -> Result:
    spec, model, columns, held = problem.spec, problem.model, rows.columns, Held(rows)
    try:
        if spec.search:
            model, solved = searched_fit(problem, spec.search, held)
        else:
            module = module_for(model, spec.engine, len(rows.variables[0]))
            solved = module.fit(*rows.variables, **problem.keywords, weights=rows.weights)
    except LsqError as error:
        raise located(error, columns.locate) from None
    exact, points, totals = None, rows.points(problem.model), None
    if spec.search:
        totals = totals_of(model.replace(offset=problem.model.known_offset), rows)
    if rows.fractions is not None:
        exact = fit_exactly(model, rows.fractions, problem.ridge)
        solved = with_exact_values(solved, exact)
    return Result.of(
        problem, model, solved, held, columns.dropped, columns.account, columns.time_axes, points, totals, exact
    )
