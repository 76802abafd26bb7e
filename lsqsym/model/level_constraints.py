"""Constraints on the coefficients of a category's levels.

Beside a constant, a category's first level is the reference and has no coefficient. A constraint that names it gives
it one, and the equalities must then settle what the reference would have.
"""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from lsqsym.errors import LsqError, suggestion
from lsqsym.model import limits
from lsqsym.model.constraints import ALL_FIXED, generic_rank
from lsqsym.model.declarations import words_in
from lsqsym.model.expansion import Levels, Run, runs_of, searched_names
from lsqsym.model.markers import levels_named_in, spanning, split
from lsqsym.model.model import Model, coefficient_text
from lsqsym.model.syntax import quoted

_MOST_IN_EXAMPLE = 8

_restricted = lru_cache(maxsize=64)(Model.restricted)


class _Indexed(NamedTuple):
    whole: str  # Such as a[g].
    category: str
    names: Sequence[str]  # Of its levels.

    @property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(rf"(?<![\w`]){re.escape(self.whole)}")


def restricted_with_levels(model: Model, levels: Levels, texts: Sequence[str], *, ridge: bool = False) -> Model:
    """As `Model.restricted`, but a constraint may name a searched parameter, or a level as in a[clay].

    With a[soil] it stands for each level in turn.
    """
    shared = (name for name in model.searched if name not in dict(model.by_level))
    searched = tuple(name for name in shared if name in words_in(texts)) if texts else ()
    if not (model.categories and any(map(levels_named_in, texts))):
        return _restricted(model, tuple(texts), ridge=ridge, named_levels=searched)
    written = {name for text in texts for name in levels_named_in(text)}
    wholes = {*map(coefficient_text, model.coefficients, model.terms)}
    freed = {
        place: run
        for place, run in enumerate(runs_of(model, levels))
        if run.reference in written and run.reference not in wholes
    }
    runs = [*runs_of(model.replace(named_levels=tuple(str(run.reference) for run in freed.values())), levels)]
    names = [
        _Indexed(coefficient_text(run.coefficient, run.term), split(run.term).marker.args[0].name, run.names)
        for run in runs
        if run.labels is not None
    ]
    searched_levels = searched_names(model, levels)
    names += [_Indexed(model.searched_text(name), each, searched_levels[name]) for name, each in model.by_level]
    texts, named = _naming_levels(model, names, texts)
    model = _restricted(model, texts, ridge=ridge, named_levels=(*named, *searched))
    if len(model.constraints) == sum(run.size for run in runs) and not model.searched:
        raise LsqError(ALL_FIXED)
    _require_settled(model, runs, freed.keys())
    return model


def _naming_levels(
    model: Model, names: Sequence[_Indexed], texts: Sequence[str]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Constraints with a[g] >= 0 written out for each level, and the levels' coefficients that they then name."""
    for category in model.categories:
        alike = [each for each in names if each.category == category]
        texts = [each for text in texts for each in _for_each_level(alike, text)]
        _require_few_named(len(texts))
    written = {name for text in texts for name in levels_named_in(text)}
    known = [name for each in names for name in each.names]
    named = tuple(name for name in known if name in written)
    _require_few_named(len(named))
    if unknown := sorted(written - {*named, *model.coefficients}):
        mend = suggestion(unknown[0], known[: limits.NAMED_LEVELS])
        raise LsqError(f"In the constraints, {unknown[0]} is not a coefficient.{mend}")
    return tuple(dict.fromkeys(texts)), named


def _for_each_level(indexed: Sequence[_Indexed], text: str) -> list[str]:
    """a[g] >= b[g] compares each level with itself. A reference level has no name, and is left out."""
    # A level may have its category's own name.
    used = [each for each in indexed if each.pattern.search(text) and each.whole not in each.names]
    if not used:
        return [text]
    count = min(len(each.names) for each in used)
    _require_few_named(count)
    texts = [text] * count
    for each in used:
        names = (quoted(name).replace("\\", r"\\") for name in each.names[len(each.names) - count :])
        texts = [*map(each.pattern.sub, names, texts)]
    return texts


def _require_few_named(count: int) -> None:
    if count > limits.NAMED_LEVELS:
        raise LsqError(
            f"Constraints can be on up to {limits.NAMED_LEVELS:,} levels, not {count:,}. Fit each level with --by."
        )


def _require_settled(model: Model, runs: Sequence[Run], freed: Collection[int]) -> None:
    """The data cannot see a shift of all the levels that another term takes back. The equalities must forbid it."""
    if not freed:
        return
    equalities = sp.Matrix(len(model.constraints), len(runs) + len(model.named_levels) + 1, sum(model.constraints, ()))
    seen = sp.zeros(equalities.rows, 0)
    for place in freed:
        seen = seen.row_join(equalities * _unseen_shift(model, runs, place))
        if generic_rank(seen) < seen.cols:
            names = runs[place].names
            example = " + ".join(names if len(names) <= _MOST_IN_EXAMPLE else names[:2])
            raise LsqError(
                f"In the constraints, {names[0]} is the reference level, which is 0. Write 0 for it, or add an "
                f'equality that takes the place of the reference, such as "{example} = 0".'
            )


def _unseen_shift(model: Model, runs: Sequence[Run], place: int) -> sp.Matrix:
    """How much it changes each column of a constraint."""
    own, other = split(model.terms[place]), spanning(model.terms, place)
    assert other is not None
    ratio = own.rest / other.rest
    shift = dict.fromkeys(runs[place].names, sp.S.One)
    for run in runs:
        if ratio.is_number and (split(run.term).family, split(run.term).rest) == (other.family, other.rest):
            shift |= dict.fromkeys(run.names, -ratio)
    return sp.Matrix([*(shift.get(name, 0) for name in (*model.coefficients, *model.named_levels)), 0])
