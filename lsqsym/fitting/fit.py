"""The one way from a problem to a result: rows, any search, the linear fit, and what the spec asks of it."""

from collections.abc import Callable

from lsqsym.errors import LsqError
from lsqsym.fitting.engines import module_for
from lsqsym.fitting.exact import fit_exactly, with_exact_values
from lsqsym.fitting.found import Seen, Solved, curve_of
from lsqsym.fitting.passes import Held
from lsqsym.fitting.problem import Problem, Rows, located
from lsqsym.fitting.result import Result
from lsqsym.fitting.search import searched_fit
from lsqsym.fitting.streams import partial_of
from lsqsym.runtime.rows import FitError

_STREAMED_FROM_BYTES = 32 << 20


def solve(problem: Problem, progress: Callable[[float], None] | None = None) -> Result:
    """Large files are streamed. `progress` then hears what share has been read."""
    if (problem.table.size or 0) > _STREAMED_FROM_BYTES and problem.spec.can_stream:
        return partial_of(problem, problem.chunks(), progress).result(problem, [problem.table])
    return solve_rows(problem, problem.read())


def solve_rows(problem: Problem, rows: Rows) -> Result:
    spec, model, columns, held = problem.spec, problem.model, rows.columns, Held(rows)
    exact = None
    try:
        if spec.search:
            solved, curve = searched_fit(problem, spec.search, held.rows)
        else:
            module = module_for(model, spec.engine, len(rows.variables[0]))
            found = module.fit(*rows.variables, **problem.keywords, weights=rows.weights)
            solved, curve = Solved.of(found), curve_of(model, found)
    except LsqError as error:
        if columns.account.unpicked and isinstance(error, FitError) and error.row is None:
            raise LsqError(f"{error} --where left out {columns.account.unpicked:,} more rows.") from None
        raise located(error, columns.locate) from None
    if rows.fractions is not None:
        exact = fit_exactly(model, rows.fractions, problem.ridge)
        solved = with_exact_values(solved, exact)
    seen = Seen(columns.dropped, columns.account, columns.time_axes, rows.points(model))
    return Result.of(problem, solved, curve, held, seen, exact)
