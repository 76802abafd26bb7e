"""The weights or error bars of several equations: one formula for all, or one for each."""

import math
import re
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy as sp

from lsqsym.errors import LsqError
from lsqsym.fitting import needs
from lsqsym.fitting.weighting import Weighting, read_weighting, sigma_entries
from lsqsym.model import Model, parse_formula
from lsqsym.model.columns import listed
from lsqsym.model.systems import left_names
from lsqsym.naming import find_name
from lsqsym.wording import counted

_OUTER_COMMA = re.compile(r",(?![^(]*\))(?=[^`]*(?:`[^`]*`[^`]*)*$)")  # Not in brackets or backticks.
_Entry = tuple[str | None, Any]  # Any left side that is named, and a formula, a number or an array.


@dataclass(frozen=True)
class SystemWeighting(Weighting):
    """`formulas` are those of all the equations, so it knows every column that they need."""

    each: tuple[Weighting, ...] = ()

    @classmethod
    def of(cls, model: Model, each: Sequence[Weighting]) -> "SystemWeighting":
        formulas = tuple(pair for own in each for pair in own.formulas)
        return cls(each[0].absolute, model.left, formulas, each=tuple(each))

    def __str__(self) -> str:
        texts = [*map(str, self.each)]
        if len({*texts}) == 1:
            return texts[0]
        pairs = zip(texts, self.each, strict=True)
        return " and ".join(text if own.is_propagated else f"{text} for {own.left}" for text, own in pairs)


def read_any_weighting(
    model: Model, weights: Any, sigma: Any, headers: Sequence[str]
) -> tuple[Weighting | None, dict[str, Any]]:
    """As `read_weighting`, for one equation or several."""
    if model.equations:
        return _read_system_weighting(model, weights, sigma, headers)
    if isinstance(weights, Mapping) or (isinstance(weights, list) and "=" in str(weights[:1])):
        raise LsqError("Weights by left side are for several equations. For one, give --weights one formula.")
    return read_weighting(model, weights, sigma, headers)


def _read_system_weighting(
    model: Model, weights: Any, sigma: Any, headers: Sequence[str]
) -> tuple[SystemWeighting | None, dict[str, Any]]:
    if weights is None and sigma is None:
        return None, {}
    each: list[Weighting] = []
    arrays: dict[str, Any] = {}
    shares = shared_out(model, weights, sigma, headers)
    for equation, left, share in zip(model.equations, left_names(model), shares, strict=True):
        weighting, own = read_weighting(equation, share.get("weights"), share.get("sigma"), headers)
        assert weighting is not None
        renamed = {}
        for name, array in own.items():
            # Equations that have one array share its name, and so its column.
            is_taken = arrays.get(name, array) is not array
            free_name = f"{name[:-1]} of {left})" if is_taken else name
            arrays[free_name] = array
            renamed[sp.Symbol(name)] = sp.Symbol(free_name)
        formulas = tuple((of, formula.xreplace(renamed)) for of, formula in weighting.formulas)
        each.append(replace(weighting, formulas=formulas))
    return SystemWeighting.of(model, each), arrays


def shared_out(model: Model, weights: Any, sigma: Any, headers: Sequence[str]) -> list[dict[str, Any]]:
    """For each equation, the keyword that it would take on its own."""
    keyword, given = ("weights", weights) if sigma is None else ("sigma", sigma)
    if given is None:
        return [{} for _ in model.equations]
    items = [given] if _is_for_rows(model, keyword, given) else _items(given, headers)
    entries = [entry for item in items for entry in sigma_entries(item, headers)]
    if all(key is None for key, _ in entries):
        entries = _one_for_each(model, keyword, entries)
    else:
        entries = _by_left_sides(model, keyword, entries)

    shares = []
    for left, (key, formula) in zip(left_names(model), entries, strict=True):
        if _is_table(formula):
            raise LsqError(
                f"{keyword} is a table, not one column. Give one column for all the equations, or a dict with one for "
                f'each, as in {keyword}={{"{left}": …}}.'
            )
        if sigma is None:
            shares.append({"weights": 1 if formula is None else formula})
        elif formula is None:
            raise _nothing_said(keyword, left)
        else:  # Error bars keep their key, which says whether they are those of log(u) or of u.
            shares.append({"sigma": formula if key is None else {key: formula}})
    return shares


def _is_for_rows(model: Model, keyword: str, given: Any) -> bool:
    """Numbers that are as many as the equations could be meant for those. Beside observations, they are."""
    if not _is_column(given):
        return False
    if len(given) != len(model.equations):
        return True
    if isinstance(given, list) and not model.is_observations:
        raise LsqError(
            f"This list could have a value for each equation or for each row. For the equations, give a tuple, "
            f"{keyword}={tuple(given)}, and for the rows, a NumPy array."
        )
    return not model.is_observations


def _is_column(given: Any) -> bool:
    """Whether it is a list or an array of numbers. As in generated code, a tuple has an item for each equation."""
    if isinstance(given, list):
        return not any(isinstance(each, Sized) for each in given)
    return isinstance(given, np.ndarray) and given.ndim == 1


def _is_table(given: Any) -> bool:
    return math.prod(getattr(given, "shape", ())[1:]) > 1


def _items(given: Any, headers: Sequence[str]) -> list[Any]:
    """A sequence has several, and so has a text with commas, unless it is a header."""
    items: list[Any] = []
    for each in given if isinstance(given, list | tuple) or _is_column(given) else [given]:
        is_list = isinstance(each, str) and "," in each and not find_name(each, headers)
        items += map(str.strip, _OUTER_COMMA.split(each)) if is_list else [each]
    return items


def _one_for_each(model: Model, keyword: str, items: list[Any]) -> list[Any]:
    """A lone item serves all the equations."""
    count = len(model.equations)
    if len(items) == 1:
        return items * count
    if len(items) != count:
        rows = " In Python, a value for each row goes in a list or an array." if model.inputs else ""
        values = counted(len(items), "value")
        raise LsqError(f"--{keyword} has {values} for {count} equations. Give one for each, in order.{rows}")
    return items


def _by_left_sides(model: Model, keyword: str, entries: Sequence[_Entry]) -> list[_Entry]:
    """In the order of the equations that they name."""
    lefts = left_names(model)
    placed: dict[int, _Entry] = {}
    for key, formula in entries:
        for place in _places_of(model, keyword, key):
            if place in placed:
                raise LsqError(f"--{keyword} is given twice for {lefts[place]}. Leave one out.")
            placed[place] = key, formula
    for place, left in enumerate(lefts):
        if place not in placed:
            raise _nothing_said(keyword, left)
    return [placed[place] for place in range(len(lefts))]


def _nothing_said(keyword: str, left: str) -> LsqError:
    return LsqError(f'--{keyword} says nothing of {left}. Give every equation its own: add "{left}=…".')


def _places_of(model: Model, keyword: str, key: str | None) -> list[int]:
    """The equations whose left side is this, or holds only this variable."""
    if key is None:
        raise _unplaced(model, keyword, f"It is unclear which equation each --{keyword} belongs to.")
    name = find_name(key, model.variables)
    meant = sp.Symbol(name) if name else parse_formula(key, dict(model.values))
    equations = enumerate(model.equations)
    if places := [k for k, each in equations if meant == each.left or (name and name == each.measured)]:
        return places
    if name in model.inputs and keyword == "sigma":
        needs.refuse_with_several_equations(needs.INPUT_BARS)
    raise _unplaced(model, keyword, f"{key} is no equation's left side.")


def _unplaced(model: Model, keyword: str, cause: str) -> LsqError:
    lefts = left_names(model)
    mend = f'Give one formula for all, or one for each of {listed(lefts)}, as in --{keyword} "{lefts[0]}=…".'
    return LsqError(f"{cause} {mend}")


def weights_of_observations(model: Model, weights: Any, sigma: Any) -> list[sp.Expr]:
    """Each equation's weight, where there is no data for a formula to use."""
    keyword, given = ("weights", weights) if sigma is None else ("sigma", sigma)
    if given is None:
        return [sp.S.One] * len(model.equations)
    numbers = [_number(item, model, keyword) for item in _one_for_each(model, keyword, _items(given, ()))]
    for equation, number in zip(model.equations, numbers, strict=True):
        if number < 0 or (number == 0 and sigma is not None):
            least = "zero or more" if sigma is None else "positive"
            raise LsqError(f"--{keyword} must be {least}, but it is {float(number):g} for {equation}.")
    return numbers if sigma is None else [bar**-2 for bar in numbers]


def _number(item: Any, model: Model, keyword: str) -> sp.Expr:
    """A float is taken as it is written, so that 0.1 is a tenth."""
    try:
        number = parse_formula(str(item), dict(model.values))
    except LsqError:
        number = sp.nan
    if not (number.is_number and number.is_real):
        raise LsqError(
            f"With no data, --{keyword} is a list of numbers with one for each equation, such as 0.1,0.1,0.2, "
            f"not {item}."
        )
    return number
