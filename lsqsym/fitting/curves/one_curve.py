"""The search of a single curve, as the source of starts for many."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations

import numpy as np
import sympy as sp

from lsqsym.algebra.evaluate import Array
from lsqsym.codegen.search import Search, posed_search, run_search
from lsqsym.fitting.curves.limits import Limits
from lsqsym.fitting.curves.surface import Surface
from lsqsym.fitting.curves.unknowns import Places
from lsqsym.model import Model
from lsqsym.runtime.rows import FitError
from lsqsym.runtime.search.choice import contenders
from lsqsym.runtime.search.draws import Draws
from lsqsym.runtime.search.model import SearchModel
from lsqsym.runtime.search.problem import SEARCH_SEED, SearchProblem
from lsqsym.runtime.search.samples import FIRST_SEARCH_SAMPLE, search_by_samples
from lsqsym.runtime.search.solutions import equal_solutions

# One curve through all the levels is only a rough start, so a few of their rows will do.
_POOLED_ROWS = 256


@dataclass(frozen=True, eq=False)
class OneCurve:
    """All its values are of the searched parameters, in the search's order. In `held`, NaN is one to search for."""

    surface: Surface
    limits: Limits
    search: Search

    @cached_property
    def model(self) -> Model:
        """With no category and no constraints."""
        unknowns = self.surface.unknowns
        terms = tuple(map(unknowns.on_one_curve, unknowns.model.terms))
        return _with_terms(unknowns.model, terms, unknowns.category)

    @cached_property
    def places(self) -> Places:
        """Of each level's searched values among the unknowns."""
        return self.surface.unknowns.places(self.search.names)

    def best(self, level: int, held: Array) -> Array | None:
        """None if the level has too few rows to stand alone."""
        with suppress(FitError):
            problem = self.posed(level, held)
            return contenders(problem, search_by_samples(problem))[0].point.values
        return None

    def minima(self, level: int | None) -> list[Array]:
        """The best with its equal solutions, and then any worse ones. With no level, it goes through all the rows."""
        with suppress(FitError):
            problem = self.posed(level)
            if level is None and len(self.places) > 1:
                problem = problem.sample(_POOLED_ROWS)
            found = [each for each in search_by_samples(problem) if np.isfinite(each.point.residual)]
            if found:
                best = contenders(problem, found)[0]
                equal = equal_solutions(problem, best, found) if best.settled else [best]
                worse = sorted((each for each in found if best.point.beats(each.point)), key=lambda each: each.height)
                exchanged = _with_terms_exchanged(problem.model, equal[0].point.values)
                return [*(each.point.values for each in equal), *exchanged, *(each.point.values for each in worse)]
        return []

    def draws(self, held: Array) -> Array:
        """Trial values on the scale of all the rows."""
        with suppress(FitError):
            problem = self.posed(None, held).sample(FIRST_SEARCH_SAMPLE)
            draws = Draws(problem, held, np.random.default_rng(SEARCH_SEED))
            return np.transpose(problem.model.guesses(draws, *draws.pairs))
        return np.empty((0, len(held)))

    def refuse_bad_rows(self) -> None:
        """The search names a row that is outside the model's domain."""
        run_search(self.model, self.search, self._variables(self.surface), self.surface.weights)

    def posed(self, level: int | None, held: Array | None = None) -> SearchProblem:
        surface = self.surface if level is None else self.surface.on_rows(self.surface.rows_of(level))
        places = self.places if level is None else self.places[[level]]
        low = self.limits.low[places].min(axis=0)
        high = self.limits.high[places].max(axis=0)
        problem = posed_search(self.model, self.search, self._variables(surface), surface.weights)
        start = problem.start.clip(low, high)
        if held is not None:
            start, low, high = (np.where(np.isnan(held), each, held) for each in (start, low, high))
        return problem._replace(start=start, low=low, high=high)

    def _variables(self, surface: Surface) -> Sequence[Array]:
        return [surface.variables[name] for name in self.model.variables]


def _with_terms_exchanged(model: SearchModel, values: Array) -> Iterator[Array]:
    """Each pair of like terms in turn. One curve is the same either way, but the levels may share only one of them."""
    for family in model.like_terms:
        for one, other in combinations(map(list, family), 2):
            exchanged = values.copy()
            exchanged[one + other] = values[other + one]
            yield exchanged


@lru_cache(maxsize=64)
def _with_terms(model: Model, terms: tuple[sp.Expr, ...], category: str | None) -> Model:
    """In a + d[g], the two terms become one."""
    distinct = dict(zip(terms, model.coefficients, strict=True))
    return model.replace(
        coefficients=tuple(distinct.values()),
        terms=tuple(distinct),
        variables=tuple(name for name in model.variables if name != category),
        by_level=(),
        constraints=(),
        bounds=(),
        named_levels=(),
        undecided=None,
    )
