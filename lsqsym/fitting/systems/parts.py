"""Which equations must be fitted together, and what such a fit found."""

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from lsqsym.algebra.curve import Curve
from lsqsym.fitting.found import Solved
from lsqsym.fitting.inference.searched import SearchStatistics
from lsqsym.model import Model
from lsqsym.model.constraints import Constraint
from lsqsym.model.systems import coefficients_in, connected_sets, named_in


class Part(NamedTuple):
    """Equations that unknowns or constraints connect. They have one variance, which is not that of any other part."""

    places: tuple[int, ...]  # Among the model's equations.
    equations: tuple[Model, ...]
    coefficients: tuple[str, ...]
    searched: tuple[str, ...]
    constraints: tuple[Constraint, ...]  # Over its own coefficients.
    bounds: tuple[Constraint, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.coefficients, *self.searched)


class Exact(NamedTuple):
    coefficients: Sequence[Fraction]
    s_r: Fraction


class FittedPart(NamedTuple):
    part: Part
    solved: Solved  # Its `n` counts a row once for each equation.
    exact: Exact | None = None
    searched: SearchStatistics | None = None  # The fit of its stacked rows, if that was a search.

    @property
    def dof(self) -> int:
        return int(self.solved.n - self.solved.root.shape[1])


PartWithCurves = tuple[FittedPart, list[Curve]]  # One for each of its equations.


@lru_cache(maxsize=64)
def parts_of(model: Model) -> tuple[Part, ...]:
    """In the order of their first equations."""
    return tuple(_part(model, places) for places in connected_sets(model))


def _part(model: Model, places: tuple[int, ...]) -> Part:
    equations = tuple(model.equations[k] for k in places)
    coefficients = coefficients_in(model, places)
    searched = tuple(name for name in model.searched if any(name in each.searched for each in equations))
    columns = [k for k, name in enumerate(model.coefficients) if name in coefficients]

    def own(rows: Sequence[Constraint]) -> tuple[Constraint, ...]:
        named = (row for row in rows if named_in(row, model).intersection(coefficients))
        return tuple((*(row[k] for k in columns), row[-1]) for row in named)

    return Part(places, equations, coefficients, searched, own(model.constraints), own(model.bounds))
