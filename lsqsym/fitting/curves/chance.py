"""The chance that noise alone would let a search improve a fit so much."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import sympy as sp

from lsqsym.algebra.evaluate import Array, evaluate
from lsqsym.algebra.identities import constant_combination
from lsqsym.fitting.curves.f_tail import f_tail
from lsqsym.fitting.curves.one_curve import OneCurve
from lsqsym.fitting.curves.root import Root
from lsqsym.fitting.curves.trials import log_trials
from lsqsym.model import Model
from lsqsym.runtime.search.waves import UNEVEN_ROWS_REACH

# No parameter has more distinct values for each row than a frequency of uneven rows. If the chance is below this even
# with so many, it is given as that bound, and no noise is simulated.
NEGLIGIBLE_CHANCE = 1e-6
_SAMPLE_ROWS = 1 << 14  # On so many rows, any clear feature already has a chance of zero.


class Part(NamedTuple):
    """Searched parameters that share their terms, such as a peak's centre and width, with those terms' coefficients."""

    searched: tuple[str, ...]
    coefficients: tuple[str, ...]
    chance: float = math.nan
    rise: float = math.nan  # Of S_r without the part, as a share of it.


@lru_cache(maxsize=64)
def parts_of(model: Model) -> list[Part]:
    groups: list[set[str]] = []
    for term in (*model.terms, *sp.Add.make_args(model.offset)):
        if names := {symbol.name for symbol in term.free_symbols} & {*model.searched}:
            linked = [group for group in groups if group & names]
            groups = [*(group for group in groups if group not in linked), names.union(*linked)]
    return [part_with(model, tuple(name for name in model.searched if name in group)) for group in groups]


def part_with(model: Model, searched: tuple[str, ...]) -> Part:
    pairs = zip(model.coefficients, model.terms, strict=True)
    return Part(searched, tuple(name for name, term in pairs if term.has(*map(sp.Symbol, searched))))


@dataclass(frozen=True, eq=False)
class Chances:
    """A part is tested against the model without it, which keeps any constant that the whole model has."""

    one_curve: OneCurve
    values: Array
    dof: float
    # Where the errors are not those of least squares: the standard error of a sum of multiples of the unknowns.
    error_of: Callable[[Array], float] | None

    def tested(self, part: Part) -> Part:
        if self._of_sample and (tested := self._of_sample.tested(part)).chance == 0:
            return tested
        own, added = self._own_curve(part)
        residuals = self._table[-1]
        rise = float(np.fmax((own @ own + 2 * own @ residuals) / (residuals @ residuals), 0))
        f = (self._wald_squares(own, self.error_of) if self.error_of else rise * self.dof) / added
        tail = f_tail(f, added, self.dof) if f > 0 else 1.0
        return part._replace(chance=self._after_search(part, tail), rise=rise)

    @cached_property
    def _of_sample(self) -> "Chances | None":
        """Most long data leaves no doubt in a few of its rows."""
        surface = self.one_curve.surface
        if surface.n <= _SAMPLE_ROWS or self.error_of or surface.unknowns.own:
            return None
        one_curve = replace(self.one_curve, surface=surface.sample(_SAMPLE_ROWS))
        return replace(self, one_curve=one_curve, dof=_SAMPLE_ROWS - len(self.values))

    def _after_search(self, part: Part, tail: float) -> float:
        unknowns = self.one_curve.surface.unknowns
        searches = len(unknowns.labels) if {*part.searched} & {*unknowns.own} else 1
        most_tries = searches * len(part.searched) * math.log(UNEVEN_ROWS_REACH * self._rows_in_search(searches))
        if (bound := _at_least_once(tail, most_tries)) < NEGLIGIBLE_CHANCE:
            return bound
        level = int(self.one_curve.surface.sizes.argmax())
        problem = self.one_curve.posed(level if searches > 1 else None)
        values = self.values[self.one_curve.places[level]]
        tries = log_trials(self.one_curve.model, problem, values, part.searched)
        return _at_least_once(tail, max(tries, searches * tries))

    def _rows_in_search(self, searches: int) -> int:
        surface = self.one_curve.surface
        return int(surface.sizes.max()) if searches > 1 else surface.n

    @cached_property
    def _table(self) -> Array:
        return self.one_curve.surface.table(self.values)

    def _own_curve(self, part: Part) -> tuple[Array, int]:
        """What the part adds to the curve that the rest of the model could not, and by how many unknowns."""
        surface = self.one_curve.surface
        unknowns = surface.unknowns
        is_linear_part = unknowns.mask(part.coefficients)
        searched_offset = unknowns.model.offset.as_independent(*map(sp.Symbol, part.searched), as_Add=True)[1]
        offset = evaluate(searched_offset, {**surface.variables, **surface.on_each_row(self.values)})
        curve = surface.along(self._table, np.where(is_linear_part, self.values, 0)) + surface.weighted(offset)

        table = np.vstack([self._table[:-1], curve])
        is_rest = ~(is_linear_part | unknowns.mask(part.searched))
        if stand_in := self._standing_for_constant(part):
            table[unknowns.columns.index(stand_in)] = surface.weighted(np.ones(surface.n))
            is_rest |= unknowns.mask([stand_in])
        is_known = np.isin(unknowns.names, [*unknowns.references])
        root = Root.of(unknowns, surface.triangles(table), is_rest & ~is_known)
        return curve - surface.along(table, root.times(root.to_minimum)), int((~is_rest & ~is_known).sum())

    def _standing_for_constant(self, part: Part) -> str | None:
        """In c + (d - c)/(1 + …), the constant is made of the part's own terms. One of them gives it a column."""
        unknowns = self.one_curve.surface.unknowns
        terms = tuple(map(unknowns.on_one_curve, unknowns.model.terms))
        pairs = zip(unknowns.model.coefficients, constant_combination(terms), strict=False)
        used = [name for name, multiple in pairs if multiple and name in part.coefficients]
        return max(used, key=unknowns.columns.index, default=None)

    def _wald_squares(self, own: Array, error_of: Callable[[Array], float]) -> float:
        """The curve's size along `own`, in standard errors, squared. In least squares it is the rise of S_r."""
        surface = self.one_curve.surface
        levels = len(surface.sizes)
        products = np.array([np.bincount(surface.levels, slope * own, levels) for slope in self._table[:-1]], float).T
        return float((own @ own / error_of(surface.unknowns.totals(products))) ** 2)


def _at_least_once(chance: float, log_tries: float) -> float:
    """In so many independent tries."""
    with np.errstate(all="ignore"):
        return float(-np.expm1(-np.exp(log_tries + np.log(-np.log1p(-chance)))))
