"""The one way from a problem to a result: rows, their levels and knots, the fit, and what the spec asks of it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from lsqsym.errors import LsqError
from lsqsym.fitting.borrowing.lags import as_found
from lsqsym.fitting.borrowing.means import means_of, with_means, with_means_put_in
from lsqsym.fitting.bounded_search import searched_within_bounds
from lsqsym.fitting.exact import fit_exactly, with_exact_values
from lsqsym.fitting.fitted_weights import remarks_on_counts, reweighted_fit
from lsqsym.fitting.found import Found, Seen
from lsqsym.fitting.least_squares import LeastSquares
from lsqsym.fitting.levels_and_knots import with_levels_and_knots
from lsqsym.fitting.orthogonal.fit import orthogonal_fit
from lsqsym.fitting.outliers import robust_fit
from lsqsym.fitting.passes import Held
from lsqsym.fitting.problem import Problem
from lsqsym.fitting.restrictions import meets_bounds, refitted_within_bounds, without_barred_solutions
from lsqsym.fitting.result import Result
from lsqsym.fitting.rows import Rows, located
from lsqsym.fitting.serial.fit import serial_fit
from lsqsym.fitting.spheres.fit import sphere_fit
from lsqsym.fitting.spheres.result import result_class
from lsqsym.fitting.streams import partial_of
from lsqsym.fitting.systems.fit import fit_system
from lsqsym.fitting.systems.problem import RowsByEquation, SystemProblem
from lsqsym.model.expansion import ordinary
from lsqsym.runtime.rows import FitError
from lsqsym.tables import SkippedLines
from lsqsym.wording import counted

_STREAMED_FROM_BYTES = 32 << 20


def solve(problem: Problem, progress: Callable[[float], None] | None = None, rows: Rows | None = None) -> Result:
    """Large files are streamed, unless their `rows` have been read already. `progress` hears what share is done."""
    try:
        if rows is None and (problem.table.size or 0) > _STREAMED_FROM_BYTES and problem.can_stream:
            return partial_of(problem, problem.chunks(), progress).result(problem, [problem.table])
        rows = problem.read() if rows is None else rows
        return solve_rows(with_levels_and_knots(problem, rows), rows)
    except FitError as error:
        if error.status == "too few rows":
            sources = {lag.name: lag.column for lag in problem.model.lags}
            columns = dict.fromkeys(sources.get(name, name) for name in problem.names)
            problem.table.refuse_empty_columns([*columns], problem.model.categories)
        raise


def solve_rows(problem: Problem, rows: Rows) -> Result:
    """The problem must have its levels and knots."""
    if isinstance(problem, SystemProblem) and isinstance(rows, RowsByEquation):
        return fit_system(problem, rows, solve_rows)
    columns = rows.columns
    means = means_of(problem.model, rows)
    complete, complete_rows = with_means(problem, rows, means) if means else (problem, rows)
    try:
        found = _fit_meeting_any_bounds(LeastSquares(complete), complete_rows)
    except LsqError as error:
        if columns.account.set_aside and isinstance(error, FitError) and error.status == "too few rows":
            raise FitError(" ".join([str(error), *_rows_set_aside(columns.account)]), status=error.status) from None
        raise located(error, columns.locate) from None
    if means:
        problem, found = with_means_put_in(problem, found, means)
    if problem.model.lags:
        problem = replace(problem, model=as_found(problem.model, problem.table))
    model = problem.model
    solved = without_barred_solutions(model, problem.levels, found.solved)
    exact = None
    if rows.fractions is not None:
        exact = fit_exactly(ordinary(model), solved, rows.fractions, problem.ridge)
        solved = with_exact_values(solved, exact)
    if remarks := remarks_on_counts(problem, rows):
        solved = solved._replace(remarks=(*solved.remarks, *remarks))
    held = Held(rows, rows.weights if found.weights is None else found.weights, found.nearest)
    seen = Seen(columns.dropped, columns.account, columns.time_axes, rows.points(model), problem.levels)
    return result_class(model).of(problem, solved, found.curve, held, seen, exact)


def _rows_set_aside(account: SkippedLines) -> Iterator[str]:
    if account.unpicked:
        yield f"--where left out {account.unpicked:,} more rows."
    if account.without_lag:
        yield f"{counted(account.without_lag, 'more row')} had no lag."
        yield from account.remarks


def _fit_meeting_any_bounds(plain: LeastSquares, rows: Rows) -> Found:
    """Plain least squares meets bounds on its sums. A search and AR(1) errors must be repeated instead."""
    spec, model = plain.problem.spec, plain.problem.model

    def refitted(fitter: LeastSquares) -> Found:
        return refitted_within_bounds(model, plain.problem.levels, lambda trial: _fit(fitter.of(trial), rows))

    if plain.problem.is_by_curves:
        return _fit(plain, rows)
    if model.constrains_search:
        return _fit_if_free_to(plain, rows) or _fit(plain, rows)
    if model.bounds and spec.search:
        return searched_within_bounds(plain, spec.search, refitted)
    if model.bounds and spec.errors == "ar1":
        return refitted(plain)
    return _fit(plain, rows)


def _fit_if_free_to(plain: LeastSquares, rows: Rows) -> Found | None:
    """The fit without the constraints on searched parameters, if it meets them anyway."""
    model = plain.problem.model
    free = model.with_search_free()
    if len(free.constraints) < len(model.constraints):
        return None  # An equality takes a degree of freedom, even if it is met.
    with suppress(FitError):
        found = _fit_meeting_any_bounds(plain.of(free), rows)
        if meets_bounds(model, plain.problem.levels, found.solved.coefficients):
            return found
    return None


def _fit(plain: LeastSquares, rows: Rows) -> Found:
    """At most one loop goes around plain least squares, since each decides the weights."""
    spec, weighting = plain.problem.spec, plain.problem.weighting
    if plain.problem.model.sphere:
        return sphere_fit(plain.problem, rows)
    if rows.input_bars:
        return orthogonal_fit(plain, rows)
    if weighting and weighting.follows_fit:
        return reweighted_fit(plain, rows, weighting)
    if spec.loss:
        return robust_fit(plain, rows, spec.loss)
    if spec.errors == "ar1":
        return serial_fit(plain, rows)
    return plain(rows.variables, rows.weights)
