"""A model with categories or splines, once its levels and break points are known."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, chain
from typing import NamedTuple, TypeVar

import sympy as sp

from lsqsym.errors import LsqError
from lsqsym.model import limits
from lsqsym.model.constraints import Constraint
from lsqsym.model.markers import (
    BSpline,
    Level,
    Spline,
    breaks_of,
    is_spanned,
    split,
    stands_for_levels,
)
from lsqsym.model.model import Model
from lsqsym.model.piecewise import in_branches
from lsqsym.model.text import to_text

Value = TypeVar("Value")
Levels = Mapping[str, Sequence[str]]  # Each category's labels, in order.


class Run(NamedTuple):
    """The coefficients that one term of a model stands for."""

    coefficient: str
    term: sp.Expr
    labels: Sequence[str] | None  # For a category.
    first: int  # 1 where the first level is the reference.

    @property
    def names(self) -> list[str]:
        if self.labels is None:
            return [self.coefficient]
        return [f"{self.coefficient}[{each}]" for each in self.labels[self.first :]]

    @property
    def reference(self) -> str | None:
        """The name that the reference level's coefficient would have."""
        return f"{self.coefficient}[{self.labels[0]}]" if self.labels and self.first else None

    @property
    def size(self) -> int:
        return 1 if self.labels is None else len(self.labels) - self.first

    @property
    def terms(self) -> list[sp.Expr]:
        if self.labels is None:
            return [self.term]
        marker, rest = split(self.term)
        return [Level(*marker.args, k) * rest for k in range(self.first, len(self.labels))]


def runs_of(model: Model, levels: Levels) -> Iterator[Run]:
    for place, (name, term) in enumerate(zip(model.coefficients, model.terms, strict=True)):
        if model.categories and stands_for_levels(term):
            run = Run(name, term, levels[split(term).marker.args[0].name], int(is_spanned(model.terms, place)))
            # A constraint that names the reference takes its place.
            yield run._replace(first=0) if run.reference in model.named_levels else run
        else:
            yield Run(name, term, None, 0)


def searched_names(model: Model, levels: Levels) -> dict[str, list[str]]:
    """What each searched parameter stands for: itself, or a name such as K[native] for each level."""
    by_level = {name: [f"{name}[{label}]" for label in levels[category]] for name, category in model.by_level}
    return {name: by_level.get(name, [name]) for name in model.searched}


def names_of_unknowns(model: Model, levels: Levels) -> list[str]:
    """In the order of every result: the coefficients, and then what is searched."""
    coefficients = [name for run in runs_of(model, levels) for name in run.names]
    return [*coefficients, *chain(*searched_names(model, levels).values())]


def require_levels(model: Model, levels: Levels, wanted: str) -> None:
    for name in (level.args[0].name for term in model.terms for level in term.atoms(Level) if len(level.args) == 1):
        if name not in levels:
            raise LsqError(f"{wanted} needs the levels of {name} beforehand. Give --levels {name}=A,B,C.")


def expanded(model: Model, levels: Levels, wanted: str = "This") -> Model:
    """With a coefficient and a term for each level. A category's variable holds the level's number."""
    model.require_shared_search(wanted)
    require_levels(model, levels, wanted)
    for family in model.splines:
        if not breaks_of(family):
            argument = to_text(family.args[0])
            raise LsqError(
                f"{wanted} needs a spline's break points beforehand, as in spline({argument}, [0, 2, 5, 10])."
            )
    runs = [*runs_of(model, levels)]
    if (size := sum(run.size for run in runs)) > limits.COEFFICIENTS:
        raise LsqError(
            f"{wanted} takes up to {limits.COEFFICIENTS} coefficients, and with its levels the model has {size:,}."
        )
    names = tuple(name for run in runs for name in run.names)
    terms = tuple(term for run in runs for term in run.terms)
    searched = tuple(name for name in model.named_levels if name in model.searched)
    width = size + len(searched)
    in_fit = {size + model.searched.index(name): size + k for k, name in enumerate(searched)}
    places = [*(in_fit.get(place, place) for place in named_places(model, levels)), width]  # The value comes last.

    def spread_out(constraints: Sequence[Constraint]) -> tuple[Constraint, ...]:
        entries = ({place: each for place, each in zip(places, row, strict=True) if each} for row in constraints)
        return tuple(tuple(row.get(k, sp.S.Zero) for k in range(width + 1)) for row in entries)

    restrictions = {"constraints": spread_out(model.constraints), "bounds": spread_out(model.bounds)}
    return model.replace(coefficients=names, terms=terms, named_levels=searched, undecided=None, **restrictions)


def named_places(model: Model, levels: Levels) -> list[int]:
    """For each column of a constraint, the place of its coefficient once each level has one."""
    runs = [*runs_of(model, levels)]
    starts = [*accumulate((run.size for run in runs), initial=0)][:-1]
    if not model.named_levels:
        return starts
    place = {name: k for k, name in enumerate(names_of_unknowns(model, levels))}
    return [*starts, *(place[name] for name in model.named_levels)]


def with_named_levels(model: Model, values: Sequence[Value]) -> list[Value]:
    """From a value for each of a model's coefficients, one for each column of a constraint."""
    of_coefficient = dict(zip(model.coefficients, values, strict=False))
    return [*values, *(of_coefficient[name.partition("[")[0]] for name in model.named_levels if values)]


def with_breaks(model: Model, placed: Mapping[sp.Expr, Sequence[float]]) -> Model:
    """For each spline that has only its count."""
    exact = {family: [sp.Rational(repr(float(each))) for each in breaks] for family, breaks in placed.items()}
    members = {each: exact.get(Spline(*each.args[1:])) for term in model.terms for each in term.atoms(BSpline)}
    filled = {each: BSpline(*each.args[:2], *breaks) for each, breaks in members.items() if breaks}
    return model.replace(terms=tuple(term.xreplace(filled) for term in model.terms), undecided=None)


@lru_cache(maxsize=64)
def ordinary(model: Model) -> Model:
    """An expanded model in the plain language, for lessons and generated code."""
    return model.replace(terms=tuple(map(in_branches, model.terms))) if model.has_categories_or_splines else model


def require_categories(model: Model, levels: Levels) -> None:
    for name in levels:
        if name not in model.categories:
            raise LsqError(f"--levels names {name}, but the model has no coefficient such as c[{name}].")
