"""Horner's Taylor shift, as tables of steps. It moves the origin of the columns, or of their sums, in place."""

from collections.abc import Sequence
from operator import add, itemgetter

from lsqsym.algebra.horner import Monomial, lowered
from lsqsym.codegen.plan import Plan

# (upper, factor, lower): the upper monomial is the factor times the lower, and gains the factor's step times it.
Step = tuple[int, int, int]


def of_columns(plan: Plan) -> list[Step]:
    return _steps(plan, plan.monomials)


def of_sums(plan: Plan) -> list[Step]:
    """A sum is of a monomial too, and lowering a shifted factor in it gives another of the sums."""
    columns = [*plan.monomials, (0,) * len(plan.factors)]
    return _steps(plan, [tuple(map(add, columns[each.left], columns[each.right])) for each in plan.sums])


def lowest(plan: Plan) -> list[Step | None]:
    """For each shifted factor, the step between the columns of least degree. Their sums give the factor's mean."""
    steps = sorted(of_columns(plan), key=lambda step: sum(plan.monomials[step[0]]))
    return [next((step for step in steps if step[1] == k), None) for k in range(len(plan.factors))]


def _steps(plan: Plan, monomials: Sequence[Monomial]) -> list[Step]:
    place = {monomial: row for row, monomial in enumerate(monomials)}
    steps = []
    for k, factor in enumerate(plan.factors):
        if factor.shifted:
            falling = sorted(place, key=itemgetter(k), reverse=True)
            for least in range(falling[0][k]):
                steps += [(place[each], k, place[lowered(each, k)]) for each in falling if each[k] > least]
    return steps
