"""The one way from a problem to a result: rows, what they teach the model, the fit, and what the spec asks of it."""

from collections.abc import Callable
from dataclasses import replace

from lsqsym.algebra.curve import Curve
from lsqsym.algebra.evaluate import Array
from lsqsym.errors import LsqError
from lsqsym.fitting.exact import fit_exactly, with_exact_values
from lsqsym.fitting.fitted_weights import remarks_on_counts, reweighted_fit
from lsqsym.fitting.found import Found, Seen
from lsqsym.fitting.least_squares import LeastSquares
from lsqsym.fitting.levels_and_knots import with_levels_and_knots
from lsqsym.fitting.orthogonal.fit import orthogonal_fit
from lsqsym.fitting.outliers import robust_fit
from lsqsym.fitting.passes import Held
from lsqsym.fitting.problem import Problem
from lsqsym.fitting.restrictions import refitted_within_bounds
from lsqsym.fitting.result import Result
from lsqsym.fitting.rows import Rows, located
from lsqsym.fitting.serial_errors import serial_fit
from lsqsym.fitting.streams import partial_of
from lsqsym.model import Model
from lsqsym.model.expansion import ordinary
from lsqsym.runtime.rows import FitError

_STREAMED_FROM_BYTES = 32 << 20


def solve(problem: Problem, progress: Callable[[float], None] | None = None) -> Result:
    """Large files are streamed. `progress` then hears what share has been read."""
    if (problem.table.size or 0) > _STREAMED_FROM_BYTES and problem.can_stream:
        return partial_of(problem, problem.chunks(), progress).result(problem, [problem.table])
    rows = problem.read()
    return solve_rows(with_levels_and_knots(problem, rows), rows)


def solve_rows(problem: Problem, rows: Rows) -> Result:
    """The problem must have its levels and knots."""
    spec, model, columns, exact = problem.spec, problem.model, rows.columns, None
    own_weights: dict[Curve, Array] = {}  # Of the fits that decide them. Bounds may try several.

    def fit(model: Model) -> Found:
        plain = LeastSquares(problem if model is problem.model else replace(problem, model=model))
        if rows.input_bars:
            found, weights = orthogonal_fit(plain, rows)
            own_weights[found.curve] = weights
            return found
        if problem.weighting and problem.weighting.follows_fit:
            found, weights = reweighted_fit(plain, rows, problem.weighting)
            own_weights[found.curve] = weights
            return found
        if spec.loss:
            return robust_fit(plain, rows, spec.loss)
        return serial_fit(plain, rows) if spec.errors == "ar1" else plain(rows.variables, rows.weights)

    try:
        needs_active_set = model.bounds and (spec.search or spec.errors == "ar1")
        solved, curve = refitted_within_bounds(model, problem.levels, fit) if needs_active_set else fit(model)
    except LsqError as error:
        if columns.account.unpicked and isinstance(error, FitError) and error.status == "too few rows":
            raise LsqError(f"{error} --where left out {columns.account.unpicked:,} more rows.") from None
        raise located(error, columns.locate) from None
    if rows.fractions is not None:
        exact = fit_exactly(ordinary(model), solved, rows.fractions, problem.ridge)
        solved = with_exact_values(solved, exact)
    if remarks := remarks_on_counts(problem, rows):
        solved = solved._replace(remarks=(*solved.remarks, *remarks))
    seen = Seen(columns.dropped, columns.account, columns.time_axes, rows.points(model), problem.levels)
    return Result.of(problem, solved, curve, Held(rows, own_weights.get(curve, rows.weights)), seen, exact)
