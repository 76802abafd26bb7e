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
from lsqsym.model.notation import plain
from lsqsym.model.text import is_decimal, to_text

# A value fixes a constant; None keeps it a symbol.
Constants = Mapping[str, float | str | Fraction | sp.Expr | None]


def plain_expression(value: Any) -> sp.Expr:
    """A number or expression with exact decimals, and symbols without assumptions."""
    if isinstance(value, Real) and not isinstance(value, sp.Basic):
        value = sp.Rational(value) if isinstance(value, Fraction | int) else sp.Float(float(value))
    if not isinstance(value, sp.Expr):
        raise LsqError(f"{value!r} is not a number or a SymPy expression.")
    if any(branches.args[-1].cond != sp.true for branches in value.atoms(sp.Piecewise)):
        raise LsqError(f"{value} has no value where none of its conditions holds. End it with a case for True.")
    # A Float's own digits, where it has more than a double.
    decimals = {
        each: sp.Rational(repr(float(each)) if each == float(each) else str(each))
        for each in value.atoms(sp.Float)
        if each.is_finite
    }
    symbols = {symbol: sp.Symbol(symbol.name) for symbol in value.atoms(sp.Symbol) if symbol != sp.Symbol(symbol.name)}
    return checked(value.xreplace(decimals | symbols).replace(sp.Heaviside, _step))


def _step(argument: sp.Expr, at_zero: sp.Expr = sp.S.Half) -> sp.Expr:
    """The language's own step is 1 at zero."""
    if at_zero == 1:
        return sp.Heaviside(argument, 1)
    return sp.Piecewise((1, argument > 0), (0, argument < 0), (at_zero, True))


def own_symbols(expressions: Iterable[Any]) -> tuple[sp.Symbol, ...]:
    """Those that are more than a name, as one with assumptions is."""
    by_name: dict[str, sp.Symbol] = {}
    for symbol in sp.Tuple(*(each for each in expressions if isinstance(each, sp.Basic))).atoms(sp.Symbol):
        if by_name.setdefault(symbol.name, symbol) != symbol:
            raise LsqError(f"Two different symbols are named {symbol.name}. Use one of them, or rename the other.")
        if symbol.is_real is False or not symbol.is_commutative:
            raise LsqError(f"The symbol {symbol.name} is not real, and data always is. Leave out that assumption.")
    return tuple(symbol for name, symbol in sorted(by_name.items()) if symbol != sp.Symbol(name))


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
    """As a model reads it: x₁ is x1, and a name in backticks stays as it is."""
    text = str(given).strip()
    if text.startswith("`"):
        return _unquoted(text)
    return re.sub("[₀-₉]+$", lambda subscript: subscript[0].translate(syntax.DIGITS), text)


def _unquoted(given: str) -> str:
    return str(given).strip(" `")


def _spellings(given: str) -> list[str]:
    """The names that a declared one can mean, the nearest first. The model may have it in backticks, or bare."""
    letters = _unquoted(given)
    try:
        bare = plain(letters)
    except LsqError:  # A name such as a~b can stand only in backticks.
        return [letters]
    return [*dict.fromkeys([letters, name_as_written(bare)])]


def all_spellings(given: Iterable[str]) -> list[str]:
    return [name for each in given for name in _spellings(each)]


def words_in(texts: Iterable[str]) -> tuple[str, ...]:
    """Whatever could be a name in these formulas, in each of its spellings. They need not be well formed."""
    return tuple(all_spellings(word for text in texts for word in re.findall(r"`[^`]+`|[^\W\d]\w*", text)))


def name_meant(given: str, names: Sequence[str]) -> str | None:
    """Which of a model's names a declared one is."""
    return next((name for name in _spellings(given) if name in names), None)


def split_constants(constants: Constants | None, names: Sequence[str]) -> tuple[list[str], dict[str, sp.Expr]]:
    symbolic, values = [], dict[str, sp.Expr]()
    for given, value in given_constants(constants).items():
        name = _known(given, names, "constant")
        if name in symbolic or name in values:
            raise LsqError(f"The constant {name} is given twice, the second time as {given}. Give it one value.")
        if value is None:
            symbolic.append(name)
            continue
        values[name] = parse_formula(value, values) if isinstance(value, str) else plain_expression(value)
        if not values[name].is_number:
            raise LsqError(f"The value of the constant {name} must be a number, not {to_text(values[name])}.")
    return symbolic, values


def _known(given: str, names: Sequence[str], role: str) -> str:
    if name := name_meant(given, names):
        return name
    if "[" in given and name_meant(given.partition("[")[0], names):
        raise LsqError(f'The {role} {given} is one level of a name. Give it a constraint: --subject-to "{given} = 1".')
    cause = _other_reading(_unquoted(given)) or suggestion(name_as_written(given), names)
    raise LsqError(f"The {role} {given} is not a free name of the model.{cause}")


def _other_reading(text: str) -> str:
    """A sentence for text such as x², which a model reads as something other than a name."""
    try:
        reading = parse_formula(text, {})
    except LsqError:
        return ""
    if reading.is_Symbol:
        return ""
    return f" A model reads {text} as {to_text(reading)}. If it is one name, write `{text}` in the model."


def declared_names(given: Sequence[str], names: Sequence[str], role: str) -> list[str]:
    return [_known(name, names, role) for name in given_names(given)]


def basis_coefficients(given: Sequence[str] | None, count: int, taken: Sequence[str], prefix: str = "a") -> list[str]:
    if given is not None:
        names = [*map(_unquoted, given_names(given))]
        new = {name for name in names if not name_meant(name, taken)}
        if len(names) != count or len(new) != count:
            raise LsqError(f"The basis has {count} terms, so it needs {count} distinct, new names for coefficients.")
        return names
    while any(f"{prefix}{k}" in taken for k in range(count)):
        prefix += "_"
    return [f"{prefix}{k}" for k in range(count)]
