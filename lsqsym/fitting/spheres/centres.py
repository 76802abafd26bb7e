"""Finds the centre of least distance: where the search's descents start, and which of their ends counts.

S_r has one deep valley where the points clearly bend. Where they hardly do, it may have several, and one that runs out
to a straight line. All of this is measured from the middle of the points, so their place costs no digits.
"""

from typing import Any, NamedTuple

import numpy as np

from lsqsym.algebra.evaluate import Array
from lsqsym.runtime.search.descent import descend
from lsqsym.runtime.search.draws import Draws
from lsqsym.runtime.search.minimum import Minimum
from lsqsym.runtime.search.problem import SEARCH_SEED, SearchProblem
from lsqsym.runtime.search.result import STEPS_LEFT_TO_MINIMUM
from lsqsym.runtime.search.samples import FIRST_SEARCH_SAMPLE
from lsqsym.runtime.search.scan import scan_draws
from lsqsym.runtime.search.triangles import column_norms

# Points clearly bend if a circle leaves under this share of the distances, by norm, that the best line leaves.
_CLEAR_BEND = 0.5
# Other minima lie among the points or near them. Draws reach from and to so many times their spread.
_NEAREST_DRAW, _FARTHEST_DRAW = 0.05, 4
# With a radius of so many spreads, a circle departs from a line by no more than the rounding of its distances.
_FLAT_RADIUS = 1e8
# On the way out to a line, each step is as long as the radius. At a minimum, what is left is under this share of it.
_SETTLED_SHARE = 0.01
_SAMPLED_ABOVE = 20_000  # Rows. A step on so many costs several times what one on a sample does.


class Distances:
    """The search's model. Its variables are the coordinates, the moving ones first, and then each point's nudge.

    The radius is the multiplier of a column of ones, unless it is known.
    """

    def __init__(self, size: int, radius: float | None, spread: float) -> None:
        self.radius = radius
        self.spread = spread
        self.n_free = int(radius is None)
        self.slope_along = np.arange(size)
        self.slope_of = np.full(size, self.n_free)

    def design(self, origin: Array, *arguments: Array) -> list[Any]:
        """Any ones, the distance, and the slope of minus the distance along each part of the centre."""
        *coordinates, nudges = arguments[: len(origin)]
        centre = arguments[len(origin) :]
        offsets = [each - middle for each, middle in zip(coordinates, centre, strict=False)]
        distance = np.sqrt(sum(map(np.square, [*offsets, *coordinates[len(centre) :]])))
        slopes = [each / distance for each in offsets]
        if self.radius is None:
            return [1.0, distance + nudges, *slopes]
        return [distance + nudges - self.radius, *slopes]

    def guesses(self, draws: Draws, *pairs: Array) -> list[Array]:
        directions = draws.random.normal(size=(len(self.slope_along), draws.count))
        lengths = self.spread * np.geomspace(_NEAREST_DRAW, _FARTHEST_DRAW, draws.count)
        centres = directions / column_norms(directions) * lengths
        return [draws.choose(k, each) for k, each in enumerate(centres)]


class Flat(NamedTuple):
    """The line or plane nearest to the points, which passes through their middle."""

    directions: Array  # Its rows are at right angles. The last is the normal.
    residual: float  # The root of its S_r.


def radius_at(model: Any, minimum: Minimum) -> float:
    return float(minimum.point.multipliers[0] if model.radius is None else model.radius)


def doubts_at(minimum: Minimum) -> Array:
    """How far any unknown radius, and each part of the centre, may be from the true minimum's."""
    distance = STEPS_LEFT_TO_MINIMUM * minimum.point.offset + minimum.error
    return np.asarray(column_norms(minimum.root.T) * distance)


def descend_to_centre(problem: SearchProblem, start: Array) -> Minimum:
    """The search's own verdict would not do: it takes a perfect circle for a constant, in which no centre shows."""
    minimum = descend(problem, problem.clipped(start))
    is_settled = doubts_at(minimum).max() < _SETTLED_SHARE * radius_at(problem.model, minimum)
    return minimum._replace(settled=bool(is_settled))


def minima_from(problem: SearchProblem, start: Array, flat: Flat) -> list[Minimum]:
    """The minimum below the start, and any others unless the points clearly bend around that one."""
    first = _from_sample(problem, start)
    if first.settled and first.point.residual < _CLEAR_BEND * flat.residual:
        return [first]
    sample = problem.sample(FIRST_SEARCH_SAMPLE)
    draws = Draws(sample, np.full(len(start), np.nan), np.random.default_rng(SEARCH_SEED))
    nearby = scan_draws(sample, draws, np.inf)
    if sample.n < problem.n:
        nearby = [descend_to_centre(problem, each.point.values) for each in nearby if each.settled]
    distant = [descend_to_centre(problem, each) for each in _beside_flat(problem, flat)]
    return [first, *nearby, *distant]


def _from_sample(problem: SearchProblem, start: Array) -> Minimum:
    """On long data, a sample takes the first steps."""
    if problem.n > _SAMPLED_ABOVE:
        rough = descend_to_centre(problem.sample(FIRST_SEARCH_SAMPLE), start)
        start = rough.point.values if rough.settled else start
    return descend_to_centre(problem, start)


def _beside_flat(problem: SearchProblem, flat: Flat) -> list[Array]:
    """Starts for a shallow arc. A known radius could lie on either side of it.

    Otherwise the heights above the flat are fitted by a parabola. It bends to the side on which S_r falls below the
    flat's, and no descent could cross to there from the other.
    """
    model: Any = problem.model
    *tangents, normal = flat.directions
    if model.radius is not None:
        return [model.radius * normal, -model.radius * normal]

    coordinates = np.array(problem.variables[:-1]) / model.spread
    *along, heights = flat.directions @ coordinates[: len(normal)]
    table = np.array([np.square(coordinates).sum(axis=0) - heights**2, np.ones(problem.n), *along, heights])
    if problem.root_weights is not None:
        table *= problem.root_weights
    bend, _, *slopes = np.linalg.lstsq(table[:-1].T, table[-1])[0]
    curvature = np.copysign(max(abs(2 * bend), 1 / _FLAT_RADIUS), bend)
    return [model.spread / curvature * (normal - np.dot(slopes, tangents))]
