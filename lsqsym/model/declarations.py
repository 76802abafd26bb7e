"""What a user declares beside a model's terms: its constants and the names of its coefficients."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from numbers import Real
from typing import Any

import sympy as sp

from lsqsym.errors import LsqError, suggestion
from lsqsym.model import syntax
from lsqsym.model.expressions import parse_formula
from lsqsym.model.functions import checked
from lsqsym.model.text import is_decimal, to_text

# A value fixes a constant; None keeps it a symbol.
Constants = Mapping[str, float | str | Fraction | sp.Expr | None]


def plain_expression(value: Any) -> sp.Expr:
    """A number or expression with exact decimals, and symbols without assumptions."""
    if isinstance(value, Real) and not isinstance(value, sp.Basic):
        value = sp.Rational(value) if isinstance(value, Fraction | int) else sp.Float(float(value))
    if not isinstance(value, sp.Expr):
        raise LsqError(f"{value!r} is not a number or a SymPy expression.")
    changes = {number: sp.Rational(repr(float(number))) for number in value.atoms(sp.Float)}
    changes |= {symbol: sp.Symbol(symbol.name) for symbol in value.atoms(sp.Symbol) if symbol != sp.Symbol(symbol.name)}
    changes |= {step: sp.Heaviside(step.args[0].xreplace(changes), 1) for step in value.atoms(sp.Heaviside)}
    return checked(value.xreplace(changes))


def written_divisors(text: str, constants: Constants, values: Mapping[str, sp.Expr]) -> tuple[sp.Rational, ...]:
    texts = " ".join([text, *(value for value in constants.values() if isinstance(value, str))])
    after_slash = re.findall(r"/\s*(?:\((?=[\w.]+\s*\*))?([0-9]{1,12}\.[0-9]{1,12}\b|\w+)", texts)
    numbers = (sp.Rational(each) if "." in each else values.get(each, sp.S.One) for each in after_slash)
    return tuple(dict.fromkeys(number for number in numbers if is_decimal(number) and number > 1))


def given_constants(constants: Constants | None) -> Constants:
    if constants is None:
        return {}
    if not isinstance(constants, Mapping) or not all(isinstance(value, Hashable) for value in constants.values()):
        raise LsqError('constants maps each name to one value, as in {"w": 2}, or to None to keep it a symbol.')
    return constants


def given_names(names: Sequence[str]) -> tuple[str, ...]:
    """From a list, or from text with commas between. A name in backticks may hold one."""
    if not isinstance(names, Iterable):
        raise LsqError('coefficients and variables are lists of names, such as ["a", "b"].')
    listed = re.findall(r"\s*`[^`]+`|[^,]+", names) if isinstance(names, str) else names
    return tuple(str(name).strip() for name in listed)


def name_as_written(given: str) -> str:
    return str(given).strip(" `").translate(syntax.DIGITS)


def split_constants(constants: Constants | None, names: Sequence[str]) -> tuple[list[str], dict[str, sp.Expr]]:
    symbolic, values = [], dict[str, sp.Expr]()
    for given, value in given_constants(constants).items():
        name = _known(given, names, "constant")
        if value is None:
            symbolic.append(name)
            continue
        values[name] = parse_formula(value, values) if isinstance(value, str) else plain_expression(value)
        if not values[name].is_number:
            raise LsqError(f"The value of the constant {name} must be a number, not {to_text(values[name])}.")
    return symbolic, values


def _known(given: str, names: Sequence[str], role: str) -> str:
    name = given if given in names else name_as_written(given)
    if name not in names:
        raise LsqError(f"The {role} {given} is not a free name of the model.{suggestion(name, names)}")
    return name


def declared_names(given: Sequence[str], names: Sequence[str], role: str) -> list[str]:
    return [_known(name, names, role) for name in given_names(given)]


def basis_coefficients(given: Sequence[str] | None, count: int, taken: Sequence[str]) -> list[str]:
    if given is not None:
        names = list(given_names(given))
        if len(names) != count or len(set(names) - set(taken)) != count:
            raise LsqError(f"The basis has {count} terms, so it needs {count} distinct, new names for coefficients.")
        return names
    prefix = "a"
    while any(f"{prefix}{k}" in taken for k in range(count)):
        prefix += "_"
    return [f"{prefix}{k}" for k in range(count)]
