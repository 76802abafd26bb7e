"""Which parameters inside a model's terms to search for, and where."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import sympy as sp

from lsqsym.codegen.search.kinds import shared_angles
from lsqsym.errors import LsqError
from lsqsym.model import Model, as_model, parse_formula, quoted
from lsqsym.model.columns import listed
from lsqsym.model.constraints import Constraint
from lsqsym.model.declarations import given_constants, name_as_written

_MOST_PARAMETERS = 20
_LARGEST = 1e300  # The width of a range must not overflow.
Wanted = float | tuple[float, float] | None


@dataclass(frozen=True)
class Search:
    """For each name, a range (low, high), a start, or None."""

    names: tuple[str, ...]
    wanted: tuple[Wanted, ...]
    # On the coefficients. They decide between minima, but the one that is chosen may still break them.
    bounds: tuple[Constraint, ...] = ()

    @classmethod
    def of(cls, request: "Search | Mapping[str, Any] | Iterable[str] | str") -> "Search":
        """From {"w": (low, high)}, {"w": start}, or texts such as "w=0.2:12" and "w=2*pi/12"."""
        if isinstance(request, Search):
            return request
        if isinstance(request, Mapping):
            pairs = list(request.items())
        else:
            pairs = [*map(_split, request if isinstance(request, list | tuple) else [request])]
        names = tuple(name_as_written(name) for name, _ in pairs)
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise LsqError(f"{quoted(twice)} is searched twice. Give it one range or one start.")
        return cls(names, tuple(_wanted(name, given) for name, (_, given) in zip(names, pairs, strict=True)))

    def require_ranges(self, model: Model) -> None:
        """Two frequencies in one angle make no peak in a spectrum, so a blind search would end in a false minimum."""
        for names in shared_angles(model):
            if blind := [name for name in names if _is_vague(self.wanted[self.names.index(name)])]:
                raise LsqError(
                    f"{listed(names)} are frequencies in one angle, which the search cannot find unaided. "
                    f"Give each a close start or a narrow range, as in --search {blind[0]}=START."
                )


def _split(text: Any) -> tuple[str, str]:
    name, _, given = text.rpartition("=") if isinstance(text, str) else ("", "", "")
    if not name.strip() or not given.strip():
        raise LsqError(f"Write a search as NAME=LOW:HIGH or NAME=START, such as w=0.2:12, not {text!r}.")
    return name, given


def _wanted(name: str, given: Any) -> Wanted:
    try:
        parts = given.split(":") if isinstance(given, str) else list(given) if isinstance(given, Iterable) else [given]
        numbers = [*map(_number, parts)]
    except (TypeError, ValueError, OverflowError):
        numbers = []
    is_start = len(numbers) == 1 and abs(numbers[0]) < _LARGEST
    is_range = len(numbers) == 2 and all(abs(end) < _LARGEST or math.isinf(end) for end in numbers)
    if not (is_start or is_range):
        raise LsqError(
            f"The search for {quoted(name)} takes a range of two numbers, such as 0.2:12 or 0:inf, or one start, "
            f"such as 2*pi/12, not {given!r}."
        )
    if is_start and re.fullmatch(r"[-\s]*[\d.]+\s*[-–−]\s*[\d.]+\s*", str(parts[0])):
        raise LsqError(f"For a range of {quoted(name)}, write LOW:HIGH with a colon, not {given}.")
    if is_start:
        return numbers[0]
    low, high = numbers
    if low >= high:
        raise LsqError(f"The range of {quoted(name)} must run from low to high, but it is {low:g} to {high:g}.")
    return low, high


def _number(given: Any) -> float:
    is_formula = isinstance(given, str) and given.strip().lower() not in ("inf", "+inf", "-inf")
    return float(parse_formula(given) if is_formula else given)


def _is_vague(wanted: Wanted) -> bool:
    """Whether it leaves a search with no end."""
    return wanted is None or (isinstance(wanted, tuple) and any(map(math.isinf, wanted)))


def model_and_search(
    given: Model | str, request: Search | None, headers: Sequence[str] | None = None, **declared: Any
) -> tuple[Model, Search | None]:
    """As `as_model`, with a search for every parameter. A coefficient needs no start, so one is left unused."""
    wanted = dict(zip(request.names, request.wanted, strict=True)) if request else {}
    fixed = dict(given.values) if isinstance(given, Model) else given_constants(declared.get("constants"))
    for name in wanted:
        if name in (headers or ()):
            raise LsqError(
                f"{quoted(name)} is a column of the data, so it cannot be searched. "
                "If a parameter is meant, give it another name."
            )
        if fixed.get(name) is not None:
            raise LsqError(f"{quoted(name)} is both fixed and searched. Give it a value or a search, not both.")
    model = as_model(given, headers, searched=tuple(wanted), **declared)
    if headers is None:
        model.require_settled()
    for name in model.coefficients:
        if isinstance(wanted.get(name), tuple):
            raise LsqError(f"The model is linear in {quoted(name)}, so it is solved for exactly. Leave out its range.")
    if not model.searched:
        return model, None
    _check(model)
    return model, Search(model.searched, tuple(map(wanted.get, model.searched)))


@lru_cache(maxsize=64)
def _check(model: Model) -> None:
    if len(model.searched) > _MOST_PARAMETERS:
        raise LsqError(f"A search takes up to {_MOST_PARAMETERS} parameters, not {len(model.searched)}. {model.roles}")
    if model.ridge:
        raise LsqError("A search cannot go with a ridge penalty, which would favour values that make the terms large.")
    for name in model.searched:
        if model.left.has(sp.Symbol(name)):
            raise LsqError(f"{quoted(name)} is on the left side, where no unknown can be. Move it to the right.")
        if not model.right.has(sp.Symbol(name)):
            raise LsqError(f"{quoted(name)} cancels out of the model, so no data can determine it.")
    if not (model.inputs or model.equations):
        raise LsqError("With these names searched, the right side has no variable. Search only for parameters.")
