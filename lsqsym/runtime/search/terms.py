"""Builds a sum up one term at a time, each drawn where the others leave most."""

from __future__ import annotations

from copy import copy
from typing import Any

import numpy as np

from lsqsym.runtime.model import Array
from lsqsym.runtime.search.draws import Draws
from lsqsym.runtime.search.minimum import Minimum, lowest_minimum
from lsqsym.runtime.search.problem import SearchProblem
from lsqsym.runtime.search.ranking import ranked_within
from lsqsym.runtime.search.scan import scan_draws


def groups_by_term(problem: SearchProblem) -> list[Array]:
    """Say which parameters each term holds, and first any part with no coefficient."""
    model = problem.model
    places = np.arange(len(problem.start))
    columns = sorted(set(model.slope_of), key=lambda k: (k < model.n_free, k))
    groups = [np.isin(places, model.slope_along[model.slope_of == k]) for k in columns]
    return list({group.tobytes(): group for group in groups}.values())


def term_by_term(
    problem: SearchProblem, values: Array, random: np.random.Generator
) -> list[Minimum]:
    """Draw the values that are NaN, with the terms that are yet to come left out."""
    for group in groups_by_term(problem):
        is_left_out = np.isnan(values) & ~group
        if not is_left_out.any():
            break
        partial = without_terms(problem, is_left_out)
        held = np.where(is_left_out, partial.low, values)
        minima = scan_draws(partial, Draws(partial, held, random), np.inf)
        values = np.where(is_left_out, np.nan, lowest_minimum(minima).point.values)
    return scan_draws(problem, Draws(problem, values, random), np.inf)


def without_terms(problem: SearchProblem, is_left_out: Array) -> SearchProblem:
    """Pose the same search, with zeros for the terms that hold some parameters.

    Its minima are only starts, so any descent that slows down may give up.
    """
    model: Any = copy(problem.model)
    left_out = set(model.slope_of[is_left_out[model.slope_along]])

    def design(*arguments: Any) -> list[Any]:
        columns = problem.model.design(*arguments)
        return [0 if k in left_out else each for k, each in enumerate(columns)]

    model.design = design
    unused = problem.clipped(np.ones(len(is_left_out)))
    low = np.where(is_left_out, unused, problem.low)
    high = np.where(is_left_out, unused, problem.high)
    return problem._replace(model=model, low=low, high=high, to_beat=0)


def with_one_sign(
    problem: SearchProblem, sign: int, random: np.random.Generator
) -> list[Minimum]:
    """Build the sum anew, and until the last descent prefer terms of this sign.

    Otherwise the hollows between peaks may be taken for dips, or two terms may cancel.
    """
    size = problem.model.n_free
    is_searched = np.isin(np.arange(size), problem.model.slope_of)
    bounds = sign * np.eye(size, size + 1)[is_searched]
    unknown = np.full(len(problem.start), np.nan)
    built = term_by_term(ranked_within(bounds, problem), unknown, random)
    return [problem.descend(problem, lowest_minimum(built).point.values)]
