"""The unknowns of a searched model as one vector: each level's own in turn, and then the shared ones."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from lsqsym.algebra.evaluate import Array, Values, evaluator
from lsqsym.algebra.slopes import slope
from lsqsym.model import Model
from lsqsym.model.expansion import Levels, names_of_unknowns, ordinary
from lsqsym.model.markers import Level, stands_for_levels

Places = NDArray[np.intp]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Unknowns:
    """A model with no category, or with a term for each level, is one curve whose unknowns are all shared."""

    model: Model
    category: str | None
    labels: tuple[str, ...]  # One curve has a single label, which is empty.
    own: tuple[str, ...]  # Like `shared`, the coefficients and then the searched parameters.
    shared: tuple[str, ...]
    references: frozenset[str]  # Such as a[first], which is 0 beside a constant.

    @classmethod
    def of(cls, model: Model, levels: Levels) -> Self:
        pairs = zip(model.coefficients, model.terms, strict=True)
        own = (*(name for name, term in pairs if stands_for_levels(term)), *dict(model.by_level))
        shared = tuple(name for name in (*model.coefficients, *model.searched) if name not in own)
        if not own:
            return cls(ordinary(model), None, ("",), (), shared, frozenset())
        (category,) = model.categories
        labels = tuple(levels[category])
        references = {f"{name}[{labels[0]}]" for name in own} - {*names_of_unknowns(model, levels)}
        return cls(model, category, labels, own, shared, frozenset(references))

    @property
    def columns(self) -> tuple[str, ...]:
        """The unknowns of any one level's curve."""
        return (*self.own, *self.shared)

    @property
    def first_shared(self) -> int:
        return len(self.labels) * len(self.own)

    @cached_property
    def names(self) -> list[str]:
        return [*(f"{name}[{label}]" for label in self.labels for name in self.own), *self.shared]

    @cached_property
    def place_of(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}

    @cached_property
    def level_of(self) -> Places:
        """For each unknown. A shared one counts as the first level's."""
        levels = np.arange(len(self.labels)).repeat(len(self.own))
        return np.append(levels, np.zeros(len(self.shared), np.intp))

    @cached_property
    def table(self) -> Places:
        """For each level and each of the `columns`, its place in the vector."""
        own = np.arange(self.first_shared).reshape(len(self.labels), len(self.own))
        shared = np.arange(self.first_shared, len(self.names))
        return np.hstack([own, np.tile(shared, (len(self.labels), 1))])

    def places(self, columns: Iterable[str]) -> Places:
        """That part of the `table`."""
        return self.table[:, [*map(self.columns.index, columns)]]

    def mask(self, columns: Iterable[str]) -> Mask:
        """Whether each unknown is one of these."""
        mask = np.zeros(len(self.names), bool)
        mask[self.places(columns)] = True
        return mask

    @cached_property
    def is_linear(self) -> Mask:
        return self.mask(self.model.coefficients)

    def totals(self, by_level: Array) -> Array:
        """From a number for each entry of the `table`, one for each unknown."""
        return np.asarray(np.bincount(self.table.ravel(), by_level.ravel()), float)

    def vector(self, by_name: Mapping[str, float]) -> Array:
        return np.array([0.0 if name in self.references else by_name[name] for name in self.names])

    def on_one_curve(self, expression: sp.Expr) -> sp.Expr:
        """Without the marks of the levels, as it is on the rows of any one of them."""
        return expression.xreplace({Level(sp.Symbol(self.category)): sp.S.One}) if self.category else expression

    @cached_property
    def curve_and_slopes(self) -> Callable[[Values], list[Any]]:
        """From the variables and the `columns`: the right side, and then its slope along each column."""
        return _curve_and_slopes(self.on_one_curve(self.model.right), self.columns)


@lru_cache(maxsize=64)
def _curve_and_slopes(right: sp.Expr, names: tuple[str, ...]) -> Callable[[Values], list[Any]]:
    return evaluator([right, *(slope(right, sp.Symbol(name)) for name in names)])
