"""Which equations must be fitted together, and what such a fit found."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from lsqsym.algebra.curve import Curve
from lsqsym.errors import LsqError
from lsqsym.fitting.found import Solved
from lsqsym.model import Model
from lsqsym.model.constraints import Constraint, nonzero_entries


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
    unknowns = [{*equation.coefficients, *equation.searched} for equation in model.equations]
    for equation, own in zip(model.equations, unknowns, strict=True):
        if not own:
            raise LsqError(f"The equation {equation} has nothing to fit. Leave it out.")
    ties = [_named_in(row, model) for row in (*model.constraints, *model.bounds)]
    parts = (_part(model, names, unknowns) for names in _connected([*unknowns, *ties]))
    return tuple(sorted(parts, key=lambda part: part.places))


def _named_in(constraint: Constraint, model: Model) -> set[str]:
    return {model.coefficients[k] for k in nonzero_entries(constraint[:-1])}


def _connected(links: Iterable[set[str]]) -> list[set[str]]:
    """Merges the sets that overlap."""
    merged: list[set[str]] = []
    for link in filter(None, links):
        joined = link.union(*(each for each in merged if not each.isdisjoint(link)))
        merged = [*(each for each in merged if each.isdisjoint(link)), joined]
    return merged


def _part(model: Model, names: set[str], unknowns: Sequence[set[str]]) -> Part:
    places = tuple(k for k, own in enumerate(unknowns) if own <= names)
    columns = [k for k, name in enumerate(model.coefficients) if name in names]

    def own(rows: Sequence[Constraint]) -> tuple[Constraint, ...]:
        return tuple((*(row[k] for k in columns), row[-1]) for row in rows if _named_in(row, model) & names)

    return Part(
        places,
        tuple(model.equations[k] for k in places),
        tuple(model.coefficients[k] for k in columns),
        tuple(name for name in model.searched if name in names),
        own(model.constraints),
        own(model.bounds),
    )
