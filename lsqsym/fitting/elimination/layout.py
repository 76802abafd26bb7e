"""Which of a model's coefficients are eliminated as a block, and where they and the others stand in its order."""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from itertools import product, repeat
from math import comb, prod
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from lsqsym.algebra.evaluate import Array, Values
from lsqsym.algebra.polynomials import powers_of
from lsqsym.errors import LsqError
from lsqsym.fitting.restrictions import restrictions_of
from lsqsym.model import Model, limits
from lsqsym.model.expansion import Levels, runs_of
from lsqsym.model.markers import Level, Spline, breaks_of, size_of, split
from lsqsym.model.piecewise import in_branches
from lsqsym.runtime.rows import FitError

_MOST_LISTED = 5


class Working(NamedTuple):
    """The terms that are fitted, and what each one's coefficient adds to those of the model's lower terms."""

    rests: tuple[sp.Expr, ...]
    others: tuple[sp.Expr, ...]
    shifts: list[tuple[Any, Any, float]]


class Layout:
    """A model with no category and no spline has no block, and `family` is None."""

    def __init__(self, model: Model, levels: Levels) -> None:
        self.model = model
        self.runs = [*runs_of(model, levels)]
        self.restrictions = restrictions_of(model, levels)
        starts = np.cumsum([0, *(run.size for run in self.runs)]).tolist()
        self.size: int = starts[-1]
        self._places = [*map(np.arange, starts, starts[1:])]
        self.family, chosen = self._largest_block()

        others = [k for k in range(len(self.runs)) if k not in chosen]
        self.other_places = np.array([place for k in others for place in self._places[k]], np.intp)
        if (count := len(self.other_places)) > limits.COEFFICIENTS:
            raise LsqError(
                f"Beside its largest category, a model takes {limits.COEFFICIENTS} coefficients, not {count:,}."
            )
        self._others = [in_branches(term) for k in others for term in self.runs[k].terms]

        # `places` has a row for each independent part of the block. A member that has no coefficient has the place -1.
        # `rests` are what the block's members multiply.
        self.rests: tuple[sp.Expr, ...] = ()
        self.places: Any = np.empty((0, 0), np.intp)
        if isinstance(self.family, Level):
            chosen.sort(key=lambda k: not split(self.runs[k].term).rest.is_number)
            self.rests = tuple(split(self.runs[k].term).rest for k in chosen)
            self.places = np.column_stack([np.insert(self._places[k], 0, [-1] * self.runs[k].first) for k in chosen])
        elif chosen:
            self.rests = (split(self.runs[chosen[0]].term).rest,)
            self.places = np.full((1, size_of(self.family)), -1)
            self.places[0, -len(chosen) :] = [starts[k] for k in chosen]

    def _largest_block(self) -> tuple[Any, list[int]]:
        """Its family and its runs. A category's block takes all of its terms, and a spline's takes one multiple."""
        blocks: dict[Any, list[int]] = {}
        for k, parts in enumerate(split(run.term) for run in self.runs):
            if parts.marker != 1:
                multiple = None if isinstance(parts.marker, Level) else parts.rest
                blocks.setdefault((parts.family, multiple), []).append(k)
        if not blocks:
            return None, []
        (family, _), chosen = max(blocks.items(), key=lambda block: sum(self.runs[k].size for k in block[1]))
        return family, chosen

    @cached_property
    def breaks(self) -> Array | None:
        return np.array(breaks_of(self.family), float) if isinstance(self.family, Spline) else None

    @cached_property
    def penalised(self) -> Array:
        """1 for each coefficient that a ridge pulls towards zero."""
        return np.repeat(np.array(self.model.penalised, float), [run.size for run in self.runs])

    def about_an_origin(self, values: Values) -> Working:
        """A product of variables is measured from a point of the data, if the model can make all of its divisors."""
        origin, entries = dict[sp.Expr, sp.Rational](), list[tuple[Any, Any, float]]()

        def shifted(term: sp.Expr, places: Any, giving: Mapping[sp.Expr, Any]) -> sp.Expr:
            powers, divisors = _divisors(term)
            if not divisors or not divisors.keys() <= giving.keys():
                return term
            for variable in powers.keys() - origin.keys():
                sample = np.sort(values[variable.name][:: len(values[variable.name]) // 64 + 1])
                origin[variable] = sp.Rational(float(sample[len(sample) // 2]))
            for divisor, lower in divisors.items():
                number = prod(comb(powers[v], k) * (-float(origin[v])) ** (powers[v] - k) for v, k in lower.items())
                entries.append((giving[divisor], places, number))
            return term.xreplace({variable: variable - origin[variable] for variable in powers})

        others = tuple(map(shifted, self._others, self.other_places, repeat(self._giving)))
        if not isinstance(self.family, Level):
            return Working(self.rests, others, entries)
        columns = dict(zip(self.rests, self.places.T, strict=True))
        within = ({rest: each for rest, each in columns.items() if each[0] >= 0 or own[0] < 0} for own in self.places.T)
        return Working(tuple(map(shifted, self.rests, self.places.T, within)), others, entries)

    @cached_property
    def _giving(self) -> dict[sp.Expr, Any]:
        """For each expression that the model can make, the coefficients whose terms add up to it."""
        families: dict[tuple[sp.Expr, sp.Expr], list[Any]] = {}
        for run, places in zip(self.runs, self._places, strict=True):
            if not run.first:
                families.setdefault((split(run.term).family, split(run.term).rest), []).append(places)
        whole = (
            key
            for key, each in families.items()
            if key[0] == 1 or isinstance(key[0], Level) or len(each) == size_of(key[0])
        )
        return {rest: np.concatenate(families[family, rest]) for family, rest in whole}

    def undetermined(self, places: Any) -> FitError:
        """A member of the block fails by itself. After any other term has, the later ones mean nothing."""
        in_block = places[np.isin(places, self.places)]
        if not len(in_block):
            places, cause = places[:1], "the other terms already give that one. Remove it."
        elif self.breaks is None:
            places, cause = in_block, "its level has no rows, or too few that differ."
        else:
            places, cause = in_block, "too few rows lie between some break points. Use fewer."
        names = [name for run in self.runs for name in run.names]
        listed = ", ".join(names[k] for k in places[:_MOST_LISTED])
        if len(places) > _MOST_LISTED:
            listed += f" and {len(places) - _MOST_LISTED:,} more"
        return FitError(f"The data cannot determine {listed}: {cause}", status="dependent terms")


def layout_of(model: Model, levels: Levels) -> Layout:
    return Layout(model, levels) if levels else _without_levels(model)


@lru_cache(maxsize=64)
def _without_levels(model: Model) -> Layout:
    return Layout(model, {})


@lru_cache(maxsize=256)
def _divisors(term: sp.Expr) -> tuple[dict[sp.Expr, int], dict[sp.Expr, dict[sp.Expr, int]]]:
    """The powers in a product of variables, and each smaller product with its own. Any other term has none."""
    number, powers = powers_of(term)
    if number != 1 or not all(each.is_Symbol for each in powers):
        return {}, {}
    lower = [dict(zip(powers, each, strict=True)) for each in product(*(range(k + 1) for k in powers.values()))][:-1]
    return powers, {sp.Mul(*map(sp.Pow, each, each.values())): each for each in lower}
