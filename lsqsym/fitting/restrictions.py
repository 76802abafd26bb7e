"""A model's constraints over the coefficients of a fit, and the fitter that keeps any other within its bounds."""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lsqsym.algebra.evaluate import Array
from lsqsym.algebra.matrices import lengths, used_columns
from lsqsym.fitting.found import Found, Solved
from lsqsym.model import Model
from lsqsym.model.constraints import Constraint, in_doubles, independent, nonzero_entries
from lsqsym.model.expansion import Levels, named_places, runs_of
from lsqsym.runtime.active_set import BOUND_TOLERANCE, Entries, bounded_digits, broken_bounds, held_bounds
from lsqsym.runtime.rows import FitError

Fit = TypeVar("Fit")


class Restrictions(NamedTuple):
    """Each row has a multiplier for each of the coefficients at `places`, and then a value."""

    places: Any
    equalities: list[Entries]
    bounds: list[Entries]
    bounds_in_doubles: Array


def restrictions_of(model: Model, levels: Levels) -> Restrictions:
    used, equalities, bounds, doubles = _without_unused_columns(model)
    places = np.array(named_places(model, levels), np.intp)[used] if used else np.empty(0, np.intp)
    return Restrictions(places, equalities, bounds, doubles)


@lru_cache(maxsize=64)
def _without_unused_columns(model: Model) -> tuple[list[int], list[Entries], list[Entries], Array]:
    rows = [*map(nonzero_entries, (*model.constraints, *model.bounds))]
    value_column = len(model.coefficients) + len(model.named_levels)
    used = sorted({k for row in rows for k in row} - {value_column})
    new_column = {old: new for new, old in enumerate([*used, value_column])}
    rows = [{new_column[k]: number for k, number in row.items()} for row in rows]
    equalities, bounds = rows[: len(model.constraints)], rows[len(model.constraints) :]
    return used, equalities, bounds, in_doubles(bounds, len(used) + 1)


def within_bounds(
    restrictions: Restrictions,
    fit_holding: Callable[[frozenset[int]], Fit],
    solved_of: Callable[[Fit], Solved],
    *,
    is_linear: bool,
) -> tuple[Fit, float]:
    """The best fit that meets the bounds, and its digits. `fit_holding` fits with some of them as equalities."""
    fit_holding = cache(fit_holding)

    def named(held: frozenset[int]) -> tuple[Array, Array]:
        return _named_part(solved_of(fit_holding(held)), restrictions)

    found = fit_holding(held_bounds(restrictions.bounds_in_doubles, named, is_linear))
    unbounded = fit_holding(frozenset())
    return found, bounded_digits(solved_of(found).digits, solved_of(unbounded).digits)


def refitted_within_bounds(model: Model, levels: Levels, fit: Callable[[Model], Found]) -> Found:
    """For a fit that cannot meet the bounds on its sums, since it searches or has AR(1) errors."""

    def fit_holding(held: frozenset[int]) -> Found:
        bounds = (model.bounds[k] for k in sorted(held))
        return fit(holding(model, levels, bounds, "Write those numbers into the model instead."))

    restrictions = restrictions_of(model, levels)
    found, digits = within_bounds(restrictions, fit_holding, lambda each: each.solved, is_linear=False)
    return found._replace(solved=found.solved._replace(digits=digits))


def holding(model: Model, levels: Levels, bounds: Iterable[Constraint], mend: str) -> Model:
    """With these bounds as equalities, and no others. `mend` is the advice if that leaves nothing to fit."""
    equalities = independent([*model.constraints, *bounds])
    if not model.searched and len(equalities) == sum(run.size for run in runs_of(model, levels)):
        raise FitError(f"The bounds fix every coefficient. {mend}")
    return model.replace(bounds=(), constraints=equalities)


def binding(model: Model, levels: Levels, solved: Solved) -> list[Constraint]:
    """The bounds that the fit is held to: it is on them, and has no freedom to leave."""
    if not model.bounds:
        return []
    restrictions = restrictions_of(model, levels)
    bounds = restrictions.bounds_in_doubles
    multipliers = bounds[:, :-1]
    coefficients, root = _named_part(solved, restrictions)
    point = np.append(coefficients, -1)
    is_fixed = lengths(multipliers @ root) <= BOUND_TOLERANCE * np.abs(multipliers) @ lengths(root)
    is_reached = bounds @ point <= BOUND_TOLERANCE * np.abs(bounds) @ np.abs(point)
    return [model.bounds[k] for k in np.flatnonzero(is_fixed & is_reached)]


def meets_bounds(model: Model, levels: Levels, coefficients: Array) -> bool:
    restrictions = restrictions_of(model, levels)
    return not broken_bounds(restrictions.bounds_in_doubles, coefficients[restrictions.places]).any()


def without_barred_solutions(model: Model, levels: Levels, solved: Solved) -> Solved:
    """A search may not have known of the bounds. What breaks one is no equal solution, and needs no note."""
    barred = {note for note, values in solved.equal_solutions if not meets_bounds(model, levels, values)}
    return solved._replace(notes=tuple(note for note in solved.notes if note not in barred))


def _named_part(solved: Solved, restrictions: Restrictions) -> tuple[Array, Array]:
    """The coefficients that the constraints name, and their rows of the root."""
    return solved.coefficients[restrictions.places], used_columns(solved.root[restrictions.places])
