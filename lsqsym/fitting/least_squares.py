"""One weighted least-squares fit of some arrays, by whichever code suits the model."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import sympy as sp

from lsqsym.algebra.evaluate import Array
from lsqsym.codegen.search import Search
from lsqsym.fitting.curves.fit import fit_curves
from lsqsym.fitting.elimination.fit import fit_by_blocks
from lsqsym.fitting.elimination.layout import Layout, layout_of
from lsqsym.fitting.engines import module_for
from lsqsym.fitting.found import Found, Solved, curve_of
from lsqsym.fitting.problem import MOST_TO_GENERATE, Problem
from lsqsym.fitting.search import searched_fit
from lsqsym.model import Model, limits
from lsqsym.model.expansion import expanded, ordinary
from lsqsym.runtime.exact import EXACT_DIGITS, SHORT
from lsqsym.runtime.rows import FitError
from lsqsym.runtime.triangles import no_digits

_LEFT = "(left side)"
_ENOUGH_DIGITS = 10  # Nobody would wait for more.
_FEW_DIGITS = 6  # Elimination keeps fewer only if the terms are nearly dependent.


@dataclass(frozen=True)
class LeastSquares:
    problem: Problem
    near: Found | None = None  # A fit of much the same rows.

    def __call__(self, variables: Sequence[Array], weights: Array | None) -> Found:
        problem = self.problem
        if problem.spec.search and self._descends_in_all:
            return fit_curves(problem.model, problem.levels, problem.spec.search, variables, weights, self.near)
        if problem.is_by_blocks:
            return self._by_blocks(variables, weights)
        if self._is_wide and (found := self._as_one_matrix(variables, weights)):
            return found
        return self._by_generated_code(problem.model, variables, weights)

    @property
    def _descends_in_all(self) -> bool:
        """Whether its search must move every unknown at once, which that of one curve cannot."""
        return self.problem.is_by_curves or self.problem.model.constrains_search

    def _by_blocks(self, variables: Sequence[Array], weights: Array | None) -> Found:
        """Where doubles keep few digits, generated code is tried too, which can sum exactly."""
        try:
            found = fit_by_blocks(self._layout, variables, weights, self.problem.ridge or 0)
        except FitError:
            # A constraint on terms far from zero can cancel so much that they only look dependent.
            if self._may_have_cancelled and (other := self._second_opinion(variables, weights)):
                return other
            raise
        if self._is_worth_generating(found.solved.digits) and (other := self._second_opinion(variables, weights)):
            found = max(found, other, key=lambda each: each.solved.digits)
        if not found.solved.digits >= 1:
            raise no_digits()
        return found

    @property
    def _may_have_cancelled(self) -> bool:
        """Whether it has constraints or bounds, and is small enough for generated code to tell."""
        return self.problem.model.is_restricted and self._layout.size <= limits.COEFFICIENTS

    def _is_worth_generating(self, digits: float) -> bool:
        is_cheap = self._layout.size <= MOST_TO_GENERATE and digits < _ENOUGH_DIGITS
        is_needed = self._may_have_cancelled and not digits >= _FEW_DIGITS
        return is_cheap or is_needed

    def _second_opinion(self, variables: Sequence[Array], weights: Array | None) -> Found | None:
        """By generated code with a term for each level, if that can fit the rows."""
        with suppress(FitError):
            return self._by_generated_code(expanded(self.problem.model, self.problem.levels), variables, weights)
        return None

    @cached_property
    def _is_wide(self) -> bool:
        """Whether it is a long list of plain columns, for which generated code would do nothing that BLAS does not."""
        spec, model = self.problem.spec, self.problem.model
        if len(model.terms) <= MOST_TO_GENERATE or spec.search or spec.engine:
            return False
        return all(each.is_Symbol or each == 1 for each in (*model.terms, model.response))

    def _as_one_matrix(self, variables: Sequence[Array], weights: Array | None) -> Found | None:
        """None unless doubles keep the accuracy promise. Generated code then fits the rows, or says what is wrong."""
        with suppress(FitError):
            found = fit_by_blocks(self._layout, variables, weights, self.problem.ridge or 0)
            if found.solved.digits >= (_FEW_DIGITS if found.solved.n > SHORT else EXACT_DIGITS):
                return found
        return None

    def _by_generated_code(self, model: Model, variables: Sequence[Array], weights: Array | None) -> Found:
        problem, model = self.problem, ordinary(model)
        if problem.spec.search:
            return searched_fit(replace(problem, model=model), problem.spec.search, variables, weights)
        result = module_for(model, problem.spec.engine, len(variables[0])).fit(
            *variables, **problem.keywords, weights=weights
        )
        return Found(Solved.of(result), curve_of(model, result))

    @cached_property
    def _layout(self) -> Layout:
        return layout_of(self.problem.model, self.problem.levels)

    def penalty(self, found: Found) -> float:
        """What a ridge adds to S_r."""
        if not self.problem.ridge:
            return 0.0
        penalised = self._layout.penalised
        return self.problem.ridge * float(penalised @ found.solved.coefficients[: len(penalised)] ** 2)

    def of(self, model: Model) -> "LeastSquares":
        return LeastSquares(replace(self.problem, model=model))

    def of_any_left(self) -> "LeastSquares":
        """It takes the inputs, and then values for the left side as a whole."""
        model = self.problem.model
        return self.of(model.replace(left=sp.Symbol(_LEFT), variables=(*model.inputs, _LEFT), undecided=None))

    def starting_at(self, found: Found) -> "LeastSquares":
        """A search with no range then goes on from there."""
        if not (search := self.problem.spec.search):
            return self
        if self._descends_in_all:
            return replace(self, near=found)
        pairs = zip(search.wanted, found.curve.parameters.values(), strict=True)
        wanted = tuple(given if isinstance(given, tuple) else value for given, value in pairs)
        return self.searching(replace(search, wanted=wanted))

    def searching(self, search: Search) -> "LeastSquares":
        return LeastSquares(replace(self.problem, spec=replace(self.problem.spec, search=search)))
