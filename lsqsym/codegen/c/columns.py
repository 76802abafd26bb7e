"""The order of the header's columns, and the tables that relate them to the model's terms."""

from collections.abc import Iterator, Sequence
from functools import partial
from operator import itemgetter
from typing import TypeVar

import sympy as sp

from lsqsym.codegen.basis import lowered
from lsqsym.codegen.plan import Plan

_Item = TypeVar("_Item")


class Columns:
    """The plan's columns by rising degree, then the response. A shift of the origin then keeps a triangle's shape."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._order = [*sorted(range(plan.size), key=lambda k: sum(plan.monomials[k])), plan.size]
        self.places = [*map(self._order.index, range(plan.size + 1))]
        is_permuted = self._order != sorted(self._order)
        # Whether matrices lead from the columns to the terms, or else whether a list of places has to.
        self.is_recombined = bool(plan.to_terms or (is_permuted and plan.model.constraints))
        self.is_reordered = is_permuted and not self.is_recombined

    def ordered(self, items: Sequence[_Item]) -> list[_Item]:
        return [items[k] for k in self._order]

    @property
    def variable_rounding(self) -> list[sp.Expr]:
        def renumbered(moved: sp.Expr) -> sp.Expr:
            norms = (each for each in moved.atoms(sp.Indexed) if each.base.name == "norms")
            return moved.xreplace({each: each.base[self.places[each.indices[0]]] for each in norms})

        return [*map(renumbered, self.ordered(self._plan.variable_rounding))]

    def shift_steps(self) -> list[tuple[int, int, int]]:
        """Horner's Taylor shift, as (column, factor, lower column): the column gains the factor's step × the lower."""
        place = {monomial: k for k, monomial in enumerate(self.ordered(self._plan.monomials))}
        steps = []
        for k, factor in enumerate(self._plan.factors):
            if factor.shifted:
                falling = sorted(place, key=itemgetter(k), reverse=True)
                for lowest in range(falling[0][k]):
                    steps += [(place[each], k, place[lowered(each, k)]) for each in falling if each[k] > lowest]
        return steps

    def tables(self) -> Iterator[tuple[str, str, list[list[sp.Rational]]]]:
        """The name, caption and rows of each matrix that the header needs."""
        plan = self._plan
        square = partial(sp.SparseMatrix, plan.size + 1, plan.size + 1)
        if plan.model.constraints:
            caption = "The combinations of terms that the constraints leave free, then the response less what they fix."
            yield "free_terms", caption, plan.free_terms.tolist()
        if not self.is_recombined:
            return
        to_terms = square(plan.to_terms) if plan.to_terms else sp.eye(plan.size + 1)
        yield "to_terms", "The model's terms from the unshifted columns.", [*map(self.ordered, to_terms.tolist()[:-1])]
        if plan.model.constraints:
            rows = [*map(self.ordered, plan.free_columns.tolist())]
            yield "free_columns", "The free combinations, of the unshifted columns.", rows
        else:
            rows = self.ordered(square(plan.from_terms).tolist())
            yield "from_terms", "The unshifted columns from the model's terms.", rows
