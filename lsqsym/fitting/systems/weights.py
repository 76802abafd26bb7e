"""The weights or error bars of several equations: one formula for all, or one for each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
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

_NUMBER = r"\s*[-+]?[\d.][-+\d.eE/]*\s*"
_NUMBERS = re.compile(rf"{_NUMBER}(,{_NUMBER})+")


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
    if numbers := _number_for_each(model, given):
        return [{keyword: each} for each in _one_for_each(model, keyword, numbers)]
    entries = [*sigma_entries(given, headers)]
    if len(entries) == 1 and entries[0][0] is None:
        return [{keyword: entries[0][1]} for _ in model.equations]
    by_equation: list[dict[str, Any]] = [{} for _ in model.equations]
    for key, formula in entries:
        for place in _places_of(model, keyword, key):
            if by_equation[place]:
                raise LsqError(f"--{keyword} is given twice for {left_names(model)[place]}. Leave one out.")
            # Error bars keep their key, which says whether they are those of log(u) or of u.
            by_equation[place][keyword] = formula if sigma is None else {key: formula}
    for left, own in zip(left_names(model), by_equation, strict=True):
        if not own:
            raise LsqError(f'--{keyword} says nothing of {left}. Give every equation its own: add "{left}=…".')
    return by_equation


def _number_for_each(model: Model, given: Any) -> list[Any]:
    """Empty unless it is such a list. In Python, a list is otherwise one value for each row."""
    items = given.tolist() if isinstance(given, np.ndarray) and model.is_observations else given
    items = items if isinstance(items, list | tuple) else [items]
    if len(items) == 1 and isinstance(items[0], str) and _NUMBERS.fullmatch(items[0]):
        return [each.strip() for each in items[0].split(",")]
    is_one_each = model.is_observations and len(items) == len(model.equations)
    return [*items] if is_one_each and all(isinstance(each, Real) for each in items) else []


def _one_for_each(model: Model, keyword: str, items: list[Any]) -> list[Any]:
    if len(items) != len(model.equations):
        count = counted(len(items), "number")
        raise LsqError(f"--{keyword} has {count} for {len(model.equations)} equations. Give one for each, in order.")
    return items


def _places_of(model: Model, keyword: str, key: str | None) -> list[int]:
    """The equations whose left side is this, or holds only this variable."""
    lefts = left_names(model)
    mend = f'Give one formula for all, or one for each of {listed(lefts)}, as in --{keyword} "{lefts[0]}=…".'
    if key is None:
        raise LsqError(f"It is unclear which equation each --{keyword} belongs to. {mend}")
    name = find_name(key, model.variables)
    meant = sp.Symbol(name) if name else parse_formula(key, dict(model.values))
    equations = enumerate(model.equations)
    if places := [k for k, each in equations if meant == each.left or (name and name == each.measured)]:
        return places
    if name in model.inputs and keyword == "sigma":
        needs.refuse_with_several_equations(needs.INPUT_BARS)
    raise LsqError(f"{key} is no equation's left side. {mend}")


def weights_of_observations(model: Model, weights: Any, sigma: Any) -> list[sp.Expr]:
    """Each equation's weight, where there is no data for a formula to use."""
    keyword, given = ("weights", weights) if sigma is None else ("sigma", sigma)
    if given is None:
        return [sp.S.One] * len(model.equations)
    items = [*given] if isinstance(given, list | tuple) or np.ndim(given) else [given]
    items = [part for item in items for part in (item.split(",") if isinstance(item, str) else [item])]
    if len(items) == 1:
        items *= len(model.equations)
    numbers = [_number(item, model, keyword) for item in _one_for_each(model, keyword, items)]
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
