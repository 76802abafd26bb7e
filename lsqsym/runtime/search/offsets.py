"""For a searched model that has a part with no coefficient."""

from __future__ import annotations

from lsqsym.runtime.result import Result, result_of
from lsqsym.runtime.rows import Rows, require_rows
from lsqsym.runtime.search.problem import SearchProblem
from lsqsym.runtime.search.result import SearchResult
from lsqsym.runtime.solution import Solution
from lsqsym.runtime.spread import Spread, with_spread
from lsqsym.runtime.triangles import triangle_of_rows


def fit_without_terms(rows: Rows) -> Result:
    """With no coefficient at all, the response is the residual."""
    require_rows(rows.n, 1)
    length = abs(triangle_of_rows(rows).item())
    solution = Solution([], [], [length], residual=length, spread=length)
    empty_root: list[list[float]] = [[]]
    return result_of(rows, solution, 0.0, ([], empty_root, [length], [length]))


def with_total(problem: SearchProblem, result: SearchResult) -> SearchResult:
    """Take S_t and r² with the searched part that has no coefficient put back.

    The linear fit subtracts that part from the response, as if it were known.
    """
    model = problem.model
    columns = model.design(problem.origin, *problem.variables, *result.minimum.values)
    remainder = columns[model.n_free]
    searched_part = columns[model.n_free + 1 + len(model.slope_of)]
    root_weights = problem.root_weights
    weights = None if root_weights is None else root_weights**2
    whole = with_spread(result.linear, Spread.of(remainder + searched_part, weights))
    return result._replace(s_t=whole.s_t, r2=whole.r2)
