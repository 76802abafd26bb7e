"""Several equations as one. Each row of the data gives a row for each equation, so S_r is the sum of theirs."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import sympy as sp

from lsqsym.errors import LsqError
from lsqsym.model.constraints import Constraint
from lsqsym.model.text import to_text
from lsqsym.naming import Names

if TYPE_CHECKING:
    from lsqsym.model.model import Model

# Which equation a stacked row belongs to, counted from 0. The brackets keep it apart from a column.
EQUATION = sp.Symbol("(equation)")


def stacked(parts: Sequence[sp.Expr]) -> sp.Expr:
    """What is parts[k] in the rows of equation k."""
    if len(set(parts)) == 1:
        return parts[0]
    # In a large network, most equations lack any one unknown. Those need no branch each.
    otherwise = sp.S.Zero if sp.S.Zero in parts else parts[-1]
    branches = [(part, sp.Eq(EQUATION, k, evaluate=False)) for k, part in enumerate(parts) if part != otherwise]
    return sp.Piecewise(*branches, (otherwise, True), evaluate=False)


def terms_in(equation: "Model", coefficients: Sequence[str]) -> list[sp.Expr]:
    """What each coefficient multiplies in one equation, which is zero for those that it lacks."""
    own = dict(zip(equation.coefficients, equation.terms, strict=True))
    return [own.get(name, sp.S.Zero) for name in coefficients]


def terms_by_coefficient(equations: Iterable["Model"], coefficients: Sequence[str]) -> list[tuple[sp.Expr, ...]]:
    """For each coefficient, its term in each equation."""
    return [*zip(*(terms_in(equation, coefficients) for equation in equations), strict=True)]


def coefficients_in(model: "Model", places: Iterable[int]) -> tuple[str, ...]:
    """Those of the equations at these places, in the model's order."""
    used = {name for place in places for name in model.equations[place].coefficients}
    return tuple(name for name in model.coefficients if name in used)


def named_in(constraint: Constraint, model: "Model") -> set[str]:
    return {model.coefficients[k] for k, multiplier in enumerate(constraint[:-1]) if multiplier}


def connected_sets(model: "Model") -> list[tuple[int, ...]]:
    """The equations' places, in the smallest sets that no unknown and no constraint ties to each other."""
    unknowns = [{*equation.coefficients, *equation.searched} for equation in model.equations]
    if set() in unknowns:
        raise nothing_to_fit(str(model.equations[unknowns.index(set())]))
    ties = [named_in(row, model) for row in (*model.constraints, *model.bounds)]
    merged: list[set[str]] = []
    for link in filter(None, [*unknowns, *ties]):
        joined = link.union(*(each for each in merged if not each.isdisjoint(link)))
        merged = [*(each for each in merged if each.isdisjoint(link)), joined]
    return sorted(tuple(k for k, own in enumerate(unknowns) if own <= names) for names in merged)


def nothing_to_fit(equation: str) -> LsqError:
    return LsqError(f"The equation {equation} has nothing to fit. Leave it out.")


@lru_cache(maxsize=64)
def left_names(model: "Model") -> tuple[str, ...]:
    """What each equation goes by: its left side, made distinct if another has the same."""
    names = Names()
    lefts = (equation.left for equation in model.equations)
    return tuple(names.new(left.name if left.is_Symbol else to_text(left)) for left in lefts)
