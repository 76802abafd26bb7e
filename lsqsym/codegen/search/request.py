"""Which parameters inside a model's terms to search for, and where."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import sympy as sp

from lsqsym.errors import LsqError, suggestion
from lsqsym.model import Constants, Model, as_model, parse_formula, quoted, syntax
from lsqsym.model.declarations import given_names
from lsqsym.model.functions import power
from lsqsym.model.linear import NotLinearError, linear_parts

_MOST_PARAMETERS = 20
Wanted = float | tuple[float, float]


@dataclass(frozen=True)
class Search:
    """For each name, a range (low, high) or a start."""

    names: tuple[str, ...]
    wanted: tuple[Wanted, ...]

    @classmethod
    def of(cls, request: "Search | Mapping[str, Any] | Iterable[str] | str") -> "Search":
        """From {"w": (low, high)}, {"w": start}, or texts such as "w=0.2:12" and "w=2*pi/12"."""
        if isinstance(request, Search):
            return request
        if isinstance(request, Mapping):
            pairs = list(request.items())
        else:
            pairs = [*map(_split, request if isinstance(request, list | tuple) else [request])]
        names = tuple(str(name).strip(" `").translate(syntax.DIGITS) for name, _ in pairs)
        if not 0 < len(names) <= _MOST_PARAMETERS:
            raise LsqError(f"A search takes from 1 to {_MOST_PARAMETERS} parameters, not {len(names)}.")
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise LsqError(f"{quoted(twice)} is searched twice. Give it one range or one start.")
        return cls(names, tuple(_wanted(name, given) for name, (_, given) in zip(names, pairs, strict=True)))

    def model(
        self,
        model: Model | str,
        headers: Sequence[str] | None = None,
        *,
        coefficients: Sequence[str] | None = None,
        constants: Constants | None = None,
    ) -> Model:
        """As `as_model`, with the searched names as the last symbolic constants. Refuses a name in another role."""
        declared = given_names(coefficients or ())
        for name in self.names:
            if name in (headers or ()):
                raise LsqError(
                    f"{quoted(name)} is a column of the data, so it cannot be searched. "
                    "If a parameter is meant, give it another name."
                )
            if (constants or {}).get(name) is not None or (isinstance(model, Model) and name in dict(model.values)):
                raise LsqError(f"{quoted(name)} is both fixed and searched. Give it a value or a search, not both.")
            if name in map(str.strip, declared):
                raise LsqError(f"{quoted(name)} is both a coefficient and searched. Leave it out of one of them.")
        if isinstance(model, Model):
            given = as_model(model, coefficients=coefficients, constants=constants)
            return _checked(as_model(_with_constants(given, self.names), headers), self.names)
        _require_names(self.names, _names_in(model))
        symbolic = {**(constants or {}), **dict.fromkeys(self.names)}
        return _checked(as_model(model, headers, coefficients=coefficients, constants=symbolic), self.names)

    def put_in(self, model: Model, values: Iterable[float]) -> Model:
        """The linear model that these values of the searched names give."""
        found = {sp.Symbol(name): _decimal(value) for name, value in zip(self.names, values, strict=True)}

        def filled(node: sp.Basic) -> sp.Basic:
            if node in found or node.free_symbols.isdisjoint(found):
                return found.get(node, node)
            parts = [*map(filled, node.args)]
            if isinstance(node, sp.Function | sp.Min | sp.Max) and not all(part.is_number for part in parts):
                return node.func(*parts, evaluate=False)
            value = power(*parts) if node.is_Pow else node.func(*parts)
            # 1/0.9993… reads better as a decimal than as a ratio of 17-digit numbers.
            return _decimal(value) if value.is_Rational else value

        return model.replace(
            terms=tuple(map(filled, model.terms)),
            offset=filled(model.offset),
            constants=tuple(name for name in model.constants if name not in self.names),
            undecided=None,
        )


def _decimal(value: float) -> sp.Rational:
    return sp.Rational(repr(float(value)))


def _split(text: Any) -> tuple[str, str]:
    name, _, given = text.rpartition("=") if isinstance(text, str) else ("", "", "")
    if not name.strip() or not given.strip():
        raise LsqError(f"Write a search as NAME=LOW:HIGH or NAME=START, such as w=0.2:12, not {text!r}.")
    return name, given


def _wanted(name: str, given: Any) -> Wanted:
    try:
        parts = given.split(":") if isinstance(given, str) else list(given) if isinstance(given, Iterable) else [given]
        numbers = [float(parse_formula(part) if isinstance(part, str) else part) for part in parts]
    except (TypeError, ValueError, OverflowError):
        numbers = []
    if len(numbers) not in (1, 2) or not all(abs(number) < 1e300 for number in numbers):
        raise LsqError(
            f"The search for {quoted(name)} takes a range of two finite numbers, such as 0.2:12, or one start, "
            f"such as 2*pi/12, not {given!r}."
        )
    if len(numbers) == 1 and re.fullmatch(r"[-\s]*[\d.]+\s*[-–−]\s*[\d.]+\s*", str(parts[0])):
        raise LsqError(f"For a range of {quoted(name)}, write LOW:HIGH with a colon, not {given}.")
    if len(numbers) == 1:
        return numbers[0]
    low, high = numbers
    if low >= high:
        raise LsqError(f"The range of {quoted(name)} must run from low to high, but it is {low:g} to {high:g}.")
    return low, high


_names_in = lru_cache(maxsize=64)(syntax.names_in)


def _require_names(searched: Sequence[str], known: Sequence[str]) -> None:
    for name in searched:
        if name not in known:
            raise LsqError(f"The model has no {quoted(name)} to search for.{suggestion(name, known)}")


def _with_constants(model: Model, names: tuple[str, ...]) -> Model:
    """A Model that was made without the search has taken the searched names for variables or coefficients."""
    _require_names(names, [*model.variables, *model.coefficients, *model.constants])
    if set(names) <= set(model.constants):
        return model
    if model.undecided is not None:
        return Model(model.undecided, constants=dict(model.values) | dict.fromkeys([*model.constants, *names]))
    if linear := next((name for name in names if name in model.coefficients), None):
        raise _enters_linearly(linear)
    variables = tuple(name for name in model.variables if name not in names)
    return model.replace(variables=variables, constants=tuple(dict.fromkeys([*model.constants, *names])))


@lru_cache(maxsize=64)
def _checked(model: Model, names: tuple[str, ...]) -> Model:
    if model.ridge:
        raise LsqError("A search cannot go with a ridge penalty, which would favour values that make the terms large.")
    for name in names:
        symbol = sp.Symbol(name)
        if model.left.has(symbol):
            raise LsqError(
                f"{quoted(name)} is on the left side, where a search would only shrink what is being fitted. "
                "Move it to the right."
            )
        if not model.right.has(symbol):
            raise LsqError(f"{quoted(name)} cancels out of the model, so no data can determine it.")
        try:
            linear_parts(model.right, frozenset([symbol, *map(sp.Symbol, model.coefficients)]))
        except NotLinearError:
            continue
        raise _enters_linearly(name)
    if not model.inputs:
        raise LsqError("With these names searched, the right side has no variable. Search only for parameters.")
    return model.replace(constants=(*(name for name in model.constants if name not in names), *names))


def _enters_linearly(name: str) -> LsqError:
    return LsqError(f"The model is linear in {quoted(name)}, so it is solved for exactly. Leave it out of the search.")
