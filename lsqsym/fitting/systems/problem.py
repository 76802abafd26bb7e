"""Several equations with their data. All of them take the same rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from lsqsym.codegen.search import Search
from lsqsym.errors import LsqError
from lsqsym.fitting import needs
from lsqsym.fitting.problem import Problem
from lsqsym.fitting.rows import Rows
from lsqsym.fitting.systems.weights import SystemWeighting
from lsqsym.fitting.weighting import Weighting
from lsqsym.model import Model
from lsqsym.tables import Columns

_CATEGORIES = needs.Method("a category or a spline", "leave it out")


def require_variables(model: Model) -> None:
    if not model.variables:
        raise LsqError("These equations hold all their own numbers, so they take no data. Leave the data out.")


@dataclass(frozen=True)
class RowsByEquation(Rows):
    """`weights` only says which rows count in some equation. `each` has an equation's own variables and weights."""

    each: tuple[Rows, ...] = ()

    def take(self, given: NDArray[np.int64]) -> "RowsByEquation":
        whole = super().take(given)
        each = tuple(rows.take(given) for rows in self.each)
        return RowsByEquation(whole.columns, whole.variables, whole.weights, each=each)


@dataclass(frozen=True)
class SystemProblem(Problem):
    @property
    def methods(self) -> list[needs.Method]:
        """Beyond a search and an exact fit, each is for one equation."""
        spec, model = self.spec, self.model
        offered = (needs.EXACT, needs.search(spec.searched)) if spec.methods else ()
        asked = super().methods
        if spec.ridge is not None:
            asked.append(needs.RIDGE)
        if model.has_categories_or_splines:
            asked.append(_CATEGORIES)
        return [needs.SYSTEM, *(each if each in offered else needs.for_one_equation(each) for each in asked)]

    @property
    def weightings(self) -> Sequence[Weighting | None]:
        if isinstance(self.weighting, SystemWeighting):
            return self.weighting.each
        return [None] * len(self.model.equations)

    def read(self, keys: Sequence[str] = ()) -> Rows:
        require_variables(self.model)
        return super().read(keys)

    def rows_of(self, columns: Columns) -> RowsByEquation:
        pairs = zip(self.model.equations, self.weightings, strict=True)
        alone = (Problem(self.spec, equation, self.table, {}, weighting, self.arrays) for equation, weighting in pairs)
        each = tuple(problem.rows_of(columns) for problem in alone)
        weights = [rows.weights for rows in each if rows.weights is not None]
        variables = [columns.values[name] for name in self.model.variables]
        return RowsByEquation(columns, variables, reduce(np.maximum, weights) if weights else None, each=each)

    def for_part(self, model: Model) -> Problem:
        """For one equation that stands for some of these. Its rows come with their weights."""
        search = None
        if self.spec.search and model.searched:
            wanted = dict(zip(self.spec.search.names, self.spec.search.wanted, strict=True))
            search = Search(model.searched, tuple(wanted[name] for name in model.searched))
        spec = self.spec if search == self.spec.search else replace(self.spec, search=search)
        return Problem(spec, model, self.table, {}, None, {})
