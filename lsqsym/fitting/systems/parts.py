"""Which equations must be fitted together, and what such a fit found."""

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from lsqsym.algebra.curve import Curve
from lsqsym.errors import LsqError
from lsqsym.fitting.found import Solved
from lsqsym.model import Model
from lsqsym.model.constraints import Constraint
from lsqsym.model.systems import connected_sets, named_in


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

    @property
    def dof(self) -> int:
        return int(self.solved.n - self.solved.root.shape[1])


PartWithCurves = tuple[FittedPart, list[Curve]]  # One for each of its equations.


@lru_cache(maxsize=64)
def parts_of(model: Model) -> tuple[Part, ...]:
    """In the order of their first equations."""
    for equation in model.equations:
        if not (equation.coefficients or equation.searched):
            raise LsqError(f"The equation {equation} has nothing to fit. Leave it out.")
    return tuple(_part(model, places) for places in connected_sets(model))


def _part(model: Model, places: tuple[int, ...]) -> Part:
    equations = tuple(model.equations[k] for k in places)
    names = {name for equation in equations for name in (*equation.coefficients, *equation.searched)}
    columns = [k for k, name in enumerate(model.coefficients) if name in names]

    def own(rows: Sequence[Constraint]) -> tuple[Constraint, ...]:
        return tuple((*(row[k] for k in columns), row[-1]) for row in rows if named_in(row, model) & names)

    return Part(
        places,
        equations,
        tuple(model.coefficients[k] for k in columns),
        tuple(name for name in model.searched if name in names),
        own(model.constraints),
        own(model.bounds),
    )
